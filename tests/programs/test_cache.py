"""The disk cache of compiled kernels, across processes."""

import os
import resource
import subprocess

import pytest

COMPILED = "1 0\n"
FROM_DISK = "0 1\n"


@pytest.fixture(params=["cuda", "opencl", "vulkan", "cpu"])
def start(request, programs, devices):
    """Starts a program that builds one kernel. PoCL is left to its own cache."""
    cached = [d for d in devices if d["api"] == request.param and (d["api"], d["kind"]) != ("opencl", "software")]
    if not cached or "evaluator" in cached[0]["driver"]:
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
    comment = ";" if source.suffix in (".ll", ".spvasm") else "//"
    assert f"{comment} transform.cpp:" in source.read_text()


def test_a_program_may_end_with_work_queued_on_a_static_stream(programs, devices):
    for device in devices:
        env = {**os.environ, "ANYWARP_DEVICE": device["id"], "ANYWARP_CACHE_DIR": "off", "POCL_KERNEL_CACHE": "0"}
        result = subprocess.run([programs / "anywarp-cache-user", "leave"], env=env, capture_output=True, timeout=120)
        assert (result.returncode, result.stderr) == (0, b"")


@pytest.fixture
def on_pocl(programs, devices, tmp_path):
    """Runs a program that builds one kernel, with a home folder that is a file."""
    found = [device["id"] for device in devices if (device["api"], device["kind"]) == ("opencl", "software")]
    if not found:
        pytest.skip("PoCL is not installed")
    (tmp_path / "home").touch()

    def run(largest_file=resource.RLIM_INFINITY, **more):
        env = {name: value for name, value in os.environ.items() if name not in ("POCL_CACHE_DIR", "XDG_CACHE_HOME")}
        env |= {"ANYWARP_DEVICE": found[0], "HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path), **more}
        return subprocess.run(
            [programs / "anywarp-cache-user"],
            env=env,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file)),
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run


def test_pocl_works_with_a_home_that_cannot_be_written(on_pocl, tmp_path):
    result = on_pocl()
    assert (result.returncode, result.stdout) == (0, COMPILED), result.stderr
    assert any((tmp_path / f"anywarp-pocl-{os.geteuid()}").iterdir())


def test_pocl_with_no_folder_names_the_cause(on_pocl, tmp_path):
    for result, cause in (
        (on_pocl(POCL_CACHE_DIR=str(tmp_path / "home" / "below")), "Not a directory"),
        (on_pocl(largest_file=4096, HOME=str(tmp_path)), "ulimit -f"),
    ):
        assert "PoCL cannot write to its cache folder" in result.stderr and cause in result.stderr
        assert "install" not in result.stderr and "rejected" not in result.stderr
