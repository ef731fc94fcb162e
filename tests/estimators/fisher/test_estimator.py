import numpy as np
import pytest
from scipy.linalg import eigh, subspace_angles
from sklearn.datasets import load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.estimator_checks import parametrize_with_checks

import kernelweave as kw
from kernelweave import kernels as k
from tests.oracles import KERNELS, naive_kernels, optimum, small_problem

RAW = {"standardize": False, "normalize": None}
AUTHORS_GRID = [1, *(1 + 2.0 ** np.arange(-6, 0)), 2, 3, 4, 8, 1e6]


def classes_of(y, count):
    return np.argsort(np.argsort(y)) ** 2 * count // len(y) ** 2


def targets_of(y):
    sizes = np.bincount(y)
    if len(sizes) == 2:
        return np.where(y, 1 / sizes[1], -1 / sizes[0])
    return np.sqrt(len(y) / sizes) * np.eye(len(sizes))[y] - np.sqrt(sizes / len(y))


@pytest.mark.filterwarnings("ignore:Some kernels are duplicates")
@parametrize_with_checks([kw.MKFDA(tol=1e-12)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("p", AUTHORS_GRID)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_both_solvers_reach_the_optimum_of_cvxpy(p, n_classes):
    X, y, _ = small_problem(20)
    y = classes_of(y, n_classes)
    # CVXPY's tolerances are absolute, so it is given targets of about unit size.
    size = 20 if n_classes == 2 else 1
    best = optimum(naive_kernels(X, X), size * targets_of(y), "squared", costs=1 / 0.5, p=p)
    for solver in ("newton", "silp"):
        model = kw.MKFDA(KERNELS, alpha=0.5, p=p, solver=solver, tol=1e-6, **RAW).fit(X, y)
        assert model.result_.objective == pytest.approx(best / size**2, rel=2e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_with_one_kernel_it_is_plain_kernel_fda(n_classes):
    X, y, _ = small_problem(60)
    y, K = classes_of(y[:40], n_classes), naive_kernels(X, X[:40])[0]
    centring, members = np.eye(40) - 1 / 40, np.eye(n_classes)[y]
    centred = centring @ K[:40] @ centring
    between = centred @ (members / members.sum(axis=0)) @ members.T @ centred
    total = centred @ centred + 0.3 * centred + 1e-10 * np.eye(40)
    directions = eigh(between, total)[1][:, 1 - n_classes :]
    expected = (K[40:] - K[:40].mean(axis=0)) @ centring @ directions
    found = kw.MKFDA(KERNELS[0], alpha=0.3, **RAW).fit(X[:40], y).transform(X[40:])
    assert subspace_angles(found - found.mean(0), expected - expected.mean(0)).max() < 1e-4


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_a_linear_kernel_gives_the_subspace_of_linear_discriminant_analysis(load):
    X, y = load(return_X_y=True)
    model, lda = kw.MKFDA(k.Linear(), alpha=1e-8).fit(X, y), LinearDiscriminantAnalysis().fit(X, y)
    found, expected = model.transform(X), lda.transform(X)
    assert subspace_angles(found - found.mean(axis=0), expected).max() < 1e-5
    assert abs(np.corrcoef(found[:, 0], expected[:, 0])[0, 1]) > 0.99
    assert np.mean(model.predict(X) == lda.predict(X)) > 0.98


@pytest.mark.parametrize("kernels", [None, k.Linear()])
@pytest.mark.parametrize("options", [{}, {"alpha": 1e-9}, {"share_weights": False}])
def test_far_more_columns_than_rows_give_a_finite_projection(kernels, options, rng):
    X, y = rng.normal(size=(20, 500)), np.arange(20) % 3
    projection = kw.MKFDA(kernels, **options).fit(X, y).transform(X)
    assert projection.shape == (20, 2)
    assert np.isfinite(projection).all()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alpha": 1e-3},
        {"alpha": 1e6, "weighting": "uniform"},
        {"p": 2},
        {"share_weights": False},
        {"weighting": "alignment"},
        {"landmarks": 20},
    ],
)
def test_on_noise_probabilities_are_not_confident(n_classes, options, rng):
    X, y = rng.normal(size=(160, 50)), np.arange(60) % n_classes
    model = kw.MKFDA(random_state=0, **options).fit(X[:60], y)
    assert model.predict_proba(X[60:]).max(axis=1).mean() < 1 / n_classes + 0.2


def test_each_class_weights_its_own_view_whatever_its_alpha(rng):
    y = np.arange(240) % 3
    X = kw.Views({f"v{j}": rng.normal(size=(240, 2)) + 3 * (y == j)[:, None] for j in range(3)})
    model = kw.MKFDA("linear", share_weights=False, alpha=[1, 1e4, 30]).fit(X[:90], y[:90])
    assert model.weights_.argmax(axis=1).tolist() == [0, 1, 2]
    assert model.score(X[90:], y[90:]) > 0.97


def test_each_label_is_a_problem_of_two_classes_and_may_be_constant():
    X, _, signs = small_problem(40)
    Y = np.column_stack([signs > 0, X[:, 0] > 0.5, np.zeros(40), np.ones(40)]).astype(int)
    model = kw.MKFDA(KERNELS, share_weights=False, tol=1e-10).fit(X, Y)
    assert model.transform(X).shape == (40, 4)
    for j in range(2):
        alone = kw.MKFDA(KERNELS, tol=1e-10).fit(X, Y[:, j]).predict_proba(X)[:, 1]
        np.testing.assert_allclose(model.predict_proba(X)[:, j], alone, atol=1e-6)
    np.testing.assert_array_equal(model.predict(X)[:, 2:], Y[:, 2:])


@pytest.mark.parametrize("priors", [[0.1, 0.9], [0.6, 0.3, 0.1]])
def test_priors_change_the_probabilities_by_bayes_rule(priors):
    X, y, _ = small_problem(60)
    y = classes_of(y, len(priors))
    expected = kw.MKFDA(KERNELS).fit(X, y).predict_proba(X) * priors / np.bincount(y)
    found = kw.MKFDA(KERNELS, priors=priors).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0}, "alpha must be a number above 0"),
        ({"alpha": [1, 2]}, "alpha must be a number"),
        ({"p": [1, 2], "share_weights": False}, "p has 2 values, but y needs 1"),
        ({"priors": [0.5, 0.3, 0.2]}, "priors has 3 values, but y has 2 classes"),
        ({"priors": [1, 0]}, "priors must be a number above 0"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        kw.MKFDA(**options).fit(*small_problem()[::2])


def test_a_saved_model_projects_the_same(tmp_path):
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = kw.MKFDA(priors=[0.2, 0.3, 0.5]).set_output(transform="pandas").fit(X, y)
    kw.save(model, tmp_path / "model.kw")
    loaded = kw.load(tmp_path / "model.kw")
    assert loaded.transform(X).equals(model.transform(X))
    assert loaded.transform(X).columns.tolist() == ["mkfda0", "mkfda1"]
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
