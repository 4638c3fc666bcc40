"""The usual classifiers as ONNX graphs with seeded random weights, which will do for timing."""

import numpy as np
from network import Network

PICTURE = (3, 224, 224)


def classify(net, features):
    pooled = net.node("Flatten", net.node("GlobalAveragePool", features))
    weights = net.noise((1000, net.channels[features]), 0.03)
    return net.finish(net.node("Gemm", pooled, weights, net.constant(np.zeros(1000)), transB=1))


def resnet(depths, bottleneck):
    net = Network(PICTURE)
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
    return classify(net, x)


def mobilenet_v2():
    net = Network(PICTURE)
    x = net.relu6(net.conv("input", 32, 3, 2))
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1)]
    for expansion, channels, depth, stride in [*stages, (6, 160, 3, 2), (6, 320, 1, 1)]:
        for block in range(depth):
            wide = net.channels[x] * expansion
            y = net.relu6(net.conv(x, wide)) if expansion > 1 else x
            y = net.relu6(net.conv(y, wide, 3, 1 if block else stride, groups=wide))
            y = net.conv(y, channels, gain=1)
            x = net.node("Add", x, y) if block else y
    return classify(net, net.relu6(net.conv(x, 1280)))


MAKERS = {
    "resnet-18": lambda: resnet([2, 2, 2, 2], bottleneck=False),
    "resnet-50": lambda: resnet([3, 4, 6, 3], bottleneck=True),
    "mobilenet-v2": mobilenet_v2,
}
