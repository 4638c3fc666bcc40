"""Blocks of real networks that the CPU runs in fewer steps than they have nodes."""

import numpy as np
import pytest
from network import Network
from reference import EXACT, relative_error, run_onnxruntime

SIDE = 12


def heads(net, x):
    parts = [net.conv(net.conv(x, n), n, 3, groups=n) for n in (1, 4, 10)]
    return net.conv(net.concat(*parts[::-1]), 5), ["Conv"] * 2 + ["clika.Copy"] * 3 + ["Conv"]


def activated_siblings(net, x):
    a, b = (net.conv(net.relu(net.conv(x, n, 3)), 8) for n in (32, 48))
    return net.node("Add", a, b), ["Conv"] * 3


def excitation(net, x):
    gate = net.node("Sigmoid", net.conv(net.node("GlobalAveragePool", x), 32))
    return net.conv(net.node("Mul", x, gate), 24), ["GlobalAveragePool", "Conv", "Conv"]


def slopes(net, x):
    return net.node("PRelu", net.conv(x, 24, 3), net.noise((24, 1, 1), 0.3)), ["Conv"]


def dense_block(net, x):
    maps = [x]
    for _ in range(3):
        stack = net.concat(*maps)
        statistics = (net.noise(net.channels[stack], 0.1, 1) for _ in range(4))
        maps.append(net.conv(net.relu(net.node("BatchNormalization", stack, *statistics)), 8, 3))
    return net.conv(net.concat(*maps), 8), ["Conv"] * 7


def shuffle(net, x):
    x = net.node("Reshape", x, net.ints(0, 2, 16, SIDE, SIDE))
    x = net.node("Transpose", x, perm=[0, 2, 1, 3, 4])
    a, b = net.split(net.node("Reshape", x, net.ints(0, 32, SIDE, SIDE)), 16, 16)
    return net.node("Add", a, net.conv(b, 16)), ["clika.Copy", "Conv"]


def spell_softmax(net, x, peak_axis):
    shifted = net.node("Sub", x, net.node("ReduceMax", x, axes=[peak_axis]))
    powers = net.node("Exp", shifted)
    return shifted, powers, net.node("ReduceSum", powers, net.ints(1))


def softmax(net, x):
    _, powers, total = spell_softmax(net, x, 1)
    return net.node("Div", powers, total), ["Softmax"]


def log_softmax(net, x):
    shifted, _, total = spell_softmax(net, x, -3)
    return net.node("Sub", shifted, net.node("Log", total)), ["LogSoftmax"]


def no_softmax(net, x):
    _, powers, total = spell_softmax(net, x, 2)
    return net.node("Div", powers, total), ["ReduceMax", "Exp", "ReduceSum", "Div"]


def transposed_residual(net, x):
    rows = net.node("MatMul", net.node("Transpose", x, perm=[0, 2, 3, 1]), net.noise((32, 32), 0.2))
    return net.relu(net.node("Add", x, net.node("Transpose", rows, perm=[0, 3, 1, 2]))), ["MatMul"]


def normalised_rows(net, x):
    rows = net.node("MatMul", net.node("Transpose", x, perm=[0, 2, 3, 1]), net.noise((32, 8), 0.2))
    statistics = (net.noise(8, 0.1, 1) for _ in range(4))
    rows = net.node("BatchNormalization", net.node("Flatten", rows, axis=3), *statistics)
    pixels = net.relu(net.node("Reshape", rows, net.ints(-1, SIDE, SIDE, 8)))
    return net.node("Transpose", pixels, perm=[0, 3, 1, 2]), ["MatMul"]


def temporal(net, x):
    clip = net.node("Reshape", x, net.ints(0, 32, 4, 3, SIDE))
    y = net.node("Conv", clip, net.noise((32, 32, 3, 1, 1), 0.1), pads=[1, 0, 0] * 2)
    return net.node("Reshape", net.node("Add", y, clip), net.ints(0, 32, SIDE, SIDE)), ["Conv"]


def filtered_volume(net, x):
    clip = net.node("Reshape", x, net.ints(0, 32, 4, 3, SIDE))
    y = net.node("Conv", clip, net.noise((32, 1, 3, 3, 3), 0.2), pads=[1] * 6, group=32)
    y = net.relu(net.node("Add", y, clip))
    return net.node("Reshape", y, net.ints(0, 32, SIDE, SIDE)), ["Conv"]


def normalised_parts(net, x):
    parts = net.concat(net.conv(x, 40), net.conv(x, 24, 3))
    statistics = (net.noise(64, 0.1, 1) for _ in range(4))
    return net.node("BatchNormalization", parts, *statistics), ["Conv"] * 2


def idle_nodes(net, x):
    x = net.node("Resize", x, "", net.noise(4, 0, 1), mode="linear")
    return net.relu(net.node("Pad", x, net.ints(*[0] * 8), mode="edge")), []


def branches(net, x):
    y = net.node("Add", net.conv(x, 32, groups=2), net.conv(x, 32, 3, groups=2))
    statistics = [net.noise(32, 0.1, 1) for _ in range(4)]
    y = net.node("Add", net.node("BatchNormalization", x, *statistics), y)
    return net.relu(net.node("BatchNormalization", y, *statistics)), ["Conv"]


def late_affine(net, x):
    x = net.node("Mul", net.constant(-0.7), net.node("HardSwish", x))
    x = net.relu(net.conv(net.node("Add", x, net.constant(0.3)), 32, 3, groups=32))
    statistics = (net.noise(32, 0.1, 1) for _ in range(4))
    return net.conv(net.node("BatchNormalization", x, *statistics), 8, 3, groups=2), ["Conv"] * 2


def enlarged(net, x):
    x = net.node("Resize", x, "", net.constant([1, 1, 2, 2]))
    return net.relu(net.conv(x, 8)), ["Conv", "Resize"]


def pyramid(net, x):
    def level(factor):
        small = net.node("MaxPool", x, kernel_shape=[factor] * 2, strides=[factor] * 2)
        return net.node("Resize", small, "", net.constant([1, 1, factor, factor]), mode="linear")

    stack = net.concat(level(4), level(3), x, level(2))
    return net.relu(net.conv(stack, 40)), ["MaxPool", "Conv", "Resize"] * 3 + ["Conv", "Relu"]


def summed_halves(net, x):
    halves = net.node("Reshape", x, net.ints(0, 2, 16, SIDE, SIDE))
    total = net.node("ReduceSum", halves, net.ints(1), keepdims=0, channels=16)
    return net.conv(total, 8, 3), ["ReduceSum", "Conv"]


def narrow_deconvolution(net, x):
    y = net.node("ConvTranspose", x, net.noise((32, 3, 2, 2)), net.noise(3), strides=[2, 2])
    return net.relu(y), ["Conv", "clika.Copy"]


def normalised_pixels(net, x):
    x = net.node("Sub", x, net.node("ReduceMean", x, axes=[1]))
    variance = net.node("ReduceMean", net.node("Mul", x, x), axes=[1])
    x = net.node("Div", x, net.node("Sqrt", net.node("Add", variance, net.constant(1e-6))))
    x = net.node("Mul", net.noise((32, 1, 1)), x)
    return net.node("Add", x, net.noise((32, 1, 1))), ["LayerNormalization"]


def pooled(net, x):
    x = net.relu(net.conv(x, 32, 3, groups=32))
    return net.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), ["Conv"]


BLOCKS = [heads, activated_siblings, excitation, slopes, dense_block, shuffle]
BLOCKS += [transposed_residual, normalised_rows, temporal, filtered_volume]
BLOCKS += [normalised_parts, idle_nodes, branches, late_affine, enlarged, narrow_deconvolution]
BLOCKS += [normalised_pixels, pooled, pyramid, summed_halves]


@pytest.mark.parametrize("block", [*BLOCKS, softmax, log_softmax, no_softmax])
def test_steps_and_results(open_model, block):
    net = Network((3, SIDE, SIDE))
    result, steps = block(net, net.conv("input", 32, 3))
    model = net.finish(net.node("Transpose", result, perm=[0, 2, 3, 1]))
    pictures = net.random.standard_normal((3, *net.shape), np.float32)
    with open_model(model) as session:
        (ours,) = session.run(pictures)
        assert [step.op.decode() for step in session.steps()] == ["Conv", *steps]
    assert relative_error(ours, run_onnxruntime(model, {"input": pictures})[0]) <= EXACT
