"""Ops on the last two axes. Any axes before those are a batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._array import AnyArray, Array, as_shape
from ._call import Call
from ._device import DeviceLike
from ._dtypes import as_dtype, require_real
from ._folds import fold_inputs


def transpose(a: AnyArray, axes: Sequence[int] | None = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.transpose`. Of an Array it gives a view, and of any other array a new contiguous one."""
    if isinstance(a, Array) and device is None:
        return a.transpose(axes)
    call = Call(device, a)
    permuted = call.take(a).transpose(axes)
    result = call.empty(permuted.shape, permuted.dtype)
    _core.copy(call.queue, permuted._view, result._view)
    return call.give(result)


def summed_area_table(a: AnyArray, dtype: Any = None, *, device: DeviceLike = None) -> AnyArray:
    """`cumsum` along both of the last two axes."""
    call = Call(device, a)
    (image,), (total,) = fold_inputs(call, np.add, call.take(a), dtype)
    require_real("summed_area_table", total)
    table = call.empty(image.shape, total)
    _core.summed_area_table(call.queue, image._view, table._view)
    return call.give(table)


def resample(
    a: AnyArray,
    size: int | Sequence[int],
    dtype: Any = None,
    *,
    align_corners: bool = False,
    antialias: bool = True,
    device: DeviceLike = None,
) -> AnyArray:
    """Resizes to a length, or to a height and a width, as Pillow's bilinear `resize` does.

    An axis that grows is interpolated linearly. One that shrinks is averaged, or without `antialias` interpolated too.
    Both arrays cover the same extent, or with `align_corners` their first and last elements lie at the same places.
    """
    call = Call(device, a)
    image, extents = call.take(a), as_shape(size)
    if not 1 <= len(extents) <= min(2, image.ndim):
        raise ValueError(f"resample: expected a size for the last one or two axes of {image.shape}, but got {extents}")
    result = call.empty((*image.shape[: -len(extents)], *extents), image.dtype if dtype is None else as_dtype(dtype))
    require_real("resample", image.dtype)
    require_real("resample", result.dtype)
    _core.resample(call.queue, image._view, result._view, align_corners, antialias)
    return call.give(result)
