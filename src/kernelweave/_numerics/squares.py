"""Compiled copies within square matrices, where NumPy would make several passes."""

import numpy as np

from kernelweave._numerics.compiling import compiled_loop
from kernelweave._numerics.scalars import larger, smaller
from kernelweave._typing import Indices, Matrix


def gather_square(matrix: Matrix, places: Indices) -> Matrix:
    """matrix[places][:, places], in one pass."""
    _gather(matrix, places, out := np.empty((len(places), len(places))))
    return out


@compiled_loop
def _gather(matrix: Matrix, places: Indices, out: Matrix) -> None:
    for i in range(len(places)):
        row = places[i]
        for j in range(len(places)):
            out[i, j] = matrix[row, np.uintp(places[j])]


@compiled_loop
def mirror(matrix: Matrix) -> None:
    """Copy the lower triangle onto the upper one, in bands of rows that stay in the cache."""
    size = len(matrix)
    for left in range(0, size, 64):
        for i in range(smaller(left + 63, size)):
            row = matrix[i]
            for j in range(larger(left, i + 1), smaller(left + 64, size)):
                row[np.uintp(j)] = matrix[np.uintp(j), i]
