"""GST_TRACERS=clika."""

import re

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


def test_it_does_not_hide_the_plugin_of_the_same_name(gst_launch, gst_inspect, tmp_path):
    model = identity_model(tmp_path, (1, 3, 8, 8))
    pipeline = f"{flat()} ! clikainfer name=seen model={model} task=raw normalize=none ! fakesink"
    for _ in range(2):
        assert "7 elements" in gst_inspect("clika").stdout
        assert gst_launch(pipeline, env={"GST_TRACERS": "clika"}).stderr.startswith("clika: seen")
