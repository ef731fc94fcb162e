"""A sum of kernels, and a cost's slopes in their weights, widths and columns, in single passes.

All square matrices are symmetric, and only their upper triangles are read or written. Those that
hold a cost's slopes in the entries of another have half of each diagonal entry, so that a sum
over the triangle is half of the sum over the whole. A ``scratch`` has two of their rows.
"""

from typing import NamedTuple

import numpy as np

from kernelweave._banks.loops.rows import SQUARED, add, dot, profile
from kernelweave._numerics.compiling import callee, compiled_loop, inlined
from kernelweave._numerics.scalars import larger
from kernelweave._typing import Indices, Matrix, Vector
from kernelweave.kernels._formulas import MATERN

#: Manhattan loops take this many columns at once, and start their rows at multiples of `_ALIGNED`.
TOGETHER, _ALIGNED = 4, 16


class Sums(NamedTuple):
    """Kernel m applies ``formulas[m]`` to Σ gains[p]·(the base ``bases[p]``) over its parts.

    Those are ``starts[m]:starts[m + 1]``. A base of the metric ``squared`` is held as the inner
    products, which it shares with the linear kernels.
    """

    formulas: Matrix
    metrics: Indices
    weights: Vector
    starts: Indices
    bases: Indices
    gains: Vector


@callee
def _argument(sums: Sums, m: int, stack: np.ndarray, norms: Matrix, i: int, out: Vector) -> None:
    for j in range(len(out)):
        out[j] = 0.0
    for p in range(sums.starts[m], sums.starts[m + 1]):
        gain, row, own = sums.gains[p], stack[sums.bases[p], i, i:], norms[sums.bases[p], i:]
        if sums.metrics[m] == SQUARED:
            first = own[0]
            for j in range(len(out)):
                out[j] += gain * (first + own[j] - 2.0 * row[j])
        else:
            add(gain, row, out)


@compiled_loop
def add_kernels(
    sums: Sums, kernels: Indices, stack: np.ndarray, norms: Matrix, K: Matrix, scratch: Matrix
) -> None:
    """Add some kernels to K, at their weights. ``norms`` holds the diagonals of the stack."""
    n = len(K)
    for i in range(n):
        t, values, row = scratch[0, : n - i], scratch[1, : n - i], K[i, i:]
        for m in kernels:
            _argument(sums, m, stack, norms, i, t)
            profile(sums.formulas[m], t, values)
            add(sums.weights[m], values, row)


@inlined
def _steepen(formula: Vector, weight: float, t: Vector, W: Vector, values: Vector) -> None:
    """Replace the profile's values by its derivatives, times the weight and W."""
    gain, degree = formula[0], formula[2]
    if degree == MATERN:
        for j in range(len(t)):
            r = np.sqrt(larger(gain * t[j], 0.0))
            values[j] *= W[j] * (-0.5 * weight * gain) * (1.0 + r) / (3.0 + r * (3.0 + r))
    elif degree == 0:
        for j in range(len(t)):
            values[j] *= W[j] * (weight * gain)
    else:
        for j in range(len(t)):
            values[j] = W[j] * (weight * gain)


@compiled_loop
def pull_back(
    sums: Sums,
    kernels: Indices,
    stack: np.ndarray,
    norms: Matrix,
    W: Matrix,
    by_weight: Vector,
    by_gain: Vector,
    by_stack: np.ndarray,
    by_norm: Matrix,
    scratch: Matrix,
) -> None:
    """From a cost's slopes W in K, add those in the weights, the gains, the stack and its norms."""
    n = len(W)
    for i in range(n):
        t, values, row = scratch[0, : n - i], scratch[1, : n - i], W[i, i:]
        for m in kernels:
            _argument(sums, m, stack, norms, i, t)
            profile(sums.formulas[m], t, values)
            by_weight[m] += 2.0 * dot(values, row)
            _steepen(sums.formulas[m], sums.weights[m], t, row, values)
            _spread(sums, m, stack, norms, i, values, by_gain, by_stack, by_norm)


@inlined
def _spread(
    sums: Sums,
    m: int,
    stack: np.ndarray,
    norms: Matrix,
    i: int,
    G: Vector,
    by_gain: Vector,
    by_stack: np.ndarray,
    by_norm: Matrix,
) -> None:
    """Hand the slopes G in one row of a kernel's argument on to its parts."""
    for p in range(sums.starts[m], sums.starts[m + 1]):
        b, gain = sums.bases[p], sums.gains[p]
        if sums.metrics[m] != SQUARED:
            by_gain[p] += 2.0 * dot(G, stack[b, i, i:])
            add(gain, G, by_stack[b, i, i:])
            continue
        total, moment, row, own = 0.0, 0.0, stack[b, i, i:], norms[b, i:]
        for j in range(len(G)):
            total += G[j]
            moment += G[j] * (own[j] - 2.0 * row[j])
        by_gain[p] += 2.0 * (moment + total * own[0])
        add(-2.0 * gain, G, by_stack[b, i, i:])
        add(gain, G, by_norm[b, i:])
        by_norm[b, i] += gain * total


@compiled_loop
def manhattan(columns: Matrix, out: Matrix) -> None:
    """The distances between samples, where ``columns`` has a multiple of `TOGETHER` rows."""
    for i in range(len(out)):
        first = i // _ALIGNED * _ALIGNED
        row = out[i, first:]
        for j in range(len(row)):
            row[j] = 0.0
        for c in range(0, len(columns), TOGETHER):
            s, t = columns[c, first:], columns[c + 1, first:]
            u, v = columns[c + 2, first:], columns[c + 3, first:]
            s0, t0, u0, v0 = s[i - first], t[i - first], u[i - first], v[i - first]
            for j in range(len(row)):
                row[j] += (abs(s[j] - s0) + abs(t[j] - t0)) + (abs(u[j] - u0) + abs(v[j] - v0))


@compiled_loop
def manhattan_slopes(columns: Matrix, G: Matrix, out: Vector) -> None:
    """Add Σ G_ij |x_i − x_j| for each column x. G is zero below its diagonal."""
    for i in range(len(G)):
        first = i // _ALIGNED * _ALIGNED
        row = G[i, first:]
        for c in range(0, len(columns), TOGETHER):
            s, t = columns[c, first:], columns[c + 1, first:]
            u, v = columns[c + 2, first:], columns[c + 3, first:]
            s0, t0, u0, v0 = s[i - first], t[i - first], u[i - first], v[i - first]
            by_s = by_t = by_u = by_v = 0.0
            for j in range(len(row)):
                by_s += row[j] * abs(s[j] - s0)
                by_t += row[j] * abs(t[j] - t0)
                by_u += row[j] * abs(u[j] - u0)
                by_v += row[j] * abs(v[j] - v0)
            out[c] += 2.0 * by_s
            out[c + 1] += 2.0 * by_t
            out[c + 2] += 2.0 * by_u
            out[c + 3] += 2.0 * by_v


@compiled_loop
def sparse_products(
    values: Vector, rows: Indices, starts: Indices, factors: Vector, G: Matrix, is_forward: bool
) -> None:
    """For each column x of a sorted CSC matrix, add factor·xxᵀ to G, or set factor to xᵀGx."""
    for c in range(len(factors)):
        total = 0.0
        for at in range(starts[c], starts[c + 1]):
            row, x = G[rows[at]], values[at]
            if is_forward:
                for other in range(at, starts[c + 1]):
                    row[np.uintp(rows[other])] += factors[c] * x * values[other]
            else:
                for other in range(at, starts[c + 1]):
                    total += row[np.uintp(rows[other])] * x * values[other]
        if not is_forward:
            factors[c] = 2.0 * total


@compiled_loop
def add_masked(source: Matrix, mask: Vector, u: Vector, v: Vector, out: Matrix) -> None:
    """Add source ∘ (mask maskᵀ) + uvᵀ + vuᵀ."""
    for i in range(len(out)):
        row, own, masks, us, vs = out[i, i:], source[i, i:], mask[i:], u[i:], v[i:]
        for j in range(len(row)):
            row[j] += own[j] * masks[j] * masks[0] + us[0] * vs[j] + vs[0] * us[j]
