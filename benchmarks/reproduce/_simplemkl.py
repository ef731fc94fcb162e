"""The protocol that SimpleMKL's experiments share (Rakotomamonjy et al., JMLR 9, 2008)."""

import warnings

import kernelweave as kw
from benchmarks import data
from benchmarks.timing import timed

SOLVERS = {"SILP": "silp", "SimpleMKL": "simplemkl", "gradient": "gradient", "Newton": "newton"}


def classifier(**settings):
    """The paper's bank at unit trace, with C = 100, to a relative gap of 0.01."""
    paper = {"kernels": "simplemkl", "normalize": "trace", "C": 100, "tol": 0.01}
    return kw.MKLClassifier(**paper | settings)


def quietly(job, *arguments):
    """The CPU seconds and the result of a job on the paper's bank."""
    with warnings.catch_warnings():
        # On a column with two values, all of its 13 kernels are the same up to a constant.
        warnings.filterwarnings("ignore", "Some kernels are duplicates")
        return timed(lambda: job(*arguments))


def warm_up():
    """Load the compiled loops, so that no solver is charged for that."""
    X, _, y, _ = next(data.splits("liver", 1))
    for solver in SOLVERS.values():
        quietly(classifier(solver=solver, tol=0.1).fit, X, y)
