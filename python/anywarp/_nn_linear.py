"""Fully connected layers."""

from typing import Any, Literal

from ._array import AnyArray
from ._call import Call, invoke
from ._device import DeviceLike
from ._nn_activations import ActivationLike, as_activation
from ._nn_call import Gradients, native
from ._options import option_named


def _options(activation: ActivationLike, format: str, tf32: bool) -> Any:
    kept_as = option_named(native.WeightFormat, format, "Linear: format")
    return native.LinearOptions(as_activation(activation), kept_as, bool(tf32))


def linear(
    input: AnyArray,
    weight: AnyArray,
    bias: AnyArray = None,
    *,
    activation: ActivationLike = None,
    residual: AnyArray = None,
    tf32: bool = False,
    device: DeviceLike = None,
) -> AnyArray:
    """`activation(input @ weight.T + bias + residual)`, as `torch.nn.functional.linear` but for the keywords."""
    return invoke(native.linear, device, input, weight, bias, residual, options=_options(activation, "plain", tf32))


def linear_backward(grad: AnyArray, input: AnyArray, weight: AnyArray, *, device: DeviceLike = None) -> Gradients:
    """The gradients of the input, the weight and the bias, from that of `linear(input, weight, bias)`."""
    return invoke(native.linear_gradients, device, grad, input, weight)


class Linear:
    """`linear` with weights that are packed once on a device, in their own type or as 8-bit numbers with scales."""

    def __init__(
        self,
        weight: AnyArray,
        bias: AnyArray = None,
        *,
        activation: ActivationLike = None,
        format: Literal["plain", "fp8", "int8"] = "plain",
        tf32: bool = False,
        device: DeviceLike = None,
    ) -> None:
        call = Call(device, weight, bias)
        taken = call.take(weight), None if bias is None else call.take(bias)
        self._packed = call.run(native.pack_linear, *taken, _options(activation, format, tf32))
        self._device = call.stream.device

    @property
    def nbytes(self) -> int:
        """Of the device's memory that it holds."""
        return self._packed.nbytes

    def __call__(self, input: AnyArray, *, residual: AnyArray = None) -> AnyArray:
        return invoke(self._packed, self._device, input, residual)
