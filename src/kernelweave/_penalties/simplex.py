"""‖d‖₁ ≤ 1, the constraint of SimpleMKL."""

import numpy as np

from kernelweave._numerics.active_set import improve
from kernelweave._penalties.penalty import Penalty
from kernelweave._typing import Matrix, Vector


class Simplex(Penalty):
    def support(self, forms: Vector) -> float:
        return float(forms.max())

    def rescale(self, weights: Vector) -> Vector:
        return weights / weights.sum()

    def step(self, weights: Vector, slope: Vector, root: Matrix, damping: float) -> Vector:
        size, scale = len(weights), float(slope @ weights) or float(slope.max())
        H = root.T @ root
        H.ravel()[:: size + 1] += 2 * damping * scale
        new, low, high = weights.copy(), np.zeros(size), np.full(size, np.inf)
        improve(H, slope.copy(), new, low, high, 1e-15 * scale, 10 * size)
        return self.rescale(new)

    def _entry_level(self, weights: Vector, forms: Vector) -> float:
        return float(forms @ weights)
