"""Seeded networks with branches, loops, sequences and sizes that depend on data among their blocks.

Every decision follows from the input itself or from a shape, so that rounding cannot change it.
"""

import numpy as np
from onnx import TensorProto, helper
from random_networks import RandomNetwork


def port(name, kind=TensorProto.FLOAT, shape=None):
    return helper.make_tensor_value_info(name, kind, shape)


class RandomProgram(RandomNetwork):
    """Each block here takes a feature map and its size, and returns a map of the same shape."""

    depth = 0

    def number(self, value):
        return self.constant(value, np.int64)

    def plain_node(self, op, *inputs, **attributes):
        return self.node(op, *inputs, channels=1, **attributes)

    def new_name(self, like):
        name = f"name{len(self.channels)}"
        self.channels[name] = self.channels.get(like, 1)
        return name

    def subgraph(self, inputs, make_outputs):
        """Takes the nodes that `make_outputs` adds. Their places stay, to keep names unique."""
        first = len(self.nodes)
        outputs = make_outputs()
        nodes = [node for node in self.nodes[first:] if node]
        self.nodes[first:] = [None] * (len(self.nodes) - first)
        return helper.make_graph(nodes, "body", inputs, outputs)

    def block(self, x, size):
        nested = [self.branch, self.loop, self.scan, self.selection, self.sequence, self.partial]
        simple = [self.keeping(block) for block in (self.plain, self.residual, self.pooled)]
        choices = [nested, nested + simple, nested + 2 * simple, simple][self.depth]
        self.depth += 1
        y = self.pick(*choices)(x, size)
        self.depth -= 1
        self.channels[y] = self.channels[x]
        return y

    def keeping(self, block):
        return lambda x, size: self.node("Tanh", self.conv(block(x, size)[0], self.channels[x]))

    def signs(self):
        """For each of the batch, whether some one element of the input is positive."""
        rows = self.node("Flatten", "input")
        column = self.node("Gather", rows, self.number(self.random.integers(16)), axis=1)
        return self.node("Greater", column, self.constant(0))

    def count(self):
        ones = self.node("Cast", self.signs(), to=TensorProto.INT64)
        return self.node("ReduceSum", ones, keepdims=0)

    def batch(self, x):
        return self.node("Gather", self.node("Shape", x), self.number(0))

    def branch(self, x, size):
        amount = self.pick(self.count, lambda: self.batch(x), lambda: self.number(1))()
        condition = self.plain_node("Greater", amount, self.number(self.pick(0, 1, 2)))
        then_branch, else_branch = (
            self.subgraph([], lambda: [port(self.block(x, size))]) for _ in range(2)
        )
        return self.node("If", condition, then_branch=then_branch, else_branch=else_branch)

    def loop(self, x, size):
        trip, go, carried = (self.new_name(x) for _ in range(3))
        inputs = [port(trip, TensorProto.INT64, []), port(go, TensorProto.BOOL, []), port(carried)]

        def step():
            weight = self.node("Cast", trip, to=TensorProto.FLOAT)
            y = self.node("Add", self.block(carried, size), self.node("Mul", x, weight))
            more = self.node("Less", trip, self.number(self.pick(1, 2)))
            return [port(more, TensorProto.BOOL, []), port(self.node("Tanh", y))]

        trips = self.pick(self.count, lambda: self.number(2))()
        body = self.subgraph(inputs, step)
        return self.plain_node("Loop", trips, self.constant(True, bool), x, body=body)

    def scan(self, x, size):
        part = self.new_name(x)
        body = self.subgraph([port(part)], lambda: [port(self.node("Sin", part), shape=[None] * 3)])
        axes = {
            "scan_input_axes": [1],
            "scan_output_axes": [1],
            "scan_input_directions": [self.pick(0, 1)],
        }
        return self.node("Scan", x, body=body, num_scan_inputs=1, **axes)

    def selection(self, x, size):
        """Works on some of the batch, and puts them back."""
        signs = self.node("Concat", self.constant([True], bool), self.signs(), axis=0)
        end = self.node("Shape", x, end=1)
        found = self.node("NonZero", self.node("Slice", signs, self.ints(0), end))
        rows = self.node("Transpose", found)
        return self.node("ScatterND", x, rows, self.block(self.node("GatherND", x, rows), size))

    def partial(self, x, size):
        """Works on the start of the batch."""
        end = self.node("Add", self.count(), self.ints(1))
        start = self.block(self.node("Slice", x, self.ints(0), end), size)
        return self.node("Concat", start, self.node("Slice", x, end, self.ints(99)), axis=0)

    def sequence(self, x, size):
        parts = self.node("SplitToSequence", x, self.number(1))
        first = self.block(self.node("SequenceAt", parts, self.number(0)), size)
        parts = self.node(
            "SequenceInsert", self.node("SequenceErase", parts, self.number(0)), first
        )
        return self.node("ConcatFromSequence", parts, axis=0)

    def width(self):
        return self.pick(3, 8, 24)

    def generate(self):
        x, size = self.strided("input", self.shape[1:])
        maps = [x := self.block(x, size) for _ in range(self.pick(1, 2, 3))]
        outputs = dict.fromkeys([self.head(maps), self.pick(*maps)])
        self.nodes = [node for node in self.nodes if node]
        return self.finish(*outputs)
