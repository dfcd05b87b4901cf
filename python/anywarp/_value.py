"""Traced values, which stand for what a thread on the device computes."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

import anywarp

from . import _core
from ._dtypes import INT64, STORED, TRACED, DType, as_dtype, bits_of, may_cast
from ._operators import Operators


class _Blocks(threading.local):
    """The branches and loops that this thread's trace has open."""

    def __init__(self) -> None:
        self.open: list[object] = []
        #: The token of a branch that has just ended.
        self.last_branch: int | None = None


blocks = _Blocks()


class BlockValue:
    """A matrix that the threads of a block hold together, which is a tile or an accumulator."""

    def __init__(self, native: _core.BlockMatrix, dtype: DType) -> None:
        self._native = native
        self._block = blocks.open[-1] if blocks.open else None
        self.dtype = dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """Its rows and columns."""
        return tuple(self._native.shape)

    def __bool__(self) -> NoReturn:
        raise TypeError("the elements of a tile or an accumulator are not known yet: use lang.where")


class Value(Operators):
    """A number in a kernel or an operator. It has NumPy's operators, ufuncs and rules of promotion.

    A weak one takes the type of what stands beside it, as Python's numbers do. Ids, sizes, and Python numbers that
    are passed as arguments are weak. Ids and sizes would wrap in 8 or 16 bits, so beside those they stay int64.
    """

    __slots__ = ("_held", "_block", "dtype", "weak")

    def __init__(self, nodes: Sequence[_core.Node], dtype: DType, weak: bool = False) -> None:
        self._held = nodes
        self._block = blocks.open[-1] if blocks.open else None
        self.dtype = dtype
        self.weak = weak

    @property
    def _nodes(self) -> Sequence[_core.Node]:
        return self._held

    @property
    def _node(self) -> _core.Node:
        return self._nodes[0]

    @property
    def _stored(self) -> list[_core.Node]:
        return [_core.convert(node, type) for node, type in zip(self._nodes, STORED[self.dtype])]

    @property
    def real(self) -> Value:
        return self._part(0) if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Value:
        return self._part(1) if self.dtype.kind == "c" else value_of(0, self.dtype)

    def _part(self, number: int) -> Value:
        return Value([self._nodes[number]], np.dtype(self.dtype.char.lower()), self.weak)

    def astype(self, dtype: Any) -> Value:
        """Floats become integers by truncation. They saturate, and NaN gives 0."""
        return converted(self._nodes, as_dtype(dtype))

    def view(self, dtype: Any) -> Value:
        """The same bits as another type of the same size."""
        wanted = as_dtype(dtype)
        if "c" in wanted.kind + self.dtype.kind:
            raise TypeError("view takes real numbers")
        return Value([_core.reinterpret(self._node, TRACED[wanted][0])], wanted)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        out = options.pop("out", None)
        if method != "__call__" or options or (out and len(out) > 1):
            return NotImplemented
        result = anywarp._ufuncs.apply(ufunc, inputs)
        if out and isinstance(out[0], Var):  # From `+=` and its kin, which give any other value a new name.
            require_storable("a Var", result, out[0].dtype)
            out[0].set(result.astype(out[0].dtype))
            return out[0]
        return result

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        traced = {np.where: anywarp._ufuncs.where, np.clip: anywarp._ufuncs.clip}
        if any(issubclass(kind, BlockValue) for kind in types):
            return NotImplemented
        if function in (np.real, np.imag):
            return getattr(self, function.__name__)
        return traced[function](*arguments, **options) if function in traced else NotImplemented

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a traced value is not known yet, so `if`, `and`, `or`, `not`, min and max cannot take it. "
            "Use lang.when, numpy.where, &, |, ~, numpy.minimum and numpy.maximum."
        )

    def __index__(self) -> NoReturn:
        raise TypeError("a traced value is not known yet. Use astype, lang.range, and NumPy's functions for math's.")

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError("a traced value is no array. To index an array with it, pass the array to a kernel.")

    def __repr__(self) -> str:
        return f"<traced {self.dtype}>"


class Var(Value):
    """A variable that branches and loops may change, by `set` or by `+=` and its kin. Its type is fixed."""

    __slots__ = ()

    def __init__(self, initial: Any, dtype: Any = None) -> None:
        first = value_of(initial, None if dtype is None else as_dtype(dtype))
        super().__init__([_core.declare_variable(node) for node in first._nodes], first.dtype)

    @property
    def _nodes(self) -> Sequence[_core.Node]:
        return [_core.read_variable(variable) for variable in self._held]

    def get(self) -> Value:
        """What it holds now."""
        return Value(self._nodes, self.dtype)

    def set(self, value: Any) -> None:
        """Changes it. A value that would be narrowed needs an `astype` first."""
        if not may_cast(dtype_of(value), self.dtype, "safe", is_weak(value) and not may_wrap(value, self.dtype)):
            raise TypeError(
                f"a Var of {self.dtype} cannot take a value of {dtype_of(value)}: "
                "give the Var a wider type, or convert the value with astype"
            )
        for variable, node in zip(self._held, value_of(value, self.dtype)._nodes):
            _core.assign_variable(variable, node)


class Passed(Value):
    """A Python integer that is passed at each launch. It notes the integer types that it must fit."""

    __slots__ = ("taken_as",)

    def __init__(self, nodes: Sequence[_core.Node], dtype: DType) -> None:
        super().__init__(nodes, dtype, weak=True)
        self.taken_as: set[DType] = set()


def converted(nodes: Sequence[_core.Node], dtype: DType, weak: bool = False) -> Value:
    """The value of scalars of any type, such as those from memory or from C++'s promotion."""
    return Value(_core.convert_number(nodes, dtype), dtype, weak)


def index_from(node: _core.Node) -> Value:
    """An id, a size or a position that the library gives."""
    return converted([node], INT64, weak=True)


def is_weak(operand: Any) -> bool:
    return operand.weak if isinstance(operand, Value) else type(operand) in (int, float, complex)


def may_wrap(operand: Any, dtype: DType) -> bool:
    """Whether it is a weak value that the device computes, such as an id, and may well not fit the type."""
    computed = isinstance(operand, Value) and operand.weak and not isinstance(operand, Passed)
    return computed and dtype.kind in "iu" and dtype.itemsize < 4


def dtype_of(operand: Any) -> DType:
    if isinstance(operand, Value):
        return operand.dtype
    if not isinstance(operand, int | float | complex | np.generic | np.ndarray) or np.ndim(operand) != 0:
        raise TypeError(f"expected a number or a traced value, but got {type(operand).__name__}")
    if type(operand) is int and not -(1 << 63) <= operand < 1 << 64:
        raise OverflowError(f"Python integer {operand} out of bounds for 64 bits")
    return as_dtype(np.asarray(operand).dtype)


def require_storable(name: str, result: Any, dtype: DType) -> None:
    """NumPy's rule for `out=`: a result keeps its kind, or moves to a higher one."""
    if not may_cast(dtype_of(result), dtype, weak=is_weak(result)):
        raise TypeError(f"{name} of {dtype} cannot take a result of {dtype_of(result)}: convert it with astype")


def value_of(operand: Any, dtype: DType | None = None) -> Value:
    """A traced value or a constant, converted if a type is given."""
    if isinstance(operand, Passed) and dtype is not None and dtype.kind in "iu" and dtype != operand.dtype:
        operand.taken_as.add(dtype)
    if isinstance(operand, Value):
        return operand if dtype is None or (operand.dtype == dtype and not operand.weak) else operand.astype(dtype)
    if dtype is None or type(operand) is not int:
        own = dtype_of(operand)
        dtype = own if dtype is None else dtype
    return Value([_core.literal(type, bits) for type, bits in zip(TRACED[dtype], bits_of(operand, dtype))], dtype)
