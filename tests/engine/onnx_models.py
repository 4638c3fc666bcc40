"""Building small ONNX models, and comparing their outputs."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

DEVICES = ["reference", "cpu"]


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def node(op, inputs, outputs="y", **attributes):
    """Operands are separated by commas."""
    return helper.make_node(
        op, inputs.split(",") if inputs else [], outputs.split(","), **attributes
    )


def build(nodes, inputs, constants=None, outputs="y", opset=18, open_shapes=False):
    """A model whose inputs are like the arrays in `inputs`. Its outputs have no declared type."""
    declared = [
        helper.make_tensor_value_info(
            name,
            helper.np_dtype_to_tensor_dtype(array.dtype),
            [None] * array.ndim if open_shapes else array.shape,
        )
        for name, array in inputs.items()
    ]
    graph = helper.make_graph(
        nodes,
        "test",
        declared,
        [onnx.ValueInfoProto(name=name) for name in outputs.split(",")],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (constants or {}).items()],
    )
    imports = [helper.make_opsetid("", opset)]
    if any(n.domain == "com.microsoft" for n in nodes):
        imports.append(helper.make_opsetid("com.microsoft", 1))
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def assert_same(ours, expected, rtol=1e-4, atol=1e-5):
    """Compares two lists of arrays in type, shape and elements; integers exactly."""
    assert [(a.dtype, a.shape) for a in ours] == [(a.dtype, a.shape) for a in expected]
    for a, b in zip(ours, expected, strict=True):
        if b.dtype.kind == "f":
            np.testing.assert_allclose(a, b, rtol=rtol, atol=atol)
        else:
            np.testing.assert_array_equal(a, b)
