"""Times ordinary calls on the cpu device beside NumPy's, on shapes and types that are drawn from a seed.

Each result is checked first. A ratio is NumPy's time over ours, or with --memory our peak over NumPy's.
"""

import argparse
import ctypes
import gc
import re
import statistics
import sys
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy_cases import CASES, Case, Draw

import anywarp as aw

Run = Callable[[], object]

# Less than this is lost among pages, stacks and Python's own objects.
LEAST_MEGABYTES = 1.0


@dataclass(frozen=True)
class Row:
    name: str
    operands: str
    ours: float
    numpy: float
    ratio: float


def describe(operands: list[Any]) -> str:
    return " ".join(f"{x.dtype}[{'x'.join(map(str, x.shape))}]" if np.ndim(x) else str(x) for x in operands)


def agree(ours: Any, expected: Any, rounds: bool) -> bool:
    if isinstance(expected, tuple):
        return len(ours) == len(expected) and all(agree(x, y, rounds) for x, y in zip(ours, expected))
    ours, expected = np.asarray(ours), np.asarray(expected)
    if ours.shape != expected.shape or ours.dtype != expected.dtype:
        return False
    if not rounds:
        return np.array_equal(ours, expected, equal_nan=True)
    # A result may be near zero by chance, so errors are measured against the largest.
    tolerance = float(np.finfo(expected.dtype).eps) ** 0.6
    return np.allclose(ours, expected, rtol=0, atol=tolerance * float(np.abs(expected).max()))


def median_milliseconds(runs: list[Run], seconds: float, in_bursts: bool) -> list[float]:
    """The runs take turns, at least three. A burst is a turn of many calls, once all threads have gone to sleep."""
    times: list[list[float]] = [[] for _ in runs]
    end = time.perf_counter() + seconds
    turns = 0
    while turns < 3 or time.perf_counter() < end:
        turns += 1
        for run, taken in zip(runs, times):
            if in_bursts:
                time.sleep(0.2)
            for _ in range(20 if in_bursts else 1):
                start = time.perf_counter()
                run()
                taken.append((time.perf_counter() - start) * 1e3)
    return [statistics.median(taken) for taken in times]


def resident_megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


def peak_megabytes(run: Run, device: aw.Device) -> float:
    """How far a run raises the resident memory of the process, its result included. It needs Linux and glibc."""
    gc.collect()
    device.trim()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
    before = resident_megabytes("VmRSS")
    run()
    return max(resident_megabytes("VmHWM") - before, LEAST_MEGABYTES)


def finished(results: object) -> object:
    """Work is launched at the wait, if its results are still held then."""
    aw.synchronize()
    return results


def measure(case: Case, device: aw.Device, options: argparse.Namespace) -> Row | None:
    """Gives None for a wrong result. A case draws the same operands whichever others run."""
    hosts = case.operands(Draw(np.random.default_rng([options.seed, zlib.crc32(case.name.encode())]), options.size))
    arrays = [aw.asarray(x.copy()) if np.ndim(x) else x for x in hosts]
    peer = case.peer or case.call
    if not agree(case.call(*arrays), (case.exact or peer)(*hosts), case.rounds):
        return None

    runs: list[Run] = [lambda: finished(case.call(*arrays)), lambda: peer(*hosts)]
    if options.memory:
        ours, numpy = (peak_megabytes(run, device) for run in runs)
    else:
        ours, numpy = median_milliseconds(runs, options.seconds, case.peer_spins)
    return Row(case.name, describe(hosts), ours, numpy, ours / numpy if options.memory else numpy / ours)


def report(rows: list[Row], memory: bool) -> None:
    unit = "MiB" if memory else "ms"
    print(f"{'call':30} {'ratio':>6} {'ours, ' + unit:>10} {'NumPy, ' + unit:>10}  operands")
    for row in sorted(rows, key=lambda row: row.ratio, reverse=memory):
        print(f"{row.name:30} {row.ratio:6.2f} {row.ours:10.2f} {row.numpy:10.2f}  {row.operands}")
    print(f"The geometric mean of {len(rows)} ratios is {statistics.geometric_mean(row.ratio for row in rows):.2f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the calls' names")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=int, default=10**6, help="the fewest elements in a call")
    parser.add_argument("--seconds", type=float, default=0.25, help="how long to time each call")
    parser.add_argument("--memory", action="store_true", help="compare the peaks of extra memory")
    options = parser.parse_args()
    cases = [case for case in CASES if re.search(options.filter, case.name)]
    if not cases:
        parser.error(f"no call matches {options.filter!r}")
    if options.size < 1000:
        parser.error(f"expected a size of at least 1000, but got {options.size}")

    with aw.Device("cpu") as device:
        print(f"{device.info}, beside NumPy {np.__version__}, with seed {options.seed}", flush=True)
        rows = {case.name: measure(case, device, options) for case in cases}
    if right := [row for row in rows.values() if row]:
        report(right, options.memory)
    if wrong := [name for name, row in rows.items() if not row]:
        sys.exit(f"These differ from NumPy's results: {'; '.join(wrong)}")


if __name__ == "__main__":
    main()
