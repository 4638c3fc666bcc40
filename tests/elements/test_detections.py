"""Real models on real pictures, against the corpus's record of what ONNX Runtime finds."""

import re
import shutil
import subprocess

import numpy as np
import onnxruntime
import pytest
from known_models import constant_model, corners, frames, picture
from PIL import Image
from reference import relative_error

PICTURES = ["astronaut", "chelsea", "coffee"]
FRAMES = ["people.mp4#10", "people.mp4#120", "cars.mp4#25", "cars.mp4#160"]
DETECTORS = [
    "yolov8n-dequant",
    "yolo11n-dequant",
    "yolov5n-fp16",
    "yolox-nano",
    "yolov8n-seg-dequant",
]
FACE_DETECTORS = ["yunet-n-dynamic", "yunet-s-640", "ultraface-rfb-320"]
VIDEO_WIDTH, VIDEO_HEIGHT = 768, 432
LISTED = 5

# The record rounds pictures to eight bits after resizing, which Clika does not, and its video
# frames went through ffmpeg's fast conversion to RGB, which is one level too dark. That moves a
# row's scores by up to 0.04. A row also yields only its best class, so where two nearly tie,
# another row may come to stand for a class: yolov8n-seg's car in cars.mp4#160 goes from 0.35 to
# 0.40 in ONNX Runtime too. test_pixels_of_the_record is the tight check.
SCORE_ERROR, PIXEL_ERROR = 0.05, 1.5
VIDEO_SCORE_ERROR, VIDEO_PIXEL_ERROR = 0.06, 4
# The record has two decimals and whole pixels.
RECORD_SCORE_ERROR, RECORD_PIXEL_ERROR = 0.006, 0.7


def recorded(corpus, first, second):
    """The entries in the table row that starts with these two cells."""
    text = (corpus / "expected.md").read_text(encoding="utf-8")
    row = re.search(rf"^\| {re.escape(first)} \| {re.escape(second)} \| (.*) \|$", text, re.M)
    return [] if row[1] == "none" else row[1].split("; ")


def numbers(text):
    return [float(number) for number in text.split()]


def assert_as_recorded(line, entries, threshold, score_error, pixel_error):
    objects = line["objects"][:LISTED]
    for entry in entries:
        label, score, box, landmarks = re.match(
            r"(?:(.+) )?(\d\.\d\d) \[(.*)\](?: landmarks (.*))?", entry
        ).groups()
        same = [
            found
            for found in objects
            if found["label"] == (label or "face")
            and corners(found) == pytest.approx(numbers(box), abs=pixel_error)
        ]
        if not same and float(score) < threshold + score_error:
            continue
        assert same, f"no {entry} in {objects}"
        assert same[0]["score"] == pytest.approx(float(score), abs=score_error)
        if landmarks:
            points = [value for x, y, _ in same[0]["keypoints"] for value in (x, y)]
            assert points == pytest.approx(numbers(landmarks), abs=pixel_error)
        objects.remove(same[0])
    assert [extra for extra in objects if extra["score"] > threshold + score_error] == []


def decoded(corpus, name):
    return f"filesrc location={corpus}/media/{name} ! clikadecode"


@pytest.fixture(scope="module")
def video_frames(corpus, gst_launch, tmp_path_factory):
    """A source that gives just the recorded video frames, as I420."""
    folder = tmp_path_factory.mktemp("frames")
    size = VIDEO_WIDTH * VIDEO_HEIGHT * 3 // 2
    with (folder / "chosen.yuv").open("wb") as chosen:
        for video, index in (frame.split("#") for frame in FRAMES):
            raw = folder / f"{video}.yuv"
            if not raw.exists():
                save = f"video/x-raw,format=I420 ! filesink location={raw}"
                gst_launch(f"{decoded(corpus, video)} ! {save}").check_returncode()
            chosen.write(raw.read_bytes()[int(index) * size :][:size])
    for raw in folder.glob("*.mp4.yuv"):
        raw.unlink()
    parse = f"rawvideoparse format=i420 width={VIDEO_WIDTH} height={VIDEO_HEIGHT}"
    return f"filesrc location={folder}/chosen.yuv ! {parse}"


@pytest.mark.parametrize("name", PICTURES)
@pytest.mark.parametrize("model", DETECTORS + FACE_DETECTORS)
def test_pictures(infer, corpus, model, name):
    (line,) = infer(corpus / f"models/{model}.onnx", source=decoded(corpus, f"{name}.png"))
    threshold = 0.25 if model in DETECTORS else 0.7 if "ultraface" in model else 0.6
    assert_as_recorded(line, recorded(corpus, model, name), threshold, SCORE_ERROR, PIXEL_ERROR)


@pytest.mark.parametrize("name", PICTURES)
@pytest.mark.parametrize("model", DETECTORS + FACE_DETECTORS)
def test_default_precision_finds_the_same(infer, corpus, model, name):
    path, source = corpus / f"models/{model}.onnx", decoded(corpus, f"{name}.png")
    (ours,), (exact,) = infer(path, source=source), infer(path, "precision=exact", source=source)
    for found, expected in zip(ours["objects"], exact["objects"], strict=True):
        assert found["label"] == expected["label"]
        assert found["score"] == pytest.approx(expected["score"], abs=0.01)
        assert corners(found) == pytest.approx(corners(expected), abs=1)


def resize(pixels, width, height):
    """Bilinear, with half-pixel centres."""
    for length in (height, width):
        last = len(pixels) - 1
        places = np.clip((np.arange(length) + 0.5) * len(pixels) / length - 0.5, 0, last)
        below, share = places.astype(int), (places % 1)[:, None, None]
        pixels = pixels[below] * (1 - share) + pixels[np.minimum(below + 1, last)] * share
        pixels = pixels.swapaxes(0, 1)
    return pixels


def letterbox(pixels, side, fill, centred):
    """For a picture that is wider than it is high."""
    height = round(side * pixels.shape[0] / pixels.shape[1])
    top = (side - height) // 2 if centred else 0
    canvas = np.full((side, side, 3), float(fill))
    canvas[top : top + height] = resize(pixels, side, height)
    return canvas


PREPARATIONS = {
    "yolo11n-dequant": lambda rgb: letterbox(rgb, 320, 114, centred=True) / 255,
    "yolox-nano": lambda rgb: letterbox(rgb[..., ::-1], 416, 114, centred=False),
    "yunet-n-dynamic": lambda rgb: letterbox(rgb[..., ::-1], 512, 0, centred=False),
    "ultraface-rfb-320": lambda rgb: (resize(rgb, 320, 240) - 127) / 128,
}


@pytest.mark.parametrize("model", PREPARATIONS)
def test_input_is_as_in_training(infer, corpus, model):
    path = corpus / f"models/{model}.onnx"
    rgb = np.asarray(Image.open(corpus / "media/chelsea.png").convert("RGB"), float)
    tensor = PREPARATIONS[model](rgb).transpose(2, 0, 1)[None].astype(np.float32)
    session = onnxruntime.InferenceSession(path)
    references = session.run(None, {session.get_inputs()[0].name: tensor})

    (line,) = infer(path, "task=raw", "precision=exact", source=decoded(corpus, "chelsea.png"))
    for ours, reference in zip(line["tensors"], references, strict=True):
        assert relative_error(np.reshape(ours["data"], ours["shape"]), reference) <= 1e-4


@pytest.mark.parametrize("model", DETECTORS)
def test_video_frames(infer, corpus, video_frames, model):
    lines = infer(corpus / f"models/{model}.onnx", source=video_frames)
    for line, frame in zip(lines, FRAMES, strict=True):
        entries = recorded(corpus, model, frame)
        assert_as_recorded(line, entries, 0.25, VIDEO_SCORE_ERROR, VIDEO_PIXEL_ERROR)


def read_as_recorded(corpus, name):
    if name in PICTURES:
        return np.asarray(Image.open(corpus / f"media/{name}.png").convert("RGB"), float)
    if not shutil.which("ffmpeg"):
        pytest.skip("there is no ffmpeg")
    video, index = name.split("#")
    command = [
        "ffmpeg",
        "-i",
        corpus / "media" / video,
        "-vf",
        f"select=eq(n\\,{index})",
        "-frames:v",
        "1",
    ]
    command += ["-pix_fmt", "rgb24", "-f", "rawvideo", "-"]
    pixels = subprocess.run(command, capture_output=True, check=True).stdout
    return np.frombuffer(pixels, np.uint8).reshape(VIDEO_HEIGHT, VIDEO_WIDTH, 3).astype(float)


def polygon_area(points):
    x, y = np.array(points).T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


@pytest.mark.parametrize("name", PICTURES + FRAMES)
@pytest.mark.parametrize("model", DETECTORS)
def test_pixels_of_the_record(infer, corpus, tmp_path, model, name):
    """The picture is resized and rounded here, as it was for the record."""
    rgb = read_as_recorded(corpus, name)
    side = 416 if "yolox" in model else 320 if "11n" in model or "seg" in model else 640
    zoom = side / rgb.shape[1]
    source = frames(tmp_path, [resize(rgb, side, round(zoom * len(rgb))).round()])
    (line,) = infer(corpus / f"models/{model}.onnx", "precision=exact", source=source)
    for found in line["objects"]:
        found["box"] = np.array(found["box"]) / zoom

    entries = recorded(corpus, model, name)
    # The record ran this file in float16.
    slack = 2 if "fp16" in model else 1
    assert_as_recorded(line, entries, 0.25, slack * RECORD_SCORE_ERROR, slack * RECORD_PIXEL_ERROR)
    for found, entry in zip(line["objects"], entries, strict=False):
        if area := re.search(r"mask (\d+) px", entry):
            assert polygon_area(found["polygon"]) / zoom**2 == pytest.approx(int(area[1]), rel=0.02)


@pytest.mark.parametrize("name", ["astronaut", "people.mp4#120"])
def test_pose(infer, corpus, tmp_path, name):
    """The file is quantised, so runtimes differ by their rounding."""
    source = frames(tmp_path, [read_as_recorded(corpus, name)])
    found = infer.only_object(corpus / "models/yolo11n-pose-qdq.onnx", source=source)
    (entry,) = recorded(corpus, "yolo11n-pose-qdq", name)
    assert_as_recorded({"objects": [found]}, [entry], 0.25, SCORE_ERROR, 8)
    points = re.findall(r"\((\d+) (\d+)\) (\d\.\d\d)", entry)
    for index, (x, y, score) in zip([0, 5, 6], points, strict=True):
        assert found["keypoints"][index][:2] == pytest.approx([int(x), int(y)], abs=8)
        assert found["keypoints"][index][2] == pytest.approx(float(score), abs=0.1)


@pytest.mark.parametrize(
    ("model", "name"),
    [("deeplabv3-voc", name) for name in [*PICTURES, "people.mp4#120", "cars.mp4#160"]]
    + [("selfie-segmentation", name) for name in ["astronaut", "coffee", "people.mp4#120"]],
)
def test_shares_of_pixels(infer, corpus, tmp_path, model, name):
    source = frames(tmp_path, [read_as_recorded(corpus, name)])
    (line,) = infer(corpus / f"models/{model}.onnx", source=source)
    ours = {entry["label"]: 100 * entry["score"] for entry in line["classes"]}
    for label, share in (entry.split() for entry in recorded(corpus, model, name)):
        assert ours[label.strip("_")] == pytest.approx(float(share[:-1]), abs=0.5)


@pytest.mark.parametrize("name", ["astronaut", "chelsea"])
def test_super_resolution(gst_launch, corpus, tmp_path, name):
    image = Image.open(corpus / f"media/{name}.png").convert("RGB").crop((0, 0, 224, 224))
    upscale = f"clikainfer model={corpus}/models/super-resolution.onnx ! clikarender"
    save = f"pngenc ! filesink location={tmp_path}/large.png"
    gst_launch(f"{picture(tmp_path, np.asarray(image))} ! {upscale} ! {save}").check_returncode()
    ours = np.asarray(Image.open(tmp_path / "large.png").convert("L")) / 255
    bicubic = np.asarray(image.convert("L").resize((672, 672), Image.Resampling.BICUBIC)) / 255
    psnr = -10 * np.log10(np.mean((ours - bicubic) ** 2))
    _, mean, expected = re.search(
        rf"\| {name} \| (0\.\d+) \| (\S+) \| (\S+) dB", (corpus / "expected.md").read_text()
    ).groups()
    assert (ours.mean(), psnr) == (
        pytest.approx(float(mean), abs=0.004),
        pytest.approx(float(expected), abs=0.5),
    )


def test_head_pose_in_a_region(infer, corpus, tmp_path):
    settings = ["task=raw", "color=bgr", "mean=127.5", "std=128", "regions=face"]
    finder = constant_model(
        tmp_path, {"rows": np.array([[[160, 50, 290, 190, 1.0, 0]]])}, shape=[1, 3, 512, 512]
    )
    source = decoded(corpus, "astronaut.png")
    source += f" ! clikainfer model={finder} family=yolov10 labels=face"
    found = infer.only_object(corpus / "models/fsanet-headpose.onnx", *settings, source=source)
    assert found["tensors"][0]["data"] == pytest.approx([3.5, -8.9, 1.1], abs=0.15)


def test_whole_video(infer, corpus):
    source = decoded(corpus, "people.mp4")
    lines = infer(corpus / "models/yolov8n-dequant.onnx", source=source)
    assert [line["frame"] for line in lines] == list(range(150))
    for index in (10, 120):
        entries = recorded(corpus, "yolov8n-dequant", f"people.mp4#{index}")
        assert_as_recorded(lines[index], entries, 0.25, VIDEO_SCORE_ERROR, VIDEO_PIXEL_ERROR)


@pytest.mark.parametrize("name", PICTURES)
@pytest.mark.parametrize(
    ("row", "setting"),
    [
        ("BGR minus (104,117,123)", "mean=104,117,123"),
        ("BGR 0..255, no mean (as WinML feeds it)", "normalize=none"),
    ],
)
def test_classifier(infer, corpus, row, setting, name):
    settings = ["color=bgr", setting, f"labels={corpus}/media/imagenet.txt"]
    model = corpus / "models/squeezenet-fp16.onnx"
    (line,) = infer(model, *settings, source=decoded(corpus, f"{name}.png"))
    found = {entry["class"]: entry for entry in line["classes"]}
    entries = [re.match(r"(\d+) (.*) (\S+)", text).groups() for text in recorded(corpus, row, name)]
    assert line["classes"][0]["class"] == int(entries[0][0])
    for index, label, score in entries:
        assert found[int(index)]["label"] == label
        assert found[int(index)]["score"] == pytest.approx(float(score), abs=SCORE_ERROR)


def test_sound_model(infer, corpus):
    assert "needs sound" in infer.refusal(corpus / "models/silero-vad.onnx")


def test_model_that_reveals_nothing(infer, corpus):
    message = infer.refusal(corpus / "models/fsanet-headpose.onnx")
    assert all(word in message for word in ("task", "normalize", "color", "resize")), message
