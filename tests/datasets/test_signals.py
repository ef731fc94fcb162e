import numpy as np
import pytest
import pywt

from kernelweave import datasets

MAKERS = [datasets.make_linchirp, datasets.make_wave, datasets.make_blocks, datasets.make_spikes]


def clean(make):
    """A dense sample without noise, in the order of x."""
    X, y = make(50_000, noise=0, random_state=0)
    order = X[:, 0].argsort()
    return X[order, 0], y[order]


@pytest.mark.parametrize("make", MAKERS)
def test_noise_is_a_fifth_of_the_signals_spread_at_the_same_points(make):
    (X, y), (same, signal) = (make(20_000, noise=noise, random_state=1) for noise in (0.2, 0))
    np.testing.assert_array_equal(X, same)
    assert np.std(y - signal) / np.std(signal) == pytest.approx(0.2, rel=0.05)


def test_blocks_are_those_of_pywavelets():
    grid = np.arange(1, 258) / 257
    np.testing.assert_allclose(
        np.interp(grid, *clean(datasets.make_blocks)),
        pywt.data.demo_signal("Blocks", 257),
        atol=1e-9,
    )


def test_the_chirp_crosses_zero_at_the_roots_of_twelfths():
    x, y = clean(datasets.make_linchirp)
    np.testing.assert_allclose(x[1:][y[1:] * y[:-1] < 0], np.sqrt(np.arange(1, 12) / 12), atol=1e-3)


def test_the_wave_has_two_frequencies():
    spectrum = np.fft.rfft(np.interp(np.arange(64) / 64, *clean(datasets.make_wave))) / 64
    np.testing.assert_allclose(spectrum, np.bincount([0, 2, 12], [0.5, 0.1, 0.05], 33), atol=1e-4)


def test_the_spikes_have_their_heights_above_the_floor():
    heights = np.interp([0, 0.23, 0.33, 0.47, 0.69, 0.83], *clean(datasets.make_spikes))
    np.testing.assert_allclose(heights, [0.2, 0.35, 0.5, 0.8, 0.65, 0.35], atol=2e-3)


@pytest.mark.parametrize("wrong", [{"n_samples": 0}, {"n_samples": 2.5}, {"noise": -1}])
def test_bad_arguments_are_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        datasets.make_wave(**wrong)
