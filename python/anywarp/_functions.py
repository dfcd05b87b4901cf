"""The mathematical functions of `anywarp.lang`: NumPy's own ufuncs, and those of scipy.special without SciPy."""

from typing import Any

from ._core import Ufunc
from ._ufuncs import call
from ._value import Value

# isort: off
from numpy import (
    absolute, add, arccos, arccosh, arcsin, arcsinh, arctan, arctan2, arctanh, bitwise_and, bitwise_count, bitwise_or,
    bitwise_xor, cbrt, ceil, conjugate, copysign, cos, cosh, deg2rad, degrees, divide, divmod, equal, exp, exp2, expm1,
    fabs, float_power, floor, floor_divide, fmax, fmin, fmod, frexp, gcd, greater, greater_equal, heaviside, hypot,
    invert, isfinite, isinf, isnan, lcm, ldexp, left_shift, less, less_equal, log, log10, log1p, log2, logaddexp,
    logaddexp2, logical_and, logical_not, logical_or, logical_xor, maximum, minimum, modf, multiply, negative,
    nextafter, not_equal, positive, power, rad2deg, radians, reciprocal, remainder, right_shift, rint, sign, signbit,
    sin, sinh, spacing, sqrt, square, subtract, tan, tanh, trunc,
)  # fmt: skip

__all__ = [
    "absolute", "add", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "beta", "betaln",
    "bitwise_and", "bitwise_count", "bitwise_or", "bitwise_xor", "cbrt", "ceil", "conjugate", "copysign", "cos", "cosh",
    "deg2rad", "degrees", "digamma", "divide", "divmod", "entr", "equal", "erf", "erfc", "erfcinv", "erfcx", "erfinv",
    "exp", "exp2", "expit", "expm1", "fabs", "float_power", "floor", "floor_divide", "fmax", "fmin", "fmod", "frexp",
    "gamma", "gammaln", "gcd", "greater", "greater_equal", "heaviside", "hypot", "invert", "isfinite", "isinf", "isnan",
    "lcm", "ldexp", "left_shift", "less", "less_equal", "log", "log10", "log1p", "log2", "log_expit", "log_ndtr",
    "logaddexp", "logaddexp2", "logical_and", "logical_not", "logical_or", "logical_xor", "logit", "maximum", "minimum",
    "modf", "multiply", "ndtr", "ndtri", "negative", "nextafter", "not_equal", "positive", "power", "rad2deg",
    "radians", "reciprocal", "rel_entr", "remainder", "rgamma", "right_shift", "rint", "sign", "signbit", "sin", "sinh",
    "spacing", "sqrt", "square", "subtract", "tan", "tanh", "trunc", "xlog1py", "xlogy",
]  # fmt: skip


def erf(x: Any, /) -> Value:
    """The error function."""
    return call(Ufunc.erf, x)


def erfc(x: Any, /) -> Value:
    """`1 - erf(x)`, accurate where that is tiny."""
    return call(Ufunc.erfc, x)


def erfcx(x: Any, /) -> Value:
    """`exp(x * x) * erfc(x)`."""
    return call(Ufunc.erfcx, x)


def erfinv(x: Any, /) -> Value:
    """The inverse of `erf`."""
    return call(Ufunc.erfinv, x)


def erfcinv(x: Any, /) -> Value:
    """The inverse of `erfc`."""
    return call(Ufunc.erfcinv, x)


def ndtr(x: Any, /) -> Value:
    """The standard normal distribution function."""
    return call(Ufunc.ndtr, x)


def log_ndtr(x: Any, /) -> Value:
    """The logarithm of `ndtr`, accurate far into both tails."""
    return call(Ufunc.log_ndtr, x)


def ndtri(x: Any, /) -> Value:
    """The inverse of `ndtr`."""
    return call(Ufunc.ndtri, x)


def gamma(x: Any, /) -> Value:
    """The gamma function."""
    return call(Ufunc.gamma, x)


def gammaln(x: Any, /) -> Value:
    """The logarithm of the absolute value of `gamma`."""
    return call(Ufunc.gammaln, x)


def rgamma(x: Any, /) -> Value:
    """`1 / gamma(x)`, which is 0 at the poles."""
    return call(Ufunc.rgamma, x)


def digamma(x: Any, /) -> Value:
    """The derivative of `gammaln`."""
    return call(Ufunc.digamma, x)


def expit(x: Any, /) -> Value:
    """The sigmoid `1 / (1 + exp(-x))`."""
    return call(Ufunc.expit, x)


def log_expit(x: Any, /) -> Value:
    """The logarithm of `expit`."""
    return call(Ufunc.log_expit, x)


def logit(x: Any, /) -> Value:
    """The inverse of `expit`."""
    return call(Ufunc.logit, x)


def entr(x: Any, /) -> Value:
    """`-x * log(x)`, which is 0 at 0."""
    return call(Ufunc.entr, x)


def beta(x: Any, y: Any, /) -> Value:
    """`gamma(x) * gamma(y) / gamma(x + y)`."""
    return call(Ufunc.beta, x, y)


def betaln(x: Any, y: Any, /) -> Value:
    """The logarithm of the absolute value of `beta`."""
    return call(Ufunc.betaln, x, y)


def xlogy(x: Any, y: Any, /) -> Value:
    """`x * log(y)`, which is 0 where `x` is."""
    return call(Ufunc.xlogy, x, y)


def xlog1py(x: Any, y: Any, /) -> Value:
    """`x * log1p(y)`, which is 0 where `x` is."""
    return call(Ufunc.xlog1py, x, y)


def rel_entr(x: Any, y: Any, /) -> Value:
    """`x * log(x / y)`, which is 0 where `x` is."""
    return call(Ufunc.rel_entr, x, y)
