"""Python functions as operators of the built-in ops."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._array import Array
from ._call import is_zip
from ._dtypes import BOOL, STORED, TRACED, DType, bits_of
from ._value import Passed, Value, blocks, converted, value_of

#: The type of an array's elements, or of a zip's.
Element: TypeAlias = DType | tuple[DType, ...]
Operator: TypeAlias = Callable[..., Any]


class Argument(NamedTuple):
    """The type of a number that is passed at each launch."""

    dtype: DType
    weak: bool

    def value(self, nodes: Sequence[_core.Node]) -> Value:
        """What the function sees, given the scalars that are passed."""
        return Passed(nodes, self.dtype) if self.weak and self.dtype.kind in "iu" else converted(nodes, *self)


def types_to_fit(parameters: Sequence[Any]) -> list[tuple[int, DType]]:
    """After a trace, each type that a Python integer was converted to, with the position of that parameter."""
    passed = [(position, value) for position, value in enumerate(parameters) if isinstance(value, Passed)]
    return [(position, dtype) for position, value in passed for dtype in sorted(value.taken_as, key=str)]


def require_fit(arguments: Sequence[Any], types: Sequence[tuple[int, DType]]) -> None:
    """Raises OverflowError, as NumPy does, where an argument is outside a type from `types_to_fit`."""
    for position, dtype in types:
        np.asarray(arguments[position], dtype)


@contextlib.contextmanager
def fresh_trace() -> Iterator[None]:
    outer, blocks.open, blocks.last_branch = blocks.open, [], None
    try:
        yield
        if blocks.open:
            raise TypeError("a traced loop was left by `break` or `return`: use lang.break_loop() or lang.stop()")
    finally:
        blocks.open = outer


def element_of(operand: Any, parts: Sequence[Array]) -> Element:
    return tuple(part.dtype for part in parts) if is_zip(operand) else parts[0].dtype


def dtypes_of(element: Element) -> tuple[DType, ...]:
    return element if isinstance(element, tuple) else (element,)


def scalars_of(element: Element) -> list[_core.DType]:
    return [scalar for dtype in dtypes_of(element) for scalar in STORED[dtype]]


def unpack(element: Element, nodes: Iterator[_core.Node]) -> Any:
    if isinstance(element, tuple):
        return tuple(unpack(dtype, nodes) for dtype in element)
    return converted([next(nodes) for _ in STORED[element]], element)


def values_of(result: Any, element: Element | None = None) -> list[Value]:
    """What a function returned, converted if a type is given."""
    parts = result if isinstance(result, tuple) else (result,)
    if element is None:
        return [value_of(part) for part in parts]
    if len(parts) != len(dtypes_of(element)):
        raise TypeError(f"expected a function that gives {len(dtypes_of(element))} values, but it gave {len(parts)}")
    return [value_of(part, dtype) for part, dtype in zip(parts, dtypes_of(element))]


def pack(values: Sequence[Value]) -> list[_core.Node]:
    return [node for value in values for node in value._stored]


def trace(
    function: Operator, parameters: Sequence[Element | Argument], result: Element | None = None
) -> tuple[_core.Function, Element]:
    """Calls a function on an element of each type. It gives the trace, and the type of what the function returned."""
    returned: list[Element] = []

    def body(scalars: Sequence[_core.Node]) -> list[_core.Node]:
        nodes = iter(scalars)
        with fresh_trace():
            output = function(*(_bind(p) if isinstance(p, Argument) else unpack(p, nodes) for p in parameters))
        values = values_of(output, result)
        returned.append(tuple(value.dtype for value in values) if isinstance(output, tuple) else values[0].dtype)
        return pack(values)

    inputs = [scalar for p in parameters if not isinstance(p, Argument) for scalar in scalars_of(p)]
    return _core.trace(inputs, body), returned[0]


def _bind(argument: Argument) -> Value:
    return argument.value([_core.bind_argument(scalar, 0) for scalar in STORED[argument.dtype]])


def trace_test(function: Operator | None, *parameters: Element) -> _core.Function:
    """Of a predicate, if there is one."""
    return _core.Function() if function is None else trace(function, parameters, BOOL)[0]


_BUILTINS: dict[Any, _core.Builtin] = {
    np.add: _core.Builtin.plus,
    np.multiply: _core.Builtin.multiplies,
    np.minimum: _core.Builtin.minimum,
    np.maximum: _core.Builtin.maximum,
}
# What these ufuncs come to on truth values.
_ON_TRUTHS: dict[Any, _core.Builtin] = {
    **dict.fromkeys([np.logical_or, np.bitwise_or, np.add, np.maximum], _core.Builtin.maximum),
    **dict.fromkeys([np.logical_and, np.bitwise_and, np.multiply, np.minimum], _core.Builtin.minimum),
}
_known: dict[tuple[Operator, Element], _core.Monoid] = {}


def plain_operator(op: Operator) -> Operator:
    """NumPy's ufunc in the place of this package's."""
    return getattr(op, "_on_host", None) or op


def monoid(op: Operator, element: Element, identity: Any = None) -> _core.Monoid:
    """An associative operator. A ufunc works field by field, and knows its identity."""
    op = plain_operator(op)
    if not isinstance(op, np.ufunc):
        if identity is None:
            raise TypeError("an operator that is no ufunc needs an identity")
        return _traced_monoid(op, element, identity if isinstance(identity, tuple) else (identity,))
    if identity is not None:
        raise TypeError(f"{op.__name__} has its own identity, and an identity is no initial value")
    return _known.get((op, element)) or _known.setdefault((op, element), _ufunc_monoid(op, element))


def _traced_monoid(op: Operator, element: Element, identities: Sequence[Any]) -> _core.Monoid:
    dtypes = dtypes_of(element)
    if len(identities) != len(dtypes):
        raise ValueError(f"expected an identity of {len(dtypes)} numbers, but got {len(identities)}")
    bits = [word for identity, dtype in zip(identities, dtypes) for word in bits_of(identity, dtype)]
    return _core.Monoid.traced(trace(op, [element, element], element)[0], scalars_of(element), bits)


def _ufunc_monoid(op: np.ufunc, element: Element) -> _core.Monoid:
    dtypes = dtypes_of(element)
    unfit = "b" if op is np.add else "bc"
    scalars = [scalar for dtype in dtypes for scalar in TRACED[dtype]]
    if op in _ON_TRUTHS and set(dtypes) == {BOOL}:
        return _core.Monoid.builtin(_ON_TRUTHS[op], scalars)
    if op in _BUILTINS and not any(dtype.kind in unfit for dtype in dtypes):
        return _core.Monoid.builtin(_BUILTINS[op], scalars)
    identity = op.identity
    if identity is None:
        raise TypeError(f"numpy.{op.__name__} is no associative operator with an identity on {element}")
    fieldwise = (lambda x, y: tuple(map(op, x, y))) if isinstance(element, tuple) else op
    return _traced_monoid(fieldwise, element, [np.asarray(identity).astype(dtype) for dtype in dtypes])
