"""Wrong calls of the CUDA runtime, and programs in which no kernel runs."""

import re
import shutil
import subprocess
from pathlib import Path

SOURCE = Path(__file__).with_name("host_calls.cu")


def test_each_wrong_call_is_a_fault_at_its_line(inspect, tmp_path):
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    marks = {(mark.group(1), number) for number, line in lines if (mark := re.search(r"// (bad-\w+)$", line))}
    result = inspect(SOURCE, "-O3", "--html", "page.html", env={"TMPDIR": str(tmp_path / "absent")})
    assert result.returncode == 3, result.stderr
    assert {(fault["kind"], fault["line"]) for fault in result.host_faults} == marks
    assert {fault["file"] for fault in result.host_faults} == {str(SOURCE)}
    page = (tmp_path / "page.html").read_text()
    assert page.count('<tr class="faulty">') == len(marks)
    for words in (
        "host_calls.cu:7: bad-free: cudaFree of memory that was already freed",
        "the source takes 64 bytes from byte 0 of an allocation, which has 32 (3 times)",
    ):
        assert words in result.stderr and words in page


def test_a_run_with_no_kernel_fails_with_its_likely_cause(inspect, nvcc, tmp_path):
    main = "int main(int count, char**) { if (count > 1) k<<<1, 1>>>(); }"
    (tmp_path / "a.cu").write_text("__global__ void k() {}\n" + main)
    subprocess.run([nvcc, "a.cu", "-o", "built"], cwd=tmp_path, check=True)
    for program, cause in ("a.cu", "arguments"), ("built", "statically"), (shutil.which("true"), "uses this library"):
        result = inspect(program)
        assert result.returncode == 1 and "no kernel ran" in result.stderr and cause in result.stderr, result.stderr
