"""Fourier transforms, as in `numpy.fft`.

Floats of up to 32 bits are transformed in float32, and all else in float64.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

from . import _core
from ._arguments import Integers, as_count, as_integers
from ._array import AnyArray, Array
from ._call import invoke
from ._device import DeviceLike, stream_for
from ._dtypes import as_dtype
from ._options import option_named

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft", "irfft",
    "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Sizes: TypeAlias = Sequence[int] | None


def _norm(norm: Norm) -> Any:
    return option_named(_core.np.FftNorm, "backward" if norm is None else norm, "fft: norm")


def _line(function: Callable[..., Any], a: AnyArray, n: int | None, axis: int, norm: Norm, device: DeviceLike) -> Any:
    return invoke(function, device, a, length=n, axis=axis, norm=_norm(norm))


def _transform(function: Callable[..., Any], a: AnyArray, s: Sizes, axes: Sizes, norm: Norm, device: DeviceLike) -> Any:
    return invoke(function, device, a, lengths=None if s is None else as_integers(s), axes=axes, norm=_norm(norm))


def fft(a: AnyArray, n: int | None = None, axis: int = -1, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.fft`."""
    return _line(_core.np.fft, a, n, axis, norm, device)


def fft2(a: AnyArray, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.fft2`."""
    return _transform(_core.np.fftn, a, s, axes, norm, device)


def fftn(a: AnyArray, s: Sizes = None, axes: Sizes = None, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.fftn`."""
    return _transform(_core.np.fftn, a, s, axes, norm, device)


def ifft(a: AnyArray, n: int | None = None, axis: int = -1, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.ifft`."""
    return _line(_core.np.ifft, a, n, axis, norm, device)


def ifft2(a: AnyArray, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.ifft2`."""
    return _transform(_core.np.ifftn, a, s, axes, norm, device)


def ifftn(a: AnyArray, s: Sizes = None, axes: Sizes = None, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.ifftn`."""
    return _transform(_core.np.ifftn, a, s, axes, norm, device)


def rfft(a: AnyArray, n: int | None = None, axis: int = -1, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.rfft`."""
    return _line(_core.np.rfft, a, n, axis, norm, device)


def rfft2(a: AnyArray, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.rfft2`."""
    return _transform(_core.np.rfftn, a, s, axes, norm, device)


def rfftn(a: AnyArray, s: Sizes = None, axes: Sizes = None, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.rfftn`."""
    return _transform(_core.np.rfftn, a, s, axes, norm, device)


def irfft(a: AnyArray, n: int | None = None, axis: int = -1, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.irfft`."""
    return _line(_core.np.irfft, a, n, axis, norm, device)


def irfft2(
    a: AnyArray, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, *, device: DeviceLike = None
) -> Any:
    """As `numpy.fft.irfft2`."""
    return _transform(_core.np.irfftn, a, s, axes, norm, device)


def irfftn(a: AnyArray, s: Sizes = None, axes: Sizes = None, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.irfftn`."""
    return _transform(_core.np.irfftn, a, s, axes, norm, device)


def hfft(a: AnyArray, n: int | None = None, axis: int = -1, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.hfft`."""
    return _line(_core.np.hfft, a, n, axis, norm, device)


def ihfft(a: AnyArray, n: int | None = None, axis: int = -1, norm: Norm = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.ihfft`."""
    return _line(_core.np.ihfft, a, n, axis, norm, device)


def fftfreq(n: int, d: float = 1.0, *, dtype: Any = None, device: DeviceLike = None) -> Array:
    """As `numpy.fft.fftfreq`. It stays on the device."""
    return _core.np.fftfreq(stream_for(device), as_count("fftfreq: n", n), float(d), as_dtype(dtype))


def rfftfreq(n: int, d: float = 1.0, *, dtype: Any = None, device: DeviceLike = None) -> Array:
    """As `numpy.fft.rfftfreq`. It stays on the device."""
    return _core.np.rfftfreq(stream_for(device), as_count("rfftfreq: n", n), float(d), as_dtype(dtype))


def fftshift(x: AnyArray, axes: Integers | None = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.fftshift`."""
    return invoke(_core.np.fftshift, device, x, axes=axes)


def ifftshift(x: AnyArray, axes: Integers | None = None, *, device: DeviceLike = None) -> Any:
    """As `numpy.fft.ifftshift`."""
    return invoke(_core.np.ifftshift, device, x, axes=axes)
