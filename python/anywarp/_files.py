"""NumPy's .npy, .npz and text files. The elements pass through the host."""

import os
from collections.abc import Iterator, Mapping
from typing import IO, Any, Self, TypeAlias

import numpy as np

from ._array import AnyArray, Array
from ._creation import asarray
from ._device import DeviceLike, stream_for

File: TypeAlias = str | os.PathLike[str] | IO[bytes]


def _on_host(x: AnyArray) -> np.ndarray:
    host = np.asarray(x if isinstance(x, np.ndarray) or not hasattr(x, "__dlpack__") else asarray(x))
    if host.dtype.type.__module__ != "numpy":
        raise TypeError(f"NumPy's files cannot name the type {host.dtype}: save an astype or a view of the array")
    return host


def save(file: File, arr: AnyArray) -> None:
    """As `numpy.save`."""
    np.save(file, _on_host(arr), allow_pickle=False)


def _named_on_host(arrays: Mapping[str, AnyArray]) -> dict[str, Any]:
    return {name: _on_host(x) for name, x in arrays.items()}


def savez(file: File, *args: AnyArray, **kwds: AnyArray) -> None:
    """As `numpy.savez`."""
    np.savez(file, *map(_on_host, args), **_named_on_host(kwds))


def savez_compressed(file: File, *args: AnyArray, **kwds: AnyArray) -> None:
    """As `numpy.savez_compressed`."""
    np.savez_compressed(file, *map(_on_host, args), **_named_on_host(kwds))


class Archive(Mapping[str, Array]):
    """The arrays of an .npz file by name. Each look-up reads one. The end of a `with` closes the file."""

    def __init__(self, opened: np.lib.npyio.NpzFile, device: DeviceLike) -> None:
        self._opened, self._device = opened, stream_for(device).device
        self.files: list[str] = opened.files

    def __getitem__(self, name: str) -> Array:
        return asarray(self._opened[name], device=self._device)

    def __contains__(self, name: object) -> bool:
        return name in self._opened

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def load(file: File, *, device: DeviceLike = None) -> Any:
    """As `numpy.load`: an `Array` from an .npy file, or a mapping of them from an .npz. It never unpickles."""
    loaded = np.load(file, allow_pickle=False)
    return asarray(loaded, device=device) if isinstance(loaded, np.ndarray) else Archive(loaded, device)


def savetxt(fname: File, X: AnyArray, *args: Any, **options: Any) -> None:
    """As `numpy.savetxt`."""
    np.savetxt(fname, _on_host(X), *args, **options)


def loadtxt(fname: Any, *args: Any, device: DeviceLike = None, **options: Any) -> Array:
    """As `numpy.loadtxt`, for numbers of one type."""
    return asarray(np.loadtxt(fname, *args, **options), device=device)


def genfromtxt(fname: Any, *args: Any, device: DeviceLike = None, **options: Any) -> Array:
    """As `numpy.genfromtxt`, for numbers of one type."""
    return asarray(np.genfromtxt(fname, *args, **options), device=device)


def fromfile(file: File, *args: Any, device: DeviceLike = None, **options: Any) -> Array:
    """As `numpy.fromfile`."""
    return asarray(np.fromfile(file, *args, **options), device=device)
