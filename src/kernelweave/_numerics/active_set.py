"""An active-set method for a quadratic programme with a box and a fixed sum.

    maximise  slope·s − ½ sᵀHs   over steps s with  low ≤ x + s ≤ high  and  Σs = 0

It keeps a Cholesky factor of H on the free variables, so each change of that set costs only
the square of its size. Every move is an exact line search with H itself, so an inexact factor
of a singular H slows it down but never makes the objective worse.
"""

import numpy as np

from kernelweave._numerics.cholesky import cholesky
from kernelweave._numerics.compiling import callee, compiled_loop, inlined
from kernelweave._numerics.scalars import NOWHERE, either, larger, smaller
from kernelweave._typing import Indices, Matrix, Vector


def improve(
    H: Matrix, slope: Vector, x: Vector, low: Vector, high: Vector, tol: float, most_steps: int
) -> None:
    """Move x, and update ``slope``, until no variable violates optimality by more than tol."""
    free = ((low < x) & (x < high)).nonzero()[0]
    size, factor, order = len(free), np.zeros((len(x), len(x))), np.zeros(len(x), np.intp)
    if size:
        order[:size] = free
        factor[:size, :size] = cholesky(H if size == len(x) else H.take(free, 0).take(free, 1))
    _iterate(H, slope, x, low, high, factor, order, size, tol, most_steps, np.empty((2, len(x))))


@compiled_loop
def _iterate(
    H: Matrix,
    slope: Vector,
    x: Vector,
    low: Vector,
    high: Vector,
    factor: Matrix,
    free: Indices,
    size: int,
    tol: float,
    most_steps: int,
    room: Matrix,
) -> None:
    step, scratch = room[0], room[1]
    for _ in range(most_steps):
        if size > 1:
            _newton_direction(factor, slope, free, size, step, scratch)
            blocked = _move(H, slope, x, low, high, free, size, step, scratch)
            if blocked >= 0:
                size = _remove(factor, free, size, blocked)
                continue
        level, entering, worst = either(size > 0, slope[free[0]], 0.0), NOWHERE, tol
        for t in range(len(x)):
            gain = slope[t] - level
            gain = larger(gain * (x[t] <= low[t]), -gain * (x[t] >= high[t]))
            entering, worst = either(gain > worst, t, entering), larger(worst, gain)
        for i in range(size):
            entering = either(free[i] == entering, NOWHERE, entering)
        if entering < 0:
            return
        size = _append(H, factor, free, size, entering, scratch)


@inlined
def _newton_direction(
    factor: Matrix, slope: Vector, free: Indices, size: int, step: Vector, ones: Vector
) -> None:
    """The best step of zero sum on the free variables, ignoring their bounds."""
    level, overlap, total = slope[free[0]], 0.0, 0.0
    for i in range(size):
        step[i], ones[i] = slope[free[i]] - level, 1.0
    _forward(factor, size, step)
    norm = _forward(factor, size, ones)
    for i in range(size):
        overlap += step[i] * ones[i]
    for i in range(size - 1, -1, -1):
        value = step[i] - overlap / norm * ones[i]
        for j in range(np.uintp(i + 1), np.uintp(size)):
            value -= factor[i, j] * step[j]
        step[i] = value = value / factor[i, i]
        total += value
    for i in range(size):
        step[i] -= total / size


@inlined
def _move(
    H: Matrix,
    slope: Vector,
    x: Vector,
    low: Vector,
    high: Vector,
    free: Indices,
    size: int,
    step: Vector,
    change: Vector,
) -> int:
    """Go to the best point along the step. Returns which free variable met a bound, or -1."""
    for t in range(len(x)):
        change[t] = 0.0
    level, gain, curvature, reach, blocked = slope[free[0]], 0.0, 0.0, np.inf, NOWHERE
    for i in range(size):
        row, amount = free[i], step[i]
        for t in range(len(x)):
            change[t] += amount * H[row, t]
        gain += amount * (slope[row] - level)
        room = abs((either(amount > 0, high[row], low[row]) - x[row]) / amount)
        blocked, reach = either(room < reach, i, blocked), smaller(reach, room)
    for i in range(size):
        curvature += step[i] * change[free[i]]
    if not gain > 0.0:
        return NOWHERE
    if gain < reach * curvature:
        reach, blocked = gain / curvature, NOWHERE
    for i in range(size):
        t, moved = free[i], either(i == blocked, np.inf, reach) * step[i]
        x[t] = smaller(larger(x[t] + moved, low[t]), high[t])
    for t in range(len(x)):
        slope[t] -= reach * change[t]
    return blocked


@callee
def _forward(factor: Matrix, size: int, right: Vector) -> float:
    """Solve Rᵀy = right in place, and return ‖y‖²."""
    norm = 0.0
    for i in range(size):
        right[i] = value = right[i] / factor[i, i]
        norm += value * value
        for j in range(np.uintp(i + 1), np.uintp(size)):
            right[j] -= value * factor[i, j]
    return norm


@inlined
def _append(H: Matrix, factor: Matrix, free: Indices, size: int, new: int, column: Vector) -> int:
    for i in range(size):
        column[i] = H[new, free[i]]
    own = H[new, new]
    column[size] = np.sqrt(larger(own - _forward(factor, size, column), 1e-14 * own + 1e-300))
    for i in range(size + 1):
        factor[i, size] = column[i]
    free[size] = new
    return size + 1


@inlined
def _remove(factor: Matrix, free: Indices, size: int, gone: int) -> int:
    """Drop a column, and restore the triangle by Givens rotations."""
    for i in range(size):
        for j in range(np.uintp(larger(gone, i - 1)), np.uintp(size - 1)):
            factor[i, j] = factor[i, j + np.uintp(1)]
    for i in range(gone, size - 1):
        free[i], upper, lower = free[i + 1], factor[i, i], factor[i + 1, i]
        length = np.sqrt(upper * upper + lower * lower)
        cosine, sine = upper / length, lower / length
        for j in range(np.uintp(i), np.uintp(size - 1)):
            upper, lower = factor[i, j], factor[i + 1, j]
            factor[i, j] = cosine * upper + sine * lower
            factor[i + 1, j] = cosine * lower - sine * upper
    return size - 1
