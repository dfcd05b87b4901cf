"""Sharing memory with other libraries."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from . import _core
from ._array import Array, from_host, over_host
from ._device import LEGACY_STREAM, Device, Stream, adopted, cuda_device, entered_on, stream_for
from ._dtypes import DLPACK_CODES, DLPACK_TYPES, STORED
from ._storage import Loan, Memory

CPU, CUDA, PINNED, MANAGED = 1, 2, 3, 13
_OTHERS = {"opencl": 4, "vulkan": 7, "sim": 12}
_NO_HANDSHAKE = -1
_libraries: dict[type, Library | None] = {}


def location_of(device: Device) -> tuple[int, int]:
    if device._is_cuda:
        return CUDA, device.info.cuda_ordinal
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
    unfit = min(array.strides, default=0) < 0 or not (array._memory.writable or (max_version or (0,))[0] >= 1)
    if copy is False and (unfit or wanted != own):
        raise BufferError("this array can only be exported as a copy")
    if wanted != own:
        array = over_host(stream_for("cpu"), np.asarray(array))
    elif copy or unfit:
        array = array.copy()

    producer = array._memory.stream
    if wanted[0] == CPU:
        producer.synchronize()
    elif (consumer or LEGACY_STREAM) not in (_NO_HANDSHAKE, producer._handle):
        _core.make_wait(consumer or LEGACY_STREAM, producer.record())
    lent = _core.lend(array._view, array, DLPACK_CODES[array.dtype], array._memory.writable)
    return lent.__dlpack__(max_version=max_version)


class Library:
    """Any producer of DLPack tensors. Our work runs on our stream, which the producer makes wait."""

    def __init__(self, namespace: Any = None) -> None:
        self.namespace = namespace

    def own_stream(self, device: Device) -> Stream | None:
        """Its current stream, if that can be known. Work on it needs no handshake."""
        return None

    def capsule(self, tensor: Any, stream: int | None) -> Any:
        try:
            return tensor.__dlpack__(stream=stream, max_version=(1, 1))
        except TypeError:  # The protocol prescribes this for producers from before version 1.
            return tensor.__dlpack__(stream=stream)

    def location(self, tensor: Any) -> tuple[int, int]:
        return tensor.__dlpack_device__()

    def stream_for(self, tensor: Any) -> Stream | None:
        """Where a call on a CUDA tensor runs. None for one in host memory."""
        kind, ordinal = self.location(tensor)
        if kind in (CPU, PINNED):
            return None
        if kind not in (CUDA, MANAGED):
            raise BufferError(f"expected a tensor on the host or on CUDA, but its DLPack device type is {int(kind)}")
        device = cuda_device(ordinal)
        return entered_on(device) or self.own_stream(device) or device.default_stream

    def borrow(self, tensor: Any, stream: Stream, for_one_call: bool = False) -> Array:
        """The tensor's memory, on a stream of the device that holds it."""
        ordered = stream.device._is_cpu or (for_one_call and stream is self.own_stream(stream.device))
        handshake = None if stream.device._is_cpu else _NO_HANDSHAKE if ordered else stream._handle
        loan = _core.Tensor(self.capsule(tensor, handshake))
        dtype = DLPACK_TYPES.get(loan.type)
        if dtype is None:
            raise TypeError(f"expected booleans, integers, floats or complex numbers, but got {tensor.dtype}")
        view = loan.view(stream.device._native, STORED[dtype][0])
        return Array(view, (Memory if ordered else Loan)(stream, loan, loan.writable), view.shape, dtype)

    def give(self, array: Array) -> Any:
        """A result, as one of its tensors."""
        return array if self.namespace is None else self.namespace.from_dlpack(array)

    def give_on_host(self, array: Array) -> Any:
        if not array.device._is_cpu:
            array = over_host(stream_for("cpu"), array._download(array._memory.stream))
        return self.give(array)


class _Torch(Library):
    """Its side of the protocol is in Python, and would double the cost of a call. Plain tensors go around that."""

    def own_stream(self, device: Device) -> Stream:
        return adopted(self.namespace._C._cuda_getCurrentRawStream(device.info.cuda_ordinal), device)

    def location(self, tensor: Any) -> tuple[int, int]:
        if tensor.is_cuda and self.namespace.version.cuda:  # ROCm's tensors claim to be CUDA's too.
            return CUDA, tensor.get_device()
        return (CPU, 0) if tensor.is_cpu else super().location(tensor)

    def capsule(self, tensor: Any, stream: int | None) -> Any:
        torch = self.namespace
        if tensor.is_neg():  # PyTorch would export it with the wrong sign.
            raise BufferError("expected a tensor with no pending negation: call its resolve_neg() first")
        plain = type(tensor) is torch.Tensor and tensor.layout is torch.strided
        if plain and stream in (None, _NO_HANDSHAKE) and not (tensor.requires_grad or tensor.is_conj()):
            return torch.to_dlpack(tensor)
        return super().capsule(tensor, stream)

    def give(self, array: Array) -> Any:
        stream = array._memory.stream
        if stream.device._is_cpu:
            return self.namespace.from_dlpack(export(array, None, None, None, None))
        if stream is self.own_stream(stream.device):
            return self.namespace.from_dlpack(export(array, _NO_HANDSHAKE, None, None, None))
        return super().give(array)


class _CuPy(Library):
    def own_stream(self, device: Device) -> Stream:
        stream = self.namespace.cuda.get_current_stream(device.info.cuda_ordinal)
        return adopted(stream.ptr, device, stream)


def library_of(operand: Any) -> Library | None:
    """None for an Array, and for what NumPy should convert."""
    kind = type(operand)
    if kind not in _libraries:
        _libraries[kind] = _library_for(kind)
    return _libraries[kind]


def _library_for(kind: type) -> Library | None:
    if issubclass(kind, np.ndarray | np.generic | Array) or not hasattr(kind, "__dlpack__"):
        return None
    homes = [base.__module__.partition(".")[0] for base in kind.__mro__]
    if "torch" in homes:
        return _Torch(sys.modules["torch"])
    return _CuPy(sys.modules["cupy"]) if "cupy" in homes else Library()


def onto(stream: Stream, library: Library, tensor: Any) -> Array:
    """An operand of a call. One in host memory is copied to the call's device."""
    own = library.stream_for(tensor)
    if own is None:
        host = library.borrow(tensor, stream if stream.device._is_cpu else stream_for("cpu"))
        return host if stream.device._is_cpu else from_host(stream, np.asarray(host))
    if own.device is not stream.device and location_of(own.device) != location_of(stream.device):
        raise ValueError(f"a tensor is on {own.device.info.id}, but the call is on {stream.device.info.id}")
    return library.borrow(tensor, stream, for_one_call=True)


def from_dlpack(x: Any, /) -> Array:
    """An Array that shares the memory of a tensor on the host or on CUDA."""
    if isinstance(x, Array):
        return x
    library = library_of(x) or Library()
    stream = library.stream_for(x)
    return library.borrow(x, stream_for(stream.device if stream else "cpu"))
