"""The node tests of the ONNX package, for each operator that the product lists."""

import re
import warnings
import zlib
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

import anywarp as aw

OPERATORS = set(aw.Model.operators())
DOCUMENT = (Path(__file__).parents[3] / "docs/operators.md").read_text()

#: The types of elements that docs/operators.md says there are.
TYPES = {
    getattr(TensorProto, name)
    for name in "BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 FLOAT DOUBLE FLOAT16 BFLOAT16 FLOAT8E4M3FN "
    "FLOAT8E5M2 COMPLEX64 COMPLEX128".split()
}
#: Their expected outputs are draws of NumPy's generator. test_operators.py checks their distributions.
RANDOM = {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}

#: These expect the rounding errors of NumPy's own steps: two units of a half, and a zero that is off by 2e-7.
TOLERANCES = {r"attention.*fp16": {"rtol": 2**-9}, r"dft_inverse": {"atol": 1e-6}}
#: These are compared with another runtime in place of their stored outputs, which that runtime does not give either.
DISPUTED = {
    # It counts what ceil_mode adds as padding, which neither PyTorch nor ONNX Runtime does.
    r"averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        lambda model: onnxruntime.InferenceSession(model.SerializeToString())
    ),
    # Written out as it was before opset 29, LogSoftmax rounds these to zero.
    r"logsoftmax_small_log_probability.*_expanded(_ver18)?$": ReferenceEvaluator,
}


def entry_for(case, table):
    return next((entry for pattern, entry in table.items() if re.match(f"test_{pattern}", case.name)), None)


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def operators_of(case):
    return {f"{node.domain}.{node.op_type}" if node.domain else node.op_type for node in nodes_of(case.model.graph)}


def passes_a_limit(case):
    """Whether it has other values than tensors, other types of elements, dropout that drops, or the first Scan."""
    graph = case.model.graph
    has_other_values = any(port.type.tensor_type.elem_type not in TYPES for port in [*graph.input, *graph.output])
    drops = "training_dropout" in case.name and "zero_ratio" not in case.name
    return has_other_values or drops or ("Scan" in operators_of(case) and case.model.opset_import[0].version < 9)


with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    ALL_CASES = collect_testcases(None)
CASES = [case for case in ALL_CASES if operators_of(case) <= OPERATORS]
WITHIN_LIMITS = [case for case in CASES if not passes_a_limit(case)]


def cases(chosen):
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case.name.removeprefix("test_"))


def named_arrays(ports, values):
    arrays = [numpy_helper.to_array(x) if isinstance(x, TensorProto) else np.asarray(x) for x in values]
    return {port.name: x for port, x in zip(ports, arrays, strict=True)}


def assert_outputs(case, outputs, values):
    """With the tolerances of the package's own runner."""
    for name, expected in named_arrays(case.model.graph.output, values).items():
        actual = outputs[name]
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
        if operators_of(case) & RANDOM:
            continue
        if expected.dtype.kind in "biu":
            np.testing.assert_array_equal(actual, expected, err_msg=name)
            continue
        rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
        tolerances = {"rtol": rtol, "atol": case.atol} | (entry_for(case, TOLERANCES) or {})
        wide = complex if expected.dtype.kind == "c" else float
        np.testing.assert_allclose(actual.astype(wide), expected.astype(wide), err_msg=name, **tolerances)


def check(case, device):
    """The first call runs the nodes, the second records them, and the third replays that."""
    model = aw.Model(case.model.SerializeToString(), device)
    for values, outputs in case.data_sets:
        inputs = named_arrays(case.model.graph.input, values)
        if runtime := entry_for(case, DISPUTED):
            stored, outputs = outputs, runtime(case.model).run(None, inputs)
            assert not np.allclose(outputs[0], stored[0], case.rtol, case.atol), "the package has mended this case"
        for _ in range(3):
            assert_outputs(case, model(inputs), outputs)


@cases(WITHIN_LIMITS)
def test_on_the_cpu(case):
    check(case, "cpu")


@cases([case for case in WITHIN_LIMITS if len(case.model.graph.input) > 1 and "expanded" not in case.name])
def test_with_constants(case):
    """As in a real model, all inputs but the first are known when it loads."""
    (inputs, outputs), *_ = case.data_sets
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    first, *rest = named_arrays(model.graph.input, inputs).items()
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in rest)
    del model.graph.input[1:]
    assert_outputs(case, aw.Model(model.SerializeToString(), "cpu")(dict([first])), outputs)


def sample():
    """One case of each operator."""
    shuffled = sorted(WITHIN_LIMITS, key=lambda case: zlib.crc32(case.name.encode()))
    return {case.model.graph.node[0].op_type: case for case in shuffled if len(case.model.graph.node) == 1}.values()


@cases(list(sample()))
def test_a_sample_on_each_device(case, device):
    check(case, device)


@cases([case for case in CASES if passes_a_limit(case)])
def test_a_limit_is_named(case):
    with pytest.raises(ValueError, match="sequences|tensors of|training mode|opset 8"):
        model = aw.Model(case.model.SerializeToString(), "cpu")
        model(named_arrays(case.model.graph.input, case.data_sets[0][0]))


def names_under(heading):
    section = DOCUMENT.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return {
        name for row in re.findall(r"^\|.*\|(.*)\|$", section, re.MULTILINE)[2:] for name in re.findall(r"\w+", row)
    }


def test_the_document_lists_the_operators():
    standard = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    assert names_under("Implemented") == OPERATORS
    assert names_under("Not implemented") == standard - OPERATORS
    assert f"{len(OPERATORS)} of the {len(standard)} operators" in DOCUMENT
    assert f"up to {onnx.defs.onnx_opset_version()}" in DOCUMENT


def test_each_operator_has_a_case():
    tested = set().union(*map(operators_of, WITHIN_LIMITS))
    assert OPERATORS - tested <= RANDOM
