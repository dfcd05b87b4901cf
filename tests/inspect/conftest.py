"""Tests of `anywarp inspect`. They need nvcc, and ANYWARP_BIN names the folder of the built programs."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def programs():
    return Path(os.environ["ANYWARP_BIN"])


@pytest.fixture(scope="session")
def nvcc():
    found = shutil.which(os.environ.get("CUDA_HOME", "/usr/local/cuda") + "/bin/nvcc") or shutil.which("nvcc")
    if not found:
        assert not os.environ.get("CI"), "CI needs nvcc"
        pytest.skip("there is no nvcc")
    return Path(found)


@pytest.fixture
def inspect(programs, nvcc, tmp_path):
    """Runs the command in a scratch folder. The result has the JSON's `launches` and `host_faults` too."""

    def run(*arguments, env=None):
        report = tmp_path / "report.json"
        report.unlink(missing_ok=True)
        result = subprocess.run(
            [programs / "anywarp", "inspect", "--json", report, *arguments],
            cwd=tmp_path,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        contents = json.loads(report.read_text()) if report.exists() else {}
        result.launches, result.host_faults = contents.get("launches"), contents.get("host_faults")
        return result

    return run
