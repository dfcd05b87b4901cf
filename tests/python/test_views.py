"""Views and copies are where NumPy has them."""

import itertools
import operator

import numpy as np
import pytest
from support import assert_same

import anywarp as aw

PARTS = [
    lambda x: x,
    lambda x: x.T,
    lambda x: x[:, :2],
    lambda x: x[..., :4],
    lambda x: x[..., ::2],
    lambda x: x[::-1, ::-1, ::-1],
    lambda x: x[:, 1, 2],
    lambda x: x[1:2, None, :, 3:4],
    lambda x: x.transpose(1, 0, 2),
    lambda x: x[1, 2, 3, ...],
    lambda x: x[1, 2, 3],
]
USES = [
    lambda x: x.ravel(),
    lambda x: np.ravel(x, "F"),
    lambda x: x.flatten(),
    lambda x: x.reshape(-1),
    lambda x: x.reshape(x.shape),
    lambda x: x.reshape(-1, copy=True) if x.ndim else x.reshape(1),
    lambda x: np.reshape(x, (-1, 1), order="F"),
    lambda x: x.reshape(2, -1) if x.size > 1 else x[None],
    lambda x: x.reshape(*x.shape[:-1], -1, 2) if x.ndim and x.shape[-1] % 2 == 0 else x[...],
    lambda x: x[0] if x.ndim else x[()],
    lambda x: x[[0]] if x.ndim else x.T,
    lambda x: next(iter(x)) if x.ndim else x.real,
    lambda x: x[x.ravel().argmin()] if x.ndim and x.ravel().argmin() < len(x) else x,
    lambda x: x.conj(),
    lambda x: x.astype(x.dtype, copy=False),
]


def test_a_write_reaches_the_array_exactly_where_it_does_in_numpy(cpu):
    for part, use in itertools.product(PARTS, USES):
        arrays = [module.arange(96).reshape(4, 4, 6) for module in (aw, np)]
        results = [operator.iadd(use(part(x)), 100) for x in arrays]
        assert_same((arrays[0], results[0]), (arrays[1], results[1]))


def test_an_element_keeps_its_value(device):
    x = aw.arange(4)
    x[0], x[3] = x[3], x[0]
    x[1] += 10
    elements = list(x)
    x[...] = 0
    assert [int(element) for element in elements] == [3, 11, 2, 0]


@pytest.mark.parametrize("value", [lambda x: x[1], aw.sum, aw.argmax, lambda x: x[0] + 1, lambda x: x.take(1)])
def test_augmented_assignment_to_a_value_gives_a_new_one(cpu, value):
    first = second = value(aw.arange(2))
    second += 0.5
    held = aw.asarray(first)
    held += 1
    assert (first.item(), second.item(), held.item()) == (1, 1.5, 2)


def test_an_element_formats_rounds_hashes_and_indexes_as_a_number(cpu):
    x = aw.asarray([0.25, 1.75])
    assert (f"{x.sum():.2f}", round(x[1]), round(x[1], 1), {x[0]: 1}[0.25]) == ("2.00", 2, 1.8, 1)
    assert x[np.array(1)].item() == 1.75
