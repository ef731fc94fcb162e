"""The interface of a solver, and the solve at fixed weights that needs none."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

from kernelweave._penalties.penalty import Penalty
from kernelweave._typing import Matrix, Vector
from kernelweave.solvers._run import Outcome, Run, Start


@dataclass(frozen=True)
class Solver(ABC):
    """A method for learning the weights, with its options."""

    def __sklearn_clone__(self) -> Self:
        return self

    def _check(self, penalty: Penalty) -> None:  # noqa: B027
        """Refuse, before any computing, a constraint that this solver cannot serve."""

    @abstractmethod
    def _solve(self, run: Run, penalty: Penalty, start: Start) -> Outcome:
        """Minimise J over the weights. Any weights in ``start`` are on the penalty's boundary."""


def solve_fixed(run: Run, weights: Vector, guess: Matrix | None = None) -> Outcome:
    """Train at the given weights, more and more precisely until the gap is closed."""
    point = run.solve(weights, run.problem.start(guess))
    while True:
        bounds = run.certify(weights, point.solution)
        if run.is_over(weights, point.solution, bounds, most_iterations=100, patience=5):
            return run.outcome()
        run.effort = run.effort.within(
            min(run.effort.slack, run.limits.tol * abs(bounds.upper) / 10)
        )
        point = run.solve(point, point.solution.coefficients)
