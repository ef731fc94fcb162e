"""Turning an estimator's ``kernels`` into its M terms, once the training samples are seen."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from kernelweave._data.layout import Columns, Fields, Layout
from kernelweave._data.samples import Samples
from kernelweave._typing import Indices, Vector
from kernelweave.kernels._absence import Imputer
from kernelweave.kernels._base import Composite, Kernel, as_columns
from kernelweave.kernels._bound import Bound, Foreign, leaves
from kernelweave.kernels._printing import as_call, keep_repr


class Term(NamedTuple):
    """One of the M kernels, bound to its input and fitted."""

    kernel: Kernel
    #: What it reads, such as ``mrna/TP53``.
    label: str
    #: What it is, such as ``gaussian(width=14.1)``.
    shape: str
    #: The same without anything learnt, so that it is equal across folds.
    recipe: str
    #: Which part of a kernel's spectrum it is, such as ``to 25%``, if not simply the kernel.
    band: str = ""
    #: The share of that kernel's variance that it holds.
    share: float = 1.0

    @property
    def name(self) -> str:
        return self._worded(self.shape, self.band)

    @property
    def key(self) -> str:
        return self._worded(self.recipe, self.band)

    @property
    def parent(self) -> str:
        return self._worded(self.shape, "")

    def _worded(self, shape: str, band: str) -> str:
        whole = ": ".join(filter(None, (self.label, shape)))
        return f"{whole}, {band}" if band else whole


class Scope(NamedTuple):
    """Part of the columns that a kernel selects, as a family hands them out."""

    fields: Fields
    label: str


@dataclass(frozen=True)
class Training:
    """What kernels may learn from."""

    samples: Samples
    sample_weight: Vector
    #: Fields that a kernel reads only if it names them.
    covariates: Fields = ()
    #: The samples on which kernels are approximated, if they are.
    landmarks: Indices | None = None
    #: The bytes that fitting a kernel may take.
    memory: float = float("inf")
    #: What stands in for absent views, if they are allowed.
    imputer: Imputer | None = None
    _descriptions: dict[int, tuple[Kernel, str]] = field(default_factory=dict, repr=False)

    @property
    def layout(self) -> Layout:
        return self.samples.layout

    @cached_property
    def everything(self) -> Scope:
        """What a kernel without ``view`` and ``columns`` reads."""
        fields = self._without_covariates(self.layout.fields())
        if not fields:
            raise ValueError("Every column is a covariate, which leaves none for the kernels.")
        views = self.layout.view_names(fields)
        is_one_view = len(views) == 1 and not self.layout.is_plain
        return Scope(fields, views[0] if is_one_view else "all columns")

    def scope_of(self, kernel: Kernel) -> Scope:
        """The fields that a kernel selects."""
        view, columns, layout = kernel.view, kernel.columns, self.layout
        if view is None and columns is None:
            return Scope((), "") if _reads_the_index(kernel) else self.everything
        if columns is None:
            fields = layout.fields(view)
            return Scope(self._without_covariates(fields) or fields, view or "")
        fields = layout.fields(view, columns if type(columns) is tuple else as_columns(columns))
        if len(fields) > 3:
            first = layout.field_name(fields[0])
            return Scope(fields, f"{first} and {len(fields) - 1} more columns")
        return Scope(fields, ", ".join(map(layout.field_name, fields)))

    def bind(self, kernel: Kernel, fields: Fields) -> Kernel:
        """A kernel on some fields, ready to be fitted."""
        bound = Bound(kernel, fields)
        return bound if self.imputer is None else self.imputer.unfitted(bound)

    def describe(self, kernel: Kernel) -> str:
        """A kernel's description, worked out once however many columns it is put on."""
        if id(kernel) not in self._descriptions:
            self._descriptions[id(kernel)] = kernel, kernel._describe()
        return self._descriptions[id(kernel)][1]

    def _without_covariates(self, fields: Fields) -> Fields:
        left_out = set(self.covariates)
        return tuple(number for number in fields if number not in left_out)


@dataclass(frozen=True)
class Family:
    """A recipe for several kernels, which expands when the training samples are seen."""

    #: A kernel, a family, or a tuple of them.
    kernel: Any

    def __init_subclass__(cls) -> None:
        keep_repr(cls)

    def __repr__(self) -> str:
        # EachColumn is what per_column returns, and so on.
        return as_call(type(self).__name__.replace("Each", "per_").lower(), self)

    def __post_init__(self) -> None:
        members = self.kernel if isinstance(self.kernel, list | tuple) else [self.kernel]
        members = tuple(map(as_kernel, members))
        if not members:
            raise ValueError("A family needs at least one kernel.")
        object.__setattr__(self, "kernel", members if len(members) > 1 else members[0])

    def __sklearn_clone__(self) -> Self:
        return self

    def _is_centred(self) -> bool:
        """Whether any of its kernels is known to put the training samples' mean at the origin."""
        return any_centred(self.kernel)

    def _expand(self, training: Training, scope: Scope | None) -> Iterator[Term]:
        """The family's terms, within the scope that an outer family may have set."""
        raise NotImplementedError


def as_kernel(candidate: Any) -> Kernel | Family:
    """Accept a kernel, a family, or anything else that can be called on two sets of samples."""
    if isinstance(candidate, Kernel | Family):
        return candidate
    if isinstance(candidate, type):
        raise TypeError(f"{candidate.__name__} is a class. Pass {candidate.__name__}() instead.")
    if not callable(candidate):
        raise TypeError(
            f"{candidate!r:.60} is not a kernel. Use those of kernelweave.kernels, such as "
            "Gaussian(); pass kernel matrices as X, with kernels='precomputed'."
        )
    view, columns = getattr(candidate, "view", None), getattr(candidate, "columns", None)
    return Foreign(candidate, view=view, columns=columns)


def expand(kernels: Any, training: Training, scope: Scope | None = None) -> Iterator[Term]:
    """The terms of a kernel, a family, or a list or dict of them."""
    if isinstance(kernels, Kernel):
        yield _term(kernels, training, scope)
    elif isinstance(kernels, Family):
        yield from kernels._expand(training, scope)
    elif isinstance(kernels, list | tuple):
        for member in kernels:
            yield from expand(member, training, scope)
    elif isinstance(kernels, Mapping):
        for name, member in kernels.items():
            yield from _named(str(name), member, training)
    else:
        yield from expand(as_kernel(kernels), training, scope)


def first_leaf(kernels: Any) -> Kernel:
    """The kernel whose ``view`` and ``columns`` say what a family ranges over."""
    if isinstance(kernels, tuple):
        return first_leaf(kernels[0])
    if isinstance(kernels, Family):
        return first_leaf(kernels.kernel)
    return min(leaves(_selections_pushed_down(kernels)), key=_reads_the_index)


def any_centred(kernels: Any) -> bool:
    """Whether a kernel, a family, or a list or dict of them is known to hold a centred kernel."""
    if isinstance(kernels, list | tuple | Mapping):
        return any(map(any_centred, kernels.values() if isinstance(kernels, Mapping) else kernels))
    return isinstance(kernels, Kernel | Family) and kernels._is_centred()


def any_reads_ids(kernels: Any) -> bool:
    """Whether a kernel, a family, or a list or dict of them may look samples up by their index."""
    if isinstance(kernels, list | tuple | Mapping):
        members = kernels.values() if isinstance(kernels, Mapping) else kernels
        return any(map(any_reads_ids, members))
    if isinstance(kernels, Family):
        return any_reads_ids(kernels.kernel)
    return any(getattr(leaf, "reads", None) == "ids" for leaf in leaves(kernels))


def unique(names: list[str]) -> list[str]:
    """The names, with a number after each that has occurred before."""
    if len(taken := set(names)) == len(names):
        return names
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} #{seen[name]}" in taken:
            seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return numbered


def _named(name: str, member: Any, training: Training) -> Iterator[Term]:
    is_single = callable(member)
    for term in expand(member, training):
        if is_single:
            yield Term(term.kernel, name, "", "")
        else:
            yield term._replace(label=f"{name}/{term.label}")


def _term(kernel: Kernel, training: Training, scope: Scope | None) -> Term:
    if isinstance(kernel, Composite):
        bound, label = _bind_composite(_selections_pushed_down(kernel), training, scope)
    else:
        fields, label = (
            scope if scope and not _reads_the_index(kernel) else training.scope_of(kernel)
        )
        bound = training.bind(kernel, fields)
    fitted = bound.fit(training.samples, training.sample_weight)
    recipe = training.describe(kernel) if scope else kernel._describe()
    is_unchanged = fitted is bound and not isinstance(kernel, Composite)
    return Term(fitted, label, recipe if is_unchanged else fitted._describe(), recipe)


def _bind_composite(kernel: Kernel, training: Training, scope: Scope | None) -> tuple[Kernel, str]:
    """Bind each leaf. A family's scope narrows those that select what the first one does."""
    ranging = _selection(min(leaves(kernel), key=_reads_the_index))
    labels: dict[str, None] = {}

    def bind(part: Kernel) -> Kernel:
        if isinstance(part, Composite):
            return part._map(bind)._within(training)
        is_ranging = _selection(part) == ranging and not _reads_the_index(part)
        own = scope if scope and is_ranging else training.scope_of(part)
        labels[own.label] = None
        return training.bind(part, own.fields)

    return bind(kernel), " × ".join(filter(None, labels))


def _reads_the_index(kernel: Kernel) -> bool:
    return kernel.reads == "ids" and _selection(kernel) == (None, None)


def _selection(kernel: Kernel) -> tuple[str | None, Columns | None]:
    return kernel.view, kernel.columns


def _selections_pushed_down(kernel: Kernel) -> Kernel:
    """A composite's own ``view`` and ``columns``, moved to the operands that have none."""
    if not isinstance(kernel, Composite):
        return kernel

    def inherit(operand: Kernel) -> Kernel:
        if _selection(kernel) != (None, None):
            view, columns = operand.view or kernel.view, operand.columns or kernel.columns
            operand = replace(operand, view=view, columns=columns)
        return _selections_pushed_down(operand)

    return replace(kernel._map(inherit), view=None, columns=None)
