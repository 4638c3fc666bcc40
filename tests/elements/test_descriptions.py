"""How models are recognised, described and decoded, with small models that give known outputs."""

import math

import numpy as np
import pytest
from known_models import SIDE, constant_model, corners, flat, identity_model
from onnx import TensorProto

CELLS = 16 * 16 + 8 * 8 + 4 * 4
# A wide, off-centre box in the model's input, as a centre and size, and as corners.
CENTRED = [26.0, 41.0, 36.0, 10.0]
CORNERS = [8.0, 36.0, 44.0, 46.0]
SCORE = 0.72
PETS = {"names": repr({0: "cat", 1: 'it\'s a "dog"\\', 2: "héron\xa0cendré"})}
LIST = ["layout=list", "normalize=unit"]


def table(rows, length, row, values, scores):
    array = np.zeros((1, rows, length), np.float32)
    array[0, row, : len(values)] = values
    for column, score in scores.items():
        array[0, row, column] = score
    return array


def yolov8(classes=80, rows=CELLS, box=CENTRED, extra=0):
    scores = {4 + min(2, classes - 1): SCORE} | {4 + classes + i: 9 for i in range(extra)}
    return {"output0": table(rows, 4 + classes + extra, 5, box, scores).transpose(0, 2, 1)}


def yolov5(classes=80, rows=3 * CELLS):
    return {"output0": table(rows, 5 + classes, 5, CENTRED, {4: 0.9, 5 + min(2, classes - 1): 0.8})}


def in_cell():
    """The box as seen from the cell in column 1 and row 2 of the grid of stride 16."""
    x, y, width, height = np.array(CENTRED) / 16
    return [x - 1, y - 2, math.log(width), math.log(height)]


def yolox():
    return {"output": table(CELLS, 85, 16 * 16 + 2 * 8 + 1, in_cell(), {4: 0.9, 7: 0.8})}


def yunet():
    landmarks = np.arange(10) / 8
    kinds = {"kps": landmarks, "bbox": in_cell(), "obj": [1], "cls": [SCORE**2]}
    return {
        f"{kind}_{stride}": table((SIDE // stride) ** 2, len(values), 0, [], {})
        if stride != 16
        else table(8 * 8, len(values), 2 * 8 + 1, values, {})
        for stride in (8, 16, 32)
        for kind, values in kinds.items()
    }


def ultraface():
    return {
        "boxes": table(9, 4, 3, np.array(CORNERS) / SIDE, {}),
        "scores": table(9, 2, 3, [1 - SCORE, SCORE], {}),
    }


def detr(queries=100, classes=91):
    logits = np.full((1, queries, classes + 1), -30, np.float32)
    logits[0, :, -1] = 5 + math.log(1 - SCORE)
    logits[0, 7, 3] = 5 + math.log(SCORE)
    return {"logits": logits, "pred_boxes": table(queries, 4, 7, np.array(CENTRED) / SIDE, {})}


def finished(category=2):
    return {"output0": table(300, 6, 0, [*CORNERS, SCORE, category], {})}


def seven_columns():
    return {"output": table(4, 7, 1, [0, 2, SCORE, *np.array(CORNERS) / SIDE], {})[0]}


# Outputs, metadata, settings, and the label that must come out.
LAYOUTS = {
    "yolov8": (yolov8(), {}, [], "car"),
    "yolov8 with few rows": (yolov8(rows=10), {}, [], "car"),
    "yolov8 with one class": (yolov8(1), {}, [], "0"),
    "yolov8 with names": (yolov8(3), PETS, [], "héron\xa0cendré"),
    "yolov8 turned": (
        {"output0": table(CELLS, 7, 5, CENTRED, {5: SCORE})},
        PETS,
        [],
        'it\'s a "dog"\\',
    ),
    "yolov8 with masks": (yolov8(extra=32) | {"output1": np.zeros((1, 32, 4, 4))}, {}, [], "car"),
    "yolov8 with poses": (yolov8(1, extra=51), {"task": "pose", "names": "['me']"}, [], "me"),
    "yolov5": (yolov5(), {}, [], "car"),
    "yolov5 with few rows": (yolov5(rows=10), {}, [], "car"),
    "yolov5 with one class": (yolov5(1), {}, [], "0"),
    "yolov5 with a row to a cell": (yolov5(5, rows=CELLS), {}, ["family=yolov5"], "2"),
    "yolov10": (finished(), PETS, [], "héron\xa0cendré"),
    "yolov10 by metadata": (
        finished(0),
        {"task": "detect", "names": "['me']", "end2end": "True"},
        [],
        "me",
    ),
    "yolov10 by name": (finished(), {}, ["family=yolov10"], "2"),
    "yolox": (yolox(), {}, [], "car"),
    "yunet": (yunet(), {}, [], "face"),
    "ultraface": (ultraface(), {}, [], "face"),
    "detr": (detr(), {}, [], "car"),
    "seven columns": (
        seven_columns(),
        {},
        [*LIST, "columns=-,class,score,x1,y1,x2,y2", "coordinates=fractions", "labels=coco"],
        "car",
    ),
}


@pytest.mark.parametrize("case", LAYOUTS)
def test_layouts_agree(infer, tmp_path, case):
    outputs, metadata, settings, label = LAYOUTS[case]
    model = constant_model(tmp_path, outputs, metadata=metadata)
    found = infer.only_object(model, *settings, source=flat(5 * SIDE, 5 * SIDE))
    assert found["label"] == label
    assert found["score"] == pytest.approx(SCORE, abs=0.005)
    assert corners(found) == pytest.approx(5 * np.array(CORNERS), abs=0.1)


def test_row_as_long_as_a_grid(infer, tmp_path):
    """At this size, four feature maps have 85 cells."""
    model = constant_model(tmp_path, yolov5(rows=10), shape=[1, 3, 64, 64])
    assert infer.only_object(model)["label"] == "car"


def test_landmarks(infer, tmp_path):
    found = infer.only_object(constant_model(tmp_path, yunet()), source=flat(2 * SIDE, 2 * SIDE))
    expected = (np.arange(10).reshape(5, 2) / 8 + [1, 2]) * 16 * 2
    assert np.array(found["keypoints"])[:, :2] == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("outputs", "settings", "words"),
    [
        (finished(), [], ["[1,300,6]", "family", "yolov5", "yolov10"]),
        (yolov5(5, rows=CELLS), [], ["[1,336,10]", "family", "yolov5", "yolox"]),
        (detr(300, 9), [], ["[1,300,10]", "family", "detr", "rtdetr"]),
        (seven_columns(), [], ["[4,7]", "layout", "list", "task=raw"]),
        ({"map": np.zeros((1, 2, 3, 5))}, ["task=detect"], ["[1,2,3,5]", "layout", "task=raw"]),
        (
            {"angles": np.array([[3.0, -8, 1]])},
            [],
            ["[1,3]", "task", "normalize", "color", "resize"],
        ),
        (yolov8(), ["family=yunet"], ["[1,84,336]", "yunet"]),
        (yolov8(), ["task=classify"], ["[1,84,336]", "classes"]),
        (yolov8(), ["outputs=nothing", "family=yolov8"], ["nothing", "output0"]),
        (yolov8(), ["size=32x32"], ["size=32x32", "[1,3,128,128]"]),
        (yolov8(), ["color=gray"], ["color=gray", "[1,3,128,128]"]),
        (yolov8(), ["classes=car,unicorn"], ["unicorn"]),
        (yolov8(), ["labels=missing.txt"], ["missing.txt"]),
        (finished(80), [*LIST, "labels=coco"], ["class 80", "80 labels"]),
    ],
)
def test_refusal_names_the_cause(infer, tmp_path, outputs, settings, words):
    message = infer.refusal(constant_model(tmp_path, outputs), *settings)
    assert [word for word in words if word not in message] == [], message


def test_unknown_task_in_metadata(infer, tmp_path):
    model = constant_model(tmp_path, yolov8(4), metadata=PETS | {"task": "caption"})
    assert "'caption'" in infer.refusal(model)
    assert infer(model, "task=raw")[0]["tensors"][0]["shape"] == [1, 8, CELLS]


def test_sound_model(infer, tmp_path):
    model = identity_model(tmp_path, [1, 576])
    assert "does not take pictures" in infer.refusal(model, "task=raw", "normalize=none")


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (721, 1280)])
@pytest.mark.parametrize("resize", ["letterbox", "letterbox-corner", "crop", "stretch"])
def test_box_returns_to_the_frame(infer, tmp_path, resize, width, height):
    frame, box = np.array([width, height]), np.array([[300.0, 380], [500, 640]])
    scale = {"stretch": 640 / frame, "crop": 640 / frame.min()}.get(resize, 640 / frame.max())
    offset = 0 if resize == "letterbox-corner" else (640 - frame * scale) / 2
    near, far = box * scale + offset
    outputs = yolov8(rows=10, box=[*(near + far) / 2, *(far - near)])
    model = constant_model(tmp_path, outputs, shape=[1, 3, 640, 640])
    found = infer.only_object(model, f"resize={resize}", source=flat(width, height))
    assert corners(found) == pytest.approx(box.ravel(), abs=1)


def test_box_over_the_edge_is_clipped(infer, tmp_path):
    outputs = yolov8(rows=10, box=[10, 450.2, 60, 100.4])
    model = constant_model(tmp_path, outputs, shape=[1, 3, 640, 640])
    found = infer.only_object(model, source=flat(1920, 1080))
    assert corners(found) == pytest.approx([0, 780, 120, 1080], abs=0.1)


def test_label_file(infer, tmp_path):
    model, labels = constant_model(tmp_path, yolov8(3), metadata=PETS), tmp_path / "labels.txt"
    labels.write_text("a\nb\nc\n")
    assert infer.only_object(model, f"labels={labels}")["label"] == "c"
    labels.write_text("a\nb\n")
    assert "has 2 labels, but the model has 3 classes" in infer.refusal(model, f"labels={labels}")


@pytest.mark.parametrize(
    ("classes", "count"), [("HE\u0301RON\xa0CENDRÉ", 1), ("cat, 2", 1), ("cat", 0)]
)
def test_classes(infer, tmp_path, classes, count):
    (line,) = infer(constant_model(tmp_path, yolov8(3), metadata=PETS), f"classes={classes}")
    assert len(line["objects"]) == count


def test_sources_rise_in_priority(infer, tmp_path):
    model = constant_model(tmp_path, yolov8(3), metadata=PETS)
    modelinfo = tmp_path / f"{model.name}.modelinfo"
    (tmp_path / "my labels.txt").write_text("a;b;c")
    modelinfo.write_bytes(b"\xef\xbb\xbf[clika]\r\nThreshold = 0.9\r\nlabels=my labels.txt\r\n")
    assert infer(model)[0]["objects"] == []
    assert infer.only_object(model, "threshold=0.5")["label"] == "c"

    modelinfo.write_text("[clika]\nresize=squash\n")
    message = infer.refusal(model)
    assert all(word in message for word in (modelinfo.name, "squash", "letterbox")), message


@pytest.mark.parametrize(
    "options",
    [
        {"element": TensorProto.FLOAT16},
        {"shape": [4, 3, SIDE, SIDE]},
        {"shape": [1, SIDE, SIDE, 3]},
        {"shape": [1, 1, SIDE, SIDE]},
        {"shape": ["batch", 3, "height", "width"], "metadata": {"imgsz": f"[{SIDE}, {SIDE}]"}},
    ],
    ids=["float16", "fixed batch", "channels last", "gray", "open sides"],
)
def test_forms_of_input(infer, tmp_path, options):
    found = infer.only_object(
        constant_model(tmp_path, yolov8(), **options), source=flat(SIDE, SIDE)
    )
    assert corners(found) == pytest.approx(CORNERS, abs=0.1)


def test_open_sides(infer, tmp_path):
    raw = ["task=raw", "normalize=none"]
    shape = ["batch", 3, "height", "width"]
    model = identity_model(tmp_path, shape)
    assert "size" in infer.refusal(model, *raw)
    assert infer(model, *raw, "size=6x4")[0]["tensors"][0]["shape"] == [1, 3, 4, 6]

    model = identity_model(tmp_path, shape, {"imgsz": "[8, 16]", "stride": "8"})
    assert infer(model, *raw)[0]["tensors"][0]["shape"] == [1, 3, 8, 16]
    assert "multiples of 8" in infer.refusal(model, *raw, "size=6x4")


def test_family_gives_the_size(infer, tmp_path):
    model = constant_model(tmp_path, ultraface(), shape=["batch", 3, "height", "width"])
    assert corners(infer.only_object(model, source=flat(SIDE, SIDE))) == pytest.approx(
        CORNERS, abs=0.1
    )


RGB = np.array([200, 100, 50])
IMAGENET = (RGB / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (["normalize=none"], RGB),
        (["normalize=unit"], RGB / 255),
        (["normalize=symmetric"], RGB / 127.5 - 1),
        (["normalize=imagenet"], IMAGENET),
        (["normalize=imagenet", "color=bgr"], IMAGENET[::-1]),
        (["mean=1,2,3", "std=4,5,6", "color=bgr"], (RGB[::-1] - [1, 2, 3]) / [4, 5, 6]),
        (["mean=10"], RGB - 10),
        (["family=ultraface", "normalize=unit"], RGB / 255),
        (["family=yolov8", "mean=10"], (RGB - 10) / 255),
    ],
)
def test_normalisation(infer, tmp_path, settings, expected):
    (line,) = infer(identity_model(tmp_path, [2, 3, 1, 1]), "task=raw", *settings)
    assert line["tensors"][0]["shape"] == [1, 3, 1, 1]
    assert line["tensors"][0]["data"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        (["family=yolov8"], [114 / 255, 200 / 255, 200 / 255, 114 / 255]),
        (["family=yolox"], [50, 50, 114, 114]),
        (["family=yunet"], [50, 50, 0, 0]),
        (["family=yolox", "fill=7", "resize=letterbox"], [7, 50, 50, 7]),
    ],
)
def test_letterbox_is_as_in_training(infer, tmp_path, settings, rows):
    model = identity_model(tmp_path, [1, 4, 4, 3])
    (line,) = infer(model, "task=raw", *settings, source=flat(64, 32))
    first_channel = np.reshape(line["tensors"][0]["data"], (4, 4, 3))[:, 0, 0]
    assert first_channel == pytest.approx(rows, abs=1e-4)


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum()


LOGITS = np.array([0.1, 0.9, 0.3, 0.2, 0.8, 0.5, 0.0])


@pytest.mark.parametrize(
    ("output", "last", "settings", "expected"),
    [
        (LOGITS, "Identity", ["task=classify"], softmax(LOGITS)),
        (LOGITS, "Softmax", [], softmax(LOGITS)),
        (LOGITS, "LogSoftmax", ["task=classify"], softmax(LOGITS)),
        (LOGITS, "Sigmoid", ["task=classify"], 1 / (1 + np.exp(-LOGITS))),
        (softmax(LOGITS), "Identity", [], softmax(LOGITS)),
        (LOGITS, "Identity", ["scores=probabilities"], LOGITS),
        (np.array([0.5]), "Identity", ["task=classify"], 1 / (1 + np.exp([-0.5]))),
        (np.arange(1000) / 4, "Identity", [], softmax(np.arange(1000) / 4)),
    ],
)
def test_classifier_scores(infer, tmp_path, output, last, settings, expected):
    model = constant_model(tmp_path, {"scores": output[None]}, last=last)
    (line,) = infer(model, "normalize=imagenet", *settings)
    best = np.argsort(-expected)[:5]
    assert [entry["class"] for entry in line["classes"]] == list(best)
    assert [entry["score"] for entry in line["classes"]] == pytest.approx(expected[best], abs=0.005)


def test_ultralytics_classifier(infer, tmp_path):
    metadata = PETS | {"task": "classify", "stride": "1"}
    model = constant_model(tmp_path, {"output0": np.array([[0.7, 0.1, 0.2]])}, metadata=metadata)
    (line,) = infer(model, "top=1")
    assert line["classes"] == [{"label": "cat", "class": 0, "score": pytest.approx(0.7)}]


def test_a_picture_of_bytes_is_rounded_to_the_nearest(infer, tmp_path):
    model = identity_model(tmp_path, (1, 1, 8, 8), element=TensorProto.UINT8)
    # 0.299 * 200 + 0.587 * 100 + 0.114 * 55 is 124.77.
    (line,) = infer(model, "task=raw", source=flat().replace("c86432", "c86437"))
    assert set(line["tensors"][0]["data"]) == {125}
