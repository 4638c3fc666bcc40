"""ONNX's own node cases, for every operator that docs/operators.md lists."""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_models import DEVICES, assert_same, build, floats, node
from reference import run_onnxruntime

MANUAL = (Path(__file__).parents[2] / "docs/operators.md").read_text()
LISTED = set(re.findall(r"`(\w+)`", MANUAL.split("## Supported operators")[1].split("##")[0]))

# The first input that decides a shape or a layout. The cases feed it as data.
SHAPE_INPUTS = {"ConstantOfShape": 0, "Range": 0} | dict.fromkeys(
    ["CumSum", "Dropout", "Expand", "Pad", "Reshape", "Resize", "Slice", "Split", "Squeeze"]
    + ["Tile", "TopK", "Unsqueeze", "Upsample"]
    + [op for op in LISTED if op.startswith("Reduce")],
    1,
)
NUMPY_TYPES = {*range(TensorProto.FLOAT, TensorProto.UINT64 + 1)} - {TensorProto.STRING}

# Cases past a limit that the manual states. No other may be refused.
PAST_LIMITS = r"training|gemm_linear_(vector|rank|empty)|gemm_high_rank|scatternd_mean"
# Cases in which ONNX's Python reference departs from ONNX Runtime, which Clika follows.
AS_ONNXRUNTIME = (
    r"resize_downsample_scales_\w+_align_corners"
    r"|averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)
# These spell LogSoftmax out as Log(ReduceSum(Exp)), whose rounding loses what they expect.
UNREACHABLE = r"logsoftmax_small_log_probability_float(32|64)_.*_expanded"


def is_supported(case):
    graph = case.model.graph
    if re.search(UNREACHABLE, case.name):
        return False
    return all(n.op_type in LISTED and not n.domain for n in graph.node) and all(
        port.type.tensor_type.elem_type in NUMPY_TYPES for port in [*graph.input, *graph.output]
    )


with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    CASES = [case for case in collect_testcases() if is_supported(case)]


def to_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def fix_shape_inputs(model, inputs):
    """Moves the inputs that a shape depends on from `inputs` to the initializers."""
    needed = set()
    for n in reversed(model.graph.node):
        if needed & set(n.output) and n.op_type not in ("Shape", "Size"):
            needed.update(n.input)
        needed.update(n.input[SHAPE_INPUTS.get(n.op_type, len(n.input)) :])
    for name in sorted(needed & inputs.keys()):
        model.graph.initializer.append(numpy_helper.from_array(inputs.pop(name), name))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node_case(clika, case, device):
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    given, expected = ([to_array(value) for value in side] for side in case.data_sets[0])
    inputs = {port.name: array for port, array in zip(model.graph.input, given, strict=True)}
    fix_shape_inputs(model, inputs)
    # A case imports the opset in which its operator last changed.
    for opset in model.opset_import:
        opset.version = max(opset.version, 7)

    if re.search(PAST_LIMITS, case.name) and "expanded" not in case.name:
        with pytest.raises(clika.Refusal, match="UNSUPPORTED"):
            clika.run(model, inputs, "--device", device)
        return
    if re.search(AS_ONNXRUNTIME, case.name):
        expected = run_onnxruntime(model, inputs)

    ours = clika.run(model, inputs, "--device", device, "--precision", "exact")
    # Float16 is computed and returned as float32.
    with np.errstate(over="ignore"):
        ours = [
            a.astype(b.dtype) if b.dtype == np.float16 else a
            for a, b in zip(ours, expected, strict=True)
        ]
    assert_same(ours, expected, case.rtol, case.atol)


def test_every_listed_operator_has_cases():
    assert {n.op_type for case in CASES for n in case.model.graph.node} == LISTED


def test_the_manual_lists_exactly_the_operators_that_exist(clika):
    existing = set()
    inputs = {"x": floats(1)}
    for name in {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}:
        try:
            clika.run(build([node(name, "x")], inputs), inputs)
        except clika.Refusal as refusal:
            if f"unsupported operator {name} " in refusal.message:
                continue
        existing.add(name)
    assert existing == LISTED
