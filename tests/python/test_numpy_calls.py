"""The benchmark of calls beside NumPy's, on small arrays."""

import subprocess
import sys
from pathlib import Path


def ratios(*options):
    script = Path(__file__).parents[2] / "bench/numpy_calls.py"
    report = subprocess.check_output([sys.executable, "-B", script, "--size=2000", "--seconds=0", *options], text=True)
    return [float(line[30:].split()[0]) for line in report.splitlines()[2:-1]]


def test_every_call_agrees_with_numpy_and_the_worst_comes_first():
    found = ratios()
    assert len(found) >= 60
    assert found == sorted(found)


def test_memory_is_compared_for_the_chosen_calls():
    assert len(ratios("--memory", "^sort/(floats|integers)$")) == 2
