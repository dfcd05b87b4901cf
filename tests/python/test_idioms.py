"""Lines as people write them give what they give with NumPy."""

import numpy as np
import pytest
from support import assert_same

import anywarp as aw


def through_transpose(m, x):
    m.transpose(x)[0] = -1
    return x


def after_updating_a_draw(m, x):
    first = second = m.random.uniform(1, 1)
    second += 1
    return x + first + {1: 0}[m.random.randint(1, 2)]


ARRAYS = [
    through_transpose,
    after_updating_a_draw,
    lambda m, x: m.clip(x, a_min=1, a_max=3),
    lambda m, x: m.add(x, 0.5, out=m.zeros(x.shape, int), casting="unsafe"),
    lambda m, x: m.multiply(x, 2, out=m.ones_like(x), where=x > 2),
    lambda m, x: m.maximum.outer(x[0], x[1, ::-1] - 3),
    lambda m, x: (x.T.ravel("K"), x.T.flatten("A")),
    lambda m, x: (x.mean(0, where=x != 1), x.sum(1, where=x > 1, initial=10), x[:0].max(0, initial=-1)),
    lambda m, x: x == None,  # noqa: E711
    lambda m, x: m.ediff1d(x**2, to_begin=[7, 8], to_end=9),
    lambda m, x: m.piecewise(x, [x < 1, x > 3], [-1, lambda v: v * v, 100]),
    lambda m, x: x[[1, 0], None, 1:][..., [True, False]],
    lambda m, x: x.reshape(1, 2, 3)[[0, 0], :, [2, 1]],
]
OBJECTS = [
    lambda m, x: [1, 2] * x.astype(int)[0, 2] + x.astype(int)[0, 1] * ["-"],
    lambda m, x: (x.item(1, 2), x.item(4), x[0, 1].is_integer(), {1.0: "one"}[x[0, 1].copy()]),
    lambda m, x: (m.isscalar(x.sum()), m.may_share_memory(x, x[1]), m.may_share_memory(x, x + 1)),
    lambda m, x: (str(x), f"{x.mean():.2f} {x.max()}", str(m.arange(6000).reshape(3, 40, 50) / 7)),
    lambda m, x: [(index, float(value)) for index, value in m.ndenumerate(x)],
]


def operand(module):
    return module.arange(6.0).reshape(2, 3)


@pytest.mark.parametrize("line", ARRAYS)
def test_arrays(cpu, line):
    assert_same(line(aw, operand(aw)), line(np, operand(np)))


@pytest.mark.parametrize("line", OBJECTS)
def test_other_objects(cpu, line):
    assert line(aw, operand(aw)) == line(np, operand(np))


@pytest.mark.parametrize("exponent", [3, 4, -2, -3, 1.5, -0.5, -1.5])
def test_the_usual_powers(cpu, exponent):
    x = np.float32([0, -0.0, np.inf, -np.inf, np.nan, -2, 1e-20, 0.3, 7, 1e27])
    with np.errstate(all="ignore"):
        expected = x**exponent
    ours = np.asarray(aw.asarray(x) ** exponent)
    np.testing.assert_allclose(ours, expected, rtol=4e-7, atol=1e-44)
    assert np.array_equal(np.signbit(ours[:4]), np.signbit(expected[:4]))


@pytest.mark.parametrize(
    "line, words",
    [
        (lambda x: aw.max(x, 0.5), "axis=0.5"),
        (lambda x: aw.random.rand((2, 3)), "sizes and counts are integers"),
        (lambda x: aw.exp(x, axis=0), "exp takes no argument 'axis'"),
    ],
)
def test_a_wrong_argument_is_named(cpu, line, words):
    with pytest.raises(TypeError, match=words):
        line(operand(aw))
