"""The files that the manual's commands name: made media, and small models with real ones' ports.

Pictures show a white square on black, which moves down in a video. Sound is two bursts of a tone.
"""

import shutil
import wave

import numpy as np
import onnx
from elements.sound_models import RATE, make_model, speller
from onnx import TensorProto
from PIL import Image

WIDTH, HEIGHT, FRAMES = 160, 120, 12
SECONDS = 3
YOLO_SIDE, YOLO_ROWS = 96, 189

# What each model makes clikasink write.
FINDINGS = {
    "yolov8n.onnx": r'"label":"person",[^{]*"score":0.9,"box"',
    "yolo11n-seg.onnx": r'"label":"person",[^{]*"polygon":\[\[',
    "yunet.onnx": r'"label":"face",[^{]*"keypoints":\[\[',
    "make.onnx": r'"label":"car",[^{]*"classes":\[{"label":"1","class":1,"score":0.75}',
    "resnet50.onnx": r'"classes":\[{"label":"thing 7"',
    "mobilenet.onnx": r'"classes":\[{"label":"thing 7"',
    "unet.onnx": r'"classes":\[{"label":"road","class":1,"score":1',
    "clip-vision.onnx": r'"embedding":\[3,4\]',
    "selfie.onnx": r'"classes":\[{"label":"person"',
    "super-resolution.onnx": r'"width":160,"height":120',
    "ppocr-det.onnx": r'"label":"text",[^{]*"polygon":\[\[',
    "ppocr-rec.onnx": r'"text":"k"',
    "mine.onnx": r'"score":0.75,"box":\[40.0,30.0,80.0,60.0\]',
    "silero-vad.onnx": r'"segment":{"label":"speech"',
    "whisper-tiny": r'"text":"A+( A+)*"',
    "keywords.onnx": r'"segment":{"label":"yes"',
}


def ints(*values):
    return np.array(values, np.int64)


def floats(values):
    return np.array(values, np.float32)


def constant(folder, name, shape, element=TensorProto.FLOAT, **outputs):
    values = {f"{port}_values": floats(array) for port, array in outputs.items()}
    nodes = [("Identity", f"{port}_values", port) for port in outputs]
    ports = {port: list(np.shape(array)) for port, array in outputs.items()}
    make_model(folder, nodes, {"images": (element, shape)}, ports, values, name)


def yolo_head(extra_values=0):
    """A person in the middle, and a car at the left."""
    head = np.zeros((1, 84 + extra_values, YOLO_ROWS), np.float32)
    head[0, :7, 0] = [48, 48, 30, 30, 0.9, 0, 0]
    head[0, :7, 1] = [16, 48, 16, 16, 0, 0, 0.8]
    head[0, 84:, :2] = 1
    return head


def detector(folder):
    """Its person is where the picture is brightest."""
    _, rows, columns = np.indices((3, YOLO_SIDE, YOLO_SIDE)).reshape(3, -1)
    centre = np.zeros((2, 84, YOLO_ROWS))
    centre[0, 0, 0] = centre[1, 1, 0] = 1
    nodes = [
        ("Flatten", "images", "pixels"),
        ("Mul", "pixels sharpness", "brightness"),
        ("Softmax", "brightness", "shares"),
        ("MatMul", "shares places", "place"),
        ("MatMul", "place centre", "moves"),
        ("Reshape", "moves shape", "moved"),
        ("Add", "moved head", "output0"),
    ]
    constants = {
        "sharpness": floats(30),
        "places": floats(np.stack([columns, rows], 1) - 47.5),
        "centre": floats(centre.reshape(2, -1)),
        "shape": ints(1, 84, YOLO_ROWS),
        "head": yolo_head(),
    }
    ports = {"images": [1, 3, YOLO_SIDE, YOLO_SIDE]}, {"output0": [1, 84, YOLO_ROWS]}
    make_model(folder, nodes, *ports, constants, "yolov8n.onnx")


def face_detector(folder):
    """Every white cell is the middle of a face, eight cells wide."""
    heads = {"cls": (1 / 765, [0]), "obj": (0, [1]), "bbox": (0, [0.5, 0.5, 2, 2])}
    heads["kps"] = (0, [0.5] * 10)
    nodes, outputs, constants = [], {}, {}
    for stride in 8, 16, 32:
        window = {"kernel_shape": [stride] * 2, "strides": [stride] * 2}
        nodes.append(("AveragePool", "input", f"cells_{stride}", window))
        for head, (weight, bias) in heads.items():
            port = f"{head}_{stride}"
            nodes += [
                ("Conv", f"cells_{stride} {head}_weights {head}_bias", f"{port}_map"),
                ("Transpose", f"{port}_map", f"{port}_last", {"perm": [0, 2, 3, 1]}),
                ("Reshape", f"{port}_last {head}_shape", port),
            ]
            outputs[port] = [1, f"rows_{stride}", len(bias)]
            constants[f"{head}_weights"] = np.full((len(bias), 3, 1, 1), weight, np.float32)
            constants |= {f"{head}_bias": floats(bias), f"{head}_shape": ints(1, -1, len(bias))}
    make_model(
        folder, nodes, {"input": [1, 3, "height", "width"]}, outputs, constants, "yunet.onnx"
    )


def map_models(folder):
    """What is white is a person, or text."""
    nodes = [("ReduceMax", "input_1", "activation_10", {"axes": [3]})]
    ports = {"input_1": [1, 64, 64, 3]}, {"activation_10": [1, 64, 64, 1]}
    make_model(folder, nodes, *ports, name="selfie.onnx")

    nodes = [("ReduceMax", "x", "level", {"axes": [1]}), ("Relu", "level", "sigmoid_0.tmp_0")]
    ports = {"x": ["n", 3, "height", "width"]}, {"sigmoid_0.tmp_0": ["n", 1, "height", "width"]}
    make_model(folder, nodes, *ports, name="ppocr-det.onnx")

    ports = {"x": [1, 1, 32, 32]}, {"y": [1, 1, 64, 64]}
    nodes = [
        ("Concat", "x x x x", "four", {"axis": 1}),
        ("DepthToSpace", "four", "y", {"blocksize": 2}),
    ]
    make_model(folder, nodes, *ports, name="super-resolution.onnx")


def text_reader(folder):
    """It reads any line as "k"."""
    nodes = [
        ("ReduceMax", "x", "level", {"axes": [1, 2], "keepdims": 0}),
        ("Unsqueeze", "level last", "steps"),
        ("Mul", "steps zero", "nothing"),
        ("Add", "nothing scores", "y"),
    ]
    constants = {"last": ints(2), "zero": floats(0), "scores": floats([0, 0, 1, 0])}
    ports = {"x": ["n", 3, 48, "width"]}, {"y": ["n", "width", 4]}
    path = make_model(folder, nodes, *ports, constants, "ppocr-rec.onnx")
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"character": "o\nk"})
    onnx.save(model, path)


def quantised_layer(folder):
    nodes = [
        ("QuantizeLinear", "x scale", "bytes"),
        ("QLinearConv", "bytes scale zero weights scale no_shift scale zero", "sums"),
        ("DequantizeLinear", "sums scale", "y"),
    ]
    constants = {"scale": floats(0.01), "zero": np.uint8(0), "no_shift": np.int8(0)}
    constants["weights"] = np.ones((16, 16, 1, 1), np.int8)
    ports = {"x": [1, 16, 8, 8]}, {"y": [1, 16, 8, 8]}
    make_model(folder, nodes, *ports, constants, "yolo11n-int8.onnx")


def make_picture_models(folder):
    quantised_layer(folder)
    detector(folder)
    face_detector(folder)
    map_models(folder)
    text_reader(folder)

    small, logits = [1, 3, 32, 32], [9.0 * (np.arange(1000) == 7)]
    masks = {"output0": yolo_head(32), "output1": np.ones((1, 32, 24, 24))}
    constant(folder, "yolo11n-seg.onnx", [1, 3, YOLO_SIDE, YOLO_SIDE], **masks)
    constant(folder, "make.onnx", small, scores=[[0.25, 0.75]])
    constant(folder, "resnet50.onnx", small, logits=logits)
    constant(folder, "mobilenet.onnx", small, logits=logits)
    constant(folder, "mobilenet-uint8.onnx", [1, 224, 224, 3], TensorProto.UINT8, logits=logits)
    constant(folder, "unet.onnx", small, scores=np.indices((1, 3, 32, 32))[1] == 1)
    constant(folder, "clip-vision.onnx", small, vector=[[3, 4]])
    constant(folder, "mine.onnx", small, table=[[[0.75, 8, 8, 16, 16]]])
    np.save(folder / "picture.npy", np.ones((1, 3, YOLO_SIDE, YOLO_SIDE), np.float32))

    (folder / "imagenet.txt").write_text("".join(f"thing {n}\n" for n in range(1000)))
    (folder / "coco.txt").write_text("person\n" + "".join(f"thing {n}\n" for n in range(1, 80)))
    (folder / "roads.txt").write_text("field\nroad\nriver\n")


def make_sound_models(folder):
    """What is loud is speech, and spells "A". The denoiser changes nothing."""
    nodes = [("ReduceMax", "input", "output", {"axes": [1]}), ("Identity", "state", "stateN")]
    inputs = {"input": ["n", "samples"], "state": [2, "n", 128], "sr": (TensorProto.INT64, [])}
    outputs = {"output": ["n", 1], "stateN": [2, "n", 128]}
    make_model(folder, nodes, inputs, outputs, name="silero-vad.onnx")

    inputs = {"mix": [1, 257, 1, 2], "conv_cache": [2], "tra_cache": [3], "inter_cache": [4]}
    pairs = {name: "enh" if name == "mix" else f"{name}_out" for name in inputs}
    nodes = [("Identity", *pair) for pair in pairs.items()]
    make_model(folder, nodes, inputs, {pairs[n]: inputs[n] for n in inputs}, name="gtcrn.onnx")

    speller(folder).rename(folder / "whisper-tiny")
    constant(folder, "keywords.onnx", [1, 50, 40], logits=[[0, 5]])
    (folder / "words.txt").write_text("no\nyes\n")


def square(top):
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    pixels[top : top + 32, 64:96] = 255
    return pixels


def make_media(folder, gst_launch):
    for name in "cat", "me", "sign", "small":
        Image.fromarray(square(32)).convert("RGB").save(folder / f"{name}.jpg", quality=95)
    np.array([square(8 * frame) for frame in range(FRAMES)]).tofile(folder / "video.gray")

    seconds = np.arange(SECONDS * RATE) / RATE
    samples = 0.6 * np.sin(2 * np.pi * 500 * seconds) * (abs(seconds % 1.5 - 0.5) < 0.2)
    with wave.open(str(folder / "noisy.wav"), "wb") as sound:
        sound.setparams((1, 2, RATE, 0, "NONE", ""))
        sound.writeframes(np.int16(samples * 32767).tobytes())

    result = gst_launch(
        f"filesrc location={folder}/video.gray "
        f"! rawvideoparse format=gray8 width={WIDTH} height={HEIGHT} framerate=10/1 "
        "! videoconvert ! video/x-raw,format=I420 ! x264enc pass=qual ! mp4mux "
        f"! filesink location={folder}/street.mp4 "
        f"filesrc location={folder}/noisy.wav ! wavparse ! lamemp3enc "
        f"! filesink location={folder}/talk.mp3"
    )
    assert result.returncode == 0, result.stderr
    shutil.copy(folder / "street.mp4", folder / "shop.mp4")
