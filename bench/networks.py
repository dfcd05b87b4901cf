"""Times convolutions, attention, norms and whole networks beside PyTorch's best, on a card that has CUDA.

Each result is checked first. Both sides replay a graph of ten calls, or of one for a network, and are timed by device
events after the L2 cache was overwritten. They take turns, and a figure is a median. Our networks copy their inputs in
and their outputs out, and PyTorch's do not.
"""

import argparse
import gc
import json
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from network_cases import Contest, Run, cases
from python_calls import launched

import anywarp as aw

CALLS_OF_A_GRAPH = 10
#: Overwriting so much also gives the host the time to queue what follows.
FLUSHED_BYTES = 1 << 30
#: Of the difference between two results, relative to their norm.
TOLERANCE = 0.01
#: These run on the first device alone, with a tenth of the warm-up.
MANY_CASES = "layers/", "drawn/"

Timer = Callable[[], float]


def time_theirs(run: Run, calls: int) -> Timer:
    graph, junk = torch.cuda.CUDAGraph(), torch.empty(FLUSHED_BYTES // 4, device="cuda")
    with torch.cuda.graph(graph):
        for _ in range(calls):
            run()

    def microseconds() -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        junk.zero_()
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return start.elapsed_time(end) * 1e3 / calls

    return microseconds


def time_ours(run: Run, calls: int) -> Timer:
    def repeated() -> None:
        for _ in range(calls):
            launched(run)

    replay = aw.jit(repeated) if calls > 1 else repeated
    stream, junk = aw.current_stream(), aw.empty(FLUSHED_BYTES // 4, np.float32)

    def microseconds() -> float:
        junk[...] = 0
        start = stream.record()
        replay()
        return stream.record().seconds_since(start) * 1e6 / calls

    return microseconds


def require_agreement(case: str, found: aw.Array, expected: torch.Tensor) -> None:
    difference = torch.from_numpy(np.asarray(found)).cuda().float() - expected.float()
    error = float(difference.norm() / expected.float().norm())
    if not error < TOLERANCE:
        raise AssertionError(f"{case}: the results differ by {error:.3g} of their norm")


def take_turns(timers: list[Timer], runs: int, warm_up: float) -> list[tuple[float, float]]:
    """The median of each, and the distance between its quartiles over that."""
    start = time.perf_counter()
    while time.perf_counter() - start < warm_up:
        for timer in timers:
            timer()
    quartiles = map(statistics.quantiles, zip(*([timer() for timer in timers] for _ in range(runs))))
    return [(median, (high - low) / median) for low, median, high in quartiles]


def held_by_torch() -> int:
    gc.collect()
    return torch.cuda.memory_allocated()


def peak_of_theirs(run: Run) -> int:
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    run()
    return torch.cuda.max_memory_allocated()


def measure(case: str, make: Callable[[], Contest], options: argparse.Namespace) -> list[dict[str, Any]]:
    held_before = held_by_torch()
    contest = make()
    calls = 1 if contest.is_network else CALLS_OF_A_GRAPH
    contest.theirs()
    peer_bytes = peak_of_theirs(contest.theirs) - held_before
    expected = (contest.expected or contest.theirs)()
    theirs, rows = time_theirs(contest.theirs, calls), []
    is_one_of_many = case.startswith(MANY_CASES)
    warm_up = options.warm_up / (10 if is_one_of_many else 1)
    for name in options.devices[: 1 if is_one_of_many else None]:
        with aw.Device(name) as device:
            gc.collect()
            before = device.bytes_in_use
            run = contest.prepare()
            for _ in range(3):  # A model launches its layers, then records them, and then replays them.
                result = launched(run)
                require_agreement(case, result, expected)
            info = device.info
            row: dict[str, Any] = {"case": case, "api": info.api, "device": info.name, "driver": info.driver}
            if contest.is_network:
                row |= {"bytes": device.bytes_in_use - before, "peer_bytes": peer_bytes}
            own, peer = take_turns([time_ours(run, calls), theirs], options.runs, warm_up)
            row |= {"us": own[0], "spread": own[1], "peer": contest.peer, "peer_us": peer[0], "peer_spread": peer[1]}
            rows.append(row)
            print(f"{case:58} {row['api']:7} {own[0]:8.1f} µs {peer[0]:8.1f} µs {peer[0] / own[0]:5.2f}", flush=True)
            del run, result
    return rows


def write_report(rows: list[dict[str, Any]], options: argparse.Namespace) -> None:
    head = json.dumps({"format": 1, "runs": options.runs, "warm_up_seconds": options.warm_up, "seed": options.seed})
    options.json.write_text(head[:-1] + ', "results": [\n' + ",\n".join(map(json.dumps, rows)) + "\n]}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=["cuda", "opencl", "vulkan"])
    parser.add_argument("--cases", default="", help="a regular expression for the start of their names")
    parser.add_argument("--seed", type=int, default=1, help="of the drawn cases")
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--warm-up", type=float, default=1, help="seconds for each case and device")
    parser.add_argument("--models", type=Path, help="a folder that keeps the exported networks between runs")
    parser.add_argument("--json", type=Path, help="where to write the report")
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for case, make in cases(options.models or Path(scratch), options.seed):
            if re.match(options.cases, case):
                torch.manual_seed(1)
                torch.compiler.reset()
                rows += measure(case, make, options)
                if options.json:
                    write_report(rows, options)


if __name__ == "__main__":
    main()
