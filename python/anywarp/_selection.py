"""Choosing elements by flags, by runs and by index. Where a result's length depends on the data, the call waits."""

from collections.abc import Sequence
from typing import Any, Literal

from . import _core, _folds
from ._array import AnyArray, Array
from ._axes import one_axis
from ._call import Call, columns_of, invoke
from ._device import DeviceLike
from ._dtypes import BOOL, INT64
from ._elementwise import stored_in
from ._tracing import Operator, element_of, trace_test


def _first(call: Call, count: int, arrays: Sequence[Array]) -> list[Array]:
    """They are copied if the rest would hold much more memory."""
    with call.stream:
        return [_core.np.first_of(array, count) for array in arrays]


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
    return call.give_parts(a, _first(call, count, results))


def stable_partition(a: AnyArray, first: Operator | AnyArray, *, device: DeviceLike = None) -> tuple[AnyArray, int]:
    """As `copy_if`, and the other elements follow in their order. It also gives the number of the first."""
    call = Call(device, a, first)
    results, count = _compact(call, a, first, True)
    return call.give_parts(a, results), count


def flatnonzero(a: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.flatnonzero`."""
    return invoke(_core.np.flatnonzero, device, a)


def nonzero(a: AnyArray, *, device: DeviceLike = None) -> tuple[AnyArray, ...]:
    """As `numpy.nonzero`."""
    return tuple(invoke(_core.np.nonzero, device, a))


def _runs(call: Call, a: AnyArray, equal: Operator | None, with_lengths: bool) -> tuple[list[Array], list[Array]]:
    keys = call.take_parts(a)
    firsts = call.empty_like(keys, (keys[0].size,))
    lengths = [call.empty((keys[0].size,), INT64)] if with_lengths else []
    test = trace_test(equal, *[element_of(a, keys)] * 2)
    count = call.read(_core.find_runs(call.queue, columns_of(keys), columns_of(firsts), test, columns_of(lengths)))
    return _first(call, count, firsts), _first(call, count, lengths)


def run_length_encode(a: AnyArray, *, equal: Operator | None = None, device: DeviceLike = None) -> tuple[Any, Any]:
    """The first element of each run of equal ones, and the runs' lengths. Each NaN is a run by itself."""
    call = Call(device, a)
    firsts, lengths = _runs(call, a, equal, True)
    return call.give_parts(a, firsts), call.give(lengths[0])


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
    return call.give_parts(keys, _first(call, count, firsts)), call.give_parts(values, _first(call, count, totals))


Mode = Literal["raise", "wrap", "clip"]
_MODES = {"raise": _core.np.IndexMode.raise_, "wrap": _core.np.IndexMode.wrap, "clip": _core.np.IndexMode.clip}


def index_mode(op: str, mode: Mode) -> _core.np.IndexMode:
    if mode not in _MODES:
        raise ValueError(f"{op}: expected 'raise', 'wrap' or 'clip' as the mode, but got {mode!r}")
    return _MODES[mode]


def take(
    a: AnyArray,
    indices: AnyArray,
    axis: int | None = None,
    out: AnyArray = None,
    mode: Mode = "raise",
    *,
    device: DeviceLike = None,
) -> Any:
    """As `numpy.take`. The mode "raise" waits, unless it knows the range of the indices."""
    call = Call(device, a, indices)
    along = None if axis is None else one_axis(axis)
    return stored_in(
        out, call.run(_core.np.take, call.take(a), call.take(indices), along, index_mode("take", mode)), device
    )


def put(a: AnyArray, ind: AnyArray, v: AnyArray, mode: Mode = "raise", *, device: DeviceLike = None) -> None:
    """As `numpy.put`. Where indices repeat, any one of their values stays."""
    call = Call(device, a, ind, v)
    target = call.target("a", a)
    call.run(_core.np.put, target, call.take(ind), call.take(v, target.dtype), index_mode("put", mode))
    call.write_back(a, target)
