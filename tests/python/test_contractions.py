"""`dot`, `einsum` and their kin beside NumPy's. The operands are small whole numbers, so that sums are exact."""

import numpy as np
import pytest
from support import assert_same

import anywarp as aw


def whole(*shape, dtype="f8"):
    rng = np.random.default_rng(shape)
    x = rng.integers(-3, 4, shape)
    return np.asarray(x + 1j * rng.integers(-3, 4, shape) if np.dtype(dtype).kind == "c" else x).astype(dtype)


def check(name, *arguments, **options):
    assert_same(getattr(aw, name)(*arguments, **options), getattr(np, name)(*arguments, **options))


@pytest.mark.parametrize("name", ["dot", "inner"])
def test_dot_and_inner_of_any_ranks(cpu, name):
    for a, b in [((), (4,)), ((4,), (4,)), ((2, 3, 4), (4,)), ((4,), (2, 4, 4)), ((2, 3, 4), (5, 4, 4)), ((0,), (0,))]:
        check(name, whole(*a), whole(*b))


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "c8"])
def test_sums_keep_the_operands_type(cpu, dtype):
    x, matrix = whole(200, dtype=dtype), whole(3, 200, dtype=dtype)
    check("dot", x, x)
    check("vdot", matrix, matrix[::-1])
    check("einsum", "ij,kj->ik", matrix, matrix)


def test_products_of_vectors_broadcast_and_conjugate(cpu):
    vectors, matrices = whole(5, 1, 3, dtype="c16"), whole(2, 3, 3, dtype="c16")
    for each in (matrices, matrices[0]):
        check("matvec", each, vectors)
        check("vecmat", vectors, each)
    check("vecdot", vectors, matrices[0])
    check("vecdot", whole(3, 4), whole(3), axis=0, keepdims=True)
    check("vdot", whole(2, 6), whole(4, 3).T)


def test_outer_and_kron(cpu):
    check("outer", whole(2, 3), whole(4, dtype="i4"))
    for a, b in [((2, 3), (4, 5)), ((3,), (2, 1, 2)), ((), (2,)), ((0, 2), (2, 2)), ((2, 1, 1, 1, 2), (1, 2, 1, 1, 3))]:
        check("kron", whole(*a), whole(*b))


def test_tensordot(cpu):
    a, b = whole(2, 3, 4), whole(3, 4, 5)
    for axes in [2, 0, ([2, 1], [1, 0]), (-1, 1), ((), ())]:
        check("tensordot", a, b, axes)
    check("tensordot", whole(2, 0), whole(0, 3), 1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_cross_and_trace(cpu):
    check("cross", whole(5, 1, 3), whole(4, 3))
    check("cross", whole(3, 4), whole(4, 3), axisa=0, axisc=0)
    assert_same(aw.cross(np.array([1.0, 2]), np.array([3.0, 4])), -2.0)
    assert_same(aw.cross(np.array([1.0, 2]), np.array([3.0, 4, 5])), np.array([10.0, -5, -2]))
    for offset in (0, 1, -2, 9):
        check("trace", whole(4, 2, 3, dtype="i2"), offset, 2, 0)
    check("trace", whole(3, 3), dtype="f4")
    assert_same(aw.asarray(whole(3, 3)).trace(1), whole(3, 3).trace(1))


EINSUMS = [
    ("ii", (4, 4)),
    ("iji->ji", (3, 2, 3)),
    ("ba", (2, 3)),
    ("aB,Bc", (2, 3), (3, 4)),
    ("i,j->ji", (2,), (3,)),
    (" i j , ij -> i ", (2, 3), (2, 3)),
    ("ij,jk->k", (2, 3), (3, 4)),
    ("ij,ij", (1, 3), (2, 1)),
    ("bi,bij->jb", (5, 3), (5, 3, 4)),
    ("bqhd,bkhd->bhqk", (2, 3, 4, 5), (2, 6, 4, 5)),
    ("...ij,...jk", (5, 1, 2, 3), (4, 3, 2)),
    ("i...i,...->...", (3, 2, 3), (4, 1)),
    (",i->i", (), (3,)),
    ("ij,ik,il->jkl", (5, 2), (5, 3), (5, 4)),
    ("ab,cd,bc,de->ae", (2, 3), (4, 5), (3, 4), (5, 2)),
    ("ij,jk", (2, 0), (0, 3)),
]


@pytest.mark.parametrize("case", EINSUMS, ids=lambda case: case[0])
def test_einsum(cpu, case):
    check("einsum", case[0], *(whole(*shape) for shape in case[1:]))


def test_einsum_on_each_target(device):
    check("einsum", "bij,bjk,k->bi", *(whole(*shape, dtype="f4") for shape in [(2, 3, 4), (2, 4, 5), (5,)]))


def test_einsum_takes_lists_a_type_and_out(cpu):
    a, b = whole(2, 3, dtype="f4"), whole(3, 4, dtype="f4")
    check("einsum", a, [0, 30], b, [30, 2])
    check("einsum", a, [..., 1], b, [1, 2], [2, ...], dtype="f8")
    out = aw.empty((2, 4), "f4")
    assert aw.einsum("ij,jk", a, b, out=out) is out
    assert_same(out, a @ b)


def test_einsum_gives_a_view_only_if_it_sums_nothing(cpu):
    a = aw.asarray(np.zeros((3, 3)))
    aw.einsum("ii->i", a)[...] = 1
    aw.einsum("ij->j", a[:1])[...] = 5
    assert_same(a, np.eye(3))


def test_einsum_avoids_a_huge_intermediate(cpu):
    """From left to right, it would make a matrix of 2^40 elements."""
    tall = whole(1 << 20, 2)
    assert_same(aw.einsum("ia,ja,jb->ib", tall, tall, tall), tall @ (tall.T @ tall))


@pytest.mark.parametrize(
    "name, arguments",
    [
        ("dot", [whole(3), whole(4)]),
        ("dot", [whole(2, 3), whole(2, 4, 3)]),
        ("vdot", [whole(3), whole(4)]),
        ("vecdot", [whole(3), whole(1)]),
        ("matvec", [whole(3), whole(3)]),
        ("tensordot", [whole(2, 3), whole(3, 2)]),
        ("cross", [whole(4), whole(4)]),
        ("trace", [whole(3)]),
        ("einsum", ["ij,jk", whole(2, 3), whole(4, 2)]),
        ("einsum", ["ii", whole(1, 3)]),
        ("einsum", ["i", whole(2, 3)]),
        ("einsum", ["i,j", whole(2)]),
        ("einsum", ["i->j", whole(2)]),
        ("einsum", ["i->ii", whole(2)]),
        ("einsum", ["...i->i", whole(2, 3)]),
        ("einsum", ["..i", whole(2, 3)]),
        ("einsum", ["i$", whole(2, 3)]),
    ],
)
def test_bad_shapes_and_subscripts(cpu, name, arguments):
    for library in (np, aw):
        with pytest.raises(ValueError):
            getattr(library, name)(*arguments)
