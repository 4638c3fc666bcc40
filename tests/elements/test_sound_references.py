"""Real models of sound on real recordings, against ONNX Runtime and the corpus's notes."""

import re

import numpy as np
import onnxruntime
import pytest
from reference import read_sound
from sound_models import RATE, scores, segments, source

HOP = 512


def expected_segments(corpus, heading, media, column):
    """From the row of `media` in the table that follows `heading`."""
    text = (corpus / "expected.md").read_text().split(f"\n{heading}:")[1]
    cells = re.search(rf"^\| {media} \|(.*)\|$", text, re.MULTILINE)[1].split("|")
    return [[float(a), float(b)] for a, b in re.findall(r"([\d.]+)-([\d.]+)", cells[column])]


def silero_reference(model, samples, rate):
    """As Silero's own wrapper calls it."""
    hop, context = HOP * rate // RATE, 64 * rate // RATE
    session = onnxruntime.InferenceSession(model)
    padded = np.pad(samples, (context, -len(samples) % hop))
    feeds, found = {"state": np.zeros((2, 1, 128), np.float32), "sr": np.array(rate)}, []
    for start in range(0, len(samples), hop):
        window = padded[None, start : start + context + hop]
        score, feeds["state"] = session.run(None, feeds | {"input": window})
        found.append(score.item())
    return found


@pytest.mark.parametrize("rate, piece", [(RATE, 1), (RATE, 160), (RATE, 4097), (8000, 333)])
def test_silero_scores(infer, corpus, tmp_path, rate, piece):
    model = corpus / "models/silero-vad.onnx"
    samples = read_sound(corpus / "media/jfk.wav")[
        : 3 * RATE if piece == 1 else None : RATE // rate
    ]
    lines = infer(model, f"rate={rate}", source=source(tmp_path, samples, rate, piece))
    np.testing.assert_allclose(scores(lines), silero_reference(model, samples, rate), atol=1e-4)


@pytest.mark.parametrize("media", ["jfk", "librivox", "silero-test", "gtcrn-noisy"])
def test_silero_segments(infer, corpus, media):
    model, sound = corpus / "models/silero-vad.onnx", f"clikaaudio uri={corpus}/media/{media}.wav"
    expected = expected_segments(corpus, "silero-vad", media, 1)
    np.testing.assert_allclose(
        segments(infer(model, "hysteresis=0", source=sound)), expected, atol=0.006
    )
    np.testing.assert_allclose(segments(infer(model, source=sound)), expected, atol=0.07)


@pytest.mark.parametrize(
    "form, encoder, hops",
    [
        ("rate=44100", "wavenc", 1),
        ("rate=48000,channels=2", "flacenc", 1),
        ("rate=48000,channels=2", "opusenc ! oggmux", 2),
        ("rate=44100,channels=2", "lamemp3enc ! id3v2mux", 4),
    ],
)
def test_silero_on_other_copies(infer, gst_launch, corpus, tmp_path, form, encoder, hops):
    model, sound = corpus / "models/silero-vad.onnx", f"clikaaudio uri={corpus}/media/jfk.wav"
    copy = f"audioresample ! audioconvert ! audio/x-raw,format=S16LE,{form} ! {encoder}"
    assert gst_launch(f"{sound} ! {copy} ! filesink location={tmp_path}/copy").returncode == 0
    ours = segments(infer(model, source=f"filesrc location={tmp_path}/copy ! clikaaudio"))
    np.testing.assert_allclose(
        ours, segments(infer(model, source=sound)), atol=hops * HOP / RATE + 1e-6
    )


def test_silero_still_hears_after_ten_minutes(infer, corpus, tmp_path):
    utterance = np.pad(read_sound(corpus / "media/librivox.wav"), (0, 46400))
    sound = source(tmp_path, np.tile(utterance, 60), piece=RATE)
    found = np.array(segments(infer(corpus / "models/silero-vad.onnx", "min-gap=1", source=sound)))
    np.testing.assert_allclose(found - 10 * np.arange(60)[:, None], [found[0]] * 60, atol=0.2)


@pytest.mark.parametrize("media", ["jfk", "librivox", "firered-event"])
def test_firered_events(infer, corpus, media):
    sound = f"clikaaudio uri={corpus}/media/{media}.wav"
    lines = infer(corpus / "models/firered-aed.onnx", source=sound)
    for column, label in enumerate(["speech", "singing", "music"]):
        expected = expected_segments(corpus, "firered-aed", media, column)
        np.testing.assert_allclose(segments(lines, label), expected, atol=0.011)


@pytest.mark.parametrize("name", ["gtcrn", "gtcrn-simple"])
def test_gtcrn(gst_launch, corpus, tmp_path, name):
    result = gst_launch(
        f"filesrc location={corpus}/media/gtcrn-noisy.wav ! clikaaudio "
        f"! clikainfer model={corpus}/models/{name}.onnx ! clikarender "
        f"! filesink location={tmp_path}/clean.raw"
    )
    assert result.returncode == 0, result.stderr
    ours = np.fromfile(tmp_path / "clean.raw", np.float32)
    expected = read_sound(corpus / "media/gtcrn-enhanced.wav")
    assert len(ours) == len(read_sound(corpus / "media/gtcrn-noisy.wav"))
    ratio = np.sum(expected**2) / np.sum((ours[: len(expected)] - expected) ** 2)
    print(f"{10 * np.log10(ratio):.1f} dB")
    assert 10 * np.log10(ratio) > 60
