"""What a kernel is."""

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from kernelweave._data.layout import Columns
from kernelweave._typing import Mask, Matrix, Vector
from kernelweave.kernels._printing import as_call, keep_repr

if TYPE_CHECKING:
    from kernelweave.kernels._formulas import Formula
    from kernelweave.kernels._terms import Training

_DIAGONAL_BLOCK = 64


class InputError(ValueError):
    """A kernel cannot read its input. An estimator adds which view or column that is."""


@dataclass(frozen=True)
class Kernel:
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
        from kernelweave.kernels._algebra import Sum

        return Sum.of(self, other) if isinstance(other, Kernel) else NotImplemented

    def __radd__(self, other: object) -> "Kernel":
        # The built-in sum starts from 0.
        return self if isinstance(other, Real) and other == 0 else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        from kernelweave.kernels._algebra import Product, Scaled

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

    def _formula(self) -> "Formula | None":
        """The kernel as a function of one distance or inner product, for compiled loops."""
        return None

    def _describe(self) -> str:
        """How the kernel appears in ``kernel_names_``."""
        shown = (
            f"{field.name}={value:.3g}" if isinstance(value, float) else f"{field.name}={value}"
            for field in dataclasses.fields(self)
            if field.repr and field.name not in ("view", "columns")
            if isinstance(value := getattr(self, field.name), Real | str) and value != field.default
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

    def _within(self, training: "Training") -> Kernel:
        """What an estimator goes on to fit, once the operands are bound to its samples."""
        return self

    def _map(self, function: Callable[[Kernel], Kernel]) -> Self:
        changes: dict[str, Any] = {name: function(k) for name, k in self._operands().items()}
        return dataclasses.replace(self, **changes)


def _is_own(definition: Any) -> bool:
    return definition.__module__.startswith("kernelweave.")


def count(A: Any) -> int:
    """The number of samples in a kernel's input, which may be sparse."""
    return A.shape[0] if hasattr(A, "shape") else len(A)


def as_columns(columns: Any) -> Columns:
    """Any way of giving columns, as a tuple of positions and names."""
    if isinstance(columns, str | Integral):
        columns = [columns]
    if not isinstance(columns, Iterable):
        raise TypeError(f"columns must be positions or names, such as range(5), not {columns!r}.")
    if isinstance(columns, set | frozenset):
        columns = sorted(columns, key=str)
    items = columns.tolist() if hasattr(columns, "tolist") else list(columns)
    types = set(map(type, items))
    if items and types <= {bool, np.bool_}:
        items, types = np.flatnonzero(items).tolist(), {int}
    if not all(issubclass(kind, str | Integral) for kind in types):
        raise TypeError(f"columns must be integer positions or string names, not {columns!r}.")
    if not items:
        raise ValueError("columns is empty. Name at least one column, or leave it out for all.")
    if types <= {int, str}:
        return tuple(items)
    return tuple(str(item) if isinstance(item, str) else int(item) for item in items)


def require_whole(owner: object, name: str, *, at_least: int) -> None:
    """Refuse a parameter that is not a large enough integer."""
    value = getattr(owner, name)
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < at_least:
        of = f" of {type(owner).__name__}" if isinstance(owner, Kernel) else ""
        raise ValueError(
            f"The {name}{of} must be an integer of at least {at_least}, not {value!r}."
        )


def require_number(kernel: Kernel, name: str, *, allow_zero: bool = False) -> None:
    """Refuse a parameter that is not a finite, positive number."""
    value = getattr(kernel, name)
    is_number = isinstance(value, float | Real) and not isinstance(value, bool)
    if not (is_number and (0 < value < np.inf or (allow_zero and value == 0))):
        wanted = "a number of at least 0" if allow_zero else "a positive number"
        raise ValueError(f"The {name} of {type(kernel).__name__} must be {wanted}, not {value!r}.")
