"""One Gaussian kernel, written in each way that a user might."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from kernelweave import kernels as k


def bell(A, B, width=1.0):
    return np.exp(-cdist(A, B, "sqeuclidean") / (2 * width**2))


def spread(A, sample_weight):
    squares = np.square(A - np.average(A, 0, sample_weight)).sum(axis=1)
    return float(np.average(squares, 0, sample_weight) ** 0.5)


@dataclass(frozen=True)
class AsDataclass(k.Kernel):
    width: float = 1.0

    def __call__(self, A, B):
        return bell(A, B, self.width)

    def fit(self, A, sample_weight=None):
        return replace(self, width=spread(A, sample_weight))


class AsPlainClass:
    """Its fit changes it in place, as scikit-learn's estimators do."""

    def __init__(self, width=1.0):
        self.width = width

    def __call__(self, A, B):
        return bell(A, B, self.width)

    def fit(self, A, sample_weight=None):
        self.width = spread(A, sample_weight)
        return self


class AsPlainSubclass(AsPlainClass, k.Kernel):
    pass


@dataclass(frozen=True)
class AsChangedBuiltIn(k.Cosine):
    def __call__(self, A, B):
        return bell(A, B)


@dataclass(frozen=True)
class Bag:
    items: frozenset


def shared_items(A, B):
    return np.array([[len(a.items & b.items) for b in B] for a in A])
