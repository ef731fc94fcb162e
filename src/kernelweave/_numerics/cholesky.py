"""Cholesky factors of matrices that may be singular to rounding, and what they solve.

LAPACK is called directly, as SciPy's checks cost more than the small factorisations here.
"""

import numpy as np
from scipy.linalg import blas, lapack

from kernelweave._typing import Matrix, Vector

_MOST_ATTEMPTS = 22


def cholesky(matrix: Matrix, shift: Vector | float = 0.0, out: Matrix | None = None) -> Matrix:
    """Upper-triangular R, in C order, with RᵀR = matrix + diag(shift) + the least ridge needed."""
    added, shifted = shift, np.empty(matrix.shape) if out is None else out
    factorise = lapack.dpotrf if shifted.dtype == float else lapack.spotrf
    for attempt in range(_MOST_ATTEMPTS):
        shifted[:] = matrix
        shifted.ravel()[:: len(matrix) + 1] += added
        # The transpose is in Fortran order, so LAPACK works in place.
        factor, failed = factorise(shifted.T, lower=True, overwrite_a=True)
        if not failed:
            return factor.T
        scale = np.abs(matrix.diagonal())
        added = shift + 10.0 ** (attempt - 15) * (scale + (scale.mean() or 1.0))
    raise ValueError("A kernel has values that are not finite, or is far from positive definite.")


def inverse(factor: Matrix, out: Matrix) -> Matrix:
    """The upper triangle of (RᵀR)⁻¹, with zeros below it."""
    out[:] = factor
    _invert_triangle(out.T)
    return lapack.dlauum(out.T, lower=True, overwrite_c=True)[0].T


def _invert_triangle(L: Matrix) -> None:
    """In place and by halves, since products are several times quicker than LAPACK's routine."""
    if (half := len(L) // 2) < 48:
        L[:] = lapack.dtrtri(L, lower=True)[0]
        return
    _invert_triangle(first := L[:half, :half])
    _invert_triangle(second := L[half:, half:])
    corner = blas.dtrmm(-1.0, first, L[half:, :half], side=1, lower=True)
    L[half:, :half] = blas.dtrmm(1.0, second, corner, lower=True, overwrite_b=True)


def solve(factor: Matrix, right: Matrix) -> Matrix:
    """(RᵀR)⁻¹ right."""
    return lapack.dpotrs(factor.T, right, lower=True)[0]


def whiten(factor: Matrix, right: Matrix) -> Matrix:
    """R⁻ᵀ right, whose inner products are those of ``right`` under (RᵀR)⁻¹."""
    routine = lapack.dtrtrs if factor.dtype == float else lapack.strtrs
    return routine(factor.T, right, lower=True)[0]


def square_root(matrix: Matrix) -> Matrix:
    """Z with ZᵀZ = matrix, for a positive semi-definite one, with as many rows as its rank."""
    factor, order, rank, _ = lapack.dpstrf(matrix)
    root = np.empty((rank, len(matrix)))
    root[:, order - 1] = np.triu(factor[:rank])
    return root


def minimise_nonnegative(matrix: Matrix, right: Vector) -> Vector:
    """The x ≥ 0 that minimises ½ xᵀ matrix x − rightᵀx, for a positive semi-definite matrix."""
    from scipy.optimize import nnls

    units = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), np.inf))
    root = cholesky(matrix / units / units[:, None], 1e-13)
    target = whiten(root, (right / units)[:, None]).ravel()
    return nnls(root, target, maxiter=100 * len(right))[0] / units
