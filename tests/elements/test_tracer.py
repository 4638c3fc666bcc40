"""GST_TRACERS=clika."""

import re

import onnx
from known_models import flat, identity_model


def test_each_buffer_and_the_totals(gst_launch, tmp_path):
    model = identity_model(tmp_path, (1, 3, 8, 8))
    source = flat().replace("buffers=1", "buffers=8")
    result = gst_launch(
        f"{source} ! clikainfer name=seen model={model} task=raw normalize=none interval=4 "
        "batch=2 batch-wait=10 ! fakesink",
        env={"GST_TRACERS": "clika", "GST_DEBUG": "GST_TRACER:7"},
    )
    assert result.returncode == 0, result.stderr

    records = re.findall(r"clika, element=\(string\)seen, .*", result.stderr)
    skipped = [re.search(r"skipped=\(boolean\)(\w+)", record)[1] for record in records]
    assert skipped == ["0", "1", "1", "1"] * 2
    times = [int(re.search(r"inference=\(guint64\)(\d+)", record)[1]) for record in records]
    assert [time > 0 for time in times] == [True, False, False, False] * 2
    totals = "frames=8 skips=6 drops=0 bytes-uploaded=0 bytes-downloaded=0 bytes-copied=0 mean-"
    assert f"clika: seen on cpu: {totals}" in result.stderr


def test_a_trial_run_is_not_counted(gst_launch, tmp_path):
    """Only a run shows whether this model's scores are probabilities. That one has no batch."""
    model = tmp_path / "means.onnx"
    text = """
    <ir_version: 10, opset_import: ["": 17]>
    means (float[1, 3, 8, 8] x) => (float[1, 3] y) {
      mean = ReduceMean <axes = [2, 3], keepdims = 0> (x)
      squared = Mul (mean, mean)
      sum = ReduceL1 <axes = [1]> (squared)
      y = Div (squared, sum)
    }"""
    onnx.save(onnx.parser.parse_model(text), model)
    result = gst_launch(
        f"{flat().replace('buffers=1', 'buffers=2')} ! clikainfer model={model} task=classify "
        "normalize=symmetric batch=2 batch-wait=10000 ! fakesink",
        env={"GST_TRACERS": "clika"},
    )
    assert "mean-batch=2.00" in result.stderr


def test_it_does_not_hide_the_plugin_of_the_same_name(gst_launch, gst_inspect, tmp_path):
    model = identity_model(tmp_path, (1, 3, 8, 8))
    pipeline = f"{flat()} ! clikainfer name=seen model={model} task=raw normalize=none ! fakesink"
    for _ in range(2):
        assert "7 elements" in gst_inspect("clika").stdout
        assert gst_launch(pipeline, env={"GST_TRACERS": "clika"}).stderr.startswith("clika: seen")
