"""Timing a job beside its reference, in one run."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import kernelweave as kw

IMAGES = Path(__file__).parent.parent / "docs" / "images"


class Figure(NamedTuple):
    """One row of the performance page. Each benchmark's ``measure()`` yields some."""

    case: str
    #: What we cost and what the reference costs, in seconds unless the case says otherwise.
    ours: float
    reference: float
    #: What the reference is, such as "one SVC fit".
    against: str
    #: The largest ``ours / reference`` that meets the target. Only the terminal shows it.
    target: float | None = None
    note: str = ""

    @property
    def ratio(self):
        return self.ours / self.reference


def timed(job, repeats=1, clock=time.process_time):
    """The least seconds of several runs on one BLAS thread, and the last run's result."""
    seconds = []
    with threadpool_limits(1):
        for _ in range(repeats):
            began = clock()
            result = job()
            seconds.append(clock() - began)
    return min(seconds), result


def in_turns(rounds, *measures):
    """The median of each measure. Turns spread any drift in the machine's speed over all."""
    return np.median([[measure() for measure in measures] for _ in range(rounds)], axis=0)


def warm_up():
    """Load the compiled loops, so that no timing includes that."""
    # Small and large problems use different loops.
    for n, kernels in ((200, None), (600, "simplemkl")):
        X = np.random.default_rng(0).normal(size=(n, 3))
        kw.MKLClassifier(kernels, C=100).fit(X, X[:, 0] * X[:, 1] > 0).predict(X)
