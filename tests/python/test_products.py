import itertools

import numpy as np
import pytest
from support import COMPLEX, FLOATS, INTEGERS, NUMBERS, assert_same, for_all

import anywarp as aw


@for_all
def test_matmul(cases):
    dtype, (m, k, n) = cases.dtype(FLOATS), (cases.integer(0, 40) for _ in range(3))
    a = cases.array(dtype, cases.choice([(m, k), (k,), (2, m, k), (3, 1, m, k)]), spread=3)
    b = cases.array(dtype, cases.choice([(k, n), (k,), (2, k, n)]), spread=3)
    assert_same(aw.matmul(a, b), a @ b)


@for_all
def test_bias_and_epilogue(cases):
    a, b = cases.array("f4", (17, 30), spread=3), cases.array("f4", cases.choice([(30, 9), (30,)]), spread=3)
    bias = cases.array("f4", (a @ b).shape[-1:], spread=9)
    assert_same(aw.matmul(a, b, bias=bias), a @ b + bias)
    rectified = aw.matmul(a, b, bias=bias, epilogue=lambda x, b: np.maximum(x + b, 0), dtype="f2")
    assert_same(rectified, np.maximum(a @ b + bias, 0).astype("f2"))


def test_the_operator_stays_on_the_device(device):
    a = np.arange(12, dtype="f4").reshape(3, 4).astype(aw.bfloat16)
    product = aw.asarray(a) @ aw.asarray(a).T
    assert product.device is device
    assert_same(product, (a.astype("f4") @ a.astype("f4").T).astype(aw.bfloat16))


def scales_by_element(scaled):
    repeats = [1 if s == v else 128 for s, v in zip(scaled.scales.shape, scaled.values.shape)]
    rows, columns = scaled.values.shape
    return scaled.scales.repeat(repeats[0], 0).repeat(repeats[1], 1)[:rows, :columns]


def test_fp8(device):
    rng = np.random.default_rng(7)
    x, w = rng.standard_normal((19, 300), "f4"), rng.standard_normal((140, 300), "f4")
    x8, w8 = aw.quantise(x), aw.quantise(w, "square")
    assert_same(x8.scales[:, 0], abs(x[:, :128]).max(axis=1) / np.float32(448), 1e-6)
    assert_same(w8.scales[0, 0], abs(w[:128, :128]).max() / np.float32(448), 1e-6)
    restored = [scaled.values.astype("f4") * scales_by_element(scaled) for scaled in (x8, w8)]
    assert_same(restored[0], x, 1 / 16)
    assert_same(aw.dequantise(w8), restored[1], 1e-6)
    assert_same(x8 @ w8.T, (restored[0] @ restored[1].T).astype(aw.bfloat16), 1 / 128)


@for_all
def test_grouped_matmul(cases):
    a, b = cases.array("f4", (50, 12), spread=3), cases.array("f4", (4, 12, 7), spread=3)
    offsets, expected = np.sort(cases.rng.integers(0, 51, 5)), np.zeros((50, 7), "f4")
    for weights, (begin, end) in zip(b, itertools.pairwise(offsets)):
        expected[begin:end] = a[begin:end] @ weights
    assert_same(aw.grouped_matmul(a, b, offsets), expected)


@for_all
def test_fft_of_lines(cases):
    name = cases.choice(["fft", "ifft", "rfft", "irfft"])
    dtype = cases.dtype(FLOATS[:2] + [INTEGERS[1]] + ([] if name == "rfft" else COMPLEX))
    x = cases.array(dtype, cases.shape(1, 2, least=2))
    arguments = cases.choice([None, 1, 12, 37, 256]), cases.axis(x, False), cases.choice([None, "ortho", "forward"])
    assert_same(getattr(aw.fft, name)(cases.anywhere(x), *arguments), getattr(np.fft, name)(x, *arguments), 1e-5)


@for_all
def test_fft_of_several_axes(cases):
    name = cases.choice(["fft", "ifft", "rfft", "irfft"]) + cases.choice("2n")
    x = cases.array(cases.dtype(FLOATS[:2]), (cases.integer(2, 5), 6, cases.integer(2, 9)))
    options = cases.choice([{}, {"axes": (2, 0)}, {"s": (4, 7), "axes": (0, 1)}, {"s": (-1, -1), "axes": (1, 2)}])
    assert_same(getattr(aw.fft, name)(x, **options), getattr(np.fft, name)(x, **options), 1e-5)


@for_all
def test_transpose(cases):
    x = cases.array(cases.dtype(NUMBERS))
    axes = cases.choice([None, *itertools.permutations(range(x.ndim))])
    moved = aw.transpose(x, axes)
    assert_same(moved, np.transpose(x, axes))
    assert moved.flags.c_contiguous


@for_all
def test_summed_area_table(cases):
    x = cases.array(cases.dtype(INTEGERS + FLOATS[:2]), cases.shape(2), spread=9)
    assert_same(aw.summed_area_table(x), x.cumsum(-1).cumsum(-2))


def test_random_numbers(device):
    rng, on_cpu = aw.random.default_rng(0), aw.random.default_rng(0, device="cpu")
    assert rng.bits(4).tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]  # Philox's first test vector.
    on_cpu.bits(4)
    uniform = np.asarray(rng.random((100, 100), "f4"))
    assert_same(uniform, on_cpu.random((100, 100), "f4"))
    assert 0 <= uniform.min() and uniform.max() < 1 and abs(uniform.mean() - 0.5) < 0.01
    assert not np.array_equal(uniform, np.asarray(rng.random((100, 100), "f4")))
    normal = np.asarray(rng.normal(3, 2, 20000, "f4"))
    assert abs(normal.mean() - 3) < 0.05 and abs(normal.std() - 2) < 0.05


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: aw.matmul(np.ones((2, 3)), np.ones((2, 3))), ValueError, r"\(2, 3\) and \(2, 3\)"),
        (lambda: aw.matmul(np.ones((2, 2), int), np.ones((2, 2), int), tf32=True), TypeError, "floats"),
        (lambda: aw.matmul(aw.quantise(np.ones((2, 2), "f4")), np.ones((2, 2))), TypeError, "Scaled"),
        (lambda: aw.quantise(np.ones((2, 2), "f4"), dtype="f2"), TypeError, "float8"),
        (lambda: aw.fft.fft(np.zeros(0)), ValueError, "length from 1"),
        (lambda: aw.fft.fft(np.zeros(4), 2**40), ValueError, "length from 1"),
        (lambda: aw.fft.rfft(np.zeros(4, complex)), TypeError, "real"),
        (lambda: aw.random.default_rng(-1), ValueError, "seed"),
    ],
)
def test_bad_input(cpu, call, error, words):
    with pytest.raises(error, match=words):
        call()
