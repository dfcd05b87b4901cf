"""What `anywarp stereo` keeps, replaces and removes in its folder."""

import fcntl
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from wall import CENTRES, NAMES, colmap, middlebury, pair

SMALL = ["--max-size", "24", "--quality", "fast"]
PAIR = ["--left", "l.png", "--right", "r.png", "--quality", "fast"]


def contents(folder):
    paths = [Path(root, name) for root, _, names in os.walk(folder) for name in names]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


@pytest.fixture
def out(tmp_path):
    pair(tmp_path)
    middlebury(tmp_path / "scene")
    return tmp_path / "out"


@pytest.fixture
def stereo(anywarp):
    def run(*arguments):
        result = anywarp("stereo", *arguments, "-o", "out", errors="replace")
        assert result.returncode == 0, result.stderr
        return result.stderr

    return run


@pytest.fixture
def refusal(anywarp, out):
    def run(*arguments):
        before = contents(out)
        result = anywarp("stereo", *arguments, "-o", "out")
        assert result.returncode != 0 and contents(out) == before
        return result.stderr

    return run


def drop_list_of_files(out):
    """Release 3d5bc2c wrote such a record for a scene, and none for a pair."""
    record = json.loads((out / "stereo.json").read_text())
    del record["files"]
    (out / "stereo.json").write_text(json.dumps(record))
    if record["job"] == "pair":
        (out / "stereo.json").unlink()


@pytest.mark.parametrize(
    "name", ["points.ply", "c.depth.npy", "a.normals.png", "first-pass/d.depth.npy", "disparity.npy", "disparity.png"]
)
def test_files_of_the_users_are_kept(refusal, out, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    arguments = PAIR if name.startswith("disparity") else ["scene", *SMALL]
    assert f"{name}: it would be replaced, but stereo did not write it" in refusal(*arguments)


@pytest.mark.parametrize("is_listed", [True, False])
def test_outputs_that_the_user_changed_are_kept(stereo, refusal, out, is_listed):
    stereo("scene", *SMALL)
    if not is_listed:
        drop_list_of_files(out)
    masked = np.load(out / "a.depth.npy")
    masked[:9] = 0
    np.save(out / "a.depth.npy", masked)
    assert "a.depth.npy: it would be replaced" in refusal("scene", *SMALL, "--seed", "1")
    assert "4 views are finished" in stereo("scene", *SMALL)
    (out / "points.ply").write_text("cleaned up")
    assert "points.ply: it would be replaced, but it has changed" in refusal("scene", *SMALL)
    stereo(*PAIR)
    assert (out / "points.ply").read_text() == "cleaned up" and (np.load(out / "a.depth.npy") == masked).all()


@pytest.mark.parametrize("is_listed", [True, False])
def test_stale_outputs_go(stereo, out, tmp_path, is_listed):
    def names_after(*arguments):
        stereo(*arguments)
        if not is_listed:
            drop_list_of_files(out)
        return {path.name for path in out.iterdir()} - {"stereo.json", "images", "sparse"}

    out.mkdir()
    np.save(out / "mine.depth.npy", np.ones((18, 24), "f4"))
    assert {"d.depth.png", "stereo"} < names_after(colmap(tmp_path / "dense", True), *SMALL, "--colmap")
    three = names_after(middlebury(tmp_path / "three", NAMES[:3], CENTRES[:3]), *SMALL)
    assert len(three) == 3 * 4 + 2 and not any(name.startswith(("d.", "stereo")) for name in three)
    assert (out / "images").exists() != is_listed
    for _ in range(2):
        assert names_after(*PAIR) == {"disparity.npy", "disparity.png", "mine.depth.npy"}
    assert names_after("three", *SMALL) == three


def test_a_workspace_keeps_its_own_list_and_links(stereo, out, tmp_path):
    (out / "stereo").mkdir(parents=True)
    (out / "stereo/fusion.cfg").write_text("a.png\n")
    stereo(colmap(tmp_path / "dense", True), *SMALL, "--colmap")
    stereo("out", *SMALL, "--seed", "1")
    assert (out / "stereo/fusion.cfg").read_text() == "a.png\n" and (out / "images/a.png").exists()


def test_names_need_not_be_utf_8(stereo, out, tmp_path):
    name = os.fsdecode(b"caf\xe9 100%.png")
    (tmp_path / "scene/a.png").rename(tmp_path / "scene" / name)
    cameras = tmp_path / "scene/wall_par.txt"
    cameras.write_bytes(cameras.read_bytes().replace(b"a.png", os.fsencode(name)))
    stereo("scene", *SMALL)
    assert (out / name.replace("png", "depth.npy")).exists()
    stereo(*PAIR)
    assert len(contents(out)) == 3


def test_a_folder_in_use_is_refused(stereo, refusal, out):
    out.mkdir()
    folder = os.open(out, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_SH)
    assert all("another run" in refusal(*arguments) for arguments in [PAIR, ["scene", *SMALL]])
    os.close(folder)
    stereo(*PAIR)


def test_a_record_with_no_list_of_files_resumes(stereo, out):
    stereo("scene", *SMALL)
    whole = contents(out)
    drop_list_of_files(out)
    (out / "c.depth.npy").unlink()
    assert "3 views are finished" in stereo("scene", *SMALL) and contents(out) == whole


@pytest.mark.parametrize("missing", [None, "templeR0017.depth.npy"])
def test_a_folder_of_release_3d5bc2c_resumes(stereo, out, missing):
    sample = Path(os.environ.get("ANYWARP_TEST_DATA", "absent")).parent / "released/3d5bc2c"
    if not (sample / "result").exists():
        pytest.skip("there is no released/3d5bc2c beside the folder that ANYWARP_TEST_DATA names")
    out.mkdir()
    before = {name: content for name, content in contents(sample / "result").items() if name != missing}
    for name in before:
        shutil.copyfile(sample / "result" / name, out / name)
    assert f"{3 if missing else 4} views are finished" in stereo(sample / "scene", "--quality", "fast")
    after = contents(out)
    assert len(after) == 18 and len(json.loads(after["stereo.json"])["files"]) == 17
    assert all(after[name] == before[name] for name in before if name.endswith("16.depth.npy"))
