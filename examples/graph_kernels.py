"""Which graph kernel predicts whether a molecule is mutagenic?

Combines GraKeL's kernels with one on plain counts, on the 188 molecules of MUTAG (Debnath et al.,
1991), a copy of which comes with GraKeL. kernelweave does not depend on it:

    pip install grakel
    python examples/graph_kernels.py
"""

from importlib.resources import files

import grakel
import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score

import kernelweave as kw
from kernelweave import kernels as k


def read_mutag():
    """The graphs, a table of their sizes, and their classes."""

    def read(part):
        path = files("grakel") / f"tests/data/MUTAG/MUTAG_{part}.txt"
        return np.loadtxt(path.read_text().splitlines(), dtype=int, delimiter=",")

    owners, elements, bonds = read("graph_indicator"), read("node_labels"), read("A") - 1
    graphs, sizes = [], []
    for molecule in np.unique(owners):
        atoms = np.flatnonzero(owners == molecule)
        edges = set(map(tuple, bonds[owners[bonds[:, 0]] == molecule].tolist()))
        labels = dict(zip(atoms.tolist(), elements[atoms].tolist(), strict=True))
        graphs.append(grakel.Graph(edges, node_labels=labels))
        sizes.append({"atoms": len(atoms), "bonds": len(edges) // 2})
    return graphs, pd.DataFrame(sizes), read("graph_labels")


graphs, X, y = read_mutag()

# Each of these depends on a pair of graphs alone, so computing it for all pairs at once tells a
# fold nothing about its test graphs. Precomputed then looks molecules up by the index of X.
on_graphs = {
    "atom types": grakel.VertexHistogram(),
    "subtrees of depth 1": grakel.WeisfeilerLehman(n_iter=1),
    "subtrees of depth 4": grakel.WeisfeilerLehman(n_iter=4),
    "shortest paths": grakel.ShortestPath(),
}
kernels = {name: k.Precomputed(one.fit_transform(graphs)) for name, one in on_graphs.items()}
kernels["size"] = k.Gaussian(columns=["atoms", "bonds"])

folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=0)
models = {name: kw.MKLClassifier(kernel) for name, kernel in kernels.items()}
models["all, averaged"] = kw.MKLClassifier(kernels, weighting="uniform")
models["all, learnt"] = kw.MKLClassifier(kernels)
accuracy = {name: cross_val_score(model, X, y, cv=folds).mean() for name, model in models.items()}

model = models["all, learnt"].fit(X, y)
table = pd.DataFrame({"accuracy": accuracy})
table["weight"] = pd.Series(model.weights_, model.kernel_names_)
print(table.to_string(float_format="{:.3f}".format, na_rep=""))
