"""MK-FDA on mfeat, with 30 kernels of which none to all are informative and the rest random."""

import numpy as np
import pandas as pd

import kernelweave as kw
from benchmarks import data
from benchmarks.reproduce import mean_and_spread
from benchmarks.reproduce._mkfda import NORMS, curves, search, split
from kernelweave import kernels as k

INFORMATIVE = (0, 1, 3, 5, 10, 20, 30)
KERNELS, COLUMNS = 30, 10


def errors(n_informative, seed):
    """An informative view is ten of the set's columns, and a random one is ten of noise."""
    (X, y), (X_test, y_test) = split("mfeat", seed)
    table, rng = np.vstack(list(map(data.side_by_side, (X, X_test)))), np.random.default_rng(seed)
    columns = rng.permutation(table.shape[1])[: KERNELS * COLUMNS].reshape(KERNELS, COLUMNS)
    views = [table[:, own] for own in columns[:n_informative]]
    views += list(rng.standard_normal((KERNELS - n_informative, len(table), COLUMNS)))
    views = kw.Views({f"view{number}": view for number, view in enumerate(views)})
    found = {}
    for norm, p in NORMS.items():
        model = search(k.per_view(k.Gaussian()), ps=p).fit(views[: len(y)], y)
        found[norm] = 100 * (1 - model.score(views[len(y) :], y_test))
    return found


def run(runner):
    cases = [(count, seed) for count in INFORMATIVE for seed in range(runner.repeats(10))]
    found = pd.DataFrame([errors(*case) for case in cases], [count for count, _ in cases])
    table = found.groupby(level=0).agg(mean_and_spread)
    runner.table("random_kernels", table.reset_index(names="informative kernels, of 30"))
    curves(runner, "random_kernels", found, "informative kernels, of 30")
