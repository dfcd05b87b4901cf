"""Work on each element by itself."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

import anywarp

from . import _core, _ufuncs
from ._array import AnyArray, Array, Shape
from ._call import Call, columns_of
from ._device import Device, DeviceLike
from ._dtypes import FLOAT32, FLOAT64, DType, as_dtype, bits_of
from ._tracing import Argument, Element, Operator, dtypes_of, trace
from ._value import Value, dtype_of, is_weak, value_of

NUMBERS = (int, float, complex, np.generic)


def argument_for(number: Any, device: Device) -> Argument:
    dtype, weak = dtype_of(number), is_weak(number)
    if weak and dtype.kind in "fc" and not device.info.capabilities.float64:
        dtype = FLOAT32 if dtype == FLOAT64 else np.dtype(np.complex64)
    return Argument(dtype, weak)


def common_shape(arrays: Sequence[Array]) -> Shape:
    shapes = {array._shape for array in arrays}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)


class Elementwise:
    """A function of numbers that runs on arrays as one kernel. `elementwise` makes it."""

    def __init__(self, function: Operator) -> None:
        self._function = function
        self._traces: dict[Any, tuple[_core.Function, Element]] = {}

    def __call__(self, *inputs: AnyArray, out: AnyArray = None, device: DeviceLike = None) -> AnyArray:
        if out is None and any(isinstance(operand, Value) for operand in inputs):
            return self._function(*inputs)
        targets = () if out is None else out if isinstance(out, tuple) else (out,)
        call = Call(device, *targets, *inputs)
        if not targets:
            results, element = self._run(call, inputs)
            return tuple(map(call.give, results)) if isinstance(element, tuple) else call.give(results[0])
        written = [call.target("out", target) for target in targets]
        self._run(call, inputs, written)
        for target, array in zip(targets, written):
            call.write_back(target, array)
        return out

    def _bind(
        self, call: Call, inputs: Sequence[AnyArray], result: Element | None = None
    ) -> tuple[_core.Function, Element, list[Array]]:
        """The function with these numbers in it, the type that it gives, and the arrays that it reads."""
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
                parameters.append(arrays[-1]._dtype)
        key = (*map(id, map(type, parameters)), *parameters, result is None, result)
        if key not in self._traces:
            self._traces[key] = trace(self._function, parameters, result)
        function, element = self._traces[key]
        return function.with_arguments(bits) if bits else function, element, arrays

    def _run(
        self, call: Call, inputs: Sequence[AnyArray], outputs: Sequence[Array] = ()
    ) -> tuple[list[Array], Element]:
        function, element, arrays = self._bind(call, inputs, tuple(out._dtype for out in outputs) or None)
        if outputs:
            arrays = [array._copy_on(call.stream) if _clashes(array, outputs) else array for array in arrays]
        else:
            shape = common_shape(arrays)
            outputs = [call.empty(shape, dtype) for dtype in dtypes_of(element)]
        _core.transform(call.queue, columns_of(arrays), columns_of(outputs), function)
        return list(outputs), element


def may_overlap(first: Array, second: Array) -> bool:
    mine, theirs = first._memory.owner, second._memory.owner
    if isinstance(mine, np.ndarray) and isinstance(theirs, np.ndarray):
        return np.may_share_memory(mine, theirs)
    return first._memory is second._memory


def _clashes(array: Array, outputs: Sequence[Array]) -> bool:
    """Whether writing the outputs could change an element of the array before it is read."""
    return any(may_overlap(array, out) and _place(array) != _place(out) for out in outputs)


def _place(array: Array) -> tuple[Any, ...]:
    return id(array._memory.owner), array._view.offset, array.shape, array.strides, array.dtype.itemsize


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


@functools.cache
def _ufunc(ufunc: np.ufunc, loop: tuple[DType, ...]) -> Elementwise:
    return Elementwise(lambda *operands: _ufuncs.compute(ufunc, operands, loop))


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
    """`Array.__array_ufunc__`."""
    if method in ("reduce", "accumulate"):
        options.setdefault("axis", 0)
        return (anywarp.reduce if method == "reduce" else anywarp.scan)(ufunc, *inputs, **options)
    (out,) = options.pop("out", (None,))
    if method != "__call__" or options or any(isinstance(operand, Value) for operand in inputs):
        return NotImplemented
    if ufunc is np.matmul:
        product = anywarp.matmul(*inputs)
        return product if out is None else _copied(product, out=out)

    call = Call(None, *inputs, out)
    operands: list[Any] = [operand if isinstance(operand, NUMBERS) else call.take(operand) for operand in inputs]
    kinds = [type(x) if is_weak(x) else x.dtype if isinstance(x, Array) else dtype_of(x) for x in operands]
    loop = _ufuncs.loop_for(ufunc, kinds, operands)
    _ufuncs.require_exponent(ufunc, operands, loop)
    if out is not None and not _ufuncs.may_store(loop[-1], as_dtype(out.dtype)):
        raise TypeError(f"{ufunc.__name__}: an output of {out.dtype} cannot take a result of {loop[-1]}")
    # Numbers are converted here, since the device may lack doubles.
    operands = [np.asarray(x, dtype)[()] if isinstance(x, NUMBERS) else x for x, dtype in zip(operands, loop)]
    return _ufunc(ufunc, loop)(*operands, out=out)


_copied = Elementwise(lambda x: x)
_where = Elementwise(_ufuncs.where)


def convert(call: Call, array: AnyArray, dtype: DType) -> Array:
    """A new contiguous array, which a call may give."""
    source = call.take(array)
    return _copied._run(call, [source], [call.empty(source._shape, dtype)])[0][0]


def astype(x: AnyArray, dtype: Any, /, *, copy: bool = True, device: DeviceLike = None) -> AnyArray:
    """Converts to a type. Floats become integers by truncation: they saturate, and NaN gives 0."""
    wanted, call = as_dtype(dtype), Call(device, x)
    if not copy and hasattr(x, "dtype") and as_dtype(x.dtype) == wanted:
        return x
    return call.give(convert(call, x, wanted))


def copyto(dst: AnyArray, src: AnyArray, *, device: DeviceLike = None) -> None:
    """Copies into an array, with broadcasting and conversion."""
    _copied(np.asarray(src, as_dtype(dst.dtype))[()] if isinstance(src, NUMBERS) else src, out=dst, device=device)


def where(condition: AnyArray, x: AnyArray, y: AnyArray, /, *, device: DeviceLike = None) -> AnyArray:
    """`x if condition else y`, on arrays or on traced values."""
    return _where(condition, x, y, device=device)


_clips = {
    (True, True): Elementwise(_ufuncs.clip),
    (True, False): Elementwise(np.maximum),
    (False, True): Elementwise(np.minimum),
    (False, False): Elementwise(value_of),
}


def clip(a: AnyArray, min: AnyArray = None, max: AnyArray = None, *, device: DeviceLike = None) -> AnyArray:
    """Limits each element. Either limit may be None."""
    if hasattr(a, "dtype") and as_dtype(a.dtype).kind in "iu":  # A limit past the type's own limits nothing.
        limits = np.iinfo(as_dtype(a.dtype))
        min = None if type(min) is int and min <= limits.min else min
        max = None if type(max) is int and max >= limits.max else max
    return _clips[min is not None, max is not None](a, *(x for x in (min, max) if x is not None), device=device)
