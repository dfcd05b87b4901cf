"""New arrays. They stay on their device."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core, _dlpack
from ._array import AnyArray, Array, Scalar, allocate, as_shape, from_host
from ._call import Call, to_numpy
from ._device import DeviceLike, stream_for
from ._dtypes import FLOAT32, INT64, DType, as_dtype, as_scalar, is_float
from ._elementwise import Elementwise, assign, astype


def asarray(a: AnyArray, dtype: Any = None, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An Array of anything. One that is on the device already is shared, as is a CUDA tensor. Host data is copied."""
    wanted = None if dtype is None else as_dtype(dtype)
    library = _dlpack.library_of(a)
    on_device = isinstance(a, Array) or (library is not None and library.device_of(a) is not None)
    source = _dlpack.from_dlpack(a) if library or on_device else a
    shared = on_device and (device is None or stream_for(device).device is source.device)
    if copy is False and not (shared and (wanted is None or wanted == source.dtype)):
        raise ValueError("asarray: this needs a copy, but copy is False")
    if shared:
        source = source.copy() if isinstance(source, Scalar) else source
        return astype(source, source.dtype if wanted is None else wanted, copy=bool(copy))
    return from_host(stream_for(device), to_numpy(source, wanted))


def ascontiguousarray(a: AnyArray, dtype: Any = None, *, device: DeviceLike = None) -> Array:
    """As `asarray`, in row-major order and with at least one axis."""
    array = asarray(a, dtype, device=device)
    array = array if array.ndim else array[None]
    return array if array._is_contiguous else array.copy()


def empty(shape: int | Sequence[int], dtype: Any = float, *, device: DeviceLike = None) -> Array:
    """Its elements hold anything."""
    return allocate(stream_for(device), as_shape(shape), as_dtype(dtype))


def full(shape: int | Sequence[int], fill_value: AnyArray, dtype: Any = None, *, device: DeviceLike = None) -> Array:
    """The value broadcasts."""
    if dtype is None:
        dtype = fill_value.dtype if hasattr(fill_value, "dtype") else np.asarray(fill_value).dtype
    array = empty(shape, dtype, device=device)
    assign(array, np.float64(fill_value) if type(fill_value) is float else fill_value)
    return array


def zeros(shape: int | Sequence[int], dtype: Any = float, *, device: DeviceLike = None) -> Array:
    """Filled with 0."""
    return full(shape, 0, dtype, device=device)


def ones(shape: int | Sequence[int], dtype: Any = float, *, device: DeviceLike = None) -> Array:
    """Filled with 1."""
    return full(shape, 1, dtype, device=device)


def empty_like(a: AnyArray, dtype: Any = None, *, device: DeviceLike = None) -> Array:
    """With the shape of `a`, and by default its type and its device."""
    a = a if hasattr(a, "shape") else np.asarray(a)
    where = Call(None, a).stream.device if device is None else device
    return empty(tuple(a.shape), a.dtype if dtype is None else dtype, device=where)


def zeros_like(a: AnyArray, dtype: Any = None, *, device: DeviceLike = None) -> Array:
    """As `empty_like`, filled with 0."""
    array = empty_like(a, dtype, device=device)
    assign(array, 0)
    return array


def _term(position: Any, first: Any, second: Any) -> Any:
    """NumPy steps by the difference of the first two elements, and computes small floats in float32."""
    if first.dtype.kind == "b" or (is_float(first.dtype) and first.dtype.itemsize < 4):
        first, second = first.astype(FLOAT32), second.astype(FLOAT32)
    later = first + position.astype(first.dtype) * (second - first)
    return later if first.dtype.kind in "iu" else np.where(position == 0, first, np.where(position == 1, second, later))


_terms = Elementwise(_term)


def _range_type(*numbers: Any) -> DType:
    """NumPy's choice, with uint64 where it would hold Python's integers as objects."""
    dtype = np.result_type(INT64, *(np.asarray(number).dtype for number in numbers))
    if dtype.kind != "O":
        return dtype
    return np.dtype(np.uint64 if all(isinstance(number, int | np.integer) for number in numbers) else float)


def _range_length(start: Any, stop: Any, step: Any) -> int:
    if step == 0:
        raise ZeroDivisionError("arange: the step is zero")
    steps = (stop - start) / step
    if not math.isfinite(steps):
        raise ValueError(f"arange: there is no length from {start} to {stop} in steps of {step}")
    if steps == 0 and stop != start:  # The quotient was too small for a float.
        return int((stop > start) == (step > 0))
    return max(0, math.ceil(steps))


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, *, device: DeviceLike = None) -> Array:
    """As `numpy.arange`: from `start` up to `stop`, which is left out; or from 0 up to `start`."""
    given = [0, start, step] if stop is None else [start, stop, step]
    given = [np.asarray(number)[()] if isinstance(number, Array | np.ndarray) else number for number in given]
    start, stop, step = (int(number) if isinstance(number, np.integer | np.bool) else number for number in given)
    count = _range_length(start, stop, step)
    wanted = _range_type(*given) if dtype is None else as_dtype(dtype)
    if wanted.kind == "b" and count > 2:
        raise TypeError(f"arange: there are only two booleans, but the range has {count} elements")
    array = empty(count, wanted, device=device)
    if count > 0:
        head = [as_scalar(number, wanted) for number in (start, start + step if count > 1 else start)]
        if dtype is None and wanted.kind == "u":
            as_scalar(start + (count - 1) * step, wanted)  # It raises OverflowError if the last does not fit.
        call = Call(None, array)
        _terms._run(call, [_core.np.positions(call.stream, count), *head], [array])
    return array
