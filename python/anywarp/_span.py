"""Arrays as a kernel sees them."""

import math
import sys
from collections.abc import Sequence
from typing import Any

from . import _core
from ._array import as_shape
from ._control import origin
from ._dtypes import INT64, STORED, DType, as_dtype
from ._value import Value, converted, dtype_of, value_of


class Span:
    """A kernel's array, or one in shared or local memory. It takes an integer for each axis.

    Indices are tested on a checked device alone. A negative one counts from the end only if it is a plain number.
    """

    def __init__(self, region: _core.Region, dtype: DType, shape: Sequence[Any]) -> None:
        self._region = region
        self._written = False
        self.dtype = dtype
        self.shape = tuple(shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    @property
    def flat(self) -> "Span":
        """Its elements along one axis."""
        return _Flat(self)

    def _position(self, key: Any) -> _core.Node:
        indices = key if isinstance(key, tuple) else (key,)
        if len(indices) != self.ndim:
            raise IndexError(f"expected an index for each of {self.ndim} axes, but got {len(indices)}")
        position: Any = 0
        for axis, (index, extent) in enumerate(zip(indices, self.shape)):
            if dtype_of(index).kind not in "iu":
                raise TypeError(f"expected an integer as an index, but got {dtype_of(index)}")
            if not isinstance(index, Value) and index < 0:
                index = extent + int(index)
            position = value_of(index, INT64) + position * extent if axis else value_of(index, INT64)
        return value_of(position, INT64)._node

    def _will_write(self) -> None:
        self._written = True

    def __getitem__(self, key: Any) -> Value:
        return converted(self._region.load(self._position(key), origin(sys._getframe(1))), self.dtype)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._will_write()
        self._region.store(self._position(key), value_of(value, self.dtype)._stored, origin(sys._getframe(1)))

    def __iter__(self) -> Any:
        raise TypeError("a kernel's array cannot be iterated while tracing: use `for i in lang.range(x.size)`")


class _Flat(Span):
    def __init__(self, whole: Span) -> None:
        super().__init__(whole._region, whole.dtype, [whole.size])
        self._whole = whole

    def _will_write(self) -> None:
        self._whole._will_write()


def _array(is_shared: bool, shape: int | Sequence[int], dtype: Any) -> Span:
    extents, element = as_shape(shape), as_dtype(dtype)
    return Span(_core.Region.array(is_shared, STORED[element], math.prod(extents)), element, extents)


def shared(shape: int | Sequence[int], dtype: Any) -> Span:
    """An array that a block's threads share. Its elements hold anything at first."""
    return _array(True, shape, dtype)


def local(shape: int | Sequence[int], dtype: Any) -> Span:
    """An array of one thread's, for traced indices. A list of values is faster where the indices are plain."""
    return _array(False, shape, dtype)


def _atomic(op: _core.Op, array: Span, index: Any, *operands: Any) -> Value:
    if array.dtype.kind not in "iuf" or array.dtype.itemsize < 4:
        raise TypeError(f"atomics take real numbers of 32 or 64 bits, but got {array.dtype}")
    array._will_write()
    nodes = [value_of(operand, array.dtype)._node for operand in operands]
    return Value([array._region.atomic(op, array._position(index), nodes, origin(sys._getframe(2)))], array.dtype)


def atomic_add(array: Span, index: Any, value: Any) -> Value:
    """Adds to an element, and gives what it held."""
    return _atomic(_core.Op.atomic_add, array, index, value)


def atomic_min(array: Span, index: Any, value: Any) -> Value:
    """Lowers an element, and gives what it held."""
    return _atomic(_core.Op.atomic_min, array, index, value)


def atomic_max(array: Span, index: Any, value: Any) -> Value:
    """Raises an element, and gives what it held."""
    return _atomic(_core.Op.atomic_max, array, index, value)


def atomic_exchange(array: Span, index: Any, value: Any) -> Value:
    """Replaces an element, and gives what it held."""
    return _atomic(_core.Op.atomic_exchange, array, index, value)


def atomic_compare_exchange(array: Span, index: Any, expected: Any, value: Any) -> Value:
    """Replaces an element if it is as expected, and gives what it held."""
    return _atomic(_core.Op.atomic_compare_exchange, array, index, expected, value)
