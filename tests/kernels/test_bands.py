import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA

import kernelweave as kw
from kernelweave import kernels as k
from kernelweave.datasets import make_noisy_views
from tests.oracles import small_problem


@pytest.mark.parametrize("weighting", ["joint", "alignment", "evidence"])
def test_bands_are_the_kernel_denoised_at_each_share(weighting):
    X, y, _ = small_problem(60)
    model = kw.MKLRegressor(k.per_band(k.Gaussian(), [0.8, 0.4]), weighting=weighting, tol=1e-10)
    separate = clone(model).set_params(kernels=[k.Denoised(k.Gaussian(), v) for v in (0.4, 0.8, 1)])
    model.fit(X[:40], y[:40]), separate.fit(X[:40], y[:40])
    np.testing.assert_allclose(model.weights_, separate.weights_, atol=1e-6)
    np.testing.assert_allclose(model.predict(X[40:]), separate.predict(X[40:]), atol=1e-6)


def test_single_components_get_a_filter_that_falls_along_the_spectrum(rng):
    X = rng.normal(size=(50, 4)) * [4, 3, 2, 1]
    kernels = k.per_band(k.Linear(), bands=1, components=10)
    model = kw.MKLRegressor(kernels, weighting=[1, 2, 0, 4], standardize=False, normalize=None)
    scores = PCA().fit_transform(X)
    expected = scores * [7, 6, 4, 4] @ scores.T
    np.testing.assert_allclose(model.fit(X, X[:, 0]).combined_kernel(X), expected, atol=1e-9)
    ends = [name.rpartition(", ")[2] for name in model.kernel_names_]
    assert ends == ["to component 1", "to component 2", "to component 3", "to 100%"]


def test_bands_that_end_at_the_same_component_count_once():
    X, y, _ = small_problem()
    X[:, 1] = 0.0
    model = kw.MKLRegressor(k.per_band(k.per_column(k.Linear()), 8), p=2).fit(X, y)
    assert (model.weights_ > 0).tolist() == [True, False, True]


@pytest.mark.parametrize("share_weights", [True, False])
def test_weights_add_back_up_by_parent_in_a_loaded_model(share_weights, tmp_path):
    X, y = make_noisy_views(60, n_views=2, n_features=16, random_state=0)
    kernels = [k.per_view(k.per_band(k.Gaussian(), 3)), k.Linear(view="view0")]
    model = kw.MKLClassifier(kernels, p=2, share_weights=share_weights).fit(X, y)
    kw.save(model, tmp_path / "model.kw")
    loaded = kw.load(tmp_path / "model.kw")
    totals = loaded.weights_by_parent()
    names = ["view0: gaussian(width=4)", "view1: gaussian(width=4)", "view0: linear"]
    assert totals.index.tolist() == names
    np.testing.assert_allclose(totals, np.add.reduceat(model.weights_.T, [0, 3, 6]))
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))


def test_without_bands_each_kernel_is_its_own_parent():
    model = kw.MKLRegressor().fit(*small_problem()[:2])
    assert model.weights_by_parent().to_dict() == dict(
        zip(model.kernel_names_, model.weights_, strict=True)
    )


def test_bands_beat_whole_kernels_when_the_noise_is_inside_the_views():
    gains = []
    for seed in range(10):
        X, y = make_noisy_views(600, random_state=seed)
        whole = kw.MKFDACV(k.per_view(k.Gaussian()), ps=1, alphas=[0.3, 3, 30], cv=3)
        bands = clone(whole).set_params(kernels=k.per_band(whole.kernels))
        scores = [model.fit(X[:100], y[:100]).score(X[100:], y[100:]) for model in (whole, bands)]
        gains.append(scores[1] - scores[0])
    assert np.mean(gains) > 2 * np.std(gains, ddof=1) / np.sqrt(len(gains))


def test_with_landmarks_bands_need_no_square_matrix():
    X, y, _ = small_problem(20_000)
    model = kw.MKLRegressor(k.per_band(k.Gaussian()), loss="squared", max_memory="50MB")
    assert model.set_params(landmarks=50, random_state=0).fit(X, y).score(X, y) > 0.7


def test_too_many_components_are_refused_before_they_are_copied(rng):
    X = rng.normal(size=(300, 30))
    model = kw.MKLRegressor(k.per_band(k.Gaussian(), components=300), max_memory="20MB")
    with pytest.raises(ValueError, match=r"299 bands .* fewer bands or components"):
        model.fit(X, X[:, 0])


def test_a_one_class_model_refuses_bands():
    with pytest.raises(ValueError, match="per_band"):
        kw.MKLOneClass(k.per_view(k.per_band(k.Gaussian()))).fit(None)


@pytest.mark.parametrize(
    "options",
    [{"bands": 0}, {"bands": 0.5}, {"bands": [30, 60]}, {"bands": ""}, {"components": -1}],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        k.per_band(k.Linear(), **options)
