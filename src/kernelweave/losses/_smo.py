"""Sequential minimal optimisation, for the hinge, ε-insensitive and one-class losses alike.

    maximise  targets·a − ε‖a‖₁ − ½ aᵀ(K + diag(shift))a   with  low ≤ a ≤ high  and  Σa fixed

Each step moves the pair of coefficients that second-order selection picks (Fan, Chen and Lin,
2005). It stops when no pair violates optimality by more than the tolerance.
"""

from typing import Any

import numpy as np

from kernelweave._numerics.compiling import callee, compiled_loop_in_order
from kernelweave._numerics.scalars import ZERO, as_bits, as_float, either, larger, smaller
from kernelweave._typing import Matrix, Vector

#: Stands for infinity in sums whose squares must stay finite.
_BARRED = 1e150
# A float's bits sort as it does, and an integer maximum vectorises where a float's argmax does
# not. The lowest bits of each key carry its position, which limits the size of a block.
MOST_ROWS = 1 << 14
_POSITION = MOST_ROWS - 1
_LOWEST: Any = np.int64(-(1 << 63))


@callee
def _key(value: float, position: int) -> int:
    bits = as_bits(value)
    return ((bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)) & ~_POSITION) | position


@callee
def _offsets(a: float, low: float, high: float, epsilon: float) -> tuple[float, float]:
    """What the slope gains when a coefficient rises, and when it falls."""
    up = either(a >= high, -_BARRED, either(a >= 0, -epsilon, epsilon))
    down = either(a <= low, _BARRED, either(a <= 0, epsilon, -epsilon))
    return up, down


@compiled_loop_in_order
def smo(
    K: Matrix,
    shift: Vector,
    slope: Vector,
    a: Vector,
    low: Vector,
    high: Vector,
    epsilon: float,
    tol: float,
    most_steps: int,
    scratch: Matrix,
) -> float:
    """Improve ``a`` in place, and return the largest violation that remains.

    ``slope`` is the gradient without the ε term, up to a constant, and is kept up to date.
    ``scratch`` has three rows like ``a``.
    """
    size = len(a)
    up, down, diagonal = scratch[0], scratch[1], scratch[2]
    least_curvature, best, violation = 1e-300, _LOWEST, np.inf
    for t in range(size):
        up[t], down[t] = _offsets(a[t], low[t], high[t], epsilon)
        diagonal[t] = K[t, t] + shift[t]
        least_curvature = larger(least_curvature, 1e-16 * diagonal[t])
        best = larger(best, _key(slope[t] + up[t], t))
    for step in range(most_steps + 1):
        i = best & _POSITION
        top, row, own = slope[i] + up[i], K[i], diagonal[i]
        best, worst = _LOWEST, ZERO
        for t in range(size):
            apart = top - slope[t] - down[t]
            curvature = larger(own + diagonal[t] - 2 * row[t], least_curvature)
            gain = either(apart > 0, apart * apart / curvature, 0.0)
            best = larger(best, (as_bits(gain) & ~_POSITION) | t)
            worst = larger(worst, as_bits(apart))
        violation = as_float(worst)
        if not violation > tol or step == most_steps:
            break
        j = best & _POSITION
        ceiling = either((a[i] < 0) & (epsilon > 0), 0.0, high[i])
        floor = either((a[j] > 0) & (epsilon > 0), 0.0, low[j])
        rise, fall = ceiling - a[i], a[j] - floor
        curvature = larger(own + diagonal[j] - 2 * row[j], least_curvature)
        length = smaller((top - slope[j] - down[j]) / curvature, smaller(rise, fall))
        a[i] = either(length == rise, ceiling, a[i] + length)
        a[j] = either(length == fall, floor, a[j] - length)
        up[i], down[i] = _offsets(a[i], low[i], high[i], epsilon)
        up[j], down[j] = _offsets(a[j], low[j], high[j], epsilon)
        slope[i] -= length * shift[i]
        slope[j] += length * shift[j]
        # Measuring from the top keeps the slopes that matter near zero, where keys are exact.
        other, best = K[j], _LOWEST
        for t in range(size):
            slope[t] -= top + length * (row[t] - other[t])
            best = larger(best, _key(slope[t] + up[t], t))
    return violation
