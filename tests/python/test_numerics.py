"""Results that must be exact, or must be NumPy's at zeros, infinities and NaN."""

import itertools
import operator

import numpy as np
import pytest
from support import COMPLEX, FLOATS, INTEGERS, NUMBERS, assert_same, floor_quotient

import anywarp as aw
from anywarp import lang

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SMALL_FLOATS = [aw.bfloat16, aw.float8_e4m3fn, aw.float8_e5m2]
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -2.5, 3, np.inf, -np.inf, np.nan]


def assert_identical(actual, expected):
    """The signs of zeros count too."""
    assert_same(actual, expected)
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(np.asarray(actual)[zeros]), np.signbit(expected[zeros]))


def is_subnormal(x):
    return (x != 0) & (abs(x) < np.finfo(x.dtype).tiny)


def division_cases(dtype, count):
    """Any bits, the special values, and dividends within a rounding of a multiple of their divisor."""
    rng = np.random.default_rng(1)
    x, y = np.frombuffer(rng.bytes(2 * count * dtype.itemsize), dtype).reshape(2, count)
    moderate = rng.normal(0, 3, count).astype(dtype)
    multiples = np.rint(2 ** rng.uniform(0, 8 * dtype.itemsize, count)).astype(dtype)
    least = np.arange(1, count + 1).astype(f"u{dtype.itemsize}").view(dtype)
    pairs = [(x, y), (moderate * multiples, moderate), (y * multiples, y), (x, least), (least[::-1], least)]
    pairs.append(np.array(list(itertools.product(SPECIAL, SPECIAL))).astype(dtype).T)
    return [np.concatenate(side) for side in zip(*pairs)]


@pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f8")], ids=str)
def test_remainders_are_exact(device, dtype):
    x, y = division_cases(dtype, 5000)
    if device.info.api != "cpu":  # It may flush subnormal numbers.
        kept = ~(is_subnormal(x) | is_subnormal(y) | is_subnormal(np.fmod(x, y)) | is_subnormal(x % y))
        x, y = x[kept], y[kept]
    for actual, expected in zip(aw.transform(lambda a, b: divmod(a, b)[::-1], x, y), (x % y, floor_quotient(x, y))):
        assert_identical(actual, expected)


@pytest.mark.parametrize("dtype", [*FLOATS, aw.bfloat16], ids=str)
def test_each_division_of_arrays(cpu, dtype):
    x, y = division_cases(dtype, 5000)
    for op in (np.fmod, operator.mod):
        assert_identical(op(aw.asarray(x), y), op(x, y))
    assert_identical(aw.asarray(x) // y, floor_quotient(x, y))


def test_a_remainder_takes_none_of_a_threads_loop_rounds(device):
    @aw.kernel(block=1)
    def total(x):
        so_far = lang.Var(0, x.dtype)
        for i in lang.range(60_000):
            so_far += (x[0] + i) % x[1]
        x[0] = so_far

    x = np.array([1e30, 7], "f4")
    expected = 60_000 * (x[0] % x[1])
    total(x, blocks=1)
    assert x[0] == expected


@pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f8")], ids=str)
def test_functions_are_exact_where_the_result_is_a_float(device, dtype):
    limits = np.finfo(dtype)
    tens = np.arange(int(np.log10(limits.tiny)), int(np.log10(limits.max)) + 1)
    twos = np.arange(limits.minexp, limits.maxexp)
    powers = [(b, n) for b in range(2, 3000) for n in range(60) if b**n // (b**n & -(b**n)) < 2 / limits.eps]
    bases, exponents, results = np.array([(b, n, b**n) for b, n in powers if b**n < 1e38], float).T
    m, n = np.mgrid[1:40, 1:40].reshape(2, -1)
    cases = [
        (lambda x, y: np.log10(x), [float(f"1e{n}") for n in tens], 0, tens),
        (lambda x, y: np.log2(x), 2.0**twos, 0, twos),
        (lambda x, y: np.exp2(x), twos, 0, 2.0**twos),
        (lambda x, y: np.sqrt(x), np.arange(4096) ** 2, 0, np.arange(4096)),
        (np.power, bases, exponents, results),
        (np.power, 2.0, twos, 2.0**twos),
        (np.power, np.arange(4096) ** 2, 0.5, np.arange(4096)),
        (np.hypot, m * m - n * n, 2 * m * n, m * m + n * n),
    ]
    columns = [np.broadcast_arrays(number, *case[1:]) for number, case in enumerate(cases)]
    which, x, y, expected = (np.concatenate(column).astype(dtype) for column in zip(*columns))
    every = aw.transform(lambda a, b: tuple(case[0](a, b) for case in cases), x, y)
    assert_same(np.choose(which.astype(int), every), expected)


def assert_parts_close(actual, expected, operands):
    """Infinities and NaN are the same in each part, and the rest is close."""
    assert actual.dtype == expected.dtype
    got, wanted = (np.stack([z.real, z.imag]).astype(float) for z in (actual, expected))
    size = np.where(np.isfinite(wanted), abs(wanted), 0).max(axis=0)
    limits = np.finfo(operands[0].dtype)
    right = (got == wanted) | (np.isnan(got) & np.isnan(wanted)) | (abs(got - wanted) <= 400 * limits.eps * size)
    wrong = ~right.all(axis=0)
    assert not wrong.any(), list(zip(*(z[wrong][:5] for z in (*operands, actual, expected))))


def complex_grid(parts, dtype):
    return np.array([complex(*pair) for pair in itertools.product(parts, parts)], dtype)


COMPLEX_FUNCTIONS = [
    operator.truediv,
    operator.mul,
    operator.lt,
    operator.ge,
    lambda x, y: x**-1,
    lambda x, y: np.sqrt(x),
    lambda x, y: np.exp(x),
    lambda x, y: abs(x),
]


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_numbers_at_special_values(device, dtype):
    x, y = (side.ravel() for side in np.meshgrid(*[complex_grid(SPECIAL, dtype)] * 2))
    results = aw.transform(lambda a, b: tuple(function(a, b) for function in COMPLEX_FUNCTIONS), x, y)
    for actual, function in zip(results, COMPLEX_FUNCTIONS):
        assert_parts_close(actual, function(x, y), (x, y))


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_powers(cpu, dtype):
    exponents = np.array([0, 1, 2, 3, 4, 7, -1, -2, -5, 0.5, -1.5, 1j, 2 - 1j, np.nan], dtype)
    x, y = (side.ravel() for side in np.meshgrid(complex_grid(SPECIAL, dtype), exponents))
    assert_parts_close(aw.transform(np.power, x, y), x**y, (x, y))


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_numbers_do_not_overflow_early(cpu, dtype):
    limits = np.finfo(dtype)
    x = complex_grid([limits.max / 3, -np.sqrt(limits.max) * 9, limits.tiny * 9, 0], dtype)[:-1]
    for function in (abs, np.sqrt, lambda z: z / z):
        assert_parts_close(np.asarray(function(aw.asarray(x))), function(x), (x,))
    x = (np.log(limits.max) + np.array([0.2 + 0.8j, 9 + 1e-9j, 9])).astype(dtype)
    assert_parts_close(aw.transform(np.exp, x), np.exp(x), (x,))


def test_complex_numbers_with_a_nan_sort_last(cpu):
    x = np.random.default_rng(0).permutation(complex_grid([1, 2, np.inf, np.nan], "c8"))
    ordered = np.sort(x)
    for actual in (aw.sort(x), aw.merge(ordered[::2], ordered[1::2]), aw.segmented_sort(x, [0, x.size])):
        assert_same(actual.view("f4"), ordered.view("f4"))
    assert_same((aw.argsort(x), aw.searchsorted(ordered, x)), (np.argsort(x), np.searchsorted(ordered, x)))
    assert_same(aw.unique(x, return_counts=True), np.unique(x, return_counts=True))


@pytest.mark.parametrize(
    "arguments",
    [
        (2**64 - 3, 2**64, 1, "u8"),
        (2**64 - 1, 2**63, -(2**61), "u8"),
        (0, 2**64, 2**62, "u8"),
        (-(2**63), 2**63 - 1, 2**62),
        (0, 2**63, 2**61),
        (np.uint8(9), np.uint8(20), np.uint8(3)),
        (np.float32(3),),
        (3, -2, -1, "u1"),
        (0.1, 1000, 0.7, "f4"),
        (0.1, 1000, 0.7, "f2"),
        (1e8, 1e8 + 90, 1, "f4"),
        (1, 1.3, 0.1),
        (-0.0, -1, -0.25, "c8"),
        (0, 1, np.inf),
        (0, 2, 1, bool),
    ],
)
def test_arange(cpu, arguments):
    assert_same(aw.arange(*arguments), np.arange(*arguments))


def test_arange_past_int64_needs_no_type(cpu):
    assert aw.arange(2**64 - 2, 2**64).tolist() == [2**64 - 2, 2**64 - 1]


def test_totals_and_products_with_a_number_take_numpys_type(cpu):
    x = np.array([200, 100], "u1")
    assert_same((aw.dot(x, 300), np.hypot.reduce(aw.asarray(x))), (np.dot(x, 300), np.hypot.reduce(x)))


def conversions(x, dtype):
    """An array converted in each of the ways that there are."""
    yield aw.asarray(x, dtype)
    yield aw.asarray([x], dtype)[0]
    yield aw.asarray(aw.asarray(x), dtype)
    yield aw.full(x.shape, x, dtype)
    for write in (
        lambda y: aw.put(y, np.arange(x.size), x),
        lambda y: aw.copyto(y, x, casting="unsafe"),
        lambda y: [y.__setitem__(i, number) for i, number in enumerate(x)],
    ):
        write(y := aw.empty(x.shape, dtype))
        yield y
    yield np.stack([np.asarray(aw.full((), number, dtype)) for number in x])
    yield np.array(aw.transform(lambda _: tuple(lang.Var(number, dtype) for number in x), 0), dtype)


@pytest.mark.parametrize("source", ["f8", "f4", "f2", aw.bfloat16, "i8"], ids=str)
def test_conversions_agree(cpu, source):
    near_ties = [1 + 2**-bits + 2**-40 for bits in (3, 4, 8, 11)]
    x = np.array([0, -0.75, 2.9, -200.5, 300, 1000, 7e4, 2**31, -1e30, 1e300, np.inf, np.nan, *near_ties])
    x = x.astype(source)
    for dtype in NUMBERS + SMALL_FLOATS:
        expected = aw.astype(x, dtype)
        for actual in conversions(x, dtype):
            assert_same(actual, expected)


def test_the_rules_of_conversion(cpu):
    for dtype in INTEGERS:
        limits = np.iinfo(dtype)
        assert aw.asarray(np.array([1e30, -np.inf, np.nan, 2.9]), dtype).tolist() == [limits.max, limits.min, 0, 2]
    assert aw.asarray([1000, -1e9], aw.float8_e4m3fn).tolist() == [448, -448]
    assert aw.full(1, 1 + 2**-8 + 2**-40, aw.bfloat16).item() == 1 + 2**-7
    assert (aw.ones(1, aw.float8_e4m3fn) * 1000).item() == 448
