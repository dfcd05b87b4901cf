"""Networks with real weights from the model hub agree with ONNX Runtime, and the examples that use them work.

Those that must be exported need torch, onnxscript, timm and transformers. ANYWARP_TEST_MODELS may name a folder that
keeps the files from one run to the next.
"""

import os
import runpy
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.numpy
from onnx import helper, numpy_helper

import anywarp as aw

EXAMPLES = Path(__file__).parents[3] / "examples"
EXPORTERS = runpy.run_path(str(EXAMPLES / "export_models.py"))["MODELS"]
generate = runpy.run_path(str(EXAMPLES / "generate_text.py"))["generate"]

pytestmark = pytest.mark.usefixtures("cpu")


@contextmanager
def fetching(name):
    """Outside CI, a test skips if the hub cannot be reached."""
    try:
        yield
    except OSError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the model hub did not give {name}: {error}")


def download(repository, file):
    with fetching(repository):
        return huggingface_hub.hf_hub_download(repository, file)


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    folder = Path(os.environ.get("ANYWARP_TEST_MODELS") or tmp_path_factory.mktemp("models"))

    def path_of(name):
        path = folder / f"{name}.onnx"
        if not path.exists():
            try:
                with fetching(name):
                    EXPORTERS[name](path)
            except ModuleNotFoundError as error:
                pytest.skip(f"exporting {name} needs {error.name}")
        return str(path)

    return path_of


class Both:
    """A call gives the outputs, once they agree with ONNX Runtime's to a share of their largest element."""

    def __init__(self, source, tolerance=1e-4):
        self.model, self.session, self.tolerance = aw.Model(source), onnxruntime.InferenceSession(source), tolerance

    def __call__(self, **inputs):
        expected = self.session.run(None, inputs)
        for _ in range(3):  # The later calls record a graph and replay it.
            outputs = self.model(inputs)
            for (name, actual), wanted in zip(outputs.items(), expected, strict=True):
                atol = self.tolerance * np.abs(wanted).max()
                np.testing.assert_allclose(actual, wanted, rtol=0, atol=atol, err_msg=name, strict=True)
        return outputs


def pictures(count, height, width):
    """Waves of colour with some noise, which excite more of a network than noise alone."""
    rng = np.random.default_rng(count)
    y, x = np.mgrid[:height, :width]
    across, down = rng.uniform(-0.2, 0.2, (2, count, 3, 1, 1))
    return (np.sin(across * x + down * y) + rng.normal(0, 0.3, (count, 3, height, width))).astype("f4")


def resnet18_of(weights):
    """The network as ONNX, with batch norms for the importer to fold."""
    nodes = []

    def node(op_type, *inputs, **attributes):
        nodes.append(helper.make_node(op_type, inputs, [f"value {len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def normed(x, conv, norm, stride=1):
        x = node("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=[weights[f"{conv}.weight"].shape[-1] // 2] * 4)
        parts = "weight", "bias", "running_mean", "running_var"
        return node("BatchNormalization", x, *(f"{norm}.{part}" for part in parts))

    x = node("Relu", normed("images", "conv1", "bn1", 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{stage}.{number}" for stage in range(1, 5) for number in range(2)):
        shrinks = f"{block}.downsample.0.weight" in weights
        y = node("Relu", normed(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1))
        y = normed(y, f"{block}.conv2", f"{block}.bn2")
        shortcut = normed(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x
        x = node("Relu", node("Add", y, shortcut))
    logits = node("Gemm", node("Flatten", node("GlobalAveragePool", x)), "fc.weight", "fc.bias", transB=1)
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, ["batch", 3, "height", "width"])],
        [helper.make_tensor_value_info(logits, onnx.TensorProto.FLOAT, ["batch", 1000])],
        [numpy_helper.from_array(array, name) for name, array in weights.items() if array.ndim],
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


def test_resnet18_from_its_weights():
    both = Both(resnet18_of(safetensors.numpy.load_file(download("timm/resnet18.a1_in1k", "model.safetensors"))))
    both(images=pictures(2, 224, 224))
    both(images=pictures(1, 97, 130))


@pytest.mark.parametrize("name", ["resnet18", "resnet50", "vit"])
def test_a_classifier(exported, name):
    both = Both(exported(name))
    both(images=pictures(1, 224, 224))
    both(images=pictures(3, 224, 224))


def test_minilm():
    both = Both(download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    for lengths in ([9], [70, 3, 41]):
        mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype("i8")
        tokens = np.random.default_rng(1).integers(1000, 30000, mask.shape) * mask
        both(input_ids=tokens, attention_mask=mask, token_type_ids=np.zeros_like(mask))


def test_the_example_that_embeds_sentences(capsys, monkeypatch):
    download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    monkeypatch.setattr("sys.argv", ["embed_sentences.py", "Where do birds spend the winter?"])
    runpy.run_path(str(EXAMPLES / "embed_sentences.py"), run_name="__main__")
    assert "Swallows" in capsys.readouterr().out.splitlines()[1]


def test_piper(exported):
    """The first and the third of its scales are those of its noise."""
    both = Both(exported("piper"), tolerance=2e-3)
    for length in (25, 48):
        phonemes = np.random.default_rng(length).integers(14, 60, (1, length))
        phonemes[:, 1::2] = 0
        sound = both(input=phonemes, input_lengths=np.array([length]), scales=np.float32([0, 1, 0]))["output"]
        assert sound.size > 100 * length and np.abs(sound).max() > 0.05


def empty_cache(model, batch):
    cached = [port for port in model.inputs if port.name.startswith("past_key_values")]
    return {port.name: np.zeros((batch, port.shape[1], 0, port.shape[3]), "f4") for port in cached}


def test_gpt2(exported):
    both = Both(exported("gpt2"))
    cache, mask = empty_cache(both.model, 2), np.ones((2, 0), "i8")
    for length in (11, 1, 1, 4):
        tokens = np.random.default_rng(mask.size).integers(0, 50000, (2, length))
        mask = np.pad(mask, [(0, 0), (0, length)], constant_values=1)
        mask[1, 2:5] = 0
        outputs = both(input_ids=tokens, attention_mask=mask, **cache)
        cache = {name: outputs[name.replace("past_key_values", "present")] for name in cache}


def test_the_example_that_generates_text(exported, capsys, monkeypatch):
    arguments = exported("gpt2"), "Monday, Tuesday, Wednesday,", "--tokens=3", "--temperature=0"
    monkeypatch.setattr("sys.argv", ["generate_text.py", *arguments])
    runpy.run_path(str(EXAMPLES / "generate_text.py"), run_name="__main__")
    assert capsys.readouterr().out == "Monday, Tuesday, Wednesday, Thursday, Friday\n"


SMALL_DECODER = """
<ir_version: 10, opset_import: ["": 23]>
decoder (int64[1, length] input_ids, int64[1, total] attention_mask,
         float[1, 2, past, 8] "past_key_values.0.key", float[1, 2, past, 8] "past_key_values.0.value")
    => (float[1, length, 50] logits, float[1, 2, total, 8] "present.0.key", float[1, 2, total, 8] "present.0.value") {
  x = Gather(embeddings, input_ids)
  projected = MatMul(x, projection)
  q, k, v = Split<axis = -1, num_outputs = 3>(projected)
  y, "present.0.key", "present.0.value" = Attention<is_causal = 1, q_num_heads = 2, kv_num_heads = 2>(
      q, k, v, "", "past_key_values.0.key", "past_key_values.0.value")
  state = Add(x, y)
  logits = MatMul(state, head)
}
"""


def test_generating_with_a_cache_equals_reading_all_again():
    """This needs neither the hub nor torch."""
    rng, decoder = np.random.default_rng(1), onnx.parser.parse_model(SMALL_DECODER)
    for name, shape in {"embeddings": (50, 16), "projection": (16, 48), "head": (16, 50)}.items():
        decoder.graph.initializer.append(numpy_helper.from_array(rng.normal(0, 0.3, shape).astype("f4"), name))
    model, session = aw.Model(decoder.SerializeToString()), onnxruntime.InferenceSession(decoder.SerializeToString())
    text = [3, 14, 15]
    for token in islice(generate(model, text.copy()), 12):
        inputs = {"input_ids": np.array([text]), "attention_mask": np.ones((1, len(text)), "i8")}
        assert token == session.run(["logits"], inputs | empty_cache(model, 1))[0][0, -1].argmax()
        text.append(token)
    assert len(set(text)) > 6
