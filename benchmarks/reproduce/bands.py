"""Whole kernels against denoised ones and against bands, on generated and real views."""

import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.reproduce import mean_and_spread
from benchmarks.reproduce._mkfda import TRAINING_ROWS, search, split
from kernelweave import kernels as k
from kernelweave.datasets import make_noisy_views

WHOLE = k.per_view(k.Gaussian())
VARIANTS = {
    "whole": {"kernels": WHOLE},
    "denoised": {"kernels": WHOLE, "denoise": "auto"},
    "bands": {"kernels": k.per_band(WHOLE)},
    "components": {"kernels": k.per_band(WHOLE, bands=1, components=8)},
}
ALPHAS = (0.03, 0.3, 3.0, 30.0)
WEIGHTINGS = ("joint", "alignment", "evidence")


def generated(seed):
    X, y = make_noisy_views(1100, random_state=seed)
    return (X[:100], y[:100]), (X[100:], y[100:])


def score(options, training, test):
    """Accuracy or, for several labels, mean average precision, with alpha cross-validated."""
    model, (X, y) = search(ps=1, alphas=ALPHAS, **options).fit(*training), test
    if y.ndim == 1:
        return 100 * model.score(X, y)
    return 100 * average_precision_score(y, model.decision_function(X))


def comparison(variants, splits):
    """The first variant's score, and each other's paired gain with its standard error."""
    scores = pd.DataFrame(
        [{name: score(options, *parts) for name, options in variants.items()} for parts in splits]
    )
    first = scores.pop(name := next(iter(variants)))
    gains = scores.sub(first, axis=0)
    cells = {other: f"{own.mean():+.1f} ({own.sem():.1f})" for other, own in gains.items()}
    return {name: mean_and_spread(first), **cells}


def run(runner):
    rows, draws = [], [generated(seed) for seed in range(runner.repeats(20))]
    for weighting in WEIGHTINGS:
        variants = {name: {**own, "weighting": weighting} for name, own in VARIANTS.items()}
        rows.append({"weighting": weighting, **comparison(variants, draws)})
    runner.table("bands_generated", pd.DataFrame(rows))
    real = {name: [split(name, s) for s in range(runner.repeats(5))] for name in TRAINING_ROWS}
    criteria = {name: {"kernels": WHOLE, "weighting": name} for name in ("uniform", *WEIGHTINGS)}
    for title, variants in (("bands_real", VARIANTS), ("weightings", criteria)):
        rows = [{"set": name, **comparison(variants, splits)} for name, splits in real.items()]
        runner.table(title, pd.DataFrame(rows))
