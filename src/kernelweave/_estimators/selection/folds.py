"""Splitting the rows into folds whose training parts hold every class."""

import warnings
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import check_random_state

from kernelweave._tasks.task import Strata
from kernelweave._typing import Indices, Vector
from kernelweave._wording import listed

_DEFAULT_FOLDS = 5


class Fold(NamedTuple):
    training: Indices
    validation: Indices


def require_splitter(cv: Any) -> None:
    if isinstance(cv, Integral) and int(cv) < 2:
        raise ValueError(f"cv must be at least 2 folds, a splitter or a list of splits, not {cv}.")
    if isinstance(cv, str | float):
        raise ValueError(
            f"cv must be a number of folds, a splitter or a list of splits, not {cv!r:.60}. A "
            "loaded model keeps only a description of its splitter, so set it again."
        )


def make_folds(
    cv: Any,
    y: np.ndarray,
    sample_weight: Vector,
    groups: Any,
    classes: Strata,
    random_state: Any,
) -> list[Fold]:
    """The folds that ``cv`` asks for. Rows of weight 0 are in none."""
    if cv is None or isinstance(cv, Integral):
        rows = sample_weight.nonzero()[0]
        units = np.arange(len(y)) if groups is None else pd.factorize(groups)[0]
        strata = None if classes.codes is None else classes.codes[rows]
        parts = _partition(cv, strata, units[rows], groups is not None, random_state)
        folds = [_completed(rows, rows[part], units, classes) for part in parts]
        folds = [fold for fold in folds if len(fold.validation)]
        if not folds:
            raise ValueError(
                f"No {'sample' if groups is None else 'group'} can be held out for validation "
                f"without taking away all of a class, such as {listed(classes.names, 3)}. Merge or "
                "leave out rare classes. Outside a study, the estimator without CV in its name "
                "needs no validation."
            )
        return folds
    # No splitter can stratify by records, such as times with their events.
    labels = classes.codes if y.dtype.names else y
    splits = check_cv(cv).split(np.empty((len(y), 0)), labels, groups)
    return _usable([_weighted(split, sample_weight) for split in splits], classes)


def _partition(
    cv: Any, strata: Indices | None, units: Indices, is_grouped: bool, random_state: Any
) -> list[Indices]:
    """Each fold's validation rows. There are fewer folds where there is too little to share."""
    n_units = len(np.unique(units))
    if n_units < (2 if is_grouped else 3):
        raise ValueError(
            "groups holds only one group, so none can be held out. Leave groups out."
            if is_grouped
            else f"X has only {n_units} sample{'s' * (n_units > 1)} of positive weight, too few "
            "to validate on."
        )
    is_plain = strata is None
    strata = np.zeros(len(units), dtype=np.intp) if strata is None else strata
    count = max(min(cv or _DEFAULT_FOLDS, n_units, np.bincount(strata).max()), 2)
    is_plain |= bool(np.bincount(strata).max() < count)
    seed = check_random_state(0 if random_state is None else random_state)
    options = {"shuffle": True, "random_state": seed} if cv is None else {}
    splitter = StratifiedGroupKFold if is_grouped else KFold if is_plain else StratifiedKFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = splitter(count, **options).split(
            units, 0 * strata if is_plain else strata, units if is_grouped else None
        )
        return [validation for _, validation in splits]


def _completed(rows: Indices, validation: Indices, units: Indices, classes: Strata) -> Fold:
    """Keep for training any class that would be held out whole, with the groups that hold it."""
    lacking = classes.lacking(np.setdiff1d(rows, validation))
    needed = validation[classes.members[validation][:, lacking].any(axis=1)]
    validation = validation[~np.isin(units[validation], units[needed])]
    return Fold(np.setdiff1d(rows, validation), validation)


def _weighted(split: Any, sample_weight: Vector) -> Fold:
    """A user's split, checked, and without the rows of weight 0."""
    count = len(sample_weight)
    try:
        parts = [np.arange(count)[np.asarray(part)] for part in split]
    except IndexError as error:
        raise ValueError(f"cv must give positions among the {count} rows of X: {error}.") from None
    fold = Fold(*(rows[sample_weight[rows] > 0] for rows in parts))
    if len(both := np.intersect1d(*fold)):
        raise ValueError(
            f"A split of cv both trains and validates on the rows {listed(both)}, which favours "
            "overfitting. Keep each row on one side."
        )
    return fold


def _usable(folds: list[Fold], classes: Strata) -> list[Fold]:
    """Leave out those of a user's folds that cannot learn some class."""
    folds = [fold for fold in folds if len(fold.validation) and len(fold.training)]
    if not folds:
        raise ValueError("cv gave no split with both training and validation samples.")
    lacking = np.array([classes.lacking(fold.training) for fold in folds])
    if not lacking.any():
        return folds
    is_short = lacking.sum(axis=1) > 0
    fault = (
        f"In {is_short.sum()} of the {len(folds)} splits of cv, the training samples lack "
        f"{classes.noun} {listed([classes.names[k] for k in np.flatnonzero(lacking.any(axis=0))])}."
    )
    if is_short.all():
        raise ValueError(f"{fault} Give cv as a number, for folds that adapt to rare classes.")
    warnings.warn(f"{fault} Those splits are left out.", stacklevel=2)
    return [fold for fold, short in zip(folds, is_short, strict=True) if not short]
