"""What estimators with targets share."""

from typing import Any, Self

from kernelweave._estimators.base import BaseMKL
from kernelweave._estimators.inputs import require_aligned


class SupervisedMKL(BaseMKL):
    """An estimator with targets."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the kernels' weights together with the predictor.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix, Views or precomputed kernels
        y : array-like of shape (n,) or (n, n_targets)
            In the order of X; `Views.align` gives that. Several columns are labels or outputs.
        sample_weight : array-like of shape (n,), optional
            A weight of 0 is the same as deleting a row, and 2 as repeating it.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight)

    def _set_cost(self, C: float) -> None:
        """Move to another point of a regularisation path."""
        self.C = C


class AlignedScore:
    """Comes before scikit-learn's classifier or regressor mixin, whose ``score`` it guards."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of a classifier, or the R² of a regressor, on X and y."""
        require_aligned(X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)  # type: ignore[misc]
