"""Kernels of full rank, evaluated a tile at a time from their bases."""

from collections.abc import Callable

import numpy as np

from kernelweave._banks import loops
from kernelweave._banks.resources import Resources, slices
from kernelweave._banks.sources import Batch, Source
from kernelweave._banks.store import Coefficients, Store
from kernelweave._typing import Indices, Matrix, Vector

#: A tile's rows and columns: large enough for BLAS, and small enough for the cache.
_HEIGHT, _WIDTH = 256, 1024
#: From this many problems, forming a tile for BLAS beats multiplying row by row.
_MANY_PROBLEMS = 6
_WHOLE_ROWS = 1 << 40


class DenseStore(Store):
    """Kernel m is ``formulas[m]`` applied to the base ``bases[m]``, which is in sorted order."""

    def __init__(
        self, source: Source, bases: Indices, formulas: Matrix, resources: Resources
    ) -> None:
        self.source, self._bases, self._formulas = source, bases, formulas
        self._resources = resources

    def quadratic_forms(self, kernels: Indices, a: Coefficients) -> Vector:
        return self._reduce(kernels, a.support, lambda r, c: a.values[:, r].T @ a.values[:, c])

    def inner_products(self, kernels: Indices, rows: Indices, matrix: Matrix) -> Vector:
        return self._reduce(kernels, rows, lambda r, c: matrix[r, c].copy())

    def traces(self, kernels: Indices, sample_weight: Vector) -> Vector:
        traces, rows = np.empty(len(kernels)), sample_weight.nonzero()[0]
        for part in slices(len(kernels), (1 << 20) // len(rows)):
            gains, offsets, degrees = self._formulas[kernels[part]].T[:, :, None]
            values = gains * self.source.diagonals(self._bases[kernels[part]], rows) + offsets
            # At degree 0 the base is a distance, so the diagonal is 1, as this power gives.
            traces[part] = values**degrees @ sample_weight[rows]
        return traces

    def apply(self, kernels: Indices, a: Coefficients, rows: Indices) -> np.ndarray:
        n_problems, formulas = len(a.values), self._formulas[kernels]
        out = np.zeros((len(kernels), n_problems, len(rows)))

        def visit(batch: Batch, r: slice, c: slice) -> None:
            tile, values = batch.tile(r, c), np.ascontiguousarray(a.values[:, c])
            own, target = formulas[batch.part], out[batch.part, :, r]
            if n_problems < _MANY_PROBLEMS:
                sums = np.zeros((len(own) * n_problems, len(tile.rows)))
                loops.sweep(loops.APPLY, tile, batch.bases, own, values, _WHOLE_ROWS, sums)
                target += sums.reshape(target.shape)
                return
            for k in range(len(own)):
                block = _combine(tile, batch.bases[k : k + 1], own[k : k + 1], np.ones(1))
                target[k] += values @ block.T

        self._visit(kernels, rows, a.support, visit)
        return out

    def product(self, kernels: Indices, weights: Vector, a: Coefficients, rows: Indices) -> Matrix:
        out = np.zeros((len(a.values), len(rows)))

        def use(block: Matrix, r: slice, c: slice) -> None:
            out[:, r] += a.values[:, c] @ block.T

        self._visit_combined(kernels, weights, rows, a.support, use)
        return out

    def add_lower(self, kernels: Indices, weights: Vector, rows: Indices, out: Matrix) -> None:
        self.add_block(kernels, weights, rows, None, out)

    def add_block(
        self, kernels: Indices, weights: Vector, rows: Indices, columns: Indices | None, out: Matrix
    ) -> None:
        """Add K(d) between rows and columns to ``out``; without columns, its lower triangle."""

        def use(block: Matrix, r: slice, c: slice) -> None:
            out[r, c] += block

        self._visit_combined(kernels, weights, rows, columns, use)

    def _reduce(
        self, kernels: Indices, rows: Indices, part_of: Callable[[slice, slice], Matrix]
    ) -> Vector:
        """⟨K_m, B⟩ from the lower triangle, given a function that makes copies of B's tiles."""
        formulas = self._formulas[kernels]
        # A row for each strip keeps the sum independent of the order in which threads end.
        sums = np.zeros((-(-len(rows) // _HEIGHT), len(kernels)))

        def visit(batch: Batch, r: slice, c: slice) -> None:
            B, diagonal = part_of(r, c), r.start - c.start
            if diagonal < B.shape[1]:
                B.ravel()[diagonal :: B.shape[1] + 1] *= 0.5
            out = sums[r.start // _HEIGHT, batch.part][None]
            own = formulas[batch.part]
            loops.sweep(loops.REDUCE, batch.tile(r, c), batch.bases, own, B, diagonal, out)

        self._visit(kernels, rows, None, visit)
        return 2 * sums.sum(axis=0)

    def _visit_combined(
        self,
        kernels: Indices,
        weights: Vector,
        rows: Indices,
        columns: Indices | None,
        use: Callable[[Matrix, slice, slice], None],
    ) -> None:
        formulas = self._formulas[kernels]

        def visit(batch: Batch, r: slice, c: slice) -> None:
            diagonal = r.start - c.start if columns is None else _WHOLE_ROWS
            own = formulas[batch.part], weights[batch.part]
            use(_combine(batch.tile(r, c), batch.bases, *own, diagonal), r, c)

        self._visit(kernels, rows, columns, visit)

    def _visit(
        self,
        kernels: Indices,
        rows: Indices,
        columns: Indices | None,
        visit: Callable[[Batch, slice, slice], None],
    ) -> None:
        """Visit every tile or, without columns, those that reach the lower triangle."""
        across = rows if columns is None else columns
        if not (len(rows) and len(across)):
            return
        # The longest strips go first, so that threads end together.
        strips = slices(len(rows), _HEIGHT)[::-1]
        for batch in self.source.batches(self._bases[kernels], rows, across):

            def visit_strip(r: slice, batch: Batch = batch) -> None:
                for c in slices(r.stop if columns is None else len(across), _WIDTH):
                    visit(batch, r, c)

            self._resources.map(visit_strip, strips)


def _combine(
    tile: loops.Tile, bases: Indices, formulas: Matrix, weights: Vector, diagonal: int = _WHOLE_ROWS
) -> Matrix:
    block = np.zeros((len(tile.rows), len(tile.columns)))
    loops.sweep(loops.COMBINE, tile, bases, formulas, weights[None], diagonal, block)
    return block
