import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.svm import SVC

import kernelweave as kw
from kernelweave import kernels as k
from tests.oracles import KERNELS, naive_kernels, small_problem

X, Y, SIGNS = small_problem(50)
CLASSES = np.digitize(Y, np.quantile(Y, [1 / 4, 2 / 4, 3 / 4]))
LABELS = np.c_[Y > 0, X[:, 0] > 0, X[:, 1] > 1].astype(int)
OUTPUTS = np.c_[Y, 100 + 50 * X[:, 0] ** 2]


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize(
    ("model", "y", "shape"),
    [
        (kw.MKLClassifier(), SIGNS, ()),
        (kw.MKLClassifier(loss="logistic", p=2), CLASSES, (4,)),
        (kw.MKLClassifier(loss="squared", share_weights=False), LABELS, (3,)),
        (kw.MKLRegressor(landmarks=10, random_state=0), Y, ()),
        (kw.MKLRegressor(share_weights=False, normalize="diagonal"), OUTPUTS, (2,)),
        (kw.MKLOneClass(), None, ()),
    ],
)
def test_contributions_and_the_intercept_add_up_to_the_score(model, y, shape):
    model = clone(model).set_params(kernels=KERNELS, standardize=False).fit(X + 3, y)
    parts = model.contributions(X[:7])
    assert parts.shape == (7, 6, *shape)
    np.testing.assert_allclose(parts.sum(axis=1) + model.intercept_, scores(model, X[:7]))
    assert not parts[:, ~np.atleast_2d(model.weights_).any(axis=0)].any()


def test_the_combined_kernel_gives_another_svm_the_same_scores_and_contributions():
    model = kw.MKLClassifier(KERNELS, p=2, standardize=False, normalize=None, tol=1e-10)
    model.fit(X[:40], SIGNS[:40])
    svm = SVC(kernel="precomputed", tol=1e-9).fit(model.combined_kernel(X[:40]), SIGNS[:40])
    expected = svm.decision_function(model.combined_kernel(X[40:], X[:40]))
    np.testing.assert_allclose(model.decision_function(X[40:]), expected, atol=1e-5)
    parts = naive_kernels(X[40:], X[svm.support_]) @ svm.dual_coef_[0]
    np.testing.assert_allclose(model.contributions(X[40:]), parts.T * model.weights_, atol=1e-5)


@pytest.mark.parametrize(
    ("model", "y", "problems"),
    [
        (kw.MKLClassifier(), CLASSES, [np.equal(CLASSES, c) for c in range(4)]),
        (kw.MKLClassifier(class_weight="balanced"), LABELS, LABELS.T),
        (kw.MKLRegressor(), OUTPUTS, OUTPUTS.T),
    ],
    ids=["one-vs-rest", "multi-label", "multi-output"],
)
def test_unshared_weights_are_those_of_separate_fits(model, y, problems):
    model = clone(model).set_params(kernels=KERNELS, p=1.5, tol=1e-10)
    joint = clone(model).set_params(share_weights=False).fit(X, y)
    alone = [clone(model).fit(X, target) for target in problems]
    np.testing.assert_allclose(joint.weights_, [one.weights_ for one in alone], atol=1e-5)
    np.testing.assert_allclose(scores(joint, X).T, [scores(one, X) for one in alone], atol=1e-4)
    np.testing.assert_allclose(
        joint.combined_kernel(X)[..., 1], alone[1].combined_kernel(X), atol=1e-3
    )
    assert joint.result_.objective == pytest.approx(sum(one.result_.objective for one in alone))
    assert model.fit(X, y).weights_.shape == (6,)


def test_unshared_weights_have_two_axes_even_for_one_problem():
    assert kw.MKLClassifier(KERNELS, share_weights=False).fit(X, SIGNS).weights_.shape == (1, 6)


@pytest.mark.parametrize("multiclass", ["ovr", "ovo"])
def test_class_weights_on_one_kernel_predict_as_scikit_learn_does(multiclass):
    y = CLASSES if multiclass == "ovo" else SIGNS
    options = {"class_weight": {1: 3.0}, "C": 2.0, "tol": 1e-10}
    model = kw.MKLClassifier(k.Gaussian(1.0), standardize=False, normalize=None, **options)
    found = model.set_params(multiclass=multiclass).fit(X, y).decision_function(X + 0.1)
    expected = SVC(gamma=0.5, **options).fit(X, y).decision_function(X + 0.1)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("values", [(0, 1), (False, True), (-1, 1), ("no", "yes")])
def test_multilabel_predictions_use_the_values_of_y(values):
    y = pd.DataFrame(np.array(values)[LABELS])
    np.testing.assert_array_equal(kw.MKLClassifier(C=1e3).fit(X, y).predict(X), y)


@pytest.mark.parametrize(
    ("loss", "share_weights"),
    [("hinge", True), ("hinge", False), ("logistic", True), ("squared", False)],
)
def test_a_label_that_is_never_or_always_set_is_predicted_so(loss, share_weights):
    y = np.c_[LABELS[:, 0], np.zeros(50, int), np.ones(50, int)]
    model = kw.MKLClassifier(KERNELS, loss=loss, share_weights=share_weights).fit(X, y)
    np.testing.assert_array_equal(model.predict(X)[:, 1:], y[:, 1:])


@pytest.mark.parametrize("multiclass", ["ovr", "ovo"])
@pytest.mark.parametrize("y", [SIGNS, CLASSES])
def test_the_most_probable_class_is_the_prediction(multiclass, y, rng):
    model = kw.MKLClassifier(loss="logistic", multiclass=multiclass).fit(X, y)
    new = 3 * rng.normal(size=(200, 3))
    probabilities = model.predict_proba(new)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(new))
    assert not hasattr(kw.MKLClassifier(), "predict_proba")


def test_the_units_of_each_output_change_nothing_but_the_units_of_its_prediction():
    model = kw.MKLRegressor(tol=1e-10)
    expected = model.fit(X, OUTPUTS).predict(X)
    found = model.fit(X, OUTPUTS * [1e6, 1e-6] + [1e7, 0]).predict(X)
    np.testing.assert_allclose((found - [1e7, 0]) / [1e6, 1e-6], expected, atol=1e-5)
    assert model.fit(X, OUTPUTS[:, :1]).predict(X).shape == (50, 1)
    np.testing.assert_allclose(model.fit(X, np.full(50, 0.1)).predict(X), 0.1)


@pytest.mark.parametrize("standardize", [True, False])
def test_covariates_are_fitted_unpenalised_and_take_no_weight(standardize, rng):
    clinic = pd.DataFrame(
        {"age": rng.normal(60, 9, 50), "site": rng.choice(list("abc"), 50), "k": 1}
    )
    effect = 0.5 * clinic["age"] + 4.0 * (clinic["site"] == "b")
    views = kw.Views(genes=X, clinic=clinic)
    model = kw.MKLRegressor(covariates="clinic", loss="squared", scale_target=False, tol=1e-10)
    plain = clone(model).set_params(standardize=standardize).fit(views, Y)
    shifted = clone(plain).fit(views, Y + effect)
    np.testing.assert_allclose(shifted.predict(views) - plain.predict(views), effect, atol=1e-3)
    np.testing.assert_allclose(shifted.contributions(views), plain.contributions(views), atol=1e-3)
    assert shifted.weights_.sum() == pytest.approx(1)
    rest = shifted.predict(views) - shifted.contributions(views).sum(axis=1)
    design = pd.get_dummies(clinic, dtype=float)
    np.testing.assert_allclose(design @ np.linalg.lstsq(design, rest)[0], rest)


def test_a_kernel_that_names_a_covariate_reads_it():
    table = pd.DataFrame(X, columns=["dose", "b", "c"])
    model = kw.MKLRegressor([k.Gaussian(), k.Gaussian(columns="dose")], covariates="dose")
    assert model.fit(table, X[:, 0] ** 2).weights_[1] > 0.9


def test_uniform_and_fixed_weights_are_used_as_given():
    assert kw.MKLRegressor(KERNELS, weighting="uniform").fit(X, Y).weights_.tolist() == [1 / 6] * 6
    given = [0, 2.5, 0, 1, 0, 7]
    assert kw.MKLRegressor(KERNELS, weighting=given).fit(X, Y).weights_.tolist() == given


def test_a_fitted_model_computes_only_its_active_kernels():
    calls = []

    def on_noise(A, B):
        calls.append(len(A))
        return A[:, 2:] @ B[:, 2:].T

    model = kw.MKLRegressor([k.Linear(columns=0), on_noise]).fit(X, X[:, 0])
    calls.clear()
    np.testing.assert_allclose(model.predict(X), X[:, 0], atol=0.2)
    assert not calls


def test_verbose_shows_each_iteration_on_standard_error_and_the_default_is_silent(capfd):
    model = kw.MKLClassifier(KERNELS).fit(X, SIGNS)
    assert tuple(capfd.readouterr()) == ("", "")
    model.set_params(verbose=1).fit(X, SIGNS)
    out, err = capfd.readouterr()
    assert not out
    assert err.count("iteration") == len(model.result_.history) > 1
    assert f"gap {model.result_.gap:.1e}" in err.splitlines()[-1]


def test_a_warm_start_at_the_optimum_does_little_and_survives_other_data():
    model = kw.MKLClassifier(warm_start=True, tol=1e-6).fit(X, SIGNS)
    cold = model.result_
    assert model.fit(X, SIGNS).n_iter_ <= 1 < cold.n_iter
    for data, y in [(X, -SIGNS), (X[:30, :2], CLASSES[:30]), (X, SIGNS)]:
        expected = clone(model).fit(data, y).result_.objective
        assert model.fit(data, y).result_.objective == pytest.approx(expected, rel=2e-6)
