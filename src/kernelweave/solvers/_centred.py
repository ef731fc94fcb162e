"""Kernels and targets with the intercept and the covariates projected out.

Alignment and evidence depend only on inner products between kernels and targets, so any rows with
the same inner products will do. Scaling row i by √w_i stands in for repeating it w_i times, and
thin factors are rotated onto about as many rows as their rank, in time linear in n.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from math import isqrt

import numpy as np
from scipy.linalg import orth

from kernelweave._banks.bank import Bank
from kernelweave._banks.resources import slices
from kernelweave._numerics.cholesky import square_root
from kernelweave._typing import Indices, Matrix, Vector
from kernelweave._wording import size_in_words
from kernelweave.losses._problem import Problem

_BLOCK_VALUES = 1 << 21


class Centred(ABC):
    """The M kernels, and the targets of problems that are about the same samples."""

    #: Shape (rows, problems).
    targets: Matrix
    #: The number of samples, counting repeats, less the directions projected out.
    freedom: float

    @abstractmethod
    def combine(self, weights: Vector) -> Matrix:
        """Σ d_m K_m."""

    @abstractmethod
    def inner_products(self, matrix: Matrix) -> Vector:
        """⟨K_m, matrix⟩ for all kernels, with a symmetric matrix."""

    @abstractmethod
    def quadratic_forms(self, a: Matrix) -> Vector:
        """aᵀK_m a for all kernels, summed over the problems."""

    @abstractmethod
    def apply(self, kernels: Indices, a: Matrix) -> np.ndarray:
        """K_m a for some kernels, in the shape (kernels, problems, rows)."""


def centred_groups(bank: Bank, problem: Problem, sample_weight: Vector, name: str) -> list[Centred]:
    """One for each set of rows that some problems use, such as a pair of classes."""
    takes_part = (problem.costs > 0) & (sample_weight > 0)[:, None]
    by_rows: dict[bytes, list[int]] = {}
    for number, column in enumerate(takes_part.T):
        by_rows.setdefault(column.tobytes(), []).append(number)
    groups: list[Centred] = []
    for problems in by_rows.values():
        rows = takes_part[:, problems[0]].nonzero()[0]
        group = _OnSamples(bank, rows, sample_weight[rows], problem.targets[rows][:, problems])
        size = min(rank := _total_rank(bank) + len(problems), len(rows))
        if size > (most := isqrt(bank.resources.work_values)):
            raise ValueError(
                f"weighting={name!r} needs square matrices of {size:,.0f} rows, and max_memory "
                f"({size_in_words(bank.resources.memory)}) allows {most:,}. Pass landmarks, so "
                "that their number times that of the kernels is less, or raise max_memory."
            )
        groups.append(_InSpan(group) if rank < len(rows) else group)
    return groups


def equal_weights(bank: Bank) -> Vector:
    """What a criterion gives when no kernel explains anything of the targets."""
    return bank.informative.astype(float)


class _OnSamples(Centred):
    """H diag(√w) K_m diag(√w) H, where H does the projecting."""

    def __init__(self, bank: Bank, rows: Indices, weights: Vector, targets: Matrix) -> None:
        self.bank, self.rows = replace(bank, covariates=None), rows
        self.roots = np.sqrt(weights)[:, None]
        covariates = () if bank.covariates is None else bank.covariates[:, rows]
        self.removed = orth(self.roots * np.column_stack([np.ones(len(rows)), *covariates]), 1e-10)
        # Measuring from one of the rows leaves constant targets exactly zero.
        self.targets = self._project(self.roots * (targets - targets[0]))
        self.freedom = float(weights.sum()) - self.removed.shape[1]

    def combine(self, weights: Vector) -> Matrix:
        block = self.roots * self.bank.combine(weights).block(self.rows) * self.roots.T
        return self._project(self._project(block).T)

    def inner_products(self, matrix: Matrix) -> Vector:
        matrix = self.roots * self._project(self._project(matrix).T) * self.roots.T
        return self.bank.inner_products(np.ascontiguousarray(matrix), self.rows)

    def quadratic_forms(self, a: Matrix) -> Vector:
        return self.bank.quadratic_forms(self._on_all_rows(a))

    def apply(self, kernels: Indices, a: Matrix) -> np.ndarray:
        images = self.bank.apply(kernels, self._on_all_rows(a), self.rows) * self.roots.T
        return images - images @ self.removed @ self.removed.T

    def _project(self, columns: Matrix) -> Matrix:
        return columns - self.removed @ (self.removed.T @ columns)

    def _on_all_rows(self, a: Matrix) -> Matrix:
        full = np.zeros((len(self.bank.samples), a.shape[1]))
        full[self.rows] = self.roots * self._project(a)
        return full


class _InSpan(Centred):
    """The same in a basis of the factors and the targets. Each feature is a column."""

    def __init__(self, group: _OnSamples) -> None:
        bank, self.freedom, self._size = group.bank, group.freedom, group.bank.size
        self._owners = np.concatenate([np.repeat(own, store.ranks) for store, own in bank.parts])  # type: ignore[arg-type]
        gram = _centred_gram(group, len(self._owners))
        norms = np.sqrt(gram.diagonal())
        units = np.where(norms > 0, norms, 1.0)
        root = square_root(gram / units / units[:, None]) * norms
        self._features, self.targets = np.hsplit(root, [len(self._owners)])

    def combine(self, weights: Vector) -> Matrix:
        used = weights[self._owners] > 0
        factor = self._features[:, used] * np.sqrt(weights[self._owners[used]])
        return factor @ factor.T

    def inner_products(self, matrix: Matrix) -> Vector:
        return self._by_kernel(np.einsum("ir,ir->r", matrix @ self._features, self._features))

    def quadratic_forms(self, a: Matrix) -> Vector:
        return self._by_kernel(np.square(a.T @ self._features).sum(axis=0))

    def apply(self, kernels: Indices, a: Matrix) -> np.ndarray:
        out = np.empty((len(kernels), *a.T.shape))
        for m, image in zip(kernels, out, strict=True):
            factor = self._features[:, self._owners == m]
            image[:] = a.T @ factor @ factor.T
        return out

    def _by_kernel(self, values: Vector) -> Vector:
        return np.bincount(self._owners, values, minlength=self._size).astype(float)


def _total_rank(bank: Bank) -> float:
    return sum(np.inf if store.ranks is None else store.ranks.sum() for store, _ in bank.parts)


def _centred_gram(group: _OnSamples, rank: int) -> Matrix:
    """The inner products among all features and targets, a block of rows at a time."""
    bank, blocks = group.bank, slices(len(group.rows), max(_BLOCK_VALUES // (rank + 1), 256))

    def columns(part: slice) -> Matrix:
        factors = [
            store.factor(np.arange(len(own)), bank.scales[own], group.rows[part]).T
            for store, own in bank.parts
        ]
        return np.hstack([group.roots[part] * np.hstack(factors), group.targets[part]])

    explained = sum(group.removed[part].T @ columns(part) for part in blocks)
    gram = np.zeros((rank + group.targets.shape[1],) * 2)
    for part in blocks:
        residuals = columns(part) - group.removed[part] @ explained
        gram += residuals.T @ residuals
    return gram
