"""What each release stored still opens. The samples lie in released/, beside the folder of ANYWARP_TEST_DATA."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

RELEASED = Path(os.environ.get("ANYWARP_TEST_DATA", "absent")).parent / "released"


@pytest.mark.parametrize("sample", sorted(RELEASED.glob("*/tuning/vulkan-llvmpipe*")))
def test_a_tuning_file_is_used(anywarp, devices, tmp_path, sample):
    saved = json.loads(sample.read_text())
    same = [device["id"] for device in devices if device["name"] == saved["device"]]
    if not same:
        pytest.skip(f"there is no {saved['device']}")
    np.save(tmp_path / "in.npy", np.zeros((50, 100), "f4"))
    settings = {"ANYWARP_TUNING_DIR": str(sample.parent), "ANYWARP_DUMP": str(tmp_path / "dump")}
    result = anywarp("transpose", "in.npy", "-o", "out.npy", "--device", same[0], env=settings)
    assert result.returncode == 0 and "tuning" not in result.stderr
    (source,) = (tmp_path / "dump").iterdir()
    assert f"LocalSize {saved['knobs']['transpose.block']} 1 1" in source.read_text()


@pytest.mark.parametrize("folder", sorted(RELEASED.glob("*/probes")))
def test_probes_give_advice(anywarp, folder):
    (cpu,), (gpu,) = folder.glob("cpu-*"), folder.glob("vulkan-*")
    result = anywarp("advise", "sort", "1e7", "--probe", gpu, "--cpu-probe", cpu)
    assert result.returncode == 0 and "llvmpipe" in result.stdout
