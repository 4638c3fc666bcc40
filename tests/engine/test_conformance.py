"""All of ONNX's own node cases. One that does not pass is listed here with the reason."""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_models import DEVICES, assert_same
from reference import run_onnxruntime

OUT_OF_SCOPE_OPERATORS = r"ai\.onnx\.(ml|preview\.training)\..*|\.(ImageDecoder|TfIdfVectorizer)"
TYPES_IN_SCOPE = {*range(TensorProto.FLOAT, TensorProto.UINT64 + 1), TensorProto.BFLOAT16} - {
    TensorProto.STRING
}

# These are refused with an error.
REFUSED = {
    r"dequantizepacked_.*": "GGUF's formats for the weights of language models are not read",
}


def without_rounding(model, inputs):
    (signal, *_) = inputs.values()
    exact = np.fft.ifft(signal.astype(np.float64).view(np.complex128), axis=1)
    return [np.ascontiguousarray(exact).view(np.float64).astype(np.float32)]


# These contradict the specification. Each has the reason, and what gives the right answer.
WRONG = {
    r"averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "the node has no pads, and the case counts taps beyond the input as pads",
        run_onnxruntime,
    ),
    r"dft_inverse(_opset19)?": (
        "where the exact result is 0, the case expects NumPy's rounding error of 2e-7",
        without_rounding,
    ),
}

# These expect NumPy's random numbers, and the specification leaves the generator open.
RANDOM = [r"bernoulli.*", r"training_dropout(_default)?(_mask)?"]


def find_listed(case, table):
    return next((p for p in table if re.fullmatch(f"test_(?:{p})", case.name)), None)


def element_type(port_type):
    kind = port_type.WhichOneof("value")
    inner = getattr(port_type, kind).elem_type
    return inner if kind == "tensor_type" else element_type(inner)


def is_in_scope(case):
    graph = case.model.graph
    return not any(
        re.fullmatch(OUT_OF_SCOPE_OPERATORS, f"{n.domain}.{n.op_type}") for n in graph.node
    ) and all(element_type(port.type) in TYPES_IN_SCOPE for port in [*graph.input, *graph.output])


with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    ALL_CASES = collect_testcases()
CASES = [case for case in ALL_CASES if is_in_scope(case)]


def to_arrays(value):
    """A tensor, a sequence or an empty optional. NumPy's files have no bfloat16."""
    if value is None or isinstance(value, list):
        return value and [to_arrays(item) for item in value]
    array = numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def with_float_ports(case):
    """The model, with casts around its inputs and outputs of bfloat16."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph = model.graph
    for ports in [graph.input, graph.output]:
        for port in ports:
            if port.type.tensor_type.elem_type == TensorProto.BFLOAT16:
                inner, port.name = port.name, f"{port.name} as float"
                port.type.tensor_type.elem_type = TensorProto.FLOAT
                if ports is graph.output:
                    cast = helper.make_node("Cast", [inner], [port.name], to=TensorProto.FLOAT)
                else:
                    cast = helper.make_node("Cast", [port.name], [inner], to=TensorProto.BFLOAT16)
                graph.node.append(cast)
    return model


def check_output(ours, expected, case, is_bfloat16):
    if expected is None:
        assert ours is None
    elif isinstance(expected, list):
        for pair in zip(ours, expected, strict=True):
            check_output(*pair, case, is_bfloat16)
    else:
        # Float16 is computed and returned as float32.
        with np.errstate(over="ignore"):
            ours = ours.astype(np.float16) if expected.dtype == np.float16 else ours
        # ONNX's own runner allows bfloat16 two units in the last place.
        rtol = max(case.rtol, 2**-6 * is_bfloat16)
        assert_same([ours], [expected], rtol, case.atol)


def as_drawn(ours, expected, given):
    """What Bernoulli or Dropout must give, had it drawn what we did."""
    drawn = ours[0] != 0
    assert 0 < drawn.mean() < 1 or drawn.size <= 10
    values = drawn if len(given) == 1 else drawn * given[0] / (1 - given[1])
    return [a.astype(like.dtype) for a, like in zip([values, drawn], expected, strict=False)]


# A case that spells its operator out adds nothing for the plain kernels.
RUNS = [(c, d) for c in CASES for d in DEVICES if d != "reference" or "_expanded" not in c.name]


@pytest.mark.parametrize(("case", "device"), RUNS, ids=lambda value: getattr(value, "name", value))
def test_node_case(clika, case, device):
    model = with_float_ports(case)
    given, expected = ([to_arrays(value) for value in side] for side in case.data_sets[0])
    inputs = {port.name: array for port, array in zip(model.graph.input, given, strict=True)}

    if find_listed(case, REFUSED):
        with pytest.raises(clika.Refusal, match="UNSUPPORTED"):
            clika.run(model, inputs, "--device", device)
        return
    if pattern := find_listed(case, WRONG):
        right = WRONG[pattern][1](model, inputs)
        assert not np.allclose(right[0], expected[0], case.rtol, case.atol)
        expected = right

    ours = clika.run(model, inputs, "--device", device, "--precision", "exact")
    if find_listed(case, RANDOM):
        expected = as_drawn(ours, expected, given)
    for port, a, b in zip(case.model.graph.output, ours, expected, strict=True):
        check_output(a, b, case, element_type(port.type) == TensorProto.BFLOAT16)


def test_what_is_out_of_scope_is_reported_as_unsupported(clika, tmp_path):
    for case in ALL_CASES:
        if not is_in_scope(case):
            onnx.save(case.model, tmp_path / "model.onnx")
            assert "Unsupported" in clika("inspect", tmp_path / "model.onnx"), case.name


def test_at_least_97_percent_are_answered_as_they_expect_and_the_manual_says_so():
    patterns = [find_listed(case, [*REFUSED, *WRONG, *RANDOM]) for case in CASES]
    assert set(patterns) == {None, *REFUSED, *WRONG, *RANDOM}
    total, passed = len(CASES), patterns.count(None)
    assert passed >= 0.97 * total

    manual = (Path(__file__).parents[2] / "docs/operators.md").read_text(encoding="utf-8")
    version = onnx.__version__.rpartition(".")[0]
    claim = f"Of the {total:,} in `onnx` {version}, {passed:,} ({passed / total:.1%})"
    assert claim in " ".join(manual.split())
