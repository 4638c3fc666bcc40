"""What a pipeline must have made of the stand-ins, going by the models and elements in it."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import stand_ins
from PIL import Image

PICTURE_SUFFIXES = (".png", ".mp4", ".webm")

# What these words of a pipeline make clikasink write.
TRACES = {
    r"clikatrack|ioutracker": r'"track":1\b',
    r"lines=(\w+):": r'"type":"cross","name":"\1","direction":"in"',
    r"zones=(\w+):": r'"\1":{"in":',
    r"interval=": r'"predicted":true',
    r"stream=(\w+)": r'"stream":"\1"',
    r"mqtts?://[^/]+/(\S+)": r"(?m)^\1 {",
}


def decode(path, gst_launch):
    """The pictures of a file, as arrays."""
    if path.suffix in (".mp4", ".webm"):
        sink = f"videoconvert ! pngenc ! multifilesink location={path}-%03d.png"
        assert gst_launch(f"filesrc location={path} ! decodebin ! {sink}").returncode == 0
    paths = sorted(path.parent.glob(f"{path.name}-*.png")) or [path]
    return [np.array(Image.open(one).convert("RGBA"), int) for one in paths]


def check_pictures(pipeline, pictures):
    """The stand-ins are black and white, with the square in the upper part of a still picture."""
    assert pictures
    if "blur=face" in pipeline:
        assert len(pictures) > 10
        assert all(abs(np.diff(one[..., 1])).max() < 100 for one in pictures)
    elif "blur=background" in pipeline:
        assert pictures[0][48, 80, :3].min() > 200 and pictures[0][48, 60, :3].min() > 5
    elif "clikaoverlay" in pipeline:
        assert any(np.ptp(one[..., :3], axis=2).max() > 60 for one in pictures)
    elif "textoverlay" in pipeline:
        assert {one[80:, :, :3].max() > 100 for one in pictures} == {False, True}
    elif "selfie" in pipeline:
        assert pictures[0][48, 80, 3] > 240 and pictures[0][100, 20, 3] < 10
    else:
        assert "super-resolution" in pipeline
        assert abs(pictures[0][::2, ::2, 1] - stand_ins.square(32)).mean() < 3


def check_sound(path, gst_launch):
    sink = f"audioconvert ! audio/x-raw,format=F32LE ! filesink location={path}.f32"
    assert gst_launch(f"filesrc location={path} ! wavparse ! {sink}").returncode == 0
    samples = np.fromfile(f"{path}.f32", np.float32)
    assert len(samples) / stand_ins.RATE == pytest.approx(stand_ins.SECONDS, abs=0.15)
    assert samples.max() == pytest.approx(0.6, abs=0.05)


def check_lines(pipeline, lines):
    records = [json.loads(line[line.index("{") :]) for line in lines]
    text = "\n".join(lines)
    for model in re.findall(r"model=(\S+)", pipeline):
        assert re.search(stand_ins.FINDINGS[Path(model).name], text), (model, text[-2000:])
    for word, trace in TRACES.items():
        for found in re.finditer(word, pipeline):
            expected = trace.replace(r"\1", found[1]) if found.groups() else trace
            assert re.search(expected, text), (expected, text[-2000:])
    if "snapshots=" in pipeline:
        (name,) = {event["snapshot"] for record in records for event in record["events"]}
        assert Image.open(name).size == (stand_ins.WIDTH, stand_ins.HEIGHT)


def check_files(pipeline, folder, gst_launch):
    """Each sink but clikasink must have left one, and a screen one for each frame."""
    made = [path for path in folder.iterdir() if not path.is_symlink()]
    if "autovideosink" in pipeline:
        shown = [decode(path, gst_launch)[0] for path in sorted(folder.glob("screen-*.jpg"))]
        check_pictures(pipeline, shown)

    written = [path for path in made if path.suffix in (".wav", ".srt", ".raw", *PICTURE_SUFFIXES)]
    assert len(written) == len(re.findall(r"\b(file|fd|autoaudio|tensor_)sink", pipeline))
    for path in written:
        if path.suffix == ".wav":
            check_sound(path, gst_launch)
        elif path.suffix == ".srt":
            assert re.match(r"1\n00:00:00,\d+ --> 00:00:0\d,\d+\nA", path.read_text())
        elif path.suffix == ".raw":
            logits = np.fromfile(path, np.float32).reshape(stand_ins.FRAMES, 1000)
            assert set(logits.argmax(axis=1)) == {7}
        else:
            check_pictures(pipeline, decode(path, gst_launch))
