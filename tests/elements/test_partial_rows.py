"""Leaving out the rows that only see borders, or in which no score passes, changes no result."""

import json
import os

import numpy as np
import onnx
import pytest
from network import Network

SIDE, CLASSES, BINS = 256, 3, 4
SETTINGS = "resize=letterbox color=rgb normalize=symmetric precision=exact"


def add_block(net, x):
    random, channels = net.random, net.channels[x]
    kind = random.integers(5)
    if kind == 0:
        kept, passed = net.split(x, channels // 2, channels // 2)
        summed = net.node("Add", passed, net.relu(net.conv(passed, channels // 2, 3)))
        return net.relu(net.conv(net.concat(kept, passed, summed), channels))
    if kind == 1:
        wide = net.relu6(net.conv(x, 4 * channels))
        return net.conv(net.relu6(net.conv(wide, 4 * channels, 5, groups=4 * channels)), channels)
    if kind == 2:
        return net.node("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4)
    if kind == 3:
        return net.relu(net.conv(x, channels, 3, dilation=2))
    # Rows become columns, which no longer keeps the borders apart.
    return net.node("Transpose", x, perm=[0, 1, 3, 2]) if random.random() < 0.3 else x


def add_branch(net, x, channels):
    for _ in range(net.random.integers(3)):
        x = net.relu(net.conv(x, 16, int(net.random.choice([1, 3, 5]))))
    return net.conv(x, channels, gain=0.2)


def flatten(net, x):
    return net.node("Reshape", x, net.ints(0, 0, -1))


def make_detector(seed):
    """With a head in one of the two ways that Ultralytics exports it."""
    net = Network((3, SIDE, SIDE), seed)
    x, maps = "input", []
    for channels in 16, 32, 32, 32, 32:
        x = add_block(net, net.relu(net.conv(x, channels, 3, stride=2)))
        maps.append(x)
    heads = [(add_branch(net, x, 4 * BINS), add_branch(net, x, CLASSES)) for x in maps[2:]]
    if seed % 2:
        table = net.node("Concat", *(flatten(net, net.concat(*head)) for head in heads), axis=2)
        bins, logits = net.split(table, 4 * BINS, CLASSES)
    else:
        bins, logits = (
            net.node("Concat", *(flatten(net, x) for x in part), axis=2)
            for part in zip(*heads, strict=True)
        )
    bins = net.node(
        "Transpose", net.node("Reshape", bins, net.ints(0, 4, BINS, -1)), perm=[0, 2, 1, 3]
    )
    weights = net.constant(np.linspace(60, 140, BINS).reshape(1, BINS, 1, 1))
    sides = net.node("Conv", net.node("Softmax", bins, axis=1), weights)
    boxes = net.node("Reshape", sides, net.ints(0, 4, -1))
    return net.finish(net.concat(boxes, net.node("Sigmoid", logits)))


@pytest.mark.parametrize("seed", range(int(os.environ.get("CLIKA_TEST_SEEDS", 8))))
def test_a_stream_gives_what_each_frame_gives_alone(gst_launch, tmp_path, seed):
    random = np.random.default_rng(seed)
    height = int(random.integers(20, 160))
    frames = random.integers(0, 256, (7, height, SIDE, 3), np.uint8)
    onnx.save(make_detector(seed), tmp_path / "model.onnx")

    def run(frames, settings):
        frames.tofile(tmp_path / "frames")
        result = gst_launch(
            f"filesrc location={tmp_path}/frames ! rawvideoparse format=rgb width={SIDE} "
            f"height={height} ! clikainfer model={tmp_path}/model.onnx {SETTINGS} "
            f"threads={seed // 2 % 2} {settings} ! clikasink"
        )
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout.splitlines()[-1])

    alone, last = (
        np.reshape(run(some, "task=raw")["tensors"][0]["data"], (4 + CLASSES, -1))
        for some in (frames[-1:], frames)
    )
    assert last == pytest.approx(alone, rel=1e-4, abs=1e-4)

    scores = np.sort(alone[4:].max(0))[::-1]
    count = 1 + np.argmax(-np.diff(scores[:12]))
    threshold = scores[count - 1 : count + 1].mean()
    found = run(frames, f"family=yolov8 iou=1 threshold={threshold}")["objects"]
    centres, sizes = alone[:4, alone[4:].max(0) > threshold].reshape(2, 2, -1)
    top = (SIDE - height) // 2
    corners = np.vstack([centres - sizes / 2, centres + sizes / 2]).T - [0, top, 0, top]
    corners = np.clip(corners, 0, [SIDE, height] * 2)
    expected = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
    expected = expected[expected[:, 3] > 0]
    assert len(found) == len(expected) > 0
    for box in expected:
        assert min(abs(box - one["box"]).max() for one in found) < 0.11
