"""Long sums and products, and how kernels print."""

import math
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pytest

import kernelweave as kw
from kernelweave import kernels as k

X = np.random.default_rng(0).normal(size=(12, 3))


@dataclass(frozen=True)
class Weighted(k.Kernel):
    weights: object = None


@pytest.mark.parametrize("add", [sum, lambda terms: reduce(lambda total, k: k + total, terms)])
def test_a_sum_of_more_kernels_than_python_has_stack_frames(add):
    terms = [k.Gaussian(width=width) for width in np.linspace(0.5, 5, 1500)]
    assert np.allclose(add(terms)(X, X), sum(term(X, X) for term in terms))


def test_a_long_product_is_the_product_of_its_factors():
    product = math.prod([k.Gaussian(width=40.0)] * 1600)
    assert np.allclose(product(X, X), k.Gaussian(width=1.0)(X, X))


def test_a_long_sum_keeps_its_order_and_is_fitted_and_saved(tmp_path):
    terms = [k.Gaussian(width=float(width)) for width in range(1, 301)]
    assert repr(sum(terms)) == " + ".join(map(repr, terms))
    model = kw.MKLRegressor([sum(terms), k.Linear()]).fit(X, X[:, 0] ** 2)
    kw.save(model, tmp_path / "model.kw")
    assert np.allclose(kw.load(tmp_path / "model.kw").predict(X), model.predict(X))


def test_a_sum_with_its_own_columns_does_not_lend_them_to_the_next_term():
    narrow = replace(k.Linear() + k.Linear() + k.Linear(), columns=[0])
    assert np.allclose((narrow + k.Linear())(X, X), 3 * np.outer(X[:, 0], X[:, 0]) + X @ X.T)


@pytest.mark.parametrize(
    "typed",
    [
        "Gaussian()",
        "Gaussian(width=1.0, view='mrna')",
        "Denoised(Linear(columns=('age',)), variance=0.9)",
        "2.0 * (Linear() + Cosine()) * Gaussian()",
        "per_column(Gaussian(stretch=2.0))",
        "per_view([Linear(), per_band(Gaussian(), components=3)])",
        "per_pair(Linear())",
        "per_position(WeightedDegree(), window=2)",
        "per_scale(Wavelet())",
    ],
)
def test_kernels_and_families_print_as_they_are_typed(typed):
    assert repr(eval(typed, dict(vars(k)))) == typed


def test_long_lists_are_cut_short_and_arrays_are_shown():
    assert repr(k.Linear(columns=range(500))) == "Linear(columns=<0 and 499 more>)"
    assert repr(k.per_group(k.Linear(), {"a": [0]})) == "per_group(Linear(), <1 groups>)"
    assert repr(Weighted(np.ones(2), view="a")) == "Weighted(weights=array([1., 1.]), view='a')"
