"""NumPy's types, as the library and DLPack know them."""

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

from . import _core

DType: TypeAlias = np.dtype[Any]

bfloat16: DType = np.dtype(ml_dtypes.bfloat16)
float8_e4m3fn: DType = np.dtype(ml_dtypes.float8_e4m3fn)
float8_e5m2: DType = np.dtype(ml_dtypes.float8_e5m2)
BOOL: DType = np.dtype(bool)
INT64: DType = np.dtype(np.int64)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
_ML_DTYPES = frozenset((bfloat16, float8_e4m3fn, float8_e5m2))

#: The scalars of a traced value. A complex number has two.
TRACED: dict[DType, list[_core.DType]] = {np.dtype(name): [core] for name, core in _core.DType.__members__.items()}
TRACED |= {np.dtype(np.complex64): TRACED[FLOAT32] * 2, np.dtype(np.complex128): TRACED[FLOAT64] * 2}
#: The scalars of an element in memory.
STORED = TRACED | {BOOL: [_core.DType.uint8]}

_CODES = {"i": 0, "u": 1, "f": 2, "bfloat16": 4, "c": 5, "b": 6, "float8_e4m3fn": 10, "float8_e5m2": 12}
DLPACK_CODES = {dtype: _CODES[dtype.name if dtype.name in _CODES else dtype.kind] for dtype in STORED}
#: By code, bits and lanes.
DLPACK_TYPES = {(code, 8 * dtype.itemsize, 1): dtype for dtype, code in DLPACK_CODES.items()}

_CASTINGS = {**_core.Casting.__members__, "equiv": _core.Casting.no}


def as_dtype(given: Any) -> DType:
    """What `numpy.dtype` takes, or a type of PyTorch's."""
    if isinstance(given, np.dtype) and given in STORED:
        return given
    dtype = np.dtype(str(given).removeprefix("torch.") if type(given).__module__ == "torch" else given)
    if dtype not in STORED:
        raise TypeError(f"expected booleans, integers, floats or complex numbers, but got {dtype}")
    return dtype


def is_float(dtype: DType) -> bool:
    """Of any width. NumPy does not know that those of ml_dtypes are floats."""
    return dtype.kind not in "biuc"


def numpy_converts_alike(source: DType, target: DType) -> bool:
    """Whether NumPy's conversion is a kernel's. Its floats do not saturate, as integers or as FP8."""
    if target.kind in "iu":
        return source.kind in "biu"
    return source == target or target not in _ML_DTYPES


def as_scalar(number: Any, dtype: DType) -> Any:
    """A number, converted as a kernel would. A Python number that NumPy refuses to convert is refused."""
    if not hasattr(number, "dtype"):
        scalar = np.asarray(number, dtype)
        if dtype not in _ML_DTYPES:
            return scalar[()]
        number = np.float64(number)
    if numpy_converts_alike(number.dtype, dtype):
        return np.asarray(number, dtype)[()]
    bits = _core.convert_bits(bits_of(number, number.dtype)[0], TRACED[number.dtype][0], TRACED[dtype][0])
    return np.uint64(bits).astype(f"u{dtype.itemsize}").view(dtype)


def bits_of(number: Any, dtype: DType) -> list[int]:
    """A number's scalars, as kernels hold them: narrow integers are widened to 32 bits."""
    scalar = as_scalar(number, dtype)
    if dtype.kind in "biu":
        return [int(scalar) & (1 << max(32, 8 * dtype.itemsize)) - 1]
    return np.asarray(scalar).reshape(1).view(f"u{dtype.itemsize // len(STORED[dtype])}").tolist()


def as_casting(casting: Any) -> _core.Casting:
    if casting not in _CASTINGS:
        raise ValueError(f"casting must be one of {', '.join(map(repr, _CASTINGS))}, but got {casting!r}")
    return _CASTINGS[casting]


def may_cast(source: DType, target: DType, casting: Any = "same_kind", weak: bool = False) -> bool:
    """`numpy.can_cast`, with the floats that it does not know. A weak number fits any type of its kind, or above."""
    return _core.can_cast(source, weak, target, as_casting(casting))


def require_real(op: str, dtype: DType) -> None:
    if dtype.kind == "c":
        raise TypeError(f"{op}: expected real numbers, but got {dtype}")


def require_integers(op: str, name: str, dtype: DType) -> None:
    if dtype.kind not in "iu":
        raise TypeError(f"{op}: expected integers as {name}, but got {dtype}")
