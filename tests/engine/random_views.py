"""Seeded random graphs of the operators that the planner turns into views and placements."""

from dataclasses import dataclass

import numpy as np
from network import Network
from onnx import TensorProto, helper

N_SHAPES = 5
MAX_COUNT = 4000
MAX_RANK = 6
FAR = 2**62


@dataclass
class Value:
    name: str
    shapes: list[tuple[int, ...]]  # one for each shape of the input

    @property
    def rank(self):
        return len(self.shapes[0])

    def sizes(self, axis):
        return [shape[axis] for shape in self.shapes]


class RandomViews(Network):
    """Each rule gives new values from an earlier one, or None where it does not apply."""

    def __init__(self, seed):
        super().__init__([1], seed)
        self.declared = [self.pick(None, None, 1, 2, 4, 6) for _ in range(self.pick(2, 3, 4, 4))]
        open_sizes = [1, 1, 2, 2, 3, 4, 6] + [0] * (seed % 4 == 0)
        self.input_shapes = [
            tuple(size or self.pick(*open_sizes) for size in self.declared) for _ in range(N_SHAPES)
        ]
        self.values = [Value("input", self.input_shapes)]

    def axis(self, x):
        return int(self.random.integers(x.rank))

    def add(self, op, inputs, shapes, **attributes):
        return [Value(self.node(op, *inputs, channels=1, **attributes), list(shapes))]

    def like(self, x, op, *inputs, **attributes):
        return self.add(op, [x.name, *inputs], x.shapes, **attributes)

    def size(self, x, axis):
        """The size of an axis as the graph computes it."""
        shape = self.node("Shape", x.name, channels=1)
        if self.pick(True, False):
            return self.node("Gather", shape, self.ints(axis))
        return self.node("Slice", shape, self.ints(axis), self.ints(axis + 1))

    def join_sizes(self, sizes):
        return self.node("Concat", *sizes, axis=0, channels=1)

    def rule_transpose(self, x):
        order = self.random.permutation(x.rank).tolist()
        shapes = [tuple(shape[axis] for axis in order) for shape in x.shapes]
        return self.add("Transpose", [x.name], shapes, perm=order)

    def rule_slice(self, x):
        axis, step = self.axis(x), self.pick(1, 1, 2, 3, -1, -1, -2)
        if step > 0:
            start, end = self.pick(0, 0, 1, -2), self.pick(FAR, FAR, -1, 3)
        else:
            start, end = self.pick(-1, FAR, 2), self.pick(-FAR, -FAR, 0)
        ends, end_name = [end] * N_SHAPES, self.ints(end)
        if self.pick(True, False, False):
            ends = [size // 2 for size in x.sizes(axis)]
            end_name = self.node("Div", self.size(x, axis), self.ints(2))
        shapes = [
            (*shape[:axis], len(range(shape[axis])[start:stop:step]), *shape[axis + 1 :])
            for shape, stop in zip(x.shapes, ends, strict=True)
        ]
        operands = [self.ints(start), end_name, self.ints(axis), self.ints(step)]
        return self.add("Slice", [x.name, *operands], shapes)

    def rule_split(self, x):
        axis, first = self.axis(x), self.pick(1, 1, 2)
        if min(x.sizes(axis)) < first:
            return None
        rest = self.node("Sub", self.size(x, axis), self.ints(first))
        sizes = self.join_sizes([self.ints(first), rest])
        names = [f"Split{len(self.nodes)}.{index}" for index in range(2)]
        self.nodes.append(helper.make_node("Split", [x.name, sizes], names, axis=axis))
        head = Value(names[0], [(*s[:axis], first, *s[axis + 1 :]) for s in x.shapes])
        tail = Value(names[1], [(*s[:axis], s[axis] - first, *s[axis + 1 :]) for s in x.shapes])
        if self.pick(True, False):
            return [head, tail, *self.add("Concat", names, x.shapes, axis=axis)]
        return [head, tail]

    def rule_reshape(self, x):
        """Groups the sizes anew, in their own order or in another."""
        order = self.pick(np.arange(x.rank), self.random.permutation(x.rank))
        cuts = np.sort(self.random.integers(0, x.rank + 1, self.random.integers(4)))
        groups, sizes = np.split(order, cuts), []
        for group in groups:
            sizes.append(self.ints(1))
            for axis in group:
                sizes[-1] = self.node("Mul", self.size(x, axis), sizes[-1])
        if all(np.prod(shape) for shape in x.shapes) and self.pick(True, False):
            sizes[self.random.integers(len(sizes))] = self.ints(-1)
        shapes = [tuple(int(np.prod(np.take(s, group))) for group in groups) for s in x.shapes]
        return self.add("Reshape", [x.name, self.join_sizes(sizes)], shapes, allowzero=1)

    def rule_flatten(self, x):
        axis = self.axis(x)
        shapes = [(int(np.prod(s[:axis])), int(np.prod(s[axis:]))) for s in x.shapes]
        return self.add("Flatten", [x.name], shapes, axis=axis)

    def rule_squeeze(self, x):
        axes = [axis for axis in range(x.rank) if set(x.sizes(axis)) == {1}]
        if not axes or x.rank == 1:
            return None
        axis = self.pick(*axes)
        shapes = [s[:axis] + s[axis + 1 :] for s in x.shapes]
        return self.add("Squeeze", [x.name, self.ints(axis)], shapes)

    def rule_unsqueeze(self, x):
        axis = int(self.random.integers(x.rank + 1))
        shapes = [(*s[:axis], 1, *s[axis:]) for s in x.shapes]
        return self.add("Unsqueeze", [x.name, self.ints(axis)], shapes)

    def rule_expand(self, x):
        sizes = [self.pick(2, 3) if set(x.sizes(axis)) == {1} else 1 for axis in range(x.rank)]
        sizes = self.pick([], [2]) + sizes
        shapes = [np.broadcast_shapes(shape, sizes) for shape in x.shapes]
        return self.add("Expand", [x.name, self.ints(*sizes)], shapes)

    def rule_expand_constant(self, x):
        constant = self.noise([self.pick(1, min(x.sizes(-1))) if len({*x.sizes(-1)}) == 1 else 1])
        return self.add("Expand", [constant, self.node("Shape", x.name, channels=1)], x.shapes)

    def rule_constant(self, x):
        return [Value(self.noise(x.shapes[0]), [x.shapes[0]] * N_SHAPES)]

    def rule_concat(self, x):
        axis = self.axis(x)

        def others(value):
            return value.rank, [s[:axis] + s[axis + 1 :] for s in value.shapes]

        fitting = [value for value in self.values if others(value) == others(x)]
        parts = [x, *(self.pick(*fitting) for _ in range(self.pick(0, 1, 1, 2, 3)))]
        parts = [parts[index] for index in self.random.permutation(len(parts))]
        totals = np.sum([part.sizes(axis) for part in parts], axis=0).tolist()
        shapes = [(*s[:axis], n, *s[axis + 1 :]) for s, n in zip(x.shapes, totals, strict=True)]
        return self.add("Concat", [part.name for part in parts], shapes, axis=axis)

    def rule_unary(self, x):
        return self.like(x, self.pick("Identity", "Relu", "Neg", "Tanh", "Sin"))

    def rule_binary(self, x):
        fitting = []
        for value in self.values:
            try:
                fitting.append((value, list(map(np.broadcast_shapes, x.shapes, value.shapes))))
            except ValueError:
                continue
        other, shapes = self.pick(*fitting)
        return self.add(self.pick("Add", "Sub", "Mul"), [x.name, other.name], shapes)

    def rule_other_type(self, x):
        """A view of elements that have another size. Signs survive any rounding of the input."""
        to = self.pick(TensorProto.INT8, TensorProto.INT64, TensorProto.DOUBLE, TensorProto.BOOL)
        (sign,) = self.like(self.values[0], "Sign")
        (y,) = self.like(sign, "Cast", to=to)
        for _ in range(2):
            y = self.pick(self.rule_transpose, self.rule_slice, self.rule_reshape)(y)[0]
            if self.pick(True, False):
                shapes = [(2 * s[0], *s[1:]) for s in y.shapes]
                (y,) = self.add("Concat", [y.name] * 2, shapes, axis=0)
        return self.like(y, "Cast", to=TensorProto.FLOAT)

    def rule_size_as_data(self, x):
        size = self.node("Cast", self.size(x, self.axis(x)), to=TensorProto.FLOAT)
        return self.pick([Value(size, [(1,)] * N_SHAPES)], self.like(x, "Add", size))

    def rule_kernel(self, x):
        """The tuned kernels meet whatever strides their layout rules allow."""
        if not all(np.prod(shape) for shape in x.shapes):
            return None
        choices = ["Softmax", "ReduceMean", "Pad"]
        choices += ["MatMul"] * (len({*x.sizes(-1)}) == 1)
        choices += ["MaxPool", "Resize"] * 2 * (x.rank == 4)
        choices += ["Conv"] * 6 * (x.rank == 4 and len({*x.sizes(1)}) == 1)
        match op := self.pick(*choices):
            case "Softmax":
                return self.like(x, op, axis=self.axis(x))
            case "ReduceMean":
                axis = self.axis(x)
                shapes = [(*s[:axis], 1, *s[axis + 1 :]) for s in x.shapes]
                return self.add(op, [x.name], shapes, axes=[axis])
            case "Pad":
                pads = self.random.integers(0, 2, (2, x.rank))
                shapes = [tuple((shape + pads.sum(0)).tolist()) for shape in x.shapes]
                return self.add(op, [x.name, self.ints(*pads.flat)], shapes)
            case "MatMul":
                return self.like(x, op, self.noise(x.shapes[0][-1:] * 2, 0.3))
            case "MaxPool":
                return self.like(x, op, kernel_shape=[3, 3], pads=[1] * 4)
            case "Resize":
                shapes = [(n, c, 2 * h, 2 * w) for n, c, h, w in x.shapes]
                return self.add(op, [x.name, "", self.constant([1, 1, 2, 2])], shapes)
        channels, kernel = x.shapes[0][1], self.pick(1, 3)
        groups = self.pick(1, channels)
        weights = self.noise((channels, channels // groups, kernel, kernel), 0.2)
        return self.like(x, op, weights, group=groups, pads=[kernel // 2] * 4)

    def generate(self):
        rules = [getattr(self, name) for name in dir(self) if name.startswith("rule_")]
        rules += [self.rule_concat, self.rule_kernel] * 3 + [self.rule_unary, self.rule_transpose]
        for _ in range(self.random.integers(3, 30)):
            x = self.pick(*self.pick(self.values, self.values[-3:], self.values[-1:]))
            self.values += [
                value
                for value in self.pick(*rules)(x) or []
                if value.rank <= MAX_RANK and max(map(np.prod, value.shapes)) <= MAX_COUNT
            ]
        outputs = [self.values[-1], *(self.pick(*self.values) for _ in range(self.pick(0, 2, 5)))]
        model = self.finish(*(value.name for value in outputs))
        model.graph.input[0].CopyFrom(
            helper.make_tensor_value_info("input", TensorProto.FLOAT, self.declared)
        )
        return model
