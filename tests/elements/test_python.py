"""Results in Python, through GObject introspection."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from known_models import constant_model, identity_model
from PIL import Image

HERE = Path(__file__).parent
PYTHON = "/usr/bin/python3"


@pytest.fixture
def run_script(build_dir, gst_env):
    folder = build_dir / "elements/python"
    if not (folder / "Clika-1.0.typelib").exists():
        pytest.skip("the build has no introspection")
    paths = {"GI_TYPELIB_PATH": folder, "PYTHONPATH": folder, "LD_LIBRARY_PATH": folder.parent}
    env = os.environ | gst_env | {name: str(path) for name, path in paths.items()}
    return lambda *words: subprocess.run(
        [PYTHON, *words], env=env, capture_output=True, text=True, timeout=120
    )


@pytest.fixture
def detector(tmp_path):
    boxes = np.array([[[32, 32, 96, 64, 0.75, 0]]])
    (tmp_path / "detector").mkdir()
    model = constant_model(tmp_path / "detector", {"boxes": boxes})
    (tmp_path / "names").write_text("é cat\n")
    settings = f"[clika]\nfamily=yolov10\nresize=stretch\nlabels={tmp_path}/names\n"
    Path(f"{model}.modelinfo").write_text(settings)
    return model


def test_values_outlive_their_frame(run_script, detector, tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (30, 3, 48, 64), np.uint8)
    frames[0, 0] = 235
    frames.tofile(tmp_path / "frames")
    identity = identity_model(tmp_path, [1, 1, 2, 2])
    result = run_script(
        HERE / "read_results.py",
        f"filesrc location={tmp_path}/frames ! rawvideoparse format=y444 width=64 height=48 "
        "colorimetry=bt601 ! videocrop left=3 top=5 right=4 "
        f"! clikainfer model={detector} ! clikatrack "
        f"! clikainfer model={identity} task=raw normalize=none resize=stretch",
    )
    assert result.returncode == 0 and not result.stderr, result.stderr
    read = json.loads(result.stdout)
    assert read["boxes"] == [pytest.approx([57 / 4, 43 / 4, 57 / 2, 43 / 4], abs=0.01)]
    assert (read["labels"], read["scores"], read["classes"], read["tracks"]) == (
        ["é cat"],
        [0.75],
        [0],
        [1],
    )
    assert (read["keypoints"], read["mask"], read["in place"]) == ([], None, True)
    assert np.ravel(read["y"]) == pytest.approx([255] * 4, abs=0.01)
    assert np.array_equal(read["pixels"], frames[0, 1, 5:, 3:-4, None])
    assert read["line"]["objects"][0]["track"] == 1


def test_the_example_counts(run_script, detector, tmp_path):
    Image.new("RGB", (64, 48)).save(tmp_path / "a.png")
    example = HERE.parents[1] / "pipelines/census.py"
    result = run_script(example, detector, tmp_path / "a.png")
    assert result.stdout == "{'é cat': 1} brightest: é cat\n", result.stderr
    assert "missing.onnx" in run_script(example, "missing.onnx", tmp_path / "a.png").stderr


def test_sound_is_an_array(run_script):
    script = """
import gi
gi.require_versions({"Gst": "1.0", "Clika": "1.0"})
from gi.repository import Clika, Gst
Gst.init(None)
caps = Gst.Caps.from_string("audio/x-raw,format=S16LE,rate=8000,channels=2,layout=interleaved")
sound = Clika.array(Gst.Sample.new(Gst.Buffer.new_wrapped(bytes([1, 0, 255, 255] * 2)), caps))
print(sound.dtype, sound.tolist(), sound.flags.writeable)
"""
    result = run_script("-c", script)
    assert result.stdout == "int16 [[1, -1], [1, -1]] False\n", result.stderr
