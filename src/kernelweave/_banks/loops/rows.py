"""Arithmetic on one row of values, which the other loops call."""

import numpy as np

from kernelweave._numerics.compiling import callee, compiled_loop_in_order, inlined
from kernelweave._numerics.scalars import as_bits, as_float, larger, smaller
from kernelweave._typing import Vector
from kernelweave.kernels._formulas import METRICS

INNER, SQUARED = METRICS.index("inner"), METRICS.index("squared")
#: A bound on the absolute error of an exponential kernel's entry in float32.
ROUGH_ERROR = 1e-6


@inlined
def _exp(x: float) -> float:
    # exp(x) = 2ᵏ exp(r) with |r| ≤ ln 2 / 2. Unlike a call to exp, this vectorises. Values
    # stop at 1e-100, so that their products never become subnormal numbers, which are slow, and
    # at 1, since rounding can leave a distance below zero. Callers must be compiled in order,
    # or k is not rounded.
    x = smaller(larger(x, -230.0), 0.0)
    shifted = x * 1.4426950408889634 + 6755399441055744.0
    k = shifted - 6755399441055744.0
    r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10
    r2 = r * r
    # The Taylor series, economised to these degrees by Chebyshev's polynomials.
    even = 0.0013888888917201732 + r2 * (2.480152131499479e-05 + r2 * 2.762007924001307e-07)
    odd = 0.00019841269874805898 + r2 * (2.7557255419156705e-06 + r2 * 2.5105209030726057e-08)
    even = 0.5 + r2 * (0.04166666666662415 + r2 * even)
    odd = 0.1666666666666667 + r2 * (0.00833333333332614 + r2 * odd)
    value = 1.0 + (r + r2 * (even + r * odd))
    return as_float(as_bits(value) + (as_bits(shifted) << 52))


@compiled_loop_in_order
def profile(formula: Vector, base: Vector, out: Vector) -> None:
    gain, offset, degree = formula[0], formula[1], np.intp(formula[2])
    if degree > 0:
        for j in range(len(base)):
            out[j] = gain * base[j] + offset
        for _ in range(degree - 1):
            for j in range(len(base)):
                out[j] *= gain * base[j] + offset
        return
    if degree == 0:
        for j in range(len(base)):
            out[j] = _exp(gain * base[j])
        return
    for j in range(len(base)):
        r = np.sqrt(larger(gain * base[j], 0.0))
        out[j] = (1.0 + r * (1.0 + r * (1 / 3))) * _exp(-r)


@compiled_loop_in_order
def rough_exponential(gain: float, base: np.ndarray, out: np.ndarray) -> None:
    """exp(gain·base) in float32, for a product that is not positive, within `ROUGH_ERROR`."""
    single = np.float32
    rate = single(gain * 1.4426950408889634)
    for j in range(len(base)):
        x = smaller(single(0), larger(single(-60), rate * base[j]))
        shifted = x + single(12582912)
        r = x - (shifted - single(12582912))
        high = single(9.6181291e-3) + r * (single(1.3333558e-3) + r * single(1.5403530e-4))
        low = single(0.69314718) + r * (single(0.24022651) + r * (single(5.5504109e-2) + r * high))
        out[j] = (single(1) + r * low) * as_float(np.int32((as_bits(shifted) + 127) << 23))


@callee
def dot(x: Vector, y: Vector) -> float:
    total = 0.0
    for j in range(len(x)):
        total += x[j] * y[j]
    return total


@callee
def add(amount: float, x: Vector, out: Vector) -> None:
    for j in range(len(x)):
        out[j] += amount * x[j]
