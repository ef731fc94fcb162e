"""The real sets of the MK-FDA experiments, cut down to sizes that allow many searches."""

from functools import cache

import numpy as np
from sklearn.model_selection import train_test_split

import kernelweave as kw
from benchmarks import data

#: How many rows of each set are for training.
TRAINING_ROWS = {
    "emotions": 200,
    "yeast_multilabel": 200,
    "breast_tcga": 75,
    "nutrimouse": 20,
    "mfeat": 100,
    "protein_fold": 200,
    "leaves100": 80,
}
NORMS = {"ℓ1": 1.0, "ℓ2": 2.0, "ℓ∞": np.inf}
FOLDS = 3
MOST_TEST_ROWS = 1000
BLOCKS, SPECIES = 6, 20
#: protein_fold's views whose columns are scores against the proteins of its own training part.
ALIGNMENTS = ("swblosum62", "swpam50")


@cache
def views_and_labels(name):
    """A set as Views. A single table gives all its columns, and six blocks of them."""
    X, y = data.load(name)
    y = y.to_numpy()
    if not isinstance(X, kw.Views):
        blocks = np.array_split(X.to_numpy(), BLOCKS, axis=1)
        return kw.Views({"all": X.to_numpy(), **{f"block{b}": x for b, x in enumerate(blocks)}}), y
    X = kw.Views({view: table.to_numpy() for view, table in X.items() if view not in ALIGNMENTS})
    rows = np.isin(y, np.unique(y)[: SPECIES if name == "leaves100" else None]).nonzero()[0]
    return X[rows], y[rows]


def split(name, seed):
    """X and y for training, and for testing."""
    X, y = views_and_labels(name)
    strata = y if y.ndim == 1 else None
    training, test = train_test_split(
        np.arange(len(y)), train_size=TRAINING_ROWS[name], stratify=strata, random_state=seed
    )
    return [(X[rows], y[rows]) for rows in (training, test[:MOST_TEST_ROWS])]


def search(kernels, **options):
    """MKFDACV with folds solved as closely as the final model, so that both have like weights."""
    return kw.MKFDACV(kernels, cv=FOLDS, tol=5e-5, **options)


def curves(runner, name, errors, xlabel):
    """Keep a picture of each column's mean and standard error over the runs at each index."""
    figure = runner.figure(5.5, 3.4)
    ax, runs = figure.add_subplot(), errors.groupby(level=0)
    for (label, means), marker in zip(runs.mean().items(), "os^", strict=True):
        ax.errorbar(means.index, means, runs.sem()[label], marker=marker, capsize=2, label=label)
    ax.set(xlabel=xlabel, ylabel="test error, %", xticks=means.index)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    runner.picture(name, figure)
