"""MKFDA on 2,000 rows and 18 kernels, against the linear algebra that it cannot avoid."""

import numpy as np
from scipy.linalg import cholesky
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import scale

import kernelweave as kw
from benchmarks import data
from benchmarks.timing import Figure, timed

_STRETCHES = (0.5, 1.0, 2.0)


def measure():
    X, y = data.load("mfeat")
    kernels = kw.kernels.per_view([kw.kernels.Gaussian(stretch=s) for s in _STRETCHES])
    building, matrices = timed(lambda: _matrices(X))
    shifted = np.mean(matrices, axis=0) + np.eye(len(y))
    del matrices
    factoring = timed(lambda: cholesky(shifted.T, check_finite=False), repeats=5)[0]
    against = "40 Cholesky factorisations, and building the kernels"
    kw.MKFDA(kernels).fit(X[::20], y[::20])
    for p in (1, 2):
        seconds, model = timed(lambda p=p: kw.MKFDA(kernels, p=p, tol=1e-6).fit(X, y))
        note = f"gap {model.result_.gap:.0e} after {model.n_iter_} iterations"
        case = f"MKFDA, 10 classes, 2,000 rows, 18 kernels, p = {p}"
        yield Figure(case, seconds, 40 * factoring + building, against, 1.0, note)
        two, model = timed(lambda p=p: kw.MKFDA(kernels, p=p, tol=1e-6).fit(X, y % 2))
        note = f"two classes take {model.n_iter_} iterations"
        yield Figure(case, seconds, two, "the same with two classes", 1.5, note)


def _matrices(X):
    distances = (euclidean_distances(scale(view), squared=True) for _, view in X.items())
    return [np.exp(D / (-s * s * D.mean())) for D in distances for s in _STRETCHES]
