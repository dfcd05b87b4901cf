"""Tiles in Python kernels. The operands are small whole numbers, so that sums are exact in every type and order."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from support import LAYOUTS, assert_same

import anywarp as aw
from anywarp import lang
from anywarp.lang import Accumulator, InMatrix, OutMatrix

EXAMPLES = Path(__file__).parents[2] / "examples"


def whole_numbers(*shape, dtype="f2", seed=0):
    return np.random.default_rng([seed, *shape]).integers(-3, 4, shape).astype(dtype)


def product_of(a, b, dtype="f4"):
    return (a.astype(float) @ b.astype(float)).astype(dtype)


@aw.kernel(block=128)
def stacked_product(a: InMatrix, b: InMatrix, c: OutMatrix):
    row, column, matrix = lang.block_id(0) * 64, lang.block_id(1) * 16, lang.block_id(2)
    total = Accumulator((64, 16), c.dtype)

    def load(k):
        return a.at(matrix).tile(row, k, (64, 32)), b.at(matrix).tile(k, column, (32, 16))

    for left, right in lang.pipeline(0, a.columns, 32, load, stages=2):
        total.add_product(left, right)
    c.at(matrix).store(row, column, total)


@pytest.mark.parametrize("name", ["tiled_product.py", "attention.py"])
def test_an_example_checks_its_own_result(device, name, capsys):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert f"is right on {device.info.name}" in capsys.readouterr().out


@pytest.mark.parametrize(("dtype", "tf32"), [(aw.bfloat16, False), ("f4", False), ("f4", True), ("f8", False)])
def test_a_product_in_the_preferred_tile(device, dtype, tf32):
    product = runpy.run_path(str(EXAMPLES / "tiled_product.py"))["TiledProduct"](dtype, tf32)
    a, b, c = whole_numbers(72, 40, dtype=dtype), whole_numbers(40, 48, dtype=dtype), np.empty((72, 48), dtype)
    product(a, b, c)
    assert_same(c, product_of(a, b, dtype))


@pytest.mark.parametrize(("dtype", "summed"), [("i1", "i4"), (aw.float8_e4m3fn, "f4")])
def test_stacks_of_bytes(device, dtype, summed):
    a, b = whole_numbers(3, 70, 48, dtype=dtype), whole_numbers(20, 48, dtype=dtype)
    c = np.empty((3, 70, 20), summed)
    stacked_product(a, aw.broadcast_to(aw.asarray(b).T, (3, 48, 20)), c, blocks=(2, 2, 3))
    assert_same(c, product_of(a, b.T, summed))


def test_matrices_have_any_strides(device):
    a, b = whole_numbers(80, 72), whole_numbers(48, 72)
    whole = aw.zeros((32, 80), "f4")
    stacked_product(aw.asarray(a)[::-2, 1:], aw.asarray(b).T[1:, ::3], whole[::-2, 1::2].T, blocks=1)
    expected = np.zeros((32, 80), "f4")
    expected[::-2, 1::2] = product_of(a[::-2, 1:], b.T[1:, ::3]).T
    assert_same(whole, expected)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_arrays_on_the_host_are_read_and_written_in_any_layout(device, layout):
    a, b, c = map(layout, (whole_numbers(50, 40), whole_numbers(40, 9), np.zeros((50, 9), "f4")))
    a.flags.writeable = False
    stacked_product(a, b, c, blocks=1)
    assert_same(c, product_of(a, b))


def test_tf32_reaches_tensor_cores(device):
    if not device.info.id.startswith(("sim", "cuda")):
        pytest.skip("only NVIDIA's tensor cores round to tf32")

    def scale(a: InMatrix, b: InMatrix, c: OutMatrix):
        total = Accumulator((64, 16))
        total.add_product(a.tile(0, 0, (64, 16)), b.tile(0, 0, (16, 16)))
        c.store(0, 0, total)

    a, c = np.full((64, 16), 1 + 2**-20, "f4"), np.empty((64, 16), "f4")
    for tf32 in False, True:
        aw.kernel(scale, block=128, tf32=tf32)(a, np.eye(16, dtype="f4"), c, blocks=1)
        assert_same(c, np.ones_like(a) if tf32 else a)


def test_sizes_and_elements_beside_other_parameters(device):
    @aw.kernel(block=32)
    def shift(by, a: "lang.InMatrix", sizes, c: "OutMatrix", scale):
        i = lang.thread_id()
        sizes[0], sizes[1], sizes[2] = a.count, a.rows, a.columns
        sizes[3], sizes[4] = c.shape
        c.first_rows(6)[i, 1] = c[i, 0] + scale * a.at(1)[i - by, 2]

    a, sizes, c = whole_numbers(2, 3, 4, dtype="i2"), np.zeros(10, "i4"), np.ones((8, 2), "f4")
    shift(2, a, sizes[::2], c, 10, blocks=1)
    assert sizes.tolist() == [2, 0, 3, 0, 4, 0, 8, 0, 2, 0]
    assert c[:, 1].tolist() == [1, 1, *(1 + 10 * a[1, :, 2]), 1, 1, 1]


def test_what_lies_outside_is_zero_and_is_not_stored(device):
    @aw.kernel(block=128)
    def move(a: InMatrix, c: OutMatrix, row):
        values = Accumulator((64, 16), initial=10)
        values += a.tile(row, -8, (64, 16))
        c.first_rows(30).store(2, 0, values)

    a, c = whole_numbers(20, 8), np.zeros((40, 12), "f4")
    move(a, c, -3, blocks=1)
    expected = np.zeros_like(c)
    expected[2:30] = 10
    expected[5:25, 8:] += a[:, :4]
    assert_same(c, expected)


def test_functions_of_elements_get_other_matrices_and_positions(device):
    @aw.kernel(block=128)
    def layer(a: InMatrix, b: InMatrix, bias: InMatrix, of_rows, c: OutMatrix):
        total = Accumulator((64, 32))
        total.add_product(a.tile(0, 0, (64, 16)), b.tile(0, 0, (32, 16)).T)
        rows = Accumulator((64, 1), "i4").map(lambda x, at: x + at.row)
        assert (rows.shape, rows.dtype) == ((64, 1), np.int32)
        before = total.copy()
        total.update(lambda x, i, shift, times=100: x + shift + times * i.astype("f4"), rows, bias.tile(0, 0, (1, 32)))
        c.store(1, 0, total, lambda x, old, at: x + old + of_rows[at.row] * at.column, before)

    a, b, bias = whole_numbers(60, 16), whole_numbers(30, 16), whole_numbers(1, 30)
    of_rows, c = whole_numbers(61, dtype="f4"), np.zeros((61, 30), "f4")
    layer(a, b, bias, of_rows, c, blocks=1)
    expected = 2 * product_of(a, b.T) + bias + 100 * np.arange(60)[:, None] + of_rows[1:, None] * np.arange(30)
    assert_same(c[1:], expected.astype("f4"))


def test_operators_and_ufuncs_are_those_of_numpy(device):
    def compute(x, column, row, number):
        y = number * abs(column - x) + row
        y -= np.maximum(row, x) ** 2 / 2
        y *= number
        return divmod(y.astype("i4"), 5)[1], aw.minimum(-x, 1) > column

    @aw.kernel(block=64)
    def kernel(a: InMatrix, numbers: OutMatrix, truths: OutMatrix, number):
        x, column = Accumulator((32, 16)), Accumulator((32, 1))
        x.set(a.tile(0, 0, (32, 16)))
        column.set(a.tile(0, 3, (32, 1)))
        for out, result in zip((numbers, truths), compute(x, column, a.tile(5, 0, (1, 16)), number)):
            assert result.dtype == out.dtype
            out.store(0, 0, result)

    a, numbers, truths = whole_numbers(32, 16, dtype="f4"), np.empty((32, 16), "i4"), np.empty((32, 16), bool)
    kernel(a, numbers, truths, 3, blocks=1)
    assert_same((numbers, truths), compute(a, a[:, 3:4], a[5:6], 3))


def test_where_clip_and_counts_are_those_of_numpy(device):
    def compute(x, row, number, where):
        limited = x.copy()
        aw.clip(limited, -1, 2, out=limited)
        chosen = np.where(x > 0, x, row), np.where(number > 0, x, 7), where(x < row, number, x), aw.where(x > 1, 5, x)
        return *chosen, np.clip(x, -1, row), np.clip(number, x, None), limited

    @aw.kernel(block=64)
    def kernel(a: InMatrix, c: OutMatrix, counts: OutMatrix, number):
        x = Accumulator((32, 16))
        x.set(a.tile(0, 0, (32, 16)))
        for i, result in enumerate(compute(x, a.tile(5, 0, (1, 16)), number, lang.where)):
            assert result.dtype == np.float32
            c.at(i).store(0, 0, result)
        positives = (x > 0).reduce_rows(np.add)
        assert positives.dtype == np.int32
        counts.store(0, 0, positives)

    a, c, counts = whole_numbers(32, 16, dtype="f4"), np.empty((7, 32, 16), "f4"), np.empty((32, 1), "i4")
    kernel(a, c, counts, np.float32(1), blocks=1)
    assert np.array_equal(c, compute(a, a[5:6], np.float32(1), np.where))
    assert np.array_equal(counts[:, 0], (a > 0).sum(1))


def test_parts_of_the_depth_are_summed_by_atomics(device):
    @aw.kernel(block=128)
    def split(a: InMatrix, b: InMatrix, c):
        first, total = lang.block_id(2) * 64, Accumulator((64, 16))
        for tiles in lang.pipeline(first, first + 64, 32, lambda k: (a.tile(0, k, (64, 32)), b.tile(k, 0, (32, 16)))):
            total.add_product(*tiles)

        def add(x, at):
            with lang.when((at.row < a.rows) & (at.column < b.columns)):
                lang.atomic_add(c, (at.row, at.column), x)

        total.for_each(add)

    a, b, c = whole_numbers(50, 150), whole_numbers(150, 9), np.zeros((50, 9), "f4")
    split(a, b, c, blocks=(1, 1, 3))
    assert_same(c, product_of(a, b))


def test_rows_reduce_and_each_element_is_visited_once(device):
    @aw.kernel(block=64)
    def summarise(a: InMatrix, b: InMatrix, rows: OutMatrix, totals):
        product = Accumulator((32, 64))
        product.add_product(a.tile(0, 0, (32, 16)), b.tile(0, 0, (16, 64)))
        largest = product.reduce_rows(aw.maximum)
        rows.store(0, 0, largest)
        rows.store(0, 1, (product == largest).astype("i4").reduce_rows(lambda x, y: x + y))
        product.for_each(lambda x: lang.atomic_add(totals, 0, x))

        def note(x, at):
            with lang.when(at.row % 2 == 0):
                rows[at.row, 2] = -x

        largest.for_each(note)

    a, b, rows, totals = whole_numbers(32, 16), whole_numbers(16, 64), np.zeros((32, 3), "f4"), np.zeros(1, "i4")
    summarise(a, b, rows, totals, blocks=1)
    product = product_of(a, b)
    largest = product.max(1)
    assert np.array_equal(rows.T, [largest, (product.T == largest).sum(0), -largest * (np.arange(32) % 2 == 0)])
    assert totals == product.sum()


def test_an_accumulator_is_an_operand_and_changes_in_branches_and_loops(device):
    @aw.kernel(block=128)
    def powers(a: InMatrix, b: InMatrix, c: OutMatrix):
        state = Accumulator((64, 16))
        state.set(a.tile(0, 0, (64, 16)))
        for k, tile in lang.pipeline(16, b.rows, 16, lambda k: b.tile(k, 0, (16, 16)), indexed=True):
            following = Accumulator((64, 16))
            following.add_product(state.astype("f2"), tile)
            state.set(following)
            with lang.when(k == 32):
                state += k
        c.store(0, 0, state)

    a, b, c = whole_numbers(64, 16), whole_numbers(48, 16), np.empty((64, 16), "f4")
    powers(a, b, c, blocks=1)
    assert_same(c, product_of(product_of(a, b[16:32]), b[32:]) + 32)


def test_gathered_rows_make_a_convolution(device):
    @aw.kernel(block=128)
    def convolve(x: InMatrix, weights: InMatrix, centres, y: OutMatrix):
        def load(tap):
            return x.gather(lambda i: centres[i] + tap - 1, 0, (64, 16)), weights.at(tap).tile(0, 0, (16, 16))

        total = Accumulator((64, 16))
        for left, right in lang.pipeline(0, weights.count, 1, load):
            total.add_product(left, right)
        y.store(0, 0, total)

    x, weights, y = whole_numbers(64, 16), whole_numbers(3, 16, 16), np.empty((64, 16), "f4")
    centres = np.random.default_rng(1).permutation(64)
    convolve(x, weights, centres, y, blocks=1)
    padded = np.pad(x, [(1, 1), (0, 0)])
    assert_same(y, sum(product_of(padded[centres + tap], weights[tap]) for tap in range(3)))


def test_scales_serve_one_line_or_several(device):
    @aw.kernel(block=128)
    def scaled(a: InMatrix, b: InMatrix, of_rows: InMatrix, of_columns: InMatrix, c: OutMatrix):
        def load(k):
            operands = a.tile(0, k, (64, 32)), b.tile(0, k, (32, 32)).T
            return *operands, of_rows.tile(0, k // 32, (64, 1)), of_columns.tile(k // 32, 0, (1, 2))

        total = Accumulator((64, 32))
        for tiles in lang.pipeline(0, a.columns, 32, load):
            total.add_scaled_product(*tiles)
        c.store(0, 0, total)

    a, b = whole_numbers(64, 96, dtype=aw.float8_e4m3fn), whole_numbers(32, 96, dtype=aw.float8_e5m2)
    down, across, c = whole_numbers(64, 3, dtype="f4"), whole_numbers(3, 2, dtype="f4"), np.empty((64, 32), "f4")
    scaled(a, b, down, across, c, blocks=1)
    assert_same(
        c, product_of(a.astype("f4") * down.repeat(32, 1), b.T.astype("f4") * np.kron(across, np.ones((32, 16))))
    )


def test_a_kernel_sees_pending_work_and_leaves_earlier_readers_their_values(device):
    a, b, c = whole_numbers(64, 32), whole_numbers(32, 16), aw.ones((64, 16), "f4")
    before = c + 1
    stacked_product(aw.asarray(a) * 2, aw.asarray(b), c, blocks=1)
    assert_same((c, before), (2 * product_of(a, b), np.full((64, 16), 2, "f4")))
