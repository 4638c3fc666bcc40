"""Tinting and blurring by a map, in each form of samples, against NumPy."""

import numpy as np
import pytest
from known_models import constant_model, flat

# Wider than a strip of the overlay's, and no multiple of its vectors.
WIDTH, HEIGHT, CELLS = 1084, 44, 4
FORMS = ["RGB", "BGR", "xRGB", "BGRA", "NV12", "NV21", "YV12", "Y444", "UYVY", "P010_10LE"]
CLASS_OF_COLUMN = np.array([1, 0, 2, 1])
CLASSES = np.repeat(CLASS_OF_COLUMN, WIDTH // CELLS)
# Colours bleed where chroma is subsampled.
AWAY_FROM_EDGES = np.abs(np.arange(WIDTH) % (WIDTH // CELLS) - WIDTH // CELLS / 2) < 130
AWAY_FROM_EDGES[:4] = AWAY_FROM_EDGES[-4:] = True
INKS = np.array([[0, 0, 0], [0xFF, 0xB0, 0x20], [0x4C, 0xC2, 0xFF]])
TINT = 110 / 255


@pytest.fixture
def draw(gst_launch, tmp_path):
    scores = np.eye(3)[np.tile(CLASS_OF_COLUMN, (CELLS, 1))].transpose(2, 0, 1)[None]
    model = constant_model(tmp_path, {"scores": scores}, shape=(1, 3, CELLS, CELLS))

    def run(form, pattern, rest):
        convert = "videoconvert dither=none ! video/x-raw,format="
        result = gst_launch(
            f"videotestsrc num-buffers=1 {pattern} "
            f"! video/x-raw,format=RGB,width={WIDTH},height={HEIGHT} ! {convert}{form} "
            f"! clikainfer model={model} task=semantic normalize=unit {rest} "
            f"! {convert}RGB ! filesink location={tmp_path}/out.rgb"
        )
        assert result.returncode == 0, result.stderr
        return np.fromfile(tmp_path / "out.rgb", np.uint8).reshape(HEIGHT, WIDTH, 3).astype(int)

    return run


@pytest.mark.parametrize("form", FORMS)
def test_classes_are_tinted(draw, form):
    flat = "pattern=solid-color foreground-color=0xff406080"
    drawn, under = draw(form, flat, "! clikaoverlay show=masks"), np.array([0x40, 0x60, 0x80])
    expected = under + (INKS[CLASSES] - under) * TINT * (CLASSES > 0)[:, None]
    # The way through 8-bit YUV and back costs GStreamer a few levels.
    assert abs(drawn - expected)[:, AWAY_FROM_EDGES].max() <= (1 if "G" in form else 6)


@pytest.mark.parametrize("form", FORMS)
def test_only_the_reported_classes_escape_the_blur(draw, form):
    drawn = draw(form, "pattern=checkers-1", "classes=1 ! clikaoverlay show=none blur=background")
    plain = draw(form, "pattern=checkers-1", "")
    kept, hidden = (AWAY_FROM_EDGES & where for where in [CLASSES == 1, CLASSES != 1])
    assert np.array_equal(drawn[:, kept], plain[:, kept])
    # The squares are red and green.
    assert abs(plain[:, hidden] - plain.mean((0, 1)))[..., :2].min() > 24
    assert abs(drawn[:, hidden] - plain.mean((0, 1)))[..., :2].max() < 12


@pytest.fixture
def other_model(tmp_path):
    """Makes a clikainfer with a constant output."""

    def make(values, settings):
        (tmp_path / "other").mkdir()
        model = constant_model(tmp_path / "other", {"y": np.array(values)})
        return f"clikainfer model={model} normalize=unit {settings}"

    return make


@pytest.mark.parametrize("blur", ["background", "cat"])
def test_a_map_is_not_read_by_another_models_classes(draw, other_model, tmp_path, blur):
    (tmp_path / "map.txt").write_text("none\ncat\ndog\n")
    (tmp_path / "other.txt").write_text("cat\nday\nnight\n")
    classifier = other_model([[0.2, 0.3, 0.5]], f"labels={tmp_path}/other.txt")
    own, overlay = f"labels={tmp_path}/map.txt classes=cat", f"clikaoverlay show=none blur={blur}"
    assert np.array_equal(
        draw("RGB", "pattern=checkers-1", f"{own} ! {classifier} ! {overlay}"),
        draw("RGB", "pattern=checkers-1", f"{own} ! {overlay}"),
    )


@pytest.mark.parametrize("tiles", ["", "tiles=2x1"])
@pytest.mark.parametrize("shape", [(1, 3, 8, 8), (1, 8, 8, 3), (1, 1, 8, 8)])
def test_nan_in_a_map_fails_closed(gst_launch, tmp_path, shape, tiles):
    scores = np.ones(shape)
    scores.flat[-1] = np.nan
    model = constant_model(tmp_path, {"y": scores}, shape=(1, 3, 8, 8))
    result = gst_launch(
        "videotestsrc num-buffers=1 pattern=checkers-1 ! video/x-raw,format=RGB,width=64,height=64 "
        f"! clikainfer model={model} task=semantic normalize=unit scores=probabilities {tiles} "
        f"! clikaoverlay show=none blur={'background' if shape[1] == 1 else 1} "
        f"! filesink location={tmp_path}/out.rgb",
        {"GST_DEBUG": "2"},
    )
    assert "gave NaN" in result.stderr
    assert np.fromfile(tmp_path / "out.rgb", np.uint8).reshape(-1, 3).std(0).max() < 12


@pytest.fixture
def skip_map(gst_launch, other_model, tmp_path):
    """Two frames, with a box on both and a matte of the left half on the first alone."""
    matte = constant_model(tmp_path, {"y": np.tile(np.repeat([1.0, 0], 64), (1, 1, 128, 1))})
    boxes = other_model([[[0, 0, 128, 128, 0.9, 0]]], "layout=list")

    def run(last):
        result = gst_launch(
            "videotestsrc num-buffers=2 pattern=checkers-1 "
            f"! video/x-raw,format=RGB,width=256,height=256 ! {boxes} ! clikainfer model={matte} "
            f"task=semantic normalize=unit scores=probabilities interval=2 ! {last} "
            f"! video/x-raw,format=RGB ! filesink location={tmp_path}/out.rgb"
        )
        assert result.returncode == 0, result.stderr
        return np.fromfile(tmp_path / "out.rgb", np.uint8).reshape(2, 256, 256, 3)

    return run


def test_boxes_do_not_stand_in_for_a_skipped_matte_in_a_blur(skip_map):
    analysed, skipped = skip_map("clikaoverlay show=none blur=background")[..., 0]
    assert analysed[:, :120].std() > 100
    assert analysed[:, 136:].std() < 12 and skipped.std() < 12


def test_boxes_do_not_stand_in_for_a_skipped_matte_in_a_cut_out(skip_map):
    analysed, skipped = skip_map("clikarender")
    assert analysed[:, :120].any() and not analysed[:, 136:].any()
    assert np.array_equal(skipped, analysed)


def test_a_classifiers_caption_is_the_same_beside_a_map(draw, other_model):
    classifier = other_model([[0.5, 0.3, 0.2]], "task=classify")
    rest = f"classes=0 ! {classifier} ! clikaoverlay show=classes+scores"
    drawn = draw("RGB", "pattern=black", rest)
    # Class 0 has no entry in the legend, and the ink of the classifier's top class is green.
    red, green, blue = np.moveaxis(drawn, 2, 0)
    assert ((green > red + 80) & (green > blue + 40)).sum() > 100


def test_a_cut_out_of_an_interlaced_frame(gst_launch, other_model, tmp_path):
    boxes = other_model([[[0, 0, 128, 128, 0.9, 0]]], "layout=list")
    result = gst_launch(
        f"{flat()},interlace-mode=interleaved ! {boxes} ! clikarender "
        f"! filesink location={tmp_path}/out.rgba"
    )
    assert result.stderr == ""
    assert np.fromfile(tmp_path / "out.rgba", np.uint8).tolist() == [200, 100, 50, 255] * 64 * 48
