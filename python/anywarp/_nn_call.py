"""What the functions of `aw.nn` have in common."""

from collections.abc import Callable
from typing import Any, TypeVar

from . import _core
from ._array import AnyArray, Array

native = _core.np.nn
Function = TypeVar("Function", bound=Callable[..., Any])
Gradients = tuple[AnyArray, AnyArray, AnyArray]


def named(name: str) -> Callable[[Function], Function]:
    """Names a function that is made once for each number of spatial axes, and fills that into its docstring."""

    def rename(function: Function) -> Function:
        function.__name__ = function.__qualname__ = name
        function.__module__ = "anywarp.nn"
        function.__doc__ = (function.__doc__ or "").format(name=name.removesuffix("_backward"))
        return function

    return rename


def on_batches(
    name: str, dims: int, function: Callable[..., Any], images: int = 1, results: int = 2
) -> Callable[..., Any]:
    """As in PyTorch, the first `images` operands may lack the axis of the batch. The first `results` then do too."""

    def run(*operands: Any) -> Any:
        shape = getattr(operands[images - 1], "shape", ())
        if len(shape) == dims + 2:
            return function(*operands)
        if len(shape) != dims + 1:
            raise ValueError(f"{name}: expected an input with {dims + 1} or {dims + 2} axes, but got the shape {shape}")
        given = function(*(x[None] if isinstance(x, Array) else x for x in operands[:images]), *operands[images:])
        if not isinstance(given, tuple):
            return given[0]
        return (*(None if part is None else part[0] for part in given[:results]), *given[results:])

    return run
