"""`anywarp matmul` against NumPy in float64 and in integers, and files of halves."""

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
    [("f2", "f2", "f4"), ("f4", "f2", "f4"), ("f4", "f8", "f8"), ("u1", "f2", "f4"), ("i2", "f4", "f4"),
     (">i4", "f4", "f8"), ("i8", "f2", "f8")],
)
def test_the_default_precision_keeps_the_inputs(matmul, first, second, result):
    a, b = np.abs(30 * normal(9, 40)).astype(first), np.asfortranarray((30 * normal(40, 7)).astype(second))
    c = matmul(a, b)
    assert c.dtype == result
    assert error(c, a, b) <= (1e-6 if result == "f4" else 1e-14)


def integers(dtype, bits, *shape):
    least = -(2**bits) if np.dtype(dtype).kind == "i" else 0
    return np.random.default_rng(shape).integers(least, 2**bits, shape, dtype)


@pytest.mark.parametrize(
    "first, second, k, result",
    [(("u1", 8), ("u1", 8), 9, "u8"), (("u1", 8), ("u1", 8), 3000, "u8"), (("i1", 7), ("u2", 16), 3000, "i8"),
     (("i4", 29), ("i4", 29), 30, "i8"), (("i8", 57), ("u1", 2), 9, "i8"), (("u8", 64), ("?", 1), 1, "u8"),
     (("i8", 63), ("?", 1), 1, "i8"), (("u4", 32), ("u8", 28), 9, "u8"), (("i2", 9), ("i2", 9), 0, "i8")],
)
def test_products_of_integers_are_exact(matmul, first, second, k, result):
    a, b = integers(*first, 2, 4, k), integers(*second, k, 5)
    np.testing.assert_array_equal(matmul(a, b), (a.astype(object) @ b.astype(object)).astype(result), strict=True)


def test_a_sum_of_millions_of_integers(matmul):
    a = integers("u2", 16, 2**21 + 5)
    assert matmul(a, a) == a.astype("u8") @ a.astype("u8")


def test_only_the_result_must_fit_64_bits(matmul, run):
    big = 2**63 - 1
    assert matmul(np.int64([big, -big, 1]), np.int64([big, big, -7])) == -7
    for a, b in [([2**62], [2]), ([2**62], [2**62]), ([big, -big], [-big, big])]:
        result = run(np.int64(a), np.int64(b))
        assert result.returncode == 1 and "does not fit int64" in result.stderr
    assert matmul(np.int64([2**62]), np.int64([4]), "--precision", "f64") == 2.0**64


def test_booleans_multiply_as_in_numpy(matmul):
    a, b = normal(9, 300) > 1.5, normal(300, 7) > 1.5
    np.testing.assert_array_equal(matmul(a, b), a @ b, strict=True)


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
