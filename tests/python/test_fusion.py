"""Fusion changes no result, and leaves few launches and little memory."""

import numpy as np
import pytest
from random_programs import Program
from support import assert_same

import anywarp as aw


def ops_of(work):
    """The names of the ops that give the results, without their lines."""
    with aw.Profiler() as profiler:
        results = work()  # noqa: F841  They are held until the report.
    return [op.name.partition(" (")[0] for op in profiler.report().ops]


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, "f4")


@pytest.mark.parametrize("extents", [(1, 2, 3, 5, 8), (3, 16, 37, 64), (3, 4, 70, 260)], ids=str)
def test_random_programs(device, extents):
    for seed in range(16 if device.info.api == "cpu" else 2):
        Program(seed + 100 * len(device.info.api), extents, fused=seed % 4 != 3).play(30)


def test_a_chain_keeps_its_bits(device):
    def chain(x, y, between):
        z = between(between(x * y) + between(np.exp(x)))
        return between(between(z / 3).astype("f2") * 0.1), between(z**3) - y

    def alone(result):
        aw.synchronize()
        return result

    x, y = aw.asarray(floats(300, 500))[:, 1:], aw.asarray(floats(499, seed=1))
    assert_same(chain(x, y, lambda result: result), tuple(map(np.asarray, chain(x, y, alone))))


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


FUSED = {
    "several outputs": (lambda x, i: (x * 2 + x.T[::-1], np.abs(x) - 1), ["multiply, add, absolute, subtract"]),
    "all pairs": (
        lambda x, i: np.sqrt(((x[:, None, :24] - x[None, :, :24]) ** 2).sum(-1)),
        ["subtract, square, sum, sqrt"],
    ),
    "softmax": (lambda x, i: softmax(x), ["max, subtract, exp, sum, divide"]),
    "columns": (lambda x, i: np.abs(x).max(0), ["absolute, max"]),
    "scan": (lambda x, i: np.cumsum(x * x, 1), ["multiply, cumsum"]),
    "gather": (lambda x, i: x[i, ::2] * 2, ["take, multiply"]),
    "masked assignment": (lambda x, i: (y := x + 1, y.__setitem__(y < 0, 0))[0], ["add, less, where"]),
}


@pytest.mark.parametrize("name", FUSED)
def test_one_op(device, name):
    program, expected = FUSED[name]
    host = floats(200, 200), np.arange(199, 0, -3)
    x, i = map(aw.asarray, host)
    assert ops_of(lambda: program(x, i)) == expected
    assert_same(program(x, i), program(*host), 1e-4)


def test_a_product_takes_an_epilogue(device):
    def layer(x, w, b):
        return np.maximum(x @ w + b, 0)

    host = floats(70, 40), floats(40, 90, seed=1), floats(90)
    ours = list(map(aw.asarray, host))
    apart = device.info.api == "cpu"  # Its BLAS takes none.
    assert ops_of(lambda: layer(*ours)) == (["matmul", "add, maximum"] if apart else ["matmul, add, maximum"])
    assert_same(layer(*ours), layer(*host), 1e-4)


@pytest.mark.parametrize("shape", [(300_001,), (520, 530), (70, 65, 66)], ids=str)
def test_a_stencil_in_place_copies_only_its_border(device, shape):
    inside = (slice(1, -1),) * len(shape)

    def smooth(u):
        for _ in range(3):
            u[inside] = u[(slice(2, None), *inside[1:])] - u[(*inside[1:], slice(None, -2))]
        return u

    host = floats(*shape)
    x = aw.asarray(host)
    row = x[1:]
    with aw.Profiler() as profiler:
        smooth(x)
    assert sum(op.bytes for op in profiler.report().ops) < 3 * 2.3 * host.nbytes
    assert_same((x, row), (smooth(host), host[1:]))


def test_a_broadcast_is_never_stored(cpu):
    x = aw.arange(40_000, dtype="f4")
    before = cpu.bytes_in_use
    nearest = np.abs(x[:, None] - x[None, ::4]).min(1)  # The differences would take 1.6 GB.
    assert cpu.bytes_in_use - before < 1 << 20
    assert_same(nearest[:5], np.float32([0, 1, 2, 1, 0]))


def test_a_temporary_may_be_larger_than_the_device(device):
    x = aw.arange(1 << 20, dtype="f4")
    assert_same((x[:, None] - x)[7, :3] * 2, np.float32([14, 12, 10]))
    kept = x[:, None] - x
    with pytest.raises(MemoryError):
        aw.synchronize()
    with pytest.raises(ValueError, match="no contents"):
        kept + 1
    assert x[5].item() == 5


def test_a_loop_compiles_and_holds_a_bounded_amount(cpu):
    def run(steps, x, v):
        for step in range(steps):
            v = v - np.sin(x) * (0.001 * step)
            x = x + v * 0.01 + x.mean() * 1e-3
        return x, v

    state = run(300, aw.ones(3000), aw.zeros(3000))
    held, loaded = cpu.bytes_in_use, cpu._native.kernels_loaded
    for _ in range(3):
        state = run(300, *state)
        assert cpu.bytes_in_use <= held
    assert cpu._native.kernels_loaded <= loaded + 2


def test_a_small_result_holds_little(cpu):
    x = aw.arange(1 << 20)
    before = cpu.bytes_in_use
    kept = x[x < 3], aw.flatnonzero(x == 7), aw.copy_if(x, lambda v: v < 3), (x * 2)[5]
    assert cpu.bytes_in_use - before < 1 << 16
    assert [part.tolist() for part in kept] == [[0, 1, 2], [7], [0, 1, 2], 10]


def test_an_index_is_checked_at_the_call(cpu):
    x, places = aw.arange(5), aw.asarray([0, 4])
    assert x[places].tolist() == [0, 4]
    places += 1
    with pytest.raises(IndexError, match="index 5 .* size 5"):
        x[places]
    with pytest.raises(IndexError, match="index -6"):
        x[-places - 1] = 0
    assert x.tolist() == [0, 1, 2, 3, 4]


def test_borrowed_memory_is_read_at_the_call(cpu):
    host = np.arange(4.0)
    doubled = aw.from_dlpack(host) * 2
    host[:] = 0
    assert doubled.tolist() == [0, 2, 4, 6]


def test_jit_replays(device):
    traces = []

    def steps(x, v, dt):
        traces.append(dt)
        for _ in range(3):
            v -= x * dt
            x = x + v * dt
        return {"x": x, "energy": (x * x + v * v).sum()}

    replayed = aw.jit(steps)
    ours, host = [aw.asarray(floats(50)), aw.zeros(50, "f4")], [floats(50), np.zeros(50, "f4")]
    earlier = []
    for _ in range(3):
        earlier.append((replayed(*ours, 0.1), steps(*host, 0.1)))
        ours[0], host[0] = (result["x"] for result in earlier[-1])
    assert len(traces) == 1 + 3
    assert_same(ours[1], host[1], 1e-5)
    for result, expected in earlier:
        assert_same(tuple(result.values()), tuple(expected.values()), 1e-5)
    replayed(*ours, 0.2)
    assert traces[-1] == 0.2


def test_jit_refuses_what_it_cannot_replay(device):
    x = aw.arange(4)
    with pytest.raises(ValueError, match="graph"):
        aw.jit(lambda a: float(a.sum()))(x)
    pick = aw.jit(lambda a, places: a[places])
    assert pick(x, aw.asarray([3, -4])).tolist() == [3, 0]
    with pytest.raises(ValueError, match="index 4 is out of bounds"):
        pick(x, aw.asarray([4, 0])).tolist()


SCALE = 1


def test_jit_sees_the_names_that_it_reads_and_refuses_to_assign_them(cpu, monkeypatch):
    class Model:
        def __init__(self):
            self.weights = aw.ones(2)

        @aw.jit
        def update(self, step):
            self.weights -= step * SCALE

        @aw.jit
        def rebind(self, step):
            self.weights = self.weights - step

    model, step = Model(), aw.ones(2)
    model.update(step), model.update(step)
    assert model.weights.tolist() == [-1, -1]
    model.weights = aw.zeros(2)
    monkeypatch.setitem(globals(), "SCALE", 5)
    model.update(step)
    assert model.weights.tolist() == [-5, -5]
    with pytest.raises(TypeError, match="Return the new value"):
        model.rebind(step)
    with pytest.raises(TypeError, match="Return the new value"):
        aw.jit(lambda state: state.update(w=state["w"] + 1))({"w": step})
