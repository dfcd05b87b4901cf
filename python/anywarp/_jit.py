"""Functions that are recorded once, and then replayed as a graph."""

import collections
import functools
import inspect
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


def _bindings(function: Callable[..., Any], arguments: Any) -> list[tuple[Any, str]]:
    """The names that a function can read besides its parameters, each with the dict or the cell that holds it: its
    own globals and closure, and the attributes of the objects that it is given."""
    plain = inspect.unwrap(getattr(function, "func", function))
    codes = [plain.__code__] if hasattr(plain, "__code__") else []
    for code in codes:
        codes += [inner for inner in code.co_consts if inspect.iscode(inner)]
    found: list[tuple[Any, str]] = [(cell, "") for cell in getattr(plain, "__closure__", None) or ()]
    found += [(plain.__globals__, name) for code in codes for name in code.co_names if name in plain.__globals__]
    for given in (getattr(plain, "__self__", None), *arguments[0], *arguments[1].values()):
        if not _is_array(given) and not inspect.ismodule(given):
            found += [(vars(given), name) for name in getattr(given, "__dict__", ())]
    return found


def _bound_values(bindings: list[tuple[Any, str]]) -> list[Any]:
    """Arrays and numbers, with None for all else."""
    values = [holder.get(name) if name else getattr(holder, "cell_contents", None) for holder, name in bindings]
    return [value if _is_array(value) or isinstance(value, NUMBERS) else None for value in values]


def _identities(values: list[Any]) -> tuple[Any, ...]:
    return tuple(id(value) if _is_array(value) else repr(value) for value in values)


def _next_of(values: Iterator[Any]) -> Callable[[Any], Any]:
    return lambda _: next(values)


class _Recording:
    """It runs on copies of the arguments, since a graph always uses the same memory."""

    def __init__(self, function: Callable[..., Any], stream: Stream, arguments: Any, arrays: list[Array]) -> None:
        self.inputs = [allocate(stream, array.shape, array.dtype) for array in arrays]
        versions = [own._version for own in self.inputs]
        given = (own._as_scalar() if type(array) is Scalar else own for own, array in zip(self.inputs, arrays))
        positional, named = own_arguments = _rebuilt(arguments, _next_of(given))
        bindings = _bindings(function, arguments)
        #: They are kept so that no other array takes the place of one in the key.
        self.bound = _bound_values(bindings)

        def state() -> Any:
            held: list[Any] = []
            return _key_of(own_arguments, held), _identities(held), _identities(_bound_values(bindings))

        def record() -> None:
            before = state()
            self.results = function(*positional, **named)
            if state() != before:
                raise TypeError(
                    "jit: the function assigns to a global, an attribute or an item of an argument, which a replay "
                    "would not do. Return the new value, or write into the array, as `w -= step` and `w[...] = x` do."
                )

        _state.is_recording = True
        try:
            self.graph = _core.Graph(stream._queue, record)
        except ValueError as error:
            if "records a graph" in str(error):
                error.add_note(
                    "Under jit, nothing can wait for the device: not a number or an `if` of an array, nor a mask or "
                    "another length that depends on data. `where` chooses with no wait."
                )
            raise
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
        return _rebuilt(self.results, lambda x: passed[id(x)] if id(x) in passed else call.give(_core.np.copy(x)))


def jit(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Decorates a function of arrays, so that its launches are recorded once and then replayed as one graph.

    It is recorded anew for other shapes or types of its arrays, and for other values of its other arguments and of its
    globals. So pass a number that changes as an array. It may write to its arguments, but cannot read a value on the
    host, make an array whose length depends on data, or draw random numbers. Its Python code runs only while recording.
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
            key = call.stream, signature, _identities(_bound_values(_bindings(function, (positional, named))))
            recording = recordings.pop(key, None) or _Recording(function, call.stream, (positional, named), arrays)
            recordings[key] = recording
            if len(recordings) > _MOST_RECORDINGS:
                recordings.popitem(last=False)
            return recording.replay(call, operands, arrays)

    return replayed
