"""Reductions and scans."""

import builtins
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._array import AnyArray, Array, Shape
from ._axes import as_axes, as_axis, one_axis
from ._call import Call, columns_of, invoke, is_zip
from ._core import Ufunc
from ._device import DeviceLike
from ._dtypes import BOOL, INT64, DType, as_dtype, is_float
from ._elementwise import Elementwise, common_shape, convert, stored_in
from ._tracing import Operator, dtypes_of, element_of, monoid, plain_operator
from ._ufuncs import parts_of

Axes: TypeAlias = int | Sequence[int] | None

_WIDENED = {"b": INT64, "i": INT64, "u": np.dtype(np.uint64)}
# Rows of this length are reduced by themselves first, since their totals take little memory.
_LONG_ROW = 32
_LOGICAL = (np.logical_and, np.logical_or, np.logical_xor)


def _ufunc_for(op: Operator, a: AnyArray, identity: Any) -> Ufunc | None:
    """The library's own, where a fold can be an operation on one tensor, and so can fuse."""
    plain = plain_operator(op)
    return parts_of(plain)[0] if isinstance(plain, np.ufunc) and identity is None and not is_zip(a) else None


def _type(dtype: Any) -> DType | None:
    return None if dtype is None else as_dtype(dtype)


def _one_axis(axis: int | None) -> int | None:
    return None if axis is None else one_axis(axis)


def fold_inputs(call: Call, op: Operator, a: AnyArray, dtype: Any) -> tuple[list[Array], list[DType]]:
    """The arrays to fold, and the types of their totals. Sums and products of integers have 64 bits, as in NumPy."""
    op, parts, totals = plain_operator(op), call.take_parts(a), []
    for number, part in enumerate(parts):
        total = part.dtype
        if dtype is not None:
            total = as_dtype(dtype)
        elif op is np.add or op is np.multiply:
            total = _WIDENED.get(total.kind, total)
        elif op in _LOGICAL:
            total = BOOL
        elif op is np.hypot:
            total = np.hypot.resolve_dtypes((total, total, None))[-1]
        if total != part.dtype and (total == BOOL or "c" in total.kind + part.dtype.kind):
            parts[number] = convert(call, part, total)
        totals.append(total)
    return parts, totals


def monoid_for(op: Operator, a: AnyArray, totals: Sequence[Array], identity: Any) -> _core.Monoid:
    return monoid(op, element_of(a, totals), identity)


def _kept(shape: Shape, axes: Sequence[int], keepdims: bool) -> Shape:
    return tuple(1 if axis in axes else extent for axis, extent in enumerate(shape) if keepdims or axis not in axes)


def _reduce_axes(call: Call, parts: list[Array], axes: list[int], operator: _core.Monoid, totals: list[Array]) -> None:
    if not axes:
        parts, axes = [part[..., None] for part in parts], [parts[0].ndim]
    shape = parts[0].shape
    before = [axis for axis in range(axes[-1]) if axis not in axes]
    start = before[-1] + 1 if before else 0  # Of the last axes that are adjacent.
    if axes[0] < start:
        rounds = builtins.any(is_float(each.dtype) and each.dtype.itemsize < 4 for each in totals)
        if axes[-1] == len(shape) - 1 and math.prod(shape[start:]) >= _LONG_ROW and not rounds:
            rows = [call.empty(shape[:start], each.dtype) for each in totals]
            _reduce_axes(call, parts, [axis for axis in axes if axis >= start], operator, rows)
            return _reduce_axes(call, rows, [axis for axis in axes if axis < start], operator, totals)
        # The axes gather at the last of them, so that whatever lies beyond it stays contiguous.
        parts = [part.transpose([*before, *axes, *range(axes[-1] + 1, len(shape))]) for part in parts]
    _core.reduce_axis(call.queue, columns_of(parts), columns_of(totals), operator, len(before), len(axes))


def _reduce(
    call: Call, op: Operator, a: AnyArray, axis: Axes, dtype: Any, identity: Any, keepdims: bool
) -> list[Array]:
    parts, dtypes = fold_inputs(call, op, a, dtype)
    shape = parts[0].shape
    axes = range(len(shape)) if axis is None else sorted(as_axes(axis, len(shape)))
    if (op is np.minimum or op is np.maximum) and 0 in [shape[axis] for axis in axes]:
        raise ValueError(f"there is no {op.__name__} of no elements")
    rest = () if axis is None else _kept(shape, axes, False)
    totals = [call.empty(rest, total) for total in dtypes]
    operator = monoid_for(op, a, totals, identity)
    if not rest:
        _core.reduce(call.queue, columns_of(parts), None, operator, columns_of(totals))
    else:
        _reduce_axes(call, parts, list(axes), operator, totals)
    return [each.reshape(_kept(shape, axes, True)) for each in totals] if keepdims else totals


def reduce(
    op: Operator,
    a: AnyArray,
    axis: Axes = None,
    dtype: Any = None,
    *,
    identity: Any = None,
    keepdims: bool = False,
    device: DeviceLike = None,
) -> AnyArray:
    """Combines elements with a ufunc, or with an associative function and its identity. It need not commute.

    `a` may be a tuple of arrays, and the function then takes and gives tuples.
    """
    if (ufunc := _ufunc_for(op, a, identity)) is not None:
        return reduce_ufunc(ufunc, a, axis, dtype, None, keepdims, device=device)
    call = Call(device, a)
    return call.give_parts(a, _reduce(call, op, a, axis, dtype, identity, keepdims))


def transform_reduce(
    function: Operator, op: Operator, *inputs: AnyArray, identity: Any = None, device: DeviceLike = None
) -> AnyArray:
    """`reduce(op, transform(function, *inputs))`, with no array between. Sums count truth values."""
    return _map_and_reduce(Elementwise(function), plain_operator(op), inputs, identity, device)


def _map_and_reduce(
    function: Elementwise, op: Operator, inputs: Sequence[AnyArray], identity: Any, device: DeviceLike
) -> AnyArray:
    call = Call(device, *inputs)
    traced, element, arrays = function._bind(call, inputs, BOOL if op in _LOGICAL else None)
    if not arrays:
        raise ValueError("transform_reduce: expected an array among the inputs")
    if op in (np.minimum, np.maximum) and 0 in common_shape(arrays):
        raise ValueError(f"there is no {op.__name__} of no elements")
    widens = op in (np.add, np.multiply)
    totals = [call.empty((), _WIDENED.get(own.kind, own) if widens else own) for own in dtypes_of(element)]
    is_tuple = isinstance(element, tuple)
    operator = monoid(op, tuple(each.dtype for each in totals) if is_tuple else totals[0].dtype, identity)
    _core.reduce(call.queue, columns_of(arrays), traced, operator, columns_of(totals))
    return tuple(map(call.give, totals)) if is_tuple else call.give(totals[0])


def reduce_ufunc(
    ufunc: Ufunc,
    a: AnyArray,
    axis: Axes,
    dtype: Any,
    out: AnyArray,
    keepdims: bool,
    initial: Any = None,
    where: AnyArray = True,
    device: DeviceLike = None,
) -> AnyArray:
    """`ufunc.reduce`."""
    if initial is None and where is True:
        result = invoke(_core.np.reduce, device, a, ufunc=ufunc, axis=axis, dtype=_type(dtype), keepdims=bool(keepdims))
    else:
        options = {"ufunc": ufunc, "axis": axis, "dtype": _type(dtype), "keepdims": bool(keepdims)}
        result = invoke(_core.np.reduce_from, device, a, initial, None if where is True else where, **options)
    return stored_in(out, result, device, "unsafe")


def sum(
    a: AnyArray,
    axis: Axes = None,
    dtype: Any = None,
    out: AnyArray = None,
    keepdims: bool = False,
    *,
    initial: Any = None,
    where: AnyArray = True,
    device: DeviceLike = None,
) -> Any:
    """As `numpy.sum`. Floats give the same bits on every run of a program, and small ones are summed in float32."""
    return reduce_ufunc(Ufunc.add, a, axis, dtype, out, keepdims, initial, where, device)


def prod(
    a: AnyArray,
    axis: Axes = None,
    dtype: Any = None,
    out: AnyArray = None,
    keepdims: bool = False,
    *,
    initial: Any = None,
    where: AnyArray = True,
    device: DeviceLike = None,
) -> Any:
    """As `numpy.prod`."""
    return reduce_ufunc(Ufunc.multiply, a, axis, dtype, out, keepdims, initial, where, device)


def min(
    a: AnyArray,
    axis: Axes = None,
    out: AnyArray = None,
    keepdims: bool = False,
    *,
    initial: Any = None,
    where: AnyArray = True,
    device: DeviceLike = None,
) -> Any:
    """As `numpy.min`."""
    return reduce_ufunc(Ufunc.minimum, a, axis, None, out, keepdims, initial, where, device)


def max(
    a: AnyArray,
    axis: Axes = None,
    out: AnyArray = None,
    keepdims: bool = False,
    *,
    initial: Any = None,
    where: AnyArray = True,
    device: DeviceLike = None,
) -> Any:
    """As `numpy.max`."""
    return reduce_ufunc(Ufunc.maximum, a, axis, None, out, keepdims, initial, where, device)


def any(
    a: AnyArray,
    axis: Axes = None,
    out: AnyArray = None,
    keepdims: bool = False,
    *,
    where: AnyArray = True,
    device: DeviceLike = None,
) -> Any:
    """As `numpy.any`."""
    return reduce_ufunc(Ufunc.logical_or, a, axis, None, out, keepdims, None, where, device)


def all(
    a: AnyArray,
    axis: Axes = None,
    out: AnyArray = None,
    keepdims: bool = False,
    *,
    where: AnyArray = True,
    device: DeviceLike = None,
) -> Any:
    """As `numpy.all`."""
    return reduce_ufunc(Ufunc.logical_and, a, axis, None, out, keepdims, None, where, device)


def count_nonzero(a: AnyArray, axis: Axes = None, *, keepdims: bool = False, device: DeviceLike = None) -> AnyArray:
    """As `numpy.count_nonzero`."""
    return invoke(_core.np.count_nonzero, device, a, axis=axis, keepdims=bool(keepdims))


def mean(
    a: AnyArray,
    axis: Axes = None,
    dtype: Any = None,
    out: AnyArray = None,
    keepdims: bool = False,
    *,
    where: AnyArray = True,
    device: DeviceLike = None,
) -> Any:
    """As `numpy.mean`."""
    result = invoke(
        _core.np.mean,
        device,
        a,
        None if where is True else where,
        axis=axis,
        dtype=_type(dtype),
        keepdims=bool(keepdims),
    )
    return stored_in(out, result, device, "unsafe")


def argmin(
    a: AnyArray, axis: int | None = None, out: AnyArray = None, *, keepdims: bool = False, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.argmin`: the first of the least, or the first NaN."""
    return stored_in(out, invoke(_core.np.argmin, device, a, axis=_one_axis(axis), keepdims=bool(keepdims)), device)


def argmax(
    a: AnyArray, axis: int | None = None, out: AnyArray = None, *, keepdims: bool = False, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.argmax`: the first of the greatest, or the first NaN."""
    return stored_in(out, invoke(_core.np.argmax, device, a, axis=_one_axis(axis), keepdims=bool(keepdims)), device)


def scan(
    op: Operator,
    a: AnyArray,
    axis: int | None = None,
    dtype: Any = None,
    *,
    identity: Any = None,
    exclusive: bool = False,
    device: DeviceLike = None,
) -> AnyArray:
    """The running totals of `reduce`, flat with no axis. An exclusive scan leaves each element out of its own."""
    if not exclusive and (ufunc := _ufunc_for(op, a, identity)) is not None:
        return invoke(_core.np.accumulate, device, a, ufunc=ufunc, axis=_one_axis(axis), dtype=_type(dtype))
    call = Call(device, a)
    parts, dtypes = fold_inputs(call, op, a, dtype)
    if axis is None:
        parts = parts if len(parts) == len(parts[0].shape) == 1 else list(map(call.flat, parts))
    else:
        axis = as_axis(axis, parts[0].ndim)
    totals = [call.empty(parts[0].shape, total) for total in dtypes]
    _core.scan(
        call.queue, not exclusive, columns_of(parts), columns_of(totals), monoid_for(op, a, totals, identity), axis
    )
    return call.give_parts(a, totals)


def cumsum(
    a: AnyArray, axis: int | None = None, dtype: Any = None, out: AnyArray = None, *, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.cumsum`. Narrow integers are summed in 64 bits unless `dtype` says otherwise."""
    return stored_in(out, scan(np.add, a, axis, dtype, device=device), device, "unsafe")


def cumprod(
    a: AnyArray, axis: int | None = None, dtype: Any = None, out: AnyArray = None, *, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.cumprod`."""
    return stored_in(out, scan(np.multiply, a, axis, dtype, device=device), device, "unsafe")
