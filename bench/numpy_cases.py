"""The calls that numpy_calls.py times, and how their operands are drawn."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import anywarp as aw

Shape = tuple[int, ...]
Function = Callable[..., Any]

FLOATS = ("f4", "f8")
INTEGERS = ("i4", "u4", "i8")
NUMBERS = FLOATS + INTEGERS
NARROW = ("u1", "i1", "i2", "u2")
COMPLEX = ("c8", "c16")


class Draw:
    """Random operands. Each shape holds from `least` to three times as many elements."""

    def __init__(self, rng: np.random.Generator, least: int) -> None:
        self.rng = rng
        self.size = self.between(least, 3 * least)

    def between(self, low: float, high: float) -> int:
        """Even in the logarithm."""
        return round(math.exp(self.rng.uniform(math.log(low), math.log(high))))

    def shape(self, *extents: int) -> Shape:
        """The extent that is -1 makes up the size."""
        rest = -(-self.size // abs(math.prod(extents)))
        return tuple(rest if extent == -1 else extent for extent in extents)

    def side(self, axes: int) -> int:
        root = self.size ** (1 / axes)
        return self.between(root / 2, root * 2)

    def matrix(self) -> Shape:
        return self.shape(-1, self.side(2))

    def cube(self) -> Shape:
        return self.shape(-1, self.side(3), self.side(3))

    def short_rows(self) -> Shape:
        return self.shape(-1, self.between(3, 32))

    def long_rows(self) -> Shape:
        return self.shape(self.between(3, 32), -1)

    def smooth(self, least: int) -> int:
        """A length of up to a fifth more than `least`, with no prime factor above 7."""
        lengths = [1]
        for prime in (2, 3, 5, 7):
            lengths = [n * prime**k for n in lengths for k in range(32) if n * prime**k <= least * 1.2 + 2]
        return int(self.rng.choice([n for n in lengths if n >= least]))

    def prime(self, least: int) -> int:
        return next(n for n in range(least, 2 * least + 2) if all(n % k for k in range(2, math.isqrt(n) + 1)))

    def array(self, dtypes: str | tuple[str, ...], shape: Shape | None = None) -> np.ndarray:
        """Normal floats, or integers over all of their type's range."""
        dtype = np.dtype(dtypes if isinstance(dtypes, str) else self.rng.choice(dtypes))
        shape = shape or (self.size,)
        if dtype.kind in "iu":
            return self.rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        values = self.rng.standard_normal(shape)
        return (values + 1j * self.rng.standard_normal(shape) if dtype.kind == "c" else values).astype(dtype)

    def alike(self, dtypes: str | tuple[str, ...], *shapes: Shape | None) -> list[np.ndarray]:
        first = self.array(dtypes, shapes[0])
        return [first, *(self.array(first.dtype.str, shape) for shape in shapes[1:])]

    def below(self, limit: int, dtypes: tuple[str, ...] = ("i8",), count: int | None = None) -> np.ndarray:
        return self.rng.integers(0, limit, count or self.size).astype(self.rng.choice(dtypes))

    def flags(self, shape: Shape | None = None) -> np.ndarray:
        return self.rng.random(shape or (self.size,)) < self.rng.uniform(0.1, 0.9)


Operands = Callable[[Draw], list[Any]]


@dataclass(frozen=True)
class Case:
    name: str
    operands: Operands
    call: Function
    """It takes NumPy's arrays too, unless there is a `peer`."""
    peer: Function | None = None
    """NumPy's fastest ordinary way to do the same."""
    exact: Function | None = None
    """What the result is checked against, where the peer leaves ties open or rounds more."""
    rounds: bool = False
    """Whether floats may differ from NumPy's in their last bits."""
    peer_spins: bool = False
    """Whether NumPy calls its BLAS, whose threads hold the other cores for a while afterwards."""


def one(dtypes: str | tuple[str, ...], shape: Callable[[Draw], Shape] | None = None) -> Operands:
    return lambda d: [d.array(dtypes, shape(d) if shape else None)]


def several(count: int, dtypes: str | tuple[str, ...], shape: Callable[[Draw], Shape] | None = None) -> Operands:
    return lambda d: d.alike(dtypes, *[shape(d) if shape else None] * count)


def beside(dtypes: tuple[str, ...], shape: Callable[[Draw], Shape], other: Callable[[Shape], Shape]) -> Operands:
    return lambda d: d.alike(dtypes, first := shape(d), other(first))


def inexact(name: str, operands: Operands, call: Function) -> Case:
    return Case(name, operands, call, rounds=True)


def total(name: str, operands: Operands, call: Function) -> Case:
    """Its terms lean to one side, so that no long sum cancels."""

    def in_doubles(*terms: np.ndarray) -> Any:
        return call(*(x.astype("f8") for x in terms)).astype(terms[0].dtype)

    return Case(name, lambda d: [x + 0.1 for x in operands(d)], call, exact=in_doubles, rounds=True)


def _assign_every_other(a: Any, b: Any) -> Any:
    a[:, ::2] = b[:, ::2]
    return a


def _add_in_place(a: Any, b: Any) -> Any:
    a += b
    return a


def _put(a: Any, places: Any, values: Any) -> Any:
    np.put(a, places, values)
    return a


def _rows_and_indices(d: Draw) -> list[Any]:
    a = d.array(NUMBERS, d.shape(-1, d.between(8, 512)))
    return [a, d.below(len(a), count=len(a))]


def _columns_and_indices(d: Draw) -> list[Any]:
    a = d.array(NUMBERS, d.matrix())
    return [a, d.below(a.shape[1], count=a.shape[1])]


def _rows_and_flags(d: Draw) -> list[Any]:
    a = d.array(NUMBERS, d.shape(-1, d.between(8, 512)))
    return [a, d.flags(a.shape[:1])]


def _scattered(d: Draw) -> list[Any]:
    a, values = d.alike(NUMBERS, None, None)
    return [a, d.rng.permutation(d.size), values]


def _haystack_and_needles(d: Draw, length: int) -> list[Any]:
    haystack, needles = d.alike(NUMBERS, (length,), None)
    return [np.sort(haystack), needles]


def _with_zeros_and_nans(d: Draw) -> list[Any]:
    a = d.array(FLOATS)
    a *= d.flags()
    a[d.below(a.size, count=a.size // 100 + 1)] = np.nan
    return [a]


def _by_key(keys: Any, values: Any, kind: Any = None) -> Any:
    order = np.argsort(keys, kind=kind)
    return keys[order], values[order]


def argsort(name: str, operands: Operands, axis: int = -1) -> Case:
    return Case(name, operands, lambda a: np.argsort(a, axis), exact=lambda a: np.argsort(a, axis, stable=True))


def top_k(name: str, operands: Operands, count: Callable[[Draw, int], int]) -> Case:
    def with_count(d: Draw) -> list[Any]:
        (a,) = operands(d)
        return [a, min(count(d, a.shape[-1]), a.shape[-1])]

    def by_partition(a: np.ndarray, k: int) -> Any:
        places = np.argpartition(a, -k)[..., -k:]
        best = np.take_along_axis(a, places, -1)
        order = np.argsort(best)[..., ::-1]
        return np.take_along_axis(best, order, -1), np.take_along_axis(places, order, -1)

    def by_sort(a: np.ndarray, k: int) -> Any:
        places = np.argsort(-a if a.dtype.kind == "f" else ~a, stable=True)[..., :k]
        return np.take_along_axis(a, places, -1), places

    return Case(name, with_count, aw.top_k, by_partition, by_sort)


def _smooth_matrix(d: Draw) -> Shape:
    return tuple(map(d.smooth, d.matrix()))


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


CASES = [
    Case("each/add", several(2, NUMBERS), lambda a, b: a + b),
    Case("each/add in place", several(2, NUMBERS), _add_in_place),
    Case("each/times a number", one(FLOATS), lambda a: a * 2.5),
    Case("each/a * b + c", several(3, FLOATS), lambda a, b, c: a * b + c),
    Case("each/divide", several(2, FLOATS), lambda a, b: a / b),
    Case("each/add a row", beside(NUMBERS, Draw.matrix, lambda s: s[1:]), lambda a, b: a + b),
    Case("each/times a column", beside(FLOATS, Draw.matrix, lambda s: (s[0], 1)), lambda a, b: a * b),
    Case("each/subtract a short row", beside(FLOATS, Draw.short_rows, lambda s: s[1:]), lambda a, b: a - b),
    Case("each/broadcast the middle", beside(FLOATS, Draw.cube, lambda s: (s[0], 1, s[2])), lambda a, b: a + b),
    Case("each/outer product", lambda d: d.alike(FLOATS, *zip(d.matrix())), lambda a, b: a[:, None] * b),
    Case("each/add a transpose", beside(NUMBERS, Draw.matrix, lambda s: s[::-1]), lambda a, b: a + b.T),
    Case("each/every other", one(NUMBERS, lambda d: (2 * d.size,)), lambda a: a[::2] + a[1::2]),
    Case("each/reversed", several(2, NUMBERS), lambda a, b: a[::-1] - b),
    Case("each/differences of columns", one(FLOATS, Draw.matrix), lambda a: a[:, 1:] - a[:, :-1]),
    Case("each/assign every other", several(2, NUMBERS, Draw.matrix), _assign_every_other),
    inexact("each/exp", one(FLOATS), np.exp),
    inexact("each/log", lambda d: [np.abs(d.array(FLOATS))], np.log),
    inexact("each/sin", one(FLOATS), np.sin),
    inexact("each/tanh", one(FLOATS), np.tanh),
    inexact("each/power", lambda d: [np.abs(d.array(FLOATS))], lambda a: a**1.7),
    Case("each/sqrt", lambda d: [np.abs(d.array(FLOATS))], np.sqrt),
    inexact("each/tanh of halves", one("f2"), np.tanh),
    Case("each/add halves", several(2, "f2"), lambda a, b: a + b),
    inexact("each/multiply complex", several(2, COMPLEX), lambda a, b: a * b),
    Case("each/add narrow integers", several(2, NARROW), lambda a, b: a + b),
    Case("each/shift and xor", one(INTEGERS), lambda a: a ^ (a >> 7)),
    Case("each/floor divide", one(INTEGERS), lambda a: a // 7),
    Case("each/remainder", lambda d: [d.array("i4"), d.below(1000, ("i4",)) + 1], lambda a, b: a % b),
    Case("each/bytes to floats", one("u1"), lambda a: a.astype("f4")),
    Case("each/floats to integers", lambda d: [d.array(FLOATS) * 1000], lambda a: a.astype("i4")),
    Case("each/floats to halves", one("f4"), lambda a: a.astype("f2")),
    Case("each/less", several(2, NUMBERS), lambda a, b: a < b),
    Case("each/within a range", one(FLOATS), lambda a: (a > -1) & (a < 1)),
    Case("each/where", lambda d: [d.flags(), *d.alike(NUMBERS, None, None)], np.where),
    Case("each/clip", one(FLOATS), lambda a: np.clip(a, -1, 1)),
    Case("each/maximum", several(2, NUMBERS), np.maximum),
    total("reduce/sum", one(FLOATS), np.sum),
    Case("reduce/sum of integers", one(INTEGERS + NARROW), np.sum),
    Case("reduce/max", one(NUMBERS), np.max),
    replace(total("reduce/dot", several(2, FLOATS), np.vdot), peer_spins=True),
    Case("reduce/count_nonzero", lambda d: [d.flags()], np.count_nonzero),
    Case("reduce/any of rows", lambda d: [d.rng.random(d.matrix()) < 1e-4], lambda a: a.any(1)),
    total("reduce/sum of rows", one(FLOATS, Draw.matrix), lambda a: a.sum(1)),
    total("reduce/sum of columns", one(FLOATS, Draw.matrix), lambda a: a.sum(0)),
    total("reduce/sum of short rows", one(FLOATS, Draw.short_rows), lambda a: a.sum(1)),
    total("reduce/sum of few columns", one(FLOATS, Draw.short_rows), lambda a: a.sum(0)),
    Case("reduce/min of short columns", one(NUMBERS, Draw.long_rows), lambda a: a.min(0)),
    Case("reduce/max along the middle", one(NUMBERS, Draw.cube), lambda a: a.max(1)),
    total("reduce/mean of outer axes", one(FLOATS, Draw.cube), lambda a: a.mean((0, 2))),
    total("reduce/sum of leading axes", one(FLOATS, Draw.cube), lambda a: a.sum((0, 1))),
    Case("reduce/argmax", one(NUMBERS), np.argmax),
    Case("reduce/argmax of long rows", one(NUMBERS, Draw.long_rows), lambda a: a.argmax(1)),
    Case("reduce/argmax of short rows", one(FLOATS, Draw.short_rows), lambda a: a.argmax(1)),
    Case("reduce/argmin of columns", one(NUMBERS, Draw.matrix), lambda a: a.argmin(0)),
    total("scan/cumsum", one(FLOATS), np.cumsum),
    Case("scan/cumsum of integers", one(INTEGERS), np.cumsum),
    total("scan/cumsum of rows", one(FLOATS, Draw.matrix), lambda a: a.cumsum(1)),
    total("scan/cumsum of columns", one(FLOATS, Draw.matrix), lambda a: a.cumsum(0)),
    Case("scan/cumsum along the middle", one(INTEGERS, Draw.cube), lambda a: a.cumsum(1)),
    Case("scan/running maximum", one(NUMBERS), lambda a: aw.scan(np.maximum, a), np.maximum.accumulate),
    Case("index/gather", lambda d: [d.array(NUMBERS), d.below(d.size)], lambda a, i: a[i]),
    Case("index/look up bytes", lambda d: [d.array(FLOATS, (256,)), d.array("u1")], np.take),
    Case("index/rows", _rows_and_indices, lambda a, i: a[i]),
    Case("index/columns", _columns_and_indices, lambda a, i: np.take(a, i, 1)),
    Case("index/scatter", _scattered, _put),
    Case("mask/elements", lambda d: [d.array(NUMBERS), d.flags()], lambda a, keep: a[keep]),
    Case("mask/by a comparison", one(FLOATS), lambda a: a[a > 1]),
    Case("mask/rows", _rows_and_flags, lambda a, keep: a[keep]),
    Case("mask/flatnonzero", lambda d: [d.flags()], np.flatnonzero),
    Case("mask/nonzero", lambda d: [d.flags(d.matrix())], np.nonzero),
    Case("move/copy", one(NUMBERS), lambda a: a.copy()),
    Case("move/transpose", one(NUMBERS, Draw.matrix), lambda a: a.T.copy()),
    Case("move/permute axes", one(NUMBERS, Draw.cube), lambda a: a.transpose(2, 0, 1).copy()),
    Case(
        "move/pixels to planes", one("u1", lambda d: d.shape(-1, d.side(2), 3)), lambda a: a.transpose(2, 0, 1).copy()
    ),
    Case("sort/floats", one(FLOATS), np.sort),
    Case("sort/integers", one(INTEGERS), np.sort),
    Case("sort/narrow integers", one(NARROW), np.sort, lambda a: np.sort(a, stable=a.itemsize == 1)),
    Case("sort/few values", lambda d: [d.below(d.between(4, 4000), NUMBERS)], np.sort),
    Case("sort/zeros and NaNs", _with_zeros_and_nans, np.sort),
    Case("sort/rows", one(NUMBERS, Draw.matrix), np.sort),
    Case("sort/short rows", one(NUMBERS, Draw.short_rows), np.sort),
    Case("sort/columns", one(NUMBERS, Draw.matrix), lambda a: np.sort(a, 0)),
    argsort("sort/argsort", one(NUMBERS)),
    argsort("sort/argsort of rows", one(NUMBERS, Draw.matrix)),
    argsort("sort/argsort of short rows", one(NUMBERS, Draw.short_rows)),
    argsort("sort/argsort of columns", one(NUMBERS, Draw.matrix), 0),
    Case(
        "sort/pairs",
        lambda d: [d.array(NUMBERS), d.array(NUMBERS)],
        aw.sort_pairs,
        _by_key,
        lambda keys, values: _by_key(keys, values, "stable"),
    ),
    Case("sort/lexsort", lambda d: [d.array(FLOATS), d.below(1000, INTEGERS)], lambda a, b: np.lexsort((a, b))),
    Case("sort/unique", lambda d: [d.below(d.between(100, d.size), NUMBERS)], np.unique),
    Case(
        "sort/unique with counts",
        lambda d: [d.below(d.between(100, d.size), INTEGERS)],
        lambda a: np.unique(a, return_counts=True),
    ),
    top_k("top_k/few", one(NUMBERS), lambda d, length: d.between(1, 200)),
    top_k("top_k/many", one(NUMBERS), lambda d, length: d.between(length / 100, length / 4)),
    top_k("top_k/of rows", one(NUMBERS, Draw.matrix), lambda d, length: d.between(1, 64)),
    Case("search/long", lambda d: _haystack_and_needles(d, d.size), np.searchsorted),
    Case("search/short", lambda d: _haystack_and_needles(d, d.between(16, 4096)), np.searchsorted),
    Case("histogram/even", lambda d: [d.array(FLOATS), d.between(10, 1000)], np.histogram),
    Case("histogram/bytes", one("u1"), lambda a: np.histogram(a, 256, (0, 256))),
    Case("histogram/edges", lambda d: _haystack_and_needles(d, d.between(10, 1000))[::-1], np.histogram),
    inexact("fft/power of two", one(COMPLEX, lambda d: (_power_of_two(d.size),)), np.fft.fft),
    inexact("fft/small primes", one(COMPLEX, lambda d: (d.smooth(d.size),)), np.fft.ifft),
    inexact("fft/any length", one(COMPLEX), np.fft.fft),
    inexact("fft/rows", one(COMPLEX, lambda d: d.shape(-1, _power_of_two(d.between(16, 4096)))), np.fft.fft),
    inexact("fft/rows of any length", one(COMPLEX, Draw.matrix), np.fft.fft),
    inexact("fft/rows of a prime", one(COMPLEX, lambda d: d.shape(-1, d.prime(d.between(17, 2000)))), np.fft.fft),
    inexact("fft/columns", one(COMPLEX, _smooth_matrix), lambda a: np.fft.fft(a, axis=0)),
    inexact("fft/two axes", one(COMPLEX, _smooth_matrix), np.fft.fft2),
    inexact("fft/three axes", one(COMPLEX, Draw.cube), np.fft.fftn),
    inexact("fft/real", one(FLOATS, lambda d: (d.smooth(d.size),)), np.fft.rfft),
    inexact("fft/real rows", one(FLOATS, Draw.matrix), np.fft.rfft),
    inexact("fft/real, two axes", one(FLOATS, _smooth_matrix), np.fft.rfft2),
    inexact("fft/to real rows", one(COMPLEX, lambda d: d.shape(-1, d.smooth(d.side(2)) + 1)), np.fft.irfft),
]
