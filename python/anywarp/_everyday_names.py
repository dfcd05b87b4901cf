"""NumPy's everyday names beyond the Array API: statistics, numerics, polynomials and files."""

from ._files import fromfile, genfromtxt, load, loadtxt, save, savetxt, savez, savez_compressed
from ._folds import max as amax
from ._folds import min as amin
from ._histogram import bincount, digitize, histogram, histogram2d, histogram_bin_edges, histogramdd
from ._idioms import ediff1d, isscalar, may_share_memory, ndenumerate, piecewise
from ._lines import apply_along_axis
from ._numerics import (
    allclose,
    angle,
    around,
    array_equal,
    bartlett,
    blackman,
    convolve,
    correlate,
    diff,
    gradient,
    hamming,
    hanning,
    interp,
    isclose,
    iscomplex,
    isneginf,
    isposinf,
    isreal,
    nan_to_num,
    round,
    sinc,
    trapezoid,
    unwrap,
)
from ._polynomials import polyadd, polyder, polyfit, polyint, polysub, polyval, roots
from ._printing import array2string
from ._statistics import (
    average,
    corrcoef,
    cov,
    median,
    nanargmax,
    nanargmin,
    nancumprod,
    nancumsum,
    nanmax,
    nanmean,
    nanmedian,
    nanmin,
    nanpercentile,
    nanprod,
    nanquantile,
    nanstd,
    nansum,
    nanvar,
    percentile,
    ptp,
    quantile,
    std,
    var,
)
from ._ufunc_names import trunc as fix

__all__ = [
    "allclose", "amax", "amin", "angle", "apply_along_axis", "around", "array2string", "array_equal", "average",
    "bartlett", "bincount", "blackman", "convolve", "corrcoef", "correlate", "cov", "diff", "digitize", "ediff1d",
    "fix", "fromfile", "genfromtxt", "gradient", "hamming", "hanning", "histogram", "histogram2d",
    "histogram_bin_edges", "histogramdd", "interp", "isclose", "iscomplex", "isneginf", "isposinf", "isreal",
    "isscalar", "load", "loadtxt", "may_share_memory", "median", "nan_to_num", "nanargmax", "nanargmin", "nancumprod",
    "nancumsum", "nanmax", "nanmean", "nanmedian", "nanmin", "nanpercentile", "nanprod", "nanquantile", "nanstd",
    "nansum", "nanvar", "ndenumerate", "percentile", "piecewise", "polyadd", "polyder", "polyfit", "polyint", "polysub",
    "polyval", "ptp", "quantile", "roots", "round", "save", "savetxt", "savez", "savez_compressed", "sinc", "std",
    "trapezoid", "unwrap", "var",
]  # fmt: skip
