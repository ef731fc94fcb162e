from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.decomposition import PCA, KernelPCA
from sklearn.metrics.pairwise import rbf_kernel

import kernelweave as kw
from kernelweave import kernels as k
from tests.oracles import small_problem

AS_GIVEN = {"standardize": False, "normalize": None, "weighting": [1.0]}


@dataclass(frozen=True)
class Sigmoid(k.Kernel):
    def __call__(self, A, B):
        return np.tanh(A @ B.T)


@dataclass(frozen=True)
class Lookup(k.Kernel):
    matrix: np.ndarray

    def __call__(self, A, B):
        return self.matrix[np.ix_(A[:, 0].astype(int), B[:, 0].astype(int))]


def kernel_pca(K, K_new, variance):
    """The scores of training and new rows, from scikit-learn."""
    values = KernelPCA(kernel="precomputed").fit(K).eigenvalues_
    rank = np.argmax(np.cumsum(values) >= variance * values.sum()) + 1
    pca = KernelPCA(rank, kernel="precomputed").fit(K)
    return pca.transform(K), pca.transform(K_new)


@pytest.mark.parametrize("variance", [0.3, 0.8, 0.99])
def test_it_is_the_inner_product_of_kernel_pca_scores_on_new_rows(rng, variance):
    X, Z = rng.normal(size=(40, 3)), rng.normal(size=(7, 3))
    old, new = kernel_pca(rbf_kernel(X, gamma=0.5), rbf_kernel(Z, X, gamma=0.5), variance)
    fitted = k.Denoised(k.Gaussian(1.0), variance).fit(X)
    np.testing.assert_allclose(np.abs(fitted.features(Z)), np.abs(new), atol=1e-10)
    np.testing.assert_allclose(fitted(Z, X), new @ old.T, atol=1e-10)
    np.testing.assert_allclose(fitted.diagonal(Z), np.square(new).sum(axis=1), atol=1e-10)
    model = kw.MKLRegressor(k.Denoised(k.Gaussian(1.0), variance), **AS_GIVEN).fit(X, X[:, 0])
    np.testing.assert_allclose(model.combined_kernel(Z, X), new @ old.T, atol=1e-10)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [5, 60])
def test_around_a_linear_kernel_it_is_pca(rng, form, width):
    X = rng.normal(size=(50, width)) * np.arange(1, width + 1) + 100
    pca = PCA(0.8, svd_solver="full").fit(X[:40])
    scores = k.Denoised(k.Linear(), 0.8).fit(form(X[:40])).features(form(X[40:]))
    np.testing.assert_allclose(np.abs(scores), np.abs(pca.transform(X[40:])), atol=1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_linear_kernel_on_three_columns_has_rank_three(rng, dtype):
    X, rows = (rng.normal(size=(200, 3)) + 2).astype(dtype), np.arange(200)
    for kernel, A in [(k.Linear(), X), (k.Polynomial(1), X), (k.Precomputed(X @ X.T), rows)]:
        assert k.Denoised(kernel, 1.0).fit(A).features(A).shape == (200, 3)


def test_it_repairs_the_indefinite_kernel_that_an_estimator_refuses():
    X, _, y = small_problem(50)
    with pytest.raises(ValueError, match=r"Denoised\(kernel, variance=1.0\)"):
        kw.MKLClassifier(Sigmoid()).fit(X, y)
    model = kw.MKLClassifier(k.Denoised(Sigmoid(), variance=1.0), **AS_GIVEN).fit(X, y)
    centre = np.eye(50) - 1 / 50
    values, vectors = np.linalg.eigh(centre @ np.tanh(X @ X.T) @ centre)
    assert values[0] < -0.05 * values[-1]
    expected = vectors * np.maximum(values, 0) @ vectors.T
    np.testing.assert_allclose(model.combined_kernel(X), expected, atol=1e-8)


def test_a_repaired_given_matrix_scores_as_the_kernel_that_made_it():
    X, _, y = small_problem(50)
    views = kw.Views(x=X)
    computed, given = (
        kw.MKLClassifier(k.Denoised(kernel, 0.9), **AS_GIVEN, tol=1e-12)
        .fit(views[:35], y[:35])
        .decision_function(views[35:])
        for kernel in (Sigmoid(), k.Precomputed(np.tanh(X @ X.T)))
    )
    np.testing.assert_allclose(given, computed, atol=1e-8)


@pytest.mark.parametrize("landmarks", [None, 10])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (np.triu, "'rows: lookup' is not symmetric"),
        (lambda K: 1 - K, "'rows: lookup' looks like a distance matrix"),
        (lambda K: K * np.nan, "lookup' has values that are NaN"),
    ],
)
def test_it_does_not_hide_a_matrix_that_is_no_kernel(spoil, cause, landmarks):
    X, _, y = small_problem()
    kernel = k.Denoised(Lookup(spoil(rbf_kernel(X))), 1.0)
    model = kw.MKLClassifier(kernel, standardize=False, landmarks=landmarks)
    with pytest.raises(ValueError, match=cause):
        model.fit(kw.Views(rows=np.arange(30)[:, None]), y)


@pytest.mark.parametrize("kernel", [k.Gaussian(), k.Linear(), k.Linear() * k.Gaussian(columns=0)])
def test_sample_weights_act_as_deleting_and_repeating_rows(rng, kernel):
    X, y, _ = small_problem(40)
    weights = rng.integers(0, 4, size=40)
    model = kw.MKLRegressor([k.Denoised(kernel, 0.7), k.Gaussian(1.0)], p=2, tol=1e-12)
    weighted = clone(model).fit(X, y, sample_weight=weights)
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(weighted.weights_, repeated.weights_, atol=1e-5)
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-5)


def test_keeping_everything_changes_no_prediction_even_where_a_view_is_absent():
    X, _, y = small_problem(60)
    first = np.where(np.arange(60)[:, None] % 5, X[:, :2], np.nan)
    views = kw.Views(first=first, second=X[:, 2:])
    whole, denoised = (
        kw.MKLClassifier(k.per_view(kernel), missing="impute", p=2, tol=1e-12)
        .fit(views[:40], y[:40])
        .decision_function(views[40:])
        for kernel in (k.Gaussian(), k.Denoised(k.Gaussian(), 1.0))
    )
    np.testing.assert_allclose(denoised, whole, atol=1e-6)


def test_components_of_equal_variance_are_kept_together():
    corners = np.eye(4).repeat(3, axis=0)
    assert k.Denoised(k.Linear(), 0.5).fit(corners).features(corners).shape == (12, 3)


def test_a_constant_kernel_gets_no_weight():
    X, _, y = small_problem()
    X[:, 0] = 3.0
    kernels = k.per_column([k.Denoised(k.Gaussian(), 0.9), k.Denoised(k.Linear(), 0.9)])
    weights = kw.MKLClassifier(kernels, p=2).fit(X, y).weights_
    assert not weights[:2].any()
    assert weights[2:].all()


def test_it_selects_its_input_and_is_named_and_searched_like_any_kernel(rng):
    X, _, y = small_problem()
    views = kw.Views(genes=X, other=rng.normal(size=(30, 2)))
    inside = kw.MKLClassifier(k.Denoised(k.Gaussian(view="genes"), 0.5)).fit(views, y)
    outside = kw.MKLClassifier(k.Denoised(k.Gaussian(), 0.9, view="genes"))
    outside.set_params(kernels__variance=0.5).fit(views, y)
    assert inside.kernel_names_ == ["genes: denoised(gaussian(width=1.73), variance=0.5)"]
    np.testing.assert_allclose(outside.decision_function(views), inside.decision_function(views))


def test_a_saved_model_holds_the_kept_components_and_one_copy_of_the_rows(rng, tmp_path):
    X = rng.normal(size=(400, 20))
    kernels = k.per_column(k.Denoised(k.Gaussian(), 0.6))
    model = kw.MKLClassifier(kernels, p=2).fit(X, X[:, 0] > 0)
    expected, Z = model.decision_function(X), X.copy()
    X[:] = 0
    kw.save(model, tmp_path / "model.kw")
    np.testing.assert_array_equal(kw.load(tmp_path / "model.kw").decision_function(Z), expected)
    assert (tmp_path / "model.kw").stat().st_size < 5 * X.nbytes


@pytest.mark.parametrize("kernel", [k.Gaussian(), Sigmoid()])
def test_landmarks_approximate_the_exact_components(kernel):
    X, y, _ = small_problem(500)
    model = kw.MKLRegressor(k.Denoised(kernel, 0.9), loss="squared", random_state=0, **AS_GIVEN)
    exact = model.fit(X, y).combined_kernel(X)
    rough = model.set_params(landmarks=200).fit(X, y).combined_kernel(X)
    assert model.result_.approximate
    assert np.linalg.norm(rough - exact) < 0.15 * np.linalg.norm(exact)


def test_many_rows_need_landmarks_or_thin_features_and_then_no_square_matrix():
    X, y, _ = small_problem(30_000)
    model = kw.MKLRegressor(k.Denoised(k.Gaussian(), 0.99), loss="squared", max_memory="50MB")
    with pytest.raises(ValueError, match=r"30,000 rows need .* landmarks"):
        model.fit(X, y)
    assert model.set_params(landmarks=60, random_state=0).fit(X, y).score(X, y) > 0.7
    model.set_params(kernels=k.Denoised(k.Linear(), 1.0), landmarks=None)
    assert model.fit(X, X[:, 0]).score(X, X[:, 0]) > 0.999


def test_a_one_class_model_refuses_it_before_looking_at_the_data():
    with pytest.raises(ValueError, match=r"Denoised.*origin"):
        kw.MKLOneClass({"all": k.per_view(k.Denoised(k.Gaussian(), 0.9))}).fit(None)


@pytest.mark.parametrize("variance", [0, 90, -0.5, np.nan, "auto", True])
def test_the_variance_must_be_a_share(variance):
    with pytest.raises(ValueError, match="share above 0 and at most 1"):
        k.Denoised(k.Linear(), variance)


def test_misuse_is_met_with_the_way_out():
    with pytest.raises(TypeError, match=r"per_view\(Denoised"):
        k.Denoised(k.per_view(k.Linear()), 0.9)
    with pytest.raises(TypeError, match="Precomputed"):
        k.Denoised(cdist(np.eye(3), np.eye(3)), 0.9)
    with pytest.raises(ValueError, match=r"fit\(A\)"):
        k.Denoised(k.Linear(), 0.9)(np.eye(3), np.eye(3))
