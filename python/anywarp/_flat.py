"""What `Array.flat` and `Array.flags` give."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import anywarp


class Flat:
    """An array's elements in row-major order. Reading gives a copy, and assigning writes to the array."""

    def __init__(self, array: anywarp.Array) -> None:
        self._array = array

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> Iterator[anywarp.Array]:
        return iter(self._array.ravel())

    def __getitem__(self, key: Any) -> anywarp.Array:
        part = self._array.ravel()[key]
        return part.copy() if part.ndim else part

    def __setitem__(self, key: Any, value: Any) -> None:
        line = self._array.ravel()
        line[key] = value
        if not self._array._is_contiguous:
            self._array[...] = line.reshape(self._array.shape)


@dataclass(frozen=True)
class Flags:
    """As in NumPy, `flags["C_CONTIGUOUS"]` is `flags.c_contiguous`."""

    c_contiguous: bool
    f_contiguous: bool
    writeable: bool

    def __getitem__(self, name: str) -> bool:
        return vars(self)[name.lower()]
