"""What a kernel is, and the sums, products and multiples that its operators make."""

import dataclasses
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from kernelweave._pickling import Portable
from kernelweave._typing import Mask, Matrix, Vector
from kernelweave.kernels._arguments import as_columns, require_number
from kernelweave.kernels._printing import as_call, keep_repr

#: A product of two factors is kept as a factor up to this many columns.
_MOST_PRODUCT_FEATURES = 256
_DIAGONAL_BLOCK = 64


class InputError(ValueError):
    """A kernel cannot read its input. An estimator adds which view or column that is."""


def _is_own(definition: Any) -> bool:
    return definition.__module__.startswith("kernelweave.")


@dataclass(frozen=True)
class Kernel(Portable):
    """A similarity between samples, and the base class for your own.

    A subclass is a frozen dataclass that defines ``__call__``. It may also define `diagonal`,
    `features` and `fit`. ``+``, ``*`` and a positive number build new kernels.

    Parameters
    ----------
    view : str, optional
        The view that an estimator passes to this kernel. By default, all but the covariates.
    columns : int, str or sequence of them, optional
        The columns that it passes. Integers are positions, and strings are names.

    Attributes
    ----------
    reads : {"scaled", "raw", "objects", "ids"}
        What the methods receive, set on the class. ``"scaled"`` is a float64 matrix, sparse if
        the view is, and standardised unless the estimator says otherwise; ``"raw"`` is never
        standardised. Either gives way to ``"objects"``, a 1-D array of strings or other
        objects, for a column that is neither numeric nor categorical. ``"ids"`` is the index.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import numpy as np
    >>> from kernelweave import kernels as k
    >>> @dataclass(frozen=True)
    ... class Periodic(k.Kernel):
    ...     period: float = 1.0
    ...     def __call__(self, A, B):
    ...         return np.cos(2 * np.pi * (A - B.T) / self.period)
    >>> kernel = Periodic(period=2.0) + 3 * k.Linear()
    >>> kernel(np.array([[0.0], [1.0]]), np.array([[1.0]])).ravel().tolist()
    [-1.0, 4.0]
    """

    _: KW_ONLY
    view: str | None = None
    columns: Any = None

    reads: ClassVar[Literal["scaled", "raw", "objects", "ids", "gram"]] = "scaled"

    def __init_subclass__(cls) -> None:
        keep_repr(cls)
        # A built-in kernel's shortcuts do not hold for a subclass that computes something else.
        if "__call__" in vars(cls) and not _is_own(cls):
            for name in {"diagonal", "features"} - vars(cls).keys():
                if _is_own(getattr(cls, name)):
                    setattr(cls, name, getattr(Kernel, name))

    def __post_init__(self) -> None:
        if not (self.view is None or isinstance(self.view, str)):
            raise TypeError(f"view must be the name of a view, not {self.view!r}.")
        if self.columns is not None:
            object.__setattr__(self, "columns", as_columns(self.columns))

    def __repr__(self) -> str:
        return as_call(type(self).__name__, self)

    def __call__(self, A: Any, B: Any) -> Matrix:
        """The kernel between each sample of A and each of B, of shape (len(A), len(B))."""
        raise NotImplementedError(f"{type(self).__name__} must define __call__(self, A, B).")

    def diagonal(self, A: Any) -> Vector:
        """The kernel between each sample of A and itself, of shape (len(A),)."""
        blocks = (A[row : row + _DIAGONAL_BLOCK] for row in range(0, count(A), _DIAGONAL_BLOCK))
        return np.concatenate([np.diagonal(self(block, block)) for block in blocks])

    def features(self, A: Any) -> Any:
        """Rows whose inner products are the kernel, of shape (len(A), rank), or None."""
        return None

    def fit(self, A: Any, sample_weight: Vector | None = None) -> "Kernel":
        """A kernel with whatever this one learns from the training samples A."""
        return self

    def __add__(self, other: "Kernel") -> "Kernel":
        return Sum.of(self, other) if isinstance(other, Kernel) else NotImplemented

    def __radd__(self, other: object) -> "Kernel":
        # The built-in sum starts from 0.
        return self if isinstance(other, Real) and other == 0 else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        if isinstance(other, Kernel):
            return Product.of(self, other)
        return Scaled(self, float(other)) if isinstance(other, Real) else NotImplemented

    __rmul__ = __mul__

    def __sklearn_clone__(self) -> Self:
        # A kernel is immutable, and may hold a large matrix that is better not copied.
        return self

    def _is_surely_positive(self) -> bool:
        """Whether it is known to be positive semi-definite, and so needs no check."""
        return _is_own(type(self))

    def _is_centred(self) -> bool:
        """Whether it is known to put the training samples' mean at the origin."""
        return False

    def _learns(self) -> bool:
        """Whether `fit` may do anything, and so needs its input to be prepared."""
        return type(self).fit is not Kernel.fit

    def _lacks(self, A: Any) -> Mask:
        """Which of some objects or IDs it has no value for."""
        return pd.isna(A)

    def _describe(self) -> str:
        """How the kernel appears in ``kernel_names_``."""
        shown = (
            f"{field.name}={value:.3g}" if isinstance(value, float) else f"{field.name}={value}"
            for field in dataclasses.fields(self)
            if field.repr and field.name not in ("view", "columns")
            if (value := getattr(self, field.name)) is not field.default
            if isinstance(value, float | str | Real) and value != field.default
        )
        name, arguments = type(self).__name__.lower(), ", ".join(shown)
        return f"{name}({arguments})" if arguments else name


@dataclass(frozen=True)
class Composite(Kernel):
    """A kernel made of other kernels, each of which selects its own input.

    In an estimator its methods receive all views of the samples, and pass them on.
    """

    def _operands(self) -> dict[str, Kernel]:
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, Kernel)}

    def _is_surely_positive(self) -> bool:
        return all(operand._is_surely_positive() for operand in self._operands().values())

    def _map(self, function: Callable[[Kernel], Kernel]) -> Self:
        changes: dict[str, Any] = {name: function(k) for name, k in self._operands().items()}
        return dataclasses.replace(self, **changes)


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


def own_input(kernel: Kernel, A: Any) -> Any:
    """An operand's part of the input, when a composite is called outside an estimator."""
    from sklearn.utils import _safe_indexing

    A = A if kernel.view is None else A[kernel.view]
    return A if kernel.columns is None else _safe_indexing(A, list(kernel.columns), axis=1)


def leaves(kernel: Kernel) -> list[Any]:
    """The kernels within a composite that read an input themselves."""
    if not isinstance(kernel, Composite):
        return [kernel]
    return [leaf for operand in kernel._operands().values() for leaf in leaves(operand)]


def count(A: Any) -> int:
    """The number of samples in a kernel's input, which may be sparse."""
    return A.shape[0] if hasattr(A, "shape") else len(A)


def _factor(kernel: Kernel, show: Callable[[Kernel], str] | None = None) -> str:
    text = show(kernel) if show else kernel._describe()
    return f"({text})" if isinstance(kernel, Sum) else text


def _with_selection(kernel: Kernel, formula: str) -> str:
    """The formula, unless the whole has a view or columns, for which it has no place."""
    return formula if kernel.view is None and kernel.columns is None else Kernel.__repr__(kernel)
