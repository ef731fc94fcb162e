"""Solving a box-constrained inner problem on one block of rows at a time.

Most coefficients rest at a bound, so each round takes the free ones and the worst violators,
solves for those on their dense block, and updates every score with one product. Within a block,
SMO finds which coefficients are free, and an active-set step finishes what it converges on slowly.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from kernelweave._banks.combined import Combined
from kernelweave._banks.resources import Resources
from kernelweave._banks.squares import gather_square
from kernelweave._numerics.active_set import improve
from kernelweave._numerics.compiling import compiled_loop
from kernelweave._numerics.scalars import ZERO, either, larger, smaller
from kernelweave._typing import Indices, Mask, Matrix, Vector
from kernelweave.losses._smo import MOST_ROWS, smo

#: Each side of a block may take at least this many violators, and this many that nearly are.
_VIOLATORS, _MARGIN = 256, 24
#: Rounds without a smaller violation, after which rounding is taken to be in the way.
_PATIENCE = 12
_FINE_ROWS = 500


class BoxQuadratic(NamedTuple):
    """Maximise linear·a − ε‖a‖₁ − ½ aᵀ(K + diag(shift))a over a box, with Σa = total."""

    linear: Vector
    shift: Vector
    low: Vector
    high: Vector
    epsilon: float
    total: float
    #: How far off the eigenvalues of a block may be, for as long as that brings progress.
    error: float = 0.0

    def free(self, a: Vector) -> Mask:
        """Which coefficients are at neither a bound nor the kink."""
        inside = (self.low < a) & (a < self.high)
        return inside & (a != 0) if self.epsilon else inside

    def on(self, rows: Indices) -> "BoxQuadratic":
        arrays = self.linear[rows], self.shift[rows], self.low[rows], self.high[rows]
        return BoxQuadratic(*arrays, self.epsilon, self.total)


def solve_by_blocks(
    problem: BoxQuadratic, kernel: Combined, a: Vector, scores: Vector, tol: float, fine: float
) -> None:
    """Improve ``a`` and its ``scores`` in place, until no pair violates optimality by tol.

    Small blocks are solved to ``fine``, which costs little and saves outer steps.
    """
    if kernel.is_whole and len(a) <= MOST_ROWS:
        slope, before = problem.linear - scores - problem.shift * a, a.copy()
        rows = (problem.low < problem.high).nonzero()[0]
        # A few rows that take no part cost less to carry along than to cut out.
        if len(rows) > 0.7 * len(a):
            _solve_block(problem, kernel.block(kernel.all_rows), slope, a, fine, kernel.resources)
        else:
            own, K = a[rows], kernel.block(rows)
            _solve_block(problem.on(rows), K, slope[rows], own, fine, kernel.resources)
            a[rows] = own
        scores += kernel @ (a - before)
        return
    # Scores are exact, so each round mends what a rough block left of the last.
    least, idle, error, excesses = np.inf, 0, problem.error, np.empty((2, len(a)))
    is_complete = False
    while idle < _PATIENCE and not kernel.resources.is_late:
        slope = problem.linear - scores - problem.shift * a
        violation = _violations(slope, a, problem.low, problem.high, problem.epsilon, excesses)
        if violation <= (tol if least < np.inf else fine):
            return
        error = 0.0 if is_complete and violation > least / 2 else error
        rows, is_complete = _working_rows(problem, a, excesses, kernel)
        block_tol = fine if len(rows) <= _FINE_ROWS else tol
        block_tol = block_tol if is_complete else max(tol, min(0.01 * violation, 10 * tol))
        own, K = a[rows], kernel.block(rows, error)
        _solve_block(problem.on(rows), K, slope[rows], own, block_tol, kernel.resources)
        change = np.zeros(len(a))
        change[rows] = own - a[rows]
        a[rows] = own
        if not change.any():
            return
        scores[:] = kernel.moved(scores, a, change)
        # Progress is a smaller violation or, while many remain, coefficients reaching a bound.
        has_settled = not is_complete and np.any((change != 0) & ~problem.free(a))
        least, idle = min(least, violation), 0 if violation < least or has_settled else idle + 1


@compiled_loop
def _violations(
    slope: Vector, a: Vector, low: Vector, high: Vector, epsilon: float, excesses: Matrix
) -> float:
    """How far a is from optimal. ``excesses`` gets what each would gain by rising, or falling."""
    top, bottom, level, n_free = -np.inf, np.inf, 0.0, ZERO
    for t in range(len(a)):
        gain, own = slope[t], a[t]
        up = either(own < high[t], gain - either(own >= 0, epsilon, -epsilon), -np.inf)
        down = either(own > low[t], gain + either(own <= 0, epsilon, -epsilon), np.inf)
        excesses[0, t], excesses[1, t] = up, down
        top, bottom = larger(top, up), smaller(bottom, down)
        level, n_free = level + either(up == down, up, 0.0), n_free + (up == down)
    if not top > bottom:
        return 0.0
    level, mean, width = either(n_free > 0, level / n_free, (top + bottom) / 2), 0.0, 0.0
    for t in range(len(a)):
        rise, fall = excesses[0, t] - level, level - excesses[1, t]
        excesses[0, t], excesses[1, t] = rise, fall
        room = high[t] - low[t]
        mean, width = mean + room * larger(larger(0.0, rise), fall), width + room
    # The inner gap is the sum of the violations, so a few large ones need not hold up the end.
    return smaller(30 * mean / width, top - bottom)


def _working_rows(
    problem: BoxQuadratic, a: Vector, excesses: Matrix, kernel: Combined
) -> tuple[Indices, bool]:
    """The rows to solve for next, and whether all violators are among them."""
    chosen, most_rows = problem.free(a), min(kernel.most_rows, MOST_ROWS)
    n_free = int(np.count_nonzero(chosen))
    is_complete = n_free <= 0.8 * most_rows
    if not is_complete:
        chosen[:], n_free = False, 0
    if is_complete and len(last := kernel.last_rows):
        # The last block serves again if it has every row that must move, and not many more.
        needed = chosen | (excesses[0] > 0) | (excesses[1] > 0)
        n_needed = int(np.count_nonzero(needed))
        is_snug = len(last) <= min(most_rows, 1.5 * n_needed + 4 * _MARGIN)
        if is_snug and np.count_nonzero(needed[last]) == n_needed:
            return last, True
    # Another round costs a product on all rows, so a block may as well cost a part of one.
    least = int(kernel.dense_share * sqrt(len(a) * max(n_free, len(a) / 16) / 2) - n_free) // 2
    room = (most_rows - n_free) // 2
    room = min(room, max(_VIOLATORS, n_free // 2, least)) if is_complete else room
    for excess in excesses:
        excess[chosen] = -np.inf
        wanted = int(np.count_nonzero(excess > 0))
        is_complete &= wanted <= room
        count = min(max(wanted + wanted // 2 + _MARGIN, least), room, len(a) - 1)
        worst = excess.argpartition(-count)[len(a) - count :]
        chosen[worst[excess[worst] > -np.inf]] = True
    return chosen.nonzero()[0], is_complete


def _solve_block(
    block: BoxQuadratic, K: Matrix, slope: Vector, a: Vector, tol: float, resources: Resources
) -> None:
    size, least, idle = len(a), np.inf, 0.0
    n_free = int(np.count_nonzero(block.free(a)))
    box, scratch = (block.low, block.high, block.epsilon), np.empty((3, size))
    while idle < _PATIENCE and not resources.is_late:
        # SMO gets about the time that the active-set step would take, and then gives way to it.
        steps = min(2 * size + n_free**3 // (30 * size), 200_000_000 // size)
        violation = smo(K, block.shift, slope, a, *box, tol, steps, scratch)
        if violation <= tol:
            return
        free = block.free(a).nonzero()[0]
        is_moving = len(free) != n_free and violation > 1e3 * tol
        idle = 0 if violation < least else idle + (0.1 if is_moving else 1)
        least = min(least, violation)
        n_free = len(free)
        if n_free > 1 and not resources.is_late:
            _polish(block, K, slope, a, free, tol)


def _polish(
    block: BoxQuadratic, K: Matrix, slope: Vector, a: Vector, free: Indices, tol: float
) -> None:
    """Solve exactly for the free coefficients, each on its own side of the kink."""
    H, own = gather_square(K, free), a[free]
    H.ravel()[:: len(free) + 1] += block.shift[free]
    low, high = block.low[free], block.high[free]
    if block.epsilon:
        low, high = np.where(own > 0, 0.0, low), np.where(own < 0, 0.0, high)
    steps = min(len(free), 10 + 300_000_000 // len(free) ** 2)
    improve(H, slope[free] - block.epsilon * np.sign(own), own, low, high, tol / 2, steps)
    change = np.zeros(len(a))
    change[free] = own - a[free]
    slope -= K @ change + block.shift * change
    a[free] = own
