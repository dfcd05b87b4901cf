"""Times calls from Python: their cost on the host, and on CUDA their speed beside PyTorch's and CuPy's."""

import argparse
import functools
import operator
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import anywarp as aw
from anywarp import _core

Run = Callable[[], object]


def host_microseconds(run: Run) -> float:
    """The median of short bursts, which no queue is too small for."""
    bursts = []
    for _ in range(101):
        aw.synchronize()
        start = time.perf_counter()
        for _ in range(50):
            run()
        bursts.append((time.perf_counter() - start) / 50 * 1e6)
    return statistics.median(bursts)


def launched(call: Callable[..., object], *operands: Any) -> Any:
    """A result that nothing held would never be computed."""
    result = call(*operands)
    _core.launch_all_pending()
    return result


def report_operators() -> None:
    """An operator in a chain, with its share of the launches, and one that is launched alone."""
    x, y = aw.ones(1000, "f4"), aw.ones(1000, "f4")

    def chain() -> None:
        nonlocal x
        x = aw.exp(x * 0.5 - y) + y

    alone = host_microseconds(lambda: launched(operator.add, x, y))
    print(f"An operator takes {host_microseconds(chain) / 4:.2f} µs, and one that is launched alone {alone:.1f} µs")


def report_overheads(kinds: dict[str, Callable[[Any], Any]]) -> None:
    """The bare call is the binding alone, with its output at hand."""
    keys = aw.random.default_rng(1).bits(16)
    out, queue = aw.empty_like(keys), aw.current_stream()._queue
    views = [keys._view], [out._view]
    monoid = _core.Monoid.builtin(_core.Builtin.plus, [_core.DType.uint32])
    calls: dict[str, tuple[Run, Callable[[Any], object]]] = {
        "sort": (lambda: _core.sort(queue, views[0], [], views[1], [], False, 0), aw.sort),
        "cumsum": (lambda: _core.scan(queue, True, *views, monoid, None), lambda x: aw.cumsum(x, dtype=keys.dtype)),
    }
    for name, (bare, call) in calls.items():
        base = host_microseconds(bare)
        print(f"{name}: the bare call takes {base:.1f} µs")
        for kind, convert in kinds.items():
            print(f"  {kind} adds {host_microseconds(functools.partial(launched, call, convert(keys))) - base:.1f} µs")


def device_microseconds(runs: dict[str, Run]) -> dict[str, float]:
    """Medians of 21 turns. All three libraries are on CUDA's default stream."""
    stream, times = aw.current_stream(), {name: list[float]() for name in runs}
    for _ in range(3 + 21):
        for name, run in runs.items():
            start = stream.record()
            launched(run)
            times[name].append(stream.record().seconds_since(start) * 1e6)
    return {name: statistics.median(turns[3:]) for name, turns in times.items()}


def report_peers() -> None:
    import cupy
    import torch

    report_overheads({"an Array": lambda x: x, "PyTorch": torch.from_dlpack, "CuPy": cupy.from_dlpack})
    small = torch.ones(1000, device="cuda")
    print(f"PyTorch's operator takes {host_microseconds(lambda: small + small):.1f} µs")
    keys = torch.randint(-(2**31), 2**31 - 1, (1 << 28,), dtype=torch.int32, device="cuda")
    shared = cupy.from_dlpack(keys)
    x, w = (torch.randn(4096, 7168, dtype=torch.bfloat16, device="cuda") for _ in range(2))
    x8, w8 = aw.quantise(x), aw.quantise(w, "square").T
    assert torch.equal(aw.sort(keys), keys.sort().values)
    assert torch.equal(aw.cumsum(keys, dtype=keys.dtype), keys.cumsum(0, dtype=keys.dtype))
    assert ((x8 @ w8).float() - (x @ w.T).float()).norm() < 0.06 * (x @ w.T).float().norm()
    cases: dict[str, dict[str, Run]] = {
        "sort/i32/2^28": {"ours": lambda: aw.sort(keys), "CuPy": lambda: cupy.sort(shared)},
        "sort with indices": {"ours": lambda: aw.sort_pairs(keys, aw.arange(1 << 28)), "PyTorch": keys.sort},
        "cumsum/i32/2^28": {
            "ours": lambda: aw.cumsum(keys, dtype=keys.dtype),
            "PyTorch": lambda: keys.cumsum(0, dtype=keys.dtype),
            "CuPy": lambda: cupy.cumsum(shared, dtype=shared.dtype),
        },
        "fp8/4096x4096x7168": {"ours": lambda: x8 @ w8, "PyTorch in bf16": lambda: x @ w.T},
    }
    for case, runs in cases.items():
        print(f"{case}:", ", ".join(f"{name} {took:.0f} µs" for name, took in device_microseconds(runs).items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    with aw.Device(parser.parse_args().device) as device:
        print(device.info)
        report_operators()
        if device.info.api == "cuda":
            report_peers()
        else:
            report_overheads({"an Array": lambda x: x, "NumPy": np.asarray})


if __name__ == "__main__":
    main()
