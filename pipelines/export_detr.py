"""Downloads DETR ResNet-50 (Apache-2.0) and writes it as an ONNX model that Clika recognises.

The graph is built straight from the weights, so PyTorch is not needed.
"""

import argparse
import hashlib
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper
from onnx_graph import EPSILON, Array, Graph, save
from safetensors.numpy import load_file

REPOSITORY = "facebook/detr-resnet-50"
REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
SHA256 = {
    "config.json": "e7bcf3992363f27717a863f14b193140ad2e41d4338ee012730e58a92cae17e6",
    "model.safetensors": "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
}
BACKBONE = "model.backbone.conv_encoder.model"
BLOCKS_PER_STAGE = (3, 4, 6, 3)
BACKBONE_STRIDE = 32


def download(name: str) -> Path:
    path = Path(hf_hub_download(REPOSITORY, name, revision=REVISION))
    if hashlib.sha256(path.read_bytes()).hexdigest() != SHA256[name]:
        raise SystemExit(f"{path} does not have the expected checksum; delete it and try again")
    return path


class Detr(Graph):
    def convolution(self, x: str, layer: str, norm: str, stride: int = 1) -> str:
        """A convolution, with the batch normalisation that follows it folded in."""
        gain, bias = self.parameters(norm)
        gain = gain / np.sqrt(self.weights[f"{norm}.running_var"] + EPSILON)
        kernel = self.weights[f"{layer}.weight"] * gain[:, None, None, None]
        bias = bias - gain * self.weights[f"{norm}.running_mean"]
        pads = [kernel.shape[-1] // 2] * 4
        return self.add("Conv", x, kernel, bias, strides=[stride, stride], pads=pads)

    def attend(self, x: str, queries: str, keys: str, values: str, layer: str) -> str:
        x = self.add("Add", x, self.attention(queries, keys, values, layer))
        return self.layer_norm(x, f"{layer}_layer_norm")

    def self_attention(self, x: str, positions: str, layer: str) -> str:
        placed = self.add("Add", x, positions)
        return self.attend(x, placed, placed, x, f"{layer}.self_attn")

    def feed_forward(self, x: str, layer: str) -> str:
        hidden = self.add("Relu", self.linear(x, f"{layer}.fc1"))
        x = self.add("Add", x, self.linear(hidden, f"{layer}.fc2"))
        return self.layer_norm(x, f"{layer}.final_layer_norm")


def bottleneck(graph: Detr, x: str, block: str, stride: int) -> str:
    y = graph.add("Relu", graph.convolution(x, f"{block}.conv1", f"{block}.bn1"))
    y = graph.add("Relu", graph.convolution(y, f"{block}.conv2", f"{block}.bn2", stride))
    if f"{block}.downsample.0.weight" in graph.weights:
        x = graph.convolution(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
    y = graph.convolution(y, f"{block}.conv3", f"{block}.bn3")
    return graph.add("Relu", graph.add("Add", y, x))


def backbone(graph: Detr, x: str) -> str:
    x = graph.add("Relu", graph.convolution(x, f"{BACKBONE}.conv1", f"{BACKBONE}.bn1", 2))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, blocks in enumerate(BLOCKS_PER_STAGE, 1):
        for block in range(blocks):
            stride = 2 if block == 0 and stage > 1 else 1
            x = bottleneck(graph, x, f"{BACKBONE}.layer{stage}.{block}", stride)
    return x


def sine_positions(rows: int, columns: int, width: int) -> Array:
    """The encoding of each cell of the feature map: half for its row, half for its column."""

    def encode(count: int) -> Array:
        places = np.arange(1, count + 1) / count * 2 * math.pi
        angles = places[:, None] / 10000 ** (np.arange(width // 4) / (width // 4))
        return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(count, -1)

    halves = [np.repeat(encode(rows), columns, axis=0), np.tile(encode(columns), (rows, 1))]
    return np.concatenate(halves, axis=1)[None].astype(np.float32)


def transformer(graph: Detr, features: str, positions: str, config: dict[str, Any]) -> str:
    memory = graph.add("Conv", features, *graph.parameters("model.input_projection"))
    memory = graph.add("Reshape", memory, np.array([1, config["d_model"], -1]))
    memory = graph.add("Transpose", memory, perm=[0, 2, 1])
    for index in range(config["encoder_layers"]):
        layer = f"model.encoder.layers.{index}"
        memory = graph.feed_forward(graph.self_attention(memory, positions, layer), layer)

    keys = graph.add("Add", memory, positions)
    embeddings = graph.weights["model.query_position_embeddings.weight"][None]
    queries, x = graph.constant(embeddings), graph.constant(np.zeros_like(embeddings))
    for index in range(config["decoder_layers"]):
        layer = f"model.decoder.layers.{index}"
        x = graph.self_attention(x, queries, layer)
        x = graph.attend(x, graph.add("Add", x, queries), keys, memory, f"{layer}.encoder_attn")
        x = graph.feed_forward(x, layer)
    return graph.layer_norm(x, "model.decoder.layernorm")


def build(width: int, height: int) -> onnx.ModelProto:
    config = json.loads(download("config.json").read_text(encoding="utf-8"))
    graph = Detr(load_file(download("model.safetensors")), config["encoder_attention_heads"])
    rows, columns = math.ceil(height / BACKBONE_STRIDE), math.ceil(width / BACKBONE_STRIDE)
    positions = graph.constant(sine_positions(rows, columns, config["d_model"]))

    x = transformer(graph, backbone(graph, "pixel_values"), positions, config)
    graph.linear(x, "class_labels_classifier", name="logits")
    for index in range(2):
        x = graph.add("Relu", graph.linear(x, f"bbox_predictor.layers.{index}"))
    graph.add("Sigmoid", graph.linear(x, "bbox_predictor.layers.2"), name="pred_boxes")

    names = dict(sorted((int(index), name) for index, name in config["id2label"].items()))
    queries = config["num_queries"]
    model = graph.finish(
        "detr",
        {"pixel_values": [1, 3, height, width]},
        {"logits": [1, queries, len(names) + 1], "pred_boxes": [1, queries, 4]},
    )
    helper.set_model_props(model, {"names": repr(names), "license": "Apache-2.0"})
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the .onnx file to write")
    parser.add_argument("--width", type=int, default=512, help="of the input (%(default)s)")
    parser.add_argument("--height", type=int, default=384, help="of the input (%(default)s)")
    arguments = parser.parse_args()
    save(build(arguments.width, arguments.height), arguments.output)


if __name__ == "__main__":
    main()
