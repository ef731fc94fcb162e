"""SimpleMKL's figures of time against the number of kernels and of rows."""

import numpy as np
import pandas as pd
from matplotlib.ticker import NullLocator

from benchmarks import data
from benchmarks.reproduce import _simplemkl as paper
from kernelweave import kernels as k

#: For each quantity that varies: the set, and the (n, M) to time.
SWEEPS = {
    "M": ("ionosphere", [(246, size) for size in (10, 20, 40, 80, 160, 320)]),
    "n": ("spambase", [(size, 10) for size in (200, 400, 800, 1600, 3200)]),
}
SOLVERS = ("SILP", "SimpleMKL", "Newton")


def random_gaussians(count, n_columns, rng):
    """Gaussians on random subsets of columns, from half to twice as wide as the default."""
    sizes, stretches = rng.integers(2, n_columns + 1, count), 2 ** rng.uniform(-1, 1, count)
    return [
        k.Gaussian(stretch=stretch, columns=np.sort(rng.choice(n_columns, size, replace=False)))
        for size, stretch in zip(sizes, stretches, strict=True)
    ]


def timings(name, sizes, repeats):
    X, y = data.load(name)
    for seed in range(repeats):
        for n, M in sizes:
            rng = np.random.default_rng(seed)
            rows, kernels = rng.permutation(len(y))[:n], random_gaussians(M, X.shape[1], rng)
            for solver in SOLVERS:
                model = paper.classifier(kernels=kernels, solver=paper.SOLVERS[solver])
                seconds = paper.quietly(model.fit, X.iloc[rows], y.iloc[rows])[0]
                yield {"n": n, "M": M, "solver": solver, "seconds": seconds}


def run(runner):
    paper.warm_up()
    figure, exponents = runner.figure(8, 3.2), {"solver": SOLVERS}
    for (varied, (name, sizes)), ax in zip(SWEEPS.items(), figure.subplots(1, 2), strict=True):
        records = pd.DataFrame(timings(name, sizes, runner.repeats(2)))
        seconds = records.pivot_table("seconds", varied, "solver")[list(SOLVERS)]
        ax.loglog(seconds, marker="o", markersize=3, label=SOLVERS)
        ax.set(xlabel=varied, ylabel="seconds", title=name.capitalize())
        ax.set_xticks(seconds.index, seconds.index)
        ax.xaxis.set_minor_locator(NullLocator())
        slopes = np.polyfit(np.log(seconds.index), np.log(seconds), 1)[0]
        exponents[f"exponent of {varied}"] = [f"{slope:.2f}" for slope in slopes]
    ax.legend(frameon=False)
    runner.table("scaling", pd.DataFrame(exponents))
    runner.picture("simplemkl-scaling", figure)
