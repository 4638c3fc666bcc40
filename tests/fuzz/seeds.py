"""seeds.py FOLDER: writes the first inputs of the fuzz targets."""

import io
import json
import random
import sys
import warnings
from pathlib import Path

import numpy as np
import test_attention
import test_quantised_operators
import test_shape_arithmetic
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_models import build, node
from random_layers import MAKERS
from random_networks import RandomNetwork
from random_programs import RandomProgram
from random_quantised import make_quantised_network
from random_views import RandomViews

MAX_BYTES = 16384
FAMILIES = Path(__file__).parents[2] / "engine/describe/families"
# The shapes of the input and of the outputs, and settings that suit them.
DESCRIBED = {
    "detector": (
        [[1, 3, 32, 32], [1, 6, 21]],
        ["task=detect tiles=2x2 iou=0.5 top=5 classes=cat", "task=oriented resize=letterbox"],
    ),
    "poser": ([[1, 3, 32, 32], [1, 12, 21]], ["task=pose keypoints=2x3 regions=* margin=0.1"]),
    "segmenter": ([[1, 3, 32, 32], [1, 10, 21], [1, 4, 8, 8]], ["task=segment resize=crop"]),
    "list": ([[1, 3, 8, 8], [1, 9, 6]], ["layout=list columns=cx,cy,w,h,score,class"]),
    "classifier": (
        [[1, 3, "height", "width"], [1, 2]],
        ["task=classify size=frame short-side=8..16 long-side=32 stride=4", "task=embed size=8x-1"],
    ),
    "clip": ([[1, "frames", 3, 8, 8], [1, 2]], ["task=classify window=2 hop=1 mean=1,2,3"]),
    "picture": ([[1, 3, 8, 8], [1, 2, 8, 8]], ["task=semantic tiles=native"]),
    "matte": ([[1, 3, 8, 8], [1, 1, 16, 16]], ["task=image", "task=text", "layout=depth"]),
    "sound": ([[1, 512], [1, 2]], ["task=sound rate=16000 hop=256 min-gap=0.01 hysteresis=0.1"]),
    "bands": (
        [[1, "frames", 2], [1, 2]],
        ["task=embed rate=8000 features=fbank window=4 bins=2 frame-hop=80 cmvn=cmvn.txt"],
    ),
    "spectrum": (
        [[1, 33, 1, 2], [1, 33, 1, 2]],
        ["task=enhance rate=16000 features=stft window=64 hop=32 taper=vorbis delay=3"],
    ),
}


def with_constant_inputs(case):
    """Small inputs become initializers, so that the fuzzer can change them."""
    model = type(case.model).FromString(case.model.SerializeToString())
    for port, value in list(zip(model.graph.input, case.data_sets[0][0], strict=False))[1:]:
        if isinstance(value, np.ndarray | np.generic) and value.size <= 16:
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), port.name))
    return model


def without_unused_constants(model):
    used = {name for each in model.graph.node for name in each.input}
    for tensor in [tensor for tensor in model.graph.initializer if tensor.name not in used]:
        model.graph.initializer.remove(tensor)
    return model


def make_idioms():
    """What the passes recognise, and the operators that ONNX has no tests of."""
    blocks, shapes = test_attention, test_shape_arithmetic
    for lines in blocks.SPELLINGS.values():
        yield build(list(blocks.parse(lines)), blocks.INPUTS, blocks.CONSTANTS)
    for lines, _ in blocks.LAYERS.values():
        yield build(list(blocks.parse(lines)), blocks.ROWS, blocks.LAYER)
    for line in blocks.RUNTIME_NODES:
        yield blocks.build_runtime_node(line)[0]
    for case in test_quantised_operators.CASES:
        yield test_quantised_operators.build_case(*case.values, 1)[0]
    for nodes in shapes.IDIOMS.values():
        x = {"x": np.zeros((1, 1, 1), np.float32)}
        yield build([node("Shape", "x", "shape"), *nodes], x, shapes.CONSTANTS, open_shapes=True)


def make_models():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield from map(with_constant_inputs, collect_testcases())
    for seed in range(300):
        for net in RandomNetwork(seed), RandomProgram(seed):
            net.width = lambda: 4
            yield net.generate()
        yield RandomViews(seed).generate()
        yield make_quantised_network(seed)[0]
        use = MAKERS[seed % len(MAKERS)](random.Random(seed))
        x = {"x": np.zeros(use.shape, use.dtype)}
        yield build(use.nodes, x, use.constants, use.outputs, use.opset)
    yield from map(without_unused_constants, make_idioms())

    x = {"x": np.zeros(3, np.float32)}
    sparse = helper.make_sparse_tensor(*map(numpy_helper.from_array, [x["x"], np.arange(3)]), [3])
    nodes = [node("Constant", "", "c", sparse_value=sparse), node("Add", "x,c")]
    model = build([node("F", "x", domain="local")], x)
    model.functions.append(helper.make_function("local", "F", ["x"], ["y"], nodes, []))
    yield model


def make_arrays():
    for dtype in ["?", "u1", "<i2", ">i4", "f2", "f4", ">f8"]:
        for shape in [(), (0,), (2, 3)]:
            for version in [(1, 0), (2, 0)]:
                file = io.BytesIO()
                np.lib.format.write_array(file, np.ones(shape, dtype).T, version)
                yield file.getvalue()


def make_described(input_shape, *output_shapes):
    """Its outputs are noise, which the input shifts a little."""
    noise = np.random.default_rng(0)
    tables = {f"t{i}": noise.random(shape, np.float32) for i, shape in enumerate(output_shapes)}
    nodes = [node("ReduceMean", "x", "mean", keepdims=0)]
    nodes += [node("Add", f"mean,{name}", f"y{name}") for name in tables]
    model = build(nodes, {}, tables, ",".join(f"y{name}" for name in tables))
    model.graph.input.append(helper.make_tensor_value_info("x", TensorProto.FLOAT, input_shape))
    return model.SerializeToString()


def make_descriptions():
    config = json.dumps(
        {"id2label": {"0": "cat", "1": "dog"}, "architectures": ["ViTForImageClassification"]}
    )
    preprocessing = json.dumps(
        {"size": {"height": 8, "width": 8}, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    )
    labels = ["id,name\n0,cat\n1,dog\n", "names:\n  0: cat\n  1: 'dog'\n"]
    families = [path.read_text() for path in sorted(FAMILIES.glob("*.modelinfo"))]
    for name, (_, settings) in DESCRIBED.items():
        yield "\f".join([f"{name}\n", *labels, config, preprocessing]).encode()
        texts = [
            "\n".join(["[clika]", "normalize=unit", *words.split(), more])
            for words in settings
            for more in ("", "labels=labels.txt", "labels=labels.yaml")
        ]
        for text in families + texts:
            yield "\f".join([f"{name}\n{text}", *labels, "", "", "[ 1 2 3\n 4 5 0 ]"]).encode()


def write(folder, contents):
    folder.mkdir(parents=True)
    for name, content in contents:
        if len(content) <= MAX_BYTES:
            (folder / str(name)).write_bytes(content)


if __name__ == "__main__":
    root = Path(sys.argv[1])
    write(root / "model", enumerate(model.SerializeToString() for model in make_models()))
    write(root / "npy", enumerate(make_arrays()))
    write(root / "description", enumerate(make_descriptions()))
    models = {name: make_described(*shapes) for name, (shapes, _) in DESCRIBED.items()}
    write(root / "described", models.items())
