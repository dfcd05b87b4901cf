"""`anywarp matmul` against NumPy in float64, and files of halves."""

import numpy as np
import pytest


@pytest.fixture
def run(anywarp, tmp_path):
    def matmul(a, b, *flags):
        np.save(tmp_path / "a.npy", a)
        np.save(tmp_path / "b.npy", b)
        return anywarp("matmul", "a.npy", "b.npy", "-o", "c.npy", *flags)

    return matmul


@pytest.fixture
def matmul(run, tmp_path):
    def product(a, b, *flags):
        result = run(a, b, *flags)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
        return np.load(tmp_path / "c.npy")

    return product


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def error(actual, a, b):
    expected = a.astype("f8") @ b.astype("f8")
    assert actual.shape == expected.shape
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(
    "precision, least, most",
    [("f64", 0, 1e-14), ("f32", 1e-8, 1e-6), ("tf32", 1e-8, 1e-3), ("f16", 1e-4, 1e-3), ("bf16", 1e-3, 5e-3),
     ("fp8", 1e-2, 5e-2)],
)
def test_each_precision_rounds_the_inputs(matmul, precision, least, most):
    a, b = normal(70, 300), normal(300, 150)
    c = matmul(a, b, "--precision", precision)
    assert c.dtype == ("f8" if precision == "f64" else "f4")
    assert least <= error(c, a, b) <= most


@pytest.mark.parametrize(
    "first, second, result",
    [("f2", "f2", "f4"), ("f4", "f2", "f4"), ("f4", "f8", "f8"), ("u1", "i1", "f4"), ("i2", "f4", "f4"),
     (">i4", "f4", "f8"), ("i8", "i8", "f8")],
)
def test_the_default_precision_keeps_the_inputs(matmul, first, second, result):
    a, b = np.abs(30 * normal(9, 40)).astype(first), np.asfortranarray((30 * normal(40, 7)).astype(second))
    c = matmul(a, b)
    assert c.dtype == result
    assert error(c, a, b) <= (1e-6 if result == "f4" else 1e-14)


@pytest.mark.parametrize("precision, most", [("f32", 1e-5), ("fp8", 0.2)])
@pytest.mark.parametrize(
    "first, second",
    [((50,), (50,)), ((50,), (50, 3)), ((4, 50), (50,)), ((2, 1, 4, 50), (3, 50, 6)), ((50,), (2, 50, 3))],
)
def test_vectors_and_batches(matmul, first, second, precision, most):
    a, b = normal(*first), normal(*second)
    assert error(matmul(a, b, "--precision", precision), a, b) <= most


@pytest.mark.parametrize("precision", ["f32", "fp8"])
@pytest.mark.parametrize("m, k, n", [(0, 3, 2), (2, 0, 3), (2, 3, 0)])
def test_empty_matrices(matmul, m, k, n, precision):
    c = matmul(np.ones((m, k)), np.ones((k, n)), "--precision", precision)
    np.testing.assert_array_equal(c, np.zeros((m, n), "f4"), strict=True)


@pytest.mark.parametrize("first, second", [((2, 3), (4, 5)), ((), (3, 3)), ((2, 3, 3), (4, 3, 3))])
def test_shapes_that_do_not_agree_are_shown(run, tmp_path, first, second):
    result = run(np.ones(first), np.ones(second))
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert f"a.npy has shape {first}" in result.stderr and f"b.npy has {second}" in result.stderr
    assert not (tmp_path / "c.npy").exists()


def test_an_unknown_precision_is_wrong_usage(run):
    result = run(np.ones((2, 2)), np.ones((2, 2)), "--precision", "f8")
    assert result.returncode == 2 and "fp8" in result.stderr


def test_other_commands_take_halves(anywarp, tmp_path):
    x = (100 * normal(60, 50)).astype("f2")
    np.save(tmp_path / "x.npy", x)
    for command, expected in [
        (["sort"], np.sort(x)),
        (["top-k", "-k", "3"], np.sort(x)[:, :-4:-1]),
        (["transpose"], x.T),
        (["histogram", "--range", "-128", "128", "--bins", "8"], np.histogram(x.astype("f4"), 8, (-128, 128))[0]),
    ]:
        assert anywarp(*command, "x.npy", "-o", "y.npy").returncode == 0
        np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), expected, strict=True)
    assert float(anywarp("reduce", "x.npy", "--op", "sum").stdout) == pytest.approx(x.astype("f8").sum(), abs=0.1)
