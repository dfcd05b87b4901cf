"""The layers of neural networks, with the names and the arguments of `torch.nn.functional`.

Each `f_backward` takes the gradient of the result of `f`, and then the arguments of `f` that it depends on.
"""

from ._array import AnyArray, Array
from ._creation import asarray
from ._device import DeviceLike
from ._nn_activations import (
    Activation,
    activate,
    activate_backward,
    elu,
    elu_backward,
    gelu,
    gelu_backward,
    hardsigmoid,
    hardsigmoid_backward,
    hardswish,
    hardswish_backward,
    hardtanh,
    hardtanh_backward,
    leaky_relu,
    leaky_relu_backward,
    log_softmax,
    log_softmax_backward,
    mish,
    mish_backward,
    relu,
    relu6,
    relu6_backward,
    relu_backward,
    sigmoid,
    sigmoid_backward,
    silu,
    silu_backward,
    softmax,
    softmax_backward,
    softplus,
    softplus_backward,
    tanh,
    tanh_backward,
)
from ._nn_call import native as _native
from ._nn_convolution import (
    Convolution,
    conv1d,
    conv1d_backward,
    conv2d,
    conv2d_backward,
    conv3d,
    conv3d_backward,
    conv_transpose1d,
    conv_transpose1d_backward,
    conv_transpose2d,
    conv_transpose2d_backward,
    conv_transpose3d,
    conv_transpose3d_backward,
    scaled_dot_product_attention,
)
from ._nn_linear import Linear, linear, linear_backward
from ._nn_norms import (
    batch_norm,
    batch_norm_backward,
    group_norm,
    group_norm_backward,
    instance_norm,
    layer_norm,
    layer_norm_backward,
    rms_norm,
    rms_norm_backward,
)
from ._nn_pooling import (
    adaptive_avg_pool1d,
    adaptive_avg_pool1d_backward,
    adaptive_avg_pool2d,
    adaptive_avg_pool2d_backward,
    adaptive_avg_pool3d,
    adaptive_avg_pool3d_backward,
    adaptive_max_pool1d,
    adaptive_max_pool1d_backward,
    adaptive_max_pool2d,
    adaptive_max_pool2d_backward,
    adaptive_max_pool3d,
    adaptive_max_pool3d_backward,
    avg_pool1d,
    avg_pool1d_backward,
    avg_pool2d,
    avg_pool2d_backward,
    avg_pool3d,
    avg_pool3d_backward,
    interpolate,
    interpolate_backward,
    max_pool1d,
    max_pool1d_backward,
    max_pool2d,
    max_pool2d_backward,
    max_pool3d,
    max_pool3d_backward,
)

__all__ = [
    "Activation", "Convolution", "Linear", "activate", "activate_backward", "adaptive_avg_pool1d",
    "adaptive_avg_pool1d_backward", "adaptive_avg_pool2d", "adaptive_avg_pool2d_backward", "adaptive_avg_pool3d",
    "adaptive_avg_pool3d_backward", "adaptive_max_pool1d", "adaptive_max_pool1d_backward", "adaptive_max_pool2d",
    "adaptive_max_pool2d_backward", "adaptive_max_pool3d", "adaptive_max_pool3d_backward", "avg_pool1d",
    "avg_pool1d_backward", "avg_pool2d", "avg_pool2d_backward", "avg_pool3d", "avg_pool3d_backward", "batch_norm",
    "batch_norm_backward", "channels_last", "conv1d", "conv1d_backward", "conv2d", "conv2d_backward", "conv3d",
    "conv3d_backward", "conv_transpose1d", "conv_transpose1d_backward", "conv_transpose2d", "conv_transpose2d_backward",
    "conv_transpose3d", "conv_transpose3d_backward", "elu", "elu_backward", "gelu", "gelu_backward", "group_norm",
    "group_norm_backward", "hardsigmoid", "hardsigmoid_backward", "hardswish", "hardswish_backward", "hardtanh",
    "hardtanh_backward", "instance_norm", "interpolate", "interpolate_backward", "is_channels_last", "layer_norm",
    "layer_norm_backward", "leaky_relu", "leaky_relu_backward", "linear", "linear_backward", "log_softmax",
    "log_softmax_backward", "max_pool1d", "max_pool1d_backward", "max_pool2d", "max_pool2d_backward", "max_pool3d",
    "max_pool3d_backward", "mish", "mish_backward", "relu", "relu6", "relu6_backward", "relu_backward", "rms_norm",
    "rms_norm_backward", "scaled_dot_product_attention", "sigmoid", "sigmoid_backward", "silu", "silu_backward",
    "softmax", "softmax_backward", "softplus", "softplus_backward", "tanh", "tanh_backward",
]  # fmt: skip


def channels_last(input: AnyArray, *, device: DeviceLike = None) -> Array:
    """An Array of the same shape (N, C, spatial...), whose channels are neighbours in memory. Layers keep that."""
    return _native.channels_last(asarray(input, device=device))


def is_channels_last(input: Array) -> bool:
    """Whether an Array's elements are contiguous in the order (N, spatial..., C)."""
    if not isinstance(input, Array):
        raise TypeError(f"is_channels_last: expected an Array, but got a {type(input).__name__}")
    return _native.is_channels_last(input)
