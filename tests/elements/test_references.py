"""Each family against its own reference code, on the same model and picture.

A test is skipped where its package is missing: ultralytics, rapidocr, transformers, insightface
or opencv-python. CLIKA_EXPORTS names a folder with what export_ultralytics.py writes, and with hub
folders that hold a model.onnx.
"""

import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from known_models import constant_model, corners, identity_model, picture, polygon_mask
from PIL import Image, ImageDraw, ImageFont

EXACT = "precision=exact"
HEADS = ["v5u", "v10", "v26", "rtdetr", "v8-nms", "v8-seg-open", "v8-seg-nms", "v26-seg"]
HEADS += ["v8-pose", "v8-pose-nms", "v26-pose", "v8-obb", "v8-obb-nms", "v26-obb"]
os.environ["YOLO_OFFLINE"] = "1"


@pytest.fixture(scope="module")
def exports():
    if not os.environ.get("CLIKA_EXPORTS"):
        pytest.skip("CLIKA_EXPORTS is not set")
    return Path(os.environ["CLIKA_EXPORTS"])


def photograph(corpus, name, size=None):
    image = Image.open(corpus / f"media/{name}.png").convert("RGB")
    return np.asarray(image.resize(size) if size else image)


def bgr(rgb):
    return np.ascontiguousarray(rgb[..., ::-1])


def predict(path, rgb, **options):
    ultralytics = pytest.importorskip("ultralytics")
    model = (ultralytics.RTDETR if "rtdetr" in path.name else ultralytics.YOLO)(path)
    return model.predict(bgr(rgb), iou=0.45, rect=False, verbose=False, **options)[0]


def pair_up(objects, classes, scores, points, get_points, score_error, pixel_error):
    """Ours for each of the reference's objects, with the same class, score and points."""
    assert len(objects) == len(scores) > 0
    left, paired = list(objects), []
    for number, score, expected in zip(classes, scores, np.asarray(points), strict=True):
        rivals = [found for found in left if found["class"] == number]
        found = min(
            rivals, key=lambda o: np.abs(get_points(o) - expected).max() + abs(o["score"] - score)
        )
        assert get_points(found) == pytest.approx(expected, abs=pixel_error)
        assert found["score"] == pytest.approx(float(score), abs=score_error)
        left.remove(found)
        paired.append(found)
    return paired


def box_of(found):
    return np.array(corners(found))


def quad_of(found):
    """In an order that does not depend on which side is called the width."""
    return np.sort(np.array(found["polygon"]), axis=0)


def overlap(ours, mask):
    return (ours & mask).sum() / (ours | mask).sum()


def overlap_off_the_edges(ours, mask):
    """A mask of random weights is noise, whose edge has most of its pixels."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(mask, 1), (3, 3))
    clear = around.all((2, 3)) | ~around.any((2, 3))
    return overlap(ours & clear, mask & clear)


def assert_as_ultralytics(objects, result, get_overlap, least_overlap):
    score_error, pixel_error = 1e-3, 0.1
    height, width = result.orig_shape
    if result.obb is not None:
        quads = np.sort(result.obb.xyxyxyxy.numpy(), axis=1)
        seen = (quads[:, -1] > 0).all(1) & (quads[:, 0] < [width, height]).all(1)
        classes, scores = result.obb.cls.numpy()[seen], result.obb.conf.numpy()[seen]
        pair_up(objects, classes, scores, quads[seen], quad_of, score_error, pixel_error)
        return

    boxes = result.boxes.xyxy.numpy().clip(0, [width, height] * 2)
    seen = (boxes[:, 2:] > boxes[:, :2]).all(1)
    if result.masks is not None:
        # Ultralytics leaves out an object whose mask is empty.
        objects = [found for found in objects if "polygon" in found]
    classes, scores = result.boxes.cls.numpy()[seen], result.boxes.conf.numpy()[seen]
    paired = pair_up(objects, classes, scores, boxes[seen], box_of, score_error, pixel_error)
    if result.keypoints is not None:
        ours = np.array([found["keypoints"] for found in paired])
        theirs = result.keypoints.data.numpy()[seen]
        ours[..., :2] = ours[..., :2].clip(0, [width, height])
        assert ours[..., :2] == pytest.approx(theirs[..., :2], abs=pixel_error)
        assert ours[..., 2] == pytest.approx(theirs[..., 2], abs=3 * score_error)
    if result.masks is not None:
        for found, mask in zip(paired, result.masks.data.numpy()[seen] > 0, strict=True):
            assert get_overlap(polygon_mask(found["polygon"], width, height), mask) >= least_overlap


@pytest.mark.parametrize("head", HEADS)
def test_ultralytics_heads(infer, exports, tmp_path, head):
    """Random weights magnify any difference, so the picture is one that needs no resizing."""
    path = exports / f"ultralytics/{head}.onnx"
    rgb = pytest.importorskip("export_ultralytics").get_picture(256 if head == "rtdetr" else 192)
    (line,) = infer(path, EXACT, "threshold=0.01", "top=12", source=picture(tmp_path, rgb))
    result = predict(path, rgb, conf=0.01, max_det=12, imgsz=256, retina_masks=True)
    assert_as_ultralytics(line["objects"], result, overlap_off_the_edges, 0.85)


def test_ultralytics_classifier(infer, corpus, exports, tmp_path):
    path, rgb = exports / "ultralytics/v8-cls.onnx", photograph(corpus, "chelsea", (384, 256))
    (line,) = infer(path, EXACT, source=picture(tmp_path, rgb))
    scores = [entry["score"] for entry in sorted(line["classes"], key=lambda e: e["class"])]
    assert scores == pytest.approx(predict(path, rgb, imgsz=256).probs.data.numpy(), abs=1e-3)


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "coffee"])
@pytest.mark.parametrize("model", ["yolov8n-dequant", "yolo11n-dequant", "yolov8n-seg-dequant"])
def test_ultralytics_weights(infer, corpus, tmp_path, model, name):
    side = 640 if model == "yolov8n-dequant" else 320
    path, rgb = corpus / f"models/{model}.onnx", photograph(corpus, name, (side, side * 3 // 4))
    (line,) = infer(path, EXACT, source=picture(tmp_path, rgb))
    assert_as_ultralytics(line["objects"], predict(path, rgb, retina_masks=True), overlap, 0.98)


def test_ultralytics_pose(infer, corpus, tmp_path):
    """The file is quantised, so runtimes differ by their rounding."""
    path, rgb = corpus / "models/yolo11n-pose-qdq.onnx", photograph(corpus, "astronaut", (640, 640))
    found, result = infer.only_object(path, source=picture(tmp_path, rgb)), predict(path, rgb)
    assert corners(found) == pytest.approx(result.boxes.xyxy[0].numpy(), abs=8)
    ours, theirs = np.array(found["keypoints"]), result.keypoints.data[0].numpy()
    seen = theirs[:, 2] > 0.9
    assert seen.sum() >= 5 and ours[seen, :2] == pytest.approx(theirs[seen, :2], abs=10)


def test_yunet(infer, corpus, tmp_path):
    cv2 = pytest.importorskip("cv2")
    path, rgb = corpus / "models/yunet-s-640.onnx", photograph(corpus, "astronaut", (640, 640))
    (face,) = cv2.FaceDetectorYN.create(str(path), "", (640, 640), 0.6, 0.3).detect(bgr(rgb))[1]
    found = infer.only_object(path, EXACT, source=picture(tmp_path, rgb))
    assert found["box"] == pytest.approx(face[:4], abs=0.1)
    assert np.array(found["keypoints"])[:, :2].ravel() == pytest.approx(face[4:14], abs=0.1)
    assert found["score"] == pytest.approx(face[14], abs=1e-3)


def page():
    image = Image.new("RGB", (960, 736), "ivory")
    lines = [
        ("Platform 9 closes at 21:45", 56, (40, 40), 0),
        ("Way out", 40, (40, 160), 0),
        ("Tickets, left luggage", 40, (460, 160), 0),
        ("Mind the gap", 64, (60, 280), 14),
        ("No bicycles on the escalator", 32, (440, 400), -9),
        (
            "The quick brown fox jumps over the lazy dog, and then it does so again",
            26,
            (30, 660),
            0,
        ),
    ]
    for text, size, place, angle in lines:
        font = ImageFont.load_default(size)
        stencil = Image.new("L", font.getbbox(text)[2:])
        ImageDraw.Draw(stencil).text((0, 0), text, 255, font)
        image.paste("navy", place, stencil.rotate(angle, Image.Resampling.BICUBIC, expand=True))
    return np.asarray(image)


@pytest.mark.parametrize("package", ["rapidocr", "rapidocr_onnxruntime"])
def test_paddle_ocr(infer, tmp_path, package):
    module = pytest.importorskip(package)
    models = Path(module.__file__).parent / "models"
    (detector,), (reader,) = models.glob("*_det_*.onnx"), models.glob("*_rec_*.onnx")
    expected = module.RapidOCR()(bgr(page()), use_cls=False)
    if package == "rapidocr":
        quads, texts = expected.boxes, list(expected.txts)
    else:
        quads, texts = [line[0] for line in expected[0]], [line[1] for line in expected[0]]

    source = f"{picture(tmp_path, page())} ! clikainfer model={detector}"
    (line,) = infer(reader, "regions=text", source=source)
    # Whether the older model sees a space depends on the padding, and so on a line's batch-mates.
    space = "" if package == "rapidocr" else " "
    ours = [found["text"].replace(space, "") for found in line["objects"]]
    assert ours == [text.replace(space, "") for text in texts]
    # The reference rounds the corners to whole pixels, twice.
    polygons = np.array([found["polygon"] for found in line["objects"]])
    assert polygons == pytest.approx(np.array(quads), abs=2.5)


def run_as_transformers(folder, rgb):
    transformers = pytest.importorskip("transformers")
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    pixels = processor(images=Image.fromarray(rgb), return_tensors="pt")["pixel_values"].numpy()
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    return processor, session.run(None, {"pixel_values": pixels})


def test_transformers_detr(infer, corpus, exports, tmp_path):
    folder = exports / "detr-resnet-50"
    rgb = photograph(corpus, "coffee")
    processor, (logits, boxes) = run_as_transformers(folder, rgb)
    outputs = as_outputs({"logits": logits, "pred_boxes": boxes})
    (found,) = processor.post_process_object_detection(outputs, 0.7, [rgb.shape[:2]])
    (line,) = infer(folder, source=picture(tmp_path, rgb))
    expected = found["boxes"].numpy().clip(0, [600, 400] * 2)
    pair_up(line["objects"], found["labels"], found["scores"], expected, box_of, 0.01, 1)


def test_transformers_classifier(infer, corpus, exports, tmp_path):
    rgb = photograph(corpus, "chelsea")
    _, ((logits,),) = run_as_transformers(exports / "vit-base", rgb)
    scores = np.exp(logits) / np.exp(logits).sum()
    (line,) = infer(exports / "vit-base", "top=3", source=picture(tmp_path, rgb))
    assert [entry["class"] for entry in line["classes"]] == list(np.argsort(-scores)[:3])
    assert line["classes"][0]["score"] == pytest.approx(scores.max(), abs=0.05)
    assert "cat" in line["classes"][0]["label"]


def test_transformers_embedding(infer, corpus, exports, tmp_path):
    rgb = photograph(corpus, "chelsea")
    _, (_, (expected,)) = run_as_transformers(exports / "dinov2-small", rgb)
    ours = np.array(infer(exports / "dinov2-small", source=picture(tmp_path, rgb))[0]["embedding"])
    assert ours @ expected / np.linalg.norm(ours) / np.linalg.norm(expected) > 0.99


PROCESSORS = {
    "ViTImageProcessor": {},
    "CLIPImageProcessor": {},
    "BitImageProcessor": {"size": {"shortest_edge": 256}},
    "DeiTImageProcessor": {},
    "ConvNextImageProcessor": {"size": {"shortest_edge": 224}},
    "MobileNetV2ImageProcessor": {},
    "MobileViTImageProcessor": {"size": {"shortest_edge": 288}},
    "SegformerImageProcessor": {},
    "RTDetrImageProcessor": {},
    "DetrImageProcessor": {"size": {"shortest_edge": 200, "longest_edge": 333}},
    "DPTImageProcessor": {
        "size": {"height": 266, "width": 266},
        "keep_aspect_ratio": True,
        "ensure_multiple_of": 14,
    },
}


@pytest.mark.parametrize("name", PROCESSORS)
def test_transformers_preprocessing(infer, tmp_path, name):
    """The picture is smooth, since Transformers' filters are not Clika's."""
    processor = getattr(pytest.importorskip("transformers"), name)(**PROCESSORS[name])
    processor.save_pretrained(tmp_path)
    identity_model(tmp_path, [1, 3, "height", "width"])
    x, y = np.meshgrid(np.arange(600), np.arange(400))
    rgb = (127 + 120 * np.sin(np.stack([x / 40, y / 30, (x + y) / 70], -1))).astype(np.uint8)
    expected = processor(images=Image.fromarray(rgb), return_tensors="pt")["pixel_values"].numpy()
    (ours,) = infer(tmp_path, "task=raw", source=picture(tmp_path, rgb))[0]["tensors"]
    assert ours["shape"] == list(expected.shape)
    assert np.abs(ours["data"] - expected.ravel()).mean() < 0.01 * np.ptp(expected)


def as_outputs(arrays):
    torch = pytest.importorskip("torch")
    return SimpleNamespace(
        **{name: torch.tensor(array, dtype=torch.float32) for name, array in arrays.items()}
    )


def test_transformers_rtdetr(infer, tmp_path):
    processor, random = (
        pytest.importorskip("transformers").RTDetrImageProcessor(),
        np.random.default_rng(0),
    )
    outputs = {
        "logits": random.normal(-3, 1, (1, 300, 80)),
        "pred_boxes": random.uniform(0.25, 0.5, (1, 300, 4)),
    }
    (found,) = processor.post_process_object_detection(as_outputs(outputs), 0.5, [(48, 64)])
    (line,) = infer(constant_model(tmp_path, outputs), "normalize=unit")
    pair_up(line["objects"], found["labels"], found["scores"], found["boxes"], box_of, 1e-3, 0.1)


def read_rendered(gst_launch, folder, rgb, rest):
    save = f"pngenc ! filesink location={folder}/out.png"
    gst_launch(f"{picture(folder, rgb)} ! clikainfer {rest} ! {save}").check_returncode()
    return np.asarray(Image.open(folder / "out.png"), float)


def test_transformers_semantic(gst_launch, tmp_path):
    processor = pytest.importorskip("transformers").SegformerImageProcessor()
    logits = np.sin(
        np.random.default_rng(0).normal(0, 0.15, (1, 5, 2, 32, 1)).cumsum(3) * [[[1]], [[3]]]
    )
    logits = logits[:, :, 0] + logits[:, :, 1].swapaxes(2, 3)
    (expected,) = processor.post_process_semantic_segmentation(
        as_outputs({"logits": logits}), [(128, 128)]
    )
    model, number = (
        constant_model(tmp_path, {"logits": logits}),
        1 + np.bincount(expected.ravel())[1:].argmax(),
    )
    rest = f"model={model} task=semantic normalize=unit classes={number} ! clikarender mode=mask"
    ours = read_rendered(gst_launch, tmp_path, np.zeros((128, 128, 3), np.uint8), rest)
    assert overlap(ours > 0, expected.numpy() == number) > 0.99


def test_ultralytics_maps(gst_launch, exports, tmp_path):
    rgb = pytest.importorskip("export_ultralytics").get_picture(256)
    path = exports / "ultralytics/v26-depth.onnx"
    depth = predict(path, rgb, imgsz=256).depth.data.numpy()
    ours = read_rendered(gst_launch, tmp_path, rgb, f"model={path} {EXACT} ! clikarender")
    assert ours == pytest.approx(255 * (depth - depth.min()) / np.ptp(depth), abs=1)

    rgb, path = rgb[:192], exports / "ultralytics/v26-sem.onnx"
    numbers = predict(path, rgb, imgsz=256).semantic_mask.data.numpy()
    ours = read_rendered(
        gst_launch, tmp_path, rgb, f"model={path} {EXACT} classes=1 ! clikarender mode=mask"
    )
    assert overlap(ours > 0, numbers == 1) > 0.999


def test_insightface_scrfd(infer, tmp_path):
    reference, random = pytest.importorskip("insightface.model_zoo.scrfd"), np.random.default_rng(0)
    kinds = [(1, 0, 0.505), (4, 1, 3), (10, -2, 2)]
    outputs = {
        f"{length}-{stride}": random.uniform(low, high, (2 * (256 // stride) ** 2, length))
        for length, low, high in kinds
        for stride in (8, 16, 32)
    }
    model, rgb = (
        constant_model(tmp_path, outputs, shape=[1, 3, 256, 256]),
        np.zeros((512, 512, 3), np.uint8),
    )
    boxes, landmarks = reference.SCRFD(str(model)).detect(rgb, input_size=(256, 256))
    (line,) = infer(model, source=picture(tmp_path, rgb))
    expected = boxes[:, :4].clip(0, 512)
    paired = pair_up(line["objects"], [0] * len(boxes), boxes[:, 4], expected, box_of, 1e-3, 0.1)
    assert np.array([found["keypoints"] for found in paired])[..., :2] == pytest.approx(
        landmarks, abs=0.1
    )


def test_insightface_alignment(infer, corpus, tmp_path):
    align = pytest.importorskip("insightface.utils.face_align")
    rgb = np.asarray(Image.fromarray(photograph(corpus, "astronaut")).rotate(20))
    source = f"{picture(tmp_path, rgb)} ! clikainfer model={corpus}/models/yunet-s-640.onnx"
    model = identity_model(tmp_path, [1, 112, 112, 3])
    face = infer.only_object(model, "family=sface", "task=raw", "regions=face", source=source)
    expected = align.norm_crop(rgb, np.array(face["keypoints"])[:, :2])
    assert np.abs(face["tensors"][0]["data"] - expected.ravel()).mean() < 0.5
