"""Arrays as a kernel sees them."""

import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _core
from ._array import Array, as_shape
from ._control import origin
from ._dtypes import INT64, STORED, DType, as_dtype
from ._value import Value, converted, dtype_of, index_from, value_of


class _Layout(NamedTuple):
    """Where the elements of an array that is not contiguous lie, in scalars from its lowest address."""

    first: Value
    strides: Sequence[Value]


class Span:
    """A kernel's array, or one in shared or local memory. It takes an integer for each axis.

    An access outside an axis is not made, and the next wait raises ValueError. A negative index counts from the end
    only if it is a plain number.
    """

    def __init__(self, region: _core.Region, dtype: DType, shape: Sequence[Any], layout: _Layout | None = None) -> None:
        self._region = region
        self._layout = layout
        self._written = False
        self.dtype = dtype
        self.shape = tuple(shape)

    if not TYPE_CHECKING:  # A type checker would take every name for an attribute.

        def __getattr__(self, name):
            of_matrices = name in ("at", "columns", "count", "first_rows", "gather", "rows", "store", "tile")
            hint = ": for a matrix, annotate the kernel's parameter as lang.InMatrix or lang.OutMatrix"
            raise AttributeError(f"a kernel's array has no attribute {name!r}{hint if of_matrices else ''}")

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

    def _position(self, indices: Sequence[Value]) -> Any:
        if self._layout is not None:
            return sum((index * stride for index, stride in zip(indices, self._layout.strides)), self._layout.first)
        position: Any = 0
        for axis, (index, extent) in enumerate(zip(indices, self.shape)):
            position = index + position * extent if axis else index
        return position

    def _subscript(self, key: Any) -> tuple[_core.Node, list[tuple[_core.Node, _core.Node]]]:
        """An element's position, and its index and the length along each axis."""
        given = key if isinstance(key, tuple) else (key,)
        if len(given) != self.ndim:
            raise IndexError(f"expected an index for each of {self.ndim} axes, but got {len(given)}")
        indices = []
        for index, extent in zip(given, self.shape):
            if dtype_of(index).kind not in "iu":
                raise TypeError(f"expected an integer as an index, but got {dtype_of(index)}")
            if not isinstance(index, Value) and index < 0:
                index = extent + int(index)
            indices.append(Value([value_of(index, INT64)._node], INT64))
        axes = [(index._node, value_of(extent, INT64)._node) for index, extent in zip(indices, self.shape)]
        return value_of(self._position(indices), INT64)._node, axes

    def _will_write(self) -> None:
        self._written = True

    def __getitem__(self, key: Any) -> Value:
        return converted(self._region.load(*self._subscript(key), origin(sys._getframe(1))), self.dtype)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._will_write()
        self._region.store(*self._subscript(key), value_of(value, self.dtype)._stored, origin(sys._getframe(1)))

    def __iter__(self) -> Any:
        raise TypeError("a kernel's array cannot be iterated while tracing: use `for i in lang.range(x.size)`")


class _Flat(Span):
    def __init__(self, whole: Span) -> None:
        super().__init__(whole._region, whole.dtype, [whole.size])
        self._whole = whole

    def _will_write(self) -> None:
        self._whole._will_write()

    def _position(self, indices: Sequence[Value]) -> Any:
        if self._whole._layout is None:
            return indices[0]
        outer, inner = indices[0].view(np.uint64), []
        for extent in reversed(self._whole.shape[1:]):
            inner.append((outer % extent.view(np.uint64)).view(INT64))
            outer //= extent.view(np.uint64)
        return self._whole._position([outer.view(INT64), *reversed(inner)])


def declare_array(region: _core.Region, dtype: DType, ndim: int, is_dense: bool) -> Span:
    """Declares the numbers that `pass_array` gives as the kernel's next parameters."""

    def numbers(count: int) -> list[Value]:
        return [index_from(_core.declare_parameter(STORED[INT64][0])) for _ in range(count)]

    return Span(region, dtype, numbers(ndim), None if is_dense else _Layout(numbers(1)[0], numbers(ndim)))


def pass_array(array: Array) -> tuple[_core.View, Sequence[int]]:
    """The contiguous memory that an array lies in, and the bits of its shape and of any `_Layout`."""
    shape = array.shape
    if array._is_contiguous:
        return array._view, shape
    scalars = STORED[array.dtype]
    unit = array.dtype.itemsize // len(scalars)
    strides = [stride // unit for stride in array.strides]
    reaches = [stride * (extent - 1) for stride, extent in zip(strides, shape)]
    first = -sum(reach for reach in reaches if reach < 0)
    count = sum(map(abs, reaches)) + len(scalars)
    whole = array._relaid((count,), (unit,), array._offset - first * unit, array.real.dtype)
    return whole._view, [*shape, first, *(stride % (1 << 64) for stride in strides)]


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
    return Value([array._region.atomic(op, *array._subscript(index), nodes, origin(sys._getframe(2)))], array.dtype)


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
