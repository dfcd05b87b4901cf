"""Arrays on a device."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided

import anywarp

from . import _core
from ._device import Device, Stream, entered_on
from ._dtypes import STORED, DType, as_dtype
from ._operators import Operators
from ._storage import Loan, Memory

#: A NumPy array or what converts to one, an `Array`, or a tensor with DLPack. A result is of its operands' kind.
AnyArray: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]
Order: TypeAlias = Literal["C", "F"]

_NOTHING = np.empty(1, "V0")


def as_shape(given: int | Sequence[int]) -> Shape:
    shape = tuple(map(operator.index, given if isinstance(given, Sequence) else (given,)))
    if any(extent < 0 for extent in shape):
        raise ValueError(f"expected a shape with no negative extent, but got {shape}")
    if math.prod(filter(None, shape)) >= 1 << 63:
        raise ValueError(f"the shape {shape} has more elements than any array")
    return shape


def _by_columns(order: Order) -> bool:
    if order not in ("C", "F"):
        raise ValueError(f"expected 'C' or 'F' as the order, but got {order!r}")
    return order == "F"


def _indices(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _is_element(part: Array, key: Any) -> bool:
    """Whether the key that gave this part has an integer for each axis, and nothing else."""
    return not part._shape and not any(index is ... for index in _indices(key))


def _is_integer(index: Any) -> bool:
    if isinstance(index, Scalar | np.ndarray):
        return index.ndim == 0 and index.dtype.kind in "iu"
    return isinstance(index, int | np.integer) and not isinstance(index, bool)


def _method(name: str) -> Callable[..., Any]:
    def method(self: Array, *arguments: Any, **options: Any) -> Any:
        return getattr(anywarp, name)(self, *arguments, **options)

    method.__name__, method.__doc__ = name, f"`anywarp.{name}` of this array."
    return method


class Array(Operators):
    """An array on a device, from `asarray`, `empty` and their kin.

    It has NumPy's operators, ufuncs and indexing, and NumPy's functions take it where this package has their name.
    Work on it is queued. `numpy.asarray`, `item` and printing wait, and copy to the host.
    """

    __slots__ = ("_view", "_memory", "_shape", "_dtype", "__weakref__")

    def __init__(self, view: _core.View, memory: Memory, shape: Shape, dtype: DType) -> None:
        self._view = view
        self._memory = memory
        self._shape = shape
        self._dtype = dtype

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def device(self) -> Device:
        return self._memory.stream.device

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    @property
    def strides(self) -> Shape:
        """In bytes."""
        return self._view.strides

    @property
    def _columns(self) -> list[_core.View]:
        """A view of scalars for each field of an element."""
        return [self._view] if self._dtype.kind != "c" else [self.real._view, self.imag._view]

    def _stream(self) -> Stream:
        """The current stream of its device, which may now use it."""
        stream = entered_on(self.device) or self.device.default_stream
        self._memory.move_to(stream)
        return stream

    # Views. NumPy works out their layouts, on an array whose elements take no memory.

    def _layout(self) -> np.ndarray:
        return as_strided(_NOTHING, self._shape, self._view.strides)

    def _laid_as(self, layout: np.ndarray, dtype: DType | None = None, shift: int = 0) -> Array:
        dtype = self._dtype if dtype is None else dtype
        shift += layout.__array_interface__["data"][0] - _NOTHING.__array_interface__["data"][0]
        view = self._view.relaid(layout.shape, layout.strides, shift, dtype.itemsize, STORED[dtype][0])
        return Array(view, self._memory, layout.shape, dtype)

    @property
    def real(self) -> Array:
        return self._part(0) if self._dtype.kind == "c" else self

    @property
    def imag(self) -> Array:
        if self._dtype.kind == "c":
            return self._part(1)
        zeros = anywarp.zeros_like(self)
        zeros._memory.writable = False
        return zeros

    def _part(self, number: int) -> Array:
        part = np.dtype(self._dtype.char.lower())
        return type(self)(self._view.field(STORED[part][0], number * part.itemsize), self._memory, self._shape, part)

    def view(self, dtype: Any) -> Array:
        """The same bits as another type of the same size."""
        other = as_dtype(dtype)
        if other.itemsize != self._dtype.itemsize or (other != self._dtype and "c" in other.kind + self._dtype.kind):
            raise ValueError(f"view: expected real types of one size, but got {self._dtype} and {other}")
        return self._laid_as(self._layout(), other)

    def reshape(self, *shape: Any, order: Order = "C", copy: bool | None = None) -> Array:
        """A view wherever the strides allow one, and otherwise a copy. One extent may be -1."""
        wanted = np.empty(self._shape, "V0").reshape(*shape).shape
        if _by_columns(order):
            return self.T.reshape(wanted[::-1], copy=copy).T
        if copy:
            return self.copy().reshape(wanted)
        if wanted == self._shape:
            return self
        if self._view.is_contiguous:
            return Array(self._view.reshape(wanted), self._memory, wanted, self._dtype)
        try:
            layout = self._layout().reshape(wanted, copy=False)
        except ValueError:
            if copy is False:
                raise
            return self.copy().reshape(wanted)
        return self._laid_as(layout)

    def ravel(self, order: Order = "C") -> Array:
        """Its elements along one axis, side by side: a view if they lie so already, and otherwise a copy."""
        ordered = self.T if _by_columns(order) else self
        return ordered.reshape(-1, copy=not ordered._view.is_contiguous)

    def flatten(self, order: Order = "C") -> Array:
        """As `ravel`, but always a copy."""
        return self.reshape(-1, order=order, copy=True)

    def transpose(self, *axes: Any) -> Array:
        """A view. `anywarp.transpose` moves the elements."""
        return self._laid_as(self._layout().transpose(*axes))

    @property
    def T(self) -> Array:
        return self.transpose()

    @property
    def mT(self) -> Array:
        return self._laid_as(self._layout().mT)

    def __getitem__(self, key: Any) -> Array:
        """A view by integers, slices, None and `...`; or a copy by one array of booleans or integers.

        An integer for each axis gives the element's value, which later writes to the array do not change.
        """
        if (isinstance(key, Array | list) and not _is_integer(key)) or getattr(key, "ndim", 0) > 0:
            chosen = anywarp.asarray(key, device=self.device)
            if chosen.dtype.kind not in "biu" and chosen.size:
                raise IndexError(f"expected integers or booleans as an index, but got {chosen.dtype}")
            if chosen.dtype.kind != "b":
                return anywarp.take(self, chosen, axis=0)
            if chosen.shape != self._shape[: chosen.ndim]:
                raise IndexError(f"a mask of shape {chosen.shape} does not fit an array of shape {self._shape}")
            rows = self.reshape(chosen.size, *self._shape[chosen.ndim :])
            return anywarp.compress(chosen.ravel(), rows, axis=0)
        part = self._sliced(key)
        return Scalar.of(part.copy()) if _is_element(part, key) else part

    def _sliced(self, key: Any) -> Array:
        parts = []
        for part in _indices(key):
            if not (part is None or part is ... or isinstance(part, slice) or _is_integer(part)):
                raise IndexError(f"expected integers, slices, None or ... as an index, but got {type(part).__name__}")
            parts.append(int(part) if _is_integer(part) else part)
        return self._laid_as(self._layout()[tuple(parts if ... in parts else (*parts, ...))])

    def __setitem__(self, key: Any, value: AnyArray) -> None:
        """By integers, slices, None and `...`. `anywarp.where` and `anywarp.put` do the rest."""
        part = self._sliced(key)
        if _is_element(part, key) and np.ndim(value) > 0:
            raise ValueError(f"an element takes one number, but got shape {np.shape(value)}")
        anywarp._elementwise.assign(part, value)

    def __len__(self) -> int:
        return len(self._layout())

    def __iter__(self) -> Iterator[Array]:
        return (self[row] for row in range(len(self)))

    # Copies.

    def copy(self) -> Array:
        """A contiguous one."""
        return self._copy_on(self._stream())

    def _copy_on(self, stream: Stream) -> Array:
        other = allocate(stream, self._shape, self._dtype)
        _core.copy(stream._queue, self._view, other._view)
        return other

    def astype(self, dtype: Any, *, copy: bool = True) -> Array:
        """Floats become integers by truncation. They saturate, and NaN gives 0."""
        return anywarp.astype(self, dtype, copy=copy)

    def _download(self, stream: Stream) -> np.ndarray:
        host = np.empty(self._shape, self._dtype)
        stream.synchronize()
        _core.download(stream._queue, self._view, host)
        Loan.return_finished()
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

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise ValueError(f"expected an array of one element, but it has {self.size}")
        return np.asarray(self).item()

    def tolist(self) -> Any:
        return np.asarray(self).tolist()

    def __bool__(self) -> bool:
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
        return format(self.item(), spec) if spec and not self._shape else super().__format__(spec)

    def __index__(self) -> int:
        if self._shape or self._dtype.kind not in "iu":
            raise TypeError(f"expected one integer as an index, but got {self._dtype} of shape {self._shape}")
        return self.item()

    def __repr__(self) -> str:
        small = self.size <= np.get_printoptions()["threshold"]
        elements = (
            np.array2string(np.asarray(self), separator=", ", prefix="Array(") if small else f"shape={self.shape}"
        )
        return f"Array({elements}, dtype={self._dtype}, device={self.device.info.id!r})"

    # NumPy's functions.

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return anywarp._elementwise.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        name = function.__name__
        if name in ("shape", "ndim", "size"):
            return function(self._layout(), *arguments[1:], **options)
        if name == "reshape":
            return _reshape(*arguments, **options)
        if name in ("ravel", "transpose", "copy"):
            return getattr(self, name)(*arguments[1:], *options.values())
        home = {"numpy": anywarp, "numpy.fft": anywarp.fft}.get(function.__module__)
        return getattr(home, name)(*arguments, **options) if hasattr(home, name) else NotImplemented

    all = _method("all")
    any = _method("any")
    argmax = _method("argmax")
    argmin = _method("argmin")
    argsort = _method("argsort")
    clip = _method("clip")
    cumprod = _method("cumprod")
    cumsum = _method("cumsum")
    dot = _method("dot")
    max = _method("max")
    mean = _method("mean")
    min = _method("min")
    prod = _method("prod")
    sum = _method("sum")
    take = _method("take")


class Scalar(Array):
    """An element or a total. Like NumPy's scalars it never changes: `+=` gives a new one, and its views are copies."""

    __slots__ = ()

    @staticmethod
    def of(array: Array) -> Scalar:
        """It takes over an array with no axes, which nothing else may write to."""
        return Scalar(array._view, array._memory, (), array._dtype)

    def _laid_as(self, layout: np.ndarray, dtype: DType | None = None, shift: int = 0) -> Array:
        return self.copy()._laid_as(layout, dtype, shift)

    def reshape(self, *shape: Any, order: Order = "C", copy: bool | None = None) -> Array:
        return self.copy().reshape(*shape, order=order)

    def __setitem__(self, key: Any, value: AnyArray) -> None:
        raise TypeError("an element or a total is a value, and cannot be assigned to: x[i, ...] is a view of one")

    def __hash__(self) -> int:
        return hash(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        number: Any = np.asarray(self)[()]
        return round(number, digits)

    def _not_in_place(self, other: Any) -> Any:
        return NotImplemented  # Python then calls the plain operator.

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = __ipow__ = _not_in_place
    __iand__ = __ior__ = __ixor__ = __ilshift__ = __irshift__ = _not_in_place


def _reshape(a: Array, /, shape: Any, order: Order = "C", *, copy: bool | None = None) -> Array:
    """`numpy.reshape`."""
    return a.reshape(shape, order=order, copy=copy)


def allocate(stream: Stream, shape: Shape, dtype: DType) -> Array:
    return Array(_core.allocate(stream._queue, shape, dtype.itemsize, STORED[dtype][0]), Memory(stream), shape, dtype)


def from_host(stream: Stream, host: np.ndarray) -> Array:
    """A copy."""
    array = allocate(stream, host.shape, host.dtype)
    _core.upload(stream._queue, np.asarray(host, order="C"), array._view)
    return array


def over_host(stream: Stream, host: np.ndarray) -> Array:
    """The same memory, for the cpu device."""
    view = _core.borrow(stream.device._native, host, STORED[host.dtype][0])
    return Array(view, Memory(stream, host, host.flags.writeable), host.shape, host.dtype)
