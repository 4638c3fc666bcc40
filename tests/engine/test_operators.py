"""Operators against ONNX Runtime, with one request run on a series of shapes."""

import os
import random

import numpy as np
import pytest
from onnx import TensorProto
from onnx_models import DEVICES, assert_same, build, floats, ints, node
from random_layers import MAKERS
from random_nodes import noise
from reference import run_onnxruntime

SEEDS = int(os.environ.get("CLIKA_TEST_SEEDS", 20))


@pytest.fixture
def check_series(count_compiles):
    """Compares both devices with ONNX Runtime. Returns how many plans each of them compiled."""
    return lambda model, arrays: [sum(count_compiles(model, arrays, d, 1e-4)) for d in DEVICES]


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("make", MAKERS, ids=lambda make: make.__name__)
def test_random_use(check_series, make, seed):
    r = random.Random(seed)
    use = make(r)
    arrays = []
    for _ in range(4):
        shape = list(use.shape)
        for axis in use.open_axes:
            shape[axis] += r.randint(0, 3)
        arrays.append(noise(r, shape, use.dtype))
    inputs = {"x": arrays[0]}
    check_series(build(use.nodes, inputs, use.constants, use.outputs, use.opset, True), arrays)


def test_one_plan_serves_other_batches_and_picture_sizes(check_series):
    """The shape arithmetic is what PyTorch exports for interpolate, view and expand."""
    r = random.Random(0)
    nodes = [
        node("Conv", "x,w", "features", pads=[1, 1, 1, 1], strides=[2, 2]),
        node("MaxPool", "features", "pooled", kernel_shape=[2, 2], strides=[2, 2]),
        node("Shape", "features", "shape"),
        node("Resize", "pooled,,,shape", "enlarged", mode="linear"),
        node("Concat", "features,enlarged", "joined", axis=1),
        node("Gather", "shape,first", "batch_size"),
        node("Unsqueeze", "batch_size,zero", "batch"),
        node("Concat", "batch,rest", "flat_shape", axis=0),
        node("Reshape", "joined,flat_shape", "flat"),
        node("Concat", "batch,keep,one", "asked", axis=0),
        node("Equal", "asked,keep", "is_kept"),
        node("Where", "is_kept,one,asked", "token_shape"),
        node("Cast", "token_shape", "cast_shape", to=TensorProto.INT64),
        node("Expand", "token,cast_shape", "tokens"),
        node("Concat", "tokens,flat", "sequence", axis=2),
        node("Slice", "sequence,one,end,one", "tail"),
        node("Softmax", "tail", axis=1),
    ]
    constants = {"w": noise(r, [4, 3, 3, 3]), "token": noise(r, [1, 8, 1]), "first": np.int64(0)}
    constants |= {"zero": ints(0), "one": ints(1), "keep": ints(-1), "rest": ints(8, -1)}
    constants["end"] = ints(2**63 - 1)
    arrays = [noise(r, shape) for shape in [(2, 3, 16, 16), (3, 3, 23, 9), (5, 3, 12, 40)]]
    model = build(nodes, {"x": arrays[0]}, constants, open_shapes=True)
    assert check_series(model, arrays) == [1, 1]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("op", "constants", "attributes", "bad_shape", "cause"),
    [
        ("Conv", {"w": np.ones((1, 2, 3, 3), np.float32)}, {}, (1, 2, 2, 4), "too small"),
        ("Conv", {"w": np.ones((1, 2, 3, 3), np.float32)}, {}, (1, 3, 4, 4), "channels"),
        ("Add", {"b": np.ones(4, np.float32)}, {}, (1, 2, 4, 5), "broadcast"),
        ("Reshape", {"s": ints(-1, 8)}, {}, (1, 2, 3, 3), "number of elements"),
        ("Squeeze", {"axes": ints(0)}, {}, (2, 2, 4, 4), "not 1"),
        ("TopK", {"k": ints(3)}, {}, (1, 2, 4, 2), "k is 3"),
        ("Gather", {"i": ints(3)}, {"axis": 3}, (1, 2, 4, 3), "out of range"),
        ("SpaceToDepth", {}, {"blocksize": 2}, (1, 2, 4, 5), "does not divide"),
        ("GridSample", {"g": np.zeros((1, 2, 2, 2), np.float32)}, {}, (1, 2, 4, 0), "is empty"),
        ("Pad", {"p": ints(*[1] * 8)}, {"mode": "edge"}, (1, 2, 0, 4), "nothing is left"),
    ],
)
def test_a_plan_refuses_a_later_shape_that_is_wrong(
    run_series, device, op, constants, attributes, bad_shape, cause
):
    good = noise(random.Random(0), (1, 2, 4, 4))
    nodes = [node(op, ",".join(["x", *constants]), "y,i" if op == "TopK" else "y", **attributes)]
    model = build(nodes, {"x": good}, constants, open_shapes=True)
    lines, outputs = run_series(model, device, [good, np.ones(bad_shape, np.float32), good])
    assert cause in lines[1]
    assert_same(outputs[2], run_onnxruntime(model, {"x": good}))


@pytest.mark.parametrize("device", DEVICES)
def test_an_empty_batch_passes_through(clika, device):
    r = random.Random(0)
    nodes = [
        node("Conv", "x,w", "a"),
        node("Relu", "a", "b"),
        node("GlobalAveragePool", "b", "c"),
        node("Flatten", "c", "d"),
        node("MatMul", "d,m", "y"),
        node("ReduceSum", "y,axes", "total"),
    ]
    inputs = {"x": np.zeros((0, 3, 5, 5), np.float32)}
    constants = {"w": noise(r, [4, 3, 3, 3]), "m": noise(r, [4, 2]), "axes": ints(0)}
    ours = clika.run(build(nodes, inputs, constants, "y,total"), inputs, "--device", device)
    assert_same(ours, [np.zeros((0, 2), np.float32), np.zeros((1, 2), np.float32)])


LEAST, MOST = -(2**63), 2**63 - 1


@pytest.mark.parametrize(
    ("op", "a", "b", "expected"),
    [
        ("Add", ints(2**53, MOST), ints(1, 1), ints(2**53 + 1, LEAST)),
        ("Div", ints(LEAST, -7, 7), ints(-1, 2, -2), ints(LEAST, -3, -3)),
        ("Mod", ints(LEAST, -7, 7), ints(-1, 2, -2), ints(0, 1, -1)),
        ("Pow", ints(3, 2, -1), ints(39, -1, -3), ints(3**39, 0, -1)),
        ("Max", ints(2**53, MOST - 1), ints(2**53 + 1, MOST), ints(2**53 + 1, MOST)),
        ("Div", np.uint64([2**64 - 1]), np.uint64([2]), np.uint64([MOST])),
        ("Less", np.uint64([1]), np.uint64([2**63]), np.array([True])),
        ("Max", floats(np.nan, 1), floats(1, np.nan), floats(np.nan, np.nan)),
        ("Equal", floats(np.nan, 0), floats(np.nan, -0.0), np.array([False, True])),
    ],
)
def test_extreme_elements(clika, op, a, b, expected):
    inputs = {"a": a, "b": b}
    assert_same(clika.run(build([node(op, "a,b")], inputs), inputs), [expected])


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
@pytest.mark.parametrize(
    "coordinates",
    ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"],
)
def test_nearest_breaks_ties_as_onnxruntime_does(check_series, coordinates, rounding):
    attributes = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
    constants = {f"t{size}": ints(1, 1, 1, size) for size in range(1, 61)}
    nodes = [node("Resize", f"x,,,{name}", f"y{name}", **attributes) for name in constants]
    nodes.append(node("Concat", ",".join(f"y{name}" for name in constants), axis=3))
    arrays = [np.arange(size, dtype=np.float32).reshape(1, 1, 1, size) for size in range(1, 41)]
    check_series(build(nodes, {"x": arrays[0]}, constants, opset=19, open_shapes=True), arrays)
