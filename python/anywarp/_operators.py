"""Python's operators as NumPy's ufuncs, for arrays and traced values."""

from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


class Operators(NDArrayOperatorsMixin):
    __slots__ = ()

    def __pow__(self: Any, exponent: Any) -> Any:
        ufunc = self._for_power(exponent)
        return ufunc(self) if ufunc else np.power(self, exponent)

    def __ipow__(self: Any, exponent: Any) -> Any:
        ufunc = self._for_power(exponent)
        return ufunc(self, out=self) if ufunc else np.power(self, exponent, out=self)

    def _for_power(self: Any, exponent: Any) -> np.ufunc | None:
        """The ufunc that NumPy calls in the place of `power`, if there is one."""
        if type(exponent) is int and exponent == 2:
            return np.square
        if self.dtype.kind in "biu":
            return None
        if type(exponent) is int and exponent == -1:
            return np.reciprocal
        return np.sqrt if type(exponent) is float and exponent == 0.5 else None

    def conj(self: Any) -> Any:
        return np.conjugate(self) if self.dtype.kind == "c" else self
