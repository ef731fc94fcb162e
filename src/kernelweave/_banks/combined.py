"""The combined kernel K(d), as an operator that forms no more of its matrix than is asked for."""

from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator

from kernelweave._banks.images import Images
from kernelweave._banks.resources import Resources
from kernelweave._banks.squares import gather_square, mirror
from kernelweave._banks.store import Coefficients, Store
from kernelweave._banks.systems import (
    CholeskySystem,
    IterativeSystem,
    RootedSystem,
    SpanSystem,
    System,
)
from kernelweave._typing import Indices, Matrix, Vector

#: Evaluating one kernel's entry takes about as long as this many rows of a factor do.
_RANK_OF_DENSE = 40
#: Forming the whole matrix is quicker than the calls that avoid it, up to this many operations.
_SMALL_WORK = 6_000_000
#: From this many rows, working in the span of thin factors beats working on the samples.
_LEAST_ROWS_FOR_SPAN = 4000
#: The same for one linear system, where a Cholesky factor of the block is the more accurate.
_LEAST_ROWS_FOR_WOODBURY = 500


def has_rows_for_span(n: int) -> bool:
    return n >= _LEAST_ROWS_FOR_SPAN


class Summand(NamedTuple):
    """Some kernels of one store, with their weights."""

    store: Store
    kernels: Indices
    weights: Vector


class Mixture(NamedTuple):
    """What a combined kernel adds up."""

    summands: Sequence[Summand]
    covariates: Matrix | None
    #: The summands' kernels by their numbers in the bank, their weights, and their products.
    kernels: Indices
    weights: Vector
    images: Images


class Combined:
    """K(d) on the samples of a bank. Matrices that it returns must not be written to."""

    def __init__(
        self, mixture: Mixture, all_rows: Indices, resources: Resources, magnitude: float
    ) -> None:
        #: The mean of the diagonal, from which the size of rounding errors follows.
        self.magnitude = magnitude
        self._mixture, self.all_rows = mixture, all_rows
        self._summands, self._covariates = summands, covariates = mixture[:2]
        self.resources = resources
        #: The most rows that a block may have.
        self.most_rows = max(isqrt(resources.work_values), 16)
        ranks = [s.store.ranks[s.kernels].sum() for s in summands if s.store.ranks is not None]
        n_dense = sum(len(s.kernels) for s in summands if s.store.ranks is None)
        self._rank = int(sum(ranks)) + (0 if covariates is None else len(covariates))
        self._n_dense = n_dense
        #: The share of a block's cost that is not in factors, whose products are far cheaper.
        self.dense_share = _RANK_OF_DENSE * n_dense / max(self._rank + _RANK_OF_DENSE * n_dense, 1)
        # The last block, since the next one that is asked for usually overlaps it.
        self._rows, self._block, self._error = all_rows[:0], np.empty((0, 0)), 0.0
        self._system: tuple[Indices, Vector, System] | None = None
        work = (self._rank + _RANK_OF_DENSE * n_dense) * len(all_rows) ** 2
        if work <= _SMALL_WORK:
            self.expect_reuse()

    @property
    def is_whole(self) -> bool:
        """Whether the whole matrix is at hand."""
        return len(self._rows) == len(self.all_rows) and not self._error

    @property
    def last_rows(self) -> Indices:
        """The rows of the block that is at hand."""
        return self._rows

    @property
    def is_thin(self) -> bool:
        """Whether it is a factor with far fewer columns than there are samples."""
        n = len(self.all_rows)
        return self._has_span(n // 4) and has_rows_for_span(n)

    @property
    def has_low_rank(self) -> bool:
        """Whether it is a factor that is far smaller than the matrix, and can be held whole."""
        n = len(self.all_rows)
        is_held = 2 * n * self._rank <= self.resources.work_values
        return is_held and self._has_span(n // 2) and n > _LEAST_ROWS_FOR_WOODBURY

    def expect_reuse(self) -> None:
        """Form the whole matrix, if it fits and no thin factor serves better."""
        if len(self.all_rows) <= self.most_rows and not self.is_thin:
            self.block(self.all_rows)

    def block(self, rows: Indices, error: float = 0.0) -> Matrix:
        """The square block on some increasing rows, to within ``error`` in its eigenvalues."""
        if self._error > error:
            self._rows = rows[:0]
        if self.is_whole or rows is self._rows:
            return self._part(rows)
        if len(self._rows):
            places = self._rows[:-1].searchsorted(rows)
            if not len(new := (self._rows[places] != rows).nonzero()[0]):
                return self._part(places)
            if 3 * len(new) <= len(rows):
                block, strip = gather_square(self._block, places), self._form(rows[new], rows)
                block[new], block[:, new] = strip, strip.T
                self._rows, self._block = rows, block
                return block
        self._rows, self._block = rows[:0], np.empty((0, 0))
        self._error = error if self._rank else 0.0
        self._block, self._rows = self._form(rows), rows
        return self._block

    def __matmul__(self, a: Matrix) -> Matrix:
        """K(d) a, for a vector or a matrix."""
        if self.is_whole:
            return self._block @ a
        return self.product(a.reshape(len(a), -1), self.all_rows).reshape(a.shape)

    def scores(self, a: Matrix) -> Matrix:
        """K(d) a for coefficients that a solver may go on to certify, and take a step from."""
        _, covariates, kernels, weights, images = self._mixture
        if self.is_whole or not images.can_hold(a):
            return self @ a
        products = images.of(kernels, a).reshape(len(kernels), a.size)
        scores = (weights @ products).reshape(-1, len(a)).T
        return scores if covariates is None else scores + covariates.T @ (covariates @ a)

    def moved(self, scores: Vector, a: Vector, change: Vector) -> Vector:
        """The same for one problem, given the scores from before its last change."""
        if self.is_whole or not self._mixture.images.follows(a[:, None]):
            return scores + self @ change
        return self.scores(a[:, None])[:, 0]

    def product(self, a: Matrix, rows: Indices) -> Matrix:
        """K(d) a on some rows, kernel by kernel, as a model computes it."""
        coefficients, out = Coefficients.of(a), np.zeros((a.shape[1], len(rows)))
        for store, kernels, weights in self._summands if len(coefficients.support) else ():
            out += store.product(kernels, weights, coefficients, rows)
        if self._covariates is not None:
            out += (self._covariates @ a).T @ self._covariates[:, rows]
        return out.T

    def system(self, rows: Indices, shift: Vector, error: float = 0.0) -> System:
        """A solver for the block on some rows with ``shift`` added to its diagonal."""
        if self._system is not None:
            last_rows, last_shift, last = self._system
            if np.array_equal(rows, last_rows) and np.array_equal(shift, last_shift):
                return last
            del last
        self._system = None
        system = self._new_system(rows, shift, error)
        self._system = None if self._error else (rows, shift, system)
        return system

    def rooted_system(self, root: LinearOperator) -> RootedSystem:
        """The same on all rows, for a loss whose Hessian is RᵀR."""
        ones, rows = np.ones(root.shape[0]), self.all_rows
        inner: System
        if self.has_low_rank:
            Z = root.matmat(self._factor(rows).T).T
            inner = SpanSystem(lambda part: Z[:, part], self._rank, ones, passes=2)
        elif max(root.shape) <= 0.8 * self.most_rows:
            with self.resources.blas_for(len(ones) ** 3 // 3):
                inner = CholeskySystem(root.matmat(root.matmat(self.block(rows)).T), ones)
        else:
            inner = IterativeSystem(lambda x: root @ (self @ root.rmatmat(x)), ones, self.resources)
        return RootedSystem(root, inner)

    def _part(self, places: Indices) -> Matrix:
        return self._block if len(places) == len(self._rows) else gather_square(self._block, places)

    def _new_system(self, rows: Indices, shift: Vector, error: float) -> System:
        if (
            self._has_span(len(rows) // 2)
            and len(rows) > _LEAST_ROWS_FOR_WOODBURY
            and shift.min() > 0
        ):
            with self.resources.blas_for(len(rows) * self._rank**2):
                room = self.resources.work_values
                return SpanSystem(lambda part: self._factor(rows[part]), self._rank, shift, room)
        if len(rows) <= self.most_rows:
            block = self.block(rows, error)
            with self.resources.blas_for(len(rows) ** 3 // 3):
                return CholeskySystem(block, shift, may_round=error > 0)

        def multiply(x: Matrix) -> Matrix:
            full = np.zeros((len(self.all_rows), x.shape[1]))
            full[rows] = x
            return self.product(full, rows)

        return IterativeSystem(multiply, shift, self.resources)

    def _has_span(self, most_rank: int) -> bool:
        return not self._n_dense and 0 < self._rank <= min(most_rank, self.most_rows)

    def _factor(self, rows: Indices) -> Matrix:
        pieces = [
            store.factor(kernels, weights, rows) for store, kernels, weights in self._summands
        ]
        if self._covariates is not None:
            pieces.append(self._covariates[:, rows])
        return pieces[0] if len(pieces) == 1 else np.vstack(pieces)

    def _form(self, rows: Indices, columns: Indices | None = None) -> Matrix:
        across = rows if columns is None else columns
        if self._covariates is None:
            # Pages of lazy zeros would fault twice, and stop the other threads to do so.
            block = np.empty((len(rows), len(across)))
            self.resources.share(lambda r: block[r].fill(0.0), len(block), block.size)
        else:
            block = self._covariates[:, rows].T @ self._covariates[:, across]
        for store, kernels, weights in self._summands:
            store.add_rough_block(
                kernels, weights, rows, columns, block, self._error, self.resources
            )
        if columns is None:
            mirror(block, self.resources)
        return block
