"""Photographs of a slanted, textured wall whose depth is known exactly, with their camera files."""

import struct

import numpy as np
from PIL import Image

WIDTH, HEIGHT, FOCAL = 80, 60, 100
K = np.array([[FOCAL, 0, 39.5], [0, FOCAL, 29.5], [0, 0, 1]])
WALL = np.array([0.08, -0.04, 0.25])  # Its points have a product of 1 with this.
NAMES = ["a.png", "b 2.png", "c.ppm", "d.jpg"]
CENTRES = np.array([[-0.6, 0, 0], [-0.2, 0.2, 0], [0.2, -0.2, 0], [0.6, 0, 0]])


def rotation(centre):
    angle = centre[0] / 4
    return np.array([[np.cos(angle), 0, np.sin(angle)], [0, 1, 0], [-np.sin(angle), 0, np.cos(angle)]])


def draw(centre, turn):
    """The image and its depths."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    rays = np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(K).T @ turn
    depths = (1 - WALL @ centre) / (rays @ WALL)
    waves = np.random.default_rng(1).normal(size=(3, 30)) * 13
    grey = 128 + 10 * np.sin((centre + rays * depths[..., None]) @ waves + np.arange(30)).sum(-1)
    return Image.fromarray((grey[..., None] * [1, 0.9, 0.6]).clip(0, 255).astype(np.uint8)), depths


def pair(folder, baseline=0.3):
    """Writes l.png and r.png, and gives their disparities."""
    left, depths = draw(np.zeros(3), np.eye(3))
    left.save(folder / "l.png")
    draw(np.array([baseline, 0, 0]), np.eye(3))[0].save(folder / "r.png")
    return baseline * FOCAL / depths


def middlebury(folder, names=NAMES, centres=CENTRES, offset=0, digits=17):
    """The whole scene is moved by `offset`, and the rotations are rounded to `digits`."""
    folder.mkdir(exist_ok=True)
    lines = [str(len(names))]
    for name, centre in zip(names, centres):
        (folder / name).parent.mkdir(exist_ok=True)
        draw(centre, rotation(centre))[0].save(folder / name, quality=98)
        turn = rotation(centre).round(digits)
        numbers = [*K.flat, *turn.flat, *(-turn @ (centre + offset))]
        lines.append(" ".join([name, *map(str, numbers)]))
    (folder / "wall_par.txt").write_text("\n".join(lines) + "\n")
    return folder


def colmap(folder, binary, names=NAMES, model=("PINHOLE", 1, [FOCAL, FOCAL, 40, 30]), offset=0):
    (folder / "sparse").mkdir(parents=True)
    (middlebury(folder / "images", names) / "wall_par.txt").unlink()
    poses = [[np.cos(c[0] / 8), 0, np.sin(c[0] / 8), 0, *(-rotation(c) @ (c + offset))] for c in CENTRES]
    images = list(zip([7, 3, 9, 5], poses, names))[::-1]
    points = [(x, y, (1 - WALL[0] * x - WALL[1] * y) / WALL[2]) for x in np.arange(-2, 3) / 2 for y in [-0.5, 0, 0.5]]
    points = np.array(points) + offset
    name, number, lens = model
    files = {
        "cameras.txt": f"# Camera list\n2 {name} {WIDTH} {HEIGHT} {' '.join(map(str, lens))}\n".encode(),
        "images.txt": "".join(f"{i} {' '.join(map(str, pose))} 2 {image}\n{'1.5 2.5 -1 ' * (i - 3)}\n"
                              for i, pose, image in images).encode(),
        "points3D.txt": "".join(f"1 {x} {y} {z} 0 0 0 0.5 7 0 3 0 9 0 5 0\n" for x, y, z in points).encode(),
        "cameras.bin": struct.pack(f"<QIIQQ{len(lens)}d", 1, 2, number, WIDTH, HEIGHT, *lens),
        "images.bin": struct.pack("<Q", 4) + b"".join(
            struct.pack("<I7dI", i, *pose, 2) + image.encode() + struct.pack("<xQ24x", 1) for i, pose, image in images),
        "points3D.bin": struct.pack("<Q", len(points)) + b"".join(
            struct.pack("<Q3d11xQ8I", 1, *point, 4, 7, 0, 3, 0, 9, 0, 5, 0) for point in points),
    }
    for file, content in files.items():
        if file.endswith(".bin") == binary:
            (folder / "sparse" / file).write_bytes(content)
    return folder
