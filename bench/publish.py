"""Writes the figures of the reports in docs/benchmarks into the documents, and draws the README's chart.

It fills what stands between a line `<!-- WHAT -->` and a line `<!-- end -->`. WHAT is `setup`, `score`, `memory`,
or else `table` or `summary` and a regular expression, which takes the cases that no table before it took. Every case
must find a table.
"""

import argparse
import json
import math
import re
import statistics
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chart import draw_ratios

ROOT = Path(__file__).resolve().parents[1]
REPORTS = "h100.json", "networks-h100.json"
APIS = {"cuda": "CUDA", "opencl": "OpenCL", "vulkan": "Vulkan"}
#: Ratios this close to 1 are a tie.
LEVEL = 0.02
CHARTED = {
    "sort/u64/2^28": "Sort, 64-bit keys",
    "sort/u32/2^28": "Sort, 32-bit keys",
    "sort-pairs/u32/2^28": "Sort, pairs",
    "sort-normal/f32/2^26": "Sort, floats",
    "scan/u32/2^28": "Scan",
    "scan/u32/2^20": "Scan, short",
    "compact/u32/2^28": "Compaction",
    "histogram/u8/2^28": "Histogram",
    "reduce-by-key-short/u32/2^27": "Reduce by key",
    "transpose/f32/16384": "Transpose",
    "gemm/f64/4096": "Product, fp64",
    "gemm/f32/4096": "Product, fp32",
    "gemm/f16/4096": "Product, fp16",
    "gemm/fp8/4096x4096x7168": "Product, FP8",
    "fft/c64/1024": "FFT, 1024",
    "fft/c64/1009": "FFT, a prime",
    "rays/diffuse/sponza": "Diffuse rays",
}
#: Peers that do the same job with other means. The rest are yardsticks.
VENDORS = ("CUB", "cuBLAS", "cuFFT")
YARDSTICK_CASES = ("top-100", "lower-bound")

Row = dict[str, Any]


@dataclass
class Case:
    name: str
    #: By API, of those that have a peer, or of all where none has.
    rows: dict[str, Row]

    @property
    def first(self) -> Row:
        return next(iter(self.rows.values()))

    @property
    def peer(self) -> str:
        return re.sub(r" [\d.]+", "", self.first.get("peer", ""))

    def ratios(self) -> dict[str, float]:
        return {APIS[api]: round(row["peer_us"] / row["us"], 2) for api, row in self.rows.items()}

    def teraflops(self) -> float:
        sides = [int(side) for side in self.name.split("/")[-1].split("x")]
        return 2 * math.prod(sides * (3 // len(sides))) / self.first["us"] / 1e6


def read_cases(rows: list[Row]) -> dict[str, Case]:
    with_peer = {row["case"] for row in rows if "peer" in row}
    cases: dict[str, Case] = {}
    for row in rows:
        if "peer" in row or row["case"] not in with_peer:
            cases.setdefault(row["case"], Case(row["case"], {})).rows[row["api"]] = row
    return cases


def markdown(lines: Iterable[dict[str, str]]) -> str:
    """A table with a column for each key that any line fills."""
    lines = list(lines)
    columns = list(dict.fromkeys(key for line in lines for key, cell in line.items() if cell))
    cells = [columns, *([line.get(column, "") for column in columns] for line in lines)]
    text = ["| " + " | ".join(line) + " |\n" for line in cells]
    return "".join([text[0], "|---" * len(columns) + "|\n", *text[1:]])


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def verdict(ratio: float) -> str:
    return "Behind" if ratio < 1 - LEVEL else "Ahead" if ratio > 1 + LEVEL else "Level"


def line_of(case: Case) -> dict[str, str]:
    line = {"Case": case.name}
    if case.peer:
        line |= {"Peer": case.peer, "Its µs": number(case.first["peer_us"])}
        for api, ratio in case.ratios().items():
            line[api] = f"**{number(ratio)}**" if verdict(ratio) == "Behind" else number(ratio)
    else:
        line |= {f"{APIS[api]}, ms": number(row["us"] / 1000) for api, row in case.rows.items()}
    if case.name.startswith("gemm") and "cuda" in case.rows:
        line["Our TFLOP/s through CUDA"] = number(case.teraflops())
    return line | {"Remark": case.first.get("remark", "")}


def take(pattern: str, left: dict[str, Case]) -> list[Case]:
    names = [name for name in left if re.match(pattern, name)]
    if not names:
        sys.exit(f"publish.py: no case is left for the table {pattern}")
    return [left.pop(name) for name in names]


def summary(cases: list[Case]) -> str:
    """A line for each kind of case, which the first two parts of a name give."""
    kinds: dict[str, list[tuple[float, str]]] = {}
    for case in cases:
        first, second, rest = case.name.split("/", 2)
        kinds.setdefault(f"{first}/{second}", []).append((case.ratios()["CUDA"], rest))
    return markdown(
        {
            "Through CUDA": kind,
            "Cases": str(len(ratios)),
            "Geometric mean": number(statistics.geometric_mean(ratio for ratio, _ in ratios)),
            "Worst": f"{number(min(ratios)[0])}, at {min(ratios)[1]}",
        }
        for kind, ratios in kinds.items()
    )


def memory(cases: dict[str, Case]) -> str:
    return markdown(
        {"Case": name, "PyTorch, MB": number(case.first["peer_bytes"] / 1e6)}
        | {f"{APIS[api]}, MB": number(row["bytes"] / 1e6) for api, row in case.rows.items()}
        for name, case in cases.items()
        if "bytes" in case.first
    )


def score(cases: dict[str, Case]) -> str:
    contests = [c for c in cases.values() if c.peer.startswith(VENDORS) and not c.name.startswith(YARDSTICK_CASES)]
    lines = []
    for api in APIS.values():
        verdicts = [verdict(case.ratios()[api]) for case in contests]
        counts = {word: str(verdicts.count(word)) for word in ("Ahead", "Level", "Behind")}
        lines.append({f"Of {len(contests)} cases beside CUB, cuBLAS and cuFFT": api} | counts)
    return markdown(lines)


def setup(report: dict[str, Any]) -> str:
    def all_of(key: str) -> str:
        return "; ".join(dict.fromkeys(row[key] for row in report["results"] if re.search(r"\d", row.get(key, ""))))

    return (
        f"- Card: {all_of('device')}\n- Drivers: {all_of('driver')}\n- Peers: {all_of('peer')}\n"
        f"- Each figure is the median of {report['runs']} runs, after {report['warm_up_seconds']} s of warm-up.\n"
    )


def generate() -> dict[Path, str]:
    report, networks = (json.loads((ROOT / "docs/benchmarks" / name).read_text()) for name in REPORTS)
    cases = read_cases(report["results"] + networks["results"])
    left = dict(cases)
    writers: dict[str, Callable[[str], str]] = {
        "setup": lambda _: setup(report),
        "score": lambda _: score(cases),
        "memory": lambda _: memory(cases),
        "table": lambda pattern: markdown(map(line_of, take(pattern, left))),
        "summary": lambda pattern: summary(take(pattern, left)),
    }

    def fill(found: re.Match[str]) -> str:
        what, _, pattern = found[1].partition(" ")
        return f"<!-- {found[1]} -->\n{writers[what](pattern)}\n<!-- end -->"

    block = re.compile(r"^<!-- (.+) -->\n(?s:.*?)^<!-- end -->", re.MULTILINE)
    files = {path: block.sub(fill, path.read_text()) for path in (ROOT / "README.md", ROOT / "docs/performance.md")}
    if left:
        sys.exit(f"publish.py: docs/performance.md has no table for {', '.join(left)}")
    bars = [(label, cases[name].peer, cases[name].ratios()) for name, label in CHARTED.items()]
    return files | {ROOT / "docs/images/speed.svg": draw_ratios(bars)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file would change")
    check = parser.parse_args().check
    for path, text in generate().items():
        if not check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"publish.py: {path.relative_to(ROOT)} does not show the report: run bench/publish.py")


if __name__ == "__main__":
    main()
