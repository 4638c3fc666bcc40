"""other/tensors, and the elements that GStreamer has from 1.28 on."""

from concurrent.futures import ThreadPoolExecutor
from time import sleep

import numpy as np
import pytest
from known_models import (
    SIDE,
    constant_model,
    corners,
    first_error,
    flat,
    identity_model,
    read_lines,
    save,
)
from onnx import TensorProto, helper

RAW = "task=raw color=rgb normalize=none resize=stretch"


def read_file(result, path, dtype):
    assert result.returncode == 0, result.stderr
    return np.fromfile(path, dtype)


def tensors(dimensions, types):
    return f"other/tensors,format=static,dimensions=(string){dimensions},types={types}"


@pytest.mark.parametrize(
    "caps, shape", [("other/tensors", (5, 7, 3)), (tensors("3:10:4:1:1", "uint8"), (4, 10, 3))]
)
def test_frames_become_tensors(gst_launch, tmp_path, caps, shape):
    result = gst_launch(f"{flat(7, 5)} ! clikadecode ! {caps} ! filesink location={tmp_path}/t")
    assert (read_file(result, tmp_path / "t", np.uint8).reshape(shape) == [200, 100, 50]).all()


def test_outputs_become_tensors(gst_launch, tmp_path):
    model, caps = identity_model(tmp_path, [1, 3, 8, 6]), tensors("6:8:3", "float32")
    sink = f"{caps} ! filesink location={tmp_path}/t"
    result = gst_launch(f"{flat()} ! clikainfer model={model} {RAW} ! {sink}")
    values = read_file(result, tmp_path / "t", np.float32).reshape(3, 48).T
    assert (values == [200, 100, 50]).all()


@pytest.fixture
def summer(tmp_path):
    """A model that gives the sum of all its inputs so far."""
    x, state, total, kept = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 2, 3])
        for name in ["x", "state_in", "total", "state_out"]
    )
    steps = [
        helper.make_node("Add", ["x", "state_in"], ["total"]),
        helper.make_node("Identity", ["total"], ["state_out"]),
    ]
    return save(tmp_path, helper.make_graph(steps, "summer", [x, state], [total, kept]), {})


def read_from(path, size, caps):
    return f"filesrc location={path} blocksize={size} ! {caps},framerate=0/1"


def test_tensors_go_through_a_model_with_state(gst_launch, tmp_path, summer):
    given = np.arange(24, dtype=np.float32).reshape(4, 6)
    given.tofile(tmp_path / "in")
    start = read_from(tmp_path / "in", 24, tensors("3:2:1:1", "float32"))
    start += f" ! clikainfer model={summer}"
    result = gst_launch(f"{start} ! filesink location={tmp_path}/t")
    assert (read_file(result, tmp_path / "t", np.float32).reshape(4, 6) == given.cumsum(0)).all()
    last = read_lines(gst_launch(f"{start} ! clikasink"))[-1]["tensors"]
    assert last == [
        {"name": "total", "dtype": "float32", "shape": [1, 2, 3], "data": given.sum(0).tolist()}
    ]


def test_flexible_tensors_have_a_header(gst_launch, tmp_path, summer):
    header = np.zeros(32, np.uint32)
    header[:5] = [0xFEEDCCED, 0xDE001000, 7, 3, 2]
    (tmp_path / "in").write_bytes(header.tobytes() + np.ones(6, np.float32).tobytes())
    source = read_from(tmp_path / "in", 152, "other/tensors,format=flexible")
    (line,) = read_lines(gst_launch(f"{source} ! clikainfer model={summer} ! clikasink"))
    assert line["tensors"][0]["data"] == [1] * 6


@pytest.mark.parametrize(
    "size, caps, cause",
    [
        (20, tensors("3:2", "float32"), "has 20 bytes, and its dimensions need 24"),
        (24, tensors("3:2", "int32"), "int32"),
        (24, tensors("2:3", "float32"), "[1,3,2]"),
        (24, tensors("3:x", "float32"), "'3:x'"),
        (24, "other/tensors,format=flexible", "no valid header"),
    ],
)
def test_wrong_tensors_are_refused(gst_launch, summer, size, caps, cause):
    source = read_from("/dev/zero", size, caps)
    assert cause in first_error(gst_launch(f"{source} ! clikainfer model={summer} ! clikasink"))


@pytest.fixture
def needs(gst_inspect):
    def skip_without(element):
        if gst_inspect(element).returncode != 0:
            pytest.skip(f"this GStreamer has no {element}")

    return skip_without


@pytest.fixture
def detector(tmp_path):
    """A clikainfer with a YOLOv8 head, which finds class 2 in the middle of a 256x128 frame."""
    head = np.zeros((1, 84, 336))
    head[0, :7, 5] = [SIDE / 2, SIDE / 2, 32, 16, 0, 0, 0.9]
    model = constant_model(tmp_path, {"output0": head})
    return f"{flat(256, 128)} ! clikainfer model={model} family=yolov8"


BOX = [96, 48, 160, 80]


def test_raw_outputs_reach_gstreamers_decoder(gst_launch, needs, detector, tmp_path):
    needs("yolov8tensordec")
    (tmp_path / "names").write_text("".join(f"thing {n}\n" for n in range(80)))
    rest = f"yolov8tensordec label-file={tmp_path}/names ! clikasink"
    (line,) = read_lines(gst_launch(f"{detector} task=raw ! {rest}"))
    (found,) = line["objects"]
    assert (found["label"], found["score"], corners(found)) == ("thing 2", 0.9, BOX)
    assert "tensors" not in line
    assert "task=raw" in first_error(gst_launch(f"{detector} ! {rest}"))


def test_gstreamers_tracker_can_follow(gst_launch, needs, detector):
    needs("ioutracker")
    pipeline = f"{detector} ! ioutracker ! clikasink".replace("num-buffers=1", "num-buffers=3")
    found = [line["objects"] for line in read_lines(gst_launch(pipeline))]
    assert [(one["track"], corners(one)) for (one,) in found] == [(1, BOX)] * 3


def test_results_reach_another_process(gst_launch, needs, detector, tmp_path):
    needs("unixfdsink")
    socket = tmp_path / "socket"
    sender = f"{detector} ! clikatrack zones=all:0,0,1,0,1,1,0,1".replace("buffers=1", "buffers=3")
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(
            gst_launch, f"{sender} ! unixfdsink socket-path={socket} wait-for-connection=true"
        )
        while not socket.exists() and not sent.done():
            sleep(0.01)
        received = gst_launch(f"unixfdsrc socket-path={socket} ! clikasink")
    assert sent.result().returncode == 0, sent.result().stderr
    received = read_lines(received)
    expected = read_lines(gst_launch(f"{sender} ! clikasink"))
    for key in "objects", "events", "counts":
        assert [line.get(key) for line in received] == [line.get(key) for line in expected]


@pytest.mark.parametrize("between", ["", "! clikatrack"])
def test_scaled_regions_are_not_new_objects(gst_launch, detector, between):
    scale = "videoscale ! video/x-raw,width=128,height=64"
    (line,) = read_lines(gst_launch(f"{detector} {between} ! {scale} ! clikatrack ! clikasink"))
    assert [(one["score"], corners(one)) for one in line["objects"]] == [(0.9, [48, 24, 80, 40])]


def test_regions_do_not_outlast_their_results(gst_launch, detector):
    """Between borders, the box is in its place or gone."""
    scale = "videoscale ! video/x-raw,width=256,height=256,pixel-aspect-ratio=1/1"
    lines = read_lines(gst_launch(f"{detector} ! {scale} ! clikasink"))
    assert [corners(one) for n in lines for one in n["objects"]] in ([], [[96, 112, 160, 144]])


@pytest.mark.parametrize(
    ("settings", "box"), [("size=frame", [48, 56, 80, 72]), ("margin=-0.25", [140, 54, 180, 74])]
)
def test_boxes_for_a_decoder_follow_the_input(gst_launch, needs, detector, tmp_path, settings, box):
    needs("yolov8tensordec")
    head = np.zeros((1, 84, 336))
    head[0, :7, 5] = [SIDE / 2, SIDE / 2, 32, 16, 0, 0, 0.9]
    constant_model(tmp_path, {"output0": head}, shape=(1, 3, "height", "width"))
    (tmp_path / "names").write_text("".join(f"thing {n}\n" for n in range(80)))
    rest = f"yolov8tensordec label-file={tmp_path}/names ! clikasink"
    size = "" if "size" in settings else f"size={SIDE}x{SIDE}"
    pipeline = f"{detector} task=raw {size} {settings} ! {rest}".replace("256", "320")
    (line,) = read_lines(gst_launch(pipeline))
    assert [corners(found) for found in line["objects"]] == [box]


def test_an_object_that_a_crop_cuts_is_reported_once(gst_launch, needs, detector):
    needs("ioutracker")
    pipeline = f"{detector} ! videocrop left=120 ! videoflip video-direction=vert ! ioutracker"
    (line,) = read_lines(gst_launch(f"{pipeline} ! clikasink"))
    assert [(one["track"], corners(one)) for one in line["objects"]] == [(1, [0, 48, 40, 80])]


def test_pooled_buffers_bring_nothing_back(gst_launch, needs, detector, tmp_path):
    needs("yolov8tensordec")
    (tmp_path / "names").write_text("".join(f"thing {n}\n" for n in range(80)))
    start = detector.replace("num-buffers=1", "num-buffers=40")
    rest = f"yolov8tensordec label-file={tmp_path}/names ! clikasink"
    lines = read_lines(gst_launch(f"{start} task=raw ! {rest}"))
    assert [(len(line["objects"]), "tensors" in line) for line in lines] == [(1, False)] * 40

    constant_model(tmp_path, {"scores": np.array([[0.2, 0.8]])})
    start = start.replace("family=yolov8", "task=classify normalize=unit")
    assert ["objects" in line for line in read_lines(gst_launch(f"{start} ! clikasink"))] == [
        False
    ] * 40
