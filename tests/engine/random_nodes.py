"""Seeded random uses of operators, in old and new opsets, for comparison with ONNX Runtime.

Each maker takes a `random.Random`. Its model has one input, "x", and is valid for every size from
the given one upwards on the axes that it calls open.
"""

from dataclasses import dataclass, field

import numpy as np
from onnx import numpy_helper
from onnx_models import floats, ints, node

INT64_MAX = 2**63 - 1
MAKERS = []


@dataclass
class Use:
    nodes: list
    shape: list
    open_axes: list
    constants: dict = field(default_factory=dict)
    opset: int = 18
    outputs: str = "y"
    dtype: type = np.float32


def maker(function):
    MAKERS.append(function)
    return function


def noise(r, shape, dtype=np.float32):
    values = np.random.default_rng(r.getrandbits(32)).standard_normal(shape)
    return np.asarray(values * (1 if np.dtype(dtype).kind == "f" else 5)).astype(dtype)


def sizes(r, count, low=1, high=5):
    return [r.randint(low, high) for _ in range(count)]


def any_axis(r, rank):
    return r.randrange(-rank, rank)


def some_axes(r, rank):
    return [axis - r.choice([0, rank]) for axis in r.sample(range(rank), r.randint(1, rank))]


def any_tensor(r, nodes, rank, *arguments, **options):
    return Use(nodes, sizes(r, rank), list(range(rank)), *arguments, **options)


def with_list(op, name, values, as_input, outputs="y", **attributes):
    """A node and its constants, for a list that newer opsets take as an input."""
    if as_input:
        return [node(op, f"x,{name}", outputs, **attributes)], {name: ints(*values)}
    return [node(op, "x", outputs, **attributes, **{name: values})], {}


def window(r, channels):
    """Returns a window's attributes, an input shape that it fits, and the open axes."""
    rank = r.choice([1, 2, 2, 2, 3])
    kernel = sizes(r, rank, 1, 4)
    attributes = {"kernel_shape": kernel, "strides": [r.randint(1, k) for k in kernel]}
    if r.random() < 0.3:
        attributes["auto_pad"] = r.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
    else:
        attributes["pads"] = [r.randrange(k) for k in kernel * 2]
        attributes["dilations"] = sizes(r, rank, 1, 2)
    return attributes, [r.randint(1, 2), channels, *sizes(r, rank, 7, 10)], [0, *range(2, 2 + rank)]


@maker
def convolution(r):
    op = r.choice(["Conv", "ConvTranspose"])
    groups, depth, filters = sizes(r, 3, 1, 3)
    attributes, shape, open_axes = window(r, groups * depth)
    weights = [groups * filters, depth] if op == "Conv" else [groups * depth, filters]
    if op == "ConvTranspose" and "pads" in attributes:
        attributes["output_padding"] = [r.randrange(s) for s in attributes["strides"]]
    if op == "ConvTranspose" and r.random() < 0.2:
        open_axes = [0]
        attributes["output_shape"] = [
            (size - 1) * stride + kernel - r.randint(0, 3)
            for size, stride, kernel in zip(
                shape[2:], attributes["strides"], attributes["kernel_shape"], strict=True
            )
        ]
    constants = {"w": noise(r, weights + attributes["kernel_shape"])}
    if r.random() < 0.7:
        constants["b"] = noise(r, groups * filters)
    nodes = [node(op, ",".join(["x", *constants]), group=groups, **attributes)]
    return Use(nodes, shape, open_axes, constants, r.choice([7, 11, 22]))


@maker
def pooling(r):
    attributes, shape, open_axes = window(r, r.randint(1, 20))
    attributes["ceil_mode"] = r.randint(0, 1)
    if r.random() < 0.5:
        nodes = [node("AveragePool", "x", count_include_pad=r.randint(0, 1), **attributes)]
        return Use(nodes, shape, open_axes, opset=19)
    outputs = r.choice(["y", "y,indices"])
    nodes = [node("MaxPool", "x", outputs, storage_order=r.randint(0, 1), **attributes)]
    return Use(nodes, shape, open_axes, outputs=outputs)


@maker
def resize(r):
    mode = r.choice(["nearest", "nearest", "linear", "cubic"])
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": r.choice(
            ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel"]
            + ["align_corners", "asymmetric"]
        ),
        "nearest_mode": r.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
        "exclude_outside": int(mode == "cubic" and r.random() < 0.5),
    }
    shape = [r.randint(1, 2), r.randint(1, 20), *sizes(r, 2, 4, 9)]
    if r.random() < 0.5:
        inputs, target = "x,,t", floats(*r.choices([0.3, 0.5, 0.75, 1.7, 2, 2, 3], k=2))
    else:
        inputs, target = "x,,,t", ints(*sizes(r, 2, 1, 20))
    nodes = [node("Resize", inputs, axes=[2, 3], **attributes)]
    return Use(nodes, shape, [0, 2, 3], {"t": target}, opset=19)


@maker
def old_resize(r):
    opset, mode = r.choice([7, 9, 10]), r.choice(["nearest", "linear"])
    scales = [1.0, 1.0, *r.choices([1.0, 1.5, 2.0, 3.0] + [0.5, 0.6] * (opset == 10), k=2)]
    if opset == 7:
        return Use([node("Upsample", "x", mode=mode, scales=scales)], [1, 2, 4, 5], [2, 3], opset=7)
    nodes = [node("Upsample" if opset == 9 else "Resize", "x,scales", mode=mode)]
    return Use(nodes, [1, 2, 4, 5], [2, 3], {"scales": floats(*scales)}, opset)


@maker
def slicing(r):
    rank = r.randint(1, 4)
    axes = some_axes(r, rank)
    bounds = [*range(-7, 8), -INT64_MAX - 1, 1000]
    lists = {"starts": r.choices(bounds + [INT64_MAX], k=len(axes))}
    lists |= {"ends": r.choices(bounds, k=len(axes)), "axes": axes}
    if r.random() < 0.2:
        lists["axes"] = [axis % rank for axis in axes]
        return any_tensor(r, [node("Slice", "x", **lists)], rank, opset=9)
    lists["steps"] = r.choices([1, 1, 2, 3, -1, -2, 2**40], k=len(axes))
    constants = {name: ints(*values) for name, values in lists.items()}
    return any_tensor(r, [node("Slice", "x,starts,ends,axes,steps")], rank, constants)


@maker
def padding(r):
    rank, opset = r.randint(1, 4), r.choice([7, 11, 19])
    mode = r.choice(["constant", "reflect", "edge"] + ["wrap"] * (opset == 19))
    pads = sizes(r, 2 * rank, -1, 2)
    attributes = {"value": 1.5} if opset == 7 else {}
    nodes, constants = with_list("Pad", "pads", pads, opset >= 11, mode=mode, **attributes)
    return Use(nodes, sizes(r, rank, 5, 7), list(range(rank)), constants, opset)


@maker
def reduction(r):
    op = "Reduce" + r.choice(["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSumExp"])
    rank, opset = r.randint(1, 4), r.choice([11, 13, 18])
    as_input = opset >= (13 if op == "ReduceSum" else 18)
    nodes, constants = with_list(op, "axes", some_axes(r, rank), as_input, keepdims=r.randint(0, 1))
    exact = op in ("ReduceSum", "ReduceMax", "ReduceMin")
    dtype = r.choice([np.float32, np.int32, np.int64]) if exact else np.float32
    return any_tensor(r, nodes, rank, constants, opset, dtype=dtype)


@maker
def softmax(r):
    rank = r.randint(1, 4)
    nodes = [node(r.choice(["Softmax", "LogSoftmax"]), "x", axis=any_axis(r, rank))]
    return any_tensor(r, nodes, rank, opset=r.choice([11, 13]))


@maker
def broadcasting(r):
    op = r.choice(["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Less", "Equal"])
    dtype = r.choice([np.float32, np.float64, np.int32, np.int64])
    full = sizes(r, r.randint(0, 4), 2, 4)
    shape, other = ([r.choice([1, n]) for n in full][r.randint(0, len(full)) :] for _ in "ab")
    constant = noise(r, other, dtype)
    attributes = (
        {"fmod": int(constant.dtype.kind == "f" or r.random() < 0.5)} if op == "Mod" else {}
    )
    open_axes = [-i for i in range(1, len(shape) + 1) if i > len(other) or other[-i] == 1]
    constants = {"c": np.where(constant == 0, dtype(3), constant)}
    return Use([node(op, "x,c", **attributes)], shape, open_axes, constants, dtype=dtype)


@maker
def matrices(r):
    rows, depth, columns = sizes(r, 3, 1, 20)
    if r.random() < 0.5:
        a = r.choice([[], [rows], [2, rows], [3, 1, rows]])
        b = r.choice([[depth], [depth, columns], [2, depth, columns]])
        return Use([node("MatMul", "x,b")], [*a, depth], [-2] if a else [], {"b": noise(r, b)})
    flip_a, flip_b = r.randint(0, 1), r.randint(0, 1)
    constants = {
        "b": noise(r, [columns, depth] if flip_b else [depth, columns]),
        "c": noise(r, r.choice([[], [1], [columns], [1, columns]])),
    }
    nodes = [
        node("Gemm", "x,b,c", transA=flip_a, transB=flip_b, alpha=0.5, beta=r.choice([1.0, 2.0]))
    ]
    return Use(nodes, [depth, rows] if flip_a else [rows, depth], [flip_a], constants, 11)


@maker
def ranking(r):
    """On small integers, so that there are ties."""
    rank = r.randint(1, 3)
    axis, flag = any_axis(r, rank), r.randint(0, 1)
    use = Use([], sizes(r, rank, 6, 12), list(range(rank)), dtype=np.int32)
    if r.random() < 0.5:
        use.nodes = [node(r.choice(["ArgMax", "ArgMin"]), "x", axis=axis, select_last_index=flag)]
    else:
        use.outputs, use.constants = "y,indices", {"k": ints(r.randint(1, 6))}
        use.nodes = [node("TopK", "x,k", use.outputs, axis=axis, largest=flag)]
    return use


@maker
def split_and_join(r):
    rank, parts, opset = r.randint(1, 4), sizes(r, 3, 0, 4), r.choice([11, 13, 18])
    axis, shape = any_axis(r, rank), sizes(r, rank)
    parts[0] += 1
    shape[axis] = sum(parts)
    nodes, constants = with_list("Split", "split", parts, opset >= 13, "a,b,c", axis=axis)
    nodes += [node("Neg", "b", "d"), node("Concat", ",".join(r.choices("abcdx", k=4)), axis=axis)]
    open_axes = [i for i in range(rank) if i != axis % rank]
    return Use(nodes, shape, open_axes, constants, opset, "y,c")


@maker
def chain_of_views(r):
    rank, nodes, constants = 3, [], {}
    for step in range(5):
        source, result, extra = f"v{step}" if step else "x", f"v{step + 1}", f"c{step}"
        kind = r.choice(["Transpose", "Unsqueeze", "Expand", "Flatten", "Tile", "Gather", "Relu"])
        attributes, values = {}, None
        if kind == "Transpose":
            attributes = {"perm": r.sample(range(rank), rank)}
        elif kind == "Unsqueeze":
            values, rank = [any_axis(r, rank + 1)], rank + 1
        elif kind == "Expand":
            values, rank = [2] + [1] * rank, rank + 1
        elif kind == "Flatten":
            attributes, rank = {"axis": any_axis(r, rank)}, 2
        elif kind == "Tile":
            values = sizes(r, rank, 1, 2)
        elif kind == "Gather":
            attributes, values = {"axis": any_axis(r, rank)}, [0, -1, 0]
        if values:
            constants[extra], source = ints(*values), f"{source},{extra}"
        nodes.append(node(kind, source, result, **attributes))
    return any_tensor(r, nodes, 3, constants, outputs="v5")


@maker
def shape_arithmetic(r):
    """Sizes go through arithmetic, and then are an output, a shape and a bound."""
    nodes = [
        node("Shape", "x", "shape"),
        node(r.choice(["Add", "Sub", "Mul", "Min", "Max"]), "shape,a", "first"),
        node(r.choice(["Div", "Mod", "Sub"]), "first,b", "second"),
        node("Max", "second,zero", "size"),
        node("ConstantOfShape", "size", value=numpy_helper.from_array(floats(2))),
        node("Slice", "x,second,shape", "part"),
        node("Gather", "second,one", "limit"),
        node("Range", "zero,limit,step", "range"),
    ]
    constants = {"a": ints(*sizes(r, 2, -4, 6)), "b": ints(*r.choices([-2, 1, 2, 3], k=2))}
    constants |= {"zero": np.int64(0), "one": np.int64(1), "step": np.int64(r.choice([1, 2, -1]))}
    return any_tensor(r, nodes, 2, constants, outputs=r.choice(["y", "part", "range", "second"]))


@maker
def normalization(r):
    op, opset, length, attributes = r.choice(
        [
            ("BatchNormalization", r.choice([7, 9, 15]), 6, {}),
            ("InstanceNormalization", 7, 6, {}),
            ("GroupNormalization", 21, 6, {"num_groups": r.choice([1, 2, 3])}),
            ("LayerNormalization", 17, 5, {}),
        ]
    )
    names = "sbmv" if op == "BatchNormalization" else "sb"
    constants = {name: np.abs(noise(r, length)) + np.float32(0.1) for name in names}
    nodes = [node(op, ",".join("x" + names), epsilon=0.01, **attributes)]
    return Use(nodes, [r.randint(1, 2), 6, r.randint(1, 4), 5], [0, 2], constants, opset)


@maker
def indexing(r):
    rank, count = r.randint(2, 4), r.randint(1, 3)
    kind, depth = r.choice(["GatherElements", "GatherND", "ScatterND"]), r.randint(1, rank)
    shape = [count, 2, depth] if kind == "GatherND" else sizes(r, rank, 1, 3)
    use = Use([node(kind, "x,i")], sizes(r, rank, 3, 5), list(range(rank)))
    use.constants["i"] = noise(r, shape, np.int64) % 6 - 3
    if kind == "GatherElements":
        use.nodes = [node(kind, "x,i", axis=any_axis(r, rank))]
    elif kind == "ScatterND":
        use.nodes = [node(kind, "x,i,u", reduction=r.choice(["add", "mul", "max", "min"]))]
        use.constants = {"i": noise(r, [4, depth], np.int64) % 6 - 3}
        use.constants["u"] = noise(r, [4, *use.shape[depth:]])
        use.open_axes = list(range(depth))
    return use


@maker
def blocks(r):
    block = r.randint(1, 3)
    nodes = [
        node("DepthToSpace", "x", "wide", blocksize=block, mode=r.choice(["DCR", "CRD"])),
        node("CumSum", "wide,axis", "sums", exclusive=r.randint(0, 1), reverse=r.randint(0, 1)),
        node("SpaceToDepth", "sums", blocksize=block),
    ]
    shape = [1, block * block * r.randint(1, 3), *sizes(r, 2)]
    return Use(nodes, shape, [0, 2, 3], {"axis": np.int64(any_axis(r, 4))}, outputs="y,wide")


@maker
def old_attributes(r):
    """Operators whose inputs were attributes in opset 9."""
    nodes = [
        node("Unsqueeze", "x", "a", axes=[0, 3]),
        node("Clip", "a", "b", **r.choice([{"min": -0.5}, {"max": 0.5}, {"min": 0.0, "max": 1.0}])),
        node("Dropout", "b", "c,mask", ratio=0.3),
        node("Squeeze", "c", "d", **r.choice([{}, {"axes": [3]}])),
        node("TopK", "d", "y,indices", k=r.randint(1, 2)),
    ]
    return Use(nodes, [r.randint(1, 2), 4], [0, 1], opset=9)
