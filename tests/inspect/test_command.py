"""The flags, files and exit statuses of `anywarp inspect`."""

import html.parser
import os
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest

KERNELS = r"""
namespace demo {
template <int Stride>
__global__ void gather(const int* index, float* out, float scale, int count) {
  __shared__ float staged[1024];  // <script>alert("&")</script>
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  staged[threadIdx.x * Stride % 1024] = i < count ? index[i] * scale : 0;
  __syncthreads();
  if (i < count) out[i] = staged[(threadIdx.x ^ 1) * Stride % 1024];
  if (i == 0) printf("%g\n", out[0]);
}
}
"""

PROGRAM = r"""
#include <cstdio>
#include <cstdlib>
void fill(float* x, int blocks);
__global__ void strided(float* x) { x[threadIdx.x * STRIDE] = 1; }
int main(int argc, char** argv) {
  float* x;
  cudaMalloc(&x, 1 << 20);
  for (int blocks = 1; blocks <= 4; ++blocks) fill(x, blocks);
  strided<<<1, 32>>>(x);
  std::printf("%s\n", argv[1]);
  std::fflush(stdout);
  if (argv[1][0] == '!') std::abort();
  return argc - 2;
}
"""

SECOND_FILE = r"""
__global__ void filler(float* x) { x[blockIdx.x * 32 + threadIdx.x] = 0; }
void fill(float* x, int blocks) { filler<<<blocks, 32>>>(x); }
"""

PTX = """.version 8.0
.target sm_80
.address_size 64
.visible .entry store(.param .u64 out, .param .u32 value) {
  .reg .b32 %r<4>;
  .reg .b64 %rd<4>;
  .reg .pred %p;
  .shared .align 4 .b8 staged[128];
  ld.param.u64 %rd1, [out];
  ld.param.u32 %r1, [value];
  mov.u32 %r2, %tid.x;
  mad.wide.u32 %rd2, %r2, 4, %rd1;
again:
  INSTRUCTION;
  setp.gt.s32 %p, %r1, 100;
  @%p bra again;
  st.shared.u32 [staged + 4], %r1;
  bar.sync 0;
  st.global.u32 [%rd2], %r1;
}
"""
STORE = ["--kernel", "store", "--grid", "1", "--block", "32", "--arg", "zero:i32:32", "--arg", "-5"]


@pytest.fixture
def gather(inspect, tmp_path):
    (tmp_path / "my kernels.cu").write_bytes(b"\xef\xbb\xbf" + KERNELS.replace("\n", "\r\n").encode())
    np.save(tmp_path / "index.npy", np.arange(64, dtype="i4"))

    def run(*flags, name="demo::gather<32>", grid="2", arguments=("index.npy", "zero:f32:64", "2.5", "64"), **options):
        given = [word for argument in arguments for word in ("--arg", argument)]
        return inspect("my kernels.cu", "--kernel", name, "--grid", grid, "--block", "32,1", *given, *flags, **options)

    return run


@pytest.fixture
def program(inspect, tmp_path):
    (tmp_path / "main.cu").write_text(PROGRAM)
    (tmp_path / "fill.cu").write_text(SECOND_FILE)
    return lambda *flags: inspect("main.cu", "-D", "STRIDE=8", "fill.cu", *flags)


def test_one_kernel_takes_files_buffers_and_numbers(gather):
    result = gather()
    assert (result.returncode, result.stdout) == (0, "2.5\n"), result.stderr
    (launch,) = result.launches
    assert (launch["kernel"], launch["shared_wavefronts"], launch["shared_bytes"]) == ("demo::gather<32>", 128, 4096)
    assert launch["registers"] > 0 and launch["accuracy"]["shared_wavefronts"] == "exact"
    assert [finding["line"] for finding in launch["findings"][:2]] == [7, 9]


def test_reports_need_a_place_that_holds_no_source(gather):
    assert "is source code" in gather("--html", "helper.cc").stderr
    refused = gather("--html", "absent/page.html")
    assert "cannot write" in refused.stderr and refused.stdout == ""


def test_a_forced_header_is_no_second_source(gather, tmp_path):
    (tmp_path / "first.cuh").write_text("#define demo renamed\n")
    assert gather("-include", "first.cuh", name="renamed::gather<1>").returncode == 0


def test_small_random_integers_are_indices_and_an_exponent_makes_a_float(inspect, tmp_path):
    source = 'k(signed char* at, char* out, float f) { out[at[threadIdx.x]] = 1; if (!threadIdx.x) printf("%g", f); }'
    (tmp_path / "k.cu").write_text('extern "C" __global__ void ' + source)
    launch = ["--kernel", "k", "--grid", "1", "--block", "64", "--arg", "random:i8:1024", "--arg", "zero:i8:128"]
    assert (result := inspect("k.cu", *launch, "--arg", "1e-3")).returncode == 0 and result.stdout == "0.001"
    untyped = PTX.replace(".u32 value", ".b32 value")
    (tmp_path / "k.ptx").write_text(untyped.replace("INSTRUCTION", "add.s32 %r1, %r1, 0"))
    assert inspect("k.ptx", *STORE[:-1], "1e-45", "--allow", "race").returncode == 0
    assert inspect("k.ptx", *STORE[:-1], "1e6").returncode == 1


def test_an_allowed_fault_does_not_hide_a_misspelt_kernel(inspect, tmp_path):
    main = "int main() { int* x; cudaMalloc(&x, 4); k<<<1, 1>>>(x); }"
    (tmp_path / "a.cu").write_text("__global__ void k(int* x) { x[1000] = 1; }\n" + main)
    result = inspect("a.cu", "--kernel", "other", "--allow", "out-of-bounds")
    assert result.returncode == 1 and "no launch matched" in result.stderr


def test_a_template_is_instantiated_in_a_file_with_host_code(gather, tmp_path):
    (tmp_path / "my kernels.cu").write_text("#include <vector>\n#include <cstdio>\n" + KERNELS)
    assert gather().launches[0]["shared_wavefronts"] == 128


@pytest.mark.parametrize(
    "flag, fails, passes",
    [("--max-bank-conflicts", "123", "124"), ("--max-divergent-branches", "0", "1"), ("--min-occupancy", "51", "50")],
)
def test_thresholds(gather, flag, fails, passes):
    failed = gather(flag, fails)
    assert failed.returncode == 3 and f"{flag} is {fails}" in failed.stderr
    assert gather(flag, passes).returncode == 0


def test_a_huge_grid_is_sampled_and_says_so(gather):
    result = gather("--sample", "50", name="demo::gather<1>", grid="60000000")
    (launch,) = result.launches
    assert (launch["sampled_blocks"], launch["shared_wavefronts"]) == (50, pytest.approx(6e7, rel=0.05))
    assert launch["accuracy"]["global_load_sectors"] == "sampled" and "estimated from 50 blocks" in result.stderr


@pytest.mark.parametrize(
    "options, words",
    [
        ({"arguments": ["index.npy"]}, "takes 4 arguments, but got 1"),
        ({"arguments": ["index.npy", "zero:f32:64", "2,5", "64"]}, "argument 3 is a float"),
        ({"arguments": ["index.npy", "zero:f32:64", "1", "5000000000"]}, "argument 4 is an integer"),
        ({"arguments": ["index.npy", "zero:f32:64", "zero:f32:1", "1"]}, "argument 3 is no pointer"),
        ({"arguments": ["random:float:3"]}, "expected a buffer such as"),
        ({"arguments": ["zero:f64:9999999999"]}, "may have 4 GiB"),
        ({"arguments": ["absent.npy"]}, "absent.npy"),
        ({"grid": "0"}, "expected a grid"),
    ],
)
def test_bad_calls_are_explained(gather, options, words):
    result = gather(**options)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1) and words in result.stderr


def test_the_page_keeps_source_as_text(gather, tmp_path):
    gather("--html", "page.html")
    tags, text = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = text.append
    parser.feed((tmp_path / "page.html").read_text())
    assert '<script>alert("&")</script>' in "".join(text)
    assert not any(tag in ("script", "link", "img") or "src" in attributes for tag, attributes in tags)
    assert [tag for tag, _ in tags].count("svg") == 2 and sum("style" in attributes for _, attributes in tags) >= 2


def test_flags_files_and_filters_pass_through(program):
    result = program("-arch=sm_86", "--kernel", "fill", "--launch-skip", "1", "--launch-count", "2", "--", "--json $x")
    assert (result.returncode, result.stdout) == (0, "--json $x\n"), result.stderr
    assert [(launch["gpu"], launch["grid"][0]) for launch in result.launches] == [("rtx3090", 2), ("rtx3090", 3)]


def test_a_slow_program_passes_until_it_has_a_threshold(program):
    assert program("--", "a").returncode == 0
    assert program("--max-excess-sectors", "27", "--", "a").returncode == 3


@pytest.mark.parametrize("arguments", [("a", "b"), ("!",)])
def test_a_program_that_fails_keeps_its_report(program, arguments):
    result = program("--", *arguments)
    assert (result.returncode, len(result.launches)) == (5, 5)


@pytest.mark.parametrize(
    "source, status, words",
    [
        ("int main() { cudaGraph_t graph; return cudaGraphCreate(&graph, 0); }", 4, "lacks cudaGraphCreate"),
        (
            '__global__ void k() {\n asm("pmevent 1;"); }\nint main() { k<<<1, 1>>>(); }',
            4,
            "a.cu:2: unsupported instruction 'pmevent'",
        ),
        ("__global__ void k() {}", 1, "give --kernel, --grid and --block"),
        ("int main() { return x; }", 1, 'identifier "x" is undefined'),
    ],
)
def test_what_cannot_run_is_named(inspect, tmp_path, source, status, words):
    (tmp_path / "a.cu").write_text(source)
    result = inspect("a.cu")
    assert result.returncode == status and words in result.stderr, result.stderr


@pytest.mark.parametrize(
    "instruction", ["tcgen05.fence::after_thread_sync", "wgmma.frobnicate", "add.frobnicate.s32 %r1, %r1, 1"]
)
def test_instructions_outside_the_simulator_fail_by_name_and_line(inspect, tmp_path, instruction):
    (tmp_path / "k.ptx").write_text(PTX.replace("INSTRUCTION", instruction))
    result = inspect("k.ptx", *STORE)
    assert result.returncode == 4 and f"k.ptx:14: unsupported instruction '{instruction.split()[0]}'" in result.stderr


def test_ptx_as_editors_save_it(inspect, tmp_path):
    text = "// Größe\n" + PTX.replace("INSTRUCTION", "add.s32 %r1, %r1, 1").replace("st.shared", "// ")
    (tmp_path / "k.ptx").write_text(text, encoding="utf-8-sig", newline="\r\n")
    result = inspect("k.ptx", *STORE)
    assert result.returncode == 0 and result.launches[0]["registers"] > 0, result.stderr
    for options, cause in ({"newline": "\r", "encoding": "utf-8"}, "CR alone"), ({"encoding": "utf-16"}, "UTF-16"):
        (tmp_path / "k.ptx").write_text(text, **options)
        assert cause in inspect("k.ptx", *STORE).stderr


def test_damaged_ptx_never_crashes_the_tool(inspect, tmp_path):
    words = PTX.replace("INSTRUCTION", "add.s32 %r1, %r1, 1").split(" ")
    chance = random.Random(1)
    statuses = set()
    for _ in range(150):
        damaged = list(words)
        for _ in range(chance.randrange(3)):
            damaged[chance.randrange(len(words))] = chance.choice(words)
        (tmp_path / "k.ptx").write_text(" ".join(damaged))
        statuses.add(inspect("k.ptx", *STORE, "--max-steps", "10000").returncode)
    assert {0, 4} <= statuses <= {0, 1, 3, 4}


def test_a_name_never_reaches_a_shell(inspect, tmp_path):
    (tmp_path / "$(touch hit).cu").write_text("int main() {}")
    assert inspect("$(touch hit).cu").returncode == 1
    assert not (tmp_path / "hit").exists()


def test_a_missing_compiler_is_explained(programs):
    devices = subprocess.run(
        [programs / "anywarp", "devices"],
        env={**os.environ, "ANYWARP_NVRTC": "/absent"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "need no GPU" in devices.stdout and "cuda-nvrtc" in devices.stdout


def test_a_program_of_this_library_is_shown_by_its_own_lines(inspect, programs):
    example = programs / "example-02_maximum"
    result = inspect(example)
    assert result.returncode == 0, result.stderr
    loading = [line for launch in result.launches for line in launch["lines"] if line["global_load_requests"]]
    source = (Path(__file__).parents[2] / "examples/02_maximum.cpp").read_text().splitlines()
    own = [source[line["line"] - 1] for line in loading if line["file"].endswith("02_maximum.cpp")]
    assert own and all("[i]" in line for line in own)
    alone = subprocess.run(
        [example], env={**os.environ, "ANYWARP_DEVICE": "sim"}, capture_output=True, text=True, check=True
    )
    assert (alone.stdout, alone.stderr.strip()) == (result.stdout, result.stderr.strip())
