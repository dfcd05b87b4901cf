"""GPU arrays and kernels for CUDA, OpenCL, Vulkan and the CPU, under NumPy's names.

A call takes NumPy arrays, Arrays, or PyTorch's and CuPy's tensors, and gives the same kind. It runs where its operands
lie. If they are all on the host, it runs on `device=`, or in the innermost `with`, or on the best device there is.
"""

import importlib

from . import (
    _array_names,
    _core,
    _everyday_names,
    _standard,
    _ufunc_names,
    fft,
    inspect,
    lang,
    lib,
    linalg,
    nn,
    random,
    stereo,
)
from ._array import Array
from ._array_names import *  # noqa: F403
from ._bvh import Bvh, Hits, Nearest, read_mesh
from ._contractions import cross, dot, einsum, inner, kron, matvec, outer, tensordot, trace, vdot, vecdot, vecmat
from ._core import Capabilities, DeviceInfo, Event, FileError, OpSummary, Profile, ProfiledOp
from ._device import Device, Stream, current_stream, devices, synchronize
from ._dlpack import from_dlpack
from ._dtypes import bfloat16, float8_e4m3fn, float8_e5m2
from ._elementwise import astype, clip, copyto, elementwise, transform, where
from ._everyday_names import *  # noqa: F403
from ._folds import (
    all,
    any,
    argmax,
    argmin,
    count_nonzero,
    cumprod,
    cumsum,
    max,
    mean,
    min,
    prod,
    reduce,
    scan,
    sum,
    transform_reduce,
)
from ._images import resample, summed_area_table, transpose
from ._jit import jit
from ._kernel import Kernel, kernel
from ._model import Model
from ._ordering import (
    argpartition,
    argsort,
    lexsort,
    merge,
    merge_pairs,
    partition,
    searchsorted,
    sort,
    sort_pairs,
    top_k,
)
from ._pipeline import ProductTile, preferred_tile
from ._products import Scaled, dequantise, grouped_matmul, matmul, quantise
from ._profiling import Profiler, probe
from ._segments import segmented_reduce, segmented_scan, segmented_sort, segmented_sort_pairs
from ._selection import (
    copy_if,
    flatnonzero,
    nonzero,
    put,
    reduce_by_key,
    run_length_encode,
    stable_partition,
    take,
)
from ._ufunc_names import *  # noqa: F403
from ._ufunc_objects import ufunc

__version__: str = _core.version
__array_api_version__ = _standard.VERSIONS[-1]
__all__ = [
    "Array", "Bvh", "Capabilities", "Device", "DeviceInfo", "Event", "FileError", "Hits", "Kernel", "Nearest",
    "OpSummary", "Profile", "ProfiledOp", "Profiler", "Scaled", "Stream", "all", "any", "argmax", "argmin",
    "argpartition", "argsort", "astype", "bfloat16", "clip", "copy_if", "copyto", "count_nonzero", "cumprod", "cumsum",
    "current_stream", "dequantise", "devices", "dot", "elementwise", "fft", "flatnonzero", "float8_e4m3fn",
    "float8_e5m2", "from_dlpack", "grouped_matmul", "inspect", "kernel", "lang", "lexsort", "matmul",
    "max", "mean", "merge", "merge_pairs", "min", "nonzero", "partition", "probe", "prod", "put", "quantise", "random",
    "read_mesh", "reduce", "reduce_by_key", "resample", "run_length_encode", "scan", "searchsorted", "segmented_reduce",
    "segmented_scan", "segmented_sort", "segmented_sort_pairs", "sort", "sort_pairs", "stable_partition", "stereo",
    "sum", "summed_area_table", "synchronize", "take", "top_k", "transform", "transform_reduce", "transpose", "vdot",
    "where",
]  # fmt: skip
__all__ += ["cross", "einsum", "inner", "kron", "linalg", "matvec", "outer", "tensordot", "trace", "vecdot", "vecmat"]
__all__ += ["jit", "ufunc", *_ufunc_names.__all__]
__all__ += _array_names.__all__
__all__ += _everyday_names.__all__
__all__ += ["ProductTile", "lib", "nn", "preferred_tile"]
__all__ += ["Model"]


def __getattr__(name: str) -> object:
    """NumPy's assertions take Arrays, and are slow to import."""
    if name != "testing":
        raise AttributeError(f"module 'anywarp' has no attribute {name!r}")
    return importlib.import_module("numpy.testing")
