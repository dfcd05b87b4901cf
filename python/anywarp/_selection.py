"""Choosing elements by flags, by runs and by index. Where a result's length depends on the data, the call waits."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from . import _core, _folds, _ordering
from ._array import AnyArray, Array
from ._axes import as_axis
from ._call import Call, columns_of
from ._creation import positions
from ._device import DeviceLike
from ._dtypes import BOOL, INT64, require_integers
from ._elementwise import Elementwise, may_overlap, where
from ._tracing import Operator, element_of, trace_test


def _first(count: int, arrays: Sequence[Array]) -> list[Array]:
    return [array[:count] for array in arrays]


def _compact(call: Call, a: AnyArray, choice: Any, keep_rest: bool) -> tuple[list[Array], int]:
    """`choice` is a predicate, or flags."""
    parts = call.take_parts(a)
    results = call.empty_like(parts, (parts[0].size,))
    flags = [] if callable(choice) else [call.take(choice, BOOL)]
    test = trace_test(choice if callable(choice) else None, element_of(a, parts))
    count = _core.compact(call.queue, keep_rest, columns_of(parts), columns_of(results), columns_of(flags), test)
    return results, call.read(count)


def copy_if(a: AnyArray, keep: Operator | AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """The elements for which a function is true, or whose flags are, in row-major order. `a` may be a tuple."""
    call = Call(device, a, keep)
    results, count = _compact(call, a, keep, False)
    return call.give_parts(a, _first(count, results))


def stable_partition(a: AnyArray, first: Operator | AnyArray, *, device: DeviceLike = None) -> tuple[AnyArray, int]:
    """As `copy_if`, and the other elements follow in their order. It also gives the number of the first."""
    call = Call(device, a, first)
    results, count = _compact(call, a, first, True)
    return call.give_parts(a, results), count


def _nonzero(call: Call, flags: Array) -> Array:
    results, count = _compact(call, positions(call.stream, flags.size), call.flat(flags), False)
    return results[0][:count]


def flatnonzero(a: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.flatnonzero`."""
    call = Call(device, a)
    return call.give(_nonzero(call, call.take(a)))


_split = Elementwise(lambda position, extent: (position // extent, position % extent))


def nonzero(a: AnyArray, *, device: DeviceLike = None) -> tuple[AnyArray, ...]:
    """As `numpy.nonzero`."""
    call = Call(device, a)
    flags = call.take(a)
    if flags.ndim == 0:
        raise ValueError("nonzero: expected an array with an axis")
    found = _nonzero(call, flags)
    along: list[Array] = []
    for extent in flags.shape[:0:-1]:
        along.insert(0, call.empty(found.shape, INT64))
        _split._run(call, [found, extent], [found, along[0]])
    return tuple(map(call.give, [found, *along]))


def compress(condition: AnyArray, a: AnyArray, axis: int | None = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.compress`."""
    call = Call(device, a, condition)
    flags, array = call.take(condition), call.take(a)
    if flags.ndim != 1:
        raise ValueError(f"compress: expected a condition with one axis, but got shape {flags.shape}")
    if flags.size == array.size and (axis is None or (array.ndim == 1 and axis in (0, -1))):
        results, count = _compact(call, call.flat(array), flags, False)
        return call.give(results[0][:count])
    return call.give(_take(call, array, _nonzero(call, flags), axis, "raise"))


def _runs(call: Call, a: AnyArray, equal: Operator | None, with_lengths: bool) -> tuple[list[Array], list[Array]]:
    keys = call.take_parts(a)
    firsts = call.empty_like(keys, (keys[0].size,))
    lengths = [call.empty((keys[0].size,), INT64)] if with_lengths else []
    test = trace_test(equal, *[element_of(a, keys)] * 2)
    count = call.read(_core.find_runs(call.queue, columns_of(keys), columns_of(firsts), test, columns_of(lengths)))
    return _first(count, firsts), _first(count, lengths)


def run_length_encode(a: AnyArray, *, equal: Operator | None = None, device: DeviceLike = None) -> tuple[Any, Any]:
    """The first element of each run of equal ones, and the runs' lengths. Each NaN is a run by itself."""
    call = Call(device, a)
    firsts, lengths = _runs(call, a, equal, True)
    return call.give_parts(a, firsts), call.give(lengths[0])


def _same(x: Any, y: Any) -> Any:
    return (x == y) | (np.isnan(x) & np.isnan(y))


def unique(ar: AnyArray, *, return_counts: bool = False, device: DeviceLike = None) -> AnyArray:
    """As `numpy.unique`: the distinct elements in order, with all NaNs as one."""
    call = Call(device, ar)
    with call.stream:
        ordered = _ordering.sort(call.take(ar), axis=None)
    firsts, lengths = _runs(call, ordered, None if ordered.dtype.kind in "biu" else _same, return_counts)
    return (call.give(firsts[0]), call.give(lengths[0])) if return_counts else call.give(firsts[0])


def reduce_by_key(
    op: Operator,
    keys: AnyArray,
    values: AnyArray,
    dtype: Any = None,
    *,
    identity: Any = None,
    device: DeviceLike = None,
) -> tuple[AnyArray, AnyArray]:
    """The first key of each run of equal ones, and the total of its values. `op` is as for `reduce`."""
    call = Call(device, keys, values)
    parts = call.take_parts(keys)
    terms, dtypes = _folds.fold_inputs(call, op, values, dtype)
    firsts = call.empty_like(parts, (parts[0].size,))
    totals = [call.empty((parts[0].size,), total) for total in dtypes]
    monoid = _folds.monoid_for(op, values, totals, identity)
    views = columns_of(parts), columns_of(terms), columns_of(firsts), columns_of(totals)
    count = call.read(_core.reduce_by_key(call.queue, *views, monoid))
    return call.give_parts(keys, _first(count, firsts)), call.give_parts(values, _first(count, totals))


Mode = Literal["raise", "wrap", "clip"]
_PLACES = {
    "raise": Elementwise(lambda index, count: where(index.astype(INT64) < 0, count, 0) + index.astype(INT64)),
    "wrap": Elementwise(lambda index, count: index.astype(INT64) % count),
    "clip": Elementwise(lambda index, count: np.clip(index.astype(INT64), 0, count - 1)),
}


def _places(call: Call, op: str, given: AnyArray, count: int, mode: Mode) -> Array:
    """Indices from 0 to `count`."""
    indices = call.take(given)
    if mode not in _PLACES:
        raise ValueError(f"{op}: expected 'raise', 'wrap' or 'clip' as the mode, but got {mode!r}")
    if indices.size == 0:
        return call.empty(indices.shape, INT64)
    require_integers(op, "indices", indices.dtype)
    if mode == "raise" or count == 0:
        with call.stream:
            low, high = _folds.min(indices).item(), _folds.max(indices).item()
        if low < -count or high >= count:
            raise IndexError(f"{op}: index {low if low < -count else high} is outside an axis of {count}")
        if low >= 0:
            return indices
    return _PLACES[mode]._run(call, [indices, count])[0][0]


def _take(call: Call, array: Array, indices: AnyArray, axis: int | None, mode: Mode) -> Array:
    if axis is None:
        array, axis = call.flat(array), 0
    axis = as_axis(axis, array.ndim)
    before, count, after = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
    places = _places(call, "take", indices, count, mode)
    result = call.empty((*before, *places.shape, *after), array.dtype)
    if result.size > 0 and array.ndim == 1:
        _core.gather(call.queue, array._columns, places._columns, result._columns)
    elif result.size > 0:
        outer, inner = math.prod(before), math.prod(after)
        with call.stream:
            source, output = array.reshape(outer, count, inner), result.reshape(outer, places.size, inner)
        _core.gather_along(call.queue, source._columns, call.flat(places)._view, output._columns)
    return result


def take(
    a: AnyArray, indices: AnyArray, axis: int | None = None, *, mode: Mode = "raise", device: DeviceLike = None
) -> Any:
    """As `numpy.take`. Only the mode "raise" waits, to look at the indices."""
    call = Call(device, a, indices)
    return call.give(_take(call, call.take(a), indices, axis, mode))


def put(a: AnyArray, ind: AnyArray, v: AnyArray, *, mode: Mode = "raise", device: DeviceLike = None) -> None:
    """As `numpy.put`, with one value or one for each index. Where indices repeat, any one of their values stays."""
    call = Call(device, a, ind, v)
    target = call.target("a", a)
    places = call.flat(_places(call, "put", ind, target.size, mode))
    values = call.flat(call.take(v, target.dtype))
    inputs = [x._copy_on(call.stream) if may_overlap(x, target) else x for x in (values, places)]
    flat = call.flat(target)
    _core.scatter(call.queue, inputs[0]._columns, inputs[1]._columns, flat._columns)
    if flat._memory is not target._memory:
        _core.copy(call.queue, flat.reshape(target.shape)._view, target._view)
    call.write_back(a, target)
