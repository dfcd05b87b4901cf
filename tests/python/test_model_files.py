"""Reading ONNX files: their encodings, functions and external weights, and what is damaged or unsupported."""

import os
import re
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from made_up_models import build, check, load, noise, perceptron
from onnx import TensorProto, helper, numpy_helper

import anywarp as aw

pytestmark = pytest.mark.usefixtures("cpu")

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16", ml_dtypes.bfloat16,
         ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]  # fmt: skip


def giving(*tensors, sparse=()):
    outputs = [helper.make_empty_tensor_value_info("w")]
    return helper.make_model(helper.make_graph([], "graph", [], outputs, tensors, sparse_initializer=sparse))


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize("dtype", [np.dtype(each) for each in TYPES], ids=str)
def test_every_encoding(dtype, raw):
    for values in np.array([[0, 1, -3], [2, -1, 96]]).astype(dtype), np.array(-1).astype(dtype), np.zeros(0, dtype):
        code = helper.np_dtype_to_tensor_dtype(dtype)
        tensor = numpy_helper.from_array(values, "w") if raw else helper.make_tensor("w", code, values.shape, values)
        assert tensor.HasField("raw_data") == raw
        read = load(giving(tensor))()["w"]
        assert read.dtype == dtype and read.shape == values.shape and read.tobytes() == values.tobytes()


def sparse(indices, shape=(2, 3)):
    values = numpy_helper.from_array(np.float32([5, 7]), "w")
    return giving(sparse=[helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), shape)])


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_weights(indices):
    assert load(sparse(indices))()["w"].tolist() == [[0, 5, 0], [0, 0, 7]]


def test_an_input_with_an_initializer_is_a_constant():
    model = load(build("(float[1] x, float[1] w) => (float[] y) { y = Add(x, w) }", w=np.float32([2])))
    assert [port.name for port in model.inputs] == ["x"] and model(x=[1])["y"].tolist() == [3]


def test_functions_take_attributes_with_defaults():
    head = '<domain: "own", opset_import: ["": 20, "own": 1]>'
    model = build(f"""(float[4] x) => (float[] y) {{ a = own.Outer<slope = 0.5>(x)  y = own.Leaky(a) }}
        {head} Outer<slope>(x) => (y) {{ t = own.Leaky<alpha: float = @slope>(x)  y = Add(t, t) }}
        {head} Leaky<alpha: float = 0.25>(x) => (y) {{ y = LeakyRelu<alpha: float = @alpha>(x) }}""")
    loaded = load(model)
    assert loaded(x=[-8, -4, 0, 1])["y"].tolist() == [-2, -1, 0, 2]
    assert [layer.name for layer in loaded.layers] == ["a/t/y", "a/y", "y/y"]


def test_all_that_is_unsupported_is_named_at_once():
    model = build("""(float[4] x, bool flag) => (float[] y) {
        a = Wobble(x)  b = own.Wibble(a)  text = Cast<to = 8>(b)  unused = Forgotten(x)
        y = If(flag) <then_branch = t () => (float[] u) { u = Nested(text) },
                      else_branch = e () => (float[] v) { v = Wobble(b) }>
    }""")
    with pytest.raises(ValueError) as raised:
        load(model)
    assert raised.value.code == "unsupported"
    assert str(raised.value).endswith(": Cast with tensors of strings; Nested; Wobble; own.Wibble")


def test_a_file_that_is_cut_anywhere_is_refused(tmp_path):
    whole = perceptron(2).SerializeToString()
    # The opsets come last, and the very last is not needed.
    for length in [*range(0, len(whole) - 10, 7), len(whole) - 1]:
        (tmp_path / "cut.onnx").write_bytes(whole[:length])
        with pytest.raises(aw.FileError, match=r"cut\.onnx: .*truncated"):
            aw.Model(tmp_path / "cut.onnx")


def test_what_is_no_model_file_is_refused(tmp_path):
    with open(tmp_path / "huge.onnx", "wb") as file:
        file.truncate(1 << 31)
    for name, cause in ("absent.onnx", "No such file"), (".", "directory"), ("huge.onnx", "less than 2 GiB"):
        with pytest.raises(aw.FileError, match=cause):
            aw.Model(tmp_path / name)


def test_what_is_often_taken_for_a_model_is_named(folder):
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 4096\n"
    (folder / "pointer").write_bytes(pointer)
    np.savez(folder / "archive.npz", w=[1])
    for given, cause in (
        (pointer, "Git LFS pointer"),
        (folder / "pointer", "Git LFS pointer"),
        (external(folder / "m.onnx", location="pointer"), "'w' in .*pointer, but that is a Git LFS pointer"),
        (folder / "archive.npz", "zip archive"),
    ):
        with pytest.raises(aw.FileError, match=cause):
            aw.Model(given)
    with pytest.raises(TypeError, match="path of an ONNX file, or its bytes, but got ModelProto"):
        aw.Model(perceptron())


def nested(depth):
    graph = "u = Identity(flag)"
    for level in range(depth):
        graph = f"""u = If(flag) <then_branch = t () => (bool u) {{ {graph} }},
                                  else_branch = e () => (bool v{level}) {{ v{level} = Not(flag) }}>"""
    return build(f"(bool flag) => (bool u) {{ {graph} }}")


def doubling(levels):
    head = '<domain: "own", opset_import: ["": 20, "own": 1]>'
    calls = (f"{head} F{n}(x) => (y) {{ t = own.F{n + 1}(x)  y = own.F{n + 1}(t) }}" for n in range(levels))
    last = f"{head} F{levels}(x) => (y) {{ y = Neg(x) }}"
    return build(f"(float x) => (float y) {{ y = own.F0(x) }} {' '.join(calls)} {last}")


def with_dims(*dims):
    return giving(TensorProto(name="w", data_type=TensorProto.FLOAT, dims=dims, raw_data=bytes(8)))


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: with_dims(3), "expected 12 bytes in the tensor 'w', which holds float32 of shape (3), but it has 8"),
        (lambda: with_dims(-2), "negative or absurd size"),
        (lambda: with_dims(1 << 40, 1 << 40), "negative or absurd size"),
        (lambda: sparse([1, 6]), "outside the sparse tensor"),
        (lambda: sparse([1, 5], (1 << 20, 1 << 20)), "expand to more than 1024 MiB"),
        (lambda: build("(float x) => (float y) { y = Add(x, w) }"), "the node 'y' reads 'w', but no input, weights"),
        (lambda: build("(float x) => (float y) { y = Neg(z)  z = Neg(y) }"), "reads 'z'"),
        (lambda: build("(float x) => (float y) { y = Neg(x)  y = Abs(x) }"), "'y' is defined twice"),
        (lambda: nested(25), "nest more than 24 deep"),
        (lambda: doubling(23), "more than"),
        (lambda: build('(float x) => (float y) { y = own.F(x) } <domain: "own"> F(x) => (y) { y = own.F(x) }'), "nest"),
    ],
)
def test_damage_and_excess_are_refused(make, cause):
    with pytest.raises(aw.FileError, match=re.escape(cause)):
        load(make())


def test_nesting_up_to_the_limit_runs():
    check(nested(24), {"flag": np.array(True)})


@pytest.fixture
def folder(tmp_path):
    """It holds the weights 1 and 2, and its parent holds others."""
    (tmp_path / "model/parts").mkdir(parents=True)
    (tmp_path / "model/parts/weights").write_bytes(np.float32([0, 1, 2]).tobytes())
    (tmp_path / "outside").write_bytes(bytes(12))
    return tmp_path / "model"


def external(path, **entries):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL)
    for key, value in {"offset": 4, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    path.write_bytes(giving(tensor).SerializeToString())
    return path


def test_external_weights_as_onnx_writes_them(tmp_path, monkeypatch):
    expected = load(perceptron())(x=noise(2, 32))["y"]
    onnx.save(perceptron(), tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    monkeypatch.chdir(tmp_path)
    assert np.array_equal(aw.Model("m.onnx")(x=noise(2, 32))["y"], expected)
    with pytest.raises(aw.FileError, match="load the model by its path"):
        aw.Model((tmp_path / "m.onnx").read_bytes())


def test_links_that_stay_with_the_model_are_followed(folder, tmp_path):
    (folder / "link").symlink_to("parts/weights")
    assert aw.Model(external(folder / "m.onnx", location="link"))()["w"].tolist() == [1, 2]
    # A hub's cache has both files as links into one folder.
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/data").symlink_to(folder / "parts/weights")
    (tmp_path / "snapshot/m.onnx").symlink_to(external(folder / "parts/blob", location="data"))
    assert aw.Model(tmp_path / "snapshot/m.onnx")()["w"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "location", ["../outside", "parts/../../outside", "{}/outside", "link", "up/outside", "pipe", "parts", "", "link\0"]
)
def test_weights_never_come_from_outside_the_folder(folder, location):
    (folder / "link").symlink_to("../outside")
    (folder / "up").symlink_to("..")
    os.mkfifo(folder / "pipe")
    with pytest.raises(aw.FileError, match="must be in a file within the model's folder"):
        aw.Model(external(folder / "m.onnx", location=location.format(folder.parent)))


@pytest.mark.parametrize(
    "entries, cause",
    [
        ({"location": "gone"}, r"expected the weights 'w' in .*model/gone: No such file"),
        ({"offset": 8}, "expected 8 bytes of the weights 'w' from byte 8 of .*, but that file has only 12"),
        ({"offset": 2**64 - 4}, "has only 12"),
        ({"offset": -1}, "expected a number as the offset"),
        ({"length": 4}, "expected 8 bytes for the weights 'w', but their length is 4"),
    ],
)
def test_missing_weights_say_what_was_expected(folder, entries, cause):
    with pytest.raises(aw.FileError, match=cause):
        aw.Model(external(folder / "m.onnx", **{"location": "parts/weights", **entries}))


def test_the_snippet_runs(tmp_path, monkeypatch, capsys):
    root = Path(__file__).parents[2]
    shutil.copy(root / "tests/fuzz/onnx/dense", tmp_path / "model.onnx")
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"^```python\n(.*?)^```", (root / "docs/models.md").read_text(), re.MULTILINE | re.DOTALL)
    exec(code, {})  # noqa: S102
    assert capsys.readouterr().out.startswith("[<x: float32 (batch, 4)>]\n[[")
