"""Fits in processes of their own, and how much memory they take. Linux only."""

import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from sklearn.base import clone

from benchmarks.timing import in_turns, timed, warm_up


def _status(name):
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * int(next(line for line in lines if line.startswith(name)).split()[1])


def peak_growth(job):
    """A job's result, and how many bytes the process grew by at most."""
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    return job(), _status("VmHWM") - before


def _fit_here(model, X, y, clock):
    warnings.filterwarnings("ignore", "Some kernels are duplicates")
    warm_up()
    (seconds, _), growth = peak_growth(lambda: timed(lambda: model.fit(X, y), 1, clock))
    return seconds, growth, model.result_


def fit_apart(model, X, y, clock=time.process_time):
    """The seconds, the memory and the result of a fit, in a process that has freed nothing yet."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_fit_here, model, X, y, clock).result()


def _timed_fit(model, X, y):
    warnings.filterwarnings("ignore", "Some kernels are duplicates")
    return timed(lambda: model.fit(X, y), 1, time.perf_counter)[0]


def second_core(model, X, y, rounds):
    """Median seconds of a fit on one thread, of one on two, and of two fits in two processes."""
    one, two = (partial(_timed_fit, clone(model).set_params(n_jobs=n), X, y) for n in (1, 2))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:

        def both():
            other = pool.submit(_timed_fit, model, X, y)
            return max(one(), other.result())

        # This loads the compiled loops.
        both()
        return in_turns(rounds, one, two, both)
