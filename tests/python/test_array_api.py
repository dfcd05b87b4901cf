"""The parts of the Array API standard that are not functions of elements."""

import itertools
import math

import numpy as np
import pytest
from support import NUMBERS, assert_same

import anywarp as aw

KINDS = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating", "numeric"]


def test_the_namespace_is_the_package(cpu):
    x = aw.ones(2)
    assert x.__array_namespace__() is aw and x.__array_namespace__(api_version="2023.12") is aw
    assert aw.__array_api_version__ == "2025.12"
    with pytest.raises(ValueError, match="2019.01"):
        x.__array_namespace__(api_version="2019.01")


def test_types_and_constants(cpu):
    assert aw.ones(1, "f4").dtype == aw.float32 and aw.float32(0.1) == np.float32(0.1)
    assert (aw.arange(2) > 0).dtype == aw.bool
    assert (aw.pi, aw.e, aw.inf, aw.newaxis) == (math.pi, math.e, math.inf, None)


def test_the_rules_of_types_are_numpys(cpu):
    for first, second in itertools.product(NUMBERS, repeat=2):
        assert (
            aw.result_type(aw.empty(1, first), second)
            == aw.promote_types(first, second)
            == np.result_type(first, second)
        )
        for casting in ("no", "safe", "same_kind"):
            assert aw.can_cast(first, second, casting) == np.can_cast(first, second, casting)
    for dtype, other in itertools.product(NUMBERS, [True, 1, 1.0, 1j, int, float, np.float32(1)]):
        assert aw.result_type(dtype, other) == np.result_type(dtype, other)
    for dtype, kind in itertools.product(NUMBERS, [*KINDS, ("bool", np.float32)]):
        assert aw.isdtype(dtype, kind) is np.isdtype(dtype, kind)
    assert aw.isdtype(aw.bfloat16, "real floating")
    with pytest.raises(ValueError, match="integral"):
        aw.isdtype(aw.int8, "integer")


def test_limits_are_python_numbers(cpu):
    limits = aw.finfo(aw.ones(1, aw.complex64))
    assert (limits.bits, limits.eps, limits.smallest_normal, limits.dtype) == (32, 2**-23, 2**-126, np.float32)
    assert type(limits.max) is float and aw.finfo(aw.float8_e4m3fn).max == 448
    assert (aw.iinfo(aw.ones(1, "i2")).min, aw.iinfo(aw.uint64).max) == (-32768, 2**64 - 1)


def test_shapes_without_elements(cpu):
    x = aw.empty((2, 3, 4))
    assert (aw.shape(x), aw.ndim([x, x]), aw.size(x), aw.size(x, -1), aw.shape(5)) == ((2, 3, 4), 4, 24, 4, ())
    assert aw.broadcast_shapes((3, 1), 4, ()) == (3, 4) and aw.broadcast_shapes() == ()


def test_inspection(cpu):
    info = aw.__array_namespace_info__()
    assert info.default_device() is cpu and cpu in info.devices()
    assert list(info.dtypes(kind=("bool", "complex floating"))) == ["bool", "complex64", "complex128"]
    assert info.default_dtypes()["real floating"] == aw.ones(1).dtype
    rank = info.capabilities()["max dimensions"]
    assert aw.empty((1,) * rank).ndim == rank
    with pytest.raises(ValueError):
        aw.empty((1,) * (rank + 1))


def test_moving_between_devices(device):
    x = aw.arange(3)
    assert x.to_device(device) is x
    for moved in (x.to_device("cpu"), aw.from_dlpack(x, device="cpu"), aw.astype(x, x.dtype, device="cpu")):
        assert moved.device is aw.Device("cpu")
        assert_same(moved, np.arange(3))


def test_from_dlpack_copies_on_request(cpu):
    host = np.zeros(2)
    shared, copied = aw.from_dlpack(host, copy=False), aw.from_dlpack(host, copy=True)
    host += 1
    assert (shared.tolist(), copied.tolist()) == ([1, 1], [0, 0])


def test_an_array_describes_itself_as_numpys_does(cpu):
    host = np.arange(6).reshape(2, 3)
    for view in (lambda x: x, lambda x: x.T, lambda x: x[:, ::2], lambda x: x.diagonal()):
        ours, theirs = view(aw.asarray(host)), view(host)
        assert all(ours.flags[name] == theirs.flags[name] for name in ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE"))
        assert (4 in ours, ours.tobytes(), list(map(int, ours.flat))) == (
            4 in theirs,
            theirs.tobytes(),
            list(theirs.flat),
        )
