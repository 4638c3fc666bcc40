"""Nodes that break their operator's rules get one line that names them, and never a crash."""

import os
import random

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, numpy_helper
from onnx_models import DEVICES, assert_same, build, floats, ints, node
from random_layers import MAKERS
from random_nodes import noise

SEEDS = int(os.environ.get("CLIKA_TEST_SEEDS", 30))
X = {"x": np.ones((1, 2, 4, 4), np.float32)}
W = np.ones((2, 2, 3, 3), np.float32)


@pytest.mark.parametrize(
    ("op", "constants", "attributes", "code", "cause"),
    [
        ("Relu", [W], {}, "INVALID_MODEL", "at most 1"),
        ("Add", [], {}, "INVALID_MODEL", "input 1 is missing"),
        ("Add", [ints(1)], {}, "TYPE_MISMATCH", "float32 and int64"),
        ("Add", [floats(1, 2, 3)], {}, "SHAPE_MISMATCH", "[1,2,4,4] and [3]"),
        ("Not", [], {}, "TYPE_MISMATCH", "cannot be float32"),
        ("Conv", [W], {"strides": [1.0, 1.0]}, "INVALID_MODEL", '"strides" has the wrong type'),
        ("Conv", [W], {"strides": [0, 1]}, "INVALID_MODEL", "strides"),
        ("Conv", [W], {"pads": [1, 1]}, "INVALID_MODEL", "must have 4"),
        ("Conv", [W], {"pads": [2**62] * 4}, "INVALID_MODEL", "pads"),
        ("Conv", [W], {"kernel_shape": [2, 2]}, "INVALID_MODEL", "not that of the weights"),
        ("Conv", [W], {"group": 0}, "INVALID_MODEL", "0 groups"),
        ("Conv", [W], {"auto_pad": "SAME"}, "INVALID_MODEL", "SAME_UPPER"),
        ("Conv", [W, floats(1)], {}, "SHAPE_MISMATCH", "must have [2]"),
        ("Conv", [W[0]], {}, "SHAPE_MISMATCH", "rank"),
        ("MaxPool", [], {}, "INVALID_MODEL", "kernel_shape"),
        ("MaxPool", [], {"kernel_shape": [2, 2], "pads": [2] * 4}, "INVALID_MODEL", "smaller"),
        ("MatMul", [W], {}, "SHAPE_MISMATCH", "cannot be multiplied"),
        ("Softmax", [], {"axis": 4}, "INVALID_MODEL", "axis 4"),
        ("Transpose", [], {"perm": [0, 1, 1, 2]}, "INVALID_MODEL", "twice"),
        ("Concat", [W], {"axis": 0}, "SHAPE_MISMATCH", "differ"),
        ("Split", [ints(3)], {"axis": 1}, "SHAPE_MISMATCH", "add up to 3"),
        ("Reshape", [ints(-1, -1)], {}, "INVALID_MODEL", "cannot be -1"),
        ("Reshape", [ints(2**62, 2**62)], {}, "SHAPE_MISMATCH", "number of elements"),
        ("Unsqueeze", [ints(0, 1, 2, 3, 4)], {}, "LIMIT_EXCEEDED", "rank 9"),
        ("Slice", [ints(0), ints(1), ints(0), ints(0)], {}, "INVALID_MODEL", "step is 0"),
        ("Gather", [ints(5)], {}, "INVALID_ARGUMENT", "index 5"),
        ("Expand", [ints(2**40, 1, 1, 1)], {}, "LIMIT_EXCEEDED", "1 TiB"),
        ("Tile", [ints(1, 1, 2**62, 1)], {}, "SHAPE_MISMATCH", "overflows"),
        ("Pad", [ints(*[-3] * 8)], {}, "SHAPE_MISMATCH", "negative"),
        ("Resize", [floats(), floats(1, 1, np.nan, 1)], {}, "INVALID_MODEL", "positive"),
        ("Resize", [floats(), floats(1, 1, 1e30, 1)], {}, "SHAPE_MISMATCH", "overflows"),
        ("Resize", [], {}, "INVALID_MODEL", "scales"),
        ("ReduceMean", [], {"axes": [1]}, "INVALID_MODEL", "must be an input"),
        ("Clip", [], {"min": 0.0}, "INVALID_MODEL", "must be inputs"),
        ("Cast", [], {"to": TensorProto.STRING}, "UNSUPPORTED", "type 8"),
    ],
)
def test_a_wrong_node(clika, op, constants, attributes, code, cause):
    named = {f"c{index}": array for index, array in enumerate(constants)}
    model = build([node(op, ",".join(["x", *named]), name="culprit", **attributes)], X, named)
    with pytest.raises(clika.Refusal) as caught:
        clika.run(model, X)
    assert caught.value.code == code
    assert cause in caught.value.message
    # What the reader finds unsupported is listed by reason, with a node for each.
    assert f'"culprit" ({op})' in caught.value.message or '(node "culprit")' in caught.value.message


@pytest.mark.parametrize(
    ("op", "cause"), [("Reshape", "entry 1 of the new shape"), ("Div", "divided by zero")]
)
def test_wrong_data(clika, op, cause):
    inputs = {"x": ints(1, 0)}
    with pytest.raises(clika.Refusal, match=cause):
        clika.run(build([node(op, "x,x")], inputs), inputs)


def test_a_stray_graph_attribute_is_passed_over(clika):
    body = build([node("Relu", "w")], {}, {"w": W}).graph
    stray = node("FusedGemm", "m,m", stray=body, domain="com.microsoft")
    inputs = {"m": np.eye(2, dtype=np.float32)}
    assert_same(clika.run(build([stray], inputs), inputs), [inputs["m"]])


def spoil(r, model):
    """Changes one attribute, constant or operand. Large numbers are too large to be allocated."""
    number = r.choice([0, 1, 2, 5, -1, -2, -9, 2**45, 2**63 - 1, -(2**63)])
    victim = r.choice(model.graph.node)
    kind = r.randrange(3)
    if kind == 0 and victim.attribute:
        attribute = r.choice(victim.attribute)
        if attribute.type == AttributeProto.INT:
            attribute.i = number
        elif attribute.ints and r.random() < 0.8:
            attribute.ints[r.randrange(len(attribute.ints))] = number
        else:
            victim.attribute.remove(attribute)
    elif kind == 1 and model.graph.initializer:
        tensor = r.choice(model.graph.initializer)
        array = numpy_helper.to_array(tensor).copy()
        if array.size and r.random() < 0.5:
            array.flat[r.randrange(array.size)] = np.int64(number).astype(array.dtype)
        else:
            shape = [r.randint(0, 3) for _ in range(r.choice([array.ndim, r.randint(0, 4)]))]
            array = noise(r, shape, r.choice([array.dtype, array.dtype, np.int64, np.float32]))
        tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    elif victim.input:
        victim.input[r.randrange(len(victim.input))] = r.choice(["", "x", *victim.input])


@pytest.mark.parametrize("make", MAKERS, ids=lambda make: make.__name__)
def test_spoiled_nodes_run_or_are_refused(clika, make):
    refused = 0
    for seed in range(SEEDS):
        r = random.Random(seed)
        use = make(r)
        shape = r.choice([use.shape] * 3 + [[r.randint(0, 2) for _ in range(r.randint(0, 5))]])
        inputs = {"x": noise(r, shape, use.dtype)}
        model = build(use.nodes, inputs, use.constants, use.outputs, use.opset, r.random() < 0.5)
        spoil(r, model)
        try:
            outputs = clika.run(model, inputs, "--device", r.choice(DEVICES))
            assert len(outputs) == len(model.graph.output)
        except clika.Refusal:
            refused += 1
    assert 0 < refused < SEEDS
