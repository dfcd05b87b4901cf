"""Diagonal and triangular matrices. The diagonal `k` lies above the main one, or below it if `k` is negative."""

from typing import Any

from . import _core
from ._arguments import as_count
from ._array import AnyArray, Array
from ._call import Call, invoke
from ._device import DeviceLike, stream_for
from ._dtypes import as_dtype
from ._ranges import arange


def _extents(name: str, rows: int, columns: int | None) -> tuple[int, int]:
    return as_count(f"{name}: rows", rows), as_count(f"{name}: columns", rows if columns is None else columns)


def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = float, *, device: DeviceLike = None) -> Array:
    """As `numpy.eye`."""
    return _core.np.eye(stream_for(device), *_extents("eye", N, M), k, as_dtype(dtype))


def identity(n: int, dtype: Any = float, *, device: DeviceLike = None) -> Array:
    """As `numpy.identity`."""
    return eye(n, dtype=dtype, device=device)


def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = float, *, device: DeviceLike = None) -> Array:
    """As `numpy.tri`."""
    return _core.np.tri(stream_for(device), *_extents("tri", N, M), k, as_dtype(dtype))


def tril(m: AnyArray, k: int = 0, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.tril`."""
    return invoke(_core.np.tril, device, m, k=k)


def triu(m: AnyArray, k: int = 0, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.triu`."""
    return invoke(_core.np.triu, device, m, k=k)


def diag(v: AnyArray, k: int = 0, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.diag`: a matrix from a vector, or a view of a matrix's diagonal."""
    return invoke(_core.np.diag, device, v, k=k)


def tril_indices(n: int, k: int = 0, m: int | None = None, *, device: DeviceLike = None) -> tuple[Array, ...]:
    """As `numpy.tril_indices`."""
    return tuple(_core.np.tril_indices(stream_for(device), *_extents("tril_indices", n, m), k))


def triu_indices(n: int, k: int = 0, m: int | None = None, *, device: DeviceLike = None) -> tuple[Array, ...]:
    """As `numpy.triu_indices`."""
    return tuple(_core.np.triu_indices(stream_for(device), *_extents("triu_indices", n, m), k))


def diag_indices(n: int, ndim: int = 2, *, device: DeviceLike = None) -> tuple[Array, ...]:
    """As `numpy.diag_indices`."""
    return (arange(n, device=device),) * ndim


def fill_diagonal(a: AnyArray, val: AnyArray, wrap: bool = False, *, device: DeviceLike = None) -> None:
    """As `numpy.fill_diagonal`."""
    call = Call(device, a, val)
    target = call.target("a", a)
    values = val if type(val) in (bool, int, float, complex) else call.take(val, target.dtype)
    call.run(_core.np.fill_diagonal, target, values, wrap=wrap)
    call.write_back(a, target)
