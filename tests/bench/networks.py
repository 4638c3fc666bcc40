"""Well-known networks as ONNX graphs with seeded random weights, which will do for timing."""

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


def silu(net, x):
    return net.node("Mul", x, net.node("Sigmoid", x))


def efficientnet_b0():
    net = Network(PICTURE)
    x = silu(net, net.conv("input", 32, 3, 2))
    stages = [(1, 16, 3, 1, 1), (6, 24, 3, 2, 2), (6, 40, 5, 2, 2), (6, 80, 3, 3, 2)]
    stages += [(6, 112, 5, 3, 1), (6, 192, 5, 4, 2), (6, 320, 3, 1, 1)]
    for expansion, channels, kernel, depth, stride in stages:
        for block in range(depth):
            wide = net.channels[x] * expansion
            y = silu(net, net.conv(x, wide)) if expansion > 1 else x
            y = silu(net, net.conv(y, wide, kernel, 1 if block else stride, groups=wide))
            squeezed = silu(net, net.conv(net.node("GlobalAveragePool", y), net.channels[x] // 4))
            y = net.conv(
                net.node("Mul", net.node("Sigmoid", net.conv(squeezed, wide)), y), channels
            )
            x = net.node("Add", y, x) if block else y
    return classify(net, silu(net, net.conv(x, 1280)))


def shuffle_stages(net, halves):
    """ShuffleNetV2's map after each stage."""

    def filter_and_mix(x, channels, stride):
        filtered = net.conv(x, net.channels[x], 3, stride, groups=net.channels[x], gain=1)
        return net.relu(net.conv(filtered, channels))

    x = net.relu(net.conv("input", 24, 3, 2))
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    maps = []
    for half, depth in zip(halves, [4, 8, 4], strict=True):
        size = net.shape[1] // 8 >> len(maps)
        for block in range(depth):
            kept, y = net.split(x, half, half) if block else (filter_and_mix(x, half, 2), x)
            y = filter_and_mix(net.relu(net.conv(y, half)), half, 1 if block else 2)
            x = net.node("Reshape", net.concat(kept, y), net.ints(-1, 2, half, size, size))
            x = net.node("Transpose", x, perm=[0, 2, 1, 3, 4])
            x = net.node("Reshape", x, net.ints(-1, 2 * half, size, size))
        maps.append(x)
    return maps


def shufflenet_v2():
    net = Network(PICTURE)
    return classify(net, net.relu(net.conv(shuffle_stages(net, (58, 116, 232))[-1], 1024)))


def yolo_maps(net):
    """YOLOv8n's three feature maps."""

    def layer(x, channels, kernel=1, stride=1):
        return silu(net, net.conv(x, channels, kernel, stride))

    def stage(x, channels, depth=1, adds=False):
        half = channels // 2
        parts = net.split(layer(x, channels), half, half)
        for _ in range(depth):
            y = layer(layer(parts[-1], half, 3), half, 3)
            parts.append(net.node("Add", parts[-1], y) if adds else y)
        return layer(net.concat(*parts), channels)

    def enlarge(x):
        nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return net.node("Resize", x, "", net.constant([1, 1, 2, 2]), **nearest)

    maps = [layer("input", 16, 3, 2)]
    for channels, depth in [(32, 1), (64, 2), (128, 2), (256, 1)]:
        maps.append(stage(layer(maps[-1], channels, 3, 2), channels, depth, adds=True))
    pools = [layer(maps[4], 128)]
    for _ in range(3):
        window = {"kernel_shape": [5, 5], "strides": [1, 1], "pads": [2] * 4}
        pools.append(net.node("MaxPool", pools[-1], **window))
    coarse = layer(net.concat(*pools), 256)
    middle = stage(net.concat(enlarge(coarse), maps[3]), 128)
    fine = stage(net.concat(enlarge(middle), maps[2]), 64)
    middle = stage(net.concat(layer(fine, 64, 3, 2), middle), 128)
    return fine, middle, stage(net.concat(layer(middle, 128, 3, 2), coarse), 256)


def yolov8n():
    """With its head spelled as Ultralytics exports it. It is not among MAKERS, since a detector's
    time on the CPU depends on its scores."""
    net = Network((3, 640, 640))
    strides = np.concatenate([np.full((640 // stride) ** 2, stride) for stride in (8, 16, 32)])
    centres = [np.indices((640 // stride,) * 2)[::-1].reshape(2, -1) for stride in (8, 16, 32)]
    anchors = net.constant(np.hstack(centres)[None] + 0.5)

    def branch(x, channels):
        for _ in range(2):
            x = silu(net, net.conv(x, channels, 3))
        return net.conv(x, channels)

    heads = [net.concat(branch(x, 64), branch(x, 80)) for x in yolo_maps(net)]
    rows = [net.node("Reshape", head, net.ints(0, 144, -1)) for head in heads]
    bins, scores = net.split(net.node("Concat", *rows, axis=2), 64, 80)
    bins = net.node(
        "Transpose", net.node("Reshape", bins, net.ints(0, 4, 16, -1)), perm=[0, 2, 1, 3]
    )
    steps = net.constant(np.arange(16).reshape(1, 16, 1, 1))
    sides = net.node("Conv", net.node("Softmax", bins, axis=1), steps)
    before, after = net.split(net.node("Reshape", sides, net.ints(0, 4, -1)), 2, 2)
    low, high = net.node("Sub", anchors, before), net.node("Add", anchors, after)
    centre = net.node("Div", net.node("Add", low, high), net.constant(2))
    box = net.concat(centre, net.node("Sub", high, low))
    box = net.node("Mul", box, net.constant(strides[None]))
    return net.finish(net.concat(box, net.node("Sigmoid", scores)))


def linear(net, x, outputs):
    weights = net.noise((net.channels[x], outputs), net.channels[x] ** -0.5)
    product = net.node("MatMul", x, weights, channels=outputs)
    return net.node("Add", net.noise(outputs, 0.1), product)


def layer_norm(net, x):
    width = net.channels[x]
    return net.node("LayerNormalization", x, net.noise(width, 0.1, 1), net.noise(width, 0.1))


def gelu(net, x):
    erf = net.node("Erf", net.node("Div", x, net.constant(np.sqrt(2))))
    gated = net.node("Mul", x, net.node("Add", erf, net.constant(1)))
    return net.node("Mul", gated, net.constant(0.5))


def transformer(net, x, tokens, layers, project):
    """`project` gives the queries, keys and values of its input, in heads of 64."""
    width = net.channels[x]
    x = net.node("Add", x, net.noise((1, tokens, width), 0.1))
    for _ in range(layers):
        query, key, value = project(layer_norm(net, x))
        query = net.node("Mul", query, net.constant(64**-0.5))
        scores = net.node("MatMul", query, net.node("Transpose", key, perm=[0, 1, 3, 2]))
        y = net.node("MatMul", net.node("Softmax", scores, axis=-1), value)
        y = net.node("Transpose", y, perm=[0, 2, 1, 3])
        y = net.node("Reshape", y, net.ints(-1, tokens, width), channels=width)
        x = net.node("Add", x, linear(net, y, width))
        y = gelu(net, linear(net, layer_norm(net, x), 4 * width))
        x = net.node("Add", x, linear(net, y, width))
    return layer_norm(net, x)


def vit_small():
    net = Network(PICTURE)
    width, heads, tokens = 384, 6, 197

    def project(x):
        x = net.node("Reshape", linear(net, x, 3 * width), net.ints(-1, tokens, 3, heads, 64))
        x = net.node("Transpose", x, perm=[2, 0, 3, 1, 4])
        return (net.node("Gather", x, net.constant(i, np.int64)) for i in range(3))

    x = net.node("Reshape", net.conv("input", width, 16, 16, pad=0), net.ints(0, width, -1))
    sizes = net.node("Concat", net.node("Shape", "input", end=1), net.ints(1, 1), axis=0)
    token = net.node("Expand", net.noise((1, 1, width)), sizes, channels=width)
    x = net.node("Concat", token, net.node("Transpose", x, perm=[0, 2, 1]), axis=1)
    x = transformer(net, x, tokens, 12, project)
    x = net.node("Gather", x, net.constant(0, np.int64), axis=1)
    weights = net.noise((1000, width), 0.03)
    return net.finish(net.node("Gemm", x, weights, net.noise(1000, 0.1), transB=1))


def whisper_tiny_encoder():
    net = Network((80, 3000))
    width, heads, tokens = 384, 6, 1500

    def project(x):
        for _ in range(3):
            y = net.node("Reshape", linear(net, x, width), net.ints(-1, tokens, heads, 64))
            yield net.node("Transpose", y, perm=[0, 2, 1, 3])

    x = "input"
    for stride in (1, 2):
        weights = net.noise((width, net.channels[x], 3), net.channels[x] ** -0.5)
        bias = net.noise(width, 0.1)
        x = net.node("Conv", x, weights, bias, channels=width, strides=[stride], pads=[1, 1])
        x = gelu(net, x)
    x = net.node("Transpose", x, perm=[0, 2, 1])
    return net.finish(transformer(net, x, tokens, 4, project))


def fast_neural_style():
    net = Network(PICTURE)

    def conv(x, channels, kernel, stride=1):
        padded = net.node("Pad", x, net.ints(*[0, 0, kernel // 2, kernel // 2] * 2), mode="reflect")
        return net.conv(padded, channels, kernel, stride, pad=0)

    def layer(x, channels, kernel=3, stride=1):
        scale, bias = net.noise(channels, 0.1, 1), net.noise(channels, 0.1)
        return net.node("InstanceNormalization", conv(x, channels, kernel, stride), scale, bias)

    x = net.relu(layer("input", 32, 9))
    for channels in (64, 128):
        x = net.relu(layer(x, channels, stride=2))
    for _ in range(5):
        x = net.node("Add", layer(net.relu(layer(x, 128)), 128), x)
    for channels in (64, 32):
        nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        x = net.node("Resize", x, "", net.constant([1, 1, 2, 2]), **nearest)
        x = net.relu(layer(x, channels))
    return net.finish(conv(x, 3, 9))


MAKERS = {
    "resnet-18": lambda: resnet([2, 2, 2, 2], bottleneck=False),
    "resnet-50": lambda: resnet([3, 4, 6, 3], bottleneck=True),
    "mobilenet-v2": mobilenet_v2,
    "efficientnet-b0": efficientnet_b0,
    "shufflenet-v2": shufflenet_v2,
    "vit-s-16": vit_small,
    "whisper-tiny-encoder": whisper_tiny_encoder,
    "fast-neural-style": fast_neural_style,
}
