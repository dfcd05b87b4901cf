"""Functions that are recorded once, and then replayed as a graph."""

import collections
import functools
import threading
from collections.abc import Callable, Hashable, Iterator
from typing import Any, ParamSpec, TypeVar

from . import _core
from ._array import Array, Scalar, allocate
from ._call import NUMBERS, Call
from ._device import Stream

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

#: The recordings that a function keeps. Each holds all the memory that it uses.
_MOST_RECORDINGS = 8
_state = threading.local()


def _is_array(value: Any) -> bool:
    return hasattr(value, "__dlpack__") and not isinstance(value, NUMBERS)


def _rebuilt(nest: Any, replace: Callable[[Any], Any]) -> Any:
    """Tuples, lists and dicts of any depth, with each array replaced."""
    if _is_array(nest):
        return replace(nest)
    if isinstance(nest, tuple | list):
        parts = [_rebuilt(part, replace) for part in nest]
        return nest._make(parts) if hasattr(nest, "_make") else type(nest)(parts)
    return {name: _rebuilt(part, replace) for name, part in nest.items()} if type(nest) is dict else nest


def _key_of(nest: Any, arrays: list[Any]) -> Hashable:
    """What a recording depends on. It appends the arrays, in the order in which `_rebuilt` meets them."""
    if _is_array(nest):
        arrays.append(nest)
        return tuple(nest.shape), nest.dtype, type(nest).__name__
    if isinstance(nest, tuple | list):
        return type(nest), *(_key_of(part, arrays) for part in nest)
    if type(nest) is dict:
        return dict, *((name, _key_of(part, arrays)) for name, part in nest.items())
    if not isinstance(nest, Hashable):
        raise TypeError(f"jit: an argument that is no array must be hashable, but got a {type(nest).__name__}")
    return type(nest), repr(nest) if isinstance(nest, NUMBERS) else nest  # 0.0 equals -0.0, and NaN nothing.


def _next_of(values: Iterator[Any]) -> Callable[[Any], Any]:
    return lambda _: next(values)


class _Recording:
    """It runs on copies of the arguments, since a graph always uses the same memory."""

    def __init__(self, function: Callable[..., Any], stream: Stream, arguments: Any, arrays: list[Array]) -> None:
        self.inputs = [allocate(stream, array.shape, array.dtype) for array in arrays]
        for own in self.inputs:
            own._view  # noqa: B018  It gets its memory now, outside the graph.
        versions = [own._version for own in self.inputs]
        given = (own._as_scalar() if type(array) is Scalar else own for own, array in zip(self.inputs, arrays))
        positional, named = _rebuilt(arguments, _next_of(given))

        def record() -> None:
            self.results = function(*positional, **named)

        _state.is_recording = True
        try:
            self.graph = _core.Graph(stream._queue, record)
        finally:
            _state.is_recording = False
        self.written = [number for number, own in enumerate(self.inputs) if own._version != versions[number]]

    def replay(self, call: Call, operands: list[Any], arrays: list[Array]) -> Any:
        for own, array in zip(self.inputs, arrays):
            own[...] = array
        self.graph.replay(call.queue)
        for number in self.written:
            if arrays[number]._writable and type(arrays[number]) is not Scalar:
                arrays[number][...] = self.inputs[number]
                call.write_back(operands[number], arrays[number])
        passed = {id(own): operand for own, operand in zip(self.inputs, operands)}
        return _rebuilt(self.results, lambda x: passed[id(x)] if id(x) in passed else call.give(x.copy()))


def jit(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Decorates a function of arrays, so that its launches are recorded once and then replayed as one graph.

    It is recorded anew for other shapes or types of its arrays, and for other values of its other arguments. So
    pass a number that changes as an array. It may write to its arguments, but cannot read a value on the host,
    make an array whose length depends on data, or draw random numbers. Its Python code runs only while recording.
    """
    recordings: collections.OrderedDict[Hashable, _Recording] = collections.OrderedDict()
    lock = threading.RLock()

    @functools.wraps(function)
    def replayed(*positional: _Parameters.args, **named: _Parameters.kwargs) -> _Result:
        if getattr(_state, "is_recording", False):
            return function(*positional, **named)
        operands: list[Any] = []
        signature = _key_of((positional, named), operands)
        call = Call(None, *operands)
        arrays = [call.take(operand) for operand in operands]
        with lock, call.stream:
            # Copies would not see each other's writes.
            if len({array._storage for array in arrays}) < len(arrays):
                return function(*positional, **named)
            key = call.stream, signature
            recording = recordings.pop(key, None) or _Recording(function, call.stream, (positional, named), arrays)
            recordings[key] = recording
            if len(recordings) > _MOST_RECORDINGS:
                recordings.popitem(last=False)
            return recording.replay(call, operands, arrays)

    return replayed
