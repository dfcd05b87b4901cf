"""Diagonal and triangular matrices. The diagonal `k` lies above the main one, or below it if `k` is negative."""

import operator
from typing import Any

from . import _core
from ._arguments import as_count
from ._array import AnyArray, Array
from ._call import Call, invoke
from ._device import Device, DeviceLike, stream_for
from ._dtypes import as_dtype
from ._ranges import arange
from ._views import size

_FARTHEST = 1 << 62


def _extents(name: str, rows: int, columns: int | None) -> tuple[int, int]:
    return as_count(f"{name}: rows", rows), as_count(f"{name}: columns", rows if columns is None else columns)


def _diagonal(k: int) -> int:
    """It fits 64 bits, and lies as far outside any matrix as a larger one."""
    return max(-_FARTHEST, min(operator.index(k), _FARTHEST))


def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = float, *, device: DeviceLike = None) -> Array:
    """As `numpy.eye`."""
    return _core.np.eye(stream_for(device), *_extents("eye", N, M), _diagonal(k), as_dtype(dtype))


def identity(n: int, dtype: Any = float, *, device: DeviceLike = None) -> Array:
    """As `numpy.identity`."""
    return eye(n, dtype=dtype, device=device)


def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = float, *, device: DeviceLike = None) -> Array:
    """As `numpy.tri`."""
    return _core.np.tri(stream_for(device), *_extents("tri", N, M), _diagonal(k), as_dtype(dtype))


def tril(m: AnyArray, k: int = 0, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.tril`."""
    return invoke(_core.np.tril, device, m, k=_diagonal(k))


def triu(m: AnyArray, k: int = 0, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.triu`."""
    return invoke(_core.np.triu, device, m, k=_diagonal(k))


def diag(v: AnyArray, k: int = 0, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.diag`: a matrix from a vector, or a view of a matrix's diagonal."""
    return invoke(_core.np.diag, device, v, k=_diagonal(k))


def diagflat(v: AnyArray, k: int = 0, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.diagflat`."""
    return invoke(lambda x: _core.np.diag(x.ravel(), _diagonal(k)), device, v)


def vander(x: AnyArray, N: int | None = None, increasing: bool = False, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.vander`."""
    columns = size(x) if N is None else as_count("vander: N", N)
    return invoke(_core.np.vander, device, x, columns=columns, increasing=increasing)


def tril_indices(n: int, k: int = 0, m: int | None = None, *, device: DeviceLike = None) -> tuple[Array, ...]:
    """As `numpy.tril_indices`."""
    return tuple(_core.np.tril_indices(stream_for(device), *_extents("tril_indices", n, m), _diagonal(k)))


def triu_indices(n: int, k: int = 0, m: int | None = None, *, device: DeviceLike = None) -> tuple[Array, ...]:
    """As `numpy.triu_indices`."""
    return tuple(_core.np.triu_indices(stream_for(device), *_extents("triu_indices", n, m), _diagonal(k)))


def diag_indices(n: int, ndim: int = 2, *, device: DeviceLike = None) -> tuple[Array, ...]:
    """As `numpy.diag_indices`."""
    return (arange(n, device=device),) * ndim


def _matrix(name: str, arr: AnyArray) -> tuple[int, int, Device]:
    if arr.ndim != 2:
        raise ValueError(f"{name}: expected a matrix, but got shape {tuple(arr.shape)}")
    return arr.shape[0], arr.shape[1], Call(None, arr).stream.device


def tril_indices_from(arr: AnyArray, k: int = 0) -> tuple[Array, ...]:
    """As `numpy.tril_indices_from`."""
    rows, columns, device = _matrix("tril_indices_from", arr)
    return tril_indices(rows, k, columns, device=device)


def triu_indices_from(arr: AnyArray, k: int = 0) -> tuple[Array, ...]:
    """As `numpy.triu_indices_from`."""
    rows, columns, device = _matrix("triu_indices_from", arr)
    return triu_indices(rows, k, columns, device=device)


def diag_indices_from(arr: AnyArray) -> tuple[Array, ...]:
    """As `numpy.diag_indices_from`."""
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise ValueError(f"diag_indices_from: expected two or more axes of one length, but got {tuple(arr.shape)}")
    return diag_indices(arr.shape[0], arr.ndim, device=Call(None, arr).stream.device)


def fill_diagonal(a: AnyArray, val: AnyArray, wrap: bool = False, *, device: DeviceLike = None) -> None:
    """As `numpy.fill_diagonal`."""
    call = Call(device, a, val)
    target = call.target("a", a)
    values = val if type(val) in (bool, int, float, complex) else call.take(val, target.dtype)
    call.run(_core.np.fill_diagonal, target, values, wrap=wrap)
    call.write_back(a, target)
