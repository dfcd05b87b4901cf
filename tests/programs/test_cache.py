"""The disk cache of compiled kernels, across processes."""

import os
import subprocess

import pytest

COMPILED = "1 0\n"
FROM_DISK = "0 1\n"


@pytest.fixture(params=["cuda", "opencl", "vulkan"])
def start(request, programs, devices):
    """Starts a program that builds one kernel. PoCL is left to its own cache."""
    cached = [d for d in devices if d["api"] == request.param and (d["api"], d["kind"]) != ("opencl", "software")]
    if not cached:
        pytest.skip(f"no {request.param} device whose kernels are cached")

    def run(folder, **env):
        env = {**os.environ, "ANYWARP_DEVICE": cached[0]["id"], "ANYWARP_CACHE_DIR": str(folder), **env}
        return subprocess.Popen([programs / "anywarp-cache-user"], env=env, stdout=subprocess.PIPE, text=True)

    return run


def finish(process):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 0
    return output


def test_eight_processes_then_damage(start, tmp_path):
    assert COMPILED in [finish(process) for process in [start(tmp_path) for _ in range(8)]]
    (entry,) = tmp_path.iterdir()
    assert finish(start(tmp_path)) == FROM_DISK

    good = entry.read_bytes()
    for damaged in (good[: len(good) // 2], b"", good[:-1] + bytes([good[-1] ^ 1])):
        entry.write_bytes(damaged)
        assert [finish(start(tmp_path)), finish(start(tmp_path))] == [COMPILED, FROM_DISK]


def test_folders_that_cannot_be_written(start, tmp_path):
    (tmp_path / "file").touch()
    for folder in ("/proc/self", tmp_path / "file" / "below", "off"):
        assert [finish(start(folder)), finish(start(folder))] == [COMPILED, COMPILED]


def test_dump_writes_the_source_with_its_lines(start, tmp_path):
    finish(start("off", ANYWARP_DUMP=str(tmp_path)))
    (source,) = tmp_path.iterdir()
    assert source.name.startswith("aw_transform-")
    assert "// transform.cpp:" in source.read_text()


def test_a_program_may_end_with_work_queued_on_a_static_stream(programs, devices):
    for device in devices:
        env = {**os.environ, "ANYWARP_DEVICE": device["id"], "ANYWARP_CACHE_DIR": "off", "POCL_KERNEL_CACHE": "0"}
        result = subprocess.run([programs / "anywarp-cache-user", "leave"], env=env, capture_output=True, timeout=120)
        assert (result.returncode, result.stderr) == (0, b"")
