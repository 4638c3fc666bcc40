"""pipelines/export_detr.py, on weights with the real ones' names and a fraction of their size."""

import json
import re

import numpy as np
import onnx
import onnxruntime
from pages import ROOT

WIDTH, QUERIES, LABELS = 8, 5, ["cat", "dog"]
CONFIG = {
    "d_model": WIDTH,
    "encoder_attention_heads": 2,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "num_queries": QUERIES,
    "id2label": dict(enumerate(LABELS)),
}


class Weights(dict):
    """Makes up each array when it is first asked for."""

    random = np.random.default_rng(0)

    def __contains__(self, name):
        return ".0.downsample." in name

    def __missing__(self, name):
        layer, _, part = name.rpartition(".")
        outputs = {
            "class_labels_classifier": len(LABELS) + 1,
            "bbox_predictor.layers.2": 4,
            "model.query_position_embeddings": QUERIES,
        }
        shape = [outputs.get(layer, WIDTH)]
        if part == "weight" and layer.endswith("conv_encoder.model.conv1"):
            shape += [3, 7, 7]
        elif part == "weight" and re.search(r"(conv\d|downsample.0|input_projection)$", layer):
            shape += [WIDTH, 1, 1]
        elif part == "weight" and not re.search(r"(norm|bn\d|downsample.1)$", layer):
            shape += [WIDTH]
        lowest = 0.1 if part == "running_var" else -0.3
        self[name] = self.random.uniform(lowest, 0.3, shape).astype(np.float32)
        return self[name]


def test_the_model_is_valid_and_recognised(clika, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "pipelines")
    import export_detr

    path = tmp_path / "detr.onnx"
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    monkeypatch.setattr(export_detr, "download", lambda name: tmp_path / name)
    monkeypatch.setattr(export_detr, "load_file", lambda _: Weights())
    monkeypatch.setattr("sys.argv", ["export_detr.py", str(path), "--width=96", "--height=64"])
    export_detr.main()

    onnx.checker.check_model(path, full_check=True)
    assert "family=detr" in clika("inspect", path)
    inputs = {"pixel_values": np.random.default_rng(1).random((1, 3, 64, 96), np.float32)}
    expected = onnxruntime.InferenceSession(path).run(None, inputs)
    for ours, theirs in zip(clika.run(path, inputs, "--precision=exact"), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
