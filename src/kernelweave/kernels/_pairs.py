"""The family of product kernels, for interactions that no weighted sum can express."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from math import comb, isclose
from typing import Any

from kernelweave._data.layout import Layout
from kernelweave.kernels._algebra import Product
from kernelweave.kernels._base import Kernel
from kernelweave.kernels._bound import Bound
from kernelweave.kernels._families import EachColumn, EachView
from kernelweave.kernels._numeric import Gaussian
from kernelweave.kernels._terms import Family, Scope, Term, Training, expand, first_leaf

_MOST_PAIRS = 100_000


@dataclass(frozen=True)
class EachPair(Family):
    def _expand(self, training: Training, scope: Scope | None) -> Iterator[Term]:
        by_input: dict[str, list[Term]] = {}
        for term in expand(self._factors(training, scope), training, scope):
            by_input.setdefault(term.label, []).append(term)
        if len(by_input) < 2:
            raise ValueError(
                f"per_pair needs two or more columns or views, not just {next(iter(by_input))!r}."
            )
        if (count := comb(len(by_input), 2)) > _MOST_PAIRS:
            raise ValueError(
                f"per_pair would make {count:,} pairs of {len(by_input):,} inputs, and the limit "
                f"is {_MOST_PAIRS:,}. Choose fewer with columns=."
            )
        for first, second in combinations(by_input.values(), 2):
            for left, right in zip(first, second, strict=False):
                yield Term(
                    _product(left.kernel, right.kernel, training.layout),
                    f"{left.label} × {right.label}",
                    _joined(left.shape, right.shape),
                    _joined(left.recipe, right.recipe),
                )

    def _factors(self, training: Training, scope: Scope | None) -> Any:
        members = self.kernel if isinstance(self.kernel, tuple) else (self.kernel,)
        if any(isinstance(member, Family) for member in members):
            return members
        whole = scope or training.scope_of(first_leaf(self))
        has_views = len(training.layout.split(whole.fields)) > 1
        return EachView(members) if has_views else EachColumn(members)


def per_pair(kernel: Any) -> Family:
    """One product of two kernels for each pair of views or, within one view, of columns.

    A weighted sum of kernels on single inputs gives an additive model. Their products let the
    effect of one input depend on another. List the single inputs' kernels as well, so that a pair
    gets weight only for what they cannot explain.

    Parameters
    ----------
    kernel : Kernel, family or list of them
        Each factor is fitted on its own input. A family says what to pair:
        ``per_pair(per_column(kernel))`` pairs columns across views too, and
        ``per_pair(per_group(kernel, groups))`` pairs groups. There may be 100,000 pairs.

    Returns
    -------
    family
        For an estimator's ``kernels``.

    Examples
    --------
    >>> import numpy as np
    >>> from kernelweave import MKLRegressor, kernels as k
    >>> X = np.random.default_rng(0).normal(size=(100, 4))
    >>> kernels = [k.per_column(k.Linear()), k.per_pair(k.Linear())]
    >>> model = MKLRegressor(kernels).fit(X, X[:, 0] * X[:, 2])
    >>> model.kernel_names_[model.weights_.argmax()]
    'x0 × x2: linear'
    """
    return EachPair(kernel)


def _joined(left: str, right: str) -> str:
    return left if left == right else f"{left} × {right}"


def _product(left: Kernel, right: Kernel, layout: Layout) -> Kernel:
    """Gaussians of one width multiply to a Gaussian on both inputs, which has compiled loops."""
    if isinstance(left, Bound) and isinstance(right, Bound):
        first, second, fields = left.kernel, right.kernel, left.fields + right.fields
        if (
            type(first) is Gaussian
            and type(second) is Gaussian
            and isclose(first._full_width(), second._full_width(), rel_tol=1e-12)
            and len(set(fields)) == len(fields)
            and len(layout.split(fields)) == 1
        ):
            return Bound(first, fields)
    return Product(left, right)
