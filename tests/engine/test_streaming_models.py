"""The corpus's audio models against ONNX Runtime, each runtime carrying its own state."""

import numpy as np
import onnx
import onnxruntime
import pytest
from reference import BOUNDS, EXACT, read_sound, relative_error, run_onnxruntime


def follow(clika, path, windows, state, fixed):
    """Yields both runtimes' output 0 for each window. The other outputs are the next state."""
    session = onnxruntime.InferenceSession(path)
    name = session.get_inputs()[0].name
    ours, theirs = ([None, *state.values()] for _ in range(2))
    for window in windows:
        ours = clika.run(path, {name: window} | dict(zip(state, ours[1:], strict=True)) | fixed)
        theirs = session.run(
            None, {name: window} | dict(zip(state, theirs[1:], strict=True)) | fixed
        )
        yield ours[0], theirs[0]


@pytest.mark.parametrize(("rate", "batch"), [(16000, 1), (8000, 1), (16000, 9)])
def test_silero(clika, corpus, rate, batch):
    samples = read_sound(corpus / "media/jfk.wav")[:: 16000 // rate]
    streams = np.stack([np.roll(samples, 1000 * index) for index in range(batch)])
    hop = rate * 32 // 1000
    windows = [
        streams[:, start : start + hop + hop // 8].copy() for start in range(0, 100 * hop, hop)
    ]
    state = {"state": np.zeros([2, batch, 128], np.float32)}
    path = corpus / "models/silero-vad.onnx"
    ours, theirs = np.array(
        list(follow(clika, path, windows, state, {"sr": np.array(rate)}))
    ).swapaxes(0, 1)
    assert theirs.min() < 0.1 and theirs.max() > 0.9 and np.abs(ours - theirs).max() <= 1e-4


@pytest.mark.parametrize("name", ["gtcrn", "gtcrn-simple"])
def test_gtcrn(clika, corpus, name):
    frames = read_sound(corpus / "media/gtcrn-noisy.wav")[16000 : 16000 + 40 * 512].reshape(-1, 512)
    windows = np.fft.rfft(frames * np.hanning(512) ** 0.5).astype(np.complex64).view(np.float32)
    shapes = {
        "conv_cache": [2, 1, 16, 16, 33],
        "tra_cache": [2, 3, 1, 1, 16],
        "inter_cache": [2, 1, 33, 16],
    }
    state = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    path = corpus / f"models/{name}.onnx"
    for ours, theirs in follow(clika, path, windows.reshape(-1, 1, 257, 1, 2), state, {}):
        assert relative_error(ours, theirs) <= EXACT
    assert "reference" not in clika("inspect", path)


@pytest.mark.parametrize("precision", ["exact", "auto"])
def test_firered(clika, corpus, precision):
    model = onnx.load(path := corpus / "models/firered-aed.onnx")
    inputs = {
        model.graph.input[0].name: np.random.default_rng(0).standard_normal(
            [2, 300, 80], np.float32
        )
    }
    (ours,) = clika.run(path, inputs, "--precision", precision)
    assert relative_error(ours, run_onnxruntime(model, inputs)[0]) <= BOUNDS["cpu", precision]
