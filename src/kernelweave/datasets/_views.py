"""Multi-view classification problems whose noise is known."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from kernelweave._data.views import Views
from kernelweave._typing import Indices


def make_gaussian_views(
    n_samples: int = 200, n_views: int = 10, *, random_state: Any = None
) -> tuple[Views, Indices]:
    """The simulation of Yan et al. (2012): many weak views, independent given the class.

    In each view the two classes are overlapping 2-D Gaussians. Their means are uniform on [1, 2],
    and each has its own random covariance. The paper does not say how that is drawn; here the
    axes have a random direction, and variances uniform on [1, 3].

    Parameters
    ----------
    n_samples : int, default=200
    n_views : int, default=10
        With the same seed and ``n_samples``, more views extend fewer.
    random_state : int, RandomState or None, default=None
        It draws the distributions too, so split one call's rows for training and testing.

    Returns
    -------
    X : Views
        Arrays of shape (n_samples, 2), named ``view0``, ``view1`` and so on.
    y : ndarray of shape (n_samples,)
        0 and 1 in turn.

    Examples
    --------
    >>> from kernelweave.datasets import make_gaussian_views
    >>> X, y = make_gaussian_views(100, n_views=3, random_state=0)
    >>> X["view2"].shape, y[:4].tolist()
    ((100, 2), [0, 1, 0, 1])
    """
    _require_counts(n_samples=n_samples, n_views=n_views)
    rng, y, views = check_random_state(random_state), np.arange(n_samples) % 2, {}
    for number in range(n_views):
        means, spreads = rng.uniform(1, 2, (2, 2)), np.sqrt(rng.uniform(1, 3, (2, 2)))
        turns = np.exp(1j * rng.uniform(0, np.pi, 2))
        points = (rng.standard_normal((n_samples, 2)) * spreads[y]) @ [1, 1j] * turns[y]
        views[f"view{number}"] = means[y] + np.column_stack([points.real, points.imag])
    return Views(views), y


def make_noisy_views(
    n_samples: int = 200,
    n_views: int = 3,
    *,
    n_features: int = 60,
    noise: float = 2.5,
    random_state: Any = None,
) -> tuple[Views, Indices]:
    """Three classes in views that are equally useful, and whose noise lies inside them.

    In each view the classes differ in two hidden factors. Every column is a random mixture of
    those, plus noise of its own, so the signal lies in the leading principal components.

    Parameters
    ----------
    n_samples : int, default=200
    n_views : int, default=3
    n_features : int, default=60
        The columns of each view.
    noise : float, default=2.5
        The standard deviation of each column's own noise. That of its signal is about 1.7.
    random_state : int, RandomState or None, default=None
        It draws the mixtures too, so split one call's rows for training and testing.

    Returns
    -------
    X : Views
        Arrays of shape (n_samples, n_features), named ``view0``, ``view1`` and so on.
    y : ndarray of shape (n_samples,)
        0, 1 and 2 in turn.

    Examples
    --------
    >>> from kernelweave.datasets import make_noisy_views
    >>> X, y = make_noisy_views(90, random_state=0)
    >>> X["view0"].shape, y[:4].tolist()
    ((90, 60), [0, 1, 2, 0])
    """
    _require_counts(n_samples=n_samples, n_views=n_views, n_features=n_features)
    check_scalar(noise, "noise", Real, min_val=0)
    rng, y, views = check_random_state(random_state), np.arange(n_samples) % 3, {}
    for number in range(n_views):
        factors = 0.7 * rng.standard_normal((3, 2))[y] + rng.standard_normal((n_samples, 2))
        signal = factors @ rng.standard_normal((2, n_features))
        views[f"view{number}"] = signal + noise * rng.standard_normal(signal.shape)
    return Views(views), y


def _require_counts(**counts: int) -> None:
    for name, value in counts.items():
        check_scalar(value, name, Integral, min_val=1)
