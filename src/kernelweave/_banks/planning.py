"""Choosing how to hold each kernel, within the memory budget.

In order of preference: a factor where the rank is low, a stored base where it fits, and
otherwise a base that is worked out again whenever it is needed.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from kernelweave._banks.factored import MOST_RANK, ColumnStore, FeatureStore
from kernelweave._banks.groups import Groups, Part
from kernelweave._banks.held import HeldStore
from kernelweave._banks.loops.rows import profile
from kernelweave._banks.resources import Resources, slices
from kernelweave._banks.sources import COPIES, Base, Stored, dense_numbers
from kernelweave._banks.squares import mirror
from kernelweave._data.samples import Samples
from kernelweave._kernel_sets.bound import Bound, Given
from kernelweave._kernel_sets.features import feature_ranks
from kernelweave._kernel_sets.kernel_set import KernelSet
from kernelweave._kernel_sets.landmarks import Nystroem
from kernelweave._typing import Indices, Matrix
from kernelweave._wording import size_in_words
from kernelweave.kernels._formulas import IDENTITY, METRICS

#: With more bases than this, a pass in compiled loops costs less than filling the memory.
MOST_STORED_BASES = 4096
#: Given matrices with more rows than this are used where they lie, without a copy.
_MOST_COPIED_ROWS = 256
#: A dense kernel on more rows than this would take days.
MOST_DENSE_ROWS = 500_000
_FEW_KERNELS, _COLUMNS_AT_ONCE, _STRIP = 16, 1024, 128
#: This many values stay in the cache.
_FEW_VALUES = 1 << 20
#: How many vectors with an entry for each row a solver keeps.
_VECTORS = 40


class Planner:
    """Hands the kernels out among stores."""

    def __init__(self, kernels: KernelSet, samples: Samples, resources: Resources) -> None:
        self._kernels, self._samples, self._resources = kernels, samples, resources
        self._room = resources.stored_values

    @property
    def n_values(self) -> int:
        """How many float64 values the parts hold."""
        return self._resources.stored_values - self._room

    def parts(self) -> list[Part]:
        what = f"With no kernel stored, a fit on {len(self._samples):,} rows"
        self._resources.require(_VECTORS * len(self._samples), what, "use fewer rows")
        parts: list[Part] = []
        left = np.arange(len(self._kernels))
        for plan in (self._column_factors, self._features):
            if len(left) and (part := plan(left)) is not None:
                parts.append(part)
                left = np.delete(left, left.searchsorted(part.members))
        if len(left) and len(self._samples) > MOST_DENSE_ROWS:
            raise ValueError(
                f"Kernel {self._kernels[left[0]]._describe()!r} has no factor that fits in "
                f"max_memory ({size_in_words(self._resources.memory)}), and exact kernels are "
                f"limited to {MOST_DENSE_ROWS:,} rows; X has {len(self._samples):,}. Pass "
                "landmarks=200 to approximate the kernels, or raise max_memory."
            )
        return [*parts, *self._dense(Groups.of(self._kernels, left))] if len(left) else parts

    def _column_factors(self, candidates: Indices) -> Part | None:
        kernels, is_small = self._kernels, len(self._samples) <= MOST_RANK
        metrics, inputs = kernels.metrics, kernels.inputs
        is_smooth = is_small | (metrics != METRICS.index("manhattan"))
        is_column = (inputs.counts == 1) & ~inputs.touch(self._samples.layout.non_numeric)
        chosen = candidates[((metrics >= 0) & is_smooth & is_column)[candidates]]
        # Beside many more kernels that are streamed, factors would take memory and save little.
        n_others = len(candidates) - len(chosen)
        if not len(chosen) or (is_small and n_others > max(MOST_STORED_BASES, len(chosen))):
            return None
        used, columns = np.unique(inputs.fields[inputs.starts[chosen]], return_inverse=True)
        # Finding the columns' distinct values takes up to five arrays of their size.
        if 5 * len(used) * len(self._samples) > self._room:
            return None
        table = dense_numbers(self._samples, tuple(used.tolist()))
        store, held = ColumnStore.build(
            table, columns, metrics[chosen], kernels.formulas[chosen], self._room, self._resources
        )
        self._room -= store.n_values
        return Part(store, chosen[held]) if len(held) else None

    def _features(self, candidates: Indices) -> Part | None:
        n = len(self._samples)
        # A further store costs more calls than a few small matrices cost arithmetic.
        if n <= MOST_RANK and len(candidates) <= _FEW_KERNELS:
            candidates = candidates[self._kernels.metrics[candidates] < 0]
        if not len(candidates):
            return None
        kernels = self._kernels.take(candidates)
        ranks, is_sparse = feature_ranks(kernels, self._samples)
        ranks[(2 * ranks > n) | (is_sparse & (ranks > MOST_RANK))] = 0
        if (needed := n * int(ranks.sum())) > self._room:
            if any(ranks[m] and isinstance(kernel, Nystroem) for m, kernel in kernels.objects()):
                raise ValueError(
                    f"The kernels' factors need {size_in_words(8 * needed)}, but max_memory "
                    f"({size_in_words(self._resources.memory)}) leaves them "
                    f"{size_in_words(8 * self._room)}. Raise it, or use fewer landmarks or kernels."
                )
            thinnest = ranks.argsort(kind="stable")
            ranks[thinnest[n * ranks[thinnest].cumsum() > self._room]] = 0
        if not len(held := ranks.nonzero()[0]):
            return None
        self._room -= n * int(ranks.sum())
        store = FeatureStore.build(kernels.take(held), ranks[held], self._samples, self._resources)
        return Part(store, candidates[held])

    def _dense(self, groups: Groups) -> Iterator[Part]:
        n, layout = len(self._samples), self._samples.layout
        is_left = np.ones(len(groups), dtype=bool)
        for g in range(len(groups) if layout.is_precomputed else 0):
            if (matrix := self._lying_ready(groups.base(g))) is not None:
                is_left[g] = False
                yield groups.take(np.array([g])).part(Stored(matrix[None]), self._resources)
        is_streamed = len(groups) > MOST_STORED_BASES and groups.fuse(layout, n * n)
        if np.any(is_streamed) or self._room < len(groups) * n * n:
            # The compiled loops keep their columns, and gather those of the rows in use.
            width = len(self._kernels.inputs.take(groups.leaders[groups.fuse(layout, n * n)]).used)
            what = f"Working out kernels on {width:,} columns of {n:,} rows"
            self._resources.require(2 * n * width, what, "use fewer columns")
            self._room -= n * width
        stored = (is_left > is_streamed).nonzero()[0][: max(self._room, 0) // (n * n)]
        if len(stored):
            self._room -= len(stored) * n * n
            is_left[stored] = False
            yield self._store(groups if len(stored) == len(groups) else groups.take(stored))
        if is_left.any():
            yield from groups.take(is_left).computed(self._samples, self._samples, self._resources)

    def _lying_ready(self, base: Base) -> np.ndarray | None:
        if not (isinstance(base, Bound) and isinstance(base.kernel, Given)):
            return None
        gram, n = base.select(self._samples), len(self._samples)
        matrix = gram.matrix.T if gram.matrix.flags.f_contiguous else gram.matrix
        is_ready = matrix.dtype == float and matrix.flags.c_contiguous and matrix.shape == (n, n)
        is_whole = np.array_equal(gram.rows, np.arange(n))
        return matrix if is_ready and is_whole and n > _MOST_COPIED_ROWS else None

    def _store(self, groups: Groups) -> Part:
        """Keep each shared base or, where only one kernel uses it, that kernel's own values."""
        n, count, kernels = len(self._samples), len(groups), self._kernels
        # On more columns than rows, the base is the whole cost, so its quickest way counts.
        is_wide = (kernels.metrics >= 0) & (kernels.inputs.counts > n)
        is_sole = (groups.sizes == 1) & ~is_wide[groups.leaders]
        stack, rows, is_left = np.zeros((count, n, n)), np.arange(n), np.ones(count, dtype=bool)
        # One product without tiles pays for far smaller inputs than a call for each tile does.
        for g in (~is_sole & ~groups.fuse(self._samples.layout, 6 * n * n)).nonzero()[0]:
            is_left[g] = not self._multiply_into(stack[g], groups.base(g))
        formulas = np.where(is_sole[:, None], self._kernels.formulas[groups.leaders], IDENTITY)
        kept = Groups(
            self._kernels, groups.leaders, np.ones(count, int), np.arange(count), formulas
        )
        parts = kept.take(is_left).computed(self._samples, self._samples, self._resources)
        for store, members in parts:
            for k, g in enumerate(members):
                store.add_block(np.array([k]), np.ones(1), rows, None, stack[g])
                mirror(stack[g], self._resources)
        formulas = np.where(is_sole.repeat(groups.sizes)[:, None], IDENTITY, groups.formulas)
        part = replace(groups, formulas=formulas).part(Stored(stack), self._resources)
        if len(formulas) * n * n > min(_FEW_VALUES, self._room):
            return part
        if not is_sole.all():
            self._room -= (len(formulas) - count) * n * n
            bases, stack = stack.reshape(count, -1), np.empty((len(formulas), n, n))
            for g, formula, out in zip(
                np.arange(count).repeat(groups.sizes), formulas, stack, strict=True
            ):
                profile(formula, bases[g], out.ravel())
        return Part(HeldStore(stack, self._resources), groups.members)

    def _multiply_into(self, out: np.ndarray, base: Any) -> bool:
        """Write a shared base by matrix products, if it is one. Few columns stay in the cache."""
        n, width = len(self._samples), min(len(base.fields), _COLUMNS_AT_ONCE)
        if base.metric == "manhattan" or COPIES * n * width > self._resources.work_values:
            return False
        layout = self._samples.layout
        if any(layout.views[view].is_sparse for view in layout.split(base.fields)):
            return False
        # The longest strips go first, so that threads end together.
        strips, squares = slices(n, _STRIP)[::-1], np.zeros(n)

        def add_products(numbers: Matrix, is_first: bool, r: slice) -> None:
            lower = out[r, : r.stop]
            if is_first:
                np.matmul(numbers[r], numbers[: r.stop].T, out=lower)
            else:
                lower += numbers[r] @ numbers[: r.stop].T
            squares[r] = lower.diagonal(r.start)

        def make_distances(r: slice) -> None:
            lower = out[r, : r.stop]
            lower *= -2
            lower += squares[r, None]
            lower += squares[: r.stop]

        for part in slices(len(base.fields), width):
            numbers = self._samples.numbers(base.fields[part])
            # Far from the origin, the three terms of a squared distance would cancel.
            numbers = numbers - numbers.mean(axis=0) if base.metric == "squared" else numbers
            self._resources.map(partial(add_products, numbers, not part.start), strips)
        if base.metric == "squared":
            self._resources.map(make_distances, strips)
        mirror(out, self._resources)
        return True
