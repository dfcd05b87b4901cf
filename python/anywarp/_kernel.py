"""Kernels that are traced from Python functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, overload

from . import _core
from ._aliases import take_together
from ._array import Array, as_shape
from ._call import NUMBERS, Call
from ._device import Device, DeviceLike
from ._dtypes import STORED, DType, bits_of
from ._elementwise import argument_for
from ._span import Span, declare_array, pass_array
from ._tracing import Argument, fresh_trace, require_fit, types_to_fit
from ._value import Value

Extent: TypeAlias = int | Sequence[int]


class _ArrayType(NamedTuple):
    dtype: DType
    ndim: int
    is_dense: bool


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


class Kernel:
    """A function that runs in every thread of a grid. `kernel` makes it."""

    def __init__(
        self, function: Callable[..., None], block: Extent, fuse_multiply_add: bool, bounds_checks: bool
    ) -> None:
        self._function = function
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
        types = tuple(_type_of(taken.get(id(x), x), call.stream.device) for x in arguments)
        variant = self._variant(call, types)
        require_fit(arguments, variant.to_fit)
        targets = {id(x): (number, x) for number, x in enumerate(arguments) if variant.written[number]}
        for number, operand in targets.values():
            call.require_writable(f"argument {number + 1}", operand, taken[id(operand)])

        views, numbers = [], []
        for operand, type, written in zip(arguments, types, variant.written):
            if isinstance(type, Argument):
                numbers += bits_of(operand, type.dtype)
            else:
                view, layout = pass_array(taken[id(operand)])
                views.append((view, written))
                numbers += layout
        body = functools.partial(self._trace, types, variant.written)
        variant.native.launch(call.queue, body, grid, blocks is None, views, numbers)
        for key, (_, operand) in targets.items():
            call.write_back(operand, taken[key])

    def _variant(self, call: Call, types: tuple[_ArrayType | Argument, ...]) -> _Variant:
        key = call.stream.device, types, tuple(map(type, types))
        if key not in self._variants:

            def survey() -> None:
                raise _Surveyed(*self._trace(types, [True] * len(types)))

            try:
                self._surveyor.launch(call.queue, survey, (1, 1, 1), False, [], [])
            except _Surveyed as surveyed:
                self._variants[key] = _Variant(_core.Kernel(*self._options), *surveyed.args)
        return self._variants[key]

    def _trace(
        self, types: Sequence[_ArrayType | Argument], writable: Sequence[bool]
    ) -> tuple[list[bool], list[tuple[int, DType]]]:
        """Gives what was written to, and the types that Python integers were converted to."""
        with fresh_trace():
            regions = {
                number: _core.Region.parameter(STORED[type.dtype], writable[number], type.is_dense)
                for number, type in enumerate(types)
                if isinstance(type, _ArrayType)
            }
            parameters = [
                _declare(type) if isinstance(type, Argument) else declare_array(regions[number], *type)
                for number, type in enumerate(types)
            ]
            if self._function(*parameters) is not None:
                raise TypeError("a kernel returns nothing: it writes to an array that it is given")
        written = [isinstance(parameter, Span) and parameter._written for parameter in parameters]
        return written, types_to_fit(parameters)


def _declare(argument: Argument) -> Value:
    return argument.value([_core.declare_parameter(scalar) for scalar in STORED[argument.dtype]])


def _type_of(operand: Any, device: Device) -> _ArrayType | Argument:
    if isinstance(operand, Array):
        return _ArrayType(operand.dtype, operand.ndim, operand._is_contiguous)
    return argument_for(operand, device)


@overload
def kernel(
    function: Callable[..., None],
    /,
    *,
    block: Extent = 256,
    fuse_multiply_add: bool = False,
    bounds_checks: bool = True,
) -> Kernel: ...
@overload
def kernel(
    *, block: Extent = 256, fuse_multiply_add: bool = False, bounds_checks: bool = True
) -> Callable[[Callable[..., None]], Kernel]: ...
def kernel(
    function: Any = None, /, *, block: Extent = 256, fuse_multiply_add: bool = False, bounds_checks: bool = True
) -> Any:
    """Decorates a function that is written with `anywarp.lang`. `block` has one to three axes, and up to 1024 threads.

    It is traced for each device and each mix of types, and what it captures is compiled in at that moment.
    `fuse_multiply_add` is faster, but lets the last bit differ between devices. Without `bounds_checks`, an index
    outside its axis may damage any memory.
    """
    make = functools.partial(Kernel, block=block, fuse_multiply_add=fuse_multiply_add, bounds_checks=bounds_checks)
    return make if function is None else make(function)
