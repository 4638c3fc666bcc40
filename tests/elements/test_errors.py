"""What clikainfer says when it cannot run, and what comes before it that must just work."""

import numpy as np
import pytest
from known_models import constant_model, first_error, identity_model

RAW = ["task=raw", "normalize=none"]


@pytest.fixture
def model(tmp_path):
    return identity_model(tmp_path, (1, 3, 4, 4))


def test_no_model(gst_launch):
    assert "set model=" in first_error(gst_launch("videotestsrc ! clikainfer ! clikasink"))


def test_missing_model(infer, tmp_path):
    error = infer.refusal(tmp_path / "absent.onnx")
    assert "absent.onnx" in error
    assert "No such file" in error


@pytest.mark.parametrize(
    "spoil", [lambda data: data[: len(data) // 2], lambda _: b"<html>Not found</html>\n"]
)
def test_truncated_or_foreign_model(infer, model, spoil):
    model.write_bytes(spoil(model.read_bytes()))
    error = infer.refusal(model, *RAW)
    assert model.name in error
    assert "ONNX" in error


def test_unsupported_operator(infer, tmp_path):
    model = constant_model(tmp_path, {"y": np.zeros((1, 4))}, last="Frobnicate")
    assert "Frobnicate" in infer.refusal(model, *RAW)


def test_incomplete_description(infer, model):
    error = infer.refusal(model)
    assert "task" in error
    assert "normalize" in error


def test_missing_device(infer, model):
    assert "cuda:99" in infer.refusal(model, *RAW, "device=cuda:99")


@pytest.mark.parametrize("source", ["audiotestsrc", "audiotestsrc ! wavenc ! decodebin"])
def test_sound(infer, model, source):
    error = infer.refusal(model, *RAW, source=source)
    assert "needs a picture" in error
    assert "sound" in error


@pytest.mark.parametrize(
    "source",
    [
        "videotestsrc num-buffers=3",
        "videotestsrc num-buffers=3 ! video/x-raw,format=v210 ! videoconvert",
        "videotestsrc num-buffers=3 ! jpegenc ! decodebin",
        "audiotestsrc num-buffers=3 ! matroskamux name=mux videotestsrc num-buffers=3 "
        "! jpegenc ! mux. mux. ! decodebin",
    ],
)
def test_stock_elements_before(infer, model, source):
    assert len(infer(model, *RAW, source=source)) == 3


@pytest.mark.parametrize("name", ["clikadecode", "clikainfer", "clikaoverlay", "clikasink"])
def test_inspect(gst_inspect, name):
    result = gst_inspect(name)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Element Properties" in result.stdout
