"""MKLClassifierCV with its defaults, against a tuned Gaussian SVM, for accuracy and for time."""

import numpy as np
from scipy.stats import gmean
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import kernelweave as kw
from benchmarks import data
from benchmarks.timing import Figure, timed

_AGAINST = "a 4 × 4, 5-fold GridSearchCV of SVC"
_MOST_TRAINING, _MOST_TEST = 1000, 3000
#: A table's accuracy is the mean over enough splits to score about this many rows.
_SCORED, _MOST_SPLITS = 500, 5


def measure():
    kw.MKLClassifierCV().fit(*data.standardised_sample("liver"))
    rows = []
    for name in data.CLASSIFICATION_TABLES:
        rows.append(np.mean([_compare(*split) for split in _splits(name)], axis=0))
        yield _figure(name, *rows[-1])
    table = np.array(rows)
    seconds, accuracies = gmean(table[:, :2]), table[:, 2:].mean(axis=0)
    yield _figure(f"geometric mean of {len(rows)} tables", *seconds, *accuracies, target=2.0)
    case = f"MKLClassifierCV, mean test error on {len(rows)} tables, in %"
    yield Figure(case, *(100 - accuracies), _AGAINST, 1.0)


def _splits(name):
    X, y = (part.to_numpy() for part in data.load(name))
    training = min(int(0.7 * len(y)), _MOST_TRAINING)
    test = min(len(y) - training, _MOST_TEST)
    for seed in range(min(-(-_SCORED // test), _MOST_SPLITS)):
        sizes = {"train_size": training, "test_size": test}
        yield train_test_split(X, y, **sizes, stratify=y, random_state=seed)


def _compare(X, X_test, y, y_test):
    ours, model = timed(lambda: kw.MKLClassifierCV().fit(X, y))
    scaler = StandardScaler().fit(X)
    grid = {"C": [0.1, 1, 10, 100], "gamma": np.array([0.1, 0.3, 1, 3]) / X.shape[1]}
    reference, search = timed(lambda: GridSearchCV(SVC(), grid).fit(scaler.transform(X), y))
    accuracies = model.score(X_test, y_test), search.score(scaler.transform(X_test), y_test)
    return ours, reference, *(100 * np.array(accuracies))


def _figure(name, ours, reference, accuracy, its_accuracy, target=None):
    note = f"accuracy {accuracy:.1f}% against {its_accuracy:.1f}%"
    return Figure(f"MKLClassifierCV, {name}", ours, reference, _AGAINST, target, note)
