"""Each picture of a batch gets what ONNX Runtime gives for it alone."""

import os
import subprocess

import numpy as np
import onnx
import pytest
import reference
from network import Network
from random_networks import RandomNetwork

SEEDS = [seed for seed in range(int(os.environ.get("CLIKA_TEST_SEEDS", 60))) if seed % 4 != 3]


@pytest.fixture
def run_batch(build_dir, library, tmp_path):
    """Checks the results of `count` pictures, and returns the mean size of their batches."""

    def run(model, shape, device="cpu", precision="exact", batch=3, count=3):
        if not library.has_device(device):
            pytest.skip(f"there is no {device} device")
        channels, height, width = shape
        random = np.random.default_rng(0)
        pictures = random.integers(0, 256, (count, height, width, channels), np.uint8)
        pictures //= np.arange(1, count + 1, dtype=np.uint8).reshape(-1, 1, 1, 1)
        np.save(tmp_path / "pictures.npy", pictures)
        onnx.save(model, tmp_path / "model.onnx")
        command = [build_dir / "tests/engine/run-batch", tmp_path / "model.onnx", device, precision]
        size = float(subprocess.check_output([*command, str(batch), tmp_path], timeout=120))

        for index, picture in enumerate(pictures):
            given = picture.transpose(2, 0, 1)[None].astype(np.float32) / 255
            expected = reference.run_onnxruntime(model, {model.graph.input[0].name: given})
            ours = [np.load(tmp_path / f"{index}-{slot}.npy") for slot in range(len(expected))]
            assert reference.worst_error(ours, expected) <= reference.BOUNDS[device, precision]
        return size

    return run


def fix_batch(model):
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    return model


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_random_networks(run_batch, device, seed):
    net = RandomNetwork(seed)
    model = net.generate()
    run_batch(fix_batch(model) if seed % 2 else model, net.shape, device)


def reshape(net, x, *sizes):
    return net.node("Reshape", x, net.ints(*sizes))


def attend(net, x):
    """As PyTorch's MultiheadAttention is exported: sequence first, heads merged with the batch."""
    tokens = net.node("Transpose", reshape(net, x, 1, 8, 24), perm=[2, 0, 1])
    heads = net.node("Transpose", reshape(net, tokens, 24, 2, 4), perm=[1, 0, 2])
    scores = net.node("MatMul", heads, net.node("Transpose", heads, perm=[0, 2, 1]))
    return reshape(net, net.node("MatMul", net.node("Softmax", scores), heads), 1, -1)


def quantise_dynamically(net, x):
    net.nodes.append(onnx.helper.make_node("DynamicQuantizeLinear", [x], ["q", "scale", "zero"]))
    return net.node("Mul", x, "scale")


def scale_parts(net, x):
    """As many parts as a batch has items, so that the two would broadcast."""
    parts = net.node("Transpose", reshape(net, x, 1, 3, 64), perm=[1, 0, 2])
    scaled = net.node("Mul", parts, net.node("ReduceMax", reshape(net, x, 1, 1, -1), axes=[2]))
    return net.node("Transpose", scaled, perm=[1, 0, 2])


KEEP_ITEMS_APART = {
    "sizes that say 1": lambda net, x: net.node("Softmax", reshape(net, x, 1, 2, 4, -1), axis=2),
    "no batch axis": lambda net, x: net.relu(net.node("Squeeze", x, net.ints(0))),
    "rows": lambda net, x: net.node("MatMul", reshape(net, x, -1, 6), net.noise((6, 5))),
    "resize to sizes": lambda net, x: net.node("Resize", x, "", "", net.ints(1, 8, 8, 12)),
    "class token": lambda net, x: net.node("Concat", x, net.noise((1, 2, 4, 6)), axis=1),
    "attention": attend,
}

MIX_ITEMS = {
    "one range for all": quantise_dynamically,
    "mean of all": lambda net, x: net.node("Sub", x, net.node("ReduceMean", x)),
    "softmax of all": lambda net, x: net.node("Softmax", reshape(net, x, -1)),
    "softmax of rows": lambda net, x: net.node("Softmax", reshape(net, x, 8, 24), axis=0),
    "first item": lambda net, x: net.node("Gather", x, net.ints(0)),
    "flipped": lambda net, x: net.node("Slice", x, *map(net.ints, (-1, -99, 0, -1))),
    "shifted": lambda net, x: net.node("Pad", x, net.ints(1, 0, 0, 0, -1, 0, 0, 0)),
    "resized": lambda net, x: net.node(
        "Resize", x, "", net.constant([1.3, 1, 1, 1]), nearest_mode="floor"
    ),
    "items along two axes": scale_parts,
    "two items": lambda net, x: net.node("Concat", x, net.relu(x), axis=0),
    "repeated": lambda net, x: net.node("Tile", x, net.ints(2, 1, 1, 1)),
    "running sum": lambda net, x: net.node("CumSum", x, net.constant(0, np.int64)),
    "items inside": lambda net, x: net.node("Transpose", x, perm=[1, 0, 2, 3]),
    "normalised as one": lambda net, x: net.node(
        "LayerNormalization", x, net.noise((1, 8, 4, 6)), axis=0
    ),
}


@pytest.mark.parametrize("name", KEEP_ITEMS_APART | MIX_ITEMS)
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_only_a_graph_that_keeps_items_apart_is_batched(run_batch, device, name):
    net = Network((3, 4, 6))
    model = net.finish((KEEP_ITEMS_APART | MIX_ITEMS)[name](net, net.conv("input", 8, 3)))
    size = run_batch(fix_batch(model), net.shape, device)
    assert size == (3 if name in KEEP_ITEMS_APART else 1)


@pytest.mark.parametrize(("device", "size"), [("cpu", 21 / 7), ("cuda", 7)])
def test_a_batch_that_does_not_fill(run_batch, device, size):
    """A CPU runs 4, 2 and 1, and a GPU fills up."""
    net = Network((3, 8, 8))
    model = net.finish(net.conv("input", 8, 3))
    assert run_batch(model, net.shape, device, batch=8, count=7) == pytest.approx(size)


@pytest.mark.parametrize("name", ["yolov8n-dequant", "yolox-nano", "ultraface-rfb-320"])
def test_real_detectors_with_a_batch_of_one(run_batch, corpus, name):
    model = onnx.load(corpus / "models" / f"{name}.onnx")
    shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
    assert run_batch(model, shape[1:], batch=2, count=2) == 2
