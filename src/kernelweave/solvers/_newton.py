"""Damped Newton steps on the weights, over a working set of kernels.

    minimise over d in D:   J(d) = max over a in A of  g(a) − ½ Σ d_m aᵀK_m a

J's gradient is −q/2 with q_m = aᵀK_m a. Its Hessian is QᵀPQ, where Q has the columns K_m a on the
free rows and P inverts K(d) there. Where J has kinks, a proximal term in a smooths them, and is
recentred and shrunk whenever it holds up the gap. The run stops on the relative duality gap,
which covers all kernels.
"""

from dataclasses import dataclass, replace

import numpy as np

from kernelweave._banks.resources import slices
from kernelweave._numerics.cholesky import square_root
from kernelweave._penalties.penalty import Penalty
from kernelweave._typing import Indices, Matrix, Vector
from kernelweave.losses._problem import Smoothing, Solution
from kernelweave.solvers._run import Outcome, Point, Run, Start
from kernelweave.solvers._solver import Solver

_MOST_ITERATIONS, _PATIENCE, _MOST_TRIALS = 500, 25, 25
#: How many violators each pass over a streamed bank brings in.
_STREAMED_BATCH = 500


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
    a = run.problem.start(start.coefficients)
    smoothing = Smoothing(a) if run.problem.has_kinks else None
    point, damping = run.solve(_first_weights(run, penalty, start)[0], a, smoothing), 0.1
    while True:
        bounds = run.certify(point.weights, point.solution)
        if run.is_over(
            point.weights,
            point.solution,
            bounds,
            most_iterations=_MOST_ITERATIONS,
            patience=_PATIENCE,
        ):
            return run.outcome()
        # Moving the centre early saves iterations, but only finishing each smoothed problem,
        # precisely, is sure to converge. So setbacks make the run more careful.
        care = 10.0 ** np.clip(run.setbacks - 2, 0, 6)
        run.effort = run.effort.within(run.effort.slack / care)
        inner_gap = bounds.upper - bounds.lower - bounds.weight_gap
        inner_dominates, forms = inner_gap > bounds.weight_gap, bounds.forms
        if inner_dominates or (care == 1 and 10 * inner_gap > bounds.weight_gap):
            a = point.solution.coefficients
            smoothing = smoothing and smoothing.recentred(a, shrink=inner_dominates)
            point = run.solve(point, a, smoothing)
            if inner_dominates:
                continue
            forms = run.forms(point.solution.coefficients)
        point, damping = _descend(run, penalty, point, forms, smoothing, damping)


def _first_weights(run: Run, penalty: Penalty, start: Start) -> tuple[Vector, Vector | None]:
    """The weights to begin with, and the alignments that chose them, if any did."""
    if start.weights is not None:
        return start.weights, None
    alignments = run.forms(run.problem.probe()) if penalty.is_sparse else np.zeros(run.bank.size)
    return penalty.start(alignments, run.bank.informative), alignments


def _descend(
    run: Run,
    penalty: Penalty,
    point: Point,
    forms: Vector,
    smoothing: Smoothing | None,
    damping: float,
) -> tuple[Point, float]:
    """Take the first damped step that lowers J, and adapt the damping to how well it did."""
    working = penalty.working_set(point.weights, forms)
    root = _hessian_root(run, point, working, smoothing)
    current, slope, value = point.weights[working], forms[working] / 2, point.solution.value
    for _ in range(_MOST_TRIALS):
        weights = np.zeros(run.bank.size)
        weights[working] = penalty.step(current, slope, root, damping)
        step = weights[working] - current
        predicted = slope @ step - np.square(root @ step).sum() / 2
        noise = 1e-13 * abs(value)
        if predicted > -noise:
            trial = run.solve(weights, point.solution.coefficients, smoothing)
            decrease = value - trial.solution.value
            if predicted < noise or decrease > 0.75 * predicted:
                return trial, max(0.1 * damping, 1e-12)
            if decrease > 1e-3 * predicted:
                return trial, damping * (0.5 if decrease > 0.3 * predicted else 2.0)
        if run.effort.is_late or damping >= 1e14:
            break
        damping = max(10 * damping, 1e-3)
    # The last inner solution was too rough to compare with.
    return run.solve(point, point.solution.coefficients, smoothing), 0.1


def _hessian_root(run: Run, point: Point, working: Indices, smoothing: Smoothing | None) -> Matrix:
    """Z with ZᵀZ equal to J's Hessian on the working set, and no more rows than it needs."""
    size, pieces = len(working), [np.zeros((0, len(working)))]
    for problems, rows, shift in run.problem.curvature(point.solution, smoothing):
        if len(rows) < 2:
            continue
        system, a = point.kernel.system(rows, shift), point.solution.coefficients[:, problems]
        for part in slices(a.shape[1], run.bank.resources.work_values // (size * len(rows))):
            pieces.append(system.curvature_root(run.bank.apply(working, a[:, part], rows)))
            if sum(map(len, pieces)) > 4 * size:
                stacked = np.vstack(pieces)
                pieces = [square_root(stacked.T @ stacked)]
    return np.vstack(pieces)


def _solve_in_passes(run: Run, penalty: Penalty, start: Start) -> Outcome:
    """Solve on a stored working set, and visit all kernels only to certify it or to add to it."""
    weights, forms = _first_weights(run, penalty, start)
    a, tol = run.problem.start(start.coefficients), max(1e-2, run.limits.tol / 2)
    forms = run.forms(a) if forms is None else forms
    while True:
        working = np.union1d(weights.nonzero()[0], np.argsort(-forms)[:_STREAMED_BATCH])
        limits = replace(run.limits, tol=tol, max_iter=None, report=None)
        inner = Run(run.bank.subset(working), run.problem, penalty, limits)
        found = _solve(inner, penalty, Start(weights[working], a))
        run.n_inner_solves += inner.n_inner_solves
        weights, a = np.zeros(run.bank.size), found.coefficients
        weights[working] = found.weights
        solution = Solution(a, found.scores, found.result.lower_bound)
        bounds = run.certify(weights, solution)
        if run.is_over(weights, solution, bounds, most_iterations=_MOST_ITERATIONS, patience=5):
            return run.outcome()
        forms, tol = bounds.forms, max(min(tol, bounds.gap / 100), run.limits.tol / 2)
