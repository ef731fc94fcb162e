"""Choosing how to hold each kernel, within the memory budget.

In order of preference: a factor where the rank is low, a stored base where it fits, and
otherwise a base that is worked out again whenever it is needed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from kernelweave._banks import loops
from kernelweave._banks.dense import DenseStore
from kernelweave._banks.factored import MOST_RANK, ColumnStore, FeatureStore
from kernelweave._banks.resources import Resources, slices
from kernelweave._banks.sources import Base, Called, Fused, Shared, Stored, dense_numbers
from kernelweave._banks.store import Store
from kernelweave._data.samples import Samples
from kernelweave._numerics.squares import mirror
from kernelweave._typing import Indices
from kernelweave._wording import size_in_words
from kernelweave.kernels._base import Kernel
from kernelweave.kernels._bound import Bound, Given
from kernelweave.kernels._formulas import Formula, product_form
from kernelweave.kernels._nystroem import Nystroem

#: With more bases than this, a pass in compiled loops costs less than filling the memory.
MOST_STORED_BASES = 4096
#: Given matrices with more rows than this are used where they lie, without a copy.
_MOST_COPIED_ROWS = 256
#: A dense kernel on more rows than this would take days.
MOST_DENSE_ROWS = 500_000
_FEW_KERNELS, _MOST_SHAPES = 16, 1000
#: How many vectors with an entry for each row a solver keeps.
_VECTORS = 40
_IDENTITY = (1.0, 0.0, 1.0)


class Part(NamedTuple):
    """A store, and the number in the bank of each of its kernels."""

    store: Store
    members: Indices


class Planner:
    """Hands the kernels out among stores."""

    def __init__(self, kernels: Sequence[Kernel], samples: Samples, resources: Resources) -> None:
        self._kernels, self._samples, self._resources = kernels, samples, resources
        self._formulas = formulas_of(kernels)
        self._room = resources.stored_values

    @property
    def n_values(self) -> int:
        """How many float64 values the parts hold."""
        return self._resources.stored_values - self._room

    def parts(self) -> list[Part]:
        if (least := 8 * _VECTORS * len(self._samples)) > self._resources.memory:
            raise ValueError(
                f"With no kernel stored, a fit on {len(self._samples):,} rows needs at least "
                f"{size_in_words(least)}, but max_memory is "
                f"{size_in_words(self._resources.memory)}. Raise it, or use fewer rows."
            )
        parts: list[Part] = []
        left = list(range(len(self._kernels)))
        for plan in (self._column_factors, self._features):
            if (part := plan(left)) is not None:
                parts.append(part)
                taken = set(part.members.tolist())
                left = [m for m in left if m not in taken]
        if left and len(self._samples) > MOST_DENSE_ROWS:
            raise ValueError(
                f"Kernel {self._kernels[left[0]]._describe()!r} has no factor that fits in "
                f"max_memory ({size_in_words(self._resources.memory)}), and exact kernels are "
                f"limited to {MOST_DENSE_ROWS:,} rows; X has {len(self._samples):,}. Pass "
                "landmarks=200 to approximate the kernels, or raise max_memory."
            )
        return [*parts, *self._dense(group_by_base(self._kernels, self._formulas, left))]

    def _takes(self, n_values: int) -> bool:
        """Set room aside, if there is enough."""
        if fits := n_values <= self._room:
            self._room -= n_values
        return fits

    def _column_factors(self, candidates: list[int]) -> Part | None:
        non_numeric, is_small = self._samples.layout.non_numeric, len(self._samples) <= MOST_RANK
        chosen: list[tuple[int, int, Formula]] = [
            (m, kernel.fields[0], formula)
            for m in candidates
            if (formula := self._formulas[m]) and isinstance(kernel := self._kernels[m], Bound)
            if len(kernel.fields) == 1 and kernel.fields[0] not in non_numeric
            if is_small or formula.metric != "manhattan"
        ]
        # Beside many more kernels that are streamed, factors would take memory and save little.
        n_others = len(candidates) - len(chosen)
        if not chosen or (is_small and n_others > max(MOST_STORED_BASES, len(chosen))):
            return None
        members, fields, formulas = zip(*chosen, strict=True)
        used, columns = np.unique(fields, return_inverse=True)
        # Sorting the columns takes five arrays of their size.
        if 5 * len(used) * len(self._samples) > self._room:
            return None
        store, held = ColumnStore.build(
            dense_numbers(self._samples, tuple(used.tolist())),
            columns,
            np.array([loops.METRICS[formula.metric] for formula in formulas]),
            _table(formulas),
            self._room,
        )
        self._room -= store.n_values
        return Part(store, np.array(members)[held]) if len(held) else None

    def _features(self, candidates: list[int]) -> Part | None:
        n, probe, ranks = len(self._samples), self._samples[:1], {}
        is_small = n <= MOST_RANK and len(candidates) <= _FEW_KERNELS
        for m in candidates:
            # A further store costs more calls than a few small matrices cost arithmetic.
            if is_small and self._formulas[m] is not None:
                continue
            if (features := self._kernels[m].features(probe)) is None:
                continue
            rank = features.shape[1]
            is_thin = rank <= MOST_RANK or not sparse.issparse(features)
            if is_thin and 2 * rank <= n:
                ranks[m] = rank
        needed = n * sum(ranks.values())
        if needed > self._room and any(isinstance(self._kernels[m], Nystroem) for m in ranks):
            raise ValueError(
                f"The kernels' factors need {size_in_words(8 * needed)}, but max_memory "
                f"({size_in_words(self._resources.memory)}) leaves them "
                f"{size_in_words(8 * self._room)}. Raise it, or use fewer landmarks or kernels."
            )
        ranks = {m: rank for m, rank in ranks.items() if self._takes(rank * n)}
        if not ranks:
            return None
        kernels, sizes = [self._kernels[m] for m in ranks], np.array(list(ranks.values()))
        store = FeatureStore.build(kernels, sizes, self._samples, self._resources)
        return Part(store, np.array(list(ranks)))

    def _dense(self, groups: list["Group"]) -> Iterator[Part]:
        n, stored, computed = len(self._samples), [], []
        is_many = len(groups) > MOST_STORED_BASES
        for group in groups:
            if (matrix := self._lying_ready(group.base)) is not None:
                yield self._stored_part(matrix[None], [group])
            elif not (is_many and _fuses(group.base, self._samples, n * n)) and self._takes(n * n):
                stored.append(group)
            else:
                computed.append(group)
        if stored:
            yield self._store(stored)
        yield from computed_parts(computed, self._samples, self._samples, self._resources)

    def _lying_ready(self, base: Base) -> np.ndarray | None:
        if not (isinstance(base, Bound) and isinstance(base.kernel, Given)):
            return None
        gram, n = base.select(self._samples), len(self._samples)
        matrix = gram.matrix.T if gram.matrix.flags.f_contiguous else gram.matrix
        is_ready = matrix.dtype == float and matrix.flags.c_contiguous and matrix.shape == (n, n)
        is_whole = np.array_equal(gram.rows, np.arange(n))
        return matrix if is_ready and is_whole and n > _MOST_COPIED_ROWS else None

    def _store(self, groups: list["Group"]) -> Part:
        """Keep each shared base or, where only one kernel uses it, that kernel's own values."""
        n = len(self._samples)
        stack, rows, kept = np.zeros((len(groups), n, n)), np.arange(n), []
        for g, (base, _, formulas) in enumerate(groups):
            if len(formulas) == 1 or not self._multiply_into(stack[g], base):
                kept.append(Group(base, [g], formulas if len(formulas) == 1 else [_IDENTITY]))
        for store, members in computed_parts(kept, self._samples, self._samples, self._resources):
            for k, g in enumerate(members):
                store.add_block(np.array([k]), np.ones(1), rows, None, stack[g])
                mirror(stack[g])
        groups = [g._replace(formulas=[_IDENTITY]) if len(g.members) == 1 else g for g in groups]
        return self._stored_part(stack, groups)

    def _multiply_into(self, out: np.ndarray, base: Base) -> bool:
        """Write a base with one matrix product, if it is one."""
        if isinstance(base, Kernel) or _fuses(base, self._samples, out.size):
            return False
        numbers = self._samples.numbers(base.fields)
        metric, A, B = product_form(base.metric, numbers, numbers)
        if metric != "inner" or sparse.issparse(A):
            return False
        B = np.ascontiguousarray(B.T)
        self._resources.map(lambda r: np.matmul(A[r], B, out=out[r]), slices(len(A), 512))
        if base.metric == "squared":
            np.fill_diagonal(out, 0.0)
        return True

    def _stored_part(self, stack: np.ndarray, groups: list["Group"]) -> Part:
        return _dense_part(Stored(stack), groups, self._resources)


class Group(NamedTuple):
    """The kernels on one base."""

    base: Base
    members: list[int]
    formulas: list[Any]


def formulas_of(kernels: Sequence[Kernel]) -> list[Formula | None]:
    """Each kernel's formula, worked out once for a kernel that a family has put on many inputs."""
    known: dict[int, Formula | None] = {}
    formulas = []
    for kernel in kernels:
        key = id(kernel.kernel if isinstance(kernel, Bound) else kernel)
        if key not in known:
            if len(known) > _MOST_SHAPES:
                known.clear()
            known[key] = kernel._formula()
        formulas.append(known[key])
    return formulas


def group_by_base(
    kernels: Sequence[Kernel], formulas: Sequence[Formula | None], members: Iterable[int]
) -> list[Group]:
    shared: defaultdict[Shared, list[int]] = defaultdict(list)
    alone = []
    for m in members:
        kernel, formula = kernels[m], formulas[m]
        if formula and isinstance(kernel, Bound):
            shared[Shared(formula.metric, kernel.fields)].append(m)
        else:
            alone.append(Group(kernel, [m], [_IDENTITY]))
    # Kernels without a formula are the dearest to evaluate again, so they are stored first.
    return alone + [Group(base, own, [formulas[m] for m in own]) for base, own in shared.items()]


def computed_parts(
    groups: Sequence[Group], left: Samples, right: Samples, resources: Resources
) -> Iterator[Part]:
    """Stores that keep nothing, and evaluate their kernels between two sets of samples."""
    fused: list[Any] = []
    called: list[Group] = []
    for group in groups:
        (fused if _fuses(group.base, left, len(left) * len(right)) else called).append(group)
    if fused:
        yield _dense_part(Fused([group.base for group in fused], left, right), fused, resources)
    if called:
        yield _dense_part(Called([group.base for group in called], left, right), called, resources)


def _fuses(base: Base, samples: Samples, n_pairs: int) -> bool:
    """Whether compiled loops beat a matrix product, with its call from Python, on this base."""
    if isinstance(base, Kernel):
        return False
    layout, width = samples.layout, len(base.fields)
    if layout.non_numeric and not layout.non_numeric.isdisjoint(base.fields):
        return False
    if layout.has_sparse_views and width > 8:
        return False
    return base.metric == "manhattan" or width <= 8 or width * n_pairs <= 3_000_000


def _dense_part(source: Any, groups: Sequence[Group], resources: Resources) -> Part:
    bases = np.repeat(np.arange(len(groups)), [len(group.members) for group in groups])
    formulas = _table(formula for group in groups for formula in group.formulas)
    members = np.array([m for group in groups for m in group.members])
    return Part(DenseStore(source, bases, formulas, resources), members)


def _table(formulas: Iterable[tuple[Any, ...]]) -> np.ndarray:
    return np.fromiter((formula[-3:] for formula in formulas), dtype=np.dtype((float, 3)))
