"""Convolution and attention."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

from ._arguments import Integers, as_count, as_integers
from ._array import AnyArray
from ._call import Call, invoke
from ._device import DeviceLike
from ._nn_activations import ActivationLike, as_activation
from ._nn_call import Gradients, named, native, on_batches
from ._options import option_named

Padding: TypeAlias = Integers | Literal["same", "valid"]
Layout: TypeAlias = Literal["as_input", "channels_first", "channels_last"]
#: It gives the library's options for a weight.
Options: TypeAlias = Callable[[Any], Any]


def _options(
    stride: Integers,
    padding: Padding,
    dilation: Integers,
    groups: int,
    output_padding: Integers | None,
    tf32: bool,
    activation: ActivationLike = None,
    layout: Layout = "as_input",
) -> Options:
    """A convolution is transposed if it has an output padding."""
    if isinstance(padding, str) and padding not in ("same", "valid"):
        raise ValueError(f"padding: expected integers, 'same' or 'valid', but got {padding!r}")

    def options_for(weight: Any) -> Any:
        options = native.ConvOptions(
            as_integers(stride),
            as_integers(() if isinstance(padding, str) else padding),
            as_integers(dilation),
            as_count("groups", groups),
            [],
            output_padding is not None,
            as_integers(() if output_padding is None else output_padding),
            as_activation(activation),
            option_named(native.Layout, layout, "layout"),
            bool(tf32),
        )
        return options.with_same_padding(weight) if isinstance(padding, str) and padding == "same" else options

    return options_for


def _convolve(name: str, dims: int, options: Options, device: DeviceLike, *operands: AnyArray) -> AnyArray:
    def run(x: Any, weight: Any, bias: Any, residual: Any) -> Any:
        return native.conv(x, weight, bias, options(weight), residual)

    return invoke(on_batches(name, dims, run), device, *operands)


def _gradients(
    name: str, dims: int, options: Options, wanted: Sequence[bool], device: DeviceLike, *operands: AnyArray
) -> Gradients:
    def run(grad: Any, x: Any, weight: Any) -> Any:
        of_input, of_weight, of_bias = wanted
        return (
            native.conv_input_gradient(grad, weight, x.shape, options(weight)) if of_input else None,
            native.conv_weight_gradient(grad, x, weight.shape, options(weight)) if of_weight else None,
            grad.sum((0, *range(2, grad.ndim))) if of_bias else None,
        )

    return invoke(on_batches(name, dims, run, images=2, results=1), device, *operands)


def _conv(dims: int) -> tuple[Any, Any]:
    name = f"conv{dims}d"

    @named(name)
    def forward(
        input: AnyArray,
        weight: AnyArray,
        bias: AnyArray = None,
        stride: Integers = 1,
        padding: Padding = 0,
        dilation: Integers = 1,
        groups: int = 1,
        *,
        activation: ActivationLike = None,
        residual: AnyArray = None,
        layout: Layout = "as_input",
        tf32: bool = False,
        device: DeviceLike = None,
    ) -> AnyArray:
        """`activation(torch.nn.functional.{name}(...) + residual)`."""
        options = _options(stride, padding, dilation, groups, None, tf32, activation, layout)
        return _convolve(name, dims, options, device, input, weight, bias, residual)

    @named(f"{name}_backward")
    def backward(
        grad: AnyArray,
        input: AnyArray,
        weight: AnyArray,
        stride: Integers = 1,
        padding: Padding = 0,
        dilation: Integers = 1,
        groups: int = 1,
        *,
        output_mask: Sequence[bool] = (True, True, True),
        tf32: bool = False,
        device: DeviceLike = None,
    ) -> Gradients:
        """The gradients of the input, the weight and the bias of `{name}`, or None where `output_mask` is false."""
        options = _options(stride, padding, dilation, groups, None, tf32)
        return _gradients(name, dims, options, output_mask, device, grad, input, weight)

    return forward, backward


def _conv_transpose(dims: int) -> tuple[Any, Any]:
    name = f"conv_transpose{dims}d"

    @named(name)
    def forward(
        input: AnyArray,
        weight: AnyArray,
        bias: AnyArray = None,
        stride: Integers = 1,
        padding: Padding = 0,
        output_padding: Integers = 0,
        groups: int = 1,
        dilation: Integers = 1,
        *,
        activation: ActivationLike = None,
        residual: AnyArray = None,
        layout: Layout = "as_input",
        tf32: bool = False,
        device: DeviceLike = None,
    ) -> AnyArray:
        """`activation(torch.nn.functional.{name}(...) + residual)`."""
        options = _options(stride, padding, dilation, groups, output_padding, tf32, activation, layout)
        return _convolve(name, dims, options, device, input, weight, bias, residual)

    @named(f"{name}_backward")
    def backward(
        grad: AnyArray,
        input: AnyArray,
        weight: AnyArray,
        stride: Integers = 1,
        padding: Padding = 0,
        output_padding: Integers = 0,
        groups: int = 1,
        dilation: Integers = 1,
        *,
        output_mask: Sequence[bool] = (True, True, True),
        tf32: bool = False,
        device: DeviceLike = None,
    ) -> Gradients:
        """The gradients of the input, the weight and the bias of `{name}`, or None where `output_mask` is false."""
        options = _options(stride, padding, dilation, groups, output_padding, tf32)
        return _gradients(name, dims, options, output_mask, device, grad, input, weight)

    return forward, backward


conv1d, conv1d_backward = _conv(1)
conv2d, conv2d_backward = _conv(2)
conv3d, conv3d_backward = _conv(3)
conv_transpose1d, conv_transpose1d_backward = _conv_transpose(1)
conv_transpose2d, conv_transpose2d_backward = _conv_transpose(2)
conv_transpose3d, conv_transpose3d_backward = _conv_transpose(3)


class Convolution:
    """A convolution of any kind, with weights that are packed once on a device. Its input is a batch."""

    def __init__(
        self,
        weight: AnyArray,
        bias: AnyArray = None,
        stride: Integers = 1,
        padding: Padding = 0,
        dilation: Integers = 1,
        groups: int = 1,
        *,
        transposed: bool = False,
        output_padding: Integers = 0,
        activation: ActivationLike = None,
        layout: Layout = "as_input",
        tf32: bool = False,
        device: DeviceLike = None,
    ) -> None:
        if not transposed and any(as_integers(output_padding)):
            raise ValueError("Convolution: only a transposed one has an output padding")
        added = output_padding if transposed else None
        options = _options(stride, padding, dilation, groups, added, tf32, activation, layout)
        call = Call(device, weight, bias)
        taken = call.take(weight), None if bias is None else call.take(bias)
        self._packed = call.run(lambda w, b: native.pack_convolution(w, b, options(w)), *taken)
        self._device = call.stream.device

    def __call__(self, input: AnyArray, *, residual: AnyArray = None) -> AnyArray:
        return invoke(self._packed, self._device, input, residual)


def scaled_dot_product_attention(
    query: AnyArray,
    key: AnyArray,
    value: AnyArray,
    attn_mask: AnyArray = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
    causal_offset: int = 0,
    device: DeviceLike = None,
) -> AnyArray:
    """As PyTorch's, with no dropout. Heads may share keys whatever `enable_gqa` says.

    With `is_causal`, query `i` sees the keys up to `i + causal_offset`.
    """
    if dropout_p != 0:
        raise ValueError(f"scaled_dot_product_attention: there is no dropout, but dropout_p is {dropout_p}")
    options = {"causal": bool(is_causal), "causal_offset": causal_offset, "scale": scale}
    return invoke(native.attention, device, query, key, value, attn_mask, **options)
