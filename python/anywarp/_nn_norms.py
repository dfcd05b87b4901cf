"""Layer, RMS, group, instance and batch norm."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._arguments import Integers, as_count, as_integers
from ._array import AnyArray
from ._call import Call, invoke
from ._device import DeviceLike
from ._nn_call import Gradients, native

#: PyTorch's default for `rms_norm` is the precision of the type that it computes in.
_RMS_EPSILON = {8: float(np.finfo(np.float64).eps), 4: float(np.finfo(np.float32).eps)}


def _over_last_axes(
    name: str, norm: Callable[..., Any], normalized_shape: Integers, eps: float | None
) -> Callable[..., Any]:
    """The operands of the result end in the input, the weight and the bias."""
    shape = tuple(as_integers(normalized_shape))

    def run(*operands: Any) -> Any:
        own = getattr(operands[-3], "shape", ())
        if not shape or own[-len(shape) :] != shape:
            raise ValueError(f"{name}: expected an input whose shape ends in {shape}, but got {own}")
        return norm(*operands, -len(shape), _RMS_EPSILON[max(operands[-3].itemsize, 4)] if eps is None else eps)

    return run


def layer_norm(
    input: AnyArray,
    normalized_shape: Integers,
    weight: AnyArray = None,
    bias: AnyArray = None,
    eps: float = 1e-5,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `torch.nn.functional.layer_norm`."""
    return invoke(_over_last_axes("layer_norm", native.layer_norm, normalized_shape, eps), device, input, weight, bias)


def layer_norm_backward(
    grad: AnyArray,
    input: AnyArray,
    normalized_shape: Integers,
    weight: AnyArray = None,
    bias: AnyArray = None,
    eps: float = 1e-5,
    *,
    device: DeviceLike = None,
) -> Gradients:
    """The gradients of the input, the weight and the bias, from that of `layer_norm(input, ...)`."""
    run = _over_last_axes("layer_norm", native.layer_norm_gradients, normalized_shape, eps)
    return invoke(run, device, grad, input, weight, bias)


def rms_norm(
    input: AnyArray,
    normalized_shape: Integers,
    weight: AnyArray = None,
    eps: float | None = None,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `torch.nn.functional.rms_norm`."""
    return invoke(_over_last_axes("rms_norm", native.rms_norm, normalized_shape, eps), device, input, weight, None)


def rms_norm_backward(
    grad: AnyArray,
    input: AnyArray,
    normalized_shape: Integers,
    weight: AnyArray = None,
    eps: float | None = None,
    *,
    device: DeviceLike = None,
) -> tuple[AnyArray, AnyArray]:
    """The gradients of the input and the weight, from that of `rms_norm(input, ...)`."""
    run = _over_last_axes("rms_norm", native.rms_norm_gradients, normalized_shape, eps)
    return invoke(run, device, grad, input, weight, None)[:2]


def group_norm(
    input: AnyArray,
    num_groups: int,
    weight: AnyArray = None,
    bias: AnyArray = None,
    eps: float = 1e-5,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `torch.nn.functional.group_norm`."""
    groups = as_count("group_norm: num_groups", num_groups)
    return invoke(native.group_norm, device, input, weight, bias, choice=groups, epsilon=eps)


def group_norm_backward(
    grad: AnyArray,
    input: AnyArray,
    num_groups: int,
    weight: AnyArray = None,
    bias: AnyArray = None,
    eps: float = 1e-5,
    *,
    device: DeviceLike = None,
) -> Gradients:
    """The gradients of the input, the weight and the bias, from that of `group_norm(input, ...)`."""
    groups = as_count("group_norm: num_groups", num_groups)
    return invoke(native.group_norm_gradients, device, grad, input, weight, bias, choice=groups, epsilon=eps)


def _require_statistics(name: str, mean: AnyArray, variance: AnyArray, trains: bool) -> None:
    if (mean is None) != (variance is None) or (mean is None and not trains):
        raise ValueError(f"{name}: expected running_mean and running_var{', or neither' if trains else ''}")


def _with_statistics(
    name: str, train: Callable[..., Any] | None, device: DeviceLike, operands: tuple[AnyArray, ...], *numbers: float
) -> AnyArray:
    """The operands are those of `batch_norm`, and the numbers its momentum and eps. `train` writes the statistics."""
    x, mean, variance, weight, bias = operands
    _require_statistics(name, mean, variance, train is not None)
    if train is None:
        return invoke(native.batch_norm, device, *operands, epsilon=numbers[1])
    call = Call(device, *operands)
    running = [] if mean is None else [call.target("running_mean", mean), call.target("running_var", variance)]
    affine = [None if operand is None else call.take(operand) for operand in (weight, bias)]
    result = call.run(train, call.take(x), *(running or (None, None)), *affine, *numbers)
    for operand, written in zip((mean, variance), running):
        call.write_back(operand, written)
    return result


def batch_norm(
    input: AnyArray,
    running_mean: AnyArray,
    running_var: AnyArray,
    weight: AnyArray = None,
    bias: AnyArray = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `torch.nn.functional.batch_norm`. In training, it updates any running statistics in place."""
    operands = input, running_mean, running_var, weight, bias
    train = native.batch_norm_training if training else None
    return _with_statistics("batch_norm", train, device, operands, momentum, eps)


def batch_norm_backward(
    grad: AnyArray,
    input: AnyArray,
    running_mean: AnyArray,
    running_var: AnyArray,
    weight: AnyArray = None,
    bias: AnyArray = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    device: DeviceLike = None,
) -> Gradients:
    """The gradients of the input, the weight and the bias, from that of `batch_norm(input, ...)`."""
    _require_statistics("batch_norm", running_mean, running_var, training)
    running = (None, None) if training else (running_mean, running_var)
    return invoke(native.batch_norm_gradients, device, grad, input, *running, weight, bias, epsilon=eps)


def instance_norm(
    input: AnyArray,
    running_mean: AnyArray = None,
    running_var: AnyArray = None,
    weight: AnyArray = None,
    bias: AnyArray = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    device: DeviceLike = None,
) -> AnyArray:
    """As `torch.nn.functional.instance_norm`. Its backward form is that of `group_norm`, with a group a channel."""
    operands = input, running_mean, running_var, weight, bias
    train = native.instance_norm if use_input_stats else None
    return _with_statistics("instance_norm", train, device, operands, momentum, eps)
