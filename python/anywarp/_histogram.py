"""Counting samples by bin."""

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

from . import _core
from ._array import AnyArray
from ._call import Call, invoke
from ._device import DeviceLike
from ._options import option_named

Range: TypeAlias = tuple[float, float] | None


def _has_length(thing: Any) -> bool:
    return isinstance(thing, list | tuple | range) or getattr(thing, "ndim", 0) > 0


def _bins(call: Call, bins: Any, ends: Range) -> _core.np.Bins:
    """`bins` is a number, the name of a rule, or edges."""
    if _has_length(bins):
        return _core.np.Bins.between(call.take(bins))
    if ends is not None:
        low, high = ends
        ends = float(low), float(high)
    if isinstance(bins, str):
        return _core.np.Bins.by_rule(option_named(_core.np.BinRule, bins, "histogram: bins"), ends)
    if not 0 <= operator.index(bins) < 1 << 63:
        raise ValueError(f"histogram: expected a positive number of bins, but got {bins}")
    return _core.np.Bins.even(operator.index(bins), ends)


def histogram(
    a: AnyArray,
    bins: int | str | AnyArray = 10,
    range: Range = None,
    density: bool | None = None,
    weights: AnyArray = None,
    *,
    device: DeviceLike = None,
) -> tuple[AnyArray, AnyArray]:
    """As `numpy.histogram`: the counts, and the edges.

    `bins` is a number of even ones, the edges, or one of the rules "auto", "fd", "scott", "rice", "sturges" and "sqrt".
    Even bins with no range wait for the least and the greatest sample.
    """
    call = Call(device, a, bins, weights)
    samples, taken = call.take(a), None if weights is None else call.take(weights)
    counts, edges = call.run(_core.np.histogram, samples, _bins(call, bins, range), taken, density=bool(density))
    return counts, edges


def histogram_bin_edges(
    a: AnyArray, bins: int | str | AnyArray = 10, range: Range = None, *, device: DeviceLike = None
) -> AnyArray:
    """The edges that `histogram` takes."""
    call = Call(device, a, bins)
    return call.run(_core.np.histogram_bin_edges, call.take(a), _bins(call, bins, range))


def histogramdd(
    sample: AnyArray,
    bins: Any = 10,
    range: Sequence[Range] | None = None,
    density: bool | None = None,
    weights: AnyArray = None,
    *,
    device: DeviceLike = None,
) -> tuple[AnyArray, list[AnyArray]]:
    """As `numpy.histogramdd`. `sample` is an array with a row for each point, or a list with a vector for each axis."""
    listed = isinstance(sample, list | tuple) and all(map(_has_length, sample))
    call = Call(device, *(sample if listed else [sample]), weights)
    if listed:
        coordinates = [call.take(x) for x in sample]
    else:
        points = call.take(sample)
        coordinates = list(points.T) if points.ndim == 2 else [points]
    divisions = list(bins) if _has_length(bins) else [bins] * len(coordinates)
    ranges = [None] * len(divisions) if range is None else range
    if len(ranges) != len(divisions):
        raise ValueError(f"histogramdd: expected a range for each of {len(divisions)} axes, but got {len(ranges)}")
    each = [_bins(call, division, ends) for division, ends in zip(divisions, ranges)]
    taken = None if weights is None else call.take(weights)
    counts, *edges = call.run(_core.np.histogramdd, coordinates, each, taken, density=bool(density))
    return counts, edges


def histogram2d(
    x: AnyArray,
    y: AnyArray,
    bins: Any = 10,
    range: Sequence[Range] | None = None,
    density: bool | None = None,
    weights: AnyArray = None,
    *,
    device: DeviceLike = None,
) -> tuple[AnyArray, AnyArray, AnyArray]:
    """As `numpy.histogram2d`: the counts, the edges along x, and the edges along y."""
    for_both = _has_length(bins) and len(bins) > 2
    counts, edges = histogramdd([x, y], [bins, bins] if for_both else bins, range, density, weights, device=device)
    return counts, edges[0], edges[1]


def bincount(x: AnyArray, weights: AnyArray = None, minlength: int = 0, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.bincount`. It waits for the least and the greatest element."""
    if minlength < 0:
        raise ValueError(f"bincount: expected a minlength that is not negative, but got {minlength}")
    return invoke(_core.np.bincount, device, x, weights, minlength=operator.index(minlength))


def digitize(x: AnyArray, bins: AnyArray, right: bool = False, *, device: DeviceLike = None) -> AnyArray:
    """As `numpy.digitize`. It waits, to find whether the edges rise or fall."""
    return invoke(_core.np.digitize, device, x, bins, right=right)
