from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import average_precision_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.utils.estimator_checks import parametrize_with_checks

import kernelweave as kw
from kernelweave import kernels as k
from tests.oracles import KERNELS, naive_kernels, small_problem

SEARCHES = [kw.MKLClassifierCV, kw.MKLRegressorCV, kw.MKFDACV]
PAIR = [k.Gaussian(), k.Linear()]


def small(search, kernels=PAIR, **options):
    name = "alphas" if search is kw.MKFDACV else "Cs"
    return search(kernels, **{name: [0.3, 3.0], "ps": [1, 2]} | options)


def three_classes(n=45):
    X, y, _ = small_problem(n)
    return X, np.array(["low", "middle", "high"])[np.argsort(np.argsort(y)) * 3 // n]


@pytest.mark.filterwarnings("ignore:Some kernels are duplicates")
@parametrize_with_checks([small(search, ps=2, cv=2, tol=1e-12) for search in SEARCHES])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("search", "plain", "scoring", "cv"),
    [
        (kw.MKLClassifierCV, kw.MKLClassifier, "accuracy", 3),
        (kw.MKLClassifierCV, kw.MKLClassifier, "roc_auc", GroupKFold(3)),
        (kw.MKLRegressorCV, kw.MKLRegressor, "r2", TimeSeriesSplit(2)),
        (kw.MKLRegressorCV, kw.MKLRegressor, "neg_median_absolute_error", 3),
    ],
)
def test_the_scores_are_those_of_a_grid_search_that_never_sees_validation_rows(
    search, plain, scoring, cv
):
    X, y, signs = small_problem(60)
    y = 50 + 9 * y if plain is kw.MKLRegressor else signs
    groups = np.arange(60) // 4 if isinstance(cv, GroupKFold) else None
    kernels, grid = [*PAIR, k.per_column(k.Gaussian())], {"C": [0.3, 3.0], "p": [1, 2, np.inf]}
    model = search(kernels, Cs=grid["C"], ps=grid["p"], cv=cv, scoring=scoring, tol=1e-11)
    model.fit(X, y, groups=groups)
    expected = GridSearchCV(plain(kernels, tol=1e-11), grid, cv=cv, scoring=scoring)
    expected.fit(X, y, groups=groups)
    ours, theirs = (
        pd.DataFrame(fitted.cv_results_).sort_values(["param_p", "param_C"])
        for fitted in (model, expected)
    )
    columns = ["split0_test_score", "split1_test_score", "mean_test_score", "std_test_score"]
    np.testing.assert_allclose(ours[columns], theirs[columns], atol=1e-5)
    assert model.best_score_ == pytest.approx(expected.best_score_, abs=1e-5)
    assert ours.query("rank_test_score == 1")["params"].item() == {"C": model.C_, "p": model.p_}
    refitted = plain(kernels, C=model.C_, p=model.p_, tol=1e-11).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), refitted.predict(X))
    np.testing.assert_array_equal(model.weights_, refitted.weights_)


@pytest.mark.parametrize("search", SEARCHES)
def test_each_fold_fits_its_kernels_once_on_its_training_rows(search):
    sizes = []

    @dataclass(frozen=True)
    class Noting(k.Kernel):
        def fit(self, A, sample_weight=None):
            sizes.append(len(A))
            return k.Linear()

    X, _, y = small_problem(40)
    search([Noting(), k.Gaussian()]).fit(X, y)
    assert sizes == [32] * 5 + [40]


def test_the_default_grid_is_rescaled_for_each_p_and_reaches_equal_weights():
    X, _, y = small_problem(60)
    table = pd.DataFrame(kw.MKLClassifierCV(KERNELS).fit(X, y).cv_results_)
    assert (set(table["param_p"]), len(table)) == ({1, 2, np.inf}, 4)
    unscaled = table["param_C"] * len(KERNELS) ** (1 - 1 / table["param_p"])
    assert set(unscaled.round(9)) <= {0.25, 1, 4, 32}


def test_the_search_is_sparse_among_noise_and_dense_among_equals(rng):
    X = rng.normal(size=(120, 80))
    assert kw.MKLRegressorCV("linear").fit(X, X[:, 0] + rng.normal(size=120) / 2).p_ == 1
    assert kw.MKLRegressorCV("linear").fit(X, X.sum(axis=1) + 5 * rng.normal(size=120)).p_ > 1


def test_a_tie_in_accuracy_goes_to_the_better_probabilities(rng):
    y = np.arange(30) % 2
    X = rng.normal(size=(30, 2)) + 8 * y[:, None]
    model = kw.MKLClassifierCV(Cs=[1e-3, 1e-2, 1], ps=1, cv=3, scoring="accuracy").fit(X, y)
    assert model.cv_results_["mean_test_score"].tolist() == [1, 1, 1]
    assert model.C_ == 1


def test_groups_keep_repeated_subjects_from_flattering_the_score(rng):
    subjects = np.repeat(np.arange(40), 3)
    X = rng.normal(size=(40, 10))[subjects] + 0.05 * rng.normal(size=(120, 10))
    model = kw.MKLClassifierCV(k.Gaussian(stretch=0.5), Cs=3, ps=1, scoring="accuracy")
    assert model.fit(X, subjects % 2).best_score_ > 0.9
    assert model.fit(X, subjects % 2, groups=subjects.astype(str)).best_score_ < 0.7
    assert model.predict_proba(X).max() < 0.8


def test_groups_in_another_order_than_x_are_refused():
    X, _, y = small_problem()
    X = pd.DataFrame(X, index=[f"s{i}" for i in range(30)])
    with pytest.raises(ValueError, match="IDs of groups are in another order"):
        kw.MKLClassifierCV().fit(X, y, groups=pd.Series(range(30), X.index)[::-1])


@pytest.mark.parametrize("search", [kw.MKLClassifierCV, kw.MKFDACV])
@pytest.mark.parametrize("members", [1, 2])
@pytest.mark.parametrize("groups", [None, np.arange(30) // 3])
def test_folds_adapt_to_a_rare_class(search, members, groups):
    X, _, signs = small_problem()
    y = np.where(np.arange(30) < members, "rare", signs.astype(str))
    model = small(search).fit(X, y, groups=groups)
    assert "rare" in model.classes_
    assert np.isfinite(model.cv_results_["mean_test_score"]).all()
    assert np.isfinite(model.predict_proba(X)).all()


def test_a_given_fold_that_cannot_learn_a_class_names_it():
    X, y = small_problem()[0], np.repeat(["a", "b"], 15)
    with pytest.raises(ValueError, match=r"2 of the 2 splits .* lack the class 'a', 'b'"):
        small(kw.MKLClassifierCV, cv=KFold(2)).fit(X, y)
    y[:20] = "a"
    with pytest.warns(UserWarning, match=r"1 of the 3 splits .* lack the class 'b'"):
        model = small(kw.MKLClassifierCV, cv=KFold(3)).fit(X, y)
    assert "split2_test_score" not in model.cv_results_
    with pytest.raises(ValueError, match="all of a class, such as 'a', 'b'"):
        small(kw.MKLClassifierCV).fit(X, y, groups=y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_single_validation_rows_need_a_scorer_that_is_defined_on_them():
    X, y, _ = small_problem(12)
    model = kw.MKLRegressorCV(PAIR, Cs=1, ps=1, cv=LeaveOneOut(), tol=1e-10).fit(X, y)
    held_out = cross_val_predict(kw.MKLRegressor(PAIR, tol=1e-10), X, y, cv=LeaveOneOut())
    assert model.best_score_ == pytest.approx(1 - np.mean((y - held_out) ** 2) / y.var(), abs=1e-5)
    with pytest.raises(ValueError, match="scoring is undefined on every fold"):
        model.set_params(scoring="r2").fit(X, y)


@pytest.mark.parametrize("search", SEARCHES)
def test_rows_of_weight_zero_change_nothing(search):
    X, _, y = small_problem(40)
    kept = np.arange(40) % 4 > 0
    weighted = small(search, tol=1e-11).fit(np.where(kept[:, None], X, 1e3), y, 1.0 * kept)
    deleted = small(search, tol=1e-11).fit(X[kept], y[kept])
    scores = (model.cv_results_["mean_test_score"] for model in (weighted, deleted))
    np.testing.assert_allclose(*scores, atol=1e-5)


@pytest.mark.parametrize("search", SEARCHES)
def test_every_form_of_x_gives_the_same_scores(search):
    X, _, y = small_problem(40)
    matrices, seen = naive_kernels(X, X), []

    def scorer(model, X, y):
        seen.append(X)
        return model.score(X, y)

    def scores(kernels, X):
        cv = ShuffleSplit(2, train_size=25, test_size=10, random_state=0)
        model = small(search, kernels, standardize=False, tol=1e-11, scoring=scorer, cv=cv)
        return model.fit(X, y).cv_results_["mean_test_score"]

    expected = scores(KERNELS, X)
    assert seen[0].shape == (10, 3)
    for form in (pd.DataFrame(X), sparse.coo_array(X), kw.Views(only=X), X.tolist()):
        np.testing.assert_allclose(scores(KERNELS, form), expected, atol=1e-5)
    for form in (np.moveaxis(matrices, 0, -1), list(matrices)):
        np.testing.assert_allclose(scores("precomputed", form), expected, atol=1e-5)


def test_a_scorer_is_told_what_it_cannot_do():
    X, _, y = small_problem()
    with pytest.raises(ValueError, match="only the X that it is given"):
        small(kw.MKLClassifierCV, scoring=lambda model, *_: model.score(X, y)).fit(X, y)
    model = small(kw.MKLClassifierCV, scoring=lambda model, X, y: model.score(X, y))
    with pytest.warns(UserWarning, match="scoring takes no sample_weight"):
        model.fit(X, y, sample_weight=1 + np.arange(30) % 2)


def test_workers_give_the_same_result_and_progress_goes_to_standard_error(capsys):
    X, y = three_classes()
    alone = kw.MKLClassifierCV(KERNELS).fit(X, y)
    spread = kw.MKLClassifierCV(KERNELS, n_jobs=2, verbose=1).fit(X, y)
    assert alone.cv_results_["params"] == spread.cv_results_["params"]
    np.testing.assert_allclose(alone.predict_proba(X), spread.predict_proba(X), atol=1e-9)
    out, err = capsys.readouterr()
    assert (out, "5 folds" in err) == ("", True)


def test_folds_that_stop_short_say_so():
    X, _, y = small_problem()
    with pytest.warns(ConvergenceWarning) as caught:
        small(kw.MKLClassifierCV, KERNELS, max_iter=1).fit(X, y)
    assert "of the 20 fits within the folds" in str(caught[0].message)


def test_each_label_chooses_its_own_p_and_alpha_by_average_precision(rng):
    X = rng.normal(size=(150, 25))
    Y = 1 * (np.column_stack([X[:, 0] * 5, X.sum(axis=1)]) + 2 * rng.normal(size=(150, 2)) > 0)
    options = {"share_weights": False, "tol": 1e-9}
    model = kw.MKFDACV("linear", ps=[1, 4], alphas=[3, 30], cv=3, **options).fit(X, Y)
    assert model.p_.tolist() == [1, 4]
    refitted = kw.MKFDA("linear", p=model.p_, alpha=model.alpha_, **options).fit(X, Y)
    np.testing.assert_array_equal(model.predict_proba(X), refitted.predict_proba(X))
    best = pd.DataFrame(model.cv_results_).query("rank_test_score == 1 and problem == 1").iloc[0]
    alone = kw.MKFDA("linear", tol=1e-9, **best["params"]).fit(X[50:], Y[50:, 1])
    precision = average_precision_score(Y[:50, 1], alone.decision_function(X[:50]))
    assert best["split0_test_score"] == pytest.approx(precision)


def test_a_label_too_rare_to_validate_on_does_not_stop_the_others():
    X, _, y = small_problem()
    Y = 1 * np.column_stack([y > 0, np.arange(30) == 7, np.zeros(30)])
    model = small(kw.MKFDACV, share_weights=False).fit(X, Y)
    assert np.isfinite(model.cv_results_["mean_test_score"]).all()
    assert model.predict(X)[:, 1:].sum() <= 1


def test_a_leap_from_sparse_to_equal_weights_converges_in_few_iterations():
    X = (3 * np.random.RandomState(0).uniform(size=(20, 5))).astype(int)
    model = kw.MKFDACV(ps=[1, 1e6], tol=1e-12, max_iter=20, random_state=1)
    assert model.fit(X, [1, 2] * 10).result_.gap <= 1e-12


def test_fisher_tries_the_authors_grid_of_p():
    X, y = three_classes()
    tried = np.unique(kw.MKFDACV(PAIR, alphas=1, cv=2).fit(X, y).cv_results_["param_p"])
    assert tried.tolist() == [1, *(1 + 2.0 ** np.arange(-6, 0)), 2, 3, 4, 8, 1e6]


@pytest.mark.parametrize("search", SEARCHES)
def test_a_saved_search_predicts_the_same(search, tmp_path):
    X, y = three_classes()
    y = np.unique(y, return_inverse=True)[1]
    options = {"cv": KFold(3), "scoring": lambda model, X, y: model.score(X, y)}
    model = small(search, denoise="auto", share_weights=False, **options).fit(X, y)
    kw.save(model, tmp_path / "model.kw")
    loaded = kw.load(tmp_path / "model.kw")
    for method in ("predict", "predict_proba", "transform"):
        if hasattr(model, method):
            np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))
    pd.testing.assert_frame_equal(pd.DataFrame(loaded.cv_results_), pd.DataFrame(model.cv_results_))
    np.testing.assert_array_equal(loaded.variance_kept_, model.variance_kept_)
    with pytest.raises(ValueError, match="keeps only a description of its splitter"):
        clone(loaded).fit(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"Cs": [1, -1]}, "Each of Cs must be a number above 0"),
        ({"ps": 0.5}, "Each of ps must be"),
        ({"ps": [1, 2], "l1_ratio": 0.5}, "l1_ratio takes the place"),
        ({"ps": [1, 2], "solver": "simplemkl"}, "newton"),
        ({"cv": 1}, "cv must be at least 2"),
        ({"scoring": "acuracy"}, "not a valid scoring value"),
        ({"scoring": ["accuracy", "f1"]}, "one name or scorer"),
        ({"denoise": 0.9}, "Denoised kernels for a fixed share"),
        ({"loss": "huber"}, "loss must be"),
    ],
)
def test_bad_options_are_refused_before_x_is_read(options, message):
    with pytest.raises(ValueError, match=message):
        kw.MKLClassifierCV(**options).fit(None, None)


COMMON = {
    "ps": 2,
    "l1_ratio": 0.5,
    "solver": "simplemkl",
    "weighting": "alignment",
    "share_weights": False,
    "denoise": "auto",
    "landmarks": 10,
    "covariates": [0],
    "normalize": "diagonal",
    "missing": "impute",
}
OWN = {
    kw.MKLClassifierCV: {"multiclass": "ovo", "class_weight": "balanced", "loss": "logistic"},
    kw.MKLRegressorCV: {"scale_target": False, "loss": "squared"},
    kw.MKFDACV: {"priors": [0.2, 0.3, 0.5]},
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("search", SEARCHES)
def test_any_two_options_work_together_or_are_refused_before_x_is_read(search):
    X, y = three_classes(24)
    y, refused = np.unique(y, return_inverse=True)[1], set()
    base = {"alphas" if search is kw.MKFDACV else "Cs": 1, "ps": 1, "cv": 2, "tol": 0.05}
    for pair in map(dict, combinations((COMMON | OWN[search]).items(), 2)):
        model = search(PAIR, **base | pair)
        try:
            model._check_parameters()
        except ValueError:
            refused.add(tuple(pair))
            continue
        assert np.isfinite(model.fit(X, y).best_score_), pair
        assert model.predict(X).shape == y.shape, pair
    assert {("ps", "l1_ratio"), ("ps", "solver")} <= refused
    assert len(refused) <= 5


def test_a_solver_for_the_simplex_alone_skips_the_ps_that_it_cannot_serve():
    X, _, y = small_problem()
    model = kw.MKLClassifierCV(PAIR, Cs=1, cv=2, solver="simplemkl", tol=0.01).fit(X, y)
    assert model.cv_results_["param_p"].tolist() == [1, np.inf]


def test_heavy_regularisation_is_not_scored_at_the_equal_weights_that_it_starts_from():
    X, y = kw.datasets.make_noisy_views(100, random_state=1)
    settings = {"kernels": kw.kernels.per_view(kw.kernels.Gaussian()), "ps": 1, "cv": 3}
    loose, tight = (kw.MKFDACV(alphas=[256], tol=tol, **settings).fit(X, y) for tol in (1e-4, 1e-8))
    assert loose.best_score_ == pytest.approx(tight.best_score_, abs=0.03)


def test_a_warm_search_restarts_its_final_fit_at_the_optimum():
    X, y = kw.datasets.make_noisy_views(60, random_state=0)
    model = kw.MKLClassifierCV(Cs=1, ps=1, cv=2, warm_start=True)
    assert model.fit(X, y).n_iter_ > 1
    assert model.fit(X, y).n_iter_ == 1


def test_the_default_grid_warns_that_it_does_not_suit_unit_traces():
    X, y = kw.datasets.make_noisy_views(40, random_state=0)
    with pytest.warns(UserWarning, match="n times smaller. Pass Cs"):
        kw.MKLClassifierCV(normalize="trace", ps=1, cv=2).fit(X, y)
