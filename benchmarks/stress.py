"""Random problems, many of them degenerate, each of which must be certified.

python -m benchmarks.stress [COUNT] [FIRST_SEED]
"""

import sys
import time
import warnings

import numpy as np

import kernelweave as kw
from kernelweave import kernels as k

TOL = 1e-6
CONSTRAINTS = [{"p": p} for p in (1, 1, 1, 1, 1 + 1e-6, 1 + 2**-6, 4 / 3, 2, 8, 1e6, np.inf)]
CONSTRAINTS += [{"p": 1, "l1_ratio": ratio} for ratio in (0.1, 0.5, 0.99, 1 - 1e-6)]
FLAWS = ("none", "none", "opposite duplicates", "few values", "uneven classes", "outlier")


def random_problem(seed):
    """An unfitted estimator, X, y, and a description."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    n, width, flaw = pick(3, 4, 10, 30, 30, 101, 101, 300), pick(1, 2, 5, 12), pick(*FLAWS)
    X = rng.normal(size=(n, width))
    if flaw == "few values":
        X = X.round()
        X[:2] = [[0.0], [1.0]]
    if flaw == "outlier":
        X[0] *= 1000
    signal = np.sin(2 * X[:, 0]) + X[:, -1] + pick(0, 0.3, 3) * rng.normal(size=n)
    ranks = signal.argsort(kind="stable").argsort()
    y = ranks * pick(2, 2, 3) // n
    if flaw == "uneven classes":
        y = ranks >= n - max(n // 101, 1)
    if flaw == "opposite duplicates":
        X, y, signal = np.vstack([X, X]), np.r_[y, y.max() - y], np.r_[signal, -signal]
    positive = [
        k.per_column(k.Gaussian()),
        [k.Gaussian(1.0), k.Gaussian(1.0 + 1e-7), k.Gaussian(1.001), k.Laplacian()],
        [k.Gaussian(width) for width in (0.01, 0.3, 3.0, 100.0)],
    ]
    settings = {"tol": TOL, "normalize": pick("variance", "variance", "trace", None)}
    settings |= pick(*CONSTRAINTS)
    kernels = pick(*positive, None, "linear", "simplemkl", k.Linear(columns=0))
    C, kind = 10 ** rng.uniform(-4, 6), pick(*"cccccrrro")
    if kind == "o":
        model = kw.MKLOneClass(pick(*positive), nu=pick(1e-6, 0.1, 0.5, 1.0), **settings)
    elif kind == "r":
        loss = pick("epsilon_insensitive", "epsilon_insensitive", "squared")
        settings |= {"loss": loss, "epsilon": pick(0, 0.1, 1)}
        model, y = kw.MKLRegressor(kernels, C=C, **settings), signal
    else:
        settings |= {"loss": pick("hinge", "hinge", "logistic", "squared")}
        model = kw.MKLClassifier(kernels, C=C, multiclass=pick("ovr", "ovo"), **settings)
    return model, X, y, f"seed {seed}: {X.shape}, {flaw}, {' '.join(repr(model).split())}"


def fault(model, X, y):
    """What is wrong with a fit, or None."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", RuntimeWarning)
        try:
            result = model.fit(X, y).result_
        except (ValueError, RuntimeWarning) as error:
            return repr(error)
    if not np.isfinite(model.contributions(X)).all():
        return "scores that are not finite"
    if not result.gap <= TOL:
        return f"{result.status} after {result.n_iter} iterations at gap {result.gap:.1e}"
    return None


def main(count=2000, first=0):
    failures, slowest = 0, 0.0
    for seed in range(first, first + count):
        model, X, y, description = random_problem(seed)
        began = time.process_time()
        if problem := fault(model, X, y):
            failures += 1
            print(f"{problem}\n    {description}", flush=True)
        slowest = max(slowest, time.process_time() - began)
    print(f"{count - failures} of {count} certified to {TOL:g}; the slowest took {slowest:.1f} s")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
