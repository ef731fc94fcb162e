import numpy as np
import pytest

import kernelweave as kw
from kernelweave import kernels as k
from kernelweave.datasets import make_gaussian_views, make_noisy_views


def test_each_class_of_a_gaussian_view_has_the_stated_mean_and_variances():
    X, y = make_gaussian_views(40_000, n_views=3, random_state=0)
    points = [view[y == label] for _, view in X.items() for label in (0, 1)]
    assert np.abs(np.mean(points, axis=1) - 1.5).max() < 0.55
    covariances = np.array([np.cov(own.T) for own in points])
    assert np.abs(np.linalg.eigvalsh(covariances) - 2).max() < 1.1
    assert np.abs(covariances[:, 0, 1]).max() > 0.1


def test_in_the_simulation_more_views_help_and_l2_beats_l1_at_thirty():
    def error(n_views, p):
        model = kw.MKFDA(k.per_view(k.Gaussian()), p=p, alpha=n_views ** (1 - 1 / p))
        draws = (make_gaussian_views(600, n_views, random_state=seed) for seed in range(10))
        return 1 - np.mean([model.fit(X[:100], y[:100]).score(X[100:], y[100:]) for X, y in draws])

    assert error(5, 2) > error(15, 2) > error(30, 1) > error(30, 2)


def test_a_noisy_view_is_two_factors_plus_noise_of_the_given_size():
    clean, noisy = (make_noisy_views(noise=s, random_state=0)[0]["view1"] for s in (0, 2))
    assert np.linalg.matrix_rank(clean) == 2
    assert (noisy - clean).std() == pytest.approx(2, rel=0.03)


@pytest.mark.parametrize("make", [make_gaussian_views, make_noisy_views])
def test_a_bad_count_is_named(make):
    with pytest.raises(ValueError, match="n_views"):
        make(n_views=0)
