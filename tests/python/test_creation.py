"""New arrays, beside NumPy's."""

import numpy as np
import pytest
from support import assert_as_in_numpy, assert_refused_as_in_numpy, assert_same

import anywarp as aw

MATRIX = np.arange(1, 13, dtype="f4").reshape(3, 4)

#: Each takes the module and the matrix.
EXACT = [
    lambda m, x: (m.ones_like(x), m.full_like(x, 2.5, "i2"), m.zeros_like(x, shape=5), m.full((2, 4), x[1])),
    lambda m, x: (m.array([x[0], x[2]]), m.asarray([[x[0, 0], 2], [3, x[1, 1]]], "f4"), m.array(x[0], ndmin=3)),
    lambda m, x: (m.fromiter(range(4), "i2"), m.frombuffer(b"\1\2\3\4", "u2")),
    lambda m, x: (m.linspace(0.1, 7, 50), m.linspace(3, -2, 7, endpoint=False), m.linspace(1, 2, 1)),
    lambda m, x: (m.linspace(-5, 5, 7, dtype="i4"), m.linspace(0, 1, 0), m.linspace(0, 1, 9, dtype="f4")),
    lambda m, x: m.linspace(2, 3, 5, retstep=True),
    lambda m, x: (m.eye(3, 5, 1), m.eye(4, k=-1, dtype=bool), m.eye(2, k=9), m.identity(3, "c8"), m.tri(3, 4, -1)),
    lambda m, x: (m.tril(x), m.triu(x, 1), m.tril(m.stack([x, x]), -1), m.triu(x[0]), m.tril(x > 2)),
    lambda m, x: (m.diag(x), m.diag(x, -2), m.diag(x, 7), m.diag(x[0]), m.diag(x[0], -2), m.diag(x[0, :0], 2)),
    lambda m, x: m.tril_indices(4, 1, 3) + m.triu_indices(3, -1, 5) + m.triu_indices(4, 1) + m.tril_indices(2, -3),
    lambda m, x: m.diag_indices(3) + m.diag_indices_from(x[:, :3]) + m.tril_indices_from(x) + m.triu_indices_from(x, 2),
    lambda m, x: (m.diagflat(x[:2, :2], 1), m.vander(x[0]), m.vander(x[0] > 1, 2, True), m.eye(2, k=2**63)),
    lambda m, x: m.meshgrid(x[0], x[:, 0], x[0, :2]) + m.meshgrid(x[0], x[:, 0], indexing="ij", sparse=True),
    lambda m, x: (m.indices((2, 3)), *m.indices((2, 3), "i2", sparse=True)),
    lambda m, x: m.fromfunction(lambda i, j, k: (i * j + k) % 3, (3, 4), dtype="f4", k=2),
    lambda m, x: (m.mgrid[:2, 1:4], m.mgrid[0:1:5j, -2:3:2], m.mgrid[1:4], *m.ogrid[:2, 0:1:3j]),
    lambda m, x: (m.r_[x[0], 0, 2.5], m.r_[1:4, 7], m.c_[x, x[:, 0]]),
    lambda m, x: x[m.ix_(m.asarray([2, 0]), x[0] > 2)],
]
CLOSE = [
    lambda m, x: (m.linspace(x[0], x[:, :1], 4, axis=-1), m.linspace(x[0], 0, 3), m.linspace(1j, 4, 5)),
    lambda m, x: (m.logspace(0, 3, 4), m.logspace(1, 2, 3, False, 2.0, "f4")),
    lambda m, x: (m.geomspace(1, 1000, 4), m.geomspace(-1, -64, 7), m.geomspace(x[0], 9, 3, endpoint=False)),
    lambda m, x: (m.fft.fftfreq(5, 0.1), m.fft.fftfreq(6), m.fft.rfftfreq(7, 2)),
]
REFUSED = [
    lambda m, x: m.zeros((2, -1)),
    lambda m, x: m.zeros(2.0),
    lambda m, x: m.ones(2, order="Z"),
    lambda m, x: m.full(3, x),
    lambda m, x: m.array([x[0], x[:, 0]]),
    lambda m, x: m.asarray(x, "f8", copy=False),
    lambda m, x: m.asarray(x, order="F", copy=False),
    lambda m, x: m.linspace(0, 1, -1),
    lambda m, x: m.linspace(0, 1, 2.5),
    lambda m, x: m.linspace(0, 1, 3, axis=1),
    lambda m, x: m.geomspace(0, 1),
    lambda m, x: m.eye(-1),
    lambda m, x: m.diag(x[None]),
    lambda m, x: m.meshgrid(x, indexing="yx"),
    lambda m, x: m.ix_(x),
]


@pytest.mark.parametrize("call", EXACT)
def test_the_elements_are_numpys(cpu, call):
    assert_as_in_numpy(call, MATRIX)


@pytest.mark.parametrize("call", CLOSE)
def test_the_elements_are_close_to_numpys(cpu, call):
    assert_as_in_numpy(call, MATRIX, tolerance=1e-6)


@pytest.mark.parametrize("call", REFUSED)
def test_the_error_is_numpys(cpu, call):
    assert_refused_as_in_numpy(call, MATRIX)


def test_on_each_device(device):
    assert_as_in_numpy(lambda m, x: m.triu(x) + m.eye(3, 4) * m.linspace(0, 3, 4) - m.arange(8, 0, -2), MATRIX)


def test_a_geometric_sequence_keeps_its_ends(cpu):
    assert aw.geomspace(0.3, 7e5, 9).tolist()[::8] == [0.3, 7e5]


def test_what_is_shared_and_what_is_copied(cpu):
    x = aw.asarray(MATRIX)
    shared = [aw.asarray(x), aw.array(x, copy=None), aw.ascontiguousarray(x), aw.asfortranarray(x.T).T]
    copied = [aw.array(x), aw.copy(x), aw.asarray(x, copy=True), aw.asfortranarray(x), aw.meshgrid(x)[0].reshape(3, 4)]
    x += 1
    assert_same(tuple(shared + copied), (MATRIX + 1,) * len(shared) + (MATRIX,) * len(copied))


def test_column_major_order(cpu):
    for make in (aw.empty, aw.zeros, aw.ones):
        assert make((2, 3), "f4", "F").strides == (4, 8)
    assert aw.asarray(MATRIX, order="F").strides == (4, 12)


def test_ndarray_stands_for_array(cpu):
    x = aw.ndarray((2, 3), dtype=aw.int8)
    assert (type(x), x.shape, x.dtype) == (aw.Array, (2, 3), np.int8)
    assert isinstance(x, aw.ndarray) and not isinstance(MATRIX, aw.ndarray)


def test_a_list_of_arrays_stays_on_their_device(cpu):
    assert_as_in_numpy(lambda m, x: (m.max([x[0], x[1]], 0), m.sum([1, x[2, 2]]), m.flip([[x[0, 0]], [2]])), MATRIX)
