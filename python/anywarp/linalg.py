"""Linear algebra, as in `numpy.linalg` and the Array API. Axes before the last two are a batch.

Solutions, inverses, determinants, Cholesky and QR run on the device. Eigenvalues and singular values, and the functions
that are made of those, copy their matrices to the host and call LAPACK.
"""

import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.linalg import LinAlgError

from . import _core
from ._array import AnyArray
from ._call import Call, invoke
from ._contractions import tensordot, vecdot
from ._device import DeviceLike
from ._elementwise import stored_in
from ._products import matmul
from ._views import matrix_transpose

__all__ = [
    "EigResult", "EighResult", "LinAlgError", "QRResult", "SVDResult", "SlogdetResult", "cholesky", "cond", "cross",
    "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm", "matrix_power",
    "matrix_rank", "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "qr", "slogdet", "solve",
    "solve_triangular", "svd", "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot", "vector_norm",
]  # fmt: skip

_linalg = _core.np.linalg
_Axes: TypeAlias = int | Sequence[int] | None
_Order: TypeAlias = float | Literal["fro", "nuc"]


class SlogdetResult(NamedTuple):
    """The determinant is `sign * exp(logabsdet)`."""

    sign: AnyArray
    logabsdet: AnyArray


class QRResult(NamedTuple):
    """Q has orthonormal columns, and R is upper triangular."""

    Q: AnyArray
    R: AnyArray


class EigResult(NamedTuple):
    """Both are complex. Each column of `eigenvectors` has length one."""

    eigenvalues: AnyArray
    eigenvectors: AnyArray


class EighResult(NamedTuple):
    """The eigenvalues are real and ascend. The columns of `eigenvectors` are orthonormal."""

    eigenvalues: AnyArray
    eigenvectors: AnyArray


class SVDResult(NamedTuple):
    """The singular values `S` descend."""

    U: AnyArray
    S: AnyArray
    Vh: AnyArray


def solve(a: AnyArray, b: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """The `x` with `a @ x == b`, where `b` is one vector or has matrices. It waits to tell whether `a` is singular."""
    return invoke(_linalg.solve, device, a, b)


def solve_triangular(
    a: AnyArray, b: AnyArray, *, lower: bool = False, unit_diagonal: bool = False, device: DeviceLike = None
) -> AnyArray:
    """As `solve`, but it reads one triangle of `a`. The options are those of `scipy.linalg.solve_triangular`."""
    return invoke(_linalg.solve_triangular, device, a, b, lower=bool(lower), unit_diagonal=bool(unit_diagonal))


def inv(a: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.linalg.inv`. It waits to tell whether `a` is singular."""
    return invoke(_linalg.inv, device, a)


def tensorsolve(a: AnyArray, b: AnyArray, axes: Sequence[int] | None = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.linalg.tensorsolve`."""
    return invoke(_linalg.tensorsolve, device, a, b, axes=[] if axes is None else list(axes))


def tensorinv(a: AnyArray, ind: int = 2, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.linalg.tensorinv`."""
    return invoke(_linalg.tensorinv, device, a, ind=ind)


def det(a: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.linalg.det`."""
    return invoke(_linalg.det, device, a)


def slogdet(a: AnyArray, *, device: DeviceLike = None) -> SlogdetResult:
    """As `numpy.linalg.slogdet`."""
    return SlogdetResult(*invoke(_linalg.slogdet, device, a))


def cholesky(a: AnyArray, /, *, upper: bool = False, device: DeviceLike = None) -> AnyArray:
    """As `numpy.linalg.cholesky`. It waits to tell whether `a` is positive definite."""
    return invoke(_linalg.cholesky, device, a, upper=bool(upper))


def qr(a: AnyArray, mode: Literal["reduced", "complete", "r", "raw"] = "reduced", *, device: DeviceLike = None) -> Any:
    """As `numpy.linalg.qr`, with the same signs."""
    if mode not in _linalg.QrMode.__members__:
        raise ValueError(f"qr: expected 'reduced', 'complete', 'r' or 'raw' as the mode, but got {mode!r}")
    parts = invoke(_linalg.qr, device, a, mode=_linalg.QrMode[mode])
    if mode == "r":
        return parts[0]
    return tuple(parts) if mode == "raw" else QRResult(*parts)


def eig(a: AnyArray, *, device: DeviceLike = None) -> EigResult:
    """As `numpy.linalg.eig`, but the results are always complex. It runs on the host."""
    return EigResult(*invoke(_linalg.eig, device, a))


def eigvals(a: AnyArray, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.linalg.eigvals`, but the result is always complex. It runs on the host."""
    return invoke(_linalg.eigvals, device, a)


def _is_upper(triangle: str) -> bool:
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"expected 'L' or 'U' as UPLO, but got {triangle!r}")
    return triangle.upper() == "U"


def eigh(a: AnyArray, UPLO: str = "L", *, device: DeviceLike = None) -> EighResult:
    """As `numpy.linalg.eigh`. It runs on the host."""
    return EighResult(*invoke(_linalg.eigh, device, a, upper=_is_upper(UPLO)))


def eigvalsh(a: AnyArray, UPLO: str = "L", *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.linalg.eigvalsh`. It runs on the host."""
    return invoke(_linalg.eigvalsh, device, a, upper=_is_upper(UPLO))


def svd(
    a: AnyArray,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    device: DeviceLike = None,
) -> Any:
    """As `numpy.linalg.svd`. It runs on the host, and reads all of `a` even if that is `hermitian`."""
    if not compute_uv:
        return svdvals(a, device=device)
    return SVDResult(*invoke(_linalg.svd, device, a, full_matrices=bool(full_matrices)))


def svdvals(x: AnyArray, /, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.linalg.svdvals`. It runs on the host."""
    return invoke(_linalg.svdvals, device, x)


def pinv(
    a: AnyArray, rcond: AnyArray = None, hermitian: bool = False, *, rtol: AnyArray = None, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.linalg.pinv`, by `svd`. The default tolerance is the type's epsilon times the longer side."""
    if rcond is not None and rtol is not None:
        raise ValueError("pinv: expected rcond or rtol, but got both")
    return invoke(_linalg.pinv, device, a, rtol if rcond is None else rcond)


def matrix_rank(
    A: AnyArray, tol: AnyArray = None, hermitian: bool = False, *, rtol: AnyArray = None, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.linalg.matrix_rank`, by `svdvals`."""
    return invoke(_linalg.matrix_rank, device, A, rtol, tol)


def lstsq(
    a: AnyArray, b: AnyArray, rcond: float | None = None, *, device: DeviceLike = None
) -> tuple[AnyArray, AnyArray, AnyArray, AnyArray]:
    """As `numpy.linalg.lstsq`, by `svd`: the solution, the residuals, the rank and the singular values."""
    x, residuals, rank, values = invoke(_linalg.lstsq, device, a, b, rtol=None if rcond is None else float(rcond))
    return x, residuals, rank, values


def norm(
    x: AnyArray, ord: _Order | None = None, axis: _Axes = None, keepdims: bool = False, *, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.linalg.norm`."""
    return invoke(_linalg.norm, device, x, ord=ord, axis=axis, keepdims=bool(keepdims))


def vector_norm(
    x: AnyArray, /, *, axis: _Axes = None, keepdims: bool = False, ord: float = 2, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.linalg.vector_norm`."""
    return invoke(_linalg.vector_norm, device, x, ord=float(ord), axis=axis, keepdims=bool(keepdims))


def matrix_norm(
    x: AnyArray, /, *, keepdims: bool = False, ord: _Order | None = "fro", device: DeviceLike = None
) -> AnyArray:
    """As `numpy.linalg.matrix_norm`. The orders 2, -2 and "nuc" call `svdvals`."""
    return invoke(_linalg.matrix_norm, device, x, ord="fro" if ord is None else ord, keepdims=bool(keepdims))


def cond(x: AnyArray, p: _Order | None = None, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.linalg.cond`. The orders 2, -2 and "nuc" call `svdvals`, and the default is 2."""
    return invoke(_linalg.cond, device, x, p=2 if p is None else p)


def matrix_power(a: AnyArray, n: int, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.linalg.matrix_power`."""
    return invoke(_linalg.matrix_power, device, a, n=operator.index(n))


def multi_dot(arrays: Sequence[AnyArray], *, out: AnyArray = None, device: DeviceLike = None) -> AnyArray:
    """As `numpy.linalg.multi_dot`, which multiplies in the order that takes the fewest operations."""
    call = Call(device, *arrays)
    return stored_in(out, call.run(_linalg.multi_dot, [call.take(x) for x in arrays]), device)


def cross(x1: AnyArray, x2: AnyArray, /, *, axis: int = -1, device: DeviceLike = None) -> AnyArray:
    """The cross products of vectors of three elements."""
    return invoke(_linalg.cross, device, x1, x2, axis=axis)


def outer(x1: AnyArray, x2: AnyArray, /, *, device: DeviceLike = None) -> AnyArray:
    """The outer product of two vectors."""
    return invoke(_linalg.outer, device, x1, x2)


def diagonal(x: AnyArray, /, *, offset: int = 0, device: DeviceLike = None) -> AnyArray:
    """A read-only view of a diagonal of the last two axes."""
    return invoke(_linalg.diagonal, device, x, offset=offset)


def trace(x: AnyArray, /, *, offset: int = 0, dtype: Any = None, device: DeviceLike = None) -> AnyArray:
    """The sum along a diagonal of the last two axes."""
    return invoke(_linalg.trace, device, x, offset=offset, dtype=dtype)
