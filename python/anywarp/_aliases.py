"""Operands on the host that are views of the same memory."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from . import _core, _dlpack
from ._array import Array, allocate
from ._call import Call
from ._dtypes import STORED

_BYTE = np.dtype(np.uint8)
_ALIGNMENT = 16


def take_together(call: Call, operands: Sequence[Any]) -> list[Array]:
    """Each operand on the call's device. Those that share memory on the host share it there too."""
    taken: dict[int, Array] = {}
    if len(operands) > 1 and not call.stream.device._is_cpu:
        hosts = {id(x): host for x in operands if (host := _host_memory(x)) is not None}
        for group in _overlapping(hosts):
            taken.update(zip(group, _upload_as_one(call, [hosts[key] for key in group])))
    for operand in operands:
        if id(operand) not in taken:
            taken[id(operand)] = call.take(operand)
    return [taken[id(operand)] for operand in operands]


def _host_memory(operand: Any) -> np.ndarray | None:
    if isinstance(operand, np.ndarray):
        host = np.asarray(operand)
        return host if host.dtype in STORED and host.flags.aligned and not hasattr(operand, "_mask") else None
    if isinstance(operand, Array):
        return None
    library = _dlpack.library_of(operand)
    if library is None or library.device_of(operand) is not None:
        return None
    borrowed = _dlpack.from_dlpack(operand)  # NumPy takes no small floats through DLPack, so they go as integers.
    if borrowed.dtype.kind not in "biufc" or borrowed.dtype.itemsize == 1:
        return np.from_dlpack(borrowed.view(f"u{borrowed.dtype.itemsize}")).view(borrowed.dtype)
    return np.from_dlpack(borrowed)


def _overlapping(hosts: dict[int, np.ndarray]) -> list[list[int]]:
    """The keys of each two or more arrays that are linked by shared elements."""
    groups: list[list[int]] = []
    for key, host in hosts.items():
        linked = [group for group in groups if any(_overlap(host, hosts[other]) for other in group)]
        groups = [group for group in groups if group not in linked]
        groups.append([key, *(other for group in linked for other in group)])
    return [group for group in groups if len(group) > 1]


def _overlap(a: np.ndarray, b: np.ndarray) -> bool:
    return np.may_share_memory(a, b, max_work=1000)  # type: ignore[arg-type]


def _upload_as_one(call: Call, hosts: Sequence[np.ndarray]) -> list[Array]:
    lows, highs = zip(*map(byte_bounds, hosts))
    low, high = min(lows), max(highs)
    start = low - low % _ALIGNMENT
    whole = allocate(call.stream, (high - start,), _BYTE)
    _core.upload(call.queue, (ctypes.c_uint8 * (high - low)).from_address(low), whole[low - start :]._view)
    return [whole._relaid(x.shape, x.strides, x.ctypes.data - start, x.dtype) for x in hosts]
