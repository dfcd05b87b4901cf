"""What the tests of `aw.nn` have in common."""

import numpy as np
from support import assert_same

import anywarp as aw


def normal(*shape, dtype="f8", seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(dtype)


def wide(x):
    return np.asarray(x).astype("f8")


def assert_rounded(actual, expected, dtype, slack=2e-6):
    """Each element is the exact one rounded once, give or take `slack` times the largest, which is float's error."""
    actual = np.asarray(actual)
    assert (actual.dtype, actual.shape) == (dtype, expected.shape)
    slack = 1e-13 if actual.dtype == "f8" else slack
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(wide(actual), expected, rtol=0.75 * aw.finfo(dtype).eps, atol=slack * largest)


def assert_gradients(forward, backward, *operands):
    """`backward(grad, *operands)` gives the slopes that central differences of `forward(*operands)` find."""
    step = 1e-6
    grad = normal(*forward(*operands).shape, seed=100)
    gradients = backward(grad, *operands)
    gradients = gradients if isinstance(gradients, tuple) else (gradients,)
    assert [gradient.shape for gradient in gradients] == [operand.shape for operand in operands]
    for number, gradient in enumerate(gradients):
        directions = normal(3, *gradient.shape, seed=200)

        def loss(change, number=number):
            return np.sum(grad * forward(*(x + change if i == number else x for i, x in enumerate(operands))))

        found = [(loss(step * direction) - loss(-step * direction)) / (2 * step) for direction in directions]
        assert_same(np.array([np.sum(gradient * direction) for direction in directions]), np.array(found), 1e-6)
