"""Ops on each segment of a sequence. Segment `s` runs from `offsets[s]` up to `offsets[s + 1]`, and may be empty."""

from collections.abc import Sequence
from typing import Any

from . import _core
from ._array import AnyArray, Array
from ._call import Call, columns_of
from ._device import DeviceLike
from ._dtypes import DType, require_integers
from ._elementwise import convert
from ._folds import fold_inputs, monoid_for
from ._ordering import ordering_of, pairs_of, sort_keys
from ._tracing import Operator


def take_offsets(call: Call, op: str, given: AnyArray) -> Array:
    offsets = call.take(given)
    if offsets.ndim != 1 or offsets.size == 0:
        raise ValueError(f"{op}: expected one or more offsets along one axis, but got shape {offsets.shape}")
    require_integers(op, "offsets", offsets.dtype)
    return offsets


def _copies(call: Call, parts: Sequence[Array], dtypes: Sequence[DType] = ()) -> list[Array]:
    """The ops work in these, so that elements outside all segments come out as they went in."""
    return [convert(call, part, dtype) for part, dtype in zip(parts, dtypes or [part.dtype for part in parts])]


def segmented_reduce(
    op: Operator, a: AnyArray, offsets: AnyArray, dtype: Any = None, *, identity: Any = None, device: DeviceLike = None
) -> AnyArray:
    """As `reduce`, with a total for each segment. Segment `s` runs from `offsets[s]` up to `offsets[s + 1]`."""
    call = Call(device, a, offsets)
    parts, dtypes = fold_inputs(call, op, a, dtype)
    bounds = take_offsets(call, "segmented_reduce", offsets)
    totals = [call.empty((bounds.size - 1,), total) for total in dtypes]
    monoid = monoid_for(op, a, totals, identity)
    _core.segmented_reduce(call.queue, columns_of(parts), bounds._view, columns_of(totals), monoid)
    return call.give_parts(a, totals)


def segmented_scan(
    op: Operator,
    a: AnyArray,
    offsets: AnyArray,
    dtype: Any = None,
    *,
    identity: Any = None,
    exclusive: bool = False,
    device: DeviceLike = None,
) -> AnyArray:
    """As `scan`, starting anew in each segment. Elements outside all segments are kept."""
    call = Call(device, a, offsets)
    totals = _copies(call, *fold_inputs(call, op, a, dtype))
    bounds, columns = take_offsets(call, "segmented_scan", offsets), columns_of(totals)
    _core.segmented_scan(call.queue, not exclusive, columns, bounds._view, columns, monoid_for(op, a, totals, identity))
    return call.give_parts(a, totals)


def _sort_segments(
    call: Call, a: AnyArray, values: list[Array], offsets: AnyArray, descending: bool, less: Operator | None
) -> AnyArray:
    keys = _copies(call, call.take_parts(a))
    bounds, pairs = take_offsets(call, "segmented_sort", offsets), pairs_of(sort_keys(call, keys, less), values)
    _core.segmented_sort(call.queue, pairs, bounds._view, pairs, ordering_of(a, keys, descending, less))
    return call.give_parts(a, keys)


def segmented_sort(
    a: AnyArray, offsets: AnyArray, *, descending: bool = False, less: Operator | None = None, device: DeviceLike = None
) -> AnyArray:
    """As `sort`, in each segment."""
    return _sort_segments(Call(device, a, offsets), a, [], offsets, descending, less)


def segmented_sort_pairs(
    keys: AnyArray,
    values: AnyArray,
    offsets: AnyArray,
    *,
    descending: bool = False,
    less: Operator | None = None,
    device: DeviceLike = None,
) -> tuple[AnyArray, AnyArray]:
    """As `sort_pairs`, in each segment."""
    call = Call(device, keys, values, offsets)
    moved = _copies(call, call.take_parts(values))
    return _sort_segments(call, keys, moved, offsets, descending, less), call.give_parts(values, moved)
