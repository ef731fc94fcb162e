"""Held-out accuracy, R² or AUC in percent, beside `SVC`, `SVR` and `OneClassSVM`.

Those get all columns side by side, standardised, and `SVR` a standardised target. Each figure is a
mean over 5 splits that train on 70% of the rows, and on at most 500, or 2,000 for `mammography`.
"""

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, OneClassSVM

import kernelweave as kw
from benchmarks import data

MOST_TRAINING_ROWS, SPLITS = 500, 5


def _scores(name, ours, theirs, splitter, count, score, most_rows=MOST_TRAINING_ROWS):
    X, y = data.load(name)
    columns, y = data.side_by_side(X), y.to_numpy()
    size = min(int(0.7 * len(y)), most_rows)
    splits = splitter(
        count, train_size=size, test_size=min(len(y) - size, 4 * most_rows), random_state=0
    )
    X, theirs = X if isinstance(X, kw.Views) else columns, make_pipeline(StandardScaler(), theirs)
    pairs = (ours, X), (theirs, columns)
    scores = [
        [score(model.fit(A[train], y[train]), A[test], y[test]) for model, A in pairs]
        for train, test in splits.split(columns, y)
    ]
    return dict(zip(("kernelweave", "scikit-learn"), 100 * np.mean(scores, axis=0), strict=True))


def _own_score(model, X, y):
    return model.score(X, y)


def _auc(model, X, y):
    return roc_auc_score(y, -model.decision_function(X))


def compare(count=SPLITS):
    """For each set, the mean held-out accuracy, R² or AUC of both, in percent."""
    for name in (*data.CLASSIFICATION_TABLES, *data.MULTI_VIEW):
        found = _scores(name, kw.MKLClassifier(), SVC(), StratifiedShuffleSplit, count, _own_score)
        yield {"task": "classification", "set": name, **found}
    for name in data.REGRESSION_TABLES:
        # SVR gets standardised targets too, which is what scale_target does for us.
        rival = TransformedTargetRegressor(SVR(), transformer=StandardScaler())
        found = _scores(name, kw.MKLRegressor(), rival, ShuffleSplit, count, _own_score)
        yield {"task": "regression", "set": name, **found}
    # Our default ν is 0.1 and scikit-learn's is 0.5, which matters more than the kernels do.
    for nu in (0.1, 0.5):
        rivals = kw.MKLOneClass(nu=nu), OneClassSVM(nu=nu)
        found = _scores("mammography", *rivals, StratifiedShuffleSplit, count, _auc, most_rows=2000)
        yield {"task": "one-class", "set": f"mammography, ν = {nu}", **found}


def measure():
    scores = pd.DataFrame(compare())
    for task, own in scores.groupby("task", sort=False):
        rows = own.to_dict("records")
        if task != "one-class":
            rows.append({"task": task, "set": "**mean**", **own.mean(numeric_only=True)})
        for row in rows:
            yield {key: x if isinstance(x, str) else f"{x:.1f}" for key, x in row.items()}
