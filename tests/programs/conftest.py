"""Tests of the built programs. ANYWARP_BIN names the folder that holds them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

os.environ["ANYWARP_INSPECT"] = "off"  # The sim device would print its report.


@pytest.fixture(scope="session")
def programs():
    return Path(os.environ["ANYWARP_BIN"])


@pytest.fixture(scope="session")
def devices(programs):
    return json.loads(subprocess.check_output([programs / "anywarp", "devices", "--json"]))["devices"]


@pytest.fixture
def anywarp(programs, tmp_path):
    """Runs the command in a scratch folder."""

    def run(*arguments, env=None, **options):
        return subprocess.run(
            [programs / "anywarp", *arguments],
            cwd=tmp_path,
            env={**os.environ, "ANYWARP_DEVICE": "cpu", **(env or {})},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
            **options,
        )

    return run
