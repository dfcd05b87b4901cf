"""Variances, quantiles, and totals that leave out NaNs."""

from typing import Any

from . import _core
from ._array import AnyArray
from ._call import invoke
from ._device import DeviceLike
from ._elementwise import stored_in
from ._folds import Axes
from ._options import option_named


def _lost_freedom(ddof: float, correction: float | None) -> float:
    if correction is not None and ddof != 0:
        raise ValueError("expected ddof or correction, which mean the same, but got both")
    return ddof if correction is None else correction


def var(
    a: AnyArray,
    axis: Axes = None,
    dtype: Any = None,
    out: AnyArray = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.var`. `correction` is the Array API's name for `ddof`."""
    ddof = _lost_freedom(ddof, correction)
    result = invoke(_core.np.var, device, a, axis=axis, dtype=dtype, ddof=ddof, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def std(
    a: AnyArray,
    axis: Axes = None,
    dtype: Any = None,
    out: AnyArray = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.std`. `correction` is the Array API's name for `ddof`."""
    ddof = _lost_freedom(ddof, correction)
    result = invoke(_core.np.std, device, a, axis=axis, dtype=dtype, ddof=ddof, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def ptp(
    a: AnyArray, axis: Axes = None, out: AnyArray = None, keepdims: bool = False, *, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.ptp`."""
    result = invoke(_core.np.ptp, device, a, axis=axis, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def average(
    a: AnyArray,
    axis: Axes = None,
    weights: AnyArray = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.average`, except that weights which sum to 0 give NaN or an infinity."""
    result, weight = invoke(_core.np.average, device, a, weights, axis=axis, keepdims=bool(keepdims))
    return (result, weight) if returned else result


def cov(
    m: AnyArray,
    y: AnyArray = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: AnyArray = None,
    aweights: AnyArray = None,
    *,
    dtype: Any = None,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.cov`."""
    lost = (0 if bias else 1) if ddof is None else ddof
    return invoke(_core.np.cov, device, m, y, fweights, aweights, rowvar=bool(rowvar), ddof=lost, dtype=dtype)


def corrcoef(
    x: AnyArray, y: AnyArray = None, rowvar: bool = True, *, dtype: Any = None, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.corrcoef`."""
    return invoke(_core.np.corrcoef, device, x, y, None, None, rowvar=bool(rowvar), ddof=1, dtype=dtype)


def median(
    a: AnyArray,
    axis: Axes = None,
    out: AnyArray = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.median`. It never overwrites its input."""
    result = invoke(_core.np.median, device, a, axis=axis, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def quantile(
    a: AnyArray,
    q: AnyArray,
    axis: Axes = None,
    out: AnyArray = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.quantile`. It never overwrites its input, and waits to check `q` unless that is a number."""
    chosen = option_named(_core.np.QuantileMethod, method, "quantile: method")
    result = invoke(_core.np.quantile, device, a, q, axis=axis, method=chosen, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def percentile(
    a: AnyArray,
    q: AnyArray,
    axis: Axes = None,
    out: AnyArray = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.percentile`. It never overwrites its input, and waits to check `q` unless that is a number."""
    chosen = option_named(_core.np.QuantileMethod, method, "percentile: method")
    result = invoke(_core.np.percentile, device, a, q, axis=axis, method=chosen, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def nansum(
    a: AnyArray,
    axis: Axes = None,
    dtype: Any = None,
    out: AnyArray = None,
    keepdims: bool = False,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.nansum`."""
    result = invoke(_core.np.nansum, device, a, axis=axis, dtype=dtype, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def nanprod(
    a: AnyArray,
    axis: Axes = None,
    dtype: Any = None,
    out: AnyArray = None,
    keepdims: bool = False,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.nanprod`."""
    result = invoke(_core.np.nanprod, device, a, axis=axis, dtype=dtype, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def nanmean(
    a: AnyArray,
    axis: Axes = None,
    dtype: Any = None,
    out: AnyArray = None,
    keepdims: bool = False,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.nanmean`."""
    result = invoke(_core.np.nanmean, device, a, axis=axis, dtype=dtype, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def nanmin(
    a: AnyArray, axis: Axes = None, out: AnyArray = None, keepdims: bool = False, *, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.nanmin`."""
    result = invoke(_core.np.nanmin, device, a, axis=axis, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def nanmax(
    a: AnyArray, axis: Axes = None, out: AnyArray = None, keepdims: bool = False, *, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.nanmax`."""
    result = invoke(_core.np.nanmax, device, a, axis=axis, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def nanargmin(
    a: AnyArray, axis: int | None = None, out: AnyArray = None, *, keepdims: bool = False, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.nanargmin`. It waits, to raise ValueError for a line that has only NaNs."""
    result = invoke(_core.np.nanargmin, device, a, axis=axis, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def nanargmax(
    a: AnyArray, axis: int | None = None, out: AnyArray = None, *, keepdims: bool = False, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.nanargmax`. It waits, to raise ValueError for a line that has only NaNs."""
    result = invoke(_core.np.nanargmax, device, a, axis=axis, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def nancumsum(
    a: AnyArray, axis: int | None = None, dtype: Any = None, out: AnyArray = None, *, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.nancumsum`."""
    result = invoke(_core.np.nancumsum, device, a, axis=axis, dtype=dtype)
    return stored_in(out, result, device, "unsafe")


def nancumprod(
    a: AnyArray, axis: int | None = None, dtype: Any = None, out: AnyArray = None, *, device: DeviceLike = None
) -> AnyArray:
    """As `numpy.nancumprod`."""
    result = invoke(_core.np.nancumprod, device, a, axis=axis, dtype=dtype)
    return stored_in(out, result, device, "unsafe")


def nanvar(
    a: AnyArray,
    axis: Axes = None,
    dtype: Any = None,
    out: AnyArray = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.nanvar`. `correction` is the Array API's name for `ddof`."""
    ddof = _lost_freedom(ddof, correction)
    result = invoke(_core.np.nanvar, device, a, axis=axis, dtype=dtype, ddof=ddof, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def nanstd(
    a: AnyArray,
    axis: Axes = None,
    dtype: Any = None,
    out: AnyArray = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.nanstd`. `correction` is the Array API's name for `ddof`."""
    ddof = _lost_freedom(ddof, correction)
    result = invoke(_core.np.nanstd, device, a, axis=axis, dtype=dtype, ddof=ddof, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def nanmedian(
    a: AnyArray,
    axis: Axes = None,
    out: AnyArray = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.nanmedian`. It never overwrites its input."""
    result = invoke(_core.np.nanmedian, device, a, axis=axis, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def nanquantile(
    a: AnyArray,
    q: AnyArray,
    axis: Axes = None,
    out: AnyArray = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.nanquantile`. It never overwrites its input, and waits to check `q` unless that is a number."""
    chosen = option_named(_core.np.QuantileMethod, method, "nanquantile: method")
    result = invoke(_core.np.nanquantile, device, a, q, axis=axis, method=chosen, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")


def nanpercentile(
    a: AnyArray,
    q: AnyArray,
    axis: Axes = None,
    out: AnyArray = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.nanpercentile`. It never overwrites its input, and waits to check `q` unless that is a number."""
    chosen = option_named(_core.np.QuantileMethod, method, "nanpercentile: method")
    result = invoke(_core.np.nanpercentile, device, a, q, axis=axis, method=chosen, keepdims=bool(keepdims))
    return stored_in(out, result, device, "unsafe")
