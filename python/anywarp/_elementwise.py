"""Work on each element by itself."""

import functools
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import anywarp

from . import _core, _ufuncs
from ._array import AnyArray, Array, Shape
from ._call import Call, columns_of, to_numpy
from ._device import Device, DeviceLike
from ._dtypes import FLOAT32, FLOAT64, DType, as_dtype, as_scalar, bits_of, may_cast
from ._tracing import Argument, Element, Operator, dtypes_of, require_fit, trace, types_to_fit
from ._value import Value, dtype_of, is_weak, require_storable, value_of

NUMBERS = (int, float, complex, np.generic)


def argument_for(number: Any, device: Device) -> Argument:
    dtype, weak = dtype_of(number), is_weak(number)
    if weak and dtype.kind in "fc" and not device.info.capabilities.float64:
        dtype = FLOAT32 if dtype == FLOAT64 else np.dtype(np.complex64)
    return Argument(dtype, weak)


def common_shape(arrays: Sequence[Array]) -> Shape:
    shapes = {array._shape for array in arrays}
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
                parameters.append(arrays[-1]._dtype)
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
        function, element, arrays = self._bind(call, inputs, tuple(out._dtype for out in outputs) or None, same_kind)
        if outputs:
            arrays = [array._copy_on(call.stream) if _clashes(array, outputs) else array for array in arrays]
        else:
            shape = common_shape(arrays)
            outputs = [_empty_in_order_of(call, arrays, shape, dtype) for dtype in dtypes_of(element)]
        _core.transform(call.queue, columns_of(arrays), columns_of(outputs), function)
        return list(outputs), element


def _empty_in_order_of(call: Call, arrays: Sequence[Array], shape: Shape, dtype: DType) -> Array:
    """As in NumPy, a result is column-major if the operands of its shape are, so that nothing is transposed."""
    whole = [array.strides for array in arrays if array._shape == shape] if len(shape) > 1 else []
    if whole and all(all(0 < abs(inner) < abs(outer) for inner, outer in pairwise(each)) for each in whole):
        return call.empty(shape[::-1], dtype).T
    return call.empty(shape, dtype)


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
def _ufunc(parts: tuple[_core.Ufunc, ...], *loops: tuple[DType, ...]) -> Elementwise:
    def compute(*operands: Any) -> Any:
        results = tuple(_ufuncs.compute(part, operands, loop) for part, loop in zip(parts, loops))
        return results if len(results) > 1 else results[0]

    return Elementwise(compute)


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
    """`Array.__array_ufunc__`."""
    if method in ("reduce", "accumulate"):
        options.setdefault("axis", 0)
        if method == "accumulate" and options["axis"] is None and np.ndim(inputs[0]) != 1:
            raise ValueError(f"accumulate: expected one axis, but the array has {np.ndim(inputs[0])}")
        return (anywarp.reduce if method == "reduce" else anywarp.scan)(ufunc, *inputs, **options)
    out = options.pop("out", None)
    if method != "__call__" or options or any(isinstance(operand, Value) for operand in inputs):
        return NotImplemented
    if out is not None and len(out) == 1:
        (out,) = out
    if ufunc is np.matmul:
        product = anywarp.matmul(*inputs)
        if out is not None and np.shape(out) != product.shape:
            raise ValueError(f"matmul: expected an output of shape {product.shape}, but got {np.shape(out)}")
        return product if out is None else _copied(product, out=out)

    call = Call(None, *inputs, out)
    operands: list[Any] = [operand if isinstance(operand, NUMBERS) else call.take(operand) for operand in inputs]
    kinds = [type(x) if is_weak(x) else x.dtype if isinstance(x, Array) else dtype_of(x) for x in operands]
    parts = _ufuncs.parts_of(ufunc)
    loops = [_ufuncs.loop_for(part, operands, kinds) for part in parts]
    # Numbers are converted here, since the device may lack doubles.
    operands = [as_scalar(x, dtype) if isinstance(x, NUMBERS) else x for x, dtype in zip(operands, loops[0])]
    return _ufunc(parts, *loops)(*operands, out=out)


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
    result = convert(call, x, wanted)
    return result if type(x) is Array else call.give(result)


def assign(dst: AnyArray, src: AnyArray, device: DeviceLike = None) -> None:
    """`dst[...] = src`."""
    call = Call(device, dst, src)
    target = call.target("the destination", dst)
    if isinstance(src, NUMBERS):
        source = as_scalar(src, target._dtype)
    else:
        source = call.take(src if hasattr(src, "__dlpack__") else to_numpy(src, target._dtype))
        extra = source.ndim - target.ndim
        if extra > 0 and source.shape[:extra] == (1,) * extra:
            source = source.reshape(source.shape[extra:])
    _copied._run(call, [source], [target])
    call.write_back(dst, target)


def copyto(dst: AnyArray, src: AnyArray, casting: str = "same_kind", *, device: DeviceLike = None) -> None:
    """As `numpy.copyto`: it broadcasts, and converts as far as `casting` allows."""
    weak = is_weak(src)
    if not weak and not hasattr(src, "dtype"):
        src = to_numpy(src)
    source = np.dtype(type(src)) if weak else as_dtype(src.dtype.name if type(src) is np.ndarray else src.dtype)
    if hasattr(dst, "dtype") and not may_cast(source, as_dtype(dst.dtype), casting, weak):
        raise TypeError(f"copyto: {casting!r} allows no cast from {source} to {dst.dtype}: pass casting='unsafe'")
    assign(dst, np.float64(src) if type(src) is float else src, device)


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
    a = a if isinstance(a, NUMBERS) or hasattr(a, "__dlpack__") or isinstance(a, Value) else to_numpy(a)
    if hasattr(a, "dtype"):
        min, max = _ufuncs.binding_limits(as_dtype(a.dtype), min, max)
    return _clips[min is not None, max is not None](a, *(x for x in (min, max) if x is not None), device=device)
