"""Factoring kernels on one column, and multiplying by those factors."""

from typing import NamedTuple

import numpy as np

from kernelweave._banks.loops.rows import INNER, SQUARED, add, dot, profile
from kernelweave._numerics.compiling import compiled_loop, inlined
from kernelweave._numerics.scalars import NOWHERE, ZERO, as_bits, either, larger, smaller
from kernelweave._typing import Indices, Matrix, Vector

#: A factor is complete when each diagonal entry is matched to this share, which is rounding.
_ROUNDING = 1e-14
#: A column's distinct values are repeated up to a multiple of this, to fill whole vectors.
PADDING = 8
#: A kernel's column has ``length`` distinct values, from ``first`` on. Its factor is at ``start``:
#: ``rank`` rows of that length, and then for each row the trace of that one and all after it.
_FIELDS = "metric", "column", "first", "length", "start", "rank"
ENTRY = np.dtype((np.record, [(name, np.intp) for name in _FIELDS]))


@compiled_loop
def factor_columns(
    distinct: Matrix, entries: np.ndarray, formulas: Matrix, rows: Vector, used: int, room: Matrix
) -> tuple[int, int]:
    """Pivoted Cholesky factors of one-column kernels, on the values and counts in ``distinct``.

    They go one after another into ``rows``, after the part that is ``used``. Each entry comes with
    the most rank that it may have, and gets its own, or -1 if it needs more. Returns how many were
    done when ``rows`` was full, and how much is now used. ``room`` has four of the longest rows.
    """
    for k in range(len(entries)):
        entry = entries[k]
        if used + entry.rank * (entry.length + 1) + PADDING > len(rows):
            return k, used
        entry.start = used
        entry.rank = rank = _factor_column(distinct, entry, formulas[k], rows, room)
        tail, used = 0.0, used + larger(rank, 0) * entry.length
        for r in range(rank - 1, -1, -1):
            rows[used + r] = tail = tail + room[3, r]
        used += (rank + PADDING - 1) // PADDING * PADDING
    return len(entries), used


@inlined
def _factor_column(
    distinct: Matrix, entry: np.record, formula: Vector, rows: Vector, room: Matrix
) -> int:
    size, first, metric = entry.length, entry.first, entry.metric
    x, counts = distinct[0, first:], distinct[1, first:]
    base, residual, inverse = room[0, :size], room[1], room[2]
    for j in range(size):
        base[j] = either(metric == INNER, x[j] * x[j], 0.0)
    profile(formula, base, residual)
    for j in range(size):
        inverse[j] = either(residual[j] > 0, 1.0 / residual[j], 0.0)
    for rank in range(entry.rank + 1):
        # Positive floats sort as their bits do, and an integer maximum vectorises. The lowest
        # bits carry the position.
        best = ZERO
        for j in range(size):
            best = larger(best, (as_bits(residual[j] * inverse[j]) >> 28 << 28) | j)
        pivot = best & ((1 << 28) - 1)
        if not residual[pivot] * inverse[pivot] > _ROUNDING:
            return rank
        if rank == entry.rank:
            break
        row, z = rows[entry.start + rank * size :], x[pivot]
        for j in range(size):
            apart = abs(x[j] - z)
            base[j] = either(metric == INNER, x[j] * z, apart * either(metric == SQUARED, apart, 1))
        profile(formula, base, row)
        for earlier in range(rank):
            start = entry.start + earlier * size
            add(-rows[start + pivot], rows[start : start + size], row)
        scale, least, trace = 1.0 / np.sqrt(residual[pivot]), 1e-60 * row[pivot], 0.0
        for j in range(size):
            row[j] = value = either(abs(row[j]) > least, row[j] * scale, 0.0)
            residual[j] -= value * value
            trace += counts[j] * value * value
        residual[pivot], room[3, rank] = 0.0, trace
    return -1


class Factors(NamedTuple):
    """The factors of one-column kernels. ``codes[c, i]`` is sample i's distinct value."""

    entries: np.ndarray
    rows: Vector
    codes: np.ndarray


@compiled_loop
def multiply_factors(
    factors: Factors,
    kernels: Indices,
    a: Matrix,
    weights: Vector,
    rows: Indices,
    out: Matrix,
    room: Matrix,
) -> None:
    """Multiply kernels by each row of ``a``.

    Given ``rows``, weights[k]·K_k a is added to ``out``, which has a row for each problem, or one
    for each kernel and problem. Without them, its one row gains each Σ aᵀK_k a. For one problem,
    that may be any bound on it below ``weights[k]``.
    """
    entries, values, codes = factors
    sums, image, is_summed = room[0], room[1], len(out) == len(a)
    for p in range(len(a)):
        length, column = either(len(a) == 1, dot(a[p], a[p]), np.inf), NOWHERE
        for k in range(len(kernels)):
            entry = entries[kernels[k]]
            size, tails = entry.length, entry.start + entry.rank * entry.length
            if entry.column != column:
                column = entry.column
                for j in range(size):
                    sums[j] = image[j] = 0.0
                for j in range(len(a[p])):
                    sums[codes[column, j]] += a[p, j]
            form = 0.0
            for r in range(entry.rank):
                bound = form + values[tails + r] * length
                if (bound < weights[k]) & (len(rows) == 0):
                    form = bound
                    break
                row = values[entry.start + r * size : entry.start + (r + 1) * size]
                projection = dot(row, sums)
                form += projection * projection
                if len(rows):
                    add(weights[k] * projection, row, image)
            following = entries[kernels[smaller(k + 1, len(kernels) - 1)]].column
            if len(rows) == 0:
                out[0, k] += form
            elif (following != column) | (k + 1 == len(kernels)) | (not is_summed):
                target = either(is_summed, p, k * len(a) + p)
                for j in range(len(rows)):
                    out[target, j] += image[codes[column, np.uintp(rows[j])]]
                for j in range(size):
                    image[j] = 0.0


@compiled_loop
def gather_factors(
    factors: Factors,
    kernels: Indices,
    weights: Vector,
    rows: Indices,
    least: float,
    places: np.ndarray,
    out: Matrix,
) -> int:
    """Write the weighted factors of some kernels, for some samples, one below another.

    Each stops when its rest has a trace below ``least``. Returns how many rows were written.
    """
    entries, values, codes = factors
    filled, column, negligible = ZERO, NOWHERE, 1e-6 * np.sqrt(least)
    for k in range(len(kernels)):
        entry, scale = entries[kernels[k]], np.sqrt(weights[k])
        if entry.column != column:
            column = entry.column
            for j in range(len(rows)):
                places[j] = codes[column, np.uintp(rows[j])]
        for r in range(entry.rank):
            if weights[k] * values[entry.start + entry.rank * entry.length + r] < least:
                break
            start = entry.start + r * entry.length
            for j in range(len(rows)):
                value = scale * values[np.uintp(start + places[j])]
                # Subnormal numbers are slow, and come far sooner in float32.
                out[filled, j] = either(abs(value) < negligible, 0.0, value)
            filled += 1
    return filled
