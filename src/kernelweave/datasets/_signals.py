"""The four test signals of SimpleMKL's wavelet regression (Rakotomamonjy et al., 2008)."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from kernelweave._typing import Matrix, Vector

_STEP_PLACES = (0.1, 0.13, 0.15, 0.23, 0.25, 0.4, 0.44, 0.65, 0.76, 0.78, 0.81)
_STEP_HEIGHTS = (4.0, -5.0, 3.0, -4.0, 5.0, -4.2, 2.1, 4.3, -3.1, 2.1, -4.2)
#: The height, sharpness and centre of each spike.
_SPIKES = ((1, 500, 0.23), (2, 2000, 0.33), (4, 8000, 0.47), (3, 16000, 0.69), (1, 32000, 0.83))
#: A signal's spread is measured here, so that the noise does not depend on the sample.
_GRID = np.linspace(0.0, 1.0, 4097)


def make_linchirp(
    n_samples: int = 512, *, noise: float = 0.2, random_state: Any = None
) -> tuple[Matrix, Vector]:
    """A wave whose frequency rises steadily: sin(12πx²).

    Parameters
    ----------
    n_samples : int, default=512
    noise : float, default=0.2
        The standard deviation of the Gaussian noise, as a share of the signal's.
    random_state : int, RandomState or None, default=None
        The same seed gives the same X at any ``noise``.

    Returns
    -------
    X : ndarray of shape (n_samples, 1)
        Uniform on [0, 1], in the order drawn.
    y : ndarray of shape (n_samples,)

    Examples
    --------
    >>> from kernelweave.datasets import make_linchirp
    >>> X, y = make_linchirp(100, random_state=0)
    >>> X.shape, y.shape
    ((100, 1), (100,))
    """
    return _sampled(_linchirp, n_samples, noise, random_state)


def make_wave(
    n_samples: int = 512, *, noise: float = 0.2, random_state: Any = None
) -> tuple[Matrix, Vector]:
    """The sum of a slow wave and a fast one: 0.5 + 0.2 cos 4πx + 0.1 cos 24πx.

    Parameters
    ----------
    n_samples : int, default=512
    noise : float, default=0.2
        The standard deviation of the Gaussian noise, as a share of the signal's.
    random_state : int, RandomState or None, default=None
        The same seed gives the same X at any ``noise``.

    Returns
    -------
    X : ndarray of shape (n_samples, 1)
        Uniform on [0, 1], in the order drawn.
    y : ndarray of shape (n_samples,)

    Examples
    --------
    >>> from kernelweave.datasets import make_wave
    >>> X, y = make_wave(100, random_state=0)
    >>> X.shape, y.shape
    ((100, 1), (100,))
    """
    return _sampled(_wave, n_samples, noise, random_state)


def make_blocks(
    n_samples: int = 512, *, noise: float = 0.2, random_state: Any = None
) -> tuple[Matrix, Vector]:
    """The eleven steps of Donoho and Johnstone (1994).

    Parameters
    ----------
    n_samples : int, default=512
    noise : float, default=0.2
        The standard deviation of the Gaussian noise, as a share of the signal's.
    random_state : int, RandomState or None, default=None
        The same seed gives the same X at any ``noise``.

    Returns
    -------
    X : ndarray of shape (n_samples, 1)
        Uniform on [0, 1], in the order drawn.
    y : ndarray of shape (n_samples,)

    Examples
    --------
    >>> from kernelweave.datasets import make_blocks
    >>> X, y = make_blocks(100, random_state=0)
    >>> X.shape, y.shape
    ((100, 1), (100,))
    """
    return _sampled(_blocks, n_samples, noise, random_state)


def make_spikes(
    n_samples: int = 512, *, noise: float = 0.2, random_state: Any = None
) -> tuple[Matrix, Vector]:
    """Five ever narrower Gaussian peaks, on a floor of 0.2 and up to 0.8.

    Parameters
    ----------
    n_samples : int, default=512
    noise : float, default=0.2
        The standard deviation of the Gaussian noise, as a share of the signal's.
    random_state : int, RandomState or None, default=None
        The same seed gives the same X at any ``noise``.

    Returns
    -------
    X : ndarray of shape (n_samples, 1)
        Uniform on [0, 1], in the order drawn.
    y : ndarray of shape (n_samples,)

    Examples
    --------
    >>> from kernelweave.datasets import make_spikes
    >>> X, y = make_spikes(100, random_state=0)
    >>> X.shape, y.shape
    ((100, 1), (100,))
    """
    return _sampled(_spikes, n_samples, noise, random_state)


def _linchirp(x: Vector) -> Vector:
    return np.sin(12 * np.pi * x**2)


def _wave(x: Vector) -> Vector:
    return 0.5 + 0.2 * np.cos(4 * np.pi * x) + 0.1 * np.cos(24 * np.pi * x)


def _blocks(x: Vector) -> Vector:
    return np.cumsum([0.0, *_STEP_HEIGHTS])[np.searchsorted(_STEP_PLACES, x)]


def _spikes(x: Vector) -> Vector:
    peaks = [height * np.exp(-rate * (x - centre) ** 2) for height, rate, centre in _SPIKES]
    return 0.2 + 0.6 * np.sum(peaks, axis=0) / max(_SPIKES)[0]


def _sampled(
    signal: Callable[[Vector], Vector], n_samples: Any, noise: Any, random_state: Any
) -> tuple[Matrix, Vector]:
    if not (isinstance(n_samples, Integral) and int(n_samples) >= 1):
        raise ValueError(f"n_samples must be a whole number of at least 1, not {n_samples!r}.")
    if not (isinstance(noise, Real) and 0 <= float(noise) < np.inf):
        raise ValueError(f"noise must be a number of at least 0, not {noise!r}.")
    rng = check_random_state(random_state)
    x = rng.uniform(size=n_samples)
    return x[:, None], signal(x) + noise * signal(_GRID).std() * rng.standard_normal(n_samples)
