"""The work that is spread over processes: one outer split, or one permutation."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from kernelweave._data.layout import Layout
from kernelweave._study.baselines import Baselines
from kernelweave._study.permutation import Exchange
from kernelweave._study.plan import Plan, Rows
from kernelweave._study.probing import Part, Probe, named_weights, parts_by
from kernelweave._study.records import DUMMY, MODEL, Fold, Weights
from kernelweave._study.splits import Split
from kernelweave._study.task import Forecast, Task
from kernelweave.kernels._terms import Term

#: A view is permuted often enough to score about this many rows, and at most so many times.
_PERMUTED_ROWS, _MOST_ORDERS = 300, 10
#: With more views or inputs than this, none is permuted.
MOST_PERMUTED = 200


def named(
    plan: Plan, splits: list[Split], exchange: Exchange | None, n_permutations: int
) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Every split, and then every permutation."""
    for number, split in enumerate(splits):
        yield f"split {number}", partial(run_split, plan, split, number)
    if exchange is not None:
        for number in range(n_permutations):
            yield f"permutation {number}", partial(run_permutation, plan, exchange, number)


def run_split(plan: Plan, split: Split, number: int) -> Fold:
    """Fit the model and its baselines, and probe the model."""
    estimator, rows = plan.begin(split)
    model, task = rows.fit(copy(estimator)), plan.task
    forecasts, fits = {MODEL: task.forecast(model, rows.X_test)}, {MODEL: _chosen(model)}
    result, resources = model.result_, model._resources()
    fits[MODEL] |= {"status": str(result.status), "gap": result.gap, "n_iter": result.n_iter}

    recipe = estimator._recipe()
    _, training = recipe.training(rows.X, np.ones(len(rows.y)), resources)
    terms = list(recipe._terms(training))
    weights = named_weights(terms, model.weights_, training.layout)
    rng = np.random.default_rng([plan.seed, 0, number])
    baselines = Baselines(estimator, rows, task, training, terms, weights, int(rng.integers(2**31)))
    for method, (fitted, X_test, choice) in baselines.fit():
        forecasts[method] = task.forecast(fitted, X_test)
        fits[method] = {**_chosen(fitted), "p": None, "choice": choice}

    probe = Probe(model._predictor, resources)
    losses = _Losses(plan, split, model, rows, probe, rng)
    view_parts, input_parts = _parts(terms, weights, training.layout)
    view_losses = losses.of(view_parts)
    return Fold(
        forecasts,
        fits,
        np.array([entry.gap for entry in result.history if entry.problem == 0], dtype=float),
        weights,
        view_losses,
        view_losses if input_parts == view_parts else losses.of(input_parts),
        _problem_names(task, model),
        probe.coefficients(),
        probe.effects(training.samples, weights),
    )


def with_dummy(plan: Plan, splits: list[Split], folds: list[Fold]) -> list[Fold]:
    """Add the forecast that looks at no feature."""
    truth, completed = plan.task.encode(plan.cohort.y), []
    trained = np.unique(np.concatenate([split.train for split in splits]))
    for split, fold in zip(splits, folds, strict=True):
        # A small fold's own majority is the class that it did not hold out, which is always wrong.
        rows = split.train if plan.task.kind == "regression" else trained
        guess = plan.task.guess(truth[rows], len(split.test))
        completed.append(replace(fold, forecasts={**fold.forecasts, DUMMY: guess}))
    return completed


def run_permutation(plan: Plan, exchange: Exchange, number: int) -> float:
    """The model's pooled score on permuted targets, with folds that are stratified on those."""
    donors = exchange.rows(np.random.default_rng([plan.seed, 1, number]))
    plan = replace(plan, cohort=replace(plan.cohort, y=plan.cohort.y[donors]))
    splits, forecasts = plan.splits(once=True), []
    for split in splits:
        estimator, rows = plan.begin(split)
        forecasts.append(plan.task.forecast(rows.fit(estimator), rows.X_test))
    return plan.score(plan.pooled(forecasts, splits))


class _Losses:
    """How much worse the held-out score is when rows swap one part of their input."""

    def __init__(
        self, plan: Plan, split: Split, model: Any, rows: Rows, probe: Probe, rng: Any
    ) -> None:
        self._plan, self._test, self._probe = plan, split.test, probe
        self._samples, self._scores = model._samples(rows.X_test), model._scores(rows.X_test)
        # This copy predicts from the scores that it is given, and evaluates no kernel.
        self._reader = copy(model)
        self._reader._scores = np.asarray
        count = min(-(-_PERMUTED_ROWS // len(split.test)), _MOST_ORDERS)
        self._orders = np.array([rng.permutation(len(split.test)) for _ in range(count)])

    def of(self, parts: dict[str, Part]) -> dict[str, float]:
        has_others = len(np.unique(self._plan.held_out.units[self._test])) > 1
        if not (has_others and 1 < len(parts) <= MOST_PERMUTED):
            return {}
        before, sign = self._score(self._scores), self._plan.metrics[0].sign
        return {name: sign * (before - self._after(part)) for name, part in parts.items()}

    def _after(self, part: Part) -> float:
        changes = self._probe.change(self._samples, part, self._orders)
        if not changes.any():
            return self._score(self._scores)
        each = np.split(changes, len(self._orders))
        return float(np.mean([self._score(self._scores + change) for change in each]))

    def _score(self, scores: np.ndarray) -> float:
        plan = self._plan
        is_scorer = plan.metrics[0].task is not None
        forecast: Forecast = plan.task.forecast(self._reader, scores, probability=is_scorer)
        return plan.score(plan.scored(forecast, self._test))


def _parts(
    terms: list[Term], weights: Weights, layout: Layout
) -> tuple[dict[str, Part], dict[str, Part]]:
    """What to permute for each view and each input. A pair, or everything, is neither."""
    views, inputs = parts_by(weights.views, terms), parts_by(weights.inputs, terms)
    read = {number for part in views.values() for number in part.fields}
    whole = {name: part for name, part in views.items() if not part.fields}
    for owner, positions in layout.split(tuple(sorted(read))).items() if read else ():
        fields = tuple(int(layout.starts[owner]) + position for position in positions)
        whole[layout.views[owner].name] = Part(fields, frozenset())
    is_only_reader = sum(bool(part.fields) for part in inputs.values()) == 1
    return whole, {n: p for n, p in inputs.items() if is_only_reader or len(p.fields) < len(read)}


def _chosen(model: Any) -> dict[str, Any]:
    """C or alpha, and p. Where each problem has its own, their medians."""
    values = {n: getattr(model, f"{n}_", getattr(model, n, None)) for n in ("C", "alpha", "p")}
    return {name: float(np.median(value)) for name, value in values.items() if value is not None}


def _problem_names(task: Task, model: Any) -> list[str]:
    if not task.has_classes:
        return list(task.names)
    classes = list(map(str, model.classes_))
    if model._labels.scheme == "ovr":
        return classes
    return [f"{second} vs {first}" for first, second in combinations(classes, 2)]
