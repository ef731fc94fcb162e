"""Damped Newton steps on the weights, over a working set of kernels.

    minimise over d in D:   J(d) = max over a in A of  g(a) − ½ Σ d_m aᵀK_m a

J's gradient is −q/2 with q_m = aᵀK_m a. Its Hessian is QᵀPQ, where Q has the columns K_m a on the
free rows and P inverts K(d) there. Where J has kinks, a proximal term in a smooths them, and is
recentred and shrunk before it holds up the gap. The run stops on the relative duality gap,
which covers all kernels.
"""

from dataclasses import dataclass, replace

import numpy as np

from kernelweave._banks.resources import slices
from kernelweave._numerics.cholesky import square_root
from kernelweave._penalties.penalty import Penalty
from kernelweave._typing import Indices, Matrix, Vector
from kernelweave.losses._problem import Smoothing
from kernelweave.solvers._run import Bounds, Outcome, Point, Run, Start
from kernelweave.solvers._solver import Solver

_MOST_ITERATIONS, _PATIENCE, _MOST_TRIALS = 500, 25, 25
#: The fewest and the most violators that a pass over a streamed bank brings in.
_STREAMED_BATCH = 500, 5000
#: Up to this many values, one product on all rows serves the free rows of every problem.
_FEW_IMAGES = 1 << 15


@dataclass(frozen=True)
class Newton(Solver):
    """The default solver, ``solver="newton"``, which serves every loss and constraint.

    Parameters
    ----------
    stop : {"gap", "kkt", "weights"}, default="gap"
        Stop when the relative duality gap is within the estimator's ``tol``; or, at p = 1, when
        the gradient varies by at most ``threshold`` over the positive weights and is no smaller
        at any other; or when no weight changes by more than ``threshold``. Whichever stops the
        run, ``result_`` reports the true gap.
    threshold : float, optional
        By default, 0.1 for ``"kkt"`` and 0.001 for ``"weights"``.

    Examples
    --------
    >>> from kernelweave import MKLClassifier, solvers
    >>> model = MKLClassifier(solver=solvers.Newton())
    """

    def _solve(self, run: Run, penalty: Penalty, start: Start) -> Outcome:
        if penalty.is_sparse and run.bank.is_streamed:
            return _solve_in_passes(run, penalty, start)
        return _solve(run, penalty, start)


def _solve(run: Run, penalty: Penalty, start: Start) -> Outcome:
    a, is_cold = run.problem.start(start.coefficients), start.coefficients is None
    smoothing = Smoothing(a, _first_level(run, penalty, is_cold)) if run.problem.has_kinks else None
    weights, damping = start.weights, 0.0
    if weights is None:
        weights = penalty.start(run.bank.informative, lambda: run.forms(run.problem.probe()))
    point = run.solve(weights, a, smoothing)
    while True:
        bounds = run.certify(point.weights, point.solution, screen=True)
        if run.is_over(bounds, most_iterations=_MOST_ITERATIONS, patience=_PATIENCE):
            return run.outcome()
        damping = damping or _first_damping(penalty, is_cold, bounds.gap)
        working = penalty.working_set(point.weights, bounds.forms)
        forms = bounds.forms[working]
        # Moving the centre early saves iterations, but only finishing each smoothed problem, and
        # precisely, is sure to converge. So setbacks make the run stricter on both counts.
        care = 10.0 ** min(max(run.setbacks - 2, 0), 6)
        run.slack /= care
        if bounds.inner_gap > (_after_a_step(bounds, run) if care == 1 else bounds.weight_gap):
            # Sparse weights would trip over the kinks if the smoothing went quickly.
            factor = 0.1 if penalty.is_sparse else min(max(bounds.gap, 1e-3), 0.05)
            factor = 0.3 if point.kernel.is_thin else factor
            smoothing = smoothing and smoothing.recentred(point.solution.coefficients, factor)
            point = run.refine(point, smoothing)
            if run.limits.is_late:
                continue
            forms = np.maximum(run.bank.quadratic_forms(point.solution.coefficients, working), 0.0)
            weight_gap = (penalty.support(forms) - forms @ point.weights[working]) / 2
            if weight_gap <= run.limits.tol * abs(bounds.upper) / 2:
                continue
        point, damping = _descend(run, penalty, point, working, forms / 2, smoothing, damping)


def _after_a_step(bounds: Bounds, run: Run) -> float:
    """What a step may leave of the weights' gap: ever less of it, until the run's goal is met."""
    goal = 0.7 * run.limits.tol * abs(bounds.upper)
    return min(max(bounds.weight_gap * bounds.gap**0.5 / 3, goal), bounds.weight_gap / 5)


def _first_level(run: Run, penalty: Penalty, is_cold: bool) -> float:
    """How much to smooth. A warm start is near its kinks already, and needs less."""
    level = 0.5 if is_cold else 0.05
    # Kinks matter little to a round constraint, or to the few steps of a rough solution.
    if run.bank.may_be_thin or (penalty.is_sparse and run.limits.tol < 5e-3):
        return level
    return level / (10 if penalty.is_sparse else 100)


def _first_damping(penalty: Penalty, is_cold: bool, gap: float) -> float:
    if not penalty.is_sparse:
        return 0.01
    # The worse the first kernels are, the sooner a step away from them overshoots.
    return min(max(gap / 2, 1.0), 5.0) ** 2 if is_cold else 0.1


def _descend(
    run: Run,
    penalty: Penalty,
    point: Point,
    working: Indices,
    slope: Vector,
    smoothing: Smoothing | None,
    damping: float,
) -> tuple[Point, float]:
    """Take the first damped step that lowers J, and adapt the damping to how well it did."""
    current, (a, _, value, _) = point.weights[working], point.solution
    root = penalty.secant_root(current, slope, _hessian_root(run, point, working, smoothing))
    noise = 1e-13 * abs(value) + 1e-15 * point.kernel.magnitude * np.vdot(a, a)
    for _ in range(_MOST_TRIALS):
        if run.limits.is_late:
            return point, damping
        weights = np.zeros(run.bank.size)
        weights[working] = new = penalty.step(current, slope, root, damping)
        predicted = slope @ (new - current) - np.square(root @ (new - current)).sum() / 2
        needed = 0.0
        if predicted > -noise:
            trial = run.solve(weights, a, smoothing)
            decrease = value - trial.solution.value
            if predicted < noise:
                return trial, max(0.1 * damping, 1e-12)
            # Half of the damping under which the model would have foretold this decrease.
            cost = penalty.distance(current, new) * (slope @ current)
            if cost > 0 and decrease < 0.75 * predicted:
                needed = (predicted - decrease) / (2 * cost)
            if decrease > 1e-3 * predicted:
                return trial, max(needed, 0.03 * damping, 1e-12)
        if damping >= 1e14:
            break
        damping = max(needed, 4 * damping, 1e-6)
    # The last inner solution was too rough to compare with.
    return run.refine(point, smoothing), 0.1


def _hessian_root(run: Run, point: Point, working: Indices, smoothing: Smoothing | None) -> Matrix:
    """Z with ZᵀZ equal to J's Hessian on the working set, and no more rows than it needs."""
    size, pieces = len(working), [np.zeros((0, len(working)))]
    bank, kernel, every = run.bank, point.kernel, point.solution.coefficients
    is_small = every.shape[1] > 1 and size * every.size <= _FEW_IMAGES
    images = bank.apply(working, every, bank.all_rows) if is_small else None
    for problems, rows, shift, error in run.problem.curvature(point.solution, smoothing):
        if len(rows) < 2 or run.limits.is_late:
            continue
        a, is_diagonal = every[:, problems], isinstance(shift, np.ndarray)
        system = kernel.system(rows, shift, error) if is_diagonal else kernel.rooted_system(shift)
        for part in slices(a.shape[1], bank.resources.work_values // (size * len(rows))):
            if images is None:
                Q = bank.apply(working, a[:, part], rows)
            else:
                Q = images[:, problems][:, part].take(rows, axis=2)
            pieces.append(system.curvature_root(Q))
            if sum(map(len, pieces)) > max(4 * size, 256):
                stacked = np.vstack(pieces)
                pieces = [square_root(stacked.T @ stacked)]
    return np.vstack(pieces)


def _solve_in_passes(run: Run, penalty: Penalty, start: Start) -> Outcome:
    """Solve on a stored working set, and visit all kernels only to certify it or to add to it."""
    (weights, guess), tol = start, max(1e-2, run.limits.tol / 2)
    forms = run.forms(run.problem.probe() if guess is None else run.problem.start(guess))
    if weights is None:
        weights = penalty.start(run.bank.informative, forms.copy)
    # The dearer a pass is, the more work it pays to do on what it finds.
    batch = int(np.clip(run.bank.size // 200, *_STREAMED_BATCH))
    while True:
        working = np.union1d(weights.nonzero()[0], np.argsort(-forms)[:batch])
        limits = replace(run.limits, tol=tol, max_iter=None, report=None)
        inner = Run(run.bank.subset(working), run.problem, penalty, limits)
        found = _solve(inner, penalty, Start(weights[working], guess))
        run.n_inner_solves += inner.n_inner_solves
        weights, guess = np.zeros(run.bank.size), found.coefficients
        weights[working] = found.weights
        assert inner.best is not None
        bounds = run.certify(weights, inner.best.solution, screen=True)
        if run.is_over(bounds, most_iterations=_MOST_ITERATIONS, patience=5):
            return run.outcome()
        forms, tol = bounds.forms, max(min(tol, bounds.gap / 100), run.limits.tol / 2)
