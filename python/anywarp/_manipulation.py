"""Copies of an array with its elements moved, repeated, added or left out."""

from typing import Any

import numpy as np

from . import _core
from ._arguments import Integers, as_count, as_integers
from ._array import AnyArray, Array
from ._axes import as_axis
from ._call import Call, invoke
from ._device import DeviceLike
from ._options import option_named
from ._views import size


def roll(a: AnyArray, shift: Integers, axis: Integers | None = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.roll`."""
    return invoke(_core.np.roll, device, a, shifts=as_integers(shift), axis=axis)


def tile(A: AnyArray, reps: Integers, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.tile`."""
    return invoke(_core.np.tile, device, A, repeats=as_integers(reps))


def repeat(a: AnyArray, repeats: AnyArray, axis: int | None = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.repeat`. With an array of counts, it waits for their sum."""
    if isinstance(repeats, int | np.integer):
        return invoke(_core.np.repeat, device, a, count=as_count("repeat: repeats", repeats), axis=axis)
    return invoke(_core.np.repeat_each, device, a, repeats, axis=axis)


def resize(a: AnyArray, new_shape: Integers, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.resize`."""
    return invoke(_core.np.resize, device, a, shape=as_integers(new_shape))


def _widths(pad_width: Any, rank: int) -> list[tuple[int, int]]:
    if type(pad_width) is int and pad_width >= 0:
        return [(pad_width, pad_width)]
    if isinstance(pad_width, dict):
        by_axis = {as_axis(axis, rank): np.broadcast_to(width, 2) for axis, width in pad_width.items()}
        pad_width = [by_axis.get(axis, (0, 0)) for axis in range(rank)]
    pairs = np.broadcast_to(np.asarray(pad_width), (rank, 2))
    return [(as_count("pad: pad_width", before), as_count("pad: pad_width", after)) for before, after in pairs]


def pad(
    array: AnyArray,
    pad_width: Any,
    mode: str = "constant",
    *,
    constant_values: Any = None,
    end_values: Any = None,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.pad`, in any of its named modes. A statistic is of a whole axis, and a reflection is even."""
    for name, given, own_mode in (
        ("constant_values", constant_values, "constant"),
        ("end_values", end_values, "linear_ramp"),
    ):
        if given is not None and mode != own_mode:
            raise ValueError(f"pad: {name} goes with the mode {own_mode!r}, but the mode is {mode!r}")
    how = option_named(_core.np.PadMode, "constant" if mode == "empty" else mode, "pad: mode")
    given = end_values if constant_values is None else constant_values
    call = Call(device, array, given)
    x = call.take(array)
    if given is None or isinstance(given, int | float | complex):
        values = [] if given is None else [given]
    else:
        sides = _core.np.broadcast_to(call.take(given), (x.ndim, 2))
        values = [sides[axis, side, ...] for axis in range(x.ndim) for side in range(2)]
    return call.run(_core.np.pad, x, widths=_widths(pad_width, x.ndim), mode=how, values=values)


def _positions(call: Call, obj: Any, x: Array, axis: int | None) -> int | Array:
    if isinstance(obj, slice):
        return _core.np.arange(call.stream, *obj.indices(size(x, axis)), None)
    return int(obj) if isinstance(obj, int | np.integer) and not isinstance(obj, bool) else call.take(obj)


def delete(arr: AnyArray, obj: Any, axis: int | None = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.delete`. It waits, unless `obj` is one integer."""
    call = Call(device, arr, obj)
    x = call.take(arr)
    return call.run(_core.np.erase, x, _positions(call, obj, x, axis), axis=axis)


def insert(
    arr: AnyArray, obj: Any, values: AnyArray, axis: int | None = None, *, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.insert`."""
    call = Call(device, arr, obj, values)
    x = call.take(arr)
    return call.run(_core.np.insert, x, _positions(call, obj, x, axis), call.take(values, x.dtype), axis=axis)


def trim_zeros(filt: AnyArray, trim: str = "fb", *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.trim_zeros`, of a vector. It waits, and gives a view."""
    ends = trim.lower()
    if ends not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim_zeros: expected 'f', 'b' or 'fb' as the ends to trim, but got {trim!r}")
    return invoke(_core.np.trim_zeros, device, filt, front="f" in ends, back="b" in ends)
