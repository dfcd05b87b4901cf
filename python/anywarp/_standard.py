"""What the Array API standard asks for beyond NumPy's older names."""

from typing import Any

import numpy as np

from . import _core
from ._array import AnyArray
from ._call import invoke
from ._device import Device, DeviceLike, devices, stream_for
from ._dtypes import DType
from ._types import isdtype

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_DTYPES = {name: np.dtype(name) for name in ("bool", *_INTEGERS, "float32", "float64", "complex64", "complex128")}


def _cumulative(ufunc: _core.Ufunc, x: AnyArray, device: DeviceLike, **options: Any) -> AnyArray:
    return invoke(lambda array: _core.np.cumulative(ufunc, array, **options), device, x)


def cumulative_sum(
    x: AnyArray,
    /,
    *,
    axis: int | None = None,
    dtype: Any = None,
    include_initial: bool = False,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.cumulative_sum`."""
    return _cumulative(_core.Ufunc.add, x, device, axis=axis, dtype=dtype, include_initial=include_initial)


def cumulative_prod(
    x: AnyArray,
    /,
    *,
    axis: int | None = None,
    dtype: Any = None,
    include_initial: bool = False,
    device: DeviceLike = None,
) -> AnyArray:
    """As `numpy.cumulative_prod`."""
    return _cumulative(_core.Ufunc.multiply, x, device, axis=axis, dtype=dtype, include_initial=include_initial)


class NamespaceInfo:
    """What the package and its devices can do, in the standard's terms."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 8}

    def default_device(self) -> Device:
        """The one that a call with no `device=` would use now."""
        return stream_for(None).device

    def devices(self) -> tuple[Device, ...]:
        """It opens them all. `anywarp.devices` lists them and opens none."""
        return tuple(dict.fromkeys([self.default_device(), *(Device(info.id) for info in devices())]))

    def dtypes(self, *, device: DeviceLike = None, kind: Any = None) -> dict[str, DType]:
        """The standard's types in which the device computes."""
        lacking = () if stream_for(device).device.info.capabilities.float64 else ("float64", "complex128")
        return {
            name: dtype
            for name, dtype in _DTYPES.items()
            if name not in lacking and (kind is None or isdtype(dtype, kind))
        }

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        """NumPy's, on every device."""
        names = {"real floating": "float64", "complex floating": "complex128", "integral": "int64", "indexing": "int64"}
        return {kind: _DTYPES[name] for kind, name in names.items()}


def __array_namespace_info__() -> NamespaceInfo:
    """The standard's questions about devices, types and capabilities."""
    return NamespaceInfo()
