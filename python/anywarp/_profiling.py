"""Where the time goes."""

import json
from typing import Any, Self

from . import _core
from ._device import DeviceLike, stream_for


class Profiler:
    """In `with Profiler() as profiler:`, it records the calls on every stream of the process."""

    def __init__(self) -> None:
        self._recording: _core.Profiler | None = None
        self._report: _core.Profile | None = None

    def __enter__(self) -> Self:
        self._recording = _core.Profiler()
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self._report = self.report()
        finally:
            self._recording = None

    def report(self) -> _core.Profile:
        """The calls so far, whose work it waits for. Their limits come from the devices' saved probes."""
        report = self._recording.report() if self._recording else self._report
        if report is None:
            raise ValueError("a Profiler records in a `with` statement")
        return report


def probe(device: DeviceLike = None, *, save: bool = True) -> dict[str, Any]:
    """Measures what a device can do, in under 30 s. It gives the JSON of `anywarp probe`, and saves it for profiles."""
    return json.loads(_core.probe(stream_for(device).device._native, save))
