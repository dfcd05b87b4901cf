"""Kernels that are traced from Python functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, overload

from . import _core
from ._array import Array, as_shape
from ._call import Call
from ._device import Device, DeviceLike
from ._dtypes import INT64, STORED, DType, bits_of
from ._elementwise import NUMBERS, argument_for
from ._span import Span
from ._tracing import Argument, fresh_trace
from ._value import converted

Extent: TypeAlias = int | Sequence[int]


class _ArrayType(NamedTuple):
    dtype: DType
    ndim: int


class _Variant(NamedTuple):
    """A kernel for one mix of types."""

    native: _core.Kernel
    #: For each argument, whether the kernel writes to it.
    written: list[bool]


class _Surveyed(Exception):
    """Ends a trace that was only to find what the kernel writes."""


def three_axes(name: str, given: Extent) -> tuple[int, int, int]:
    extents = as_shape(given)
    if not 1 <= len(extents) <= 3:
        raise ValueError(f"expected one to three axes of {name}, but got {len(extents)}")
    x, y, z = (*extents, 1, 1)[:3]
    return x, y, z


class Kernel:
    """A function that runs in every thread of a grid. `kernel` makes it."""

    def __init__(self, function: Callable[..., None], block: Extent, fuse_multiply_add: bool) -> None:
        self._function = function
        self._block = three_axes("threads in a block", block)
        self._options = self._block, getattr(function, "__name__", "kernel"), fuse_multiply_add
        self._surveyor = _core.Kernel(*self._options)
        self._variants: dict[Any, _Variant] = {}
        functools.update_wrapper(self, function)

    def __call__(
        self, *arguments: Any, threads: Extent | None = None, blocks: Extent | None = None, device: DeviceLike = None
    ) -> None:
        """Queues a launch of so many `blocks`, or of enough for so many `threads`, along x, y and z.

        Arguments are arrays and numbers. What the kernel writes to an array on the host is there when this returns.
        """
        grid = self._grid(threads, blocks)
        call = Call(device, *arguments)
        # One array given twice must be one array on the device.
        taken = {id(x): call.take(x) for x in {id(x): x for x in arguments if not isinstance(x, NUMBERS)}.values()}
        types = tuple(_type_of(taken.get(id(x), x), call.stream.device) for x in arguments)
        variant = self._variant(call, types)
        targets = {id(x): (number, x) for number, x in enumerate(arguments) if variant.written[number]}
        for number, operand in targets.values():
            call.require_writable(f"argument {number + 1}", operand, taken[id(operand)])

        dense = {key: call.contiguous(array) for key, array in taken.items()}
        views, numbers = [], []
        for operand, type, written in zip(arguments, types, variant.written):
            if isinstance(type, Argument):
                numbers += bits_of(operand, type.dtype)
            else:
                views.append((dense[id(operand)]._view, written))
                numbers += dense[id(operand)]._shape
        variant.native.launch(call.queue, lambda: self._trace(types, variant.written), grid, views, numbers)
        for key, (_, operand) in targets.items():
            if dense[key] is not taken[key]:
                _core.copy(call.queue, dense[key]._view, taken[key]._view)
            call.write_back(operand, taken[key])

    def _grid(self, threads: Extent | None, blocks: Extent | None) -> Sequence[int]:
        if threads is not None and blocks is None:
            return [-(-count // size) for count, size in zip(three_axes("threads", threads), self._block)]
        if blocks is not None and threads is None:
            return three_axes("blocks", blocks)
        raise TypeError("a launch takes either threads= or blocks=")

    def _variant(self, call: Call, types: tuple[_ArrayType | Argument, ...]) -> _Variant:
        key = call.stream.device, types, tuple(map(type, types))
        if key not in self._variants:

            def survey() -> None:
                raise _Surveyed(self._trace(types, [True] * len(types)))

            try:
                self._surveyor.launch(call.queue, survey, (1, 1, 1), [], [])
            except _Surveyed as surveyed:
                self._variants[key] = _Variant(_core.Kernel(*self._options), *surveyed.args)
        return self._variants[key]

    def _trace(self, types: Sequence[_ArrayType | Argument], writable: Sequence[bool]) -> list[bool]:
        """Gives what was written to."""
        with fresh_trace():
            regions = {
                number: _core.Region.parameter(STORED[type.dtype], writable[number])
                for number, type in enumerate(types)
                if isinstance(type, _ArrayType)
            }
            parameters = [
                _declare(*type)
                if isinstance(type, Argument)
                else Span(regions[number], type.dtype, [_declare(INT64, True) for _ in range(type.ndim)])
                for number, type in enumerate(types)
            ]
            if self._function(*parameters) is not None:
                raise TypeError("a kernel returns nothing: it writes to an array that it is given")
        return [isinstance(parameter, Span) and parameter._written for parameter in parameters]


def _declare(dtype: DType, weak: bool) -> Any:
    return converted([_core.declare_parameter(scalar) for scalar in STORED[dtype]], dtype, weak)


def _type_of(operand: Any, device: Device) -> _ArrayType | Argument:
    return _ArrayType(operand.dtype, operand.ndim) if isinstance(operand, Array) else argument_for(operand, device)


@overload
def kernel(function: Callable[..., None], /, *, block: Extent = 256, fuse_multiply_add: bool = False) -> Kernel: ...
@overload
def kernel(*, block: Extent = 256, fuse_multiply_add: bool = False) -> Callable[[Callable[..., None]], Kernel]: ...
def kernel(function: Any = None, /, *, block: Extent = 256, fuse_multiply_add: bool = False) -> Any:
    """Decorates a function that is written with `anywarp.lang`. `block` has one to three axes, and up to 1024 threads.

    It is traced for each device and each mix of types, and what it captures is compiled in at that moment.
    `fuse_multiply_add` is faster, but lets the last bit differ between devices.
    """
    make = functools.partial(Kernel, block=block, fuse_multiply_add=fuse_multiply_add)
    return make if function is None else make(function)
