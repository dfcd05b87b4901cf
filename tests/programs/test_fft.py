"""`anywarp fft` against NumPy."""

import numpy as np
import pytest


@pytest.mark.parametrize("dtype, written", [("f4", "c8"), ("f2", "c8"), (">c8", "c8"), ("c16", "c16"), ("i2", "c16"),
                                            ("?", "c16")])
@pytest.mark.parametrize("flags, expected", [([], np.fft.fft), (["--inverse"], np.fft.ifft),
                                             (["--axis", "0"], lambda x: np.fft.fft(x, axis=0))])
def test_it_agrees_with_numpy(anywarp, tmp_path, dtype, written, flags, expected):
    real, imaginary = np.random.default_rng(1).normal(size=(2, 6, 34)) * 100
    data = np.asfortranarray(real + 1j * imaginary if "c" in dtype else real).astype(dtype)
    np.save(tmp_path / "in.npy", data)
    assert anywarp("fft", "in.npy", "-o", "out.npy", *flags).returncode == 0
    result, exact = np.load(tmp_path / "out.npy"), expected(data.astype("c16"))
    assert result.dtype == written
    assert np.linalg.norm(result - exact) < (1e-6 if written == "c8" else 1e-14) * np.linalg.norm(exact)


@pytest.mark.parametrize("shape, cause", [((3, 0), "a length from 1 to"), ((), "axis")])
def test_nothing_to_transform(anywarp, tmp_path, shape, cause):
    np.save(tmp_path / "in.npy", np.zeros(shape))
    result = anywarp("fft", "in.npy", "-o", "out.npy")
    assert result.returncode == 1 and cause in result.stderr and not (tmp_path / "out.npy").exists()
