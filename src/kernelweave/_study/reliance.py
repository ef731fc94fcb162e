"""How much worse the held-out score is when samples swap one view, or one input."""

from copy import copy
from itertools import cycle
from typing import Any

import numpy as np

from kernelweave._data.layout import Layout
from kernelweave._study import intervals
from kernelweave._study.intervals import Estimate
from kernelweave._study.metrics import Scored
from kernelweave._study.plan import Plan
from kernelweave._study.probing import Part, Probe, parts_by
from kernelweave._study.records import Weights
from kernelweave._study.splits import Split
from kernelweave._typing import Matrix
from kernelweave.kernels._terms import Term

#: A part is permuted often enough to score about this many rows in each of several splits, or ten
#: times as many in a sole one, and at most so many times.
_PERMUTED_ROWS, _MOST_ORDERS = 300, 10
#: With more views or inputs than this, none is permuted.
_MOST_PARTS = 200
_N_RESAMPLES = 200


class Losses:
    """One split's model, on its held-out rows. A study's sole split is bootstrapped."""

    def __init__(
        self, plan: Plan, split: Split, model: Any, X: Any, rng: np.random.Generator, is_sole: bool
    ) -> None:
        self._plan, self._test = plan, split.test
        self._probe = Probe(model._predictor, model._resources())
        self._samples, self._scores = model._samples(X), model._scores(X)
        # This copy predicts from the scores that it is given, and evaluates no kernel.
        self._reader = copy(model)
        self._reader._scores = np.asarray
        count = min(-(-_PERMUTED_ROWS * (10 if is_sole else 1) // len(split.test)), _MOST_ORDERS)
        self._orders = np.array([rng.permutation(len(split.test)) for _ in range(count)])
        self._before = self._scored(self._scores)
        units = plan.held_out.units[self._before.rows]
        self._has_others = len(np.unique(units)) > 1
        self._draws = list(intervals.resamples(units, plan.seed, _N_RESAMPLES * is_sole))

    def of(self, parts: dict[str, Part]) -> dict[str, Estimate]:
        if not (self._has_others and 1 < len(parts) <= _MOST_PARTS):
            return {}
        before = self._measured([self._before])
        return {name: self._loss(part, before) for name, part in parts.items()}

    def _loss(self, part: Part, before: np.ndarray) -> Estimate:
        changes = self._probe.change(self._samples, part, self._orders)
        after = before
        if changes.any():
            each = np.split(changes, len(self._orders))
            after = self._measured([self._scored(self._scores + change) for change in each])
        losses = self._plan.metrics[0].sign * (before - after)
        return intervals.percentile(float(losses[0]), losses[1:], 1.0)

    def _measured(self, each: list[Scored]) -> np.ndarray:
        """The mean score over some orders, and then the score of each resample in one of them."""
        score = self._plan.score
        resampled = (score(one.take(rows)) for one, rows in zip(cycle(each), self._draws))
        return np.array([np.mean(list(map(score, each))), *resampled])

    def _scored(self, scores: Matrix) -> Scored:
        plan = self._plan
        is_scorer = plan.metrics[0].task is not None
        return plan.scored(
            plan.task.forecast(self._reader, scores, probability=is_scorer), self._test
        )


def permuted_parts(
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
