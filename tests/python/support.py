"""Seeded arrays, and comparisons with NumPy."""

import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import anywarp as aw

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype(name) for name in ("f4", "f8", "f2")]
REALS = [*FLOATS, *INTEGERS, np.dtype(bool)]
COMPLEX = [np.dtype("c8"), np.dtype("c16")]
NUMBERS = REALS + COMPLEX

LAYOUTS = {
    "dense": lambda x: x,
    "columns first": lambda x: np.array(x, order="F"),
    "reversed": lambda x: np.flip(np.flip(x).copy()) if x.ndim else x,
    "gaps": lambda x: np.stack([x, x], axis=-1)[..., 1],
}


class Cases:
    """Draws an example's parts. A device that compiles its kernels gets one type in each test."""

    def __init__(self, data, name, compiles):
        self.draw = data.draw
        self.rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
        self._pick = zlib.crc32(name.encode()) if compiles else None

    def choice(self, options):
        return self.draw(st.sampled_from(list(options)))

    def integer(self, low, high):
        return self.draw(st.integers(low, high))

    def dtype(self, options):
        return self.choice(options) if self._pick is None else options[self._pick % len(options)]

    def shape(self, least_axes=1, most_axes=3, least=0):
        extents = self.draw(st.lists(st.integers(least, 7), min_size=least_axes, max_size=most_axes))
        if extents:
            extents[self.integer(0, len(extents) - 1)] *= self.choice([41, 1, 700 if len(extents) == 1 else 9])
        return tuple(extents)

    def axis(self, array, or_none=True):
        return self.choice([*range(-array.ndim, array.ndim), *([None] if or_none else [])])

    def array(self, dtype, shape=None, spread=None, special=False):
        """With a spread, whole numbers up to it, which repeat and sum exactly. It has any layout."""
        dtype, shape = np.dtype(dtype), self.shape() if shape is None else shape
        if dtype.kind == "c":
            real, imag = (self.array(dtype.char.lower(), shape, spread) for _ in range(2))
            x = real + 1j * imag
        elif spread is not None or dtype.kind == "b":
            x = self.rng.integers(0 if dtype.kind in "bu" else -spread, 2 if dtype.kind == "b" else spread + 1, shape)
        elif dtype.kind in "iu":
            x = self.rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        else:
            x = self.rng.normal(0, 3, shape)
        x = np.array(x).astype(dtype)
        if special and dtype.kind == "f":
            rare = self.rng.random(shape) < 0.05
            x[rare] = self.rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], rare.sum())
        return LAYOUTS[self.choice(LAYOUTS)](x)

    def anywhere(self, x):
        """As it is, or as a view on the device with a step in it."""
        if self.choice([True, False]) or x.ndim == 0:
            return x
        return aw.asarray(np.flip(x, 0))[::-1] if self.choice([False, True]) else aw.asarray(x)


def for_all(test):
    """Runs `test(cases)` on every target."""

    def run(device):
        compiles = device.info.api != "cpu"

        @settings(max_examples=3 if compiles else 80)
        @given(st.data())
        def example(data):
            with np.errstate(all="ignore"):
                test(Cases(data, test.__name__ + device.info.api, compiles))

        example()

    return run


def assert_same(actual, expected, tolerance=0):
    """In type, shape and value. The tolerance is a share of the largest element."""
    if isinstance(expected, tuple):
        assert len(actual) == len(expected)
        for one, other in zip(actual, expected):
            assert_same(one, other, tolerance)
        return
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind not in "biuc":
        actual, expected = actual.astype(float), expected.astype(float)
    if tolerance and expected.dtype.kind in "fc":
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)
    else:
        np.testing.assert_array_equal(actual, expected)


def assert_like(actual, expected, operands, ulps=24):
    """Zeros, infinities and NaN are the same, and so are the signs of the first two. The rest is close."""
    limits = np.finfo(actual.dtype)
    expected = expected.astype(actual.dtype)
    close = np.isclose(actual, expected, rtol=ulps * limits.eps, atol=limits.tiny, equal_nan=True)
    wrong = ~close | ((expected == 0) & (np.signbit(actual) != np.signbit(expected)))
    assert not wrong.any(), str([[x[i].item() for x in (*operands, actual, expected)] for i in np.flatnonzero(wrong)])


def assert_as_in_numpy(call, *operands, tolerance=0):
    """`call(module, *arrays)` gives Arrays with this package that equal what it gives with NumPy."""
    actual, expected = call(aw, *map(aw.asarray, operands)), call(np, *map(np.array, operands))
    if isinstance(expected, tuple | list):
        assert isinstance(actual, tuple) == isinstance(expected, tuple)
        actual, expected = tuple(actual), tuple(expected)
    else:
        actual, expected = (actual,), (expected,)
    assert all(isinstance(part, aw.Array) for part in actual)
    assert_same(actual, expected, tolerance)


def assert_refused_as_in_numpy(call, *operands):
    errors = (np.exceptions.AxisError, IndexError, OverflowError, TypeError, ValueError)
    with pytest.raises(errors) as expected:
        call(np, *map(np.array, operands))
    with pytest.raises(next(kind for kind in errors if expected.errisinstance(kind))):
        call(aw, *map(aw.asarray, operands))


def floor_quotient(x, y):
    """NumPy's, but an infinity over a finite number stays infinite, as the Array API standard prefers."""
    return np.where(np.isinf(x), x / y, x // y) if x.dtype.kind not in "biu" else x // y
