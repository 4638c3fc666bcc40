"""Gets a model that transcribes speech, as a folder for `clikainfer model=FOLDER`.

NAME is whisper-tiny, -base or -small (99 languages; with .en, English only), wav2vec2-base-960h
(English, with the time of each word), or any OWNER/REPOSITORY on the Hugging Face hub that holds an
ONNX export of either kind.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import snapshot_download
from onnx_graph import EPSILON, Graph, save
from safetensors.numpy import load_file

WHISPER_OWNER = "Xenova"
# The hub has this one's weights, and they are made into ONNX here.
WAV2VEC2 = "facebook/wav2vec2-base-960h"
SETTINGS = ["config.json", "*_config.json", "vocab.json"]


def download(repository: str, patterns: list[str]) -> Path:
    try:
        return Path(snapshot_download(repository, allow_patterns=patterns))
    except Exception as error:
        raise SystemExit(f"cannot download {repository}: {error}") from error


def gelu(graph: Graph, x: str) -> str:
    erf = graph.add("Erf", graph.add("Div", x, np.array(2**0.5, np.float32)))
    gated = graph.add("Mul", x, graph.add("Add", erf, np.array(1, np.float32)))
    return graph.add("Mul", gated, np.array(0.5, np.float32))


def extract_features(graph: Graph, x: str, strides: list[int]) -> str:
    x = graph.add("Unsqueeze", x, np.array([1]))
    for index, stride in enumerate(strides):
        layer = f"wav2vec2.feature_extractor.conv_layers.{index}"
        x = graph.add("Conv", x, graph.weights[f"{layer}.conv.weight"], strides=[stride])
        if index == 0:
            norm = graph.parameters(f"{layer}.layer_norm")
            x = graph.add("InstanceNormalization", x, *norm, epsilon=EPSILON)
        x = gelu(graph, x)
    x = graph.add("Transpose", x, perm=[0, 2, 1])
    x = graph.layer_norm(x, "wav2vec2.feature_projection.layer_norm")
    return graph.linear(x, "wav2vec2.feature_projection.projection")


def add_positions(graph: Graph, x: str, groups: int) -> str:
    layer = "wav2vec2.encoder.pos_conv_embed.conv"
    gain, direction, bias = (
        graph.weights[f"{layer}.{k}"] for k in ("weight_g", "weight_v", "bias")
    )
    kernel = gain * direction / np.linalg.norm(direction, axis=(0, 1), keepdims=True)
    pads = [kernel.shape[-1] // 2, (kernel.shape[-1] - 1) // 2]
    y = graph.add("Transpose", x, perm=[0, 2, 1])
    y = gelu(graph, graph.add("Conv", y, kernel, bias, group=groups, pads=pads))
    return graph.add("Add", x, graph.add("Transpose", y, perm=[0, 2, 1]))


def build_wav2vec2(source: Path) -> onnx.ModelProto:
    config = json.loads((source / "config.json").read_text(encoding="utf-8"))
    graph = Graph(load_file(source / "model.safetensors"), config["num_attention_heads"])
    x = extract_features(graph, "input_values", config["conv_stride"])
    x = add_positions(graph, x, config["num_conv_pos_embedding_groups"])
    x = graph.layer_norm(x, "wav2vec2.encoder.layer_norm")
    for index in range(config["num_hidden_layers"]):
        layer = f"wav2vec2.encoder.layers.{index}"
        x = graph.add("Add", x, graph.attention(x, x, x, f"{layer}.attention"))
        x = graph.layer_norm(x, f"{layer}.layer_norm")
        y = gelu(graph, graph.linear(x, f"{layer}.feed_forward.intermediate_dense"))
        x = graph.add("Add", x, graph.linear(y, f"{layer}.feed_forward.output_dense"))
        x = graph.layer_norm(x, f"{layer}.final_layer_norm")
    graph.linear(x, "lm_head", name="logits")
    return graph.finish(
        "wav2vec2",
        {"input_values": [1, "samples"]},
        {"logits": [1, "frames", config["vocab_size"]]},
    )


def fetch(name: str, variant: str, folder: Path) -> None:
    is_exported_here = name in (WAV2VEC2, WAV2VEC2.split("/")[1])
    repository = (
        WAV2VEC2 if is_exported_here else name if "/" in name else f"{WHISPER_OWNER}/{name}"
    )
    parts = ("model", "encoder_model", "decoder_model_merged")
    models = [f"{sub}{part}{variant}.onnx*" for part in parts for sub in ("", "onnx/")]
    source = download(
        repository, SETTINGS + (["model.safetensors"] if is_exported_here else models)
    )

    # The hub's cache may hold more of the repository than was asked for.
    for path in (path for pattern in SETTINGS + models for path in source.glob(pattern)):
        target = folder / path.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    if is_exported_here and not variant:
        save(build_wav2vec2(source), folder / "model.onnx")
    if not any(folder.rglob("*.onnx")):
        raise SystemExit(f"{repository} has no model{variant}.onnx or encoder_model{variant}.onnx")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("folder", nargs="?", type=Path, help="to make; by default named as NAME")
    parser.add_argument("--variant", help="of the ONNX files, such as quantized or fp16")
    arguments = parser.parse_args()
    folder = arguments.folder or Path(arguments.name.split("/")[-1])
    if folder.exists():
        raise SystemExit(f"{folder} exists already")

    # An interrupted run must not leave a folder that looks finished.
    partial = folder.with_name(f"{folder.name}.partial")
    try:
        fetch(arguments.name, f"_{arguments.variant}" if arguments.variant else "", partial)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    print(folder)


if __name__ == "__main__":
    main()
