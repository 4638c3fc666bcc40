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
from numpy.typing import NDArray
from onnx import helper, numpy_helper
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
EPSILON = 1e-5

Array = NDArray[Any]


def download(name: str) -> Path:
    path = Path(hf_hub_download(REPOSITORY, name, revision=REVISION))
    if hashlib.sha256(path.read_bytes()).hexdigest() != SHA256[name]:
        raise SystemExit(f"{path} does not have the expected checksum; delete it and try again")
    return path


class Graph:
    """An ONNX graph under construction. Layers are named as in the weights file."""

    def __init__(self, weights: dict[str, Array], heads: int) -> None:
        self.weights = weights
        self.heads = heads
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | Array, name: str = "", **attributes: Any) -> str:
        """Adds a node, and any arrays among its inputs as constants. Returns its output."""
        name = name or f"{operator}_{len(self.nodes)}"
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def constant(self, array: Array) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def parameters(self, layer: str) -> tuple[Array, Array]:
        return self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]

    def convolution(self, x: str, layer: str, norm: str, stride: int = 1) -> str:
        """A convolution, with the batch normalisation that follows it folded in."""
        gain, bias = self.parameters(norm)
        gain = gain / np.sqrt(self.weights[f"{norm}.running_var"] + EPSILON)
        kernel = self.weights[f"{layer}.weight"] * gain[:, None, None, None]
        bias = bias - gain * self.weights[f"{norm}.running_mean"]
        pads = [kernel.shape[-1] // 2] * 4
        return self.add("Conv", x, kernel, bias, strides=[stride, stride], pads=pads)

    def linear(self, x: str, layer: str, scale: float = 1.0, name: str = "") -> str:
        weight, bias = self.parameters(layer)
        return self.add("Add", self.add("MatMul", x, weight.T * scale), bias * scale, name=name)

    def layer_norm(self, x: str, layer: str) -> str:
        return self.add("LayerNormalization", x, *self.parameters(layer), epsilon=EPSILON)

    def attention(self, x: str, queries: str, keys: str, values: str, layer: str) -> str:
        """Multi-head attention, added to x and normalised."""
        width = len(self.weights[f"{layer}.q_proj.bias"])
        depth = width // self.heads

        def split(source: str, projection: str, order: list[int], scale: float = 1.0) -> str:
            projected = self.linear(source, f"{layer}.{projection}", scale)
            heads = self.add("Reshape", projected, np.array([1, -1, self.heads, depth]))
            return self.add("Transpose", heads, perm=order)

        scores = self.add(
            "MatMul",
            split(queries, "q_proj", [0, 2, 1, 3], depth**-0.5),
            split(keys, "k_proj", [0, 2, 3, 1]),
        )
        shares = self.add("Softmax", scores, axis=-1)
        mixed = self.add("MatMul", shares, split(values, "v_proj", [0, 2, 1, 3]))
        mixed = self.add("Transpose", mixed, perm=[0, 2, 1, 3])
        mixed = self.add("Reshape", mixed, np.array([1, -1, width]))
        x = self.add("Add", x, self.linear(mixed, f"{layer}.out_proj"))
        return self.layer_norm(x, f"{layer}_layer_norm")

    def self_attention(self, x: str, positions: str, layer: str) -> str:
        placed = self.add("Add", x, positions)
        return self.attention(x, placed, placed, x, f"{layer}.self_attn")

    def feed_forward(self, x: str, layer: str) -> str:
        hidden = self.add("Relu", self.linear(x, f"{layer}.fc1"))
        x = self.add("Add", x, self.linear(hidden, f"{layer}.fc2"))
        return self.layer_norm(x, f"{layer}.final_layer_norm")


def bottleneck(graph: Graph, x: str, block: str, stride: int) -> str:
    y = graph.add("Relu", graph.convolution(x, f"{block}.conv1", f"{block}.bn1"))
    y = graph.add("Relu", graph.convolution(y, f"{block}.conv2", f"{block}.bn2", stride))
    if f"{block}.downsample.0.weight" in graph.weights:
        x = graph.convolution(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
    y = graph.convolution(y, f"{block}.conv3", f"{block}.bn3")
    return graph.add("Relu", graph.add("Add", y, x))


def backbone(graph: Graph, x: str) -> str:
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


def transformer(graph: Graph, features: str, positions: str, config: dict[str, Any]) -> str:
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
        x = graph.attention(x, graph.add("Add", x, queries), keys, memory, f"{layer}.encoder_attn")
        x = graph.feed_forward(x, layer)
    return graph.layer_norm(x, "model.decoder.layernorm")


def build(width: int, height: int) -> onnx.ModelProto:
    config = json.loads(download("config.json").read_text(encoding="utf-8"))
    graph = Graph(load_file(download("model.safetensors")), config["encoder_attention_heads"])
    rows, columns = math.ceil(height / BACKBONE_STRIDE), math.ceil(width / BACKBONE_STRIDE)
    positions = graph.constant(sine_positions(rows, columns, config["d_model"]))

    x = transformer(graph, backbone(graph, "pixel_values"), positions, config)
    graph.linear(x, "class_labels_classifier", name="logits")
    for index in range(2):
        x = graph.add("Relu", graph.linear(x, f"bbox_predictor.layers.{index}"))
    graph.add("Sigmoid", graph.linear(x, "bbox_predictor.layers.2"), name="pred_boxes")

    def port(name: str, *shape: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    names = dict(sorted((int(index), name) for index, name in config["id2label"].items()))
    inputs = [port("pixel_values", 1, 3, height, width)]
    outputs = [
        port("logits", 1, config["num_queries"], len(names) + 1),
        port("pred_boxes", 1, config["num_queries"], 4),
    ]
    model = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, "detr", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17)],
    )
    helper.set_model_props(model, {"names": repr(names), "license": "Apache-2.0"})
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the .onnx file to write")
    parser.add_argument("--width", type=int, default=512, help="of the input (%(default)s)")
    parser.add_argument("--height", type=int, default=384, help="of the input (%(default)s)")
    arguments = parser.parse_args()

    # An interrupted run must not leave a file that looks finished.
    partial = arguments.output.with_suffix(".partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.write_bytes(build(arguments.width, arguments.height).SerializeToString())
    partial.replace(arguments.output)


if __name__ == "__main__":
    main()
