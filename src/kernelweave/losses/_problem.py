"""The inner problem: a loss on given targets, to be solved for one combined kernel.

    J = max over a in A of  g(a) − ½ aᵀKa   =   min over a, b of  ½ aᵀKa + loss(Ka + b)

Several problems that share a kernel are the columns of the coefficients, and add up.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from time import perf_counter
from typing import NamedTuple

import numpy as np

from kernelweave._banks.bank import Bank
from kernelweave._banks.combined import Combined
from kernelweave._typing import Indices, Matrix, Vector


@dataclass(frozen=True)
class Smoothing:
    """A proximal term that rounds off J's kinks, and vanishes as the centre nears the optimum.

    At level 1, moving a coefficient across its box costs as much as one unit of the loss.
    """

    centre: Matrix
    level: float = 0.5

    def recentred(self, centre: Matrix, factor: float = 0.2) -> "Smoothing":
        return Smoothing(centre, max(self.level * factor, 1e-12))


@dataclass(frozen=True)
class Effort:
    """How hard to work on an inner problem."""

    #: The duality gap that the inner problem may keep. Infinity asks for a rough solution.
    slack: float = np.inf
    #: The value of ``perf_counter`` after which to return whatever is at hand.
    deadline: float = np.inf

    @property
    def is_late(self) -> bool:
        return perf_counter() > self.deadline

    def within(self, slack: float) -> "Effort":
        return replace(self, slack=slack)


class Solution(NamedTuple):
    """Feasible coefficients a, the scores Ka, and the dual value with any smoothing."""

    coefficients: Matrix
    scores: Matrix
    value: float


class Curvature(NamedTuple):
    """Problems whose coefficients on ``rows`` follow the kernel, through K + diag(shift)."""

    problems: slice
    rows: Indices
    shift: Vector


class Equivalent(NamedTuple):
    """A smaller problem with the same J, and the map from its coefficients to the original's."""

    bank: Bank
    problem: "Problem"
    restore: Callable[[Matrix], Matrix]


class Problem(ABC):
    """A loss with its targets and costs, of shape (n, n_problems). Cost 0 leaves a row out."""

    #: Whether J has kinks, which a `Smoothing` removes.
    has_kinks = False

    def __init__(self, targets: Matrix, costs: Matrix) -> None:
        self.targets, self.costs = targets, costs

    @cached_property
    def rounding(self) -> float:
        """The objective of a perfect fit, such as that of constant targets, after rounding."""
        return 1e-15 * float(np.vdot(self.costs, np.abs(self.targets)))

    def equivalent(self, bank: Bank) -> Equivalent | None:
        """The same problem on fewer rows, where the loss and the bank allow that."""
        return None

    def probe(self) -> Matrix:
        """Coefficients whose quadratic form says how well a kernel suits the targets."""
        means = (self.costs * self.targets).sum(axis=0) / self.costs.sum(axis=0)
        return self.costs * (self.targets - means)

    @abstractmethod
    def start(self, guess: Matrix | None = None) -> Matrix:
        """Feasible coefficients, near a guess if there is one."""

    @abstractmethod
    def solve(
        self, kernel: Combined, start: Matrix, effort: Effort, smoothing: Smoothing | None = None
    ) -> Solution:
        """Improve feasible coefficients."""

    @abstractmethod
    def dual_value(self, a: Matrix) -> float:
        """g(a), for feasible coefficients."""

    @abstractmethod
    def loss_value(self, scores: Matrix) -> tuple[float, Vector]:
        """The loss of the scores plus their best intercepts, and those intercepts."""

    @abstractmethod
    def curvature(self, solution: Solution, smoothing: Smoothing | None) -> Iterator[Curvature]:
        """What J's Hessian in the weights is made from."""


def made_feasible(a: Vector, low: Vector, high: Vector, total: float) -> Vector:
    """Clip to a box that holds 0, then restore the sum, shrinking coefficients where that does."""
    a = np.clip(a, low, high)
    excess = a.sum() - total
    if excess == 0:
        return a
    # Those at a bound stay there if the others can make up the difference.
    towards_zero = np.maximum(np.sign(excess) * a, 0.0)
    rooms = (
        towards_zero * ((low < a) & (a < high)),
        towards_zero,
        a - low if excess > 0 else high - a,
    )
    room = next((room for room in rooms if room.sum() >= abs(excess)), rooms[-1])
    return np.clip(a - excess * room / (room.sum() or 1.0), low, high)
