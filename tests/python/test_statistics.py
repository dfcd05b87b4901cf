"""The statistics and the everyday numerical functions, against NumPy's."""

import io
import warnings

import numpy as np
import pytest
from support import assert_same

import anywarp as aw

rng = np.random.default_rng(7)
CUBE = rng.normal(5, 3, (4, 6, 9))
FLOATS = CUBE[0].astype("f4")
LINE = rng.normal(0, 2, 200)
WEIGHTS = rng.random(200)
WHOLE = rng.integers(-40, 40, (6, 9), "i2")
WAVES = CUBE[0] + 1j * CUBE[1]
GAPS = np.where(rng.random((6, 9)) < 0.3, np.nan, CUBE[2])
GAPS[:, 0], GAPS[0] = np.nan, CUBE[3, 0]
SPECIAL = np.array([0, -0.0, 1.5, -2.5, np.inf, -np.inf, np.nan], "f4")
KNOTS = np.sort(rng.uniform(-3, 3, 9))
METHODS = """inverted_cdf averaged_inverted_cdf closest_observation interpolated_inverted_cdf hazen weibull linear
median_unbiased normal_unbiased lower higher midpoint nearest""".split()


def case(name, *arguments, **options):
    return pytest.param(name, arguments, options, id=name)


# Only these few run on every target, since drivers take long to compile each.
EVERYWHERE = [
    case("std", FLOATS, -1, correction=1.5),
    case("quantile", FLOATS, 0.3, 0),
    case("bincount", np.abs(WHOLE.ravel()), minlength=50),
    case("bincount", np.abs(WHOLE.ravel()), WEIGHTS[:54]),
    case("histogram", LINE, KNOTS, weights=WEIGHTS),
    case("histogram2d", LINE, WEIGHTS, (3, KNOTS)),
    case("gradient", FLOATS, 2.0, axis=1, edge_order=2),
    case("interp", np.append(LINE, [np.nan, np.inf, *KNOTS]), KNOTS, LINE[:9]),
    case("convolve", WHOLE.ravel(), WHOLE.ravel()[:20]),
]
ON_THE_CPU = [
    case("var", CUBE, (0, 2), ddof=1, keepdims=True),
    case("var", WAVES, 0),
    case("var", FLOATS + 1e4, dtype="f8"),
    case("var", LINE[:1], ddof=1),
    case("var", LINE[:0]),
    case("std", WHOLE),
    case("ptp", WHOLE, 1),
    case("average", WHOLE, 0, returned=True),
    case("average", CUBE, (2, 0), CUBE[:, 0].T, True, keepdims=True),
    case("average", FLOATS, None, FLOATS),
    case("cov", CUBE[0], CUBE[1], False, True),
    case("cov", WAVES, fweights=np.arange(9), aweights=WEIGHTS[:9]),
    case("cov", LINE),
    case("corrcoef", WHOLE),
    case("corrcoef", LINE, WEIGHTS),
    case("median", CUBE, (0, 1), keepdims=True),
    case("median", WHOLE, 1),
    case("median", GAPS, 1),
    case("median", np.array([1, np.inf, np.inf])),
    case("median", np.zeros((2, 0)), 1),
    case("quantile", FLOATS, np.array([[0, 0.2], [0.5, 1]]), 1, keepdims=True),
    case("percentile", WHOLE, [10, 50, 99]),
    case("percentile", WHOLE, 40, method="lower"),
    *(case("quantile", LINE[:8], np.linspace(0, 1, 33), method=method) for method in METHODS),
    *(case(f"nan{name}", GAPS[1:], 0) for name in "sum prod mean min max var std median cumsum cumprod".split()),
    case("nanargmin", GAPS, 1),
    case("nanargmax", np.array([np.nan, -np.inf, -np.inf])[::-1]),
    case("nanvar", GAPS, 0, ddof=2),
    case("nanmean", WHOLE),
    case("nanquantile", GAPS[1:], [0.1, 0.75], 0),
    case("nanpercentile", GAPS, 30),
    case("bincount", np.array([3, 70000, 3])),
    case("bincount", np.array([True, False, True])),
    case("bincount", np.zeros(0, int)),
    case("digitize", LINE, KNOTS),
    case("digitize", KNOTS, KNOTS[::-1], True),
    case("histogram", LINE, 7, (-2, 3), True),
    case("histogram", WHOLE, 5, weights=WHOLE),
    case("histogram", GAPS, 4, (0, 8), weights=WAVES),
    *(case("histogram_bin_edges", LINE, rule) for rule in "auto fd scott rice sturges sqrt".split()),
    case("histogram_bin_edges", WHOLE, "auto", (0, 3)),
    case("histogram2d", LINE, WEIGHTS, 4, [(-1, 1), (0, 1)], True, WEIGHTS),
    case("histogram2d", LINE, WEIGHTS, KNOTS),
    case("histogramdd", CUBE.reshape(-1, 3), [2, 3, 4]),
    case("diff", WHOLE, 2, 0),
    case("diff", WHOLE > 0),
    case("diff", CUBE[0], prepend=0, append=CUBE[1]),
    case("diff", LINE[:2], 5),
    case("gradient", WHOLE, 0.5),
    case("gradient", CUBE[0], 3, KNOTS),
    case("gradient", CUBE[0], KNOTS, axis=-1, edge_order=2),
    case("trapezoid", WHOLE, dx=0.5, axis=0),
    case("trapezoid", CUBE[0], KNOTS),
    case("unwrap", 3 * LINE),
    case("unwrap", WHOLE, period=8, axis=0),
    case("interp", LINE, KNOTS, WAVES[0], -1, 2j),
    case("interp", LINE, KNOTS, LINE[:9], period=2.5),
    case("interp", 0.5, KNOTS[:1], LINE[:1]),
    case("polyval", [3, 0, -1], FLOATS),
    *(
        case(name, *pair, mode)
        for name in ("convolve", "correlate")
        for pair in ((LINE, WEIGHTS[:4]), (WEIGHTS[:20], LINE))
        for mode in ("full", "same", "valid")
    ),
    case("correlate", WAVES[0, :2], WAVES[1], "full"),
    case("convolve", LINE[:9], np.array([1, np.nan, 2])),
    case("polyadd", WHOLE[0], LINE[:3]),
    case("polysub", 2, WHOLE[0]),
    case("polyder", WHOLE[0], 2),
    case("polyint", WHOLE[0], 2),
    case("polyfit", KNOTS, CUBE[0].T, 2, w=WEIGHTS[:9]),
    case("roots", np.array([0, 1, -3, 4, -2, 0])),
    case("apply_along_axis", lambda line: line[:2, None] * line, 1, CUBE[:2, :, :2]),
    case("iscomplex", np.array([1, 1j])),
    case("isreal", LINE),
    case("amax", WHOLE, 0),
    case("round", SPECIAL),
    case("round", WAVES, 2),
    case("around", WHOLE, -1),
    case("sinc", np.arange(-4, 4) / 3),
    case("angle", WAVES - 5, True),
    case("angle", SPECIAL),
    case("isposinf", SPECIAL),
    case("isneginf", SPECIAL),
    case("nan_to_num", SPECIAL),
    case("nan_to_num", SPECIAL, nan=7, neginf=-9),
    case("isclose", SPECIAL[:, None], SPECIAL + 1e-6, equal_nan=True),
    case("isclose", np.array([0, 5, 255], "u1"), 4, 0, 1),
    case("allclose", LINE, LINE + 1e-9),
    case("allclose", LINE, LINE + 1e-3),
    case("array_equal", GAPS, GAPS),
    case("array_equal", GAPS, GAPS, True),
    case("array_equal", LINE, LINE[None]),
]


def leaves(result):
    return [leaf for part in result for leaf in leaves(part)] if isinstance(result, tuple | list) else [result]


def assert_as_in_numpy(name, arguments, options):
    function = getattr(np, name)
    with warnings.catch_warnings(action="ignore"):
        expected = leaves(function(*arguments, **options))
    # NumPy's own function hands the call over, since an argument is an Array.
    actual = leaves(function(*(aw.asarray(x) if isinstance(x, np.ndarray) else x for x in arguments), **options))
    assert [isinstance(x, aw.Array) for x in actual] == [not isinstance(x, bool) for x in expected]
    single = any(getattr(x, "dtype", None) == "f4" for x in arguments)
    assert_same(tuple(actual), tuple(expected), 0 if name == "nan_to_num" else 2e-6 if single else 1e-12)


@pytest.mark.parametrize("name, arguments, options", EVERYWHERE)
def test_on_every_device(device, name, arguments, options):
    assert_as_in_numpy(name, arguments, options)


@pytest.mark.parametrize("name, arguments, options", ON_THE_CPU)
def test_on_the_cpu(cpu, name, arguments, options):
    assert_as_in_numpy(name, arguments, options)


def test_numpy_arrays_give_numpy_arrays(cpu):
    assert type(aw.median(LINE)) is np.float64
    assert [type(x) for x in leaves(aw.histogramdd([LINE, WEIGHTS]))] == [np.ndarray] * 3
    assert [type(x) for x in aw.gradient(CUBE[0])] == [np.ndarray] * 2


@pytest.mark.parametrize("name", ["bartlett", "blackman", "hamming", "hanning"])
def test_windows(cpu, name):
    for length in (0, 1, 8, 9):
        assert_same(getattr(aw, name)(length), getattr(np, name)(length), 1e-14)


def test_a_shape_can_be_assigned(cpu):
    x = aw.asarray(WHOLE)
    view = x[...]
    view.shape = -1
    view[9] = 99
    assert (view.shape, x.shape, x[1, 0]) == ((54,), (6, 9), 99)
    with pytest.raises(ValueError, match="copy"):
        x.T.shape = 54


def test_methods(cpu):
    x = aw.asarray(FLOATS)
    assert_same((x.std(-1), x.var(), x.round(1)), (FLOATS.std(-1), FLOATS.var(), FLOATS.round(1)), 2e-6)


def test_the_variance_of_small_floats_does_not_overflow_on_the_way(cpu):
    x = (rng.normal(0, 100, 5000)).astype("f2")
    assert_same(aw.var(x), x.astype(float).var().astype("f2"), 1e-3)


def test_nan_to_num_works_in_place(cpu):
    x = aw.asarray(SPECIAL)
    assert aw.nan_to_num(x, copy=False) is x
    assert_same(x, np.nan_to_num(SPECIAL))


def test_results_do_not_share_memory_with_arguments(cpu):
    x = aw.asarray(np.arange(3))
    for result in (aw.round(x), aw.nan_to_num(x), aw.quantile(x, [0.5], method="lower"), aw.histogram(x, x)[1]):
        result[...] = 9
    assert x.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: aw.var(LINE, 1), np.exceptions.AxisError, "axis"),
        (lambda: aw.std(LINE, ddof=1, correction=1), ValueError, "both"),
        (lambda: aw.var(LINE, dtype=int), TypeError, "floats"),
        (lambda: aw.average(CUBE, weights=LINE), TypeError, "axis"),
        (lambda: aw.average(CUBE, 0, LINE), ValueError, "shape"),
        (lambda: aw.cov(CUBE), ValueError, "two axes"),
        (lambda: aw.cov(LINE, fweights=WEIGHTS), TypeError, "whole"),
        (lambda: aw.cov(LINE, aweights=LINE), ValueError, "negative"),
        (lambda: aw.quantile(LINE, 1.5), ValueError, "range"),
        (lambda: aw.percentile(LINE, [5, np.nan]), ValueError, "range"),
        (lambda: aw.quantile(LINE, 0.5, method="best"), ValueError, "'linear'"),
        (lambda: aw.quantile(WAVES, 0.5), TypeError, "real"),
        (lambda: aw.nanargmin(GAPS[1:], 0), ValueError, "NaN"),
        (lambda: aw.bincount([1, -1]), ValueError, "from 0"),
        (lambda: aw.bincount([0.5]), TypeError, "integers"),
        (lambda: aw.bincount([1], [1, 2]), ValueError, "weights"),
        (lambda: aw.digitize(LINE, [0, 2, 1]), ValueError, "rise"),
        (lambda: aw.histogram(LINE, 0), ValueError, "bins"),
        (lambda: aw.histogram(LINE, 3, (1, 0)), ValueError, "backwards"),
        (lambda: aw.histogram(LINE, 9, (1, 1 + 4e-16)), ValueError, "finite width"),
        (lambda: aw.histogram(LINE, [0, 2, 1], weights=LINE), ValueError, "backwards"),
        (lambda: aw.histogram(LINE, "auto", weights=LINE), TypeError, "weighted"),
        (lambda: aw.histogram2d(LINE, KNOTS), ValueError, "lengths"),
        (lambda: aw.histogramdd(CUBE[0, :, :2], [3]), ValueError, "each"),
        (lambda: aw.diff(LINE, -1), ValueError, "order"),
        (lambda: aw.gradient(LINE[:1]), ValueError, "elements"),
        (lambda: aw.gradient(LINE, 1, 2), TypeError, "spacings"),
        (lambda: aw.gradient(LINE, KNOTS), ValueError, "coordinates"),
        (lambda: aw.interp(LINE, KNOTS, LINE), ValueError, "length"),
        (lambda: aw.convolve(LINE, []), ValueError, "elements"),
        (lambda: aw.convolve(LINE, LINE, "some"), ValueError, "mode"),
        (lambda: aw.polyfit(LINE, KNOTS, 1), TypeError, "shapes"),
        (lambda: aw.polyder(LINE, -1), ValueError, "negative"),
        (lambda: aw.isposinf(WAVES), TypeError, "real"),
        (lambda: aw.save(io.BytesIO(), aw.ones(2, aw.bfloat16)), TypeError, "bfloat16"),
    ],
)
def test_bad_input(cpu, call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_files_are_numpys(cpu, tmp_path):
    aw.save(tmp_path / "one", aw.asarray(WAVES).T)
    assert_same(np.load(tmp_path / "one.npy"), WAVES.T)
    loaded = aw.load(tmp_path / "one.npy")
    assert isinstance(loaded, aw.Array)
    assert_same(loaded, WAVES.T)
    aw.savetxt(tmp_path / "table.csv", aw.asarray(CUBE[0]), delimiter=",")
    assert_same(aw.loadtxt(tmp_path / "table.csv", delimiter=","), CUBE[0])
    for save in (aw.savez, aw.savez_compressed):
        save(tmp_path / "two.npz", aw.asarray(WHOLE), mask=WHOLE > 0)
        with aw.load(tmp_path / "two.npz") as arrays:
            assert sorted(arrays) == ["arr_0", "mask"] and isinstance(arrays["mask"], aw.Array)
            assert_same((arrays["arr_0"], arrays["mask"]), (WHOLE, WHOLE > 0))


def test_load_never_unpickles(cpu, tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    with pytest.raises(ValueError, match="pickle"):
        aw.load(tmp_path / "objects.npy")
