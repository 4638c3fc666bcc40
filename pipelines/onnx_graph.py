"""Writing a transformer as an ONNX model, straight from its weights and without PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

EPSILON = 1e-5

Array = NDArray[Any]
Shape = list[int | str]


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

    def linear(self, x: str, layer: str, scale: float = 1.0, name: str = "") -> str:
        weight, bias = self.parameters(layer)
        return self.add("Add", self.add("MatMul", x, weight.T * scale), bias * scale, name=name)

    def layer_norm(self, x: str, layer: str) -> str:
        return self.add("LayerNormalization", x, *self.parameters(layer), epsilon=EPSILON)

    def attention(self, queries: str, keys: str, values: str, layer: str) -> str:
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
        return self.linear(mixed, f"{layer}.out_proj")

    def finish(
        self, name: str, inputs: dict[str, Shape], outputs: dict[str, Shape]
    ) -> onnx.ModelProto:
        """Every input and output is float32."""
        ports = [
            [helper.make_tensor_value_info(k, onnx.TensorProto.FLOAT, v) for k, v in side.items()]
            for side in (inputs, outputs)
        ]
        return helper.make_model_gen_version(
            helper.make_graph(self.nodes, name, ports[0], ports[1], self.constants),
            opset_imports=[helper.make_opsetid("", 17)],
        )


def save(model: onnx.ModelProto, path: Path) -> None:
    """An interrupted run must not leave a file that looks finished."""
    partial = path.with_suffix(".partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.write_bytes(model.SerializeToString())
    partial.replace(path)
