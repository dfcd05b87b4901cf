"""Times the examples on tiles from Python: the product beside `matmul`, and the attention beside PyTorch's.

Each result is checked. A first call includes compilation, unless the cache of kernels already has the kernel.
"""

import argparse
import functools
import importlib.util
import runpy
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
from python_calls import Run, launched

import anywarp as aw

EXAMPLES = Path(__file__).parents[1] / "examples"
WARM_UP_SECONDS = 0.5
TURNS = 7
HEADS, WIDTH = 32, 128
#: The queries of a block and the keys of a round: the example's own, and those of FlashAttention on large cards.
ATTENTION_TILES = (64, 32), (128, 128)


def burst(run: Run, calls: int, wait: Run) -> tuple[float, float]:
    """The seconds of a call until all are done, and until all are queued. Where the two are close, the host limits."""
    start = time.perf_counter()
    for _ in range(calls):
        launched(run)
    queued = time.perf_counter()
    wait()
    return (time.perf_counter() - start) / calls, (queued - start) / calls


def report(case: str, operations: float, runs: dict[str, Run], wait: Run = aw.synchronize) -> set[str]:
    """The median of bursts, which take turns. A run that the device has no room for is left out.

    Gives the names of the others.
    """
    print(case)
    wait()
    first = {}
    for name, run in runs.items():
        try:
            first[name] = burst(run, 1, wait)[0]
        except TypeError as error:
            print(f"  {name:<20} is refused: {error}")
    start, rounds = time.perf_counter(), 0
    while time.perf_counter() - start < WARM_UP_SECONDS:
        rounds += 1
        for name in first:
            burst(runs[name], 1, wait)
    calls = min(50, 1 + rounds // 10)
    turns = [{name: burst(runs[name], calls, wait) for name in first} for _ in range(TURNS)]
    for name, at_first in first.items():
        done, queued = map(statistics.median, zip(*(turn[name] for turn in turns)))
        print(
            f"  {name:<20} {done * 1e6:10.1f} µs {operations / done / 1e12:8.3f} TFLOP/s,"
            f" queued in {queued * 1e6:.1f} µs, first call {at_first * 1e3:.0f} ms",
            flush=True,
        )
    return set(first)


def report_product(dtype: Any, side: int) -> None:
    """Sums of small whole numbers are exact in any order."""
    numbers = np.random.default_rng(1).integers(-3, 4, (2, side, side), np.int8).astype(dtype)
    a, b, c = aw.asarray(numbers[0]), aw.asarray(numbers[1]).T, aw.empty((side, side), dtype)
    product = runpy.run_path(str(EXAMPLES / "tiled_product.py"))["TiledProduct"](dtype)
    runs: dict[str, Run] = {"tiled_product.py": lambda: product(a, b, c), "matmul": lambda: aw.matmul(a, b)}
    report(f"product/{c.dtype}/{side}", 2 * side**3, runs)
    assert np.array_equal(np.asarray(c), np.asarray(aw.matmul(a, b)))


def report_attention(tokens: int, heads: int, with_torch: bool) -> None:
    example = runpy.run_path(str(EXAMPLES / "attention.py"))
    inputs = np.random.default_rng(1).standard_normal((3, heads, tokens, WIDTH), np.float32).astype(aw.bfloat16)
    q, k, v = map(aw.asarray, inputs)
    outs = [aw.zeros(q.shape, q.dtype) for _ in ATTENTION_TILES]
    runs: dict[str, Run] = {
        f"attention.py {rows}x{keys}": functools.partial(example["CausalAttention"](WIDTH, rows, keys), q, k, v, out)
        for (rows, keys), out in zip(ATTENTION_TILES, outs)
    }
    waits: list[Run] = [aw.synchronize]
    if with_torch:
        import torch

        place = "cuda" if torch.cuda.is_available() and q.device.info.api != "cpu" else "cpu"
        tensors = torch.from_numpy(inputs.astype(np.float32)).to(place, torch.bfloat16)[:, None].unbind()
        attend = torch.nn.functional.scaled_dot_product_attention
        runs[f"PyTorch on {place}"] = lambda: attend(*tensors, is_causal=True)
        waits += [torch.cuda.synchronize] if place == "cuda" else []
    case = f"causal attention/{q.dtype}/{heads}x{tokens}x{WIDTH}"
    timed = report(case, 2 * heads * tokens**2 * WIDTH, runs, lambda: [wait() for wait in waits])
    expected = example["attention_by_numpy"](*inputs[:, -1].astype(np.float32))
    for name, out in zip(runs, outs):
        if name in timed:
            found = np.asarray(out[-1]).astype(np.float32)
            np.testing.assert_allclose(found, expected, atol=0.03)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=["auto"])
    parser.add_argument("--sides", type=int, nargs="+", default=[1024, 4096], help="of the matrices, and the tokens")
    parser.add_argument("--heads", type=int, default=HEADS)
    options = parser.parse_args()
    for name in options.devices:
        with aw.Device(name) as device:
            print(device.info)
            for dtype in aw.bfloat16, np.float32:
                for side in options.sides:
                    report_product(dtype, side)
            for tokens in options.sides:
                report_attention(tokens, options.heads, importlib.util.find_spec("torch") is not None)


if __name__ == "__main__":
    main()
