"""Faults that users have reported against other tools for multiple kernel learning."""

import signal
import subprocess
import sys
import time
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import kernelweave as kw
from kernelweave import kernels as k
from tests.oracles import KERNELS, naive_kernels, small_problem

X, Y, SIGNS = small_problem(40)
CLASSES = np.digitize(Y, np.quantile(Y, [1 / 3, 2 / 3]))
GRAMS = naive_kernels(X, X)


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("estimator", [kw.MKLClassifier, kw.MKLRegressor, kw.MKLOneClass])
def test_a_row_scores_the_same_alone_and_in_a_batch(estimator, rng):
    views = kw.Views({f"w{width}": rng.normal(size=(51, width)) for width in (5, 20, 300)})
    model = estimator(p=2).fit(views[:40], CLASSES)
    batch = scores(model, views[40:])
    assert len(batch) == 11
    assert np.ptp(batch) > 0
    for row in (0, 10):
        np.testing.assert_allclose(scores(model, views[[40 + row]])[0], batch[row], atol=1e-12)


def test_a_model_is_unchanged_by_a_second_fit_and_by_changes_to_its_data():
    kernels, data = [k.Gaussian(), k.per_column(k.Laplacian())], X.copy()
    first = kw.MKLClassifier(kernels, standardize=False).fit(data, SIGNS)
    before = first.decision_function(X)
    data[:] = X[::-1]
    kw.MKLClassifier(kernels).fit(data, -SIGNS)
    np.testing.assert_array_equal(first.decision_function(X), before)


@pytest.mark.parametrize("solver", ["newton", "simplemkl", "gradient", "silp"])
@pytest.mark.parametrize(
    ("multiclass", "names", "form"),
    [
        ("ovr", [False, True], np.array),
        ("ovr", [0, 1], lambda y: np.array(y, dtype=np.uint8)),
        ("ovr", [False, True], lambda y: pd.Series(y, dtype="boolean")),
        ("ovr", ["a", "b", "c"], list),
        ("ovo", ["a", "b", "c"], lambda y: pd.Series(y, dtype="string")),
        ("ovr", ["a", "b", "c"], lambda y: pd.Categorical(y, ["c", "unused", "b", "a"])),
        ("ovo", [-7, 0, 200], lambda y: pd.Series(y, dtype="category")),
    ],
)
def test_every_type_of_label_and_small_integer_features_work(solver, multiclass, names, form):
    pixels = np.clip(128 + 50 * X, 0, 255).astype(np.uint8)
    codes = CLASSES if len(names) == 3 else (SIGNS > 0).astype(int)
    kernels = [k.Linear(), k.Gaussian()]
    model = kw.MKLClassifier(kernels, multiclass=multiclass, solver=solver, standardize=False)
    model.set_params(tol=1e-2)
    expected = clone(model).fit(pixels.astype(float), codes).predict(pixels.astype(float))
    y = form([names[code] for code in codes])
    assert model.fit(pixels, y).predict(pixels).tolist() == [names[code] for code in expected]
    assert model.classes_.tolist() == names
    assert model.score(pixels, y) == np.mean(expected == codes)


def test_a_continuous_target_is_sent_to_the_regressor():
    with pytest.raises(ValueError, match=r"continuous.*MKLRegressor"):
        kw.MKLClassifier().fit(X, Y)


def test_unshared_weights_find_each_classs_own_view(rng):
    y = np.arange(90) % 3
    views = kw.Views({f"v{c}": rng.normal(size=(90, 2)) + 4 * (y == c)[:, None] for c in range(3)})
    model = kw.MKLClassifier("linear", share_weights=False).fit(views, y)
    assert model.weights_.argmax(axis=1).tolist() == [0, 1, 2]
    np.testing.assert_allclose(model.weights_.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("stack", "count", "message"),
    [
        (np.ones((3, 30, 50)), 30, "3 views of 30 samples by 50 features.*Views"),
        (GRAMS, 40, r"6 kernels on the first axis.*np\.moveaxis"),
        ([np.eye(20), np.eye(12)], 20, r"differ in shape.*\(20, 20\).*\(12, 12\)"),
        (X, 40, "not square.*table of features"),
        ({"a": GRAMS[0], "b": GRAMS[1] * np.nan}, 40, "'b' contains NaN"),
        (kw.Views(a=GRAMS[0]), 40, "X is Views"),
        (list(GRAMS), 39, "X has 40"),
    ],
)
def test_a_misshapen_stack_is_told_what_it_looks_like(stack, count, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kw.MKLClassifier("precomputed").fit(stack, np.arange(count) % 2)


@pytest.mark.parametrize("stack", [GRAMS, np.moveaxis(GRAMS, 0, -1), list(GRAMS), {"a": GRAMS[0]}])
def test_a_stack_without_the_precomputed_preset_is_pointed_to_it(stack):
    with pytest.raises((ValueError, TypeError), match="kernels='precomputed'"):
        kw.MKLClassifier().fit(stack, SIGNS)


def test_every_form_of_precomputed_kernels_predicts_as_the_features_do(rng):
    weights = rng.integers(0, 3, 30)
    model = kw.MKLRegressor(KERNELS, standardize=False, p=2, tol=1e-10).fit(X[:30], Y[:30], weights)
    given = clone(model).set_params(kernels="precomputed")
    for form in (list, lambda G: dict(enumerate(G)), lambda G: np.moveaxis(G, 0, -1)):
        given.fit(form(GRAMS[:, :30, :30]), Y[:30], weights)
        new = form(GRAMS[:, 30:, :30])
        np.testing.assert_allclose(given.predict(new), model.predict(X[30:]), atol=1e-6)
        expected = model.combined_kernel(X[30:], X[:30])
        np.testing.assert_allclose(given.combined_kernel(new), expected, atol=1e-5)
    with pytest.raises(ValueError, match="column for each of its 30 training samples"):
        given.predict(list(GRAMS[:, 30:, 30:]))


def test_labelled_matrices_whose_ids_disagree_are_refused():
    ids = [f"s{row}" for row in range(40)]
    first, second = (pd.DataFrame(K, ids, ids) for K in GRAMS[:2])
    model, y = kw.MKLClassifier("precomputed"), pd.Series(SIGNS, ids)
    with pytest.raises(ValueError, match=r"'b'.*another order.*Precomputed"):
        model.fit({"a": first, "b": second.iloc[::-1, ::-1]}, y)
    with pytest.raises(ValueError, match="IDs of y are in another order"):
        model.fit({"a": first, "b": second}, y[::-1])
    model.fit({"a": first, "b": second}, y)
    with pytest.raises(ValueError, match=r"columns of kernel 'a'.*another order"):
        model.predict({"a": first.iloc[:3, ::-1], "b": second.iloc[:3, ::-1]})


def with_a_negative_eigenvalue(K):
    values, vectors = np.linalg.eigh(K)
    values[0] = -0.2 * values[-1]
    return vectors * values @ vectors.T


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (with_a_negative_eigenvalue(GRAMS[0]), r"eigenvalue is -0\.2 of its largest.*Denoised"),
        (np.tril(GRAMS[0]), r"not symmetric.*\(K \+ K\.T\) / 2"),
        (cdist(X, X), "distance matrix.*distance='exponential'"),
    ],
)
def test_a_matrix_that_is_no_kernel_is_named_with_the_repair(matrix, message):
    with pytest.raises(ValueError, match=f"'odd'.*{message}"):
        kw.MKLClassifier("precomputed").fit({"fine": GRAMS[1], "odd": matrix}, SIGNS)


def test_the_advised_repair_of_an_indefinite_matrix_works():
    kernel = k.Denoised(k.Precomputed(with_a_negative_eigenvalue(GRAMS[0])), variance=1.0)
    assert kw.MKLClassifier(kernel).fit(pd.DataFrame(X), SIGNS).result_.gap <= 1e-4


@pytest.mark.parametrize("rounded", [GRAMS.astype(np.float32), GRAMS.round(5)])
def test_rounding_noise_is_accepted(rounded):
    exact, found = (kw.MKLClassifier("precomputed").fit(list(G), SIGNS) for G in (GRAMS, rounded))
    assert found.result_.objective == pytest.approx(exact.result_.objective, rel=1e-3)


@pytest.mark.parametrize("p", [1, 2])
def test_duplicates_and_constants_converge_and_a_constant_kernel_gets_no_weight(p):
    data, y = np.c_[X, np.full(40, 0.1)][np.r_[:40, :10]], SIGNS[np.r_[:40, :10]]
    kernels = {
        "one": k.Gaussian(),
        "same": 3 * k.Gaussian(),
        "constant": lambda A, B: np.ones((len(A), len(B))),
        "each": k.per_column([k.Linear(), k.Gaussian()]),
    }
    with pytest.warns(UserWarning, match="duplicates of each other: 'one', 'same'. How") as caught:
        model = kw.MKLClassifier(kernels, p=p, tol=1e-8).fit(data, y)
    assert len(caught) == 1
    assert model.result_.gap <= 1e-8
    assert model.weights_[[2, -2, -1]].tolist() == [0, 0, 0]


def test_kernels_that_are_only_alike_or_have_fixed_weights_get_no_warning():
    with warnings.catch_warnings(action="error"):
        kw.MKLClassifier([k.Gaussian(1.0), k.Gaussian(1.001)]).fit(X, SIGNS)
        kw.MKLClassifier([k.Gaussian(1.0)] * 2, weighting="uniform").fit(X, SIGNS)


def test_a_polynomial_on_huge_values_ends_with_a_warning():
    model = kw.MKLClassifier(k.Polynomial(2), standardize=False, normalize=None)
    with pytest.warns(ConvergenceWarning, match="standardise"):
        model.fit(1e5 * (1 + 0.1 * X), SIGNS)
    assert np.isfinite(model.decision_function(X)).all()


ENDLESS_FIT = """
import numpy as np, kernelweave as kw
from kernelweave import kernels as k
rng = np.random.default_rng(0)
X, y = 1e5 + 1e4 * rng.normal(size=(4000, 100)), rng.integers(0, 2, 4000)
model = kw.MKLClassifier([k.Polynomial(2), k.Linear()]).fit(X[:200], y[:200])
before = model.decision_function(X[:5])
print("fitting", flush=True)
try:
    model.set_params(standardize=False, normalize=None, max_memory="5MB").fit(X, y)
except KeyboardInterrupt:
    print("interrupted", np.array_equal(model.decision_function(X[:5]), before))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_a_long_fit_and_leaves_the_last_model_whole():
    def take_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-c", ENDLESS_FIT]
    options = {"stdout": subprocess.PIPE, "text": True, "preexec_fn": take_interrupts}
    with subprocess.Popen(command, **options) as child:
        try:
            assert child.stdout.readline() == "fitting\n"
            time.sleep(1.5)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[0] == "interrupted True\n"
        finally:
            child.kill()


@pytest.mark.parametrize("weight", [0, 2])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (kw.MKLClassifier(class_weight="balanced"), SIGNS),
        (kw.MKLClassifier(loss="logistic", multiclass="ovo", p=2, normalize="trace"), CLASSES),
        (kw.MKLRegressor(covariates=0, missing="impute"), Y),
        (kw.MKLOneClass(k.per_column(k.Laplacian()), nu=0.3), Y),
    ],
)
def test_a_weight_is_the_same_as_deleting_or_repeating_rows(model, y, weight):
    weights, data = np.where(np.arange(40) < 5, weight, 1), X.copy()
    if model.missing == "impute":
        data[[2, 9], 1] = np.nan
    weighted = clone(model).set_params(tol=1e-11).fit(data, y, weights)
    repeated = clone(weighted).fit(data.repeat(weights, axis=0), y.repeat(weights))
    assert weighted.kernel_names_ == repeated.kernel_names_
    np.testing.assert_allclose(weighted.weights_, repeated.weights_, atol=1e-5)
    np.testing.assert_allclose(scores(weighted, data), scores(repeated, data), atol=1e-5)


@pytest.mark.parametrize("nu", [1e-6, 0.01, 0.1, 0.5, 0.9, 1.0])
def test_the_flagged_share_follows_nu(nu, rng):
    views = kw.Views(a=rng.normal(size=(300, 2)), b=rng.normal(size=(300, 1)))
    flagged = np.mean(kw.MKLOneClass(nu=nu).fit(views).predict(views) == -1)
    assert nu - 0.05 <= flagged <= nu + 0.01


@pytest.mark.parametrize("estimator", [kw.MKLClassifier, kw.MKLRegressor, kw.MKLOneClass])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_units_of_a_view_change_no_prediction(estimator, standardize):
    model = estimator(standardize=standardize, tol=1e-10)
    found = []
    for scale in (1.0, 1e3):
        views = kw.Views(a=X[:, :1] * scale, b=X[:, 1:] / scale)
        found.append(scores(model.fit(views[:30], CLASSES[:30]), views[30:]))
    np.testing.assert_allclose(*found, atol=1e-6)
