"""Random NumPy programs, run side by side on NumPy's arrays and on ours. Integers keep every result exact."""

import operator

import numpy as np

import anywarp as aw

BINARY = [operator.add, operator.sub, operator.mul, operator.xor, np.maximum, np.minimum]
IN_PLACE = [operator.iadd, operator.isub, operator.imul, operator.ixor]


def broadcasts(source, target):
    return len(source) <= len(target) and all(s in (1, t) for s, t in zip(source[::-1], target[::-1]))


class Program:
    """A variable is a pair: NumPy's array, and ours. With `fused` false, each statement runs by itself."""

    def __init__(self, seed, extents, fused=True):
        self.rng = np.random.default_rng(seed)
        self.extents = [int(extent) for extent in self.rng.choice(extents, 3)]
        self.largest = 4 * np.prod(self.extents)
        self.fused = fused
        self.log, self.exports = [], []
        a, b, c = self.extents
        self.variables = [self.new(shape) for shape in [(a, b), (a, b), (b, c), (a, b, c), (b,)]]

    def new(self, shape):
        host = self.rng.integers(-9, 10, shape).astype(self.choice(["i4", "i4", "i4", "i8", "i2"]))
        return host, aw.asarray(host)

    def choice(self, options):
        return options[self.rng.integers(len(options))]

    def pick(self, suits=lambda host: True):
        """Recent variables are likelier, so that chains form."""
        found = [pair for pair in self.variables if suits(pair[0])]
        return self.choice(found[-2:] if self.rng.random() < 0.6 else found) if found else None

    def run(self, name, function, *pairs):
        self.log.append(f"{name} {[(pair[0].shape, pair[0].strides) for pair in pairs]}")
        with np.errstate(all="ignore"):
            host, ours = (function(*side) for side in zip(*pairs))
        if host is None:
            return
        if type(ours) is not aw.Array:
            host, ours = np.array(host), aw.array(ours)
        assert (ours.shape, ours.dtype) == (host.shape, host.dtype), self.log
        self.variables.append((host, ours))

    def random_slice(self, extent):
        step = self.choice([1, 1, 1, 1, 2, -1])
        return self.choice([slice(None, None, step), slice(1, None), slice(None, -1), slice(extent // 2, None, step)])

    def view(self):
        x = self.pick()
        parts = [
            int(self.rng.integers(extent)) if extent and self.rng.random() < 0.15 else self.random_slice(extent)
            for extent in x[0].shape
        ]
        if x[0].ndim < 3 and self.rng.random() < 0.4:
            parts = [slice(None)] * x[0].ndim
            parts.insert(self.rng.integers(len(parts) + 1), None)
        self.run(f"view {parts}", lambda a: a[(*parts, ...)], x)

    def transpose(self):
        x = self.pick()
        order = [int(axis) for axis in self.rng.permutation(x[0].ndim)]
        self.run(f"transpose {order}", lambda a: a.transpose(order), x)

    def reshape(self):
        x = self.pick(lambda a: a.size > 0 and a.ndim > 0)
        if x:
            shape = self.choice([(-1,), (-1, x[0].shape[-1]), (x[0].shape[0], -1), x[0].shape[::-1]])
            self.run(f"reshape {shape}", lambda a: a.copy().reshape(shape), x)

    def fits(self, a, b):
        try:
            return np.prod(np.broadcast_shapes(a.shape, b.shape)) <= self.largest
        except ValueError:
            return False

    def binary(self):
        x, op = self.pick(), self.choice(BINARY)
        if y := self.pick(lambda b: self.fits(x[0], b)):
            self.run(op.__name__, op, x, y)

    def with_number(self):
        number = int(self.rng.integers(1, 9))
        self.run("number", lambda a: np.where(a > number, a - number, a * 3), self.pick())

    def stencil(self):
        if x := self.pick(lambda a: a.ndim > 0 and a.shape[-1] > 2):
            self.run("stencil", lambda a: a[..., 2:] + a[..., :-2] - a[..., 1:-1], x)

    def shift_in_place(self):
        def shift(a):
            a[1:] += a[:-1]

        if x := self.pick(lambda a: a.ndim > 0):
            self.run("shift", shift, x)

    def smooth_in_place(self):
        def smooth(a):
            a[..., 1:-1] = a[..., 2:] - np.roll(a, 1, 0)[..., :-2]

        if x := self.pick(lambda a: a.ndim > 0 and a.shape[-1] > 2):
            self.run("smooth", smooth, x)

    def write(self):
        x, op = self.pick(), self.choice([*IN_PLACE, lambda a, b: a.__setitem__(..., b)])
        if y := self.pick(lambda b: broadcasts(b.shape, x[0].shape)):
            # NumPy's own assignment may read elements that it has overwritten.
            self.run(op.__name__, lambda a, b: (op(a, b.copy() if isinstance(b, np.ndarray) else b), None)[1], x, y)

    def write_masked(self):
        self.run("masked", lambda a: a.__setitem__(a > 2, 1), self.pick())

    def along(self):
        x = self.pick(lambda a: a.ndim > 0 and a.size > 0)
        return x, int(self.rng.integers(x[0].ndim)) if x else None

    def total(self):
        x, axis = self.along()
        name, keep = self.choice(["sum", "sum", "max", "min", "argmax"]), self.rng.random() < 0.6
        if x:
            axes = self.choice([axis, axis, None, axis if name == "argmax" else tuple({0, axis})])
            self.run(f"{name} {axes} {keep}", lambda a: getattr(a, name)(axis=axes, keepdims=keep), x)

    def normalise(self):
        def centre(a):
            a = a - a.max(axis, keepdims=True)
            return a ^ a.sum(axis, a.dtype, keepdims=True)

        x, axis = self.along()
        if x:
            self.run(f"normalise {axis}", centre, x)

    def scan(self):
        x, axis = self.along()
        if x:
            axis = self.choice([axis, axis, None])
            self.run(f"cumsum {axis}", lambda a: (a & 7).cumsum(axis), x)

    def by_index(self):
        x, axis = self.along()
        if not x:
            return
        extent, kind = x[0].shape[axis], self.choice(["take", "computed", "put", "at"])
        places = self.rng.permutation(extent) if kind == "put" else self.rng.integers(-extent, extent, extent)
        key = (*[slice(None)] * axis, places)
        statements = {
            "take": lambda a: a[key],
            "computed": lambda a: a.take(a.astype("i8") % a.size),
            "put": lambda a: a.__setitem__(key, a + 1),
            "at": lambda a: np.add.at(a, key, a & 3),
        }
        self.run(f"{kind} {axis}", statements[kind], x)

    def product(self):
        x = self.pick(lambda a: a.ndim > 0)
        y = x and self.pick(lambda b: b.ndim == 2 and len(b) == x[0].shape[-1] and x[0].size * b.shape[1] < 1 << 22)
        if y:
            self.run("matmul", lambda a, b: ((a & 3).astype("f4") @ (b & 3).astype("f4") * 2 + 1).astype("i4"), x, y)

    def export(self):
        x = self.pick(lambda a: a.size > 0)
        if x and x[1].device.info.api == "cpu" and min(x[1].strides, default=0) >= 0:
            self.log.append("export")
            self.exports.append((x[0], np.from_dlpack(x[1])))

    def use_export(self):
        if self.exports:
            host, shared = self.choice(self.exports)
            assert np.array_equal(shared, host), self.log
            host += 1
            shared += 1

    def check(self, pair):
        assert np.array_equal(np.asarray(pair[1]), pair[0]), "\n".join(self.log)

    def play(self, length):
        statements = [self.view] * 3 + [self.binary] * 7 + [self.write] * 3 + [self.total] * 3
        statements += [self.transpose, self.reshape, self.with_number, self.stencil, self.shift_in_place, self.scan]
        statements += [self.write_masked, self.normalise, self.by_index, self.product, self.export, self.use_export]
        statements += [self.smooth_in_place]
        for _ in range(length):
            self.choice(statements)()
            if len(self.variables) > 6:
                del self.variables[self.rng.integers(2, len(self.variables) - 1)]
            if not self.fused:
                aw.synchronize()
        for pair in self.variables + self.exports:
            self.check(pair)
