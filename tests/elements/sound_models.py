"""Small models of sound whose outputs are known, and sound to give them."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

RATE = 16000


def noise(count, seed=0, channels=()):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, (count, *channels)).astype(np.float32)


def steps(*pairs, rate=RATE):
    """Constant levels, given as (seconds, level)."""
    return np.concatenate([np.full(round(s * rate), level, np.float32) for s, level in pairs])


def source(folder, samples, rate=RATE, piece=1000):
    """The start of a pipeline that gives `samples` in buffers of `piece` frames."""
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    form = {"float32": "f32le", "int16": "s16le"}[samples.dtype.name]
    path = folder / "sound.raw"
    samples.tofile(path)
    return (
        f"filesrc location={path} blocksize={piece * channels * samples.itemsize} ! queue "
        f"! rawaudioparse pcm-format={form} sample-rate={rate} num-channels={channels} ! clikaaudio"
    )


def make_model(folder, nodes, inputs, outputs, constants=None, name="model.onnx"):
    """Nodes are (operator, inputs, output, attributes); ports are shapes, or (type, shape)."""

    def ports(shapes):
        return [
            helper.make_tensor_value_info(
                port, *(shape if isinstance(shape, tuple) else (TensorProto.FLOAT, shape))
            )
            for port, shape in shapes.items()
        ]

    graph = helper.make_graph(
        [helper.make_node(op, a.split(), b.split(), **dict(*rest)) for op, a, b, *rest in nodes],
        "sound",
        ports(inputs),
        ports(outputs),
        [numpy_helper.from_array(np.asarray(v), key) for key, v in (constants or {}).items()],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / name)
    return folder / name


def identity(folder, shape):
    return make_model(folder, [("Identity", "x", "y")], {"x": shape}, {"y": shape})


def level_detector(folder, window=160):
    """Its score is the window's highest sample."""
    model = make_model(
        folder, [("ReduceMax", "x", "y")], {"x": [1, window]}, {"y": [1, 1]}, name="level.onnx"
    )
    (folder / "level.onnx.modelinfo").write_text(f"[clika]\ntask=vad\nrate={RATE}\n")
    return model


def speller(folder):
    """A CTC model in a hub's folder. It reads the levels 0.6, 0.7, 0.8 and 0.9 as A, <, C and a
    space, and silence as nothing."""
    levels = np.array([0, 0.6, 0.7, 0.8, 0.9], np.float32)
    folder = folder / "speller"
    folder.mkdir()
    make_model(
        folder,
        [
            ("Unsqueeze", "input_values one", "row"),
            ("MaxPool", "row", "peaks", {"kernel_shape": [320], "strides": [320]}),
            ("Transpose", "peaks", "frames", {"perm": [0, 2, 1]}),
            ("Sub", "frames levels", "misses"),
            ("Abs", "misses", "distances"),
            ("Mul", "distances sharpness", "logits"),
        ],
        {"input_values": [1, "samples"]},
        {"logits": [1, "frames", len(levels)]},
        {"one": np.array([1]), "levels": levels, "sharpness": np.float32(-200)},
    )
    files = {
        "config.json": {"architectures": ["Wav2Vec2ForCTC"], "pad_token_id": 0},
        "preprocessor_config.json": {"sampling_rate": RATE, "do_normalize": False},
        "vocab.json": {"<pad>": 0, "A": 1, "<": 2, "C": 3, "|": 4},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def tensors(lines, index=0):
    found = [line["tensors"][index] for line in lines]
    return [np.reshape(tensor["data"], tensor["shape"]) for tensor in found]


def segments(lines, label=None):
    found = [line["segment"] for line in lines if "segment" in line]
    return [[s["start"], s["end"]] for s in found if label in (None, s["label"])]


def scores(lines):
    return np.array([line["classes"][0]["score"] for line in lines if "classes" in line])


def whisper_log_mel(samples, bins, n_frames):
    """As Whisper's paper and librosa define it."""
    padded = np.pad(np.pad(samples, (0, n_frames * 160 - len(samples))), 200, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, 400)[::160][:n_frames]
    power = np.abs(np.fft.rfft(frames * np.hanning(401)[:400])) ** 2
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), bins + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    filters = [
        np.interp(np.arange(201) * 40, corners[i : i + 3], [0, 2 / np.ptp(corners[i : i + 3]), 0])
        for i in range(bins)
    ]
    bels = np.log10(np.maximum(filters @ power.T, 1e-10))
    return (np.maximum(bels, bels.max() - 8) + 4) / 4
