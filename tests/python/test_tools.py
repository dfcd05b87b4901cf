import json
import os
import shutil

import numpy as np
import pytest

import anywarp as aw
from anywarp import lang

needs_nvcc = pytest.mark.skipif(
    not (shutil.which("nvcc") or os.environ.get("CUDA_HOME") or os.environ.get("CI")), reason="there is no nvcc"
)


def test_profiler(device):
    x = aw.arange(1000, dtype="f4")
    with aw.Profiler() as profiler:
        aw.cumsum(x), aw.cumsum(x), aw.sum(x)
    aw.sum(x)
    report = profiler.report()
    line = f"(test_tools.py:{test_profiler.__code__.co_firstlineno + 3})"
    assert [op.name for op in report.ops] == [f"cumsum {line}", f"cumsum {line}", f"sum {line}"]
    assert report.ops[0].bytes == 8000
    assert {row.name: row.calls for row in report.summary()} == {f"cumsum {line}": 2, f"sum {line}": 1}
    assert "cumsum" in str(report) and json.loads(report.trace())["traceEvents"]


@needs_nvcc
def test_a_python_kernel_is_inspected():
    @aw.kernel(block=64)
    def racy(out):
        tile = lang.shared(64, np.int32)
        tile[lang.thread_id()] = lang.thread_id()
        out[lang.thread_id()] = tile[63 - lang.thread_id()]

    with aw.Device("sim"), aw.inspect.Inspection(kernels="racy") as inspection:
        racy(np.zeros(64, "i4"), blocks=1)
    report = inspection.report()
    assert "race" in {fault["kind"] for fault in report.faults}
    assert "test_tools.py" in str(report)


@needs_nvcc
def test_cuda_source_is_inspected(tmp_path):
    source = tmp_path / "strided.cu"
    source.write_text(
        "__global__ void spread(float* x, int step) { x[threadIdx.x * step] = threadIdx.x; }\n"
        "int main() { float* x; cudaMalloc(&x, 4096); spread<<<1, 32>>>(x, 1); cudaDeviceSynchronize(); return 3; }\n"
    )
    x = np.zeros(256, "f4")
    (launch,) = aw.inspect.run_kernel(source, "spread", x, 8, block=32).launches
    assert x[::8].tolist() == list(range(32))
    assert launch["global_store_sectors"] == 32 and launch["findings"]
    report = aw.inspect.run_cuda_program(source)
    assert (report.status, report.launches[0]["global_store_sectors"]) == (3, 4)
