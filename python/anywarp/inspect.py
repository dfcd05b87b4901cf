"""Coalescing, bank conflicts, divergence and races, from a simulated GPU."""

import json
import os
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from . import _core
from ._kernel import Extent, three_axes

__all__ = ["Inspection", "Report", "run_kernel", "run_cuda_program"]

Path: TypeAlias = str | os.PathLike[str]


class Report:
    """It prints as `anywarp inspect` does."""

    def __init__(self, native: _core.Report, status: int = 0) -> None:
        self._native = native
        contents = json.loads(native.json())
        #: As in the command's JSON: each has its counters, and its "findings", "faults" and "lines".
        self.launches: list[dict[str, Any]] = contents["launches"]
        #: A program's wrong calls of the CUDA runtime.
        self.host_faults: list[dict[str, Any]] = contents["host_faults"]
        #: A program's exit status.
        self.status = status

    @property
    def faults(self) -> list[dict[str, Any]]:
        """Of all launches, and then of the host."""
        return [fault for launch in self.launches for fault in launch["faults"]] + self.host_faults

    def json(self) -> str:
        return self._native.json()

    def html(self) -> str:
        """One page, with the source shaded by waste."""
        return self._native.html()

    def __str__(self) -> str:
        return self._native.text()


def _words(given: Path | Sequence[Path]) -> list[str]:
    return [os.fspath(word) for word in ([given] if isinstance(given, str | os.PathLike) else given)]


class Inspection:
    """In `with Inspection() as inspection:`, it collects the launches of the "sim" device.

    `kernels` keeps those whose names contain one of its texts. With `sample_blocks`, a launch runs at most so many
    blocks, and leaves its output incomplete.
    """

    def __init__(self, *, kernels: str | Sequence[str] = (), sample_blocks: int = 0) -> None:
        self._options = _core.InspectOptions(_words(kernels), sample_blocks)
        self._collecting: _core.Inspection | None = None
        self._report: Report | None = None

    def __enter__(self) -> Self:
        self._collecting = _core.Inspection(self._options)
        return self

    def __exit__(self, *error: object) -> None:
        self._report, self._collecting = self.report(), None

    def report(self) -> Report:
        """The launches so far."""
        report = Report(self._collecting.report()) if self._collecting else self._report
        if report is None:
            raise ValueError("an Inspection collects in a `with` statement")
        return report


def run_cuda_program(
    build: Path | Sequence[Path],
    arguments: Sequence[str] = (),
    *,
    gpu: str = "",
    kernels: str | Sequence[str] = (),
    sample_blocks: int = 0,
) -> Report:
    """Builds a CUDA program from sources and flags as nvcc takes them, and runs it."""
    options = _core.InspectOptions(_words(kernels), sample_blocks)
    return Report(*_core.inspect_program(_words(build), gpu, _words(arguments), options))


def run_kernel(
    build: Path | Sequence[Path],
    name: str,
    *arguments: Any,
    blocks: Extent = 1,
    block: Extent = 1,
    dynamic_shared_bytes: int = 0,
    gpu: str = "",
    sample_blocks: int = 0,
) -> Report:
    """Runs one kernel of a .cu or a .ptx file on numbers and NumPy arrays, which get what it writes."""
    passed = [bytearray(x.tobytes()) if isinstance(x, np.ndarray) else str(x + 0) for x in arguments]
    grid = three_axes("blocks", blocks), three_axes("threads in a block", block)
    options = _core.InspectOptions([], sample_blocks)
    report = _core.inspect_kernel(_words(build), gpu, name, *grid, dynamic_shared_bytes, passed, options)
    for array, contents in zip(arguments, passed):
        if isinstance(contents, bytearray) and contents != array.tobytes():
            array[...] = np.frombuffer(contents, array.dtype).reshape(array.shape)
    return Report(report)
