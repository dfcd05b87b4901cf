"""Matrix products, and FP8 with a scale for each block."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import numpy as np

from . import _core
from ._array import AnyArray, Array, Shape
from ._call import Call, invoke
from ._device import DeviceLike
from ._dtypes import FLOAT32, FLOAT64, DType, as_dtype, bfloat16, float8_e4m3fn, float8_e5m2, is_float
from ._elementwise import copyto, stored_in
from ._segments import take_offsets
from ._tracing import Operator, trace

_FP8 = (float8_e4m3fn, float8_e5m2)


class Scaled(NamedTuple):
    """FP8 matrices. An element stands for its value times the float32 scale of its block."""

    values: AnyArray
    scales: AnyArray

    @property
    def mT(self) -> Scaled:
        """With the last two axes swapped."""
        return Scaled(self.values.mT, self.scales.mT)

    @property
    def T(self) -> Scaled:
        """With all axes reversed."""
        return Scaled(self.values.T, self.scales.T)

    def __matmul__(self, other: Scaled) -> AnyArray:
        return matmul(self, other)


def quantise(
    a: AnyArray,
    block: Literal["row", "column", "square"] = "row",
    dtype: Any = float8_e4m3fn,
    *,
    device: DeviceLike = None,
) -> Scaled:
    """To FP8, with a scale for each block of 1 x 128, 128 x 1 or 128 x 128: its largest magnitude over the type's."""
    if block not in _core.ScaleBlock.__members__:
        raise ValueError(f"quantise: expected 'row', 'column' or 'square' as the block, but got {block!r}")
    call = Call(device, a)
    floats = _floats("quantise", call.take(a))
    values = _fp8("quantise", call.empty(floats.shape, as_dtype(dtype)))
    scales = _core.quantise(call.queue, floats._view, values._view, _core.ScaleBlock[block])
    return Scaled(call.give(values), call.give(_core.np.adopt(call.stream, scales, FLOAT32)))


def dequantise(a: Scaled, dtype: Any = np.float32, *, device: DeviceLike = None) -> AnyArray:
    """Each value times its scale."""
    call = Call(device, *a)
    values, scales = _factor(call, "dequantise", Scaled(*a))
    result = _floats("dequantise", call.empty(values.shape, as_dtype(dtype)))
    _core.dequantise(call.queue, _matrices(values, scales), result._view)
    return call.give(result)


def _floats(op: str, array: Array) -> Array:
    if not is_float(array.dtype):
        raise TypeError(f"{op}: expected floats, but got {array.dtype}")
    return array


def _fp8(op: str, array: Array) -> Array:
    if array.dtype not in _FP8:
        raise TypeError(f"{op}: expected float8_e4m3fn or float8_e5m2, but got {array.dtype}")
    return array


def _factor(call: Call, op: str, given: AnyArray) -> tuple[Array, Array | None]:
    if isinstance(given, Scaled):
        return _fp8(op, call.take(given.values)), call.take(given.scales, FLOAT32)
    return call.take(given), None


def _matrices(values: Array, scales: Array | None) -> _core.Matrices:
    return _core.Matrices(values._view, None if scales is None else scales._view)


class _Product:
    """Two factors of types that the library multiplies."""

    def __init__(self, op: str, a: AnyArray, b: AnyArray, device: DeviceLike, *others: AnyArray) -> None:
        self.op = op
        self.call = call = Call(device, *(x.values if isinstance(x, Scaled) else x for x in (a, b)), *others)
        (self.a, self.a_scales), (self.b, self.b_scales) = _factor(call, op, a), _factor(call, op, b)
        if (self.a_scales is None) != (self.b_scales is None):
            raise TypeError(f"{op}: either both factors are Scaled, or neither is")
        self.dtype: DType = bfloat16
        if self.a.dtype not in _FP8 or self.b.dtype not in _FP8:
            self.dtype = np.result_type(self.a.dtype, self.b.dtype)
            self.a, self.b = (_floats(op, call.take(x, self.dtype)) for x in (self.a, self.b))

    def result(self, shape: Shape, dtype: Any) -> Array:
        return _floats(self.op, self.call.empty(shape, self.dtype if dtype is None else as_dtype(dtype)))

    def run(self, c: Array, tf32: bool, offsets: Array | None, bias: AnyArray, epilogue: Operator | None) -> None:
        traced, added = _core.Function(), None
        if bias is not None or epilogue is not None:
            summed = FLOAT64 if self.dtype == FLOAT64 else FLOAT32
            added = None if bias is None else self.call.take(bias, summed)
            traced = trace(epilogue or np.add, [summed] if added is None else [summed] * 2, summed)[0]
        factors = _matrices(self.a, self.a_scales), _matrices(self.b, self.b_scales)
        groups, biases = (None if x is None else x._view for x in (offsets, added))
        _core.gemm(self.call.queue, *factors, c._view, tf32, groups, biases, traced)


def matmul(
    a: AnyArray,
    b: AnyArray,
    /,
    out: AnyArray = None,
    *,
    dtype: Any = None,
    bias: AnyArray = None,
    epilogue: Operator | None = None,
    tf32: bool = False,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.matmul`, on any numbers or on two `Scaled`. Small floats are summed in float32.

    The options are for floats. `dtype` is the result's alone, and is bfloat16 by default for FP8. A bias is added in
    the same kernel, or else `epilogue(x)` or `epilogue(x, bias)` is stored for each sum. `tf32` lets tensor cores
    round float32 to 11 bits.
    """
    if dtype is None and bias is None and epilogue is None and not tf32 and Scaled not in (type(a), type(b)):
        return stored_in(out, invoke(_core.np.matmul, device, a, b), device)
    product = _Product("matmul", a, b, device, bias)
    left, right = product.a.shape, product.b.shape
    if not left or not right or left[-1] != right[-min(2, len(right))]:
        raise ValueError(f"matmul: shapes {left} and {right} do not multiply")
    batch = np.broadcast_shapes(left[:-2], right[:-2]) if left[:-2] != right[:-2] else left[:-2]
    result = c = product.result((*batch, *left[-2:-1], *(right[-1:] if len(right) > 1 else ())), dtype)
    if len(right) == 1:
        product.b, c = product.b[:, None], c[..., None]
        bias = None if bias is None else product.call.take(bias)[..., None]
    if len(left) == 1:
        product.a, c = product.a[None], c[..., None, :]
        bias = bias if bias is None or np.ndim(bias) < 2 else product.call.take(bias)[..., None, :]
    product.run(c, tf32, None, bias, epilogue)
    return stored_in(out, product.call.give(result), device)


def grouped_matmul(
    a: AnyArray,
    b: AnyArray,
    offsets: AnyArray,
    *,
    dtype: Any = None,
    bias: AnyArray = None,
    epilogue: Operator | None = None,
    tf32: bool = False,
    device: DeviceLike = None,
) -> AnyArray:
    """For a mixture of experts: `b[g]` multiplies the rows of `a` from `offsets[g]` up to `offsets[g + 1]`.

    Other rows give zeros. A bias broadcasts to (G, M, N), and the rest is as for `matmul`.
    """
    product = _Product("grouped_matmul", a, b, device, offsets, bias)
    if product.a.ndim != 2 or product.b.ndim != 3:
        shapes = f"{product.a.shape} and {product.b.shape}"
        raise ValueError(f"grouped_matmul: expected shapes (M, K) and (G, K, N), but got {shapes}")
    result = product.result((product.a.shape[0], product.b.shape[2]), dtype)
    with product.call.stream:
        copyto(result, 0)
    product.run(result, tf32, take_offsets(product.call, "grouped_matmul", offsets), bias, epilogue)
    return product.call.give(result)
