"""Arrays on a device."""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

import anywarp

from . import _core
from ._device import Device, DeviceLike, Stream
from ._dtypes import STORED, DType, as_dtype
from ._flat import Flags, Flat
from ._printing import array2string

#: A NumPy array or what converts to one, an `Array`, or a tensor with DLPack. A result is of its operands' kind.
AnyArray: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]
Order: TypeAlias = Literal["C", "F", "A", "K"]


def as_shape(given: int | Sequence[int]) -> Shape:
    shape = tuple(map(operator.index, given if isinstance(given, Sequence) else (given,)))
    if any(extent < 0 for extent in shape):
        raise ValueError(f"expected a shape with no negative extent, but got {shape}")
    if math.prod(filter(None, shape)) >= 1 << 63:
        raise ValueError(f"the shape {shape} has more elements than any array")
    return shape


def _integers(given: tuple[Any, ...]) -> Any:
    """The arguments of a method that takes either a sequence or its elements."""
    return given[0] if len(given) == 1 and (given[0] is None or np.ndim(given[0]) > 0) else given


def _method(name: str) -> Callable[..., Any]:
    def method(self: Array, *arguments: Any, **options: Any) -> Any:
        return getattr(anywarp, name)(self, *arguments, **options)

    method.__name__, method.__doc__ = name, f"`anywarp.{name}` of this array."
    return method


class Array(_core.Tensor):
    """An array on a device, from `asarray`, `empty` and their kin.

    It has NumPy's operators, ufuncs and indexing, and NumPy's functions take it where this package has their name.
    Work on it is fused and queued. `numpy.asarray`, `item` and printing wait, and copy to the host.
    """

    __slots__ = ()

    @property
    def device(self) -> Device:
        return self._current_stream.device

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def _columns(self) -> list[_core.View]:
        """A view of scalars for each field of an element."""
        view, scalars = self._view, STORED[self.dtype]
        half = self.dtype.itemsize // 2
        return [view] if len(scalars) == 1 else [view.field(scalars[0], offset) for offset in (0, half)]

    def _stream(self) -> Stream:
        """The current stream of its device, which may now use it."""
        stream = self._current_stream
        self._order_on(stream)
        return stream

    # Views.

    def _viewable(self) -> Array:
        return self

    def _by_columns(self, order: Order) -> bool:
        if order not in ("C", "F", "A", "K"):
            raise ValueError(f"expected 'C', 'F', 'A' or 'K' as the order, but got {order!r}")
        return order == "F" or (order != "C" and not self._is_contiguous and self.T._is_contiguous)

    @property
    def real(self) -> Array:
        return self._part(_core.np.real(self)) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value: AnyArray) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Array:
        return self._part(_core.np.imag(self))

    @imag.setter
    def imag(self, value: AnyArray) -> None:
        self.imag[...] = value

    def _part(self, part: Array) -> Array:
        return part

    def view(self, dtype: Any = None) -> Array:
        """The same bits as another type. If that has another size, the last axis must be contiguous."""
        return _core.np.view_as(self._viewable(), self.dtype if dtype is None else as_dtype(dtype))

    def reshape(self, *shape: Any, order: Order = "C", copy: bool | None = None) -> Array:
        """A view wherever the strides allow one, and otherwise a copy. One extent may be -1."""
        extents = list(map(operator.index, _integers(shape)))
        if self._by_columns(order):
            return self.T.reshape(extents[::-1], copy=copy).T
        return _core.np.reshape(self._viewable(), extents, copy)

    def ravel(self, order: Order = "C") -> Array:
        """Its elements along one axis, side by side: a view if they lie so already, and otherwise a copy."""
        ordered = self.T if self._by_columns(order) else self
        return ordered.reshape(-1, copy=not ordered._is_contiguous)

    def flatten(self, order: Order = "C") -> Array:
        """As `ravel`, but always a copy."""
        return self.reshape(-1, order=order, copy=True)

    def transpose(self, *axes: Any) -> Array:
        """A view."""
        return _core.np.transpose(self._viewable(), _integers(axes) if axes else None)

    @property
    def T(self) -> Array:
        return _core.np.transpose(self._viewable(), None)

    @property
    def mT(self) -> Array:
        return _core.np.matrix_transpose(self)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[row] for row in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    @property
    def flat(self) -> Flat:
        """Its elements in row-major order, to iterate over, to index and to assign to."""
        return Flat(self)

    @property
    def flags(self) -> Flags:
        return Flags(self._is_contiguous, self.T._is_contiguous, self._writable)

    # The library calls these for what is neither an Array nor a number.

    def _as_index(self, part: Any) -> int | Array:
        if isinstance(part, np.ndarray) and part.ndim == 0:
            part = part[()]
        if isinstance(part, int | np.integer) and not isinstance(part, bool):
            return int(part)
        if not (isinstance(part, list | tuple | range | bool | np.bool) or hasattr(part, "__dlpack__")):
            raise IndexError(f"expected integers, slices, None, ... or arrays as an index, not {type(part).__name__}")
        return anywarp.asarray(part, device=self.device)

    def _as_value(self, value: Any) -> Any:
        return anywarp._elementwise.as_value(value, self)

    def _operate(self, name: str, other: Any, reflected: bool, in_place: bool) -> Any:
        if getattr(other, "__array_ufunc__", True) is None:
            return NotImplemented
        if name in ("equal", "not_equal") and (other is None or isinstance(other, str | type | np.dtype)):
            return self._part(anywarp.full_like(self, name == "not_equal", bool))
        operands = (other, self) if reflected else (self, other)
        return getattr(np, name)(*operands, out=self) if in_place else getattr(np, name)(*operands)

    def _call_ufunc(self, ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
        return anywarp._ufunc_objects.call_numpy_ufunc(ufunc, method, inputs, options)

    def __matmul__(self, other: Any) -> Any:
        if type(other) is Array:
            product = _core.np.matmul(self, other)
            return product if product.ndim else product._as_scalar()
        return self._operate("matmul", other, False, False)

    def __rmatmul__(self, other: Any) -> Any:
        return self._operate("matmul", other, True, False)

    def __imatmul__(self, other: Any) -> Any:
        return self._operate("matmul", other, False, True)

    def __divmod__(self, other: Any) -> Any:
        return self._operate("divmod", other, False, False)

    def __rdivmod__(self, other: Any) -> Any:
        return self._operate("divmod", other, True, False)

    def conj(self) -> Array:
        return anywarp.conjugate(self) if self.dtype.kind == "c" else self

    conjugate = conj

    # Copies.

    def copy(self, order: Order = "C") -> Array:
        """A contiguous one."""
        return _core.np.copy(self.T).T if self._by_columns(order) else _core.np.copy(self)

    def astype(self, dtype: Any, *, copy: bool = True) -> Array:
        """Floats become integers by truncation. They saturate, and NaN gives 0."""
        wanted = as_dtype(dtype)
        return self._part(_core.np.astype(self, wanted)) if copy or wanted != self.dtype else self

    def to_device(self, device: DeviceLike, /, *, stream: Stream | None = None) -> Array:
        """Itself if it is there already, and otherwise a copy, made on `stream` if that is given."""
        with stream or contextlib.nullcontext():
            return anywarp.asarray(self, device=device)

    def sort(self, axis: int = -1, kind: str | None = None, *, stable: bool | None = None) -> None:
        """In place."""
        self[...] = anywarp.sort(self, axis, kind, stable=stable)

    def partition(self, kth: int | Sequence[int], axis: int = -1) -> None:
        """In place."""
        self[...] = anywarp.partition(self, kth, axis)

    def compress(self, condition: AnyArray, axis: int | None = None) -> Array:
        """`anywarp.compress` of this array."""
        return anywarp.compress(condition, self, axis)

    def fill(self, value: Any) -> None:
        self[...] = value

    def _download(self, stream: Stream) -> np.ndarray:
        host, view = np.empty(self.shape, self.dtype), self._view
        stream._drain()
        _core.download(stream._queue, view, host)
        _core.return_finished_loans(stream.device._native)
        return host

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("an Array reaches NumPy by a copy. On the cpu device, numpy.from_dlpack shares it.")
        return np.asarray(self._download(self._stream()), dtype)

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> Any:
        return anywarp._dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return anywarp._dlpack.location_of(self.device)

    def __reduce__(self) -> tuple[Any, ...]:
        return anywarp.asarray, (np.asarray(self),)

    def __deepcopy__(self, memo: object = None) -> Array:
        return self.copy()

    __copy__ = __deepcopy__

    def item(self, *index: Any) -> Any:
        """The only element, or the one at an index or a flat position, as a Python number."""
        if index:
            place = _integers(index)
            return (self.flat[place[0]] if len(place) == 1 else self[tuple(place)]).item()
        if self.size != 1:
            raise ValueError(f"expected an array of one element, but it has {self.size}")
        return np.asarray(self).item()

    def tolist(self) -> Any:
        return np.asarray(self).tolist()

    def tobytes(self, order: Order = "C") -> bytes:
        return np.asarray(self).tobytes(order)

    def tofile(self, fid: Any, sep: str = "", format: str = "%s") -> None:
        np.asarray(self).tofile(fid, sep, format)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"only an array of one element is true or false, but it has {self.size}: use any or all")
        return bool(self.item())

    def __int__(self) -> int:
        return int(self._number())

    def __float__(self) -> float:
        return float(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def _number(self) -> Any:
        if self.size != 1:
            raise TypeError(f"only an array of one element converts to a number, but it has {self.size}")
        return self.item()

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec and not self.shape else super().__format__(spec)

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError(f"expected one integer as an index, but got {self.dtype} of shape {self.shape}")
        return self.item()

    def __str__(self) -> str:
        return array2string(self) if self.ndim else str(np.asarray(self))

    def __repr__(self) -> str:
        elements = array2string(self, separator=", ", prefix="Array(")
        elements += f", shape={self.shape}" if self.size > np.get_printoptions()["threshold"] else ""
        return f"Array({elements}, dtype={self.dtype}, device={self.device.info.id!r})"

    # NumPy's functions.

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version is not None and api_version not in anywarp._standard.VERSIONS:
            raise ValueError(f"expected one of {anywarp._standard.VERSIONS} as the version, but got {api_version!r}")
        return anywarp

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        name = function.__name__
        module = function.__module__
        home = anywarp if module in ("numpy", "numpy.lib.stride_tricks") else None
        home = {"numpy.fft": anywarp.fft, "numpy.linalg": anywarp.linalg}.get(module, home)
        return getattr(home, name)(*arguments, **options) if hasattr(home, name) else NotImplemented

    all = _method("all")
    any = _method("any")
    argmax = _method("argmax")
    argmin = _method("argmin")
    argpartition = _method("argpartition")
    argsort = _method("argsort")
    choose = _method("choose")
    clip = _method("clip")
    cumprod = _method("cumprod")
    cumsum = _method("cumsum")
    diagonal = _method("diagonal")
    dot = _method("dot")
    max = _method("max")
    mean = _method("mean")
    min = _method("min")
    nonzero = _method("nonzero")
    prod = _method("prod")
    put = _method("put")
    repeat = _method("repeat")
    round = _method("round")
    searchsorted = _method("searchsorted")
    squeeze = _method("squeeze")
    std = _method("std")
    sum = _method("sum")
    swapaxes = _method("swapaxes")
    take = _method("take")
    trace = _method("trace")
    var = _method("var")


class Scalar(Array):
    """An element or a total. Like NumPy's scalars it never changes: `+=` gives a new one, and its views are copies."""

    __slots__ = ()

    def _viewable(self) -> Array:
        return _core.np.copy(self)

    def copy(self, order: Order = "C") -> Array:
        return self

    def is_integer(self) -> bool:
        return float(self).is_integer()

    def _operate(self, name: str, other: Any, reflected: bool, in_place: bool) -> Any:
        repeats = name == "multiply" and self.dtype.kind in "iu" and isinstance(other, list | tuple | str | bytes)
        return other * int(self) if repeats else super()._operate(name, other, reflected, in_place)

    def _part(self, part: Array) -> Array:
        return part._as_scalar()

    def __getitem__(self, key: Any) -> Any:
        return self._viewable()[key]

    def __setitem__(self, key: Any, value: AnyArray) -> None:
        raise TypeError("an element or a total is a value, and cannot be assigned to: x[i, ...] is a view of one")

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        number: Any = np.asarray(self)[()]
        return round(number, digits)

    def _not_in_place(self, other: Any) -> Any:
        return NotImplemented  # Python then calls the plain operator.

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = __ipow__ = _not_in_place
    __iand__ = __ior__ = __ixor__ = __ilshift__ = __irshift__ = _not_in_place


_core.set_array_types(Array, Scalar)


def allocate(stream: Stream, shape: Shape, dtype: DType) -> Array:
    return _core.np.empty(stream, shape, dtype)


def from_host(stream: Stream, host: np.ndarray) -> Array:
    """A copy."""
    return _core.upload_array(stream, np.asarray(host, order="C"), host.dtype)


def over_host(stream: Stream, host: np.ndarray) -> Array:
    """The same memory, for the cpu device."""
    view = _core.borrow(stream.device._native, host, STORED[host.dtype][0])
    return _core.borrowed(stream._queue, view, host.dtype, host.flags.writeable, host, True)
