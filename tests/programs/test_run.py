"""`anywarp run`, on the fuzzer's small models."""

from pathlib import Path

import numpy as np
import pytest

SEEDS = Path(__file__).parents[1] / "fuzz/onnx"
#: `dense` is `relu(x @ WEIGHTS + 1)`.
WEIGHTS = np.linspace(-1, 1.1, 8, dtype="f4").reshape(4, 2)
X = np.random.default_rng(1).normal(size=(9, 4)).astype("f4")


@pytest.fixture
def run(anywarp, tmp_path):
    np.save(tmp_path / "x.npy", X)
    return lambda *arguments, model="dense": anywarp("run", *arguments, SEEDS / model)


@pytest.mark.parametrize("flags, least, most", [([], 0, 1e-6), (["--precision", "bf16"], 1e-4, 0.05)])
def test_it_writes_each_output(run, tmp_path, flags, least, most):
    result = run("--input", "x=x.npy", "-o", "new/folder", *flags)
    assert (result.returncode, result.stdout) == (0, "new/folder/y.npy: float32 (9, 2)\n")
    y = np.load(tmp_path / "new/folder/y.npy")
    assert y.dtype == "f4" and least <= np.abs(y - np.maximum(X @ WEIGHTS + 1, 0)).max() <= most


def test_names_stay_text(run, tmp_path):
    """The input is `a=b`, and is bfloat16. The outputs are its copies."""
    assert run("-i", "a=b=x.npy", "-o", "out", model="names").returncode == 0
    written = {path.name for path in tmp_path.rglob("*") if path.is_file()} - {"x.npy"}
    assert written == {"%2E.%2Fup.npy", "%2Froot.npy", "%252Froot.npy", "%2Drf%0A.npy", "n" * 200 + "~4.npy"}
    assert np.allclose(np.load(tmp_path / "out/%2Froot.npy"), X, rtol=2**-8)


def test_check_prints_the_error_of_each_precision(run):
    result = run("--input", "x=x.npy", "--check")
    rows = [line.split() for line in result.stdout.splitlines()[3:]]
    errors = {precision: float(relative) for precision, _, _, relative in rows}
    assert list(errors) == ["f16", "bf16", "fp8", "int8"]
    assert 0 < errors["f16"] < errors["bf16"] < errors["fp8"] < 0.1


def test_check_counts_no_error_for_a_nan_that_the_model_gives_too(run, tmp_path):
    np.save(tmp_path / "x.npy", np.where(np.arange(9)[:, None] == 0, np.float32("nan"), X))
    result = run("--input", "a=b=x.npy", "--check", model="names")
    assert "int8" in result.stdout and "nan" not in result.stdout


def test_a_profile_names_the_layers(run, tmp_path):
    result = run("--input", "x=x.npy", "--profile", "--no-probe", "--html", "page.html")
    assert result.returncode == 0 and "<dense>: " in result.stderr
    page = (tmp_path / "page.html").read_text()
    assert "&#60;dense&#62;: " in page and "<dense>" not in page


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        ([], 1, "the input 'x' is missing. The model's inputs are: x: float32 (batch, 4)"),
        (["-i", "x.npy"], 1, "expected NAME=FILE"),
        (["-i", "z=x.npy"], 1, "no input 'z'"),
        (["-i", "x=gone.npy"], 1, "gone.npy: cannot open"),
        (["-i", "x=x.npy", "-i", "x=x.npy"], 1, "given twice"),
        (["-i", "x=x.npy", "-o", "x.npy"], 1, "cannot make the folder"),
        (["-i", "x=x.npy", "--precision", "f8"], 2, "--precision"),
        (["-i", "x=x.npy", "--html", "page.html"], 2, "--profile"),
    ],
)
def test_a_failure_is_one_line(run, arguments, status, cause):
    result = run(*arguments)
    assert result.returncode == status and cause in result.stderr and result.stderr.count("\n") == 1
