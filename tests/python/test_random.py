"""The random distributions, against SciPy's distribution functions. Every seed is fixed."""

import collections
import copy
import pickle

import numpy as np
import pytest
from scipy import stats
from support import assert_same

import anywarp as aw

COUNT = 40000
#: A right sampler fails a test with about one seed in so many.
ODDS = 1e4


def assert_fits(counts, probabilities):
    """Pearson's test, with the rare outcomes as one."""
    expected = np.asarray(probabilities) * np.sum(counts)
    usual = expected >= 10
    counts, expected = (np.append(x[usual], x[~usual].sum()) for x in (np.asarray(counts), expected))
    assert counts[expected == 0].sum() == 0
    counts, expected = counts[expected > 0], expected[expected > 0]
    assert stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), len(counts) - 1) > 1 / ODDS


def assert_follows(draws, law):
    draws = np.asarray(draws).ravel()
    if draws.dtype.kind == "f":
        assert stats.kstest(draws.astype(float), law.cdf).pvalue > 1 / ODDS
    else:
        ends = np.unique(law.ppf(np.r_[1e-3, np.linspace(0.01, 0.99, 50), 1 - 1e-3]))
        counts = np.bincount(np.searchsorted(ends, draws), minlength=len(ends) + 1)
        assert_fits(counts, np.diff(law.cdf(ends), prepend=0, append=1))


@pytest.mark.parametrize(
    "name, parameters, law",
    [
        ("uniform", ([-1], 3), stats.uniform(-1, 4)),
        ("normal", (1, [2]), stats.norm(1, 2)),
        ("lognormal", (1, 0.5), stats.lognorm(0.5, scale=np.e)),
        ("exponential", (3,), stats.expon(scale=3)),
        ("laplace", (1, 2), stats.laplace(1, 2)),
        ("logistic", (1, 2), stats.logistic(1, 2)),
        ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
        ("rayleigh", (2,), stats.rayleigh(scale=2)),
        ("weibull", (1.5,), stats.weibull_min(1.5)),
        ("pareto", (3,), stats.lomax(3)),
        ("power", (3,), stats.powerlaw(3)),
        ("triangular", (1, 2, 5), stats.triang(0.25, 1, 4)),
        ("standard_cauchy", (), stats.cauchy()),
        ("beta", (2, 5), stats.beta(2, 5)),
        ("beta", (0.02, 0.7), stats.beta(0.02, 0.7)),
        ("chisquare", (3,), stats.chi2(3)),
        ("standard_t", (4,), stats.t(4)),
        ("f", (5, [9]), stats.f(5, 9)),
        ("geometric", (0.1,), stats.geom(0.1)),
        ("negative_binomial", (2.5, 0.2), stats.nbinom(2.5, 0.2)),
    ],
)
def test_distributions(cpu, name, parameters, law):
    assert_follows(getattr(aw.random.default_rng(1), name)(*parameters, COUNT), law)


def test_gamma(device):
    rng = aw.random.default_rng(2)
    for shape in (0.3, 1, 4.5, 1e6):
        assert_follows(rng.gamma(shape, 2, COUNT, "f4"), stats.gamma(shape, scale=2))
    assert rng.gamma(0, 2, 3, "f4").tolist() == [0, 0, 0]
    assert rng.gamma(np.inf, 2, 3, "f4").tolist() == [np.inf] * 3


def test_poisson(device):
    rng = aw.random.default_rng(3)
    for mean in (0.2, 9.9, 10, 37.5, 1e9):
        assert_follows(rng.poisson(mean, COUNT), stats.poisson(mean))
    assert rng.poisson(0, 3).tolist() == [0, 0, 0]


def test_binomial(device):
    rng = aw.random.default_rng(4)
    for n, p in ((1, 0.3), (19, 0.5), (20, 0.5), (100, 0.95), (1000, 0.7), (10**10, 1e-4)):
        assert_follows(rng.binomial(n, p, COUNT), stats.binom(n, p))
    assert [rng.binomial(n, p).item() for n, p in ((0, 0.5), (7, 0), (7, 1))] == [0, 0, 7]


def test_parameters_broadcast(cpu):
    draws = aw.random.default_rng(5).poisson(aw.asarray([[2], [50]]), (2, COUNT))
    assert_follows(draws[0], stats.poisson(2))
    assert_follows(draws[1], stats.poisson(50))
    assert aw.random.normal(np.zeros((3, 1)), [1, 2]).shape == (3, 2)
    assert aw.random.uniform(2, 2, 2).tolist() == [2, 2]


def test_integers(device):
    rng, on_cpu = aw.random.default_rng(6), aw.random.default_rng(6, device="cpu")
    draws = rng.integers(-3, 4, COUNT)
    assert_same(draws, on_cpu.integers(-3, 4, COUNT))
    assert_fits(np.bincount(np.asarray(draws) + 3), [1 / 7] * 7)
    # With no rejection, one residue would be twice as likely as the others.
    assert_fits(np.bincount(np.asarray(rng.integers(-(2**63), 2**62, COUNT)) % 3), [1 / 3] * 3)


def test_integers_reach_the_ends_of_their_type(cpu):
    rng = aw.random.default_rng(7)
    assert set(rng.integers(-128, 127, 5000, "i1", endpoint=True).tolist()) == set(range(-128, 128))
    assert set(rng.integers(2, size=50, dtype=bool).tolist()) == {False, True}
    assert max(rng.integers(2**64, size=50, dtype="u8").tolist()) > 2**63
    draws = np.asarray(rng.integers([0, 10], [[12], [20]], (500, 2, 2)))
    assert (draws.min(0).tolist(), draws.max(0).tolist()) == ([[0, 10], [0, 10]], [[11, 11], [19, 19]])


def test_vectors(cpu):
    rng = aw.random.default_rng(8)
    shares = np.asarray(rng.dirichlet([0.5, 2, 3], COUNT))
    assert_follows(shares[:, 1], stats.beta(2, 3.5))
    assert np.allclose(shares.sum(1), 1)

    chances = [0.1, 0, 0.5, 0.15, 0.25]
    counts = np.asarray(rng.multinomial(60, chances, COUNT))
    assert (counts.sum(1) == 60).all() and not counts[:, 1].any()
    for outcome in (0, 2, 4):
        assert_follows(counts[:, outcome], stats.binom(60, chances[outcome]))

    singular = np.array([[4, 2, 0], [2, 1, 0], [0, 0, 9]])
    points = np.asarray(rng.multivariate_normal([1, 2, 3], singular, COUNT))
    assert_follows(points @ [1, -1, 1], stats.norm(2, np.sqrt(10)))
    assert np.allclose(points[:, 0] - 1, 2 * (points[:, 1] - 2), atol=1e-6)


def test_every_order_is_equally_likely(cpu):
    lines = aw.random.default_rng(9).permuted(np.tile(np.arange(4), (5000, 1)), axis=1)
    orders = collections.Counter(map(tuple, lines.tolist()))
    assert all(sorted(order) == [0, 1, 2, 3] for order in orders)
    assert_fits(list(orders.values()), [1 / 24] * 24)


def test_shuffles_keep_rows_together(cpu):
    rng, rows = aw.random.default_rng(10), np.arange(60).reshape(20, 3)
    on_device, on_host, listed = aw.asarray(rows), rows.copy(), rows.tolist()
    for x in (on_device, on_host, listed):
        rng.shuffle(x)
    for x in (on_device.tolist(), on_host.tolist(), listed, rng.permutation(rows.T, 1).T.tolist()):
        assert x != rows.tolist() and sorted(x) == rows.tolist()


def test_choice(cpu):
    rng, p = aw.random.default_rng(11), [0, 0.2, 0, 0.7, 0.1, 0]
    assert_fits(np.bincount(np.asarray(rng.choice(6, COUNT, p=p)), minlength=6), p)
    pairs = np.array([rng.choice(6, 2, False, p).tolist() for _ in range(500)])
    assert_fits(np.bincount(pairs[:, 0], minlength=6), p)
    assert (pairs[:, 0] != pairs[:, 1]).all() and set(pairs[:, 1]) == {1, 3, 4}
    assert sorted(rng.choice([5, 6, 7], 3, replace=False).tolist()) == [5, 6, 7]
    assert rng.choice(np.ones((2, 5)), (3, 4), axis=1).shape == (2, 3, 4)
    assert rng.choice(5).shape == ()


def test_few_of_many_are_distinct(device):
    for count in (70001, 10**12):
        chosen = np.asarray(aw.random.default_rng(12).choice(count, 15000, replace=False))
        assert len(set(chosen)) == 15000 and chosen.max() < count
        assert_follows(chosen / count, stats.uniform())
        assert_follows(np.diff(chosen) % count / count, stats.uniform())


def test_the_modules_functions_follow_their_seed(cpu):
    def draws():
        return aw.random.rand(2, 3), aw.random.randn(4), aw.random.randint(9, size=5), aw.random.random()

    aw.random.seed(13)
    first = draws()
    assert not np.array_equal(first[0].tolist(), draws()[0].tolist())
    aw.random.seed(13)
    assert_same(draws(), first)
    assert_same(first[0], aw.random.default_rng(13).random((2, 3)))
    assert_same(first[0], aw.random.RandomState(13).rand(2, 3))


def test_a_copy_goes_on_from_the_same_place(cpu):
    rng = aw.random.default_rng(14)
    rng.random(3)
    assert_same((copy.deepcopy(rng).random(3), pickle.loads(pickle.dumps(rng)).random(3)), (rng.random(3),) * 2)
    assert aw.random.default_rng(rng) is rng and rng.seed == 14


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda rng: rng.normal(0, [1, -1]), ValueError, "scale"),
        (lambda rng: rng.normal(np.zeros(3), 1, 2), ValueError, "broadcast"),
        (lambda rng: rng.normal(np.zeros((2, 3)), 1, 3), ValueError, "broadcast"),
        (lambda rng: rng.normal(1j), TypeError, "real"),
        (lambda rng: rng.random(2, int), TypeError, "float32"),
        (lambda rng: rng.bits(2, float), TypeError, "integer"),
        (lambda rng: rng.uniform([0, 2], 1), ValueError, "at most"),
        (lambda rng: rng.gamma(np.nan), ValueError, "shape"),
        (lambda rng: rng.poisson(-1), ValueError, "lam"),
        (lambda rng: rng.binomial(3, 1.5), ValueError, "p to be"),
        (lambda rng: rng.integers(3, 3), ValueError, "below"),
        (lambda rng: rng.integers([1, 3], 3), ValueError, "below"),
        (lambda rng: rng.integers(0, 257, dtype="u1"), ValueError, "bounds"),
        (lambda rng: rng.integers(0, 2**64 + 1, dtype="u8"), ValueError, "bounds"),
        (lambda rng: rng.choice(0), ValueError, "no candidates"),
        (lambda rng: rng.choice(3, 4, replace=False), ValueError, "replacement"),
        (lambda rng: rng.choice(2, p=[0.5, 0.6]), ValueError, "sum to 1"),
        (lambda rng: rng.choice(2, 2, False, [0, 1]), ValueError, "fewer"),
        (lambda rng: rng.multinomial(3, [0.7, 0.7, 0]), ValueError, "sum to 1"),
        (lambda rng: rng.multivariate_normal([0, 0], [[1, 2], [2, 1]]), ValueError, "semidefinite"),
    ],
)
def test_bad_input(cpu, call, error, words):
    with pytest.raises(error, match=words):
        call(aw.random.default_rng(0))


def test_a_graph_cannot_draw(cpu):
    with pytest.raises(ValueError, match="random numbers"):
        aw.jit(lambda x: x + aw.random.randn(3))(aw.zeros(3))
