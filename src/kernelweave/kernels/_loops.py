"""Compiled loops for the kernels that no matrix product gives."""

import numpy as np

from kernelweave._numerics.compiling import compiled, compiled_loop
from kernelweave._numerics.scalars import ZERO
from kernelweave._typing import Matrix, Vector


@compiled
def _overlap(x: float, z: float, is_harmonic: bool) -> float:
    return 2.0 * x * (z / (x + z)) if is_harmonic else min(x, z)


@compiled
def dense_overlaps(A: Matrix, columns: Matrix, is_harmonic: bool) -> Matrix:
    """Σ_c min(x_c, z_c), or of their harmonic mean, for rows x of A and z of ``columns.T``."""
    out = np.zeros((A.shape[0], columns.shape[1]))
    for i in range(A.shape[0]):
        row = out[i]
        for c in range(A.shape[1]):
            x, column = A[i, c], columns[c]
            if x > 0:
                for j in range(len(row)):
                    row[j] += _overlap(x, column[j], is_harmonic)
    return out


def dense_distances(A: Matrix, columns: Matrix) -> Matrix:
    """Σ_c |x_c − z_c|, for the same."""
    _add_distances(A, columns, out := np.zeros((len(A), columns.shape[1])))
    return out


@compiled_loop
def _add_distances(A: Matrix, columns: Matrix, out: Matrix) -> None:
    for i in range(len(A)):
        row = out[i]
        for c in range(len(columns)):
            x, column = A[i, c], columns[c]
            for j in range(len(row)):
                row[j] += abs(x - column[j])


@compiled
def sparse_overlaps(by_row: tuple, by_column: tuple, width: int, is_harmonic: bool) -> Matrix:
    """The same from the data, indices and pointers of a CSR and of a CSC matrix."""
    xs, columns, row_starts = by_row
    zs, rows, column_starts = by_column
    out = np.zeros((len(row_starts) - 1, width))
    for i in range(len(out)):
        for at in range(row_starts[i], row_starts[i + 1]):
            x, c = xs[at], columns[at]
            if x > 0:
                for other in range(column_starts[c], column_starts[c + 1]):
                    out[i, rows[other]] += _overlap(x, zs[other], is_harmonic)
    return out


@compiled
def weighted_matches(A: np.ndarray, columns: np.ndarray, weights: Vector, starts: int) -> Matrix:
    """Σ weights[d] over the words of d + 1 letters that match from one of the first positions."""
    out = np.zeros((A.shape[0], columns.shape[1]))
    # A run of r equal letters holds one matching word of each length up to r.
    worth = np.concatenate((np.zeros(1), np.cumsum(weights)))
    runs = np.empty(columns.shape[1], dtype=np.uint32)
    longest = np.uint32(len(weights))
    for i in range(A.shape[0]):
        row = out[i]
        runs[:] = 0
        for position in range(A.shape[1] - 1, -1, -1):
            letter, column = A[i, position], columns[position]
            for j in range(len(row)):
                runs[j] = min(runs[j] + np.uint32(1), longest) * (column[j] == letter)
            if position < starts:
                for j in range(len(row)):
                    row[j] += worth[runs[j]]
    return out


def places_among(knots: Matrix, A: Matrix) -> Matrix:
    """Where each value lies among its column's row of sorted knots, from 0 to 1.

    A value that equals some knots is in the middle of them, and any other is interpolated.
    """
    _write_places(knots, A, out := np.empty(A.shape))
    return out


@compiled_loop
def _write_places(knots: Matrix, A: Matrix, out: Matrix) -> None:
    for c in range(A.shape[1]):
        own = knots[c]
        for i in range(len(A)):
            # Counting vectorises, and so beats a search, whose branches cannot be predicted.
            x, below, end = A[i, c], ZERO, ZERO
            for k in range(len(own)):
                below += own[k] < x
                end += own[k] <= x
            place = (below + end) / 2
            if 0 < below == end < len(own):
                place += (x - own[end - 1]) / (own[end] - own[end - 1]) - 0.5
            out[i, c] = place / len(own)
