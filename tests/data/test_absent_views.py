import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.svm import SVR

import kernelweave as kw
from kernelweave import kernels as k
from tests.oracles import small_problem

N, TRAIN, TEST = 60, np.arange(45), np.arange(45, 60)
A, Y, _ = small_problem(N)
B = np.c_[Y, -Y] + np.random.default_rng(1).normal(size=(N, 2)) + 1
WEIGHTS = np.random.default_rng(2).integers(1, 4, len(TRAIN))
WORDS = ["".join(word) for word in np.random.default_rng(3).choice(list("ABC"), (N, 12))]
IDS = np.array([f"s{row}" for row in range(N)])
ON_A, ON_B = (np.exp(-cdist(X, X, "sqeuclidean") / 2) for X in (A, B))
ABSENT = {
    "in training": (np.arange(N) % 5 == 0) & (np.arange(N) < 45),
    "in both": np.arange(N) % 5 == 0,
    "for some new rows": np.arange(N) > 52,
    "for all new rows": np.arange(N) >= 45,
}
pytestmark = pytest.mark.filterwarnings("ignore:All of these samples lack")


def at_the_mean(K, absent):
    """Each absent sample's feature vector, replaced by the weighted mean of the training ones."""
    shares = np.zeros(N)
    shares[TRAIN] = WEIGHTS * ~absent[TRAIN]
    mixing = np.where(absent[:, None], shares / shares.sum(), np.eye(N))
    return mixing @ K @ mixing.T


def without(absent, form=np.asarray):
    words = [None if gone else word for gone, word in zip(absent, WORDS, strict=True)]
    b = form(np.where(absent[:, None], np.nan, B))
    return kw.Views(a=pd.DataFrame(A, IDS), b=b, words=words)


def fitted(kernel, X, **options):
    options = {"standardize": False, "normalize": None, "tol": 1e-10, **options}
    kernels = [kernel, k.Gaussian(1.0, view="a")]
    model = kw.MKLRegressor(kernels, weighting=[1, 1], scale_target=False, missing="impute")
    return model.set_params(**options).fit(X[TRAIN], Y[TRAIN], WEIGHTS)


def require_to_use(expected, model, X):
    expected = expected + ON_A
    np.testing.assert_allclose(model.combined_kernel(X), expected, atol=1e-9)
    oracle = SVR(kernel="precomputed", tol=1e-9).fit(expected[:45, :45], Y[TRAIN], WEIGHTS)
    np.testing.assert_allclose(
        model.predict(X[TEST]), oracle.predict(expected[45:, :45]), atol=1e-4
    )


@pytest.mark.parametrize("when", ABSENT)
@pytest.mark.parametrize(
    ("kernel", "matrix"),
    [
        (k.Gaussian(1.0, view="b"), ON_B),
        (k.Linear(view="b"), B @ B.T),
        (k.Cosine(view="b"), cosine_similarity(B)),
        (k.Gaussian(1.0, view="b") * k.Linear(view="b"), ON_B * (B @ B.T)),
        (k.Spectrum(2, view="words"), k.Spectrum(2)(WORDS, WORDS)),
        (k.WeightedDegree(view="words"), k.WeightedDegree()(WORDS, WORDS)),
    ],
    ids=["gaussian", "linear", "cosine", "product", "spectrum", "degree"],
)
def test_a_sample_without_a_view_is_at_the_training_mean_in_feature_space(kernel, matrix, when):
    X = without(ABSENT[when])
    require_to_use(at_the_mean(matrix, ABSENT[when]), fitted(kernel, X), X)


@pytest.mark.parametrize("when", ABSENT)
def test_the_same_holds_for_sparse_views_products_of_views_and_unit_diagonals(when):
    absent = ABSENT[when]
    X, cosines = without(absent, sparse.csr_array), at_the_mean(cosine_similarity(B), absent)
    require_to_use(cosines, fitted(k.Cosine(view="b"), X), X)
    require_to_use(cosines, fitted(k.Linear(view="b"), X, normalize="diagonal"), X)
    product = k.Gaussian(1.0, view="a") * k.Gaussian(1.0, view="b")
    require_to_use(ON_A * at_the_mean(ON_B, absent), fitted(product, X), X)


@pytest.mark.parametrize("when", ABSENT)
def test_a_sample_that_a_given_matrix_lacks_is_placed_likewise(when):
    absent, X = ABSENT[when], without(np.zeros(N, dtype=bool))
    kernel = k.Precomputed(ON_B[~absent][:, ~absent], IDS[~absent])
    require_to_use(at_the_mean(ON_B, absent), fitted(kernel, X), X)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "options",
    [{}, {"landmarks": 10, "random_state": 0}, {"max_memory": 20_000}, {"covariates": "b"}],
    ids=str,
)
def test_leaving_a_view_out_is_the_same_as_empty_rows_alone_or_in_a_batch(options, form):
    kernels = [k.per_view([k.Gaussian(), k.Linear()]), k.Denoised(k.Laplacian(view="b"), 0.9)]
    b = form(np.where(ABSENT["for all new rows"][:, None], np.nan, B))
    X, model = kw.Views(a=A, b=b), kw.MKLRegressor(kernels, p=2, missing="impute")
    if "max_memory" in options:
        model.set_params(kernels=kernels[:1])
    model.set_params(**options).fit(X[TRAIN], Y[TRAIN])
    expected = model.predict(X)[TEST]
    np.testing.assert_allclose(model.predict(kw.Views(a=A[TEST])), expected)
    np.testing.assert_allclose(model.predict(kw.Views(a=A[-1:])), expected[-1:])
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict(X)[TEST], expected)


@pytest.mark.parametrize("empty", [None, np.nan])
def test_strings_may_be_absent_from_a_single_new_row(empty):
    X = without(ABSENT["for all new rows"])
    model = fitted(k.Spectrum(2, view="words"), X)
    alone = kw.Views(a=A[-1:], b=B[-1:], words=[empty])
    np.testing.assert_allclose(model.predict(alone), model.predict(X)[-1:])


def test_a_width_is_learnt_from_the_rows_that_have_the_view():
    absent = ABSENT["in training"]
    model = fitted(k.Gaussian(view="b"), without(absent))
    width = k.Gaussian().fit(B[TRAIN][~absent[TRAIN]], WEIGHTS[~absent[TRAIN]]).width
    assert model.kernel_names_[0] == f"b: gaussian(width={width:.3g})"


def test_many_rows_in_tiles_agree_with_the_whole_matrix(rng):
    b, absent = rng.normal(size=(600, 2)), rng.random(600) < 0.2
    X = kw.Views(a=b[:, 0], b=np.where(absent[:, None], np.nan, b))
    model = kw.MKLOneClass(k.Gaussian(1.0, view="b"), missing="impute", standardize=False).fit(X)
    mixing = np.where(absent[:, None], ~absent / (~absent).sum(), np.eye(600))
    expected = mixing @ np.exp(-cdist(b, b, "sqeuclidean") / 2) @ mixing.T
    np.testing.assert_allclose(model.combined_kernel(X), expected / expected.trace())


def test_a_view_that_no_training_row_has_gets_no_weight():
    X = kw.Views(a=A, b=np.where(np.arange(N)[:, None] < 45, np.nan, B))
    model = kw.MKLRegressor(k.per_view(k.Gaussian()), missing="impute").fit(X[TRAIN], Y[TRAIN])
    assert model.weights_.tolist() == [1, 0]


def test_by_default_an_absent_view_is_an_error_that_names_it_and_the_rows():
    X = kw.Views(a=pd.DataFrame(A, IDS), b=pd.DataFrame(B, IDS)[~ABSENT["in both"]])
    with pytest.raises(ValueError, match=r"'b' is absent.*'s0', 's5'.* 7 more.*missing='impute'"):
        kw.MKLRegressor().fit(X, Y)
    with pytest.raises(ValueError, match=r"lacks the views 'b'.*missing='impute'"):
        kw.MKLRegressor().fit(kw.Views(a=A, b=B), Y).predict(kw.Views(a=A))


@pytest.mark.parametrize("kernel", [k.Gaussian(), k.Cosine(), k.Tanimoto(), k.Linear()], ids=repr)
@pytest.mark.parametrize("missing", ["error", "impute"])
def test_an_all_zero_sparse_row_is_zeros_and_not_absent(kernel, missing):
    b = np.where(ABSENT["in both"][:, None], 0, B)
    options = {"missing": missing, "standardize": False, "normalize": "diagonal", "tol": 1e-10}
    model = kw.MKLRegressor(k.per_view(kernel), p=2, **options)
    X, dense = kw.Views(a=A, b=sparse.csr_array(b)), kw.Views(a=A, b=b)
    np.testing.assert_allclose(model.fit(X, Y).predict(X), model.fit(dense, Y).predict(dense))


def test_predicting_without_a_view_warns_with_its_share_of_the_weight():
    kernels = k.per_view([k.Gaussian(), k.Linear()])
    model = kw.MKLRegressor(kernels, weighting=[1, 2, 3, 4], missing="impute")
    model.fit(kw.Views(a=A, b=B), Y)
    with pytest.warns(UserWarning, match=r"view 'b'.* 70% of the weight.*refit without"):
        model.predict(kw.Views(a=A))
    with warnings.catch_warnings(action="error"):
        model.predict(kw.Views(a=A, b=np.where(ABSENT["in both"][:, None], np.nan, B)))


def test_predicting_ids_that_a_matrix_lacks_warns_too():
    model = fitted(k.Precomputed(ON_B, IDS), without(np.zeros(N, dtype=bool)))
    with pytest.warns(UserWarning, match=r"Precomputed.* 50% of the weight"):
        model.predict(kw.Views(a=pd.DataFrame(A, np.char.upper(IDS)), b=B, words=WORDS))


def test_a_cohort_without_proteins_is_predicted_by_imputing_and_by_a_refit(datasets):
    (X, y), (X_test, y_test) = datasets.load("breast_tcga"), datasets.load("breast_tcga_test")
    model = kw.MKLClassifier(missing="impute").fit(X, y)
    with pytest.warns(UserWarning, match=r"'protein', which carried \d+% of the weight"):
        imputed = model.score(X_test, y_test)
    refit = kw.MKLClassifier().fit(X[["mrna", "mirna"]], y).score(X_test, y_test)
    assert min(imputed, refit) > 0.9
