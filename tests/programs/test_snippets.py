"""Compiles the C++ in the documents, runs their commands, and follows their links."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import wall

ROOT = Path(__file__).parents[2]
DOCUMENTS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

#: What the snippets take for granted. A kernel's have traced values.
GIVEN = """
#include <anywarp/anywarp.hpp>
#include <anywarp/inspect.hpp>
#include <anywarp/io/mesh.hpp>
#include <cmath>
#include <iostream>
namespace aw = anywarp;
extern aw::Device device;
extern aw::Stream stream;
extern std::size_t n;
extern std::vector<float> host, host_a, host_b, host_c;
extern aw::View<float> x, y, dy, dw, weights, values, peaks, in, out;
extern aw::View<aw::Ray<float>> rays;
extern aw::Kernel<void(aw::Out<float>)> square;
std::vector<float> read_my_part(int rank);
namespace in_kernel {
extern aw::In<float> in, image;
extern aw::In<aw::half> a, b;
extern aw::Out<float> out, c;
extern aw::Value<unsigned> first, depth, seed, i, width, height;
}
namespace with_tiles {
extern aw::InMatrix<aw::half> a, b, bias;
extern aw::InMatrix<float> scales_of_a, scales_of_b;
extern aw::OutMatrix<float> c;
extern aw::In<int> tokens;
extern aw::Out<unsigned> positives;
extern aw::Value<unsigned> row, column, k;
extern aw::Accumulator<float> sum;
}
"""
KERNEL_NAMESPACES = {"kernel-language.md": "in_kernel", "tiles.md": "with_tiles"}

#: Commands that are not run here, by how they start.
LEFT_OUT = (
    *("make ", "scripts/install-packages ", "pip install ", "PYTHONPATH=build/python "),  # CI runs the like itself.
    *("build/bin/anywarp-bench --device cuda", "./sum ", "ANYWARP_TEST_TARGET=cuda "),  # These need a GPU.
    *("cmake --preset asan ", "ANYWARP_TEST_TARGET=cpu build/asan/", "mkdir corpus "),  # These take a second build.
    "python3 bench/publish.py",  # test_bench.py runs it with --check.
    "colmap ",
    *("ANYWARP_DEVICE=cpu ARRAY_API_TESTS_MODULE=", "    pytest array_api_tests "),  # That suite is not the project's.
)


def snippets(language):
    for document in DOCUMENTS:
        text = document.read_text()
        for found in re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            yield document, text.count("\n", 0, found.start(1)) + 1, found[1]


def test_the_cpp_compiles():
    mpi = os.environ.get("ANYWARP_MPI_INCLUDES", "").split(":")
    source = GIVEN
    for number, (document, line, code) in enumerate(snippets("cpp")):
        if "mpi.hpp" in code and mpi == [""]:
            continue
        includes = re.findall(r"^#include.*\n", code, re.MULTILINE)
        body = re.sub(r"^#include.*", "", code, flags=re.MULTILINE)
        where = "" if "stream" in code else KERNEL_NAMESPACES.get(document.name, "")
        source += f"{''.join(includes)}namespace {where} {{ void snippet{number}() {{\n"
        source += f'#line {line} "{document}"\n{body}}} }}\n'
    assert source.count("void snippet") > 10
    flags = ["-std=c++20", "-fsyntax-only", *(f"-I{folder}" for folder in [ROOT / "include", *mpi] if folder)]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, "-xc++", "-"], input=source, text=True, check=True)


def test_a_body_that_returns_a_value_does_not_compile():
    bodies = ["when(c, [] { return 1; })", "when(c, [] {}).otherwise([] { return 1; })", "loop([] { return 1; })"]
    bodies += ["while_loop([&] { return c; }, [] { return 1; })", "for_range(0, 9, [](auto i) { return i; })"]
    source = "#include <anywarp/lang/control.hpp>\nusing namespace anywarp;\n"
    source += f"void f(Value<bool> c) {{ {'; '.join(bodies)}; }}"
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", f"-I{ROOT / 'include'}", "-xc++", "-"]
    errors = subprocess.run(command, input=source, text=True, capture_output=True, check=False).stderr
    assert len(re.findall("error: .*the body of a branch or loop returns nothing", errors)) == len(bodies)


def commands():
    """Each with the lines that the document shows it to print."""
    for *_, code in snippets("sh"):
        yield from ((line, []) for line in code.splitlines() if not line.startswith(LEFT_OUT))
    for *_, code in snippets("console"):
        steps = [step.splitlines() for step in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]]
        yield "\n".join(step[0] for step in steps), [line for step in steps for line in step[1:]]


@pytest.fixture
def checkout(programs, tmp_path):
    """A folder that looks like the project's, with the files that the commands name."""
    (tmp_path / "build").mkdir()
    (tmp_path / "build/bin").symlink_to(programs)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    facet = "facet normal 0 0 1\nouter loop\nvertex 0 0 1\nvertex 1 0 1\nvertex 0 1 1\nendloop\nendfacet"
    (tmp_path / "part.stl").write_text(f"solid\n{facet}\nendsolid\n")
    np.save(tmp_path / "rays.npy", np.float32([[0.2, 0.2, 0, 0, 0, 1]]))
    shutil.copy(ROOT / "tests/fuzz/onnx/dense", tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", np.ones((2, 4), "f4"))
    wall.colmap(tmp_path / "dense", binary=True)
    for name, x in ("l.png", 0), ("r.png", 0.3):
        wall.draw(np.array([x, 0, 0]), np.eye(3))[0].save(tmp_path / name)
    return tmp_path


@pytest.mark.parametrize(("command", "shown"), list(commands()), ids=lambda value: value if type(value) is str else "")
def test_the_commands_run(command, shown, programs, checkout):
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda") + "/bin"
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), toolkit, os.environ["PATH"]])
    if re.search("nvcc|inspect ", command) and not shutil.which("nvcc", path=path) and not os.environ.get("CI"):
        pytest.skip("there is no nvcc")
    settings = {"PATH": path, "ANYWARP_DEVICE": "cpu", "ANYWARP_TUNING_DIR": str(checkout / "tuning")}
    script = f"exec 2>&1\n{command}"
    printed = subprocess.check_output(["bash", "-ec", script], cwd=checkout, env=os.environ | settings, text=True)
    assert {line.strip() for line in shown} - {"", "..."} <= {line.strip() for line in printed.splitlines()}


def test_links_lead_somewhere():
    def anchors(document):
        titles = re.findall(r"^#+ (.*)", document.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]

    for document in DOCUMENTS:
        prose = re.sub(r"```.*?```|`.*?`", "", document.read_text(), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
            target = document.parent / file if file else document
            assert target.exists() and (not anchor or anchor in anchors(target)), (document.name, file, anchor)
