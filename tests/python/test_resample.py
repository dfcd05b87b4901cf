import numpy as np
import pytest
from support import assert_same, for_all

import anywarp as aw


def weights(old, new, corners, antialias):
    """Row i has the share of each input in output i."""
    spacing = (old - 1) / max(new - 1, 1) if corners else old / new
    places = np.arange(new) * spacing if corners else (np.arange(new) + 0.5) * spacing - 0.5
    reach = max(spacing, 1) if antialias and new < old else 1
    triangles = np.maximum(1 - abs(np.arange(old) - places[:, None]) / reach, 0)
    return triangles / triangles.sum(1, keepdims=True)


@for_all
def test_resample_weighs_by_triangles(cases):
    x = cases.array("f4", (2, cases.integer(1, 9), cases.choice([1, 7, 30, 500])))
    size = cases.integer(1, 20), cases.integer(1, 20)
    corners, antialias = cases.choice([False, True]), cases.choice([True, False])
    down, across = (weights(old, new, corners, antialias) for old, new in zip(x.shape[1:], size))
    found = aw.resample(x, size, align_corners=corners, antialias=antialias)
    assert_same(found, (down @ x @ across.T).astype("f4"), 1e-4)


def test_shrinking_keeps_thin_lines():
    lines = np.zeros((200, 300), "f4")
    lines[::10] = 1
    assert aw.resample(lines, (20, 30), device="cpu").mean() == pytest.approx(0.1, abs=0.005)
    assert aw.resample(lines, (20, 30), antialias=False, device="cpu").max() == 0
