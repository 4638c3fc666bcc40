"""The ways in which a file may hold a model, and those in which it may be broken."""

import os
import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import assert_same, build, floats, ints, node
from random_nodes import noise

X = {"x": floats(1, 2, 3)}
WEIGHTS = floats(10, 20, 30)


def adding(tensor=None):
    """x + w."""
    model = build([node("Add", "x,w")], X, {"w": WEIGHTS})
    if tensor is not None:
        model.graph.initializer[0].CopyFrom(tensor)
    return model


def refusal(clika, model, inputs=X):
    with pytest.raises(clika.Refusal) as caught:
        clika.run(model, inputs)
    return f"{caught.value.code}: {caught.value.message}"


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]
)
def test_tensors_in_typed_fields_and_raw(clika, dtype, raw):
    array = np.array([[0, 1], [-2, 100]]).astype(dtype)
    model = build([node("Identity", "w")], {})
    onnx_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    data = array.tobytes() if raw else array
    model.graph.initializer.append(helper.make_tensor("w", onnx_type, array.shape, data, raw))
    assert_same(clika.run(model, {}), [array.astype("f4" if dtype == "f2" else dtype)])


def test_an_initializer_listed_as_an_input_is_not_one(clika):
    model = adding()
    model.graph.input.insert(0, helper.make_tensor_value_info("w", TensorProto.FLOAT, [3]))
    assert_same(clika.run(model, X), [floats(11, 22, 33)])


def test_outputs_may_be_inputs_constants_and_repeated(clika):
    model = build([node("Neg", "x")], X, {"w": WEIGHTS}, "x,w,y,y")
    assert_same(clika.run(model, X), [X["x"], WEIGHTS, -X["x"], -X["x"]])


def test_a_long_chain_in_reverse_order(clika):
    nodes = [node("Neg", f"v{i - 1}" if i else "x", f"v{i}") for i in reversed(range(30001))]
    assert_same(clika.run(build(nodes, X, outputs="v30000"), X), [-X["x"]])


def test_float16_computes_in_float32(clika):
    nodes = [
        node("Constant", "", "c", value=numpy_helper.from_array(np.float16([1000]))),
        node("Mul", "x,c", "large"),
        node("Cast", "large", to=TensorProto.FLOAT16),
    ]
    model = build(nodes, {"x": np.float16([100])})
    for dtype in (np.float16, np.float32):
        assert_same(clika.run(model, {"x": np.array([100], dtype)}), [floats(100000)])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"<!DOCTYPE html>\n<html></html>\n", "is text"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "Git LFS"),
        (b"PK\x03\x04" + bytes(100), "PyTorch checkpoint"),
        (b"\x1c\0\0\0TFL3" + bytes(100), "TensorFlow Lite"),
        (b"\x89PNG\r\n\x1a\n" + bytes(100), "not an ONNX model"),
    ],
)
def test_a_file_that_is_not_onnx(clika, tmp_path, content, cause):
    (tmp_path / "other.onnx").write_bytes(content)
    message = refusal(clika, tmp_path / "other.onnx")
    assert message.startswith("INVALID_MODEL") and cause in message and "other.onnx" in message


def test_a_path_that_is_not_a_file(clika, tmp_path):
    os.mkfifo(tmp_path / "pipe.onnx")
    assert refusal(clika, tmp_path / "missing.onnx").startswith("NOT_FOUND")
    assert "pipe.onnx" in refusal(clika, tmp_path / "pipe.onnx")
    assert tmp_path.name in refusal(clika, tmp_path)


def test_a_file_over_the_limit(clika, tmp_path):
    with open(tmp_path / "sparse.onnx", "wb") as file:
        file.truncate(2**31)
    assert refusal(clika, tmp_path / "sparse.onnx").startswith("LIMIT_EXCEEDED")


def test_every_truncation(clika, tmp_path):
    content = adding().SerializeToString()
    for length in range(1, len(content)):
        (tmp_path / "cut.onnx").write_bytes(content[:length])
        assert "truncated" in refusal(clika, tmp_path / "cut.onnx"), length


def test_deeply_nested_graphs_are_refused(clika, tmp_path):
    def field(number, content):
        length, size = b"", len(content)
        while size > 127:
            length, size = length + bytes([size & 127 | 128]), size >> 7
        return bytes([number << 3 | 2]) + length + bytes([size]) + content

    nodes = b""
    for _ in range(20000):
        nodes = field(1, field(4, b"If") + field(5, b"\xa0\x01\x05" + field(6, nodes)))
    model = adding()
    graph = model.graph.SerializeToString() + nodes
    model.ClearField("graph")
    (tmp_path / "deep.onnx").write_bytes(model.SerializeToString() + field(7, graph))
    assert "nest more than 64 deep" in refusal(clika, tmp_path / "deep.onnx")


def test_names_that_are_not_text(clika, tmp_path):
    content = build([node("Odd", "x", name="a?\nb")], X).SerializeToString()
    (tmp_path / "names.onnx").write_bytes(content.replace(b"a?", b"a\xff"))
    assert '"a\ufffd b"' in refusal(clika, tmp_path / "names.onnx")


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("Add", "x,b", "a"), node("Neg", "a", "b"), node("Neg", "b")], "cycle"),
        ([node("Add", "x,y", name="loop")], 'node "loop": the graph has a cycle'),
        ([node("Add", "x,z", name="sum")], 'node "sum": its input "z" is not defined'),
        ([node("Neg", "x"), node("Abs", "x", name="again")], 'node "again": "y" is defined twice'),
        ([node("Neg", "x", "x")], '"x" is defined twice'),
        ([node("Neg", "x", "z")], 'output "y" is not defined'),
    ],
)
def test_a_broken_graph(clika, nodes, cause):
    message = refusal(clika, build(nodes, X))
    assert message.startswith("INVALID_MODEL") and cause in message


@pytest.mark.parametrize(
    ("nodes", "opset", "names"),
    [
        (
            [node("Even", "x", "a"), node("Odd", "a", name="last")],
            18,
            ["Even", "Odd", "last"],
        ),
        ([node("Relu", "x", domain="com.example")], 18, ["com.example.Relu"]),
        ([node("Copy", "x", domain="clika")], 18, ["clika.Copy"]),
        ([node("clika.Copy", "x")], 18, ["clika.Copy"]),
        ([node("Relu", "x")], 1000, ["opset 1000"]),
    ],
)
def test_unsupported_operators_are_named(clika, nodes, opset, names):
    message = refusal(clika, build(nodes, X, opset=opset))
    assert message.startswith("UNSUPPORTED") and all(name in message for name in names)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dims": [3], "raw_data": bytes(8)}, "has 8 bytes"),
        ({"dims": [3], "float_data": [1, 2, 3, 4]}, "has 16 bytes"),
        ({"dims": [3], "int64_data": [1, 2, 3]}, "has 0 bytes"),
        ({"dims": [2**40]}, "has 0 bytes"),
        ({"dims": [2**40, 2**40]}, "overflows"),
        ({"dims": [-3]}, "negative"),
        ({"dims": [1] * 9, "float_data": [1]}, "rank is 9"),
        ({"dims": [1], "data_type": TensorProto.STRING, "string_data": [b"a"]}, "UNSUPPORTED"),
    ],
)
def test_a_broken_tensor(clika, fields, cause):
    tensor = TensorProto(name="w", **{"data_type": TensorProto.FLOAT} | fields)
    message = refusal(clika, adding(tensor))
    assert cause in message and 'initializer "w"' in message


@pytest.mark.parametrize("dtype", ["f2", "f4", "i8"])
@pytest.mark.parametrize("raw", [False, True])
def test_large_tensors_wherever_they_stand(clika, dtype, raw):
    """They are read from the file only when they are needed."""
    arrays = [np.random.default_rng(i).integers(-99, 99, 4099).astype(dtype) for i in range(3)]
    kind = helper.np_dtype_to_tensor_dtype(arrays[0].dtype)
    a, b, c = (
        helper.make_tensor(name, kind, [4099], array.tobytes() if raw else array, raw)
        for name, array in zip("abc", arrays, strict=True)
    )
    inner = helper.make_graph([], "inner", [], [onnx.ValueInfoProto(name="c")], [c])
    nodes = [
        node("Constant", "", "b", value=b),
        node("If", "x", then_branch=inner, else_branch=inner),
    ]
    model = build(nodes, {"x": np.array(True)}, outputs="a,b,y")
    model.graph.initializer.append(a)
    expected = [array.astype("f4" if dtype == "f2" else dtype) for array in arrays]
    assert_same(clika.run(model, {"x": np.array(True)}), expected)


def with_sparse(indices):
    sparse = helper.make_sparse_tensor(
        numpy_helper.from_array(floats(5, 7), "w"), numpy_helper.from_array(indices), [2, 3]
    )
    model = build([node("Constant", "", "c", sparse_value=sparse), node("Sum", "x,w,c")], X)
    model.graph.sparse_initializer.append(sparse)
    return model


@pytest.mark.parametrize("indices", [ints(1, 5), ints([0, 1], [1, 2])])
def test_sparse_tensors(clika, indices):
    assert_same(clika.run(with_sparse(indices), X), [floats([1, 12, 3], [1, 2, 17])])


@pytest.mark.parametrize("indices", [ints(1, 6), ints(-1, 2), ints([0, 3], [1, 2]), ints(1)])
def test_a_sparse_tensor_with_wrong_indices(clika, indices):
    assert "index" in refusal(clika, with_sparse(indices))


def test_inspect_lists_everything_unsupported_by_node(clika, tmp_path):
    inner = helper.make_graph(
        [node("Odd", "x", "z", name="inner")], "inner", [], [onnx.ValueInfoProto(name="z")]
    )
    nodes = [
        node("Odd", "x", "a", name="first"),
        node("Cast", "a", "b", to=TensorProto.STRING, name="cast"),
        node("Equal", "b,words", "c", name="compare"),
        node("If", "c", then_branch=inner, else_branch=inner),
    ]
    model = build(nodes, X)
    for name in ("words", "unused"):
        model.graph.initializer.append(helper.make_tensor(name, TensorProto.STRING, [1], [b"a"]))
    model.graph.input.append(helper.make_tensor_value_info("text", TensorProto.STRING, [1]))
    onnx.save(model, tmp_path / "odd.onnx")
    lines = clika("inspect", tmp_path / "odd.onnx").split("Unsupported\n")[1].splitlines()
    places = [
        'input "text"',
        *(f'node "{n}"' for n in ["first", "cast", "compare"] + ["inner"] * 2),
    ]
    assert [line.split(":")[0].strip() for line in lines] == places


def test_the_memory_limit(clika):
    model = build(
        [node("Expand", "x,shape", "wide"), node("Neg", "wide")], X, {"shape": ints(2**22, 3)}
    )
    with pytest.raises(clika.Refusal, match="OUT_OF_MEMORY.*CLIKA_MEMORY_LIMIT allows"):
        clika.run(model, X, env={"CLIKA_MEMORY_LIMIT": "20"})


def write_external(folder, **entries):
    tensor = TensorProto(name="w", dims=[3], data_type=TensorProto.FLOAT)
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(adding(tensor).SerializeToString())
    return folder / "model.onnx"


def test_external_data_in_a_hub_cache(clika, tmp_path, monkeypatch):
    write_external(tmp_path / "blobs", location="w.bin", offset=4).rename(tmp_path / "blobs/1")
    (tmp_path / "blobs/2").write_bytes(bytes(4) + WEIGHTS.tobytes() + bytes(4))
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/model.onnx").symlink_to("../blobs/1")
    (tmp_path / "snapshot/w.bin").symlink_to("../blobs/2")
    monkeypatch.chdir(tmp_path)
    assert_same(clika.run("snapshot/model.onnx", X), [floats(11, 22, 33)])


def test_external_data_beyond_four_gibibytes(clika, tmp_path):
    path = write_external(tmp_path, location="w.bin", offset=2**32 + 4)
    with open(tmp_path / "w.bin", "wb") as file:
        file.seek(2**32 + 4)
        file.write(WEIGHTS.tobytes())
    assert_same(clika.run(path, X), [floats(11, 22, 33)])


def test_external_data_as_onnx_writes_it(clika, tmp_path):
    onnx.save(adding(), tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    assert_same(clika.run(tmp_path / "model.onnx", X), [floats(11, 22, 33)])


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "missing.bin"}, "NOT_FOUND"),
        ({"location": "short.bin"}, "truncated"),
        ({"location": "w.bin", "offset": 4}, "truncated"),
        ({"location": "w.bin", "offset": 2**63 - 1}, "truncated"),
        ({"location": "w.bin", "offset": -4}, "offset"),
        ({"location": "w.bin", "length": 8}, "length"),
        ({"location": "pipe"}, "not a regular file"),
        ({"location": "../outside.bin"}, "leaves the model's folder"),
        ({"location": "link.bin"}, "leaves the model's folder"),
        ({"location": "./../outside.bin"}, "leaves the model's folder"),
        ({"location": "{}/outside.bin"}, "leaves the model's folder"),
    ],
)
def test_broken_external_data(clika, tmp_path, entries, cause):
    location = entries["location"].format(tmp_path)
    path = write_external(tmp_path / "model", **entries | {"location": location})
    (tmp_path / "outside.bin").write_bytes(WEIGHTS.tobytes())
    (tmp_path / "model/w.bin").write_bytes(WEIGHTS.tobytes())
    (tmp_path / "model/short.bin").write_bytes(WEIGHTS.tobytes()[:-1])
    os.mkfifo(tmp_path / "model/pipe")
    (tmp_path / "model/link.bin").symlink_to("../outside.bin")
    message = refusal(clika, path)
    assert cause in message and location in message


def test_changed_bytes_never_crash(clika, tmp_path):
    r = random.Random(0)
    nodes = [
        node("Conv", "x,w", "a", pads=[1, 1, 1, 1], strides=[2, 2], group=2),
        node("MaxPool", "a", "b", kernel_shape=[2, 2]),
        node("Resize", "b,,s", "c", mode="linear"),
        node("Split", "c", "d,e", axis=1, num_outputs=2),
        node("Concat", "e,d", "f", axis=2),
        node("Transpose", "f", "g", perm=[0, 2, 3, 1]),
        node("Reshape", "g,r"),
    ]
    inputs = {"x": noise(r, [1, 2, 6, 6])}
    constants = {"w": noise(r, [2, 1, 2, 2]), "s": floats(1, 1, 2, 2), "r": ints(2, -1)}
    content = build(nodes, inputs, constants).SerializeToString()

    codes = set()
    for _ in range(600):
        changed = bytearray(content)
        changed[r.randrange(len(changed))] = r.choice([0, 1, 2, 3, 7, 128, 255])
        (tmp_path / "changed.onnx").write_bytes(changed)
        try:
            clika.run(tmp_path / "changed.onnx", inputs)
            codes.add("OK")
        except clika.Refusal as failure:
            codes.add(failure.code)
    assert codes >= {"OK", "INVALID_MODEL", "UNSUPPORTED", "SHAPE_MISMATCH"}
