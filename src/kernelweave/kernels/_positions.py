"""Families on strings: a kernel for each position, and what views of strings get by default."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from kernelweave.kernels._base import require_whole
from kernelweave.kernels._bound import leaves
from kernelweave.kernels._strings import Spectrum, WeightedDegree
from kernelweave.kernels._terms import Family, Scope, Term, Training, expand

#: By default, aligned strings get a kernel for each position up to this length...
_MOST_POSITIONS = 100
#: ...and beyond it, this many windows.
_WINDOWS = 20
_SPECTRA = tuple(Spectrum(k, normalize=True) for k in (1, 2, 3, 5))


@dataclass(frozen=True)
class EachPosition(Family):
    window: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole(self, "window", at_least=1)
        if others := [k for k in self._members() if not isinstance(k, WeightedDegree)]:
            raise TypeError(f"per_position takes WeightedDegree kernels, not {others[0]!r:.80}.")

    def _members(self) -> tuple[Any, ...]:
        return self.kernel if isinstance(self.kernel, tuple) else (self.kernel,)

    def _expand(self, training: Training, scope: Scope | None) -> Iterator[Term]:
        for kernel in self._members():
            whole = leaves(next(expand(kernel, training, scope)).kernel)[0]
            name, length = training.layout.field_name(whole.fields[0]), whole.kernel._length
            shape = replace(kernel, start=0, stop=None)._describe()
            end = min(kernel.stop or length, length)
            for start in range(kernel.start, end, self.window):
                stop = min(start + self.window, end)
                label = f"{name}[{start}]" if self.window == 1 else f"{name}[{start}:{stop}]"
                part = replace(kernel, start=start, stop=stop)
                for term in expand(part, training, Scope(whole.fields, label)):
                    yield term._replace(shape=shape, recipe=shape)


def per_position(kernel: Any, window: int = 1) -> Family:
    """One kernel for each position in aligned strings. Together they add up to ``kernel``.

    Each counts the words that begin at its position, and is named for it, from 0.

    Parameters
    ----------
    kernel : WeightedDegree or list of them
    window : int, default=1
        The number of neighbouring positions that share a kernel.

    Returns
    -------
    family
        For an estimator's ``kernels``.

    Examples
    --------
    >>> import kernelweave as kw
    >>> from kernelweave import kernels as k
    >>> X = kw.Views(dna=["AAG", "CAG", "ACT", "CCG", "AAT", "CCT"])
    >>> model = kw.MKLClassifier(k.per_position(k.WeightedDegree(1))).fit(X, [1, 1, 0, 1, 0, 0])
    >>> model.kernel_names_[model.weights_.argmax()]
    'dna[2]: weighteddegree(degree=1)'
    """
    return EachPosition(kernel, window)


def with_strings(
    default: Callable[[Training], Iterator[Term]], training: Training
) -> Iterator[Term]:
    """A default's terms on the tables, and then string kernels on each view of strings."""
    layout, lengths = training.layout, {}
    for number in layout.non_numeric.intersection(training.everything.fields):
        view, _ = layout.locate(number)
        if view.width == 1 and view.opaque:
            cells = training.samples.objects(number)
            if pd.api.types.infer_dtype(cells := cells[~pd.isna(cells)]) == "string":
                lengths[number] = set(map(len, cells))
    if len(lengths) < len(training.everything.fields):
        unread = (*training.covariates, *lengths)
        yield from default(replace(training, covariates=unread) if lengths else training)
    for number in sorted(lengths):
        longest = max(lengths[number])
        kernels: list[Any] = [kernel for kernel in _SPECTRA if kernel.k <= longest]
        if len(lengths[number]) == 1:
            window = 1 if longest <= _MOST_POSITIONS else math.ceil(longest / _WINDOWS)
            kernels.append(EachPosition(WeightedDegree(), window))
        yield from expand(kernels, training, Scope((number,), layout.field_name(number)))
