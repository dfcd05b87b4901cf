"""What the ONNX package's tests leave out: older opsets, larger inputs, random numbers and bad input."""

import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import anywarp as aw

RNG = np.random.default_rng(1)


def floats(*shape):
    return RNG.normal(size=shape).astype("f4")


def ints(*values):
    return np.array(values, "i8")


def one_node(op_type, opset, inputs, outputs=1, constants=False, **attributes):
    """A model's bytes and its inputs. An input may be None. With `constants`, all but the first are in the model."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    given = {name: np.asarray(x) for name, x in zip(names, inputs) if name}
    fed = dict(list(given.items())[:1]) if constants else given
    results = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op_type, names, results, **attributes)],
        op_type,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in fed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(x, name) for name, x in given.items() if name not in fed],
    )
    return helper.make_model(
        graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)]
    ).SerializeToString(), fed


def run(op_type, opset, *inputs, **options):
    model, fed = one_node(op_type, opset, inputs, **options)
    return aw.Model(model)(fed)["y0"]


def case(op_type, opset, *inputs, **options):
    return pytest.param(op_type, opset, inputs, options, id=f"{op_type}-{opset}")


def recurrent(op_type, gates, states, **attributes):
    """Both directions, samples of different lengths, and initial states."""
    weights = floats(2, 6 * gates, 4), floats(2, 6 * gates, 6) / 3, floats(2, 12 * gates)
    rest = [floats(2, 3, 6) for _ in range(states)] + [floats(2, 18)] * (op_type == "LSTM")
    inputs = floats(7, 3, 4), *weights, np.array([7, 2, 5], "i4"), *rest
    return case(op_type, 14, *inputs, outputs=1 + states, hidden_size=6, direction="bidirectional", **attributes)


def scattered_boxes(*shape):
    corners = RNG.uniform(-2, 14, (*shape, 2))
    return np.concatenate([corners, corners + RNG.uniform(0.5, 12, corners.shape)], -1).astype("f4")


IMAGES = floats(2, 6, 11, 14)
UNCOMMON = [
    case("Clip", 9, IMAGES, min=-0.5, max=0.25),
    case("Pad", 10, IMAGES, pads=[0, 0, 1, 2, 0, 0, 3, 0], value=1.5),
    case("Pad", 13, IMAGES, ints(0, 0, -2, 3, 0, -1, 1, -4), mode="reflect"),
    case("Pad", 13, IMAGES > 0, ints(0, 0, -2, 3, 0, -1, 1, -4)),
    case("Slice", 9, IMAGES, starts=[1, -4], ends=[100, -1], axes=[1, 3]),
    case("Slice", 13, IMAGES, ints(-100, 2**63 - 1), ints(-(2**63), -(2**63)), ints(1, 2), ints(-1, -3)),
    case("Softmax", 11, IMAGES),
    case("LogSoftmax", 11, IMAGES, axis=2),
    case("Hardmax", 11, IMAGES, axis=2),
    case("Split", 11, IMAGES, outputs=2, axis=-1, split=[5, 9]),
    case("Squeeze", 11, floats(1, 3, 1), axes=[-1]),
    case("Unsqueeze", 11, floats(2, 3), axes=[3, 0]),
    case("ReduceSum", 11, IMAGES, axes=[0, -1], keepdims=0),
    case("ReduceMean", 13, ints(-7, 2, 1)),
    case("TopK", 9, IMAGES, outputs=2, k=3),
    case("TopK", 11, floats(3, 5000), ints(40), outputs=2, largest=0),
    case("Div", 14, ints(7, -7, 7, -7, 6), ints(2, 2, -2, -2, -3)),
    case("Pow", 15, np.abs(IMAGES), np.float32(-1.5)),
    case("Pow", 15, floats(3), np.full((1, 1), 3, "f4")),
    case("Gather", 13, IMAGES, np.int64(-2), axis=2),
    case("GatherElements", 13, IMAGES, RNG.integers(-11, 11, (1, 4, 20, 3)), axis=2),
    case("GatherND", 13, IMAGES, RNG.integers(-6, 6, (2, 6, 5, 2)), batch_dims=2),
    case("ScatterElements", 18, IMAGES, RNG.integers(0, 3, (2, 4, 9, 1)), floats(2, 4, 9, 1), axis=2, reduction="add"),
    case("Upsample", 7, IMAGES, scales=[1.0, 1.0, 2.0, 1.5], mode="linear"),
    case("Resize", 10, IMAGES, np.array([1, 1, 2, 3], "f4")),
    case("Resize", 11, IMAGES, floats(0), floats(0), ints(2, 6, 7, 30), mode="cubic"),
    case("Resize", 13, floats(1, 1, 10, 20), None, np.array([1, 1, 0.7, 0.35], "f4"), mode="linear"),
    case("GroupNormalization", 21, IMAGES, floats(6), floats(6), num_groups=3),
    case("STFT", 17, floats(2, 90), np.int64(5), floats(20), np.int64(20)),
    case("LRN", 13, IMAGES, size=5, alpha=0.5),
    case("MaxPool", 12, IMAGES, outputs=2, kernel_shape=[3, 2], strides=[2, 3], pads=[1, 0, 2, 1]),
    case("MaxPool", 12, IMAGES, outputs=2, kernel_shape=[2, 2], storage_order=1),
    case("Conv", 11, IMAGES, floats(4, 3, 2, 4), floats(4), group=2, strides=[2, 3], auto_pad="SAME_LOWER"),
    case("ConvTranspose", 11, IMAGES, floats(6, 2, 3, 4), group=2, strides=[2, 3], output_shape=[22, 42]),
    case("ConvTranspose", 11, floats(2, 6, 20), floats(6, 4, 16), floats(4), strides=[8], pads=[4, 4]),
    case("GridSample", 16, IMAGES, 2 * floats(2, 5, 7, 2), mode="bilinear", padding_mode="reflection"),
    case("GridSample", 20, IMAGES, floats(2, 5, 7, 2), mode="cubic", align_corners=1),
    case("RoiAlign", 10, IMAGES, scattered_boxes(9), RNG.integers(0, 2, 9), output_height=2, output_width=3),
    case("RoiAlign", 16, IMAGES, scattered_boxes(9), RNG.integers(0, 2, 9), output_height=3, spatial_scale=0.8),
    case("NonMaxSuppression", 11, scattered_boxes(2, 200), floats(2, 3, 200), ints(20), *np.float32([[0.3], [0.1]])),
    recurrent(
        "RNN", 1, 1, activations=["LeakyRelu", "HardSigmoid"], activation_alpha=[0.2, 0.4], activation_beta=[0.3]
    ),
    recurrent("GRU", 3, 1),
    recurrent("GRU", 3, 1, linear_before_reset=1, clip=1.5),
    recurrent("LSTM", 4, 2),
    recurrent("LSTM", 4, 2, input_forget=1, clip=1.5),
]


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize("constants", [False, True], ids=["inputs", "constants"])
@pytest.mark.parametrize(("op_type", "opset", "inputs", "options"), UNCOMMON)
def test_it_agrees_with_onnx_runtime(op_type, opset, inputs, options, constants):
    model, fed = one_node(op_type, opset, inputs, constants=constants, **options)
    expected = onnxruntime.InferenceSession(model).run(None, fed)
    for actual, wanted in zip(aw.Model(model)(fed).values(), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=1e-4, strict=True)


@pytest.mark.usefixtures("device")
@pytest.mark.parametrize("depth", [256, 257, 5000, 2**15])
def test_products_of_integers_are_exact(depth):
    """Their sums are far beyond what a float holds."""
    a, b = RNG.integers(250, 256, (7, depth), "u1"), RNG.integers(-128, -124, (depth, 9), "i1")
    product = run("MatMulInteger", 10, a, b, np.uint8(0), np.int8(127))
    np.testing.assert_array_equal(product, a.astype("i8") @ (b.astype("i8") - 127))


@pytest.mark.usefixtures("device")
def test_convolutions_of_integers_are_exact():
    x, weights = RNG.integers(200, 256, (1, 64, 18, 18), "u1"), RNG.integers(200, 256, (64, 64, 3, 3), "u1")
    windows = np.lib.stride_tricks.sliding_window_view(x.astype("i8"), (3, 3), (2, 3))
    np.testing.assert_array_equal(run("ConvInteger", 10, x, weights), np.einsum("nchwij,ocij->nohw", windows, weights))


MANY = 40_000


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize(
    ("op_type", "inputs", "attributes", "dtype", "mean", "deviation"),
    [
        ("RandomNormal", [], {"shape": [MANY], "mean": 3.0, "scale": 2.0}, "f4", 3, 2),
        ("RandomNormalLike", [np.zeros(MANY, "f2")], {}, "f2", 0, 1),
        ("RandomUniform", [], {"shape": [MANY], "dtype": 11, "low": -1.0, "high": 5.0}, "f8", 2, 3**0.5),
        ("RandomUniformLike", [np.zeros(MANY, "i4")], {"dtype": 1}, "f4", 0.5, 12**-0.5),
        ("Bernoulli", [np.full(MANY, 0.2, "f4")], {"dtype": 9}, "?", 0.2, 0.4),
        ("Multinomial", [np.log(np.float32([[1, 2, 7]]))], {"sample_size": MANY}, "i4", 1.6, 0.44**0.5),
    ],
)
def test_random_numbers(op_type, inputs, attributes, dtype, mean, deviation):
    source, fed = one_node(op_type, 22, inputs, seed=5.0, **attributes)
    model = aw.Model(source)
    draws = [np.asarray(model(fed)["y0"]) for _ in range(4)]
    assert len({x.tobytes() for x in draws}) == len(draws)
    assert (draws[0].dtype, draws[0].size) == (dtype, MANY)
    np.testing.assert_array_equal(aw.Model(source)(fed)["y0"], draws[0])
    sample = draws[0].astype(float)
    np.testing.assert_allclose([sample.mean(), sample.std()], [mean, deviation], atol=0.02 * deviation)

    unseeded, _ = one_node(op_type, 22, inputs, **attributes)
    assert not np.array_equal(aw.Model(unseeded)(fed)["y0"], aw.Model(unseeded)(fed)["y0"])


@pytest.mark.usefixtures("device")
@pytest.mark.parametrize("calls_before", [0, 3], ids=["at first", "in a replay"])
@pytest.mark.parametrize(
    ("op_type", "inputs", "place"),
    [
        ("Gather", [floats(5, 3), ints(1, 4)], 1),
        ("GatherElements", [floats(5, 2), ints([1, 4])], 1),
        ("GatherND", [floats(5, 3), ints([1, 2])], 1),
        ("ScatterElements", [floats(5, 2), ints([1, 4]), floats(1, 2)], 1),
        ("ScatterND", [floats(5, 3), ints([1], [2]), floats(2, 3)], 1),
        ("TensorScatter", [floats(2, 5, 3), floats(2, 2, 3), ints(0, 3)], 2),
    ],
)
def test_a_bad_index_is_an_error(op_type, inputs, place, calls_before):
    source, fed = one_node(op_type, 24, inputs)
    model = aw.Model(source)
    for _ in range(calls_before):
        model(fed)
    for bad in (5, -6, 2**32 + 1):
        with pytest.raises((IndexError, ValueError), match="out of bounds|outside"):
            model(fed | {f"x{place}": np.full_like(inputs[place], bad)})
    np.testing.assert_array_equal(model(fed)["y0"], run(op_type, 24, *inputs))


@pytest.mark.usefixtures("cpu")
def test_a_grid_of_any_numbers_stays_inside_the_image():
    grid = np.float32([np.inf, -np.inf, 1e30, np.nan]).repeat(2).reshape(1, 1, 4, 2)
    image = np.float32([[[[1, 2], [3, 4]]]])
    np.testing.assert_array_equal(run("GridSample", 20, image, grid).ravel(), [0, 0, 0, 0])
    np.testing.assert_array_equal(run("GridSample", 20, image, grid, padding_mode="border").ravel(), [4, 1, 4, np.nan])


def refusal(message, op_type, opset, *inputs, **options):
    return pytest.param(message, op_type, opset, inputs, options, id=f"{op_type}: {message}")


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize(
    ("message", "op_type", "opset", "inputs", "options"),
    [
        refusal("axis 4294967296 is out of bounds", "Softmax", 13, IMAGES, axis=2**32),
        refusal("axis 1 is repeated", "ReduceSum", 13, IMAGES, ints(1, -3)),
        refusal("parts have 5 elements", "Split", 13, floats(6), ints(2, 3), outputs=2),
        refusal("expected 1 ends", "Slice", 13, IMAGES, ints(0), ints(1, 2)),
        refusal("expected 8 pads", "Pad", 13, IMAGES, ints(1, 1)),
        refusal("more than all 3 elements", "Pad", 13, floats(3), ints(-4, 0)),
        refusal("mode 'mirror'", "Pad", 13, floats(3), ints(1, 1), mode="mirror"),
        refusal("expected k from 0 to 14", "TopK", 11, IMAGES, ints(15), outputs=2),
        refusal("expected strides from 1", "MaxPool", 12, IMAGES, kernel_shape=[2, 2], strides=[0, 1]),
        refusal("expected 4 pads", "Conv", 11, IMAGES, floats(1, 6, 3, 3), pads=[1, 1]),
        refusal("scale nan", "Resize", 13, floats(3), None, np.float32([np.nan])),
        refusal("no range", "Range", 11, *np.float32([0, 1, 0])),
        refusal("expected integers", "GatherND", 13, floats(2), np.array([[True]])),
        refusal("expected R of the shape", "GRU", 14, floats(2, 1, 3), floats(1, 12, 3), floats(1, 8, 4)),
        refusal("more than 32768 terms", "MatMulInteger", 10, np.ones((1, 40000), "u1"), np.ones((40000, 1), "u1")),
        refusal("more than 1024 points", "RoiAlign", 16, IMAGES, np.float32([[0, 0, 1e9, 1e9]]), ints(0)),
        refusal("before opset 7", "Add", 6, floats(2, 3), floats(2), broadcast=1, axis=0),
    ],
)
def test_bad_input_is_named(message, op_type, opset, inputs, options):
    with pytest.raises(ValueError, match=message):
        run(op_type, opset, *inputs, **options)
