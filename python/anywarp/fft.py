"""Fourier transforms of any length up to 2^26, as in `numpy.fft`.

Floats of up to 32 bits are transformed in float32, and all else in float64.
"""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from . import _core
from ._array import AnyArray, Array, Shape
from ._call import Call
from ._core import FftKind
from ._device import DeviceLike
from ._dtypes import FLOAT32, FLOAT64, DType, is_float
from ._elementwise import assign

__all__ = ["fft", "fft2", "fftn", "ifft", "ifft2", "ifftn", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftn"]

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Sizes: TypeAlias = Sequence[int] | None


def _fitted(call: Call, array: Array, shape: Shape, dtype: DType) -> Array:
    """Cut, or padded with zeros."""
    if shape == array.shape:
        return call.take(array, dtype)
    common = tuple(slice(min(extents)) for extents in zip(shape, array.shape))
    fitted = call.empty(shape, dtype)
    with call.stream:
        assign(fitted, 0)
        assign(fitted[common], array[common])
    return fitted


def _transform(
    kind: FftKind, a: AnyArray, s: Sequence[int | None] | None, axes: Sizes, norm: Norm, device: DeviceLike
) -> AnyArray:
    if norm is not None and norm not in _core.FftNorm.__members__:
        raise ValueError(f"expected 'backward', 'ortho' or 'forward' as the norm, but got {norm!r}")
    call = Call(device, a)
    array = call.take(a)
    if kind is FftKind.from_real and array.dtype.kind == "c":
        raise TypeError(f"expected real numbers, but got {array.dtype}")
    along = normalize_axis_tuple(range(-(array.ndim if s is None else len(s)), 0) if axes is None else axes, array.ndim)
    if not along or (s is not None and len(s) != len(along)):
        raise ValueError(f"expected one or more axes, and a length for each, but got axes {along} and lengths {s}")

    signal = list(array.shape)
    if kind is FftKind.to_real:
        signal[along[-1]] = 2 * (signal[along[-1]] - 1)
    for axis, length in zip(along, () if s is None else s):
        signal[axis] = signal[axis] if length is None else array.shape[axis] if length == -1 else length
    for axis in along:
        if not 1 <= signal[axis] <= 1 << 26:
            raise ValueError(f"expected a length from 1 to 2^26, but got {signal[axis]}")
    spectrum = list(signal)
    if kind in (FftKind.from_real, FftKind.to_real):
        spectrum[along[-1]] = signal[along[-1]] // 2 + 1

    single = array.dtype == np.complex64 or (is_float(array.dtype) and array.dtype.itemsize <= 4)
    real = FLOAT32 if single else FLOAT64
    reals, complexes = (tuple(signal), real), (tuple(spectrum), np.dtype(real.char.upper()))
    source = _fitted(call, array, *(reals if kind is FftKind.from_real else complexes))
    result = call.empty(*(reals if kind is FftKind.to_real else complexes))
    _core.fft(call.queue, kind, source._view, result._view, along, _core.FftNorm[norm or "backward"])
    return call.give(result)


def _line(kind: FftKind, a: AnyArray, n: int | None, axis: int, norm: Norm, device: DeviceLike) -> AnyArray:
    if n == -1:
        raise ValueError("expected a length from 1 to 2^26, but got -1")
    return _transform(kind, a, [n], [axis], norm, device)


def fft(a: AnyArray, n: int | None = None, axis: int = -1, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.fft`."""
    return _line(FftKind.forward, a, n, axis, norm, device)


def fft2(a: AnyArray, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.fft2`."""
    return _transform(FftKind.forward, a, s, axes, norm, device)


def fftn(a: AnyArray, s: Sizes = None, axes: Sizes = None, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.fftn`."""
    return _transform(FftKind.forward, a, s, axes, norm, device)


def ifft(a: AnyArray, n: int | None = None, axis: int = -1, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.ifft`."""
    return _line(FftKind.inverse, a, n, axis, norm, device)


def ifft2(a: AnyArray, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.ifft2`."""
    return _transform(FftKind.inverse, a, s, axes, norm, device)


def ifftn(a: AnyArray, s: Sizes = None, axes: Sizes = None, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.ifftn`."""
    return _transform(FftKind.inverse, a, s, axes, norm, device)


def rfft(a: AnyArray, n: int | None = None, axis: int = -1, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.rfft`."""
    return _line(FftKind.from_real, a, n, axis, norm, device)


def rfft2(a: AnyArray, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.rfft2`."""
    return _transform(FftKind.from_real, a, s, axes, norm, device)


def rfftn(a: AnyArray, s: Sizes = None, axes: Sizes = None, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.rfftn`."""
    return _transform(FftKind.from_real, a, s, axes, norm, device)


def irfft(a: AnyArray, n: int | None = None, axis: int = -1, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.irfft`."""
    return _line(FftKind.to_real, a, n, axis, norm, device)


def irfft2(
    a: AnyArray, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, *, device: DeviceLike = None
) -> Any:
    """As `numpy.fft.irfft2`."""
    return _transform(FftKind.to_real, a, s, axes, norm, device)


def irfftn(a: AnyArray, s: Sizes = None, axes: Sizes = None, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.irfftn`."""
    return _transform(FftKind.to_real, a, s, axes, norm, device)
