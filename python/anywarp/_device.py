"""Devices and streams, and which of them is current."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, Self, TypeAlias

from . import _core

#: CUDA's legacy default stream, as the driver and DLPack number it.
LEGACY_STREAM = 1

entered: ContextVar[tuple[Stream, ...]] = ContextVar("anywarp.streams", default=())
_open: dict[int, Device] = {}


def devices() -> list[_core.DeviceInfo]:
    """Every device of this machine. None is opened."""
    return _core.list_devices()


class Device:
    """A GPU through one API, or the CPU. In `with device:`, calls use its default stream.

    `id` is "auto", "cpu", "sim", or "cuda", "opencl" or "vulkan" with an optional number, as in "vulkan:1". "auto" is
    what ANYWARP_DEVICE names, or else the best GPU, or else the CPU. `checked` tests every index in kernels. The same
    arguments give the same object, which stays open until the process ends.
    """

    info: _core.DeviceInfo
    default_stream: Stream
    _native: _core.Device
    _is_cpu: bool
    _is_cuda: bool
    _cuda_ordinal: int

    def __new__(
        cls,
        id: str = "auto",
        *,
        checked: bool | None = None,
        tuning: Mapping[str, int] | None = None,
        ray_tracing: bool = False,
    ) -> Device:
        native = _core.open_device(id, checked, dict(tuning or {}), ray_tracing)
        if native.identity in _open:
            return _open[native.identity]
        self = super().__new__(cls)
        self._native, self.info = native, native.info
        self._is_cpu, self._is_cuda = self.info.api == "cpu", self.info.api == "cuda"
        self._cuda_ordinal = self.info.cuda_ordinal
        # PyTorch and CuPy work on the legacy stream by default, so sharing it needs no events.
        self.default_stream = Stream.from_cuda(LEGACY_STREAM, self) if self._is_cuda else Stream(self)
        _core.set_default_stream(native, self.default_stream)
        return _open.setdefault(native.identity, self)

    @property
    def bytes_in_use(self) -> int:
        """Of arrays and of queued work's scratch."""
        _core.launch_all_pending()
        return self._native.bytes_in_use

    def trim(self) -> None:
        """Returns the pool's free memory to the driver."""
        self._native.trim()

    def __enter__(self) -> Self:
        self.default_stream.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self.default_stream.__exit__()

    def __repr__(self) -> str:
        return f"Device({self.info.id!r})"


DeviceLike: TypeAlias = Device | _core.DeviceInfo | str | None


class Stream:
    """A queue of work that runs in order. In `with stream:`, this thread's calls use it.

    An array follows its use: a call on one stream first waits for the stream that used the array last.
    """

    __slots__ = ("device", "_queue", "_handle")
    device: Device

    def __init__(self, device: DeviceLike = None) -> None:
        self.device = stream_for(device).device if not isinstance(device, Device) else device
        self._queue = _core.Queue(self.device._native)
        self._handle = self._queue.cuda_handle if self.device._is_cuda else None

    @classmethod
    def from_cuda(cls, handle: int, device: Device, owner: object = None) -> Stream:
        """Queues work on a cudaStream_t of another library's. `owner` is kept alive as long as this is."""
        self = cls.__new__(cls)
        self.device, self._handle = device, handle or LEGACY_STREAM
        self._queue = _core.Queue(device._native, self._handle, owner)
        return self

    def record(self) -> _core.Event:
        """The point after all work so far."""
        return self._queue.record()

    def wait(self, event: _core.Event) -> None:
        """Makes later work wait for an event. The host does not wait."""
        self._queue.wait(event)

    def synchronize(self) -> None:
        """Waits for all work so far, and raises its first fault."""
        self._drain()
        self._queue.sync()
        _core.return_finished_loans(self.device._native)

    def _drain(self) -> None:
        """A wait that Ctrl-C can interrupt."""
        if not self.device._is_cpu:
            self._queue.drain()

    def __enter__(self) -> Self:
        entered.set((*entered.get(), self))
        return self

    def __exit__(self, *error: object) -> None:
        entered.set(entered.get()[:-1])

    def __repr__(self) -> str:
        return f"<Stream on {self.device.info.id}>"


_core.set_stream_types(Stream, entered)


@functools.cache
def _named(id: str, meaning_of_auto: str | None = None) -> Device:
    return Device(id)


# A forked child has no GPU that its parent opened, so "auto" must choose again.
os.register_at_fork(before=_core.launch_all_pending, after_in_child=_named.cache_clear)


def entered_on(device: Device) -> Stream | None:
    """The innermost `with` that is on this device."""
    for stream in reversed(entered.get()):
        if stream.device is device:
            return stream
    return None


def stream_for(device: DeviceLike) -> Stream:
    """Where a call goes that was given this `device=`."""
    if device is None:
        if streams := entered.get():
            return streams[-1]
        device = "auto"
    if isinstance(device, str):
        device = _named(device, os.environ.get("ANYWARP_DEVICE")) if device == "auto" else _named(device)
    elif isinstance(device, _core.DeviceInfo):
        device = _named(device.id)
    elif not isinstance(device, Device):
        raise TypeError(f"device: expected a Device or its id, but got {device!r}")
    return entered_on(device) or device.default_stream


def current_stream(device: DeviceLike = None) -> Stream:
    """The stream that a call on this device would use."""
    return stream_for(device)


def synchronize(device: DeviceLike = None) -> None:
    """Launches all pending work, waits for the current stream, and raises the first fault of its work."""
    _core.launch_all_pending()
    stream_for(device).synchronize()


@functools.cache
def _with_ordinal(ordinal: int) -> Device:
    candidates = (_named(f"cuda:{number}") for number in itertools.count())
    return next(device for device in candidates if device.info.cuda_ordinal == ordinal)


def cuda_device(ordinal: int) -> Device:
    """The device that CUDA numbers so. One that was entered comes first, since it may have other options."""
    for stream in reversed(entered.get()):
        if stream.device._is_cuda and stream.device._cuda_ordinal == ordinal:
            return stream.device
    return _with_ordinal(ordinal)


@functools.lru_cache(64)
def adopted(handle: int, device: Device, owner: Any = None) -> Stream:
    return device.default_stream if handle <= LEGACY_STREAM else Stream.from_cuda(handle, device, owner)
