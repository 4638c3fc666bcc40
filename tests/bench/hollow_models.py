"""Models that do next to nothing, with outputs like real ones', to time what surrounds a model.

Each function writes a model into a folder, and returns the properties of its clikainfer.
"""

import numpy as np
import onnx
from network import Network
from sound_models import make_model

SIDE = 640
PROTOTYPES = 32
# A 16:9 frame fills these rows of a square input.
TOP, HEIGHT = 140, 360
# A standing figure's keypoints, in fractions of its box.
FIGURE = (
    np.array(
        [
            [50, 55, 45, 60, 40, 75, 25, 90, 10, 85, 15, 65, 35, 70, 30, 70, 30],
            [8, 6, 6, 8, 8, 20, 20, 35, 35, 50, 50, 52, 52, 75, 75, 96, 96],
        ]
    ).T
    / 100
)


def write(folder, nodes, inputs, outputs, constants, settings):
    name = f"{len(list(folder.iterdir()))}.onnx"
    return f"model={make_model(folder, nodes, inputs, outputs, constants, name)} {settings}"


def constant(folder, settings, *arrays, side=32):
    """It gives the arrays whatever the picture."""
    values = {
        f"value{index}": array.astype(np.float32) if array.dtype == np.float64 else array
        for index, array in enumerate(map(np.asarray, arrays))
    }
    nodes = [("Identity", name, f"{name}_out") for name in values]
    outputs = {
        f"{name}_out": (onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in values.items()
    }
    picture = {"x": [1, 3, side, side]}
    return write(folder, nodes, picture, outputs, values, f"normalize=unit {settings}")


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def waves(height, width, period, phase=0):
    y, x = np.ogrid[:height, :width]
    return np.sin(x * 2 * np.pi / period + phase) * np.cos(y * 2 * np.pi / period + 2 * phase)


def glance(folder, settings="", side=SIDE, channels_last=False, takes_bytes=False):
    """It gives one pixel of a picture, all of which has to be prepared."""
    nodes = [
        ("Slice", "x starts ends axes", "corner"),
        ("Cast", "corner", "floats", {"to": onnx.TensorProto.FLOAT}),
        ("Flatten", "floats", "y"),
    ]
    constants = {"starts": [0, 0], "ends": [1, 1], "axes": [1, 2] if channels_last else [2, 3]}
    shape = ["n", side, side, 3] if channels_last else ["n", 3, side, side]
    picture = {"x": (onnx.TensorProto.UINT8, shape) if takes_bytes else shape}
    settings = f"task=classify normalize={'none' if takes_bytes else 'unit'} {settings}"
    return write(folder, nodes, picture, {"y": ["n", 3]}, constants, settings)


def clip(folder, length):
    """It gives one pixel of the last `length` frames, and runs on every frame."""
    nodes = [("Slice", "x starts ends axes", "corner"), ("Flatten", "corner", "y")]
    constants = {"starts": [0, 0, 0], "ends": [1, 1, 1], "axes": [1, 3, 4]}
    frames, settings = {"x": [1, length, 3, 224, 224]}, "task=classify normalize=unit hop=1"
    return write(folder, nodes, frames, {"y": [1, 3]}, constants, settings)


def small_network(folder, side):
    """Returns the path of a model with a little real work."""
    net = Network((3, side, side))
    x = net.relu(net.conv(net.relu(net.conv("input", 16, 3, 2)), 32, 3, 2))
    onnx.save(net.finish(net.node("GlobalAveragePool", x)), folder / f"small-{side}.onnx")
    return folder / f"small-{side}.onnx"


def describe_rows(task, corners, sizes):
    """What follows the scores in rows with these boxes, and any further outputs."""
    count = len(corners)
    if task == "pose":
        points = corners[:, None] + FIGURE * sizes[:, None]
        return np.dstack([points, np.ones((count, len(FIGURE)))]).reshape(count, -1), []
    if task == "segment":
        prototypes = np.zeros((1, PROTOTYPES, SIDE // 4, SIDE // 4))
        prototypes[0, 0] = 2 + 4 * waves(SIDE // 4, SIDE // 4, 25)
        return np.tile(np.eye(1, PROTOTYPES), (count, 1)), [prototypes]
    return np.full((count, int(task == "oriented")), 0.3), []


def walkers(folder, task, count):
    """People of 80 by 200 pixels in a 1080p frame. They walk to the right and start over, except
    with masks, whose model may have no state."""
    random, sizes = np.random.default_rng(0), np.tile([80 / 3, 200 / 3], (count, 1))
    corners = np.column_stack([np.zeros(count), TOP + random.uniform(0, HEIGHT - 67, count)])
    tails, more = describe_rows(task, corners, sizes)
    scores = random.uniform(0.6, 1, (count, 1))
    rows = np.hstack([corners, corners + sizes, scores, 0 * scores, tails])
    is_x = np.zeros(rows.shape[1])
    is_x[[0, 2]], is_x[6::3] = 1, task == "pose"
    values = {"rows": rows[None], "is_x": is_x, "pace": 1, "lane": SIDE - 27}
    values |= {"starts": random.uniform(0, SIDE, (count, 1))}
    nodes = [
        ("Add", "way_in pace", "way_out"),
        ("Add", "starts way_in", "far"),
        ("Mod", "far lane", "left", {"fmod": 1}),
        ("Mul", "left is_x", "shifts"),
        ("Add", "rows shifts", "table"),
    ]
    inputs, outputs = {"x": [1, 3, SIDE, SIDE]}, {"table": [1, *rows.shape]}
    if more:
        nodes[0] = ("Identity", "cells", "prototypes")
        values |= {"cells": more[0], "way_in": 0}
        outputs["prototypes"] = list(more[0].shape)
    else:
        inputs["way_in"] = outputs["way_out"] = [1, 1]
    values = {name: np.asarray(value, np.float32) for name, value in values.items()}
    settings = (
        f"layout=list task={task} normalize=unit resize=letterbox labels=person iou=1 top=999"
    )
    return write(folder, nodes, inputs, outputs, values, settings)


def classes(folder, side, form="planes"):
    """Scores in planes, "last", or "coarse" by four; or class "numbers"."""
    cells = side // 4 if form == "coarse" else side
    scores = np.array([[waves(cells, cells, cells / 2, phase) for phase in range(21)]])
    forms = {"last": scores.transpose(0, 2, 3, 1), "numbers": scores.argmax(1)}
    (folder / "classes.txt").write_text("\n".join(f"class-{n}" for n in range(21)))
    settings = f"task=semantic labels={folder}/classes.txt"
    return constant(folder, settings, forms.get(form, scores), side=side)


def matte(folder, side):
    settings = "layout=matte labels=person scores=logits"
    return constant(folder, settings, [[20 * waves(side, side, 1.5 * side)]], side=side)


def picture(folder, side, layout="picture"):
    planes = [0.5 + waves(side, side, 50) / 2] * (3 if layout == "picture" else 1)
    return constant(folder, f"task=image layout={layout}", [planes], side=side)


def sound(folder, settings, shape, result=None):
    """It gives its input back, or else the sigmoid of its first `result` values."""
    if not result:
        return write(folder, [("Identity", "x", "y")], {"x": shape}, {"y": shape}, {}, settings)
    nodes = [("Flatten", "x", "row"), ("Slice", "row starts ends", "a"), ("Sigmoid", "a", "y")]
    constants = {"starts": [0, 0], "ends": [1, result]}
    return write(folder, nodes, {"x": shape}, {"y": [1, result]}, constants, settings)
