"""SimpleMKL's figure of the weights by iteration, with each solver's gap."""

import numpy as np

import kernelweave as kw
from benchmarks import data
from benchmarks.reproduce import _simplemkl as paper


def run(runner):
    paper.warm_up()
    X, _, y, _ = next(data.splits("pima", 1))
    models = {
        name: paper.quietly(paper.classifier(solver=solver).fit, X, y)[1]
        for name, solver in paper.SOLVERS.items()
    }
    figure = runner.figure(8.5, 7.5)
    *panels, last = figure.subplots(3)
    for name, ax in zip(("SimpleMKL", "SILP"), panels, strict=True):
        kw.plot.weights_by_iteration(models[name], top=5, ax=ax).set_title(f"{name} on Pima")
        moves = np.diff([entry.weights for entry in models[name].result_.history], axis=0)
        print(f"{name}'s weights travel {np.abs(moves).sum():.1f} in the 1-norm.")
    kw.plot.convergence(models, ax=last)
    runner.picture("simplemkl-iterations", figure)
