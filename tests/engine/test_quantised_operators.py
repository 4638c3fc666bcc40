"""The quantised operators one at a time, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_models import DEVICES, build, node
from reference import run_onnxruntime

RANDOM = np.random.default_rng(0)
U8, S8 = np.uint8, np.int8


def whole(dtype, *shape):
    limits = np.iinfo(dtype)
    return RANDOM.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def real(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def scales(size, *shape):
    return np.asarray(size * RANDOM.uniform(0.5, 1.5, shape), np.float32)


def grid(dtype, size=0.03):
    """A scale, and a zero point near the middle."""
    return [scales(size), np.asarray(np.iinfo(dtype).min + RANDOM.integers(100, 156), dtype)]


def tensor(dtype, *shape):
    return [whole(dtype, *shape), *grid(dtype)]


def weights(*shape, axis):
    """Of seven bits, which ONNX Runtime's AVX2 kernels need in order not to saturate."""
    return [whole(S8, *shape) // 2, scales(0.002, shape[axis]), np.zeros(shape[axis], S8)]


def case(op, operands, n_outputs=1, **attributes):
    return pytest.param(op, operands, n_outputs, attributes, id=op.split(".")[-1])


def contrib(op, *arguments, **attributes):
    return case(f"com.microsoft.{op}", *arguments, **attributes)


def biases(count):
    return RANDOM.integers(-5000, 5000, count, np.int32)


CASES = [
    case("QuantizeLinear", [real(2, 3, 70), *grid(U8, 0.01)]),
    case("QuantizeLinear", [real(2, 3, 70), *grid(S8, 0.01)]),
    case("QuantizeLinear", [np.arange(-40, 40, dtype=np.float32), np.float32(2), U8(11)]),
    case("QuantizeLinear", [real(5, 3), scales(1e-4, 3), whole(np.int16, 3)]),
    case("QuantizeLinear", [real(2, 7), scales(0.1, 2, 3), whole(S8, 2, 3)], block_size=3),
    case("DequantizeLinear", tensor(U8, 3, 77)),
    case("DequantizeLinear", tensor(S8, 3, 77)),
    case("DequantizeLinear", [whole(np.int32, 9), scales(1e-6)]),
    case(
        "DequantizeLinear",
        [whole(U8, 7, 2), scales(1, 2, 2), whole(U8, 2, 2)],
        axis=0,
        block_size=4,
    ),
    case("DynamicQuantizeLinear", [real(3, 101)], 3),
    case("DynamicQuantizeLinear", [np.abs(real(3, 101))], 3),
    case("DynamicQuantizeLinear", [np.zeros(5, np.float32)], 3),
    case(
        "ConvInteger",
        [whole(U8, 2, 6, 7, 8), whole(U8, 4, 3, 3, 3), U8(7), U8(99)],
        group=2,
        pads=[1] * 4,
    ),
    case(
        "MatMulInteger", [whole(U8, 5, 3000) | 128, whole(U8, 3000, 7) | 128, U8(1), whole(U8, 7)]
    ),
    case(
        "QLinearConv",
        [*tensor(U8, 1, 5, 9, 9), *weights(7, 5, 3, 3, axis=0), *grid(U8), biases(7)],
        strides=[2, 1],
    ),
    case("QLinearMatMul", [*tensor(U8, 2, 5, 30), *weights(30, 7, axis=1), *grid(U8)]),
    contrib("QuantizeLinear", [real(4, 9), *grid(np.uint16)]),
    contrib("DequantizeLinear", tensor(np.int16, 4, 9)),
    contrib(
        "QLinearConv",
        [*tensor(U8, 1, 9, 8, 5), *weights(7, 5, 3, 3, axis=0), *grid(U8)],
        channels_last=1,
    ),
    contrib("QLinearAdd", [*tensor(U8, 2, 5, 70), *tensor(U8, 2, 5, 70), *grid(U8)]),
    contrib("QLinearAdd", [*tensor(S8, 2, 5, 7), *tensor(S8, 5, 1), scales(0.05)]),
    contrib("QLinearMul", [*tensor(S8, 2, 5, 7), *tensor(S8, 7), *grid(S8)]),
    contrib("QLinearSigmoid", [*tensor(U8, 300), *grid(U8, 0.01)]),
    contrib("QLinearLeakyRelu", [*tensor(S8, 300), *grid(S8)], alpha=0.3),
    contrib("QLinearSoftmax", [*tensor(U8, 2, 3, 4), np.float32(1 / 256), U8(0)], axis=1, opset=13),
    contrib("QLinearSoftmax", [*tensor(U8, 2, 3, 4), np.float32(1 / 256), U8(0)], axis=1, opset=11),
    contrib(
        "QLinearAveragePool",
        [*tensor(U8, 1, 3, 8, 9), *grid(U8)],
        kernel_shape=[3, 2],
        pads=[1, 0, 1, 1],
    ),
    contrib(
        "QLinearAveragePool",
        [*tensor(U8, 1, 8, 9, 3), *grid(U8)],
        kernel_shape=[3, 2],
        channels_last=1,
    ),
    contrib("QLinearGlobalAveragePool", [*tensor(S8, 2, 9, 3, 4), *grid(S8)]),
    contrib("QLinearConcat", [*grid(U8), *tensor(U8, 2, 3, 4), *tensor(U8, 2, 5, 4)], axis=1),
    contrib("QLinearWhere", [real(4, 5) > 0, *tensor(U8, 4, 5), *tensor(U8, 5), *grid(U8)]),
    contrib("QGemm", [*tensor(U8, 3, 20), *weights(9, 20, axis=0), biases(9), *grid(U8)], transB=1),
    contrib("QGemm", [*tensor(U8, 20, 3), *weights(20, 9, axis=1), biases(9)], transA=1, alpha=0.5),
    contrib("NhwcMaxPool", [whole(S8, 2, 7, 8, 5)], kernel_shape=[2, 3], strides=[2, 1]),
    contrib(
        "QAttention",
        [
            whole(U8, 2, 5, 16),
            whole(S8, 16, 48) // 2,
            real(48),
            scales(0.01),
            scales(0.005, 48),
            np.int32([5, 3]),
            U8(120),
            np.zeros(48, S8),
        ],
        num_heads=2,
    ),
    contrib("DynamicQuantizeMatMul", [real(2, 5, 30), *weights(30, 7, axis=1), real(7)]),
    contrib(
        "MatMulIntegerToFloat",
        [
            whole(U8, 5, 30),
            whole(U8, 30, 7),
            scales(0.01),
            scales(0.01, 7),
            U8(9),
            whole(U8, 7),
            real(7),
        ],
    ),
    contrib(
        "MatMulNBits",
        [real(3, 40), whole(U8, 6, 3, 8), scales(0.1, 18)],
        K=40,
        N=6,
        bits=4,
        block_size=16,
    ),
    contrib(
        "MatMulNBits",
        [real(3, 40), whole(U8, 6, 3, 8), scales(0.1, 6, 3), whole(U8, 6, 2), None, real(6)],
        K=40,
        N=6,
        bits=4,
        block_size=16,
    ),
]


def build_case(op, operands, n_outputs, attributes, n_fed):
    """The first `n_fed` operands are the model's inputs, and the rest constants."""
    names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
    arrays = [(name, np.asarray(x)) for name, x in zip(names, operands, strict=True) if name]
    outputs = ",".join(f"y{i}" for i in range(n_outputs))
    domain, _, name = op.rpartition(".")
    nodes = [node(name, ",".join(names), outputs, domain=domain, **attributes)]
    model = build(nodes, dict(arrays[:n_fed]), dict(arrays[n_fed:]), outputs, opset=21)
    return model, dict(arrays[:n_fed])


@pytest.mark.parametrize("n_fed", [1, 99], ids=["constants", "fed"])
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("op, operands, n_outputs, attributes", CASES)
def test_operator(clika, op, operands, n_outputs, attributes, device, n_fed):
    model, inputs = build_case(op, operands, n_outputs, attributes, n_fed)
    ours = clika.run(model, inputs, "--device", device, "--precision", "exact")

    for a, b in zip(ours, run_onnxruntime(model, inputs), strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        if b.dtype.kind == "f":
            np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-5)
        elif "QLinear" in op or "QGemm" in op:
            # A result that is nearly a tie may round either way.
            assert np.abs(a.astype(int) - b).max() <= 1 and np.mean(a != b) < 0.01
        else:
            np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize("per_gate", [(), (24,)])
def test_dynamic_lstm(clika, per_gate):
    parameters = [scales(0.004, 2, *per_gate), np.zeros((2, *per_gate), S8)]
    operands = [real(5, 1, 9), whole(S8, 2, 9, 24) // 2, whole(S8, 2, 6, 24) // 2, real(2, 48)]
    model, inputs = build_case(
        "com.microsoft.DynamicQuantizeLSTM",
        operands + [None] * 4 + parameters * 2,
        3,
        {"hidden_size": 6, "direction": "bidirectional"},
        1,
    )
    # ONNX Runtime rounds the input and the state to eight bits, and Clika does not.
    for a, b in zip(clika.run(model, inputs), run_onnxruntime(model, inputs), strict=True):
        np.testing.assert_allclose(a, b, atol=0.01)


@pytest.mark.parametrize(
    "op, operands, n_outputs, attributes",
    [
        case("QuantizeLinear", [real(2, 3), scales(1, 4)]),
        case("QuantizeLinear", [real(2, 3), scales(1, 3)], axis=2),
        case("QuantizeLinear", [real(2, 3), scales(1), real()]),
        case("DequantizeLinear", [whole(U8, 2, 8), scales(1, 2, 3)], block_size=2),
        case("DequantizeLinear", [whole(U8, 3), scales(1), S8(0)]),
        contrib("QLinearAdd", [*tensor(U8, 3), *tensor(U8, 3)]),
        contrib("QLinearConcat", [*grid(U8), *tensor(U8, 3), whole(U8, 3)], axis=0),
        contrib(
            "MatMulNBits",
            [real(3, 40), whole(U8, 6, 2, 8), scales(1, 18)],
            K=40,
            N=6,
            block_size=16,
        ),
        contrib(
            "MatMulNBits",
            [real(3, 40), whole(U8, 6, 3, 8), scales(1, 18)],
            K=40,
            N=6,
            block_size=16,
            bits=0,
        ),
    ],
)
def test_a_bad_node_is_named(clika, op, operands, n_outputs, attributes):
    with pytest.raises(clika.Refusal, match='node "y0"'):
        clika.run(*build_case(op, operands, n_outputs, attributes, 1))
