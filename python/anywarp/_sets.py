"""Distinct elements, and sets of them. All but `isin` wait, since the length of a result depends on the data."""

from typing import Any, NamedTuple

from . import _core
from ._array import AnyArray
from ._call import Call, invoke
from ._device import DeviceLike


def unique(
    ar: AnyArray,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    device: DeviceLike = None,
) -> Any:
    """As `numpy.unique`: the distinct elements in order, by default with all NaNs as one."""
    wanted = {"indices": return_index, "inverse": return_inverse, "counts": return_counts}
    parts = invoke(_core.np.unique, device, ar, **wanted, equal_nan=equal_nan, axis=axis)
    return parts[0] if len(parts) == 1 else tuple(parts)


class UniqueAll(NamedTuple):
    values: AnyArray
    indices: AnyArray
    inverse_indices: AnyArray
    counts: AnyArray


class UniqueCounts(NamedTuple):
    values: AnyArray
    counts: AnyArray


class UniqueInverse(NamedTuple):
    values: AnyArray
    inverse_indices: AnyArray


def unique_all(x: AnyArray, /, *, device: DeviceLike = None) -> UniqueAll:
    """As `numpy.unique_all`. Each NaN is a value of its own."""
    return UniqueAll(*invoke(_core.np.unique, device, x, indices=True, inverse=True, counts=True))


def unique_counts(x: AnyArray, /, *, device: DeviceLike = None) -> UniqueCounts:
    """As `numpy.unique_counts`. Each NaN is a value of its own."""
    return UniqueCounts(*invoke(_core.np.unique, device, x, counts=True))


def unique_inverse(x: AnyArray, /, *, device: DeviceLike = None) -> UniqueInverse:
    """As `numpy.unique_inverse`. Each NaN is a value of its own."""
    return UniqueInverse(*invoke(_core.np.unique, device, x, inverse=True))


def unique_values(x: AnyArray, /, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.unique_values`, in order. Each NaN is a value of its own."""
    return invoke(_core.np.unique, device, x)[0]


def isin(
    element: AnyArray,
    test_elements: AnyArray,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.isin`. `assume_unique` changes nothing."""
    if isinstance(element, int | float | complex) and isinstance(test_elements, int | float | complex):
        call = Call(device)
        return call.run(_core.np.isin, call.take(element), test_elements, invert=invert)
    return invoke(_core.np.isin, device, element, test_elements, invert=invert)


def union1d(ar1: AnyArray, ar2: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.union1d`."""
    return invoke(_core.np.union1d, device, ar1, ar2)


def intersect1d(ar1: AnyArray, ar2: AnyArray, assume_unique: bool = False, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.intersect1d`. `assume_unique` changes nothing."""
    return invoke(_core.np.intersect1d, device, ar1, ar2)


def setdiff1d(ar1: AnyArray, ar2: AnyArray, assume_unique: bool = False, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.setdiff1d`."""
    return invoke(_core.np.setdiff1d, device, ar1, ar2, assume_unique=assume_unique)


def setxor1d(ar1: AnyArray, ar2: AnyArray, assume_unique: bool = False, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.setxor1d`. `assume_unique` changes nothing."""
    return invoke(_core.np.setxor1d, device, ar1, ar2)
