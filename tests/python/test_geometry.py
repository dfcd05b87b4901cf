import numpy as np
import pytest
from support import assert_same

import anywarp as aw
from anywarp import stereo


def distances(rays, corners):
    """From each ray to each triangle, by Cramer's rule."""
    origins, directions = rays[:, None, :3], rays[:, None, 3:]
    columns = np.broadcast_arrays(-directions, corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    t, u, v = np.linalg.solve(np.stack(columns, -1), (origins - corners[:, 0])[..., None])[..., 0].transpose(2, 0, 1)
    return np.where((t >= 0) & (u >= 0) & (v >= 0) & (u + v <= 1), t, np.inf)


def touching(a, b):
    return ((a[:, None, :3] <= b[:, 3:]) & (b[:, :3] <= a[:, None, 3:])).all(-1)


def test_rays(device):
    rng = np.random.default_rng(4)
    vertices, triangles, rays = rng.normal(size=(60, 3)), np.arange(60).reshape(20, 3), rng.normal(size=(200, 6))
    tree = aw.Bvh(vertices + 5, triangles)
    tree.refit(vertices, triangles)
    expected = distances(rays, vertices[triangles])
    hit = np.isfinite(expected.min(1))
    hits = tree.closest_hit(rays)
    assert 20 < hit.sum() < 180 and len(tree) == 20
    assert_same(hits.distance, expected.min(1).astype("f4"), 1e-4)
    assert_same(hits.primitive, np.where(hit, expected.argmin(1), -1).astype("i4"))
    weights = np.column_stack([1 - hits.barycentrics.sum(1), hits.barycentrics])
    points = np.einsum("ij,ijk->ik", weights, vertices[triangles[hits.primitive]])
    assert_same(points[hit], (rays[:, :3] + hits.distance[:, None] * rays[:, 3:])[hit], 1e-4)
    on_device = tree.any_hit(aw.asarray(rays.reshape(10, 20, 6)))
    assert on_device.device is device
    assert_same(on_device, hit.reshape(10, 20))


def test_boxes(device):
    rng = np.random.default_rng(5)
    low, points = rng.random((80, 3), "f4"), rng.random((30, 3), "f4")
    boxes = np.hstack([low, low + 0.2])
    tree = aw.Bvh(boxes[:50], preset="fast_build")
    assert sorted(tree.overlaps(boxes[50:]).tolist()) == np.argwhere(touching(boxes[50:], boxes[:50])).tolist()
    assert sorted(tree.self_overlaps().tolist()) == np.argwhere(np.triu(touching(boxes[:50], boxes[:50]), 1)).tolist()
    gaps = np.linalg.norm(np.clip(points[:, None], boxes[:50, :3], boxes[:50, 3:]) - points[:, None], axis=-1)
    nearest = tree.closest_point(points)
    assert_same((nearest.distance, np.linalg.norm(nearest.point - points, axis=1)), (gaps.min(1),) * 2, 1e-5)


def test_meshes_and_bad_input(cpu, tmp_path):
    (tmp_path / "é.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    vertices, triangles = aw.read_mesh(tmp_path / "é.obj")
    down = [[0.2, 0.2, 3, 0, 0, -1]]
    assert aw.Bvh(vertices, triangles).closest_hit(down).distance == pytest.approx(3)
    assert not aw.Bvh(vertices, triangles.astype(int) + 2**32).any_hit(down)
    with pytest.raises(ValueError, match=r"rays of shape \(..., 6\)"):
        aw.Bvh(vertices, triangles).any_hit(np.zeros((6, 2)))
    with pytest.raises(OSError, match="none.obj"):
        aw.read_mesh(tmp_path / "none.obj")


def wall(shift):
    """A textured wall, as it looks from so many pixels to the right."""
    coarse = np.random.default_rng(6).uniform(30, 225, (3, 16, 32)).astype("f4")
    return aw.resample(coarse, (48, 96), "u1", device="cpu").transpose(1, 2, 0)[:, shift : shift + 64]


def test_disparity(device):
    found = stereo.disparity(wall(0), wall(5), 12, quality="fast")
    assert found.shape == (48, 64) and np.mean(abs(found - 5) < 0.5) > 0.9


def test_a_pair_is_surveyed(cpu):
    for shift in [0, 1, 5, 20]:
        assert np.mean(abs(stereo.disparity(wall(0), wall(shift), quality="fast") - shift) < 0.5) > 0.9
    with pytest.raises(ValueError, match="swapped"):
        stereo.disparity(wall(5), wall(0), 12)
    with pytest.raises(ValueError, match="too small.*about 20"):
        stereo.disparity(wall(0), wall(20), 12)
    assert stereo.disparity(wall(0), wall(20), 12, quality="fast", check_pair=False).max() <= 12


def test_a_pair_that_the_survey_cannot_tell_passes(cpu):
    fence = np.tile(wall(0)[:, :10], (1, 8, 1))
    assert np.median(stereo.disparity(fence[:, :64], fence[:, 7:71], 9, quality="fast")) == pytest.approx(7, abs=0.2)
    for plain in [np.zeros((48, 64, 3), "u1"), wall(0)[:2, :2], wall(0)[:3]]:
        assert np.isfinite(stereo.disparity(plain, plain, quality="fast")).all()


def test_a_cloud_in_map_coordinates(cpu):
    offset, intrinsics = np.array([5e5, 4e6, 0]), [[60, 0, 32], [0, 60, 24], [0, 0, 1]]
    flat = stereo.DepthMap(np.full((48, 64), 2, "f4"), np.full((48, 64, 3), [0, 0, -1], "f4"))
    near, far = (
        stereo.fuse([stereo.Photo(stereo.Camera(intrinsics, translation=-start - [0.2 * i, 0, 0]), wall(6 * i))
                     for i in range(2)], [flat] * 2).positions
        for start in [0 * offset, offset]
    )  # fmt: skip
    assert near.dtype == np.float32 and len(near) == 48 * 58 and abs(far - offset - near).max() < 1e-6


def test_depth_and_fusion(cpu):
    intrinsics = [[60, 0, 32], [0, 60, 24], [0, 0, 1]]  # So a step of 0.2 shifts a wall at depth 2 by 6 pixels.
    photos = [stereo.Photo(stereo.Camera(intrinsics, translation=(-0.2 * i, 0, 0)), wall(6 * i)) for i in range(4)]
    points = [
        stereo.SparsePoint((x, y, 2), range(4)) for x in np.linspace(0, 0.6, 9) for y in np.linspace(-0.5, 0.5, 9)
    ]
    plans, steps = stereo.plan(photos, points), []
    assert all(plan.sources and plan.nearest < 2 < plan.farthest for plan in plans)
    maps = stereo.depth_maps(photos, plans, progress=lambda *step: steps.append(step))
    assert steps == [(done, 8) for done in range(1, 9)]
    assert np.mean(abs(maps[1].depths - 2) < 0.05) > 0.7
    cloud = stereo.fuse(photos, maps, [each._replace(sources=np.array(each.sources)) for each in plans])
    assert len(cloud.positions) > 1000 and abs(np.median(cloud.positions[:, 2]) - 2) < 0.01
    assert np.median(cloud.normals[:, 2]) < -0.95 and abs(cloud.colours.mean() - wall(9).mean()) < 8
