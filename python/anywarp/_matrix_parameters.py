"""A kernel's parameters that take matrices, from which it loads tiles and to which it stores accumulators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

from . import _core
from ._control import caller, place_of
from ._dtypes import DType
from ._tiles import Accumulator, SharedTile, here, natives_of, on_elements, real_value, sides_of
from ._tracing import Operator, fresh_trace
from ._value import Value, converted, index_from, value_of


def index_node(index: Any) -> _core.Node:
    return real_value(index)._node


def _row_and_column(key: Any) -> tuple[_core.Node, _core.Node]:
    if not isinstance(key, tuple) or len(key) != 2:
        raise IndexError(f"{place_of(caller())}: a matrix takes a row and a column, and `at` chooses one of a stack")
    return index_node(key[0]), index_node(key[1])


class _Matrix:
    def __init__(self, native: _core.Matrix, dtype: DType) -> None:
        self._native = native
        self.dtype = dtype

    @property
    def count(self) -> Value:
        """The matrices of a stack, or 1."""
        return index_from(self._native.extent(0))

    @property
    def rows(self) -> Value:
        return index_from(self._native.extent(1))

    @property
    def columns(self) -> Value:
        return index_from(self._native.extent(2))

    @property
    def shape(self) -> tuple[Value, Value]:
        """The rows and columns of one matrix, in a stack too."""
        return self.rows, self.columns

    def at(self, matrix: Any) -> Self:
        """One matrix of a stack. Without this, the first is meant."""
        return type(self)(self._native.at(index_node(matrix), here()), self.dtype)

    def __getitem__(self, key: tuple[Any, Any]) -> Value:
        return converted([self._native.load(*_row_and_column(key), here())], self.dtype)


class InMatrix(_Matrix):
    """Annotates a kernel's parameter that takes an array of two axes, or a stack with three, and only reads it.

    The array may have any strides. What lies outside it, at a negative index too, reads as zero. Each thread may read
    an element of its own, as `a[row, column]`.
    """

    def tile(self, row: Any, column: Any, shape: Sequence[int]) -> SharedTile:
        """Loads the tile whose first element is at `row` and `column`."""
        return SharedTile(self._native.tile(index_node(row), index_node(column), sides_of(shape), here()), self.dtype)

    def gather(self, row_of: Callable[[Value], Any], column: Any, shape: Sequence[int]) -> SharedTile:
        """As `tile`, where row `i` of the tile is row `row_of(i)` of the matrix."""

        def erased(i: _core.Node) -> _core.Node:
            with fresh_trace():
                return index_node(row_of(index_from(i)))

        return SharedTile(self._native.gather(erased, index_node(column), sides_of(shape), here()), self.dtype)


class OutMatrix(_Matrix):
    """As `InMatrix`, for an array that the kernel writes. It has no tiles, and a store outside it is left out."""

    def first_rows(self, count: Any) -> OutMatrix:
        """The same matrix, ending after at most `count` rows."""
        return OutMatrix(self._native.first_rows(index_node(count), here()), self.dtype)

    def store(
        self,
        row: Any,
        column: Any,
        values: Accumulator,
        epilogue: Operator | None = None,
        *others: SharedTile | Accumulator,
    ) -> None:
        """Stores what `values.map(epilogue, *others)` would give, from `row` and `column` on.

        Here a `Position` counts from the corner of the matrix, and always lies inside it.
        """
        sources = natives_of([values], Accumulator) + natives_of(others)
        erased = on_elements(epilogue or (lambda x: x), [values, *others], self._stored)
        self._native.store_tile(index_node(row), index_node(column), sources, erased, here())

    def __setitem__(self, key: tuple[Any, Any], value: Any) -> None:
        self._native.store(*_row_and_column(key), self._stored(value), here())

    def _stored(self, value: Any) -> _core.Node:
        return value_of(value, self.dtype)._stored[0]
