"""Sorting, merging and searching. All are stable, and floats order as in NumPy, with NaNs last."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from . import _core
from ._arguments import Integers, as_integers, invoke_on_list
from ._array import AnyArray, Array
from ._axes import as_axis, one_axis
from ._call import Call, columns_of, invoke, is_zip
from ._device import DeviceLike
from ._dtypes import INT64, require_real
from ._elementwise import Elementwise
from ._tracing import Operator, element_of, trace_test


def pairs_of(keys: Sequence[Array], values: Sequence[Array] = ()) -> _core.Pairs:
    return _core.Pairs(columns_of(keys), columns_of(values))


def ordering_of(operand: AnyArray, keys: Sequence[Array], descending: bool, less: Operator | None) -> _core.Ordering:
    if less is not None and descending:
        raise ValueError("give either less or descending")
    element = element_of(operand, keys)
    return _core.Ordering(descending, trace_test(less, element, element))


_has_nan = Elementwise(np.isnan)


def sort_keys(call: Call, parts: Sequence[Array], less: Operator | None = None) -> list[Array]:
    """The parts, with flags before each complex one, so that a NaN in either half of a number puts it last."""
    keys = []
    for part in parts:
        if part.dtype.kind == "c" and less is None:
            keys += _has_nan._run(call, [part])[0]
        keys.append(part)
    return keys


def without_flags(keys: list[Array], less: Operator | None = None) -> list[Array]:
    """Undoes `sort_keys`."""
    if less is not None or len(keys) == 1:
        return keys
    return [key for key, following in zip(keys, keys[1:]) if following.dtype.kind != "c"] + keys[-1:]


def _lines(call: Call, operand: AnyArray, axis: int | None) -> tuple[list[Array], int]:
    parts = call.take_parts(operand)
    if axis is None:
        return [call.flat(part) for part in parts], 0
    return parts, as_axis(axis, len(parts[0].shape))


def _sort(
    call: Call, keys: AnyArray, values: list[Array], axis: int | None, descending: bool, less: Operator | None
) -> tuple[list[Array], list[Array]]:
    parts, axis = _lines(call, keys, axis)
    parts = sort_keys(call, parts, less)
    results = call.empty_like(parts), call.empty_like(values)
    if less is None:
        outputs = columns_of(results[0]), columns_of(results[1])
        _core.sort(call.queue, columns_of(parts), columns_of(values), *outputs, descending, axis)
    else:
        _core.merge_sort(
            call.queue, pairs_of(parts, values), pairs_of(*results), ordering_of(keys, parts, descending, less)
        )
    return without_flags(results[0], less), results[1]


def _axis(axis: int | None) -> int | None:
    return None if axis is None else one_axis(axis)


def _require_kind(kind: Any, stable: bool | None) -> None:
    if kind is not None:
        np.sort([], kind=kind, stable=stable)  # NumPy knows its own names, and refuses any other.


def sort(
    a: AnyArray,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
    less: Operator | None = None,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.sort`. It is always stable, so `kind` and `stable` change nothing.

    A tuple of arrays sorts by the first, then by the second, and so on. `less(x, y)` gives an order of your own, to
    one axis.
    """
    _require_kind(kind, stable)
    if less is None and not is_zip(a):
        return invoke(_core.np.sort, device, a, axis=_axis(axis), descending=descending)
    call = Call(device, a)
    return call.give_parts(a, _sort(call, a, [], axis, descending, less)[0])


def sort_pairs(
    keys: AnyArray,
    values: AnyArray,
    axis: int = -1,
    *,
    descending: bool = False,
    less: Operator | None = None,
    device: DeviceLike = None,
) -> tuple[AnyArray, AnyArray]:
    """As `sort`, and each value moves with its key. Either may be a tuple of arrays."""
    call = Call(device, keys, values)
    sorted_keys, sorted_values = _sort(call, keys, call.take_parts(values), axis, descending, less)
    return call.give_parts(keys, sorted_keys), call.give_parts(values, sorted_values)


def argsort(
    a: AnyArray,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
    device: DeviceLike = None,
) -> AnyArray:
    """As a stable `numpy.argsort`."""
    _require_kind(kind, stable)
    if not is_zip(a):
        return invoke(_core.np.argsort, device, a, axis=_axis(axis), descending=descending)
    call = Call(device, a)
    parts, axis = _lines(call, a, axis)
    return call.run(_core.np.lexsort, parts[::-1], axis=axis, descending=descending)


def lexsort(keys: Any, axis: int = -1, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.lexsort`: the last key leads."""
    return invoke_on_list(_core.np.lexsort, device, keys, axis=axis, descending=False)


def partition(a: AnyArray, kth: Integers, axis: int | None = -1, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.partition`. It sorts all of each line."""
    return invoke(_core.np.partition, device, a, positions=as_integers(kth), axis=_axis(axis))


def argpartition(a: AnyArray, kth: Integers, axis: int | None = -1, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.argpartition`. It sorts all of each line, where `top_k` does not."""
    return invoke(_core.np.argpartition, device, a, positions=as_integers(kth), axis=_axis(axis))


def top_k(
    a: AnyArray, k: int, axis: int = -1, *, largest: bool = True, device: DeviceLike = None
) -> tuple[AnyArray, AnyArray]:
    """The first `k` of a stable sort along an axis, and their positions. NaN counts as the largest."""
    call = Call(device, a)
    keys = call.take(a)
    require_real("top_k", keys.dtype)
    axis = as_axis(axis, keys.ndim)
    if not 0 <= k <= keys.shape[axis]:
        raise ValueError(f"top_k: expected k from 0 to {keys.shape[axis]}, but got {k}")
    shape = (*keys.shape[:axis], k, *keys.shape[axis + 1 :])
    best, indices = call.empty(shape, keys.dtype), call.empty(shape, INT64)
    _core.top_k(call.queue, keys._view, best._view, indices._view, largest, axis)
    return call.give(best), call.give(indices)


def _alike(call: Call, first: AnyArray, second: AnyArray) -> tuple[list[Array], list[Array]]:
    """Both in their common types."""
    left, right = call.take_parts(first), call.take_parts(second)
    if len(left) != len(right):
        raise ValueError(f"expected tuples of one length, but got {len(left)} and {len(right)} arrays")
    common = [np.result_type(x.dtype, y.dtype) for x, y in zip(left, right)]
    return list(map(call.take, left, common)), list(map(call.take, right, common))


def searchsorted(
    a: AnyArray,
    v: AnyArray,
    side: Literal["left", "right"] = "left",
    sorter: AnyArray = None,
    *,
    device: DeviceLike = None,
) -> Any:
    """As `numpy.searchsorted`."""
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: expected 'left' or 'right' as the side, but got {side!r}")
    if not is_zip(a):
        return invoke(_core.np.searchsorted, device, a, v, sorter, right=side == "right")
    if sorter is not None:
        raise ValueError("searchsorted: a tuple of arrays takes no sorter")
    call = Call(device, a, v)
    haystack, needles = (sort_keys(call, parts) for parts in _alike(call, a, v))
    positions = call.empty(needles[0].shape, INT64)
    _core.search(call.queue, side == "right", columns_of(haystack), columns_of(needles), positions._view)
    return call.give(positions)


def _merge(
    call: Call, a: AnyArray, b: AnyArray, values: Sequence[list[Array]], descending: bool, less: Operator | None
) -> tuple[AnyArray, list[Array]]:
    first, second = (sort_keys(call, parts, less) for parts in _alike(call, a, b))
    shape = (first[0].size + second[0].size,)
    keys, moved = call.empty_like(first, shape), call.empty_like(values[0], shape)
    inputs = pairs_of(first, values[0]), pairs_of(second, values[1])
    _core.merge(call.queue, *inputs, pairs_of(keys, moved), ordering_of(a, first, descending, less))
    return call.give_parts(a, without_flags(keys, less)), moved


def merge(
    a: AnyArray, b: AnyArray, *, descending: bool = False, less: Operator | None = None, device: DeviceLike = None
) -> AnyArray:
    """Merges two sorted sequences. Of equal keys, those of `a` come first."""
    return _merge(Call(device, a, b), a, b, ([], []), descending, less)[0]


def merge_pairs(
    a: AnyArray,
    a_values: AnyArray,
    b: AnyArray,
    b_values: AnyArray,
    *,
    descending: bool = False,
    less: Operator | None = None,
    device: DeviceLike = None,
) -> tuple[AnyArray, AnyArray]:
    """As `merge`. It gives the keys and the values."""
    call = Call(device, a, a_values, b, b_values)
    keys, moved = _merge(call, a, b, _alike(call, a_values, b_values), descending, less)
    return keys, call.give_parts(a_values, moved)
