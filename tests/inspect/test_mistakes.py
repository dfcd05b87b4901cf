"""Each kernel of mistakes.cu gets the faults and findings that its comments name, at those lines."""

import re
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("mistakes.cu")
FINDINGS = {"idle-lanes", "uncoalesced", "divergence"}


def marks_by_kernel():
    kernels = {}
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
        if start := re.match(r"KERNEL\((\w+)\)", line):
            marks = kernels[start.group(1)] = set()
        if mark := re.search(r"\S +// ([a-z-]+)$", line):
            marks.add((mark.group(1), number))
    return kernels


@pytest.fixture(scope="module")
def ptx(nvcc, tmp_path_factory):
    path = tmp_path_factory.mktemp("mistakes") / "mistakes.ptx"
    subprocess.run([nvcc, "-arch=sm_90", "-lineinfo", "-ptx", SOURCE, "-o", path], check=True)
    return path


@pytest.fixture
def run(inspect, ptx):
    def one_kernel(name):
        threads = "1" if name == "one_thread_per_block" else "256"
        return inspect(
            ptx,
            "--kernel",
            name,
            "--grid",
            "2",
            "--block",
            threads,
            "--max-steps",
            "20000000",
            "--arg",
            "random:f32:1000",
            "--arg",
            "zero:f32:2048",
            "--arg",
            "1000",
        )

    return one_kernel


@pytest.mark.parametrize("name, marks", marks_by_kernel().items())
def test_each_mistake_is_named_at_its_line(run, name, marks):
    result = run(name)
    (launch,) = result.launches
    faults = {
        (fault["kind"], place["line"]) for fault in launch["faults"] for place in (fault, fault["other"]) if place
    }
    assert faults == {mark for mark in marks if mark[0] not in FINDINGS}, result.stderr
    assert marks - faults <= {(finding["kind"], finding["line"]) for finding in launch["findings"]}, result.stderr
    assert result.returncode == (3 if faults else 0)


@pytest.mark.parametrize(
    "name, words",
    [
        (
            "resample_past_the_end",
            "read of 4 bytes at byte 4000 of an allocation, which has 4000 (block 1,0,0, thread 255,0,0)",
        ),
        ("overruns_shared", "write of 4 bytes at byte 1024 of shared `first`, which has 1024"),
        ("race_between_warps", "of another warp"),
        ("race_within_a_warp", "no __syncwarp()"),
        ("asserts", "assertion `T != 77` failed"),
        ("float3_stores", "use float4"),
        ("one_thread_per_block", "one thread per block leaves 31 of 32 lanes idle"),
        ("nested_branches", "nested divergent branch"),
    ],
)
def test_messages_say_what_and_where(run, name, words):
    assert words in run(name).stderr
