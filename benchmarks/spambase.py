"""SimpleMKL's 754 kernels at unit trace on 3,220 rows, with C = 3220, to a gap of 1e-4.

As matrices they would take 62 GB. A fit has a fresh process, and its memory is the growth of that
at its peak. The threads are timed by the wall clock, beside two independent fits at once, which
show what a second core gains on this machine. Times are medians of 5 turns, or 25 for the threads.
"""

from sklearn.base import clone
from sklearn.svm import SVC

import kernelweave as kw
from benchmarks import data
from benchmarks.memory import fit_apart, second_core
from benchmarks.timing import Figure, in_turns, timed


def measure():
    X, y = data.standardised_sample("spambase")
    model, found = kw.MKLClassifier("simplemkl", C=len(y), normalize="trace"), {}

    def fit(bound):
        seconds, *found[bound] = fit_apart(clone(model).set_params(max_memory=bound), X, y)
        return seconds

    jobs = lambda: timed(lambda: SVC().fit(X, y))[0], lambda: fit(None), lambda: fit("300MB")
    svc, free, bounded = in_turns(5, *jobs)
    note = f"grew by {found[None][0] / 1e6:.0f} MB"
    yield Figure("One thread", free, svc, "one `SVC` fit", 12, note)
    one, two, both = second_core(model, X, y, 25)
    gain = 2 * one / both
    note = f"{one / two:.2f} times as fast as one thread; two fits at once gain {gain:.2f}"
    yield Figure("Two threads", two, both / 2, "half of two fits at once", 1 / 0.85, note)
    growth, result = found["300MB"]
    apart = abs(result.objective / found[None][1].objective - 1)
    note = f"grew by {growth / 1e6:.0f} MB; objectives {apart:.0e} apart"
    yield Figure('`max_memory="300MB"`', bounded, free, "no bound", 3, note)
