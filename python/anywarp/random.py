"""Random arrays from Philox 4x32-10, under the names of `numpy.random`. The numbers are not NumPy's.

Bits, integers, uniform numbers and permutations are the same on every device. Parameters may be arrays, which
broadcast. A call then waits to check their values.
"""

import operator
import secrets
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._array import AnyArray, Array
from ._call import as_result, call_native, invoke
from ._creation import asarray
from ._device import Device, DeviceLike, stream_for

Size: TypeAlias = int | Sequence[int] | None
Seed: TypeAlias = int | Sequence[int] | np.random.SeedSequence | None


def _engine(seed: Seed) -> _core.np.Generator:
    if isinstance(seed, Sequence | np.random.SeedSequence):
        mixer = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        seed = int(mixer.generate_state(1, np.uint64)[0])
    number = secrets.randbits(64) if seed is None else operator.index(seed)
    if not 0 <= number < 1 << 64:
        raise ValueError(f"expected a seed from 0 to 2^64 - 1, but got {seed}")
    return _core.np.Generator(number, 0)


class _Distributions:
    """What `Generator` and `RandomState` have in common."""

    _native: _core.np.Generator
    #: With None, each draw is made on the device that is current then.
    device: Device | None

    def __getstate__(self) -> tuple[int, int, str | None]:
        return self._native.seed, self._native.sequence, None if self.device is None else self.device.info.id

    def __setstate__(self, state: tuple[int, int, str | None]) -> None:
        seed, sequence, device = state
        self._native = _core.np.Generator(seed, sequence)
        self.device = None if device is None else stream_for(device).device

    def _array(self, x: AnyArray) -> Array:
        return asarray(x, device=stream_for(self.device).device)

    def _parameter(self, x: AnyArray) -> Any:
        if isinstance(x, np.generic | np.ndarray) and x.ndim == 0:
            return x.item()
        return x if isinstance(x, int | float | complex) else self._array(x)

    def _draw(self, method: Callable[..., Array], size: Size, dtype: Any, *parameters: AnyArray) -> Array:
        return as_result(call_native(method, stream_for(self.device), size, dtype, *map(self._parameter, parameters)))

    def _integers(self, low: AnyArray, high: AnyArray, size: Size, dtype: Any, endpoint: bool) -> Array:
        low, high = map(self._parameter, (0, low) if high is None else (low, high))
        return as_result(call_native(self._native.integers, stream_for(self.device), size, dtype, low, high, endpoint))

    def random(self, size: Size = None, dtype: Any = float) -> Array:
        """From 0 up to, and never including, 1."""
        return self.uniform(0, 1, size, dtype)

    def standard_normal(self, size: Size = None, dtype: Any = float) -> Array:
        """With mean 0 and standard deviation 1."""
        return self.normal(0, 1, size, dtype)

    def standard_exponential(self, size: Size = None, dtype: Any = float) -> Array:
        """With mean 1."""
        return self.exponential(1, size, dtype)

    def standard_gamma(self, shape: AnyArray, size: Size = None, dtype: Any = float) -> Array:
        """`gamma` with a scale of 1."""
        return self.gamma(shape, 1, size, dtype)

    def uniform(self, low: AnyArray = 0, high: AnyArray = 1, size: Size = None, dtype: Any = float) -> Array:
        """From `low` up to, and never including, `high`."""
        return self._draw(self._native.uniform, size, dtype, low, high)

    def normal(self, loc: AnyArray = 0, scale: AnyArray = 1, size: Size = None, dtype: Any = float) -> Array:
        """With mean `loc` and standard deviation `scale`."""
        return self._draw(self._native.normal, size, dtype, loc, scale)

    def lognormal(self, mean: AnyArray = 0, sigma: AnyArray = 1, size: Size = None, dtype: Any = float) -> Array:
        """Its logarithm is normal, with this mean and standard deviation."""
        return self._draw(self._native.lognormal, size, dtype, mean, sigma)

    def exponential(self, scale: AnyArray = 1, size: Size = None, dtype: Any = float) -> Array:
        """With mean `scale`."""
        return self._draw(self._native.exponential, size, dtype, scale)

    def laplace(self, loc: AnyArray = 0, scale: AnyArray = 1, size: Size = None, dtype: Any = float) -> Array:
        """Its distance from `loc`, to either side, is exponential."""
        return self._draw(self._native.laplace, size, dtype, loc, scale)

    def logistic(self, loc: AnyArray = 0, scale: AnyArray = 1, size: Size = None, dtype: Any = float) -> Array:
        """Its distribution function is the logistic function of `(x - loc) / scale`."""
        return self._draw(self._native.logistic, size, dtype, loc, scale)

    def gumbel(self, loc: AnyArray = 0, scale: AnyArray = 1, size: Size = None, dtype: Any = float) -> Array:
        """The distribution of the largest of many, with its mode at `loc`."""
        return self._draw(self._native.gumbel, size, dtype, loc, scale)

    def rayleigh(self, scale: AnyArray = 1, size: Size = None, dtype: Any = float) -> Array:
        """The length of a vector of two normal numbers with deviation `scale`."""
        return self._draw(self._native.rayleigh, size, dtype, scale)

    def weibull(self, a: AnyArray, size: Size = None, dtype: Any = float) -> Array:
        """Its power `a` is exponential."""
        return self._draw(self._native.weibull, size, dtype, a)

    def pareto(self, a: AnyArray, size: Size = None, dtype: Any = float) -> Array:
        """Lomax's distribution, which starts at 0, as in NumPy."""
        return self._draw(self._native.pareto, size, dtype, a)

    def power(self, a: AnyArray, size: Size = None, dtype: Any = float) -> Array:
        """From 0 to 1, with the density `a * x**(a - 1)`."""
        return self._draw(self._native.power, size, dtype, a)

    def triangular(
        self, left: AnyArray, mode: AnyArray, right: AnyArray, size: Size = None, dtype: Any = float
    ) -> Array:
        """Its density rises linearly from `left` to `mode`, and falls to `right`."""
        return self._draw(self._native.triangular, size, dtype, left, mode, right)

    def standard_cauchy(self, size: Size = None, dtype: Any = float) -> Array:
        """With median 0 and quartiles at -1 and 1."""
        return self._draw(self._native.standard_cauchy, size, dtype)

    def gamma(self, shape: AnyArray, scale: AnyArray = 1, size: Size = None, dtype: Any = float) -> Array:
        """With mean `shape * scale`."""
        return self._draw(self._native.gamma, size, dtype, shape, scale)

    def beta(self, a: AnyArray, b: AnyArray, size: Size = None, dtype: Any = float) -> Array:
        """From 0 to 1, with mean `a / (a + b)`."""
        return self._draw(self._native.beta, size, dtype, a, b)

    def chisquare(self, df: AnyArray, size: Size = None, dtype: Any = float) -> Array:
        """The sum of the squares of `df` normal numbers."""
        return self._draw(self._native.chisquare, size, dtype, df)

    def standard_t(self, df: AnyArray, size: Size = None, dtype: Any = float) -> Array:
        """Student's, with `df` degrees of freedom."""
        return self._draw(self._native.standard_t, size, dtype, df)

    def f(self, dfnum: AnyArray, dfden: AnyArray, size: Size = None, dtype: Any = float) -> Array:
        """Snedecor's ratio of two variances, with these degrees of freedom."""
        return self._draw(self._native.f, size, dtype, dfnum, dfden)

    def dirichlet(self, alpha: AnyArray, size: Size = None, dtype: Any = float) -> Array:
        """Shares that sum to 1, along a last axis that follows `size`."""
        return self._draw(self._native.dirichlet, size, dtype, alpha)

    def multivariate_normal(self, mean: AnyArray, cov: AnyArray, size: Size = None, *, dtype: Any = float) -> Array:
        """Vectors along a last axis that follows `size`. `linalg.eigh` factors `cov`."""
        return self._draw(self._native.multivariate_normal, size, dtype, mean, cov)

    def poisson(self, lam: AnyArray = 1, size: Size = None) -> Array:
        """Counts with mean `lam`."""
        return self._draw(self._native.poisson, size, None, lam)

    def binomial(self, n: AnyArray, p: AnyArray, size: Size = None) -> Array:
        """The successes in `n` trials."""
        return self._draw(self._native.binomial, size, None, n, p)

    def negative_binomial(self, n: AnyArray, p: AnyArray, size: Size = None) -> Array:
        """The failures before the `n`-th success."""
        return self._draw(self._native.negative_binomial, size, None, n, p)

    def geometric(self, p: AnyArray, size: Size = None) -> Array:
        """The trials up to and including the first success."""
        return self._draw(self._native.geometric, size, None, p)

    def multinomial(self, n: AnyArray, pvals: AnyArray, size: Size = None) -> Array:
        """How often each outcome occurs in `n` trials, along a last axis that follows `size`."""
        return self._draw(self._native.multinomial, size, None, n, pvals)

    def choice(self, a: AnyArray, size: Size = None, replace: bool = True, p: AnyArray = None, axis: int = 0) -> Array:
        """Slices of an array, or positions below a number. `p` has each one's probability."""
        options = () if size is None else size, bool(replace), None if p is None else self._array(p)
        if np.ndim(a) == 0:
            return self._native.choose_positions(stream_for(self.device), _count(a), *options)
        return self._native.choose_slices(self._array(a), axis, *options)

    def permutation(self, x: AnyArray, axis: int = 0) -> Array:
        """The slices of an array, or the positions below a number, in a random order."""
        if np.ndim(x) == 0:
            return self._native.permute_positions(stream_for(self.device), _count(x))
        return self._native.permute_slices(self._array(x), axis)

    def shuffle(self, x: AnyArray, axis: int = 0) -> None:
        """Puts the slices of an array, or the items of a list, in a random order in place."""
        if isinstance(x, list):
            if axis != 0:
                raise ValueError(f"shuffle: a list has only the axis 0, but got {axis}")
            x[:] = [x[position] for position in self.permutation(len(x)).tolist()]
        else:
            where = self.device if isinstance(x, np.ndarray) else None
            x[...] = invoke(self._native.permute_slices, where, x, axis=axis)


def _count(given: Any) -> int:
    count = operator.index(given)
    if not 0 <= count < 1 << 63:
        raise ValueError(f"expected an array, or a number from 0 to 2^63 - 1, but got {count}")
    return count


class Generator(_Distributions):
    """Each draw takes the next one or more of the seed's 2^64 sequences. With no seed, it takes one from the system."""

    device: Device

    def __init__(self, seed: Seed = None, *, device: DeviceLike = None) -> None:
        self._native = _engine(seed)
        self.device = stream_for(device).device

    @property
    def seed(self) -> int:
        """The one that was given, or taken from the system."""
        return self._native.seed

    def bits(self, size: int | Sequence[int] = (), dtype: Any = np.uint32) -> Array:
        """Every value of an integer type is equally likely."""
        return self._native.bits(stream_for(self.device), size, dtype)

    def integers(
        self, low: AnyArray, high: AnyArray = None, size: Size = None, dtype: Any = int, endpoint: bool = False
    ) -> Array:
        """From `low` up to `high`, which is included only with `endpoint`. A single bound is `high`."""
        return self._integers(low, high, size, dtype, endpoint)

    def permuted(self, x: AnyArray, *, axis: int | None = None) -> Array:
        """A copy in which each line along the axis has an order of its own. With no axis, all elements mix."""
        return self._native.permuted(self._array(x), axis)


def default_rng(seed: Seed | Generator = None, *, device: DeviceLike = None) -> Generator:
    """A new `Generator`, or the one that is given."""
    return seed if isinstance(seed, Generator) else Generator(seed, device=device)


class RandomState(_Distributions):
    """NumPy's older interface, whose methods this module has as functions. It follows the current device."""

    def __init__(self, seed: Seed = None, *, device: DeviceLike = None) -> None:
        self.seed(seed)
        self.device = None if device is None else stream_for(device).device

    def seed(self, seed: Seed = None) -> None:
        """Starts again, as `default_rng(seed)` does."""
        self._native = _engine(seed)

    def rand(self, *shape: int) -> Array:
        """From 0 up to, and never including, 1."""
        return self.random(shape)

    def randn(self, *shape: int) -> Array:
        """With mean 0 and standard deviation 1."""
        return self.standard_normal(shape)

    def randint(self, low: AnyArray, high: AnyArray = None, size: Size = None, dtype: Any = int) -> Array:
        """From `low` up to, and never including, `high`. A single bound is `high`."""
        return self._integers(low, high, size, dtype, False)

    random_sample = _Distributions.random


_shared = RandomState()
beta = _shared.beta
binomial = _shared.binomial
chisquare = _shared.chisquare
choice = _shared.choice
dirichlet = _shared.dirichlet
exponential = _shared.exponential
f = _shared.f
gamma = _shared.gamma
geometric = _shared.geometric
gumbel = _shared.gumbel
laplace = _shared.laplace
logistic = _shared.logistic
lognormal = _shared.lognormal
multinomial = _shared.multinomial
multivariate_normal = _shared.multivariate_normal
negative_binomial = _shared.negative_binomial
normal = _shared.normal
pareto = _shared.pareto
permutation = _shared.permutation
poisson = _shared.poisson
power = _shared.power
rand = _shared.rand
randint = _shared.randint
randn = _shared.randn
random = _shared.random
random_sample = _shared.random_sample
rayleigh = _shared.rayleigh
seed = _shared.seed
shuffle = _shared.shuffle
standard_cauchy = _shared.standard_cauchy
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_normal = _shared.standard_normal
standard_t = _shared.standard_t
triangular = _shared.triangular
uniform = _shared.uniform
weibull = _shared.weibull

__all__ = [
    "Generator", "RandomState", "beta", "binomial", "chisquare", "choice", "default_rng", "dirichlet", "exponential",
    "f", "gamma", "geometric", "gumbel", "laplace", "logistic", "lognormal", "multinomial", "multivariate_normal",
    "negative_binomial", "normal", "pareto", "permutation", "poisson", "power", "rand", "randint", "randn", "random",
    "random_sample", "rayleigh", "seed", "shuffle", "standard_cauchy", "standard_exponential", "standard_gamma",
    "standard_normal", "standard_t", "triangular", "uniform", "weibull",
]  # fmt: skip
