"""What every op does first and last: it finds its stream, takes its operands there, and gives back their kind."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import anywarp

from . import _core, _dlpack
from ._array import AnyArray, Array, Scalar, Shape, allocate, from_host, over_host
from ._device import DeviceLike, Stream, entered, entered_on, stream_for
from ._dtypes import DLPACK_CODES, FLOAT64, STORED, DType, as_dtype, numpy_converts_alike

NUMBERS = (int, float, complex, np.generic)
_NESTS = (list, tuple)
_PLAIN = frozenset((Array, Scalar, bool, int, float, complex, type(None)))
#: From so many bytes on, a result of the cpu device reaches NumPy with no copy.
_LEAST_SHARED = 1 << 15


def to_numpy(operand: Any, dtype: DType | None = None) -> np.ndarray:
    """With a type and a layout that the library can read. If a type is given, it is converted as a kernel would."""
    if type(operand) is not np.ndarray:
        if hasattr(operand, "_mask"):
            raise TypeError("expected an array with no mask: call its filled() or compressed() first")
        if dtype is not None and _holds_python_numbers(operand):
            # NumPy refuses those that an integer type cannot hold.
            direct = dtype.kind in "iu" or numpy_converts_alike(FLOAT64, dtype)
            operand = np.asarray(operand, dtype if direct else FLOAT64)
        else:
            operand = np.asarray(operand)
    if dtype is not None and operand.dtype.newbyteorder("=") not in STORED:
        operand = operand.astype(dtype)
    if operand.dtype not in STORED or not operand.flags.aligned:
        operand = operand.astype(as_dtype(operand.dtype.newbyteorder("=")))
    if dtype is None or operand.dtype == dtype:
        return operand
    if numpy_converts_alike(operand.dtype, dtype):
        with np.errstate(all="ignore"):
            return operand.astype(dtype)
    return np.asarray(anywarp.astype(operand, dtype, device="cpu"))


def _holds_python_numbers(operand: Any) -> bool:
    """Whether it is one, or is a nest of sequences that starts with one. There NumPy's integers count as Python's."""
    first = operand
    while isinstance(first, list | tuple | range) and len(first) > 0:
        first = first[0]
    return type(first) in (bool, int, float, complex) or (first is not operand and isinstance(first, np.integer))


def first_array_in(nest: Any) -> Array | None:
    """Of those in lists and tuples of any depth."""
    if isinstance(nest, _NESTS) and any(issubclass(kind, (Array, *_NESTS)) for kind in set(map(type, nest))):
        for part in nest:
            if (found := part if isinstance(part, Array) else first_array_in(part)) is not None:
                return found
    return None


def is_zip(operand: Any) -> bool:
    """A tuple of arrays stands for an array of tuples."""
    return type(operand) is tuple and len(operand) > 0 and all(getattr(part, "ndim", 0) > 0 for part in operand)


def columns_of(arrays: Sequence[Array]) -> list[_core.View]:
    return [column for array in arrays for column in array._columns]


class Call:
    """It runs where its first operand on a device lies, and its results are of that one's kind.

    With none, it runs on `device`, and its results go back to the host.
    """

    __slots__ = ("stream", "queue", "_library", "_on_host", "_in_order", "_borrowed")
    stream: Stream

    def __init__(self, device: DeviceLike, *operands: Any) -> None:
        self._library = None
        self._on_host = True
        self._in_order = False  # With the library's own work, so that neither side waits for the other.
        self._borrowed: list[Array] = []  # A bare view does not keep another library's memory alive.
        stream = None
        for operand in operands:
            if type(operand) is np.ndarray:
                continue
            if is_zip(operand):
                zipped = Call(device, *operand)
                self._library = zipped._library or self._library
                stream = None if zipped._on_host else zipped.stream
                self._in_order = zipped._in_order and stream is not None
            elif isinstance(operand, Array):
                self._library = None
                stream = operand._current_stream
            elif (nested := first_array_in(operand)) is not None:
                self._library = None
                stream = nested._current_stream
            elif library := _dlpack.library_of(operand):
                self._library = library
                if card := library.device_of(operand):
                    own = library.own_stream(card)
                    stream = entered_on(card) or own or card.default_stream
                    self._in_order = stream is own
            if stream is not None:
                self._on_host = False
                break
        if stream is None:
            stream = stream_for(device)
            self._in_order = self._library is not None and stream.device._is_cpu
        elif device is not None and stream_for(device).device is not stream.device:
            raise ValueError(f"an operand is on {stream.device!r}, not on {device!r}: asarray(x, device=...) moves it")
        self.stream = stream
        self.queue = stream._queue

    def take(self, operand: AnyArray, dtype: DType | None = None) -> Array:
        """An operand on the call's device, converted if a type is given."""
        stream = self.stream
        if isinstance(operand, Array):
            if operand.device is not stream.device:
                both = f"{stream.device!r} and {operand.device!r}"
                raise ValueError(f"the operands are on {both}: asarray(x, device=...) moves one")
            operand._order_on(stream)
            array = operand
        elif library := _dlpack.library_of(operand):
            own = stream if self._in_order and library is self._library else None
            borrowed = library.borrow_in_order(operand, own) if own else None
            array = _dlpack.onto(stream, library, operand, own) if borrowed is None else borrowed
        elif not self._on_host and first_array_in(operand) is not None:
            with stream:
                array = anywarp.asarray(operand, dtype, device=stream.device)
        else:
            host = to_numpy(operand, dtype)  # The device may lack the type that it has.
            array = over_host(stream, host) if stream.device._is_cpu else from_host(stream, host)
        self._borrowed.append(array)
        if dtype is None or array.dtype == dtype:
            return array
        with stream:
            return _core.np.astype(array, dtype)

    def take_parts(self, operand: AnyArray) -> list[Array]:
        """Of an array, or of a tuple of them."""
        return list(map(self.take, operand)) if is_zip(operand) else [self.take(operand)]

    def contiguous(self, array: Array) -> Array:
        return array if array._is_contiguous else self.copy(array)

    def copy(self, array: Array) -> Array:
        with self.stream:
            return array.copy()

    def flat(self, array: Array) -> Array:
        return array if len(array.shape) == 1 else self.contiguous(array).reshape(-1)

    def empty(self, shape: Shape, dtype: DType) -> Array:
        """For a result. One that goes to NumPy from the cpu device is made in place."""
        if self._on_host and self.stream.device._is_cpu and not self._in_order:
            self._borrowed.append(over_host(self.stream, np.empty(shape, dtype)))
            return self._borrowed[-1]
        return allocate(self.stream, shape, dtype)

    def empty_like(self, arrays: Sequence[Array], shape: Shape | None = None) -> list[Array]:
        return [self.empty(array.shape if shape is None else shape, array.dtype) for array in arrays]

    def read(self, count: _core.View) -> int:
        """Waits for a count."""
        host = np.empty((), np.int64)
        self.stream.synchronize()
        _core.download(self.queue, count, host)
        return int(host)

    def run(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        """Calls one of the library's functions of tensors, and gives its results."""
        outer = entered.set((*entered.get(), self.stream))  # As `with self.stream` does, in half of its time.
        try:
            results = call_native(function, *arguments, **options)
        finally:
            entered.reset(outer)
        return _map_results(self.give, results)

    def give(self, result: Array) -> AnyArray:
        library = self._library
        if self._in_order and library and library.exchange and result._owner is None:
            view = result._view
            if self._on_host:
                self.queue.sync()
            tensor = library.exchange.give(view, DLPACK_CODES[result.dtype])
            if tensor is not None:
                return tensor
        if library is not None and library.namespace is not None:
            with self.stream:
                return library.give_on_host(result) if self._on_host else library.give(result)
        if not self._on_host:
            return as_result(result)
        host = self._to_host(result)
        return host if host.ndim else host[()]

    def _to_host(self, result: Array) -> np.ndarray:
        host = result._owner
        if isinstance(host, np.ndarray) and result.dtype == host.dtype and _is_whole(result, host):
            self.queue.sync()
            return host if host.shape == result.shape else host.reshape(result.shape)
        if self.stream.device._is_cpu and host is None and result.nbytes >= _LEAST_SHARED and not result._is_shared:
            with self.stream:
                bits = result if result.dtype.kind == "c" else result.view(f"u{result.itemsize}")
                return np.from_dlpack(bits).view(result.dtype)
        return result._download(self.stream)

    def give_parts(self, like: AnyArray, results: Sequence[Array]) -> AnyArray:
        return tuple(map(self.give, results)) if is_zip(like) else self.give(results[0])

    def target(self, name: str, operand: AnyArray) -> Array:
        """An operand that is written to. `write_back` must follow."""
        array = self.take(operand)
        self.require_writable(name, operand, array)
        return array

    def require_writable(self, name: str, operand: AnyArray, taken: Array) -> None:
        if not hasattr(operand, "__dlpack__"):
            raise TypeError(f"{name} is written to, so it must be an array, but it is a {type(operand).__name__}")
        if isinstance(operand, Scalar):
            raise TypeError(f"{name} is written to, but an element or a total is a value: x[i, ...] is a view of one")
        if not (operand.flags.writeable if isinstance(operand, np.ndarray) else taken._writable):
            raise ValueError(f"{name} is read-only")

    def write_back(self, operand: AnyArray, written: Array) -> None:
        """Brings the operand up to date, if `take` made a copy, and orders its library's work after ours."""
        if isinstance(operand, np.ndarray):
            if written._owner is operand:
                self.queue.sync()
            else:
                operand[...] = written._download(self.stream)
        elif library := _dlpack.library_of(operand):
            if library.device_of(operand) is not None:
                own = library.own_stream(self.stream.device)
                own.wait(self.stream.record()) if own else self.stream.synchronize()
            elif self.stream.device._is_cpu:
                self.queue.sync()
            else:
                host = _dlpack.from_dlpack(operand)
                _core.upload(host._stream()._queue, written._download(self.stream), host._view)


def invoke(function: Callable[..., Any], device: DeviceLike, /, *operands: Any, **options: Any) -> Any:
    """`Call.run`, on operands that are taken to the device. None and numbers stay as they are."""
    if device is None and type(operands[0]) is Array and all(type(operand) in _PLAIN for operand in operands):
        return _map_results(as_result, call_native(function, *operands, **options))
    call = Call(device, *operands)
    taken = [x if x is None or isinstance(x, NUMBERS) else call.take(x) for x in operands]
    if not isinstance(taken[0], Array) and not any(isinstance(operand, Array) for operand in taken):
        taken[0] = call.take(operands[0])
    return call.run(function, *taken, **options)


def call_native(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """The binding answers an argument of a wrong type with its own signature, which no user has seen."""
    try:
        return function(*arguments, **options)
    except TypeError as error:
        if "incompatible function arguments" not in str(error):
            raise
    kinds = [type(value).__name__ for value in arguments if not isinstance(value, Stream)]
    kinds += [f"{name}={value!r}" for name, value in options.items() if not isinstance(value, Array)]
    advice = "axes, sizes and counts are integers, or tuples of them"
    raise TypeError(f"an argument has a wrong type, among ({', '.join(kinds)}): {advice}")


def as_result(result: Array) -> Array:
    return result if result.ndim else result._as_scalar()


def _map_results(give: Callable[[Array], Any], results: Any) -> Any:
    """A total is a value, so one that shares its memory is copied."""
    if type(results) is Array:
        return give(results.copy() if results.ndim == 0 and results._is_shared else results)
    if type(results) in (tuple, list):
        return type(results)(_map_results(give, part) for part in results)
    return results


def _is_whole(result: Array, host: np.ndarray) -> bool:
    return result._is_contiguous and host.flags.c_contiguous and result.size == host.size
