"""Regions, tiles, state, clips and side inputs."""

import os
import subprocess

import numpy as np
import pytest
from known_models import constant_model, corners, flat, frames, graph_model, identity_model, picture
from onnx import helper
from test_descriptions import table
from test_detections import resize

RAW = ["task=raw", "normalize=none"]
NOISE = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)


def finder(folder, rows, *settings, extra=()):
    """A first stage that finds `rows` in a frame of 160x120, as a part of a pipeline."""
    (folder / "first").mkdir()
    outputs = {"output0": np.array([[[*row, *extra] for row in rows]], float)}
    model = constant_model(folder / "first", outputs, shape=[1, 3, 120, 160])
    return " ".join(
        [f"clikainfer model={model} layout=list iou=1 normalize=unit labels=coco", *settings]
    )


def tensor_of(holder):
    (tensor,) = holder["tensors"]
    return np.reshape(tensor["data"], tensor["shape"])[0]


@pytest.mark.parametrize("batch", ["n", 1, 3])
def test_regions_are_crops_of_the_full_frame(infer, tmp_path, batch):
    """More regions than lanes, with those of another class between them."""
    boxes = [[3 + i, 5 + 2 * i, 40 + 5 * i, 60 + i] for i in range(20)] + [[7, 9, 8, 10]]
    rows = [[*box, 0.9 - i / 100, number] for i, box in enumerate(boxes) for number in (0, 2)]
    rows += [[150, -9, 170, 11, 0.5, 0], [200, 0, 220, 20, 0.5, 0], [5, 5, 5, 5, 0.5, 0]]
    source = f"{picture(tmp_path, NOISE)} ! {finder(tmp_path, rows)}"
    model = identity_model(tmp_path, [batch, 6, 8, 3])
    (line,) = infer(
        model, "task=raw", "regions=Person", "color=bgr", "normalize=symmetric", source=source
    )

    people = [found for found in line["objects"] if found["label"] == "person"]
    assert [corners(found) for found in people] == [*boxes, [150, 0, 160, 11]]
    assert sum("tensors" in found for found in line["objects"]) == len(people)
    for found in people:
        x1, y1, x2, y2 = map(int, corners(found))
        expected = resize(NOISE[y1:y2, x1:x2, ::-1].astype(float), 8, 6) / 127.5 - 1
        assert tensor_of(found) == pytest.approx(expected, abs=1e-3)


def test_margin(infer, tmp_path):
    source = f"{picture(tmp_path, NOISE)} ! {finder(tmp_path, [[40, 40, 48, 44, 0.9, 0]])}"
    model = identity_model(tmp_path, [1, 8, 16, 3])
    found = infer.only_object(model, *RAW, "regions=*", "margin=0.5", source=source)
    assert tensor_of(found) == pytest.approx(NOISE[38:46, 36:52], abs=0.01)
    (line,) = infer(model, *RAW, "margin=-0.25", source=picture(tmp_path, NOISE[:16, :32]))
    assert tensor_of(line) == pytest.approx(NOISE[4:12, 8:24], abs=0.01)


def test_turned_region_comes_upright(infer, tmp_path):
    settings = ["task=oriented", "columns=cx,cy,w,h,score,class"]
    first = finder(tmp_path, [[50, 60, 16, 8, 0.9, 0]], *settings, extra=[np.pi / 2])
    model = identity_model(tmp_path, [1, 8, 16, 3])
    found = infer.only_object(
        model, *RAW, "regions=person", source=f"{picture(tmp_path, NOISE)} ! {first}"
    )
    assert tensor_of(found) == pytest.approx(np.rot90(NOISE[52:68, 46:54]), abs=0.01)


def test_objects_in_a_region_are_its_children(infer, tmp_path):
    first = finder(tmp_path, [[0, 0, 9, 9, 0.9, 2], [40, 20, 120, 100, 0.8, 0]])
    model = constant_model(tmp_path, {"output0": table(1, 6, 0, [32, 0, 64, 64, 0.7, 0], {})})
    (line,) = infer(
        model,
        "layout=list",
        "normalize=unit",
        "labels=face",
        "regions=person",
        source=f"{flat(160, 120)} ! {first}",
    )
    face = line["objects"][2]
    assert (face["label"], face["parent"], corners(face)) == ("face", 1, [60, 20, 80, 60])


def test_misspelt_region_is_a_warning(gst_env, tmp_path):
    model = identity_model(tmp_path, [1, 3, 1, 1])
    second = f"clikainfer model={model} task=raw normalize=none regions=persn"
    pipeline = f"{flat()} ! {finder(tmp_path, [[0, 0, 9, 9, 1, 0]])} ! {second} ! fakesink"
    result = subprocess.run(
        ["gst-launch-1.0", *pipeline.split()],
        env=os.environ | gst_env,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "regions has 'persn'" in result.stdout + result.stderr


def test_no_region_is_no_run(infer, tmp_path):
    assert "tensors" not in infer(identity_model(tmp_path, [1, 3, 1, 1]), *RAW, "regions=face")[0]


@pytest.mark.parametrize(("refresh", "every"), [([], 10), (["refresh=0.3"], 3), (["refresh=0"], 1)])
def test_tracked_region_keeps_its_findings(infer, tmp_path, refresh, every):
    """Frame n has the value n, so a finding tells which frame it is from."""
    source = frames(tmp_path, [np.full((120, 160, 3), n) for n in range(25)])
    source += f" ! {finder(tmp_path, [[40, 20, 120, 100, 0.9, 0]])} ! clikatrack"
    lines = infer(
        identity_model(tmp_path, [1, 3, 1, 1]), *RAW, "regions=person", *refresh, source=source
    )
    seen = [round(tensor_of(line["objects"][0]).mean()) for line in lines]
    tracked = next(n for n, line in enumerate(lines) if "track" in line["objects"][0])
    assert seen[tracked:] == [n - (n - tracked) % every for n in range(tracked, 25)]


def bright_spot_finder(folder):
    """Gives the box around what is bright in a picture of 32x32."""
    nodes = [
        helper.make_node("Greater", ["images", "level"], ["is bright"]),
        helper.make_node("Cast", ["is bright"], ["bright"], to=1),
        helper.make_node("Mul", ["bright", "reaches"], ["bright reaches"]),
        helper.make_node("ReduceMax", ["bright reaches"], ["most"], axes=[2, 3], keepdims=0),
        helper.make_node("Mul", ["most", "signs"], ["signed"]),
        helper.make_node("Add", ["signed", "starts"], ["rows"]),
    ]
    x, y = np.meshgrid(np.arange(32), np.arange(32))
    constants = {
        "level": 0.9,
        "reaches": [32 - x, 32 - y, x + 1, y + 1, np.ones_like(x)],
        "signs": [-1, -1, 1, 1, 1],
        "starts": [32, 32, 0, 0, 0],
    }
    return graph_model(folder, nodes, {"images": [1, 1, 32, 32]}, {"rows": [1, 5]}, constants)


SPOTS = ["layout=list", "columns=x1,y1,x2,y2,score", "normalize=unit"]


@pytest.mark.parametrize("tiles", ["native", "9x5"])
def test_tiles_find_small_objects_once(infer, tmp_path, tiles):
    spots = [[2, 2, 3, 3], [27, 101, 29, 103], [101, 53, 102, 54], [230, 126, 232, 128]]
    pixels = np.zeros((135, 237, 3), np.uint8)
    for x1, y1, x2, y2 in spots:
        pixels[y1:y2, x1:x2] = 255
    model, source = bright_spot_finder(tmp_path), picture(tmp_path, pixels)
    assert infer(model, *SPOTS, source=source)[0]["objects"] == []
    (line,) = infer(model, *SPOTS, f"tiles={tiles}", source=source)
    assert np.array(sorted(map(corners, line["objects"]))) == pytest.approx(
        np.array(spots), abs=0.5
    )


@pytest.mark.parametrize("box", [[20, 20, 100, 90], [10, 51, 120, 52]], ids=["large", "thin"])
def test_tiles_leave_an_object_whole(infer, tmp_path, box):
    pixels = np.zeros((128, 128, 3), np.uint8)
    pixels[box[1] : box[3], box[0] : box[2]] = 255
    source = picture(tmp_path, pixels)
    found = infer.only_object(bright_spot_finder(tmp_path), *SPOTS, "tiles=native", source=source)
    assert corners(found) == pytest.approx(box, abs=2)


def test_tiles_do_not_halve_a_person(infer, corpus):
    """The model ends its boxes a few pixels short of the edge that cuts them."""
    source = f"filesrc location={corpus}/media/people.mp4 ! clikadecode"
    model = corpus / "models/yolo11n-dequant.onnx"
    lines = infer(
        model, "tiles=3x2", "classes=person", "threshold=0.5", "interval=5", source=source
    )
    for frame in (10, 25, 40, 85, 120):
        assert [found["box"][3] > 300 for found in lines[frame]["objects"]] == [True]


def summing_model(folder):
    nodes = [
        helper.make_node("Mul", ["images", "gain"], ["scaled"]),
        helper.make_node("Add", ["scaled", "total_in"], ["total_out"]),
        helper.make_node("Identity", ["total_out"], ["sum"]),
    ]
    shape = [1, 3, 1, 1]
    inputs = {"gain": [1], "images": shape, "total_in": ["a", "b", "c", "d"]}
    return graph_model(folder, nodes, inputs, {"total_out": shape, "sum": shape})


def test_state_and_side_input(infer, tmp_path):
    model = summing_model(tmp_path)
    assert "'gain'" in infer.refusal(model, *RAW)
    lines = infer(
        model,
        *RAW,
        "inputs=gain=2",
        source=frames(tmp_path, [np.full((4, 4, 3), n) for n in range(40)]),
    )
    assert [tensor_of(line).mean() for line in lines] == pytest.approx(
        2 * np.arange(40).cumsum(), abs=0.1
    )


def test_state_starts_afresh_with_each_stream(infer, tmp_path):
    one = flat().replace("num-buffers=1", "num-buffers=2")
    source = f"{one} ! c. {one} ! c. concat name=c"
    lines = infer(summing_model(tmp_path), *RAW, "inputs=gain=1", source=source)
    assert [round(tensor_of(line)[0, 0, 0]) for line in lines] == [200, 400, 200, 400]


@pytest.mark.parametrize(
    ("shape", "axes", "settings", "ends"),
    [
        ([1, 4, 3, 2, 5], (0, 3, 1, 2), [], [3, 7]),
        ([1, 3, 4, 2, 5], (3, 0, 1, 2), ["hop=3"], [3, 6, 9]),
        (["n", "t", 2, 5, 3], (0, 1, 2, 3), ["window=4", "hop=1"], list(range(3, 10))),
    ],
)
def test_clip(infer, tmp_path, shape, axes, settings, ends):
    video = NOISE[:20, :5].reshape(10, 2, 5, 3)
    lines = infer(identity_model(tmp_path, shape), *RAW, *settings, source=frames(tmp_path, video))
    assert [n for n, line in enumerate(lines) if not line.get("skipped")] == ends
    for end in ends:
        assert tensor_of(lines[end]) == pytest.approx(
            video[end - 3 : end + 1].transpose(axes), abs=0.01
        )


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (["size=frame"], [30, 50]),
        (["size=frame", "stride=8"], [32, 48]),
        (["size=frame", "short-side=60"], [60, 100]),
        (["size=frame", "short-side=60..90", "long-side=75"], [45, 75]),
        (["size=-1x12", "stride=4"], [12, 24]),
    ],
)
def test_size_follows_the_frame(infer, tmp_path, settings, expected):
    model = identity_model(tmp_path, [1, 1, "height", "width"])
    assert (
        infer(model, *RAW, *settings, source=flat(50, 30))[0]["tensors"][0]["shape"][2:] == expected
    )


def test_video_matting_needs_no_settings(infer, tmp_path):
    """As in the real model, the state starts as [1,1,1,1], and the ratio then sets its size."""
    nodes = [
        helper.make_node(
            "Concat", ["ones", "downsample_ratio", "downsample_ratio"], ["scales"], axis=0
        ),
        helper.make_node("Resize", ["src", "", "scales"], ["small"], mode="linear"),
        helper.make_node("ReduceMax", ["small"], ["bright"], axes=[1]),
        *(helper.make_node("Max", ["bright", f"r{n}i"], [f"r{n}o"]) for n in "1234"),
        helper.make_node("Identity", ["src"], ["fgr"]),
        helper.make_node("Identity", ["r4o"], ["pha"]),
    ]
    inputs = {
        "src": ["n", 3, "h", "w"],
        **{f"r{n}i": list("nchw") for n in "1234"},
        "downsample_ratio": [1],
    }
    outputs = {name: list("nchw") for name in ["fgr", "pha", "r1o", "r2o", "r3o", "r4o"]}
    video = np.zeros((4, 36, 64, 3))
    for n in range(4):
        video[n, :, 16 * n : 16 * n + 16] = 255
    lines = infer(
        graph_model(tmp_path, nodes, inputs, outputs, {"ones": [1, 1]}),
        source=frames(tmp_path, video),
    )
    assert [line["classes"][0]["score"] for line in lines] == pytest.approx(
        [0.25, 0.5, 0.75, 1], abs=0.01
    )


def test_detector_that_asks_for_the_frames_size(infer, tmp_path):
    nodes = [
        helper.make_node("Concat", ["orig_target_sizes"] * 2, ["sizes"], axis=1),
        helper.make_node("Mul", ["fractions", "sizes"], ["boxes"]),
        helper.make_node("Identity", ["number"], ["labels"]),
        helper.make_node("Identity", ["score"], ["scores"]),
    ]
    inputs = {"images": ["n", 3, 32, 32], "orig_target_sizes": ["n", 2]}
    outputs = {"labels": ["n", 1], "boxes": ["n", 1, 4], "scores": ["n", 1]}
    constants = {"fractions": [[[0.25, 0, 0.5, 0.5]]], "number": [[2]], "score": [[0.9]]}
    model = graph_model(tmp_path, nodes, inputs, outputs, constants)
    assert "DEIMv2" in infer.refusal(model)
    found = infer.only_object(model, "normalize=unit")
    assert (found["label"], corners(found)) == ("car", [16, 0, 32, 24])
