from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import kernelweave as kw
from kernelweave import kernels as k
from tests.kernels import users_kernels as own
from tests.oracles import small_problem

X, Y, _ = small_problem(40)
VIEWS = kw.Views(first=X[:, :1], rest=X[:, 1:])


def predictions(kernels, data=VIEWS, **options):
    return kw.MKLRegressor(kernels, tol=1e-10, **options).fit(data[:30], Y[:30]).predict(data[30:])


@pytest.mark.parametrize(
    "options", [{}, {"normalize": "diagonal"}, {"landmarks": 8, "random_state": 0}], ids=str
)
@pytest.mark.parametrize(
    ("kernel", "built_in"),
    [
        (own.AsDataclass(), k.Gaussian()),
        (own.AsPlainClass(), k.Gaussian()),
        (own.AsPlainSubclass(), k.Gaussian()),
        (own.AsChangedBuiltIn(), k.Gaussian(1.0)),
        (own.bell, k.Gaussian(1.0)),
        (partial(own.bell, width=2.0), k.Gaussian(2.0)),
        (own.AsDataclass() * k.Linear(), k.Gaussian() * k.Linear()),
    ],
)
def test_a_users_kernel_predicts_as_the_built_in_one_and_is_left_unchanged(
    kernel, built_in, options
):
    found = predictions(k.per_view(kernel), **options)
    np.testing.assert_allclose(found, predictions(k.per_view(built_in), **options), atol=1e-5)
    assert getattr(kernel, "width", 1.0) == 1.0


def test_a_plain_class_may_say_what_it_reads():
    kernel = own.AsPlainClass()
    kernel.view, kernel.reads = "rest", "raw"
    expected = predictions(k.Gaussian(view="rest"), standardize=False)
    np.testing.assert_allclose(predictions(kernel), expected, atol=1e-6)


@pytest.mark.parametrize("wrap", [list, lambda bags: kw.Views(bags=bags)])
def test_a_kernel_on_objects_receives_them(wrap):
    bags = [own.Bag(frozenset(np.flatnonzero(row > 0).tolist())) for row in X]
    expected = predictions(k.Linear(), (X > 0) * 1.0, standardize=False)
    np.testing.assert_allclose(predictions(own.shared_items, wrap(bags)), expected, atol=1e-6)


@pytest.mark.parametrize("length", [lambda row: 3, lambda row: 1 + row % 4], ids=["even", "ragged"])
def test_samples_may_be_arrays_such_as_point_clouds(length, rng):
    clouds = kw.Views(clouds=[rng.normal(size=(length(row), 2)) for row in range(40)])
    centres = np.array([cloud.mean(axis=0) for cloud in clouds["clouds"]])

    def between_centres(A, B):
        return own.bell(*([cloud.mean(axis=0) for cloud in side] for side in (A, B)))

    expected = predictions(k.Gaussian(1.0), centres, standardize=False)
    np.testing.assert_allclose(predictions(between_centres, clouds), expected, atol=1e-6)


def test_a_users_kernel_on_strings_receives_them_even_if_few_are_distinct():
    @dataclass(frozen=True)
    class SameLength(k.Kernel):
        reads = "objects"

        def __call__(self, A, B):
            return np.equal.outer(*([len(text) for text in side] for side in (A, B)))

    model = kw.MKLRegressor(SameLength(), normalize=None).fit(["a", "bb"] * 20, Y)
    assert model.combined_kernel(["xx", "y"], ["zz"]).tolist() == [[1], [0]]


def test_a_users_parameter_can_be_searched():
    @dataclass(frozen=True)
    class Bell(k.Kernel):
        width: float = 1.0

        def __call__(self, A, B):
            return own.bell(A, B, self.width)

    search = GridSearchCV(kw.MKLRegressor(Bell()), {"kernels__width": [1e-3, 1.5]}, cv=2).fit(X, Y)
    assert search.best_estimator_.kernel_names_ == ["all columns: bell(width=1.5)"]


def test_a_kernel_that_writes_to_its_input_cannot_spoil_the_data():
    def spoiling(A, B):
        values = A @ B.T
        A[:] = 0
        return values

    data = X.copy()
    found = predictions(spoiling, data, standardize=False)
    np.testing.assert_allclose(found, predictions(k.Linear(), X, standardize=False), atol=1e-6)
    np.testing.assert_array_equal(data, X)


def test_values_that_are_not_finite_for_new_samples_are_an_error():
    def undefined_far_out(A, B):
        return np.where(A[:, :1] > 50, np.nan, own.bell(A, B))

    model = kw.MKLRegressor(undefined_far_out).fit(X, Y)
    with pytest.raises(ValueError, match=r"undefined_far_out.*NaN"):
        model.predict(X + 100)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (lambda A, B: A @ B[:1].T, r"returned the shape \(30, 1\)"),
        (lambda A, B: np.tanh(A @ B.T - 1), "not positive semi-definite.*Denoised"),
        (lambda A, B: A[:, :1] * own.bell(A, B), "not symmetric"),
        (lambda A, B: np.full((len(A), len(B)), np.nan), "NaN"),
        (type("Empty", (k.Kernel,), {})(), "Empty must define __call__"),
        (
            type("Forgetful", (own.AsDataclass,), {"fit": lambda *_: None})(),
            "must return the fitted",
        ),
    ],
)
def test_a_faulty_kernel_is_named_with_its_fault(kernel, message):
    with pytest.raises((ValueError, TypeError, NotImplementedError), match=message):
        predictions(kernel)
