import itertools

import numpy as np
import pytest
from support import FLOATS, INTEGERS, NUMBERS, REALS, assert_same, for_all

import anywarp as aw


def some_axes(cases, x):
    return cases.choice([None, *range(-x.ndim, x.ndim), *itertools.combinations(range(x.ndim), 2), ()])


@for_all
def test_sum(cases):
    x = cases.array(cases.dtype(NUMBERS), cases.shape(0), spread=3)
    options = {"axis": some_axes(cases, x), "keepdims": cases.choice([False, True])}
    assert_same(aw.sum(cases.anywhere(x), **options), np.sum(x, **options), 1e-3 * (x.dtype == "f2"))


@for_all
def test_prod(cases):
    x = cases.array(cases.dtype(NUMBERS), (cases.integer(0, 3), cases.integer(0, 3)), spread=2)
    axis = cases.axis(x)
    assert_same((aw.prod(x, axis), aw.cumprod(x, axis)), (np.prod(x, axis), np.cumprod(x, axis)))


@for_all
def test_extremes(cases):
    x = cases.array(cases.dtype(REALS), cases.shape(least=1), special=cases.choice([False, True]))
    name, options = cases.choice(["min", "max", "argmin", "argmax"]), {"keepdims": cases.choice([False, True])}
    axis = cases.axis(x) if name.startswith("arg") else some_axes(cases, x)
    assert_same(getattr(aw, name)(cases.anywhere(x), axis, **options), getattr(np, name)(x, axis, **options))


@for_all
def test_truth(cases):
    x = cases.array(cases.dtype(NUMBERS), spread=cases.choice([0, 1, 100]))
    name, axis = cases.choice(["any", "all", "count_nonzero"]), cases.axis(x)
    assert_same(getattr(aw, name)(x, axis), getattr(np, name)(x, axis))


@for_all
def test_mean(cases):
    x = cases.array(cases.dtype(NUMBERS), cases.shape(least=1), spread=50)
    axis = cases.axis(x)
    assert_same(aw.mean(x, axis), np.mean(x, axis), 2e-3 if x.dtype == "f2" else 1e-6)


@for_all
def test_cumsum(cases):
    x = cases.array(cases.dtype(NUMBERS), spread=1)
    axis, dtype = cases.axis(x), cases.choice([None, x.dtype])
    assert_same(aw.cumsum(cases.anywhere(x), axis, dtype), np.cumsum(x, axis, dtype), 0.05 * (x.dtype == "f2"))


@for_all
def test_dot_products(cases):
    dtype, length = cases.dtype(NUMBERS), cases.integer(0, 300)
    x, y = (cases.array(dtype, (length,), spread=2) for _ in range(2))
    assert_same((aw.vdot(x, y), aw.dot(x, y)), (np.vdot(x, y), np.dot(x, y)))


@for_all
def test_an_operator_need_not_commute(cases):
    """Each pair is the map x -> a * x + b."""
    length = cases.integer(1, 3000)
    a, b = cases.array("u4", (length,)) | 1, cases.array("u4", (length,))

    def then(f, g):
        return f[0] * g[0], f[1] * g[0] + g[1]

    expected = tuple(np.array(part) for part in zip(*itertools.accumulate(zip(a, b), then)))
    assert_same(aw.scan(then, (a, b), identity=(1, 0)), expected)
    assert_same(aw.reduce(then, (a, b), identity=(1, 0)), tuple(part[-1] for part in expected))
    assert_same(aw.scan(then, (a, b), identity=(1, 0), exclusive=True)[1], np.insert(expected[1][:-1], 0, 0))


@for_all
def test_transform_reduce(cases):
    x = cases.array(cases.dtype([FLOATS[0], *INTEGERS]), spread=9)
    limit = cases.integer(0, 9)
    assert_same(aw.transform_reduce(lambda v, least: v > least, np.add, x, limit), np.sum(x > limit))


@for_all
def test_histogram(cases):
    x = cases.array(cases.dtype([*FLOATS[:2], *INTEGERS]), spread=cases.choice([None, 20]))
    bins = cases.choice([1, 7, 300, [-5, -1, 0, 0.5, 12], np.arange(9)])
    span = cases.choice([None, (-3, 11), (0.1, 0.7), (2, 2)])
    assert_same(aw.histogram(x, bins, span), np.histogram(x, bins, span))


def segments(cases, length):
    return np.sort(cases.rng.integers(0, length + 1, cases.integer(1, 40))).astype(cases.dtype(["i4", "i8", "u4"]))


@for_all
def test_segmented_folds(cases):
    x = cases.array(cases.dtype([*FLOATS[:2], *INTEGERS]), cases.shape(1, 1), spread=5)
    offsets = segments(cases, x.size)
    running, totals = x.astype(np.sum(x).dtype), []
    for begin, end in itertools.pairwise(offsets):
        running[begin:end] = np.cumsum(x[begin:end])
        totals.append(np.sum(x[begin:end]))
    assert_same(aw.segmented_reduce(np.add, x, offsets), np.array(totals, running.dtype))
    assert_same(aw.segmented_scan(np.add, x, offsets), running)


@for_all
def test_segmented_sort(cases):
    x = cases.array(cases.dtype(REALS), cases.shape(1, 1), special=True)
    offsets, order = segments(cases, x.size), np.arange(x.size)
    for begin, end in itertools.pairwise(offsets):
        order[begin:end] = int(begin) + np.argsort(x[begin:end], kind="stable")
    assert_same(aw.segmented_sort_pairs(x, np.arange(x.size), offsets), (x[order], order))
    assert_same(aw.segmented_sort(x, offsets), x[order])


def test_any_ufunc_with_an_identity_folds(cpu):
    x = np.arange(1, 100, dtype="u1")
    assert_same(aw.reduce(np.bitwise_xor, x), np.bitwise_xor.reduce(x))
    assert_same(np.bitwise_and.accumulate(aw.asarray(x | 6)), np.bitwise_and.accumulate(x | 6))


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: aw.max(np.zeros(0)), ValueError, "no elements"),
        (lambda: aw.argmin(np.zeros((3, 0)), 1), ValueError, "no elements"),
        (lambda: aw.sum(np.zeros(3), 1), ValueError, "axis 1"),
        (lambda: aw.argmax(np.zeros(3, complex)), TypeError, "argmax"),
        (lambda: aw.reduce(lambda a, b: a + b, np.zeros(3)), TypeError, "identity"),
        (lambda: aw.reduce(np.subtract, np.zeros(3)), TypeError, "subtract"),
        (lambda: aw.segmented_reduce(np.add, np.zeros(3), [2, 1]), ValueError, "offsets"),
        (lambda: aw.segmented_reduce(np.add, np.zeros(3), [0.0, 1.0]), TypeError, "integers"),
        (lambda: aw.histogram(np.array([np.nan])), ValueError, "not finite"),
        (lambda: aw.histogram(np.zeros(3), 10**10), ValueError, "bins"),
    ],
)
def test_bad_input(cpu, call, error, words):
    with pytest.raises(error, match=words):
        call()
