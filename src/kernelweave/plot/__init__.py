"""Plots of a model, a path or a study. Each takes and returns Matplotlib axes."""

from kernelweave.plot._model import convergence, weights, weights_by_iteration

__all__ = ["convergence", "weights", "weights_by_iteration"]
