"""The transcriber, with real models from the hub, on recorded and on synthetic speech."""

import functools
import io
import json
import re
import subprocess
import wave

import numpy as np
import onnx
import pytest
from process import Refusal, run
from reference import read_sound

RATE = 16000
# What transformers' Whisper gives with time stamps, and its wav2vec2.
TEXTS = {
    ("whisper-tiny", "jfk"): "And so my fellow Americans ask not what your country can do for you, "
    "ask what you can do for your country.",
    ("whisper-tiny", "librivox"): "And Mr. John Dashwood had then leisure to consider how much "
    "there might be prudently in his power to do for them.",
    ("wav2vec2-base-960h", "librivox"): "AND MISTER JOHN DASHWOOD HAD THEN LEISURE TO CONSIDER HOW "
    "MUCH THERE MIGHT BE PRUDENTLY IN HIS POWER TO DO FOR THEM",
}
MODELS = ["whisper-tiny", "wav2vec2-base-960h"]
SENTENCE = "Thank you very much for your attention"


@functools.cache
def speak(text, voice="en-us", speed=150):
    sound = subprocess.check_output(["espeak-ng", "-v", voice, "-s", str(speed), "--stdout", text])
    with wave.open(io.BytesIO(sound)) as clip:
        samples, rate = np.frombuffer(sound[44:], np.int16) / 32768, clip.getframerate()
    count = len(samples) * RATE // rate
    return np.fft.irfft(np.fft.rfft(samples)[: count // 2 + 1], count) * count / len(samples)


def noise(seconds, level):
    return np.random.default_rng(0).normal(0, level, int(seconds * RATE))


def join(phrases):
    return " ".join(phrase["text"] for phrase in phrases)


def words(phrases):
    return re.findall(r"\w+", join(phrases).lower())


def read_numbers(phrases):
    """Those that follow the word "number", in digits or spelled out."""
    units = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
    values = {word: n for n, word in enumerate(units.split(), 1)}
    values |= {
        f"{stem}teen": n for n, stem in enumerate(["fif", "six", "seven", "eigh", "nine"], 15)
    }
    values |= {"twenty": 20, "thirty": 30, "forty": 40}
    groups = " ".join(words(phrases)).split("number")
    return [sum(values.get(word) or int(word) for word in g.split()) for g in groups if g.strip()]


@pytest.fixture
def transcribe(build_dir, tmp_path):
    def run_program(folder, samples, *options):
        samples.astype(np.float32).tofile(tmp_path / "samples")
        program = build_dir / "tests/engine/transcribe"
        result = run([program, folder, tmp_path / "samples", *options], {})
        if result.returncode != 0:
            raise Refusal(result)
        assert result.stderr == ("CANCELLED\n" if "--cancel-after" in options else "")
        phrases = json.loads(result.stdout.splitlines()[-1])["phrases"]
        for parts in (phrases, [word for phrase in phrases for word in phrase["words"]]):
            times = [0, *(part[key] for part in parts for key in ("start", "end"))]
            assert times == sorted(times) and times[-1] <= len(samples) / RATE
            assert all(part["start"] < part["end"] for part in parts)
        return phrases

    return run_program


@pytest.fixture
def whisper_copy(speech_model, tmp_path):
    """A folder of links, any of which a test may replace."""
    source, folder = speech_model("whisper-tiny"), tmp_path / "whisper"
    folder.mkdir()
    for path in [*source.glob("*.json"), *source.glob("onnx/*")]:
        (folder / path.name).symlink_to(path)
    return folder


def replace(path, text):
    path.unlink()
    path.write_text(text, encoding="utf-8")


@pytest.mark.parametrize(("model", "clip"), TEXTS)
def test_the_text_is_the_reference_implementations(transcribe, speech_model, corpus, model, clip):
    samples = read_sound(corpus / f"media/{clip}.wav")
    assert join(transcribe(speech_model(model), samples)) == TEXTS[model, clip]


@pytest.mark.parametrize("model", MODELS)
def test_silence_and_noise_give_nothing_and_a_quiet_phrase_stays(transcribe, speech_model, model):
    phrase = 0.03 * speak(SENTENCE)
    after = noise(100, 1e-4)
    after[80 * RATE :][: len(phrase)] += phrase
    phrases = transcribe(speech_model(model), np.r_[np.zeros(60 * RATE), noise(60, 3e-3), after])
    # wav2vec2 spells the last word as it sounds.
    assert words(phrases)[:-1] == SENTENCE.lower().split()[:-1]
    assert 199.5 < phrases[0]["start"] < 200.3 and phrases[-1]["end"] < 200.5 + len(phrase) / RATE


@pytest.mark.parametrize("count", [0, 1, 319, 2000])
@pytest.mark.parametrize("model", MODELS)
def test_a_scrap_of_sound_is_survived(transcribe, speech_model, model, count):
    samples = noise(1, 0.1)[:count]
    samples[::100] = np.nan
    assert len(words(transcribe(speech_model(model), samples))) <= 1


@pytest.mark.parametrize("lead", [0, 0.4])
def test_counted_numbers_come_once_each(transcribe, speech_model, lead):
    numbers = range(1, 47)
    parts = [speak(f"number {number}.", "en-gb-x-rp", 140) for number in numbers]
    phrases = transcribe(speech_model("whisper-tiny"), np.concatenate([noise(lead, 0), *parts]))
    assert sum(map(len, parts)) > 70 * RATE
    assert read_numbers(phrases) == list(numbers)


def test_ctc_words_come_once_each_at_their_times(transcribe, speech_model, corpus):
    clip = read_sound(corpus / "media/librivox.wav")
    text = TEXTS["wav2vec2-base-960h", "librivox"].split()
    phrases = transcribe(speech_model("wav2vec2-base-960h"), np.tile(clip, 4))
    timed = [word for phrase in phrases for word in phrase["words"]]
    assert [word["text"] for word in timed] == text * 4
    starts = np.reshape([word["start"] for word in timed], (4, -1))
    np.testing.assert_allclose(np.diff(starts, axis=0), len(clip) / RATE, atol=0.1)


def test_the_language_is_detected_or_given(transcribe, speech_model):
    folder = speech_model("whisper-tiny")
    russian = speak("Доброе утро. Сегодня очень хорошая погода.", "ru")
    assert {phrase["language"] for phrase in transcribe(folder, speak(SENTENCE))} == {"en"}

    phrases = transcribe(folder, russian, "--language=ru")
    assert phrases[0]["language"] == "ru" and re.search("[а-я]{4}", join(phrases))
    assert "\ufffd" not in join(phrases)
    assert join(transcribe(folder, russian, "--language=ru", "--translate")).isascii()
    with pytest.raises(Refusal, match='INVALID_ARGUMENT.*no language "klingon"'):
        transcribe(folder, russian, "--language=klingon")


def test_a_cancelled_transcriber_works_after_a_reset(transcribe, speech_model):
    phrases = transcribe(speech_model("whisper-tiny"), speak(SENTENCE), "--cancel-after", "30")
    assert words(phrases) == SENTENCE.lower().split()


def test_a_decoder_may_come_as_two_files(transcribe, whisper_copy):
    merged = onnx.load(whisper_copy / "decoder_model_merged.onnx")
    (whisper_copy / "decoder_model_merged.onnx").unlink()
    for branch in merged.graph.node[0].attribute:
        used = {name for node in branch.g.node for name in node.input}
        graph = onnx.helper.make_graph(
            branch.g.node,
            "decoder",
            [port for port in merged.graph.input if port.name in used],
            branch.g.output,
            [*merged.graph.initializer, *branch.g.initializer],
        )
        name = "decoder_with_past_model" if branch.name == "then_branch" else "decoder_model"
        model = onnx.helper.make_model(graph, opset_imports=merged.opset_import)
        onnx.save(model, whisper_copy / f"{name}.onnx")
    assert words(transcribe(whisper_copy, speak(SENTENCE))) == SENTENCE.lower().split()


def test_tokens_become_valid_text(transcribe, whisper_copy):
    """Without a vocab.json. In the tokens, "Ã©" stands for é, "Ã" for half of it, "Ā" for NUL."""
    numbers = json.loads((whisper_copy / "vocab.json").read_text(encoding="utf-8"))
    (whisper_copy / "vocab.json").unlink()
    numbers["ĠÃ©Ā<b>Ã"] = numbers.pop("Ġyou")
    (whisper_copy / "tokenizer.json").write_text(json.dumps({"model": {"vocab": numbers}}))
    assert join(transcribe(whisper_copy, speak(SENTENCE))).startswith("Thank é <b>\ufffd very")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("decoder_model_merged.onnx", None, "NOT_FOUND.*needs decoder_model_merged.onnx"),
        ("encoder_model.onnx", None, "not Whisper's encoder"),
        ("vocab.json", None, "NOT_FOUND.*vocab.json"),
        ("vocab.json", '{"a": 1e30}', "INVALID_MODEL.*vocabulary"),
        ("config.json", '{"model_type": "bert"}', "UNSUPPORTED.*neither"),
        ("config.json", "[" * 100000, "INVALID_MODEL.*levels"),
        ("config.json", '{"model_type": "whisper"} {}', "INVALID_MODEL.*not one plain"),
        ("config.json", "{", "INVALID_MODEL.*config.json"),
        ("preprocessor_config.json", '{"feature_size": 128}', "SHAPE_MISMATCH"),
        ("preprocessor_config.json", '{"sampling_rate": -1}', "UNSUPPORTED.*sampling_rate"),
        ("generation_config.json", '{"eos_token_id": "x"}', "INVALID_MODEL.*eos_token_id"),
        (
            "generation_config.json",
            '{"eos_token_id": 9, "decoder_start_token_id": 1, "no_timestamps_token_id": 90000}',
            "INVALID_MODEL.*scores 51865 tokens",
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_broken_folder_is_explained(transcribe, whisper_copy, name, text, message):
    if text:
        replace(whisper_copy / name, text)
    else:
        (whisper_copy / name).unlink()
    with pytest.raises(Refusal, match=message):
        transcribe(whisper_copy, noise(1, 0))
