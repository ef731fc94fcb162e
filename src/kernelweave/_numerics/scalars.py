"""Operations on single numbers, which compiled loops get as one or two instructions.

Numba compiles its own ``min``, ``max``, ``int`` and ``view`` as functions, afresh for each mixture
of types and options. Each takes as long to compile as two loops do.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import types
from numba.extending import lower_builtin, type_callable

N = TypeVar("N", int, float, np.float32)
#: For a counter and a position to start from. With literals, Numba infers every type once more.
ZERO: Any = np.intp(0)
NOWHERE: Any = np.intp(-1)


def larger(first: N, second: N) -> N:
    return max(first, second)


def smaller(first: N, second: N) -> N:
    return min(first, second)


def either(condition: Any, first: Any, second: Any) -> Any:
    """A choice between two numbers that are both worked out, with no branch to compile."""
    return first if condition else second


def as_bits(value: Any) -> Any:
    """The signed integer that has a float's bits."""
    return np.asarray(value).view(f"i{np.asarray(value).itemsize}")[()]


def as_float(bits: Any) -> Any:
    """The float that has an integer's bits."""
    return np.asarray(bits).view(f"f{np.asarray(bits).itemsize}")[()]


def _unified(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The last two arguments, in the type of the result."""
    pairs = zip(values[-2:], signature.args[-2:], strict=True)
    return [context.cast(builder, value, own, signature.return_type) for value, own in pairs]


def _compile_as_choice(function: Callable[..., Any], beats: str) -> None:
    """As in Python, the first number stands unless the second beats it."""
    type_callable(function)(lambda typing: lambda a, b: typing.unify_pairs(a, b))

    @lower_builtin(function, types.Number, types.Number)
    def choose(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, (first, second) = signature.return_type, _unified(context, builder, signature, values)
        whole = builder.icmp_signed if getattr(kind, "signed", True) else builder.icmp_unsigned
        compare = builder.fcmp_ordered if isinstance(kind, types.Float) else whole
        return builder.select(compare(beats, second, first), second, first)


def _compile_as_view(function: Callable[..., Any], results: dict[Any, Any]) -> None:
    type_callable(function)(lambda _: lambda value: results.get(value))

    @lower_builtin(function, types.Number)
    def view(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(signature.return_type))


type_callable(either)(lambda typing: lambda condition, a, b: typing.unify_pairs(a, b))


@lower_builtin(either, types.Boolean, types.Number, types.Number)
def _either(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.select(values[0], *_unified(context, builder, signature, values))


_compile_as_choice(larger, ">")
_compile_as_choice(smaller, "<")
_compile_as_view(as_bits, {types.float64: types.int64, types.float32: types.int32})
_compile_as_view(as_float, {types.int64: types.float64, types.int32: types.float32})
