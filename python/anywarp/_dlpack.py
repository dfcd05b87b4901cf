"""Sharing memory with other libraries."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from . import _core
from ._array import Array, from_host, over_host
from ._device import LEGACY_STREAM, Device, DeviceLike, Stream, adopted, cuda_device, stream_for
from ._dtypes import DLPACK_CODES, DLPACK_TYPES, STORED

CPU, CUDA, PINNED, MANAGED = 1, 2, 3, 13
_OTHERS = {"opencl": 4, "vulkan": 7, "sim": 12}
_NO_HANDSHAKE, _PER_THREAD_STREAM = -1, 2
_libraries: dict[type, Library | None] = {}


def location_of(device: Device) -> tuple[int, int]:
    if device._is_cuda:
        return CUDA, device._cuda_ordinal
    return _OTHERS.get(device.info.api, CPU), 0


def export(array: Array, consumer: int | None, max_version: Any, location: Any, copy: bool | None) -> Any:
    """`Array.__dlpack__`."""
    own = location_of(array.device)
    wanted = own if location is None else tuple(location)
    if wanted[0] not in (CPU, CUDA) or wanted not in (own, (CPU, 0)):
        raise BufferError(f"an array on {array.device.info.id} cannot be shared there: numpy.asarray copies it")
    if consumer == 0 or (consumer is not None and wanted[0] == CPU):
        raise ValueError(f"stream {consumer} has no meaning in DLPack on this device")

    # Several consumers abort on negative strides, and only a versioned capsule can say "read-only".
    unfit = min(array.strides, default=0) < 0 or not (array._writable or (max_version or (0,))[0] >= 1)
    if copy is False and (unfit or wanted != own):
        raise BufferError("this array can only be exported as a copy")
    if wanted != own:
        array = over_host(stream_for("cpu"), np.asarray(array))
    elif copy or unfit:
        array = _core.np.copy(array)

    producer = array._current_stream if consumer == _NO_HANDSHAKE else array._stream()
    lent = _core.lend(array, DLPACK_CODES[array.dtype])
    if wanted[0] == CPU:
        producer.synchronize()
    elif (consumer or LEGACY_STREAM) not in (_NO_HANDSHAKE, producer._handle):
        _core.make_wait(consumer or LEGACY_STREAM, producer.record())
    return lent.__dlpack__(max_version=max_version)


class Library:
    """Any producer of DLPack tensors. Our work runs on our stream, which the producer makes wait."""

    def __init__(self, namespace: Any = None) -> None:
        self.namespace = namespace
        #: A faster way in and out, for work that is in order with the library's own.
        self.exchange: _core.Exchange | None = None

    def own_stream(self, device: Device) -> Stream | None:
        """Its current stream, if that can be known. Work on it needs no handshake."""
        return None

    def capsule(self, tensor: Any, stream: int | None) -> Any:
        try:
            return tensor.__dlpack__(stream=stream, max_version=(1, 1))
        except TypeError:  # The protocol prescribes this for producers from before version 1.
            return tensor.__dlpack__(stream=stream)

    def device_of(self, tensor: Any) -> Device | None:
        """None for host memory."""
        kind, ordinal = tensor.__dlpack_device__()
        if kind == CUDA or kind == MANAGED:
            return cuda_device(ordinal)
        if kind not in (CPU, PINNED):
            raise BufferError(f"expected a tensor on the host or on CUDA, but its DLPack device type is {int(kind)}")
        return None

    def borrow(self, tensor: Any, stream: Stream, on_own_stream: bool = False) -> Array:
        """The tensor's memory, on a stream of the device that holds it."""
        ordered = on_own_stream or stream.device._is_cpu
        handshake = None if stream.device._is_cpu else _NO_HANDSHAKE if ordered else stream._handle
        loan = _core.Borrowed(self.capsule(tensor, handshake))
        dtype = DLPACK_TYPES.get(loan.type)
        if dtype is None:
            raise TypeError(f"expected booleans, integers, floats or complex numbers, but got {tensor.dtype}")
        view = loan.view(stream.device._native, STORED[dtype][0])
        return _core.borrowed(stream._queue, view, dtype, loan.writable, loan, ordered)

    def borrow_in_order(self, tensor: Any, stream: Stream) -> Array | None:
        """For one call, through the exchange. None if it must take the long way."""
        return None

    def give(self, array: Array) -> Any:
        """A result, as one of its tensors."""
        return self.namespace.from_dlpack(array)

    def give_on_host(self, array: Array) -> Any:
        if not array.device._is_cpu:
            array = over_host(stream_for("cpu"), np.asarray(array))
        return self.give(array)


class _Torch(Library):
    """Its side of the protocol is in Python, and would double the cost of a call. Plain tensors take its exchange."""

    def __init__(self, namespace: Any) -> None:
        super().__init__(namespace)
        self._has_cuda = bool(namespace.version.cuda)  # ROCm's tensors claim to be CUDA's too.
        if table := getattr(namespace.Tensor, "__dlpack_c_exchange_api__", None):
            exchange = _core.Exchange(table, [(key, dtype, STORED[dtype][0]) for key, dtype in DLPACK_TYPES.items()])
            self.exchange = exchange if exchange.is_usable else None

    def own_stream(self, device: Device) -> Stream:
        handle = self.namespace._C._cuda_getCurrentRawStream(device._cuda_ordinal)
        return adopted(handle, device) if handle else device.default_stream

    def device_of(self, tensor: Any) -> Device | None:
        if tensor.is_cuda and self._has_cuda:
            return cuda_device(tensor.get_device())
        return None if tensor.is_cpu else super().device_of(tensor)

    def capsule(self, tensor: Any, stream: int | None) -> Any:
        if tensor.is_neg():  # PyTorch would export it with the wrong sign.
            raise BufferError("expected a tensor with no pending negation: call its resolve_neg() first")
        return super().capsule(tensor, stream)

    def borrow_in_order(self, tensor: Any, stream: Stream) -> Array | None:
        torch = self.namespace
        is_plain = type(tensor) is torch.Tensor and tensor.layout is torch.strided and not tensor.requires_grad
        found = self.exchange.borrow(tensor, stream.device._native) if self.exchange and is_plain else None
        if found is None or tensor.is_neg() or (found[1].kind == "c" and tensor.is_conj()):
            return None
        return _core.borrowed(stream._queue, found[0], found[1], True, tensor, True)


class _CuPy(Library):
    def own_stream(self, device: Device) -> Stream | None:
        stream = self.namespace.cuda.get_current_stream(device._cuda_ordinal)
        return None if stream.ptr == _PER_THREAD_STREAM else adopted(stream.ptr, device, stream)


def library_of(operand: Any) -> Library | None:
    """None for an Array, and for what NumPy should convert."""
    try:
        return _libraries[type(operand)]
    except KeyError:
        return _libraries.setdefault(type(operand), _library_for(type(operand)))


def _library_for(kind: type) -> Library | None:
    if issubclass(kind, np.ndarray | np.generic | Array) or not hasattr(kind, "__dlpack__"):
        return None
    homes = [base.__module__.partition(".")[0] for base in kind.__mro__]
    if "torch" in homes:
        return _Torch(sys.modules["torch"])
    return _CuPy(sys.modules["cupy"]) if "cupy" in homes else Library()


def onto(stream: Stream, library: Library, tensor: Any, own_stream: Stream | None) -> Array:
    """An operand of a call. One in host memory is copied to the call's device."""
    device = library.device_of(tensor)
    if device is None:
        host = library.borrow(tensor, stream if stream.device._is_cpu else stream_for("cpu"))
        return host if stream.device._is_cpu else from_host(stream, np.asarray(host))
    if device is not stream.device and location_of(device) != location_of(stream.device):
        raise ValueError(f"a tensor is on {device.info.id}, but the call is on {stream.device.info.id}")
    return library.borrow(tensor, stream, stream is (own_stream or library.own_stream(stream.device)))


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An Array that shares the memory of a tensor on the host or on CUDA, unless `device` or `copy` needs a copy."""
    if not isinstance(x, Array):
        library = library_of(x) or Library()
        x = library.borrow(x, stream_for(library.device_of(x) or "cpu"))
    if device is None or stream_for(device).device is x.device:
        return x.copy() if copy else x
    if copy is False:
        raise BufferError(f"from_dlpack: memory on {x.device!r} cannot be shared with {device!r}, but copy is False")
    return from_host(stream_for(device), np.asarray(x))
