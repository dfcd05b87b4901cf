"""Times networks on the cpu device beside ONNX Runtime, with equally many threads.

The folder holds the files that examples/export_models.py writes. Each result is checked first. A time is the host's,
for one call with its inputs in the library's own arrays. A ratio is ONNX Runtime's time over ours.
"""

import argparse
import dataclasses
import functools
import importlib
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import anywarp as aw

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It must be set before the import.
onnxruntime = importlib.import_module("onnxruntime")

Inputs = dict[str, np.ndarray]
Random = np.random.Generator


def images(batch: int, random: Random) -> Inputs:
    return {"images": random.standard_normal((batch, 3, 224, 224), dtype=np.float32)}


def sentences(batch: int, length: int, random: Random) -> Inputs:
    tokens = random.integers(1000, 30000, (batch, length))
    return {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}


def continuation(length: int, past: int, random: Random) -> Inputs:
    """GPT-2's inputs for some tokens that follow `past` others."""
    cache = {
        f"past_key_values.{layer}.{part}": random.standard_normal((1, 12, past, 64), dtype=np.float32)
        for layer in range(12)
        for part in ("key", "value")
    }
    mask = np.ones((1, past + length), np.int64)
    return {"input_ids": random.integers(0, 50000, (1, length)), "attention_mask": mask, **cache}


def phonemes(length: int, random: Random) -> Inputs:
    """With no noise, so that both libraries speak alike."""
    scales = np.array([0, 1, 0], np.float32)
    return {"input": random.integers(3, 100, (1, length)), "input_lengths": np.array([length]), "scales": scales}


@dataclasses.dataclass(frozen=True)
class Case:
    model: str
    size: str
    draw: Callable[[Random], Inputs]

    @property
    def name(self) -> str:
        return f"{self.model}/{self.size}"


CASES = [
    *(
        Case(model, f"n{batch}", functools.partial(images, batch))
        for model in ("resnet18", "resnet50", "mobilenetv2", "vit")
        for batch in (1, 8)
    ),
    *(
        Case("minilm", f"n{n}x{size}", functools.partial(sentences, n, size))
        for n, size in ((1, 16), (1, 128), (16, 128))
    ),
    *(Case("gpt2", f"{n}-after-{past}", functools.partial(continuation, n, past)) for n, past in ((128, 0), (1, 512))),
    Case("piper", "100", functools.partial(phonemes, 100)),
]


def time_in_turns(runs: list[Callable[[], object]], seconds: float) -> list[list[float]]:
    """A turn starts with a pause, in which the other library's threads stop spinning, and an untimed call."""
    turns = 5
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(turns):
        for run, taken in zip(runs, times, strict=True):
            time.sleep(0.2)
            run()
            end = time.perf_counter() + seconds / turns
            while (start := time.perf_counter()) < end:
                run()
                taken.append(time.perf_counter() - start)
    return times


def measure(case: Case, path: Path, device: aw.Device, options: argparse.Namespace) -> float:
    """Prints a row, and gives its ratio."""
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = device.info.capabilities.compute_units
    session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
    model = aw.Model(path, device)
    inputs = case.draw(np.random.default_rng(options.seed))
    arrays = {name: aw.asarray(x, device=device) for name, x in inputs.items()}

    def ours() -> dict[str, Any]:
        results = model(arrays)
        aw.synchronize()
        return results

    theirs = functools.partial(session.run, None, inputs)
    expected = theirs()
    for _ in range(3):  # The third call replays a graph, as the timed ones do.
        for (name, result), wanted in zip(ours().items(), expected, strict=True):
            if (
                result.shape != wanted.shape
                or not np.abs(np.asarray(result) - wanted).max() <= 2e-3 * np.abs(wanted).max()
            ):
                sys.exit(f"{case.name}: {name} differs from ONNX Runtime's")

    times = time_in_turns([ours, theirs], options.seconds)
    columns = []
    for summarise in (statistics.median, min):
        own, peer = (summarise(taken) * 1e3 for taken in times)
        columns.append(f"{own:9.2f} {peer:9.2f} {peer / own:6.2f}")
    print(f"{case.name:18}", *columns, sep="   ", flush=True)
    return statistics.median(times[1]) / statistics.median(times[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the cases' names")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=2, help="how long to time each case in each library")
    options = parser.parse_args()
    cases = {case: options.folder / f"{case.model}.onnx" for case in CASES if re.search(options.filter, case.name)}
    if not cases:
        parser.error(f"no case matches {options.filter!r}")
    if missing := sorted({str(path) for path in cases.values() if not path.exists()}):
        parser.error(f"cannot find {', '.join(missing)}")

    device = aw.Device("cpu")
    threads = device.info.capabilities.compute_units
    print(f"{device.info.name} with {threads} threads, beside ONNX Runtime {onnxruntime.__version__}, in ms")
    print(f"{'':18}", *(f"{kind:>9} {'theirs':>9} {'ratio':>6}" for kind in ("median", "least")), sep="   ")
    ratios = [measure(case, path, device, options) for case, path in cases.items()]
    print(f"The geometric mean of the medians' ratios is {statistics.geometric_mean(ratios):.2f}.")


if __name__ == "__main__":
    main()
