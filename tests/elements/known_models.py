"""Small models whose outputs are known, and frames to give them."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

SIDE = 128


def flat(width=64, height=48):
    """A source of one frame whose red, green and blue are 200, 100 and 50."""
    return (
        "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffc86432 "
        f"! video/x-raw,format=RGB,width={width},height={height}"
    )


def corners(found):
    x, y, width, height = found["box"]
    return [x, y, x + width, y + height]


def save(folder, graph, metadata):
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, metadata or {})
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def constant_model(
    folder,
    outputs,
    metadata=None,
    shape=(1, 3, SIDE, SIDE),
    element=TensorProto.FLOAT,
    last="Identity",
):
    """A model that gives `outputs`, arrays by name, through the operator `last` for any picture."""
    batch = shape[0] if isinstance(shape[0], int) else 1
    dtype = helper.tensor_dtype_to_np_dtype(element)
    nodes, constants, ports = [], [], []
    for name, array in outputs.items():
        values = np.repeat(array, batch, axis=0).astype(
            array.dtype if array.dtype.kind == "i" else dtype
        )
        constants.append(numpy_helper.from_array(values, f"{name} values"))
        nodes.append(helper.make_node(last, [f"{name} values"], [name]))
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        ports.append(helper.make_tensor_value_info(name, kind, values.shape))
    picture = helper.make_tensor_value_info("images", element, shape)
    return save(folder, helper.make_graph(nodes, "constant", [picture], ports, constants), metadata)


def identity_model(folder, shape, metadata=None, element=TensorProto.FLOAT):
    """A model that gives its input back."""
    given, back = (helper.make_tensor_value_info(name, element, shape) for name in "xy")
    node = helper.make_node("Identity", ["x"], ["y"])
    return save(folder, helper.make_graph([node], "identity", [given], [back]), metadata)


def graph_model(folder, nodes, inputs, outputs, constants=None):
    """A model of floats, whose inputs and outputs are given as shapes by name."""
    given, back = (
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name, shape in ports.items()
        ]
        for ports in (inputs, outputs)
    )
    values = [
        numpy_helper.from_array(np.array(value, np.float32), name)
        for name, value in (constants or {}).items()
    ]
    return save(folder, helper.make_graph(nodes, "graph", given, back, values), None)


def read_lines(result):
    """The JSON lines of a pipeline that must have succeeded."""
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.split("\n")[:-1]]


def first_error(result):
    """The main message of the error that stopped gst-launch-1.0."""
    errors = [line for line in result.stderr.splitlines() if line.startswith("ERROR: from")]
    assert result.returncode > 0 and errors, result.stdout + result.stderr
    return errors[0]


def picture(folder, rgb):
    """A source of one frame with these pixels."""
    path = folder / "picture.png"
    Image.fromarray(rgb).save(path, compress_level=1)
    return f"filesrc location={path} ! clikadecode"


def frames(folder, video):
    """A source of these RGB frames, ten a second."""
    video = np.array(video, np.uint8)
    _, height, width, _ = video.shape
    video.tofile(folder / "video.rgb")
    parse = f"rawvideoparse format=rgb width={width} height={height} framerate=10/1"
    parse += f" plane-strides=<{3 * width}> frame-size={video[0].size}"
    return f"filesrc location={folder}/video.rgb ! {parse}"


def polygon_mask(points, width, height):
    """Whether each pixel's centre is inside, by the even-odd rule."""
    inside = np.zeros((height, width), bool)
    x, y = np.arange(width) + 0.5, np.arange(height)[:, None] + 0.5
    for (x1, y1), (x2, y2) in zip(points, [*points[1:], points[0]], strict=True):
        if y1 != y2:
            inside ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    return inside
