"""Each fused layer is found in its exported forms, gives their results, and leaves near misses as they are."""

import numpy as np
import pytest
from made_up_models import build, check, kinds, load, noise, reference

pytestmark = pytest.mark.usefixtures("device")

LOWEST = float(np.finfo("f4").min)
NORM = {"g": noise(8, seed=1), "b": noise(8, seed=2), "m": noise(8, seed=3), "v": 0.5 + noise(8, seed=4) ** 2}
IMAGE = "(float[n, 8, h, w] x, float[] r) => (float[] y)"


@pytest.mark.parametrize(
    "body, kind",
    [
        ("c = Conv<pads = [1, 1, 1, 1]>(x, k, b)  y = Relu(c)", "Conv+Relu"),
        ("c = Conv<pads = [1, 1, 1, 1]>(x, k)  n = BatchNormalization(c, g, b, m, v)  s = Add(r, n)  y = Relu(s)",
         "Conv+BatchNormalization+Add+Relu"),
        ("c = Conv<strides = [2, 1]>(x, k, b)  s = Mul(c, column)  t = Add(column, s)  y = Clip(t, zero, one)",
         "Conv+Mul+Add+Clip"),
        ('c = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(x, k)  s = Sigmoid(c)  y = Mul(c, s)', "Conv+Swish"),
    ],
)  # fmt: skip
def test_a_convolution_takes_what_follows_it(body, kind):
    model = build(f"{IMAGE} {{ {body} }}", k=noise(8, 8, 3, 3), column=noise(8, 1, 1), zero=0.0, one=1.0, **NORM)
    calls = [{"x": noise(2, 8, side, 6), "r": noise(2, 8, side, 6, seed=1)} for side in (5, 6)]
    assert kinds(check(model, *calls)) == [kind]


@pytest.mark.parametrize(
    "attributes, fused",
    [
        ("strides = [2, 2], pads = [1, 0, 1, 2], output_padding = [1, 0]", True),
        ("strides = [1, 3], dilations = [2, 1]", True),
        ('strides = [2, 2], auto_pad = "SAME_UPPER"', False),
    ],
)
def test_a_transposed_convolution_takes_what_follows_it(attributes, fused):
    body = f"c = ConvTranspose<{attributes}>(x, k, b)  n = BatchNormalization(c, g, b, m, v)  y = Relu(n)"
    model = build(f"(float[n, 4, h, w] x) => (float[] y) {{ {body} }}", k=noise(4, 8, 3, 3), **NORM)
    parts = ["ConvTranspose", "BatchNormalization", "Relu"]
    assert kinds(check(model, {"x": noise(2, 4, 3, 5)})) == (["+".join(parts)] if fused else parts)


def test_a_transposed_convolution_in_groups_scales_each_channel():
    x, k, column = noise(1, 4, 5), noise(4, 3, 1), noise(6, 1)
    text = "(float[1, 4, 5] x) => (float[] y) { c = ConvTranspose<group = 2>(x, k)  y = Mul(c, column) }"
    model = load(build(text, k=k, column=column))
    expected = np.einsum("gcw,gco->gow", x.reshape(2, 2, 5), k.reshape(2, 2, 3)).reshape(1, 6, 5) * column
    assert kinds(model) == ["ConvTranspose+Mul"] and np.allclose(model(x=x)["y"], expected, atol=1e-5)


def test_a_residual_may_be_smaller_or_larger_than_the_convolution():
    model = build(f"{IMAGE} {{ c = Conv(x, k)  s = Add(c, r)  y = Relu(s) }}", k=noise(8, 8, 1, 1))
    small, large = noise(2, 8, 1, 1), noise(2, 8, 3, 4)
    assert kinds(check(model, {"x": large, "r": small}, {"x": small, "r": large})) == ["Conv+Add+Relu"]


def test_a_result_that_is_read_twice_is_not_fused_away():
    model = build(
        """(float[1, 8, 4, 4] x) => (float[] c, float[] y, float[] z) {
            c = Conv(x, k)  y = Relu(c)  d = Conv(y, k)  e = Conv(c, k)  s = Add(d, e)  z = Mul(s, row)
        }""",
        k=noise(8, 8, 1, 1), row=noise(4),
    )  # fmt: skip
    assert kinds(check(model, {"x": noise(1, 8, 4, 4)})) == ["Conv", "Relu", "Conv", "Conv+Add", "Mul"]


NUMBERS = {"half": 0.5, "one": 1.0, "two": 2.0, "three": 3.0, "root": 2**0.5, "inverse": 0.5**0.5, "a": 0.044715,
           "c": (2 / np.pi) ** 0.5, "tiny": 1e-5}  # fmt: skip


@pytest.mark.parametrize(
    "body, kind",
    [
        ("d = Div(p, root)  e = Erf(d)  s = Add(e, one)  t = Mul(p, s)  y = Mul(t, half)", "Gelu"),
        ("d = Mul(inverse, p)  e = Erf(d)  s = Add(one, e)  t = Mul(half, s)  y = Mul(p, t)", "Gelu"),
        ("h = Mul(p, half)  q = Pow(p, three)  r = Mul(q, a)  s = Add(p, r)  u = Mul(s, c)  t = Tanh(u)"
         "  o = Add(t, one)  y = Mul(h, o)", "Gelu"),
        ("h = Mul(p, half)  u = Mul(p, c)  q = Mul(p, a)  r = Mul(q, p)  s = Add(r, one)  v = Mul(u, s)  t = Tanh(v)"
         "  o = Add(t, one)  y = Mul(h, o)", "Gelu"),
        ("s = Softplus(p)  t = Tanh(s)  y = Mul(t, p)", "Mish"),
        ("s = HardSigmoid<alpha = 0.16666667>(p)  y = Mul(p, s)", "HardSwish"),
        ("s = HardSigmoid(p)  y = Mul(p, s)", None),
        ("d = Div(p, two)  e = Erf(d)  s = Add(e, one)  t = Mul(p, s)  y = Mul(t, half)", None),
        ("d = Div(p, root)  e = Erf(d)  s = Add(e, one)  t = Mul(p, s)  y = Mul(t, three)", None),
    ],
)  # fmt: skip
def test_a_product_takes_its_activation(body, kind):
    text = f"(float[2, 3, 16] x) => (float[] y) {{ m = MatMul(x, w)  p = Add(bias, m)  {body} }}"
    found = kinds(check(build(text, w=noise(16, 8, scale=0.4), bias=noise(8), **NUMBERS), {"x": noise(2, 3, 16)}))
    assert found == [f"MatMul+Add+{kind}"] if kind else found[0] == "MatMul+Add"


def test_an_activation_passes_a_reshape():
    text = "(float[6, 16] x) => (float[] y) { m = Gemm(x, w, b)  r = Reshape(m, shape)  y = Tanh(r) }"
    model = build(text, w=noise(16, 8), b=noise(1, 8), shape=[2, 3, 8])
    assert kinds(check(model, {"x": noise(6, 16)})) == ["Gemm+Tanh", "Reshape"]


def test_projections_of_one_input_are_one_product():
    model = build(
        """(float[2, 3, 16] x) => (float[] q, float[] k, float[] v) {
            a = MatMul(x, wq)  k = MatMul(x, wk)  c = MatMul(x, wv)  q = Add(a, bq)  v = Add(bv, c)
        }""",
        wq=noise(16, 8), wk=noise(16, 3), wv=noise(16, 5), bq=noise(8), bv=noise(5),
    )  # fmt: skip
    assert kinds(check(model, {"x": noise(2, 3, 16)})) == ["3 x MatMul+Add"]


LAYER_NORM = """mean = ReduceMean(x, axes)  d = Sub(x, mean)  q = Pow(d, two)  variance = ReduceMean(q, axes)
    e = Add(variance, tiny)  s = Sqrt(e)  n = Div(d, s)  w = Mul(n, g)  y = Add(w, b)"""
RMS_NORM = """q = Mul(x, x)  mean = ReduceMean(q, axes)  e = Add(mean, tiny)  s = Sqrt(e)  r = Div(one, s)
    n = Mul(x, r)  y = Mul(g, n)"""


@pytest.mark.parametrize("axes", [[-1], [2], [1, 2], [1]], ids=str)
@pytest.mark.parametrize("body, kind", [(LAYER_NORM, "LayerNorm"), (RMS_NORM, "RMSNorm")], ids=["layer", "rms"])
def test_norms(body, kind, axes):
    model = build(f"(float[2, 3, n] x) => (float[] y) {{ {body} }}", axes=axes, **NORM, **NUMBERS)
    assert kinds(check(model, {"x": noise(2, 3, 8)})) == [kind]


@pytest.mark.parametrize("scale", [1, 2])
def test_group_norms(scale):
    """It is one only if the groups divide the channels, the shape comes back, and they have no scale of their own."""
    model = build(
        """(float[n, c, w] x, float[] like) => (float[] y) {
            a = Reshape(x, grouped)  n = InstanceNormalization(a, scales, zeros)  s = Shape(like)  y = Reshape(n, s)
        }""",
        grouped=[0, 2, -1], scales=np.full(2, scale, "f4"), zeros=np.zeros(2, "f4"),
    )  # fmt: skip
    x, odd = noise(2, 4, 6), noise(2, 3, 6)
    loaded = check(model, {"x": x, "like": x}, {"x": odd, "like": odd}, {"x": x, "like": noise(8, 6)})
    assert ("GroupNorm" in kinds(loaded)) == (scale == 1)


def test_a_norm_in_halves_takes_numbers_whose_squares_overflow():
    text = f"(float[2, 8] i) => (float[] y) {{ x = MatMul(i, large)  {LAYER_NORM} }}"
    model = build(text, large=noise(8, 8, scale=1000), axes=[-1], **NORM, **NUMBERS)
    check(model, {"i": noise(2, 8)}, precision="f16", tolerance=5e-3)


HEADS = "(float[b, h, l, 16] q, float[c, g, s, 16] k, float[c, g, s, 16] v, bool[] keep) => (float[] y)"
TRANSPOSED = "t = Transpose<perm = [0, 1, 3, 2]>(k)"
ATTENTIONS = {
    "eager": f"""{TRANSPOSED}  p = MatMul(q, t)  d = Div(p, four)  mask = Where(keep, zero, lowest)  a = Add(d, mask)
        w = Softmax<axis = 3>(a)  y = MatMul(w, v)""",
    "gpt2": f"""{TRANSPOSED}  p = MatMul(q, t)  d = Div(p, four)  a = Where(keep, d, lowest)  w = Softmax(a)
        f = Cast<to = 1>(w)  y = MatMul(f, v)""",
    "script": f"""shape = Shape(q)  last = Slice(shape, minus, end)  depth = Cast<to = 1>(last)  root = Sqrt(depth)
        scale = Div(one, root)  each = Sqrt(scale)  {TRANSPOSED}  left = Mul(q, each)  right = Mul(t, each)
        p = MatMul(left, right)  mask = Where(keep, zero, never)  a = Add(p, mask)  w = Softmax(a)  nan = IsNaN(w)
        safe = Where(nan, zero, w)  y = MatMul(safe, v)""",
    "dynamo": """front = Shape<end = 2>(k)  rows = Shape<start = 2, end = 3>(k)  depth = Shape<start = 3>(k)
        three = Concat<axis = 0>(minus, rows, depth)  flat = Reshape(k, three)
        swapped = Transpose<perm = [0, 2, 1]>(flat)
        whole = Concat<axis = 0>(front, depth, rows)  t = Reshape(swapped, whole)  left = Mul(q, half)
        right = Mul(t, half)  p = MatMul(left, right)  mask = Where(keep, zero, lowest)  a = Add(p, mask)
        w = Softmax(a)  nan = IsNaN(w)  safe = Where(nan, zero, w)  y = MatMul(safe, v)""",
}
MASKING = {"four": 4.0, "zero": 0.0, "one": 1.0, "half": 0.5, "lowest": LOWEST, "never": -np.inf, "minus": [-1],
           "end": [9]}  # fmt: skip


def heads(key_heads=2):
    """The mask hides all keys from the first query, and some from the others."""
    keys = {name: noise(2, key_heads, 7, 16, seed=ord(name)) for name in "kv"}
    return {"q": noise(2, 2, 5, 16), **keys, "keep": np.tri(5, 7, -1, bool)}


@pytest.mark.parametrize("precision, tolerance", [(None, 2e-5), ("f16", 5e-3)])
@pytest.mark.parametrize("form", ATTENTIONS)
def test_attention(form, precision, tolerance):
    model = build(f"{HEADS} {{ {ATTENTIONS[form]} }}", **MASKING)
    found = kinds(check(model, heads(), precision=precision, tolerance=tolerance))
    assert "Attention" in found and not {"Softmax", "MatMul", "Reshape"} & set(found)


@pytest.mark.parametrize("form", ["eager", "gpt2"])
def test_a_row_that_a_mask_of_halves_hides_has_equal_weights(form):
    text = f"{HEADS} {{ {ATTENTIONS[form]} }}".replace("float", "float16").replace("to = 1", "to = 10")
    model = build(text, four=np.float16(4), zero=np.float16(0), lowest=np.finfo("f2").min)
    inputs = {name: x if x.dtype == bool else x.astype("f2") for name, x in heads().items()}
    y = load(model)(inputs)["y"]
    assert np.allclose(y[:, :, 0], inputs["v"].mean(2), atol=2e-3)
    assert np.allclose(y, reference(model, inputs)["y"], atol=1e-2)


@pytest.mark.parametrize(
    "old, new, inputs",
    [
        ("", "", heads(key_heads=1)),
        ("", "", {**heads(), "keep": np.ones((3, 1, 1, 5, 7), bool)}),
        ("w = Softmax(a)", "w = Softmax<axis = 2>(a)", heads()),
        ("d, lowest)", "d, four)", heads()),
        ("Div(p, four)", "Div(four, p)", heads()),
        ("MatMul(f, v)", "MatMul(t, f)", {**heads(), "q": noise(2, 2, 7, 16), "keep": np.tri(7, dtype=bool)}),
    ],
    ids=["shared keys", "larger mask", "other axis", "mild filler", "no scale", "other side"],
)
def test_what_only_looks_like_attention_keeps_its_results(old, new, inputs):
    check(build(f"{HEADS} {{ {ATTENTIONS['gpt2'].replace(old, new)} }}", **MASKING), inputs, tolerance=1e-4)


def test_reshapes_around_a_transpose_need_not_swap_the_last_axes():
    text = """(float[2, 3, 4] x) => (float[] y) {
        a = Reshape(x, first)  t = Transpose<perm = [0, 2, 1]>(a)  y = Reshape(t, second) }"""
    for first, second in ([-1, 3, 4], [2, 4, 3]), ([1, 6, 4], [2, 4, 3]), ([2, 3, 4], [8, 3]), ([0, 0, 0], [0, 0, 0]):
        check(build(text, first=first, second=second), {"x": noise(2, 3, 4)})


def test_a_mask_that_repeats_gives_whole_results():
    model = build(
        """(bool[1, n] keep) => (float[] y) {
            size = Size(keep)  all = Range(zero, size, one)  column = Unsqueeze(all, axes)
            always = GreaterOrEqual(column, zero)  both = And(always, keep)  y = Where(both, five, six)
        }""",
        zero=0, one=1, axes=[1], five=5.0, six=6.0,
    )  # fmt: skip
    loaded = check(model, {"keep": noise(1, 3) > 0}, {"keep": noise(1, 90) > 0})
    assert "GreaterOrEqual" not in kinds(loaded)
