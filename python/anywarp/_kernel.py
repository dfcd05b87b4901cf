"""Kernels that are traced from Python functions."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, overload

from . import _core
from ._aliases import take_together
from ._array import Array, as_shape
from ._call import NUMBERS, Call
from ._device import Device, DeviceLike
from ._dtypes import FLOAT32, STORED, DType, bits_of, require_real
from ._elementwise import argument_for
from ._matrix_parameters import InMatrix, OutMatrix
from ._span import Span, declare_array, pass_array
from ._tracing import Argument, fresh_trace, require_fit, types_to_fit

Extent: TypeAlias = int | Sequence[int]


class _ArrayType(NamedTuple):
    dtype: DType
    ndim: int
    is_dense: bool


class _MatrixType(NamedTuple):
    dtype: DType
    kind: type[InMatrix | OutMatrix]


_Type: TypeAlias = _ArrayType | _MatrixType | Argument


class _Variant(NamedTuple):
    """A kernel for one mix of types."""

    native: _core.Kernel
    #: For each argument, whether the kernel writes to it.
    written: list[bool]
    #: The types that its Python integers must fit.
    to_fit: list[tuple[int, DType]]


class _Surveyed(Exception):
    """Ends a trace that was only to find what the kernel writes."""


def three_axes(name: str, given: Any) -> tuple[int, int, int]:
    extents = as_shape(given)
    if not 1 <= len(extents) <= 3:
        raise ValueError(f"expected one to three axes of {name}, but got {len(extents)}")
    x, y, z = (*extents, 1, 1)[:3]
    return x, y, z


def _matrix_parameters(function: Callable[..., None]) -> dict[int, type[InMatrix | OutMatrix]]:
    """The parameters that are annotated as matrices, by position. An annotation may be left as its text."""
    found: dict[int, type[InMatrix | OutMatrix]] = {}
    for number, parameter in enumerate(inspect.signature(function).parameters.values()):
        given = parameter.annotation
        for kind in InMatrix, OutMatrix:
            if given is kind or (isinstance(given, str) and given.rpartition(".")[2] == kind.__name__):
                if parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                    raise TypeError(f"each matrix needs a positional parameter of its own, but got `{parameter}`")
                found[number] = kind
    return found


class Kernel:
    """A function that runs in every thread of a grid. `kernel` makes it."""

    def __init__(
        self, function: Callable[..., None], block: Extent, fuse_multiply_add: bool, bounds_checks: bool, tf32: bool
    ) -> None:
        self._function = function
        self._matrices = _matrix_parameters(function)
        self._tf32 = tf32
        self._block = three_axes("threads in a block", block)
        self._options = self._block, getattr(function, "__name__", "kernel"), fuse_multiply_add, bounds_checks
        self._surveyor = _core.Kernel(*self._options)
        self._variants: dict[Any, _Variant] = {}
        functools.update_wrapper(self, function)

    def __call__(
        self, *arguments: Any, threads: Extent | None = None, blocks: Extent | None = None, device: DeviceLike = None
    ) -> None:
        """Queues a launch of so many `blocks` or `threads`, along x, y and z.

        Exactly those threads run, unless the kernel has barriers or collectives, which need whole blocks.
        Arguments are arrays and numbers. What the kernel writes to an array on the host is there when this returns.
        """
        if (threads is None) == (blocks is None):
            raise TypeError("a launch takes either threads= or blocks=")
        grid = three_axes("blocks", blocks) if blocks is not None else three_axes("threads", threads)
        call = Call(device, *arguments)
        operands = [x for x in arguments if not isinstance(x, NUMBERS)]
        taken = dict(zip(map(id, operands), take_together(call, operands)))
        types = tuple(self._type_of(at, taken.get(id(x), x), call.stream.device) for at, x in enumerate(arguments))
        variant = self._variant(call, types)
        require_fit(arguments, variant.to_fit)
        targets = {id(x): (number, x) for number, x in enumerate(arguments) if variant.written[number]}
        for number, operand in targets.values():
            call.require_writable(f"argument {number + 1}", operand, taken[id(operand)])

        # The layouts of arrays come last, so that the library's messages count the arguments as the caller does.
        passed: list[Any] = []
        layouts: list[int] = []
        for operand, type, written in zip(arguments, types, variant.written):
            if isinstance(type, Argument):
                passed += bits_of(operand, type.dtype)
            elif isinstance(type, _MatrixType):
                passed.append((taken[id(operand)]._view, written, True))
            else:
                view, layout = pass_array(taken[id(operand)])
                passed.append((view, written, False))
                layouts += layout
        body = functools.partial(self._trace, types, variant.written)
        variant.native.launch(call.queue, body, grid, blocks is None, passed + layouts)
        for key, (_, operand) in targets.items():
            call.write_back(operand, taken[key])

    def _type_of(self, number: int, operand: Any, device: Device) -> _Type:
        if number in self._matrices:
            if not isinstance(operand, Array):
                raise TypeError(f"argument {number + 1} is a matrix, so it must be an array, but it is {operand!r}")
            return _MatrixType(operand.dtype, self._matrices[number])
        if isinstance(operand, Array):
            return _ArrayType(operand.dtype, operand.ndim, operand._is_contiguous)
        return argument_for(operand, device)

    def _variant(self, call: Call, types: tuple[_Type, ...]) -> _Variant:
        key = call.stream.device, types, tuple(map(type, types))
        if key not in self._variants:

            def survey() -> None:
                raise _Surveyed(*self._trace(types, [True] * len(types)))

            try:
                self._surveyor.launch(call.queue, survey, (1, 1, 1), False, [])
            except _Surveyed as surveyed:
                self._variants[key] = _Variant(_core.Kernel(*self._options), *surveyed.args)
        return self._variants[key]

    def _declare(self, number: int, type: _Type, writable: bool) -> Any:
        """For an array, it gives the memory alone."""
        scalars = STORED[type.dtype]
        if isinstance(type, _ArrayType):
            return _core.Region.parameter(scalars, writable, type.is_dense)
        if isinstance(type, Argument):
            return type.value([_core.declare_parameter(scalar) for scalar in scalars])
        require_real(f"the matrix that is argument {number + 1}", type.dtype)
        rounds = self._tf32 and type == (FLOAT32, InMatrix)
        return type.kind(_core.Matrix.parameter(scalars[0], type.kind is OutMatrix, rounds), type.dtype)

    def _trace(self, types: Sequence[_Type], writable: Sequence[bool]) -> tuple[list[bool], list[tuple[int, DType]]]:
        """Gives what was written to, and the types that Python integers were converted to."""
        with fresh_trace():
            declared = [self._declare(number, *each) for number, each in enumerate(zip(types, writable))]
            parameters = [
                declare_array(x, *type) if isinstance(type, _ArrayType) else x for x, type in zip(declared, types)
            ]
            if self._function(*parameters) is not None:
                raise TypeError("a kernel returns nothing: it writes to an array that it is given")
        written = [x._written if isinstance(x, Span) else isinstance(x, OutMatrix) for x in parameters]
        return written, types_to_fit(parameters)


@overload
def kernel(
    function: Callable[..., None],
    /,
    *,
    block: Extent = 256,
    fuse_multiply_add: bool = False,
    bounds_checks: bool = True,
    tf32: bool = False,
) -> Kernel: ...
@overload
def kernel(
    *, block: Extent = 256, fuse_multiply_add: bool = False, bounds_checks: bool = True, tf32: bool = False
) -> Callable[[Callable[..., None]], Kernel]: ...
def kernel(
    function: Any = None,
    /,
    *,
    block: Extent = 256,
    fuse_multiply_add: bool = False,
    bounds_checks: bool = True,
    tf32: bool = False,
) -> Any:
    """Decorates a function that is written with `anywarp.lang`. `block` has one to three axes, and up to 1024 threads.

    It is traced for each device and each mix of types, and what it captures is compiled in at that moment.
    `fuse_multiply_add` is faster, but lets the last bit differ between devices. Without `bounds_checks`, an index
    outside its axis may damage any memory. `tf32` lets products round the tiles of float32, for tensor cores.
    """
    make = functools.partial(
        Kernel, block=block, fuse_multiply_add=fuse_multiply_add, bounds_checks=bounds_checks, tf32=tf32
    )
    return make if function is None else make(function)
