"""What the two searches over classifiers share."""

from typing import Any

import numpy as np

from kernelweave._estimators.inputs import as_targets
from kernelweave._estimators.labels import Labels
from kernelweave._estimators.selection.folds import Classes
from kernelweave._estimators.selection.search import Search
from kernelweave._typing import Vector


class ClassSearch(Search):
    _labels: Labels

    def _checked_y(self, y: Any, count: int) -> np.ndarray:
        y = as_targets(self, y, count)
        return y if self._labels.scheme == "multilabel" else y.ravel()

    def _classes(self, y: np.ndarray, sample_weight: Vector) -> Classes:
        values = self._labels.values.tolist()
        members = self._labels.codes(y)[..., None] == np.arange(len(values))
        if y.ndim == 2:
            values = [f"{value} of label {k}" for k in range(y.shape[1]) for value in values]
        members = members.reshape(len(y), -1)
        present = np.flatnonzero(members[sample_weight > 0].any(axis=0))
        return Classes(members[:, present], [values[k] for k in present])
