"""Solvers, which an estimator's ``solver`` takes with their options, and their records."""

from kernelweave.solvers._newton import Newton
from kernelweave.solvers._reduced_gradient import ReducedGradient, SimpleMKL
from kernelweave.solvers._result import Iteration, Result, Status
from kernelweave.solvers._silp import SILP

__all__ = ["SILP", "Iteration", "Newton", "ReducedGradient", "Result", "SimpleMKL", "Status"]
