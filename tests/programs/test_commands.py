"""The command line against NumPy."""

import json
import subprocess

import numpy as np
import pytest

DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def sample(dtype, shape):
    rng = np.random.default_rng(5)
    if np.dtype(dtype).kind == "f":
        return rng.integers(-50, 50, shape).astype(dtype)
    native = np.dtype(dtype).newbyteorder("=")
    return rng.integers(np.iinfo(native).min, np.iinfo(native).max, shape, native, endpoint=True).astype(dtype)


@pytest.fixture
def check(anywarp, tmp_path):
    def run(command, array, expected, *flags, version=None):
        with open(tmp_path / "in.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        result = anywarp(command, "in.npy", "-o", "out.npy", *flags)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
        actual = np.load(tmp_path / "out.npy")
        assert (actual.dtype, actual.shape) == (expected.dtype.newbyteorder("="), expected.shape)
        np.testing.assert_array_equal(actual, expected)

    return run


@pytest.fixture
def reduce(anywarp, tmp_path):
    def run(array, op, *flags):
        np.save(tmp_path / "in.npy", array)
        result = anywarp("reduce", "in.npy", "--op", op, *flags)
        assert (result.returncode, result.stderr, result.stdout.count("\n")) == (0, "", 1)
        return result.stdout.strip()

    return run


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(check, reduce, dtype):
    x = sample(dtype, 3001)
    sums = np.cumsum(x)
    check("sort", x, np.sort(x))
    check("sort", x, np.sort(x)[::-1], "--descending")
    check("sort", x, np.argsort(x, kind="stable"), "--indices")
    check("scan", x, sums)
    check("scan", x, sums - x, "--exclusive")
    parse = float if x.dtype.kind == "f" else int
    assert [parse(reduce(x, op)) for op in ("sum", "min", "max")] == [x.sum(), x.min(), x.max()]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", ["<i2", ">i2", ">f8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_every_way_to_save(check, version, dtype, order):
    x = np.asarray(sample(dtype, (3, 4, 50)), order=order)
    check("sort", x, np.sort(x), version=version)
    check("sort", x, np.argsort(x, kind="stable"), "--indices", version=version)
    check("scan", x, np.cumsum(x), version=version)


@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 3), ()])
def test_empty_arrays_and_single_values(check, reduce, shape):
    x = np.ones(shape, "f4")
    check("sort", x, x)
    check("sort", x, np.zeros(shape, "i8"), "--indices")
    check("scan", x, x.ravel())
    assert reduce(x, "sum") == str(x.size)


def test_nans_and_shortest_digits(check, reduce):
    x = np.array([0.1, -np.nan, -np.inf, 0.1], "f4")
    check("sort", x, np.sort(x))
    check("sort", x, np.array([1, 0, 3, 2]), "--indices", "--descending")
    assert [reduce(x, "min"), reduce(x[2:], "min"), reduce(x[2:], "max")] == ["nan", "-inf", "0.1"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_images_of_every_dtype(check, dtype):
    x = sample(dtype, (2, 70, 131))
    check("transpose", x, x.swapaxes(1, 2))
    check("transpose", np.asfortranarray(x[0]), x[0].T)
    check("sat", x, x.cumsum(1).cumsum(2))


@pytest.mark.parametrize("stored, dtype", [("u1", "uint8"), ("i4", "int32"), ("i2", "float64"), ("f4", "int64")])
def test_sums_in_a_chosen_dtype(check, stored, dtype):
    x = sample(stored, (20, 30))
    check("scan", x, x.cumsum(dtype=dtype), "--dtype", dtype)
    check("sat", x, x.cumsum(0, dtype).cumsum(1, dtype), "--dtype", dtype)


def test_booleans(check, reduce):
    x = np.asfortranarray(sample("i1", (20, 30)) > 50)
    check("sort", x, np.sort(x))
    check("sort", x, np.argsort(x, kind="stable"), "--indices")
    check("top-k", x, np.sort(x)[:, :-10:-1], "-k", "9")
    check("transpose", x, x.T)
    check("scan", x, x.cumsum())
    check("sat", x, x.cumsum(0).cumsum(1))
    check("histogram", x, np.histogram(x.astype("u1"))[0])
    assert [int(reduce(x, op)) for op in ("sum", "min", "max")] == [x.sum(), 0, 1]
    assert reduce(np.uint8([0, 2, 255]).view(bool), "sum") == "2"


def test_axes(check):
    x = sample("i2", (40, 3, 50))
    check("sort", x, np.sort(x, 0), "--axis", "0")
    check("sort", x, np.argsort(x, -2, kind="stable"), "--axis", "-2", "--indices")
    check("scan", x, np.cumsum(x, 1), "--axis", "1")
    check("transpose", x[0, 0], x[0, 0])
    check("transpose", x[:0, 0], x[:0, 0].T)


def test_top_k(check):
    x = sample("f4", (3, 9000))
    check("top-k", x, np.sort(x)[:, :-8:-1], "-k", "7")
    check("top-k", x, np.argsort(-x, kind="stable")[:, :7], "-k", "7", "--indices")
    check("top-k", x, np.sort(x, 0)[:2], "-k", "2", "--smallest", "--axis", "0")
    check("top-k", x, x[:, :0], "-k", "0")
    check("top-k", x, np.sort(x)[:, :10], "-k", "010", "--smallest", "--axis", "-01")


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4", "f8"])
def test_histograms(check, tmp_path, dtype):
    x = sample(dtype, (50, 61)) if dtype[0] != "f" else (sample("i1", (50, 61)) / 100).astype(dtype)
    edges = np.array([-1e6, -0.7, 0, 0, 0.3, 17, 200])
    np.save(tmp_path / "edges.npy", edges)
    check("histogram", x, np.histogram(x)[0])
    check("histogram", x, np.histogram(x, 20, (-1, 1))[0], "--bins", "20", "--range", "-1", "1")
    check("histogram", x, np.histogram(x, edges)[0], "--edges", "edges.npy")
    check("histogram", x[:1, :1], np.histogram(x[:1, :1], 3)[0], "--bins", "3")
    check("histogram", x[:0], np.histogram(x[:0])[0])


def test_a_histogram_prints_a_table_and_loses_no_extreme(anywarp, check, tmp_path):
    np.save(tmp_path / "few.npy", np.float32([0.1, 0.2, 0.9]))
    assert anywarp("histogram", "few.npy", "--bins", "2").stdout == "0.1\t0.5\t2\n0.5\t0.9\t1\n"
    check("histogram", np.array([-(2**62) - 1, 2**62 + 1]), np.array([1, 1]), "--bins", "2")


def test_every_device_sorts_a_file(check, devices):
    x = sample("f4", 20_000)
    for device in devices:
        check("sort", x, np.sort(x), "--device", device["id"])


def test_the_output_may_be_the_input_or_a_link(anywarp, tmp_path):
    np.save(tmp_path / "data.npy", [3, 1, 2])
    (tmp_path / "data.npy").chmod(0o600)
    (tmp_path / "link.npy").symlink_to("data.npy")
    assert anywarp("sort", "data.npy", "-o", "link.npy").returncode == 0
    assert np.load(tmp_path / "data.npy").tolist() == [1, 2, 3]
    assert (tmp_path / "data.npy").stat().st_mode & 0o777 == 0o600


def test_output_to_a_new_link_and_to_standard_output(anywarp, programs, tmp_path):
    np.save(tmp_path / "data.npy", [3, 1, 2])
    (tmp_path / "link.npy").symlink_to("new.npy")
    assert anywarp("sort", "data.npy", "-o", "link.npy").returncode == 0
    (tmp_path / "log").write_bytes(b"before")
    with open(tmp_path / "log", "ab") as log:
        command = [programs / "anywarp", "sort", "data.npy", "-o", "/dev/stdout", "--device", "cpu"]
        subprocess.run(command, cwd=tmp_path, stdout=log, check=True)
    assert (tmp_path / "log").read_bytes() == b"before" + (tmp_path / "new.npy").read_bytes()


def test_auto_never_takes_a_software_device(anywarp):
    result = anywarp("devices", "--json", "--device", "auto", env={"ANYWARP_DEVICE": ""})
    assert [device["kind"] != "software" for device in json.loads(result.stdout)["devices"]] == [True]


def test_an_absent_api_has_a_reason_and_a_remedy(anywarp):
    no_drivers = {"VK_DRIVER_FILES": "none.json", "VK_ICD_FILENAMES": "none.json"}
    absent = json.loads(anywarp("devices", "--json", env=no_drivers).stdout)["absent"]
    (vulkan,) = [entry for entry in absent if entry["api"] == "vulkan"]
    text = anywarp("devices", env=no_drivers).stdout
    assert "install" in vulkan["remedy"]
    assert f"absent: {vulkan['reason']}" in text


@pytest.mark.parametrize("command", "devices tune sort top-k scan reduce sat histogram transpose matmul".split())
def test_help_has_an_example(anywarp, command):
    result = anywarp(command, "--help")
    assert result.returncode == 0
    assert f"Example: anywarp {command}" in result.stdout
    assert "--device" in result.stdout
