"""Times Clika on a GPU beside PyTorch in float16, channels-last, compiled and in a CUDA graph.

Both run the same ONNX graph, from launch to completion, with input and outputs on the device.
"""

import multiprocessing
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import networks
import onnx
from onnx import helper, numpy_helper

REPLAY = Path(os.environ.get("CLIKA_BUILD_DIR", "build")) / "tests/bench/replay"
BATCHES = [1, 32]


def open_batch(model):
    """Lets a model that was exported for one picture take any number."""
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    shapes = {node.input[1] for node in model.graph.node if node.op_type == "Reshape"}
    for tensor in model.graph.initializer:
        if tensor.name in shapes:
            shape = numpy_helper.to_array(tensor).copy()
            shape[0] = 0
            tensor.CopyFrom(numpy_helper.from_array(shape, tensor.name))
    return model


def translate(model):
    """The graph as a PyTorch function, for the operators that these models have."""
    import torch
    from torch.nn import functional

    def take(x, starts, ends, axes):
        return x[(slice(None),) * axes[0] + (slice(starts[0], ends[0]),)]

    operators = {
        "Add": lambda a, x, y: x + y,
        "Sub": lambda a, x, y: x - y,
        "Mul": lambda a, x, y: x * y,
        "Div": lambda a, x, y: x / y,
        "Relu": lambda a, x: x.relu(),
        "Sigmoid": lambda a, x: x.sigmoid(),
        "Clip": lambda a, x, low, high: x.clamp(low, high),
        "Softmax": lambda a, x: x.softmax(a["axis"]),
        "Conv": lambda a, x, w, b=None: functional.conv2d(
            x, w, b, a["strides"], a["pads"][:2], a["dilations"], a["group"]
        ),
        "MaxPool": lambda a, x: functional.max_pool2d(
            x, a["kernel_shape"], a["strides"], a["pads"][:2]
        ),
        "GlobalAveragePool": lambda a, x: x.mean((2, 3), keepdim=True),
        "Resize": lambda a, x, _, scales: functional.interpolate(x, scale_factor=scales[2]),
        "Gemm": lambda a, x, w, b: functional.linear(x, w, b),
        "Concat": lambda a, *parts: torch.cat(parts, a["axis"]),
        "Split": lambda a, x, sizes: x.split(sizes, a["axis"]),
        "Slice": lambda a, *inputs: take(*inputs),
        "Flatten": lambda a, x: x.flatten(1),
        "Reshape": lambda a, x, shape: x.reshape(x.shape[0], *shape[1:]),
        "Transpose": lambda a, x: x.permute(a["perm"]),
    }
    constants = {"": None}
    for tensor in model.graph.initializer:
        array = numpy_helper.to_array(tensor)
        if array.dtype.kind != "f" or array.ndim == 0 or array.shape == (4,):
            constants[tensor.name] = array.tolist()
        else:
            layout = torch.channels_last if array.ndim == 4 else torch.contiguous_format
            constants[tensor.name] = torch.tensor(array).to(
                "cuda", torch.half, memory_format=layout
            )
    steps = [
        (
            operators[node.op_type],
            {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute},
            list(node.input),
            list(node.output),
        )
        for node in model.graph.node
    ]
    first, last = model.graph.input[0].name, model.graph.output[0].name

    def forward(x):
        values = {**constants, first: x}
        for operator, attributes, inputs, outputs in steps:
            results = operator(attributes, *[values[name] for name in inputs])
            for index, name in enumerate(outputs):
                values[name] = results[index] if len(outputs) > 1 else results
        return values[last]

    return forward


def time_both(path, batch, ready, turn):
    """The cases compile side by side, and then take turns on the GPU."""
    import torch

    torch.backends.cudnn.benchmark = True
    model = onnx.load(path)
    shape = [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim[1:]]
    picture = torch.rand(batch, *shape).to("cuda", torch.half, memory_format=torch.channels_last)
    forward = torch.compile(translate(model))
    with torch.no_grad():
        # cuDNN picks its kernels by timing, which it must do undisturbed.
        with turn:
            translate(model)(picture)
            torch.cuda.synchronize()
        try:
            forward(picture)
        finally:
            ready.wait()
        with turn:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                forward(picture)
            times = []
            for _ in range(301):
                start = time.perf_counter()
                graph.replay()
                torch.cuda.synchronize()
                times.append(1e3 * (time.perf_counter() - start))
            ours = subprocess.check_output([REPLAY, path, "cuda", str(batch)])
    return statistics.median(times), float(ours)


def main():
    models = {name: networks.MAKERS[name]() for name in ["resnet-50", "mobilenet-v2"]}
    if corpus := os.environ.get("CLIKA_CORPUS"):
        models["yolov8n"] = open_batch(onnx.load(Path(corpus, "models/yolov8n-dequant.onnx")))
    cases = [(name, batch) for batch in BATCHES for name in models]
    processes = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as temporary, processes.Manager() as manager:
        folder = Path(temporary)
        for name, model in models.items():
            onnx.save(model, folder / f"{name}.onnx")
        locks = manager.Barrier(len(cases)), manager.Lock()
        with processes.Pool(len(cases)) as pool:
            jobs = [(folder / f"{name}.onnx", batch, *locks) for name, batch in cases]
            times = pool.starmap(time_both, jobs, chunksize=1)

    print("| Model | Batch | PyTorch, ms | Clika, ms | Speed-up |\n|---|--:|--:|--:|--:|")
    for (name, batch), (theirs, ours) in zip(cases, times, strict=True):
        print(f"| {name} | {batch} | {theirs:.3f} | {ours:.3f} | {theirs / ours:.2f}× |")


if __name__ == "__main__":
    main()
