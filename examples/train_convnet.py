"""Trains a small convolutional network to tell discs, rings, squares and crosses apart, on images that it draws itself.

The package has no automatic differentiation. Each layer here keeps its input, and `backward` turns the gradient of its
result into those of its input and its parameters.
"""

import argparse

import numpy as np

import anywarp as aw
from anywarp import nn

SIDE, CLASSES, BATCH = 16, 4, 32


def draw(rng: np.random.Generator, count: int) -> tuple[aw.Array, aw.Array]:
    """Noisy images of one figure each, of any size and anywhere, with their classes."""
    labels = rng.integers(0, CLASSES, count)
    radius = rng.uniform(3.5, 6, (count, 1, 1))
    row, column = rng.uniform(radius, SIDE - 1 - radius, (2, count, 1, 1))
    y, x = abs(np.arange(SIDE)[:, None] - row), abs(np.arange(SIDE) - column)
    disc, box = np.hypot(x, y) < radius, np.maximum(x, y) < radius
    figures = np.stack([disc, disc & (np.hypot(x, y) > radius - 2), box, box & (np.minimum(x, y) < 1)])
    images = figures[labels, np.arange(count)] + rng.normal(0, 0.2, (count, SIDE, SIDE))
    return aw.asarray(images[:, None], np.float32), aw.asarray(labels)


class Block:
    """A convolution, a batch norm, ReLU and max pooling."""

    def __init__(self, rng: np.random.Generator, inputs: int, outputs: int) -> None:
        weight = rng.normal(0, (2 / (9 * inputs)) ** 0.5, (outputs, inputs, 3, 3)).astype(np.float32)
        self.parameters = [nn.channels_last(weight), aw.ones(outputs, np.float32), aw.zeros(outputs, np.float32)]
        self.running = aw.zeros(outputs, np.float32), aw.ones(outputs, np.float32)

    def forward(self, x: aw.Array, training: bool) -> aw.Array:
        weight, scale, shift = self.parameters
        self.input = x
        self.sums = nn.conv2d(x, weight, padding="same", layout="channels_last")
        self.normalised = nn.batch_norm(self.sums, *self.running, scale, shift, training)
        self.active = nn.relu(self.normalised)
        return nn.max_pool2d(self.active, 2)

    def backward(self, grad: aw.Array) -> tuple[aw.Array, list[aw.Array]]:
        weight, scale, shift = self.parameters
        grad = nn.relu_backward(nn.max_pool2d_backward(grad, self.active, 2), self.normalised)
        grad, of_scale, of_shift = nn.batch_norm_backward(grad, self.sums, None, None, scale, shift, training=True)
        grad, of_weight, _ = nn.conv2d_backward(grad, self.input, weight, padding="same")
        return grad, [of_weight, of_scale, of_shift]


class Head:
    """The mean of each channel, a linear layer, and the logarithm of each class's probability."""

    def __init__(self, rng: np.random.Generator, inputs: int) -> None:
        weight = rng.normal(0, inputs**-0.5, (CLASSES, inputs))
        self.parameters = [aw.asarray(weight, np.float32), aw.zeros(CLASSES, np.float32)]

    def forward(self, x: aw.Array, training: bool) -> aw.Array:
        self.input = x
        self.means = nn.adaptive_avg_pool2d(x, 1)[:, :, 0, 0]
        self.output = nn.log_softmax(nn.linear(self.means, *self.parameters))
        return self.output

    def backward(self, grad: aw.Array) -> tuple[aw.Array, list[aw.Array]]:
        grad = nn.log_softmax_backward(grad, self.output)
        grad, of_weight, of_bias = nn.linear_backward(grad, self.means, self.parameters[0])
        return nn.adaptive_avg_pool2d_backward(grad[:, :, None, None], self.input), [of_weight, of_bias]


def predict(layers: list[Block | Head], x: aw.Array, training: bool = False) -> aw.Array:
    for layer in layers:
        x = layer.forward(x, training)
    return x


def train(steps: int) -> float:
    """By gradient descent with momentum. It gives the share of new images that the network then gets right."""
    rng = np.random.default_rng(1)
    layers: list[Block | Head] = [Block(rng, 1, 16), Block(rng, 16, 32), Head(rng, 32)]
    velocities = [[0 * parameter for parameter in layer.parameters] for layer in layers]
    for step in range(steps):
        images, labels = draw(rng, BATCH)
        logarithms = predict(layers, images, training=True)
        grad = (labels[:, None] == aw.arange(CLASSES)).astype(np.float32) / -BATCH  # Of the mean cross entropy.
        if step % 25 == 0:
            print(f"step {step:3}: loss {(grad * logarithms).sum():.3f}")
        for layer, own in zip(layers[::-1], velocities[::-1]):
            grad, gradients = layer.backward(grad)
            for parameter, velocity, gradient in zip(layer.parameters, own, gradients):
                velocity[...] = 0.9 * velocity + gradient
                parameter -= 0.1 * (1 - step / steps) * velocity
    images, labels = draw(rng, 16 * BATCH)
    return float((predict(layers, images).argmax(1) == labels).mean(dtype=np.float32))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--steps", type=int, default=150)
    arguments = parser.parse_args()
    with aw.Device(arguments.device) as device:
        print(f"{train(arguments.steps):.1%} of new images are right on {device.info.name}")
