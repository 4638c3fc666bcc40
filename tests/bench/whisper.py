"""Times the transcription of a clip of up to 30 s beside ONNX Runtime and whisper.cpp.

All three search greedily, with time stamps, and loading is not counted. The peers are told the
language, which Clika detects; ONNX Runtime is also given its log-mel, and an encoder without the
outputs that nothing reads.
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
import wave
from pathlib import Path

import numpy as np
import onnx
import peers
from sound_models import whisper_log_mel
from timing import BUILD, call, print_row, print_titles, take_turns


def open_onnxruntime(encoder_path, samples, threads):
    model = onnx.load(encoder_path)
    del model.graph.output[1:]
    encoder = peers.open_onnxruntime(model.SerializeToString(), threads)
    decoder_name = encoder_path.name.replace("encoder_model", "decoder_model_merged")
    decoder = peers.open_onnxruntime(encoder_path.with_name(decoder_name), threads)

    def read(name):
        return json.loads((encoder_path.parent.parent / name).read_text(encoding="utf-8"))

    config, words = read("generation_config.json"), {n: w for w, n in read("vocab.json").items()}
    end, first_time = config["eos_token_id"], config["no_timestamps_token_id"] + 1
    prompt = [config["decoder_start_token_id"], config["lang_to_id"]["<|en|>"]]
    prompt += [config["task_to_id"]["transcribe"], first_time]
    mels = whisper_log_mel(samples, read("config.json")["num_mel_bins"], 3000)
    features = mels[None].astype(np.float32)
    pasts = [port for port in decoder.get_inputs() if port.name.startswith("past")]
    empty = {p.name: np.zeros((1, p.shape[1], 0, p.shape[3]), np.float32) for p in pasts}

    def transcribe():
        start, tokens = time.perf_counter(), []
        feeds = empty | {
            "encoder_hidden_states": encoder.run(None, {"input_features": features})[0]
        }
        while end not in tokens and len(tokens) < 224:
            feeds["input_ids"] = np.array([tokens[-1:] or prompt])
            feeds["use_cache_branch"] = np.array([bool(tokens)])
            names = [name for name in empty if not tokens or ".decoder." in name]
            outputs = ["logits", *(name.replace("past_key_values", "present") for name in names)]
            logits, *presents = decoder.run(outputs, feeds)
            feeds.update(zip(names, presents, strict=True))
            scores = logits[0, -1]
            scores[config["suppress_tokens"]] = scores[end + 1 : first_time] = -np.inf
            if np.logaddexp.reduce(scores[first_time:]) > scores[:first_time].max():
                scores[:first_time] = -np.inf
            tokens.append(int(scores.argmax()))
        text = "".join(words[token] for token in tokens if token < end).replace("Ġ", " ")
        return 1e3 * (time.perf_counter() - start), text

    transcribe()
    return transcribe


def run_whisper_cpp(program, model, clip, threads):
    command = [program, "-m", model, "-f", clip, "-t", str(threads), "-l", "en", "-bs", "1", "-nf"]
    result = subprocess.run(command, check=True, capture_output=True, text=True)
    times = dict(re.findall(r"(\w+) time = +([\d.]+) ms", result.stderr))
    return float(times["total"]) - float(times["load"]), re.sub(r"\[.*?\]|\n", "", result.stdout)


def run_clika(encoder_path, samples_path, threads):
    command = [BUILD / "tests/engine/transcribe", encoder_path, samples_path]
    report = json.loads(call(*command, f"--threads={threads}", "--runs=2").splitlines()[-1])
    return report["ms"], " ".join(phrase["text"] for phrase in report["phrases"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder", type=Path, help="FOLDER/onnx/encoder_model.onnx, or a variant")
    parser.add_argument("clip", help="English speech, as a 16-bit mono WAV file at 16 kHz")
    parser.add_argument("--whisper-cpp", nargs=2, metavar=("WHISPER_CLI", "GGML_MODEL"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with wave.open(options.clip) as clip:
        samples = np.frombuffer(clip.readframes(480000), np.int16) / np.float32(32768)

    with tempfile.NamedTemporaryFile() as raw:
        samples.tofile(raw.name)
        runtimes = {
            "Clika": lambda: run_clika(options.encoder, raw.name, options.threads),
            "ONNX Runtime": open_onnxruntime(options.encoder, samples, options.threads),
        }
        if options.whisper_cpp:
            arguments = (*options.whisper_cpp, options.clip, options.threads)
            runtimes["whisper.cpp"] = lambda: run_whisper_cpp(*arguments)
        texts = {name: run()[1].strip() for name, run in runtimes.items()}
        rivals = {name: lambda run=run: run()[0] for name, run in runtimes.items()}
        times = take_turns(rivals, options.rounds)

    print_titles("Runtime", "ms", "Over Clika's", "Text")
    for name, ms in times.items():
        print_row(name, f"{ms:.0f}", f"{ms / times['Clika']:.2f}×", texts[name])


if __name__ == "__main__":
    main()
