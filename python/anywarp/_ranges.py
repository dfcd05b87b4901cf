"""Evenly spaced numbers, and grids of them. They stay on their device."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from . import _core
from ._arguments import Integers, as_count, as_integers, invoke_on_list
from ._array import AnyArray, Array
from ._creation import array, asarray
from ._device import DeviceLike, Stream, stream_for
from ._dtypes import as_dtype
from ._joining import concatenate, stack
from ._types import result_type


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, *, device: DeviceLike = None) -> Array:
    """As `numpy.arange`: from `start` up to `stop`, which is left out; or from 0 up to `start`."""
    given = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = (number.item() if hasattr(number, "item") else number for number in given)
    if step == 0:
        raise ZeroDivisionError("arange: the step is zero")
    return _core.np.arange(stream_for(device), start, stop, 1 if step is None else step, dtype)


def _ends(start: Any, stop: Any, device: DeviceLike) -> tuple[Stream, Any, Any]:
    """Each as a Python number, or as an Array on the stream's device."""
    if device is None:
        device = next((end.device for end in (start, stop) if isinstance(end, Array)), None)
    start, stop = (
        end if isinstance(end, int | float | complex) else asarray(end, device=device) for end in (start, stop)
    )
    return stream_for(device), start, stop


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Any:
    """As `numpy.linspace`."""
    ends, count = _ends(start, stop, device), as_count("linspace: num", num)
    terms = _core.np.linspace(*ends, count, _core.np.SpacingOptions(bool(endpoint), dtype, axis))
    return (terms, _core.np.linspace_step(*ends, count, bool(endpoint))[()]) if retstep else terms


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Array:
    """As `numpy.logspace`, with one base."""
    options = _core.np.SpacingOptions(bool(endpoint), dtype, axis)
    return _core.np.logspace(*_ends(start, stop, device), as_count("logspace: num", num), base, options)


def geomspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Array:
    """As `numpy.geomspace`."""
    options = _core.np.SpacingOptions(bool(endpoint), dtype, axis)
    return _core.np.geomspace(*_ends(start, stop, device), as_count("geomspace: num", num), options)


def meshgrid(
    *xi: AnyArray,
    copy: bool = True,
    sparse: bool = False,
    indexing: Literal["xy", "ij"] = "xy",
    device: DeviceLike = None,
) -> tuple[AnyArray, ...]:
    """As `numpy.meshgrid`."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: expected 'xy' or 'ij' as the indexing, but got {indexing!r}")
    return tuple(invoke_on_list(_core.np.meshgrid, device, xi, cartesian=indexing == "xy", sparse=sparse, copy=copy))


def indices(dimensions: Sequence[int], dtype: Any = int, sparse: bool = False, *, device: DeviceLike = None) -> Any:
    """As `numpy.indices`."""
    arguments = stream_for(device), as_integers(dimensions), as_dtype(dtype)
    return tuple(_core.np.sparse_indices(*arguments)) if sparse else _core.np.indices(*arguments)


def fromfunction(
    function: Callable[..., Any], shape: Integers, *, dtype: Any = float, device: DeviceLike = None, **options: Any
) -> Any:
    """As `numpy.fromfunction`: the function gets an Array of coordinates for each axis."""
    return function(*meshgrid(*indices(as_integers(shape), dtype, True, device=device), indexing="ij"), **options)


def ix_(*args: AnyArray, device: DeviceLike = None) -> tuple[AnyArray, ...]:
    """As `numpy.ix_`."""
    return tuple(invoke_on_list(_core.np.outer_index, device, args))


def _range_of(part: slice) -> Array:
    """An imaginary step is the number of elements, of which `stop` is the last."""
    start = 0 if part.start is None else part.start
    if isinstance(part.step, complex | np.complexfloating):
        return linspace(start, part.stop, int(abs(complex(part.step))))
    return arange(start, part.stop, part.step)


class _Grid:
    """`mgrid[0:5, 0:1:9j]` is a dense grid as one array, and `ogrid[...]` a tuple of vectors that broadcast."""

    def __init__(self, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _range_of(key)
        ranges = [_range_of(part) for part in key]
        dtype = result_type(*ranges)
        grids = meshgrid(*(asarray(one, dtype) for one in ranges), copy=False, sparse=self._sparse, indexing="ij")
        return grids if self._sparse else stack(grids)


class _Joiner:
    """`r_[a, 0, 1:4]` joins arrays, numbers and ranges along the first axis, and `c_[a, b]` as columns."""

    def __init__(self, as_columns: bool) -> None:
        self._as_columns = as_columns

    def __getitem__(self, key: Any) -> Array:
        given = key if isinstance(key, tuple) else (key,)
        device = next((part.device for part in given if isinstance(part, Array)), None)
        with stream_for(device):
            parts = [_range_of(part) if isinstance(part, slice) else array(part, copy=None, ndmin=1) for part in given]
        kinds = (one if type(one) in (int, float, complex) else part for one, part in zip(given, parts))
        if self._as_columns:
            parts = [part[:, None] if part.ndim == 1 else part for part in parts]
        return concatenate(parts, -1 if self._as_columns else 0, dtype=result_type(*kinds), casting="unsafe")


mgrid, ogrid = _Grid(sparse=False), _Grid(sparse=True)
r_, c_ = _Joiner(as_columns=False), _Joiner(as_columns=True)
