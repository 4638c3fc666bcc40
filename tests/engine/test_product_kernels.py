"""Convolutions and matrix products, on their tuned kernels, against ONNX Runtime.

The kernels' own tests cover their arithmetic. These cover what lies between a node and its kernel,
at sizes for which each algorithm is chosen.
"""

import numpy as np
import onnx
import pytest
from onnx_models import build, node
from reference import EXACT, relative_error, run_onnxruntime

PADDED = {"pads": [1, 1, 1, 1]}


@pytest.fixture
def check(clika, tmp_path):
    """Compares a model whose operands are noise of the given shapes. Returns its profile."""

    def compare(nodes, inputs, constants, dtype=np.float32):
        rng = np.random.default_rng(0)
        inputs, constants = (
            {name: np.asarray(rng.standard_normal(shape), dtype) for name, shape in shapes.items()}
            for shapes in (inputs, constants)
        )
        model = build(nodes, inputs, constants)
        onnx.save(model, tmp_path / "model.onnx")
        (ours,) = clika.run(model, inputs, "--precision", "exact")
        (expected,) = run_onnxruntime(model, inputs)
        assert relative_error(ours, expected) < (EXACT if dtype == np.float32 else 1e-12)
        return clika("profile", tmp_path / "model.onnx", "--precision", "exact")

    return compare


@pytest.mark.parametrize("is_constant", [True, False])
@pytest.mark.parametrize(
    ("kernel", "op", "image", "weights", "attributes"),
    [
        ("stem", "Conv", (2, 3, 33, 31), (16, 3, 7, 7), {"strides": [2, 2], "pads": [3] * 4}),
        ("direct", "Conv", (1, 24, 9, 9), (48, 8, 1, 3), {"group": 3, "pads": [0, 2, 1, 0]}),
        ("direct", "Conv", (2, 20, 50), (32, 20, 5), {"dilations": [3], "pads": [12, 0]}),
        ("narrow", "Conv", (1, 64, 20, 20), (1, 64, 1, 1), {}),
        ("winograd", "Conv", (2, 32, 30, 27), (40, 32, 3, 3), PADDED),
        ("winograd", "Conv", (1, 32, 32, 32), (32, 32, 3, 3), {"dilations": [2, 2]}),
        ("winograd", "Conv", (1, 64, 63, 64), (64, 64, 3, 3), {"strides": [2, 2], **PADDED}),
        ("depthwise", "Conv", (1, 24, 17, 19), (24, 1, 5, 5), {"group": 24, **PADDED}),
        ("depthwise", "Conv", (1, 20, 1100), (20, 1, 3), {"group": 20, "dilations": [3]}),
        ("transposed", "ConvTranspose", (1, 8, 7, 6), (8, 9, 4, 4), {"strides": [2, 2], **PADDED}),
        ("transposed", "ConvTranspose", (2, 6, 9), (6, 2, 2), {"strides": [3], "group": 2}),
    ],
)
def test_convolution(check, kernel, op, image, weights, attributes, is_constant):
    channels = weights[0] if op == "Conv" else weights[1] * attributes.get("group", 1)
    operands = {"w": weights, "b": (channels,)}
    profile = check(
        [node(op, "x,w,b", "sums", **attributes), node("Relu", "sums")],
        {"x": image} | ({} if is_constant else operands),
        operands if is_constant else {},
    )
    assert kernel in profile


def test_weights_shared_by_unlike_layers_are_packed_for_each(check):
    nodes = [
        node("Conv", "x,w", "a", **PADDED),
        node("ConvTranspose", "a,w", "b", strides=[2, 2]),
        node("ConvTranspose", "b,w", "c", strides=[2, 1]),
        node("Conv", "c,w", strides=[3, 3]),
    ]
    check(nodes, {"x": (1, 16, 6, 6)}, {"w": (16, 16, 3, 3)})


def check_product(check, product, left, right, others, kind):
    if kind == "constant":
        profile = check([product], {"a": left}, {"b": right} | others)
    else:
        profile = check([product], {"a": left, "b": right}, others, np.dtype(kind))
    assert "reference" not in profile


@pytest.mark.parametrize("kind", ["constant", "float32", "float64"])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((33,), (33,)),
        ((33,), (2, 33, 20)),
        ((2, 50, 32), (32,)),
        ((1, 70), (70, 90)),
        ((2, 3, 25, 48), (48, 70)),
        ((2, 1, 25, 17), (3, 17, 30)),
        ((9, 1), (1, 9)),
    ],
)
def test_matmul(check, left, right, kind):
    check_product(check, node("MatMul", "a,b"), left, right, {}, kind)


@pytest.mark.parametrize("kind", ["constant", "float32", "float64"])
@pytest.mark.parametrize(
    ("addend", "attributes"),
    [
        ((20,), {"transB": 1}),
        ((7, 20), {}),
        ((7, 1), {"transA": 1}),
        ((), {"transA": 1, "transB": 1}),
        ((1, 20), {"alpha": 0.5, "beta": 2.0}),
    ],
)
def test_gemm(check, addend, attributes, kind):
    left = (33, 7) if attributes.get("transA") else (7, 33)
    right = (20, 33) if attributes.get("transB") else (33, 20)
    check_product(check, node("Gemm", "a,b,c", **attributes), left, right, {"c": addend}, kind)
