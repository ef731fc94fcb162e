"""Linear systems in a block of the combined kernel, with an intercept.

With A the block plus a positive diagonal, each solves  A x + b·1 = right  and  Σx = 0.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from time import perf_counter
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.sparse.linalg import LinearOperator

from kernelweave._banks.resources import Resources, slices
from kernelweave._numerics.cholesky import cholesky, solve, square_root, whiten
from kernelweave._typing import Matrix, Vector


class System(ABC):
    def __init__(self, shift: Vector) -> None:
        self._shift = shift[:, None]

    def solve(self, right: Matrix, total: float = 0.0) -> tuple[Matrix, Vector]:
        """x and b for each column of ``right``, with Σx = total."""
        x, ones = self._invert(right), self._inverted_ones
        b = (x.sum(axis=0) - total) / ones.sum()
        return x - ones * b, b

    def curvature_root(self, Q: np.ndarray) -> Matrix:
        """Z with ZᵀZ = Σ Q_pᵀ x(Q_p), for Q in the shape (kernels, problems, rows)."""
        solved = self.solve(Q.reshape(-1, Q.shape[2]).T)[0]
        return square_root(Q.reshape(len(Q), -1) @ solved.T.reshape(len(Q), -1).T)

    def inverse_diagonal(self) -> Vector:
        """How fast each x follows its own entry of ``right``."""
        ones = self._inverted_ones[:, 0]
        return self._diagonal_of_inverse() - np.square(ones) / ones.sum()

    @cached_property
    def _inverted_ones(self) -> Matrix:
        return self._invert(np.ones_like(self._shift))

    @abstractmethod
    def _invert(self, right: Matrix) -> Matrix:
        """A⁻¹ right."""

    @abstractmethod
    def _diagonal_of_inverse(self) -> Vector:
        """The diagonal of A⁻¹."""


class RootedSystem(NamedTuple):
    """For K + W⁻¹, where W = RᵀR is singular and not diagonal, and there is no intercept."""

    root: LinearOperator
    #: For I + RKRᵀ.
    inner: System

    def follow(self, right: Matrix) -> Matrix:
        """Rᵀ(I + RKRᵀ)⁻¹ right."""
        return self.root.rmatmat(self.inner._invert(right))

    def curvature_root(self, Q: np.ndarray) -> Matrix:
        """Z with ZᵀZ = Qᵀ(K + W⁻¹)⁻¹Q, for Q in the shape (kernels, 1, rows)."""
        right = self.root.matmat(Q[:, 0].T)
        return square_root(right.T @ self.inner._invert(right))


class CholeskySystem(System):
    """For a block that fits in memory."""

    def __init__(self, block: Matrix, shift: Vector, may_round: bool = False) -> None:
        """With ``may_round``, a large one is factored in float32 if the shift dwarfs its errors.

        That is for `curvature_root`. Each other method would copy such a factor.
        """
        super().__init__(shift)
        is_single = (
            may_round and len(block) > 200 and 1e-20 < 1e-6 * block.trace() < shift.min() < 1
        )
        out = np.empty(block.shape, np.float32 if is_single else float)
        self._factor = cholesky(block, shift, out)

    def curvature_root(self, Q: np.ndarray) -> Matrix:
        right = np.concatenate([Q.reshape(-1, Q.shape[2]), np.ones((1, Q.shape[2]))])
        whitened = whiten(self._factor, right.T).T.astype(float, copy=False)
        Z, ones = whitened[:-1], whitened[-1]
        Z -= (Z @ ones)[:, None] * (ones / (ones @ ones))
        return Z.reshape(len(Q), -1).T

    def _invert(self, right: Matrix) -> Matrix:
        return solve(self._factor, right)

    def _diagonal_of_inverse(self) -> Vector:
        inverse = np.tril(lapack.dtrtri(self._factor.T, lower=True)[0])
        return np.einsum("ij,ij->j", inverse, inverse)


class SpanSystem(System):
    """For a block ZᵀZ of low rank, by Woodbury's identity, in time linear in its rows."""

    #: Up to this many values of Z are kept, if four fit in the room; a larger Z comes in pieces.
    _PIECE = 1 << 21

    def __init__(
        self,
        factor_of: Callable[[slice], Matrix],
        rank: int,
        shift: Vector,
        room: int = 4 * _PIECE,
        passes: int = 1,
    ) -> None:
        """A second pass removes what rounding left in the span, which the block would magnify."""
        super().__init__(shift)
        self._passes = passes
        self._parts = slices(len(shift), max(min(self._PIECE, room // 4) // rank, 256))
        self._factor_of = factor_of
        if len(self._parts) == 1:
            whole = factor_of(self._parts[0])
            self._factor_of = lambda _: whole
        inner = np.zeros((rank, rank), order="F")
        for part in self._parts:
            Z = self._factor_of(part) / np.sqrt(shift[part])
            blas.dsyrk(1.0, Z.T, beta=1.0, c=inner, trans=1, lower=True, overwrite_c=True)
        self._inner = cholesky(inner.T, 1.0)

    def _invert(self, right: Matrix) -> Matrix:
        x, w = right / self._shift, np.zeros((len(self._inner), right.shape[1]))
        for _ in range(self._passes):
            projected = sum(self._factor_of(part) @ x[part] for part in self._parts)
            w += (change := solve(self._inner, projected - w))
            for part in self._parts:
                x[part] -= (self._factor_of(part).T @ change) / self._shift[part]
        return x

    def _diagonal_of_inverse(self) -> Vector:
        roots = (whiten(self._inner, self._factor_of(part)) for part in self._parts)
        explained, shift = (
            np.concatenate([np.square(Z).sum(axis=0) for Z in roots]),
            self._shift[:, 0],
        )
        return (1 - explained / shift) / shift


class IterativeSystem(System):
    """For a block too large to hold, by conjugate gradients.

    The preconditioner is a randomised Nyström approximation (Frangella, Tropp and Udell, 2023).
    Past the deadline, a solution is as good as the steps so far have made it.
    """

    _MOST_RANK, _MOST_STEPS, _TOLERANCE = 500, 200, 1e-8
    _ROUGH_STEPS, _PROBES = 12, 256

    def __init__(
        self, multiply: Callable[[Matrix], Matrix], shift: Vector, resources: Resources
    ) -> None:
        super().__init__(shift)
        self._multiply, self._resources = multiply, resources
        rank = np.clip(resources.work_values // len(shift), 2, min(self._MOST_RANK, len(shift)))
        probes = np.random.default_rng(0).standard_normal((len(shift), rank))
        images = self._images_in_time(probes)
        probes, rank = probes[:, : images.shape[1]], images.shape[1]
        overlaps = probes.T @ images
        Z = whiten(cholesky(overlaps, 1e-12 * overlaps.trace()), images.T)
        # What the approximation leaves out acts like a further shift, about its least eigenvalue.
        left_out = max(np.linalg.eigvalsh(Z @ Z.T)[0], 1e-12 * np.square(Z).sum())
        self._preconditioner = SpanSystem(
            lambda part: Z[:, part], rank, shift + left_out, 4 * Z.size
        )

    def _images_in_time(self, probes: Matrix) -> Matrix:
        """Those of the first probes: as many as about a third of the time that is left allows."""
        if np.isinf(self._resources.deadline) or probes.shape[1] <= 16:
            return self._multiply(probes)
        began, first = perf_counter(), self._multiply(probes[:, :16])
        now = perf_counter()
        count = int(16 * (self._resources.deadline - now) / (3 * (now - began)))
        return np.hstack([first, self._multiply(probes[:, 16:count])]) if count > 16 else first

    def curvature_root(self, Q: np.ndarray) -> Matrix:
        # The Hessian only guides a step, so it is taken within the span of rough solutions.
        # That is exact to the square of their error.
        right = Q.reshape(-1, Q.shape[2]).T
        x = self._invert(np.column_stack([right, np.ones(len(right))]), self._ROUGH_STEPS)
        span = np.linalg.qr(x[:, :-1] - x[:, -1:] * (x[:, :-1].sum(axis=0) / x[:, -1].sum()))[0]
        span -= span.mean(axis=0)
        reduced = cholesky(span.T @ (self._multiply(span) + self._shift * span))
        return whiten(reduced, span.T @ right).T.reshape(len(Q), -1).T

    def _invert(self, right: Matrix, most_steps: int = _MOST_STEPS) -> Matrix:
        x, residual = np.zeros(right.shape), right.copy()
        direction, last, goal = np.zeros(right.shape), np.inf, None
        for _ in range(most_steps):
            smoothed = self._preconditioner._invert(residual)
            size = np.einsum("ij,ij->j", residual, smoothed)
            goal = self._TOLERANCE**2 * size if goal is None else goal
            if (size <= goal).all():
                break
            direction = smoothed + size / np.maximum(last, 1e-300) * direction
            image = self._multiply(direction) + self._shift * direction
            length = size / np.maximum(np.einsum("ij,ij->j", direction, image), 1e-300)
            x += length * direction
            residual -= length * image
            last = size
            if self._resources.is_late:
                break
        return x

    def _diagonal_of_inverse(self) -> Vector:
        # Each probe reads several entries at once, with random signs so that the others average
        # out. With no more rows than probes, this is exact.
        # Rows that there is no time for get the leverage that the preconditioner's factor gives.
        n, rough = len(self._shift), self._preconditioner
        diagonal = rough._diagonal_of_inverse() * (rough._shift / self._shift)[:, 0]
        signs, owners = np.random.default_rng(0).choice([-1.0, 1.0], n), np.arange(n) % self._PROBES
        for part in slices(min(self._PROBES, n), 32):
            rows = np.flatnonzero((part.start <= owners) & (owners < part.stop))
            probes, places = (
                np.zeros((n, part.stop - part.start)),
                (rows, owners[rows] - part.start),
            )
            probes[places] = signs[rows]
            solved = probes if self._resources.is_late else self._invert(probes)
            if self._resources.is_late:
                break
            diagonal[rows] = solved[places] * signs[rows]
        return diagonal
