"""Questions about types, which take Arrays too, and know the floats of ml_dtypes."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from . import _core
from ._dtypes import DType, as_dtype, is_float, may_cast

#: The letters of `dtype.kind` that each of the standard's kinds has.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def _dtype_of(given: Any) -> DType:
    """Of an array or a NumPy scalar, or what stands for a type."""
    return as_dtype(given if isinstance(given, type) else getattr(given, "dtype", given))


@dataclass(frozen=True)
class FloatInfo:
    """What `numpy.finfo` tells, in Python's numbers."""

    dtype: DType
    bits: int
    nmant: int
    nexp: int
    minexp: int
    maxexp: int
    precision: int
    eps: float
    epsneg: float
    max: float
    min: float
    resolution: float
    smallest_normal: float
    smallest_subnormal: float
    tiny: float


def finfo(dtype: Any, /) -> FloatInfo:
    """The limits of a float type, or of a complex type's parts."""
    limits = ml_dtypes.finfo(_dtype_of(dtype))
    numbers = {name: kind(getattr(limits, name)) for name, kind in FloatInfo.__annotations__.items() if name != "dtype"}
    return FloatInfo(limits.dtype, **numbers)


def iinfo(dtype: Any, /) -> np.iinfo:
    """The limits of an integer type."""
    return np.iinfo(_dtype_of(dtype))


def isdtype(dtype: Any, kind: Any) -> bool:
    """As `numpy.isdtype`: whether it is of a kind such as "integral", or is a given type, or any of a tuple."""
    own = as_dtype(dtype)
    if isinstance(kind, tuple):
        return any(isdtype(own, one) for one in kind)
    if not isinstance(kind, str):
        return own == kind
    if kind not in _KINDS:
        raise ValueError(f"isdtype: expected a type or one of {', '.join(map(repr, _KINDS))}, but got {kind!r}")
    return ("f" if is_float(own) else own.kind) in _KINDS[kind]


def can_cast(from_: Any, to: Any, casting: str = "safe") -> bool:
    """As `numpy.can_cast`."""
    return may_cast(_dtype_of(from_), as_dtype(to), casting)


def _operand_type(given: Any) -> Any:
    """For the library, `int`, `float` and `complex` stand for weak numbers."""
    if type(given) in (int, float, complex):
        return type(given)
    return _dtype_of(bool if type(given) is bool else given)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """As `numpy.result_type`. A Python number takes the type of the others, unless that is of a lower kind."""
    return _core.result_type(list(map(_operand_type, arrays_and_dtypes)))


def promote_types(type1: Any, type2: Any, /) -> DType:
    """As `numpy.promote_types`."""
    return _core.result_type([as_dtype(type1), as_dtype(type2)])


def iscomplexobj(x: Any) -> bool:
    """As `numpy.iscomplexobj`."""
    return _dtype_of(x).kind == "c" if hasattr(x, "dtype") else np.iscomplexobj(x)


def isrealobj(x: Any) -> bool:
    """As `numpy.isrealobj`."""
    return not iscomplexobj(x)
