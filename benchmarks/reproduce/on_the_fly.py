"""SimpleMKL's case of kernels computed on the fly, on Spambase."""

import pandas as pd

from benchmarks import on_the_fly
from benchmarks.reproduce import mean_and_spread


def row(stop, repeats):
    fits = pd.DataFrame(on_the_fly.fits(repeats, on_the_fly.STOPS[stop]))
    return {
        "stop": stop,
        "accuracy %": mean_and_spread(fits.accuracy, 2),
        "paper's": "93.49",
        "SVC's": mean_and_spread(fits.svc_accuracy, 2),
        "kernels kept": f"{fits.kernels.mean():.1f}",
        "largest gap": f"{fits.gap.max():.0e}",
    }


def run(runner):
    repeats = runner.repeats(on_the_fly.SPLITS)
    runner.table("on_the_fly", pd.DataFrame(row(stop, repeats) for stop in on_the_fly.STOPS))
