import operator

import numpy as np
import pytest
from support import FLOATS, INTEGERS, NUMBERS, REALS, assert_same, for_all

import anywarp as aw

REAL_ONLY = "arccos arcsin arctan cos exp2 expm1 log log1p log2 log10 sign sin tan tanh fmod power".split()
OTHERS = """add subtract multiply divide floor_divide remainder divmod negative positive conjugate absolute square
    reciprocal minimum maximum fmin fmax bitwise_and bitwise_or bitwise_xor invert left_shift right_shift bitwise_count
    equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor logical_not isnan isinf
    isfinite signbit copysign floor ceil trunc rint sqrt hypot exp arctan2 gcd lcm""".split()
UFUNCS = {name: getattr(np, name) for name in REAL_ONLY + OTHERS}


def assert_close(actual, expected):
    if isinstance(expected, tuple):
        for one, other in zip(actual, expected, strict=True):
            assert_close(one, other)
        return
    actual = np.asarray(actual)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected)
    else:
        limits = np.finfo(expected.dtype)
        np.testing.assert_allclose(actual, expected, rtol=24 * limits.eps, atol=limits.tiny)


def edge_values(dtype):
    if dtype.kind == "f":
        return np.array([0, -0.0, 1, -1, 0.1, 0.5, -2.5, 3, 7.25, 1e-3, 90, np.inf, -np.inf, np.nan], dtype)
    if dtype.kind == "c":
        return np.array([1, -1j, 0.5 + 2j, -3 + 0.25j], dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    limits = np.iinfo(dtype)
    return np.array([0, 1, 2, 3, 7, 8, 33, 64, limits.max, limits.min, *([-1, -2, -7] if limits.min else [])], dtype)


@pytest.mark.parametrize("ufunc", UFUNCS.values(), ids=UFUNCS)
def test_each_ufunc_on_each_type(cpu, ufunc):
    for dtype in REALS if ufunc.__name__ in REAL_ONLY else NUMBERS:
        values = edge_values(dtype)
        inputs = [values[:, None], values][: ufunc.nin]
        if ufunc is np.power and dtype.kind == "i":
            inputs[1] = values[values >= 0]
        if ufunc is np.reciprocal and dtype.kind != "f":
            inputs[0] = values[values != 0]
        try:
            with np.errstate(all="ignore"):
                expected = ufunc(*inputs)
        except TypeError:
            with pytest.raises(TypeError):
                ufunc(*map(aw.asarray, inputs))
        else:
            assert_close(ufunc(*map(aw.asarray, inputs)), expected)


OPERATORS = [operator.add, operator.mul, operator.truediv, operator.lt, operator.ge, operator.eq, np.maximum]


@for_all
def test_promotion_and_broadcasting(cases):
    x, op = cases.array(cases.dtype(REALS), spread=9), cases.choice(OPERATORS)
    y = cases.choice([3, 2.5, True, np.float32(1.5), np.int16(4), cases.array(cases.choice(REALS), x.shape[1:], 9)])
    order = cases.choice([1, -1])
    expected = op(*(x, y)[::order])
    assert_close(op(*(aw.asarray(x), y)[::order]), expected)
    assert_close(aw.transform(op, *(x, y)[::order]), expected)


@for_all
def test_lambdas_mean_what_they_mean_to_numpy(cases):
    x = cases.array(cases.dtype([*FLOATS[:2], *INTEGERS]), spread=40)

    def function(v):
        return np.where((v > 3) & ~(v == 7), v // 3, v % 5), np.clip(v, 1, 9) ** 2, v.astype(np.float32) * 0.5

    assert_same(aw.transform(function, x), function(x))


@for_all
def test_astype(cases):
    x, dtype = abs(cases.array(cases.dtype(REALS), spread=100)), cases.choice(NUMBERS)
    assert_same(aw.astype(cases.anywhere(x), dtype), x.astype(dtype))


@for_all
def test_where_and_clip(cases):
    x = cases.array(cases.dtype(REALS[:-1]), spread=100)
    flags, limits = cases.array(bool, x.shape), cases.choice([(2, 50), (None, 5), (7, None), (-300, 300), (0.5, 1.5)])
    assert_same((aw.where(flags, x, 1), aw.clip(x, *limits)), (np.where(flags, x, 1), np.clip(x, *limits)))


def test_comparisons_hold_past_a_type(cpu):
    small, large = np.array([0, 255], "u1"), np.array([0, 2**63, 2**64 - 1], "u8")
    for x, y in [(small, 300), (small, -1), (large, -1), (large, np.array([-1, 2**63 - 1, 5])), (large, 2**64 - 1)]:
        for op in (operator.lt, operator.ge, operator.eq):
            assert_same(op(aw.asarray(x), y), op(x, y))
            assert_same(aw.transform(op, x, y), op(x, y))
    with pytest.raises(OverflowError):
        aw.asarray(small) + 300


@pytest.mark.parametrize("dtype", [aw.bfloat16, aw.float8_e4m3fn, aw.float8_e5m2])
def test_small_floats_round_as_in_ml_dtypes(device, dtype):
    x = np.random.default_rng(2).normal(0, 5, 300).astype("f4")
    rounded = aw.astype(x, dtype)
    assert_same(rounded, x.astype(dtype))
    assert_same(aw.asarray(rounded) + rounded[::-1], rounded + rounded[::-1])


def test_in_place_reads_before_it_writes(device):
    host = np.arange(5000)
    x = aw.asarray(host)
    for array in (x, host):
        array[1:] += array[:-1]
        array[:] = array[::-1]
    assert_same(x, host)
    expected = np.concatenate([host[:1], host[:-1] + 1])
    aw.transform(lambda v: v + 1, host[:-1], out=host[1:])
    assert_same(host, expected)
    with pytest.raises(TypeError, match="float64"):
        x += 0.5


def test_numbers_that_change_compile_nothing(device):
    traces = []

    @aw.elementwise
    def scaled(x, factor):
        traces.append(factor)
        return x * factor

    x = aw.arange(100, dtype="f4")
    scaled(x, 1.0), x * 1.0
    loaded = device._native.kernels_loaded
    for factor in (2.0, 3.5):
        assert_same((scaled(x, factor), x * factor), (np.arange(100, dtype="f4") * factor,) * 2)
    assert (len(traces), device._native.kernels_loaded) == (1, loaded)


@pytest.mark.parametrize(
    "function, error, words",
    [
        (lambda x: x if x > 0 else -x, TypeError, "numpy.where"),
        (lambda x: max(x, 0), TypeError, "numpy.maximum"),
        (lambda x: float(x), TypeError, "astype"),
        (lambda x: np.arange(3) * x, TypeError, "ndarray"),
        (lambda x: np.isnat(x), TypeError, "isnat"),
        (lambda x: None, TypeError, "NoneType"),
        (lambda x: x + aw.lang.thread_id(), TypeError, "thread"),
        (lambda x: 1 // 0, ZeroDivisionError, "zero"),
    ],
)
def test_what_cannot_be_traced_says_why(cpu, function, error, words):
    with pytest.raises(error, match=words):
        aw.transform(function, np.ones(3))
    assert_same(aw.transform(lambda x: -x, np.ones(3)), -np.ones(3))


def test_the_sign_of_either_zero_is_plus_zero(device):
    assert not np.signbit(np.asarray(np.sign(aw.asarray(np.float32([0.0, -0.0]))))).any()


def test_column_major_operands_give_a_column_major_result(device):
    x = np.arange(24.0).reshape(2, 3, 4)
    a = aw.asarray(x)
    for ours, expected in [(a.T + a.T, x.T + x.T), (a.T * a[:, 0, 0], x.T * x[:, 0, 0])]:
        assert ours.strides == expected.strides
        assert_same(ours, expected)
