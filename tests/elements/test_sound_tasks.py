"""What is made of a sound model's outputs: segments, classes, embeddings, sound and text."""

import json
import re
import shutil

import numpy as np
import pytest
from known_models import first_error, read_lines
from sound_models import (
    RATE,
    identity,
    level_detector,
    make_model,
    noise,
    scores,
    segments,
    source,
    speller,
    steps,
    tensors,
)

SPEECH = steps((0.5, 0), (1, 0.9), (0.05, 0), (0.45, 0.9), (1, 0), (0.05, 0.9), (0.95, 0), (1, 0.9))


@pytest.mark.parametrize(
    "settings, expected",
    [
        ([], [[0.5, 2], [4, 5]]),
        (["min-gap=0.05"], [[0.5, 1.5], [1.55, 2], [4, 5]]),
        (["min-duration=0"], [[0.5, 2], [3, 3.05], [4, 5]]),
        (["min-gap=1.5"], [[0.5, 5]]),
        (["threshold=0.95"], []),
    ],
)
def test_segments(infer, tmp_path, settings, expected):
    lines = infer(level_detector(tmp_path), *settings, source=source(tmp_path, SPEECH))
    assert segments(lines, "speech") == expected
    assert len(scores(lines)) == 500


def test_hysteresis(infer, tmp_path):
    sound = source(tmp_path, steps((1, 0.4), (1, 0.6), (1, 0.4), (1, 0.3), (1, 0.4)))
    assert segments(infer(level_detector(tmp_path), source=sound)) == [[1, 3]]
    assert segments(infer(level_detector(tmp_path), "hysteresis=0", source=sound)) == [[1, 2]]


def test_last_segment_ends_with_the_sound(infer, tmp_path):
    lines = infer(level_detector(tmp_path), source=source(tmp_path, steps((0.2, 0), (0.303, 1))))
    assert segments(lines) == [[0.2, 0.503]]


@pytest.mark.parametrize("emit, count", [("results", 252), ("events", 2)])
def test_emit(gst_launch, tmp_path, emit, count):
    infer = f"clikainfer model={level_detector(tmp_path)}"
    lines = read_lines(gst_launch(f"{source(tmp_path, SPEECH)} ! {infer} ! clikasink emit={emit}"))
    assert len(lines) == count and len(segments(lines)) == 2


@pytest.mark.parametrize("rate", [8000, 44100, 48000])
@pytest.mark.parametrize("channels, form", [(1, np.int16), (2, np.float32), (6, np.int16)])
def test_any_rate_and_format(infer, tmp_path, rate, channels, form):
    samples = np.repeat(steps((1, 0), (1, 0.9), (1, 0), rate=rate)[:, None], channels, 1)
    samples = (samples * (32767 if form == np.int16 else 1)).astype(form)
    lines = infer(level_detector(tmp_path), source=source(tmp_path, samples, rate))
    np.testing.assert_allclose(segments(lines), [[1, 2]], atol=0.011)
    assert lines[-1]["pts"] + lines[-1]["duration"] == pytest.approx(3, abs=1e-3)


def test_microphone_array_is_averaged(infer, tmp_path):
    samples = noise(160, channels=[12])
    sound = source(tmp_path, samples)
    lines = infer(identity(tmp_path, [1, 160]), "task=raw", f"rate={RATE}", source=sound)
    np.testing.assert_allclose(tensors(lines)[0][0], samples.mean(1), atol=1e-5)


def test_reset_after_silence(infer, tmp_path):
    """The model goes deaf as its state grows."""
    model = make_model(
        tmp_path,
        [("ReduceMax", "x", "level"), ("Sub", "level age", "y"), ("Add", "age step", "new_age")],
        {"x": [1, 160], "age": [1, 1]},
        {"y": [1, 1], "new_age": [1, 1]},
        {"step": np.float32(0.001)},
    )
    sound = source(tmp_path, steps((0.5, 1), (9, 0), (0.5, 1)))
    settings = ["task=vad", f"rate={RATE}", "scores=probabilities"]
    assert segments(infer(model, *settings, source=sound)) == [[0, 0.5]]
    assert segments(infer(model, *settings, "reset-after=2", source=sound)) == [[0, 0.5], [9.5, 10]]


def test_nan_does_not_stay_in_the_state(infer, tmp_path):
    model = make_model(
        tmp_path,
        [("ReduceMean", "x", "level"), ("Mul", "h zero", "old"), ("Add", "level old", "y")]
        + [("Identity", "y", "hn")],
        {"x": [1, 160], "h": [1, 1]},
        {"y": [1, 1], "hn": [1, 1]},
        {"zero": np.float32(0)},
    )
    sound = source(tmp_path, steps((0.01, np.nan), (0.99, 0), (1, 1)))
    lines = infer(model, "task=vad", f"rate={RATE}", "scores=probabilities", source=sound)
    assert segments(lines) == [[1, 2]] and lines[0]["classes"] == []


@pytest.mark.parametrize("shape", [[1, "frames", 2], [1, 2, "frames"]])
@pytest.mark.parametrize("window, hop", [(16000, 16000), (8000, 3200), (1600, 1440)])
def test_events_frame_by_frame(infer, tmp_path, shape, window, hop):
    """One class is the level and the other its negative, for each 10 ms."""
    model = make_model(
        tmp_path,
        [
            ("AveragePool", "x", "level", {"kernel_shape": [160], "strides": [160]}),
            ("Mul", "level signs", "both"),
            ("Transpose", "both", "y", {"perm": [0, 1, 2] if shape[1] == 2 else [0, 2, 1]}),
        ],
        {"x": [1, 1, "samples"]},
        {"y": shape},
        {"signs": np.array([[1], [-1]], np.float32)},
    )
    (tmp_path / "labels.txt").write_text("up\ndown\n")
    sound = source(tmp_path, steps((0.7, 0), (0.6, 1), (0.9, -1), (0.37, 1)))
    settings = [f"window={window}", f"hop={hop}", f"labels={tmp_path}/labels.txt"]
    lines = infer(
        model, "task=sound", f"rate={RATE}", "scores=probabilities", *settings, source=sound
    )

    assert segments(lines, "up") == [[0.7, 1.3], [2.2, 2.57]]
    assert segments(lines, "down") == [[1.3, 2.2]]
    frames = [line["pts"] for line in lines if "classes" in line]
    np.testing.assert_allclose(frames, np.arange(257) / 100, atol=1e-6)


def keyword_spotter(folder):
    """The logits of three words follow the mean level."""
    return make_model(
        folder,
        [("ReduceMean", "x", "level"), ("MatMul", "level weights", "y")],
        {"x": [1, 1600]},
        {"y": [1, 3]},
        {"weights": np.array([[0, 8, -8]], np.float32)},
    )


def test_keywords(infer, tmp_path):
    sound = source(tmp_path, steps((0.2, 0), (0.2, 1), (0.2, 0), (0.2, -1)))
    lines = infer(
        keyword_spotter(tmp_path), "task=sound", f"rate={RATE}", "classes=1", source=sound
    )
    assert [[c["label"] for c in line["classes"]] for line in lines[1:4]] == [[], ["1"], ["1"]]
    assert segments(lines) == [[0.2, 0.4]]


def test_hub_classifier(infer, tmp_path):
    keyword_spotter(tmp_path)
    config = {
        "architectures": ["HubertForSequenceClassification"],
        "id2label": dict(enumerate("abc")),
    }
    extractor = {"sampling_rate": 8000, "feature_size": 1, "do_normalize": False}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(extractor))
    sound = source(tmp_path, steps((0.2, 0.25), rate=8000), 8000)

    (line,) = infer(tmp_path, "task=classify", source=sound)
    assert [c["label"] for c in line["classes"]] == ["b", "a", "c"]
    expected = np.exp([2, 0, -2]) / np.exp([2, 0, -2]).sum()
    np.testing.assert_allclose([c["score"] for c in line["classes"]], expected, atol=1e-3)
    assert segments(infer(tmp_path, source=sound), "b") == [[0, 0.2]]


def test_an_embedding_for_each_segment(infer, tmp_path):
    """The model gives the lowest sample and the sum, so padding would show."""
    model = make_model(
        tmp_path,
        [("ReduceMin", "x", "a"), ("ReduceSum", "x", "b"), ("Concat", "a b", "y", {"axis": 1})],
        {"x": [1, "samples"]},
        {"y": [1, 2]},
    )
    sound = source(tmp_path, steps((1, 0), (2, 0.75), (0.2, 0), (0.6, 1), (50, 0), (1, 0.5)))
    sound += f" ! clikainfer model={level_detector(tmp_path)}"
    lines = infer(model, "task=embed", f"rate={RATE}", "regions=speech", source=sound)
    assert [[n["pts"], n["duration"], *n["embedding"]] for n in lines if "embedding" in n] == [
        [1, 2, 0.75, 24000],
        [3.2, 0.6, 1, 9600],
        [53.8, 1, 0.5, 8000],
    ]


def test_regions_without_a_detector_warn(gst_launch, tmp_path):
    infer = f"clikainfer model={level_detector(tmp_path)} regions=speech"
    result = gst_launch(f"{source(tmp_path, SPEECH)} ! {infer} ! clikasink", {"GST_DEBUG": "2"})
    assert read_lines(result) == [] and "voice activity detector" in result.stderr


@pytest.mark.parametrize("regions, warns", [("speach", True), ("speech,cough", False)])
def test_a_misspelt_region_warns(gst_launch, tmp_path, regions, warns):
    (tmp_path / "names.txt").write_text("cough")
    infer = f"clikainfer model={level_detector(tmp_path)}"
    models = f"{infer} ! {infer} labels={tmp_path}/names.txt ! {infer} regions={regions}"
    result = gst_launch(f"{source(tmp_path, SPEECH)} ! {models} ! clikasink", {"GST_DEBUG": "2"})
    assert read_lines(result)
    assert re.findall("regions has '(.*)'", result.stderr) == [regions] * warns


def test_two_models_of_different_rates_name_the_cure(infer, tmp_path):
    model = level_detector(tmp_path)
    sound = f"{source(tmp_path, SPEECH)} ! clikainfer model={model} rate=8000"
    error = infer.refusal(model, source=sound)
    assert "at 16000 Hz" in error and "Put clikaaudio before it" in error
    assert len(segments(infer(model, source=f"{sound} ! clikaaudio"))) == 4


def render(gst_launch, folder, model, samples, *settings):
    result = gst_launch(
        f"{source(folder, samples)} ! clikainfer model={model} task=enhance rate={RATE} "
        f"{' '.join(settings)} ! clikarender ! filesink location={folder}/out.raw"
    )
    assert result.returncode == 0, result.stderr
    return np.fromfile(folder / "out.raw", np.float32).reshape(-1, *samples.shape[1:])


@pytest.mark.parametrize("count", [1, 256, 5003])
@pytest.mark.parametrize(
    "shape, settings",
    [
        ([1, 257, 1, 2], "features=stft hop=256"),
        ([1, 257, 5, 2], "features=stft hop=128 taper=hann scale=32768"),
        ([1, 2, "frames", 161], "features=stft hop=160 taper=vorbis"),
        ([1, 480], ""),
        ([1, 1, 480], "hop=360"),
        ([1, 2, 480], "hop=240"),
    ],
)
def test_unchanged_sound_comes_out_as_it_went_in(gst_launch, tmp_path, shape, settings, count):
    samples = noise(count, channels=[2] if shape == [1, 2, 480] else [])
    ours = render(gst_launch, tmp_path, identity(tmp_path, shape), samples, settings)
    assert ours.shape == samples.shape
    np.testing.assert_allclose(ours, samples, atol=1e-5)


def test_mask(gst_launch, tmp_path):
    shape = [1, 1, 257]
    low_pass = (np.arange(257) < 100).astype(np.float32).reshape(shape)
    model = make_model(
        tmp_path, [("Identity", "mask", "y")], {"x": shape}, {"y": shape}, {"mask": low_pass}
    )
    low, high = (0.4 * np.sin(2 * np.pi * f * np.arange(8000) / RATE) for f in (500, 6000))
    ours = render(
        gst_launch, tmp_path, model, (low + high).astype(np.float32), "features=stft hop=256"
    )
    np.testing.assert_allclose(ours[512:-512], low[512:-512], atol=1e-3)


def test_delay_is_taken_out(gst_launch, tmp_path):
    """The model gives the hop before the one that it is given."""
    shape = [1, 160]
    nodes = [("Identity", "h", "y"), ("Identity", "x", "hn")]
    model = make_model(tmp_path, nodes, {"x": shape, "h": shape}, {"y": shape, "hn": shape})
    np.testing.assert_array_equal(
        render(gst_launch, tmp_path, model, noise(999), "delay=160"), noise(999)
    )


def test_nothing_to_render(gst_launch, tmp_path):
    infer = f"clikainfer model={level_detector(tmp_path)}"
    result = gst_launch(f"{source(tmp_path, SPEECH)} ! {infer} ! clikarender ! fakesink")
    assert "nothing to render" in first_error(result)


WORDS = steps((1, 0), (0.3, 0.6), (0.3, 0.7), (2.4, 0), (0.3, 0.8), (0.2, 0.9), (0.3, 0.6))


def transcription(folder):
    return (
        f"{source(folder, WORDS)} ! clikainfer model={level_detector(folder)} "
        f"! clikainfer model={speller(folder)} regions=speech"
    )


def test_text_of_segments(gst_launch, tmp_path):
    lines = read_lines(gst_launch(f"{transcription(tmp_path)} ! clikasink emit=events"))
    said = [line for line in lines if "text" in line]
    assert [line["text"] for line in said] == ["A<", "C A"]
    spans = [[line["pts"], line["pts"] + line["duration"]] for line in said]
    np.testing.assert_allclose(spans, segments(lines), atol=0.25)


@pytest.mark.parametrize("between", ["identity", "audioresample ! audio/x-raw,rate=48000"])
def test_last_results_arrive_once_at_any_rate(gst_launch, tmp_path, between):
    def run(rest):
        return gst_launch(f"{transcription(tmp_path)} ! {between} ! {rest}")

    lines = read_lines(run("clikasink emit=events"))
    assert [line["text"] for line in lines if "text" in line] == ["A<", "C A"]
    assert segments(lines) == [[1, 1.6], [4, 4.8]]
    shutil.rmtree(tmp_path / "speller")
    assert run("clikarender ! srtenc ! fdsink").stdout.count("C A") == 1


@pytest.mark.parametrize(("first", "phrases"), [(0.5, 1), (2, 2)])
def test_a_short_utterance_is_heard_with_the_next(infer, tmp_path, first, phrases):
    """The speller hears the level 0.33 as a letter, and the detector as a pause."""
    sound = source(tmp_path, steps((1, 0), (first, 0.7), (1, 0.33), (0.5, 0.8), (2, 0)))
    sound += f" ! clikainfer model={level_detector(tmp_path)}"
    lines = infer(speller(tmp_path), "regions=speech", source=sound)
    assert len([line for line in lines if "text" in line]) == phrases


@pytest.mark.parametrize("timing", ["auto", "wait"])
def test_subtitles(gst_launch, tmp_path, timing):
    result = gst_launch(
        f"{transcription(tmp_path)} ! clikarender timing={timing} ! srtenc ! fdsink"
    )
    cues = re.findall(r"00:00:(\d\d,\d+) --> .*\n(.*)", result.stdout)
    assert [text for _, text in cues] == ["A<", "C A"]
    np.testing.assert_allclose([float(t.replace(",", ".")) for t, _ in cues], [1, 4], atol=0.11)


@pytest.mark.parametrize("timing, first", [("auto", 3.35), ("wait", 1)])
def test_captions_on_a_picture(gst_launch, tmp_path, timing, first):
    result = gst_launch(
        "videotestsrc pattern=black num-buffers=50 ! video/x-raw,format=GRAY8,width=160,height=120,"
        f"framerate=10/1 ! textoverlay name=captions ! filesink location={tmp_path}/frames.raw "
        f"{transcription(tmp_path)} ! clikarender timing={timing} ! captions."
    )
    assert result.returncode == 0, result.stderr
    lit = np.fromfile(tmp_path / "frames.raw", np.uint8).reshape(50, -1).max(1) > 100
    assert np.argmax(lit) / 10 == pytest.approx(first, abs=0.2)


def test_live_picture_with_sound_and_captions(gst_launch, tmp_path):
    """The sound is a level of 0.6 for a second, and then below zero."""
    result = gst_launch(
        "videotestsrc is-live=true pattern=black num-buffers=30 "
        "! video/x-raw,format=GRAY8,width=160,height=120,framerate=10/1 ! queue "
        f"! textoverlay name=captions ! filesink location={tmp_path}/frames.raw "
        "audiotestsrc is-live=true wave=square freq=0.5 volume=0.6 samplesperbuffer=320 "
        f"num-buffers=95 ! clikaaudio ! clikainfer model={identity(tmp_path, [1, 320])} "
        f"task=enhance rate={RATE} ! clikarender "
        f"! tee name=t ! queue ! filesink location={tmp_path}/sound.raw "
        f"t. ! queue ! clikainfer model={level_detector(tmp_path)} "
        f"! clikainfer model={speller(tmp_path)} regions=speech ! clikarender ! captions."
    )
    assert result.returncode == 0, result.stderr
    lit = np.fromfile(tmp_path / "frames.raw", np.uint8).reshape(30, -1).max(1) > 100
    assert lit.any() and not lit[:10].any()
    assert len(np.fromfile(tmp_path / "sound.raw", np.float32)) == 95 * 320


def test_subtitles_beside_the_picture_of_one_file(gst_launch, tmp_path):
    """The picture's queue is shorter than a sentence, and the last one ends with the file."""
    film, subtitled = tmp_path / "film.mkv", tmp_path / "subtitled.mkv"
    made = gst_launch(
        "videotestsrc num-buffers=48 ! video/x-raw,width=64,height=48,framerate=10/1 ! jpegenc "
        f"! matroskamux name=m ! filesink location={film} {source(tmp_path, WORDS)} ! queue ! m."
    )
    assert made.returncode == 0, made.stderr
    result = gst_launch(
        f"filesrc location={film} ! matroskademux name=d d.video_0 ! queue ! matroskamux name=m "
        f"! filesink location={subtitled} d.audio_0 ! queue ! clikaaudio "
        f"! clikainfer model={level_detector(tmp_path)} "
        f"! clikainfer model={speller(tmp_path)} regions=speech ! clikarender ! m.subtitle_0"
    )
    assert result.returncode == 0, result.stderr
    assert b"A<" in subtitled.read_bytes() and b"C A" in subtitled.read_bytes()


@pytest.mark.parametrize("end", ["", "! clikarender"])
def test_a_link_picks_a_muxers_pad_for_sound(gst_launch, tmp_path, end):
    infer = f"clikainfer model={identity(tmp_path, [1, 160])} task=enhance rate={RATE} {end}"
    sink = f"matroskamux ! filesink location={tmp_path}/out.mka"
    result = gst_launch(f"{source(tmp_path, noise(999))} ! {infer} ! {sink}")
    assert result.returncode == 0, result.stderr
    assert noise(999)[:160].tobytes() in (tmp_path / "out.mka").read_bytes()


def test_no_word_is_lost_or_doubled_between_spans(infer, tmp_path):
    words = ["".join(np.random.default_rng(i).permutation(list("A<C"))) for i in range(100)]
    levels = {"A": 0.6, "<": 0.7, "C": 0.8, " ": 0.9}
    sound = [pair for c in " ".join(words) for pair in [(0.14, levels[c]), (0.04, 0)]]
    lines = infer(speller(tmp_path), source=source(tmp_path, steps(*sound), piece=4097))

    assert " ".join(line["text"] for line in lines).split() == words
    times = [time for line in lines for time in (line["pts"], line["pts"] + line["duration"])]
    assert np.all(np.diff(times) > -1e-5) and times[-1] > 70
