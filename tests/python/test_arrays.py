import copy
import gc
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis.extra.numpy import basic_indices
from support import NUMBERS, assert_same, for_all

import anywarp as aw
from anywarp import lang


@for_all
def test_indexing(cases):
    host = cases.array(cases.dtype(NUMBERS), cases.shape(0)).copy()
    x, key = aw.asarray(host), cases.draw(basic_indices(host.shape, allow_newaxis=True, max_dims=6))
    assert_same(x[key], host[key])
    x[key] = host[key] = cases.array(host.dtype, np.shape(host[key]))
    assert_same(x, host)


def test_views_and_methods(cpu):
    host = (np.arange(24) * (1 + 2j)).reshape(2, 3, 4)
    for use in [
        lambda x: x.T.reshape(4, -1),
        lambda x: x.mT[1].imag,
        lambda x: x.transpose(1, 0, 2).real.view("i8"),
        lambda x: x[x.real > 9],
        lambda x: x[np.array([True, False])],
        lambda x: x[[1, 1, 0]],
        lambda x: x.real.max(axis=1, keepdims=True),
        lambda x: np.sum(np.sort(-x.real, axis=1), axis=(0, 2)),
        lambda x: np.fft.ifft(x[:, :2, :1].conj(), axis=1),
        lambda x: list(x)[1],
        lambda x: pickle.loads(pickle.dumps(x)),
        copy.deepcopy,
    ]:
        result = use(aw.asarray(host))
        assert isinstance(result, aw.Array)
        assert_same(result, use(host))
    assert repr(aw.arange(3)) == "Array([0, 1, 2], dtype=int64, device='cpu')"
    assert (len(aw.zeros((4, 2))), float(aw.ones(())), range(9)[aw.arange(5)[3]]) == (4, 1.0, 3)


def test_creation(device):
    for name, arguments in [
        ("zeros", [(2, 3)]),
        ("ones", [5, bool]),
        ("full", [(2, 2), [1.5, 2j]]),
        ("arange", [7]),
        ("arange", [9, -5, -3, "i1"]),
        ("arange", [0.5, 3, 0.25]),
        ("arange", [3, 3]),
        ("arange", [1e8, 1e8 + 9, 1, "i8"]),
        ("arange", [0.5, 9, 1.6, "i4"]),
        ("zeros_like", [[1, 2]]),
    ]:
        made = getattr(aw, name)(*arguments)
        assert made.device is device
        assert_same(made, getattr(np, name)(*arguments))


def test_results_are_of_their_operands_kind(device):
    host = np.array([3, 1, 2], "i4")
    assert type(aw.sort(host)) is np.ndarray and type(aw.sort([3, 1, 2])) is np.ndarray
    assert type(aw.sum(host)) is np.int64
    assert aw.sort(aw.asarray(host)).device is device
    assert aw.searchsorted(np.sort(host), aw.asarray(host)).device is device


def test_put_may_read_what_it_writes(device):
    x = np.arange(4)
    aw.put(x, [3, 2, 1, 0], x)
    assert x.tolist() == [3, 2, 1, 0]


def test_a_range_may_outgrow_the_type_of_its_start(cpu):
    assert np.asarray(aw.arange(np.int8(100), 400, 100, dtype="i8")).tolist() == [100, 200, 300]


def test_lengths_and_ranges_may_be_arrays(cpu):
    assert aw.fft.fftn(np.ones((2, 2)), np.array([4, 4]), (0, 1)).shape == (4, 4)
    assert aw.histogram(np.array([0.2, 0.7, 0.8]), 2, np.array([0, 1]))[0].tolist() == [1, 2]


def test_results_never_share_an_input(cpu):
    x = np.arange(4.0)
    for result in (aw.sum(x, ()), aw.astype(x, float), aw.clip(x), aw.transpose(x), aw.histogram(x, x)[1], aw.sort(x)):
        assert not np.shares_memory(result, x)


def test_awkward_host_arrays(device):
    x = np.array([5, -1, 300, 2], "i4")
    unaligned = np.frombuffer(b"\0" + x.tobytes(), "i4", offset=1)
    field = np.rec.fromarrays([x.astype("u1"), x])["f1"]
    for awkward in (x.astype(">i4"), unaligned, field, memoryview(x)):
        assert_same(aw.sort(awkward), np.sort(x))
    assert_same(aw.cumsum(np.broadcast_to(x, (3, 4)), 0), np.cumsum([x] * 3, 0))


def test_work_never_moves_by_itself(cpu):
    checked = aw.Device("cpu", checked=True)
    here, there = aw.ones(3), aw.ones(3, device=checked)
    assert aw.Device("cpu") is cpu and checked is not cpu
    for call in (lambda: here + there, lambda: aw.sort(here, device=checked)):
        with pytest.raises(ValueError, match="asarray"):
            call()
    assert_same(here + aw.asarray(there, device=cpu), np.full(3, 2.0))


def test_an_array_follows_its_use_and_outlives_its_stream(device):
    with aw.Stream() as first:
        assert aw.current_stream() is first
        start = first.record()
        x = aw.cumsum(aw.ones(1 << 20, "i8"))
        end = first.record()
    with aw.Stream():
        x += 1
    del first
    gc.collect()
    assert aw.current_stream() is device.default_stream
    assert_same(x, np.arange(2, (1 << 20) + 2))
    assert end.reached() and end.seconds_since(start) >= 0


def test_memory_goes_back(device):
    aw.synchronize()
    before = device.bytes_in_use
    view = aw.zeros(1 << 20, "u1")[5:]
    assert device.bytes_in_use >= before + (1 << 20)
    del view
    aw.synchronize()
    assert device.bytes_in_use <= before


def test_threads_share_a_stream(device):
    def work(seed):
        x = np.random.default_rng(seed).integers(0, 99, 5000)
        return np.array_equal(
            aw.cumsum(aw.transform(lambda v: v + 1, x, device=device), device=device), np.cumsum(x + 1)
        )

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(40)))


@aw.kernel(block=1)
def forever(flag):
    with lang.loop(), lang.when(lang.atomic_add(flag, 0, 0) != 0):
        lang.break_loop()


def test_other_threads_run_meanwhile(cpu):
    flag = np.zeros(1, "i4")
    forever(flag + 1, blocks=1)
    threading.Timer(0.05, flag.fill, [1]).start()
    forever(flag, blocks=1)
    assert flag[0] == 1


def test_ctrl_c_interrupts(cpu):
    def press():
        time.sleep(0.1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background ignores it.
    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=press).start()
        forever(np.zeros(1, "i4"), blocks=8)
    signal.signal(signal.SIGINT, previous)
    assert aw.sum([1, 2]) == 3


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: aw.empty(1 << 50, "u1"), MemoryError, "bytes|iB"),
        (lambda: aw.empty((1 << 40, 1 << 40)), ValueError, "elements or more"),
        (lambda: aw.empty(-1), ValueError, "negative"),
        (lambda: aw.empty(3, "U3"), TypeError, "U3"),
        (lambda: aw.Device("metal"), ValueError, "metal"),
        (lambda: aw.sort([1], device=0), TypeError, "Device"),
        (lambda: aw.ones(3)[3], IndexError, "out of bounds"),
        (lambda: aw.ones((3, 3))[[0], [3]], IndexError, "out of bounds"),
        (lambda: aw.ones(3) + aw.ones(4), ValueError, "broadcast"),
        (lambda: bool(aw.ones(3)), ValueError, "one element"),
        (lambda: np.packbits(aw.ones(3, bool)), TypeError, "packbits"),
    ],
)
def test_bad_input(cpu, call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_everything_public_is_documented():
    for module in (aw, aw.fft, aw.inspect, aw.lang, aw.random, aw.stereo):
        things = {name: getattr(module, name) for name in module.__all__}
        assert [name for name, thing in things.items() if callable(thing) and not thing.__doc__] == []
