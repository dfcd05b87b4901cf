"""New arrays. They stay on their device."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core, _dlpack
from ._array import AnyArray, Array, allocate, as_shape, from_host
from ._call import Call, to_numpy
from ._device import DeviceLike, Stream, stream_for
from ._dtypes import INT64, as_dtype
from ._elementwise import Elementwise, astype, copyto
from ._storage import Memory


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
        return astype(source, source.dtype if wanted is None else wanted, copy=bool(copy))
    return from_host(stream_for(device), to_numpy(source if wanted is None else np.asanyarray(source, wanted)))


def ascontiguousarray(a: AnyArray, dtype: Any = None, *, device: DeviceLike = None) -> Array:
    """As `asarray`, in row-major order."""
    array = asarray(a, dtype, device=device)
    return array if array._view.is_contiguous else array.copy()


def empty(shape: int | Sequence[int], dtype: Any = float, *, device: DeviceLike = None) -> Array:
    """Its elements hold anything."""
    return allocate(stream_for(device), as_shape(shape), as_dtype(dtype))


def full(shape: int | Sequence[int], fill_value: AnyArray, dtype: Any = None, *, device: DeviceLike = None) -> Array:
    """The value broadcasts."""
    if dtype is None:
        dtype = fill_value.dtype if hasattr(fill_value, "dtype") else np.asarray(fill_value).dtype
    array = empty(shape, dtype, device=device)
    copyto(array, fill_value)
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
    copyto(array, 0)
    return array


def positions(stream: Stream, count: int) -> Array:
    """0, 1, 2, ... as an input that takes no memory. It has no views."""
    return Array(_core.indices((count,)), Memory(stream, writable=False), (count,), INT64)


_stepped = Elementwise(lambda position, start, step: start + position.astype(step.dtype) * step)


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, *, device: DeviceLike = None) -> Array:
    """From `start` up to `stop`, which is left out; or from 0 up to `start`."""
    start, stop = (0, start) if stop is None else (start, stop)
    if step == 0:
        raise ValueError("arange: the step is zero")
    whole = all(isinstance(number, int | np.integer) for number in (start, stop, step))
    count = len(range(start, stop, step)) if whole else max(0, math.ceil((stop - start) / step))
    array = empty(count, np.result_type(start, stop, step) if dtype is None else dtype, device=device)
    if array.dtype.kind in "iu" and not whole:  # As NumPy does, it steps by the difference of the first two.
        start, step, whole = int(start), int(start + step) - int(start), True
    working = np.int64 if whole else np.float64 if array.dtype in ("f8", "c16") else np.float32
    return _stepped(positions(stream_for(array.device), count), working(start), working(step), out=array)
