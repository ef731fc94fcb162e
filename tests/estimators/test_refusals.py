import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import kernelweave as kw
from kernelweave import kernels as k
from tests.oracles import small_problem

X, Y, SIGNS = small_problem(20)
ESTIMATORS = [kw.MKLClassifier, kw.MKLRegressor, kw.MKLOneClass]
INVALID = {
    "C": [0, -1, np.inf, np.nan, "1", None, True],
    "nu": [0, 1.5],
    "epsilon": [-0.1, np.nan],
    "p": [0.5, np.nan, "inf", None],
    "l1_ratio": [-0.1, 2],
    "loss": ["huber", None, ["hinge"]],
    "multiclass": ["all", None],
    "class_weight": ["auto", {1: -1}, [1, 2]],
    "share_weights": ["no", None],
    "scale_target": ["no"],
    "weighting": ["best", None, 1.0, [-1, 1], [0, 0], [[1]], [np.nan]],
    "standardize": ["no", None],
    "normalize": ["unit", True, False],
    "missing": ["drop", None],
    "solver": ["smo", None],
    "tol": [0, -1, np.nan],
    "max_iter": [0, 1.5],
    "max_time": [0, "1h"],
    "max_memory": [0, "lots", "-1GB", np.inf],
    "landmarks": [0, 0.5],
    "warm_start": ["no"],
    "n_jobs": [0, 1.5],
    "verbose": [-1, "yes"],
    "random_state": ["seed"],
}


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_an_invalid_parameter_is_named_before_the_data_is_looked_at(estimator):
    assert estimator().get_params().keys() - INVALID.keys() == {"kernels", "covariates"}
    for name in estimator().get_params().keys() & INVALID.keys():
        for value in INVALID[name]:
            with pytest.raises(ValueError, match=rf"\b{name}\b"):
                estimator(**{name: value}).fit(None, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": 2, "l1_ratio": 0.5}, "l1_ratio.*cannot go with p=2"),
        ({"kernels": "precomputed", "normalize": "diagonal"}, "precomputed kernels lack"),
        ({"kernels": "precomputed", "covariates": 0}, "kernels.Precomputed"),
        ({"kernels": "linear", "weighting": [1, 2]}, "2 weights, but there are 3 kernels"),
        ({"class_weight": {"1": 2}}, "class_weight names '1'"),
        ({"covariates": "age"}, "covariates must name.*'age'"),
        ({"covariates": X[:, 0]}, "covariates must name"),
        ({"covariates": SIGNS.astype(int)}, "covariates must name"),
        ({"covariates": [0, 1, 2]}, "Every column is a covariate"),
    ],
)
def test_parameters_that_do_not_fit_each_other_or_the_data_are_named(options, message):
    with pytest.raises(ValueError, match=f"(?s){message}"):
        kw.MKLClassifier(**options).fit(X, SIGNS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            (np.where(np.eye(20, 3, -4), np.nan, X), SIGNS),
            "NaN, in columns 0, 1, 2 of rows 4, 5, 6",
        ),
        ((np.where(np.eye(20, 3, -19), -np.inf, X), SIGNS), "infinity, in columns 0 of rows 19"),
        ((np.ones((20, 3)), SIGNS), "Every kernel is constant"),
        ((X[:, 0], SIGNS), "Reshape your data"),
        ((pd.Series(X[:, 0]), SIGNS), "(?s)2-dimensional.*DataFrame"),
        (("genes.csv", SIGNS), "read_views"),
        (([X, X], SIGNS), "Views"),
        ((X[:0], SIGNS[:0]), "0 sample"),
        ((X, np.ones(20)), "only one class.*MKLOneClass"),
        ((X, SIGNS, SIGNS > 0), "only one class.*positive weight"),
        ((X, SIGNS[1:]), r"X has 20, and y has the shape \(19,\)"),
        ((X, None), "y is None"),
        ((X, np.where(np.arange(20) == 3, np.nan, SIGNS)), "y contains NaN.*rows 3"),
        ((X, [None, *"ab" * 9, "a"]), "y contains NaN.*rows 0"),
        ((X, [np.nan, *"ab" * 9, "a"]), "y contains NaN.*rows 0"),
        ((X, pd.Series([1, "a"] * 10)), "mixes strings and numbers"),
        ((X, np.arange(40).reshape(20, 2) % 3), "multi-label.*two values"),
        ((X, SIGNS, -np.eye(20)[2]), "negative in rows 2"),
        ((X, SIGNS, np.ones(3)), r"sample_weight has the shape \(3,\)"),
        ((X, SIGNS, np.full(20, np.nan)), "sample_weight contains NaN"),
    ],
)
def test_faulty_data_is_refused_with_the_cause_and_leaves_the_last_model_whole(arguments, message):
    model = kw.MKLClassifier().fit(X, SIGNS)
    before = model.predict(X)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(*arguments)
    np.testing.assert_array_equal(model.predict(X), before)


def test_the_regressor_sends_words_to_the_classifier():
    with pytest.raises(ValueError, match="MKLClassifier"):
        kw.MKLRegressor().fit(X, ["a", "b"] * 10)


@pytest.mark.parametrize("method", ["predict", "contributions", "combined_kernel"])
def test_new_data_is_checked_by_every_method(method):
    with pytest.raises(NotFittedError):
        getattr(kw.MKLRegressor(), method)(X)
    call = getattr(kw.MKLRegressor().fit(kw.Views(genes=X), Y), method)
    with pytest.raises(ValueError, match="'genes' has 2 columns, but the model was fitted on 3"):
        call(kw.Views(genes=X[:, :2]))
    with pytest.raises(ValueError, match="'genes' contains NaN"):
        call(kw.Views(genes=np.where(np.eye(20, 3), np.nan, X)))
    with pytest.raises(ValueError, match=r"'genes'.*too large"):
        call(kw.Views(genes=1e200 * X))


@pytest.mark.parametrize("kernel", [k.Linear(), k.Denoised(k.Gaussian(), 0.9)], ids=repr)
def test_one_class_refuses_a_centred_kernel(kernel):
    with pytest.raises(ValueError, match=r"centre.*Gaussian"):
        kw.MKLOneClass(kernel).fit(X)
