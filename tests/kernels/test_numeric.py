import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise

import kernelweave as kw
from kernelweave import kernels as k
from tests.oracles import KERNELS, naive_kernels, small_problem

X, Y, _ = small_problem(40)
NAIVE = {
    k.Linear(): pairwise.linear_kernel,
    k.Polynomial(3, 0.5): lambda A, B: (A @ B.T + 0.5) ** 3,
    k.Gaussian(2.0, stretch=0.5): lambda A, B: pairwise.rbf_kernel(A, B, gamma=0.5),
    k.Laplacian(4.0): lambda A, B: pairwise.laplacian_kernel(A, B, gamma=0.25),
    k.Cosine(): pairwise.cosine_similarity,
    2 * k.Linear(columns=0) + k.Linear(columns=[1, 2]) * k.Cosine(): lambda A, B: (
        2 * A[:, :1] @ B[:, :1].T + A[:, 1:] @ B[:, 1:].T * pairwise.cosine_similarity(A, B)
    ),
    sum(k.Linear(columns=c) for c in range(3)) * np.float64(3): lambda A, B: 3 * A @ B.T,
}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", NAIVE, ids=lambda kernel: kernel._describe())
def test_values_are_the_naive_ones_alone_and_in_an_estimator(kernel, form):
    A, B, expected = form(X[:30]), form(X[30:]), NAIVE[kernel](X[:30], X[30:])
    np.testing.assert_allclose(kernel(A, B), expected)
    np.testing.assert_allclose(kernel.diagonal(A), NAIVE[kernel](X, X).diagonal()[:30])
    if (features := kernel.features(form(X))) is not None:
        np.testing.assert_allclose(pairwise.linear_kernel(features[:30], features[30:]), expected)
    model = kw.MKLRegressor(kernel, standardize=False, normalize=None).fit(A, Y[:30])
    np.testing.assert_allclose(model.combined_kernel(A, B), expected)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_default_widths_are_mean_distances_with_weights_as_repeats(form, rng):
    weights = rng.integers(1, 4, len(X))
    repeated = X.repeat(weights, axis=0)
    gaussian, laplacian = (one.fit(form(X), weights) for one in (k.Gaussian(), k.Laplacian()))
    assert 2 * gaussian.width**2 == pytest.approx(cdist(repeated, repeated, "sqeuclidean").mean())
    assert laplacian.width == pytest.approx(cdist(repeated, repeated, "cityblock").mean())


def test_distances_far_from_the_origin_keep_their_precision():
    np.testing.assert_allclose(k.Gaussian(1.0)(X + 1e8, X + 1e8), naive_kernels(X, X)[0], atol=1e-6)


@pytest.mark.parametrize("normalize", ["variance", "trace", "diagonal", None])
def test_scaling_and_normalising_use_the_weighted_training_rows_alone(normalize, rng):
    weights = rng.integers(0, 3, 30)
    repeated = X[:30].repeat(weights, axis=0)
    scaled, known = ((A - repeated.mean(axis=0)) / repeated.std(axis=0) for A in (X, repeated))
    expected = np.zeros((40, 40))
    for d, K, training in zip(
        range(1, 7), naive_kernels(scaled, scaled), naive_kernels(known, known), strict=True
    ):
        divisors = {
            "variance": training.diagonal().mean() - training.mean(),
            "trace": training.trace(),
            "diagonal": np.sqrt(np.outer(K.diagonal(), K.diagonal())),
        }
        expected += d * K / divisors.get(normalize, 1)
    model = kw.MKLRegressor(KERNELS, weighting=range(1, 7), normalize=normalize)
    model.fit(X[:30], Y[:30], weights)
    np.testing.assert_allclose(model.combined_kernel(X), expected)


@pytest.mark.parametrize(
    "columns",
    [
        ["a", "c"],
        [0, -1],
        ("a", 2),
        {"c", "a"},
        range(0, 3, 2),
        np.array([0, 2]),
        np.array(["a", "c"]),
        pd.Index(["a", "c"]),
        [True, False, True],
    ],
)
def test_every_way_of_giving_columns_selects_the_same(columns):
    views = kw.Views(other=X, table=pd.DataFrame(X**2, columns=list("abc")))
    kernel = k.Linear(view="table", columns=columns)
    model = kw.MKLRegressor(kernel, standardize=False, normalize=None).fit(views, Y)
    np.testing.assert_allclose(model.combined_kernel(views), X[:, ::2] ** 2 @ X[:, ::2].T ** 2)
    assert model.kernel_names_ == ["table/a, table/c: linear"]


def test_a_kernel_is_an_immutable_value():
    kernel = k.Gaussian(columns=[0, 1])
    assert kernel.fit(X).width > 0
    assert {kernel} == {k.Gaussian(columns=(0, 1))} != {k.Laplacian(columns=(0, 1))}
    with pytest.raises(dataclasses.FrozenInstanceError):
        kernel.width = 2.0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: k.Gaussian(0), "width of Gaussian must be a positive number"),
        (lambda: k.Gaussian(np.nan), "width of Gaussian"),
        (lambda: k.Gaussian(1e-200)(X, X), "width of Gaussian"),
        (lambda: k.Laplacian("genes"), "width of Laplacian.*'genes'"),
        (lambda: k.Polynomial(2.5), "degree of Polynomial"),
        (lambda: k.Polynomial(10**9), "at most 100"),
        (lambda: k.Polynomial(offset=-1), "offset of Polynomial"),
        (lambda: -1 * k.Linear(), "at least 0"),
        (lambda: k.Linear(view=0), "name of a view"),
        (lambda: k.Linear(columns=[]), "columns is empty"),
        (lambda: k.Linear(columns=slice(2)), r"range\(5\)"),
        (lambda: k.Linear(columns=[0.5]), "integer positions or string names"),
        (lambda: k.Gaussian()(X, X), "has no width"),
    ],
)
def test_invalid_parameters_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("kernel", "data", "message"),
    [
        (k.Linear(columns=3), X, "no column 3: X has 3 columns"),
        (k.Linear(columns="age"), X, "no column 'age'.*no column names"),
        (k.Linear(columns="Age"), pd.DataFrame({"age": Y}), "Did you mean 'age'"),
        (k.Linear(view="genes"), X, "no view 'genes'.*single table"),
        (k.Linear(columns="y"), kw.Views(a=pd.Series(Y, name="y"), y=pd.Series(Y)), "with view="),
    ],
)
def test_an_unknown_view_or_column_is_named(kernel, data, message):
    with pytest.raises(ValueError, match=message):
        kw.MKLRegressor(kernel).fit(data, Y)
