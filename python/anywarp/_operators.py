"""Python's operators as NumPy's ufuncs, for arrays and traced values."""

from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


class Operators(NDArrayOperatorsMixin):
    __slots__ = ()

    def __pow__(self: Any, exponent: Any) -> Any:
        # As in NumPy, these are exact.
        if type(exponent) is int and exponent == 2:
            return np.square(self)
        if type(exponent) is float and exponent == 0.5:
            return np.sqrt(self)
        return np.power(self, exponent)

    def conj(self: Any) -> Any:
        return np.conjugate(self)
