"""What a model of sound is given: windows, features, state and side inputs."""

import os
import struct

import kaldi_native_fbank
import numpy as np
import onnx
import pytest
from onnx import TensorProto
from sound_models import RATE, identity, make_model, noise, source, tensors, whisper_log_mel

RAW = ["task=raw", f"rate={RATE}"]


def chirp(count):
    """Loud and quiet parts at all frequencies."""
    time = np.arange(count) / RATE
    sweep = np.sin(2 * np.pi * 3000 * time**2) * np.abs(np.sin(5 * time))
    return (0.5 * sweep + 0.01 * noise(count)).astype(np.float32)


@pytest.mark.parametrize("piece", [1, 160, 4097])
@pytest.mark.parametrize("window, hop", [(576, 512), (400, 160), (64, 64), (50, 170)])
def test_windows(infer, tmp_path, window, hop, piece):
    samples = noise(5003)
    model = identity(tmp_path, [1, window])
    lines = infer(model, *RAW, f"hop={hop}", source=source(tmp_path, samples, piece=piece))

    starts = range(0, len(samples) - max(window - hop, 0), hop)
    padded = np.pad(samples, (0, window))
    np.testing.assert_allclose(
        tensors(lines), [[padded[s : s + window]] for s in starts], atol=1e-6
    )
    spans = [[line["pts"], line["pts"] + line["duration"]] for line in lines]
    expected = [[s / RATE, min(s + window, len(samples)) / RATE] for s in starts]
    np.testing.assert_allclose(spans, expected, atol=2e-6)


def test_clip_shorter_than_a_window(infer, tmp_path):
    (line,) = infer(identity(tmp_path, [1, 400]), *RAW, source=source(tmp_path, noise(16)))
    assert line["duration"] == 0.001
    np.testing.assert_allclose(tensors([line])[0][0], np.pad(noise(16), (0, 384)), atol=1e-6)


@pytest.mark.parametrize("shape", [[1, 2, 300], [1, 300, 2]])
def test_stereo_model(infer, tmp_path, shape):
    samples = noise(300, channels=[2])
    (given,) = tensors(infer(identity(tmp_path, shape), *RAW, source=source(tmp_path, samples)))
    np.testing.assert_allclose(given[0], samples.T if shape[1] == 2 else samples, atol=1e-6)


def kaldi_fbank(samples, bins=80, taper="povey", high=0):
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.window_type = taper
    options.mel_opts.num_bins = bins
    options.mel_opts.high_freq = high
    extractor = kaldi_native_fbank.OnlineFbank(options)
    extractor.accept_waveform(RATE, (samples * 32768).tolist())
    return np.array([extractor.get_frame(i) for i in range(extractor.num_frames_ready)])


@pytest.mark.parametrize(
    "shape, settings, reference",
    [
        ([1, 30, 80], [], {}),
        ([1, 80, "frames"], ["window=30"], {}),
        (["batch", 30, 23], ["taper=hamming"], {"bins": 23, "taper": "hamming"}),
        ([1, 1, 30, 40], ["high-frequency=7600"], {"bins": 40, "high": 7600}),
        ([1, 30, 64], ["taper=hann"], {"bins": 64, "taper": "hanning"}),
    ],
)
def test_fbank_is_kaldis(infer, tmp_path, shape, settings, reference):
    samples = chirp(90 * 160 + 240)
    model = identity(tmp_path, shape)
    lines = infer(model, *RAW, "features=fbank", *settings, source=source(tmp_path, samples))
    ours = [t.squeeze().T if shape[1] == 80 else t.squeeze() for t in tensors(lines)]
    np.testing.assert_allclose(np.concatenate(ours), kaldi_fbank(samples, **reference), atol=2e-3)


@pytest.mark.parametrize("form", ["double", "float", "text", "mean", "mean-variance"])
def test_cmvn(infer, tmp_path, form):
    samples = chirp(50 * 160 + 240)
    frames = kaldi_fbank(samples).astype(np.float64)
    stats = np.array([[*frames.sum(0), len(frames)], [*(frames**2).sum(0), 0]])
    sizes = struct.pack("<bibi", 4, 2, 4, 81)
    content = {
        "double": b"\0BDM " + sizes + stats.tobytes(),
        "float": b"\0BFM " + sizes + stats.astype(np.float32).tobytes(),
        "text": ("[\n" + "\n".join(" ".join(map(str, row)) for row in stats) + " ]\n").encode(),
    }.get(form)
    model = identity(tmp_path, [1, 50, 80])
    (tmp_path / "stats.ark").write_bytes(content or b"")
    (tmp_path / "model.onnx.modelinfo").write_text(
        f"[clika]\nfeatures=fbank\ncmvn={'stats.ark' if content else form}\n"
    )
    (ours,) = tensors(infer(model, *RAW, source=source(tmp_path, samples)))
    expected = (frames - frames.mean(0)) / (1 if form == "mean" else frames.std(0))
    np.testing.assert_allclose(ours[0], expected, atol=3e-3)


@pytest.mark.parametrize("bins, count", [(80, 48000), (80, 20011), (128, 47900), (80, 90)])
def test_log_mel_is_whispers(infer, tmp_path, bins, count):
    samples = chirp(count)
    model = identity(tmp_path, [1, bins, 300])
    (ours,) = tensors(infer(model, *RAW, "features=log-mel", source=source(tmp_path, samples)))
    np.testing.assert_allclose(ours[0], whisper_log_mel(samples, bins, 300), atol=1e-4)


@pytest.mark.parametrize(
    "shape, arrange",
    [
        ([1, 257, 1, 2], lambda s: np.stack([s.real, s.imag], -1)),
        ([1, 2, 1, 257], lambda s: np.stack([s.real, s.imag])),
        ([1, 1, 257], np.abs),
    ],
)
def test_spectra_are_centred(infer, tmp_path, shape, arrange):
    samples = chirp(2048)
    settings = ["features=stft", "hop=256", "taper=hann"]
    lines = infer(identity(tmp_path, shape), *RAW, *settings, source=source(tmp_path, samples))
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (256, 0), "reflect"), 512)
    spectra = np.fft.rfft(frames[::256] * np.hanning(513)[:512])
    ours = [tensor.squeeze() for tensor in tensors(lines)]
    np.testing.assert_allclose(ours, [arrange(spectrum) for spectrum in spectra], atol=1e-4)


def accumulator(folder, names, window=12):
    """Gives its window, and the sum of the last sample of every window so far."""
    state, new_state = names
    return make_model(
        folder,
        [
            ("Identity", "x", "y"),
            ("Gather", "x last", "sample", {"axis": 1}),
            ("Add", f"{state} sample", new_state),
            ("ReduceMax", new_state, "sum"),
        ],
        {"x": [1, window], state: [1, 3]},
        {new_state: [1, 3], "y": [1, window], "sum": [1, 1]},
        {"last": np.array([-1])},
    )


@pytest.mark.parametrize(
    "names",
    [("state", "stateN"), ("h0", "hn"), ("cache", "new_cache"), ("c_in", "c_out"), ("a", "b")],
)
def test_state_and_context(infer, tmp_path, names):
    samples = noise(80)
    lines = infer(accumulator(tmp_path, names), *RAW, "hop=8", source=source(tmp_path, samples))
    padded = np.pad(samples, (4, 0))
    np.testing.assert_allclose(
        tensors(lines), [[padded[s : s + 12]] for s in range(0, 80, 8)], atol=1e-6
    )
    np.testing.assert_allclose(np.ravel(tensors(lines, 1)), np.cumsum(samples[7::8]), atol=1e-5)
    assert [line["pts"] for line in lines[:2]] == [0, 8 / RATE]


def test_doubtful_state_is_asked_for(infer, tmp_path):
    model = make_model(
        tmp_path,
        [("Add", "a x", "p"), ("Sub", "b x", "q"), ("Concat", "p q", "y", {"axis": 1})],
        dict.fromkeys("xab", [1, 4]),
        {"y": [1, 8], "p": [1, 4], "q": [1, 4]},
    )
    sound = source(tmp_path, np.ones(8, np.float32))
    message = infer.refusal(model, *RAW, source=sound)
    assert all(word in message for word in ("state", "inputs", "'a'", "'b'"))
    assert "'z'" in infer.refusal(model, *RAW, "state=a=z", source=sound)
    assert "differ" in infer.refusal(model, *RAW, "state=a=y", source=sound)

    lines = infer(model, *RAW, "state=a=p,b=q", "inputs=b=10", source=sound)
    assert tensors(lines)[1].tolist() == [[2] * 4 + [8] * 4]


def test_side_inputs(infer, tmp_path):
    whole = TensorProto.INT64
    inputs = {
        "x": [1, 4],
        "sr": (whole, []),
        "gain": [1, 2],
        "voice": [1, "n"],
        "lengths": (whole, [1]),
    }
    model = make_model(
        tmp_path,
        [("Identity", name, f"the {name}".replace(" ", "")) for name in inputs],
        inputs,
        {f"the{name}": port for name, port in inputs.items()},
    )
    np.save(tmp_path / "voice.npy", np.array([[1.5, 2, 3]]))
    sound = source(tmp_path, noise(7))
    settings = [*RAW, "state=none"]
    lines = infer(model, *settings, f"inputs=gain=[0.5,2],voice={tmp_path}/voice.npy", source=sound)
    assert [[t["data"] for t in line["tensors"][1:]] for line in lines] == [
        [[RATE], [0.5, 2], [1.5, 2, 3], [length]] for length in (4, 3)
    ]

    for given, word in [
        ("gain=1 2 3,voice=1", "not 3"),
        ("gain=loud,voice=1", "'loud'"),
        ("gain=1,voice=1,sr=0.5", "int64"),
        ("gain=1,vice=1", "'vice'"),
        (f"gain={tmp_path}/voice.npy,voice=1", "[1,3]"),
        ("gain", "a=b"),
    ]:
        assert word in infer.refusal(model, *settings, f"inputs={given}", source=sound)


@pytest.mark.parametrize(
    "shape, settings, words",
    [
        ([1, "samples"], [], ["task", "rate", "window", "hop"]),
        ([1, "frames", 80], ["task=vad"], ["rate", "features", "fbank"]),
        ([1, 257, 1, 2], ["features=stft", *RAW], ["hop", "taper"]),
        ([1, 400], ["window=512", *RAW], ["window=512", "[1,400]"]),
        ([1, 30, 80], ["features=fbank", "bins=40", *RAW], ["bins=40", "[1,30,80]"]),
        ([4, 400], RAW, ["[4,400]"]),
        ([1, 400], ["task=detect", "rate=8000"], ["task=detect", "sound"]),
        ([1, "n", 80], ["features=fbank", "window=9999999", *RAW], ["too long"]),
        ([1, 30, 80], ["features=fbank", "high-frequency=9000", *RAW], ["9000"]),
        ([1, 30, 80], ["features=fbank", "cmvn=/no/such.ark", *RAW], ["/no/such.ark"]),
        ([1, 30, 80], ["features=fbank", "task=enhance", "rate=8000"], ["enhance", "[1,30,80]"]),
        ([1, 400], ["task=enhance", "rate=8000", "hop=500"], ["hop"]),
        ([1, 400], ["task=transcribe"], ["config.json"]),
    ],
)
def test_refusals(infer, tmp_path, shape, settings, words):
    message = infer.refusal(identity(tmp_path, shape), *settings, source=source(tmp_path, noise(9)))
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    "settings, asked, shape",
    [
        ("features=fbank window=30", "", [1, 30, 80]),
        ("features=fbank", ',num_tensors=1,types=float32,dimensions="30:80:1"', [1, 80, 30]),
    ],
)
def test_features_as_a_stream_of_tensors(infer, tmp_path, settings, asked, shape):
    samples = chirp(90 * 160 + 240)
    tensor_source = f"{source(tmp_path, samples)} {settings} ! 'other/tensors{asked}'"
    lines = infer(identity(tmp_path, shape), source=tensor_source)
    ours = [t[0].T if shape[1] == 80 else t[0] for t in tensors(lines)]
    np.testing.assert_allclose(np.concatenate(ours), kaldi_fbank(samples), atol=2e-3)
    assert [line["pts"] for line in lines] == [0, 0.3, 0.6]


def test_windows_as_a_stream_of_tensors(gst_launch, tmp_path):
    sound = f"{source(tmp_path, noise(1000), 8000)} rate=8000 window=400"
    result = gst_launch(f"{sound} ! other/tensors ! filesink location={tmp_path}/out.raw")
    assert result.returncode == 0, result.stderr
    ours = np.fromfile(tmp_path / "out.raw", np.float32)
    np.testing.assert_array_equal(ours, np.pad(noise(1000), (0, 200)))


def test_outputs_as_a_stream_of_tensors(gst_launch, tmp_path):
    result = gst_launch(
        f"{source(tmp_path, noise(1000))} ! clikainfer model={identity(tmp_path, [1, 400])} "
        f"{' '.join(RAW)} ! other/tensors ! filesink location={tmp_path}/out.raw"
    )
    assert result.returncode == 0, result.stderr
    ours = np.fromfile(tmp_path / "out.raw", np.float32)
    np.testing.assert_array_equal(ours, np.pad(noise(1000), (0, 200)))


def test_the_tool_takes_shapes_from_the_description(clika, tmp_path):
    model = identity(tmp_path, ["batch", "samples"])
    (tmp_path / "model.onnx.modelinfo").write_text("[clika]\ntask=raw\nrate=8000\nwindow=333\n")
    assert "[1,333] -> [1,333]" in clika("inspect", model)


def test_families_by_metadata(infer, tmp_path):
    """sherpa-onnx's speaker models."""
    model = make_model(
        tmp_path,
        [("ReduceMax", "x", "embedding", {"axes": [1], "keepdims": 0})],
        {"x": ["n", "t", 80]},
        {"embedding": ["n", 80]},
    )
    proto = onnx.load(model)
    metadata = {"framework": "3d-speaker", "sample_rate": "16000", "normalize_samples": "1"}
    onnx.helper.set_model_props(proto, metadata | {"feature_normalize_type": "global-mean"})
    onnx.save(proto, model)

    samples = chirp(RATE)
    (line,) = infer(model, "window=300", source=source(tmp_path, samples))
    frames = kaldi_fbank(samples / 32768)
    np.testing.assert_allclose(line["embedding"], (frames - frames.mean(0)).max(0), atol=3e-3)


def test_aiff_always_plays(gst_launch, tmp_path):
    """Its parser races decodebin, and is likeliest to win when they share a core."""
    path = tmp_path / "a.aiff"
    writer = f"audioconvert ! aiffmux ! filesink location={path}"
    assert gst_launch(f"{source(tmp_path, noise(800))} ! {writer}").returncode == 0
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        for _ in range(20):
            gst_launch(f"filesrc location={path} ! clikaaudio ! filesink location={path}.raw")
            assert os.path.getsize(f"{path}.raw") == 4 * 800
    finally:
        os.sched_setaffinity(0, cores)
