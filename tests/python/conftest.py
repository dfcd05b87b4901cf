import os

import pytest
from hypothesis import HealthCheck, Phase, settings

import anywarp as aw

# ONNX Runtime, with which models are compared, would otherwise report its use to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
)
settings.load_profile("seeded")


def find(target):
    """A target is "pocl", "lavapipe", or a device's id."""
    mark = {"pocl": "pocl", "lavapipe": "llvmpipe"}.get(target)
    lacks = pytest.fail if os.environ.get("CI") else pytest.skip
    if mark is None:
        try:
            return aw.Device(target)
        except ValueError as error:
            if target != "sim":
                raise
            lacks(str(error))
    for info in aw.devices():
        if mark in f"{info.name} {info.driver}".lower():
            return aw.Device(info.id)
    return lacks(f"{target} is not installed")


@pytest.fixture(scope="session", params=os.environ.get("ANYWARP_TEST_TARGET", "cpu,pocl,lavapipe").split(","))
def target(request):
    return find(request.param)


@pytest.fixture
def device(target):
    with target:
        yield target


@pytest.fixture
def cpu():
    with aw.Device("cpu") as device:
        yield device
