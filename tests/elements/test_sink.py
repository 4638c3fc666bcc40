"""clikasink's lines, as a JSON parser sees them."""

import json
import os
import subprocess
from datetime import datetime, timedelta

import numpy as np
import pytest
from known_models import constant_model, identity_model
from onnx import TensorProto

RAW = "task=raw normalize=none"


def parse(text):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in text.split("\n")[:-1]]


@pytest.fixture
def lines(gst_launch):
    def run(model, settings=RAW, source="videotestsrc num-buffers=1", sink="", env=None):
        pipeline = f"{source} ! clikainfer model={model} {settings} ! clikasink {sink}"
        result = gst_launch(pipeline, env)
        assert result.returncode == 0, result.stderr
        return parse(result.stdout)

    return run


def test_floats_come_back_exactly(lines, tmp_path):
    bits = np.random.default_rng(1).integers(0, 2**32, (1, 5000), np.uint32)
    special = np.array([[0, 1, -1.5, 0.1, 1e-45, 3.4e38, np.nan, np.inf, -np.inf]], np.float32)
    values = np.concatenate([special, bits.view(np.float32)], axis=1)
    (line,) = lines(constant_model(tmp_path, {"y": values}))

    (tensor,) = line["tensors"]
    assert list(tensor) == ["name", "dtype", "shape", "data"]
    assert (tensor["name"], tensor["dtype"], tensor["shape"]) == ("y", "float32", [1, 5009])
    finite = np.isfinite(values[0])
    assert [value is not None for value in tensor["data"]] == list(finite)
    assert np.array_equal(np.array(tensor["data"], np.float32)[finite], values[0][finite])


def test_integer_tensor(lines, tmp_path):
    model = constant_model(tmp_path, {"y": np.uint8([[0, 7, 255]])}, element=TensorProto.UINT8)
    (line,) = lines(model)
    assert line["tensors"] == [
        {"name": "y", "dtype": "uint8", "shape": [1, 3], "data": [0, 7, 255]}
    ]


def test_text_stays_text(lines, tmp_path):
    name = 'a "b" \\ \t\n\x01\x1f é 猫'
    (line,) = lines(constant_model(tmp_path, {name: np.zeros((1, 1))}), sink="stream=Straße")
    assert line["tensors"][0]["name"] == name
    assert line["stream"] == "Straße"


def test_numbers_ignore_the_locale(lines, tmp_path):
    definition = tmp_path / "comma.def"
    definition.write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    )
    # It warns of the categories that are left out, and writes the locale all the same.
    subprocess.run(
        ["localedef", "-c", "-i", definition, tmp_path / "comma"], capture_output=True, check=False
    )
    env = {"LOCPATH": str(tmp_path), "LC_ALL": "", "LANG": "C", "LC_NUMERIC": "comma"}
    point = subprocess.run(
        ["locale", "decimal_point"], env=os.environ | env, capture_output=True, check=False
    )
    if point.stdout != b",\n":
        pytest.skip("localedef cannot make a locale here")

    model = constant_model(tmp_path, {"y": np.array([[[8.5, 16, 40, 48, 0.75, 0]]])})
    settings = "layout=list normalize=unit threshold=0.5"
    (line,) = lines(model, settings, env=env)
    assert line["objects"][0]["score"] == 0.75
    assert len(line["objects"][0]["box"]) == 4


def test_only_a_live_stream_has_times(lines, tmp_path):
    model = identity_model(tmp_path, (1, 3, 1, 1))
    assert "time" not in lines(model)[0]

    before = datetime.now().astimezone() - timedelta(seconds=1)
    live = lines(model, source="videotestsrc num-buffers=3 is-live=true")
    times = [datetime.fromisoformat(line["time"]) for line in live]
    assert len(times) == 3
    assert all(before < time < datetime.now().astimezone() + timedelta(seconds=1) for time in times)


@pytest.mark.parametrize("to_file", [False, True])
def test_long_lines_of_two_sinks_stay_whole(gst_launch, tmp_path, to_file):
    model = identity_model(tmp_path, (1, 3, 64, 64))
    path = tmp_path / "both.json"
    branch = f"videotestsrc num-buffers=20 ! clikainfer model={model} {RAW} ! clikasink"
    branch += f" location={path}" if to_file else ""
    result = gst_launch(f"{branch} stream=a {branch} stream=b")

    written = parse(path.read_text() if to_file else result.stdout)
    for stream in "ab":
        assert [line["frame"] for line in written if line["stream"] == stream] == list(range(20))
