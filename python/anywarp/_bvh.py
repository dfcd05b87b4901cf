"""Trees over triangles or boxes, and their queries."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _core, _dlpack
from ._array import AnyArray, Array
from ._call import Call, to_numpy
from ._device import Device, DeviceLike
from ._dtypes import BOOL, FLOAT32, FLOAT64, DType, require_integers, require_real
from ._elementwise import Elementwise, convert, where

Preset: TypeAlias = Literal["fast_queries", "fast_build"]
_Origin: TypeAlias = Sequence[float]
_INT32: DType = np.dtype(np.int32)


class Hits(NamedTuple):
    """For a miss, the distance is infinite and the primitive is -1."""

    #: In units of the direction's length.
    distance: AnyArray
    primitive: AnyArray
    #: The weights of the triangle's second and third vertex, along the last axis.
    barycentrics: AnyArray


class Nearest(NamedTuple):
    """With nothing in range, the distance is infinite and the primitive is -1."""

    distance: AnyArray
    primitive: AnyArray
    #: In float64 if the tree lies far from zero, unless both it and the query were given in float32.
    point: AnyArray


def read_mesh(path: str | os.PathLike[str]) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and the triangles of an OBJ, PLY, STL or glTF file.

    The vertices are float32, or float64 if the mesh lies far from zero for its size, as in map coordinates.
    """
    vertices, are_doubles, triangles = _core.read_mesh(path)
    dtype = FLOAT64 if are_doubles else FLOAT32
    return np.frombuffer(vertices, dtype).reshape(-1, 3), np.frombuffer(triangles, np.uint32).reshape(-1, 3)


def _require_rows(name: str, rows: Array | np.ndarray, width: int, ndim: int | None) -> None:
    if rows.shape[-1:] != (width,) or ndim not in (None, rows.ndim):
        leading = "..." if ndim is None else ", ".join("NHW"[ndim > 2 :][: ndim - 1])
        raise ValueError(f"expected {name} of shape ({leading}, {width}), but got {rows.shape}")
    require_real(name, rows.dtype)


def take_rows(call: Call, name: str, given: AnyArray, width: int, ndim: int | None = None) -> Array:
    """Contiguous, with so many numbers along the last axis."""
    rows = call.take(given)
    _require_rows(name, rows, width, ndim)
    return call.contiguous(rows)


def _unrounded(call: Call, name: str, given: AnyArray, width: int, ndim: int | None = None) -> Array | np.ndarray:
    """Rows in their own type. Those of the host stay there, since the device may lack doubles."""
    rows = call.take(given) if isinstance(given, Array) or _dlpack.library_of(given) else to_numpy(given)
    _require_rows(name, rows, width, ndim)
    return rows


def _origin_for(call: Call, rows: Array | np.ndarray) -> _Origin:
    """That of `LocalFrame`, from a sample. Floats on a device have no digits to save, and are worth no wait."""
    if rows.dtype == FLOAT32 and isinstance(rows, Array) and not call._on_host:
        return 0, 0, 0
    sample = rows[:: len(rows) // 256 + 1]
    if isinstance(sample, Array):
        sample = sample._download(call.stream)
    return _core.local_origin(sample.astype(FLOAT64).tobytes())


_minus = Elementwise(lambda x, offset: x - offset)


def _subtract(call: Call, rows: Array, offsets: np.ndarray, dtype: DType) -> Array:
    """The offsets are an origin's, so float32 holds them exactly."""
    in_doubles = not rows.dtype == dtype == FLOAT32 and call.stream.device.info.capabilities.float64
    operands = [rows, offsets.astype(FLOAT64 if in_doubles else FLOAT32)]
    return _minus._run(call, operands, [call.empty(rows.shape, dtype if in_doubles else FLOAT32)])[0][0]


def _to_local(call: Call, rows: Array | np.ndarray, origin: _Origin, positions: int = 1) -> _core.View:
    """Contiguous float32, in which so many positions at the start of each row are measured from the origin."""
    if any(origin):
        offsets = np.zeros(rows.shape[-1])
        offsets[: 3 * positions] = np.tile(origin, positions)
        if isinstance(rows, Array):
            rows = _subtract(call, rows, offsets, FLOAT32)
        else:
            rows = np.subtract(rows, offsets, out=np.empty(rows.shape, FLOAT32))
    return call.contiguous(call.take(rows, FLOAT32))._view


# A number that would wrap into range stays out of it.
_vertex_number = Elementwise(lambda x: where((x < 0) | (x > 0xFFFFFFFF), np.uint32(0xFFFFFFFF), x.astype(np.uint32)))


class _Frame(NamedTuple):
    """Where a tree's floats are measured from, and the type that its primitives had."""

    origin: _Origin
    dtype: DType


def _primitives(call: Call, points: AnyArray, triangles: AnyArray) -> tuple[_Frame, _core.View, _core.View | None]:
    name, positions = ("boxes", 2) if triangles is None else ("vertices", 1)
    rows = _unrounded(call, name, points, 3 * positions, 2)
    frame = _Frame(_origin_for(call, rows), rows.dtype)
    local = _to_local(call, rows, frame.origin, positions)
    if triangles is None:
        return frame, local, None
    corners = take_rows(call, "triangles", triangles, 3, 2)
    require_integers("Bvh", "triangles", corners.dtype)
    if corners.dtype != np.uint32:
        corners = _vertex_number._run(call, [corners])[0][0]
    return frame, local, corners._view


class Bvh:
    """A tree over triangles, from vertices (N, 3) and their numbers (M, 3); or over boxes (N, 6), low end first.

    It has its own copy of them in float32. If they lie far from zero, it measures them and the queries from an origin
    among them, so map coordinates keep their precision. To find that origin it waits for a device's array, unless that
    is of float32, which it takes as it is.

    No query finds a primitive that is not finite, has no area, or has a vertex number out of range. Results are of the
    query's kind.
    """

    def __init__(
        self,
        points: AnyArray,
        triangles: AnyArray = None,
        *,
        preset: Preset = "fast_queries",
        device: DeviceLike = None,
    ) -> None:
        if preset not in ("fast_queries", "fast_build"):
            raise ValueError(f"Bvh: expected 'fast_queries' or 'fast_build' as the preset, but got {preset!r}")
        call = Call(device, points, triangles)
        self._frame, local, corners = _primitives(call, points, triangles)
        self._tree = _core.build_bvh(call.queue, local, corners, preset == "fast_build")
        self._last_stream = call.stream

    @property
    def device(self) -> Device:
        return self._last_stream.device

    def __len__(self) -> int:
        return self._tree.size

    def _call(self, *operands: AnyArray) -> Call:
        call = Call(self.device, *operands)
        if call.stream is not self._last_stream and not self.device._is_cpu:
            call.stream.wait(self._last_stream.record())
        self._last_stream = call.stream
        return call

    def refit(self, points: AnyArray, triangles: AnyArray = None) -> None:
        """Moves the primitives and keeps the tree's shape. They are as many as before, and of the same kind."""
        call = self._call(points, triangles)
        frame, local, corners = _primitives(call, points, triangles)
        _core.refit(call.queue, self._tree, local, corners)
        self._frame = frame

    def closest_hit(
        self, rays: AnyArray, *, min_distance: float = 0, max_distance: float = math.inf, reorder: bool = False
    ) -> Hits:
        """For rays (..., 6), each an origin and a direction. `reorder` sorts them first, which helps scattered ones."""
        call = self._call(rays)
        taken = _to_local(call, _unrounded(call, "rays", rays, 6), self._frame.origin)
        hits = call.empty((*taken.shape[:-1], 4), FLOAT32)
        _core.closest_hit(call.queue, self._tree, taken, hits._view, min_distance, max_distance, reorder)
        return Hits(*_fields(call, hits))

    def any_hit(
        self, rays: AnyArray, *, min_distance: float = 0, max_distance: float = math.inf, reorder: bool = False
    ) -> AnyArray:
        """Whether each ray hits something."""
        call = self._call(rays)
        taken = _to_local(call, _unrounded(call, "rays", rays, 6), self._frame.origin)
        hits = call.empty(taken.shape[:-1], BOOL)
        _core.any_hit(call.queue, self._tree, taken, hits._view, min_distance, max_distance, reorder)
        return call.give(hits)

    def closest_point(self, points: AnyArray, *, max_distance: float = math.inf) -> Nearest:
        """For points (..., 3)."""
        call = self._call(points)
        rows, origin = _unrounded(call, "points", points, 3), self._frame.origin
        taken = _to_local(call, rows, origin)
        nearest = call.empty((*taken.shape[:-1], 5), FLOAT32)
        _core.closest_point(call.queue, self._tree, taken, nearest._view, max_distance)
        distance, primitive, point = _fields(call, nearest)
        if any(origin):
            dtype = FLOAT32 if rows.dtype == self._frame.dtype == FLOAT32 else FLOAT64
            if isinstance(point, np.ndarray):
                point = np.add(point, origin, dtype=dtype)
            else:
                point = call.give(_subtract(call, nearest[..., 2:], np.negative(origin), dtype))
        return Nearest(distance, primitive, point)

    def overlaps(self, boxes: AnyArray) -> AnyArray:
        """Each pair (box, primitive) in which one of the boxes (N, 6) touches the primitive's own. It waits."""
        call = self._call(boxes)
        taken = _to_local(call, _unrounded(call, "boxes", boxes, 6, 2), self._frame.origin, positions=2)
        return call.give(self._pairs(call, taken))

    def self_overlaps(self) -> Array:
        """Likewise each pair of its own primitives, once, with the lower number first. They stay on the device."""
        return self._pairs(self._call(), None)

    def _pairs(self, call: Call, boxes: _core.View | None) -> Array:
        count = call.read(_core.overlaps(call.queue, self._tree, boxes, call.empty((0, 2), _INT32)._view))
        pairs = call.empty((count, 2), _INT32)
        _core.overlaps(call.queue, self._tree, boxes, pairs._view)
        return pairs


def _fields(call: Call, rows: Array) -> list[Any]:
    """A distance, a primitive, and the rest."""
    parts = rows[..., 0], rows.view(_INT32)[..., 1], rows[..., 2:]
    return [call.give(convert(call, part, part.dtype)) for part in parts]
