"""NumPy's and SciPy's ufuncs on traced values. The library has their rules for types, and their mathematics."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import anywarp

from . import _core
from ._core import Ufunc
from ._dtypes import BOOL, INT64, DType, is_float
from ._value import BlockValue, Value, converted, dtype_of, is_weak, may_wrap, value_of

_PYTHON_TYPES = {"i": int, "u": int, "f": float, "c": complex}
_COMPARISONS = (Ufunc.equal, Ufunc.not_equal, Ufunc.less, Ufunc.less_equal, Ufunc.greater, Ufunc.greater_equal)
_PARTS: dict[str, tuple[Ufunc, ...]] = {name: (ufunc,) for name, ufunc in Ufunc.__members__.items()}
_PARTS |= {
    "divmod": (Ufunc.floor_divide, Ufunc.remainder),
    "modf": (Ufunc.modf_fraction, Ufunc.modf_whole),
    "frexp": (Ufunc.frexp_mantissa, Ufunc.frexp_exponent),
    "degrees": (Ufunc.rad2deg,),
    "radians": (Ufunc.deg2rad,),
    "psi": (Ufunc.digamma,),
}


def parts_of(ufunc: Any) -> tuple[Ufunc, ...]:
    """The library's function for each result of one of NumPy's ufuncs, or of scipy.special's."""
    parts = _PARTS.get(ufunc.__name__)
    if parts is None:
        raise TypeError(f"the ufunc {ufunc.__name__} does not run on a device")
    return parts


def _for_promotion(operands: Sequence[Any]) -> list[Any]:
    """Each operand's type, or Python's type if it is weak. Among weak ones alone, the traced ones lead."""
    strong = [dtype_of(operand) for operand in operands if not is_weak(operand)]

    def kind_of(operand: Any) -> Any:
        if not is_weak(operand):
            return dtype_of(operand)
        if not isinstance(operand, Value):
            return type(operand)
        follows = strong and not may_wrap(operand, _core.result_type(strong))
        return _PYTHON_TYPES[operand.dtype.kind] if follows else operand.dtype

    return list(map(kind_of, operands))


def common_type(*operands: Any) -> DType:
    return _core.result_type(_for_promotion(operands))


def loop_for(ufunc: Ufunc, operands: Sequence[Any], kinds: Sequence[Any]) -> tuple[DType, ...]:
    """The types to which NumPy converts the operands, and then that of the result.

    A comparison is right even where a weak integer does not fit the type beside it.
    """
    loop = _core.resolve(ufunc, kinds)
    if ufunc in _COMPARISONS and loop[0].kind in "iu":
        return (*map(_holding, operands, loop), BOOL)
    if ufunc is Ufunc.power and loop[0].kind in "iu" and isinstance(operands[1], int | np.integer) and operands[1] < 0:
        raise ValueError("integers to negative integer powers are not allowed")
    return tuple(loop)


def _holding(operand: Any, dtype: DType) -> DType:
    if isinstance(operand, Value):
        return operand.dtype if operand.weak else dtype
    if type(operand) is int and not np.iinfo(dtype).min <= operand <= np.iinfo(dtype).max:
        return INT64 if operand < 1 << 63 else np.dtype(np.uint64)
    return dtype


def compute(ufunc: Ufunc, operands: Sequence[Any], loop: Sequence[DType], weak: bool = False) -> Value:
    numbers = [value_of(operand, dtype)._nodes for operand, dtype in zip(operands, loop)]
    return Value(_core.compute(ufunc, loop, numbers), loop[-1], weak)


def call(ufunc: Ufunc, *operands: Any) -> Any:
    """One of the library's functions, on traced values and numbers, or on each element of accumulators."""
    if any(isinstance(operand, BlockValue) for operand in operands):
        return anywarp._tiles.map_operands(lambda *elements: call(ufunc, *elements), operands)
    loop = loop_for(ufunc, operands, _for_promotion(operands))
    return compute(ufunc, operands, loop, loop[-1] != BOOL and all(map(is_weak, operands)))


def apply(ufunc: Any, operands: Sequence[Any]) -> Any:
    """One of NumPy's ufuncs, or of scipy.special's. It gives a value, or a tuple of two."""
    results = tuple(call(part, *operands) for part in parts_of(ufunc))
    return results if len(results) > 1 else results[0]


def fma(a: Any, b: Any, c: Any) -> Value:
    """`a * b + c` on real numbers, rounded once."""
    dtype = common_type(a, b, c)
    if dtype.kind == "c":
        raise TypeError(f"fma: expected real numbers, but got {dtype}")
    if not is_float(dtype):
        return value_of(a, dtype) * b + c
    return converted([_core.multiply_add(*(value_of(x, dtype)._node for x in (a, b, c)))], dtype)


def where(condition: Any, x: Any, y: Any) -> Any:
    """`x if condition else y`. Only the loads that the chosen one needs are made, but stores always run."""
    if any(isinstance(operand, BlockValue) for operand in (condition, x, y)):
        return anywarp._tiles.map_operands(where, (condition, x, y))
    dtype = common_type(x, y)
    return compute(Ufunc.where, (condition, x, y), (BOOL, dtype, dtype, dtype), is_weak(x) and is_weak(y))


def binding_limits(dtype: DType, low: Any, high: Any) -> tuple[Any, Any]:
    """The limits of `clip`, with None for a Python integer that no element of the type can pass."""
    if dtype.kind in "iu":
        low = None if type(low) is int and low <= np.iinfo(dtype).min else low
        high = None if type(high) is int and high >= np.iinfo(dtype).max else high
    return low, high


def clip(x: Any, low: Any = None, high: Any = None) -> Value:
    low, high = binding_limits(dtype_of(x), low, high)
    given = [operand for operand in (x, low, high) if operand is not None]
    dtype = common_type(*given)
    x = value_of(x, dtype)
    x = x if low is None else np.maximum(x, low)
    x = x if high is None else np.minimum(x, high)
    return Value(x._nodes, dtype, all(map(is_weak, given)))
