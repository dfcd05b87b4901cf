"""What NumPy refuses gives no number."""

import operator

import numpy as np
import pytest
from support import assert_same

import anywarp as aw
from anywarp import lang

#: Each takes the module, and its arrays of uint8, int32, float32 and booleans, with shape (2, 3).
REFUSED = [
    lambda m, u, i, f, b: m.clip(u, 300, 400),
    lambda m, u, i, f, b: m.clip(u, None, -1),
    lambda m, u, i, f, b: i.clip(2**70, None),
    lambda m, u, i, f, b: m.full(3, 300, "u1"),
    lambda m, u, i, f, b: m.asarray([1, -1], "u1"),
    lambda m, u, i, f, b: m.asarray([np.nan], "i4"),
    lambda m, u, i, f, b: m.asarray([1j], "f4"),
    lambda m, u, i, f, b: m.put(u, [0], 300),
    lambda m, u, i, f, b: m.put(u, [0, 1], [1, -1]),
    lambda m, u, i, f, b: operator.setitem(u, 0, 300),
    lambda m, u, i, f, b: operator.setitem(u, 0, [1, 2, 300]),
    lambda m, u, i, f, b: operator.setitem(i, 0, np.inf),
    lambda m, u, i, f, b: operator.setitem(f, 0, 1j),
    lambda m, u, i, f, b: operator.setitem(f.imag, 0, 1),
    lambda m, u, i, f, b: operator.setitem(f[0, 0], ..., 1),
    lambda m, u, i, f, b: m.copyto(u, 300),
    lambda m, u, i, f, b: m.copyto(u, i),
    lambda m, u, i, f, b: m.copyto(i, f),
    lambda m, u, i, f, b: m.copyto(i, 0.5),
    lambda m, u, i, f, b: m.copyto(b, 1),
    lambda m, u, i, f, b: m.copyto(u, [1, 2, 3]),
    lambda m, u, i, f, b: m.copyto(f, i, casting="safe"),
    lambda m, u, i, f, b: m.copyto(f[0, 0], 1),
    lambda m, u, i, f, b: i**-1,
    lambda m, u, i, f, b: i**-i,
    lambda m, u, i, f, b: 2**-i,
    lambda m, u, i, f, b: operator.ipow(i, 0.5),
    lambda m, u, i, f, b: operator.ipow(b, 2),
    lambda m, u, i, f, b: operator.itruediv(i, 2),
    lambda m, u, i, f, b: operator.iadd(u, i),
    lambda m, u, i, f, b: operator.imul(f, 1j),
    lambda m, u, i, f, b: np.divmod(f, 2, out=(f, i)),
    lambda m, u, i, f, b: np.matmul(f, f.T, out=i[:, :2]),
    lambda m, u, i, f, b: np.matmul(f[:1], f[:1].T, out=f),
    lambda m, u, i, f, b: b - b,
    lambda m, u, i, f, b: -b,
    lambda m, u, i, f, b: m.min(f[:0]),
    lambda m, u, i, f, b: m.argmax(f[:0], 0),
    lambda m, u, i, f, b: m.sum(f, 2),
    lambda m, u, i, f, b: m.sum(f, (0, -2)),
    lambda m, u, i, f, b: m.sum(f, True),
    lambda m, u, i, f, b: np.add.accumulate(f, axis=None),
    lambda m, u, i, f, b: m.sort(f, -3),
    lambda m, u, i, f, b: m.sort(f, kind="bubble"),
    lambda m, u, i, f, b: m.asarray([np.int64(3), 300], "u1"),
    lambda m, u, i, f, b: operator.setitem(f, (0, 0), f[0, :1]),
    lambda m, u, i, f, b: m.arange(255, 258, dtype="u1"),
    lambda m, u, i, f, b: m.arange(3, dtype=bool),
    lambda m, u, i, f, b: m.arange(np.inf),
    lambda m, u, i, f, b: f.T.reshape(-1, copy=False),
    lambda m, u, i, f, b: operator.index(i[0, :1]),
    lambda m, u, i, f, b: int(i),
    lambda m, u, i, f, b: i[f[0]],
    lambda m, u, i, f, b: m.arange(0, 5, 0),
]
ERRORS = (IndexError, OverflowError, TypeError, ValueError, ZeroDivisionError)


def operands(module):
    return [module.asarray(np.arange(1, 7).reshape(2, 3).astype(dtype)) for dtype in ("u1", "i4", "f4", bool)]


@pytest.mark.parametrize("call", REFUSED)
def test_the_error_is_numpys(cpu, call):
    with pytest.raises(ERRORS) as expected:
        call(np, *operands(np))
    arrays = operands(aw)
    with pytest.raises(tuple(kind for kind in ERRORS if expected.errisinstance(kind))):
        call(aw, *arrays)
        aw.synchronize()
    assert_same(tuple(arrays), tuple(operands(np)))


def test_a_python_integer_must_fit_the_type_that_it_takes(cpu):
    x, added = np.array([1, 2], "u1"), aw.elementwise(lambda v, k: v + k)
    assert added(x, 3).tolist() == [4, 5]
    for call in (lambda: added(x, 300), lambda: added(x, -1), lambda: aw.where(x > 1, x, 256)):
        with pytest.raises(OverflowError):
            call()
    assert aw.transform(lambda v, k: (v < k) & (v / k < 1), x, 300).all()


def test_a_kernels_python_integer_must_fit_too(cpu):
    @aw.kernel(block=1)
    def add(x, amount):
        x[0] += amount

    x = np.zeros(1, "u1")
    add(x, 200, blocks=1)
    with pytest.raises(OverflowError, match="300"):
        add(x, 300, blocks=1)
    assert x[0] == 200


def test_an_output_takes_no_lower_kind(cpu):
    x = np.array([1, 2], "u1")
    with pytest.raises(TypeError, match="astype"):
        aw.transform(lambda v: v * 0.5, x, out=x)
    assert aw.transform(lambda v: np.where(v > 1, 7, 9), x, out=x).tolist() == [9, 7]


def test_a_negative_exponent_on_the_device_is_a_fault_at_the_next_wait(device):
    bases = aw.asarray(np.int8([3, 3]))
    powers = bases ** aw.asarray(np.int8([2, -2]))
    with pytest.raises(ValueError, match="exponent is -2"):
        np.asarray(powers)
    assert (bases ** aw.asarray(np.int8([2, 4]))).tolist() == [9, 81]


@pytest.mark.parametrize(
    "dtype, change",
    [
        ("i8", lambda var, x: var.set(var + 0.5)),
        ("i8", lambda var, x: var.set(0.5)),
        ("i8", lambda var, x: operator.ipow(var, 0.5)),
        ("i4", lambda var, x: var.set(x)),
        ("u8", lambda var, x: var.set(x)),
        (bool, lambda var, x: var.set(2)),
        ("f4", lambda var, x: var.set(x / 2)),
        ("f4", lambda var, x: var.set(x)),
        ("u1", lambda var, x: var.set(np.where(x > 0, 300, 0))),
        ("f8", lambda var, x: var.set(x * 1j)),
    ],
)
def test_a_variable_is_not_narrowed_silently(cpu, dtype, change):
    with pytest.raises(TypeError, match="astype"):
        aw.transform(lambda x: change(lang.Var(1, dtype), x), np.arange(2))
