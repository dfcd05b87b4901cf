"""The benchmark's report."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_only_a_case_that_ran_replaces_the_report(programs, tmp_path):
    if not (programs / "anywarp-bench").exists() and not os.environ.get("CI"):
        pytest.skip("`make bench` builds it")
    report = tmp_path / "report.json"
    report.write_text("earlier figures")
    command = [programs / "anywarp-bench", "--device=cpu", "--runs=1", "--warm-up=0", "--json", report]

    for_gpus = subprocess.run([*command, "^axpy"], capture_output=True, text=True, check=False)
    assert "no case for these devices" in for_gpus.stderr
    assert report.read_text() == "earlier figures"

    subprocess.run([*command, "^cpu/reduce/"], check=True)
    assert [row["case"] for row in json.loads(report.read_text())["results"]] == ["cpu/reduce/u32/2^25"]


def test_users_programs_agree_with_their_plain_loops(programs):
    if not (programs / "anywarp-bench-programs").exists() and not os.environ.get("CI"):
        pytest.skip("`make bench` builds it")
    report = subprocess.check_output([programs / "anywarp-bench-programs", "--scale=0.02", "--runs=1"], text=True)
    names = [line.split()[0] for line in report.splitlines()[1:]]
    assert names == "first-launch tiny-launch particles path-tracer conjugate-gradients blur mandelbrot".split()


def test_the_documents_show_the_committed_report():
    subprocess.run([sys.executable, "-B", Path(__file__).parents[2] / "bench/publish.py", "--check"], check=True)
