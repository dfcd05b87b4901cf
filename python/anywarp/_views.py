"""Arrays in another shape or order. Of an Array, these give views wherever NumPy's do."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core
from ._arguments import Integers, as_integers, invoke_on_list
from ._array import AnyArray, Array, Order, Shape
from ._axes import as_axes
from ._call import invoke
from ._device import DeviceLike


def _viewed(function: Callable[..., Any], device: DeviceLike, a: AnyArray, **options: Any) -> AnyArray:
    """Unlike `invoke`, it leaves a result with no axes a view."""
    if isinstance(a, Array) and device is None:
        return function(a._viewable(), **options)
    return invoke(function, device, a, **options)


def shape(a: AnyArray) -> Shape:
    """As `numpy.shape`."""
    if isinstance(a, list | tuple) and a and isinstance(a[0], Array):
        return len(a), *a[0].shape
    return tuple(a.shape) if hasattr(a, "shape") else np.shape(a)


def ndim(a: AnyArray) -> int:
    """As `numpy.ndim`."""
    return len(shape(a))


def size(a: AnyArray, axis: Integers | None = None) -> int:
    """As `numpy.size`."""
    extents = shape(a)
    return math.prod(extents if axis is None else (extents[one] for one in as_axes(axis, len(extents))))


def reshape(
    a: AnyArray, /, shape: Integers, order: Order = "C", *, copy: bool | None = None, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.reshape`."""
    return _viewed(lambda x: x.reshape(shape, order=order, copy=copy), device, a)


def ravel(a: AnyArray, order: Order = "C", *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.ravel`."""
    return _viewed(lambda x: x.ravel(order), device, a)


def real(val: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.real`."""
    return _viewed(lambda x: x.real, device, val)


def imag(val: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.imag`."""
    return _viewed(lambda x: x.imag, device, val)


def permute_dims(a: AnyArray, /, axes: Sequence[int] | None = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.permute_dims`."""
    return _viewed(lambda x: x.transpose(axes), device, a)


def matrix_transpose(x: AnyArray, /, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.matrix_transpose`."""
    return _viewed(lambda array: array.mT, device, x)


def expand_dims(a: AnyArray, axis: Integers = 0, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.expand_dims`."""
    return _viewed(_core.np.expand_dims, device, a, axis=axis)


def squeeze(a: AnyArray, axis: Integers | None = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.squeeze`."""
    return _viewed(_core.np.squeeze, device, a, axis=axis)


def moveaxis(a: AnyArray, source: Integers, destination: Integers, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.moveaxis`."""
    return _viewed(_core.np.moveaxis, device, a, source=source, destination=destination)


def swapaxes(a: AnyArray, axis1: int, axis2: int, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.swapaxes`."""
    return _viewed(_core.np.swapaxes, device, a, first=axis1, second=axis2)


def flip(m: AnyArray, axis: Integers | None = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.flip`."""
    return _viewed(_core.np.flip, device, m, axis=axis)


def fliplr(m: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.fliplr`."""
    return _viewed(_core.np.fliplr, device, m)


def flipud(m: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.flipud`."""
    return _viewed(_core.np.flipud, device, m)


def rot90(m: AnyArray, k: int = 1, axes: Sequence[int] = (0, 1), *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.rot90`."""
    from_axis, to_axis = axes
    return _viewed(_core.np.rot90, device, m, turns=k % 4, from_axis=from_axis, to_axis=to_axis)


def diagonal(a: AnyArray, offset: int = 0, axis1: int = 0, axis2: int = 1, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.diagonal`. It cannot be written to."""
    return _viewed(_core.np.diagonal, device, a, offset=offset, first=axis1, second=axis2)


def sliding_window_view(
    x: AnyArray, window_shape: Integers, axis: Integers | None = None, *, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.lib.stride_tricks.sliding_window_view`. It cannot be written to."""
    return _viewed(_core.np.sliding_window_view, device, x, window=as_integers(window_shape), axis=axis)


def _each_viewed(function: Callable[..., Any], device: DeviceLike, arrays: Sequence[AnyArray]) -> Any:
    views = tuple(_viewed(function, device, array) for array in arrays)
    return views[0] if len(views) == 1 else views


def atleast_1d(*arys: AnyArray, device: DeviceLike = None) -> Any:
    """As `numpy.atleast_1d`."""
    return _each_viewed(_core.np.atleast_1d, device, arys)


def atleast_2d(*arys: AnyArray, device: DeviceLike = None) -> Any:
    """As `numpy.atleast_2d`."""
    return _each_viewed(_core.np.atleast_2d, device, arys)


def atleast_3d(*arys: AnyArray, device: DeviceLike = None) -> Any:
    """As `numpy.atleast_3d`."""
    return _each_viewed(_core.np.atleast_3d, device, arys)


def broadcast_to(array: AnyArray, shape: Integers, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.broadcast_to`. It cannot be written to, unless nothing is repeated."""
    return _viewed(_core.np.broadcast_to, device, array, shape=as_integers(shape))


def broadcast_arrays(*args: AnyArray, device: DeviceLike = None) -> tuple[AnyArray, ...]:
    """As `numpy.broadcast_arrays`. Each is as from `broadcast_to`."""
    return tuple(invoke_on_list(_core.np.broadcast_arrays, device, args))


def broadcast_shapes(*args: Integers) -> Shape:
    """As `numpy.broadcast_shapes`."""
    return tuple(functools.reduce(_core.np.broadcast_shapes, map(as_integers, args), ()))
