"""Solvers, which an estimator's ``solver`` takes with their options, and their records."""

from kernelweave.solvers._newton import Newton
from kernelweave.solvers._result import Iteration, Result, Status

__all__ = ["Iteration", "Newton", "Result", "Status"]
