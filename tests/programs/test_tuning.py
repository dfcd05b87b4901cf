"""`anywarp tune`, and the file that it leaves for later runs."""

import json
import re

import numpy as np
import pytest


@pytest.fixture
def run(anywarp, tmp_path):
    def with_folder(*arguments, **env):
        # The evaluator takes the GPUs' transpose, whose block a dump shows.
        settings = {"ANYWARP_TUNING_DIR": str(tmp_path / "tuning"), "ANYWARP_CPU": "evaluator"}
        return anywarp(*arguments, env={**settings, **env})

    return with_folder


@pytest.fixture
def tuning_file(run, tmp_path):
    result = run("tune", "transpose", "--elements", "4096")
    (path,) = (tmp_path / "tuning").iterdir()
    assert result.returncode == 0
    assert str(path) in result.stdout
    assert "transpose.block=128" in result.stderr and "refused" not in result.stderr
    return path


@pytest.fixture
def transpose(run, tmp_path):
    """Gives the block size that a later run's kernel has, and its warnings."""

    def later_run():
        x = np.arange(5000).reshape(50, 100)
        np.save(tmp_path / "in.npy", x)
        result = run("transpose", "in.npy", "-o", "out.npy", ANYWARP_DUMP=str(tmp_path / "dump"))
        assert result.returncode == 0
        np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), x.T)
        (source,) = (tmp_path / "dump").iterdir()
        block = int(source.read_text().split("__launch_bounds__(")[1].split(")")[0])
        source.unlink()
        return block, result.stderr

    return later_run


def with_block(path, block=96, **changes):
    saved = json.loads(path.read_text())
    saved["knobs"]["transpose.block"] = block
    return json.dumps({**saved, **changes}, indent=1)


def test_later_runs_use_it_however_an_editor_saved_it(tuning_file, transpose):
    text = with_block(tuning_file)
    for encoding, newline in [("utf-8", "\n"), ("utf-8-sig", "\r\n")]:
        tuning_file.write_bytes(text.replace("\n", newline).encode(encoding))
        assert transpose() == (96, "")


def test_format_1_opens(tuning_file, transpose, devices):
    (cpu,) = [device for device in devices if device["api"] == "cpu"]
    identity = {"format": 1, "api": "cpu", "device": cpu["name"], "driver": "native paths and the evaluator"}
    tuning_file.write_text(json.dumps({**identity, "knobs": {"transpose.block": 160}}))
    assert transpose() == (160, "")


@pytest.mark.parametrize("knob", ["scan.colour", "retired.block", "scan.block"])
def test_a_knob_that_is_unknown_or_out_of_range_leaves_the_others(tuning_file, transpose, knob):
    tuning_file.write_text(with_block(tuning_file, knobs={knob: 1, "transpose.block": 96}))
    block, warnings = transpose()
    assert (block, warnings.count("\n")) == (96, 1)
    assert knob in warnings and str(tuning_file) in warnings


def test_a_stale_or_damaged_file_is_ignored_with_one_warning(tuning_file, transpose):
    good = with_block(tuning_file)
    bad_files = {
        'for device "old"': with_block(tuning_file, device="old"),
        "for format 2": with_block(tuning_file, format=2),
        "from 32 to 1024": with_block(tuning_file, 7),
        "whole number": with_block(tuning_file, "96"),
        "parse error": good[:-20],
        "nested too deeply": "[" * 60_000,
        "larger than": good + " " * 70_000,
        "not found": "{}",
    }
    for cause, contents in bad_files.items():
        tuning_file.write_text(contents)
        block, warnings = transpose()
        assert (block, warnings.count("\n")) == (256, 1)
        assert cause in warnings and str(tuning_file) in warnings


def test_a_file_for_another_driver_is_stale(run, tuning_file, devices):
    device = next((each for each in devices if each["api"] == "vulkan"), None) or pytest.skip("no Vulkan device")
    path = tuning_file.with_name(f"vulkan-{re.sub('[^0-9A-Za-z]', '_', device['name'])}.json")
    path.write_text(with_block(tuning_file, api="vulkan", device=device["name"], driver="old"))
    assert 'for driver "old"' in run("devices", "--device", device["id"]).stderr


@pytest.mark.parametrize("compiler", ["", ", glslang 99.0.0"])
def test_a_file_outlives_the_compiler_of_glsl(run, tuning_file, devices, compiler):
    device = next((each for each in devices if each["api"] == "vulkan"), None) or pytest.skip("no Vulkan device")
    path = tuning_file.with_name(f"vulkan-{re.sub('[^0-9A-Za-z]', '_', device['name'])}.json")
    driver = device["driver"].partition(", glslang")[0] + compiler
    path.write_text(with_block(tuning_file, api="vulkan", device=device["name"], driver=driver))
    assert "for driver" not in run("devices", "--device", device["id"]).stderr


def test_tuning_one_op_keeps_the_others(run, tuning_file):
    tuning_file.write_text(with_block(tuning_file))
    assert run("tune", "transform", "--elements", "1024").returncode == 0
    knobs = json.loads(tuning_file.read_text())["knobs"]
    assert knobs["transpose.block"] == 96 and "transform.block" in knobs


def test_a_folder_that_cannot_be_written(run, tmp_path):
    (tmp_path / "tuning").touch()
    result = run("tune", "transform", "--elements", "1024")
    assert result.returncode == 1
    assert "cannot write" in result.stderr.splitlines()[-1]
