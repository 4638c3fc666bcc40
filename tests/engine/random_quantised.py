"""Random graphs of QuantizeLinear and DequantizeLinear around float operators.

Every scale is a power of two, so float32 computes them exactly, and the int8 kernels must give the
very bytes that the reference kernels do.
"""

from dataclasses import dataclass, replace

import numpy as np
from network import pick
from onnx_models import build, floats, ints, node


@dataclass(frozen=True)
class Map:
    name: str
    channels: int
    height: int
    width: int


class Generator:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants, self.outputs = [], {}, []
        self.dtype = self.pick(np.uint8, np.int8)

    def pick(self, *choices):
        return pick(self.random, *choices)

    def constant(self, array):
        self.constants[name := f"c{len(self.constants)}"] = array
        return name

    def op(self, op, *inputs, n_outputs=1, **attributes):
        names = [f"v{len(self.nodes)}.{i}" for i in range(n_outputs)]
        self.nodes.append(node(op, ",".join(inputs), ",".join(names), **attributes))
        return names[0] if n_outputs == 1 else names

    def grid(self):
        # A blend adds the zero point before it rounds, which changes ties unless that is even.
        zero = np.iinfo(self.dtype).min + self.pick(0, 2 * self.random.integers(40, 90))
        return self.constant(np.float32(self.pick(1 / 16, 1 / 32))), self.constant(self.dtype(zero))

    def round(self, name):
        grid = self.grid()
        return self.op("DequantizeLinear", self.op("QuantizeLinear", name, *grid), *grid)

    def then(self, x, op, *inputs, **attributes):
        return replace(x, name=self.op(op, x.name, *inputs, **attributes))

    def weights(self, shape, axis):
        """Some are stored with their axes in another order."""
        if self.pick(True, True, False):
            return self.stored_weights(shape, axis)
        order = self.random.permutation(len(shape)).tolist()
        stored = self.stored_weights([shape[i] for i in order], order.index(axis))
        return self.op("Transpose", stored, perm=np.argsort(order).tolist())

    def stored_weights(self, shape, axis):
        dtype = self.pick(np.uint8, np.int8)
        least = np.iinfo(dtype).min
        each = self.pick((), (shape[axis],))
        size = 2.0 ** -np.round(6 + np.log2(np.prod(shape) / shape[axis]) / 2)
        scale = np.float32(size * 2.0 ** -self.random.integers(0, 2, each))
        zero = least + 128 + self.pick(0, 1) * self.random.integers(-20, 20, each)
        codes = least + self.random.integers(0, 256, shape)
        operands = map(self.constant, (codes.astype(dtype), scale, zero.astype(dtype)))
        return self.op("DequantizeLinear", *operands, axis=axis)

    def bias(self, *shape):
        return self.constant(np.float32(self.random.integers(-64, 64, shape) / 128))

    # The blocks take a rounded map, and give one that is not yet.

    def conv(self, x, keeps_shape=False):
        kernel, stride = self.pick(1, 1, 3, 3, 5), 1 if keeps_shape else self.pick(1, 1, 2)
        groups = self.pick(1, 1, x.channels, 2 - x.channels % 2)
        same = keeps_shape or groups > 2
        channels = x.channels if same else groups * self.pick(3, 8, 16, 20, 40)
        weights = self.weights((channels, x.channels // groups, kernel, kernel), 0)
        window = {"pads": [kernel // 2] * 4, "strides": [stride] * 2, "group": groups}
        name = self.op("Conv", x.name, weights, self.pick("", self.bias(channels)), **window)
        return Map(name, channels, -(-x.height // stride), -(-x.width // stride))

    def clipped_conv(self, x):
        limits = map(self.constant, np.float32([self.pick(0, -0.51), 1.5]))
        return self.then(self.conv(x), *self.pick(("Relu",), ("Clip", *limits)))

    def leaky_conv(self, x):
        return self.then(self.conv(x), "LeakyRelu", alpha=0.25)

    def silu(self, x):
        return self.then(x, "Mul", self.pick(str, self.round)(self.op("Sigmoid", x.name)))

    def residual(self, x):
        other = self.pick(str, self.round)(self.conv(x, keeps_shape=True).name)
        result = self.op(
            self.pick("Add", "Add", "Sub", "Mul"), *self.random.permutation([x.name, other])
        )
        return replace(x, name=self.pick(result, self.op("Relu", result)))

    def shift(self, x):
        return self.then(x, self.pick("Add", "Mul"), self.bias(x.channels, 1, 1))

    def gate(self, x):
        gates = self.op("GlobalMaxPool", x.name)
        return self.then(x, "Mul", self.round(gates))

    def pool(self, x):
        return self.then(self.pick(x, self.conv(x)), "MaxPool", kernel_shape=[3, 3], pads=[1] * 4)

    def enlarge(self, x):
        x = self.then(x, "Resize", "", self.constant(floats(1, 1, 1, 2)))
        return replace(x, width=2 * x.width)

    def pad(self, x):
        pads = self.constant(ints(0, 0, 1, 0, 0, 0, 0, 2))
        x = self.then(x, "Pad", pads, mode=self.pick("constant", "edge"))
        return replace(x, height=x.height + 1, width=x.width + 2)

    def split_and_join(self, x):
        sizes = ints(x.channels // 2, x.channels - x.channels // 2)
        first, second = self.op("Split", x.name, self.constant(sizes), n_outputs=2, axis=1)
        second = replace(x, name=self.round(second), channels=int(sizes[1]))
        third = self.pick(str, self.round)(self.conv(second, keeps_shape=True).name)
        name = self.op("Concat", first, second.name, third, axis=1)
        return replace(x, name=name, channels=x.channels + second.channels)

    def linear(self, x):
        channels = self.pick(5, 16, 70)
        weights = self.weights((x.channels, channels), 1)
        rows = self.op("MatMul", self.op("Transpose", x.name, perm=[0, 2, 3, 1]), weights)
        rows = self.op("Add", self.pick(str, self.round)(rows), self.bias(channels))
        return replace(x, name=self.op("Transpose", rows, perm=[0, 3, 1, 2]), channels=channels)

    def block(self, x):
        layers = [self.conv, self.conv, self.clipped_conv, self.leaky_conv, self.linear]
        arithmetic = [self.silu, self.residual, self.residual, self.shift, self.gate]
        picks = [self.pool, self.enlarge, self.pad, self.split_and_join]
        return self.pick(*layers, *arithmetic, *picks)(x)


def make_quantised_network(seed):
    """Returns a model and its inputs."""
    generator = Generator(seed)
    shape = (generator.pick(3, 4, 16, 33), *map(int, generator.random.integers(1, 12, 2)))
    inputs = {"x": generator.random.normal(0, 1, (generator.pick(1, 2), *shape)).astype(np.float32)}
    x, outputs = Map("x", *shape), []
    for _ in range(8):
        x = replace(x, name=generator.round(x.name))
        if generator.random.random() < 0.15:
            outputs.append(x.name)
        x = generator.block(x)
    outputs.append(generator.op("QuantizeLinear", x.name, *generator.grid()))
    open_shapes = generator.pick(False, True)
    model = build(
        generator.nodes, inputs, generator.constants, ",".join(outputs), open_shapes=open_shapes
    )
    return model, inputs
