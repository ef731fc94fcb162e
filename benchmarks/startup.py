"""Starting a new process, in wall-clock seconds.

Each time is the median of 11 runs, which take turns with those of the reference. Compiling is
how much longer a process takes with an empty cache. The first fit has 200 rows and the defaults,
and predicts. The larger one, of SimpleMKL's kernels on 600 rows, needs one more loop.
"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sklearn.datasets import load_breast_cancer

import kernelweave as kw
from benchmarks.timing import Figure, in_turns, timed

_FIT = """
import numpy as np, kernelweave as kw
X = np.random.default_rng(0).normal(size=({rows}, 3))
kw.{model}.fit(X, X[:, 0] * X[:, 1] > 0).predict(X)
"""
_FIRST = _FIT.format(rows=200, model="MKLClassifier()")
_LARGER = _FIT.format(rows=600, model="MKLClassifier('simplemkl', C=100)")
_BAYESIAN = _FIT.format(rows=100, model="BayesianMKLClassifier()")


def _seconds(*arguments, **environment):
    command, environment = [sys.executable, *arguments], os.environ | environment

    def run():
        subprocess.run(command, env=environment, check=True, capture_output=True)

    return timed(run, 1, time.perf_counter)[0]


def _compiling(code):
    with tempfile.TemporaryDirectory() as cache:
        first, later = (_seconds("-c", code, NUMBA_CACHE_DIR=cache) for _ in range(2))
    return first - later


def _figure(case, target, job, *arguments):
    seconds = in_turns(11, lambda: job(*arguments), lambda: _seconds("-c", "import sklearn.svm"))
    return Figure(case, *seconds, "`import sklearn.svm`", target)


def _predicting():
    """With the model that the command line fits by default."""
    with tempfile.TemporaryDirectory() as folder:
        train, new, model = (f"{folder}/{name}" for name in ("train.csv", "new.csv", "model.kw"))
        table = load_breast_cancer(as_frame=True).frame
        table[100:].to_csv(train, index=False)
        table[:100].to_csv(new, index=False)
        _seconds("-m", "kernelweave", "fit", train, "--target", "target", "-o", model)
        arguments = "-m", "kernelweave", "predict", model, new
        return _figure("`kernelweave predict` of 100 rows", 1, _seconds, *arguments)


def measure():
    # An installation has bytecode, as scikit-learn's does, which a checkout may lack.
    compileall.compile_dir(Path(kw.__file__).parent, quiet=1)
    yield _figure("`import kernelweave`", 1.3, _seconds, "-c", "import kernelweave")
    yield _figure("`kernelweave --help`", 1.3, _seconds, "-m", "kernelweave", "--help")
    estimator = "from kernelweave import MKLClassifier"
    yield _figure(f"`{estimator}`", None, _seconds, "-c", estimator)
    yield _predicting()
    yield _figure("Compiling before the first fit", 3, _compiling, _FIRST)
    yield _figure("The same, and then for a larger one", 3, _compiling, _FIRST + _LARGER)
    yield _figure("The same for a Bayesian fit", None, _compiling, _BAYESIAN)
