"""Prints polynomials.hpp, which clang-format then lays out. It needs mpmath.

Each polynomial is a weighted least-squares fit at Chebyshev points, which is close to the minimax one. It has the
fewest terms that meet its tolerance. The coefficients are rounded from the lowest up, and the rest are fitted again
after each, so that they make up for the rounding.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath as mp

mp.mp.dps = 90
POINTS = 160


class Problem(NamedTuple):
    name: str
    comment: str
    #: The range of the polynomial's variable, for floats and for doubles.
    ranges: tuple[tuple[float, float], tuple[float, float]]
    #: The polynomial's ideal value, and the factor by which its error reaches the result, as a share of the result.
    target: Callable[[Any], tuple[Any, Any]]


def relative(value: Any) -> tuple[Any, Any]:
    return value, 1 / abs(value)


def erf_near_zero(square: Any) -> tuple[Any, Any]:
    ratio = mp.erf(mp.sqrt(square)) / mp.sqrt(square)
    return ratio - 1, 1 / ratio


def erfc_fourth_root(t: Any) -> tuple[Any, Any]:
    root = mp.root(mp.erfc(1 + t), 4)
    return root, 4 * root**3 * (1 + t * t / 3)  # The end weighs more, so that erf rounds to 1 there.


def erfcx_ratio(u: Any) -> tuple[Any, Any]:
    x = 3 * (0.5 + u) / (0.5 - u)
    return relative(mp.erfc(x) * mp.exp(x * x) * (x + 3))


def inverse_tail(v: Any) -> Any:
    """erfcinv(exp(-v))."""
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) + v, mp.sqrt(v))


def erfinv_middle(t: Any) -> tuple[Any, Any]:
    x = mp.sqrt(-mp.expm1(-(t + 2.5)))
    return relative(inverse_tail(-mp.log1p(-x)) / x)


def erfinv_tail(t: Any) -> tuple[Any, Any]:
    v = mp.exp(t + 3)
    return (inverse_tail(v) - mp.sqrt(v)) * mp.sqrt(v), 4 / v


def stirling(w: Any) -> tuple[Any, Any]:
    x = 1 / mp.sqrt(w)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2), 4 / x


def sin_pi(square: Any) -> tuple[Any, Any]:
    ratio = mp.sincpi(mp.sqrt(square))
    return (ratio - 1) / square, square / ratio


DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)


def digamma_middle(t: Any) -> tuple[Any, Any]:
    return relative(mp.digamma(t + 2) * (t + 2) / (t + 2 - DIGAMMA_ROOT))


def digamma_tail(w: Any) -> tuple[Any, Any]:
    x = 1 / mp.sqrt(w)
    return (mp.log(x) - 0.5 / x - mp.digamma(x)) / w, w


HALVES = ((-0.5, 0.5), (-0.5, 0.5))
PROBLEMS = [
    Problem("erf_near_zero", "erf(x) = x + x P(x^2), up to 1.", ((0, 1), (0, 1)), erf_near_zero),
    Problem(
        "erfc_fourth_root",
        "erf(x) = 1 - P(x - 1)^4, from 1 to 4 for floats and to 6 for doubles.",
        ((0, 3), (0, 5)),
        erfc_fourth_root,
    ),
    Problem("erfcx_ratio", "erfcx(x) = P(x / (x + 3) - 1/2) / (x + 3), from 0 on.", HALVES, erfcx_ratio),
    Problem(
        "erfinv_middle",
        "erfinv(x) = x P(w - 5/2), where w = -log(1 - x^2) is up to 5.",
        ((-2.5, 2.5), (-2.5, 2.5)),
        erfinv_middle,
    ),
    Problem(
        "erfinv_tail",
        "erfinv(x) = sqrt(v) + P(log(v) - 3) / sqrt(v), where v = -log(1 - x), for any greater w.",
        ((-1.27, 1.65), (-1.27, 3.62)),
        erfinv_tail,
    ),
    Problem(
        "rgamma_near_one",
        "1 / gamma(1 + z) = 1 + z P(z), from -1/2 to 1/2.",
        HALVES,
        lambda z: relative((mp.rgamma(1 + z) - 1) / z),
    ),
    Problem(
        "gammaln_near_two",
        "gammaln(2 + z) = z P(z), from -1/2 to 1/2.",
        HALVES,
        lambda z: relative(mp.loggamma(2 + z) / z),
    ),
    Problem(
        "stirling_rest",
        "gammaln(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x, from 5/2 on.",
        ((0, 0.16), (0, 0.16)),
        stirling,
    ),
    Problem("sin_pi_ratio", "sin(pi z) / pi = z + z^3 P(z^2), from -1/2 to 1/2.", ((0, 0.25), (0, 0.25)), sin_pi),
    Problem(
        "digamma_middle",
        "digamma(x) = (x - root) P(x - 2) / x, from 1 to 3.",
        ((-1, 1), (-1, 1)),
        digamma_middle,
    ),
    Problem(
        "digamma_tail",
        "digamma(x) = log(x) - 1 / (2 x) - P(1 / x^2) / x^2, from 3 on.",
        ((0, 1 / 9), (0, 1 / 9)),
        digamma_tail,
    ),
]


def fit(problem: Problem, low: float, high: float, bits: int) -> list[Any]:
    points = [low + (high - low) * (1 + mp.cospi(mp.mpf(2 * i + 1) / (2 * POINTS))) / 2 for i in range(POINTS)]
    values, weights = zip(*map(problem.target, points))
    columns: list[list[Any]] = []
    wanted = [value * weight for value, weight in zip(values, weights)]

    def solve(columns: list[list[Any]], wanted: list[Any]) -> Any:
        gram = mp.matrix([[mp.fdot(one, other) for other in columns] for one in columns])
        return mp.lu_solve(gram, [mp.fdot(column, wanted) for column in columns])

    while True:
        columns.append([weight * x ** len(columns) for x, weight in zip(points, weights)])
        found = solve(columns, wanted)
        if max(abs(mp.fdot(found, row) - value) for *row, value in zip(*columns, wanted)) < 0.6 * 2.0**-bits:
            break
    coefficients = []
    for k, column in enumerate(columns):
        exact = solve(columns[k:], wanted)[0]
        with mp.workprec(bits):
            coefficients.append(+exact)
        wanted = [value - coefficients[-1] * entry for value, entry in zip(wanted, column)]
    return coefficients


def main() -> None:
    print("#pragma once\n\n// fit.py writes this file. The coefficients start with the constant term.\n")
    print('#include "lang/special/tools.hpp"\n\nnamespace anywarp::detail::untyped::fitted {\n')
    for problem in PROBLEMS:
        floats, doubles = (fit(problem, *span, bits) for span, bits in zip(problem.ranges, (24, 53)))
        print(f"/// {problem.comment}\ninline constexpr Polynomial {problem.name}{{")
        print("std::array{" + ", ".join(f"{float(c):.9g}F" for c in floats) + "},")
        print("std::array{" + ", ".join(repr(float(c)) for c in doubles) + "}};\n")
    print("}  // namespace anywarp::detail::untyped::fitted")


if __name__ == "__main__":
    main()
