"""A warm-started path over 20 values of C, against 20 separate fits: medians of 15 turns."""

import numpy as np

import kernelweave as kw
from benchmarks import data
from benchmarks.timing import Figure, in_turns, timed

CS = np.geomspace(0.01, 1000, 20)


def measure():
    for name in data.TABLE_1:
        yield _compare(name)


def _compare(name):
    X, y = data.standardised_sample(name)

    def model(C=1.0):
        return kw.MKLClassifier("simplemkl", normalize="trace", C=C)

    jobs = (
        lambda: kw.regularization_path(model(), X, y, CS),
        lambda: [model(C).fit(X, y) for C in CS],
    )
    path, fits = (job() for job in jobs)
    ours, reference = in_turns(15, *(lambda job=job: timed(job)[0] for job in jobs))
    apart = np.abs(path.objectives / [fit.result_.objective for fit in fits] - 1).max()
    note = f"objectives differ by at most {apart:.0e}"
    return Figure(f"path over 20 values of C, {name}", ours, reference, "20 fits", 0.35, note)
