"""SimpleMKL's case with kernels computed on the fly: Spambase, 4,140 rows, 71 kernels.

The paper does not list its kernels. Ours are a Gaussian on each of the 57 columns, and 14 on all
of them, from half the default width to four times it. The memory budget is less than one
kernel matrix, so none is stored. C is 0.1, and the figures are means over 10 splits.
"""

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import kernelweave as kw
from benchmarks import data
from benchmarks.timing import Figure, timed
from kernelweave import kernels as k
from kernelweave.solvers import Newton

KERNELS = [
    k.per_column(k.Gaussian()),
    *(k.Gaussian(stretch=stretch) for stretch in np.geomspace(0.5, 4, 14)),
]
ROWS, MEMORY, SPLITS = 4140, "128MB", 10
STOPS = {"gap 0.01": Newton(), "weights change by under 0.001": Newton("weights", 0.001)}


def fits(count, solver="newton"):
    """For each split, our fit and a default SVC's, with their accuracies in percent."""
    model = kw.MKLClassifier(KERNELS, C=0.1, tol=0.01, max_memory=MEMORY, solver=solver)
    reference = make_pipeline(StandardScaler(), SVC())
    for split, (X, X_test, y, y_test) in enumerate(data.splits("spambase", count, ROWS)):
        if not split:
            model.fit(X[::2], y[::2])  # so that loading the compiled loops is not timed
        yield {
            "seconds": timed(lambda X=X, y=y: model.fit(X, y))[0],
            "svc_seconds": timed(lambda X=X, y=y: reference.fit(X, y))[0],
            "accuracy": 100 * model.score(X_test, y_test),
            "svc_accuracy": 100 * reference.score(X_test, y_test),
            "kernels": np.count_nonzero(model.weights_),
            "gap": model.result_.gap,
        }


def measure():
    for stop, solver in STOPS.items():
        means = pd.DataFrame(fits(SPLITS, solver)).mean()
        case = f'`max_memory="{MEMORY}"`, {stop}'
        yield Figure(case, means.seconds, means.svc_seconds, "one `SVC` fit", target=10)
