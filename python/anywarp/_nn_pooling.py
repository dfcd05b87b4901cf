"""Pooling and interpolation."""

from collections.abc import Sequence
from typing import Any

from ._arguments import Integers, as_integers
from ._array import AnyArray, Array
from ._call import call_native, invoke
from ._device import DeviceLike
from ._nn_call import named, native, on_batches

#: None keeps the length of an axis.
OutputSize = int | Sequence[int | None]

#: For each of PyTorch's names, the mode, and the spatial axes that the name promises.
_MODES = {
    "nearest": (native.InterpolateMode.nearest, None),
    "nearest-exact": (native.InterpolateMode.nearest_exact, None),
    "linear": (native.InterpolateMode.linear, 1),
    "bilinear": (native.InterpolateMode.linear, 2),
    "trilinear": (native.InterpolateMode.linear, 3),
    "bicubic": (native.InterpolateMode.cubic, 2),
    "area": (native.InterpolateMode.area, None),
}


def _pool_options(
    kernel_size: Integers,
    stride: Integers | None,
    padding: Integers,
    dilation: Integers,
    ceil_mode: bool,
    count_include_pad: bool = True,
    divisor: int | None = None,
) -> Any:
    sizes = map(as_integers, (kernel_size, () if stride is None else stride, padding, dilation, ()))
    return call_native(native.PoolOptions, *sizes, bool(ceil_mode), bool(count_include_pad), divisor)


def _max_pool(dims: int) -> tuple[Any, Any]:
    name = f"max_pool{dims}d"

    @named(name)
    def forward(
        input: AnyArray,
        kernel_size: Integers,
        stride: Integers | None = None,
        padding: Integers = 0,
        dilation: Integers = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
        *,
        device: DeviceLike = None,
    ) -> Any:
        """As `torch.nn.functional.{name}`."""
        options = _pool_options(kernel_size, stride, padding, dilation, ceil_mode)
        pool = native.max_pool_with_indices if return_indices else native.max_pool
        return invoke(on_batches(name, dims, lambda x: pool(x, options)), device, input)

    @named(f"{name}_backward")
    def backward(
        grad: AnyArray,
        input: AnyArray,
        kernel_size: Integers,
        stride: Integers | None = None,
        padding: Integers = 0,
        dilation: Integers = 1,
        ceil_mode: bool = False,
        *,
        device: DeviceLike = None,
    ) -> AnyArray:
        """The gradient of `input`, from that of `{name}(input, ...)`."""
        options = _pool_options(kernel_size, stride, padding, dilation, ceil_mode)
        run = on_batches(name, dims, lambda g, x: native.max_pool_gradient(g, x, options), 2)
        return invoke(run, device, grad, input)

    return forward, backward


def _avg_pool(dims: int) -> tuple[Any, Any]:
    name = f"avg_pool{dims}d"

    @named(name)
    def forward(
        input: AnyArray,
        kernel_size: Integers,
        stride: Integers | None = None,
        padding: Integers = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
        *,
        device: DeviceLike = None,
    ) -> AnyArray:
        """As `torch.nn.functional.{name}`."""
        options = _pool_options(kernel_size, stride, padding, 1, ceil_mode, count_include_pad, divisor_override)
        return invoke(on_batches(name, dims, lambda x: native.avg_pool(x, options)), device, input)

    @named(f"{name}_backward")
    def backward(
        grad: AnyArray,
        input: AnyArray,
        kernel_size: Integers,
        stride: Integers | None = None,
        padding: Integers = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
        *,
        device: DeviceLike = None,
    ) -> AnyArray:
        """The gradient of `input`, from that of `{name}(input, ...)`."""
        options = _pool_options(kernel_size, stride, padding, 1, ceil_mode, count_include_pad, divisor_override)
        run = on_batches(name, dims, lambda g, x: native.avg_pool_gradient(g, x.shape, options), 2)
        return invoke(run, device, grad, input)

    return forward, backward


def _sizes(output_size: OutputSize, x: Array) -> list[int]:
    if isinstance(output_size, Sequence) and len(output_size) == x.ndim - 2:
        return as_integers([own if size is None else size for size, own in zip(output_size, x.shape[2:])])
    return as_integers(output_size)


def _adaptive_max_pool(dims: int) -> tuple[Any, Any]:
    name = f"adaptive_max_pool{dims}d"

    @named(name)
    def forward(
        input: AnyArray, output_size: OutputSize, return_indices: bool = False, *, device: DeviceLike = None
    ) -> Any:
        """As `torch.nn.functional.{name}`."""
        pool = native.adaptive_max_pool_with_indices if return_indices else native.adaptive_max_pool
        return invoke(on_batches(name, dims, lambda x: pool(x, _sizes(output_size, x))), device, input)

    @named(f"{name}_backward")
    def backward(grad: AnyArray, input: AnyArray, *, device: DeviceLike = None) -> AnyArray:
        """The gradient of `input`, from that of `{name}(input, ...)`."""
        return invoke(on_batches(name, dims, native.adaptive_max_pool_gradient, 2), device, grad, input)

    return forward, backward


def _adaptive_avg_pool(dims: int) -> tuple[Any, Any]:
    name = f"adaptive_avg_pool{dims}d"

    @named(name)
    def forward(input: AnyArray, output_size: OutputSize, *, device: DeviceLike = None) -> AnyArray:
        """As `torch.nn.functional.{name}`."""
        run = on_batches(name, dims, lambda x: native.adaptive_avg_pool(x, _sizes(output_size, x)))
        return invoke(run, device, input)

    @named(f"{name}_backward")
    def backward(grad: AnyArray, input: AnyArray, *, device: DeviceLike = None) -> AnyArray:
        """The gradient of `input`, from that of `{name}(input, ...)`."""
        run = on_batches(name, dims, lambda g, x: native.adaptive_avg_pool_gradient(g, x.shape), 2)
        return invoke(run, device, grad, input)

    return forward, backward


max_pool1d, max_pool1d_backward = _max_pool(1)
max_pool2d, max_pool2d_backward = _max_pool(2)
max_pool3d, max_pool3d_backward = _max_pool(3)
avg_pool1d, avg_pool1d_backward = _avg_pool(1)
avg_pool2d, avg_pool2d_backward = _avg_pool(2)
avg_pool3d, avg_pool3d_backward = _avg_pool(3)
adaptive_max_pool1d, adaptive_max_pool1d_backward = _adaptive_max_pool(1)
adaptive_max_pool2d, adaptive_max_pool2d_backward = _adaptive_max_pool(2)
adaptive_max_pool3d, adaptive_max_pool3d_backward = _adaptive_max_pool(3)
adaptive_avg_pool1d, adaptive_avg_pool1d_backward = _adaptive_avg_pool(1)
adaptive_avg_pool2d, adaptive_avg_pool2d_backward = _adaptive_avg_pool(2)
adaptive_avg_pool3d, adaptive_avg_pool3d_backward = _adaptive_avg_pool(3)


def _interpolate_options(x: Array, size: Integers | None, factor: Any, mode: str, *flags: bool | None) -> Any:
    if mode not in _MODES:
        raise ValueError(f"interpolate: mode: expected one of {', '.join(map(repr, _MODES))}, but got {mode!r}")
    kind, dims = _MODES[mode]
    if dims is not None and x.ndim != dims + 2:
        raise ValueError(f"interpolate: {mode!r} expects an input with {dims + 2} axes, but got the shape {x.shape}")
    factors = [] if factor is None else list(map(float, factor if isinstance(factor, Sequence) else (factor,)))
    return native.InterpolateOptions(as_integers(() if size is None else size), factors, kind, *map(bool, flags))


def interpolate(
    input: AnyArray,
    size: Integers | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `torch.nn.functional.interpolate`."""
    given = size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    return invoke(lambda x: native.interpolate(x, _interpolate_options(x, *given)), device, input)


def interpolate_backward(
    grad: AnyArray,
    input: AnyArray,
    size: Integers | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """The gradient of `input`, from that of `interpolate(input, ...)`."""
    given = size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    return invoke(
        lambda g, x: native.interpolate_gradient(g, x.shape, _interpolate_options(x, *given)), device, grad, input
    )
