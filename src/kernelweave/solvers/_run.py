"""What every solver does: solve inner problems, certify them, and decide when to stop.

For any feasible coefficients a and weights d, however roughly they were found,

    lower bound = g(a) − σ(q)/2,      upper bound = ½ aᵀK(d)a + loss(K(d)a + b) at the best b.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import NamedTuple

import numpy as np

from kernelweave._banks.bank import Bank
from kernelweave._banks.combined import Combined
from kernelweave._penalties.penalty import Penalty
from kernelweave._typing import Matrix, Vector
from kernelweave.losses._problem import Effort, Problem, Smoothing, Solution
from kernelweave.solvers._result import Iteration, Result, Status
from kernelweave.solvers._stopping import Rule

#: The share of the gap that inexact inner solutions may account for.
_INNER_SHARE = 0.03


@dataclass(frozen=True)
class Limits:
    """When to stop, and whom to tell of each iteration."""

    tol: float = 1e-4
    max_iter: int | None = None
    max_time: float | None = None
    report: Callable[[Iteration], None] | None = None
    #: The value of ``perf_counter`` from which time is counted.
    began: float = field(default_factory=perf_counter)
    #: For fits with a loose tol that stand for exact ones: the share of ½ aᵀK(d)a that other
    #: weights may still gain. Under heavy regularisation, any weights would meet such a tol.
    weight_tol: float = np.inf

    @property
    def deadline(self) -> float:
        return np.inf if self.max_time is None else self.began + self.max_time


class Start(NamedTuple):
    """Where to begin. Neither part need be feasible."""

    weights: Vector | None = None
    coefficients: Matrix | None = None


class Point(NamedTuple):
    """Weights, with their combined kernel and their inner solution."""

    weights: Vector
    kernel: Combined
    solution: Solution


class Bounds(NamedTuple):
    """The certificate of a point."""

    upper: float
    lower: float
    intercepts: Vector
    #: q_m = aᵀK_m a, so that J's gradient is −q/2. Empty where the weights are fixed.
    forms: Vector
    #: The part of the distance between the bounds that only other weights can close.
    weight_gap: float

    @property
    def gap(self) -> float:
        distance = max(self.upper - self.lower, 0.0)
        return distance / abs(self.upper) if self.upper else np.inf if distance else 0.0


class Outcome(NamedTuple):
    """What a solver returns."""

    weights: Vector
    coefficients: Matrix
    intercepts: Vector
    #: K(d)a on every row of the bank, without the intercepts.
    scores: Matrix
    result: Result


class Run:
    """The bookkeeping of one run. Without a penalty, the weights are taken as fixed."""

    def __init__(
        self,
        bank: Bank,
        problem: Problem,
        penalty: Penalty | None,
        limits: Limits,
        label: int = 0,
        rule: Rule | None = None,
    ) -> None:
        self.bank, self.problem, self.penalty, self.limits = bank, problem, penalty, limits
        self.effort = Effort(deadline=limits.deadline)
        self.n_inner_solves = self.n_gradients = 0
        self.history: list[Iteration] = []
        self._label, self._rule, self._status = label, rule, Status.STALLED
        self._best: tuple[Vector, Solution, Bounds] | None = None
        self._least_gap = self._least_upper = np.inf
        self._last_progress = 0
        #: How many iterations in a row have left the smallest gap nearly where it was.
        self.setbacks = 0

    def solve(self, at: Vector | Point, start: Matrix, smoothing: Smoothing | None = None) -> Point:
        """Solve the inner problem at new weights, or again at those of a point."""
        weights, kernel = at[:2] if isinstance(at, Point) else (at, self.bank.combine(at))
        self.n_inner_solves += 1
        solution = self.problem.solve(kernel, start, self.effort, smoothing)
        kernel.remember(solution.coefficients, solution.scores)
        return Point(weights, kernel, solution)

    def by_way_of(self, solve: Callable[["Run", Start], Outcome], start: Start) -> Outcome:
        """Call a solver, on a smaller equivalent problem if there is one.

        Its answer is then certified on the original, and solved there anew if rounding spoilt it.
        """
        if (smaller := self.problem.equivalent(self.bank)) is None:
            return solve(self, start)
        inner = Run(*smaller[:2], self.penalty, self.limits, self._label, self._rule)
        found = solve(inner, Start(start.weights))
        self.history = inner.history[:-1]
        self.n_inner_solves, self.n_gradients = inner.n_inner_solves, inner.n_gradients
        a = smaller.restore(found.coefficients)
        solution = Solution(a, self.bank.combine(found.weights) @ a, found.result.lower_bound)
        bounds = self.certify(found.weights, solution)
        if found.result.gap <= self.limits.tol < bounds.gap:
            self.effort = Effort(deadline=self.limits.deadline)
            return solve(self, Start(found.weights))
        self.limits = replace(self.limits, report=None)
        self._record(found.weights, solution, bounds, keep=True)
        self._status = found.result.status
        return self.outcome()

    def forms(self, a: Matrix, levels: Vector | None = None) -> Vector:
        """aᵀK_m a for every kernel. One below its level may be any upper bound below that."""
        self.n_gradients += 1
        forms = (
            self.bank.quadratic_forms(a) if levels is None else self.bank.screened_forms(a, levels)
        )
        return np.maximum(forms, 0.0)

    def certify(
        self, weights: Vector, solution: Solution, floor: float = -np.inf, screen: bool = False
    ) -> Bounds:
        """Bound the optimum, and ask of later inner solutions what the gap now calls for.

        ``floor`` is a lower bound that the solver has proved by other means. With ``screen``,
        the forms of kernels that could not lower the objective may be upper bounds.
        """
        a, scores, _ = solution
        loss, intercepts = self.problem.loss_value(scores)
        energy = float(np.vdot(a, scores)) / 2
        forms, weight_gap = np.empty(0), 0.0
        if self.penalty is not None:
            levels = None
            if screen and self.penalty.is_sparse:
                level = self.penalty.entry_level(weights, 2 * energy - self.bank.covariate_form(a))
                levels = np.where(weights > 0, 0.0, level)
            forms = self.forms(a, levels)
            weight_gap = max(self.penalty.support(forms) - float(forms @ weights), 0.0) / 2
        lower = max(self.problem.dual_value(a) - energy - weight_gap, floor)
        lower -= self._doubt(weights, a, energy + loss)
        bounds = Bounds(energy + loss, lower, intercepts, forms, weight_gap)
        if 0 < bounds.upper <= self.problem.rounding and energy <= 1e-10 * self.problem.rounding:
            bounds = bounds._replace(upper=0.0, lower=0.0)
        size = lower if lower > 0 else abs(bounds.upper)
        gap = min(max(bounds.gap, 1e-12 if self._rule else self.limits.tol), 1.0)
        self.effort = self.effort.within(_INNER_SHARE * gap * size)
        return bounds

    def is_over(
        self,
        weights: Vector,
        solution: Solution,
        bounds: Bounds,
        *,
        most_iterations: int,
        patience: int,
        has_converged: bool | None = None,
    ) -> bool:
        """Record an iteration, and decide whether it is the last.

        The run's rule decides, unless a solver passes a verdict of its own. ``most_iterations``
        stands in for ``max_iter=None``, and a run has stalled after ``patience`` iterations in
        which neither the gap nor the objective fell.
        """
        limits = self.limits
        has_converged = self._is_met(weights, bounds) if has_converged is None else has_converged
        self._record(weights, solution, bounds, keep=has_converged)
        if has_converged:
            self._status = Status.CONVERGED
        elif self.effort.is_late:
            self._status = Status.MAX_TIME
        elif len(self.history) >= (limits.max_iter or most_iterations):
            self._status = Status.MAX_ITER
        elif len(self.history) - self._last_progress <= patience:
            return False
        return True

    def outcome(self) -> Outcome:
        """The iterate that converged or, failing that, the one with the smallest gap."""
        assert self._best is not None
        weights, (a, scores, _), bounds = self._best
        result = Result(
            self._status,
            objective=bounds.upper,
            lower_bound=min(bounds.lower, bounds.upper),
            gap=bounds.gap,
            n_iter=len(self.history),
            n_inner_solves=self.n_inner_solves,
            n_gradients=self.n_gradients,
            seconds=perf_counter() - self.limits.began,
            history=tuple(self.history),
        )
        return Outcome(weights, a, bounds.intercepts, scores, result)

    def _doubt(self, weights: Vector, a: Matrix, upper: float) -> float:
        """The rounding error of aᵀK(d)a, where it is so large that bounds could meet by chance."""
        error = float(1e-16 * (weights @ self.bank.diagonals) * np.vdot(a, a))
        return error if error > 1e-6 * abs(upper) else 0.0

    def _is_met(self, weights: Vector, bounds: Bounds) -> bool:
        is_certified = bounds.gap <= self.limits.tol
        if is_certified and bounds.weight_gap > 1e-4 * abs(bounds.upper):
            energy = float(bounds.forms @ weights) / 2
            is_certified = bounds.weight_gap / self.limits.weight_tol <= energy
        if self._rule is None:
            return is_certified
        # The other rules take the inner problem to be solved, so they wait until it nearly is.
        if not is_certified and bounds.upper - bounds.lower > 2 * bounds.weight_gap:
            return False
        previous = self.history[-1].weights if self.history else None
        # Weights also stand still while only the inner solution is being refined.
        if not is_certified and previous is not None and np.array_equal(previous, weights):
            previous = None
        return self._rule(weights, bounds.forms, previous)

    def _record(self, weights: Vector, solution: Solution, bounds: Bounds, keep: bool) -> None:
        active, seconds = weights.nonzero()[0], perf_counter() - self.limits.began
        figures = bounds.upper, bounds.lower, bounds.gap, seconds
        entry = Iteration(len(weights), active, weights[active], *figures, self._label)
        self.setbacks = 0 if bounds.gap < 0.9 * self._least_gap else self.setbacks + 1
        has_descended = bounds.upper + 1e-9 * abs(bounds.upper) < self._least_upper
        if has_descended or bounds.gap < 0.99 * self._least_gap:
            self._last_progress = len(self.history)
        if keep or self._best is None or bounds.gap < self._least_gap:
            self._best, self._least_gap = (weights, solution, bounds), bounds.gap
        self._least_upper = min(self._least_upper, bounds.upper)
        self.history.append(entry)
        if self.limits.report is not None:
            self.limits.report(entry)
