"""The accuracy of the functions that the library defines, against mpmath, and their values at the edges.

Run as a script with a number of samples and the ids of devices, it prints the greatest errors that it finds.
"""

import functools
import itertools
import math
import sys
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from support import COMPLEX, assert_like, assert_same

import anywarp as aw
from anywarp import lang

mp = pytest.importorskip("mpmath")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

WIDE_FLOATS = [np.dtype("f4"), np.dtype("f8")]


class Draw:
    """Samples of a type. Each kind of range that a case names gets as many."""

    def __init__(self, dtype, count, seed):
        self.rng, self.count, self.limits = np.random.default_rng(seed), count, np.finfo(dtype)
        #: The logarithm of the greatest number.
        self.top = math.log(self.limits.max)

    def even(self, low, high):
        return self.rng.uniform(low, high, self.count)

    def sizes(self, low=None, high=None):
        """Evenly spread logarithms, from the least subnormal number to the greatest number unless limited."""
        low, high = low or self.limits.smallest_subnormal, high or self.limits.max
        return np.exp(self.even(math.log(low), math.log(high)))

    def signed(self, low=None, high=None):
        return self.sizes(low, high) * self.rng.choice([-1, 1], self.count)

    def near(self, centre):
        return centre + self.signed(self.limits.eps, 0.5)


class Case(NamedTuple):
    exact: Callable
    #: The most ulps that it may be out.
    bound: float
    #: A list of samples, or of pairs of them.
    samples: Callable
    #: Where terms of about this size cancel, ulps are those of that size.
    terms: Callable = lambda *operands: 0


def erfcx(x):
    if x > 1e8:
        return (1 - 1 / (2 * x * x)) / (x * mp.sqrt(mp.pi))
    return mp.erfc(x) * mp.exp(x * x)


def log_ndtr(x):
    return mp.log1p(-mp.ncdf(-x)) if x > 0 else mp.log(erfcx(-x / mp.sqrt(2)) / 2) - x * x / 2


def erfcinv(x):
    """Newton's method, on a logarithm that is concave, from a start beyond the root."""
    if x > 1:
        return -erfcinv(2 - x)
    y = mp.sqrt(-mp.log(x))
    while abs(step := mp.log(mp.erfc(y) / x) * erfcx(y) * mp.sqrt(mp.pi) / 2) > 1e-20 * y:
        y += step
    return y


def erfinv(x):
    return x * mp.sqrt(mp.pi) / 2 if abs(x) < 1e-10 else erfcinv(1 - x)


def gammaln(x):
    return mp.loggamma(x).real


def betaln(x, y):
    with mp.workdps(60):
        return gammaln(x) + gammaln(y) - gammaln(x + y)


def everywhere(d):
    return [d.even(-3, 3), d.even(-30, 30), d.signed(), d.signed(1e-8, 1)]


def exponents(d):
    return [d.even(-3, 3), d.even(-d.top, d.top), d.even(d.top - 3, d.top + 0.7), d.signed(None, 1)]


def gammas(d):
    end = 35 if d.limits.bits == 32 else 171
    return [d.even(0, 4), d.even(-6, 12), d.even(-end - 5, end), d.signed(None, 1), d.near(-3)]


def tails(d, scale):
    end = scale * math.sqrt(d.top + 15)
    return [d.even(-1, 1), d.even(-5, 5), d.even(-end, end), d.signed(None, 1)]


def probabilities(d, whole=1):
    return [d.even(0, whole), d.sizes(None, 1), d.sizes(1e-6, 1), d.near(whole / 2), whole - d.sizes(d.limits.eps, 1)]


def pairs(d):
    return [(d.even(0, 4), d.even(0, 4)), (d.even(0, 90), d.even(0, 90)), (d.sizes(1e-9, 99), d.sizes(1e-9, 99))]


def logarithms(d):
    return [(d.even(-5, 5), d.even(-5, 5)), (d.signed(1e-3, 1e3), d.signed(1e-3, 1e3))]


CASES = {
    "cbrt": Case(lambda x: mp.sign(x) * mp.cbrt(abs(x)), 1, everywhere),
    "expm1": Case(mp.expm1, 3, exponents),
    "log1p": Case(mp.log1p, 3, lambda d: [d.even(-1, 3), d.sizes(), d.signed(None, 1), d.signed(1e-17, 1)]),
    "sinh": Case(mp.sinh, 4, exponents),
    "cosh": Case(mp.cosh, 4, exponents),
    "arcsinh": Case(mp.asinh, 4, everywhere),
    "arccosh": Case(mp.acosh, 4, lambda d: [d.even(1, 4), d.sizes(1), 1 + d.sizes(1e-16, 1)]),
    "arctanh": Case(mp.atanh, 4, lambda d: [d.even(-1, 1), d.signed(None, 1), 1 - d.sizes(d.limits.eps, 1)]),
    "logaddexp": Case(lambda x, y: mp.log(mp.exp(x) + mp.exp(y)), 3, logarithms, lambda x, y: 0.7),
    "logaddexp2": Case(lambda x, y: mp.log(2**x + 2**y, 2), 3, logarithms, lambda x, y: 1),
    "erf": Case(mp.erf, 3, lambda d: [d.even(-1.5, 1.5), d.even(-7, 7), d.signed(None, 1e9)]),
    "erfc": Case(mp.erfc, 6, lambda d: tails(d, 1)),
    "erfcx": Case(erfcx, 6, lambda d: [*tails(d, 1), d.sizes()]),
    "ndtr": Case(mp.ncdf, 6, lambda d: tails(d, 1.42)),
    "log_ndtr": Case(log_ndtr, 6, lambda d: [*tails(d, 1.42), -d.sizes()]),
    "erfinv": Case(erfinv, 4, lambda d: [d.even(-1, 1), d.signed(None, 1), 1 - d.sizes(d.limits.eps, 1)]),
    "erfcinv": Case(erfcinv, 4, lambda d: probabilities(d, 2)),
    "ndtri": Case(lambda x: -mp.sqrt(2) * erfcinv(2 * x), 5, probabilities),
    "gamma": Case(mp.gamma, 6, gammas),
    "rgamma": Case(mp.rgamma, 6, gammas),
    "gammaln": Case(
        gammaln,
        5,
        lambda d: [*gammas(d), d.sizes(), d.near(1), d.near(2)],
        lambda x: 1 + abs(gammaln(-x)) if x < -1 else 0,
    ),
    "digamma": Case(
        mp.digamma,
        6,
        lambda d: [*gammas(d), d.sizes(), d.near(1.4616321449683623)],
        lambda x: 1 + mp.log(1 - x) if x < 0 else 0,
    ),
    "beta": Case(mp.beta, 10, pairs),
    "betaln": Case(betaln, 8, lambda d: [*pairs(d), (d.sizes(1e-9, 1e18), d.sizes(1, 1e18))], lambda x, y: 2),
    "expit": Case(lambda x: 1 / (1 + mp.exp(-x)), 4, exponents),
    "log_expit": Case(lambda x: -mp.log1p(mp.exp(-x)), 4, exponents),
    "logit": Case(lambda x: mp.log(x / (1 - x)), 4, probabilities),
    "entr": Case(lambda x: -x * mp.log(x), 4, lambda d: [d.even(0, 3), d.sizes(), d.near(1)]),
    "rel_entr": Case(lambda x, y: x * mp.log(x / y), 5, lambda d: [*pairs(d), (d.sizes(), d.sizes())]),
    "xlogy": Case(lambda x, y: x * mp.log(y), 4, pairs),
    "xlog1py": Case(lambda x, y: x * mp.log1p(y), 4, pairs),
}


def is_subnormal(x):
    return (x != 0) & (abs(x) < np.finfo(x.dtype).tiny)


@functools.cache
def reference(name, dtype, count):
    """The operands, the results in two parts, and the size of an ulp. Poles and overflows are left out."""
    case, limits = CASES[name], np.finfo(dtype)
    samples = case.samples(Draw(dtype, count, zlib.crc32(name.encode())))
    rows = []
    with mp.workdps(40):
        for operands in np.hstack([np.atleast_2d(each) for each in samples]).astype(dtype).T.tolist():
            try:
                exact, terms = (f(*map(mp.mpf, operands)) for f in (case.exact, case.terms))
            except (ValueError, ZeroDivisionError):
                continue
            if abs(exact) < float(limits.max):
                ulp = np.spacing(dtype.type(max(abs(exact), terms)))
                rows.append((*operands, float(exact), float((exact - float(exact)) / float(ulp)), ulp))
    *operands, rounded, ulps_left, ulp = np.array(rows).T
    assert len(rounded) > count
    return [x.astype(dtype) for x in operands], rounded, ulps_left, ulp


def worst_error(device, name, dtype, count):
    """In ulps, with the operands that give it."""
    operands, rounded, ulps_left, ulp = reference(name, dtype, count)
    errors = abs((aw.transform(getattr(lang, name), *operands, device=device) - rounded) / ulp - ulps_left)
    if device.info.api != "cpu":  # It may flush subnormal numbers.
        errors[np.any([is_subnormal(x) for x in (*operands, rounded.astype(dtype))], axis=0)] = 0
    worst = np.argmax(errors)
    return errors[worst], [x[worst] for x in operands]


@pytest.mark.parametrize("dtype", WIDE_FLOATS, ids=str)
def test_accuracy(device, dtype):
    # Drivers are slow to compile, so they get the functions that a careless rounding would hurt most.
    names = CASES if device.info.api == "cpu" else ["expm1", "ndtr", "ndtri", "gamma"]
    found = {name: worst_error(device, name, dtype, 40) for name in names}
    assert not {name: worst for name, worst in found.items() if not worst[0] <= CASES[name].bound}


EDGES = [0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 2.5, -3, -7.25, 5, 300, -300.5, 1e30, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize("name", [name for name in CASES if not hasattr(np, name)])
def test_scipys_ufuncs_at_the_edges(cpu, name):
    ufunc = getattr(pytest.importorskip("scipy.special"), name)
    for dtype in WIDE_FLOATS:
        operands = np.array(list(itertools.product(EDGES, repeat=ufunc.nin)), dtype).T
        if name.startswith("beta"):  # SciPy has no rule for two poles, or for a pole beside NaN or an infinity.
            operands = operands[:, (operands > 0).any(axis=0) & np.isfinite(operands).all(axis=0)]
        actual, expected = aw.transform(ufunc, *operands), ufunc(*operands.astype(float))
        if name in ("erfinv", "erfcinv"):  # SciPy's zeros have the wrong sign.
            expected = np.copysign(expected, operands[0] if name == "erfinv" else 1 - operands[0])
        assert_like(actual, expected, operands, ulps=8000)


@pytest.mark.parametrize("dtype", WIDE_FLOATS, ids=str)
def test_results_that_are_exact(cpu, dtype):
    n = np.arange(1, 15 if dtype.itemsize == 4 else 24)
    assert_same(aw.transform(lang.gamma, n.astype(dtype)), np.array([math.factorial(k - 1) for k in n], dtype))
    roots = (np.arange(-255, 256)[:, None] * 2.0 ** np.arange(-30, 30, 7)).astype(dtype)
    assert_same(aw.transform(np.cbrt, roots**3), roots)

    def landmarks(zero):
        return lang.erfc(zero), lang.ndtr(zero), lang.erf(zero + 6), lang.gammaln(zero + 1), lang.gammaln(zero + 2)

    assert np.ravel(aw.transform(landmarks, np.zeros(1, dtype))).tolist() == [1, 0.5, 1, 0, 0]


def test_special_functions_widen_integers_and_keep_small_floats(cpu):
    assert_same(aw.transform(lang.erf, np.arange(3)), np.array([math.erf(x) for x in range(3)]), 1e-15)
    x = np.linspace(-3, 3, 50).astype("f2")
    assert_same(aw.transform(lang.erf, x), np.array([math.erf(one) for one in x], "f2"))
    with pytest.raises(TypeError, match="erf does not take complex"):
        aw.transform(lang.erf, np.ones(1, complex))
    with pytest.raises(TypeError, match="j0 does not run"):
        aw.transform(pytest.importorskip("scipy.special").j0, x)


COMPLEX_FUNCTIONS = {
    **{name: getattr(mp, name) for name in "sqrt exp expm1 log log1p log10 sin cos tan sinh cosh tanh sign".split()},
    **{"arc" + name: getattr(mp, "a" + name) for name in "sin cos tan sinh cosh tanh".split()},
    "log2": lambda z: mp.log(z, 2),
}


@functools.cache
def complex_reference(name, dtype, count):
    d = Draw(dtype, count, 1)
    reals = [d.even(-3, 3), d.signed(1e-9, 50), d.near(1), d.near(-1), d.signed(1e-30, 1e-3), d.signed(1e3, 1e37)]
    z = np.concatenate(reals) + 1j * np.concatenate([d.even(-3, 3), *(d.signed(1e-9, 50) for _ in reals[1:])])
    z = np.concatenate([z, z * 1j]).astype(dtype)
    if name not in ("sqrt", "sign") and not name.startswith(("arc", "log")):
        z = z[abs(z) < 80]
    with mp.workdps(120):
        return z, np.array([complex(COMPLEX_FUNCTIONS[name](mp.mpc(one))) for one in z.tolist()])


def worst_complex_error(device, name, dtype, count):
    """In epsilons of the result's length."""
    z, expected = complex_reference(name, dtype, count)
    errors = abs(aw.transform(getattr(np, name), z, device=device) - expected) / abs(expected) / np.finfo(dtype).eps
    return errors.max(), [z[errors.argmax()]]


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_accuracy(cpu, dtype):
    found = {name: worst_complex_error(cpu, name, dtype, 12) for name in COMPLEX_FUNCTIONS}
    assert not {name: worst for name, worst in found.items() if not worst[0] <= 5}


if __name__ == "__main__":
    np.seterr(all="ignore")
    for names, types, worst in [(CASES, WIDE_FLOATS, worst_error), (COMPLEX_FUNCTIONS, COMPLEX, worst_complex_error)]:
        for name, dtype, id in itertools.product(names, types, sys.argv[2:]):
            error, operands = worst(aw.Device(id), name, dtype, int(sys.argv[1]))
            print(f"{name:10} {dtype} {id:10} {error:6.2f} at", *operands)
