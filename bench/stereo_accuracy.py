"""Scores `anywarp stereo` on public scenes: stereo_accuracy.py DATA [--scenes ...] [-- FLAGS OF STEREO].

DATA has stereo/motorcycle, stereo/cones, views/fountain and views/temple, as docs/measurements.md describes.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

TEMPLE_BOX = np.array([[-0.023121, -0.038009, -0.091940], [0.078626, 0.121636, -0.017395]])
PAIRS = {"motorcycle": ("motorcycle_left.png", "motorcycle_right.png"), "cones": ("im2.ppm", "im6.ppm")}


def read_positions(path: Path) -> np.ndarray:
    body = path.read_bytes().split(b"end_header\n", 1)[1]
    return np.frombuffer(body, np.dtype("3f4, 3f4, 3u1"))["f0"].astype(float)


def has_neighbour(points: np.ndarray, cloud: np.ndarray, reach: float) -> np.ndarray:
    cloud = cloud[np.argsort(cloud[:, 1])]
    ends = np.searchsorted(cloud[:, 1], points[:, 1:2] + [-reach, reach])
    return np.array([(((cloud[a:b] - p) ** 2).sum(1) <= reach**2).any() for p, (a, b) in zip(points, ends)])


def score_pair(name: str, folder: Path, out: Path) -> str:
    if name == "cones":
        truth = np.asarray(Image.open(folder / "disp2.pgm")) / 4
    else:
        truth = np.load(folder / "motorcycle_disp.npy")
    known = np.isfinite(truth) & (truth > 0)
    return f"{(abs(np.load(out / 'disparity.npy') - truth)[known] <= 1).mean():.1%} of known pixels within 1 px"


def score_views(name: str, folder: Path, out: Path) -> str:
    points = np.load(folder / "sift_points.npy")
    cloud = read_positions(out / "points.ply")
    if name == "temple":
        outside = np.linalg.norm(cloud - np.clip(cloud, *TEMPLE_BOX), axis=1)
        return (f"{(outside <= 0.002).mean():.1%} of {len(cloud)} points within 2 mm of the box, "
                f"{has_neighbour(points[:, 4:], cloud, 0.001).mean():.1%} of reference points within 1 mm of one")
    close = 0
    for view, path in enumerate(sorted(out.glob("*.depth.npy"))):
        x, y, depth = points[points[:, 0] == view, 1:4].T
        close += (abs(np.load(path)[np.rint(y).astype(int), np.rint(x).astype(int)] / depth - 1) <= 0.005).sum()
    return f"{close / len(points):.1%} of reference points within 0.5% of their depth, {len(cloud)} points"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("flags", nargs="*")
    parser.add_argument("--scenes", nargs="+", default=[*PAIRS, "temple", "fountain"])
    parser.add_argument("--program", default=Path(__file__).parent.parent / "build/bin/anywarp")
    parser.add_argument("--keep", type=Path, help="a folder for the results")
    arguments = parser.parse_intermixed_args()
    for name in arguments.scenes:
        folder = arguments.data / ("stereo" if name in PAIRS else "views") / name
        inputs = [folder]
        if name in PAIRS:
            inputs = ["--left", folder / PAIRS[name][0], "--right", folder / PAIRS[name][1]]
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(arguments.keep or scratch) / name
            start = time.perf_counter()
            command = [arguments.program, "stereo", *inputs, "-o", out, *arguments.flags]
            subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
            seconds = time.perf_counter() - start
            print(f"{name:10} {seconds:6.1f} s  {(score_pair if name in PAIRS else score_views)(name, folder, out)}")


if __name__ == "__main__":
    main()
