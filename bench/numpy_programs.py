"""Whole programs as people write them, for any library that has NumPy's names.

JAX has neither assignment nor a fast Python loop, so those two go through `lib`. For all others they are plain.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Library:
    xp: Any
    erf: Callable[[Any], Any]

    def repeat(self, steps: int, body: Callable[..., Any], *state: Any) -> Any:
        for _ in range(steps):
            state = body(*state)
        return state

    def assign(self, array: Any, index: Any, value: Any) -> Any:
        array[index] = value
        return array


class Draw:
    """Shapes and data. A large array has from `size` to twice as many elements."""

    def __init__(self, rng: np.random.Generator, size: int) -> None:
        self.rng, self.size = rng, size

    def between(self, low: float, high: float) -> int:
        return int(self.rng.integers(int(low), int(high) + 1))

    def count(self, share: float = 1) -> int:
        return self.between(self.size * share, 2 * self.size * share)

    def sides(self, axes: int, share: float = 1) -> tuple[int, ...]:
        return tuple(self.between(*((k * self.size * share) ** (1 / axes) for k in (1, 2))) for _ in range(axes))

    def uniform(self, low: float, high: float, *shape: int) -> np.ndarray:
        return low + (high - low) * self.rng.random(shape, np.float32)

    def normal(self, *shape: int) -> np.ndarray:
        return self.rng.standard_normal(shape, np.float32)


@dataclass(frozen=True)
class Program:
    name: str
    run: Callable[..., Any]
    operands: Callable[[Draw], list[np.ndarray]]


PROGRAMS: list[Program] = []
Function = Callable[..., Any]


def program(operands: Callable[[Draw], list[np.ndarray]]) -> Callable[[Function], Function]:
    def add(run: Function) -> Function:
        PROGRAMS.append(Program(run.__name__.replace("_", "-"), run, operands))
        return run

    return add


def _options(draw: Draw) -> list[np.ndarray]:
    count = draw.count()
    return [draw.uniform(5, 30, count), draw.uniform(1, 100, count), draw.uniform(0.25, 10, count)]


@program(_options)
def black_scholes(lib: Library, price: Any, strike: Any, years: Any) -> Any:
    xp, rate, volatility = lib.xp, 0.02, 0.3

    def cdf(d: Any) -> Any:
        return 0.5 * (1 + lib.erf(d / math.sqrt(2)))

    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(price / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * xp.exp(-rate * years)
    call = price * cdf(d1) - discounted * cdf(d1 - spread)
    return call, call - price + discounted


@program(lambda draw: [draw.normal(draw.count(1 / 250), draw.between(200, 300))])
def asian_option(lib: Library, noise: Any) -> Any:
    xp, dt = lib.xp, 1 / noise.shape[1]
    paths = 100 * xp.exp(xp.cumsum(0.01 * dt + 0.2 * math.sqrt(dt) * noise, axis=1))
    return (xp.maximum(paths.mean(axis=1) - 100, 0).mean(),)


@program(lambda draw: [draw.uniform(0, 1, *draw.sides(2))])
def jacobi(lib: Library, grid: Any) -> Any:
    def step(u: Any) -> Any:
        inside = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        return (lib.assign(u, np.s_[1:-1, 1:-1], inside),)

    return lib.repeat(10, step, grid.copy())


@program(lambda draw: [draw.uniform(0, 1, *draw.sides(3))])
def heat_3d(lib: Library, grid: Any) -> Any:
    def diffuse(a: Any, b: Any) -> Any:
        middle = a[1:-1, 1:-1, 1:-1]
        around = a[2:, 1:-1, 1:-1] + a[:-2, 1:-1, 1:-1] + a[1:-1, 2:, 1:-1] + a[1:-1, :-2, 1:-1]
        around = around + a[1:-1, 1:-1, 2:] + a[1:-1, 1:-1, :-2]
        return lib.assign(b, np.s_[1:-1, 1:-1, 1:-1], middle + 0.125 * (around - 6 * middle))

    def step(a: Any, b: Any) -> Any:
        b = diffuse(a, b)
        return diffuse(b, a), b

    return lib.repeat(5, step, grid.copy(), grid.copy())


@program(lambda draw: [draw.uniform(0, 1, *draw.sides(2, 1 / 4))])
def gray_scott(lib: Library, noise: Any) -> Any:
    xp = lib.xp

    def laplacian(z: Any) -> Any:
        return xp.roll(z, 1, 0) + xp.roll(z, -1, 0) + xp.roll(z, 1, 1) + xp.roll(z, -1, 1) - 4 * z

    def step(u: Any, v: Any) -> Any:
        reaction = u * v * v
        return u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u), v + 0.08 * laplacian(v) + reaction - 0.095 * v

    return lib.repeat(10, step, 1 - 0.5 * noise, 0.25 * noise)


def _clusters(draw: Draw) -> list[np.ndarray]:
    count, centres = draw.count(1 / 64), 4 * draw.normal(draw.between(20, 40), draw.between(12, 24))
    points = centres[draw.rng.integers(len(centres), size=count)] + draw.normal(count, centres.shape[1])
    return [points, centres + draw.normal(*centres.shape)]


@program(_clusters)
def k_means(lib: Library, points: Any, start: Any) -> Any:
    xp = lib.xp

    def step(centres: Any) -> Any:
        labels = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=-1).argmin(axis=1)
        members = (labels[:, None] == xp.arange(len(centres))).astype(points.dtype)
        return (members.T @ points / xp.maximum(members.sum(axis=0), 1)[:, None],)

    return lib.repeat(3, step, start)


def _bodies(draw: Draw) -> list[np.ndarray]:
    count = draw.sides(2, 2)[0]
    return [draw.normal(count, 3), draw.normal(count, 3), draw.uniform(0.5, 1.5, count) / count]


@program(_bodies)
def n_body(lib: Library, start: Any, speed: Any, mass: Any) -> Any:
    def step(x: Any, v: Any) -> Any:
        apart = x[None, :, :] - x[:, None, :]
        pull = mass * ((apart**2).sum(axis=-1) + 0.01) ** -1.5
        v = v + 0.01 * (apart * pull[:, :, None]).sum(axis=1)
        return x + 0.01 * v, v

    return lib.repeat(3, step, start, speed)


def _rows(draw: Draw) -> list[np.ndarray]:
    length = draw.between(500, 4000)
    return [draw.normal(draw.count(2 / length), length), draw.normal(length), draw.normal(length)]


@program(lambda draw: _rows(draw)[:1])
def softmax(lib: Library, x: Any) -> Any:
    e = lib.xp.exp(x - x.max(axis=-1, keepdims=True))
    return (e / e.sum(axis=-1, keepdims=True),)


@program(_rows)
def layer_norm(lib: Library, x: Any, gain: Any, bias: Any) -> Any:
    centred = x - x.mean(axis=-1, keepdims=True)
    return (centred / lib.xp.sqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-5) * gain + bias,)


@program(lambda draw: [draw.normal(draw.count(2 / 100), draw.between(60, 140)) * 3 + 1])
def standardise(lib: Library, table: Any) -> Any:
    return (lib.xp.clip((table - table.mean(axis=0)) / table.std(axis=0), -3, 3),)


@program(lambda draw: [draw.normal(*draw.sides(2, 1 / 2))])
def conjugate_gradients(lib: Library, b: Any) -> Any:
    xp = lib.xp

    def apply(p: Any) -> Any:
        q = xp.pad(p, 1)
        return 4.1 * p - q[:-2, 1:-1] - q[2:, 1:-1] - q[1:-1, :-2] - q[1:-1, 2:]

    def step(x: Any, r: Any, p: Any, norm: Any) -> Any:
        ap = apply(p)
        alpha = norm / (p * ap).sum()
        x, r = x + alpha * p, r - alpha * ap
        later = (r * r).sum()
        return x, r, r + later / norm * p, later

    return lib.repeat(15, step, xp.zeros_like(b), b, b, (b * b).sum())[:1]


def _samples(draw: Draw) -> list[np.ndarray]:
    x = draw.normal(draw.count(2 / 100), draw.between(60, 140))
    return [x, (x @ draw.normal(x.shape[1]) > 0).astype(np.float32)]


@program(_samples)
def logistic_regression(lib: Library, x: Any, labels: Any) -> Any:
    def step(w: Any) -> Any:
        p = 1 / (1 + lib.xp.exp(-(x @ w)))
        return (w - 0.5 * (x.T @ (p - labels)) / len(x),)

    return lib.repeat(10, step, lib.xp.zeros(x.shape[1], x.dtype))


@program(lambda draw: list(draw.uniform(-1, 1, 3, draw.between(500, 2000))))
def lorenz(lib: Library, *start: Any) -> Any:
    def step(x: Any, y: Any, z: Any) -> Any:
        return x + 0.002 * 10 * (y - x), y + 0.002 * (x * (28 - z) - y), z + 0.002 * (x * y - 8 / 3 * z)

    return lib.repeat(200, step, *start)


@program(lambda draw: [draw.uniform(0, 1, draw.between(2000, 8000))])
def burgers(lib: Library, start: Any) -> Any:
    def step(u: Any) -> Any:
        inside = u[1:-1] - 0.1 * u[1:-1] * (u[1:-1] - u[:-2]) + 0.2 * (u[2:] - 2 * u[1:-1] + u[:-2])
        return (lib.assign(u, np.s_[1:-1], inside),)

    return lib.repeat(200, step, start.copy())


@program(lambda draw: [draw.uniform(-0.6, 0.3, side) for side in draw.sides(2, 1 / 4)])
def mandelbrot(lib: Library, real: Any, imaginary: Any) -> Any:
    xp, c = lib.xp, real[None, :] + 1j * imaginary[:, None]

    def step(z: Any, count: Any) -> Any:
        inside = xp.abs(z) < 2
        return xp.where(inside, z * z + c, z), count + inside

    return (lib.repeat(20, step, xp.zeros_like(c), xp.zeros(c.shape, "int32"))[1].astype("float32").mean(axis=0),)


def _moments(draw: Draw) -> list[np.ndarray]:
    count = draw.count()
    return [draw.normal(count), draw.normal(count), draw.normal(count), draw.uniform(0.1, 1, count)]


@program(_moments)
def adam(lib: Library, weights: Any, gradient: Any, first: Any, second: Any) -> Any:
    first = 0.9 * first + 0.1 * gradient
    second = 0.999 * second + 0.001 * gradient**2
    return weights - 1e-3 * (first / 0.65) / (lib.xp.sqrt(second / 0.01) + 1e-8), first, second


def _links(draw: Draw) -> list[np.ndarray]:
    pages, links = draw.count(1 / 16), draw.between(10, 20)
    return [draw.rng.integers(pages, size=(pages, links), dtype=np.int32), draw.uniform(0, 2 / links, pages, links)]


@program(_links)
def page_rank(lib: Library, sources: Any, weights: Any) -> Any:
    def step(rank: Any) -> Any:
        return (0.15 + 0.85 * (rank[sources] * weights).sum(axis=1),)

    return lib.repeat(5, step, lib.xp.ones(len(sources), weights.dtype))


def _places(draw: Draw) -> list[np.ndarray]:
    return [draw.uniform(-1, 1, count) for count in draw.sides(2, 2) for _ in range(2)]


@program(_places)
def nearest_on_earth(lib: Library, lat: Any, lon: Any, other_lat: Any, other_lon: Any) -> Any:
    xp = lib.xp
    north, east = lat[:, None] - other_lat, lon[:, None] - other_lon
    a = xp.sin(north / 2) ** 2 + xp.cos(lat)[:, None] * xp.cos(other_lat) * xp.sin(east / 2) ** 2
    return ((2 * 6371 * xp.arcsin(xp.sqrt(a))).min(axis=1),)
