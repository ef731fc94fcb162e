"""Timing a job beside its reference, in one run."""

import time
from typing import NamedTuple

from threadpoolctl import threadpool_limits


class Figure(NamedTuple):
    """One row of the performance page. Each benchmark's ``measure()`` yields some."""

    case: str
    #: What we cost and what the reference costs, in seconds unless the case says otherwise.
    ours: float
    reference: float
    #: What the reference is, such as "one SVC fit".
    against: str
    #: The largest ``ours / reference`` that meets the target, if there is one.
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
