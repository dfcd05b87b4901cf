"""Whole CUDA programs, against a card's counters and their own checks."""

import csv
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
EXACT = [
    "global_load_requests",
    "global_load_sectors",
    "global_store_requests",
    "global_store_sectors",
    "shared_wavefronts",
    "shared_wavefronts_ideal",
    "occupancy_percent",
]


def inspect_beside_the_card(inspect, name):
    rows = list(csv.DictReader((HERE / f"{name}.csv").open()))
    result = inspect(HERE / f"{name}.cu", "-O3")
    assert result.returncode == 0, result.stderr
    assert result.stdout.split() == [row["output_hash"] for row in rows]
    for launch, row in zip(result.launches, rows, strict=True):
        assert launch["kernel"] == row["kernel"]
        assert {name: launch[name] for name in EXACT} == {name: int(row[name]) for name in EXACT}, row["kernel"]
    return result, rows


def test_the_counters_and_outputs_are_those_of_an_h100(inspect):
    result, rows = inspect_beside_the_card(inspect, "patterns")
    launches = {launch["kernel"]: launch for launch in result.launches}
    assert launches["ragged_loop"]["divergent_branches"] == int(rows[-1]["divergent_branches"])
    assert "line 26: 32-way bank conflict; pad the row to 33 floats" in result.stderr
    assert not launches["aligned"]["findings"] and not launches["transpose_padded"]["findings"]


def test_wide_and_merged_accesses_are_those_of_an_h100(inspect):
    """The counts of LDS and STS are from nvdisasm, for ptxas 13.0 and sm_90."""
    result, _ = inspect_beside_the_card(inspect, "more_patterns")
    for_each_warp = {launch["kernel"]: launch["shared_requests"] / 512 for launch in result.launches}
    expected = {
        "rows_of_four": 2,
        "rows_of_three_in_four": 3,
        "rows_of_six": 6,
        "rows_of_five": 10,
        "product_tiled": 4 * 22,
        "product_tiled_padded": 4 * 34,
        "product_in_registers": 4 * 40,
    }
    assert {name: for_each_warp[name] for name in expected} == expected


@pytest.mark.parametrize("gpu", ["a100", "h100", "rtx5090"])
def test_the_language(inspect, gpu):
    allowed = [f"--allow=bad-{kind}" for kind in ("launch", "copy", "free")]
    result = inspect(HERE / "language.cu", "--gpu", gpu, *allowed)
    printed = "| 1.50|ab  |10000000000|x|   7|1.000000e-03|-56|100%\n"
    assert (result.returncode, result.stdout) == (0, f"launched\n-3{printed}-4{printed}"), result.stderr
    assert [fault["kind"] for launch in result.launches for fault in launch["faults"]] == ["bad-launch"]
    assert [fault["kind"] for fault in result.host_faults] == ["bad-copy", "bad-free"]


def test_arithmetic(inspect):
    result = inspect(HERE / "numbers.cu", "--extended-lambda", "-fmad=false", "-Xcompiler", "-frounding-math")
    assert (result.returncode, result.stdout) == (0, ""), result.stderr


def test_cub_and_thrust(inspect):
    result = inspect(HERE / "libraries.cu")
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert any("Onesweep" in launch["kernel"] for launch in result.launches)
    assert any("/cub/" in line["file"] for line in result.launches[1]["lines"])


@pytest.mark.parametrize("program", ["reduction", "scan", "transpose", "product"])
def test_the_guide_shows_what_the_inspector_says(inspect, program):
    guide = (ROOT / "docs/inspector-guide.md").read_text()
    result = inspect(ROOT / f"examples/inspect/{program}.cu")
    assert result.returncode == 0 and len(result.launches) == result.stdout.count("correct") >= 3, result.stderr
    for launch in result.launches:
        row = re.search(rf"^\| `{launch['kernel']}` \|(.*)\|$", guide, re.MULTILINE).group(1)
        sectors, wavefronts, divergent, instructions = (int(cell.split()[0]) for cell in row.split("|")[:4])
        assert (sectors, wavefronts) == (
            launch["global_load_sectors"] + launch["global_store_sectors"],
            launch["shared_wavefronts"],
        ), launch["kernel"]
        # These two change a little with the compiler's version.
        assert (divergent, instructions) == pytest.approx(
            (launch["divergent_branches"], launch["warp_instructions"]), rel=0.25
        ), launch["kernel"]
    quoted = re.findall(rf"^ *({program}\.cu line .*)$", guide, re.MULTILINE)
    assert quoted and all(finding in result.stderr for finding in quoted)
