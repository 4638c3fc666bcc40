"""Fused element-wise chains and reductions, on every instruction set, against the plain kernels."""

import os
import random

import numpy as np
import pytest
from onnx import TensorProto
from onnx_models import assert_same, build, ints, node
from random_nodes import noise, some_axes

SEEDS = int(os.environ.get("CLIKA_TEST_SEEDS", 15))
FUNCTIONS = [
    "Abs",
    "Atan",
    "Ceil",
    "Celu",
    "Cos",
    "Elu",
    "Floor",
    "IsNaN",
    "Log",
    "Mish",
    "Neg",
    "Reciprocal",
    "Round",
    "Selu",
    "Sign",
    "Sin",
    "Softplus",
    "Softsign",
    "ThresholdedRelu",
]
SPECIALS = [0, -0.0, 0.5, 1.5, -2.5, 1e-42, 2**23 + 1, 3e38, -3e38, np.inf, np.nan]


@pytest.fixture(scope="module")
def compare(clika, instruction_sets):
    """Returns the plan, as text."""

    def run(model, inputs, rtol=1e-5, atol=1e-5):
        expected = clika.run(model, inputs, "--device", "reference")
        for name in instruction_sets:
            assert_same(clika.run(model, inputs, env={"CLIKA_ISA": name}), expected, rtol, atol)
        plan = clika("inspect", clika.folder / "model.onnx")
        assert "reference" not in plan
        return plan

    return run


@pytest.mark.parametrize("op", FUNCTIONS)
def test_functions_over_their_whole_range(compare, op):
    sizes = np.geomspace(1e-30, 1e30, 3000)
    x = np.concatenate([np.linspace(-40, 40, 4001), sizes, -sizes, SPECIALS]).astype(np.float32)
    atol = 2e-7 if op in ("Sin", "Cos") else 1e-36
    compare(build([node(op, "x")], {"x": x}), {"x": x}, 2e-6, atol)


def test_powers(compare):
    x = np.concatenate([np.geomspace(1e-12, 1e12, 500), SPECIALS]).astype(np.float32)
    exponents = np.array([[-0.75], [0.3], [-2], [2.5], [0]], np.float32)
    compare(build([node("Pow", "x,p")], {"x": x}, {"p": exponents}), {"x": x}, 5e-6, 1e-36)


def add_step(r, nodes, values, name):
    """Any float32 values go in, and one comes out. Every operation is exact or smooth."""
    a, b = values[-1], r.choice(values)
    kind = r.choice(["binary", "binary", "unary", "choice", "cast", "variadic"])
    if kind == "binary":
        nodes.append(node(r.choice(["Add", "Sub", "Mul", "Max", "Min"]), f"{b},{a}", name))
    elif kind == "unary":
        nodes.append(node(r.choice(["Abs", "Neg", "Relu", "Sign", "Floor"]), a, name))
    elif kind == "variadic":
        nodes.append(node(r.choice(["Max", "Min"]), f"{a},{b},{r.choice(values)}", name))
    elif kind == "choice":
        test = r.choice(["Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"])
        nodes += [
            node(test, f"{a},{b}", f"{name}t"),
            node("Less", "x,scalar", f"{name}u"),
            node(r.choice(["And", "Or", "Xor"]), f"{name}t,{name}u", f"{name}v"),
            node("Not", f"{name}v", f"{name}w"),
            node("Where", f"{name}w,{a},{r.choice(values)}", name),
        ]
    else:
        to = r.choice([TensorProto.INT32, TensorProto.INT64, TensorProto.DOUBLE, TensorProto.UINT8])
        nodes += [
            node("Cast", a, f"{name}t", to=to),
            node("Cast", "three", f"{name}u", to=to),
            node(r.choice(["Add", "Sub", "Mul", "Div", "Max"]), f"{name}t,{name}u", f"{name}v"),
            node("Cast", f"{name}v", name, to=TensorProto.FLOAT),
        ]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_chains(compare, seed):
    r = random.Random(seed)
    shape = [r.choice([1, 3, 17, 70]) for _ in range(3)]
    inputs = {"x": noise(r, shape) * 4, "turned": noise(r, shape[::-1])}
    constants = {"row": noise(r, shape[2]), "column": noise(r, [shape[1], 1])}
    constants |= {"scalar": noise(r, []), "three": np.float32(3)}
    nodes, values = [node("Transpose", "turned", "z")], ["z", *constants, "x"]
    for step in range(r.randint(2, 14)):
        add_step(r, nodes, values, f"v{step}")
        values.append(f"v{step}")
    outputs = ",".join({values[-1]: 0, r.choice(values[6:]): 0})
    compare(build(nodes, inputs, constants, outputs), inputs, 0, 0)


def test_a_chain_with_a_shared_part_is_one_step(compare):
    nodes = [
        node("Mul", "x,x", "a"),
        node("Sin", "a", "b"),
        node("Gelu", "a", "c", approximate="tanh"),
    ]
    inputs = {"x": noise(random.Random(0), [5, 100])}
    plan = compare(
        build([*nodes, node("Div", "b,x", "d"), node("Add", "c,d")], inputs, opset=20), inputs
    )
    assert plan.count("formula") == 1 and "elementwise" not in plan


@pytest.mark.parametrize("seed", range(3 * SEEDS))
def test_reductions_on_any_layout(compare, seed):
    r = random.Random(seed)
    rank = r.randint(1, 4)
    shape = [r.choice([1, 2, 5, 16, 37] + [5000] * (rank == 1)) for _ in range(rank)]
    x = np.round(noise(r, shape), 1)
    x.flat[r.randrange(x.size)] = r.choice([0, 0, np.nan, np.inf, -np.inf])
    axis, flag = r.randrange(rank), r.randint(0, 1)
    kind = r.choice(["Sum", "Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSumExp"])
    nodes = [
        node("Transpose", "x", "t", perm=r.sample(range(rank), rank)),
        node(f"Reduce{kind}", "t,axes", keepdims=flag),
        node("Cos", "t", "small"),
        node("ReduceProd", "small,axes", "product"),
        node(
            r.choice(["ArgMax", "ArgMin"]),
            "t",
            "best",
            axis=axis,
            select_last_index=flag,
            keepdims=r.randint(0, 1),
        ),
        node("TopK", "x,k", "top,places", axis=axis, largest=flag),
        node("LogSoftmax", "t", "scores", axis=axis),
    ]
    constants = {"axes": ints(*some_axes(r, rank)), "k": ints(r.randint(1, shape[axis]))}
    model = build(nodes, {"x": x}, constants, "y,product,best,top,places,scores")
    compare(model, {"x": x}, 1e-4, 1e-4)


@pytest.mark.parametrize("axis", range(3))
def test_counting(compare, axis):
    inputs = {"x": noise(random.Random(axis), [3, 20, 7], np.int64) << 40}
    compare(build([node("ReduceSum", "x,axes")], inputs, {"axes": ints(axis)}), inputs)
