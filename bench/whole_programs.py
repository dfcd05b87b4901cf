"""Times whole NumPy programs beside jax.jit, and beside CuPy on a GPU or NumPy on the cpu device.

Each result is checked first. A time is the host's, from the call to the end of a wait, with the inputs on the device.
A ratio is the peer's time over ours.
"""

import argparse
import dataclasses
import functools
import gc
import importlib
import json
import os
import re
import statistics
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy_programs import PROGRAMS, Draw, Library, Program

import anywarp as aw


@dataclasses.dataclass(frozen=True)
class Runner:
    name: str
    move: Callable[[np.ndarray], Any]
    #: Makes a function of a program's operands that waits for its results.
    prepare: Callable[[Program], Callable[..., Any]]
    to_host: Callable[[Any], np.ndarray] = np.asarray
    #: The bytes by which a run raises the memory in use, its results included.
    extra_bytes: Callable[[Callable[[], object]], int] | None = None


def waiting(library: Library, wait: Callable[[], object]) -> Callable[[Program], Callable[..., Any]]:
    def run(program: Program, *operands: Any) -> Any:
        results = program.run(library, *operands)
        wait()
        return results

    return lambda program: functools.partial(run, program)


def ours(device: aw.Device, replayed: bool) -> Runner:
    def prepare(program: Program) -> Callable[..., Any]:
        plain = functools.partial(program.run, Library(aw, aw.erf))
        function = aw.jit(plain) if replayed else plain

        def run(*operands: Any) -> Any:
            with device:
                results = function(*operands)
                aw.synchronize()
            return results

        return run

    def extra_bytes(run: Callable[[], object]) -> int:
        """The growth of an emptied pool, which is no less than the peak in use."""
        device.trim()
        before = device._native.bytes_reserved
        run()
        return device._native.bytes_reserved - before

    return Runner(device.info.api, functools.partial(aw.asarray, device=device), prepare, extra_bytes=extra_bytes)


def with_jax(platform: str) -> Runner:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = importlib.import_module("jax")
    jax.config.update("jax_default_matmul_precision", "highest")  # Its default rounds floats to 11 bits.
    jax.config.update("jax_platforms", platform)

    class Functional(Library):
        def repeat(self, steps: int, body: Callable[..., Any], *state: Any) -> Any:
            return jax.lax.fori_loop(0, steps, lambda _, carried: body(*carried), state)

        def assign(self, array: Any, index: Any, value: Any) -> Any:
            return array.at[index].set(value)

    def prepare(program: Program) -> Callable[..., Any]:
        compiled = jax.jit(functools.partial(program.run, Functional(jax.numpy, jax.lax.erf)))
        return lambda *operands: jax.block_until_ready(compiled(*operands))

    return Runner(f"jax.jit {jax.__version__}", jax.device_put, prepare)


def with_cupy() -> Runner:
    cupy = importlib.import_module("cupy")
    library = Library(cupy, importlib.import_module("cupyx.scipy.special").erf)
    pool = cupy.get_default_memory_pool()

    def extra_bytes(run: Callable[[], object]) -> int:
        used = [pool.used_bytes()]

        def allocate(size: int) -> Any:
            memory = pool.malloc(size)
            used.append(pool.used_bytes())
            return memory

        with cupy.cuda.using_allocator(allocate):
            run()
        return max(used) - used[0]

    prepare = waiting(library, cupy.cuda.Stream.null.synchronize)
    return Runner(f"CuPy {cupy.__version__}", cupy.asarray, prepare, cupy.asnumpy, extra_bytes)


def with_numpy() -> Runner:
    library = Library(np, importlib.import_module("scipy.special").erf)
    return Runner(f"NumPy {np.__version__}", np.array, waiting(library, lambda: None))


def agree(results: list[np.ndarray], expected: list[np.ndarray]) -> bool:
    return all(
        x.shape == y.shape and x.dtype == y.dtype and np.abs(x - y).max() <= 5e-3 * np.abs(y).max()
        for x, y in zip(results, expected, strict=True)
    )


def median_seconds(runs: dict[str, Callable[[], object]], seconds: float) -> dict[str, float]:
    """They take three turns. The first call of a turn is not timed, since it follows another library's."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(3):
        for name, run in runs.items():
            run()
            end = time.perf_counter() + seconds / 3
            while (start := time.perf_counter()) < end:
                run()
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(taken) for name, taken in times.items()}


def measure(program: Program, runners: list[Runner], options: argparse.Namespace) -> dict[str, Any]:
    """The last runner gives the expected results."""
    hosts = program.operands(
        Draw(np.random.default_rng([options.seed, zlib.crc32(program.name.encode())]), options.size)
    )
    runs: dict[str, Callable[[], Any]] = {
        runner.name: functools.partial(runner.prepare(program), *map(runner.move, hosts)) for runner in runners
    }
    expected = list(map(runners[-1].to_host, runs[runners[-1].name]()))
    for runner in runners[:-1]:
        if not agree(list(map(runner.to_host, runs[runner.name]())), expected):
            sys.exit(f"{program.name}: {runner.name} and {runners[-1].name} differ")
    gc.collect()
    memory = {runner.name: runner.extra_bytes(runs[runner.name]) for runner in runners if runner.extra_bytes}
    seconds = median_seconds(runs, options.seconds)
    return {"name": program.name, "shapes": [x.shape for x in hosts], "seconds": seconds, "extra_bytes": memory}


def print_row(row: dict[str, Any], apis: list[str], peers: list[str]) -> None:
    seconds = row["seconds"]
    ratios = "  ".join("/".join(f"{seconds[peer] / seconds[api]:5.2f}" for api in apis) for peer in peers)
    memory = "/".join(f"{size / 2**20:.2f}" for size in row["extra_bytes"].values())
    print(f"{row['name']:20} {seconds[apis[0]] * 1e3:8.3f} ms  {ratios}  {memory} MiB  {row['shapes'][0]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the programs' names")
    parser.add_argument("--devices", default="cpu", help="cpu, or some of cuda,opencl,vulkan on one NVIDIA card")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=int, help="the fewest elements in a large array: 2^20 on the cpu, else 2^24")
    parser.add_argument("--seconds", type=float, default=0.3, help="how long to time each program in each library")
    parser.add_argument("--jit", action="store_true", help="replay our programs with aw.jit")
    parser.add_argument("--json", type=Path, help="where to write the figures")
    options = parser.parse_args()
    programs = [program for program in PROGRAMS if re.search(options.filter, program.name)]
    if not programs:
        parser.error(f"no program matches {options.filter!r}")
    on_cpu = options.devices == "cpu"
    options.size = options.size or 1 << (20 if on_cpu else 24)

    devices = [aw.Device(name) for name in options.devices.split(",")]
    others = [with_jax("cpu"), with_numpy()] if on_cpu else [with_jax("cuda"), with_cupy()]
    apis, peers = [device.info.api for device in devices], [runner.name for runner in others]
    print(f"{devices[0].info.name} through {'/'.join(apis)}, beside {' and '.join(peers)}, with seed {options.seed}")
    rows = []
    for program in programs:
        rows.append(measure(program, [*(ours(device, options.jit) for device in devices), *others], options))
        print_row(rows[-1], apis, peers)
    for peer in peers:
        means = (statistics.geometric_mean(row["seconds"][peer] / row["seconds"][api] for row in rows) for api in apis)
        print(f"The geometric mean beside {peer} is {'/'.join(f'{mean:.2f}' for mean in means)}.")
    if options.json:
        options.json.write_text(json.dumps({"device": devices[0].info.name, "seed": options.seed, "programs": rows}))


if __name__ == "__main__":
    main()
