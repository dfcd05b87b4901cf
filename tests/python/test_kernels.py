import numpy as np
import pytest
from support import assert_same

import anywarp as aw
from anywarp import lang


@aw.kernel
def axpy(a, x, y):
    i = lang.global_id()
    with lang.when(i < y.size):
        y.flat[i] += a * x.flat[i]


@pytest.mark.parametrize("dtype", ["f4", "i1", "c8"])
def test_arrays_on_the_host_get_what_is_written(device, dtype):
    x, whole = np.arange(300).astype(dtype), np.ones(600, dtype)
    x.flags.writeable = False
    axpy(3, x, whole[::-2], threads=300)
    assert_same((whole[::-2], whole[::2]), (3 * x + 1, np.ones(300, dtype)))
    with pytest.raises(ValueError, match="argument 3 is read-only"):
        axpy(3, x, x, threads=300)


def test_one_array_may_be_given_twice(device):
    x = aw.ones((4, 5), "f4")
    axpy(0.5, *[x.T] * 2, threads=20)
    assert_same(x, np.full((4, 5), 1.5, "f4"))


def test_tiles_in_shared_memory(device):
    @aw.kernel(block=(8, 8))
    def transposed(source, target):
        tile = lang.shared((8, 9), source.dtype)
        x, y = lang.thread_id(0), lang.thread_id(1)
        left, top = lang.block_id(0) * 8, lang.block_id(1) * 8
        with lang.when((top + y < source.shape[0]) & (left + x < source.shape[1])):
            tile[y, x] = source[top + y, left + x]
        lang.sync_block()
        with lang.when((left + y < target.shape[0]) & (top + x < target.shape[1])):
            target[left + y, top + x] = tile[x, y]

    source, target = np.arange(20 * 27, dtype="i2").reshape(20, 27), aw.empty((27, 20), "i2")
    transposed(source, target, threads=(27, 20))
    assert_same(target, source.T)


def test_loops_and_branches_in_an_operator(device):
    def collatz(start):
        n, steps = lang.Var(start), lang.Var(0)
        with lang.loop():
            with lang.when(n == 1):
                lang.break_loop()
            with lang.when(n % 2 == 0):
                n //= 2
            with lang.otherwise():
                n.set(3 * n + 1)
            steps += 1
        return steps

    assert aw.transform(collatz, np.array([1, 6, 27, 97], "i4")).tolist() == [0, 8, 111, 118]


@pytest.mark.parametrize("bounds", [(5,), (3, 20, 4), (9, -4, -3), (4, 4), (np.int8(100), np.int8(127), np.int8(20))])
def test_range_is_pythons(cpu, bounds):
    def total(zero):
        result = lang.Var(zero)
        for i in lang.range(*bounds):
            with lang.when(i == 7):
                lang.continue_loop()
            result.set(result * 3 + i)
        return result

    expected = 0
    for i in range(*bounds):
        expected = expected if i == 7 else expected * 3 + i
    assert aw.transform(total, np.zeros(1, int)) == expected


def test_a_ufuncs_identity_takes_the_items_type(cpu):
    @aw.kernel(block=4)
    def common_bits(x):
        x[lang.thread_id()] = lang.block_scan(np.bitwise_and, x[lang.thread_id()], exclusive=True)

    x = np.array([7, 3, 1, 0], "u4")
    common_bits(x, blocks=1)
    assert x.tolist() == [2**32 - 1, 7, 3, 1]


def test_collectives_and_atomics(device):
    @aw.kernel(block=64)
    def summarise(x, before, extremes, counts):
        i = lang.global_id()
        before[i] = lang.block_scan(np.add, x[i], exclusive=True)
        low, high = lang.block_reduce(lambda a, b: (np.minimum(a[0], b[0]), np.maximum(a[1], b[1])), (x[i], x[i]))
        with lang.when(lang.thread_id() == 0):
            lang.atomic_min(extremes, 0, low)
            lang.atomic_max(extremes, -1, high)
        lang.atomic_add(counts, x[i] % 4, 1)

    x = np.random.default_rng(3).integers(-99, 99, 256, "i4")
    before, extremes, counts = np.empty_like(x), np.zeros(2, "i4"), np.zeros(4, "u4")
    summarise(x, before, extremes, counts, blocks=4)
    assert_same(before, x.reshape(4, 64).cumsum(1, "i4").ravel() - x)
    assert extremes.tolist() == [x.min(), x.max()] and counts.tolist() == np.bincount(x % 4).tolist()


def test_warps(device):
    @aw.kernel(block=64)
    def probe(out):
        i, lane = lang.thread_id(), lang.lane_id()
        results = lang.warp_size(), lang.shuffle(i, 0), lang.warp_reduce(np.add, lane), lang.ballot(lane % 2 == 0)
        for row, result in enumerate(results):
            out[row, i] = result

    out = np.zeros((4, 64), np.uint64)
    probe(out, blocks=1)
    width = int(out[0, 0])
    assert out[1].tolist() == [i - i % width for i in range(64)]
    assert set(out[2]) == {sum(range(width))} and set(out[3]) == {sum(1 << i for i in range(0, width, 2))}


def test_random_numbers_are_the_generators(device):
    @aw.kernel(block=1)
    def draw(seed, out):
        kept = lang.local(8, np.float32)
        for i, number in enumerate(lang.Random(seed, 0).uniform(8)):
            kept[i] = number
        for i in lang.range(8):
            out[i] = kept[i]

    out = np.zeros(8, "f4")
    draw(2**63 + 5, out, blocks=1)
    assert_same(out, aw.random.default_rng(2**63 + 5).random(8, "f4"))


def test_a_checked_device_names_the_line(capfd):
    @aw.kernel(block=4)
    def careless(x):
        x[lang.thread_id()] = 1

    @aw.kernel(block=1)
    def fussy(x):
        lang.printf("x is %d\n", x[0])
        lang.check(x[0] > 5, "too small")

    with aw.Device("cpu", checked=True):
        line = careless.__wrapped__.__code__.co_firstlineno + 2
        with pytest.raises(ValueError, match=f"test_kernels.py:{line}: write at index 3"):
            careless(np.zeros(3), blocks=1)
        with pytest.raises(ValueError, match="too small"):
            fussy(aw.ones(1, "i4"), blocks=1)
            aw.synchronize()
    assert "x is 1" in capfd.readouterr().out


def returns_early(x):
    with lang.when(x[0] > 0):
        return
    x[0] = 1


def breaks(x):
    for _ in lang.range(3):
        with lang.when(x[0] > 0):
            break


def assigns_a_number(x):
    sign = 1
    with lang.when(x[0] < 0):
        sign = -1
    x[0] = sign


def carries_a_value(x):
    value = x[0]
    for i in lang.range(3):
        x[i] = value
        value = value + 1


def rebinds_a_variable(x):
    total = lang.Var(0.0)
    for i in lang.range(3):
        total = total + x[i]


def uses_what_a_branch_made(x):
    with lang.when(x[0] > 0):
        inner = x[1]
    x[2] = inner


def has_no_when(x):
    with lang.otherwise():
        x[0] = 1


def truncates_a_sum(x):
    total = lang.Var(0)
    total += x[0]


@pytest.mark.parametrize(
    "function, words",
    [
        (returns_early, "`return`.*lang.stop"),
        (breaks, "`break`"),
        (assigns_a_number, "`sign`.*lang.Var"),
        (carries_a_value, "`value`.*lang.Var"),
        (rebinds_a_variable, r"total.set\("),
        (uses_what_a_branch_made, "Var"),
        (has_no_when, "straight after"),
        (truncates_a_sum, "int64 cannot take"),
        (lambda x: x[0], "returns nothing"),
        (lambda x: x[0.5], "integer"),
        (lambda x: sum(x), "lang.range"),
    ],
)
def test_mistakes_are_refused(cpu, function, words):
    x = np.ones(3)
    with pytest.raises(TypeError, match=words):
        aw.kernel(function)(x, threads=1)
    axpy(1, x, x, threads=3)
    assert x.tolist() == [2, 2, 2]


@pytest.mark.parametrize("compare", [np.less, np.less_equal, np.greater, np.greater_equal])
def test_a_var_compares_with_a_value_on_either_side(cpu, compare):
    @aw.kernel
    def both_ways(x, out):
        i = lang.global_id()
        two = lang.Var(2, x.dtype)
        out[0, i], out[1, i], out[2, i] = compare(two, x[i]), compare(x[i], two), compare(two, 2)

    x, out = np.arange(4), np.zeros((3, 4), bool)
    both_ways(x, out, threads=4)
    assert_same(out, np.array([compare(2, x), compare(x, 2), [compare(2, 2)] * 4]))
