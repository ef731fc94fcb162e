import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import kernelweave as kw
from kernelweave import kernels as k


def summed(kernels, X, y, **settings):
    model = kw.MKLRegressor(kernels, p=np.inf, normalize=None, **settings).fit(X, y)
    return model.kernel_names_, model.combined_kernel(X)


@pytest.mark.parametrize("standardize", [True, False])
def test_each_pair_of_columns_is_the_product_of_their_own_fitted_kernels(rng, standardize):
    X = rng.normal(size=(30, 3)) * [1, 5, 0.2]
    names, K = summed(k.per_pair(k.Gaussian()), X, X[:, 0], standardize=standardize)
    a, b, c = (rbf_kernel(column[:, None], gamma=0.5 / column.var()) for column in X.T)
    assert [name.split(":")[0] for name in names] == ["x0 × x1", "x0 × x2", "x1 × x2"]
    np.testing.assert_allclose(K, a * b + a * c + b * c, atol=1e-9)


def test_views_are_paired_whole_unless_a_family_says_otherwise(rng):
    a, b = rng.normal(size=(20, 2)), rng.normal(size=(20, 1))
    X = kw.Views(a=a, b=b)
    names, K = summed(k.per_pair(k.Linear()), X, b[:, 0], standardize=False)
    assert names == ["a × b: linear"]
    np.testing.assert_allclose(K, (a @ a.T) * (b @ b.T), atol=1e-9)
    names, _ = summed(k.per_pair(k.per_column(k.Linear())), X, b[:, 0])
    assert names == ["a/x0 × a/x1: linear", "a/x0 × b: linear", "a/x1 × b: linear"]
    names, _ = summed(k.per_pair([k.Linear(view="a"), k.Cosine()]), X, b[:, 0])
    assert names == ["a/x0 × a/x1: linear", "a/x0 × a/x1: cosine"]


def test_pairs_learn_an_interaction_that_single_columns_cannot(rng, tmp_path):
    X = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    y, single = (X.a * X.c > 0).to_numpy(), k.per_column(k.Gaussian())
    additive = kw.MKLClassifier(single).fit(X[:200], y[:200])
    paired = kw.MKLClassifier([single, k.per_pair(k.Gaussian())]).fit(X[:200], y[:200])
    assert additive.score(X[200:], y[200:]) < 0.7
    assert paired.score(X[200:], y[200:]) > 0.9
    assert paired.kernel_names_[paired.weights_.argmax()].startswith("a × c")
    kw.save(paired, tmp_path / "model.kw")
    np.testing.assert_array_equal(kw.load(tmp_path / "model.kw").predict(X), paired.predict(X))


@pytest.mark.parametrize(("width", "message"), [(1, "two or more"), (500, "124,750 pairs")])
def test_too_few_or_too_many_inputs_are_refused(rng, width, message):
    with pytest.raises(ValueError, match=message):
        kw.MKLRegressor(k.per_pair(k.Linear())).fit(rng.normal(size=(9, width)), np.arange(9))
