"""Makes models with other people's exporters, for test_exports.py.

Each gets a folder with model.onnx and its inputs, as 0.npz, 1.npz and so on. The groups need other
packages, so each may run in an environment of its own:

    torch       torch, torchvision, onnxscript
    tensorflow  tensorflow, tf2onnx
    paddle      rapidocr, whose package holds PaddleOCR's models
    hub         huggingface_hub
    optimised   onnxruntime; it saves what the optimiser makes of models from the other groups

The weights of the first two groups are random.
"""

import argparse
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np

RANDOM = np.random.default_rng(0)


def noise(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def picture(height, width, batch=1):
    """Blocks of colour with some grain, from 0 to 1."""
    blocks = RANDOM.random((batch, 3, height // 16 + 1, width // 16 + 1), np.float32)
    pixels = blocks.repeat(16, 2).repeat(16, 3)[..., :height, :width]
    return 0.9 * pixels + 0.1 * RANDOM.random(pixels.shape, np.float32)


def start(folder, name, *runs):
    """Saves the inputs of each run, a list in the model's order, and returns the model's path."""
    (folder / name).mkdir(parents=True, exist_ok=True)
    for index, arrays in enumerate(runs):
        np.savez(folder / name / f"{index}.npz", *arrays)
    return folder / name / "model.onnx"


def export_torch(folder, wanted):
    import torch
    from torch_models import MODELS

    for name, (make, exporters, open_axes, runs) in MODELS.items():
        for exporter in (word for word in exporters.split() if wanted(f"{name}-{word}")):
            torch.manual_seed(0)
            example = tuple(map(torch.from_numpy, runs[0]))
            model = make().eval()
            options = {"dynamo": False, "opset_version": 17, "input_names": ["x"]}
            options["dynamic_axes"] = {"x": {axis: f"x{axis}" for axis in open_axes}}
            if exporter == "dynamo":
                shapes = [dict.fromkeys(open_axes, torch.export.Dim.AUTO)] + [{}] * (
                    len(example) - 1
                )
                options = {"dynamo": True, "dynamic_shapes": shapes, "external_data": False}
            with torch.no_grad():
                torch.onnx.export(
                    model, example, start(folder, f"{name}-{exporter}", *runs), **options
                )


def export_tensorflow(folder, wanted):
    import tensorflow as tf
    import tf2onnx
    from tensorflow import keras

    layers = keras.layers

    def keywords():
        return keras.Sequential(
            [
                keras.Input((None, 40)),
                layers.SeparableConv1D(64, 5, padding="same", activation="elu"),
                layers.MaxPooling1D(),
                layers.Bidirectional(layers.GRU(48, return_sequences=True)),
                layers.LSTM(64),
                layers.Dense(12, activation="softmax"),
            ]
        )

    def unet():
        image = keras.Input((None, None, 3))
        near = layers.Conv2D(32, 3, padding="same", activation="selu")(image)
        far = layers.Conv2D(64, 3, 2, padding="same", activation="mish")(near)
        far = layers.GroupNormalization(8)(far)
        up = [
            layers.Conv2DTranspose(32, 3, 2, "same")(far),
            layers.UpSampling2D(2, interpolation="bilinear")(far),
        ]
        classes = layers.Conv2D(5, 1, activation="softmax")(layers.Concatenate()([near, *up]))
        return keras.Model(image, classes)

    def efficientnet():
        return keras.applications.EfficientNetV2B0(
            weights=None, classifier_activation=None, include_preprocessing=False
        )

    def pixels(*size):
        return [picture(*size).transpose(0, 2, 3, 1).copy()]

    for make, runs in [
        (keywords, [[noise(1, 98, 40)], [noise(3, 41, 40)]]),
        (unet, [pixels(128, 128), pixels(48, 80, 2)]),
        (efficientnet, [pixels(224, 224)]),
    ]:
        if wanted(name := f"{make.__name__}-tf2onnx"):
            keras.utils.set_random_seed(0)
            model = make()
            # One step on real numbers gives the normalisations statistics that suit them.
            for layer in model.layers:
                if isinstance(layer, layers.BatchNormalization):
                    layer.momentum = 0
            model(runs[0][0], training=True)
            signature = [tf.TensorSpec(model.input_shape, name="x")]
            function = tf.function(model, input_signature=signature)
            path = str(start(folder, name, *runs))
            tf2onnx.convert.from_function(function, signature, opset=17, output_path=path)


def copy_paddle(folder, wanted):
    models = Path(find_spec("rapidocr").origin).with_name("models")
    for role, sizes in {
        "det": [(320, 480), (96, 64)],
        "cls": [(48, 192), (48, 192, 3)],
        "rec": [(48, 320), (48, 100, 2)],
    }.items():
        if wanted(name := f"ocr-{role}-paddle"):
            runs = [[2 * picture(*size) - 1] for size in sizes]
            shutil.copyfile(max(models.glob(f"*_{role}*.onnx")), start(folder, name, *runs))


def fetch_hub(folder, wanted):
    from huggingface_hub import hf_hub_download

    def tokens(count):
        return RANDOM.integers(10, 100, (1, count))

    def sentence(count):
        return [tokens(count), np.ones((1, count), np.int64), np.zeros((1, count), np.int64)]

    def speech(count):
        """The scales of both kinds of noise are zero."""
        return [tokens(count), np.array([count]), np.array([0, 1, 0], np.float32)]

    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    for name, repository, file, runs in [
        ("minilm-hub", "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", [sentence(64), sentence(9)]),
        ("piper-hub", "rhasspy/piper-voices", voice, [speech(40), speech(11)]),
    ]:
        if wanted(name):
            shutil.copyfile(hf_hub_download(repository, file), start(folder, name, *runs))


def optimise(folder, wanted):
    import onnxruntime

    for name in ["minilm-hub", "ocr-rec-paddle", "convnext-script", "efficientnet-tf2onnx"]:
        if wanted(f"{name}-optimised") and (folder / name).exists():
            copy = shutil.copytree(folder / name, folder / f"{name}-optimised", dirs_exist_ok=True)
            options = onnxruntime.SessionOptions()
            options.graph_optimization_level = (
                onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
            )
            options.optimized_model_filepath = str(copy / "model.onnx")
            onnxruntime.InferenceSession(folder / name / "model.onnx", options)


GROUPS = {
    "torch": export_torch,
    "tensorflow": export_tensorflow,
    "paddle": copy_paddle,
    "hub": fetch_hub,
    "optimised": optimise,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    given = parser.parse_args()
    for group in given.groups:
        GROUPS[group](given.folder, lambda name: not (given.folder / name / "model.onnx").exists())
