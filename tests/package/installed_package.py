"""Run by the Python that pip installed the package into."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import anywarp as aw

package = Path(aw.__file__).parent
assert package.is_relative_to(sys.prefix)
assert (package / "_core" / "__init__.pyi").exists() and (package / "py.typed").exists()

x = np.random.default_rng(1).random((50, 50))
assert np.array_equal(aw.sort(x, device="cpu"), np.sort(x))
assert "LLVM" in aw.Device("cpu").info.driver and np.allclose(aw.transform(np.exp, x, device="cpu"), np.exp(x))
assert np.allclose(aw.matmul(x, x, device="cpu"), x @ x)
assert np.array_equal(aw.cumsum(np.arange(100), device="sim"), np.cumsum(np.arange(100)))
model = aw.Model(Path(__file__).parents[1] / "fuzz/onnx/dense", "cpu")
assert model(x=np.ones((3, 4), "f4"))["y"].shape == (3, 2)

loaded = {Path(line.split()[-1]) for line in Path("/proc/self/maps").read_text().splitlines()}
for name in ("libanywarp", "libfmt", "libdraco", "libonnx", "libprotobuf", "libpng", "libturbojpeg", "libopenblas.so",
             "libnvrtc"):
    copies = [path for path in loaded if path.name.startswith(name)]
    assert all(path.is_relative_to(sys.prefix) for path in copies), copies
assert any(path.name.startswith("libnvrtc") for path in loaded)
# The system's copy of a library would hide that the package cannot find its own.
carried = set((package / "lib").iterdir())
assert carried and carried <= loaded, carried - loaded

np.save("keys.npy", x)
subprocess.run([Path(sys.prefix, "bin/anywarp"), "sort", "keys.npy", "-o", "sorted.npy", "--device", "cpu"], check=True)
assert np.array_equal(np.load("sorted.npy"), np.sort(x))
