"""Depth from photographs, by PatchMatch. An image is uint8 of shape (height, width, 3), in RGB."""

import dataclasses
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._array import AnyArray, Array
from ._bvh import take_rows
from ._call import Call
from ._device import DeviceLike
from ._dtypes import FLOAT32

__all__ = [
    "Camera", "Cloud", "DepthMap", "Photo", "Plan", "SparsePoint", "depth_maps", "disparity", "fuse", "plan",
    "read_image", "read_images", "read_scene",
]  # fmt: skip

Quality: TypeAlias = Literal["fast", "balanced", "best"]


@dataclasses.dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole that looks along z, with x to the right and y down. The top left pixel's centre is at (0, 0)."""

    #: [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]
    intrinsics: Any
    #: From the world to the camera. The translation follows the rotation.
    rotation: Any = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    translation: Any = (0, 0, 0)


class Photo(NamedTuple):
    camera: Camera
    image: AnyArray


class SparsePoint(NamedTuple):
    position: Sequence[float]
    #: The numbers of the photographs that show it.
    seen_by: Sequence[int]


class Plan(NamedTuple):
    """What a photograph is matched with, the best first, and between which depths."""

    sources: Sequence[int]
    nearest: float
    farthest: float


class DepthMap(NamedTuple):
    #: Along the camera's z axis, or 0 where it is unknown.
    depths: AnyArray
    #: Unit vectors in the camera's frame, or 0.
    normals: AnyArray


class Cloud(NamedTuple):
    """In the world's frame. Each has the shape (N, 3)."""

    #: float32, or float64 for a scene so far from its origin that float32 would lose detail.
    positions: np.ndarray
    normals: np.ndarray
    colours: np.ndarray


def read_image(path: str | os.PathLike[str], *, upright: bool = True, bits: int | None = None) -> np.ndarray:
    """A JPEG, PNG, TIFF, or binary PPM or PGM file.

    With `upright` it is turned as its Exif orientation says. `bits` is how many low bits of a 16-bit file are in use.
    By default that is the least of 8, 10, 12, 14 and 16 that holds its brightest sample.
    """
    return read_images([path], upright=upright, bits=bits)[0]


def read_images(
    paths: Iterable[str | os.PathLike[str]], *, upright: bool = True, bits: int | None = None
) -> list[np.ndarray]:
    """As `read_image`, for images that belong together, such as a pair. The 16-bit ones are all scaled alike."""
    if isinstance(paths, str):
        raise TypeError(f"expected several paths, but got {paths!r}: read_image takes one")
    images = _core.read_images(list(paths), upright, bits)
    return [np.frombuffer(pixels, np.uint8).reshape(height, width, 3) for height, width, pixels in images]


def read_scene(folder: str | os.PathLike[str]) -> tuple[list[Photo], list[SparsePoint]]:
    """An undistorted COLMAP workspace, or a folder with a Middlebury *_par.txt."""
    files, points = _core.read_photo_set(folder)
    photos = []
    for pixels, (width, height, numbers) in files:
        fx, fy, cx, cy, skew = numbers[:5]
        image = np.frombuffer(pixels, np.uint8).reshape(height, width, 3)
        intrinsics = np.array([[fx, skew, cx], [0, fy, cy], [0, 0, 1]])
        photos.append(Photo(Camera(intrinsics, np.reshape(numbers[5:14], (3, 3)), np.array(numbers[14:])), image))
    return photos, [SparsePoint(*point) for point in points]


def _flat(photo: Photo) -> Any:
    camera, image = photo
    matrix, rotation = np.asarray(camera.intrinsics, float), np.asarray(camera.rotation, float)
    translation = np.ravel(camera.translation)
    if (matrix.shape, rotation.shape, translation.shape) != ((3, 3), (3, 3), (3,)):
        raise ValueError("a camera has 3 x 3 intrinsics, a 3 x 3 rotation, and a translation of 3 numbers")
    if matrix[1, 0] != 0 or list(matrix[2]) != [0, 0, 1]:
        raise ValueError(f"expected intrinsics [[fx, skew, cx], [0, fy, cy], [0, 0, 1]], but got {matrix.tolist()}")
    if np.ndim(image) != 3:
        raise ValueError(f"expected an image of shape (H, W, 3), but got {tuple(np.shape(image))}")
    (fx, skew, cx), (_, fy, cy), _ = matrix
    return image.shape[1], image.shape[0], [fx, fy, cx, cy, skew, *rotation.flat, *map(float, translation)]


def _quality(name: Quality) -> _core.Quality:
    if name not in _core.Quality.__members__:
        raise ValueError(f"expected 'fast', 'balanced' or 'best' as the quality, but got {name!r}")
    return _core.Quality[name]


def _pixels(call: Call, image: AnyArray) -> Array:
    pixels = take_rows(call, "an image", image, 3, 3)
    if pixels.dtype != np.uint8:
        raise TypeError(f"expected an image of uint8, but got {pixels.dtype}")
    return pixels


def _thumbnail(image: AnyArray) -> _core.Thumbnail:
    if not isinstance(image, np.ndarray):
        call = Call(None, image)
        image = _pixels(call, image)._download(call.stream)
    if image.dtype != np.uint8:
        raise TypeError(f"expected an image of uint8, but got {image.dtype}")
    if image.shape[2] != 3:
        raise ValueError(f"expected an image of shape (H, W, 3), but got {image.shape}")
    return _core.Thumbnail(np.ascontiguousarray(image))


def plan(photos: Sequence[Photo], points: Sequence[SparsePoint] = (), *, max_sources: int = 9) -> list[Plan]:
    """Chooses up to `max_sources` sources for each photograph, and its depths. Sparse points make that surer."""
    sightings = [([*map(float, position)], [*map(int, seen_by)]) for position, seen_by in points]
    cameras = list(map(_flat, photos))
    thumbnails = [_thumbnail(photo.image) for photo in photos]
    return [Plan(*found) for found in _core.plan_stereo(cameras, sightings, max_sources, thumbnails)]


def _in_use(
    call: Call, photos: Sequence[Photo], maps: Sequence[DepthMap] | None, numbers: Sequence[int]
) -> Iterator[_core.Photo]:
    """Only these are on the device at once."""
    for number in numbers:
        found = _core.DepthMap()
        if maps is not None:
            depths, normals = (call.take(part, FLOAT32) for part in maps[number])
            found = _core.DepthMap(call.contiguous(depths)._view, take_rows(call, "normals", normals, 3, 3)._view)
        yield _core.Photo(_flat(photos[number]), _pixels(call, photos[number].image)._view, found)


def _require_one_each(name: str, items: Sequence[Any], photos: Sequence[Photo]) -> None:
    if len(items) != len(photos):
        raise ValueError(f"expected {name} for each of {len(photos)} photographs, but got {len(items)}")


def depth_maps(
    photos: Sequence[Photo],
    plans: Sequence[Plan] | None = None,
    *,
    quality: Quality = "balanced",
    seed: int = 0,
    min_contrast: float = 0.9,
    progress: Callable[[int, int], object] | None = None,
    device: DeviceLike = None,
) -> list[DepthMap]:
    """A map for each photograph, with what its sources confirm. One with no sources gets zeros.

    `min_contrast` is the least deviation of grey around a pixel that is kept. `progress(done, total)` is called after
    each step.
    """
    chosen, effort = plan(photos) if plans is None else plans, _quality(quality)
    _require_one_each("a plan", chosen, photos)
    maps: list[DepthMap] | None = None
    for refine in (False, True):
        found = []
        for number, (sources, nearest, farthest) in enumerate(chosen):
            call, size = Call(device, photos[number].image), tuple(photos[number].image.shape[:2])
            reference, *others = _in_use(call, photos, maps, [number, *sources])
            depths, normals = call.empty(size, FLOAT32), call.empty((*size, 3), FLOAT32)
            if others:
                out = _core.DepthMap(depths._view, normals._view)
                _core.find_depth(
                    call.queue, refine, reference, others, nearest, farthest, out, effort, seed, min_contrast
                )
            else:
                with call.stream:
                    depths[...] = normals[...] = 0
            found.append(DepthMap(call.give(depths), call.give(normals)))
            if progress:
                progress(refine * len(photos) + number + 1, 2 * len(photos))
        maps = found
    return found


def fuse(
    photos: Sequence[Photo],
    maps: Sequence[DepthMap],
    plans: Sequence[Plan] | None = None,
    *,
    min_views: int | None = None,
    device: DeviceLike = None,
) -> Cloud:
    """The points on which `min_views` maps agree, on the host. That is 3, or 2 for a photograph with few sources."""
    chosen = plan(photos) if plans is None else plans
    _require_one_each("a plan", chosen, photos)
    _require_one_each("a map", maps, photos)
    pieces = [np.empty((0, 7), np.float32)]
    positions = [np.empty((0, 3), np.float32)]
    for number, (sources, _, _) in enumerate(chosen):
        if len(sources) == 0:
            continue
        call, size = Call(device, photos[number].image), tuple(photos[number].image.shape[:2])
        fused_first = sorted(sources, key=partial(operator.lt, number))
        reference, *others = _in_use(call, photos, maps, [number, *fused_first])
        points = call.empty((size[0] * size[1], 7), FLOAT32)
        fused = sum(source < number for source in sources)
        origin = _core.cloud_origin(reference, others)
        count = call.read(_core.fuse_depth(call.queue, reference, others, points._view, fused, min_views, origin))
        pieces.append(points[:count]._download(call.stream))
        positions.append(pieces[-1][:, :3] + np.array(origin) if any(origin) else pieces[-1][:, :3])
    rows = np.concatenate(pieces)
    return Cloud(np.concatenate(positions), rows[:, 3:6].copy(), rows.view(np.uint8)[:, 24:27].copy())


def disparity(
    left: AnyArray,
    right: AnyArray,
    max_disparity: float | None = None,
    *,
    quality: Quality = "balanced",
    seed: int = 0,
    check_pair: bool = True,
    device: DeviceLike = None,
) -> AnyArray:
    """For a rectified pair: left (x, y) matches right (x - d, y). Every pixel gets a value.

    Without `max_disparity`, it is estimated. A swapped pair, or a limit that is plainly too small, raises ValueError.
    That check waits for the device. With a limit and `check_pair=False`, it is left out.
    """
    call = Call(device, left, right)
    images = _pixels(call, left), _pixels(call, right)
    result = call.empty(images[0].shape[:2], FLOAT32)
    views = images[0]._view, images[1]._view
    _core.estimate_disparity(call.queue, *views, max_disparity, result._view, _quality(quality), seed, check_pair)
    return call.give(result)
