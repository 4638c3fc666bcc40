"""The operators that are bound by memory, on their tuned kernels, against ONNX Runtime.

The kernels' own tests cover their arithmetic. These cover what lies between a node and its kernel,
with inputs whose axes are stored in any order.
"""

import re

import numpy as np
import pytest
from network import pick
from onnx_models import build, node
from reference import run_onnxruntime

SEEDS = range(25)


def random_shape(rng, rank):
    sizes = [pick(rng, 1, 2, 3, 4, 5, 9) for _ in range(rank)]
    sizes[rng.integers(rank)] = pick(rng, 1, 16, 21, 85)
    return sizes


class Case:
    """One node, whose inputs reach it through a Transpose each."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.feeds, self.constants = [], {}, {}

    def input(self, shape):
        name = f"x{len(self.feeds)}"
        order = self.rng.permutation(len(shape))
        values = self.rng.standard_normal(shape, np.float32)
        self.feeds[name] = np.ascontiguousarray(values.transpose(order))
        back = np.argsort(order).tolist()
        self.nodes.append(node("Transpose", name, f"{name}t", perm=back))
        return f"{name}t"

    def constant(self, values, dtype=np.float32):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(values, dtype)
        return name

    def model(self, op, inputs, opset=19, **attributes):
        nodes = [*self.nodes, node(op, ",".join(inputs), **attributes)]
        return build(nodes, self.feeds, self.constants, opset=opset)


def binary(case, rng):
    shape = random_shape(rng, rng.integers(1, 6))
    other = [pick(rng, 1, size) for size in shape[rng.integers(len(shape)) :]]
    op = pick(rng, "Add", "Sub", "Mul", "Div", "Max", "Min", "PRelu")
    return case.model(op, [case.input(shape), case.input(other)])


def power(case, rng):
    exponent = case.constant(pick(rng, 2, 3, -1, 0.5, 1.5))
    return case.model("Pow", [case.input(random_shape(rng, 3)), exponent])


def activation(case, rng):
    op = pick(rng, "Relu", "LeakyRelu", "Sigmoid", "HardSwish", "Tanh", "Erf", "Exp", "Sqrt")
    return case.model(op, [case.input(random_shape(rng, rng.integers(1, 5)))])


def pool(case, rng):
    rank = pick(rng, 1, 2, 2)
    window = [pick(rng, 2, 3, 5) for _ in range(rank)]
    attributes = {
        "kernel_shape": window,
        "strides": [pick(rng, 1, 2) for _ in window],
        "pads": [int(rng.integers(size - 1)) for size in window * 2],
        "ceil_mode": pick(rng, 0, 1),
    }
    op = pick(rng, "MaxPool", "AveragePool")
    if op == "AveragePool":
        attributes["count_include_pad"] = pick(rng, 0, 1)
    shape = [*random_shape(rng, 2), *(size + int(rng.integers(9)) for size in window)]
    return case.model(op, [case.input(shape)], **attributes)


def global_pool(case, rng):
    op = pick(rng, "GlobalAveragePool", "GlobalMaxPool")
    return case.model(op, [case.input(random_shape(rng, pick(rng, 3, 4, 4, 5)))])


def reduction(case, rng):
    axes = case.constant(pick(rng, [2, 3], [2, 3], [-1], [1], [1, 2], [0, 1, 2, 3]), np.int64)
    op = pick(rng, "ReduceSum", "ReduceMean", "ReduceMax")
    return case.model(op, [case.input(random_shape(rng, 4)), axes], keepdims=pick(rng, 0, 1))


def resize(case, rng):
    shape = [*random_shape(rng, 2), pick(rng, 1, 4, 7), pick(rng, 2, 9)]
    if pick(rng, False, True):
        target = [case.constant([1, 1, pick(rng, 1.5, 2, 4), pick(rng, 0.5, 2, 3)])]
    else:
        target = ["", case.constant([*shape[:2], pick(rng, 3, 16), pick(rng, 1, 17)], np.int64)]
    return case.model(
        "Resize",
        [case.input(shape), "", *target],
        mode=pick(rng, "nearest", "linear"),
        nearest_mode=pick(rng, "floor", "round_prefer_floor"),
        coordinate_transformation_mode=pick(
            rng, "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"
        ),
    )


def softmax(case, rng):
    rank = int(rng.integers(1, 5))
    inputs = [case.input(random_shape(rng, rank))]
    return case.model("Softmax", inputs, pick(rng, 11, 13), axis=int(rng.integers(rank)))


def layer_norm(case, rng):
    shape, axis = [*random_shape(rng, 2), pick(rng, 7, 96)], pick(rng, 1, 2)
    weights = [case.constant(rng.standard_normal(shape[axis:])) for _ in range(pick(rng, 1, 2))]
    return case.model("LayerNormalization", [case.input(shape), *weights], axis=axis)


def pad(case, rng):
    shape = random_shape(rng, rng.integers(1, 5))
    pads = [pick(rng, 0, 1, 3, -1 if size > 2 else 2) for size in shape * 2]
    pads[0] = 1
    return case.model("Pad", [case.input(shape), case.constant(pads, np.int64), case.constant(7)])


def pad_from_inside(case, rng):
    shape = random_shape(rng, rng.integers(1, 5))
    pads = [pick(rng, 0, min(size // 4, 3), -(size // 4), (size - 1) // 2) for size in shape * 2]
    inputs = [case.input(shape), case.constant(pads, np.int64)]
    return case.model("Pad", inputs, mode=pick(rng, "reflect", "edge", "wrap"))


def instance_norm(case, rng):
    shape = [*random_shape(rng, pick(rng, 2, 3)), pick(rng, 7, 300)]
    weights = [case.constant(rng.standard_normal(shape[1])) for _ in range(2)]
    return case.model("InstanceNormalization", [case.input(shape), *weights])


def patches(case, rng):
    block, counts = rng.integers(1, 5, (2, 2))
    columns = case.input([pick(rng, 1, 2), pick(rng, 1, 5, 16) * block.prod(), counts.prod()])
    sizes = [case.constant(shape, np.int64) for shape in (block * counts, block)]
    return case.model("Col2Im", [columns, *sizes], strides=block.tolist())


def selection(case, rng):
    shape = random_shape(rng, rng.integers(1, 5))
    axis = int(rng.integers(len(shape)))
    index = np.full(pick(rng, (), (1,), (1, 1)), rng.integers(-shape[axis], shape[axis]))
    return case.model("Gather", [case.input(shape), case.constant(index, np.int64)], axis=axis)


BUILDERS = [binary, power, activation, pool, global_pool, reduction, resize, softmax, layer_norm]
BUILDERS += [pad, pad_from_inside, instance_norm, patches, selection]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("make", BUILDERS)
def test_agrees_with_onnxruntime(clika, tmp_path, make, seed):
    case = Case(seed)
    path = tmp_path / "model.onnx"
    model = make(case, case.rng)
    path.write_bytes(model.SerializeToString())

    [expected] = run_onnxruntime(model, case.feeds)
    [actual] = clika.run(path, case.feeds, "--device", "cpu")

    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5, strict=True)
    assert not re.search(r"^ +\d+ .* reference ", clika("inspect", path), re.MULTILINE)
