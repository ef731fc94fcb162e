"""Options that meet seldom."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import kernelweave as kw
from kernelweave import kernels as k
from tests.oracles import small_problem

X, Y, SIGNS = small_problem(60)
GRAMS = [k.Gaussian(width)(X, X) for width in (1.0, 3.0)]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("covariates", [None, -1])
@pytest.mark.parametrize("level", [0.1, 0.3, 37.1])
def test_empty_cells_do_not_make_a_constant_column_informative(level, covariates, form):
    model = kw.MKLRegressor("linear", missing="impute", covariates=covariates)
    model.fit(form(np.c_[X, np.where(np.median(Y) < Y, np.nan, level)]), Y)
    same, other = (model.predict(form(np.c_[X, np.full(60, x)])) for x in (level, level + 1))
    np.testing.assert_array_equal(same, other)


@pytest.mark.parametrize("kernel", [k.Spectrum(4), k.WeightedDegree()])
def test_the_combined_kernel_counts_words_that_training_lacked(kernel, rng):
    words = ["".join(letters) for letters in rng.choice(list("ACGT"), (30, 8))]
    model = kw.MKLClassifier(kernel, normalize=None).fit(words[:20], np.arange(20) % 2)
    np.testing.assert_allclose(model.combined_kernel(words[20:]), kernel(words[20:], words[20:]))


def test_given_matrices_with_more_landmarks_than_support_vectors_predict():
    options = {"epsilon": 1.5, "landmarks": 50, "random_state": 0, "tol": 1e-10}
    given = kw.MKLRegressor("precomputed", **options).fit(GRAMS, Y)
    computed = kw.MKLRegressor([k.Gaussian(1.0), k.Gaussian(3.0)], standardize=False, **options)
    np.testing.assert_allclose(given.predict(GRAMS), computed.fit(X, Y).predict(X), atol=1e-4)


def test_given_matrices_with_landmarks_explain_why_they_have_no_combined_kernel():
    model = kw.MKLClassifier("precomputed", landmarks=20, random_state=0).fit(GRAMS, SIGNS)
    with pytest.raises(ValueError, match="Refit without landmarks"):
        model.combined_kernel(GRAMS)


@pytest.mark.filterwarnings("ignore:All of these samples lack")
def test_memory_does_not_grow_with_the_rows_that_lack_a_wide_sparse_view():
    wide = sparse.random(60, 20_000, 0.05, format="csr", random_state=0)
    model = kw.MKLClassifier("linear", p=2, missing="impute").fit(kw.Views(a=X, b=wide), SIGNS)
    peaks = []
    for repeats in (4, 12):
        tracemalloc.start()
        model.predict(kw.Views(a=np.tile(X, (repeats, 1))))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize(
    ("validation", "message"),
    [(range(35, 60), "both trains and validates on the rows 35"), (range(40, 70), "the 60 rows")],
)
def test_a_split_that_overlaps_or_overruns_is_refused(validation, message):
    with pytest.raises(ValueError, match=message):
        kw.MKLRegressorCV(k.Gaussian(), cv=[(range(40), validation)]).fit(X, Y)


def test_a_path_refuses_a_p_for_each_problem():
    model = kw.MKFDA(k.Gaussian(), share_weights=False, p=[1, 2, 3])
    with pytest.raises(ValueError, match="one p for all problems"):
        kw.regularization_path(model, X, np.arange(60) % 3)
