"""Arrays as text."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ._array import Array


def array2string(a: Any, *arguments: Any, **options: Any) -> str:
    """As `numpy.array2string`. Of a large Array, only the elements that are shown come to the host."""
    settings: dict[str, Any] = {**np.get_printoptions(), **{name: x for name, x in options.items() if x is not None}}
    if not hasattr(a, "_storage") or arguments or a.size <= settings["threshold"]:
        return np.array2string(np.asarray(a), *arguments, **options)
    options["threshold"] = 0
    return np.array2string(np.asarray(_edges(a, settings["edgeitems"])), **options)


def _edges(a: "Array", count: int) -> "Array":
    """One element more than both ends of each axis, so that NumPy still leaves out the middle."""
    for axis, extent in enumerate(a.shape):
        if extent > 2 * count + 1:
            a = a.take(np.r_[: count + 1, extent - count : extent], axis)
    return a
