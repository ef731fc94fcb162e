"""Quadratic programmes whose only constraint is that no variable is negative."""

import numpy as np
from scipy.optimize import nnls

from kernelweave._numerics.cholesky import cholesky, whiten
from kernelweave._typing import Matrix, Vector


def minimise_nonnegative(matrix: Matrix, right: Vector) -> Vector:
    """The x ≥ 0 that minimises ½ xᵀ matrix x − rightᵀx, for a positive semi-definite matrix."""
    units = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), np.inf))
    root = cholesky(matrix / units / units[:, None], 1e-13)
    target = whiten(root, (right / units)[:, None]).ravel()
    return nnls(root, target, maxiter=100 * len(right))[0] / units
