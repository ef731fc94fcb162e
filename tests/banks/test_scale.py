"""Storage, block size, precision and threads change the objective by no more than the gap."""

import tracemalloc

import numpy as np
import pytest

import kernelweave as kw
from kernelweave import kernels as k
from kernelweave._banks import bank, combined, compression, dense, planning, systems
from tests.oracles import KERNELS, small_problem

TOL = 1e-9
MODELS = {
    "hinge": kw.MKLClassifier(C=3),
    "logistic": kw.MKLClassifier(loss="logistic", p=2),
    "squared": kw.MKLRegressor(loss="squared", l1_ratio=0.5, covariates=[2]),
    "epsilon": kw.MKLRegressor(p=1.5),
    "one-class": kw.MKLOneClass(nu=0.3, standardize=False),
}
THIN = [k.per_column(k.Gaussian()), k.Polynomial(2, columns=1)]


def fitted(name, kernels, n=300, **settings):
    """The result of a fit with uneven sample weights, and its scores on new rows."""
    X, target, signs = small_problem(n)
    model = type(MODELS[name])(**MODELS[name].get_params(deep=False))
    model.set_params(kernels=kernels, tol=TOL, **settings)
    y = target if isinstance(model, kw.MKLRegressor) else signs
    model.fit(X, y, sample_weight=1 + np.arange(n) % 3)
    return model.result_, model._answer(None, small_problem(50, seed=1)[0])


def assert_same(found, expected):
    assert found[0].objective == pytest.approx(expected[0].objective, rel=2 * TOL)
    np.testing.assert_allclose(found[1], expected[1], atol=1e-3 * np.abs(expected[1]).max())


def counted(monkeypatch, owner, name):
    """A list that grows with each call of a method, to show that a path was taken."""
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **kw: calls.append(1) or original(*a, **kw))
    return calls


@pytest.mark.parametrize("name", MODELS)
def test_a_budget_too_small_for_any_matrix_changes_nothing(name, monkeypatch):
    expected = fitted(name, KERNELS)
    stored = counted(monkeypatch, planning.Planner, "_store")
    assert_same(fitted(name, KERNELS, max_memory="400kB"), expected)
    assert not stored


@pytest.mark.parametrize("name", MODELS)
def test_threads_and_small_tiles_change_nothing(name, monkeypatch):
    expected = fitted(name, KERNELS)
    monkeypatch.setattr(dense, "_HEIGHT", 40)
    monkeypatch.setattr(dense, "_WIDTH", 80)
    monkeypatch.setattr(combined, "_SMALL_WORK", 0)
    monkeypatch.setattr("kernelweave._banks.resources._LEAST_SHARE", 1)
    assert_same(fitted(name, KERNELS, n_jobs=2), expected)


def test_screening_in_float32_changes_nothing(monkeypatch):
    kernels = [k.Gaussian(stretch=stretch) for stretch in np.geomspace(0.05, 50, 30)]
    monkeypatch.setattr(dense, "_LEAST_SCREENED", 0)
    screened = fitted("hinge", kernels)
    monkeypatch.setattr(dense, "_WORTH_SCREENING", np.inf)
    assert_same(screened, fitted("hinge", kernels))


@pytest.mark.parametrize("name", MODELS)
def test_solving_in_the_span_changes_nothing(name, monkeypatch):
    expected = fitted(name, THIN, n=700)
    monkeypatch.setattr(combined, "_LEAST_ROWS_FOR_SPAN", 0)
    monkeypatch.setattr(compression, "_LEAST_ROWS", 0)
    monkeypatch.setattr(combined, "_LEAST_ROWS_FOR_WOODBURY", 0)
    spans = counted(monkeypatch, systems.SpanSystem, "__init__")
    compressions = counted(monkeypatch, compression.Compression, "restore")
    assert_same(fitted(name, THIN, n=700), expected)
    assert spans or compressions


@pytest.mark.parametrize("weighting", ["joint", "uniform"])
def test_unshared_outputs_reuse_one_compression(weighting, monkeypatch):
    X, target, _ = small_problem(2000)
    Y = np.column_stack([target, X[:, 0] ** 2, np.ones(2000)])
    model = kw.MKLRegressor(THIN, loss="squared", share_weights=False, weighting=weighting, tol=TOL)
    compressions = counted(monkeypatch, compression.Compression, "_compute")
    predictions = model.fit(X, Y).predict(X)
    assert len(compressions) == 1
    monkeypatch.setattr(compression, "_LEAST_ROWS", np.inf)
    np.testing.assert_allclose(predictions, model.fit(X, Y).predict(X), atol=1e-5)


@pytest.mark.filterwarnings("ignore:Some kernels are duplicates")
@pytest.mark.parametrize("constraint", [{}, {"l1_ratio": 0.9}], ids=str)
def test_a_streamed_bank_reaches_the_same_optimum_in_few_passes(constraint, monkeypatch, rng):
    X = rng.normal(size=(60, 14))
    y = X[:, 0] * X[:, 1] + X[:, 2] > 0
    kernels = [k.Gaussian(2.0, columns=rng.permutation(14)[:4]) for _ in range(900)]
    model = kw.MKLClassifier(kernels, tol=TOL, **constraint)
    expected = model.fit(X, y).result_
    for module in (planning, bank):
        monkeypatch.setattr(module, "MOST_STORED_BASES", 600)
    found = model.fit(X, y).result_
    assert found.objective == pytest.approx(expected.objective, rel=2 * TOL)
    assert found.n_gradients < expected.n_gradients


def test_an_elastic_net_on_many_kernels_takes_the_same_optimum_by_its_dual(monkeypatch):
    expected = fitted("squared", KERNELS)
    monkeypatch.setattr("kernelweave._penalties.curved._MOST_FOR_ACTIVE_SET", 0)
    assert_same(fitted("squared", KERNELS), expected)


@pytest.mark.parametrize("name", MODELS)
def test_enough_landmarks_come_close_to_the_exact_kernels(name):
    kernels = [k.per_column(k.Gaussian()), k.Gaussian(stretch=2)]
    exact, approximate = fitted(name, kernels), fitted(name, kernels, landmarks=200, random_state=0)
    assert approximate[0].approximate
    assert not exact[0].approximate
    assert approximate[0].objective == pytest.approx(exact[0].objective, rel=1e-3)
    assert np.abs(approximate[1] - exact[1]).mean() < 0.01 * np.abs(exact[1]).mean()


def test_a_model_on_landmarks_keeps_no_other_rows():
    X, _, y = small_problem(500)
    model = kw.MKLClassifier(landmarks=30, random_state=0).fit(X, y)
    assert len(model._model.predictor.support) == 0
    assert model.score(*small_problem(500, seed=1)[::2]) > 0.75


def test_allocations_stay_near_the_budget():
    X, _, y = small_problem(3000)
    model = kw.MKLClassifier(KERNELS, max_memory="24MB", tol=1e-2).fit(X[:100], y[:100])
    tracemalloc.start()
    try:
        model.fit(X, y).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 32e6 < 8 * len(X) ** 2 / 2


def test_a_problem_that_cannot_fit_is_refused_with_the_figures_and_the_way_out():
    X, _, y = small_problem(20_000)
    with pytest.raises(ValueError, match=r"needs at least \d.* MB.*max_memory"):
        kw.MKLClassifier(k.Gaussian(), max_memory="1MB").fit(X, y)
    with pytest.raises(ValueError, match=r"factors need \d+ MB.*fewer landmarks"):
        kw.MKLClassifier(k.Laplacian(), landmarks=400, max_memory="30MB").fit(X, y)
    X, _, y = small_problem(500_001)
    with pytest.raises(ValueError, match=r"500,000 rows.*landmarks"):
        kw.MKLClassifier(k.Gaussian()).fit(X, y)


@pytest.mark.parametrize("kernel", [k.Gaussian(), k.Linear(), [k.Gaussian(), k.Gaussian(90.0)]])
def test_a_view_of_thousands_of_columns_gives_the_fit_of_its_matrices(rng, kernel):
    X = rng.normal(size=(40, 2500)) + 100 * rng.normal(size=2500)
    model = kw.MKLRegressor(kernel, loss="squared", weighting="uniform").fit(X, X[:, 0])
    given = kw.MKLRegressor("precomputed", loss="squared", normalize=None)
    expected = given.fit(K := model.combined_kernel(X), X[:, 0]).predict(K)
    np.testing.assert_allclose(model.predict(X), expected, rtol=1e-9)
