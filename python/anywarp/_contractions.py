"""Products that sum over axes, and their kin. They take any numbers."""

import operator
import string
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._array import AnyArray
from ._call import Call, invoke
from ._device import DeviceLike
from ._elementwise import stored_in

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def dot(a: AnyArray, b: AnyArray, out: AnyArray = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.dot`."""
    return stored_in(out, invoke(_core.np.dot, device, a, b), device)


def vdot(a: AnyArray, b: AnyArray, /, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.vdot`: the sum of the products of all elements, with those of `a` conjugated."""
    return invoke(_core.np.vdot, device, a, b)


def inner(a: AnyArray, b: AnyArray, /, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.inner`, which sums over the last axis of each."""
    return invoke(_core.np.inner, device, a, b)


def outer(a: AnyArray, b: AnyArray, out: AnyArray = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.outer`, which flattens both."""
    return stored_in(out, invoke(_core.np.outer, device, a, b), device)


def kron(a: AnyArray, b: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.kron`."""
    return invoke(_core.np.kron, device, a, b)


def vecdot(
    x1: AnyArray,
    x2: AnyArray,
    /,
    out: AnyArray = None,
    *,
    axis: int = -1,
    keepdims: bool = False,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.vecdot`, which conjugates `x1`."""
    return stored_in(out, invoke(_core.np.vecdot, device, x1, x2, axis=axis, keepdims=bool(keepdims)), device)


def matvec(x1: AnyArray, x2: AnyArray, /, out: AnyArray = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.matvec`: matrices times vectors, whose batches broadcast."""
    return stored_in(out, invoke(_core.np.matvec, device, x1, x2), device)


def vecmat(x1: AnyArray, x2: AnyArray, /, out: AnyArray = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.vecmat`: conjugated vectors times matrices, whose batches broadcast."""
    return stored_in(out, invoke(_core.np.vecmat, device, x1, x2), device)


def tensordot(
    a: AnyArray, b: AnyArray, axes: int | Sequence[int | Sequence[int]] = 2, *, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.tensordot`."""
    if isinstance(axes, int | np.integer):
        return invoke(_core.np.tensordot, device, a, b, count=int(axes))
    of_a, of_b = (list(map(operator.index, np.atleast_1d(each))) for each in axes)
    return invoke(_core.np.tensordot, device, a, b, axes_of_a=of_a, axes_of_b=of_b)


def cross(
    a: AnyArray,
    b: AnyArray,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.cross`. For two vectors of two elements, it gives the third element of their product."""
    if axis is not None:
        axisa = axisb = axisc = axis
    return invoke(_core.np.cross, device, a, b, axisa=axisa, axisb=axisb, axisc=axisc)


def trace(
    a: AnyArray,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: Any = None,
    out: AnyArray = None,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.trace`."""
    total = invoke(_core.np.trace, device, a, offset=offset, axis1=axis1, axis2=axis2, dtype=dtype)
    return stored_in(out, total, device)


def _spelt(labels: Sequence[Any]) -> str:
    """A list of numbers, in the letters of subscripts."""
    if any(label is not ... and not 0 <= operator.index(label) < len(_LETTERS) for label in labels):
        raise ValueError(f"einsum: expected labels from 0 to {len(_LETTERS) - 1}, but got {labels}")
    return "".join("..." if label is ... else _LETTERS[label] for label in labels)


def einsum(
    *operands: Any, out: AnyArray = None, dtype: Any = None, optimize: Any = False, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.einsum`, with subscripts or with lists of numbers.

    It always contracts two operands at a time in a greedy order, so `optimize` changes nothing.
    """
    if len(operands) < 2:
        raise ValueError("einsum: expected subscripts and at least one operand")
    if isinstance(operands[0], str):
        subscripts, arrays = operands[0], operands[1:]
    else:
        terms = operands[1::2]
        arrays = operands[0 : 2 * len(terms) : 2]
        subscripts = ",".join(map(_spelt, terms)) + ("->" + _spelt(operands[-1]) if len(operands) % 2 else "")
    call = Call(device, *arrays)
    taken = [call.take(x, None if dtype is None else np.dtype(dtype)) for x in arrays]
    return stored_in(out, call.run(_core.np.einsum, taken, subscripts=subscripts), device)
