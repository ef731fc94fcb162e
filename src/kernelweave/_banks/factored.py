"""Kernels of low rank, held as factors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from kernelweave._banks.loops import factors as loops
from kernelweave._banks.loops.rows import INNER
from kernelweave._banks.resources import Resources, slices
from kernelweave._banks.store import Coefficients, Store
from kernelweave._data.cells import densified
from kernelweave._data.samples import Samples
from kernelweave._kernel_sets.features import Features
from kernelweave._kernel_sets.inputs import runs
from kernelweave._kernel_sets.kernel_set import KernelSet
from kernelweave._typing import Indices, Matrix, Vector

#: A one-column kernel of higher rank than this is cheaper to evaluate than to factor.
MOST_RANK = 256
#: Factors are gathered in pieces of about this many values, which the cache can hold.
_PIECE = 1 << 19
#: The rounding of a block in float32, in its eigenvalues, as a share of its trace over √rows.
_SINGLE_ERROR = 1e-7
_STRIP = 128
_SMALL_BUFFER = 1 << 21
_NO_ROWS = np.empty(0, dtype=np.intp)


class FactorStore(Store):
    """What follows from being able to gather any part of the factors."""

    ranks: Indices

    def inner_products(self, kernels: Indices, rows: Indices, matrix: Matrix) -> Vector:
        products = np.empty(len(kernels))
        for part in self._pieces(kernels, len(rows)):
            Z = self.factor(kernels[part], np.ones(len(kernels[part])), rows)
            products[part] = self._by_kernel(kernels[part], np.einsum("ri,ri->r", Z @ matrix, Z))
        return products

    def add_block(
        self, kernels: Indices, weights: Vector, rows: Indices, columns: Indices | None, out: Matrix
    ) -> None:
        self.add_rough_block(kernels, weights, rows, columns, out, 0.0, Resources(0))

    def add_rough_block(
        self,
        kernels: Indices,
        weights: Vector,
        rows: Indices,
        columns: Indices | None,
        out: Matrix,
        error: float,
        resources: Resources,
    ) -> None:
        for part in self._pieces(kernels, len(rows if columns is None else columns)):
            own = kernels[part], weights[part]
            if len(Z := self._rough_factor(*own, rows, error)):
                W = Z if columns is None else self._rough_factor(*own, columns, error)
                _add_product(Z, W, out, resources)

    def _rough_factor(
        self, kernels: Indices, weights: Vector, rows: Indices, error: float
    ) -> np.ndarray:
        """The leading part of the factor, in float32 if that is within the error."""
        Z = self._leading(kernels, weights, rows, error)
        if error and max(_SINGLE_ERROR * np.vdot(Z, Z) / len(rows) ** 0.5, 1e-25) < error < 1e25:
            return Z.astype(np.float32)
        return Z

    def _leading(self, kernels: Indices, weights: Vector, rows: Indices, least: float) -> Matrix:
        """The factor, which may lack rows of a kernel that have a trace below ``least``."""
        return self.factor(kernels, weights, rows)

    def _pieces(self, kernels: Indices, n_rows: int) -> Iterator[slice]:
        pieces = self.ranks[kernels].cumsum() // max(_PIECE // n_rows, 1)
        if not pieces[-1]:
            return iter([slice(None)])
        ends = [*(np.flatnonzero(pieces[1:] != pieces[:-1]) + 1).tolist(), len(kernels)]
        return map(slice, [0, *ends], ends)

    def _by_kernel(self, kernels: Indices, values: Vector) -> Vector:
        owners = np.repeat(np.arange(len(kernels)), self.ranks[kernels])
        return np.bincount(owners, values, minlength=len(kernels)).astype(float)


class ColumnStore(FactorStore):
    """Kernels on one column each, factored to rounding on that column's distinct values."""

    def __init__(self, factors: loops.Factors, resources: Resources) -> None:
        self._factors, self.ranks = factors, factors.entries["rank"].copy()
        self._resources, self._mean_size = resources, len(factors.rows) // max(len(self.ranks), 1)

    @classmethod
    def build(
        cls,
        table: Matrix,
        columns: Indices,
        metrics: Indices,
        formulas: Matrix,
        most_values: int,
        resources: Resources,
    ) -> tuple["ColumnStore", Indices]:
        """Factor as many kernels as have a low rank and fit. Also returns which those are."""
        distinct, sizes, codes = _distinct(table)
        entries: Any = np.empty(len(columns), loops.ENTRY)
        entries["metric"], entries["column"] = metrics, columns
        entries["first"], entries["length"] = (sizes.cumsum() - sizes)[columns], sizes[columns]
        # A polynomial has a factor for each power, and rounding may ask for a few more.
        most = np.where(formulas[:, 2] > 0, 2 * formulas[:, 2] + 2, MOST_RANK)
        entries["rank"] = np.minimum(sizes[columns], most)
        room = int(entries["rank"] @ (sizes[columns] + 1)) + loops.PADDING * len(columns)
        room = max(min(room, most_values - codes.size // 2), 0)
        # The allocator can reuse a small buffer, and commits a large one only as it is written.
        buffer, used, done = np.empty(min(room, _SMALL_BUFFER)), 0, 0
        scratch = np.empty((4, sizes.max()))
        while done < len(columns):
            part = slice(done, done + max((1 << 22) // len(table), 1))
            own = entries[part], formulas[part]
            count, used = loops.factor_columns(distinct, *own, buffer, used, scratch)
            done += count
            if count < len(own[0]):
                if len(buffer) == room:
                    break
                # The ranks so far foretell the rest, and are mostly far below the limit.
                size = 2 * max(len(buffer), used * len(columns) // max(done, 1))
                buffer, written = np.empty(min(size, room)), buffer[:used]
                buffer[:used] = written
        held = (entries["rank"][:done] >= 0).nonzero()[0]
        return cls(loops.Factors(entries[held], buffer[:used], codes), resources), held

    @property
    def n_values(self) -> int:
        return sum(array.nbytes for array in self._factors) // 8

    def traces(self, kernels: Indices, sample_weight: Vector) -> Vector:
        # A function of a distance is 1 on the diagonal.
        traces = np.full(len(kernels), sample_weight.sum())
        others = (self._factors.entries["metric"][kernels] == INNER).nonzero()[0]
        rows = sample_weight.nonzero()[0]
        for part in self._pieces(kernels[others], len(rows)) if len(others) else ():
            Z = self.factor(own := kernels[others[part]], np.ones(len(own)), rows)
            traces[others[part]] = self._by_kernel(own, np.square(Z, out=Z) @ sample_weight[rows])
        return traces

    def quadratic_forms(self, kernels: Indices, a: Coefficients) -> Vector:
        return self.screened_forms(kernels, a, np.zeros(len(kernels)))

    def screened_forms(self, kernels: Indices, a: Coefficients, levels: Vector) -> Vector:
        out = np.zeros((1, len(kernels)))

        def fill(k: slice) -> None:
            self._multiply(kernels[k], a, levels[k], _NO_ROWS, out[:, k])

        self._resources.share(fill, len(kernels), len(kernels) * self._mean_size)
        return out[0]

    def apply(self, kernels: Indices, a: Coefficients, rows: Indices) -> np.ndarray:
        out, ones = np.zeros((len(kernels), len(a.whole), len(rows))), np.ones(len(kernels))

        def fill(k: slice) -> None:
            self._multiply(kernels[k], a, ones, rows, out[k].reshape(-1, len(rows)))

        if out.size:
            self._resources.share(fill, len(kernels), len(kernels) * self._mean_size + out.size)
        return out

    def product(self, kernels: Indices, weights: Vector, a: Coefficients, rows: Indices) -> Matrix:
        out = np.zeros((len(a.whole), len(rows)))
        if out.size:
            self._multiply(kernels, a, weights, rows, out)
        return out

    def _multiply(
        self, kernels: Indices, a: Coefficients, weights: Vector, rows: Indices, out: Matrix
    ) -> None:
        scratch = np.empty((2, self._factors.codes.shape[1] + loops.PADDING))
        loops.multiply_factors(self._factors, kernels, a.whole, weights, rows, out, scratch)

    def factor(self, kernels: Indices, weights: Vector, rows: Indices) -> Matrix:
        return self._leading(kernels, weights, rows, 0.0)

    def _leading(self, kernels: Indices, weights: Vector, rows: Indices, least: float) -> Matrix:
        out, places = np.empty((self.ranks[kernels].sum(), len(rows))), np.empty(len(rows), "u4")
        return out[
            : loops.gather_factors(self._factors, kernels, weights, rows, least, places, out)
        ]


class FeatureStore(FactorStore):
    """Kernels with explicit features, side by side in one matrix."""

    def __init__(self, features: Matrix, ranks: Indices) -> None:
        #: Shape (total rank, samples).
        self._features, self.ranks = features, ranks
        self._starts = np.cumsum(ranks) - ranks

    @classmethod
    def build(
        cls, kernels: KernelSet, ranks: Indices, samples: Samples, resources: Resources
    ) -> "FeatureStore":
        source = Features(kernels, ranks, samples.layout)
        features = np.empty((ranks.sum(), len(samples)))
        step = min(max(_PIECE // ranks.max(), 1024), len(samples))
        step = resources.rows_at_once(resources.threads * kernels.inputs.counts.max(), step)

        def fill(rows: slice) -> None:
            for values, columns, places in source.blocks(samples[rows]):
                for part in slices(len(places), _PIECE // step):
                    features[places[part], rows] = densified(values[:, columns[part]]).T

        resources.map(fill, slices(len(samples), step))
        return cls(features, ranks)

    def quadratic_forms(self, kernels: Indices, a: Coefficients) -> Vector:
        return self._by_kernel(kernels, np.square(self._project(kernels, a)).sum(axis=1))

    def traces(self, kernels: Indices, sample_weight: Vector) -> Vector:
        squares = np.einsum("ri,ri,i->r", self._features, self._features, sample_weight)
        return self._by_kernel(kernels, squares[self._places(kernels)])

    def apply(self, kernels: Indices, a: Coefficients, rows: Indices) -> np.ndarray:
        projections = self._project(kernels, a)
        out = np.empty((len(kernels), len(a.values), len(rows)))
        ranks = self.ranks[kernels]
        ends = np.cumsum(ranks)
        if len(kernels) <= 8 * len(a.values):
            for k, part in enumerate(map(slice, ends - ranks, ends)):
                out[k] = self._expand(kernels[k : k + 1], projections[part], rows)
            return out
        for p, projection in enumerate(projections.T):
            layout = projection, np.arange(ends[-1]), np.concatenate([[0], ends])
            by_kernel = sparse.csr_array(layout, shape=(len(kernels), ends[-1]))
            for some in slices(len(rows), _PIECE // max(ends[-1], 1)):
                out[:, p, some] = by_kernel @ self._gather(kernels, rows[some])
        return out

    def product(self, kernels: Indices, weights: Vector, a: Coefficients, rows: Indices) -> Matrix:
        scales = np.repeat(weights, self.ranks[kernels])[:, None]
        return self._expand(kernels, scales * self._project(kernels, a), rows)

    def factor(self, kernels: Indices, weights: Vector, rows: Indices) -> Matrix:
        Z = self._gather(kernels, rows)
        Z *= np.repeat(np.sqrt(weights), self.ranks[kernels])[:, None]
        return Z

    def _places(self, kernels: Indices) -> Indices:
        """Where the features of some kernels are."""
        return runs(self._starts[kernels], self.ranks[kernels])

    def _gather(self, kernels: Indices, rows: Indices) -> Matrix:
        if len(kernels) == len(self.ranks):
            if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
                return self._features[:, rows[0] : rows[-1] + 1].copy()
            return np.take(self._features, rows, axis=1)
        return self._features[np.ix_(self._places(kernels), rows)]

    def _span(self, kernels: Indices, n_rows: int) -> slice | None:
        """The features from the first kernel to the last, unless gathering reads far less."""
        span = slice(self._starts[kernels[0]], self._starts[kernels[-1]] + self.ranks[kernels[-1]])
        whole = (span.stop - span.start) * self._features.shape[1]
        return None if 16 * self.ranks[kernels].sum() * n_rows < whole else span

    def _project(self, kernels: Indices, a: Coefficients) -> Matrix:
        """Za, of shape (rank, problems)."""
        if (span := self._span(kernels, len(a.support))) is None:
            return self._gather(kernels, a.support) @ a.values.T
        return (self._features[span] @ a.whole.T)[self._places(kernels) - span.start]

    def _expand(self, kernels: Indices, projections: Matrix, rows: Indices) -> Matrix:
        """Some rows of Zᵀ projections, of shape (problems, rows)."""
        if (span := self._span(kernels, len(rows))) is None:
            return projections.T @ self._gather(kernels, rows)
        full = np.zeros((projections.shape[1], span.stop - span.start))
        full[:, self._places(kernels) - span.start] = projections.T
        return np.take(full @ self._features[span], rows, axis=1)


def _add_product(Z: np.ndarray, W: np.ndarray, out: Matrix, resources: Resources) -> None:
    """Add ZᵀW or, if W is Z, its lower triangle."""

    def add(r: slice, c: slice) -> None:
        out[r, c] += Z[:, r].T @ W[:, c]

    if W is not Z:
        resources.share(lambda c: add(slice(None), c), W.shape[1], out.size * len(Z) // 50)
    elif Z.dtype == float and (resources.threads == 1 or len(out) <= 2 * _STRIP):
        # The transposes are in Fortran order, so BLAS adds in place.
        blas.dsyrk(1.0, Z.T, beta=1.0, c=out.T, overwrite_c=True)
    else:
        strips = slices(len(out), _STRIP if len(out) > 2 * _STRIP else len(out))
        resources.map(lambda r: add(r, slice(r.stop)), strips[::-1])


def _distinct(table: Matrix) -> tuple[Matrix, Indices, np.ndarray]:
    """The columns' distinct values in a row, above their counts; how many each has; the codes.

    The values keep the order of the samples, so that gathering reads memory forwards.
    """
    n, width = table.shape
    distinct, end = np.zeros((2, width * (n + loops.PADDING))), 0
    padded, codes = np.empty(width, np.intp), np.empty((width, n), np.uint32)
    for part in slices(width, _PIECE // (4 * n)):
        leaders = _leaders(cells := np.ascontiguousarray(table.T[part]))
        counts = np.bincount(leaders.ravel(), minlength=cells.size).reshape(cells.shape)
        is_kept = counts > 0
        codes[part] = is_kept.cumsum(axis=1, dtype=np.uint32).take(leaders) - 1
        sizes = is_kept.sum(axis=1)
        padded[part] = own = sizes + -sizes % loops.PADDING
        start, end = end, end + own.sum()
        distinct[0, start:end] = cells[:, 0].repeat(own)
        places = runs(start + own.cumsum() - own, sizes)
        distinct[0, places], distinct[1, places] = cells[is_kept], counts[is_kept]
    return distinct, padded, codes


def _leaders(cells: Matrix) -> Indices:
    """For each cell, the flat position of the one in its row that stands for all of its value."""
    order = cells.argsort(axis=1)
    order += np.arange(0, cells.size, cells.shape[1])[:, None]
    ordered, is_new = cells.take(order), np.ones(cells.shape, dtype=bool)
    is_new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    leaders = np.empty_like(order)
    leaders.put(order, order[is_new][is_new.cumsum() - 1])
    return leaders
