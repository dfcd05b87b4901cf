"""Work on each element by itself."""

import functools
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import anywarp

from . import _core, _ufuncs
from ._array import AnyArray, Array, Shape
from ._call import NUMBERS, Call, columns_of, invoke, to_numpy
from ._device import Device, DeviceLike
from ._dtypes import FLOAT32, FLOAT64, DType, as_dtype, as_scalar, bits_of, may_cast
from ._tracing import Argument, Element, Operator, dtypes_of, require_fit, trace, types_to_fit
from ._value import BlockValue, Value, dtype_of, is_weak, require_storable


def argument_for(number: Any, device: Device) -> Argument:
    dtype, weak = dtype_of(number), is_weak(number)
    if weak and dtype.kind in "fc" and not device.info.capabilities.float64:
        dtype = FLOAT32 if dtype == FLOAT64 else np.dtype(np.complex64)
    return Argument(dtype, weak)


def common_shape(arrays: Sequence[Array]) -> Shape:
    shapes = {array.shape for array in arrays}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)


class _Trace(NamedTuple):
    function: _core.Function
    #: The type of what it gives.
    element: Element
    #: The types that its Python integers must fit.
    to_fit: list[tuple[int, DType]]


class Elementwise:
    """A function of numbers that runs on arrays as one kernel. `elementwise` makes it."""

    def __init__(self, function: Operator) -> None:
        self._function = function
        self._traces: dict[Any, _Trace] = {}

    def __call__(self, *inputs: AnyArray, out: AnyArray = None, device: DeviceLike = None) -> AnyArray:
        if out is None and any(isinstance(operand, Value) for operand in inputs):
            return self._function(*inputs)
        targets = () if out is None else out if isinstance(out, tuple) else (out,)
        call = Call(device, *targets, *inputs)
        if not targets:
            results, element = self._run(call, inputs)
            return tuple(map(call.give, results)) if isinstance(element, tuple) else call.give(results[0])
        written = [call.target("out", target) for target in targets]
        self._run(call, inputs, written, same_kind=True)
        for target, array in zip(targets, written):
            call.write_back(target, array)
        return out

    def _bind(
        self, call: Call, inputs: Sequence[AnyArray], result: Element | None = None, same_kind: bool = False
    ) -> tuple[_core.Function, Element, list[Array]]:
        """The function with these numbers in it, the type that it gives, and the arrays that it reads.

        What it gives is converted to `result`. With `same_kind`, only as NumPy would for `out=`.
        """
        arrays: list[Array] = []
        bits: list[int] = []
        parameters: list[Element | Argument] = []
        for operand in inputs:
            if isinstance(operand, NUMBERS):
                argument = argument_for(operand, call.stream.device)
                parameters.append(argument)
                bits += bits_of(operand, argument.dtype)
            else:
                arrays.append(call.take(operand))
                parameters.append(arrays[-1].dtype)
        key = (*map(id, map(type, parameters)), *parameters, result is None, result, same_kind)
        if key not in self._traces:
            self._traces[key] = self._trace(parameters, result, same_kind)
        function, element, to_fit = self._traces[key]
        require_fit(inputs, to_fit)
        return function.with_arguments(bits) if bits else function, element, arrays

    def _trace(self, parameters: Sequence[Element | Argument], result: Element | None, same_kind: bool) -> _Trace:
        seen: list[Any] = []

        def body(*values: Any) -> Any:
            seen.extend(values)
            output = self._function(*values)
            if same_kind and result is not None:
                for part, dtype in zip(output if isinstance(output, tuple) else (output,), dtypes_of(result)):
                    require_storable("an output", part, dtype)
            return output

        function, element = trace(body, parameters, result)
        return _Trace(function, element, types_to_fit(seen))

    def _run(
        self, call: Call, inputs: Sequence[AnyArray], outputs: Sequence[Array] = (), same_kind: bool = False
    ) -> tuple[list[Array], Element]:
        function, element, arrays = self._bind(call, inputs, tuple(out.dtype for out in outputs) or None, same_kind)
        if outputs:
            arrays = [call.copy(array) if _clashes(array, outputs) else array for array in arrays]
        else:
            shape = common_shape(arrays)
            outputs = [_empty_in_order_of(call, arrays, shape, dtype) for dtype in dtypes_of(element)]
        _core.transform(call.queue, columns_of(arrays), columns_of(outputs), function)
        return list(outputs), element


def _empty_in_order_of(call: Call, arrays: Sequence[Array], shape: Shape, dtype: DType) -> Array:
    """As in NumPy, a result is column-major if the operands of its shape are, so that nothing is transposed."""
    whole = [array.strides for array in arrays if array.shape == shape] if len(shape) > 1 else []
    if whole and all(all(0 < abs(inner) < abs(outer) for inner, outer in pairwise(each)) for each in whole):
        return call.empty(shape[::-1], dtype).T
    return call.empty(shape, dtype)


def may_overlap(first: Array, second: Array) -> bool:
    mine, theirs = first._owner, second._owner
    if isinstance(mine, np.ndarray) and isinstance(theirs, np.ndarray):
        return np.may_share_memory(mine, theirs)
    return first._storage == second._storage


def _clashes(array: Array, outputs: Sequence[Array]) -> bool:
    """Whether writing the outputs could change an element of the array before it is read."""
    return any(may_overlap(array, out) and _place(array) != _place(out) for out in outputs)


def _place(array: Array) -> tuple[Any, ...]:
    return id(array._owner), array._offset, array.shape, array.strides, array.dtype.itemsize


def elementwise(function: Operator) -> Elementwise:
    """Decorates a function of numbers, so that it runs on arrays as `transform` does.

    It is traced once for each mix of types, and what it captures is compiled in at that moment.
    """
    return functools.update_wrapper(Elementwise(function), function)  # type: ignore[return-value]


def transform(function: Operator, *inputs: AnyArray, out: AnyArray = None, device: DeviceLike = None) -> AnyArray:
    """`function` of the inputs' elements, in one kernel. Inputs broadcast, and a tuple gives several results.

    The function is traced at every call. A captured number is a constant, and each new value compiles a kernel. So
    pass numbers that change as inputs.
    """
    return Elementwise(function)(*inputs, out=out, device=device)


def convert(call: Call, array: AnyArray, dtype: DType) -> Array:
    """A new array, which a call may give. Its axes lie in memory in the order that those of `array` do."""
    source = call.take(array)
    with call.stream:
        return _core.np.astype(source, dtype)


def astype(x: AnyArray, dtype: Any, /, *, copy: bool = True, device: DeviceLike = None) -> AnyArray:
    """Converts to a type. Floats become integers by truncation: they saturate, and NaN gives 0."""
    if device is not None and isinstance(x, Array):
        x = anywarp.asarray(x, device=device)  # The Array API has it move the array.
    wanted, call = as_dtype(dtype), Call(device, x)
    if not copy and hasattr(x, "dtype") and as_dtype(x.dtype) == wanted:
        return x
    result = convert(call, x, wanted)
    return result if type(x) is Array else call.give(result)


def as_value(value: AnyArray, target: Array) -> Any:
    """What is assigned to an array, as a number of its type or as an Array on its device."""
    if isinstance(value, np.ndarray) and value.ndim == 0 and value.dtype.kind != "O":
        return value[()]
    if isinstance(value, NUMBERS):
        return as_scalar(value, target.dtype)
    if isinstance(value, list | tuple):
        return anywarp.asarray(value, target.dtype, device=target.device)
    return Call(None, target).take(value if hasattr(value, "__dlpack__") else to_numpy(value, target.dtype))


def assign(dst: AnyArray, src: AnyArray, device: DeviceLike = None) -> None:
    """`dst[...] = src`."""
    call = Call(device, dst, src)
    target = call.target("the destination", dst)
    with call.stream:
        target[...] = src
    call.write_back(dst, target)


def stored_in(out: AnyArray, result: AnyArray, device: DeviceLike = None, casting: str = "same_kind") -> AnyArray:
    """The result, or else `out` with the result copied into it."""
    if out is None:
        return result
    if tuple(out.shape) != tuple(result.shape):
        raise ValueError(f"expected an output of shape {tuple(result.shape)}, but got {tuple(out.shape)}")
    copyto(out, result, casting, device=device)
    return out


def copyto(dst: AnyArray, src: AnyArray, casting: str = "same_kind", *, device: DeviceLike = None) -> None:
    """As `numpy.copyto`: it broadcasts, and converts as far as `casting` allows."""
    weak = is_weak(src)
    if not weak and not hasattr(src, "dtype"):
        src = to_numpy(src)
    source = np.dtype(type(src)) if weak else as_dtype(src.dtype.name if type(src) is np.ndarray else src.dtype)
    if hasattr(dst, "dtype") and not may_cast(source, as_dtype(dst.dtype), casting, weak):
        raise TypeError(f"copyto: {casting!r} allows no cast from {source} to {dst.dtype}: pass casting='unsafe'")
    assign(dst, np.float64(src) if type(src) is float else src, device)


_TRACED = Value, BlockValue


def where(condition: AnyArray, x: AnyArray = None, y: AnyArray = None, /, *, device: DeviceLike = None) -> AnyArray:
    """`x if condition else y`, on arrays or on traced values. With a condition alone, it is `nonzero`."""
    if x is None and y is None:
        return anywarp.nonzero(condition, device=device)
    if x is None or y is None:
        raise ValueError("where: expected both x and y, or neither")
    if isinstance(condition, _TRACED) or isinstance(x, _TRACED) or isinstance(y, _TRACED):
        return _ufuncs.where(condition, x, y)
    return invoke(_core.np.where, device, condition, x, y)


def clip(
    a: AnyArray,
    min: AnyArray = None,
    max: AnyArray = None,
    out: AnyArray = None,
    *,
    a_min: AnyArray = None,
    a_max: AnyArray = None,
    device: DeviceLike = None,
) -> AnyArray:
    """Limits each element. Either limit may be None. `a_min` and `a_max` are NumPy's older names for them."""
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise ValueError("clip: a limit was given under both of its names")
    min, max = min if a_min is None else a_min, max if a_max is None else a_max
    if isinstance(a, BlockValue) or isinstance(min, BlockValue) or isinstance(max, BlockValue):
        return anywarp._tiles.map_operands(_ufuncs.clip, (a, min, max), out)
    if isinstance(a, Value) or isinstance(min, Value) or isinstance(max, Value):
        return _ufuncs.clip(a, min, max)
    return stored_in(out, invoke(_core.np.clip, device, a, min, max), device)
