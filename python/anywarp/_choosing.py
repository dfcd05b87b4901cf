"""Reading and writing the elements that indices or conditions choose."""

from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._arguments import Integers, as_integers, invoke_on_list
from ._array import AnyArray, Order
from ._call import Call, invoke
from ._device import DeviceLike
from ._selection import Mode, index_mode

_NUMBERS = (bool, int, float, complex)


def take_along_axis(arr: AnyArray, indices: AnyArray, axis: int | None = -1, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.take_along_axis`."""
    return invoke(_core.np.take_along_axis, device, arr, indices, axis=axis)


def put_along_axis(
    arr: AnyArray, indices: AnyArray, values: AnyArray, axis: int | None, *, device: DeviceLike = None
) -> None:
    """As `numpy.put_along_axis`. Where indices repeat, any one of their values stays."""
    call = Call(device, arr, indices, values)
    target = call.target("arr", arr)
    values = values if type(values) in _NUMBERS else call.take(values, target.dtype)
    call.run(_core.np.put_along_axis, target, call.take(indices), values, axis=axis)
    call.write_back(arr, target)


def _write_masked(
    function: Callable[..., Any], a: AnyArray, mask: AnyArray, values: AnyArray, device: DeviceLike
) -> None:
    call = Call(device, a, mask, values)
    target = call.target("the array", a)
    call.run(function, target, call.take(mask), values if type(values) in _NUMBERS else call.take(values, target.dtype))
    call.write_back(a, target)


def putmask(a: AnyArray, /, mask: AnyArray, values: AnyArray, *, device: DeviceLike = None) -> None:
    """As `numpy.putmask`."""
    _write_masked(_core.np.putmask, a, mask, values, device)


def place(arr: AnyArray, mask: AnyArray, vals: AnyArray, *, device: DeviceLike = None) -> None:
    """As `numpy.place`."""
    _write_masked(_core.np.place, arr, mask, vals, device)


def choose(a: AnyArray, choices: Sequence[AnyArray], *, mode: Mode = "raise", device: DeviceLike = None) -> AnyArray:
    """As `numpy.choose`. The mode "raise" waits, unless it knows the range of `a`."""
    call = Call(device, a, *choices)
    return call.run(_core.np.choose, call.take(a), list(map(call.take, choices)), index_mode("choose", mode))


def select(
    condlist: Sequence[AnyArray], choicelist: Sequence[AnyArray], default: AnyArray = 0, *, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.select`."""
    call = Call(device, *condlist, *choicelist, default)
    *choices, otherwise = (one if type(one) in _NUMBERS else call.take(one) for one in (*choicelist, default))
    return call.run(_core.np.select, [call.take(condition) for condition in condlist], choices, otherwise)


def compress(condition: AnyArray, a: AnyArray, axis: int | None = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.compress`. It waits."""
    call = Call(device, a, condition)
    return call.run(_core.np.compress, call.take(condition), call.take(a), axis=axis)


def extract(condition: AnyArray, arr: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.extract`. It waits."""
    call = Call(device, arr, condition)
    return call.run(_core.np.compress, call.take(condition).ravel(), call.take(arr), axis=None)


def argwhere(a: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.argwhere`. It waits."""
    return invoke(_core.np.argwhere, device, a)


def _slowest_first(order: Order) -> slice:
    if order not in ("C", "F"):
        raise ValueError(f"expected 'C' or 'F' as the order, but got {order!r}")
    return slice(None, None, 1 if order == "C" else -1)


def ravel_multi_index(
    multi_index: Sequence[AnyArray],
    dims: Integers,
    mode: Mode = "raise",
    order: Order = "C",
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.ravel_multi_index`, with one mode for all axes."""
    axes, how = _slowest_first(order), index_mode("ravel_multi_index", mode)
    coordinates = list(multi_index)[axes]
    return invoke_on_list(_core.np.ravel_multi_index, device, coordinates, shape=as_integers(dims)[axes], mode=how)


def unravel_index(
    indices: AnyArray, shape: Integers, order: Order = "C", *, device: DeviceLike = None
) -> tuple[Any, ...]:
    """As `numpy.unravel_index`."""
    axes = _slowest_first(order)
    return tuple(invoke(_core.np.unravel_index, device, indices, shape=as_integers(shape)[axes]))[axes]
