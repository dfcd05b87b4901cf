"""What kernels and operators are written with, besides Python's operators. It has NumPy's ufuncs too.

Plain Python runs while tracing: an `if` specialises, a `for` unrolls, and a call is inlined. Axes are 0, 1 and 2 for
x, y and z. Every thread of a warp or a block must reach a call that names one.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core, _functions
from ._control import loop, origin, otherwise, range, when
from ._dtypes import BOOL, FLOAT32, FLOAT64, INT64, TRACED, as_dtype
from ._functions import *  # noqa: F403
from ._matrix_parameters import InMatrix, OutMatrix
from ._pipeline import pipeline
from ._span import Span, atomic_add, atomic_compare_exchange, atomic_exchange, atomic_max, atomic_min, local, shared
from ._tiles import Accumulator, Position, SharedTile
from ._tracing import Element, Operator, dtypes_of, pack, unpack, values_of
from ._ufuncs import fma, where
from ._value import Value, Var, converted, index_from, value_of

__all__ = [
    "Random", "Span", "Value", "Var", "atomic_add", "atomic_compare_exchange", "atomic_exchange", "atomic_max",
    "atomic_min", "ballot", "block_count", "block_id", "block_reduce", "block_scan", "block_size", "break_loop",
    "check", "continue_loop", "fma", "global_id", "grid_size", "lane_id", "local", "loop", "otherwise", "printf",
    "range", "shared", "shuffle", "stop", "sync_block", "thread_id", "warp_reduce", "warp_size", "when", "where",
]  # fmt: skip
__all__ += ["Accumulator", "InMatrix", "OutMatrix", "Position", "SharedTile", "pipeline"]
__all__ += _functions.__all__


def _axis(axis: int) -> _core.Axis:
    if axis not in (0, 1, 2):
        raise ValueError(f"expected 0, 1 or 2 as an axis, but got {axis!r}")
    return _core.Axis(axis)


def thread_id(axis: int = 0) -> Value:
    """This thread's place in its block."""
    return index_from(_core.thread_id(_axis(axis)))


def block_id(axis: int = 0) -> Value:
    """This block's place in the grid."""
    return index_from(_core.block_id(_axis(axis)))


def block_size(axis: int = 0) -> int:
    """Threads in a block."""
    return _core.block_size(_axis(axis))


def block_count(axis: int = 0) -> Value:
    """Blocks in the grid."""
    return index_from(_core.block_count(_axis(axis)))


def global_id(axis: int = 0) -> Value:
    """This thread's place in the grid."""
    return index_from(_core.global_id(_axis(axis)))


def grid_size(axis: int = 0) -> Value:
    """The threads that run."""
    return index_from(_core.grid_size(_axis(axis)))


def lane_id() -> Value:
    """This thread's place in its warp."""
    return index_from(_core.lane_id())


def warp_size() -> int:
    """From 1 to 64, by device. It is 1 in a block that is not a whole number of warps."""
    return _core.warp_size()


def break_loop() -> None:
    """Leaves the innermost loop."""
    _core.break_loop()


def continue_loop() -> None:
    """Starts the next round of the innermost loop."""
    _core.continue_loop()


def stop() -> None:
    """Ends this thread. No barrier or collective may come after it."""
    _core.stop()


def sync_block() -> None:
    """Waits for the block's threads, and makes their writes visible to each other."""
    _core.sync_block()


def _packed(item: Any) -> tuple[list[_core.Node], Element]:
    values = values_of(item)
    return pack(values), tuple(value.dtype for value in values) if isinstance(item, tuple) else values[0].dtype


def _widened(op: Operator, item: Any) -> Any:
    """Sums and products of integers of up to 16 bits have 64, as in NumPy's reductions."""
    if isinstance(item, tuple):
        return tuple(_widened(op, part) for part in item)
    value = value_of(item)
    if op not in (np.add, np.multiply) or value.dtype.kind not in "biu" or value.dtype.itemsize > 2:
        return value
    return value.astype(np.uint64 if value.dtype.kind == "u" else INT64)


def _on_nodes(op: Operator, element: Element) -> Callable[[Sequence[_core.Node], Sequence[_core.Node]], Any]:
    def combine(left: Sequence[_core.Node], right: Sequence[_core.Node]) -> list[_core.Node]:
        x, y = unpack(element, iter(left)), unpack(element, iter(right))
        fieldwise = isinstance(op, np.ufunc) and isinstance(element, tuple)
        return pack(values_of(tuple(map(op, x, y)) if fieldwise else op(x, y), element))

    return combine


def shuffle(item: Any, lane: Any) -> Any:
    """The value, or the tuple of values, that another lane of the warp gives."""
    nodes, element = _packed(item)
    return unpack(element, iter(_core.shuffle(nodes, value_of(lane, np.dtype(np.uint32))._node)))


def ballot(vote: Any) -> Value:
    """A uint64 with the bit of each lane whose vote is true."""
    return converted([_core.ballot(value_of(vote, BOOL)._node)], np.dtype(np.uint64))


def warp_reduce(op: Operator, item: Any) -> Any:
    """The total of the warp's items, in each lane. `op` is an associative ufunc or function, and need not commute."""
    nodes, element = _packed(_widened(op, item))
    return unpack(element, iter(_core.warp_reduce(nodes, _on_nodes(op, element))))


def block_reduce(op: Operator, item: Any) -> Any:
    """As `warp_reduce`, over the block."""
    nodes, element = _packed(_widened(op, item))
    return unpack(element, iter(_core.block_reduce(nodes, _on_nodes(op, element))))


def block_scan(op: Operator, item: Any, *, exclusive: bool = False, identity: Any = None) -> Any:
    """The total of the items up to this thread's. An exclusive scan needs an identity, which some ufuncs know."""
    nodes, element = _packed(_widened(op, item))
    if identity is None and getattr(op, "identity", None) is not None:
        each = tuple(np.asarray(op.identity).astype(dtype)[()] for dtype in dtypes_of(element))  # type: ignore[attr-defined]
        identity = each if isinstance(item, tuple) else each[0]
    if exclusive and identity is None:
        raise TypeError("an exclusive scan with this operator needs an identity")
    first = pack(values_of(identity, element)) if exclusive else []
    return unpack(element, iter(_core.block_scan(nodes, _on_nodes(op, element), first)))


def check(condition: Any, message: str) -> None:
    """On a checked device, the stream's next wait raises ValueError if the condition was false."""
    _core.check(value_of(condition, BOOL)._node, message, origin(sys._getframe(1)))


def printf(format: str, *values: Any) -> None:
    """C's printf, of up to 16 values. The text appears at the stream's next wait."""
    _core.printf(format, [node for value in values for node in value_of(value)._nodes])


class Random:
    """One of 2^64 sequences for each seed. Give each thread its own: `Random(seed, global_id())`."""

    def __init__(self, seed: Any, sequence: Any) -> None:
        self._state = _core.Random(*(value_of(x, np.dtype(np.uint64))._node for x in (seed, sequence)))

    def _draw(self, normal: bool, dtype: Any, count: int | None) -> Any:
        wanted = as_dtype(dtype)
        if wanted not in (FLOAT32, FLOAT64):
            raise TypeError(f"expected float32 or float64, but got {wanted}")
        values: list[Value] = []
        while len(values) < (count or 1):
            values += [Value([node], wanted) for node in self._state.draw(normal, TRACED[wanted][0])]
        return values[0] if count is None else tuple(values[:count])

    def uniform(self, count: int | None = None, dtype: Any = np.float32) -> Any:
        """One number in [0, 1), or a tuple. Four floats or two doubles cost as much as one."""
        return self._draw(False, dtype, count)

    def normal(self, count: int | None = None, dtype: Any = np.float32) -> Any:
        """Likewise, with mean 0 and standard deviation 1."""
        return self._draw(True, dtype, count)
