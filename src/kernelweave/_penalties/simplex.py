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
        return self.rescale(step_on_plane(weights, slope, root, np.ones(len(weights)), 2 * damping))

    def entry_level(self, weights: Vector, total: float) -> float:
        return total


def step_on_plane(
    weights: Vector, slope: Vector, root: Matrix, normal: Vector, bend: float
) -> Vector:
    """The best non-negative weights on the plane through ``weights`` with a positive normal.

    The model's Hessian gains ``bend`` times slope·weights on its diagonal.
    """
    size, scale = len(weights), float(slope @ weights) or float(slope.max())
    scaled = root / normal
    H = scaled.T @ scaled
    H.ravel()[:: size + 1] += bend * scale / np.square(normal)
    new, low, high = weights * normal, np.zeros(size), np.full(size, np.inf)
    improve(H, slope / normal, new, low, high, 1e-15 * scale, 10 * size)
    return new / normal
