"""Families that put a kernel on each view, column or group of columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from kernelweave._data.layout import Columns
from kernelweave._wording import listed
from kernelweave.kernels._base import as_columns, require_whole
from kernelweave.kernels._terms import Family, Scope, Term, Training, expand, first_leaf


@dataclass(frozen=True)
class ScopeFamily(Family):
    """A family that divides up the columns that its kernel selects."""

    def _expand(self, training: Training, scope: Scope | None) -> Iterator[Term]:
        for part in self._scopes(training, scope or training.scope_of(first_leaf(self))):
            yield from expand(self.kernel, training, part)

    def _scopes(self, training: Training, whole: Scope) -> Iterator[Scope]:
        raise NotImplementedError


@dataclass(frozen=True)
class EachView(ScopeFamily):
    def _scopes(self, training: Training, whole: Scope) -> Iterator[Scope]:
        layout = training.layout
        for owner, positions in layout.split(whole.fields).items():
            fields = tuple(int(layout.starts[owner]) + position for position in positions)
            yield Scope(fields, whole.label if layout.is_plain else layout.views[owner].name)


@dataclass(frozen=True)
class EachColumn(ScopeFamily):
    def _scopes(self, training: Training, whole: Scope) -> Iterator[Scope]:
        return (Scope((number,), training.layout.field_name(number)) for number in whole.fields)


@dataclass(frozen=True)
class EachGroup(ScopeFamily):
    groups: Mapping[str, Columns]
    min_size: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.groups, Mapping) or not self.groups:
            raise TypeError("groups must be a dict from each group's name to its columns.")
        require_whole(self, "min_size", at_least=1)
        groups = {
            str(name): as_columns(members) if isinstance(members, Integral) or len(members) else ()
            for name, members in self.groups.items()
        }
        object.__setattr__(self, "groups", groups)

    def __repr__(self) -> str:
        kernel = list(self.kernel) if isinstance(self.kernel, tuple) else self.kernel
        size = f", min_size={self.min_size}" if self.min_size > 1 else ""
        return f"per_group({kernel!r}, <{len(self.groups)} groups>{size})"

    def _scopes(self, training: Training, whole: Scope) -> Iterator[Scope]:
        found, widest = list(self._matches(training, whole)), training.scope_of(first_leaf(self))
        # Within per_view, gene sets are for some of the views, and the others get no kernel.
        if not (found or any(self._matches(training, widest))):
            names = [training.layout.field_name(number) for number in widest.fields]
            raise ValueError(
                f"No group has {self.min_size} or more of its columns in {widest.label}. The first "
                f"group names {listed(next(iter(self.groups.values())), 3)}, and the data has "
                f"{listed(names, 3)}. Spell them alike, or lower min_size."
            )
        return iter(found)

    def _matches(self, training: Training, whole: Scope) -> Iterator[Scope]:
        layout, view, allowed = training.layout, first_leaf(self).view, set(whole.fields)
        if len(views := layout.view_names(whole.fields)) == 1 and len(layout.views) > 1:
            view = views[0]
        for name, members in self.groups.items():
            fields = tuple(number for number in layout.matching(view, members) if number in allowed)
            if len(fields) >= self.min_size:
                yield Scope(fields, layout.qualified(view, name))


def per_view(kernel: Any) -> Family:
    """One kernel for each view.

    Parameters
    ----------
    kernel : Kernel, family or list of them

    Returns
    -------
    family
        For an estimator's ``kernels``.

    Examples
    --------
    >>> from kernelweave import kernels as k
    >>> family = k.per_view([k.Linear(), k.Gaussian()])
    """
    return EachView(kernel)


def per_column(kernel: Any) -> Family:
    """One kernel for each of the columns that ``kernel`` selects.

    Parameters
    ----------
    kernel : Kernel, family or list of them
        In a list, the first one's ``view`` and ``columns`` hold for all. In a sum or product,
        operands that select other columns than the first keep them.

    Returns
    -------
    family
        For an estimator's ``kernels``.

    Examples
    --------
    >>> from kernelweave import kernels as k
    >>> family = k.per_column(k.Gaussian(view="clinic"))
    """
    return EachColumn(kernel)


def per_group(kernel: Any, groups: Mapping[str, Sequence[int | str]], min_size: int = 1) -> Family:
    """One kernel for each group of columns. Groups may overlap.

    Parameters
    ----------
    kernel : Kernel, family or list of them
    groups : dict from str to columns
        Names that the data lacks are passed over, as most gene sets have some.
    min_size : int, default=1
        Groups with fewer columns in the data get no kernel.

    Returns
    -------
    family
        For an estimator's ``kernels``.

    Examples
    --------
    >>> from kernelweave import kernels as k
    >>> pathways = {"apoptosis": ["BAX", "TP53"], "repair": ["BRCA1", "TP53"]}
    >>> family = k.per_group(k.Linear(view="mrna"), pathways)
    """
    return EachGroup(kernel, groups, min_size)  # type: ignore[arg-type]
