"""One array from several, and several views from one."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import _core
from ._arguments import Integers, as_count, as_integers, invoke_on_list
from ._array import AnyArray, Array
from ._call import Call, invoke
from ._device import DeviceLike
from ._dtypes import as_casting
from ._elementwise import stored_in
from ._views import ndim

Arrays = Iterable[AnyArray]


def _options(dtype: Any, casting: str) -> Any:
    return _core.np.JoinOptions(dtype, as_casting(casting))


def concatenate(
    arrays: Arrays,
    /,
    axis: int | None = 0,
    out: AnyArray = None,
    *,
    dtype: Any = None,
    casting: str = "same_kind",
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.concatenate`."""
    joined = invoke_on_list(_core.np.concatenate, device, arrays, axis=axis, options=_options(dtype, casting))
    return stored_in(out, joined, device, casting)


concat = concatenate


def stack(
    arrays: Arrays,
    axis: int = 0,
    out: AnyArray = None,
    *,
    dtype: Any = None,
    casting: str = "same_kind",
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.stack`."""
    joined = invoke_on_list(_core.np.stack, device, arrays, axis=axis, options=_options(dtype, casting))
    return stored_in(out, joined, device, casting)


def hstack(tup: Arrays, *, dtype: Any = None, casting: str = "same_kind", device: DeviceLike = None) -> AnyArray:
    """As `numpy.hstack`."""
    return invoke_on_list(_core.np.hstack, device, tup, options=_options(dtype, casting))


def vstack(tup: Arrays, *, dtype: Any = None, casting: str = "same_kind", device: DeviceLike = None) -> AnyArray:
    """As `numpy.vstack`."""
    return invoke_on_list(_core.np.vstack, device, tup, options=_options(dtype, casting))


def dstack(tup: Arrays, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.dstack`."""
    return invoke_on_list(_core.np.dstack, device, tup)


def column_stack(tup: Arrays, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.column_stack`."""
    return invoke_on_list(_core.np.column_stack, device, tup)


def _blocks_in(nest: Any, depth: int = 0) -> Iterator[tuple[AnyArray, int]]:
    """Each with the number of lists around it."""
    if isinstance(nest, tuple):
        raise TypeError("block: expected lists of arrays, but got a tuple")
    if not isinstance(nest, list):
        yield nest, depth
    elif not nest:
        raise ValueError("block: a list is empty")
    else:
        for part in nest:
            yield from _blocks_in(part, depth + 1)


def block(arrays: Any, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.block`: the innermost lists are joined along the last axis, and each outer one along an earlier."""
    blocks, depths = zip(*_blocks_in(arrays))
    if len(set(depths)) > 1:
        raise ValueError(f"block: the arrays lie at different depths, from {min(depths)} to {max(depths)}")
    call, rank = Call(device, *blocks), max(depths[0], *map(ndim, blocks))

    def joined(nest: Any, axis: int) -> Array:
        if axis < 0:
            return concatenate([joined(part, axis + 1) for part in nest], axis)
        array = call.take(nest)
        return array[(None,) * (rank - array.ndim) + (...,)].copy()

    return call.run(joined, arrays, -depths[0])


def append(arr: AnyArray, values: AnyArray, axis: int | None = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.append`."""
    return invoke(_core.np.append, device, arr, values, axis=axis)


def _split(into_parts: Callable[..., Any], a: AnyArray, where: Integers, axis: int, device: DeviceLike) -> list[Any]:
    if ndim(where) == 0:
        return invoke(into_parts, device, a, parts=as_count("split: sections", where), axis=axis)
    return invoke(_core.np.split_at, device, a, positions=as_integers(where), axis=axis)


def split(ary: AnyArray, indices_or_sections: Integers, axis: int = 0, *, device: DeviceLike = None) -> list[AnyArray]:
    """As `numpy.split`."""
    return _split(_core.np.split, ary, indices_or_sections, axis, device)


def array_split(
    ary: AnyArray, indices_or_sections: Integers, axis: int = 0, *, device: DeviceLike = None
) -> list[AnyArray]:
    """As `numpy.array_split`."""
    return _split(_core.np.array_split, ary, indices_or_sections, axis, device)


def hsplit(ary: AnyArray, indices_or_sections: Integers, *, device: DeviceLike = None) -> list[AnyArray]:
    """As `numpy.hsplit`."""
    return split(ary, indices_or_sections, 1 if ndim(ary) > 1 else 0, device=device)


def vsplit(ary: AnyArray, indices_or_sections: Integers, *, device: DeviceLike = None) -> list[AnyArray]:
    """As `numpy.vsplit`."""
    if ndim(ary) < 2:
        raise ValueError("vsplit: expected two or more axes")
    return split(ary, indices_or_sections, 0, device=device)


def dsplit(ary: AnyArray, indices_or_sections: Integers, *, device: DeviceLike = None) -> list[AnyArray]:
    """As `numpy.dsplit`."""
    return split(ary, indices_or_sections, 2, device=device)


def unstack(x: AnyArray, /, *, axis: int = 0, device: DeviceLike = None) -> tuple[AnyArray, ...]:
    """As `numpy.unstack`."""
    return tuple(invoke(_core.np.unstack, device, x, axis=axis))
