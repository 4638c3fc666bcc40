"""The tasks beyond plain boxes, with small models that give known outputs."""

import json
import math

import numpy as np
import pytest
from known_models import (
    SIDE,
    constant_model,
    corners,
    flat,
    graph_model,
    identity_model,
    polygon_mask,
)
from onnx import TensorProto, helper
from test_descriptions import CELLS, CENTRED, CORNERS, PETS, SCORE, table, yolov8

FRACTIONS = np.array(CORNERS) / SIDE
TWICE = flat(2 * SIDE, 2 * SIDE)
UNIT = "normalize=unit"


def rows_with(task, extras, finished):
    """One object of class 2 with `extras`, as each of Ultralytics' two kinds of export has it."""
    metadata = PETS | {"task": task, "end2end": str(finished)}
    if finished:
        box = CENTRED if task == "obb" else CORNERS
        return table(300, 6 + len(extras), 0, [*box, SCORE, 2, *extras], {}), metadata
    values = [*CENTRED, 0, 0, SCORE, *extras]
    return table(CELLS, len(values), 5, values, {}).transpose(0, 2, 1), metadata


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize("size", [2, 3])
def test_pose(infer, tmp_path, finished, size):
    points = np.array([[10, 40, 0.9], [30, 44, 0.1], [-5, 200, 0.5]])
    output, metadata = rows_with("pose", points[:, :size].ravel(), finished)
    model = constant_model(tmp_path, {"output0": output}, metadata | {"kpt_shape": f"[3, {size}]"})
    found = infer.only_object(model, source=TWICE)
    expected = np.c_[2 * points[:, :2], points[:, 2] if size == 3 else [SCORE] * 3]
    assert np.array(found["keypoints"]) == pytest.approx(expected, abs=0.01)
    assert "keypoints" not in infer.only_object(model, "task=detect")


@pytest.mark.parametrize("finished", [False, True])
def test_oriented(infer, tmp_path, finished):
    output, metadata = rows_with("obb", [math.pi / 6], finished)
    found = infer.only_object(constant_model(tmp_path, {"output0": output}, metadata), source=TWICE)
    assert found["angle"] == pytest.approx(math.pi / 6, abs=1e-3)
    assert corners(found) == pytest.approx(2 * np.array(CORNERS), abs=0.1)
    turn = np.exp(1j * math.pi / 6)
    expected = 2 * (26 + 41j + turn * np.array([-18 - 5j, 18 - 5j, 18 + 5j, -18 + 5j]))
    assert np.array(found["polygon"]) @ [1, 1j] == pytest.approx(expected, abs=0.1)


def test_crossing_oriented_boxes_both_stay(infer, tmp_path):
    """The first two have the same upright box, and the third is nearly the first."""
    rows = np.zeros((1, CELLS, 6), np.float32)
    rows[0, :3] = [
        [64, 64, 80, 8, score, angle] for score, angle in [(0.9, 0.78), (0.8, -0.78), (0.7, 0.8)]
    ]
    model = constant_model(tmp_path, {"output0": rows.transpose(0, 2, 1)})
    (line,) = infer(model, "task=oriented", source=TWICE)
    assert [found["score"] for found in line["objects"]] == [0.9, 0.8]


def ring_and_disc(x, y):
    """Logits that are positive in a ring and in a disc beside it."""
    ring, disc = np.hypot(x - 44, y - 64), np.hypot(x - 100, y - 64)
    return np.maximum(np.minimum(ring - 12, 28 - ring), 14 - disc) / 2


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize("box", [[0, 0, 128, 128], [30, 20, 104, 70]])
def test_mask_outline(infer, tmp_path, finished, box):
    output, metadata = rows_with("segment", [0, 3, -1, 0, 0], finished)
    if finished:
        output[0, 0, :4] = box
    else:
        output[0, :4, 5] = [*np.add(box[:2], box[2:]) / 2, *np.subtract(box[2:], box[:2])]
    cells = (np.arange(32) + 0.5) * 4
    weights = np.array([7, 1, 2, 5, 9])[None, :, None, None]
    outputs = {"output0": output, "output1": weights * ring_and_disc(cells, cells[:, None])}
    # The frame is letterboxed: its rows are 16 to 112 of the input.
    found = infer.only_object(constant_model(tmp_path, outputs, metadata), source=flat(512, 384))

    x, y = (np.arange(512) + 0.5) / 4, (np.arange(384)[:, None] + 0.5) / 4 + 16
    expected = (ring_and_disc(x, y) > 0) & (x > box[0]) & (y > box[1]) & (x < box[2]) & (y < box[3])
    ours = polygon_mask(found["polygon"], 512, 384)
    assert (ours & expected).sum() / (ours | expected).sum() > 0.96


def scrfd(order):
    outputs = {}
    for stride in (8, 16, 32):
        for kind, values in enumerate([[SCORE], np.array([8, -4, 28, 14]) / 16, np.arange(10) / 8]):
            # The second anchor of the cell in column 1 and row 2.
            rows = table(
                2 * (SIDE // stride) ** 2,
                len(values),
                2 * 17 + 1 if stride == 16 else 0,
                values if stride == 16 else [],
                {},
            )
            outputs[order(kind, stride)] = rows[0]
    return {str(name): outputs[name] for name in sorted(outputs)}


def spread(names, box, category, extra=None):
    values = [np.array([[box, box]]), np.array([[category, 0]]), np.array([[SCORE, 0.01]])]
    return dict(zip(names, values, strict=True)) | (extra or {})


def rtdetr():
    logits = np.full((1, 300, 80), -9, np.float32)
    logits[0, 7, 2] = math.log(SCORE / (1 - SCORE))
    return {"logits": logits, "pred_boxes": table(300, 4, 7, np.array(CENTRED) / SIDE, {})}


TENSORFLOW = [f"detection_{part}:0" for part in ("boxes", "classes", "scores")]
QUERY = np.array(CENTRED) / SIDE
# Outputs, metadata, settings, and the label that must come out.
DETECTORS = {
    "scrfd by kind": (scrfd(lambda kind, stride: 100 * kind + stride), {}, [], "face"),
    "scrfd by stride": (scrfd(lambda kind, stride: 100 * stride + kind), {}, [], "face"),
    "rtdetr": (rtdetr(), {}, [UNIT], "car"),
    "rtdetr by name": (rtdetr(), {}, ["family=rtdetr"], "car"),
    "ultralytics rtdetr": (
        {"output0": table(300, 6, 0, [*QUERY, SCORE, 0], {})},
        PETS | {"task": "detect", "head": "RTDETRDecoder"},
        [],
        "cat",
    ),
    "earlier ultralytics rtdetr": (
        {"output0": table(300, 84, 9, QUERY, {6: SCORE})},
        {},
        [],
        "car",
    ),
    "suppression in the graph": (
        {"output0": table(300, 6, 0, [*CORNERS, SCORE, 0], {})},
        {"task": "detect", "names": "['me']", "args": "{'nms': True}"},
        [],
        "me",
    ),
    "yolov7": ({"output": np.array([[0, *CORNERS, 2, SCORE]])}, {}, ["family=yolov7-nms"], "car"),
    "ssd": (spread(["bboxes", "labels", "scores"], FRACTIONS, 3), {}, ["family=ssd"], "car"),
    "tensorflow": (
        spread(TENSORFLOW, FRACTIONS[[1, 0, 3, 2]], 3, {"num_detections:0": np.array([1.0])}),
        {},
        ["threshold=0"],
        "car",
    ),
    "torchvision": (
        {name: rows[0] for name, rows in spread(["boxes", "labels", "scores"], CORNERS, 3).items()},
        {},
        [],
        "car",
    ),
    "scores beside boxes": (
        {"scores": table(9, 80, 3, [0, 0, SCORE], {}), "boxes": table(9, 4, 3, CORNERS, {})},
        {},
        ["layout=boxes", "labels=coco", UNIT],
        "car",
    ),
}


@pytest.mark.parametrize("case", DETECTORS)
def test_more_layouts_agree(infer, tmp_path, case):
    outputs, metadata, settings, label = DETECTORS[case]
    found = infer.only_object(constant_model(tmp_path, outputs, metadata), *settings, source=TWICE)
    assert (found["label"], found["score"]) == (label, pytest.approx(SCORE, abs=0.005))
    assert corners(found) == pytest.approx(2 * np.array(CORNERS), abs=0.1)
    if "scrfd" in case:
        expected = (np.arange(10).reshape(5, 2) / 8 + [1, 2]) * 16 * 2
        assert np.array(found["keypoints"])[:, :2] == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(("order", "kind"), [("xy", "logits"), ("yx", "multi-label")])
def test_ssd_with_anchors(infer, tmp_path, order, kind):
    """It has the names and shapes of UltraFace, and must not pass for it."""
    random = np.random.default_rng(0)
    anchors, offsets = random.uniform(0.2, 0.6, (50, 4)), random.normal(0, 1, (50, 4))
    offsets[7] = np.r_[
        (QUERY[:2] - anchors[7, :2]) / anchors[7, 2:] * 10, np.log(QUERY[2:] / anchors[7, 2:]) * 5
    ]
    logits = np.tile([1.0, -9], (50, 1))
    logits[7, 1] = math.log(SCORE / (1 - SCORE)) + (kind == "logits")
    columns = [0, 1, 2, 3] if order == "xy" else [1, 0, 3, 2]
    model = constant_model(tmp_path, {"scores": logits[None], "boxes": offsets[None, :, columns]})
    message = infer.refusal(model)
    assert "anchors (" in message and "scores (" in message

    text = f"[clika]\nanchors=anchors.npy\nanchor-order={order}\nscores={kind}\n"
    (tmp_path / "model.modelinfo").write_text(text)
    np.save(tmp_path / "anchors.npy", anchors[:, columns])
    found = infer.only_object(model, source=TWICE)
    assert found["score"] == pytest.approx(SCORE, abs=0.005)
    assert corners(found) == pytest.approx(2 * np.array(CORNERS), abs=0.1)
    np.save(tmp_path / "anchors.npy", anchors[1:])
    assert "[50,4]" in infer.refusal(model)


@pytest.mark.parametrize("shape", [[3, 2, 4], [2, 4, 3], [3, "h", "w"], ["h", "w", 3]])
def test_picture_without_a_batch(infer, tmp_path, shape):
    source = flat().replace("num-buffers=1", "num-buffers=6")
    settings = ["task=raw", "normalize=none", "size=4x2", "batch=4"]
    lines = infer(identity_model(tmp_path, shape), *settings, source=source)
    pixels = np.tile([200, 100, 50], (2, 4, 1))
    expected = pixels.transpose(2, 0, 1) if shape[0] == 3 else pixels
    assert len(lines) == 6
    for (tensor,) in (line["tensors"] for line in lines):
        assert np.reshape(tensor["data"], tensor["shape"]) == pytest.approx(expected, abs=0.01)


def test_decoded_yolox_is_not_decoded_again(infer, tmp_path):
    rows = table(CELLS, 85, 5, CENTRED, {4: 0.9, 7: 0.8})
    rows[0, -1, :4] = [SIDE - 16, SIDE - 16, 30, 30]
    model = constant_model(tmp_path, {"output": rows})
    assert "family=yolox layout=yolov5" in infer.refusal(model)
    found = infer.only_object(model, "family=yolox", "layout=yolov5", source=TWICE)
    assert corners(found) == pytest.approx(2 * np.array(CORNERS), abs=0.1)


def test_rows_that_depend_on_the_picture(infer, tmp_path):
    """One row for each channel that is above a half."""
    nodes = [
        helper.make_node("ReduceMean", ["images"], ["means"], axes=[0, 2, 3], keepdims=0),
        helper.make_node("Greater", ["means", "half"], ["bright"]),
        helper.make_node("Compress", ["rows", "bright"], ["found"], axis=0),
    ]
    constants = {"half": 0.5, "rows": [[*CORNERS, SCORE, number] for number in range(3)]}
    model = graph_model(tmp_path, nodes, {"images": [1, 3, 64, 64]}, {"found": ["n", 6]}, constants)
    for color, expected in [("000000", []), ("c86432", [0]), ("ff00ff", [0, 2])]:
        source = flat().replace("c86432", color)
        (line,) = infer(model, "layout=list", "iou=1", UNIT, source=source)
        assert [found["class"] for found in line["objects"]] == expected


def test_scores_of_zero_show_in_the_log(gst_launch, tmp_path):
    outputs = yolov8()
    outputs["output0"][0, 4:] = 0
    pipeline = f"{flat()} ! clikainfer model={constant_model(tmp_path, outputs)} ! clikasink"
    assert "the best score is 0\n" in gst_launch(pipeline, {"GST_DEBUG": "clikainfer:5"}).stderr


def quarters(side):
    """Class 2 in the left quarter, and class 1 in the lower half of the rest."""
    numbers = np.zeros((side, side), np.int64)
    numbers[side // 2 :], numbers[:, : side // 4] = 1, 2
    return numbers


@pytest.mark.parametrize(
    "output",
    [
        np.eye(4)[quarters(SIDE)].transpose(2, 0, 1)[None],
        np.eye(4)[quarters(SIDE)][None],
        np.eye(4)[quarters(SIDE // 8)].transpose(2, 0, 1)[None],
        quarters(SIDE)[None],
    ],
    ids=["scores", "channels last", "coarse", "numbers"],
)
def test_semantic(infer, tmp_path, output):
    model = constant_model(tmp_path, {"map": output})
    shares = {
        entry["class"]: entry["score"]
        for entry in infer(model, "task=semantic", UNIT)[0]["classes"]
    }
    assert shares == pytest.approx({0: 3 / 8, 1: 3 / 8, 2: 1 / 4}, abs=0.002)

    # Only the upper half of the input shows the frame.
    (line,) = infer(model, "task=semantic", UNIT, "resize=letterbox-corner", source=flat(64, 32))
    assert [(entry["class"], round(entry["score"], 2)) for entry in line["classes"]] == [
        (0, 0.75),
        (2, 0.25),
    ]


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        ({"vector": np.array([[3.0, -8, 1]])}, [3, -8, 1]),
        ({"tokens": np.arange(6.0).reshape(1, 2, 3)}, [0, 1, 2]),
        ({"tokens": np.zeros((1, 2, 3)), "pooled": np.array([[[[4.0]], [[5]]]])}, [4, 5]),
    ],
)
def test_embedding(infer, tmp_path, outputs, expected):
    assert infer(constant_model(tmp_path, outputs), "task=embed", UNIT)[0]["embedding"] == expected


def test_text_lines(infer, tmp_path):
    """Three cores, of which one is turned, and a speck."""
    x, y = np.arange(SIDE), np.arange(SIDE)[:, None]
    turned = (x - 64 + 1j * (y - 90)) * np.exp(-0.3j)
    cores = 0.9 * ((abs(turned.real) <= 40) & (abs(turned.imag) <= 5))
    cores[20:30, 70:110], cores[22:32, 10:50], cores[50:52, 5:7] = 0.95, 0.7, 1
    model = constant_model(tmp_path, {"cores": cores[None, None]})
    (line,) = infer(model, "task=text", UNIT, source=flat(SIDE, SIDE))

    first, second, third = line["objects"]
    margin = 1.6 * 40 * 10 / 100
    assert corners(first) == pytest.approx(
        [10 - margin, 22 - margin, 50 + margin, 32 + margin], abs=0.1
    )
    assert (first["label"], first["angle"], second["box"][0]) == ("text", 0, 70 - margin)
    assert third["angle"] == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(
    ("dictionary", "steps_first"), [("0\r\n,\r\né\r\n", False), ("\ufeff0\n,\né\n \n", True)]
)
def test_text_reading(infer, tmp_path, dictionary, steps_first):
    steps = np.eye(5)[[1, 1, 0, 1, 2, 4, 4, 3, 0]] * 0.75 + 0.05
    model = constant_model(tmp_path, {"steps": steps[:, None] if steps_first else steps[None]})
    assert "labels" in infer.refusal(model, "task=text", UNIT)
    (tmp_path / "keys.txt").write_bytes(dictionary.encode())
    settings = ["task=text", UNIT, f"labels={tmp_path}/keys.txt"]
    assert infer(model, *settings)[0]["text"] == "00, é"
    assert "text" not in infer(model, *settings, "threshold=0.9")[0]


def hub_folder(folder, outputs, preprocessing, config):
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    (folder / "config.json").write_text(json.dumps(config))
    constant_model(folder, outputs, shape=["batch", 3, "height", "width"])
    return folder


@pytest.mark.parametrize(
    ("preprocessing", "lines"),
    [
        (
            {"size": 32, "image_mean": [0.5] * 3, "image_std": 0.25},
            ["size=32x32", "mean=127.5,", "std=63.75,"],
        ),
        ({"size": "32", "image_mean": ["0.5"] * 3}, ["size=32x32", "mean=127.5,"]),
        ({"size": {"height": 32, "width": 64}, "do_normalize": False}, ["size=64x32", "std=255,"]),
        (
            {"size": {"shortest_edge": 64}, "crop_size": 32},
            ["size=32x32", "resize=crop", "margin=-0.25"],
        ),
        (
            {"size": {"shortest_edge": 32}, "crop_pct": 0.8},
            ["size=32x32", "resize=crop", "margin=-0.1"],
        ),
        (
            {"size": {"shortest_edge": 32, "longest_edge": 48}},
            ["size=frame", "short-side=32", "long-side=48"],
        ),
    ],
)
def test_hub_preprocessing(clika, tmp_path, preprocessing, lines):
    config = {"architectures": ["AnyModel"]}
    text = clika(
        "inspect", hub_folder(tmp_path, {"pooler_output": np.ones((1, 4))}, preprocessing, config)
    )
    assert [line for line in [*lines, "task=embed"] if line not in text] == [], text


def test_hub_labels_and_heads(infer, tmp_path):
    names = {"2": 'it\'s "é"\\x', "0": "a", "1": "b"}
    config = {
        "architectures": ["RTDetrForObjectDetection"],
        "model_type": "rt_detr",
        "id2label": names,
    }
    outputs = rtdetr()
    outputs["logits"] = outputs["logits"][..., :3]
    folder = hub_folder(tmp_path, outputs, {"size": SIDE}, config)
    assert infer.only_object(folder)["label"] == names["2"]

    (folder / "config.json").write_text("{'broken")
    assert "config.json" in infer.refusal(folder)


def test_hub_multi_label_classifier(infer, tmp_path):
    config = {
        "architectures": ["ViTForImageClassification"],
        "problem_type": "multi_label_classification",
    }
    logits = np.array([[3.0, 2, -1]])
    (line,) = infer(hub_folder(tmp_path, {"logits": logits}, {"size": 32}, config))
    expected = 1 / (1 + np.exp(-logits[0]))
    assert [found["score"] for found in line["classes"]] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("mode", "resize"), [("center", "crop"), ("squash", "stretch"), ("border", "letterbox")]
)
def test_timm_folder(clika, infer, tmp_path, mode, resize):
    usual = {"input_size": [3, 32, 32], "crop_mode": mode, "mean": [0.5] * 3, "std": [0.25] * 3}
    config = {"label_names": ["ant", "bee"], "pretrained_cfg": usual}
    (tmp_path / "config.json").write_text(json.dumps(config))
    model = constant_model(tmp_path, {"output": np.array([[0.0, 3]])}, shape=[1, 3, "h", "w"])
    assert infer(model)[0]["classes"][0]["label"] == "bee"
    text = clika("inspect", model)
    assert f"resize={resize}" in text and "std=63.75," in text


def test_another_programs_config_is_passed_over(infer, tmp_path):
    (tmp_path / "config.json").write_text("// not JSON")
    assert infer.only_object(constant_model(tmp_path, yolov8()))["label"] == "car"


@pytest.mark.parametrize(
    ("outputs", "settings", "words"),
    [
        (spread("abc", CORNERS, 3), [], ["layout (", "list"]),
        (rtdetr(), [], ["normalize (unit for RT-DETR", "imagenet"]),
        ({"fc1": np.ones((1, 512))}, ["family=arcface"], ["normalize", "MXNet"]),
        (yolov8(), ["anchors=anchors.npy"], ["layout=ssd"]),
        (yolov8(), ["task=segment"], ["prototypes", "task=detect"]),
        (yolov8(3), ["task=pose", "family=yolov8"], ["[1,7,336]"]),
        (yolov8(), ["task=semantic"], ["[1,84,336]", "semantic"]),
        (yolov8(), ["layout=depth", "task=detect"], ["depth", "task=detect"]),
        (yolov8(), ["tiles=2x2", "regions=car"], ["regions", "tiles"]),
        ({"vector": np.ones((1, 4))}, ["task=embed", UNIT, "tiles=2x2"], ["tiles", "embed"]),
        ({"map": np.ones((1, 5, 32, 32))}, [], ["semantic", "normalize"]),
        ({"map": np.full((1, 32, 32), 300)}, ["task=semantic", UNIT], ["class 300"]),
    ],
)
def test_refusal_names_the_cause(infer, tmp_path, outputs, settings, words):
    message = infer.refusal(constant_model(tmp_path, outputs), *settings)
    assert [word for word in words if word not in message] == [], message


def test_class_numbers_of_any_type(infer, tmp_path):
    outputs = {"map": quarters(SIDE)[None].astype(np.uint8)}
    model = constant_model(tmp_path, outputs, element=TensorProto.UINT8)
    assert len(infer(model, "labels=voc")[0]["classes"]) == 3


SHAPES = {
    "task=segment": [(1, 12, CELLS), (1, 5, 32, 32)],
    "task=segment family=yolov10": [(1, 50, 11), (1, 5, 32, 32)],
    "task=pose keypoints=2x3": [(1, 12, CELLS)],
    "task=oriented": [(1, 7, CELLS)],
    "layout=rtdetr": [(1, 30, 4), (1, 30, 4)],
    "layout=scrfd": [(2 * (SIDE // s) ** 2, n) for n in (1, 4, 10) for s in (8, 16, 32)],
    "task=semantic": [(1, 5, 16, 16)],
    "layout=matte scores=logits": [(1, 2, 16, 16)],
    "layout=depth": [(1, 16, 16)],
    "layout=picture": [(1, 3, 16, 16)],
    "layout=db threshold=0": [(1, 1, SIDE, SIDE)],
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("settings", SHAPES)
def test_any_numbers_are_survived(gst_launch, tmp_path, settings, seed):
    """On frames of odd sizes, in tiles, with a second stage on whatever is found."""
    random, outputs = np.random.default_rng(seed), {}
    for shape in SHAPES[settings]:
        values = random.normal(0, 1, shape) * random.choice([0.3, 1, 60], shape)
        wild = random.random(shape) < 0.02
        values[wild] = random.choice([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e-40], wild.sum())
        outputs[f"output{len(outputs)}"] = values
    if "yolov10" in settings:
        outputs["output0"][..., 5] = 0
    (tmp_path / "second").mkdir()
    second = f"model={identity_model(tmp_path / 'second', [1, 3, 2, 2])} task=raw {UNIT} regions=*"
    first = f"model={constant_model(tmp_path, outputs)} {UNIT} {settings} tiles={1 + seed}x1"
    source = flat(*[(1, 1), (333, 7), (50, 201)][seed])
    result = gst_launch(
        f"{source} ! clikainfer {first} ! clikainfer {second} ! clikarender ! clikasink"
    )
    assert result.returncode == 0, result.stderr
    assert "null" not in result.stdout and json.loads(result.stdout)
