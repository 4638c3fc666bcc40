"""Real models on a real picture, against ONNX Runtime in float32."""

import functools
from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from PIL import Image
from reference import BOUNDS, UNNATURAL, relative_error, run_onnxruntime, widen


@dataclass(frozen=True)
class Case:
    model: str
    shape: tuple
    mean: float = 0
    std: float = 255
    # The axis of output 0 that holds quantities of different scales, and where they part.
    parts: tuple = (0, ())


CASES = [
    Case("yolov8n-dequant", (1, 3, 640, 640), parts=(1, (4,))),
    Case("yolov8n-seg-dequant", (1, 3, 320, 320), parts=(1, (4, 84))),
    Case("yolo11n-dequant", (1, 3, 320, 320), parts=(1, (4,))),
    Case("yolov5n-fp16", (1, 3, 640, 640), parts=(2, (4, 5))),
    Case("yolox-nano", (1, 3, 416, 416), std=1, parts=(2, (4, 5))),
    Case("yunet-s-640", (1, 3, 640, 640), std=1),
    Case("yunet-n-dynamic", (2, 3, 224, 352), std=1),
    Case("ultraface-rfb-320", (1, 3, 240, 320), mean=127, std=128),
    Case("deeplabv3-voc", (1, 257, 257, 3), mean=127.5, std=127.5),
    Case("selfie-segmentation", (1, 256, 256, 3)),
    Case("squeezenet-fp16", (1, 3, 224, 224), mean=115, std=1),
    Case("fsanet-headpose", (1, 3, 64, 64), mean=127.5, std=128),
    Case("super-resolution", (1, 1, 224, 224)),
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.model)


def load_pictures(corpus, case, alter):
    channels_last = case.shape[3] == 3
    height, width = case.shape[1:3] if channels_last else case.shape[2:]
    pictures = np.stack(
        [
            Image.open(corpus / "media" / name).convert("RGB").resize((width, height))
            for name in ["astronaut.png", "coffee.png"][: case.shape[0]]
        ]
    )
    if alter:
        pictures = alter(pictures.astype(np.float32))
    if not channels_last:
        pictures = pictures.transpose(0, 3, 1, 2)[:, : case.shape[1]]
    return np.ascontiguousarray((pictures - np.float32(case.mean)) / np.float32(case.std))


def split(case, outputs):
    axis, cuts = case.parts
    return [*np.split(outputs[0], cuts, axis), *outputs[1:]]


@functools.lru_cache(maxsize=len(CASES))
def prepare(corpus, case, alter=None):
    """Returns the model's path, its inputs and the reference's outputs."""
    path = corpus / "models" / f"{case.model}.onnx"
    model = widen(onnx.load(path))
    constants = {tensor.name for tensor in model.graph.initializer}
    (name,) = {port.name for port in model.graph.input} - constants
    inputs = {name: load_pictures(corpus, case, alter)}
    return path, inputs, split(case, run_onnxruntime(model, inputs))


@pytest.fixture
def check(clika, corpus):
    def run(case, *options, precision="exact", alter=None, env=None):
        path, inputs, expected = prepare(corpus, case, alter)
        ours = split(case, clika.run(path, inputs, "--precision", precision, *options, env=env))
        errors = []
        for a, b in zip(ours, expected, strict=True):
            # An outlier overflows some models in float32 too.
            finite = np.isfinite(b)
            assert np.array_equal(np.isfinite(a), finite) and (alter or finite.all())
            errors.append(relative_error(a[finite], b[finite]))
        assert max(errors) <= (UNNATURAL if alter else BOUNDS["cpu", precision]), errors

    return run


@each_case
def test_reference_device(check, case):
    check(case, "--device", "reference")


@pytest.mark.parametrize("precision", ["exact", "auto"])
@pytest.mark.parametrize("threads", [1, 2])
@each_case
def test_every_instruction_set(check, instruction_sets, case, threads, precision):
    assert "baseline" in instruction_sets
    for name in instruction_sets:
        check(case, "--threads", threads, precision=precision, env={"CLIKA_ISA": name})


def add_outlier(pictures, times):
    pictures[:, 5, 5, 0] = 255 * times
    return pictures


ALTERATIONS = {
    "dark": lambda pictures: np.round(pictures / 32),
    "black": np.zeros_like,
    "white": lambda pictures: np.full_like(pictures, 255),
    "flat": lambda pictures: np.full_like(pictures, 114),
    # One that still gets int16, and one that gets float32.
    "outlier": lambda pictures: add_outlier(pictures, 100),
    "huge outlier": lambda pictures: add_outlier(pictures, 1e4),
}


@pytest.mark.parametrize("name", ALTERATIONS)
@each_case
def test_unnatural_frames(check, case, name):
    check(case, precision="auto", alter=ALTERATIONS[name])
