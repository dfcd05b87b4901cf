"""Random arrays from Philox 4x32-10. Bits and uniform numbers are the same on every device, but are not NumPy's."""

import itertools
import operator
import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._array import Array
from ._core import Distribution
from ._creation import empty
from ._device import DeviceLike, stream_for
from ._dtypes import as_dtype, is_float

__all__ = ["Generator", "default_rng"]


class Generator:
    """Its n-th draw is the n-th of the seed's 2^64 sequences. With no seed, it takes one from the system."""

    def __init__(self, seed: int | None = None, *, device: DeviceLike = None) -> None:
        self.seed = secrets.randbits(64) if seed is None else operator.index(seed)
        if not 0 <= self.seed < 1 << 64:
            raise ValueError(f"expected a seed from 0 to 2^64 - 1, but got {seed}")
        self.device = stream_for(device).device
        self._sequences = itertools.count()

    def _draw(self, kind: Distribution, size: int | Sequence[int], dtype: Any, first: float, second: float) -> Array:
        wanted = as_dtype(dtype)
        if not (wanted.kind in "iu" if kind is Distribution.bits else is_float(wanted) and wanted.itemsize >= 4):
            allowed = "an integer type" if kind is Distribution.bits else "float32 or float64"
            raise TypeError(f"{kind.name}: expected {allowed}, but got {wanted}")
        array = empty(size, wanted, device=self.device)
        _core.fill_random(array._stream()._queue, kind, array._view, first, second, self.seed, next(self._sequences))
        return array

    def bits(self, size: int | Sequence[int] = (), dtype: Any = np.uint32) -> Array:
        """Every value of an integer type is equally likely."""
        return self._draw(Distribution.bits, size, dtype, 0, 0)

    def random(self, size: int | Sequence[int] = (), dtype: Any = float) -> Array:
        """From 0 up to, and never including, 1."""
        return self.uniform(0, 1, size, dtype)

    def uniform(self, low: float = 0, high: float = 1, size: int | Sequence[int] = (), dtype: Any = float) -> Array:
        """From `low` up to, and never including, `high`."""
        return self._draw(Distribution.uniform, size, dtype, low, high)

    def standard_normal(self, size: int | Sequence[int] = (), dtype: Any = float) -> Array:
        """With mean 0 and standard deviation 1."""
        return self.normal(0, 1, size, dtype)

    def normal(self, loc: float = 0, scale: float = 1, size: int | Sequence[int] = (), dtype: Any = float) -> Array:
        """With mean `loc` and standard deviation `scale`."""
        return self._draw(Distribution.normal, size, dtype, loc, scale)


def default_rng(seed: int | None = None, *, device: DeviceLike = None) -> Generator:
    """A new `Generator`."""
    return Generator(seed, device=device)
