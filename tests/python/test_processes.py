"""Forks, exits, Ctrl-C and the host's memory."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
import time

import numpy as np
import pytest

import anywarp as aw
from anywarp import lang

PRELUDE = """
import multiprocessing, os, signal, threading, time
import numpy as np, anywarp as aw
from anywarp import lang

def keep_doing(work):
    def loop():
        while True:
            work()
    threading.Thread(target=loop, daemon=True).start()

@aw.kernel(block=1)
def forever(flag):
    with lang.loop(), lang.when(lang.atomic_add(flag, 0, 0) != 0):
        lang.break_loop()

def in_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(0 if work() else 1)
    assert os.waitpid(child, 0)[1] == 0
"""


def run(program, device="cpu"):
    result = subprocess.run(
        [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + textwrap.dedent(program)],
        env={**os.environ, "ANYWARP_DEVICE": device},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_a_child_uses_the_cpu_whatever_its_parents_threads_were_doing():
    run("""
        keys, square = aw.arange(100_000)[::-1], aw.ones((300, 300))
        def compute():
            return aw.sort(keys)[5] == 5 and (square @ square)[7, 7] == 300 and (keys + 1).max() == 100_000
        assert compute()
        keep_doing(lambda: forever(np.zeros(1, "i4"), blocks=1))
        for work in (lambda: aw.sort(np.arange(100_000)), lambda: aw.matmul(np.ones((300, 300)), np.ones((300, 300)))):
            stream = aw.Stream()
            keep_doing(lambda stream=stream, work=work: (stream.__enter__(), work(), stream.__exit__()))
        for _ in range(8):
            in_child(compute)
    """)


def test_a_child_takes_the_cpu_for_auto_and_is_refused_a_driver(target):
    if target.info.api == "cpu":
        pytest.skip("it has no driver")
    run(
        f"""
        x = aw.asarray([1, 2], device={target.info.id!r})
        aw.current_stream()
        def refused(work):
            try:
                work()
            except ValueError as error:
                return "forked" in str(error)
        in_child(lambda: aw.sum([1, 2]) == 3 and [device.id for device in aw.devices()] == ["cpu"])
        in_child(lambda: refused(lambda: np.asarray(x)) and refused(lambda: aw.Device({target.info.id!r})))
        assert np.asarray(x).tolist() == [1, 2]
        """,
        device="auto",
    )


def test_exit_while_daemon_threads_compile_wait_and_trace(target):
    run(
        """
        def nap(x):
            while True:
                time.sleep(0.001)
        x = aw.asarray(np.ones((200, 200), "f4"))
        works = [
            lambda: aw.transform(nap, x),
            lambda: aw.kernel(nap)(np.zeros(1), threads=1),
            lambda: np.asarray(x * x),
        ]
        if x.device.info.api == "cpu":
            works += [lambda: x @ x, lambda: forever(np.zeros(1, "i4"), blocks=4)]
        for work in works:
            keep_doing(lambda work=work, stream=aw.Stream(): (stream.__enter__(), work(), stream.__exit__()))
        time.sleep(0.2)
        """,
        device=target.info.id,
    )


@aw.kernel(block=1024)
def long_rounds(x):
    with lang.loop():
        value = x[lang.thread_id()]
        for _ in range(300):
            value = np.sin(value)
        x[lang.thread_id()] = value


def rays_through_every_triangle():
    corners = np.float32([[0, 0, 0], [1, 0, 0], [0, 1, 0]])
    tree = aw.Bvh(corners, np.tile(np.uint32([0, 1, 2]), (100_000, 1)))
    rays = np.tile(np.float32([0.9, 0.9, 1, 0, 0, -1]), (100_000, 1))
    return lambda: tree.closest_hit(rays)


LONG_WORK = {
    "a long loop": lambda: lambda: long_rounds(np.zeros(1024), blocks=1),
    "a product of few rows": lambda: lambda: aw.matmul(np.zeros((512, 20_000)), np.zeros((20_000, 20_000))),
    "rays through every triangle": rays_through_every_triangle,
}


def seconds_to_interrupt(work):
    """Of this thread's processor time, which a busy machine does not stretch."""
    pressed = []
    clock = time.pthread_getcpuclockid(threading.get_ident())

    def press():
        pressed.append(time.clock_gettime(clock))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background ignores it.
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.15, press).start()
        while True:
            work()
    signal.signal(signal.SIGINT, previous)
    return time.clock_gettime(clock) - pressed[0]


@pytest.mark.parametrize("name", LONG_WORK)
def test_ctrl_c_stops_long_work(cpu, name):
    assert seconds_to_interrupt(LONG_WORK[name]()) < 1
    assert aw.sum([1, 2]) == 3


def test_freed_memory_goes_back_but_a_loop_keeps_its_own():
    run("""
        def mapped():
            return int(open("/proc/self/statm").read().split()[0]) >> 8
        aw.empty(1)._view
        before = mapped()
        for size in range(100, 1000, 100):
            aw.empty(size << 20, "u1")._view
        assert mapped() - before <= 260
        for _ in range(8):
            aw.empty(1000 << 20, "u1")._view
        assert mapped() - before >= 1000
        while mapped() - before >= 1000:
            time.sleep(0.05)
    """)
