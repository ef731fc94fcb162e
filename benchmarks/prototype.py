"""SimpleMKL's five sets and Spambase, beside a bare prototype of the same Newton method.

The prototype is one script with one loss, one bank and no checks, and is not part of the project.
KERNELWEAVE_PROTOTYPE names it: a file with `Bank(X)` and `solve(bank, y, C, p, tol)`. Both start
from the columns of 70% of the rows, with the paper's kernels at unit trace, C = 100 and a gap of
1e-6. On Spambase, C = 3220. Each time is the least of several runs.
"""

import os
import sys
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import kernelweave as kw
from benchmarks import data
from benchmarks.memory import fit_apart
from benchmarks.timing import Figure, timed

TOL, AGAINST = 1e-6, "the prototype"


def measure():
    if "KERNELWEAVE_PROTOTYPE" not in os.environ:
        return
    script = Path(os.environ["KERNELWEAVE_PROTOTYPE"])
    sys.path.append(str(script.parent))
    prototype = import_module(script.stem)

    def compare(name, p, C=100.0, repeats=9):
        X, y = data.standardised_sample(name)
        model = kw.MKLClassifier("simplemkl", C=C, p=p, normalize="trace", tol=TOL)
        jobs = lambda: model.fit(X, y), lambda: prototype.solve(prototype.Bank(X), y, C, p, TOL)
        # Taking turns spreads any drift in the machine's speed over both.
        ours, theirs = np.min([[timed(job)[0] for job in jobs] for _ in range(repeats)], axis=0)
        return Figure(f"{name}, p = {p:g}", ours, theirs, AGAINST, 1), model, X, y

    for p, target in ((1.0, 1 / 3), (2.0, 1 / 8)):
        figures = [compare(name, p)[0] for name in data.TABLE_1]
        yield from figures
        ours, theirs = (geometric_mean(figure[i] for figure in figures) for i in (1, 2))
        yield Figure(f"geometric mean, p = {p:g}", ours, theirs, AGAINST, target)
    figure, *fit = compare("spambase", 1.0, C=3220.0, repeats=1)
    yield figure._replace(note=f"grew by {fit_apart(*fit)[1] / 1e6:.0f} MB (target 2,000)")
