"""Calling a Python function on each of an array's lines."""

from collections.abc import Callable
from typing import Any

import numpy as np

import anywarp

from ._array import AnyArray, Array
from ._axes import as_axis
from ._call import Call


def apply_along_axis(func1d: Callable[..., AnyArray], axis: int, arr: AnyArray, *args: Any, **kwargs: Any) -> AnyArray:
    """As `numpy.apply_along_axis`. The function is called with an `Array` for each line, so many lines are slow."""
    call = Call(None, arr)
    array = call.take(arr)
    along = as_axis(axis, array.ndim)
    lines = anywarp.moveaxis(array, along, -1)
    if 0 in lines.shape[:-1]:
        raise ValueError(f"apply_along_axis: an array of shape {array.shape} has no lines along axis {axis}")

    def gathered() -> Array:
        results = [call.take(func1d(lines[index], *args, **kwargs)) for index in np.ndindex(lines.shape[:-1])]
        added = results[0].ndim
        stacked = anywarp.stack(results).reshape(lines.shape[:-1] + results[0].shape)
        return anywarp.moveaxis(stacked, tuple(range(-added, 0)), tuple(range(along, along + added)))

    return call.run(gathered)
