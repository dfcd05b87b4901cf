"""Kernels stay inside their arrays, and see the memory that they were given."""

import numpy as np
import pytest

import anywarp as aw
from anywarp import lang


def test_exactly_the_threads_run(device):
    @aw.kernel
    def sizes(out):
        out[lang.global_id()] = lang.grid_size()

    memory = aw.zeros(300, "i4")
    sizes(memory[:10], threads=10)
    assert np.asarray(memory).tolist() == [10] * 10 + [0] * 290


@pytest.mark.parametrize("transposed", [False, True])
def test_each_axis_is_checked(device, transposed):
    @aw.kernel(block=1)
    def mark(x, row, column):
        x[row, column] = 1

    x = aw.zeros((2, 3), "f4").T if transposed else aw.zeros((3, 2), "f4")
    for row, column, text in (0, 2, "2 of axis 1, whose length is 2"), (1, -1, "-1 of axis 1"), (3, 0, "3 of axis 0"):
        mark(x, row, column, threads=1)
        with pytest.raises(ValueError, match=rf"test_kernel_safety.py:\d+: write at index {text}"):
            np.asarray(x)
    mark(x, 2, 1, threads=1)
    assert np.asarray(x).tolist() == [[0, 0], [0, 0], [0, 1]]


def test_shared_and_flat_arrays_are_checked(cpu):
    @aw.kernel(block=1)
    def touch(x, column, position):
        lang.shared((4, 4), "f4")[0, column] = 1
        lang.atomic_add(x.flat, position, 1)

    x = np.zeros((4, 6), "f4")
    touch(x[:, ::2], 3, 11, threads=1)
    for column, position in (4, 0), (0, 12):
        with pytest.raises(ValueError, match=f"write at index {column + position} "):
            touch(x[2:, ::2] if column else x[:, ::2], column, position, threads=1)
    assert np.flatnonzero(x).tolist() == [12, 22]


def test_a_kernel_may_opt_out(cpu):
    @aw.kernel(block=1, bounds_checks=False)
    def past_the_row(x):
        x[0, 2] = 1

    x = np.zeros((2, 2))
    past_the_row(x, threads=1)
    assert x.tolist() == [[0, 0], [1, 0]]


def test_conditions_guard_their_loads(device):
    @aw.kernel
    def neighbours(x, flags, out):
        i = lang.global_id()
        inside = lang.Var(i < x.size)
        out[0, i] = np.where(i < x.size, x[i] % 3, -1)
        out[1, i] = (i + 1 < x.size) & (x[i + 1] > 4)
        out[2, i] = (i >= x.size) | (x[i] == 4)
        out[3, i] = lang.where(inside, x[i], np.where(flags[i], x[i - 2], -1))

    out = np.zeros((4, 4), "f4")
    neighbours(np.float32([4, 5]), np.int32([0, 0, 1, 0]), out, threads=4)
    assert out.tolist() == [[1, 2, -1, -1], [1, 0, 0, 0], [1, 0, 1, 1], [4, 5, 4, -1]]


@pytest.mark.parametrize("place", [np.asarray, aw.asarray])
def test_views_of_one_array_share_their_writes(device, place):
    @aw.kernel(block=1)
    def relay(first, second):
        first[0] = 1
        second[0] = second[1] + 10
        first[1] = second[0] + 100

    for cut in (
        lambda x: (x[1:], x[:]),
        lambda x: (x[2::3], x[::2]),
        lambda x: (x[4::-3], x[3:]),
        lambda x: (x.view("u4")[1:], x[:3]),
    ):
        expected, x = np.zeros(8, "i4"), place(np.zeros(8, "i4"))
        relay.__wrapped__(*cut(expected))
        relay(*cut(x), threads=1)
        assert np.asarray(x).tolist() == expected.tolist()


def test_strided_complex_numbers(device):
    @aw.kernel
    def doubled(x, out):
        out.flat[lang.global_id()] = 2 * x.flat[lang.global_id()]

    x = (np.arange(12) * (1 + 2j)).astype("c8").reshape(3, 4)
    out = aw.zeros((2, 3), "c8")
    doubled(aw.asarray(x)[::-1, 1::2], out.T, threads=6)
    assert np.array_equal(np.asarray(out).T, 2 * x[::-1, 1::2])


def test_collective_sums_of_bytes_do_not_wrap(cpu):
    @aw.kernel(block=64)
    def sums(x, out):
        byte = x[lang.thread_id()]
        out[0] = lang.block_reduce(np.add, byte)
        out[1] = lang.block_reduce(np.add, byte > 0)
        out[2 + lang.thread_id()] = lang.block_scan(np.add, byte, exclusive=True)

    out = np.zeros(66, int)
    sums(np.full(64, 200, "u1"), out, blocks=1)
    assert out.tolist() == [12800, 64, *range(0, 12800, 200)]


def test_a_captured_number_that_changes_compiles_few_kernels(cpu):
    x = np.float32([1, 2])
    before = cpu._native.kernels_loaded
    for step in range(2, 40):
        assert aw.transform(lambda v, w, step=step: v * step + w, x, 0.5).tolist() == [step + 0.5, 2 * step + 0.5]
    assert cpu._native.kernels_loaded - before <= 4


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2"])
def test_ids_and_sizes_do_not_wrap_beside_short_integers(cpu, dtype):
    @aw.kernel(block=4)
    def combine(x, out):
        i = lang.global_id()
        out[0, i] = i * 65536 + x[i]
        out[1, i] = np.minimum(x[i], x.shape[0])
        out[2, i] = np.where(i > 0, x.shape[0], x[i])

    out = np.zeros((3, 2), "i8")
    combine(np.full(65537, 5, dtype), out, threads=2)
    assert out.tolist() == [[5, 65541], [5, 5], [5, 65537]]
