"""Jobs of several ranks on this machine."""

import os
import re
import subprocess

import numpy as np
import pytest


@pytest.fixture
def mpirun(programs, tmp_path):
    if not (programs / "anywarp-mpi-tests").exists() and not os.environ.get("CI"):
        pytest.skip("the build found no MPI")

    def run(ranks, program, *arguments, device="cpu", **env):
        command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)]
        env = {**os.environ, "ANYWARP_DEVICE": device, "GTEST_COLOR": "no", "OMPI_MCA_mpi_yield_when_idle": "1", **env}
        return subprocess.run([*command, programs / program, *arguments], cwd=tmp_path, env=env, capture_output=True,
                              text=True, timeout=300, check=False)

    return run


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_ranks_get_the_results_of_one_device(mpirun, ranks):
    result = mpirun(ranks, "anywarp-mpi-tests", "--gtest_filter=Job.*", ANYWARP_CHECK="1" if ranks == 2 else "0")
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("[  PASSED  ] 7 tests") == ranks


def test_every_api_exchanges_halos(mpirun, devices):
    for device in devices:
        tests = "Job.*" if device["kind"].endswith("gpu") else "Job.Halos*"
        result = mpirun(2, "anywarp-mpi-tests", f"--gtest_filter={tests}", device=device["id"])
        assert result.returncode == 0, device["id"] + result.stdout + result.stderr


def test_ranks_take_a_machines_devices_in_turn(mpirun, devices):
    if [device["kind"] for device in devices if device["api"] == "opencl"] != ["software"]:
        pytest.skip("PoCL is not the only OpenCL device")
    result = mpirun(3, "anywarp-mpi-tests", "--gtest_filter=*ItsDevice", device="opencl",
                    POCL_DEVICES="pthread pthread")
    taken = dict(re.findall(r"rank (\d) has (\S+)", result.stdout))
    assert taken == {"0": "opencl:0", "1": "opencl:1", "2": "opencl:0"}


@pytest.mark.parametrize("test, message", [
    ("ABadArgumentOnOneRank", "mpi::sorted: expected keys of one axis, but their shape is (2, 3)"),
    ("DifferentTypes", "it came to mpi::reduce by plus of float32, but rank 0 to mpi::reduce by plus of uint32"),
    ("ARankThatLeavesEarly", "it came to the end of the job, but rank 0 to mpi::exchange_halos"),
    ("AnExceptionOfTheProgram", "no such survey"),
])
def test_one_ranks_error_ends_the_job(mpirun, test, message):
    result = mpirun(4, "anywarp-mpi-tests", f"--gtest_filter=Ends.{test}")
    assert result.returncode == 1
    assert f"anywarp: rank 1 of 4: {message}" in result.stderr
    assert result.stderr.count("anywarp: rank") == 1


def test_the_wave_is_the_same_on_any_number_of_ranks(mpirun, programs, tmp_path):
    shot = ["--cells", "57", "--steps", "110", "--device", "cpu", "--section"]
    subprocess.run([programs / "example-wave", *shot, "alone.npy"], cwd=tmp_path, check=True)
    alone = np.load(tmp_path / "alone.npy")
    assert np.count_nonzero(np.abs(alone).max(axis=1)) > 50
    for ranks in [1, 2, 4]:
        assert mpirun(ranks, "example-wave_mpi", *shot, f"{ranks}.npy").returncode == 0
        assert np.array_equal(np.load(tmp_path / f"{ranks}.npy"), alone)
