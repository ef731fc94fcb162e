"""SimpleMKL's 754 kernels at unit trace on 3,220 rows, with C = 3220, to a gap of 1e-4.

As matrices they would take 62 GB. Memory is the growth of a fresh process at its peak. The threads
are timed by the wall clock, beside two independent fits at once, which show what a second core
gains on this machine: the medians of 15 rounds.
"""

from sklearn.svm import SVC

import kernelweave as kw
from benchmarks import data
from benchmarks.memory import fit_apart, second_core
from benchmarks.timing import Figure, timed


def measure():
    X, y = data.standardised_sample("spambase")
    model = kw.MKLClassifier("simplemkl", C=len(y), normalize="trace")
    case = "One thread"
    svc = timed(lambda: SVC().fit(X, y), 3)[0]
    seconds, growth, free = fit_apart(model, X, y)
    yield Figure(case, seconds, svc, "one `SVC` fit", 12, f"grew by {growth / 1e6:.0f} MB")
    one, two, both = second_core(model, X, y)
    pair = both / 2
    note = f"{one / two:.2f} times as fast as one thread; two fits at once gain {one / pair:.2f}"
    yield Figure("Two threads", two, pair, "half of two fits at once", 1 / 0.85, note)
    bounded, growth, result = fit_apart(model.set_params(max_memory="300MB"), X, y)
    apart = abs(result.objective / free.objective - 1)
    note = f"grew by {growth / 1e6:.0f} MB; objectives {apart:.0e} apart"
    yield Figure('`max_memory="300MB"`', bounded, seconds, "no bound", 3, note)
