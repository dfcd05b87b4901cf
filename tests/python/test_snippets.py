"""Runs the Python in its document, from top to bottom."""

import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
from test_tools import needs_nvcc

import anywarp as aw

DOCUMENT = Path(__file__).parents[2] / "docs/python.md"


def make_workspace(folder):
    """Two photographs of a wall of noise, side by side."""
    folder.mkdir()
    wall = np.random.default_rng(1).integers(0, 256, (32, 56), "u1")
    lines = ["2"]
    for number in (0, 1):
        (folder / f"{number}.pgm").write_bytes(b"P5 48 32 255 " + wall[:, 4 * number :][:, :48].tobytes())
        lines.append(f"{number}.pgm 40 0 23.5 0 40 15.5 0 0 1 1 0 0 0 1 0 0 0 1 {-number} 0 0")
    (folder / "wall_par.txt").write_text("\n".join(lines))


def snippets_of(document):
    return re.findall(r"^```python\n(.*?)^```", document.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.usefixtures("cpu")
def test_the_snippets_on_tensors_run(capsys):
    names = {}
    for code in snippets_of(DOCUMENT.with_name("tensors.md")):
        exec(code, names)  # noqa: S102
    assert 0.1 < float(capsys.readouterr().out) < 0.2 and names["v"].any()


@pytest.mark.usefixtures("cpu")
def test_the_snippets_on_tiles_run():
    """The first is a program, and each other one is a part of a kernel, whose tiles reach past its matrices."""
    program, *parts = snippets_of(DOCUMENT.with_name("tiles.md"))
    names = {}
    exec(program, names)  # noqa: S102
    assert np.array_equal(names["c"], names["a"].astype("f4") @ names["b"])

    head = """
def part(a: "InMatrix", b: "InMatrix", bias: "InMatrix", scales_of_a: "InMatrix", scales_of_b: "InMatrix",
         c: "OutMatrix", tokens, positives):
    row = column = k = 0
    total = lang.Accumulator((64, 64), initial=1)
"""
    halves, scales = np.ones((50, 50), "f2"), np.ones((64, 64), "f4")
    assert parts
    for code in parts:
        exec(head + textwrap.indent(code + "c.store(64, 0, total)", "    "), names)  # noqa: S102
        c = np.zeros((128, 64), "f4")
        arrays = halves, halves, halves, scales, scales, c, np.arange(64), np.zeros(50, "u4")
        aw.kernel(names["part"], block=128)(*arrays, blocks=1)
        assert c[:64].any() or (c[64:114, :50] != 1).all(), code


@needs_nvcc
@pytest.mark.usefixtures("cpu")
def test_the_snippets_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_workspace(tmp_path / "workspace")
    Path("scene.obj").write_text("v 0 0 1\nv 1 0 1\nv 0 1 1\nf 1 2 3\n")
    first, *rest = snippets_of(DOCUMENT)
    names = {}
    exec(first, names)  # noqa: S102
    names |= {"x": np.ones((2, 128), "f4"), "weights": np.ones((128, 128), "f4"), "bias": np.zeros(128, "f4")}
    names["rays"] = np.array([[0.2, 0.2, 0, 0, 0, 1]], "f4")
    for code in rest:
        exec(code, names)  # noqa: S102
    assert names["hits"].primitive == 0 and isinstance(names["cloud"], aw.stereo.Cloud)
    assert np.array_equal(names["peaks"], names["x"].max(1))
