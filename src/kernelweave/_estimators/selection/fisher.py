"""Multiple kernel Fisher discriminant analysis that chooses its own p and λ."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, get_scorer

from kernelweave._estimators.docstrings import documented
from kernelweave._estimators.fisher.estimator import MKFDA
from kernelweave._estimators.selection.classes import ClassSearch
from kernelweave._estimators.selection.judging import Judge
from kernelweave._typing import Matrix, Vector


@documented
class MKFDACV(ClassSearch, MKFDA):
    """`MKFDA` with p and alpha chosen by cross-validation.

    With ``share_weights=False`` each class or label chooses its own, against the rest.

    Parameters
    ----------
    {kernels}
    alphas : float or sequence of float, optional
        The values to try, each on every fold. The default is the authors' ten powers of 4 from
        4⁻⁵ to 4⁴. It is rescaled for each p, and drops hopeless values after the first folds.
    ps : float or sequence of float, optional
        By default the authors' grid: 1, 1 + 2⁻⁶, 1 + 2⁻⁵, ..., 1 + 2⁻¹, 2, 3, 4, 8 and 10⁶.
    scoring : str or scorer, optional
        By default, average precision for multi-label targets, and otherwise the log-likelihood.
        That does not tie as accuracy does, and also breaks the ties of any other scorer.
    share_weights, priors
        As in `MKFDA`.
    {search}
    {common}
    warm_start : bool, default=False
        Start the final fit from the last one. Within each fold, fits always start warm.

    Attributes
    ----------
    alpha_ : float
        With ``share_weights=False``, this and ``p_`` are arrays of shape (n_problems,), and
        ``cv_results_`` has a column ``problem``.
    {searched}
    classes_ : ndarray
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from kernelweave import MKFDACV
    >>> X, y = load_iris(return_X_y=True)
    >>> model = MKFDACV(ps=[1, 2], share_weights=False).fit(X, y)
    >>> model.p_.shape
    (3,)
    """

    _plain = MKFDA
    _strength = "alpha"
    _default_ps = (1.0, *(1 + 2.0**power for power in range(-6, 1)), 3.0, 4.0, 8.0, 1e6)

    def __init__(
        self,
        kernels: Any = None,
        *,
        alphas: Any = None,
        ps: Any = None,
        cv: Any = None,
        scoring: Any = None,
        denoise: str | None = None,
        share_weights: bool = True,
        priors: Any = None,
        l1_ratio: float | None = None,
        weighting: Any = "joint",
        covariates: Any = None,
        standardize: bool = True,
        normalize: str | None = "variance",
        missing: str = "error",
        solver: Any = "newton",
        tol: float = 1e-4,
        max_iter: int | None = None,
        max_time: float | None = None,
        max_memory: float | str | None = None,
        landmarks: int | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self._set_parameters(locals())

    def _default_Cs(self) -> Vector:
        return np.array([4.0**power for power in range(-4, 6)])

    def _as_cost(self, values: Any) -> Any:
        return 1 / values

    def _scorer(self) -> Any:
        is_ranked = self.scoring is None and self._labels.scheme == "multilabel"
        return _average_precision if is_ranked else get_scorer(self.scoring)

    def _chooses_for_each(self) -> bool:
        return not self.share_weights

    def _judges(self, judge: Judge) -> list[Judge]:
        if self.share_weights or self._labels.scheme == "binary":
            return [judge]
        judges, validated = [], np.concatenate([fold.validation for fold in judge.folds])
        for members in (self._labels.signs(judge.y)[0] > 0).T.astype(int):
            binary = copy(self)
            binary._labels = replace(self._labels, values=np.arange(2), scheme="binary")
            binary.classes_, binary.priors = np.arange(2), None
            # One label that is too rare to be scored must not stop the search for the others.
            scorer = judge.scorer if members[validated].any() else None
            judges.append(replace(judge, search=binary, y=members, scorer=scorer))
        return judges

    def _read_scores(self, scores: Matrix, y: np.ndarray, weights: Vector) -> tuple[Vector, Vector]:
        self._learn_discriminant(scores, self._labels.signs(y)[0] > 0, weights)
        logarithms = self._discriminant.log_probabilities(scores)
        return self._labels.at_truth(logarithms, y).mean(axis=1), weights


def _average_precision(model: MKFDA, X: Any, y: np.ndarray, sample_weight: Any = None) -> float:
    """The mean over the labels that occur in this fold."""
    decision = model.decision_function(X).reshape(len(y), -1)
    members = model._labels.signs(y)[0] > 0
    precisions = [
        average_precision_score(members[:, k], decision[:, k], sample_weight=sample_weight)
        for k in np.flatnonzero(members.any(axis=0))
    ]
    return float(np.mean(precisions)) if precisions else np.nan
