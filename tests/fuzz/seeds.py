"""seeds.py FOLDER: writes the first inputs of the fuzz targets."""

import io
import json
import sys
import warnings
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_models import build, node
from random_networks import RandomNetwork
from random_programs import RandomProgram

MAX_BYTES = 16384
FAMILIES = Path(__file__).parents[2] / "engine/describe/families"
# The shapes of the input and the output.
DESCRIBED = {
    "detector": ([1, 3, 32, 32], [1, 6, 21]),
    "classifier": ([1, 3, "height", "width"], [1, 2]),
    "picture": ([1, 3, 8, 8], [1, 2, 8, 8]),
    "sound": ([1, 512], [1, 2]),
}


def with_constant_inputs(case):
    """Small inputs become initializers, so that the fuzzer can change them."""
    model = type(case.model).FromString(case.model.SerializeToString())
    for port, value in list(zip(model.graph.input, case.data_sets[0][0], strict=False))[1:]:
        if isinstance(value, np.ndarray | np.generic) and value.size <= 16:
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), port.name))
    return model


def make_models():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield from map(with_constant_inputs, collect_testcases())
    for seed in range(300):
        for net in RandomNetwork(seed), RandomProgram(seed):
            net.width = lambda: 4
            yield net.generate()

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


def make_described(input_shape, output_shape):
    nodes = [node("ReduceMean", "x", "mean", keepdims=0), node("Expand", "mean,shape")]
    model = build(nodes, {}, {"shape": np.array(output_shape)})
    model.graph.input.append(helper.make_tensor_value_info("x", TensorProto.FLOAT, input_shape))
    return model.SerializeToString()


def make_descriptions():
    config = json.dumps(
        {"id2label": {"0": "cat", "1": "dog"}, "architectures": ["ViTForImageClassification"]}
    )
    preprocessing = json.dumps(
        {"size": {"height": 8, "width": 8}, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    )
    labels = ["cat\ndog\n", "names:\n  0: cat\n  1: 'dog'\n"]
    texts = [path.read_text() for path in sorted(FAMILIES.glob("*.modelinfo"))]
    for task in ["detect", "classify", "semantic", "sound\nrate=16000\nfeatures=pcm"]:
        texts += [
            f"[clika]\ntask={task}\nnormalize=unit\nlabels=labels.{x}\n" for x in ("txt", "yaml")
        ]
    for name in DESCRIBED:
        yield "\f".join([f"{name}\n", *labels, config, preprocessing]).encode()
        for text in texts:
            yield "\f".join([f"{name}\n{text}", *labels]).encode()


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
    write(root / "described", ((name, make_described(*ports)) for name, ports in DESCRIBED.items()))
