"""MK-FDA's simulation: the error of three norms as weak, independent views are added."""

import numpy as np
import pandas as pd

import kernelweave as kw
from benchmarks.reproduce import mean_and_spread
from benchmarks.reproduce._mkfda import NORMS, curves
from kernelweave import kernels as k
from kernelweave.datasets import make_gaussian_views

VIEWS = (1, 5, 10, 20, 30, 50)


def errors(n_views, seed):
    X, y = make_gaussian_views(200, n_views, random_state=seed)
    found = {}
    for norm, p in NORMS.items():
        # This alpha undoes the growth of the weights' sum with p, so no norm is held back more.
        model = kw.MKFDA(k.per_view(k.Gaussian()), p=p, alpha=n_views ** (1 - 1 / p))
        found[norm] = 100 * np.mean(model.fit(X[:100], y[:100]).predict(X[100:]) != y[100:])
    return found


def run(runner):
    cases = [(n_views, seed) for n_views in VIEWS for seed in range(runner.repeats(100))]
    found = pd.DataFrame([errors(*case) for case in cases], [n_views for n_views, _ in cases])
    table = found.groupby(level=0).agg(mean_and_spread)
    runner.table("simulation", table.reset_index(names="views"))
    curves(runner, "simulation", found, "views")
