import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import kernelweave as kw
from kernelweave import kernels as k
from tests.oracles import KERNELS, naive_kernels, small_problem

ESTIMATORS = [kw.MKLClassifier, kw.MKLRegressor, kw.MKLOneClass]
FORMS = {
    "array": lambda X: X,
    "frame": lambda X: pd.DataFrame(X, columns=list("abc")),
    "sparse": sparse.csr_array,
    "views": lambda X: kw.Views(first=X[:, :1], rest=pd.DataFrame(X[:, 1:])),
}


@pytest.mark.filterwarnings("ignore:Some kernels are duplicates")
@parametrize_with_checks(
    [
        *(estimator(tol=1e-12) for estimator in ESTIMATORS),
        kw.MKLClassifier(loss="logistic", multiclass="ovo", p=2, tol=1e-12),
        kw.MKLRegressor(loss="squared", share_weights=False, missing="impute", tol=1e-12),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_column_names_are_checked_as_in_scikit_learn(estimator):
    check_dataframe_column_names_consistency(estimator.__name__, estimator())


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_search_over_widths_in_a_pipeline_scores_alike_on_every_form(estimator, form):
    X, _, y = small_problem(60)
    pipeline = make_pipeline("passthrough", estimator({"all": k.Gaussian()}, tol=1e-10))
    grid = {f"{estimator.__name__.lower()}__kernels__all__width": [0.3, 2.0]}
    scoring = "r2" if estimator is kw.MKLRegressor else "roc_auc"
    search = GridSearchCV(pipeline, grid, cv=3, scoring=scoring, error_score="raise")
    expected = clone(search).fit(X, y).cv_results_["mean_test_score"]
    assert expected[0] != expected[1]
    scores = search.fit(FORMS[form](X), y).cv_results_["mean_test_score"]
    np.testing.assert_allclose(scores, expected, atol=1e-6)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_precomputed_kernels_score_as_the_same_kernels_from_features(estimator):
    X, _, y = small_problem(60)
    stack = np.moveaxis(naive_kernels(X, X), 0, -1)
    scoring = "r2" if estimator is kw.MKLRegressor else "roc_auc"
    options = {"cv": KFold(3, shuffle=True, random_state=0), "scoring": scoring}

    def scores(kernels, X):
        model = estimator(kernels, standardize=False, tol=1e-10)
        search = GridSearchCV(model, {"p": [1, 2]}, error_score="raise", **options).fit(X, y)
        folds = cross_validate(model, X, y, error_score="raise", **options)["test_score"]
        return [*search.cv_results_["mean_test_score"], *folds]

    np.testing.assert_allclose(scores("precomputed", stack), scores(KERNELS, X), atol=1e-6)


def test_nested_parameters_replace_the_kernel_and_leave_the_original():
    kernels = {"genes": k.Gaussian(width=1.0), "each": k.per_column(k.Laplacian())}
    model = kw.MKLClassifier(kernels)
    model.set_params(kernels__genes__width=3.0, kernels__each__width=2.0, C=5)
    assert kernels["genes"].width == 1.0
    parameters = clone(model).get_params()
    assert (parameters["kernels__genes__width"], parameters["C"]) == (3.0, 5)
    assert parameters["kernels__each__kernel__width"] == 2.0
    assert kw.MKLClassifier(KERNELS).set_params(kernels__1__width=9).kernels[1].width == 9
    with pytest.raises(ValueError, match="Did you mean 'width'"):
        model.set_params(kernels__genes__widht=1.0)


def test_a_pickled_model_on_views_predicts_the_same():
    X, _, y = small_problem()
    views = FORMS["views"](X)
    model = kw.MKLClassifier().fit(views, y)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.decision_function(views), model.decision_function(views))
