"""clikainfer on a GPU, against itself on the CPU."""

import numpy as np
import pytest
from known_models import identity_model

FORMATS = [
    "NV12",
    "NV21",
    "I420",
    "YV12",
    "Y42B",
    "Y444",
    "YUY2",
    "UYVY",
    "P010_10LE",
    "GRAY8",
    "RGB",
    "BGR",
    "xRGB",
    "BGRx",
]


@pytest.fixture(autouse=True)
def needs_gpu(library):
    if not library.has_device("cuda"):
        pytest.skip("there is no cuda device")


@pytest.mark.parametrize("shape", [(1, 3, 24, 40), (1, 40, 24, 3)])
@pytest.mark.parametrize("pixel_format", FORMATS)
def test_frames_become_the_same_input(infer, tmp_path, pixel_format, shape):
    model = identity_model(tmp_path, shape)
    source = f"videotestsrc num-buffers=4 ! video/x-raw,format={pixel_format},width=97,height=61"
    settings = ["task=raw", "normalize=imagenet", "resize=letterbox", "threads=1"]
    on_cpu, on_gpu = (
        [line["tensors"][0]["data"] for line in infer(model, *settings, device, source=source)]
        for device in ["device=reference", "device=cuda"]
    )
    assert len(on_cpu) == 4
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-4)


@pytest.mark.parametrize("name", ["yolov8n-dequant", "yolox-nano"])
def test_same_detections(infer, corpus, name):
    source = f"filesrc location={corpus}/media/people.mp4 ! clikadecode"
    on_cpu, on_gpu = (
        infer(corpus / f"models/{name}.onnx", *settings, source=source)
        for settings in [["device=cpu", "precision=exact"], ["device=cuda"]]
    )
    for exact, half in zip(on_cpu, on_gpu, strict=True):
        for wanted in exact.get("objects", []):
            # Where two boxes of one object tie, either may be kept.
            if wanted["score"] > 0.5:
                scores = [o["score"] for o in half["objects"] if o["label"] == wanted["label"]]
                assert np.abs(np.subtract(scores, wanted["score"])).min() <= 0.03
    best = [
        [line["objects"][0]["box"] for line in (a, b)]
        for a, b in zip(on_cpu, on_gpu, strict=True)
        if a.get("objects") and b.get("objects")
    ]
    assert np.mean(np.abs(np.diff(best, axis=1)).max(axis=2) <= 1) >= 0.9


def test_an_index_that_does_not_exist(infer, tmp_path):
    model = identity_model(tmp_path, (1, 3, 8, 8))
    message = infer.refusal(model, "task=raw", "normalize=unit", "device=cuda:63")
    assert "cuda:63" in message and "this machine has" in message
