"""`anywarp stereo` on photographs of a wall."""

import json
import signal
import subprocess

import numpy as np
import pytest
from PIL import Image
from wall import CENTRES, FOCAL, HEIGHT, NAMES, WALL, WIDTH, K, colmap, draw, middlebury, pair, rotation


@pytest.fixture
def stereo(anywarp, tmp_path):
    """Gives the bytes of each file that it wrote."""

    def run(scene, *flags, out="out"):
        result = anywarp("stereo", scene, "-o", out, *flags)
        assert result.returncode == 0, result.stderr
        run.stderr = result.stderr
        return {path.name: path.read_bytes() for path in (tmp_path / out).iterdir() if path.is_file()}

    return run


@pytest.fixture
def refusal(anywarp, tmp_path):
    def run(*arguments):
        result = anywarp("stereo", *arguments, "-o", "out")
        assert result.returncode != 0 and result.stderr.count("\n") == 1 and not (tmp_path / "out").exists()
        return result.stderr

    return run


def read_cloud(path):
    header, body = path.read_bytes().split(b"end_header\n", 1)
    points = np.frombuffer(body, np.dtype(f"3f{8 if b'property double x' in header else 4}, 3f4, 3u1"))
    assert f"element vertex {len(points)}\n".encode() in header
    return points


def check_result(out):
    for name, centre in zip(NAMES, CENTRES):
        stem = name.split(".")[0]
        depths = np.load(out / f"{stem}.depth.npy")
        errors = abs(depths / draw(centre, rotation(centre))[1] - 1)[depths > 0]
        assert depths.dtype == np.float32 and (depths > 0).mean() > 0.8 and (errors < 0.01).mean() > 0.95
        normals = np.load(out / f"{stem}.normals.npy")[depths > 0] @ rotation(centre)
        assert np.median(normals @ -WALL / np.linalg.norm(WALL)) > 0.99
        assert {Image.open(out / f"{stem}.{kind}.png").size for kind in ["depth", "normals"]} == {(WIDTH, HEIGHT)}
    points = read_cloud(out / "points.ply")
    assert points["f0"].dtype == np.float32 and 0.7 < len(points) / WIDTH / HEIGHT < 1.5
    assert (abs(points["f0"] @ WALL - 1) < 0.01).mean() > 0.99 and np.median(points["f1"] @ WALL) < -0.26
    assert (points["f2"][:, 0] >= points["f2"][:, 2]).mean() > 0.99


def test_a_middlebury_folder(stereo, tmp_path):
    files = stereo(middlebury(tmp_path / "scene"))
    check_result(tmp_path / "out")
    assert len(list((tmp_path / "out").iterdir())) == 4 * 4 + 2 and json.loads(files["stereo.json"])["format"] == 1
    assert stereo.stderr.count(" left\n") == 8


def test_colmap_models_agree_and_its_maps_are_written(stereo, tmp_path):
    from_text = stereo(colmap(tmp_path / "text", False), "--colmap", out="other")
    assert from_text == stereo(colmap(tmp_path / "bin", True), "--colmap")
    out = tmp_path / "out"
    check_result(out)
    depths, normals = (np.load(out / f"b 2.{kind}.npy") for kind in ["depth", "normals"])
    assert (out / "stereo/depth_maps/b 2.png.geometric.bin").read_bytes() == b"80&60&1&" + depths.tobytes()
    planes = normals.transpose(2, 0, 1).tobytes()
    assert (out / "stereo/normal_maps/b 2.png.geometric.bin").read_bytes() == b"80&60&3&" + planes
    assert (out / "stereo/fusion.cfg").read_text().splitlines() == NAMES and (out / "sparse/images.bin").exists()


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_maps_of_colmaps_own_are_kept(anywarp, tmp_path, earlier_runs):
    own = colmap(tmp_path / "dense", True) / "stereo/depth_maps/c.ppm.geometric.bin"
    own.parent.mkdir(parents=True)
    own.write_bytes(b"its own")
    command = ["stereo", "dense", "-o", "dense", "--max-size", "24"]
    assert all(anywarp(*command).returncode == 0 for _ in range(earlier_runs))
    assert "would be replaced" in anywarp(*command, "--colmap").stderr
    assert own.read_bytes() == b"its own"


@pytest.mark.parametrize("kind", ["middlebury", "rounded rotations", "colmap"])
def test_earth_centred_coordinates(stereo, tmp_path, kind):
    offset = np.array([4.2e6, 1.1e6, -4.6e6])
    if kind == "colmap":
        scene = colmap(tmp_path / "scene", True, offset=offset)
    else:
        scene = middlebury(tmp_path / "scene", offset=offset, digits=17 if kind == "middlebury" else 6)
    stereo(scene, "--quality", "fast")
    points = read_cloud(tmp_path / "out/points.ply")
    assert len(points) > 0.7 * WIDTH * HEIGHT and (abs((points["f0"] - offset) @ WALL - 1) < 0.01).mean() > 0.99


def test_frames_of_a_video(stereo, tmp_path):
    centres = np.outer(range(6), [0.015, 0, 0.005])
    stereo(middlebury(tmp_path / "scene", [f"{i}.jpg" for i in range(6)], centres), "--quality", "fast", "--views", "4")
    errors = abs(read_cloud(tmp_path / "out/points.ply")["f0"] @ WALL - 1)
    assert len(errors) > 0.6 * WIDTH * HEIGHT and np.median(errors) < 0.02


def test_an_empty_cloud_has_a_warning(stereo, tmp_path):
    stereo(middlebury(tmp_path / "scene"), "--max-size", "24", "--min-contrast", "255")
    assert "has 0 points" in stereo.stderr and "lower --min-contrast" in stereo.stderr


def test_size_views_and_quality(stereo, tmp_path):
    scene = middlebury(tmp_path / "scene")
    fast = stereo(scene, "--max-size", "40", "--views", "2", "--quality", "fast")
    assert ": 1 sources" in stereo.stderr
    best = stereo(scene, "--max-size", "40", "--views", "2", "--quality", "best")
    assert "replaces" in stereo.stderr and fast["a.depth.npy"] != best["a.depth.npy"]
    truth = draw(CENTRES[0], rotation(CENTRES[0]))[1].reshape(30, 2, 40, 2).mean((1, 3))
    depths = np.load(tmp_path / "out/a.depth.npy")
    assert (depths > 0).mean() > 0.7 and np.median(abs(depths / truth - 1)[depths > 0]) < 0.012  # 1/15 of a pixel.


@pytest.mark.parametrize("kind", ["middlebury", "colmap"])
def test_camera_files_as_editors_save_them(stereo, tmp_path, kind):
    scene = middlebury(tmp_path / "scene") if kind == "middlebury" else colmap(tmp_path / "scene", False)
    clean = {path: path.read_bytes() for path in scene.glob("**/*.txt")}
    expected = stereo(scene, "--max-size", "24")
    for start, end in [(b"\xef\xbb\xbf", b"\r\n"), (b"\n", b" \t\n\n  # A note\n"), (b"", b"\r"), (b"", b" # why\n")]:
        for path, text in clean.items():
            path.write_bytes(start + text.rstrip().replace(b"\n", end))
        assert stereo(scene, "--max-size", "24") == expected and "4 views are finished" in stereo.stderr


@pytest.mark.parametrize("step", ["pass 1 of 2, view 2", "pass 2 of 2, view 2"])
def test_it_resumes_with_the_same_result(stereo, programs, tmp_path, step):
    scene = middlebury(tmp_path / "scene")
    command = [programs / "anywarp", "stereo", scene, "-o", tmp_path / "out", "--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith(step))
        process.send_signal(signal.SIGKILL)
    resumed = stereo(scene)
    assert "resuming" in stereo.stderr and step not in stereo.stderr and "pass 1 of 2, view 1" not in stereo.stderr
    assert resumed == stereo(scene, out="whole")


def test_names_stay_inside_the_folder(stereo, refusal, tmp_path):
    names = ["../a.png", "x/a.png", str(tmp_path / "c.png"), "d.png"]
    scene = colmap(tmp_path / "scene", True, names)
    assert "outside" in refusal(scene, "--colmap")
    before = set(tmp_path.glob("**/*"))
    assert {".._a.png.depth.npy", "x_a.png.depth.npy"} < set(stereo(scene, "--max-size", "24"))
    assert {path.parent for path in set(tmp_path.glob("**/*")) - before} == {tmp_path, tmp_path / "out"}
    assert set(tmp_path.iterdir()) - before == {tmp_path / "out"}


@pytest.mark.parametrize("name", NAMES[1:])
def test_bad_images_are_named_before_any_work(refusal, tmp_path, name):
    for scene, folder in [(middlebury(tmp_path / "m"), "."), (colmap(tmp_path / "c", True), "images")]:
        path = scene / folder / name
        whole = path.read_bytes()
        Image.open(path).resize((64, 48)).save(path)
        assert f"{name}: its size of 64 x 48 disagrees with its camera" in refusal(scene)
        for content in [whole[:len(whole) // 2], b"", b"<html>"]:
            path.write_bytes(content)
            assert f"{name}: " in refusal(scene)
        path.unlink()
        assert f"{name}: cannot open: No such file" in refusal(scene)


@pytest.mark.parametrize("binary", [False, True])
def test_a_distorted_camera_says_how_to_undistort(refusal, tmp_path, binary):
    message = refusal(colmap(tmp_path / "scene", binary, model=("SIMPLE_RADIAL", 2, [FOCAL, 40, 30, 0.01])))
    assert "cameras." in message and "SIMPLE_RADIAL" in message and "colmap image_undistorter" in message


def test_bad_scenes(refusal, tmp_path):
    assert "no COLMAP model" in refusal(tmp_path)
    assert "wall_par.txt: expected at least two views" in refusal(middlebury(tmp_path / "one", NAMES[:1]))
    assert "wall_par.txt: there is no baseline" in refusal(middlebury(tmp_path / "still", centres=CENTRES[[1] * 4]))
    turns = [rotation([angle]) for angle in [0.1, 0.3, 0.5, 0.7]]
    rows = [" ".join(f"{x:.6f}" for x in [*K.flat, *turn.flat, *(turn @ [1, 2, 3])]) for turn in turns]
    (tmp_path / "still/wall_par.txt").write_text("4\n" + "\n".join(map(" ".join, zip(NAMES, rows))))
    assert "there is no baseline" in refusal("still")
    for size in [(48, 36), (160, 120), (60, 80)]:
        for name in NAMES:
            Image.new("L", size).save(tmp_path / "still" / name)
        assert "a.png: its size" in refusal("still")
    path = middlebury(tmp_path / "scene") / "wall_par.txt"
    text = path.read_text()
    for changed, cause in [("5" + text[1:], "claims 5"), (text.replace("39.5", "39,5"), "line 2: expected a number"),
                           (text.replace("100.0", "-1", 1), "focal length"), (text[:-70], "line 5")]:
        path.write_text(changed)
        assert cause in refusal(path)
    for path in (colmap(tmp_path / "cut", True) / "sparse").iterdir():
        whole = path.read_bytes()
        path.write_bytes(whole[:-5])
        assert f"{path.name}: the file is cut short" in refusal(tmp_path / "cut")
        path.write_bytes(whole)


def test_a_pair(anywarp, refusal, tmp_path):
    left, depths = draw(np.zeros(3), np.eye(3))
    left.save(tmp_path / "l.png")
    grey = np.asarray(draw(np.array([0.3, 0, 0]), np.eye(3))[0].convert("L"))
    (tmp_path / "r.pgm").write_bytes(b"P5\n# 16 bits\n80 60\n1020\n" + (grey.astype(int) * 4).astype(">u2").tobytes())
    left.crop((0, 0, 9, 9)).save(tmp_path / "small.png")
    assert "small.png: its size" in refusal("--left", "l.png", "--right", "small.png", "--max-disparity", "16")
    assert "no baseline" in refusal("--left", "l.png", "--right", "l.png", "--max-disparity", "16")
    result = anywarp("stereo", "--left", "l.png", "--right", "r.pgm", "--max-disparity", "16", "-o", "out")
    assert result.returncode == 0
    assert (abs(np.load(tmp_path / "out/disparity.npy") - 0.3 * FOCAL / depths) < 1).mean() > 0.98


def test_a_pair_as_a_camera_saves_it(anywarp, tmp_path):
    truth = pair(tmp_path)
    for name, orientation, turn in [("l", 6, Image.ROTATE_90), ("r", 3, Image.ROTATE_180)]:
        exif = Image.Exif()
        exif[274] = orientation
        Image.open(tmp_path / f"{name}.png").transpose(turn).save(tmp_path / f"{name}.jpg", quality=95, exif=exif)
    (tmp_path / "l.jpg").write_bytes(b"\xff\xd8\xff\xfe\0\x08A note" + (tmp_path / "l.jpg").read_bytes()[2:])
    assert anywarp("stereo", "--left", "l.jpg", "--right", "r.jpg", "-o", "out").returncode == 0
    assert (abs(np.load(tmp_path / "out/disparity.npy") - truth) < 1).mean() > 0.98


def test_a_mistaken_pair_is_refused(refusal, tmp_path):
    pair(tmp_path)
    assert "swapped" in refusal("--left", "r.png", "--right", "l.png")
    assert "swapped" in refusal("--left", "r.png", "--right", "l.png", "--max-disparity", "16")
    assert "too small" in refusal("--left", "l.png", "--right", "r.png", "--max-disparity", "5")
