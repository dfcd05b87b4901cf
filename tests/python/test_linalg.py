"""`anywarp.linalg` beside `numpy.linalg`. NumPy's rules are tested on the cpu, and the kernels on each target."""

import numpy as np
import pytest
from support import assert_same

import anywarp as aw

TYPES = [np.dtype(name) for name in ("f4", "f8", "c8", "c16")]


def normal(*shape, dtype="f8"):
    rng = np.random.default_rng(shape)
    x = rng.normal(size=shape)
    return (x + 1j * rng.normal(size=shape) if np.dtype(dtype).kind == "c" else x).astype(dtype)


def shuffled_dominant(*shape, dtype="f8"):
    """Well conditioned, but only if rows are swapped."""
    n = shape[-1]
    a = (
        normal(*shape, dtype=dtype) * 1e-6 ** np.eye(n) / (4 * n**0.5)
        + np.eye(n)[np.random.default_rng(n).permutation(n)]
    )
    return a.astype(dtype)


def positive_definite(*shape, dtype="f8"):
    a = normal(*shape, dtype=dtype)
    return a @ a.mT.conj() / max(shape[-1], 1) + np.eye(shape[-1], dtype=dtype)


def check(name, *arrays, **options):
    expected = getattr(np.linalg, name)(*arrays, **options)
    single = any(x.dtype.char in "fF" for x in arrays)
    assert_same(getattr(aw.linalg, name)(*arrays, **options), expected, 1e-4 if single else 1e-12)


def check_factorisations(batch, n, dtype):
    a = shuffled_dominant(batch, n, n, dtype=dtype)
    check("solve", a, normal(batch, n, 5, dtype=dtype))
    check("slogdet", a)
    check("cholesky", positive_definite(batch, n, n, dtype=dtype))
    check("qr", normal(batch, n + 1, n, dtype=dtype))


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_each_type_in_a_thread_a_warp_and_blocks(cpu, dtype):
    for batch, n in [(70, 3), (3, 21), (2, 70)]:
        check_factorisations(batch, n, dtype)


def test_kernels_of_each_target(device):
    """The sides suit a thread, a warp where there is one, and blocks with products between them."""
    dtype = {"cpu": "c16", "opencl": "f8"}.get(device.info.api, "c8")
    for batch, n in [(131, 3), (5, 21), (2, 80)] if device.info.api != "opencl" else [(131, 3), (5, 21)]:
        check_factorisations(batch, n, dtype)


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_sides_around_each_change_of_method(cpu, dtype):
    for n in [1, 4, 5, 16, 17, 32, 33, 64, 65, 129, 400]:
        a = shuffled_dominant(n, n, dtype=dtype)
        check("inv", a)
        check("det", a)
        check("solve", a, normal(n, dtype=dtype))
        check("cholesky", positive_definite(n, n, dtype=dtype), upper=True)
    for shape in [(1, 1), (1, 70), (70, 1), (3, 90), (65, 17), (140, 300), (300, 140), (2, 8192, 2), (2, 17000, 3)]:
        check("qr", normal(*shape, dtype=dtype))


def test_a_matrix_gives_the_same_bits_in_any_batch(cpu):
    for n in (3, 21):
        a = normal(9, n, n)
        assert_same(aw.linalg.inv(a)[4], aw.linalg.inv(a[4]))


def test_solve_broadcasts_promotes_and_takes_views(cpu):
    a = shuffled_dominant(3, 1, 6, 6)
    for b in [normal(6), normal(6, 2), normal(4, 6, 2), normal(2, 1, 1, 6, 1), normal(3, 4, 6, 0)]:
        check("solve", a, b)
    check("solve", a[0, 0].T[::-1], normal(5, 6, 4)[..., ::2])
    check("solve", np.array([[0, 2], [3, 1]]), np.array([1, 2], "f4"))
    check("solve", a.astype("f4"), normal(6, dtype="c8"))
    check("tensorsolve", shuffled_dominant(6, 6).reshape(2, 3, 3, 2), normal(2, 3))
    check("tensorsolve", shuffled_dominant(6, 6).reshape(6, 2, 3), normal(2, 3), axes=(0,))
    check("tensorinv", shuffled_dominant(6, 6).reshape(6, 2, 3), ind=1)


def test_operands_stay_as_they_were(cpu):
    host = positive_definite(5, 5)
    a = aw.asarray(host)
    results = [aw.linalg.solve(a, a), aw.linalg.cholesky(a), aw.linalg.qr(a).R, aw.linalg.eigh(a).eigenvectors]
    assert all(isinstance(x, aw.Array) for x in results)
    assert_same(a, host)
    assert_same(np.linalg.inv(a), np.linalg.inv(host), 1e-12)
    assert isinstance(np.linalg.inv(a), aw.Array)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("unit", [False, True])
def test_solve_triangular_reads_one_triangle(cpu, lower, unit):
    a, b = normal(2, 70, 70) / 20 + 2 * np.eye(70), normal(70, 3)
    read = np.tri(70, k=-unit, dtype=bool)
    read = read if lower else read.T
    actual = aw.linalg.solve_triangular(np.where(read, a, np.nan), b, lower=lower, unit_diagonal=unit)
    assert_same(actual, np.linalg.solve(a * read + unit * np.eye(70), b), 1e-12)


def test_cholesky_and_eigh_read_one_triangle(cpu):
    for n in (3, 70):
        a = positive_definite(n, n, dtype="c16")
        lower = np.where(np.tri(n, dtype=bool), a, np.nan)
        assert_same(aw.linalg.cholesky(lower), np.linalg.cholesky(a), 1e-12)
        assert_same(aw.linalg.eigvalsh(lower), np.linalg.eigvalsh(a), 1e-12)
        assert_same(aw.linalg.eigvalsh(lower.T.conj(), "U"), np.linalg.eigvalsh(a), 1e-12)


def test_determinants_of_singular_and_extreme_matrices(cpu):
    singular = np.array([[1.0, 2], [2, 4]])
    assert_same(aw.linalg.det(singular), 0.0)
    assert_same(aw.linalg.slogdet(singular), (0.0, -np.inf))
    assert_same(aw.linalg.det(np.array([[1, 2], [3, 4]])), -2.0, 1e-15)
    check("det", np.diag([1e200, -1e200, 1e-250, 1e-140]))
    check("slogdet", 1e100 * shuffled_dominant(21, 21))


def test_modes_of_qr(cpu):
    for shape in [(2, 7, 4), (4, 7), (70, 20), (3, 0), (0, 3), (0, 3, 3)]:
        for mode in ("reduced", "complete", "r", "raw"):
            check("qr", normal(*shape), mode=mode)


def test_qr_of_zeros_and_of_numbers_whose_squares_do_not_fit(cpu):
    a = normal(80, 20)
    a[:, [0, 17]] = 0
    for x in [a, np.triu(a), a * 1e200, a * 1e-200, np.zeros((3, 3))]:
        check("qr", x)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_spectra(cpu, dtype):
    tolerance = 100 * np.finfo(dtype).eps
    hermitian = positive_definite(2, 6, 6, dtype=dtype)
    check("eigvalsh", hermitian)
    values, vectors = aw.linalg.eigh(hermitian)
    assert_same(vectors * values[:, None] @ vectors.mT.conj(), hermitian, tolerance)

    a = normal(2, 6, 6, dtype=dtype)
    values, vectors = aw.linalg.eig(a)
    assert values.dtype == np.result_type(dtype, "c8")
    assert_same(a @ vectors, vectors * values[:, None], tolerance)
    assert_same(np.linalg.norm(vectors, axis=1), np.ones_like(values.real), tolerance)
    assert_same(np.sort(aw.linalg.eigvals(a)), np.sort(np.linalg.eigvals(a)), tolerance)

    for shape in [(2, 5, 3), (3, 40)]:
        a, k = normal(*shape, dtype=dtype), min(shape[-2:])
        check("svdvals", a)
        for full in (False, True):
            u, s, vh = aw.linalg.svd(a, full)
            assert [x.shape for x in (u, s, vh)] == [x.shape for x in np.linalg.svd(a, full)]
            assert_same(u[..., :k] * s[..., None, :] @ vh[..., :k, :], a, tolerance)
            assert np.allclose(u.mT.conj() @ u, np.eye(u.shape[-1]), atol=tolerance)


def test_spectra_on_each_target(device):
    a = positive_definite(2, 4, 4, dtype="f4")
    values = aw.linalg.eigvalsh(aw.asarray(a))
    assert values.device is device
    assert_same(values, np.linalg.eigvalsh(a), 1e-6)


def test_ranks_and_least_squares(cpu):
    deficient = normal(2, 7, 2) @ normal(2, 2, 4)
    check("matrix_rank", deficient)
    check("matrix_rank", np.diag([1, 1e-3, 1e-6]), tol=1e-4)
    check("matrix_rank", np.stack([np.diag([10, 1e-3, 1e-6])] * 2), rtol=np.array([1e-3, 1e-9]))
    assert_same(aw.linalg.matrix_rank(np.array([0, 2])), 1)
    check("pinv", deficient, rtol=1e-10)
    check("pinv", normal(3, 5, dtype="c16"))
    for a, b in [(normal(7, 3), normal(7)), (normal(7, 3), normal(7, 2, dtype="c16")), (normal(3, 7), normal(3))]:
        check("lstsq", a, b)
    check("lstsq", deficient[0], normal(7), rcond=1e-10)


def test_norms(cpu):
    x = normal(3, 4, 5)
    for order in [2, 1, 0, np.inf, -np.inf, 2.5, -1]:
        check("vector_norm", x, ord=order, axis=(0, 2), keepdims=True)
    for order in [None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]:
        check("norm", x, ord=order, axis=(2, 0), keepdims=True)
        check("cond", shuffled_dominant(2, 4, 4), p=order)
    check("norm", x)
    check("norm", x[0], ord=1)
    check("norm", np.array([3, 4], "i1"))
    check("matrix_norm", normal(2, 3, 4, dtype="c8"))
    assert_same(aw.linalg.norm(np.array([300, 400], "f2")), np.float16(500))
    for order in (None, 1, "nuc"):
        assert aw.linalg.cond(np.zeros((2, 2)), order) == np.inf


def test_matrices_with_no_elements(cpu):
    for shape in [(0, 0), (0, 3, 3), (2, 0, 0)]:
        for name in ("inv", "det", "slogdet", "cholesky", "eigh", "svd", "pinv", "matrix_norm"):
            check(name, np.ones(shape))
    check("svd", np.ones((3, 0)))
    check("vector_norm", np.ones((2, 0)), ord=np.inf, axis=1)
    check("lstsq", np.ones((0, 2)), np.ones(0))


def test_chains(cpu):
    for n in (0, 1, 2, 5, -3):
        check("matrix_power", shuffled_dominant(2, 4, 4), n=n)
    check("matrix_power", np.array([[1, 1], [1, 0]]), n=80)
    for shapes in [[(4,), (4, 9), (9, 2), (2,)], [(9, 2), (2, 9), (9, 2), (2, 3)], [(3,), (3,)]]:
        factors = [normal(*shape) for shape in shapes]
        assert_same(aw.linalg.multi_dot(factors), np.linalg.multi_dot(factors), 1e-12)
    x = normal(2, 3, 4)
    check("cross", x, x[::-1], axis=1)
    check("outer", x[0, 0], x[1, 1])
    check("diagonal", x, offset=1)
    check("trace", x, offset=-1)
    check("matrix_transpose", x)


def test_a_graph_solves_with_no_wait_and_so_no_refusal(cpu):
    solve = aw.jit(aw.linalg.solve)
    b = normal(3)
    for scale in (1, 2, 3):
        a = scale * shuffled_dominant(3, 3)
        assert_same(solve(aw.asarray(a), aw.asarray(b)), np.linalg.solve(a, b), 1e-12)
    assert not np.isfinite(np.asarray(solve(aw.zeros((3, 3)), aw.asarray(b)))).any()


def with_equal_rows(n, dtype):
    a = normal(3, n, n, dtype=dtype)
    a[2, -1] = a[2, 0]
    return a


REFUSALS = [
    (np.linalg.LinAlgError, "Singular", lambda xp: xp.inv(np.zeros((70, 70)))),
    (np.linalg.LinAlgError, "Singular", lambda xp: xp.solve(np.array([[1, 2], [2, 4]]), np.ones(2))),
    (np.linalg.LinAlgError, "positive definite", lambda xp: xp.cholesky(np.diag([1.0] * 69 + [0.0]))),
    (np.linalg.LinAlgError, "square", lambda xp: xp.det(np.ones((2, 3)))),
    (np.linalg.LinAlgError, "two axes", lambda xp: xp.qr(np.ones(3))),
    (np.linalg.LinAlgError, "NaN", lambda xp: xp.eig(np.full((2, 2), np.nan))),
    (np.linalg.LinAlgError, "NaN", lambda xp: xp.svd(np.full((2, 2), np.nan))),
    (np.linalg.LinAlgError, "shapes", lambda xp: xp.lstsq(np.ones((3, 2)), np.ones(2))),
    (np.linalg.LinAlgError, "no elements", lambda xp: xp.cond(np.ones((0, 0)))),
    (TypeError, "float16", lambda xp: xp.inv(np.eye(2, dtype="f2"))),
    (TypeError, "integer", lambda xp: xp.matrix_power(np.eye(2), 1.5)),
    (ValueError, "suit", lambda xp: xp.solve(np.eye(2), np.ones(3))),
    (ValueError, "mode", lambda xp: xp.qr(np.eye(2), "thin")),
    (ValueError, "UPLO", lambda xp: xp.eigh(np.eye(2), "X")),
    (ValueError, "order", lambda xp: xp.norm(np.eye(2), 3)),
    (ValueError, "order", lambda xp: xp.norm(np.ones(2), "fro")),
    (ValueError, "one or two axes", lambda xp: xp.norm(np.ones((2, 2, 2)), 1)),
    (ValueError, "3 elements", lambda xp: xp.cross(np.ones(2), np.ones(2))),
]


@pytest.mark.parametrize("kind, words, call", REFUSALS)
def test_refusals_are_of_numpys_kinds(cpu, kind, words, call):
    with pytest.raises(kind):
        call(np.linalg)
    with pytest.raises(kind, match=words):
        call(aw.linalg)


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_equal_rows_in_one_matrix_of_a_batch_are_singular(cpu, dtype):
    for n in (3, 21):
        with pytest.raises(aw.linalg.LinAlgError, match="Singular"):
            aw.linalg.inv(with_equal_rows(n, dtype))
