"""ONNX Runtime in float32 as the reference, for the tests and the benchmarks."""

import functools
import os
import wave
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, numpy_helper
from PIL import Image

EXACT = 1e-4
# By device and precision.
BOUNDS = {
    ("cpu", "exact"): EXACT,
    ("cpu", "auto"): 5e-3,
    ("cuda", "exact"): EXACT,
    ("cuda", "auto"): 5e-2,
}
# For the CPU's `auto`, on flat frames and with outliers.
UNNATURAL = 2e-2

# The float vision models of the corpus, with what 0 and 255 become in their input.
CORPUS_MODELS = {
    "yolov8n-dequant": (0, 1),
    "yolo11n-dequant": (0, 1),
    "yolov5n-fp16": (0, 1),
    "yolox-nano": (0, 255),
    "yunet-s-640": (0, 255),
    "yunet-n-dynamic": (0, 255),
    "ultraface-rfb-320": (-1, 1),
    "deeplabv3-voc": (-1, 1),
    "selfie-segmentation": (0, 1),
    "squeezenet-fp16": (-117, 138),
}


def widen(model):
    """Turns every float16 in the model into float32, in place."""
    graph = model.graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in [*graph.initializer, *(attribute.t for attribute in attributes)]:
        if tensor.data_type == TensorProto.FLOAT16:
            wide = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(wide, tensor.name))
    for value in [*graph.input, *graph.output, *graph.value_info]:
        if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = TensorProto.FLOAT
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
    return model


def make_inputs(name, model, batch=1):
    """A photograph from the corpus, or else smooth noise, as the model's one input.

    An input that is not a picture gets plain noise.
    """
    constants = {tensor.name for tensor in model.graph.initializer}
    (port,) = [value for value in model.graph.input if value.name not in constants]
    sizes = [dim.dim_value or 320 for dim in port.type.tensor_type.shape.dim[1:]]
    if len(sizes) < 3:
        return {port.name: np.random.default_rng(0).normal(size=(batch, *sizes)).astype(np.float32)}
    channels_last = sizes[2] <= 3
    height, width, channels = sizes if channels_last else (*sizes[1:], sizes[0])

    if corpus := os.environ.get("CLIKA_CORPUS"):
        picture = Image.open(Path(corpus, "media/astronaut.png")).convert("RGB")
    else:
        picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8))
    low, high = CORPUS_MODELS.get(name, (-2, 2))
    pixels = np.asarray(picture.resize((width, height)))[..., :channels] / 255 * (high - low) + low
    pictures = np.stack([np.roll(pixels, 7 * index, axis=1) for index in range(batch)])
    pictures = pictures if channels_last else pictures.transpose(0, 3, 1, 2)
    return {port.name: np.ascontiguousarray(pictures, np.float32)}


@functools.lru_cache(maxsize=1)
def open_session(content, optimize):
    """The last is kept, since most tests run one model on several inputs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def run_onnxruntime(model, inputs, optimize=False):
    return open_session(model.SerializeToString(), optimize).run(None, inputs)


def relative_error(ours, expected):
    """The measure that the precision bounds are stated in."""
    assert ours.shape == expected.shape
    expected = expected.astype(np.float64)
    floor = 0.1 * np.sqrt(max(expected.size, 1))
    error = np.linalg.norm(ours - expected) / max(np.linalg.norm(expected), floor)
    return np.inf if np.isnan(error) else error


def split_boxes(output):
    """A detector's boxes and the rest apart, or the boxes would hide the error of the scores."""
    if output.ndim != 3 or min(output.shape[1:]) <= 4:
        return [output]
    return np.split(output, [4], axis=1 + np.argmin(output.shape[1:]))


def worst_error(outputs, expected):
    return max(
        relative_error(*parts)
        for pair in zip(outputs, expected, strict=True)
        for parts in zip(*map(split_boxes, pair), strict=True)
    )


def read_sound(path):
    """A WAV file of 16 bits, as floats."""
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16) / np.float32(32768)
