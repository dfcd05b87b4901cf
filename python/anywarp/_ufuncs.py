"""NumPy's ufuncs on traced values."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core
from ._core import Op
from ._dtypes import BOOL, FLOAT32, INT64, DType, is_float
from ._value import Value, converted, dtype_of, is_weak, may_wrap, value_of

_PYTHON_TYPES = {"i": int, "u": int, "f": float, "c": complex}
COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)


def _unary(op: Op) -> Callable[[Value], Value]:
    return lambda x: converted([_core.unary(op, x._node)], x.dtype)


def _binary(op: Op, result: DType | None = None) -> Callable[[Value, Value], Value]:
    return lambda x, y: converted([_core.binary(op, x._node, y._node)], x.dtype if result is None else result)


def _defined(function: Callable[..., _core.Node]) -> Callable[..., Value]:
    """A function of real numbers that the library defines."""
    return lambda *operands: converted([function(*(x._node for x in operands))], operands[0].dtype)


def _rounding(op: Op) -> Callable[[Value], Value]:
    return lambda x: _unary(op)(x) if is_float(x.dtype) else x


def _bits(x: Value) -> Value:
    return x.view(f"u{x.dtype.itemsize}")


def _sign_bit(x: Value) -> int:
    return 1 << 8 * x.dtype.itemsize - 1


def fma(a: Any, b: Any, c: Any) -> Value:
    """`a * b + c` on real numbers, rounded once."""
    dtype = common_type(a, b, c)
    if dtype.kind == "c":
        raise TypeError(f"fma: expected real numbers, but got {dtype}")
    if not is_float(dtype):
        return value_of(a, dtype) * b + c
    return converted([_core.multiply_add(*(value_of(x, dtype)._node for x in (a, b, c)))], dtype)


def _fmod(x: Value, y: Value) -> Value:
    return (_defined(_core.float_remainder) if is_float(x.dtype) else _binary(Op.remainder))(x, y)


def _divmod(x: Value, y: Value) -> tuple[Value, ...]:
    return tuple(converted([node], x.dtype) for node in _core.floor_divmod(x._node, y._node))


def _power(base: Value, exponent: Value) -> Value:
    return (_binary(Op.pow) if is_float(base.dtype) else _defined(_core.integer_power))(base, exponent)


def _shift(op: Op) -> Callable[[Value, Value], Value]:
    def shift(x: Value, count: Value) -> Value:
        emptied = where(x < 0, value_of(-1, x.dtype), 0) if op is Op.shift_right and x.dtype.kind == "i" else 0
        return where(_bits(count) < 8 * x.dtype.itemsize, _binary(op)(x, count), emptied)

    return shift


def _log1p(x: Value) -> Value:
    rounded = 1 + x  # The ratio undoes this rounding.
    return where((rounded == 1) | (x == math.inf), x, np.log(rounded) * (x / (rounded - 1)))


def _expm1(x: Value) -> Value:
    half = np.tanh(x * 0.5)
    return where(abs(x) < 1, 2 * half / (1 - half), np.exp(x) - 1)


_REAL: dict[np.ufunc, Callable[..., Any]] = {
    np.add: _binary(Op.add),
    np.subtract: _binary(Op.subtract),
    np.multiply: _binary(Op.multiply),
    np.divide: _binary(Op.divide),
    np.floor_divide: lambda x, y: _divmod(x, y)[0],
    np.remainder: lambda x, y: _divmod(x, y)[1],
    np.divmod: _divmod,
    np.fmod: _fmod,
    np.power: _power,
    np.negative: _unary(Op.negate),
    np.positive: lambda x: x,
    np.conjugate: lambda x: x,
    np.absolute: lambda x: x if x.dtype == BOOL else _unary(Op.abs)(x),
    np.sign: lambda x: where(x > 0, 1, where(x < 0, value_of(-1).astype(x.dtype), where(x == 0, 0, x))),
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: _binary(Op.divide)(value_of(1, x.dtype), x),
    np.minimum: _binary(Op.minimum),
    np.maximum: _binary(Op.maximum),
    np.fmin: lambda x, y: where(np.isnan(x) | (y < x), y, x),
    np.fmax: lambda x, y: where(np.isnan(x) | (y > x), y, x),
    np.bitwise_and: _binary(Op.bit_and),
    np.bitwise_or: _binary(Op.bit_or),
    np.bitwise_xor: _binary(Op.bit_xor),
    np.invert: lambda x: np.logical_not(x) if x.dtype == BOOL else _unary(Op.bit_not)(x),
    np.left_shift: _shift(Op.shift_left),
    np.right_shift: _shift(Op.shift_right),
    np.bitwise_count: lambda x: _unary(Op.popcount)(_bits(abs(x))),
    np.equal: _binary(Op.equal, BOOL),
    np.not_equal: _binary(Op.not_equal, BOOL),
    np.less: _binary(Op.less, BOOL),
    np.less_equal: _binary(Op.less_equal, BOOL),
    np.greater: lambda x, y: np.less(y, x),
    np.greater_equal: lambda x, y: np.less_equal(y, x),
    np.logical_and: lambda x, y: x.astype(BOOL) & y.astype(BOOL),
    np.logical_or: lambda x, y: x.astype(BOOL) | y.astype(BOOL),
    np.logical_xor: lambda x, y: x.astype(BOOL) ^ y.astype(BOOL),
    np.logical_not: lambda x: Value([_core.logical_not(x.astype(BOOL)._node)], BOOL),
    np.isnan: lambda x: x != x,
    np.isinf: lambda x: abs(x) == math.inf if is_float(x.dtype) else False,
    np.isfinite: lambda x: abs(x) < math.inf if is_float(x.dtype) else True,
    np.signbit: lambda x: _bits(x) >= _sign_bit(x),
    np.copysign: lambda x, y: (_bits(x) & _sign_bit(x) - 1 | _bits(y) & _sign_bit(y)).view(x.dtype),
    np.floor: _rounding(Op.floor),
    np.ceil: _rounding(Op.ceil),
    np.trunc: _rounding(Op.trunc),
    np.rint: _rounding(Op.rint),
    np.sqrt: _unary(Op.sqrt),
    np.hypot: _defined(_core.hypotenuse),
    np.exp: _unary(Op.exp),
    np.exp2: _unary(Op.exp2),
    np.expm1: _expm1,
    np.log: _unary(Op.log),
    np.log2: _unary(Op.log2),
    np.log10: _defined(_core.common_logarithm),
    np.log1p: _log1p,
    np.sin: _unary(Op.sin),
    np.cos: _unary(Op.cos),
    np.tan: _unary(Op.tan),
    np.arcsin: _unary(Op.asin),
    np.arccos: _unary(Op.acos),
    np.arctan: lambda x: np.arctan2(x, 1),
    np.arctan2: _binary(Op.atan2),
    np.tanh: _unary(Op.tanh),
}


def _complex(real: Value, imag: Value) -> Value:
    return Value([real._node, imag._node], np.dtype(real.dtype.char.upper()))


def _on_parts(function: Callable[..., Sequence[_core.Node]]) -> Callable[..., Value]:
    """A function of complex numbers that the library defines."""
    return lambda *operands: Value(function(*(z._nodes for z in operands)), operands[0].dtype)


def _ordered(compare: np.ufunc) -> Callable[[Value, Value], Value]:
    """Complex numbers are ordered by their real parts first. With a NaN in either, they are not ordered."""
    return lambda x, y: where(
        (x.real == y.real) | np.isnan(x.imag) | np.isnan(y.imag), compare(x.imag, y.imag), compare(x.real, y.real)
    )


_COMPLEX: dict[np.ufunc, Callable[..., Any]] = {
    np.add: lambda x, y: _complex(x.real + y.real, x.imag + y.imag),
    np.subtract: lambda x, y: _complex(x.real - y.real, x.imag - y.imag),
    np.multiply: lambda x, y: _complex(x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real),
    np.divide: _on_parts(_core.complex_divide),
    np.reciprocal: _on_parts(_core.complex_reciprocal),
    np.power: _on_parts(_core.complex_power),
    np.sqrt: _on_parts(_core.complex_sqrt),
    np.negative: lambda x: _complex(-x.real, -x.imag),
    np.positive: lambda x: x,
    np.conjugate: lambda x: _complex(x.real, -x.imag),
    np.square: lambda x: x * x,
    np.absolute: lambda x: np.hypot(x.real, x.imag),
    np.exp: _on_parts(_core.complex_exp),
    np.equal: lambda x, y: (x.real == y.real) & (x.imag == y.imag),
    np.not_equal: lambda x, y: (x.real != y.real) | (x.imag != y.imag),
    **{ufunc: _ordered(ufunc) for ufunc in (np.less, np.less_equal, np.greater, np.greater_equal)},
    **{ufunc: _REAL[ufunc] for ufunc in (np.logical_and, np.logical_or, np.logical_xor, np.logical_not)},
    np.isnan: lambda x: np.isnan(x.real) | np.isnan(x.imag),
    np.isinf: lambda x: np.isinf(x.real) | np.isinf(x.imag),
    np.isfinite: lambda x: np.isfinite(x.real) & np.isfinite(x.imag),
}


def _for_promotion(operands: Sequence[Any]) -> list[Any]:
    """Each operand's type, or Python's type if it is weak. Among weak ones alone, the traced ones lead."""
    strong = [dtype_of(operand) for operand in operands if not is_weak(operand)]
    return [
        type(operand)
        if is_weak(operand) and not isinstance(operand, Value)
        else _PYTHON_TYPES[operand.dtype.kind]
        if is_weak(operand) and strong and not may_wrap(operand, np.result_type(*strong))
        else dtype_of(operand)
        for operand in operands
    ]


def common_type(*operands: Any) -> DType:
    return np.result_type(*(kind() if isinstance(kind, type) else kind for kind in _for_promotion(operands)))


@functools.lru_cache(None, typed=True)  # A Python type equals its dtype.
def _resolve(ufunc: np.ufunc, *kinds: Any) -> tuple[DType, ...]:
    if ufunc not in _REAL:
        raise TypeError(f"numpy.{ufunc.__name__} does not run on a device")
    return ufunc.resolve_dtypes((*kinds, *[None] * ufunc.nout))


def loop_for(ufunc: np.ufunc, kinds: Sequence[Any], operands: Sequence[Any]) -> tuple[DType, ...]:
    """The types to which NumPy converts the operands, and then those of the results.

    A comparison is right even where a weak integer does not fit the type beside it.
    """
    loop = _resolve(ufunc, *kinds)
    if ufunc in COMPARISONS and loop[0].kind in "iu":
        return (*(_holding(operand, dtype) for operand, dtype in zip(operands, loop)), BOOL)
    return loop


def _holding(operand: Any, dtype: DType) -> DType:
    if isinstance(operand, Value):
        return operand.dtype if operand.weak else dtype
    if type(operand) is int and not np.iinfo(dtype).min <= operand <= np.iinfo(dtype).max:
        return INT64 if operand < 1 << 63 else np.dtype(np.uint64)
    return dtype


def _compare_mixed(ufunc: np.ufunc, x: Value, y: Value) -> Value:
    """Integers of two types."""
    common = np.result_type(x.dtype, y.dtype)
    if common.kind != "f":
        return ufunc(x.astype(common), y.astype(common))
    signed, if_negative = (x, ufunc(-1, 0)) if x.dtype.kind == "i" else (y, ufunc(0, -1))
    return where(signed < 0, if_negative, ufunc(x.astype(np.uint64), y.astype(np.uint64)))


def compute(ufunc: np.ufunc, operands: Sequence[Any], loop: Sequence[DType]) -> Any:
    values = [value_of(operand, dtype) for operand, dtype in zip(operands, loop)]
    if ufunc in COMPARISONS and loop[0] != loop[1]:
        return _compare_mixed(ufunc, *values)
    table = _COMPLEX if loop[0].kind == "c" else _REAL
    if ufunc not in table:
        raise TypeError(f"numpy.{ufunc.__name__} does not take complex numbers on a device")
    values = [
        value.astype(FLOAT32) if is_float(value.dtype) and value.dtype.itemsize < 4 else value for value in values
    ]
    result = table[ufunc](*values)
    return tuple(map(value_of, result, loop[ufunc.nin :])) if ufunc.nout > 1 else value_of(result, loop[-1])


def require_exponent(ufunc: np.ufunc, operands: Sequence[Any], loop: Sequence[DType]) -> None:
    if ufunc is np.power and loop[0].kind in "iu" and isinstance(operands[1], int | np.integer) and operands[1] < 0:
        raise ValueError("integers to negative integer powers are not allowed")


def apply(ufunc: np.ufunc, operands: Sequence[Any]) -> Any:
    loop = loop_for(ufunc, _for_promotion(operands), operands)
    require_exponent(ufunc, operands, loop)
    weak = loop[-1] != BOOL and all(map(is_weak, operands))
    result = compute(ufunc, operands, loop)
    if ufunc.nout > 1:
        return tuple(Value(part._nodes, part.dtype, weak) for part in result)
    return Value(result._nodes, result.dtype, weak)


def where(condition: Any, x: Any, y: Any) -> Value:
    """`x if condition else y`. Only the loads that the chosen one needs are made, but stores always run."""
    dtype, test = common_type(x, y), value_of(condition, BOOL)._node
    pairs = zip(value_of(x, dtype)._nodes, value_of(y, dtype)._nodes)
    return converted([_core.choose(test, yes, no) for yes, no in pairs], dtype, is_weak(x) and is_weak(y))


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
