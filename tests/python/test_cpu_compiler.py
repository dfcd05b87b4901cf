"""When and how the cpu device loads its compiler."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from conftest import find

import anywarp as aw

pytestmark = pytest.mark.skipif("LLVM" not in aw.Device("cpu").info.driver, reason="it was built without LLVM")

PRELUDE = """
import numpy as np, anywarp as aw
def has_compiler():
    return "libanywarp-jit" in open("/proc/self/maps").read()
"""


def run(program, **environment):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
    environment = {**os.environ, "ANYWARP_DEVICE": "cpu", **environment}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_the_first_kernel_loads_it():
    result = run("""
        x = aw.asarray(np.arange(5))
        aw.devices()
        print(has_compiler(), (x * 3 + 1).sum().item(), has_compiler())
    """)
    assert result.stdout == "False 35 True\n"


def test_it_shares_a_process_with_the_drivers_own_llvm():
    x = np.random.default_rng(1).integers(0, 100, 1000)
    for shift, target in enumerate(["cpu", "pocl", "lavapipe", "cpu"]):
        found = aw.transform(lambda a, shift=shift: (a << shift) ^ 0x5A5A, x, device=find(target))
        assert np.array_equal(found, (x << shift) ^ 0x5A5A)


def test_without_it_kernels_are_evaluated_and_the_device_says_why(tmp_path):
    maps = Path("/proc/self/maps").read_text().split()
    core = next(Path(word) for word in maps if "/libanywarp.so" in word)
    shutil.copy(core, tmp_path / core.name)
    program = "print(aw.Device('cpu').info.driver, np.exp(aw.asarray(np.zeros(3))).sum().item(), has_compiler())"
    printed = run(program, LD_PRELOAD=str(tmp_path / core.name)).stdout
    assert printed.startswith("the evaluator") and printed.endswith("is not installed 3.0 False\n")
    assert run(program, ANYWARP_CPU="evaluator").stdout.endswith("asks for it 3.0 False\n")


def test_an_unknown_instruction_set_is_refused():
    assert "ANYWARP_CPU is 'avx1024'" in run("aw.Device('cpu')", ANYWARP_CPU="avx1024").stderr


def test_cached_code_is_for_one_instruction_set(tmp_path):
    if aw.Device("cpu").info.driver.split()[-1] not in ("avx2", "avx512"):
        pytest.skip("the processor has one instruction set")
    entries = []
    for name in ("", "sse2", ""):
        assert run("aw.exp(np.zeros(3))", ANYWARP_CPU=name, ANYWARP_CACHE_DIR=str(tmp_path)).returncode == 0
        entries.append(len(list(tmp_path.iterdir())))
    assert entries == [1, 2, 2]
