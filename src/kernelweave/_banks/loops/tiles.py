"""Evaluating kernels of full rank on a tile, and consuming their values at once."""

from typing import NamedTuple

import numpy as np

from kernelweave._banks.loops.rows import (
    INNER,
    ROUGH_ERROR,
    SQUARED,
    add,
    dot,
    profile,
    rough_exponential,
)
from kernelweave._numerics.compiling import callee, compiled_loop, inlined
from kernelweave._numerics.scalars import ZERO, either, larger, smaller
from kernelweave._typing import Indices, Matrix, Vector

_PACKED = 768


class Tile(NamedTuple):
    """Where the bases of some rows and columns come from.

    Either ``stack`` holds them, or it is empty and they are worked out, a row at a time, from
    the transposed inputs ``left`` and ``right``. Base g then applies ``metrics[g]`` to the input
    rows ``members[starts[g]:starts[g + 1]]``.
    """

    stack: np.ndarray
    rows: Indices
    columns: Indices
    left: Matrix
    right: Matrix
    starts: Indices
    members: Indices
    metrics: Indices


@callee
def _base_row(tile: Tile, base: int, i: int, out: Vector) -> None:
    """Fill ``out`` with the first entries of one row of a base."""
    count, row, columns, first = len(out), tile.rows[i], tile.columns, tile.columns[0]
    if len(tile.stack):
        if columns[count - 1] - first == count - 1:
            # The columns increase, so these are all of a range, and copying beats gathering.
            for j in range(count):
                out[j] = tile.stack[base, row, np.uintp(first + j)]
            return
        for j in range(count):
            out[j] = tile.stack[base, row, np.uintp(columns[j])]
        return
    for j in range(count):
        out[j] = 0.0
    metric = tile.metrics[base]
    for at in range(tile.starts[base], tile.starts[base + 1]):
        x, z = tile.left[tile.members[at], row], tile.right[tile.members[at], first:]
        if metric == INNER:
            for j in range(count):
                out[j] += x * z[j]
        elif metric == SQUARED:
            for j in range(count):
                out[j] += (x - z[j]) * (x - z[j])
        else:
            for j in range(count):
                out[j] += abs(x - z[j])


@inlined
def _row_length(tile: Tile, i: int, diagonal: int) -> int:
    """How much of row i reaches the column i + diagonal, rounded up to whole vectors."""
    return larger(smaller(len(tile.columns), (i + diagonal + 8) // 8 * 8), 0)


@inlined
def _end_of_run(bases: Indices, first: int) -> int:
    """The first kernel after ``first`` that has another base."""
    last = first + 1
    while last < len(bases) and bases[last] == bases[first]:
        last += 1
    return last


def reduce(
    tile: Tile, bases: Indices, formulas: Matrix, B: Matrix, diagonal: int, rough: bool
) -> Matrix:
    """Each kernel's ⟨K, B⟩ over a tile of two symmetric matrices, and a bound on its error.

    Kernel k applies ``formulas[k]`` to the base ``bases[k]``. Entries below the diagonal, which
    crosses row i at the column ``i + diagonal``, also count for their mirror images. With
    ``rough``, exponentials are taken in float32.
    """
    room, out = _PACKED + B.shape[1], np.zeros((2, len(bases)))
    scratch = np.zeros(B.size), np.empty((2, room)), np.empty((2, room), np.float32)
    _reduce(tile, bases, formulas, B, diagonal, rough, out, *scratch)
    return out


@compiled_loop
def _reduce(
    tile: Tile,
    bases: Indices,
    formulas: Matrix,
    B: Matrix,
    diagonal: int,
    rough: bool,
    out: Matrix,
    packed: Vector,
    doubles: Matrix,
    singles: np.ndarray,
) -> None:
    # Short rows are packed end to end, so that the loops over them are long enough to vectorise.
    filled, error = ZERO, 0.0
    for i in range(len(B)):
        for j in range(smaller(len(tile.columns), i + diagonal + 1)):
            packed[np.uintp(filled + j)] = entry = B[i, j] * (1 + (j != i + diagonal))
            error += ROUGH_ERROR * abs(entry)
        filled += _row_length(tile, i, diagonal)
    base, values, first = doubles[0], doubles[1], ZERO
    while first < len(bases):
        last, done, count = _end_of_run(bases, first), ZERO, ZERO
        for i in range(len(B)):
            length = _row_length(tile, i, diagonal)
            if length > 0:
                _base_row(tile, bases[first], i, base[count : count + length])
            count += length
            if (count < _PACKED) & (i + 1 < len(B)):
                continue
            operand, rough_base, rough_values = packed[done:], singles[0, :count], singles[1]
            for j in range(count * rough):
                rough_base[j] = base[j]
            for k in range(first, last):
                # Under an extreme gain, the base would be beyond the range of float32.
                size = larger(-formulas[k, 0], -1 / formulas[k, 0])
                if rough & (formulas[k, 2] == 0) & (size < 1e20):
                    rough_exponential(formulas[k, 0], rough_base, rough_values)
                    total = 0.0
                    for j in range(count):
                        total += rough_values[j] * operand[j]
                    out[0, k], out[1, k] = out[0, k] + total, error
                else:
                    profile(formulas[k], base[:count], values)
                    out[0, k] += dot(values[:count], operand)
            done, count = done + count, 0
        first = last


@compiled_loop
def sweep(
    tile: Tile,
    bases: Indices,
    formulas: Matrix,
    weights: Vector,
    a: Matrix,
    diagonal: int,
    out: Matrix,
    scratch: Matrix,
) -> None:
    """Evaluate kernels on a tile, one row at a time, and consume each row at once.

    The arguments are as in `reduce`. A row may stop anywhere beyond the diagonal. Without rows in
    ``a``, ``out`` gains Σ weights[k]·K_k. Otherwise it gains weights[k]·a[p]ᵀK_k, and has a row
    for each problem p, or one for each kernel and problem.
    """
    first, stride = ZERO, either(len(out) == len(a), 0, len(a))
    while first < len(bases):
        last = _end_of_run(bases, first)
        for i in range(larger(0, -diagonal), len(tile.rows)):
            count = _row_length(tile, i, diagonal)
            base = scratch[0, :count]
            _base_row(tile, bases[first], i, base)
            for k in range(first, last):
                row = base
                if (formulas[k, 0] != 1) | (formulas[k, 1] != 0) | (formulas[k, 2] != 1):
                    row = scratch[1, :count]
                    profile(formulas[k], base, row)
                if not len(a):
                    add(weights[k], row, out[i])
                for p in range(len(a)):
                    if a[p, i] != 0:
                        add(weights[k] * a[p, i], row, out[k * stride + p])
        first = last
