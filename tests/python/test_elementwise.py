import itertools
import operator

import numpy as np
import pytest
from support import COMPLEX, FLOATS, INTEGERS, NUMBERS, REALS, assert_like, assert_same, floor_quotient, for_all

import anywarp as aw
from anywarp import _core
from anywarp._ufuncs import parts_of

UFUNCS = {f.__name__: f for f in vars(np).values() if isinstance(f, np.ufunc) and not f.signature and f is not np.isnat}
SMALL_FLOATS = [aw.bfloat16, aw.float8_e4m3fn, aw.float8_e5m2]
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -2.5, 3, np.inf, -np.inf, np.nan]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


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


def reference(ufunc, *operands):
    result = ufunc(*operands)
    if ufunc is np.divmod:
        return floor_quotient(*operands), result[1]
    return floor_quotient(*operands) if ufunc is np.floor_divide else result


@pytest.mark.parametrize("ufunc", UFUNCS.values(), ids=UFUNCS)
def test_each_ufunc_on_each_type(cpu, ufunc):
    for dtype in NUMBERS:
        values = edge_values(dtype)
        inputs = [values[:, None], values][: ufunc.nin]
        if ufunc is np.power and dtype.kind == "i":
            inputs[1] = values[values >= 0]
        if ufunc is np.reciprocal and dtype.kind != "f":
            inputs[0] = values[values != 0]
        try:
            with np.errstate(all="ignore"):
                expected = reference(ufunc, *inputs)
        except TypeError:
            with pytest.raises(TypeError):
                ufunc(*map(aw.asarray, inputs))
        else:
            assert_close(ufunc(*map(aw.asarray, inputs)), expected)


def loop_or_refusal(resolve, *arguments):
    try:
        return [dtype.name for dtype in resolve(*arguments)]
    except TypeError:
        return "refused"


def our_loop(ufunc, kinds):
    loops = [_core.resolve(part, kinds) for part in parts_of(ufunc)]
    return *loops[0][:-1], *(loop[-1] for loop in loops)


def test_each_ufunc_chooses_numpys_types():
    for ufunc in UFUNCS.values():
        # ml_dtypes has left out two aliases, and takes an exponent that NumPy refuses.
        small = [] if ufunc in (np.degrees, np.radians, np.ldexp) else SMALL_FLOATS
        for kinds in itertools.product([*NUMBERS, *small, int, float, complex], repeat=ufunc.nin):
            expected = loop_or_refusal(ufunc.resolve_dtypes, (*kinds, *[None] * ufunc.nout))
            if "object" not in expected:
                assert loop_or_refusal(our_loop, ufunc, kinds) == expected, (ufunc, kinds)


def test_promotion_and_casts_are_numpys():
    for kinds in itertools.product([*NUMBERS, int, float, complex], repeat=3):
        operands = [kind() if isinstance(kind, type) else kind for kind in kinds]
        assert _core.result_type(kinds) == np.result_type(*operands), kinds
    for source, target in itertools.product(NUMBERS + SMALL_FLOATS, repeat=2):
        for name, casting in _core.Casting.__members__.items():
            assert _core.can_cast(source, False, target, casting) == np.can_cast(source, target, name)


def combinations(values, count):
    return [side.ravel() for side in np.meshgrid(*[values] * count)]


def all_at_once(ufuncs, x, y):
    """Each of the ufuncs' results from one kernel, with NumPy's."""

    def results(call, x, y):
        each = [(ufunc, call(ufunc, *(x, y)[: ufunc.nin])) for ufunc in ufuncs]
        return [(ufunc, part) for ufunc, result in each for part in (result if ufunc.nout > 1 else [result])]

    actual = aw.transform(lambda x, y: tuple(part for _, part in results(operator.call, x, y)), x, y)
    return [(ufunc, ours, expected) for ours, (ufunc, expected) in zip(actual, results(reference, x, y), strict=True)]


def ufuncs_giving(letter):
    return [f for f in UFUNCS.values() if letter * f.nin + "->" + letter * f.nout in f.types]


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_the_signs_of_zeros_and_infinities(cpu, dtype):
    x, y = combinations(np.array(SPECIAL, dtype), 2)
    # NumPy's extremes of two zeros vary with the processor. The neighbours of zero are subnormal.
    left_out = [np.minimum, np.maximum, np.fmin, np.fmax, np.float_power, np.nextafter, np.spacing]
    ufuncs = [f for f in ufuncs_giving(dtype.char) if f not in left_out]
    for ufunc, actual, expected in all_at_once(ufuncs, x, y):
        assert_like(actual, expected, (np.full(x.size, ufunc.__name__), x, y))


def as_the_standard_has_it(ufunc, z, expected):
    """NumPy's results, but for those where it departs from the Array API standard."""
    expected = expected.copy()
    if ufunc is np.expm1:
        expected.real = np.where(np.isfinite(z), expected.real + 0, np.exp(z).real - 1)
        expected.imag = np.exp(z).imag
    if ufunc is np.sign:
        expected[np.isnan(z)] = complex(np.nan, np.nan)
    if ufunc is np.tanh:
        expected.imag = np.where(np.isinf(z.real), np.copysign(0, z.imag), expected.imag)
    if ufunc is np.tan:
        expected.real = np.where(np.isinf(z.imag), np.copysign(0, z.real), expected.real)
    return expected


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_functions_on_their_cuts_and_at_infinity(cpu, dtype):
    z = np.array([complex(*parts) for parts in itertools.product(SPECIAL, SPECIAL)], dtype)
    for ufunc in (f for f in ufuncs_giving(dtype.char) if f.nin == 1):
        actual, expected = aw.transform(ufunc, z), as_the_standard_has_it(ufunc, z, ufunc(z))
        for ours, theirs in [(actual.real, expected.real), (actual.imag, expected.imag)]:
            if ufunc in (np.sin, np.cos, np.sinh, np.cosh):  # Beside NaN, their signs are left open.
                ours, theirs = (np.where(np.isnan(expected), abs(part), part) for part in (ours, theirs))
            assert_like(ours, theirs, (np.full(z.size, ufunc.__name__), z))


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_powers_with_infinite_exponents(cpu, dtype):
    z = np.array([complex(*parts) for parts in itertools.product(SPECIAL, SPECIAL)], dtype)
    x, y = (side.ravel() for side in np.meshgrid(z, z[~np.isfinite(z)]))
    assert_same(aw.transform(np.power, x, y).view(x.real.dtype), (x**y).view(x.real.dtype))


@pytest.mark.parametrize("dtype", FLOATS + SMALL_FLOATS, ids=str)
def test_the_parts_of_any_float_are_exact(cpu, dtype):
    rng = np.random.default_rng(4)
    subnormal = rng.integers(0, 128, 200).astype(f"u{dtype.itemsize}").view(dtype)
    anything = np.frombuffer(rng.bytes(4000 * dtype.itemsize), dtype)
    special = combinations(np.array(SPECIAL).astype(dtype), 2)
    x, y = (np.concatenate([edges, subnormal, rng.permutation(anything)]) for edges in special)
    for ufunc, actual, expected in all_at_once([np.nextafter, np.spacing, np.modf, np.frexp, np.copysign], x, y):
        kept = np.isfinite(x) if ufunc in (np.frexp, np.spacing) else ~np.isnan(y)
        if ufunc is np.spacing and dtype in SMALL_FLOATS:  # ml_dtypes steps down from -0, and NumPy up.
            kept &= x != 0
        assert_same(actual[kept], expected[kept])
    exponents = np.concatenate([rng.integers(-(2**bits), 2**bits, x.size // 4) for bits in (4, 8, 11, 62)])
    expected = np.ldexp(x.astype(float), exponents)
    assert_same(aw.transform(np.ldexp, x, exponents), aw.astype(expected, dtype))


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


@pytest.mark.parametrize("dtype", SMALL_FLOATS)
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
    np.asarray(scaled(x, 1.0)), np.asarray(x * 1.0)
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
