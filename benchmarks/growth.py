"""How time and memory grow, with default settings.

Rows: 20 generated columns, with a Gaussian on each and one on all. Kernels: Sonar, with Gaussians
on random subsets of its columns. Each figure compares the largest size with a tenth of it. Up to
4,096 kernels are stored, and more are streamed, which is why memory falls there.
"""

from matplotlib.figure import Figure as Picture

import kernelweave as kw
from benchmarks import data
from benchmarks.many_kernels import random_gaussians
from benchmarks.memory import fit_apart
from benchmarks.scale import each_column_and_all, generated_rows
from benchmarks.timing import IMAGES, Figure

PICTURES = {"growth.png": "Time and memory against the numbers of rows and of kernels"}


def measure():
    X, y = data.standardised_sample("sonar")
    sweeps = {
        ("rows", "exact"): {
            n: (each_column_and_all(), *generated_rows(n)) for n in (1000, 3000, 10_000)
        },
        ("rows", "200 landmarks"): {
            n: (each_column_and_all(landmarks=200), *generated_rows(n))
            for n in (1000, 3000, 10_000, 30_000)
        },
        ("kernels", "exact"): {
            M: (kw.MKLClassifier(random_gaussians(M, X.shape[1])), X, y)
            for M in (300, 3000, 10_000, 30_000)
        },
    }
    picture = Picture(figsize=(7.2, 5), layout="constrained")
    axes = dict(zip(("rows", "kernels"), picture.subplots(2, 2, sharex="col").T, strict=True))
    for (varied, label), fits in sweeps.items():
        costs = {size: fit_apart(*fit)[:2] for size, fit in fits.items()}
        for i, (ax, unit) in enumerate(zip(axes[varied], ("seconds", "MB"), strict=True)):
            values = [cost[i] / 1e6**i for cost in costs.values()]
            ax.loglog(list(costs), values, marker="o", markersize=3, label=label)
            ax.set(ylabel=unit, xlabel=varied if i else None)
            ax.spines[["top", "right"]].set_visible(False)
        size = max(costs)
        yield Figure(f"{size:,} {varied}, {label}", costs[size][0], costs[size // 10][0], "a tenth")
    axes["rows"][0].legend(frameon=False)
    picture.savefig(IMAGES / next(iter(PICTURES)), dpi=100)
