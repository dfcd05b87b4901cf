"""Small functions of NumPy's that are a line or two over the others."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ._array import AnyArray, Array, Scalar
from ._creation import asarray, zeros_like
from ._elementwise import may_overlap, where
from ._joining import concatenate
from ._numerics import diff


def isscalar(element: Any) -> bool:
    """As `numpy.isscalar`. An element or a total of an Array is one too."""
    return isinstance(element, Scalar) or np.isscalar(element)


def may_share_memory(a: AnyArray, b: AnyArray, /) -> bool:
    """False only if the two certainly have no element in common."""
    if isinstance(a, Array) and isinstance(b, Array):
        return may_overlap(a, b) or (a._owner is not None and b._owner is not None)
    borrows = any(isinstance(x, Array) and x._owner is not None for x in (a, b))
    return borrows if isinstance(a, Array) or isinstance(b, Array) else np.may_share_memory(a, b)


def ediff1d(ary: AnyArray, to_end: AnyArray = None, to_begin: AnyArray = None) -> Array:
    """As `numpy.ediff1d`."""
    steps = diff(asarray(ary).ravel())
    parts = [part for part in (to_begin, steps, to_end) if part is not None]
    return concatenate([asarray(part, steps.dtype, device=steps.device).ravel() for part in parts])


def piecewise(x: AnyArray, condlist: Any, funclist: Sequence[Callable[..., Any] | Any], *args: Any, **kw: Any) -> Array:
    """As `numpy.piecewise`, but each function is given all of `x`, so it must work element by element."""
    x = asarray(x)
    conditions = list(condlist) if isinstance(condlist, list | tuple) else [condlist]
    if len(funclist) - len(conditions) not in (0, 1):
        raise ValueError(f"piecewise: {len(conditions)} conditions take as many functions, or one more")
    values = [function(x, *args, **kw) if callable(function) else function for function in funclist]
    result = zeros_like(x)
    if len(values) > len(conditions):
        result[...] = values[-1]
    for condition, value in zip(conditions, values):
        result[...] = where(condition, value, result)
    return result


def ndenumerate(arr: AnyArray) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Each index with its element, from one copy on the host."""
    return np.ndenumerate(np.asarray(arr))
