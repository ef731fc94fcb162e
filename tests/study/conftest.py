import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import kernelweave as kw


@pytest.fixture(scope="session")
def two_views():
    """60 samples with IDs. The first column of `signal` separates the classes."""
    rng = np.random.default_rng(0)
    ids = pd.Index([f"s{number}" for number in range(60)], name="id")
    y = pd.Series(np.where(np.arange(60) % 3, "well", "ill"), ids, name="outcome")
    signal = pd.DataFrame(rng.normal(size=(60, 3)), ids).add_prefix("a")
    signal["a0"] += 3.0 * (y == "ill")
    noise = pd.DataFrame(rng.normal(size=(60, 4)), ids).add_prefix("b")
    return kw.Views(signal=signal, noise=noise), y


@pytest.fixture(scope="session")
def assert_same():
    def check(first, second):
        for name in ("scores", "weights", "predictions", "views", "fits", "coefficients"):
            pd.testing.assert_frame_equal(
                getattr(first, name), getattr(second, name), check_exact=True
            )
        assert first.to_json() == second.to_json()

    return check


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")
