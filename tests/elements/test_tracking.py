"""clikatrack, snapshots and blurring in pipelines, with a model that finds a white square."""

import shlex

import numpy as np
import pytest
from known_models import constant_model, first_error, read_lines, save
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

SIDE, BOX = 128, 24


@pytest.fixture
def finder(tmp_path):
    """A clikainfer that puts a "face" of BOX pixels around the brightest part of the frame."""
    y, x = np.mgrid[:SIDE, :SIDE].reshape(2, -1) + 0.5
    constants = {
        "bright": np.float32(0.9),
        "flat": np.array([1, 1, -1]),
        "moments": np.stack([x, y, x, y, 0 * x, 0 * x], 1).astype(np.float32),
        "rest": np.array([-BOX / 2, -BOX / 2, BOX / 2, BOX / 2, 0.9, 0], np.float32),
    }
    steps = [
        helper.make_node("ReduceMin", ["images"], ["gray"], axes=[1]),
        helper.make_node("Greater", ["gray", "bright"], ["is_white"]),
        helper.make_node("Cast", ["is_white"], ["white"], to=TensorProto.FLOAT),
        helper.make_node("Reshape", ["white", "flat"], ["row"]),
        helper.make_node("MatMul", ["row", "moments"], ["sums"]),
        helper.make_node("ReduceSum", ["row"], ["count"]),
        helper.make_node("Div", ["sums", "count"], ["centre"]),
        helper.make_node("Add", ["centre", "rest"], ["boxes"]),
    ]
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in [("images", [1, 3, SIDE, SIDE]), ("boxes", [1, 1, 6])]
    ]
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    model = save(tmp_path, helper.make_graph(steps, "finder", *ports, weights), {})
    (tmp_path / "names.txt").write_text("face\n")
    return f"clikainfer model={model} family=yolov10 labels={tmp_path}/names.txt precision=exact"


def make_frames(count=40):
    """Noise, through which the square falls 2 pixels a frame."""
    frames = np.random.default_rng(0).integers(0, 200, (count, SIDE, SIDE, 3), np.uint8)
    for n, frame in enumerate(frames):
        frame[20 + 2 * n : 28 + 2 * n, 60:68] = 255
    return frames


@pytest.fixture
def play(gst_launch, tmp_path):
    def play_frames(rest, frames=None, env=None):
        (make_frames() if frames is None else frames).tofile(tmp_path / "in.rgb")
        return gst_launch(
            f"filesrc location={tmp_path}/in.rgb "
            f"! rawvideoparse format=rgb width={SIDE} height={SIDE} framerate=25/1 ! {rest}",
            env,
        )

    return play_frames


def test_skipped_frames_get_predicted_boxes(play, finder):
    lines = read_lines(play(f"{finder} interval=5 ! clikatrack ! clikasink"))
    assert len(lines) == 40
    for n, line in enumerate(lines):
        (found,) = line["objects"]
        assert line.get("skipped", False) == found.get("predicted", False) == (n % 5 > 0)
        assert found["track"] == 1
        assert n < 10 or found["box"] == pytest.approx([52, 12 + 2 * n, BOX, BOX], abs=1)


def test_events_have_counts_and_snapshots(play, finder, tmp_path):
    fences = shlex.join(['lines=do"or:0.2,0.5,0.8,0.5', "zones=top:0,0,1,0,1,0.3,0,0.3"])
    sink = f"clikasink emit=events stream=../a snapshots={tmp_path}/shots/new"
    lines = read_lines(play(f"{finder} ! clikatrack {fences} ! {sink}"))
    events = [event for line in lines for event in line["events"]]
    shots = [event.pop("snapshot") for event in events]
    assert events == [
        {"type": "enter", "name": "top", "track": 1, "label": "face"},
        {"type": "leave", "name": "top", "track": 1, "label": "face", "dwell": 0.28},
        {"type": "cross", "name": 'do"or', "direction": "in", "track": 1, "label": "face"},
    ]
    assert lines[-1]["counts"] == {
        'do"or': {"in": 1, "out": 0},
        "top": {"in": 1, "out": 1, "occupancy": 0},
    }
    assert sorted(shots) == sorted(map(str, (tmp_path / "shots/new").iterdir()))
    shot = np.array(Image.open(shots[-1]).convert("L"))
    assert shot[22 + 2 * lines[-1]["frame"] :, 62:66][:4].min() > 220


@pytest.mark.parametrize(
    "rest, cause",
    [
        ("clikatrack lines=door:10,20,30,40 ! clikasink", "'10' is not a fraction"),
        ("clikasink snapshots=/dev/null/shots", "Snapshots cannot be saved in /dev/null/shots"),
    ],
)
def test_bad_properties_are_named(play, finder, rest, cause):
    assert cause in first_error(play(f"{finder} ! {rest}"))


def test_a_misspelt_class_is_reported(play, finder):
    result = play(
        f"{finder} ! clikatrack classes=fase ! fakesink", make_frames(2), {"GST_DEBUG": "2"}
    )
    assert result.returncode == 0
    assert "'fase'" in result.stderr


@pytest.fixture
def find_blurred(play, tmp_path):
    """For each frame, which pixels of a pipeline's output are smooth and no longer noise."""

    def find(rest, form="RGB", frames=None):
        result = play(
            f"videoconvert ! video/x-raw,format={form} ! {rest} "
            f"! videoconvert ! video/x-raw,format=RGB ! filesink location={tmp_path}/out.rgb",
            frames,
        )
        assert result.returncode == 0, result.stderr
        green = np.fromfile(tmp_path / "out.rgb", np.uint8).reshape(-1, SIDE, SIDE, 3)[..., 1]
        padded = np.pad(green.astype(int), [(0, 0), (2, 2), (2, 2)], "edge")
        bends = abs(np.diff(padded, 2, 1))[:, :, 1:-1] + abs(np.diff(padded, 2, 2))[:, 1:-1]
        return np.lib.stride_tricks.sliding_window_view(bends, (3, 3), (1, 2)).max((3, 4)) < 40

    return find


def assert_only_the_face_is_blurred(blurred):
    for n, frame in enumerate(blurred):
        assert frame[16 + 2 * n : 34 + 2 * n, 52:76].all(), f"frame {n}"
        assert frame.mean() < 0.15


@pytest.mark.parametrize("form", ["RGB", "BGRx", "NV12", "I420", "YUY2", "P010_10LE"])
def test_a_label_is_blurred(find_blurred, finder, form):
    assert_only_the_face_is_blurred(
        find_blurred(f"{finder} ! clikaoverlay blur=Face show=none", form)
    )


def test_predictions_are_blurred_for_classes_without_ids_too(find_blurred, finder):
    rest = f"{finder} interval=3 ! clikatrack classes=1 ! clikaoverlay blur=face show=none"
    assert_only_the_face_is_blurred(find_blurred(rest))


def test_blurring_fails_closed(find_blurred, finder):
    overlay = "clikaoverlay show=none blur="
    skipping = find_blurred(f"{finder} interval=2 ! {overlay}face")
    assert [frame.all() for frame in skipping] == [False, True] * 20
    assert find_blurred(f"{overlay}face").all()
    assert find_blurred(f"{overlay}background").all()
    assert find_blurred(f"{finder} ! {overlay}face,fase").all()
    # With no square, the model divides by zero.
    assert find_blurred(f"{finder} ! {overlay}face", frames=make_frames(2) // 2).all()


def test_the_background_is_blurred(find_blurred, finder):
    for n, frame in enumerate(find_blurred(f"{finder} ! clikaoverlay blur=background show=none")):
        face = np.s_[11 + 2 * n : 37 + 2 * n, 51:77]
        assert frame[face].mean() < 0.15
        assert frame[:, :48].mean() > 0.9


def test_a_label_that_classes_leaves_out_fails_closed(find_blurred, finder, tmp_path):
    (tmp_path / "names.txt").write_text("face\ncat\n")
    overlay = "clikaoverlay show=none blur=face"
    assert find_blurred(f"{finder} classes=cat ! {overlay}").all()
    assert_only_the_face_is_blurred(find_blurred(f"{finder} classes=face ! {overlay}"))


@pytest.fixture
def detector(tmp_path):
    """Makes a clikainfer that finds its label in the top left quarter, with the given score."""

    def make(label, score=0.9):
        folder = tmp_path / label
        folder.mkdir()
        (folder / "names.txt").write_text(label)
        model = constant_model(folder, {"y": np.array([[[0, 0, 64, 64, score, 0]]])})
        return f"clikainfer model={model} family=yolov10 labels={folder}/names.txt"

    return make


def test_regions_that_nobody_looked_for_fail_closed(find_blurred, detector):
    people, cars, faces = detector("person"), detector("car"), detector("face")
    overlay = "clikaoverlay show=none blur=face"
    assert find_blurred(f"{people} ! {faces} regions=persn ! {overlay}").all()
    blurred = find_blurred(f"{people} interval=2 ! {cars} ! {faces} regions=person,car ! {overlay}")
    assert [frame.all() for frame in blurred] == [False, True] * 20


def test_an_empty_scene_stays_sharp_between_runs(find_blurred, detector):
    stages = f"{detector('person', 0)} interval=2 ! clikatrack ! {detector('face')} regions=person"
    assert find_blurred(f"{stages} ! clikaoverlay show=none blur=face").mean((1, 2)).max() < 0.15


def make_jerk():
    """The square rests, and then jumps by half of its box."""
    frames = np.random.default_rng(0).integers(0, 200, (16, SIDE, SIDE, 3), np.uint8)
    frames[:-1, 60:68, 60:68] = frames[-1, 60:68, 72:80] = 255
    return frames


@pytest.mark.parametrize("between", ["", "! videoscale ! video/x-raw,width=256,height=256"])
def test_blurring_keeps_up_with_a_sudden_move(find_blurred, finder, between):
    back = f"videoscale ! video/x-raw,width={SIDE},height={SIDE}"
    rest = f"{finder} ! clikatrack {between} ! clikaoverlay blur=face show=none ! {back}"
    last = find_blurred(rest, frames=make_jerk())[-1]
    assert last[54:74, 66:88].all()
    assert last.mean() < 0.5


def test_a_second_detector_keeps_up_with_a_sudden_move(play, finder, detector):
    rest = f"{finder} ! clikatrack ! {detector('eye')} regions=face ! clikasink"
    face, eye = read_lines(play(rest, make_jerk()))[-1]["objects"]
    assert face["track"] == 1 and face["box"][0] < 61
    assert eye["box"] == [64, 52, 12, 12]


@pytest.mark.parametrize("ratio", [1, 2])
def test_a_snapshot_shows_a_cropped_frame(play, finder, tmp_path, ratio):
    result = play(
        f"capssetter caps=video/x-raw,pixel-aspect-ratio={ratio}/1 ! {finder} "
        "! videocrop left=40 top=10 right=8 ! clikatrack zones=all:0,0,1,0,1,1,0,1 "
        f"! clikasink snapshots={tmp_path}/shots",
        make_frames(1),
    )
    assert result.stderr == ""
    shot = np.array(Image.open(read_lines(result)[0]["events"][0]["snapshot"]).convert("L"))
    assert shot.shape == (118, 80 * ratio)
    assert shot[11:17, 21 * ratio : 27 * ratio].min() > 220
