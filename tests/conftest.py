import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from benchmarks import data

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def datasets():
    """The loaders of the public data sets."""
    if "KERNELWEAVE_DATA" not in os.environ:
        pytest.skip("KERNELWEAVE_DATA does not name the folder of public data sets")
    return data


@pytest.fixture(scope="session")
def real_files():
    """The folder of published files in many formats."""
    if "KERNELWEAVE_FILES" not in os.environ:
        pytest.skip("KERNELWEAVE_FILES does not name the folder of published files")
    return Path(os.environ["KERNELWEAVE_FILES"])
