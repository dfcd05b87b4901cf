"""The simulations as programs. conformance/science_test.cpp has their physics."""

import re
import subprocess

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def example(programs, tmp_path):
    def run(name, *arguments):
        command = [programs / f"example-{name}", "--device", "cpu", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def painted(path):
    pixels = np.asarray(Image.open(path))
    return np.count_nonzero((pixels != pixels[0, 0]).any(axis=2))


def test_galaxies_keep_their_energy(example, tmp_path):
    printed = example("nbody", "--bodies", "300", "--steps", "200").stdout
    assert abs(float(re.search(r"energy changed by (\S+)", printed)[1])) < 1e-3
    assert 250 < painted(tmp_path / "nbody.png") <= 300


def test_the_balls_volume_is_within_its_error_bars(example, tmp_path):
    estimates = np.array(re.findall(r"(\S+) \+- (\S+)", example("monte_carlo", "--power", "20").stdout), float)
    assert len(estimates) == 9 and estimates[-1, 1] < 0.04
    assert (np.abs(estimates[:, 0] - np.pi**4 / 24) < 4 * estimates[:, 1]).all()
    assert painted(tmp_path / "monte_carlo.png") > 2000


@pytest.mark.parametrize("name, step, limit", [("wave", "0.002", "below 0.00113214 s"), ("nbody", "1", "below 0.0632")])
def test_an_unstable_step_is_refused(example, tmp_path, name, step, limit):
    result = example(name, "--time-step", step)
    assert result.returncode == 1 and "unstable" in result.stderr and limit in result.stderr
    assert not list(tmp_path.iterdir())
