"""Budgets, stopping rules and the small routines beneath the solvers."""

from time import perf_counter

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

import kernelweave as kw
from kernelweave import kernels as k
from kernelweave._banks.combined import Combined
from kernelweave._banks.resources import Resources
from kernelweave._banks.systems import IterativeSystem
from kernelweave._numerics.cholesky import cholesky
from kernelweave._penalties.penalty import Simplex
from kernelweave.losses._box import BoxProblem
from kernelweave.losses._problem import made_feasible
from kernelweave.solvers import Newton
from kernelweave.solvers._master import Answer
from kernelweave.solvers._run import Bounds, Limits, Run
from tests.oracles import KERNELS, small_problem


@pytest.mark.parametrize("loss", ["hinge", "logistic", "squared"])
@pytest.mark.parametrize("weighting", ["joint", "uniform", "alignment", "evidence"])
def test_with_no_time_left_no_system_is_solved_but_every_class_is_learnt(
    loss, weighting, monkeypatch
):
    monkeypatch.setattr(Combined, "system", None)
    y = np.arange(90) % 3
    X = np.random.default_rng(0).normal(size=(90, 3)) + 4 * np.eye(3)[y]
    model = kw.MKLClassifier(loss=loss, weighting=weighting, max_time=1e-9)
    with pytest.warns(ConvergenceWarning, match="raise max_time"):
        assert model.fit(X, y).score(X, y) > 0.9
    assert (model.result_.status, model.n_iter_) == ("max_time", 1)


def test_the_combined_kernel_is_told_of_the_deadline(monkeypatch):
    deadlines, solve = [], BoxProblem.solve

    def watched(problem, kernel, *more):
        deadlines.append(kernel.resources.deadline - perf_counter())
        return solve(problem, kernel, *more)

    monkeypatch.setattr(BoxProblem, "solve", watched)
    for weighting in ("joint", "alignment"):
        kw.MKLClassifier(weighting=weighting, max_time=1000).fit(*small_problem()[::2])
    assert 0 < min(deadlines) <= max(deadlines) < 1000


@pytest.mark.parametrize(("seconds", "is_solved"), [(0, False), (1000, True)])
def test_conjugate_gradients_keep_the_deadline(seconds, is_solved):
    rng, widths = np.random.default_rng(0), []
    Z, right = rng.normal(size=(60, 80)), rng.normal(size=(80, 1))

    def multiply(x):
        widths.append(x.shape[1])
        return Z.T @ (Z @ x)

    resources = Resources(10**8, deadline=perf_counter() + seconds)
    x, b = IterativeSystem(multiply, np.ones(80), resources).solve(right)
    assert is_solved or widths == [16, 1, 1]
    assert np.allclose(multiply(x) + x + b, right, atol=1e-5) == is_solved


def bounds(upper, lower, weight_gap, weights=(0.5, 0.5), forms=(2.0, 2.0)):
    return Bounds(np.array(weights), None, upper, lower, None, np.array(forms), weight_gap)


def is_over(run, found):
    return run.is_over(found, most_iterations=100, patience=3)


def test_a_loose_tolerance_waits_for_weights_that_could_still_gain_much():
    run = Run(None, None, Simplex(), Limits(tol=0.01, weight_tol=0.1))
    assert not is_over(run, bounds(100, 99.5, weight_gap=0.5))
    assert is_over(run, bounds(100, 99.5, weight_gap=0.05))


def test_a_run_goes_on_while_its_objective_falls_and_stalls_once_nothing_does():
    run = Run(None, None, Simplex(), Limits())
    assert not any(is_over(run, bounds(upper, upper / 2, 0)) for upper in range(20, 10, -1))
    assert [is_over(run, bounds(11, 5.5, 0)) for _ in range(3)] == [False, False, True]


def test_other_rules_wait_for_the_inner_problem_and_for_the_weights_to_have_moved():
    run = Run(None, None, Simplex(), Limits(), rule=Newton("weights", 0.1)._is_met)
    assert not is_over(run, bounds(100, 80, weight_gap=19))
    assert not is_over(run, bounds(99, 89, weight_gap=9))
    assert not is_over(run, bounds(98, 89, weight_gap=1, weights=(0.51, 0.49)))
    assert is_over(run, bounds(97, 89, weight_gap=7, weights=(0.52, 0.48)))


@pytest.mark.parametrize(
    ("forms", "is_met"),
    [([5, 5.1, 4], True), ([5, 5.3, 4], False), ([5, 5.1, 5.05], False), ([5, 5.1, 5.1], True)],
)
def test_the_kkt_rule_needs_a_level_gradient_and_no_rival_but_a_duplicate(forms, is_met):
    assert Newton("kkt")._is_met(np.array([0.5, 0.5, 0.0]), np.array(forms), None) == is_met


def test_a_guess_is_made_feasible_without_moving_coefficients_off_their_bounds():
    low, high = np.array([0.0, 0, -1, -1]), np.array([1.0, 1, 0, 0])
    found = made_feasible(np.array([3.0, 0.75, -1, -0.5]), low, high, 0.0)
    np.testing.assert_allclose(found, [1, 0.5, -1, -0.5])


def test_where_any_intercept_in_an_interval_is_best_it_is_that_of_libsvm():
    X, _, y = small_problem()
    model = kw.MKLClassifier(k.Gaussian(1.0), C=0.01, standardize=False, normalize=None, tol=1e-10)
    theirs = SVC(C=0.01, gamma=0.5).fit(X, y).intercept_
    np.testing.assert_allclose(model.fit(X, y).intercept_, theirs, atol=1e-7)


def test_evidence_keeps_some_noise_among_repeated_samples():
    X, y, _ = small_problem(10)
    model = kw.MKLRegressor(KERNELS[:2], weighting="evidence")
    assert model.fit(np.tile(X, (3, 1)), np.tile(y, 3)).result_.objective > -100


def test_a_programme_that_rounding_ruined_gives_no_answer():
    assert Answer.of(np.array([np.nan, 1]), np.ones(2)) is None
    assert Answer.of(np.ones(2), -np.ones(2)) is None
    assert Answer.of(np.ones(2), np.array([-1.0, 3])).shares.tolist() == [0, 1]


def test_a_singular_matrix_gets_the_least_ridge_and_an_indefinite_one_is_refused():
    factor = cholesky(np.ones((5, 5)))
    np.testing.assert_allclose(factor.T @ factor, 1, atol=1e-13)
    with pytest.raises(ValueError, match="positive definite"):
        cholesky(np.array([[1, 1e9], [1e9, 1]]))
