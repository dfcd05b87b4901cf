"""Convolution and attention through Python, and the programs that use `aw.nn`."""

import runpy
from pathlib import Path

import nn_references as reference
import numpy as np
import pytest
from nn_support import assert_gradients, assert_rounded, normal, wide
from support import assert_same
from test_snippets import snippets_of

import anywarp as aw
from anywarp import nn

ROOT = Path(__file__).parents[2]

#: The input's shape, the weights' shape, the stride, the padding, the dilation and the groups.
CONVOLUTIONS = {
    "strided": ((2, 8, 9, 10), (8, 8, 3, 3), (2, 1), (1, 0), (1, 1), 1),
    "dilated groups": ((2, 6, 17), (6, 3, 4), (3,), (2,), (2,), 2),
    "depthwise": ((1, 4, 7, 6), (4, 1, 3, 2), (1, 2), (1, 1), (1, 1), 4),
    "volume": ((1, 3, 4, 5, 4), (3, 3, 2, 3, 1), (1, 2, 2), (1, 0, 0), (1, 1, 1), 1),
}


@pytest.mark.parametrize(("name", "dtype"), list(zip(CONVOLUTIONS, ["f2", "f4", aw.bfloat16, "f4"])))
def test_convolutions_with_epilogues(device, name, dtype):
    shape, weight_shape, stride, padding, dilation, groups = CONVOLUTIONS[name]
    x, weight, bias = (normal(*part, dtype=dtype) for part in (shape, weight_shape, weight_shape[:1]))
    sums = reference.conv(wide(x), wide(weight), stride, padding, padding, dilation, groups)
    sums += wide(bias).reshape(-1, *[1] * len(stride))
    residual = normal(*sums.shape, dtype=dtype, seed=1)
    conv = getattr(nn, f"conv{len(stride)}d")
    assert_rounded(conv(x, weight, bias, stride, padding, dilation, groups), sums, dtype)
    layer = nn.Convolution(weight, bias, stride, padding, dilation, groups, activation="silu")
    y = layer(nn.channels_last(x), residual=residual)
    assert nn.is_channels_last(y)
    assert_rounded(y, reference.ACTIVATIONS["silu"](sums + wide(residual)), dtype)


def test_padding_by_name_and_an_input_with_no_batch(device):
    x, weight = normal(1, 3, 6, 7, dtype="f4"), normal(3, 3, 4, 3, dtype="f4")
    same = reference.conv(wide(x), wide(weight), (1, 1), (1, 2), (2, 2), (1, 2))
    assert_rounded(nn.conv2d(x[0], weight, padding="same", dilation=(1, 2)), same[0], "f4")
    assert nn.conv2d(x, weight, padding="valid").shape == (1, 3, 3, 5)
    larger = reference.conv_transpose(wide(x), wide(weight), (1, 4), (1, 0), (2, -1), (1, 1))
    assert_rounded(nn.conv_transpose2d(x, weight, stride=(1, 4), padding="same"), larger, "f4")
    assert larger.shape == (1, 3, 6, 28)


def test_transposed_convolution(device):
    x, weight, bias = normal(2, 4, 9, dtype="f4"), normal(4, 3, 5, dtype="f4"), normal(6, dtype="f4")
    expected = reference.conv_transpose(wide(x), wide(weight), (3,), (2,), (1,), (2,), 2) + bias[:, None]
    assert_rounded(nn.conv_transpose1d(x, weight, bias, 3, 2, 1, 2, 2), expected, "f4")
    layer = nn.Convolution(weight, bias, 3, 2, 2, 2, transposed=True, output_padding=1, activation="relu")
    assert_rounded(layer(x), np.maximum(expected, 0), "f4")


@pytest.mark.parametrize("name", CONVOLUTIONS)
@pytest.mark.parametrize("kind", ["conv", "conv_transpose"])
def test_the_gradients_of_convolutions(device, kind, name):
    shape, weight_shape, *numbers = CONVOLUTIONS[name]
    options = dict(zip(["stride", "padding", "dilation", "groups"], numbers))
    forward, backward = (getattr(nn, f"{kind}{len(shape) - 2}d{suffix}") for suffix in ("", "_backward"))
    assert_gradients(
        lambda x, weight, bias: forward(x, weight, bias, **options),
        lambda grad, x, weight, bias: backward(grad, x, weight, **options),
        normal(*shape),
        normal(*weight_shape),
        normal(shape[1]),
    )


def test_gradients_that_are_not_wanted(cpu):
    x, weight, grad = normal(2, 5), normal(3, 2, 2), normal(3, 4)
    of_input, of_weight, _ = nn.conv1d_backward(grad, x, weight)
    assert (of_input.shape, of_weight.shape) == (x.shape, weight.shape)
    masked = nn.conv1d_backward(grad, x, weight, output_mask=(False, True, False))
    assert masked[0] is masked[2] is None
    assert_same(masked[1], of_weight)


def test_attention(device):
    query, (key, value) = normal(2, 4, 5, 16, dtype="f4"), normal(2, 2, 2, 9, 16, dtype="f4")
    operands, attend = (wide(query), wide(key), wide(value)), nn.scaled_dot_product_attention
    bias, seen = normal(4, 1, 9, dtype="f4"), np.tri(5, 9, 4, bool)
    assert_rounded(attend(query, key, value, bias, scale=0.5), reference.attention(*operands, bias, 0.5), "f4")
    causal = reference.attention(*operands, np.where(seen, 0, -np.inf))
    assert_rounded(attend(query, key, value, seen, enable_gqa=True), causal, "f4")
    assert_rounded(attend(query, key, value, is_causal=True, causal_offset=4), causal, "f4")


X, WEIGHT = np.ones((1, 2, 6, 6), "f4"), np.ones((2, 2, 3, 3), "f4")
REFUSED = {
    "conv1d: expected an input with 2 or 3 axes": lambda: nn.conv1d(X, WEIGHT),
    "expected integers, 'same' or 'valid'": lambda: nn.conv2d(X, WEIGHT, padding="full"),
    "expected a stride of 1": lambda: nn.conv2d(X, WEIGHT, stride=2, padding="same"),
    "expected no output padding": lambda: nn.conv_transpose2d(X, WEIGHT, None, 2, "same", 1),
    "groups: expected a count": lambda: nn.conv2d(X, WEIGHT, groups=-1),
    "layout: expected one of": lambda: nn.conv2d(X, WEIGHT, layout="nhwc"),
    "only a transposed one": lambda: nn.Convolution(WEIGHT, output_padding=1),
    "there is no dropout": lambda: nn.scaled_dot_product_attention(X, X, X, dropout_p=0.1),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_arguments(cpu, message):
    with pytest.raises((TypeError, ValueError), match=message):
        REFUSED[message]()


def test_the_example_learns(cpu):
    assert runpy.run_path(str(ROOT / "examples/train_convnet.py"))["train"](150) > 0.95


def test_the_snippets_run(cpu):
    names = {}
    for code in snippets_of(ROOT / "docs/nn.md"):
        exec(code, names)  # noqa: S102
    assert nn.is_channels_last(names["pooled"]) and names["of_weight"].shape == names["weight"].shape
