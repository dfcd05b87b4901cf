"""Each failure is one line that names the cause, and damages no file."""

import io
import resource

import numpy as np
import pytest


def saved(array, save=np.save):
    buffer = io.BytesIO()
    save(buffer, array)
    return buffer.getvalue()


def with_shape(shape):
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}, }}".encode()
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + bytes(16)


GOOD = saved(np.arange(1000.0))


@pytest.fixture
def fails(anywarp, tmp_path):
    def run(contents, cause, *arguments, status=1, **options):
        (tmp_path / "in.npy").write_bytes(contents)
        (tmp_path / "out.npy").write_bytes(b"precious")
        result = anywarp(*(arguments or ("sort", "in.npy", "-o", "out.npy")), **options)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (status, "", 1)
        assert cause in result.stderr
        assert (tmp_path / "out.npy").read_bytes() == b"precious"
        assert sorted(path.name for path in tmp_path.iterdir()) == ["in.npy", "out.npy"]

    return run


BAD_FILES = {
    "empty": b"",
    "not an .npy file": b"1,2,3\n",
    "npz": saved(np.arange(3), np.savez),
    "ends inside its header": GOOD[:40],
    "claims 8000 bytes": GOOD[:-1],
    "claims 8000000000000000 bytes": with_shape("(1000000000000000,)"),
    "2^60": with_shape("(4294967296, 4294967296)"),
    "damaged": with_shape("(-2,)"),
    "at most 8 axes": saved(np.ones((1,) * 9)),
    "the limit is 65536": b"\x93NUMPY\2\0\xff\xff\xff\xff",
    "version is 4": b"\x93NUMPY\4" + GOOD[7:],
    "several arrays": GOOD + GOOD,
    "Python objects": saved(np.array([{}, 1], object)),
    "structured": saved(np.zeros(2, "i4,f4")),
    "complex": saved(np.zeros(2, "c8")),
    "strings": saved(np.array(["a"])),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files(fails, cause):
    fails(BAD_FILES[cause], cause)


def test_a_full_disk(fails):
    fails(GOOD, "No space left", "sort", "in.npy", "-o", "/dev/full")
    fails(GOOD, "out.npy: cannot write", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))


def test_missing_things(fails):
    fails(GOOD, "no such.npy: cannot open", "scan", "no\nsuch.npy", "-o", "out.npy")
    fails(GOOD, "nowhere/out.npy: cannot write", "scan", "in.npy", "-o", "nowhere/out.npy")
    fails(GOOD, "Is a directory", "scan", ".", "-o", "out.npy")
    fails(GOOD, "no device 'cuda:99'", "sort", "in.npy", "-o", "out.npy", "--device", "cuda:99")
    fails(GOOD, "'gpu' (from ANYWARP_DEVICE)", env={"ANYWARP_DEVICE": "gpu"})
    fails(saved(np.zeros(0)), "empty, so it has no max", "reduce", "in.npy", "--op", "max")


def test_arguments_that_do_not_fit_the_file(fails):
    out = ("in.npy", "-o", "out.npy")
    fails(GOOD, "-k is 1001, but the axis has only 1000", "top-k", *out, "-k", "1001")
    fails(GOOD, "no axis 1 in the shape (1000)", "top-k", *out, "-k", "1", "--axis", "1")
    fails(GOOD, "no axis -2", "sort", *out, "--axis", "-2")
    fails(GOOD, "two axes or more", "sat", *out)
    fails(GOOD, "low below high", "histogram", *out, "--range", "2", "1")
    fails(saved(np.array([1, np.nan])), "give --range", "histogram", *out)
    fails(saved(np.array([1, 3, 2])), "the edges run backwards", "histogram", *out, "--edges", "in.npy")
    fails(saved(np.ones(1)), "two edges or more", "histogram", *out, "--edges", "in.npy")


def test_misuse(fails):
    fails(GOOD, "-k", "top-k", "in.npy", "-o", "out.npy", "-k", "-1", status=2)
    fails(GOOD, "excludes", "histogram", "in.npy", "--bins", "3", "--edges", "in.npy", status=2)
    fails(GOOD, "no knobs for 'shuffle'", "tune", "shuffle")
    fails(GOOD, "--edges: the value is empty", "histogram", "in.npy", "--edges", "", status=2)
    fails(GOOD, "--axis: the value is empty", "sort", "in.npy", "-o", "out.npy", "--axis", "", status=2)
    fails(GOOD, "--output", "sort", "in.npy", status=2)
    fails(GOOD, "mean", "reduce", "in.npy", "--op", "mean", status=2)
    fails(GOOD, "shuffle", "shuffle", status=2)
