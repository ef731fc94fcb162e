"""The default study, baselines included, beside a nested grid search of an SVM."""

from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import kernelweave as kw
from benchmarks import data
from benchmarks.timing import Figure, timed


def nested_grid_search(table, y, held_out):
    """4 × 4 settings on five inner folds. Scaling once for each outer split favours it."""
    grid = {"C": [0.1, 1, 10, 100], "gamma": [x / table.shape[1] for x in (0.1, 0.3, 1, 3)]}
    for test in held_out:
        train = y.index.difference(test)
        scaler = StandardScaler().fit(table[train])
        search = GridSearchCV(SVC(), grid, cv=StratifiedKFold(5, shuffle=True, random_state=0))
        search.fit(scaler.transform(table[train]), y[train].to_numpy())
        search.predict(scaler.transform(table[test]))


def measure(n_repeats=None):
    X, y = data.load("breast_tcga")
    kw.evaluate(kw.MKLClassifierCV(), X[::3], y[::3], cv=2)  # loads the compiled loops
    ours, study = timed(lambda: kw.evaluate(kw.MKLClassifierCV(), X, y, n_repeats=n_repeats))
    held_out = [rows.to_numpy() for _, rows in study.predictions.groupby("split")["id"]]
    reference, _ = timed(lambda: nested_grid_search(data.side_by_side(X), y, held_out))
    yield Figure(
        "default study of breast_tcga, with baselines",
        ours,
        reference,
        "GridSearchCV of SVC over 4 × 4 settings, on the same outer splits",
        target=4,
        note=f"{len(held_out)} outer splits",
    )
