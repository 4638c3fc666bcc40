"""The graphs of networks.py as PyTorch functions, with the calls that their authors make."""

import torch
from onnx import helper, numpy_helper
from torch.nn import functional

# Each takes the node's attributes and its inputs.
OPERATORS = {
    "Add": lambda a, x, y: x + y,
    "Sub": lambda a, x, y: x - y,
    "Mul": lambda a, x, y: x * y,
    "Div": lambda a, x, y: x / y,
    "Relu": lambda a, x: x.relu(),
    "Sigmoid": lambda a, x: x.sigmoid(),
    "Erf": lambda a, x: x.erf(),
    "Clip": lambda a, x, low, high: x.clamp(low, high),
    "Softmax": lambda a, x: x.softmax(a["axis"]),
    "LayerNormalization": lambda a, x, w, b: functional.layer_norm(x, w.shape, w, b),
    "Conv": lambda a, x, w, b=None: functional.conv2d(
        x, w, b, a.get("strides", 1), a.get("pads", [0, 0])[:2], 1, a.get("group", 1)
    ),
    "MaxPool": lambda a, x: functional.max_pool2d(
        x, a["kernel_shape"], a["strides"], a["pads"][:2]
    ),
    "GlobalAveragePool": lambda a, x: x.mean((2, 3), keepdim=True),
    "Resize": lambda a, x, _, scales: functional.interpolate(x, scale_factor=scales[2]),
    "Gemm": lambda a, x, w, b: functional.linear(x, w, b),
    "Linear": lambda a, x, w, b: functional.linear(x, w.T, b),
    "Attend": lambda a, q, scale, k, v: functional.scaled_dot_product_attention(
        q, k, v, scale=scale
    ),
    "Shape": lambda a, x: list(x.shape[: a["end"]]),
    "Expand": lambda a, x, sizes: x.expand(sizes[0], *x.shape[1:]),
    "Concat": lambda a, x, *rest: (
        x + rest[0] if isinstance(x, list) else torch.cat([x, *rest], a["axis"])
    ),
    "Split": lambda a, x, sizes: x.split(sizes, a["axis"]),
    "Gather": lambda a, x, index: x.select(a.get("axis", 0), index),
    "Flatten": lambda a, x: x.flatten(1),
    "Reshape": lambda a, x, sizes: x.reshape(sizes[0] or x.shape[0], *sizes[1:]),
    "Transpose": lambda a, x: x.permute(a["perm"]),
}


def recognise(node, producers):
    """The operator and its inputs, with a linear layer or an attention as one."""
    first, last = (producers.get(node.input[i]) for i in (0, -1))
    if node.op_type == "Add" and last and last.op_type == "MatMul":
        return "Linear", [*last.input, node.input[0]]
    if node.op_type == "MatMul" and first and first.op_type == "Softmax":
        scaled, turned = (producers[name] for name in producers[first.input[0]].input)
        return "Attend", [*scaled.input, turned.input[0], node.input[1]]
    return node.op_type, list(node.input)


def list_steps(graph):
    producers = {node.output[0]: node for node in graph.node}
    steps, needed = [], {graph.output[0].name}
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            operator, inputs = recognise(node, producers)
            attributes = {x.name: helper.get_attribute_value(x) for x in node.attribute}
            steps.insert(0, (OPERATORS[operator], attributes, inputs, list(node.output)))
            needed.update(inputs)
    return steps


def convert(tensor, device, dtype):
    """Sizes, scalars and a Resize's scales are Python's own numbers."""
    array = numpy_helper.to_array(tensor)
    if array.dtype.kind != "f" or array.shape in [(), (4,)]:
        return array.tolist()
    layout = torch.channels_last if array.ndim == 4 else torch.contiguous_format
    return torch.tensor(array).to(device, dtype, memory_format=layout)


def translate(model, device, dtype):
    graph = model.graph
    constants = {"": None} | {x.name: convert(x, device, dtype) for x in graph.initializer}
    steps, last = list_steps(graph), graph.output[0].name

    def forward(x):
        values = {**constants, "input": x}
        for operator, attributes, inputs, outputs in steps:
            results = operator(attributes, *[values[name] for name in inputs])
            for index, name in enumerate(outputs):
                values[name] = results[index] if len(outputs) > 1 else results
        return values[last]

    return forward
