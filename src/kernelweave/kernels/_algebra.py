"""Sums, products and rescalings of kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from kernelweave._typing import Matrix, Vector
from kernelweave.kernels._base import Composite, Kernel, require_number

#: A product of two factors is kept as a factor up to this many columns.
_MOST_PRODUCT_FEATURES = 256


def own_input(kernel: Kernel, A: Any) -> Any:
    """An operand's part of the input, when a composite is called outside an estimator."""
    A = A if kernel.view is None else A[kernel.view]
    return A if kernel.columns is None else _safe_indexing(A, list(kernel.columns), axis=1)


@dataclass(frozen=True)
class Pointwise(Composite):
    """A kernel whose value for a pair depends only on its operands' values for that pair."""

    def __call__(self, A: Any, B: Any) -> Matrix:
        operands = self._operands().values()
        return self._join(*(k(own_input(k, A), own_input(k, B)) for k in operands))

    def diagonal(self, A: Any) -> Vector:
        return self._join(*(k.diagonal(own_input(k, A)) for k in self._operands().values()))

    def features(self, A: Any) -> Any:
        parts = [k.features(own_input(k, A)) for k in self._operands().values()]
        if any(part is None or sparse.issparse(part) for part in parts):
            return None
        return self._join_features(*parts)

    def fit(self, A: Any, sample_weight: Vector | None = None) -> Kernel:
        return self._map(lambda kernel: kernel.fit(own_input(kernel, A), sample_weight))

    def _join(self, *values: Any) -> Any:
        raise NotImplementedError

    def _join_features(self, *parts: Matrix) -> Matrix | None:
        raise NotImplementedError


@dataclass(frozen=True)
class Associative(Pointwise):
    """An operation on two kernels, of which a long chain may be bracketed in any way."""

    left: Kernel
    right: Kernel

    @classmethod
    def of(cls, left: Any, right: Any) -> Kernel:
        """The two joined as a balanced tree, since everything that walks it is recursive."""
        size = cls._size_of
        if size(left) > 1 and size(left.right) + size(right) <= size(left.left):
            return cls(left.left, cls.of(left.right, right))
        if size(right) > 1 and size(left) + size(right.left) <= size(right.right):
            return cls(cls.of(left, right.left), right.right)
        return cls(left, right)

    @classmethod
    def _size_of(cls, kernel: Kernel) -> int:
        """How many operands a chain has. One that selects its own input stays whole."""
        is_open = kernel.view is None and kernel.columns is None
        return kernel._size if isinstance(kernel, cls) and is_open else 1

    @cached_property
    def _size(self) -> int:
        return self._size_of(self.left) + self._size_of(self.right)


@dataclass(frozen=True)
class Sum(Associative):
    """left + right."""

    def __repr__(self) -> str:
        return _with_selection(self, f"{self.left!r} + {self.right!r}")

    def _join(self, *values: Any) -> Any:
        return np.add(*values)

    def _join_features(self, *parts: Matrix) -> Matrix:
        return np.hstack(parts)

    def _describe(self) -> str:
        return f"{self.left._describe()} + {self.right._describe()}"


@dataclass(frozen=True)
class Product(Associative):
    """left × right."""

    def __repr__(self) -> str:
        return _with_selection(self, f"{_factor(self.left, repr)} * {_factor(self.right, repr)}")

    def _join(self, *values: Any) -> Any:
        return np.multiply(*values)

    def _join_features(self, *parts: Matrix) -> Matrix | None:
        left, right = parts
        if left.shape[1] * right.shape[1] > _MOST_PRODUCT_FEATURES:
            return None
        return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)

    def _describe(self) -> str:
        return f"{_factor(self.left)} * {_factor(self.right)}"


@dataclass(frozen=True)
class Scaled(Pointwise):
    """factor × kernel."""

    kernel: Kernel
    factor: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number(self, "factor", allow_zero=True)

    def __repr__(self) -> str:
        return _with_selection(self, f"{self.factor!r} * {_factor(self.kernel, repr)}")

    def _join(self, *values: Any) -> Any:
        return self.factor * values[0]

    def _join_features(self, *parts: Matrix) -> Matrix:
        return np.sqrt(self.factor) * parts[0]

    def _describe(self) -> str:
        return f"{self.factor:.3g} * {_factor(self.kernel)}"


@dataclass(frozen=True)
class UnitDiagonal(Composite):
    """k(x, z) / √(k(x, x) k(z, z)) of a fitted kernel, and 0 where either of those is."""

    kernel: Kernel

    def __call__(self, A: Any, B: Any) -> Matrix:
        return self.kernel(A, B) * self._inverse_norms(A)[:, None] * self._inverse_norms(B)

    def diagonal(self, A: Any) -> Vector:
        return (self.kernel.diagonal(A) > 0).astype(float)

    def features(self, A: Any) -> Any:
        features = self.kernel.features(A)
        return None if features is None else sparse.diags_array(self._inverse_norms(A)) @ features

    def _inverse_norms(self, A: Any) -> Vector:
        diagonal = self.kernel.diagonal(A)
        return 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))


def _factor(kernel: Kernel, show: Callable[[Kernel], str] | None = None) -> str:
    text = show(kernel) if show else kernel._describe()
    return f"({text})" if isinstance(kernel, Sum) else text


def _with_selection(kernel: Kernel, formula: str) -> str:
    """The formula, unless the whole has a view or columns, for which it has no place."""
    return formula if kernel.view is None and kernel.columns is None else Kernel.__repr__(kernel)
