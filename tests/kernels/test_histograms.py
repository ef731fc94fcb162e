import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel, chi2_kernel

import kernelweave as kw
from kernelweave import kernels as k


def tanimoto(x, z):
    return x @ z / (x @ x + z @ z - x @ z) if x.any() or z.any() else 1.0


NAIVE = {
    k.ChiSquared(7.0): lambda A, B: chi2_kernel(A, B, gamma=1 / 7),
    k.Intersection(): lambda A, B: np.minimum(A[:, None], B).sum(axis=2),
    k.Tanimoto(): lambda A, B: cdist(A, B, tanimoto),
}
FORMS = [np.asarray, sparse.csr_array, sparse.csc_matrix, lambda A: A.astype(np.uint8)]


@pytest.fixture
def counts(rng):
    counts = rng.integers(0, 200, (40, 9)) * (rng.random((40, 9)) < 0.4) * 1.0
    counts[[3, 30]] = 0
    return counts


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kernel", NAIVE, ids=repr)
def test_values_are_the_naive_ones_on_dense_sparse_and_small_integer_input(kernel, form, counts):
    A, B = counts[:25], counts[25:]
    np.testing.assert_allclose(kernel(form(A), form(B)), NAIVE[kernel](A, B), atol=1e-12)
    np.testing.assert_allclose(kernel(form(A), B), NAIVE[kernel](A, B), atol=1e-12)
    np.testing.assert_allclose(kernel.diagonal(form(A)), NAIVE[kernel](A, A).diagonal())


def test_tanimoto_on_bits_is_jaccards_index(counts):
    bits = counts > 0
    np.testing.assert_allclose(k.Tanimoto()(bits, bits), 1 - cdist(bits, bits, "jaccard"))


@pytest.mark.parametrize("form", FORMS[:2])
def test_the_default_width_is_the_mean_distance_with_weights_as_repeats(form, counts, rng):
    weights = rng.integers(1, 4, len(counts))
    expected = -additive_chi2_kernel(counts.repeat(weights, axis=0)).mean()
    assert k.ChiSquared().fit(form(counts), weights).width == pytest.approx(expected)


def test_the_width_of_many_rows_comes_near_from_a_part_of_them(rng):
    X = rng.random((3000, 2))
    assert k.ChiSquared().fit(X).width == pytest.approx(-additive_chi2_kernel(X).mean(), rel=0.03)


@pytest.mark.parametrize("kernel", NAIVE, ids=repr)
def test_an_estimator_passes_the_counts_unscaled(kernel, counts):
    model = kw.MKLRegressor(kernel, normalize=None).fit(counts, counts[:, 0])
    np.testing.assert_allclose(model.combined_kernel(counts), NAIVE[kernel](counts, counts))


@pytest.mark.parametrize("kernel", [k.ChiSquared(), k.Intersection(), k.Tanimoto()], ids=repr)
def test_a_sparse_view_is_never_made_dense(kernel, monkeypatch):
    X = sparse.random_array((30, 5000), density=0.02, random_state=0, format="csr")

    def narrow_only(self, *args, original=sparse.csr_array.toarray, **options):
        assert self.shape[1] < 5000
        return original(self, *args, **options)

    monkeypatch.setattr(sparse.csr_array, "toarray", narrow_only)
    y = np.arange(30) % 2
    assert kw.MKLClassifier(kernel, C=100).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("kernel", [k.ChiSquared(view="logs"), k.Intersection(view="logs")])
def test_negative_values_are_refused_with_the_view_named(kernel, counts):
    X = kw.Views(counts=counts, logs=counts - 1)
    with pytest.raises(ValueError, match=r"logs/x0.*at least 0.*-1\.0"):
        kw.MKLRegressor(kernel).fit(X, counts[:, 0])
