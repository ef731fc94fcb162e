"""One call from data to a study."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from kernelweave import __version__
from kernelweave._data.ids import surely_ids
from kernelweave._estimators.parameters import require_choice, require_number
from kernelweave._estimators.supervised import SupervisedMKL
from kernelweave._study import execution, jobs
from kernelweave._study.checkpoint import Checkpoint
from kernelweave._study.cohort import Cohort
from kernelweave._study.comparison import Comparison
from kernelweave._study.findings import Design, Findings, prediction_table
from kernelweave._study.fingerprint import fingerprint
from kernelweave._study.importance import Importance
from kernelweave._study.intervals import held_out_ratio
from kernelweave._study.metrics import metrics_of
from kernelweave._study.permutation import Exchange, PermutationTest
from kernelweave._study.plan import Plan, final_step
from kernelweave._study.records import MODEL, Done, Fold
from kernelweave._study.similarity import MOST_KERNELS, run_similarity
from kernelweave._study.splits import Outside, Split, scheme_of
from kernelweave._study.study import Study
from kernelweave._study.task import Task
from kernelweave._wording import listed


def evaluate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = None,
    n_repeats: int | None = None,
    test: Any = None,
    scoring: Any = None,
    score_by: str = "sample",
    n_permutations: int = 0,
    blocks: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Any = 0,
) -> Study:
    """Find how well an estimator predicts, whether its weights help, and what they rest on.

    The estimator and its baselines are fitted anew on each split's training samples. With an
    estimator that tunes itself, such as `MKLClassifierCV`, that is nested cross-validation.

    Parameters
    ----------
    estimator : classifier or regressor of this package, or a Pipeline that ends in one
        It is copied, and not changed.
    X : array, DataFrame, sparse matrix, Views or precomputed kernels
    y : array-like of shape (n,) or (n, n_targets)
        Like ``groups`` and ``blocks``, it is aligned with X by ID where both have IDs.
    groups : array-like of shape (n,), optional
        Samples of one group, such as a patient, stay together in the outer and the inner folds.
    cv : int, splitter or list of splits, optional
        By default five shuffled folds, stratified for classes and labels. A single split is
        treated as ``test`` is.
    n_repeats : int, optional
        How often to repeat a number of folds. By default once if ``cv`` is given, and otherwise
        1500 // n times, within 1 to 5.
    test : (X, y) or (X, y, groups), optional
        Samples to score in place of the outer folds, with bootstrap intervals.
    scoring : str, scorer, or list or dict of them, optional
        The verdict is about the first. The defaults lead with balanced accuracy, average
        precision for multi-label targets, or R². A scorer gets the stored predictions in place
        of the model, and higher must be better.
    score_by : {"sample", "group"}, default="sample"
        With ``"group"``, each group's outputs are averaged and scored once.
    n_permutations : int, default=0
        How often to rerun the model on permuted targets. Each costs one repeat of the folds.
    blocks : array-like of shape (n,), optional
        Permutations stay within these, such as sites or batches.
    checkpoint : path, optional
        A folder for finished jobs. The same call then resumes where it stopped.
    n_jobs : int, optional
        How many jobs joblib runs at once, each on one thread. It does not change the results.
    progress : bool, default=True
        Whether to show a bar, where there is a terminal or notebook.
    random_state : int, RandomState or None, default=0
        Seeds the splits, the permutations, and any part of the estimator that has no seed.

    Returns
    -------
    Study

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> import kernelweave as kw
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> study = kw.evaluate(kw.MKLClassifier("linear"), X, y, cv=3)
    >>> study.scores["method"].unique().tolist()
    ['model', 'mean kernel', 'best kernel', 'SVM', 'dummy']
    >>> study.weights.shape
    (3, 13)
    """
    require_choice("score_by", score_by, ("sample", "group"))
    require_number("n_permutations", n_permutations, at_least=0, whole=True)
    if blocks is not None and not n_permutations:
        raise ValueError("blocks are for the permutation test. Pass n_permutations too.")
    if test is not None and not (cv is None and n_repeats is None):
        raise ValueError("test takes the place of the outer folds. Leave cv and n_repeats out.")
    final = _checked_final(estimator)
    read = partial(Cohort.of, final, is_precomputed=final._recipe().is_precomputed)
    cohort = read(X, y, groups, blocks)
    outside = None if test is None else read(*_test_parts(test), None)
    task = _task(final, cohort, outside)
    scheme = scheme_of(cv, n_repeats, cohort, task) if outside is None else Outside(len(outside))
    metrics, seed = metrics_of(scoring, task), _seed(random_state)
    plan = Plan(clone(estimator), cohort, outside, task, scheme, metrics, score_by == "group", seed)
    _check(plan)

    splits = plan.splits()
    exchange = Exchange.of(cohort) if n_permutations else None
    store = None if checkpoint is None else Checkpoint(checkpoint, _fingerprint(plan, splits))
    plan = replace(plan, workers=effective_n_jobs(n_jobs))
    work = dict(jobs.named(plan, splits, exchange, n_permutations))
    done = list(execution.run(work, n_jobs, store, progress).values())
    found = _findings(plan, splits, done, exchange)
    for message in found.warnings:
        is_short = message == execution.STOPPED_SHORT
        warnings.warn(message, ConvergenceWarning if is_short else UserWarning, stacklevel=2)
    return Study(found)


def _checked_final(estimator: Any) -> Any:
    final = final_step(estimator)
    if not isinstance(final, SupervisedMKL):
        raise TypeError(
            "evaluate takes a classifier or regressor of kernelweave, or a Pipeline that ends in "
            f"one, and not {final!r:.60}. To tune C and p, use MKLClassifierCV or MKLRegressorCV."
        )
    final._check_parameters()
    return final


def _test_parts(test: Any) -> tuple[Any, Any, Any]:
    if not (isinstance(test, tuple | list) and len(test) in (2, 3)):
        raise TypeError("test must be (X, y), or (X, y, groups).")
    return test[0], test[1], test[2] if len(test) == 3 else None


def _task(final: Any, cohort: Cohort, outside: Cohort | None) -> Task:
    task = Task.of(final, cohort.y, cohort.targets)
    task.encode(cohort.y)
    if outside is None:
        return task
    is_reordered = outside.targets != cohort.targets and {*outside.targets} == {*cohort.targets}
    if outside.y.shape[1:] != cohort.y.shape[1:] or is_reordered:
        raise ValueError(
            f"y has the columns {listed(cohort.targets)}, and the y in test has "
            f"{listed(outside.targets)}. They must be the same, in the same order."
        )
    if task.kind != "regression" and (is_new := task.encode(outside.y) < 0).any():
        raise ValueError(
            f"The y in test has {listed(pd.unique(outside.y[is_new]))}, but the training samples "
            f"have only {listed(task.values)}. Spell them alike, or leave those samples out."
        )
    return task


def _seed(random_state: Any) -> int:
    generator = check_random_state(random_state)
    return int(random_state if isinstance(random_state, Integral) else generator.randint(2**31))


def _check(plan: Plan) -> None:
    """Refuse what would otherwise fail, or mislead, only after all the fitting."""
    held_out, final = plan.held_out, final_step(plan.estimator)
    if plan.by_group and held_out.groups is None:
        where = "groups" if plan.outside is None else "test=(X, y, groups)"
        raise ValueError(f"Scores by group need to know the groups. Pass {where}.")
    if plan.by_group and plan.task.kind != "regression":
        firsts = np.unique(held_out.units, return_index=True)[1]
        differs = (held_out.y[firsts][held_out.units] != held_out.y).reshape(len(held_out), -1)
        if held_out.groups is not None and differs.any():
            raise ValueError(
                f"The groups {listed(pd.unique(held_out.groups[differs.any(axis=1)]))} hold "
                "several classes, and so have none to be scored against. Score by sample."
            )
    for metric in plan.metrics:
        if metric.needs_probabilities and not hasattr(final, "predict_proba"):
            raise ValueError(
                f"The metric {metric.name!r} needs probabilities. Use MKLClassifierCV, MKFDA or "
                "loss='logistic'."
            )
    if plan.outside is not None and isinstance(plan.outside.X, dict):
        columns = next(iter(plan.outside.X.values())).shape[1]
        if columns != len(plan.cohort):
            raise ValueError(
                f"The kernels in test have {columns} columns, and need one for each of the "
                f"{len(plan.cohort)} training samples."
            )


def _fingerprint(plan: Plan, splits: list[Split]) -> str:
    # The splits say all that a splitter or a list of them would.
    how = plan.scheme if not hasattr(plan.scheme, "cv") else None
    return fingerprint(__version__, replace(plan, scheme=how), splits)  # type: ignore[arg-type]


def _findings(
    plan: Plan, splits: list[Split], done: list[Done], exchange: Exchange | None
) -> Findings:
    folds: list[Fold] = jobs.with_dummy(plan, splits, [job.value for job in done[: len(splits)]])
    importance, test = Importance(folds, held_out_ratio(splits)), None
    heaviest = importance.shares("kernel").mean().sort_values(ascending=False, kind="stable")
    job = partial(run_similarity, plan, splits[0], heaviest.index[:MOST_KERNELS].tolist())
    keys, alignments = execution.run({"split 0": job}, 1, None, False)["split 0"].value
    if exchange is not None:
        first = plan.splits(once=True)
        score = plan.score(plan.pooled([f.forecasts[MODEL] for f in folds[: len(first)]], first))
        null = np.array([job.value for job in done[len(splits) :]], dtype=float)
        test = PermutationTest.of(score, null, plan.metrics[0].sign, exchange.scheme)
    return Findings(
        _design(plan, splits[0]),
        folds,
        Comparison.of(plan, splits, folds),
        importance,
        pd.DataFrame(alignments, pd.Index(keys, name="kernel"), keys),
        prediction_table(plan, splits, folds),
        test,
        [*_leaks(plan), *_distinct_warnings(done)],
    )


def _design(plan: Plan, first: Split) -> Design:
    cohort = plan.cohort
    return Design(
        plan.estimator,
        final_step(plan.estimator),
        plan.task,
        cohort.targets[0] if cohort.y.ndim == 1 else None,
        plan.scheme.describe(cohort, plan.task),
        len(cohort),
        None if cohort.groups is None else int(cohort.units.max()) + 1,
        len(first.train),
        len(first.test),
        plan.by_group,
        plan.seed,
    )


def _leaks(plan: Plan) -> Iterator[str]:
    cohort, outside, ids = plan.cohort, plan.outside, plan.cohort.index
    if outside is None:
        if cohort.groups is None and surely_ids(ids) and not ids.is_unique:
            yield (
                f"The IDs {listed(ids[ids.duplicated()].unique(), 3)} occur more than once. If "
                "those rows are of one subject, the scores are too good: pass groups=X.index."
            )
        return
    pairs = {"samples": (ids, outside.index)} if surely_ids(ids) else {}
    if cohort.groups is not None and outside.groups is not None:
        pairs["groups"] = pd.Index(cohort.groups), pd.Index(outside.groups)
    for kind, (trained, tested) in pairs.items():
        if len(both := tested[tested.isin(trained)].unique()):
            yield (
                f"The {kind} {listed(both, 3)} are in both the training and the test set, which "
                "flatters the scores if they are the same ones."
            )


def _distinct_warnings(done: list[Done]) -> list[str]:
    """One of each kind, as the same warning has other figures in each split."""
    kinds: dict[str, str] = {}
    for message in (message for job in done for message in job.warnings):
        kinds.setdefault(message[:40], message)
    return list(kinds.values())
