"""Polynomials as vectors of coefficients, with the highest power first."""

import operator

from . import _core
from ._array import AnyArray
from ._call import invoke
from ._device import DeviceLike
from ._numerics import invoke_on_arrays


def _natural(number: int, what: str) -> int:
    if operator.index(number) < 0:
        raise ValueError(f"{what} must not be negative, but it is {number}")
    return operator.index(number)


def polyval(p: AnyArray, x: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.polyval`."""
    return invoke(_core.np.polyval, device, p, x)


def polyadd(a1: AnyArray, a2: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.polyadd`."""
    return invoke_on_arrays(_core.np.polyadd, device, a1, a2)


def polysub(a1: AnyArray, a2: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.polysub`."""
    return invoke_on_arrays(_core.np.polysub, device, a1, a2)


def polyder(p: AnyArray, m: int = 1, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.polyder`."""
    return invoke(_core.np.polyder, device, p, m=_natural(m, "polyder: the order"))


def polyint(p: AnyArray, m: int = 1, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.polyint`, with 0 for the constants of integration."""
    return invoke(_core.np.polyint, device, p, m=_natural(m, "polyint: the order"))


def polyfit(
    x: AnyArray, y: AnyArray, deg: int, rcond: float | None = None, *, w: AnyArray = None, device: DeviceLike = None
) -> AnyArray:
    """The coefficients of `numpy.polyfit`. It calls `linalg.lstsq`, which runs on the host."""
    return invoke(_core.np.polyfit, device, x, y, w, deg=_natural(deg, "polyfit: the degree"), rcond=rcond)


def roots(p: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.roots`, but always complex. It calls `linalg.eigvals`, which runs on the host."""
    return invoke(_core.np.roots, device, p)
