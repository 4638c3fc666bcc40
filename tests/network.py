"""Writing convolutional networks as ONNX graphs, with seeded random weights."""

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper


def pick(random, *choices):
    return choices[random.integers(len(choices))]


class Network:
    """Values are named by strings. The input is "input", with an open batch."""

    def __init__(self, shape, seed=0):
        self.random = np.random.default_rng(seed)
        self.shape = shape
        self.nodes, self.weights = [], []
        self.channels = {"input": shape[0]}

    def pick(self, *choices):
        return pick(self.random, *choices)

    def constant(self, array, dtype=np.float32):
        name = f"weight{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(array, dtype), name))
        return name

    def ints(self, *values):
        return self.constant(values, np.int64)

    def noise(self, shape, deviation=1.0, mean=0.0):
        return self.constant(self.random.normal(mean, deviation, shape))

    def node(self, op, *inputs, channels=None, **attributes):
        name = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        known = [self.channels[x] for x in inputs if x in self.channels]
        self.channels[name] = channels or known[0]
        return name

    def conv(self, x, channels, kernel=1, stride=1, groups=1, gain=2.0, dilation=1, pad=None):
        shape = (channels, self.channels[x] // groups, kernel, kernel)
        return self.node(
            "Conv",
            x,
            self.noise(shape, np.sqrt(gain / np.prod(shape[1:]))),
            self.noise(channels, 0.1),
            channels=channels,
            group=groups,
            kernel_shape=[kernel] * 2,
            strides=[stride] * 2,
            dilations=[dilation] * 2,
            pads=[kernel // 2 * dilation if pad is None else pad] * 4,
        )

    def concat(self, *parts):
        return self.node("Concat", *parts, axis=1, channels=sum(self.channels[x] for x in parts))

    def split(self, x, *sizes):
        names = [f"Split{len(self.nodes)}.{index}" for index in range(len(sizes))]
        self.nodes.append(helper.make_node("Split", [x, self.ints(*sizes)], names, axis=1))
        self.channels |= dict(zip(names, sizes, strict=True))
        return names

    def relu(self, x):
        return self.node("Relu", x)

    def relu6(self, x):
        return self.node("Clip", x, self.constant(0), self.constant(6))

    def finish(self, *outputs):
        port = helper.make_tensor_value_info("input", TensorProto.FLOAT, ["batch", *self.shape])
        results = [ValueInfoProto(name=name) for name in outputs]
        for result in results:
            result.type.tensor_type.elem_type = TensorProto.FLOAT
        graph = helper.make_graph(self.nodes, "network", [port], results, self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
