"""clikainfer on a GPU, against itself on the CPU."""

import numpy as np
import onnx
import pytest
from known_models import first_error, graph_model, identity_model
from network import Network
from onnx import helper
from test_tasks import PETS
from traced import N_FRAMES, SMALL, assert_same_tensors, pattern

FORMATS = ["NV12", "NV21", "I420", "YV12", "Y42B", "Y444", "YUY2", "UYVY", "P010_10LE"]
FORMATS += ["I420_10LE", "GRAY8", "RGB", "BGR", "xRGB", "BGRx"]
RAW = "task=raw normalize=unit"
NOISE = f"videotestsrc pattern=snow num-buffers={N_FRAMES} ! video/x-raw,width=64,height=64"
SIDE, CELLS = 128, 16 * 16 + 8 * 8 + 4 * 4
# What lets "auto" choose a GPU, and leaves the device to it.
TRUSTED = {"CLIKA_TRUSTED_DEVICE": "cuda", "CLIKA_DEVICE": "auto"}

pytestmark = pytest.mark.usefixtures("play_traced")


@pytest.fixture
def emulated(clika):
    if "cuda:0: emulated" not in clika("info"):
        pytest.skip("only the emulator can be made to lack memory")


def save(folder, model, metadata=None):
    helper.set_model_props(model, metadata or {})
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


@pytest.mark.parametrize("pixel_format", FORMATS)
def test_frames_become_the_same_input(play_traced, tmp_path, pixel_format):
    shape = [(1, 3, 24, 40), (1, 40, 24, 3)][FORMATS.index(pixel_format) % 2]
    model = f"model={identity_model(tmp_path, shape)} task=raw normalize=imagenet resize=letterbox"
    source = pattern(pixel_format, 97, 61, count=3)
    ours, expected = (
        play_traced(f"{source} ! clikainfer {model} threads=1 device={device} ! clikasink")
        for device in ["cuda", "reference"]
    )
    assert_same_tensors(ours, expected)


def test_frames_that_fill_the_pinned_memory_many_times(play_traced, tmp_path):
    source = pattern("RGBx", 2560, 1440, count=2)
    model = f"model={identity_model(tmp_path, (1, 3, 48, 8))} {RAW} resize=stretch"
    ours, expected = (
        play_traced(f"{source} ! clikainfer {model} device={device} ! clikasink")
        for device in ["cuda", "reference"]
    )
    assert_same_tensors(ours, expected)


def make_detector(folder, n_classes=3, n_masks=0, by_rows=False):
    """Its scores and boxes follow the picture. With `by_rows` it has YOLOv5's table."""
    net = Network((3, SIDE, SIDE))
    length = 4 + by_rows + n_classes + n_masks
    heads = [net.conv("input", length, 1, stride, gain=20) for stride in (8, 16, 32)]
    heads = heads * 3 if by_rows else heads
    table = net.node("Concat", *(net.node("Reshape", x, net.ints(0, 0, -1)) for x in heads), axis=2)
    ranges = np.array([[20, 80]] * 2 + [[12, 10]] * 2 + [[0, 1]] * (length - 4))
    least, span = (net.constant(column.reshape(1, -1, 1)) for column in ranges.T)
    table = net.node("Add", net.node("Mul", net.node("Sigmoid", table), span), least)
    outputs = [net.node("Transpose", table, perm=[0, 2, 1]) if by_rows else table]
    if n_masks:
        outputs.append(net.conv(net.node("Sub", "input", net.constant(0.5)), n_masks, 1, 4))
    return save(folder, net.finish(*outputs), PETS | {"task": "segment"} if n_masks else None)


def assert_same_objects(ours, expected):
    assert any(line["objects"] for line in expected.lines)
    for mine, theirs in zip(ours.lines, expected.lines, strict=True):
        for found, wanted in zip(mine["objects"], theirs["objects"], strict=True):
            assert found["class"] == wanted["class"]
            assert found["score"] == pytest.approx(wanted["score"], abs=2e-3)
            for key in "box", "polygon":
                np.testing.assert_allclose(found.get(key, 0), wanted.get(key, 0), atol=0.11)


def detect(play_traced, model, settings, device):
    return play_traced(
        f"{NOISE} ! clikainfer model={model} {settings} precision=exact device={device} ! clikasink"
    )


def find_threshold(play_traced, model, scores_of, count):
    """One that about `count` rows of the table pass in each frame."""
    outcome = detect(play_traced, model, "task=raw normalize=unit", "cpu")
    tables = [line["tensors"][0] for line in outcome.lines]
    scores = [scores_of(np.reshape(table["data"], table["shape"])[0]) for table in tables]
    best = np.sort(scores, axis=None)[::-1][count * N_FRAMES // 2 : count * N_FRAMES]
    widest = np.argmax(-np.diff(best))
    return best[widest : widest + 2].mean()


@pytest.mark.parametrize("batch", ["batch=1", "batch=4 batch-wait=200"])
@pytest.mark.parametrize("family", ["yolov8", "yolov5"])
def test_only_candidates_leave_the_gpu(play_traced, tmp_path, family, batch):
    model = make_detector(tmp_path, by_rows=family == "yolov5")
    scores_of = {"yolov8": lambda table: table[4:].max(0), "yolov5": lambda table: table[:, 4]}
    threshold = find_threshold(play_traced, model, scores_of[family], 20)
    settings = f"family={family} threshold={threshold}"
    ours = detect(play_traced, model, f"{settings} {batch}", "cuda")
    assert_same_objects(ours, detect(play_traced, model, settings, "cpu"))
    assert 0 < ours.per_frame("downloaded") < SMALL < 4 * 7 * CELLS
    assert (ours.last["mean-batch"] > 1) == (batch != "batch=1")


def test_more_candidates_than_the_sieve_holds(play_traced, tmp_path):
    model, settings = make_detector(tmp_path, n_classes=300), "family=yolov8 threshold=0.001"
    ours = detect(play_traced, model, settings, "cuda")
    assert_same_objects(ours, detect(play_traced, model, settings, "cpu"))
    assert ours.per_frame("downloaded") >= 4 * 304 * CELLS


def test_only_the_masks_under_boxes_leave_the_gpu(play_traced, tmp_path):
    model = make_detector(tmp_path, n_masks=8)
    settings = f"threshold={find_threshold(play_traced, model, lambda table: table[4:7].max(0), 2)}"
    ours = detect(play_traced, model, settings, "cuda")
    assert_same_objects(ours, detect(play_traced, model, settings, "cpu"))
    assert any("polygon" in found for line in ours.lines for found in line["objects"])
    assert ours.per_frame("downloaded") < 0.6 * 4 * 8 * (SIDE // 4) ** 2


def test_a_batch_that_overflows_runs_again(play_traced, tmp_path):
    net = Network((3, 8, 8))
    model = save(tmp_path, net.finish(net.conv(net.conv("input", 8, gain=1e12), 8, 3, gain=1e-12)))
    ours, expected = (
        play_traced(f"{NOISE} ! clikainfer model={model} {RAW} {settings} ! clikasink")
        for settings in ["device=cuda batch=3 batch-wait=200", "device=reference"]
    )
    assert_same_tensors(ours, expected, 1e-3)


@pytest.mark.parametrize("name", ["yolov8n-dequant", "yolox-nano"])
def test_same_detections(infer, corpus, name):
    source = f"filesrc location={corpus}/media/people.mp4 ! clikadecode"
    on_cpu, on_gpu = (
        infer(corpus / f"models/{name}.onnx", *settings, source=source)
        for settings in [["device=cpu", "precision=exact"], ["device=cuda"]]
    )
    for exact, half in zip(on_cpu, on_gpu, strict=True):
        for wanted in exact.get("objects", []):
            # Where two boxes of one object tie, either may be kept.
            if wanted["score"] > 0.5:
                scores = [o["score"] for o in half["objects"] if o["label"] == wanted["label"]]
                assert np.abs(np.subtract(scores, wanted["score"])).min() <= 0.03
    best = [
        [line["objects"][0]["box"] for line in (a, b)]
        for a, b in zip(on_cpu, on_gpu, strict=True)
        if a.get("objects") and b.get("objects")
    ]
    assert np.mean(np.abs(np.diff(best, axis=1)).max(axis=2) <= 1) >= 0.9


@pytest.fixture
def small(tmp_path):
    """A pipeline with a model of pictures, in which to put settings."""
    model = identity_model(tmp_path, (1, 3, 16, 16))
    return f"{NOISE} ! clikainfer model={model} {RAW} {{}} ! clikasink".format


def test_an_index_that_does_not_exist(launch_traced, small):
    message = first_error(launch_traced(small("device=cuda:63")))
    assert "cuda:63" in message and "this machine has" in message


def test_auto_takes_a_gpu_only_if_it_is_trusted(play_traced, small):
    assert play_traced(small(""), CLIKA_DEVICE="auto").last["device"] == "cpu"
    assert play_traced(small(""), **TRUSTED).last["device"] == "cuda:0"
    assert play_traced(small("device=cpu"), **TRUSTED).last["device"] == "cpu"


@pytest.mark.parametrize(("outputs", "device"), [(2, "cpu"), (8200, "cuda:0")])
def test_auto_leaves_small_models_of_sound_on_the_cpu(play_traced, tmp_path, outputs, device):
    nodes = [
        helper.make_node("MatMul", ["x", "weights"], ["wide"]),
        helper.make_node("ReduceMax", ["wide"], ["y"], axes=[1]),
    ]
    weights = {"weights": np.ones((512, outputs))}
    model = graph_model(tmp_path, nodes, {"x": [1, 512]}, {"y": [1, 1]}, weights)
    source = "audiotestsrc num-buffers=1 samplesperbuffer=512 ! clikaaudio"
    settings = "task=raw rate=16000 window=512 features=pcm"
    outcome = play_traced(f"{source} ! clikainfer model={model} {settings} ! clikasink", **TRUSTED)
    assert outcome.last["device"] == device and outcome.tensors()


def test_no_gpu(play_traced, launch_traced, small):
    hidden = TRUSTED | {"CUDA_VISIBLE_DEVICES": ""}
    assert "no NVIDIA GPU" in first_error(launch_traced(small("device=cuda"), **hidden))
    assert play_traced(small(""), **hidden).last["device"] == "cpu"


@pytest.mark.usefixtures("emulated")
@pytest.mark.parametrize("limit", ["CLIKA_EMULATED_BYTES", "CLIKA_EMULATED_LARGEST"])
def test_no_memory_left(play_traced, launch_traced, small, limit):
    """With the second, there seems to be room until it is asked for."""
    full = TRUSTED | {limit: "1000"}
    assert "no memory left" in first_error(launch_traced(small("device=cuda"), **full))
    assert play_traced(small(""), **full).last["device"] == "cpu"


@pytest.mark.usefixtures("emulated")
def test_batches_shrink_to_the_memory_that_is_left(play_traced, tmp_path):
    model = f"model={identity_model(tmp_path, (1, 3, 64, 64))} {RAW} threads=1"
    source = pattern("RGB", 8, 8, count=24)
    ours = play_traced(
        f"{source} ! clikainfer {model} device=cuda batch=8 batch-wait=200 ! clikasink",
        CLIKA_EMULATED_BYTES="350000",
    )
    assert_same_tensors(
        ours, play_traced(f"{source} ! clikainfer {model} device=reference ! clikasink")
    )
    assert 1 < ours.last["mean-batch"] < 8
