"""Views of a map in which a letterbox's borders are not where its layer wrote them."""

import json

import numpy as np
import onnx
import pytest
from network import Network

SIDE, HEIGHT = 48, 16


def groups_as_images(net, x):
    return net.node("Reshape", x, net.ints(2, 8, SIDE, SIDE), channels=8)


def joined_images(net, x):
    return net.node("Concat", x, net.conv("input", 16), axis=0)


def shifted_rows(net, x):
    both = net.node("Concat", x, net.conv("input", 16), axis=2)
    return net.node("Slice", both, net.ints(20), net.ints(20 + SIDE), net.ints(2))


@pytest.mark.parametrize("view", [groups_as_images, joined_images, shifted_rows])
def test_a_stream_gives_what_its_last_frame_gives_alone(gst_launch, tmp_path, view):
    net = Network((3, SIDE, SIDE))
    result = net.conv(view(net, net.conv("input", 16, 3)), 4, 3)
    onnx.save(net.finish(net.node("Reshape", result, net.ints(1, -1))), tmp_path / "model.onnx")
    frames = net.random.integers(0, 256, (7, HEIGHT, SIDE, 3), np.uint8)

    def run(frames):
        frames.tofile(tmp_path / "frames")
        result = gst_launch(
            f"filesrc location={tmp_path}/frames ! rawvideoparse format=rgb width={SIDE} "
            f"height={HEIGHT} ! clikainfer model={tmp_path}/model.onnx task=raw resize=letterbox "
            "color=rgb normalize=symmetric precision=exact threads=1 ! clikasink"
        )
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout.splitlines()[-1])["tensors"][0]["data"]

    np.testing.assert_allclose(run(frames), run(frames[-1:]), rtol=1e-4, atol=1e-4)
