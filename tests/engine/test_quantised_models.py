"""Whole quantised graphs on the int8 kernels."""

import os

import numpy as np
import onnx
import pytest
from network import Network
from onnx_models import assert_same, build, node
from quantising import FORMS, quantise
from random_quantised import make_quantised_network
from reference import make_inputs, relative_error, run_onnxruntime

SEEDS = int(os.environ.get("CLIKA_TEST_SEEDS", 100))


def list_kernels(clika, path, *options):
    """The second table of a profile ends each line with a kernel."""
    totals = clika("profile", path, "--seconds=0.001", *options).split("\n\n")[2].splitlines()[1:-1]
    return [line.split()[-1] for line in totals for _ in range(int(line.split()[0]))]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_graph(clika, instruction_sets, tmp_path, seed):
    model, inputs = make_quantised_network(seed)
    expected = clika.run(model, inputs, "--device=reference")
    for name in {instruction_sets[0], instruction_sets[seed % len(instruction_sets)]}:
        ours = clika.run(model, inputs, "--precision=exact", env={"CLIKA_ISA": name})
        assert_same(ours, expected, rtol=0, atol=0)

    onnx.save(model, tmp_path / "random.onnx")
    shape = "x".join(map(str, inputs["x"].shape))
    plan = clika("inspect", tmp_path / "random.onnx", f"--shape=x={shape}", "--precision=exact")
    assert "Plan" in plan and not {"Conv", "MatMul"} & set(plan.split())


def make_float_network():
    """With each kind of block that the usual networks have."""
    net = Network((3, 32, 32))
    x = net.node("MaxPool", net.relu(net.conv("input", 16, 3)), kernel_shape=[2, 2], strides=[2, 2])
    y = net.relu6(net.conv(net.relu6(net.conv(x, 48)), 48, 3, groups=48))
    gates = net.node("Sigmoid", net.conv(net.node("GlobalAveragePool", y), 48))
    x = net.node("Add", x, net.conv(net.node("Mul", y, gates), 16))
    y = net.conv(x, 24, 3, 2)
    y = net.node(
        "Resize", net.node("Mul", y, net.node("Sigmoid", y)), "", net.constant([1, 1, 2, 2])
    )
    z = net.node("AveragePool", x, kernel_shape=[4, 4], strides=[4, 4])
    z = net.node("Resize", z, "", net.constant([1, 1, 4, 4]), mode="linear")
    x = net.node("LeakyRelu", net.conv(net.conv(net.concat(x, y, z), 32), 32, 3))
    rows = net.node("Transpose", net.node("Reshape", x, net.ints(0, 32, -1)), perm=[0, 2, 1])
    rows = net.node("Add", net.node("MatMul", rows, net.noise((32, 20), 0.2)), net.noise(20))
    pooled = net.node("Flatten", net.node("GlobalAveragePool", x))
    return net.finish(rows, net.node("Gemm", pooled, net.noise((10, 32)), net.noise(10), transB=1))


def check_outputs(outputs, model, original, inputs):
    """A rounding that differs spreads, until each result has quantising's noise on its own."""
    references = [run_onnxruntime(each, inputs) for each in (model, original)]
    for ours, expected, unquantised in zip(outputs, *references, strict=True):
        assert relative_error(ours, expected) < 2 * relative_error(expected, unquantised)


@pytest.mark.parametrize("form", FORMS)
def test_what_the_quantiser_writes(clika, instruction_sets, tmp_path, form):
    original, path = make_float_network(), tmp_path / "quantised.onnx"
    inputs = make_inputs(None, original)
    model = quantise(original, inputs, form, path)

    for name in instruction_sets:
        check_outputs(clika.run(path, inputs, env={"CLIKA_ISA": name}), model, original, inputs)
    assert "reference" not in list_kernels(clika, path)
    if form != "qdq-u16":
        assert sum("-int8" in name for name in list_kernels(clika, path, "--precision=exact")) == 10


@pytest.mark.parametrize("precision", ["exact", "auto"])
@pytest.mark.parametrize("form", ["qdq-s8", "qop-u8-channels", "dynamic-u8"])
def test_cuda_runs_them_in_floats(open_model, tmp_path, form, precision):
    original, path = make_float_network(), tmp_path / "quantised.onnx"
    inputs = make_inputs(None, original)
    model = quantise(original, inputs, form, path)

    with open_model(path, "cuda", precision) as session:
        check_outputs(session.run(inputs["input"]), model, original, inputs)
        devices = [step.device for step in session.steps()]
    if precision == "auto" and form != "qop-u8-channels":
        assert set(devices) == {b"cuda:0"}


@pytest.mark.parametrize("rows", [[0, 3], [3, 0]])
def test_a_product_of_no_rows(count_compiles, rows):
    """As in a second stage, when the first has found nothing."""
    random = np.random.default_rng(0)
    series = [random.integers(0, 256, (count, 8), np.uint8) for count in rows]
    constants = {"w": random.integers(0, 256, (8, 4), np.uint8)}
    model = build([node("MatMulInteger", "x,w")], {"x": series[0]}, constants, open_shapes=True)
    count_compiles(model, series)


def test_weights_alone_become_floats(clika, tmp_path):
    random = np.random.default_rng(0)
    inputs = {"x": random.standard_normal((1, 8, 6, 6), np.float32)}
    constants = {
        "codes": random.integers(-128, 128, (4, 8, 3, 3), np.int8),
        "scale": np.float32([1, 2, 3, 4]) / 500,
    }
    nodes = [node("DequantizeLinear", "codes,scale", "w", axis=0), node("Conv", "x,w")]
    onnx.save(model := build(nodes, inputs, constants), path := tmp_path / "weights.onnx")

    assert_same(clika.run(path, inputs, "--precision=exact"), run_onnxruntime(model, inputs))
    assert not any(
        "quantise" in kernel or kernel == "reference" for kernel in list_kernels(clika, path)
    )


@pytest.mark.parametrize(
    "name, like",
    [
        ("yolov8n-int8", "yolov8n-dequant"),
        ("yolo11n-int8", "yolo11n-dequant"),
        ("yolo11n-pose-qdq", "yolo11n-dequant"),
        ("yunet-n-320-qop", "yunet-s-640"),
    ],
)
def test_corpus_file(clika, corpus, name, like):
    """The elements' tests check what these find."""
    model = onnx.load(path := corpus / "models" / f"{name}.onnx")
    inputs = make_inputs(like, model)

    for ours, expected in zip(clika.run(path, inputs), run_onnxruntime(model, inputs), strict=True):
        assert relative_error(ours, expected) < 2e-2
    assert "reference" not in list_kernels(clika, path)
