"""Small ONNX models from text, and ONNX's own evaluator as their reference."""

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

import anywarp as aw


def noise(*shape, seed=0, dtype="f4", scale=1.0):
    return np.asarray(np.random.default_rng([seed, *shape]).normal(size=shape) * scale, dtype)


def build(text, opset=20, **weights):
    """Python's floats become float32, and its integers and lists of them int64."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "own": 1]> graph {text}')
    for name, value in weights.items():
        array = np.float32(value) if type(value) is float else np.asarray(value)
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def load(model, **options):
    return aw.Model(model.SerializeToString(), **options)


def kinds(loaded):
    return [layer.kind for layer in loaded.layers]


def reference(model, inputs):
    evaluator = ReferenceEvaluator(model)
    with np.errstate(all="ignore"):
        return dict(zip(evaluator.output_names, evaluator.run(None, inputs)))


def check(model, *calls, tolerance=2e-5, **options):
    """Each call is made three times: at once, while it is recorded, and as a replay. It gives the loaded model."""
    loaded = load(model, **options)
    for inputs in calls:
        expected = reference(model, inputs)
        for _ in range(3):
            outputs = loaded(inputs)
            assert list(outputs) == list(expected)
            for name, array in expected.items():
                assert outputs[name].dtype == array.dtype and outputs[name].shape == array.shape, name
                size = max(1.0, float(np.abs(array[np.isfinite(array)].astype("f8")).max(initial=0)))
                np.testing.assert_allclose(outputs[name], array, rtol=0, atol=tolerance * size, err_msg=name)
    return loaded


def perceptron(width=32):
    return build(
        f"""(float[batch, {width}] x) => (float[batch, 8] y) {{
            a = Gemm<transB = 1>(x, w1, b1)  h = Relu(a)  p = MatMul(h, w2)  y = Add(p, b2)
        }}""",
        w1=noise(48, width, scale=0.2), b1=noise(48), w2=noise(48, 8, scale=0.2), b2=noise(8),
    )  # fmt: skip
