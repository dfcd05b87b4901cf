"""Activations and softmax."""

from typing import Any, Literal, NamedTuple, TypeAlias

from ._array import AnyArray
from ._call import call_native, invoke
from ._device import DeviceLike
from ._nn_call import named, native

Approximation: TypeAlias = Literal["none", "tanh"]


class Activation(NamedTuple):
    """An activation with other parameters than its usual ones, as in `Activation("leaky_relu", 0.2)`."""

    name: str
    alpha: float | None = None
    beta: float | None = None


ActivationLike: TypeAlias = str | Activation | None


def as_activation(given: ActivationLike) -> Any:
    if not isinstance(given, str | Activation | None):
        raise TypeError(f"activation: expected a name, an Activation or None, but got {given!r}")
    parts = given if isinstance(given, Activation) else ("identity" if given is None else given,)
    return call_native(native.Activation, *parts)


def activate(input: AnyArray, activation: ActivationLike, *, device: DeviceLike = None) -> AnyArray:
    """Applies what a layer takes as `activation=`."""
    return invoke(native.activate, device, input, activation=as_activation(activation))


def activate_backward(
    grad: AnyArray, input: AnyArray, activation: ActivationLike, *, device: DeviceLike = None
) -> AnyArray:
    """The gradient of `input`, from that of `activate(input, activation)`."""
    return invoke(native.activation_gradient, device, grad, input, activation=as_activation(activation))


def _with_no_parameters(name: str) -> tuple[Any, Any]:
    @named(name)
    def forward(input: AnyArray, *, device: DeviceLike = None) -> AnyArray:
        """As `torch.nn.functional.{name}`."""
        return activate(input, name, device=device)

    @named(f"{name}_backward")
    def backward(grad: AnyArray, input: AnyArray, *, device: DeviceLike = None) -> AnyArray:
        """The gradient of `input`, from that of `{name}(input)`."""
        return activate_backward(grad, input, name, device=device)

    return forward, backward


relu, relu_backward = _with_no_parameters("relu")
relu6, relu6_backward = _with_no_parameters("relu6")
silu, silu_backward = _with_no_parameters("silu")
sigmoid, sigmoid_backward = _with_no_parameters("sigmoid")
tanh, tanh_backward = _with_no_parameters("tanh")
hardswish, hardswish_backward = _with_no_parameters("hardswish")
hardsigmoid, hardsigmoid_backward = _with_no_parameters("hardsigmoid")
softplus, softplus_backward = _with_no_parameters("softplus")
mish, mish_backward = _with_no_parameters("mish")


def leaky_relu(input: AnyArray, negative_slope: float = 0.01, *, device: DeviceLike = None) -> AnyArray:
    """As `torch.nn.functional.leaky_relu`."""
    return activate(input, Activation("leaky_relu", negative_slope), device=device)


def leaky_relu_backward(
    grad: AnyArray, input: AnyArray, negative_slope: float = 0.01, *, device: DeviceLike = None
) -> AnyArray:
    """The gradient of `input`, from that of `leaky_relu(input)`."""
    return activate_backward(grad, input, Activation("leaky_relu", negative_slope), device=device)


def hardtanh(input: AnyArray, min_val: float = -1.0, max_val: float = 1.0, *, device: DeviceLike = None) -> AnyArray:
    """As `torch.nn.functional.hardtanh`."""
    return activate(input, Activation("clip", min_val, max_val), device=device)


def hardtanh_backward(
    grad: AnyArray, input: AnyArray, min_val: float = -1.0, max_val: float = 1.0, *, device: DeviceLike = None
) -> AnyArray:
    """The gradient of `input`, from that of `hardtanh(input)`."""
    return activate_backward(grad, input, Activation("clip", min_val, max_val), device=device)


def elu(input: AnyArray, alpha: float = 1.0, *, device: DeviceLike = None) -> AnyArray:
    """As `torch.nn.functional.elu`."""
    return activate(input, Activation("elu", alpha), device=device)


def elu_backward(grad: AnyArray, input: AnyArray, alpha: float = 1.0, *, device: DeviceLike = None) -> AnyArray:
    """The gradient of `input`, from that of `elu(input)`."""
    return activate_backward(grad, input, Activation("elu", alpha), device=device)


def _gelu_named(approximate: Approximation) -> str:
    if approximate not in ("none", "tanh"):
        raise ValueError(f"gelu: approximate: expected 'none' or 'tanh', but got {approximate!r}")
    return "gelu" if approximate == "none" else "gelu_tanh"


def gelu(input: AnyArray, approximate: Approximation = "none", *, device: DeviceLike = None) -> AnyArray:
    """As `torch.nn.functional.gelu`."""
    return activate(input, _gelu_named(approximate), device=device)


def gelu_backward(
    grad: AnyArray, input: AnyArray, approximate: Approximation = "none", *, device: DeviceLike = None
) -> AnyArray:
    """The gradient of `input`, from that of `gelu(input)`."""
    return activate_backward(grad, input, _gelu_named(approximate), device=device)


def softmax(input: AnyArray, dim: int = -1, *, device: DeviceLike = None) -> AnyArray:
    """As `torch.nn.functional.softmax`."""
    return invoke(native.softmax, device, input, axis=dim)


def softmax_backward(grad: AnyArray, output: AnyArray, dim: int = -1, *, device: DeviceLike = None) -> AnyArray:
    """The gradient of the input of `softmax`, from its output and the gradient of that."""
    return invoke(native.softmax_gradient, device, grad, output, axis=dim)


def log_softmax(input: AnyArray, dim: int = -1, *, device: DeviceLike = None) -> AnyArray:
    """As `torch.nn.functional.log_softmax`."""
    return invoke(native.log_softmax, device, input, axis=dim)


def log_softmax_backward(grad: AnyArray, output: AnyArray, dim: int = -1, *, device: DeviceLike = None) -> AnyArray:
    """The gradient of the input of `log_softmax`, from its output and the gradient of that."""
    return invoke(native.log_softmax_gradient, device, grad, output, axis=dim)
