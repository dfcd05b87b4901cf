"""Pooling, interpolation, and the layouts of their results."""

import nn_references as reference
import numpy as np
import pytest
from nn_support import assert_gradients, assert_rounded, normal, wide
from support import assert_same
from test_fusion import ops_of

import anywarp as aw
from anywarp import nn

#: The shape, the type, and for each axis the window's size, its stride, the padding and the dilation.
POOLS = {
    "ResNet's": ((2, 16, 12, 11), "f2", [(3, 2, 1, 1)] * 2),
    "dilated": ((1, 6, 13, 14), "f4", [(3, 3, 1, 2), (2, 4, 0, 6)]),
    "long": ((2, 3, 1100), "f4", [(40, 1, 7, 1)]),
    "volume": ((2, 4, 5, 6, 7), aw.bfloat16, [(2, 2, 0, 1), (3, 1, 1, 1), (2, 3, 1, 1)]),
}


def in_both_layouts(host):
    return [(aw.asarray(host), False), (nn.channels_last(host), True)]


@pytest.mark.parametrize(("name", "ceil_mode"), list(zip(POOLS, [False, True, False, True])))
def test_sliding_windows(device, name, ceil_mode):
    shape, dtype, axes = POOLS[name]
    host = (3 * normal(*shape)).round().astype(dtype)  # Many maxima are tied.
    size, stride, padding, dilation = zip(*axes)
    max_pool, avg_pool = (getattr(nn, f"{kind}_pool{len(axes)}d") for kind in ("max", "avg"))

    def expected(taken, count_include_pad=True):
        windows = [reference.sliding_windows(n, *axis[:taken], ceil_mode=ceil_mode) for n, axis in zip(shape[2:], axes)]
        return reference.pool(wide(host), windows, count_include_pad)

    maxima, indices, _ = expected(4)
    for x, is_last in in_both_layouts(host):
        alone = max_pool(x, size, stride, padding, dilation, ceil_mode)
        assert_same(alone, maxima.astype(dtype))
        assert_same(max_pool(x, size, stride, padding, dilation, ceil_mode, True), (maxima.astype(dtype), indices))
        means = avg_pool(x, size, stride, padding, ceil_mode, count_include_pad=is_last)
        assert_rounded(means, expected(3, is_last)[2], dtype)
        assert nn.is_channels_last(alone) == nn.is_channels_last(means) == is_last


@pytest.mark.parametrize("size", [(3, 5), (1, 1), (11, None)], ids=str)
def test_adaptive_windows(device, size):
    host = normal(2, 8, 7, 13, dtype="f4")
    windows = [reference.adaptive_windows(length, count or length) for length, count in zip((7, 13), size)]
    maxima, indices, means = reference.pool(wide(host), windows)
    x = nn.channels_last(host)
    assert_same(nn.adaptive_max_pool2d(x, size), maxima.astype("f4"))
    assert_same(nn.adaptive_max_pool2d(x, size, return_indices=True)[1], indices)
    assert_rounded(nn.adaptive_avg_pool2d(x, size), means, "f4")


def test_maxima_of_special_values_and_of_integers(device):
    x = np.array([[1, np.nan, -np.inf, -np.inf, -5, -7]], "f4")
    assert_same(
        nn.max_pool1d(x, 2, return_indices=True), (np.array([[np.nan, -np.inf, -5]], "f4"), np.array([[1, 2, 4]]))
    )
    assert_same(nn.max_pool1d(np.array([[-128, -3, -9]], "i1"), 2, padding=1), np.array([[-128, -3]], "i1"))
    assert nn.max_pool1d(x[:, :1], 2, 1, 1, 2).tolist() == [[-np.inf]]
    assert nn.avg_pool1d(x[:, 4:], 2, divisor_override=3).tolist() == [[-4]]


def test_views_with_any_strides(device):
    host = normal(2, 9, 8, 17, dtype="f2")
    for view in (lambda x: x[:, ::-1, 1:, 1:].transpose(0, 3, 1, 2)), (lambda x: x[..., ::-2]):
        windows = [reference.sliding_windows(length, 2, 2, 0) for length in view(host).shape[2:]]
        assert_same(nn.max_pool2d(view(aw.asarray(host)), 2), reference.pool(view(host), windows)[0].astype("f2"))


def test_padded_pooling_is_one_op(device):
    x = nn.channels_last(normal(2, 16, 12, 12, dtype="f2"))
    aw.synchronize()
    assert ops_of(lambda: nn.max_pool2d(x, 3, 2, 1)) == ["max_pool"]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("max_pool2d", (3, 2, 1)),
        ("max_pool2d", ((3, 2), (2, 4), (1, 0), (3, 6), True)),
        ("avg_pool2d", ((3, 2), (2, 3), 1, True, False)),
        ("avg_pool2d", (7, 1, 2, False, True, 5)),
    ],
    ids=str,
)
def test_the_gradients_of_sliding_windows(device, name, arguments):
    forward, backward = getattr(nn, name), getattr(nn, f"{name}_backward")
    x = normal(2, 4, 12, 13)
    assert_gradients(lambda x: forward(x, *arguments), lambda g, x: backward(g, x, *arguments), x)
    grad = normal(*forward(x, *arguments).shape)
    last = backward(nn.channels_last(grad), nn.channels_last(x), *arguments)
    assert nn.is_channels_last(last)
    assert_same(last, backward(grad, x, *arguments))


def test_the_gradients_of_adaptive_windows(device):
    x = normal(3, 7, 5)
    assert_gradients(lambda x: nn.adaptive_avg_pool2d(x, (3, 8)), nn.adaptive_avg_pool2d_backward, x)
    assert_gradients(lambda x: nn.adaptive_max_pool2d(x, (3, 8)), nn.adaptive_max_pool2d_backward, x)


INTERPOLATIONS = [
    {"mode": "nearest"},
    {"mode": "nearest-exact"},
    {"mode": "bilinear"},
    {"mode": "bilinear", "antialias": True},
    {"mode": "bicubic", "align_corners": True},
    {"mode": "bicubic", "antialias": True},
]


@pytest.mark.parametrize("options", INTERPOLATIONS, ids=lambda options: " ".join([options["mode"], *options][::2]))
def test_interpolation(device, options):
    host, size = normal(2, 8, 6, 45, dtype="f2"), (15, 10)
    for x, is_last in in_both_layouts(host):
        y = nn.interpolate(x, size, **options)
        assert_rounded(y, reference.interpolate(wide(host), size, **options), "f2")
        assert nn.is_channels_last(y) == is_last
    assert_gradients(
        lambda x: nn.interpolate(x, size, **options),
        lambda g, x: nn.interpolate_backward(g, x, size, **options),
        wide(host[:1, :2]),
    )


def test_a_scale_factor_places_the_samples_unless_it_is_recomputed(cpu):
    x = np.arange(5.0)[None, None]
    assert nn.interpolate(x, scale_factor=0.5, mode="linear").tolist() == [[[0.5, 2.5]]]
    assert nn.interpolate(x, scale_factor=0.5, mode="linear", recompute_scale_factor=True).tolist() == [[[0.75, 3.25]]]
    assert nn.interpolate(x, 2, mode="area").tolist() == [[[1, 3]]]
    assert nn.interpolate(np.array([[[2**62 + 1]]]), 2).tolist() == [[[2**62 + 1] * 2]]


def test_an_empty_batch(cpu):
    x = np.empty((0, 3, 8, 8), "f4")
    assert nn.max_pool2d(x, 2).shape == nn.interpolate(x, 4).shape == nn.adaptive_avg_pool2d(x, 4).shape == (0, 3, 4, 4)
    assert nn.max_pool2d_backward(x[:, :, :4, :4], x, 2).shape == x.shape


@pytest.mark.parametrize("order", [(0, 2, 3, 1), (3, 2, 1, 0), (1, 0, 2, 3)], ids=str)
def test_results_keep_the_order_of_their_operands_axes(cpu, order):
    def results(module, x, dense):
        joined = module.concatenate([x, x[:, :2]], 1)
        return x + 1, x * dense[0, :, :1, :1], x.astype("f4"), module.where(x > 0, x, 0), joined, x + dense, x.copy()

    dense = normal(2, 3, 4, 5)
    stored, back = dense.transpose(order).copy(), np.argsort(order).tolist()
    actual = results(aw, aw.asarray(stored).transpose(back), aw.asarray(dense))
    expected = results(np, stored.transpose(back), dense)
    assert_same(actual, expected)
    assert [part.strides for part in actual] == [part.strides for part in expected]


def test_images_of_one_row_or_one_sample_stay_channels_last(cpu):
    for shape in (1, 4, 3, 3), (2, 4, 1, 3), (2, 4, 3, 1):
        x = nn.channels_last(normal(*shape))
        assert nn.is_channels_last(nn.interpolate(nn.relu(x), 6)) and nn.is_channels_last(aw.pad(x, 1))


X = np.ones((1, 2, 6, 6), "f4")
REFUSED = {
    "an input with 2 or 3 axes": lambda: nn.max_pool1d(X, 2),
    "one for each of 2 axes, but got 3": lambda: nn.max_pool2d(X, (2, 2, 2)),
    "the stride to be from 1": lambda: nn.max_pool2d(X, 2, 0),
    "the window to be from 1": lambda: nn.avg_pool2d(X, 1 << 40),
    "less padding than the 2 elements": lambda: nn.max_pool2d(X, 2, padding=2),
    "a window spans 7 elements": lambda: nn.max_pool2d(X, 3, dilation=3),
    "the divisor is zero": lambda: nn.avg_pool2d(X, 2, divisor_override=0),
    "to hold floats": lambda: nn.avg_pool2d(X.astype(int), 2),
    "elements along each spatial axis": lambda: nn.adaptive_avg_pool2d(X[..., :0], 1),
    r"the gradient to have the shape \(1, 2, 3, 3\)": lambda: nn.max_pool2d_backward(X, X, 2),
    "either a size or a scale factor": lambda: nn.interpolate(X, 3, 2),
    "the scale factor nan": lambda: nn.interpolate(X, scale_factor=np.nan),
    "at most 16777216 elements": lambda: nn.interpolate(X, (1 << 30, 1)),
    "for the linear and cubic modes": lambda: nn.interpolate(X, 3, align_corners=True),
    "'trilinear' expects an input with 5 axes": lambda: nn.interpolate(X, 3, mode="trilinear"),
    r"\(N, C, spatial...\)": lambda: nn.channels_last(X[0, 0]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_arguments(cpu, message):
    with pytest.raises((TypeError, ValueError), match=message):
        REFUSED[message]()
