"""Trees that lie far from zero answer as the same trees near it do."""

import numpy as np
import pytest
from test_mesh_files import obj, ply

import anywarp as aw

MAP = np.array([500_000.013, 4_000_000.017, 0])
EARTH = np.array([-2_694_044.411, -4_266_368.805, 3_888_310.602])


def scene(seed=1):
    """Triangles in a cube of one metre, and rays at their centres."""
    rng = np.random.default_rng(seed)
    corners, origins = rng.random((40, 1, 3)) + rng.normal(0, 0.05, (40, 3, 3)), rng.random((40, 3))
    return corners.reshape(-1, 3), np.arange(120).reshape(-1, 3), np.hstack([origins, corners.mean(1) - origins])


def assert_alike(far, near):
    assert np.array_equal(np.asarray(far.primitive), near.primitive) and (near.primitive >= 0).all()
    np.testing.assert_allclose(np.asarray(far.distance), near.distance, atol=1e-4)


@pytest.mark.parametrize("write", [obj, ply])
@pytest.mark.parametrize("place", [MAP, EARTH], ids=["map", "earth"])
def test_a_file_keeps_its_precision(cpu, tmp_path, write, place):
    vertices, triangles, rays = scene()
    path, meshes = tmp_path / f"a.{write.__name__}", []
    for shift in 0, place:
        content = write(np.vstack([vertices + shift, [0, 0, 0]]), triangles)  # With a stray vertex.
        path.write_bytes(content if write is ply else content.encode())
        meshes.append(aw.read_mesh(path))
    assert [mesh[0].dtype for mesh in meshes] == [np.float32, np.float64]
    near, far = (aw.Bvh(*mesh) for mesh in meshes)
    assert_alike(far.closest_hit(rays + np.pad(place, (0, 3))), near.closest_hit(rays))


@pytest.mark.parametrize("put", [np.asarray, aw.asarray], ids=["host", "device"])
def test_each_query(cpu, put):
    vertices, triangles, rays = scene()
    near, far = aw.Bvh(vertices, triangles), aw.Bvh(put(vertices + MAP), triangles)
    far.refit(put(vertices + EARTH), triangles)
    assert_alike(far.closest_hit(put(rays + np.pad(EARTH, (0, 3)))), near.closest_hit(rays))
    found, expected = far.closest_point(put(rays[:, :3] + EARTH)), near.closest_point(rays[:, :3])
    assert_alike(found, expected)
    np.testing.assert_allclose(np.asarray(found.point) - EARTH, expected.point, atol=1e-5)


def test_doubles_on_each_device(device):
    vertices, triangles, rays = scene()
    put = aw.asarray if device.info.capabilities.float64 else np.asarray
    far = aw.Bvh(put(vertices + MAP), triangles).closest_hit(rays + np.pad(MAP, (0, 3)))
    assert_alike(far, aw.Bvh(vertices, triangles, device="cpu").closest_hit(rays))


def test_boxes(cpu):
    low, _, rays = scene()
    boxes, both = np.hstack([low, low + 0.1]), np.tile(MAP, 2)
    near, far = aw.Bvh(boxes[::2]), aw.Bvh(boxes[::2] + both)
    assert sorted(far.overlaps(boxes + both).tolist()) == sorted(near.overlaps(boxes).tolist())
    assert sorted(far.self_overlaps().tolist()) == sorted(near.self_overlaps().tolist())
    assert np.array_equal(far.any_hit(rays + np.pad(MAP, (0, 3))), near.any_hit(rays))


def test_any_type_of_number(cpu):
    vertices = np.array([[0, 0, 0], [4, 0, 0], [0, 4, 0]]) + [5_000_000, 6_000_000, 0]
    for dtype in "i4", "u8", "f4", "f8":
        for put in np.asarray, aw.asarray:
            tree = aw.Bvh(put(vertices.astype(dtype)), [[0, 1, 2]])
            found = tree.closest_point(put(np.array([[5_000_001, 5_999_997, 4]], dtype)))
            assert (found.distance.tolist(), found.point.tolist()) == ([5], [[5_000_001, 6_000_000, 0]])
            assert found.point.dtype == ("f4" if dtype == "f4" else "f8")


def test_an_ordinary_scene_is_only_rounded(cpu):
    vertices, triangles, rays = scene()
    vertices, rays = vertices + 20, rays + [20, 20, 20, 0, 0, 0]
    from_doubles = aw.Bvh(vertices, triangles).closest_hit(rays)
    from_floats = aw.Bvh(aw.asarray(np.float32(vertices)), triangles).closest_hit(np.float32(rays))
    assert all(map(np.array_equal, from_doubles, from_floats))
    assert len(aw.Bvh(np.empty((0, 6)))) == 0
