"""Networks of other kinds than the main table's, in their published shapes, with random weights."""

from itertools import pairwise

from network import Network
from networks import PICTURE, classify, shuffle_stages


def separable(net, x, channels, kernel=3, stride=1):
    x = net.relu(net.conv(x, net.channels[x], kernel, stride, groups=net.channels[x]))
    return net.relu(net.conv(x, channels))


def enlarge(net, x, mode="nearest"):
    return net.node("Resize", x, "", net.constant([1, 1, 2, 2]), mode=mode)


def rows(net, x, width):
    return net.node("Reshape", net.node("Transpose", x, perm=[0, 2, 3, 1]), net.ints(-1, width))


def scrfd_500m():
    net = Network((3, 640, 640))
    x, maps = separable(net, net.relu(net.conv("input", 16, 3, 2)), 16), []
    for channels, depth in [(40, 2), (72, 3), (152, 2), (288, 6)]:
        for block in range(depth):
            x = separable(net, x, channels, stride=1 if block else 2)
        maps.append(x)
    maps = [net.conv(x, 16, gain=1) for x in maps[1:]]
    for level in (1, 0):
        maps[level] = net.node("Add", maps[level], enlarge(net, maps[level + 1]))
    maps = [net.conv(x, 16, 3, gain=1) for x in maps]
    for level in (1, 2):
        maps[level] = net.node("Add", maps[level], net.conv(maps[level - 1], 16, 3, 2, gain=1))
    outputs = []
    for x in [maps[0], *(net.conv(x, 16, 3, gain=1) for x in maps[1:])]:
        x = separable(net, separable(net, x, 64), 64)
        scores, *points = (rows(net, net.conv(x, 2 * n, 3, gain=0.1), n) for n in (1, 4, 10))
        outputs += [net.node("Sigmoid", scores), *points]
    return net.finish(*outputs)


def fastestdet():
    net = Network((3, 352, 352))
    fine, middle, coarse = shuffle_stages(net, (24, 48, 96))
    fine = net.node("AveragePool", fine, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = net.relu(net.conv(net.concat(fine, middle, enlarge(net, coarse)), 96))

    def smooth(y, times):
        for _ in range(times):
            y = net.relu(net.conv(y, 96, 5, groups=96))
        return y

    pyramid = net.concat(*(smooth(x, times) for times in (1, 2, 3)))
    x = net.relu(net.conv(net.relu(net.node("Add", x, net.conv(pyramid, 96))), 96))
    found, boxes, classes = (net.conv(smooth(x, 1), n, gain=0.01) for n in (1, 4, 80))
    found, classes = net.node("Sigmoid", found), net.node("Softmax", classes, axis=1)
    return net.finish(net.concat(found, boxes, classes))


def regnet_y_400mf():
    net = Network(PICTURE)
    x = net.relu(net.conv("input", 32, 3, 2))
    for channels, depth in [(48, 1), (104, 3), (208, 6), (440, 6)]:
        for block in range(depth):
            stride = 1 if block else 2
            y = net.relu(net.conv(x, channels))
            y = net.relu(net.conv(y, channels, 3, stride, groups=channels // 8))
            squeezed = net.relu(net.conv(net.node("GlobalAveragePool", y), net.channels[x] // 4))
            y = net.node("Mul", y, net.node("Sigmoid", net.conv(squeezed, channels, gain=0.2)))
            x = x if block else net.conv(x, channels, 1, stride, gain=1)
            x = net.relu(net.node("Add", x, net.conv(y, channels, gain=0.5)))
    return classify(net, x)


def densenet_121():
    net = Network(PICTURE)

    def activate(x):
        statistics = (net.noise(net.channels[x], 0.1, mean) for mean in (1, 0, 0, 1))
        return net.relu(net.node("BatchNormalization", x, *statistics))

    x = net.relu(net.conv("input", 64, 7, 2))
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, depth in enumerate([6, 12, 24, 16]):
        if stage:
            x = net.conv(activate(x), net.channels[x] // 2)
            x = net.node("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
        maps = [x]
        for _ in range(depth):
            maps.append(net.conv(net.relu(net.conv(activate(net.concat(*maps)), 128)), 32, 3))
        x = net.concat(*maps)
    return classify(net, activate(x))


def unet():
    net = Network((3, 256, 256))

    def twice(x, channels):
        return net.relu(net.conv(net.relu(net.conv(x, channels, 3)), channels, 3))

    maps = [twice("input", 16)]
    for channels in (32, 64, 128):
        x = net.node("MaxPool", maps[-1], kernel_shape=[2, 2], strides=[2, 2])
        maps.append(twice(x, channels))
    x = maps[-1]
    for coarse, fine in pairwise(maps[::-1]):
        inputs, channels = net.channels[coarse], net.channels[fine]
        weights = net.noise((inputs, channels, 2, 2), inputs**-0.5)
        x = net.node("ConvTranspose", x, weights, strides=[2, 2], channels=channels)
        x = twice(net.concat(x, fine), channels)
    return net.finish(net.conv(x, 2))


def monodepth():
    """Monodepth2's decoder, with ELU and reflected pads, on a plain encoder."""
    net = Network((3, 192, 640))

    def conv(x, channels):
        padded = net.node("Pad", x, net.ints(*[0, 0, 1, 1] * 2), mode="reflect")
        return net.conv(padded, channels, 3, pad=0, gain=1)

    maps = [net.relu(net.conv("input", 64, 7, 2))]
    for channels in (64, 128, 256, 512):
        x = net.relu(net.conv(maps[-1], channels, 3, 2))
        maps.append(net.relu(net.conv(x, channels, 3)))
    x = maps.pop()
    for channels in (256, 128, 64, 32, 16):
        x = enlarge(net, net.node("Elu", conv(x, channels)))
        x = net.node("Elu", conv(net.concat(x, maps.pop()) if maps else x, channels))
    return net.finish(net.node("Sigmoid", conv(x, 1)))


def srvgg():
    """Real-ESRGAN's compact network."""
    net = Network((3, 96, 96))
    x = "input"
    for _ in range(7):
        x = net.node("PRelu", net.conv(x, 64, 3), net.noise((64, 1, 1), 0.1, 0.2))
    x = net.node("DepthToSpace", net.conv(x, 48, 3), blocksize=4, mode="CRD")
    return net.finish(
        net.node("Add", x, net.node("Resize", "input", "", net.constant([1, 1, 4, 4])))
    )


MAKERS = {
    "scrfd-500m": scrfd_500m,
    "fastestdet": fastestdet,
    "regnet-y-400mf": regnet_y_400mf,
    "densenet-121": densenet_121,
    "unet": unet,
    "monodepth": monodepth,
    "srvgg": srvgg,
}
