"""What clikarender makes of pictures, mattes, class maps and depth."""

import numpy as np
import pytest
from known_models import (
    SIDE,
    constant_model,
    first_error,
    frames,
    graph_model,
    identity_model,
    picture,
)
from onnx import helper
from PIL import Image
from test_descriptions import yolov8
from test_detections import resize
from test_tasks import quarters

NOISE = np.random.default_rng(0).integers(0, 256, (45, 70, 3), np.uint8)
IMAGE = "task=image normalize=unit"
RAMP = np.tile(np.linspace(0, 1, 32), (32, 1))


@pytest.fixture
def render(gst_launch, tmp_path):
    def run(model, settings, pixels=NOISE, after="clikarender"):
        save = f"pngenc ! filesink location={tmp_path}/out.png"
        result = gst_launch(
            f"{picture(tmp_path, pixels)} ! clikainfer model={model} {settings} ! {after} ! {save}"
        )
        assert result.returncode == 0, result.stderr
        return np.asarray(Image.open(tmp_path / "out.png"), float)

    return run


def enlarger(folder, shape):
    """Repeats each pixel three times each way."""
    node = helper.make_node("Resize", ["images", "", "scales"], ["large"], mode="nearest")
    return graph_model(
        folder, [node], {"images": shape}, {"large": list("nchw")}, {"scales": [1, 1, 3, 3]}
    )


@pytest.mark.parametrize("shape", [[1, 3, "h", "w"], [1, 3, 16, 24], [2, 3, 32, 32]])
@pytest.mark.parametrize("settings", ["normalize=unit", "normalize=imagenet color=bgr"])
def test_upscaling_keeps_every_pixel(render, tmp_path, shape, settings):
    """A fixed input gets the frame in tiles."""
    assert (render(enlarger(tmp_path, shape), settings) == NOISE.repeat(3, 0).repeat(3, 1)).all()


def test_luma_gets_the_colours_of_the_frame(render, tmp_path):
    gray = NOISE[..., :1] // 2 + 60
    pixels = (gray + [40, 0, -30]).astype(np.uint8)
    ours = render(enlarger(tmp_path, [1, 1, 16, 24]), "", pixels)
    assert ours == pytest.approx(pixels.repeat(3, 0).repeat(3, 1), abs=4)


def test_picture_of_a_fixed_size_returns_to_the_frames(render, tmp_path):
    ours = render(identity_model(tmp_path, [1, 3, 9, 14]), IMAGE)
    assert ours == pytest.approx(resize(resize(NOISE.astype(float), 14, 9), 70, 45), abs=2.5)


def test_range_of_the_picture(render, tmp_path):
    model = constant_model(tmp_path, {"picture": np.full((1, 3, 8, 8), -0.6)})
    assert (render(model, f"{IMAGE} denormalize=symmetric") == 51).all()


@pytest.mark.parametrize("task", ["image", "semantic"])
def test_matte(render, tmp_path, task):
    model, settings = (
        constant_model(tmp_path, {"matte": RAMP[None, None]}),
        f"task={task} normalize=unit",
    )
    expected = 255 * resize(RAMP[..., None], 70, 45)[..., 0]
    cut_out = render(model, settings)
    assert (cut_out[..., :3] == NOISE).all() and cut_out[..., 3] == pytest.approx(expected, abs=1.5)
    assert render(model, settings, after="clikarender mode=mask") == pytest.approx(
        expected, abs=1.5
    )
    on_black = render(model, settings, after="clikarender ! video/x-raw,format=RGB")
    assert on_black == pytest.approx(NOISE * expected[..., None] / 255, abs=2)


@pytest.mark.parametrize(("settings", "kept"), [("", [1, 2]), ("classes=2", [2])])
def test_classes(render, tmp_path, settings, kept):
    model = constant_model(tmp_path, {"map": quarters(32)[None]})
    ours = render(
        model, f"task=semantic normalize=unit {settings}", NOISE[:32, :32], "clikarender mode=mask"
    )
    assert (ours == 255 * np.isin(quarters(32), kept)).all()


def test_classes_from_tiles(render, tmp_path):
    model = identity_model(tmp_path, [1, 3, 16, 16])
    ours = render(model, "task=semantic normalize=unit tiles=native", after="clikarender mode=mask")
    assert (ours == 255 * (NOISE.argmax(2) > 0)).all()


def test_objects_are_cut_out(render, tmp_path):
    ours = render(constant_model(tmp_path, yolov8()), "", np.zeros((SIDE, SIDE, 3), np.uint8))
    assert ours[..., 3].sum() == ours[36:46, 8:44, 3].sum() == 255 * 360


def test_depth_spans_the_range_within_the_frame(render, tmp_path):
    depth = 5 + 20 * RAMP
    depth[16:], depth[3, 3] = 1000, np.nan
    model = constant_model(tmp_path, {"depth": depth[None]})
    ours = render(model, f"{IMAGE} resize=letterbox-corner", NOISE[:16, :32])
    assert ours[4:] == pytest.approx(255 * RAMP[4:16], abs=1)


@pytest.mark.parametrize("kind", ["matte", "picture"])
def test_skipped_frames_stay_fresh(gst_launch, tmp_path, kind):
    matte = {"matte": np.full((1, 1, 8, 8), 1.0)}
    model = constant_model(tmp_path, matte) if kind == "matte" else enlarger(tmp_path, [1, 3, 8, 8])
    source = frames(tmp_path, [np.full((8, 8, 3), 10 * n) for n in range(5)])
    save = f"video/x-raw,format=RGBA ! filesink location={tmp_path}/out.rgba"
    gst_launch(
        f"{source} ! clikainfer model={model} {IMAGE} interval=3 ! clikarender ! {save}"
    ).check_returncode()
    ours = np.fromfile(tmp_path / "out.rgba", np.uint8).reshape(5, -1, 4)
    assert (ours == np.array([[[10 * n] * 3 + [255]] for n in range(5)])).all()


def test_nothing_to_render(gst_launch, tmp_path):
    model = constant_model(tmp_path, {"vector": np.ones((1, 4))})
    infer = f"clikainfer model={model} task=embed normalize=unit"
    pipeline = f"{picture(tmp_path, NOISE)} ! {infer} ! clikarender ! fakesink"
    assert "nothing to render" in first_error(gst_launch(pipeline))
