"""Activations, softmax, the norms and linear layers."""

import math

import nn_references as reference
import numpy as np
import pytest
from nn_support import assert_gradients, assert_rounded, normal, wide
from support import assert_same
from test_fusion import ops_of

import anywarp as aw
from anywarp import nn

TYPES = ["f4", "f2", aw.bfloat16]


@pytest.mark.parametrize("dtype", TYPES)
def test_activations_are_rounded_once(device, dtype):
    x = np.r_[np.linspace(-9, 9, 1001), np.nan].astype(dtype)
    on_device = aw.asarray(x)
    results = {name: getattr(nn, name)(on_device) for name in reference.ACTIVATIONS}
    by_tanh = nn.gelu(on_device, approximate="tanh")
    with np.errstate(invalid="ignore"):
        for name, function in reference.ACTIVATIONS.items():
            assert_rounded(results[name], function(wide(x)), dtype, slack=2e-7)
        assert_rounded(by_tanh, reference.gelu_by_tanh(wide(x)), dtype, slack=2e-7)


def test_gelu_of_every_half_is_one_of_its_two_neighbours(device):
    x = np.arange(1 << 16, dtype="u2").view("f2")
    x = x[np.isfinite(x)]
    exact = np.array([v * math.erfc(-v / math.sqrt(2)) / 2 for v in x.tolist()])
    gaps = np.maximum(2.0 ** np.floor(np.log2(np.abs(exact) + 1e-30)), 2**-14) * 2**-10
    assert (np.abs(nn.gelu(x) - exact) < 0.75 * gaps).all()
    assert nn.gelu(np.array([np.inf, -np.inf], "f2")).tolist() == [np.inf, 0]


def test_the_parameters_of_activations(device):
    x = np.array([-2, 0.25, 3], "f4")
    assert_same(nn.leaky_relu(x, 0.5), np.array([-1, 0.25, 3], "f4"))
    assert_same(nn.hardtanh(x, -0.5, 2), np.array([-0.5, 0.25, 2], "f4"))
    assert_rounded(nn.elu(x, 3), np.array([3 * math.expm1(-2), 0.25, 3]), "f4")
    assert_same(nn.activate(x, nn.Activation("hardsigmoid", 0.5, 0.25)), np.array([0, 0.375, 1], "f4"))


def test_the_gradients_of_activations(device):
    x = 4 * normal(200)
    for name in reference.ACTIVATIONS if device.info.api == "cpu" else ["gelu", "mish", "hardswish"]:
        assert_gradients(getattr(nn, name), getattr(nn, f"{name}_backward"), x)
    assert_gradients(lambda x: nn.gelu(x, "tanh"), lambda g, x: nn.gelu_backward(g, x, "tanh"), x)
    assert_gradients(lambda x: nn.elu(x, 0.3), lambda g, x: nn.elu_backward(g, x, 0.3), x)


def test_the_slopes_at_corners_are_pytorchs(cpu):
    x, ones = np.array([-3, 0, 3, 6], "f4"), np.ones(4, "f4")
    assert nn.relu_backward(ones * np.inf, x).tolist() == [0, 0, np.inf, np.inf]
    assert nn.relu6_backward(ones, x).tolist() == [0, 0, 1, 0]
    assert nn.hardswish_backward(ones, x).tolist() == [0, 0.5, 1, 1]
    assert nn.hardsigmoid_backward(6 * ones, x).tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(("dtype", "axis"), list(zip(TYPES, [0, -1, 1])))
def test_softmax(device, dtype, axis):
    x = (1000 + 8 * normal(3, 70, 136)).astype(dtype)
    x[1, 2, 3] = -np.inf
    expected = reference.log_softmax(wide(x), axis)
    assert_rounded(nn.softmax(x, axis), np.exp(expected), dtype)
    assert_rounded(nn.log_softmax(x, axis), expected, dtype)


def test_softmax_of_lines_that_have_no_finite_maximum(device):
    x = np.array([[-np.inf, -np.inf], [np.inf, 0], [np.nan, 0], [-np.inf, 5]], "f4")
    assert_same(nn.softmax(x), np.array([[np.nan] * 2] * 3 + [[0, 1]], "f4"))


def test_the_logarithm_of_a_probability_near_one(device):
    y = nn.log_softmax(np.array([[0, -30, -30], [4, 4, -np.inf]], "f4"))
    np.testing.assert_allclose(y[:, 0], [-2 * math.exp(-30), -math.log(2)], rtol=1e-5)


def test_the_gradients_of_softmax(device):
    x = normal(5, 9, 4)
    assert_gradients(lambda x: nn.softmax(x, 1), lambda g, x: nn.softmax_backward(g, nn.softmax(x, 1), 1), x)
    assert_gradients(nn.log_softmax, lambda g, x: nn.log_softmax_backward(g, nn.log_softmax(x)), x)


@pytest.mark.parametrize("dtype", TYPES)
def test_layer_and_rms_norm(device, dtype):
    x, weight, bias = (300 + normal(70, 3, 40)).astype(dtype), normal(3, 40, dtype=dtype), normal(3, 40, dtype="f4")
    expected = reference.standardised(wide(x), (1, 2)) * wide(weight) + bias
    assert_rounded(nn.layer_norm(x, (3, 40), weight, bias), expected, dtype, slack=1e-4)
    expected = wide(x) / np.sqrt((wide(x) ** 2).mean(-1, keepdims=True) + 9e3)
    assert_rounded(nn.rms_norm(x, 40, eps=9e3), expected, dtype)


@pytest.mark.parametrize(("dtype", "is_channels_last"), [("f4", False), ("f2", True)])
def test_norms_of_channels(device, dtype, is_channels_last):
    host, (weight, bias, mean, variance) = normal(3, 16, 5, 7, dtype=dtype), np.abs(normal(4, 16, dtype="f4"))
    x, given = nn.channels_last(host) if is_channels_last else aw.asarray(host), wide(host)

    def check(actual, standard):
        assert nn.is_channels_last(actual) == is_channels_last
        assert_rounded(actual, standard * weight[:, None, None] + bias[:, None, None], dtype)

    check(nn.group_norm(x, 4, weight, bias), reference.standardised(given.reshape(3, 4, -1), 2).reshape(x.shape))
    check(nn.instance_norm(x, weight=weight, bias=bias), reference.standardised(given, (2, 3)))
    check(nn.batch_norm(x, None, None, weight, bias, True), reference.standardised(given, (0, 2, 3)))
    fixed = (given - mean[:, None, None]) / np.sqrt(wide(variance)[:, None, None] + 1e-5)
    check(nn.batch_norm(x, mean, variance, weight, bias), fixed)


def test_training_moves_the_running_statistics(device):
    x = normal(4, 3, 10, dtype="f4")
    mean, variance = np.ones(3, "f4"), aw.full(3, 2, "f4")
    nn.batch_norm(x, mean, variance, training=True, momentum=0.25)
    assert_rounded(mean, 0.75 + wide(x).mean((0, 2)) / 4, "f4")
    assert_rounded(variance, 1.5 + wide(x).var((0, 2), ddof=1) / 4, "f4")
    nn.instance_norm(x, mean, variance, momentum=1)
    assert_rounded(variance, wide(x).var(2, ddof=1).mean(0), "f4")


STATISTICS = normal(6), 1 + normal(6) ** 2
NORMS = {
    "layer_norm": lambda w, b: ((6, 6), w, b),
    "group_norm": lambda w, b: (2, w, b),
    "batch_norm": lambda w, b: (*STATISTICS, w, b),
    "batch_norm in training": lambda w, b: (None, None, w, b, True),
    "rms_norm": lambda w: (6, w),
}


@pytest.mark.parametrize("name", NORMS)
def test_the_gradients_of_norms(device, name):
    forward, backward = getattr(nn, name.split()[0]), getattr(nn, f"{name.split()[0]}_backward")
    parameters = normal(2, 6, 6) if name == "layer_norm" else normal(1 if name == "rms_norm" else 2, 6)
    assert_gradients(
        lambda x, *rest: forward(x, *NORMS[name](*rest)),
        lambda g, x, *rest: backward(g, x, *NORMS[name](*rest)),
        normal(4, 6, 6),
        *parameters,
    )


@pytest.mark.parametrize("shape", [(64, 4096), (256, 768), (30, 768)], ids=str)
def test_softmax_and_norms_of_rows_are_one_op(device, shape):
    x, residual, weight = (aw.asarray(normal(*part, dtype="f2")) for part in (shape, shape, shape[1:]))
    aw.synchronize()
    assert len(ops_of(lambda: nn.softmax(x))) == 1
    assert len(ops_of(lambda: (total := x + residual, nn.layer_norm(total, shape[1], weight, weight)))) == 1


@pytest.mark.parametrize("dtype", TYPES)
def test_linear(device, dtype):
    x, weight, bias, residual = (normal(*shape, dtype=dtype) for shape in [(2, 9, 37), (21, 37), (21,), (9, 1)])
    sums = wide(x) @ wide(weight).T + wide(bias)
    leaky = nn.Activation("leaky_relu", 0.25)
    assert_rounded(nn.linear(x, weight, bias, activation=leaky), np.where(sums > 0, sums, sums / 4), dtype)
    given = aw.asarray(weight)
    layer = nn.Linear(given, bias, activation="gelu")
    given[...] = 0
    assert_rounded(layer(x), reference.ACTIVATIONS["gelu"](sums), dtype)
    expected = reference.ACTIVATIONS["gelu"](sums + wide(residual))
    assert_rounded(layer(x, residual=residual), expected, dtype, slack=max(aw.finfo(dtype).eps, 2e-6))


@pytest.mark.parametrize("rows", [1, 3, 70])
def test_int8_weights_have_a_scale_for_each_output(device, rows):
    levels = np.random.default_rng(1).integers(-127, 128, (64, 200))
    levels[:, 0], levels[5] = 127, 0
    weight = (levels * 2.0 ** -(3 + np.arange(64) % 12)[:, None]).astype("f2")
    x, bias = normal(rows, 200, dtype="f2"), normal(64, dtype="f2")
    layer = nn.Linear(weight, bias, activation="relu", format="int8")
    assert_rounded(layer(x), np.maximum(wide(x) @ wide(weight).T + bias, 0), "f2")
    assert layer.nbytes < 0.55 * weight.nbytes


def test_int8_weights_of_several_panels(cpu):
    x, weight, bias = normal(5, 8192, dtype="f4"), normal(600, 8192, dtype="f4"), 100 * normal(600, dtype="f4")
    assert_rounded(nn.Linear(weight, bias, format="int8")(x), wide(x) @ wide(weight).T + bias, "f4", slack=0.01)


def test_fp8_weights(device):
    x, weight, bias = normal(7, 300, dtype="f2"), normal(150, 300, dtype="f2"), 20 * normal(150, dtype="f2")
    layer = nn.Linear(weight, bias, format="fp8")
    rounded = (wide(aw.dequantise(aw.quantise(*given), "f4")) for given in [(x, "row"), (weight, "square")])
    assert_rounded(layer(x), next(rounded) @ next(rounded).T + bias, "f2", slack=1e-3)
    assert layer.nbytes < 0.55 * weight.nbytes


def test_the_gradients_of_linear(device):
    assert_gradients(
        nn.linear, lambda g, x, w, b: nn.linear_backward(g, x, w), normal(2, 5, 7), normal(6, 7), normal(6)
    )


def test_empty_arrays(cpu):
    for shape in (0, 4, 3), (2, 4, 0):
        x = np.empty(shape, "f4")
        results = nn.softmax(x), nn.gelu(x), nn.layer_norm(x, shape[1:]), nn.group_norm(x, 2)
        assert [result.shape for result in results] == [shape] * 4
    assert nn.Linear(np.empty((2, 0)), [1.0, 2.0], format="int8")(np.empty((1, 0))).tolist() == [[1, 2]]
    assert nn.layer_norm_backward(np.empty((0, 2)), np.empty((0, 2)), 2)[1].tolist() == [0, 0]


X = np.ones((2, 4, 3), "f4")
REFUSED = {
    "relu: expected the input to hold floats, but got int32": lambda: nn.relu(X.astype("i4")),
    "activations relu6, .* but got 'swish'": lambda: nn.activate(X, "swish"),
    "a name, an Activation or None": lambda: nn.linear(X, X[0], activation=nn.relu),
    "'none' or 'tanh'": lambda: nn.gelu(X, "fast"),
    r"the gradient to have the shape \(2, 4, 3\)": lambda: nn.relu_backward(X[0], X),
    "axis 3 is out of bounds": lambda: nn.softmax(X, 3),
    r"shape ends in \(4,\)": lambda: nn.layer_norm(X, 4),
    "the weight to broadcast": lambda: nn.layer_norm(X, 3, np.ones(4)),
    "an epsilon of zero or more": lambda: nn.layer_norm(X, 3, eps=-1),
    "divides the 4 channels, but got 3": lambda: nn.group_norm(X, 3),
    "divides the 4 channels, but got 0": lambda: nn.group_norm(X, 0),
    "expected running_mean and running_var": lambda: nn.batch_norm(X, None, None),
    r"the running variance to have the shape \(4\)": lambda: nn.batch_norm(X, np.ones(4), np.ones(3)),
    "more than one element": lambda: nn.batch_norm(X[:1, :, :1], None, None, training=True),
    "running_mean is read-only": lambda: nn.batch_norm(X, np.broadcast_to(1.0, 4), np.ones(4), training=True),
    r"the input to have the shape \(..., 4\)": lambda: nn.linear(X, X[0].T),
    "the input to hold float64": lambda: nn.linear(X, np.ones((2, 3))),
    "the residual to broadcast": lambda: nn.linear(X, X[0], residual=X),
    "format: expected one of": lambda: nn.Linear(X[0], format="int4"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_arguments(cpu, message):
    with pytest.raises((TypeError, ValueError), match=message):
        REFUSED[message]()
