"""How a model runs: its calls, shapes, control flow, graphs and precisions."""

import concurrent.futures
import re
import signal

import numpy as np
import onnx
import pytest
from made_up_models import build, check, kinds, load, noise, perceptron, reference

import anywarp as aw

pytestmark = pytest.mark.usefixtures("device")


def profile_of(work):
    with aw.Profiler() as profiler:
        results = work()
    del results
    return profiler.report()


def test_it_describes_itself():
    model = load(perceptron())
    assert [(port.name, port.dtype, port.shape) for port in model.inputs] == [("x", np.float32, ("batch", 32))]
    assert [port.name for port in model.outputs] == ["y"]
    assert [(layer.name, layer.kind) for layer in model.layers] == [("a", "Gemm+Relu"), ("p", "MatMul+Add")]
    assert {"Constant", "Conv", "If", "Loop"} <= set(aw.Model.operators())


def test_outputs_are_of_the_inputs_kind():
    model, x = load(perceptron()), noise(3, 32)
    expected = reference(perceptron(), {"x": x})["y"]
    strided = aw.asarray(np.repeat(x, 2, 1))[:, ::2]
    for given, kind in (x, np.ndarray), (x.tolist(), np.ndarray), (aw.asarray(x), aw.Array), (strided, aw.Array):
        y = model(x=given)["y"]
        assert isinstance(y, kind) and np.allclose(y, expected, atol=1e-4)


def test_outputs_are_the_callers_own():
    """These are an input, a view of one, a constant, a shape, and one result under two names."""
    model = load(
        build(
            """(float[n] x) => (float[] same, float[] part, float[] w2, int64[] shape, float[] y, float[] again) {
                same = Identity(x)  part = Slice(x, one, two)  w2 = Identity(w)  shape = Shape(x)
                y = Neg(x)  again = Identity(y)
            }""",
            one=[1], two=[2], w=np.ones(100, "f4"),
        )
    )  # fmt: skip
    inputs = [aw.full(3, step, "f4") for step in range(4)]
    held = []
    for x in inputs:
        outputs = model(x=x)
        held.append(outputs.pop("y"))
        assert (outputs["w2"] == 1).all() and outputs["shape"].tolist() == [3]
        for output in outputs.values():
            output[...] = 77
    assert [y.tolist() for y in held] == [[-step] * 3 for step in range(4)]
    assert [x.tolist() for x in inputs] == [[step] * 3 for step in range(4)]


@pytest.mark.parametrize(
    "inputs, error, message",
    [
        ({}, ValueError, "the input 'x' is missing. The model's inputs are: x: float32 (batch, 32)"),
        ({"z": noise(1, 32)}, ValueError, "the model has no input 'z'. Its inputs are: x: float32 (batch, 32)"),
        ({"x": noise(1, 32), "z": noise(1)}, ValueError, "no input 'z'"),
        ({"x": np.ones((1, 32), "i4")}, TypeError, "expected the input x: float32 (batch, 32), but got int32 (1, 32)"),
        ({"x": noise(1, 31)}, ValueError, "expected the input x: float32 (batch, 32), but got float32 (1, 31)"),
        ({"x": noise(32)}, ValueError, "but got float32 (32)"),
        (noise(1, 32), TypeError, "takes its inputs by name"),
        ({0: noise(1, 32)}, TypeError, "takes its inputs by name"),
        ({"x": None}, TypeError, "the input 'x': expected booleans, integers, floats"),
    ],
)
def test_a_wrong_input_says_what_was_expected(inputs, error, message):
    with pytest.raises(error, match=re.escape(message)):
        load(perceptron())(inputs)


def test_inputs_by_position_are_told_their_names():
    with pytest.raises(TypeError, match=r"by name.*x: float32"):
        load(perceptron())(None, {"x": noise(1, 32)})


def test_lists_are_not_rounded_to_integers_or_booleans():
    model = load(build("(int64[n] i, bool[n] keep) => (int64[] y) { y = Where(keep, i, zero) }", zero=0))
    assert model(i=[2.0, 2**40], keep=[0, 1.0])["y"].tolist() == [0, 2**40]
    for name, wrong in ("i", [1.7]), ("keep", [0.3]), ("keep", [2]):
        with pytest.raises(TypeError, match=f"the input '{name}': expected numbers that .* holds exactly"):
            model({"i": [1], "keep": [True], name: wrong})


def test_a_failing_node_is_named_and_the_model_stays_usable():
    model = load(build("(float[n] a, float[m] b) => (float[] y) { total = Add(a, b)  y = Neg(total) }"))
    with pytest.raises(ValueError, match=r"node 'total' \(Add\)"):
        model(a=noise(2), b=noise(3))
    assert model(a=[1.0], b=[2.0])["y"].tolist() == [-3]


def test_a_bad_index_is_reported_by_a_replay_too():
    model = load(build("(int64[n] i) => (float[] y) { y = Gather(w, i) }", w=noise(100, 4)))
    with pytest.raises(IndexError, match="out of bounds"):
        model(i=[100])
    for _ in range(3):
        model(i=[5])
    with pytest.raises((IndexError, ValueError), match="100"):
        model(i=[100])


def test_arithmetic_on_shapes_launches_nothing():
    model = build(
        """(float[a, b, c] x) => (float[] y) {
            shape = Shape(x)  b = Gather(shape, one)  b1 = Unsqueeze(b, first)  c1 = Slice(shape, last, end)
            wide = Cast<to = 1>(c1)  scaled = Mul(wide, half)  whole = Floor(scaled)  halved = Cast<to = 7>(whole)
            size = ReduceProd(shape)  per = Mul(b1, halved)  rest = Div(size, per)  odd = Mod(rest, size)
            asked = Concat<axis = 0>(odd, b1, last)  count = Shape(asked)
            ones = ConstantOfShape<value = int64[1] {1}>(count)  minus = Neg(ones)  is_open = Equal(asked, minus)
            all = Expand(halved, count)  extents = Where(is_open, all, asked)  y = Reshape(x, extents)
        }""",
        one=1, first=[0], last=[-1], end=[99], half=0.5,
    )  # fmt: skip
    loaded = check(model, {"x": noise(2, 3, 4)}, {"x": noise(5, 1, 6)})
    x = aw.asarray(noise(3, 2, 8))
    assert [op.name.split()[0] for op in profile_of(lambda: loaded(x=x)).ops] == ["copy"]  # That of the output.


@pytest.mark.parametrize("dtype", ["i4", "i8", "f4"])
def test_the_host_computes_what_the_device_does(dtype):
    """The operands are inputs in one model, and constants in the other."""
    calls = [f"{name}(a, b)" for name in ("Add", "Sub", "Mul", "Div", "Min", "Max", "Equal", "Less", "GreaterOrEqual")]
    calls += ["Neg(a)", "Mod<fmod = 1>(a, b)", "Cast<to = 3>(a)", "Cast<to = 9>(a)", "Cast<to = 10>(a)"]
    calls += ["Where(y7, a, b)", "Transpose(y0)", "Concat<axis = -1>(a, a)"]
    calls += ["Floor(y3)", "Ceil(y3)", "Cast<to = 7>(y3)", "Reciprocal(b)"] if dtype == "f4" else ["Mod(a, b)"]
    body = " ".join(f"y{number} = {call}" for number, call in enumerate(calls))
    model = build(f"(float[] a, float[] b) => ({', '.join(f'y{n}' for n in range(len(calls)))}) {{ {body} }}")
    operands = {"a": np.array([7, -7, 0, 3, -100], dtype), "b": np.array([[3], [-2]], dtype)}
    for port in model.graph.input:
        port.type.tensor_type.elem_type = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    on_device = load(model)(operands)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, name) for name, x in operands.items())
    for (name, x), call in zip(load(model)().items(), calls):
        assert x.dtype == on_device[name].dtype and np.allclose(x, on_device[name], rtol=1e-6, atol=0), call


def test_shapes_may_depend_on_data():
    model = build(
        """(float[n] x, int64 count) => (int64[] where, float[] first) {
            positive = Greater(x, zero)  where = NonZero(positive)  end = Unsqueeze(count, axes)
            first = Slice(x, axes, end)
        }""",
        zero=0.0, axes=[0],
    )  # fmt: skip
    check(model, *({"x": noise(9, seed=count), "count": np.array(count)} for count in (2, 7, 0)))


def test_shapes_that_the_device_computes_from_shapes_are_replayed():
    model = build(
        """(float[n] x) => (float[] y) {
            shape = Shape(x)  length = Squeeze(shape)  all = Range(zero, length, one)  last = ReduceMax(all)
            y = Slice(x, first, last)
        }""",
        zero=0, one=1, first=[0],
    )  # fmt: skip
    check(model, {"x": noise(100)}, {"x": noise(100, seed=1)}, {"x": noise(70)})


def test_if_reads_the_names_around_it():
    model = build(
        """(float[n] x, bool flag) => (float[] y) {
            twice = Add(x, x)
            y = If(flag) <
                then_branch = a () => (float[] t) {
                    size = Size(x)  is_long = Greater(size, three)
                    t = If(is_long) <then_branch = b () => (float[] u) { u = Mul(twice, w) },
                                     else_branch = c () => (float[] v) { v = Identity(twice) }>
                },
                else_branch = d () => (float[] e) { e = Neg(x) }>
        }""",
        three=3, w=1.5,
    )  # fmt: skip
    check(model, *({"x": noise(n), "flag": np.array(flag)} for n in (2, 5) for flag in (True, False)))


def test_a_branch_that_is_not_taken_may_be_invalid():
    model = build(
        """(float[n] x) => (float[] y) {
            size = Size(x)  is_empty = Equal(size, zero)
            y = If(is_empty) <then_branch = a () => (float[] t) { t = Reshape(w, shape) },
                              else_branch = b () => (float[] e) { e = Neg(x) }>
        }""",
        zero=0, w=noise(5), shape=[2, 2],
    )  # fmt: skip
    check(model, {"x": noise(3)})


LOOP = """(float[2] x, int64 rounds) => (float[] last, float[] each) {
    last, each = Loop(rounds, yes, x) <body = round (int64 i, bool go, float[2] sum) =>
        (bool on, float[2] next, float[2] seen) {
        step = Cast<to = 1>(i)  more = Add(sum, step)  next = Add(more, x)  seen = Identity(sum)
        top = ReduceMax<keepdims = 0>(next)  on = Less(top, limit)
    }>
}"""


@pytest.mark.parametrize("rounds, ran", [(0, 0), (3, 3), (100, 6)])
def test_a_loop_ends_by_its_count_or_its_condition(rounds, ran):
    model = load(build(LOOP, yes=True, limit=20.0))
    sums = np.float32([[(i + 1) * x + i * (i - 1) / 2 for x in (1, 0)] for i in range(ran + 1)])
    for _ in range(3):
        outputs = model(x=[1, 0], rounds=rounds)
        assert np.array_equal(outputs["last"], sums[-1]) and np.array_equal(outputs["each"], sums[:-1])


def test_a_signal_ends_a_loop():
    def interrupt(*_):
        raise TimeoutError

    model = load(build(LOOP, yes=True, limit=np.float32("inf")))
    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(TimeoutError):
            model(x=[0, 0], rounds=1 << 60)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert model(x=[0, 0], rounds=3)["last"].tolist() == [3, 3]


def test_scan_has_axes_and_directions():
    model = load(
        build("""(float[2] start, float[2, n] x) => (float[] total, float[] sums) {
            total, sums = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
                scan_output_axes = [-1], scan_output_directions = [1],
                body = step (float[2] sum, float[2] item) => (float[2] next, float[2] out) {
                    next = Add(sum, item)  out = Identity(next)
                }>
        }""")
    )
    x = np.float32([[1, 2, 3], [4, 5, 6]])
    for _ in range(3):
        outputs = model(start=[0, 100], x=x)
        assert outputs["total"].tolist() == [6, 115] and outputs["sums"].tolist() == [[6, 5, 3], [115, 111, 106]]


def test_constants_are_folded_and_dead_and_equal_nodes_dropped():
    model = build(
        """(float[3, 70] x) => (float[] y) {
            t = Transpose(w)  e = Exp(t)  a = Mul(x, e)  b = Mul(x, e)  dead = Sin(x)  y = Add(a, b)
        }""",
        w=noise(70, 3),
    )
    assert kinds(check(model, {"x": noise(3, 70)})) == ["Mul", "Add"]


def test_random_nodes_differ_between_runs():
    body = "a = RandomNormalLike(x)  b = RandomNormalLike(x)  y = Sub(a, b)"
    model = load(build(f"(float[50] x) => (float[] y) {{ {body} }}"))
    draws = [model(x=noise(50))["y"] for _ in range(4)]
    assert all(draw.any() for draw in draws) and len({draw.tobytes() for draw in draws}) == 4


def test_the_graphs_that_it_keeps_are_bounded(device):
    model = load(perceptron(), graphs=2)

    def bytes_after(batches):
        for batch in batches:
            for _ in range(2):
                model(x=noise(batch, 32))
        aw.synchronize()
        return device.bytes_in_use

    assert bytes_after([63, 64]) >= bytes_after(range(50, 63))


def test_tied_embeddings_are_kept_once_on_a_gpu(device):
    table = noise(2000, 64)
    model = build("(int64[n] i) => (float[] y) { x = Gather(w, i)  t = Transpose(w)  y = MatMul(x, t) }", w=table)
    before = device.bytes_in_use
    loaded = load(model)
    assert device.bytes_in_use - before < (2.2 if device.info.api == "cpu" else 1.1) * table.nbytes
    assert np.allclose(loaded(i=[3, 1999])["y"], table[[3, 1999]] @ table.T, atol=1e-4)


def test_threads_share_a_model(device):
    model = load(perceptron())
    inputs = [noise(2 + seed % 2, 32, seed=seed) for seed in range(4)]
    expected = [reference(perceptron(), {"x": x})["y"] for x in inputs]

    def run(number):
        with aw.Stream(device) if number < 3 else device:
            return all(np.allclose(model(x=inputs[number])["y"], expected[number], atol=1e-4) for _ in range(20))

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, [0, 1, 2, 3, 3, 3]))


def test_it_runs_within_jit():
    model = load(build("(float[4] x) => (float[] y) { y = Mul(x, w) }", w=np.float32([1, 2, 3, 4])))
    twice = aw.jit(lambda x: model(x=model(x=x)["y"])["y"])
    for value in 1, 2:
        assert twice(aw.full(4, value, "f4")).tolist() == [value, 4 * value, 9 * value, 16 * value]
    assert model(x=[1, 1, 1, 1])["y"].tolist() == [1, 2, 3, 4]


def test_a_profile_has_the_names_of_the_layers():
    model = load(build("(float[n, 32] x) => (float[] y) { dense = MatMul(x, w)  y = Softmax(dense) }", w=noise(32, 64)))
    x = aw.asarray(noise(70, 32))
    for _ in range(3):
        model(x=x)
    ops = profile_of(lambda: model(x=x)).summary()
    assert {op.name.split(": ")[0] for op in ops} == {"dense", "y"}
    assert sum(op.flops for op in ops if op.name.startswith("dense")) == 2 * 70 * 32 * 64


@pytest.mark.parametrize("precision, tolerance", [("f16", 3e-3), ("bf16", 3e-2), ("fp8", 0.1), ("int8", 2e-2)])
def test_a_precision_keeps_the_types_of_inputs_and_outputs(precision, tolerance):
    inputs = {"x": noise(5, 32)}
    narrow = check(perceptron(), inputs, precision=precision, tolerance=tolerance)
    assert np.abs(narrow(inputs)["y"] - reference(perceptron(), inputs)["y"]).max() > tolerance / 100


@pytest.mark.parametrize("precision", ["f16", "bf16"])
def test_the_lowest_float_gives_no_nans_in_a_narrower_precision(precision):
    model = build(
        """(float[n, 16] x, float[n, 8] keep) => (float[] y) {
            scores = MatMul(x, w)  hide = Sub(one, keep)  mask = Mul(hide, lowest)  sum = Add(scores, mask)
            y = Softmax(sum)
        }""",
        w=noise(16, 8, scale=0.3), one=1.0, lowest=float(np.finfo("f4").min),
    )  # fmt: skip
    keep = np.float32([[1] * 8, [1, 0] * 4, [0] * 8])
    check(model, {"x": noise(3, 16), "keep": keep}, precision=precision, tolerance=2e-2)


@pytest.mark.parametrize("precision", ["f16", "bf16", "int8"])
@pytest.mark.parametrize(
    "body",
    [
        "q = Mul(x, x)  v = ReduceMean(q, last)  s = Sqrt(v)  y = Div(x, s)",
        "q = Pow(x, two)  v = ReduceSum(q, last)  s = Sqrt(v)  n = Div(x, s)  y = MatMul(n, unit)",
        "a = Abs(x)  s = ReduceSum(a, last)  y = Div(s, count)",
        "a = Abs(x)  s = CumSum(a, axis)  y = Sub(s, x)",
        "a = Div(x, hundred)  e = Exp(a)  s = Add(e, two)  y = Log(s)",
        "r = Relu(x)  s = Add(r, tiny)  y = Div(r, s)",
        "z = Sub(x, x)  l = ReduceL2(z, last)  n = Clip(l, tiny)  y = Div(z, n)",
        "y = Mul(x, count)",
        "y = BatchNormalization(x, ones, ones, ones, variance)",
    ],
)
def test_what_16_bits_cannot_hold_stays_in_float(body, precision):
    model = build(
        f"(float[n, 64] i) => (float[] y) {{ x = MatMul(i, large)  {body} }}",
        large=np.eye(64, dtype="f4") * 2048, unit=np.eye(64, dtype="f4"), last=[-1], axis=1, two=2.0, hundred=100.0,
        count=1e6, tiny=1e-12, ones=np.ones(64, "f4"), variance=np.full(64, 4e6, "f4"),
    )  # fmt: skip
    check(model, {"i": np.sign(noise(3, 64))}, precision=precision, tolerance=5e-2)


def test_floats_are_narrowed_again_by_the_next_product_and_outputs_keep_their_type():
    model = build(
        "(float16[n, 8] i) => (float16[] e, float16[] y) { x = MatMul(i, w)  e = Exp(x)  y = MatMul(e, w) }",
        w=np.eye(8, dtype="f2"),
    )
    outputs = check(model, {"i": noise(4, 8, dtype="f2")}, precision="bf16", tolerance=2e-2)(i=np.ones((1, 8), "f2"))
    assert (outputs["e"] == np.float16(np.e)).all() and (outputs["y"] == np.array(np.e, aw.bfloat16)).all()


def test_coordinates_keep_their_precision():
    model = build(
        "(float[1, 1, 1, 600] x, float[1, 1, n, 2] grid) => (float[] y) { c = Conv(x, k)  y = GridSample(c, grid) }",
        k=np.ones((1, 1, 1, 1), "f4"),
    )
    grid = np.float32([[[[place, 0] for place in (0.613, 0.7771, 0.9003)]]])
    check(model, {"x": noise(1, 1, 1, 600), "grid": grid}, precision="bf16", tolerance=1e-2)


def test_angles_of_positions_keep_their_precision():
    model = build(
        """(int64[n, 1] positions) => (float[] y) { p = Cast<to = 1>(positions)  a = MatMul(p, f)  y = Sin(a) }""",
        f=np.float32([[1, 0.1, 0.01]]),
    )
    check(model, {"positions": np.int64([[1], [3001]])}, precision="bf16", tolerance=1e-3)


def test_an_unknown_precision_is_refused():
    with pytest.raises(ValueError, match="own, f16, bf16, fp8, int8"):
        load(perceptron(), precision="f17")
