"""How the time to a first result grows with the number of nodes, for graphs of several forms.

Linear growth makes the last column 1. Each form is built at a quarter of the size and at all of it,
and run by the tool in a fresh process.
"""

import argparse
import resource
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from timing import TOOL, call, print_row, print_titles, workspace

CHANNELS = 4
CONSTANTS = {
    "filter": np.full((CHANNELS, CHANNELS, 1, 1), 1 / CHANNELS, np.float32),
    "ones": np.ones(CHANNELS, np.float32),
    "scale": np.ones((CHANNELS, 1, 1), np.float32),
    "matrix": np.eye(4, dtype=np.float32),
    "one": np.float32(1),
    "two": np.float32(2),
    "pads": np.array([0, 0, 1, 1] * 2),
    "halves": np.array([2, 2]),
    "zero": np.array([0]),
    "yes": np.array(True),
    "trips": np.array(1),
}


class Graph:
    def __init__(self):
        self.nodes = []

    def __call__(self, op, *inputs, n_outputs=1, **attributes):
        outputs = [f"v{len(self.nodes)}_{index}" for index in range(n_outputs)]
        self.nodes.append(helper.make_node(op, inputs, outputs, **attributes))
        return outputs[0] if n_outputs == 1 else outputs


def chain(block):
    def make(g, size):
        x = "x"
        while len(g.nodes) < size:
            x = block(g, x)
        return [x]

    return make


def fan(block, join=None):
    def make(g, size):
        ends = []
        while len(g.nodes) < size:
            ends.append(block(g, "x"))
        return [join(g, ends)] if join else ends

    return make


def layer_norm(g, x):
    centred = g("Sub", x, g("ReduceMean", x, axes=[-1]))
    variance = g("ReduceMean", g("Pow", centred, "two"), axes=[-1])
    return g("Div", centred, g("Sqrt", g("Add", variance, "one")))


def attention(g, x):
    scores = g("MatMul", g("MatMul", x, "matrix"), g("Transpose", x, perm=[0, 1, 3, 2]))
    return g("MatMul", g("Softmax", g("Div", scores, "two")), x)


def convolution(g, x):
    y = g("Conv", g("Pad", x, "pads"), "filter", strides=[1, 1])
    y = g("BatchNormalization", g("MaxPool", y, kernel_shape=[3, 3]), *["ones"] * 4)
    y = g("Mul", g("BatchNormalization", g("Conv", y, "filter"), *["ones"] * 4), "scale")
    return g("Add", x, g("Mul", y, g("Sigmoid", y)))


def branch(g, x):
    name = f"b{len(g.nodes)}"
    body = helper.make_graph([helper.make_node("Neg", [x], [name])], name, [], [port(name)])
    return g("If", "yes", then_branch=body, else_branch=body)


def loop(g, x):
    names = [f"{part}{len(g.nodes)}" for part in "icvw"]
    nodes = [helper.make_node("Neg", [names[2]], [names[3]])]
    body = helper.make_graph(nodes, "body", [*map(port, names[:3])], [*map(port, names[1::2])])
    return g("Loop", "trips", "", x, body=body)


def port(name):
    return onnx.ValueInfoProto(name=name)


def concat(g, parts):
    return g("Concat", *parts, axis=1)


def wide_split(g, size):
    parts = g("Split", g("Concat", *["x"] * size, axis=0), n_outputs=size)
    return [concat(g, [g("Neg", part) for part in parts])]


FORMS = {
    "chain": chain(lambda g, x: g("Sin", x)),
    "identities": chain(lambda g, x: g("Identity", x)),
    "views": chain(lambda g, x: g("Transpose", x, perm=[0, 1, 3, 2])),
    "scales": chain(lambda g, x: g("Mul", g("Conv", x, "filter") if x == "x" else x, "scale")),
    "convolutions": chain(convolution),
    "layer-norms": chain(layer_norm),
    "attention": chain(attention),
    "splits": chain(lambda g, x: concat(g, g("Split", x, "halves", axis=1, n_outputs=2)[::-1])),
    "concats": chain(lambda g, x: concat(g, [x, g("Neg", "x")])),
    "shapes": chain(lambda g, x: g("Reshape", x, g("Add", g("Shape", x), "zero"))),
    "branches": chain(branch),
    "loops": chain(loop),
    "fan-concat": fan(lambda g, x: g("Sin", x), concat),
    "fan-sum": fan(lambda g, x: g("Neg", x), lambda g, parts: g("Sum", *parts)),
    "fan-convolutions": fan(lambda g, x: g("Conv", x, "filter"), concat),
    "fan-nonzero": fan(lambda g, x: g("Neg", g("NonZero", x)), concat),
    "outputs": fan(lambda g, x: g("Identity", g("Neg", x))),
    "wide-split": wide_split,
}


def write_model(form, size, path):
    g = Graph()
    outputs = FORMS[form](g, size)
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", CHANNELS, 4, 4])
    constants = [numpy_helper.from_array(value, name) for name, value in CONSTANTS.items()]
    graph = helper.make_graph(g.nodes, form, [x], [*map(port, outputs)], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def count_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_first_result(path):
    """With no time to measure in, the tool loads the model and runs it four times."""
    start = count_seconds()
    call(TOOL, "bench", path, "--seconds=0", "--threads=1", "--device=cpu")
    return count_seconds() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", nargs="*", default=FORMS, help=", ".join(FORMS))
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, help="where to keep the models for the next time")
    options = parser.parse_args()
    sizes = [options.nodes // 4, options.nodes]

    print_titles("CPU seconds", *(f"{size:,} nodes" for size in sizes), "Growth")
    with workspace(options.folder) as folder:
        for form in options.forms:
            paths = [folder / f"{form}-{size}.onnx" for size in sizes]
            for size, path in zip(sizes, paths, strict=True):
                if not path.exists():
                    write_model(form, size, path)
            small, large = map(time_first_result, paths)
            print_row(form, *(f"{each:.2f}" for each in [small, large, large / small / 4]))


if __name__ == "__main__":
    main()
