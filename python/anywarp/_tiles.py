"""Matrices that the threads of a block hold together: tiles in shared memory, and accumulators in registers."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

import anywarp

from . import _core
from ._array import as_shape
from ._control import caller, origin, place_of
from ._dtypes import BOOL, FLOAT32, DType, as_dtype
from ._operators import Operators
from ._tracing import Operator, fresh_trace, plain_operator
from ._ufuncs import apply
from ._value import BlockValue, Value, converted, index_from, require_storable, value_of

#: For the name of each of NumPy's reductions, that of the ufunc with which it combines two elements.
_COMBINED_BY = {"sum": "add", "prod": "multiply", "any": "logical_or", "all": "logical_and"}
_COMBINED_BY |= {"max": "maximum", "amax": "maximum", "min": "minimum", "amin": "minimum"}


class Position(NamedTuple):
    """Where an element lies."""

    row: Value
    column: Value


def here() -> _core.Origin:
    return origin(caller())


def sides_of(shape: Sequence[int]) -> Sequence[int]:
    if any(isinstance(side, Value) for side in (shape if isinstance(shape, Sequence) else [shape])):
        raise TypeError(
            f"{place_of(caller())}: the shape of a tile or an accumulator must be a constant, but got a traced value. "
            "A tile may reach past the edge of its matrix."
        )
    sides = as_shape(shape)
    if len(sides) != 2:
        raise TypeError(f"{place_of(caller())}: expected rows and columns as a shape, but got {sides}")
    return sides


def real_value(operand: Any, dtype: DType | None = None) -> Value:
    value = value_of(operand, dtype)
    if value.dtype.kind == "c":
        raise TypeError(f"{place_of(caller())}: matrices hold real numbers, but got {value.dtype}")
    return value


def natives_of(matrices: Sequence[Any], kind: type[BlockValue] = BlockValue) -> list[_core.BlockMatrix]:
    for matrix in matrices:
        if not isinstance(matrix, kind):
            expected = "an accumulator" if kind is Accumulator else "a tile or an accumulator"
            raise TypeError(f"{place_of(caller())}: expected {expected}, but got {type(matrix).__name__}")
    return [matrix._native for matrix in matrices]


def _factors(*matrices: Any) -> list[_core.BlockMatrix]:
    """The library knows a tile of truth values only as one of bytes, and would name that type."""
    if any(isinstance(matrix, SharedTile) and matrix.dtype == BOOL for matrix in matrices):
        raise TypeError(f"{place_of(caller())}: a product takes floats or int8, but got bool")
    return natives_of(matrices)


def _refuse_product() -> NoReturn:
    raise TypeError(f"{place_of(caller())}: a matrix product is added to an accumulator, by add_product")


def _refuse_reduction(ufunc: str) -> NoReturn:
    raise TypeError(f"{place_of(caller())}: only an accumulator's rows are reduced, by reduce_rows(numpy.{ufunc})")


def _required_arguments(function: Operator) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # A ufunc may have no signature.
        return 0
    return sum(p.default is p.empty and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters)


def on_elements(function: Operator, sources: Sequence[BlockValue], finish: Callable[[Any], Any]) -> Operator:
    """The form of a function of elements that the library calls. `finish` gets what the function returns."""
    function = plain_operator(function)
    takes_position = _required_arguments(function) == len(sources) + 1

    def call(elements: Sequence[_core.Node], row: _core.Node, column: _core.Node) -> Any:
        with fresh_trace():
            values = [converted([node], source.dtype) for node, source in zip(elements, sources)]
            position = [Position(index_from(row), index_from(column))] if takes_position else []
            return finish(function(*values, *position))

    return call


class _InNumPy(BlockValue):
    """What NumPy's functions make of tiles and accumulators."""

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        name = function.__name__
        if function in (np.where, np.clip):
            return getattr(anywarp, name)(*arguments, **options)
        if function is np.shape:
            return self.shape
        if function in (np.dot, np.einsum, np.tensordot):
            _refuse_product()
        if name in _COMBINED_BY:
            _refuse_reduction(_COMBINED_BY[name])
        raise TypeError(f"{place_of(caller())}: numpy.{name} takes no tile or accumulator: use map or reduce_rows")

    def __matmul__(self, other: Any) -> Any:
        _refuse_product()


class SharedTile(_InNumPy):
    """A part of a matrix in shared memory. It lasts until the end of the branch, loop or round that loaded it."""

    @property
    def T(self) -> SharedTile:
        """The same memory, with rows and columns exchanged."""
        return SharedTile(self._native.transpose(), self.dtype)


class Accumulator(_InNumPy, Operators):
    """A matrix in the registers of a block's threads. Like a `Var`, it changes by its methods, or by `+=` and its kin.

    A function of elements gets one of this accumulator, then one of each of `others`, and last their `Position` if it
    requires one more argument. The others are tiles or accumulators of the same shape, or of one row or one column,
    which is then repeated. Operators, ufuncs, `where` and `clip` are short for `map`, and take traced values and
    numbers too.
    """

    def __init__(self, shape: Sequence[int], dtype: Any = FLOAT32, initial: Any = 0) -> None:
        first = real_value(initial, as_dtype(dtype))
        super().__init__(_core.BlockMatrix.accumulator(sides_of(shape), first._node, here()), first.dtype)

    @staticmethod
    def _of(native: _core.BlockMatrix, dtype: DType) -> Accumulator:
        made = Accumulator.__new__(Accumulator)
        BlockValue.__init__(made, native, dtype)
        return made

    def add_product(self, left: SharedTile | Accumulator, right: SharedTile) -> None:
        """Adds the matrix product. An accumulator on the left is cast to the type of `right`.

        Doubles are summed in float64, int8 in int32, and other floats in float32.
        """
        first, second = _factors(left, right)
        self._native.add_product(first, second, [], here())

    def add_scaled_product(
        self, left: SharedTile | Accumulator, right: SharedTile, row_scales: SharedTile, column_scales: SharedTile
    ) -> None:
        """Adds the product times a scale of its row and one of its column.

        `row_scales` is one column, and `column_scales` one row. Where they are shorter than this accumulator, each
        scale serves several neighbours.
        """
        first, second, *scales = _factors(left, right, row_scales, column_scales)
        self._native.add_product(first, second, scales, here())

    def map(self, function: Operator, *others: SharedTile | Accumulator) -> Accumulator:
        """A new accumulator of what `function` returns. It must have no effects: several threads may repeat it."""
        results: list[Value] = []

        def keep(result: Any) -> _core.Node:
            results.append(real_value(result))
            return results[0]._node

        native = self._native.map(natives_of(others), on_elements(function, [self, *others], keep), here())
        return Accumulator._of(native, results[0].dtype)

    def update(self, function: Operator, *others: SharedTile | Accumulator) -> None:
        """As `map`, into this accumulator. The results are converted to its type."""
        erased = on_elements(function, [self, *others], lambda result: value_of(result, self.dtype)._node)
        self._native.update(natives_of(others), erased, here())

    def for_each(self, visit: Operator, *others: SharedTile | Accumulator) -> None:
        """Calls `visit` for each element, in one thread. It may store, and use atomics."""
        self._native.for_each(natives_of(others), on_elements(visit, [self, *others], lambda _: None), here())

    def reduce_rows(self, op: Operator) -> Accumulator:
        """One column of the same type, with the elements of each row combined in any order, by `numpy.add`, say.

        Truth values are counted in int32.
        """
        name, package = getattr(op, "__name__", ""), str(getattr(op, "__module__", "")).partition(".")[0]
        if name in _COMBINED_BY and package in ("numpy", "anywarp", "builtins"):
            raise TypeError(
                f"{place_of(caller())}: reduce_rows takes a function of two elements: "
                f"write numpy.{_COMBINED_BY[name]} in the place of {name}"
            )
        dtype = np.dtype(np.int32) if self.dtype == BOOL else self.dtype

        def combine(*pair: _core.Node) -> _core.Node:
            with fresh_trace():
                return value_of(plain_operator(op)(*(converted([x], dtype) for x in pair)), dtype)._node

        return Accumulator._of(self._native.reduce_rows(combine, here()), dtype)

    def set(self, source: Any) -> None:
        """Takes the elements of an accumulator or a tile, or one number for all."""
        map_operands(lambda x: x, [source], self)

    def copy(self) -> Accumulator:
        """An accumulator of its own, with the same elements."""
        return self.map(lambda x: x)

    def astype(self, dtype: Any) -> Accumulator:
        """A copy, converted as `Value.astype` does."""
        return self.map(lambda x: x.astype(dtype))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "reduce":
            _refuse_reduction(ufunc.__name__)
        (out, *more) = options.pop("out", [None])
        if method != "__call__" or options or more or not isinstance(out, Accumulator | None):
            return NotImplemented
        if ufunc is np.matmul:
            _refuse_product()
        return apply(ufunc, inputs) if out is None else map_operands(ufunc, inputs, out)


def map_operands(function: Operator, operands: Sequence[Any], out: Accumulator | None = None) -> Accumulator:
    """Maps a function of matrices and numbers. Without `out`, the largest accumulator gives the shape."""
    matrices = [x for x in operands if isinstance(x, SharedTile | Accumulator)]

    def of_elements(_: Value, *elements: Value) -> Any:
        each = iter(elements)
        result = function(*(next(each) if isinstance(x, BlockValue) else x for x in operands))
        if out is not None:
            require_storable(f"{place_of(caller())}: an accumulator", result, out.dtype)
        return result

    if out is not None:
        out.update(of_elements, *matrices)
        return out
    accumulators = [x for x in matrices if isinstance(x, Accumulator)]
    if not accumulators:
        raise TypeError(f"{place_of(caller())}: tiles alone have no arithmetic: `set` an accumulator to one first")
    return max(accumulators, key=lambda x: math.prod(x.shape)).map(of_elements, *matrices)
