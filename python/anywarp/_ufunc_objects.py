"""Ufuncs of arrays. The library takes the plain calls on Arrays itself, and all others come here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import anywarp

from . import _core, _folds, _ufuncs
from ._array import AnyArray, Array
from ._call import NUMBERS, Call
from ._device import DeviceLike
from ._dtypes import as_dtype, may_cast
from ._elementwise import stored_in
from ._value import BlockValue, Value

_PRODUCTS = ("matmul", "vecdot", "matvec", "vecmat")


class ufunc(_core.UfuncBase):
    """A function of each element, as NumPy's of the same name. It takes arrays, numbers and traced values."""

    def __init__(self, name: str) -> None:
        self.__name__ = name
        self._parts = _ufuncs.parts_of(self)
        found = getattr(np, name, None)
        self._on_host = found if isinstance(found, np.ufunc) else None
        self.nin, self.nout = _core.arity(self._parts[0]), len(self._parts)
        super().__init__(*(self._parts if self.nout == 1 else ()))

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return ufunc, (self.__name__,)

    def _call(self, operands: Sequence[Any], options: dict[str, Any]) -> Any:
        if not self.nin <= len(operands) <= self.nin + self.nout:
            raise TypeError(f"{self.__name__} takes {self.nin} operands, but got {len(operands)}")
        inputs, outputs = operands[: self.nin], tuple(operands[self.nin :])
        if any(isinstance(operand, Value | BlockValue) for operand in inputs):
            return _ufuncs.apply(self, inputs)
        if self._on_host and not options and all(isinstance(operand, NUMBERS) for operand in operands):
            return self._on_host(*operands)
        if unknown := options.keys() - {"out", "where", "dtype", "casting", "device"}:
            raise TypeError(f"{self.__name__} takes no argument {unknown.pop()!r}")
        return self._run(inputs, **options, out=outputs) if outputs else self._run(inputs, **options)

    def _run(
        self,
        inputs: Sequence[Any],
        out: Any = None,
        where: AnyArray = True,
        dtype: Any = None,
        casting: str = "same_kind",
        device: DeviceLike = None,
    ) -> Any:
        outputs = out if isinstance(out, tuple) else (out,) * (self.nout if out is None else 1)
        if len(outputs) != self.nout:
            raise ValueError(f"{self.__name__} has {self.nout} outputs, but got {len(outputs)}")
        call = Call(device, *outputs, *inputs)
        wanted = None if dtype is None else as_dtype(dtype)
        operands = [_operand(call, x, wanted) for x in inputs]
        if not any(isinstance(operand, Array) for operand in operands):
            operands[0] = call.take(inputs[0], wanted)
        targets = [None if output is None else call.target("out", output) for output in outputs]
        with call.stream:
            if self.nout == 1 and targets[0] is not None and where is True and casting == "same_kind":
                _core.apply_into(self._parts[0], operands, targets[0])
            else:
                values = [_core.apply(part, operands) for part in self._parts]
                _store_all(targets, values, where, casting)
        results = []
        for number, (output, target) in enumerate(zip(outputs, targets)):
            if target is not None:
                call.write_back(output, target)
            results.append(call.give(values[number]) if target is None else output)
        return results[0] if self.nout == 1 else tuple(results)

    def _binary(self, method: str) -> _core.Ufunc:
        if (self.nin, self.nout) != (2, 1):
            raise ValueError(f"{method} is for ufuncs of two operands and one result, which {self.__name__} is not")
        return self._parts[0]

    def reduce(
        self,
        array: AnyArray,
        axis: _folds.Axes = 0,
        dtype: Any = None,
        out: AnyArray = None,
        keepdims: bool = False,
        initial: Any = None,
        where: AnyArray = True,
    ) -> AnyArray:
        """As NumPy's, for a ufunc that is associative and commutes."""
        return _folds.reduce_ufunc(self._binary("reduce"), array, axis, dtype, _only(out), keepdims, initial, where)

    def accumulate(self, array: AnyArray, axis: int | None = 0, dtype: Any = None, out: AnyArray = None) -> AnyArray:
        """As NumPy's, for the same ufuncs as `reduce`."""
        self._binary("accumulate")
        if axis is None and np.ndim(array) != 1:
            raise ValueError(f"accumulate: expected one axis, but the array has {np.ndim(array)}")
        return stored_in(_only(out), _folds.scan(self, array, axis, dtype), casting="unsafe")

    def outer(self, a: AnyArray, b: AnyArray, /, **options: Any) -> AnyArray:
        """The result for every pair of an element of `a` and one of `b`."""
        self._binary("outer")
        a = a if hasattr(a, "shape") else np.asarray(a)
        return self(a[(..., *[None] * np.ndim(b))], b, **options)

    def at(self, a: AnyArray, indices: Any, b: AnyArray, /) -> None:
        """Combines `b` into `a[indices]` each time that an element is named. The order is any."""
        call = Call(None, a, b)
        target = call.target("a", a)
        with call.stream:
            _core.apply_at(self._binary("at"), target, indices, _operand(call, b, None))
        call.write_back(a, target)


def _store_all(targets: Sequence[Array | None], values: Sequence[Array], where: AnyArray, casting: str) -> None:
    """If one output is refused, none is written."""
    pairs = [(target, value) for target, value in zip(targets, values) if target is not None]
    for target, value in pairs:
        if not may_cast(value.dtype, target.dtype, casting):
            raise TypeError(f"a result of {value.dtype} is not stored in {target.dtype} without an astype")
    for target, value in pairs:
        target[...] = value if where is True else anywarp.where(where, value, target)


def _only(out: Any) -> AnyArray:
    return out[0] if isinstance(out, tuple) else out


def _operand(call: Call, given: AnyArray, dtype: Any) -> Any:
    """Numbers stay on the host, since the device may lack their type."""
    if isinstance(given, np.ndarray) and given.ndim == 0 and given.dtype.kind != "O":
        given = given[()]
    if isinstance(given, NUMBERS):
        return given if dtype is None else dtype.type(given)
    return call.take(given, dtype)


def _takes_over(operand: Any) -> bool:
    """Whether it is an array of a library that wraps others' arrays, and so must run the ufunc itself."""
    return hasattr(type(operand), "__array_ufunc__") and not hasattr(operand, "__dlpack__")


def call_numpy_ufunc(given: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
    """`Array.__array_ufunc__`."""
    if any(map(_takes_over, inputs)):
        return NotImplemented
    if given.__name__ in _PRODUCTS and method == "__call__":
        out = _only(options.pop("out", None))
        return stored_in(out, getattr(anywarp, given.__name__)(*inputs, **options))
    ours = _core.known_ufuncs.get(given) or _core.known_ufuncs.setdefault(given, ufunc(given.__name__))
    return getattr(ours, method)(*inputs, **options) if hasattr(ours, method) else NotImplemented
