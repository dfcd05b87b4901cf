"""The layers of networks by their definitions, in doubles and one element at a time."""

import itertools
import math

import numpy as np

erf = np.vectorize(math.erf)


def logistic(x):
    return np.exp(-np.logaddexp(0, -x))


ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "leaky_relu": lambda x: np.where(x > 0, x, 0.01 * x),
    "hardtanh": lambda x: np.clip(x, -1, 1),
    "elu": lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0))),
    "gelu": lambda x: x * (1 + erf(x / math.sqrt(2))) / 2,
    "silu": lambda x: x * logistic(x),
    "sigmoid": logistic,
    "tanh": np.tanh,
    "hardswish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "hardsigmoid": lambda x: np.clip(x + 3, 0, 6) / 6,
    "softplus": lambda x: np.logaddexp(0, x),
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
}


def gelu_by_tanh(x):
    return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


def log_softmax(x, axis):
    return x - np.logaddexp.reduce(x, axis, keepdims=True)


def standardised(x, axes, eps=1e-5):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def sliding_windows(length, size, stride, padding, dilation=1, ceil_mode=False):
    """The positions of each window along an axis, with those in the padding."""
    count = (math.ceil if ceil_mode else math.floor)((length + 2 * padding - dilation * (size - 1) - 1) / stride) + 1
    starts = [start for start in range(-padding, count * stride - padding, stride) if start < length]
    return [range(start, min(start + size * dilation, length + padding), dilation) for start in starts]


def adaptive_windows(length, count):
    return [range(math.floor(i * length / count), math.ceil((i + 1) * length / count)) for i in range(count)]


def pool(x, windows, count_include_pad=True):
    """The maxima, their indices and the means, over some windows along each spatial axis."""
    shape = (*x.shape[:2], *map(len, windows))
    maxima, indices, means = np.empty(shape), np.empty(shape, np.int64), np.empty(shape)
    for place in np.ndindex(shape[2:]):
        box = list(itertools.product(*(along[i] for along, i in zip(windows, place))))
        inside = [at for at in box if all(0 <= i < length for i, length in zip(at, x.shape[2:]))]
        taps = np.stack([x[..., *at] for at in inside], -1)
        maxima[..., *place] = taps.max(-1)
        indices[..., *place] = np.ravel_multi_index(np.transpose(inside), x.shape[2:])[taps.argmax(-1)]
        means[..., *place] = taps.sum(-1) / len(box if count_include_pad else inside)
    return maxima, indices, means


def interpolation_matrix(length, count, mode, align_corners=False, antialias=False):
    """The weights of PyTorch's interpolate along an axis."""
    step = length / count
    width, a = (max(step, 1), -0.5) if antialias else (1, -0.75)
    matrix = np.zeros((count, length))
    for i in range(count):
        if mode.startswith("nearest"):
            matrix[i, (2 * i + (mode == "nearest-exact")) * length // (2 * count)] = 1
            continue
        centre = i * (length - 1) / (count - 1) if align_corners else (i + 0.5) * step - 0.5
        for tap in range(length) if antialias else range(-3, length + 3):
            t = abs(tap - centre) / width
            cubic = (a + 2) * t**3 - (a + 3) * t**2 + 1 if t < 1 else a * (t**3 - 5 * t**2 + 8 * t - 4) if t < 2 else 0
            matrix[i, min(max(tap, 0), length - 1)] += cubic if mode == "bicubic" else max(1 - t, 0)
    return matrix / matrix.sum(1, keepdims=True)


def interpolate(x, size, **options):
    for axis, count in enumerate(size, 2):
        x = np.moveaxis(np.moveaxis(x, axis, -1) @ interpolation_matrix(x.shape[axis], count, **options).T, -1, axis)
    return x


def conv(x, weight, stride, before, after, dilation, groups=1):
    padded = np.pad(x, [(0, 0), (0, 0), *zip(before, after)])
    spans = [(size - 1) * step + 1 for size, step in zip(weight.shape[2:], dilation)]
    counts = [(length - span) // step + 1 for length, span, step in zip(padded.shape[2:], spans, stride)]
    y = np.empty((len(x), len(weight), *counts))
    channels = weight.shape[1]
    for output, *place in np.ndindex(y.shape[1:]):
        first = output // (len(weight) // groups) * channels
        box = [slice(i * s, i * s + span, d) for i, s, span, d in zip(place, stride, spans, dilation)]
        y[:, output, *place] = (padded[:, first : first + channels, *box] * weight[output]).reshape(len(x), -1).sum(1)
    return y


def conv_transpose(x, weight, stride, before, after, dilation, groups=1):
    """Each element adds its weights to the result. A negative `after` lengthens that."""
    spans = [(size - 1) * step + 1 for size, step in zip(weight.shape[2:], dilation)]
    lengths = [(length - 1) * step + span for length, step, span in zip(x.shape[2:], stride, spans)]
    outputs = weight.shape[1]
    y = np.zeros((len(x), outputs * groups, *(length + max(-cut, 0) for length, cut in zip(lengths, after))))
    for sample, channel, *place in np.ndindex(x.shape):
        first = channel // (len(weight) // groups) * outputs
        box = [slice(i * s, i * s + span, d) for i, s, span, d in zip(place, stride, spans, dilation)]
        y[sample, first : first + outputs, *box] += x[sample, channel, *place] * weight[channel]
    return y[:, :, *(slice(start, length - cut) for start, length, cut in zip(before, lengths, after))]


def attention(query, key, value, bias=0, scale=None):
    key, value = (np.repeat(x, query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scores = query @ key.mT * (scale or query.shape[-1] ** -0.5) + bias
    return np.exp(log_softmax(scores, -1)) @ value
