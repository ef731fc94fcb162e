"""SimpleMKL's figure of the weights and the number of kernels along a path in C."""

import numpy as np

import kernelweave as kw
from benchmarks import data
from benchmarks.reproduce import _simplemkl as paper

CS = np.geomspace(1000, 0.01, 41)


def run(runner):
    figure = runner.figure(11, 5.6)
    rows = figure.subplots(2, 2, width_ratios=(1, 1.5))
    # At a small C the objective hardly depends on the weights, so only a tight gap settles them.
    model = paper.classifier(tol=1e-9)
    for name, (left, right) in zip(("pima", "wpbc"), rows, strict=True):
        X, _, y, _ = next(data.splits(name, 1))
        path = paper.quietly(kw.regularization_path, model, X, y, CS)[1]
        kw.plot.kernel_counts(path, ax=left).set_title(name.capitalize())
        kw.plot.path(path, ax=right)
        print(f"Kernels in use on {name}, from the largest C down: {path.n_kernels.tolist()}")
    runner.picture("simplemkl-path", figure)
