"""The usual classifiers as ONNX files with seeded random weights, which will do for timing."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save


class Network:
    """Writes layers as PyTorch exports them, with batch normalisation already folded."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.nodes, self.weights = [], []
        self.channels = {"input": 3}

    def constant(self, array):
        name = f"weight{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(array, np.float32), name))
        return name

    def node(self, op, *inputs, **attributes):
        name = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        self.channels[name] = self.channels[inputs[0]]
        return name

    def conv(self, x, channels, kernel=1, stride=1, groups=1, gain=2.0):
        shape = (channels, self.channels[x] // groups, kernel, kernel)
        weights = self.random.normal(0, np.sqrt(gain / np.prod(shape[1:])), shape)
        bias = self.random.normal(0, 0.1, channels)
        window = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [kernel // 2] * 4}
        y = self.node("Conv", x, self.constant(weights), self.constant(bias), group=groups, **window)
        self.channels[y] = channels
        return y

    def relu(self, x):
        return self.node("Relu", x)

    def relu6(self, x):
        return self.node("Clip", x, self.constant(0), self.constant(6))

    def save_classifier(self, features, path):
        pooled = self.node("Flatten", self.node("GlobalAveragePool", features))
        weights = self.random.normal(0, 0.03, (1000, self.channels[features]))
        bias = self.constant(np.zeros(1000))
        logits = self.node("Gemm", pooled, self.constant(weights), bias, transB=1)
        graph = helper.make_graph(
            self.nodes,
            "classifier",
            [helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, 224, 224])],
            [helper.make_tensor_value_info(logits, TensorProto.FLOAT, [1, 1000])],
            self.weights,
        )
        opset = [helper.make_opsetid("", 17)]
        save(helper.make_model(graph, opset_imports=opset, ir_version=8), path)


def resnet(path, depths, bottleneck):
    net = Network()
    x = net.relu(net.conv("input", 64, 7, 2))
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, depth in enumerate(depths):
        width = 64 << stage
        channels = 4 * width if bottleneck else width
        for block in range(depth):
            stride = 2 if stage and not block else 1
            y = net.relu(net.conv(x, width)) if bottleneck else x
            y = net.relu(net.conv(y, width, 3, stride))
            y = net.conv(y, channels, 1 if bottleneck else 3, gain=0.2)
            if net.channels[x] != channels:
                x = net.conv(x, channels, 1, stride, gain=1)
            x = net.relu(net.node("Add", y, x))
    net.save_classifier(x, path)


def mobilenet_v2(path):
    net = Network()
    x = net.relu6(net.conv("input", 32, 3, 2))
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1)]
    for expansion, channels, depth, stride in [*stages, (6, 160, 3, 2), (6, 320, 1, 1)]:
        for block in range(depth):
            wide = net.channels[x] * expansion
            y = net.relu6(net.conv(x, wide)) if expansion > 1 else x
            y = net.relu6(net.conv(y, wide, 3, 1 if block else stride, groups=wide))
            y = net.conv(y, channels, gain=1)
            x = net.node("Add", x, y) if block else y
    net.save_classifier(net.relu6(net.conv(x, 1280)), path)


WRITERS = {
    "resnet-18": lambda path: resnet(path, [2, 2, 2, 2], bottleneck=False),
    "resnet-50": lambda path: resnet(path, [3, 4, 6, 3], bottleneck=True),
    "mobilenet-v2": mobilenet_v2,
}
