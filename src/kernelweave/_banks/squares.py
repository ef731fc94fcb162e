"""Compiled copies within square matrices, where NumPy would make several passes."""

import numpy as np

from kernelweave._banks.resources import Resources
from kernelweave._numerics.compiling import compiled_loop
from kernelweave._numerics.scalars import larger, smaller
from kernelweave._typing import Indices, Matrix


def gather_square(matrix: Matrix, places: Indices) -> Matrix:
    """matrix[places][:, places], in one pass."""
    _gather(matrix, places, out := np.empty((len(places), len(places))))
    return out


def mirror(matrix: Matrix, resources: Resources) -> None:
    """Copy the lower triangle onto the upper one."""
    resources.share(lambda r: _mirror(matrix, r.start, r.stop), len(matrix), matrix.size)


@compiled_loop
def _gather(matrix: Matrix, places: Indices, out: Matrix) -> None:
    for i in range(len(places)):
        row = places[i]
        for j in range(len(places)):
            out[i, j] = matrix[row, np.uintp(places[j])]


@compiled_loop
def _mirror(matrix: Matrix, start: int, stop: int) -> None:
    """Fill some rows, from bands of the others that stay in the cache."""
    for left in range(start, len(matrix), 64):
        for i in range(start, smaller(left + 63, stop)):
            for j in range(larger(left, i + 1), smaller(left + 64, len(matrix))):
                matrix[i, np.uintp(j)] = matrix[np.uintp(j), i]
