"""Rearranged arrays and sets, beside NumPy's."""

import operator

import numpy as np
import pytest
from support import assert_as_in_numpy, assert_refused_as_in_numpy, assert_same

import anywarp as aw

BLOCK = np.random.default_rng(0).permutation(24).astype("i4").reshape(2, 3, 4)
VECTOR = np.float32([3, np.nan, -1, 3, 0, np.nan, 7, -1, 3, 2])


def changed(x, change):
    x = x.copy()
    change(x)
    return x


#: Each takes the module, the block and the vector.
CALLS = [
    lambda m, x, v: (m.moveaxis(x, 0, -1), m.moveaxis(x, (0, 2), (1, 0)), m.swapaxes(x, 0, -1), x.swapaxes(1, 1)),
    lambda m, x, v: (
        m.flip(x),
        m.flip(x, (0, 2)),
        m.fliplr(x),
        m.flipud(v),
        *(m.rot90(x, k, (2, 1)) for k in range(-1, 3)),
    ),
    lambda m, x, v: (m.diagonal(x), m.diagonal(x, 1, 2, 1), x.diagonal(-2, 1, 2), m.diagonal(x, 9)),
    lambda m, x, v: (m.reshape(x, (-1, 6), "F"), m.ravel(x.T), m.permute_dims(x, (1, 2, 0)), m.matrix_transpose(x)),
    lambda m, x, v: (m.expand_dims(v, (0, -1)), m.squeeze(x[:1, :, :1]), x[:1].squeeze(0), m.broadcast_to(v, (2, 10))),
    lambda m, x, v: (m.real(v * 1j + 1), m.imag(v * 1j), *m.broadcast_arrays(x[:, :1], x[0])),
    lambda m, x, v: (m.atleast_1d(v[0]), *m.atleast_2d(v, x), *m.atleast_3d(v[0], v, x[0])),
    lambda m, x, v: m.split(x, 2, -1) + m.array_split(v, 4) + m.split(v, [3, 2, -1, 99]),
    lambda m, x, v: m.hsplit(x, 3) + m.vsplit(x, [1]) + m.dsplit(x, 2) + list(m.unstack(x, axis=1)),
    lambda m, x, v: (m.concatenate([x, x[:, :1], x[:, :0]], 1), m.concat((x, v), axis=None), m.concatenate(x)),
    lambda m, x, v: (m.stack([v, -v], -1), m.stack([x, x], dtype="f4"), m.append(v, 5), m.append(x, x[:1], 0)),
    lambda m, x, v: (m.hstack([v, 1]), m.hstack([x, x]), m.vstack([v, v]), m.dstack([v, v]), m.column_stack([v, v])),
    lambda m, x, v: (m.roll(x, 5), m.roll(x, (1, -7), (0, 2)), m.roll(x, 1, (1, 1)), m.roll(v, 10), m.roll(v[:0], 1)),
    lambda m, x, v: (m.tile(x, 2), m.tile(v, (2, 1, 3)), m.tile(x.T, (2, 0, 1)), m.tile(v[0], 3)),
    lambda m, x, v: (m.repeat(x, 2), x.repeat(3, 1), m.repeat(x, [2, 0, 1], 1), m.repeat(v, [2]), m.repeat(v[0], 0)),
    lambda m, x, v: (m.pad(x, 1), m.pad(x[0], ((1, 0), (2, 3)), constant_values=((7, 8), (9, 10))), m.pad(v[:0], 2)),
    lambda m, x, v: (m.pad(x, {-1: (0, 2)}, constant_values=5), m.pad(v, (1, 2), constant_values=(4, 5))),
    lambda m, x, v: (m.pad(x[0], (4, 2), "linear_ramp", end_values=(-8, 40)),),
    lambda m, x, v: (m.delete(x, -1, 1), m.delete(x, [0, 5, 5]), m.delete(v, slice(1, None, 3)), m.delete(v, v > 2)),
    lambda m, x, v: (m.insert(v, 2, 9), m.insert(x[0], 1, [7, 8, 9], 1), m.insert(x[0], [1], [[7], [8], [9]], 1)),
    lambda m, x, v: (m.insert(v, [3, -1, 3, 10], [4, 5, 6, 8]), m.insert(x, slice(0, 3, 2), 0, 1), m.insert(v, [], 1)),
    lambda m, x, v: (m.take_along_axis(x, m.argsort(x, 1), 1), m.take_along_axis(x, x[:1, :, :2] % 4 - 4, -1)),
    lambda m, x, v: changed(x, lambda y: m.put_along_axis(y, m.argmax(y, 1, keepdims=True), -1, 1)),
    lambda m, x, v: (
        changed(x[0], lambda y: m.fill_diagonal(y, [-1, -2])),
        changed(x[:, :2, :2], lambda y: m.fill_diagonal(y, 0)),
    ),
    lambda m, x, v: changed(x.reshape(8, 3), lambda y: m.fill_diagonal(y, -1, wrap=True)),
    lambda m, x, v: (m.select([x < 5, x < 9], [-x, 7], 99), m.select([v > 0], [v]), m.extract(x % 2, x)),
    lambda m, x, v: (m.compress([0, 1], x, 2), x.compress([1, 0, 1], 1), m.argwhere(x > 20), m.argwhere(v[0])),
    lambda m, x, v: m.unravel_index(x, (4, 2, 3)) + m.unravel_index(x, (6, 4), "F"),
    lambda m, x, v: (m.ravel_multi_index((x % 3, x), (3, 24)), m.ravel_multi_index((x - 9, x), (5, 7), "wrap", "F")),
    lambda m, x, v: (m.partition(x, 1)[..., 1], m.argpartition(x, (0, -1), 1), m.lexsort(x[0] % 3)),
    lambda m, x, v: (m.searchsorted(v, x, "right", m.argsort(v)), m.sort(x, None).searchsorted(2**40)),
    lambda m, x, v: (changed(x, lambda y: y.sort(1)), changed(x, lambda y: y.fill(3))),
    lambda m, x, v: (
        m.unique(v, True, True, True) + m.unique(x % 5, return_inverse=True) + m.unique(v[:0], True, True, True)
    ),
    lambda m, x, v: m.unique(x % 2, True, True, True, 2) + m.unique(x.reshape(12, 2) % 2, return_counts=True, axis=0),
    lambda m, x, v: (*m.unique_all(v), *m.unique_counts(v), m.unique(v, equal_nan=False)),
    lambda m, x, v: (m.isin(x, v), m.isin(v, x), m.isin(x, [1, 5], invert=True), m.isin(3, x), m.isin(x, v[:0])),
    lambda m, x, v: (m.union1d(x, v), m.intersect1d(x, v), m.setdiff1d(x, v), m.setxor1d(x % 4, x[0] + 2)),
    lambda m, x, v: (
        m.cumulative_sum(x, axis=1, include_initial=True),
        m.cumulative_prod(x[0, 0], include_initial=True),
    ),
    lambda m, x, v: (m.block([[x[0], x[1]], [v[:8]]]), m.block([1, v]), m.block([[[x]], [[x]]])),
    lambda m, x, v: m.concatenate([v, v], out=m.empty(20)),
    lambda m, x, v: (m.resize(v, (3, 7)), m.resize(x, 5), m.resize(v[0], (2, 2)), m.resize(v[:0], 2)),
    lambda m, x, v: (*(m.trim_zeros(m.pad(v, (2, 3)), ends) for ends in ("fb", "f", "b")), m.trim_zeros(v[4:5])),
    lambda m, x, v: (m.choose(x % 3, [x, v[:4], -x]), m.choose(x, [v[0], v[2]], mode="wrap")),
    lambda m, x, v: changed(x, lambda y: m.putmask(y, y > 9, [-1, -2, -3, -4, -5])),
    lambda m, x, v: changed(x, lambda y: m.place(y, y > 9, [-1, -2, -3, -4, -5])),
    lambda m, x, v: (x.T.flat[::5], x.flat[-1], changed(x, lambda y: operator.setitem(y.T.flat, slice(1, 9, 2), 0))),
    lambda m, x, v: m.lib.stride_tricks.sliding_window_view(v, 4),
    lambda m, x, v: (x[v[:0] > 0], x[x[:, :0] > 0], changed(x, lambda y: operator.setitem(y, v[:0] > 0, 1))),
    lambda m, x, v: (m.fft.fftshift(x), m.fft.ifftshift(x, 1)),
]
REFUSED = [
    lambda m, x, v: m.moveaxis(x, 3, 0),
    lambda m, x, v: m.moveaxis(x, (0, 1), 0),
    lambda m, x, v: m.fliplr(v),
    lambda m, x, v: m.rot90(x, 1, (0, -3)),
    lambda m, x, v: m.diagonal(x, 0, 1, 1),
    lambda m, x, v: m.diagonal(x).fill(0),
    lambda m, x, v: m.squeeze(x, 0),
    lambda m, x, v: m.broadcast_arrays(x, v),
    lambda m, x, v: m.split(v, 3),
    lambda m, x, v: m.array_split(v, 0),
    lambda m, x, v: m.concatenate([]),
    lambda m, x, v: m.concatenate([x, v]),
    lambda m, x, v: m.concatenate([x, x[:, 1:]]),
    lambda m, x, v: m.concatenate([x, x], 3),
    lambda m, x, v: m.concatenate([v, v], dtype="i4"),
    lambda m, x, v: m.stack([v, v[1:]]),
    lambda m, x, v: m.roll(x, (1, 2), (0, 1, 2)),
    lambda m, x, v: m.tile(x, -1),
    lambda m, x, v: m.repeat(v, -1),
    lambda m, x, v: m.repeat(x, [1, -1], 0),
    lambda m, x, v: m.repeat(x, [1, 2], 1),
    lambda m, x, v: m.repeat(v, v),
    lambda m, x, v: m.pad(x, -1),
    lambda m, x, v: m.pad(x, 1.5),
    lambda m, x, v: m.pad(x, [(1, 1)] * 2),
    lambda m, x, v: m.pad(x, 1, "mirror"),
    lambda m, x, v: m.pad(x, 1, "edge", constant_values=1),
    lambda m, x, v: m.pad(v[:0], 1, "wrap"),
    lambda m, x, v: m.delete(v, 10),
    lambda m, x, v: m.delete(v, [0, 10]),
    lambda m, x, v: m.delete(v, [True]),
    lambda m, x, v: m.insert(v, 11, 0),
    lambda m, x, v: m.insert(v, [0, 11], 0),
    lambda m, x, v: m.take_along_axis(x, x, 0),
    lambda m, x, v: m.take_along_axis(v, v, 0),
    lambda m, x, v: m.take_along_axis(x, x[0], 0),
    lambda m, x, v: m.fill_diagonal(x, 0),
    lambda m, x, v: m.select([x], [x]),
    lambda m, x, v: m.compress([0, 0, 1], x, 0),
    lambda m, x, v: m.unravel_index(x, (4, 5)),
    lambda m, x, v: m.ravel_multi_index((x - 1,), (30,)),
    lambda m, x, v: m.choose(x, [0, 1]),
    lambda m, x, v: m.putmask(x, v, 0),
    lambda m, x, v: m.place(x, x, []),
    lambda m, x, v: m.block([[v], v]),
    lambda m, x, v: m.block([(v, v)]),
    lambda m, x, v: m.partition(v, 10),
    lambda m, x, v: m.searchsorted(x, 1),
    lambda m, x, v: m.cumulative_sum(x),
]


@pytest.mark.parametrize("call", CALLS)
def test_the_elements_are_numpys(cpu, call):
    assert_as_in_numpy(call, BLOCK, VECTOR)


@pytest.mark.parametrize("call", REFUSED)
def test_the_error_is_numpys(cpu, call):
    assert_refused_as_in_numpy(call, BLOCK, VECTOR)


@pytest.mark.parametrize("mode", ["edge", "wrap", "reflect", "symmetric", "maximum", "minimum", "mean", "median"])
def test_borders_narrower_and_wider_than_the_array(cpu, mode):
    for widths in [(2, 1), (3, 4), (11, 9)]:
        assert_as_in_numpy(lambda m, x, widths=widths: (m.pad(x, widths, mode), m.pad(x[:1], widths, mode)), BLOCK[0])


def test_on_each_device(device):
    def stencil(m, x, v):
        return m.roll(x, 1, 1) + m.pad(x, ((0, 0), (0, 0), (1, 0)), "reflect")[..., :-1], *m.unique_counts(v)

    assert_as_in_numpy(stencil, BLOCK, VECTOR)


def test_a_periodic_stencil_is_one_kernel(cpu):
    u = aw.asarray(np.ones((40, 50), "f4"))
    aw.synchronize()
    with aw.Profiler() as profiler:
        laplacian = aw.roll(u, 1, 0) + aw.roll(u, -1, 0) + aw.roll(u, 1, 1) + aw.roll(u, -1, 1) - 4 * u
        aw.synchronize()
    assert len(profiler.report().ops) == 1
    assert not np.asarray(laplacian).any()


def test_views_share_and_copies_do_not(cpu):
    x = aw.asarray(BLOCK)
    views = [aw.flip(aw.flip(x)), aw.split(x, 1)[0], aw.atleast_3d(x), aw.unstack(x[None])[0], aw.real(x)]
    copies = [
        aw.roll(x, 0, 0),
        aw.tile(x, 1),
        aw.repeat(x, 1, 0),
        aw.pad(x, 0),
        aw.concatenate([x]),
        aw.delete(x, [], 0),
    ]
    x += 1
    assert_same(tuple(views + copies), (BLOCK + 1,) * len(views) + (BLOCK,) * len(copies))


def test_sliding_windows(cpu):
    windows = np.lib.stride_tricks.sliding_window_view
    for arguments in [((1, 2, 3),), (2, -1), ((2, 2), (2, 2))]:
        assert_same(aw.sliding_window_view(aw.asarray(BLOCK), *arguments), windows(BLOCK, *arguments))
    assert isinstance(windows(aw.asarray(VECTOR), 3), aw.Array)
    with pytest.raises(ValueError, match="window of 11"):
        aw.sliding_window_view(VECTOR, 11)


def test_membership_is_exact_for_64_bit_integers(cpu):
    members = np.arange(2**63 - 10, 2**63 + 10, 2, dtype="u8")
    assert aw.isin(np.int64([2**63 - 2, 2**63 - 1, -(2**63)]), members).tolist() == [True, False, False]


def test_host_arrays_give_host_arrays_and_are_written_in_place(cpu):
    assert type(aw.concatenate([BLOCK, BLOCK])) is np.ndarray and type(aw.split(VECTOR, 2)[0]) is np.ndarray
    assert_same(
        changed(BLOCK[0], lambda y: aw.fill_diagonal(y, 0)), changed(BLOCK[0], lambda y: np.fill_diagonal(y, 0))
    )


@pytest.mark.parametrize("norm", [None, "ortho", "forward"])
def test_hermitian_transforms(cpu, norm):
    assert_as_in_numpy(lambda m, x: (m.fft.hfft(x + 1j, 5, 1, norm), m.fft.ihfft(x, norm=norm)), BLOCK, tolerance=1e-12)
