import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit, cross_val_score

import kernelweave as kw
from kernelweave import kernels as k
from tests.oracles import small_problem

X, Y, _ = small_problem(40)
IDS = [f"s{row}" for row in range(40)]
GRAM = np.exp(-cdist(X, X, "sqeuclidean") / 2)
SHUFFLED = np.random.default_rng(0).permutation(40)
FRAME = pd.DataFrame(GRAM, IDS, IDS)


def nested_scores(kernel, data):
    model = kw.MKLRegressor([kernel, k.Linear(columns=0)], standardize=False, tol=1e-10)
    inner = KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(model, {"C": [1, 9]}, cv=inner, error_score="raise")
    return cross_val_score(search, data, Y, cv=ShuffleSplit(2, test_size=8, random_state=0))


@pytest.mark.parametrize(
    ("kernel", "data"),
    [
        (k.Precomputed(GRAM), pd.DataFrame(X)),
        (k.Precomputed(GRAM), kw.Views(x=X)),
        (k.Precomputed(GRAM, IDS), kw.Views(x=pd.DataFrame(X, IDS))),
        (k.Precomputed(FRAME.iloc[SHUFFLED, ::-1]), pd.DataFrame(X, IDS)),
        (k.Precomputed(FRAME, columns="who"), pd.DataFrame({"x": X[:, 0], "who": IDS})),
        (k.Precomputed(GRAM[::-1, ::-1], columns=1), np.c_[X[:, 0], np.arange(40)[::-1]]),
    ],
)
def test_a_matrix_beside_other_kernels_survives_nested_splits(kernel, data):
    np.testing.assert_allclose(
        nested_scores(kernel, data), nested_scores(k.Gaussian(1.0), X), atol=1e-6
    )


@pytest.mark.parametrize(
    ("distance", "metric", "kernel"),
    [("gaussian", "euclidean", k.Gaussian()), ("exponential", "cityblock", k.Laplacian())],
)
def test_distances_take_their_width_from_the_training_rows(distance, metric, kernel, rng):
    weights, table = rng.integers(0, 3, 25), pd.DataFrame(X)
    predictions = [
        kw.MKLRegressor(one, standardize=False, tol=1e-10)
        .fit(table[:25], Y[:25], weights)
        .predict(table[25:])
        for one in (kernel, k.Precomputed(cdist(X, X, metric), distance=distance))
    ]
    np.testing.assert_allclose(*predictions, atol=1e-6)


def test_cloning_and_setting_parameters_do_not_copy_the_matrix():
    model = kw.MKLRegressor({"given": k.Precomputed(GRAM, IDS, "gaussian")})
    assert clone(model).set_params(kernels__given__width=2).kernels["given"].matrix is GRAM
    assert "Precomputed(<40 samples>, distance='gaussian')" in repr(model)


def test_kernels_are_equal_only_if_their_matrices_are():
    assert k.Precomputed(GRAM) == k.Precomputed(GRAM.copy())
    assert k.Precomputed(GRAM) != k.Precomputed(2 * GRAM)


def test_x_needs_no_columns_and_the_diagonal_is_known_for_new_rows():
    samples, gram = pd.DataFrame(index=IDS), X @ X.T + 1
    model = kw.MKLRegressor(k.Precomputed(gram, IDS), normalize="diagonal")
    model.fit(samples[:30], Y[:30])
    norms = np.sqrt(gram.diagonal())
    np.testing.assert_allclose(model.combined_kernel(samples), gram / np.outer(norms, norms))
    assert model.kernel_names_ == ["precomputed"]


def test_a_family_ranges_over_the_columns_of_the_other_factor():
    model = kw.MKLRegressor(k.per_column(k.Precomputed(GRAM) * k.Linear()))
    model.fit(pd.DataFrame(X, columns=list("abc")), Y)
    assert model.kernel_names_ == [f"{name}: precomputed * linear" for name in "abc"]


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (k.Precomputed(GRAM - 0.3, IDS), "not positive semi-definite.*Denoised"),
        (k.Precomputed(np.tril(GRAM), IDS), "not symmetric"),
        (k.Precomputed(cdist(X, X), IDS), "looks like a distance matrix"),
        (k.Precomputed(GRAM, IDS, "exponential"), "0 on the diagonal"),
        (k.Precomputed(-cdist(X, X), IDS, "gaussian"), "Distances are at least 0"),
        (k.Precomputed(FRAME.mask(GRAM[2, 5] == FRAME)), "NaN or infinity.*'s2', 's5'"),
        (k.Precomputed(GRAM), "no row for the samples 's0'.*ids=X.index"),
        (k.Precomputed(FRAME.iloc[1:, 1:]), "no row for the samples 's0';.*missing='impute'"),
        (k.Precomputed(FRAME, columns=[0, 1]), "one column of IDs"),
    ],
)
def test_a_faulty_matrix_is_named_with_its_repair(kernel, message):
    with pytest.raises(ValueError, match=f"precomputed.*{message}"):
        kw.MKLRegressor(kernel).fit(pd.DataFrame(X, IDS), Y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((GRAM[:5],), r"square.*\(5, 40\)"),
        ((GRAM, IDS[:3]), "3 IDs for a matrix of 40"),
        ((GRAM, ["a"] * 40), "duplicate IDs: 'a'"),
        ((FRAME, IDS[::-1]), "another order"),
        ((FRAME.rename(columns={"s3": "S3"}),), "no columns for 's3'"),
        (([["a"]],), "must hold numbers"),
        ((GRAM, None, "euclidean"), "distance must be"),
        ((GRAM, None, None, 1.0), "width is for distances"),
    ],
)
def test_faulty_arguments_are_refused_at_once(arguments, message):
    with pytest.raises(ValueError, match=message):
        k.Precomputed(*arguments)


def test_a_plain_array_cannot_be_looked_up():
    with pytest.raises(ValueError, match="Views or as a DataFrame"):
        kw.MKLRegressor(k.Precomputed(GRAM)).fit(X, Y)
