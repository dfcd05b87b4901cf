"""New arrays from data, or with one value throughout. They stay on their device."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _core, _dlpack
from ._arguments import Integers, as_integers
from ._array import AnyArray, Array, from_host
from ._call import NUMBERS, Call, first_array_in, to_numpy
from ._device import DeviceLike, stream_for
from ._dtypes import DType, as_dtype
from ._joining import stack


def _is_by_columns(order: str | None) -> bool:
    if order not in (None, "C", "F", "A", "K"):
        raise ValueError(f"expected 'C', 'F', 'A' or 'K' as the order, but got {order!r}")
    return order == "F"


def _converted(a: AnyArray, wanted: DType | None, device: DeviceLike, copy: bool | None) -> Array:
    library = _dlpack.library_of(a)
    on_device = isinstance(a, Array) or (library is not None and library.device_of(a) is not None)
    source = _dlpack.from_dlpack(a) if library else a
    shared = on_device and (device is None or stream_for(device).device is source.device)
    if copy is False and not (shared and (wanted is None or wanted == source.dtype)):
        raise ValueError("asarray: this needs a copy, but copy is False")
    if shared:
        source = source._viewable()
        return source.astype(source.dtype if wanted is None else wanted, copy=bool(copy))
    if (first := first_array_in(a)) is not None:
        home = first.device if device is None else device
        return stack([_converted(part, wanted, home, None) for part in a])
    return from_host(stream_for(device), to_numpy(source, wanted))


def asarray(
    a: AnyArray, dtype: Any = None, order: str | None = None, *, device: DeviceLike = None, copy: bool | None = None
) -> Array:
    """An Array of anything. One that is on the device already is shared, as is a CUDA tensor. Host data is copied.

    A list that holds Arrays is stacked on their device.
    """
    result = _converted(a, None if dtype is None else as_dtype(dtype), device, copy)
    by_columns = _is_by_columns(order)
    rows = result.T if by_columns else result
    if order not in ("C", "F") or rows._is_contiguous:
        return result
    if copy is False:
        raise ValueError(f"asarray: the order {order!r} needs a copy, but copy is False")
    return rows.copy().T if by_columns else rows.copy()


asanyarray = asarray


def array(
    object: AnyArray,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = None,
    ndmin: int = 0,
    device: DeviceLike = None,
) -> Array:
    """As `asarray`, but by default a copy, and with at least `ndmin` axes."""
    result = asarray(object, dtype, order, device=device, copy=copy)
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


def ascontiguousarray(a: AnyArray, dtype: Any = None, *, device: DeviceLike = None) -> Array:
    """As `asarray`, in row-major order and with at least one axis."""
    return array(a, dtype, copy=None, order="C", ndmin=1, device=device)


def asfortranarray(a: AnyArray, dtype: Any = None, *, device: DeviceLike = None) -> Array:
    """As `asarray`, in column-major order and with at least one axis."""
    return array(a, dtype, copy=None, order="F", ndmin=1, device=device)


def copy(a: AnyArray, order: str = "K", *, device: DeviceLike = None) -> Array:
    """As `array`."""
    return array(a, order=order, device=device)


def fromiter(iter: Iterable[Any], dtype: Any, count: int = -1, *, device: DeviceLike = None) -> Array:
    """As `numpy.fromiter`, of numbers on the host."""
    return asarray(np.fromiter(iter, dtype, count), device=device)


def frombuffer(
    buffer: Any, dtype: Any = float, count: int = -1, offset: int = 0, *, device: DeviceLike = None
) -> Array:
    """As `numpy.frombuffer`, but a copy."""
    return asarray(np.frombuffer(buffer, dtype, count, offset), device=device)


def empty(shape: Integers, dtype: Any = float, order: str = "C", *, device: DeviceLike = None) -> Array:
    """Its elements hold anything."""
    if _is_by_columns(order):
        return empty(as_integers(shape)[::-1], dtype, device=device).T
    return _core.np.empty(stream_for(device), as_integers(shape), as_dtype(dtype))


def full(
    shape: Integers, fill_value: AnyArray, dtype: Any = None, order: str = "C", *, device: DeviceLike = None
) -> Array:
    """The value broadcasts."""
    if isinstance(fill_value, NUMBERS):
        value: Any = fill_value
        wanted = as_dtype(np.asarray(fill_value).dtype if dtype is None else dtype)
        if isinstance(value, complex) and wanted.kind not in "bc" and not isinstance(value, np.generic):
            raise TypeError(f"full: a complex number does not convert to {wanted}")
    else:
        value = asarray(fill_value, dtype, device=device)
        device, wanted = value.device, value.dtype
    filled = _core.np.full(stream_for(device), as_integers(shape), value, wanted)
    return filled.copy("F") if _is_by_columns(order) else filled


def zeros(shape: Integers, dtype: Any = float, order: str = "C", *, device: DeviceLike = None) -> Array:
    """Filled with 0."""
    return full(shape, 0, as_dtype(dtype), order, device=device)


def ones(shape: Integers, dtype: Any = float, order: str = "C", *, device: DeviceLike = None) -> Array:
    """Filled with 1."""
    return full(shape, 1, as_dtype(dtype), order, device=device)


def _like(a: AnyArray, dtype: Any, order: str, shape: Integers | None, device: DeviceLike) -> dict[str, Any]:
    a = a if hasattr(a, "shape") else asarray(a, device=device)
    return {
        "shape": a.shape if shape is None else shape,
        "dtype": a.dtype if dtype is None else dtype,
        "order": order,
        "device": Call(None, a).stream.device if device is None else device,
    }


def empty_like(
    a: AnyArray, dtype: Any = None, order: str = "K", *, shape: Integers | None = None, device: DeviceLike = None
) -> Array:
    """By default with the shape, the type and the device of `a`. It is row-major unless the order is "F"."""
    return empty(**_like(a, dtype, order, shape, device))


def zeros_like(
    a: AnyArray, dtype: Any = None, order: str = "K", *, shape: Integers | None = None, device: DeviceLike = None
) -> Array:
    """As `empty_like`, filled with 0."""
    return zeros(**_like(a, dtype, order, shape, device))


def ones_like(
    a: AnyArray, dtype: Any = None, order: str = "K", *, shape: Integers | None = None, device: DeviceLike = None
) -> Array:
    """As `empty_like`, filled with 1."""
    return ones(**_like(a, dtype, order, shape, device))


def full_like(
    a: AnyArray,
    fill_value: AnyArray,
    dtype: Any = None,
    order: str = "K",
    *,
    shape: Integers | None = None,
    device: DeviceLike = None,
) -> Array:
    """As `empty_like`, filled with a value that broadcasts."""
    return full(fill_value=fill_value, **_like(a, dtype, order, shape, device))


class _StandsForArray(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Array)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return issubclass(subclass, Array)


class ndarray(metaclass=_StandsForArray):
    """NumPy's name for `Array`, in `isinstance` and in annotations. Calling it is calling `empty`."""

    def __new__(cls, shape: Integers, dtype: Any = float, *, order: str = "C") -> Any:
        return empty(shape, dtype, order)
