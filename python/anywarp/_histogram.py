"""Counting samples by bin."""

import operator

import numpy as np

from . import _core, _folds
from ._array import AnyArray
from ._call import Call
from ._device import DeviceLike
from ._dtypes import FLOAT32, INT64, is_float, require_real

_MOST_BINS = 1 << 26


def histogram(
    a: AnyArray, bins: int | AnyArray = 10, range: tuple[float, float] | None = None, *, device: DeviceLike = None
) -> tuple[AnyArray, AnyArray]:
    """As `numpy.histogram`: the counts, and the edges. `bins` is a number of even ones, or the edges.

    Even bins with no range wait for the least and the greatest sample.
    """
    call = Call(device, a, bins)
    samples = call.take(a)
    require_real("histogram", samples.dtype)
    if isinstance(bins, str):
        raise TypeError(f"histogram: expected a number of bins or their edges, but got {bins!r}")
    if np.ndim(bins) != 0:
        edges = call.take(bins)
        require_real("histogram", edges.dtype)
        if edges.ndim != 1 or edges.size < 2:
            raise ValueError(f"histogram: expected two or more edges along one axis, but got shape {edges.shape}")
        counts = call.empty((edges.size - 1,), INT64)
        _core.histogram(call.queue, samples._view, edges._view, counts._view)
        return call.give(counts), call.give(call.copy(edges))

    if not 1 <= operator.index(bins) <= _MOST_BINS:
        raise ValueError(f"histogram: expected 1 to {_MOST_BINS} bins, but got {bins}")
    if samples.dtype.kind == "b":
        samples = samples.view(np.uint8)
    elif is_float(samples.dtype) and samples.dtype.itemsize < 4:
        samples = call.take(samples, FLOAT32)
    with call.stream:
        extremes = [] if range is not None or samples.size == 0 else [_folds.min(samples), _folds.max(samples)]
        even = np.histogram_bin_edges(np.array([x.item() for x in extremes], samples.dtype), bins, range)
    counts, edges = call.empty((bins,), INT64), call.take(even)
    low, high = map(float, even[[0, -1]] if range is None else range)
    # NumPy may space the edges in floats, and it rounds large integers to doubles, which even bins never do.
    if -(2**53) < low < high < 2**53 and np.array_equal(even, np.linspace(low, high, bins + 1).astype(even.dtype)):
        _core.histogram_even(call.queue, samples._view, low, high, counts._view)
    else:
        _core.histogram(call.queue, samples._view, edges._view, counts._view)
    return call.give(counts), call.give(edges)
