import gc
import os
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from support import NUMBERS, assert_same

import anywarp as aw


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_numpy_shares_both_ways(cpu, dtype):
    host = np.zeros((4, 6), dtype)
    shared = np.from_dlpack(aw.from_dlpack(host[1:, ::2])[:, 1:])
    assert np.shares_memory(shared, host) and shared.dtype == dtype
    aw.from_dlpack(host)[2, 4] = 1
    assert np.argwhere(shared).tolist() == [[1, 1]]


def test_an_owner_lives_as_long_as_its_borrower(cpu):
    host = np.arange(5)
    alive, borrower = weakref.ref(host), aw.from_dlpack(host)[1:]
    del host
    gc.collect()
    assert alive() is not None and borrower.tolist() == [1, 2, 3, 4]
    del borrower
    gc.collect()
    assert alive() is None


def test_read_only_stays_so(cpu):
    x = aw.from_dlpack(np.frombuffer(b"abcd", "u1"))
    assert not np.from_dlpack(x).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 1


def test_copies_are_made_where_they_are_allowed(device):
    x = aw.arange(6)[::-1]
    assert_same(np.from_dlpack(x, device="cpu"), np.arange(6)[::-1])
    with pytest.raises(BufferError):
        np.from_dlpack(x, device="cpu", copy=False)


def test_the_handshake_on_cuda():
    """Against a stand-in for the driver, which counts the waits."""
    if "ANYWARP_STAND_IN" not in os.environ and not os.environ.get("CI"):
        pytest.skip("ANYWARP_STAND_IN names no folder with the stand-in; ctest sets it")
    environment = os.environ | {"LD_LIBRARY_PATH": os.environ["ANYWARP_STAND_IN"], "ANYWARP_CACHE_DIR": "off"}
    run = subprocess.run([sys.executable, "-B", Path(__file__).with_name("handshake.py")], env=environment)
    if run.returncode == 77 and not os.environ.get("CI"):
        pytest.skip("there is no NVRTC")
    assert run.returncode == 0


@pytest.fixture(params=["cpu", "cuda"])
def torch(request):
    module = pytest.importorskip("torch")
    if request.param == "cuda" and not module.cuda.is_available():
        pytest.skip("there is no CUDA device")
    with module.device(request.param):
        yield module


def test_torch_in_gives_torch_out(torch):
    x = torch.randn(40, 300).T
    for ours, theirs in [(aw.sort(x), x.sort().values), (aw.argmax(x, 0), x.argmax(0)), (aw.max(x), x.max())]:
        assert ours.device == x.device and torch.equal(ours, theirs)
    aw.transform(lambda v: v * 0 + 2, x, out=x)
    assert x.eq(2).all()


@pytest.mark.parametrize("name", ["bool", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "complex64"])
def test_torch_shares_both_ways(torch, name):
    x = torch.arange(4).to(getattr(torch, name))
    shared = aw.from_dlpack(x)
    assert shared.dtype.name == name and shared.tolist() == x.tolist()
    back = torch.from_dlpack(shared)
    assert (back.dtype, back.data_ptr()) == (x.dtype, x.data_ptr())


def test_torch_fp8_product(torch):
    x, w = torch.randn(64, 256, dtype=torch.bfloat16), torch.randn(128, 256, dtype=torch.bfloat16)
    x8 = aw.quantise(x, dtype=torch.float8_e4m3fn)
    product, exact = x8 @ aw.quantise(w, "square").T, x.float() @ w.float().T
    assert (x8.values.dtype, product.dtype) == (torch.float8_e4m3fn, torch.bfloat16)
    assert (product - exact).norm() < 0.06 * exact.norm()


def test_torch_results_own_their_memory(torch):
    x = torch.arange(1 << 20, dtype=torch.int32)
    device = aw.from_dlpack(x).device
    before = device.bytes_in_use
    result = aw.sort(x[::2], descending=True, device=device)
    del x
    assert device.bytes_in_use >= before + result.nbytes
    assert torch.equal(aw.sort(result), result.flip(0)) and result[0] == (1 << 20) - 2
    del result
    aw.synchronize(device)
    assert device.bytes_in_use == before


def test_torch_on_a_side_stream(torch):
    if not torch.zeros(1).is_cuda:
        pytest.skip("the host has no streams")
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        x = torch.rand(1 << 22)
        assert torch.equal(aw.sort(x), x.sort().values)


def test_torch_gradients_are_not_dropped_silently(torch):
    with pytest.raises(BufferError, match="detach"):
        aw.sort(torch.ones(3, requires_grad=True))


def test_torch_lazy_views_are_refused(torch):
    conjugate = torch.tensor([1 + 2j]).conj()
    with pytest.raises(BufferError, match="conjugate"):
        aw.sum(conjugate)
    with pytest.raises(BufferError, match="resolve_neg"):
        aw.sum(conjugate.imag)
    assert aw.sum(conjugate.imag.resolve_neg()) == -2


def test_torch_on_the_host_uses_any_device(device):
    torch = pytest.importorskip("torch")
    x = torch.arange(5, dtype=torch.int32)
    assert torch.equal(aw.cumsum(x), x.cumsum(0))
    aw.put(x, [1], [9])
    assert x[1] == 9


def test_cupy_on_its_own_stream():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.random.default_rng(1).random(1 << 22, "f4")
        assert cupy.array_equal(aw.sort(x), cupy.sort(x))
        assert cupy.from_dlpack(aw.from_dlpack(x)).data.ptr == x.data.ptr
