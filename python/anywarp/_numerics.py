"""Differences, interpolation, convolution, rounding and comparisons within a tolerance."""

import math
from collections.abc import Callable
from typing import Any

from . import _core
from ._array import AnyArray, Array
from ._call import Call, invoke
from ._device import DeviceLike, stream_for
from ._elementwise import stored_in
from ._folds import Axes
from ._options import option_named


def invoke_on_arrays(function: Callable[..., Any], device: DeviceLike, *operands: AnyArray, **options: Any) -> Any:
    """As `invoke`, but a number becomes an array too."""
    call = Call(device, *operands)
    return call.run(function, *(None if x is None else call.take(x) for x in operands), **options)


def diff(
    a: AnyArray,
    n: int = 1,
    axis: int = -1,
    prepend: AnyArray = None,
    append: AnyArray = None,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.diff`."""
    return invoke_on_arrays(_core.np.diff, device, a, prepend, append, n=n, axis=axis)


def gradient(
    f: AnyArray, *varargs: AnyArray, axis: Axes = None, edge_order: int = 1, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.gradient`: an array for one axis, and otherwise a tuple of them."""
    call = Call(device, f, *varargs)
    spacings = [x if type(x) in (int, float) else call.take(x) for x in varargs]
    slopes = call.run(_core.np.gradient, call.take(f), spacings, axis=axis, edge_order=edge_order)
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def trapezoid(
    y: AnyArray, x: AnyArray = None, dx: AnyArray = 1.0, axis: int = -1, *, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.trapezoid`."""
    return invoke(_core.np.trapezoid, device, y, x, dx, axis=axis)


def unwrap(
    p: AnyArray, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.unwrap`."""
    return invoke(_core.np.unwrap, device, p, discont=discont, axis=axis, period=period)


def interp(
    x: AnyArray,
    xp: AnyArray,
    fp: AnyArray,
    left: AnyArray = None,
    right: AnyArray = None,
    period: float | None = None,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.interp`."""
    return invoke(_core.np.interp, device, x, xp, fp, left, right, period=period)


def convolve(a: AnyArray, v: AnyArray, mode: str = "full", *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.convolve`. Its work is the product of the lengths, so `fft` is faster for two long vectors."""
    return invoke_on_arrays(
        _core.np.convolve, device, a, v, mode=option_named(_core.np.ConvolveMode, mode, "convolve: mode")
    )


def correlate(a: AnyArray, v: AnyArray, mode: str = "valid", *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.correlate`."""
    return invoke_on_arrays(
        _core.np.correlate, device, a, v, mode=option_named(_core.np.ConvolveMode, mode, "correlate: mode")
    )


def bartlett(M: int, *, device: DeviceLike = None) -> Array:
    """As `numpy.bartlett`."""
    return _core.np.window(stream_for(device), _core.np.Window.bartlett, max(M, 0))


def blackman(M: int, *, device: DeviceLike = None) -> Array:
    """As `numpy.blackman`."""
    return _core.np.window(stream_for(device), _core.np.Window.blackman, max(M, 0))


def hamming(M: int, *, device: DeviceLike = None) -> Array:
    """As `numpy.hamming`."""
    return _core.np.window(stream_for(device), _core.np.Window.hamming, max(M, 0))


def hanning(M: int, *, device: DeviceLike = None) -> Array:
    """As `numpy.hanning`."""
    return _core.np.window(stream_for(device), _core.np.Window.hanning, max(M, 0))


def round(a: AnyArray, decimals: int = 0, out: AnyArray = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.round`: ties go to the even neighbour."""
    return stored_in(out, invoke(_core.np.round, device, a, decimals=decimals), device)


around = round


def sinc(x: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.sinc`."""
    return invoke(_core.np.sinc, device, x)


def angle(z: AnyArray, deg: bool = False, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.angle`."""
    return invoke(_core.np.angle, device, z, deg=deg)


def isposinf(x: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.isposinf`."""
    return invoke(_core.np.isposinf, device, x)


def isneginf(x: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.isneginf`."""
    return invoke(_core.np.isneginf, device, x)


def iscomplex(x: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.iscomplex`."""
    return invoke(_core.np.iscomplex, device, x)


def isreal(x: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.isreal`."""
    return invoke(_core.np.isreal, device, x)


def nan_to_num(
    x: AnyArray,
    copy: bool = True,
    nan: AnyArray = 0.0,
    posinf: AnyArray = None,
    neginf: AnyArray = None,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.nan_to_num`. With `copy=False`, it changes an array in place."""
    result = invoke(_core.np.nan_to_num, device, x, nan, posinf, neginf)
    if copy or getattr(x, "ndim", 0) == 0:
        return result
    x[...] = result
    return x


def isclose(
    a: AnyArray,
    b: AnyArray,
    rtol: AnyArray = 1e-5,
    atol: AnyArray = 1e-8,
    equal_nan: bool = False,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.isclose`."""
    return invoke(_core.np.isclose, device, a, b, rtol, atol, equal_nan=equal_nan)


def allclose(
    a: AnyArray,
    b: AnyArray,
    rtol: AnyArray = 1e-5,
    atol: AnyArray = 1e-8,
    equal_nan: bool = False,
    *,
    device: DeviceLike = None,
) -> bool:
    """As `numpy.allclose`. It waits."""
    return invoke(_core.np.allclose, device, a, b, rtol, atol, equal_nan=equal_nan)


def array_equal(a1: AnyArray, a2: AnyArray, equal_nan: bool = False, *, device: DeviceLike = None) -> bool:
    """As `numpy.array_equal`. It waits."""
    return invoke_on_arrays(_core.np.array_equal, device, a1, a2, equal_nan=equal_nan)
