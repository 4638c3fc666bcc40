"""The clika tool's commands, and the .npy files that it reads and writes."""

import json
import random
import re

import numpy as np
import pytest
from onnx_models import assert_same, build, floats, node
from random_nodes import noise


@pytest.fixture
def model(tmp_path):
    """A classifier of pictures of any size."""
    r = random.Random(0)
    nodes = [
        node("Conv", "x,w", "features", name="stem"),
        node("GlobalAveragePool", "features", "pooled"),
        node("Flatten", "pooled"),
    ]
    inputs = {"x": noise(r, [1, 3, 8, 8])}
    proto = build(nodes, inputs, {"w": noise(r, [10, 3, 3, 3])}, open_shapes=True)
    for dim, name in zip(proto.graph.input[0].type.tensor_type.shape.dim, "NCHW", strict=True):
        dim.dim_param = name
    proto.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 3
    (tmp_path / "model.onnx").write_bytes(proto.SerializeToString())
    return tmp_path / "model.onnx"


def test_info(clika):
    assert "cpu" in clika("info")
    assert "instruction set: baseline" in clika("info", env={"CLIKA_ISA": "baseline"})


def test_inspect(clika, model):
    text = clika("inspect", model)
    assert "x: float32[N,3,H,W]" in text
    assert re.search(r"Conv .* -> \[1,10,222,222\] +stem", text)
    assert "[2,10,30,62]" in clika("inspect", model, "--shape", "x=2x3x32x64")
    assert "task=raw" in clika(
        "inspect", model, *("--set", "task=raw", "--set", "normalize=unit", "--set", "size=8x8")
    )


def test_inspect_names_what_is_unsupported(clika, tmp_path):
    proto = build([node("Odd", "x")], {"x": floats(1)})
    (tmp_path / "model.onnx").write_bytes(proto.SerializeToString())
    text = clika("inspect", tmp_path / "model.onnx")
    assert "x: float32[1]" in text and "Odd" in text.split("Unsupported")[1]


def test_bench(clika, model):
    result = json.loads(clika("bench", model, "--seconds", "0", "--threads", "1", "--json"))
    assert {"median_ms", "p99_ms", "load_ms"} <= result.keys()
    assert result["min_ms"] <= result["median_ms"] <= result["p99_ms"]
    assert (result["runs"], result["threads"]) == (3, 1)
    assert "x [1,3,9,9]" in clika("bench", model, "--seconds", "0", "--shape", "1x3x9x9")


def test_profile(clika, model):
    _, steps, kernels = clika("profile", model, "--seconds", "0").split("\n\n")
    shares = [float(line.split()[2].rstrip("%")) for line in steps.splitlines()[1:]]
    assert sum(shares) == pytest.approx(100, abs=1)
    assert "stem" in steps and "Conv" in kernels
    assert kernels.splitlines()[-1].split()[0] == str(len(shares))


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("", "INVALID_ARGUMENT", "--help"),
        ("walk", "INVALID_ARGUMENT", "--help"),
        ("run", "INVALID_ARGUMENT", "one model"),
        ("info --fast", "INVALID_ARGUMENT", "--fast"),
        ("run {model} --output-dir {out}", "INVALID_ARGUMENT", "--input x=FILE.npy"),
        ("run {model} --input {x}", "INVALID_ARGUMENT", "--output-dir"),
        ("run {model} --input {x} --output-dir {x}/out", "IO_ERROR", "x.npy/out"),
        ("bench {model} --input z={x}", "INVALID_ARGUMENT", 'which has "x"'),
        ("bench {model} --input x={out}", "NOT_FOUND", "out"),
        ("bench {model} --input x={model}", "INVALID_ARGUMENT", "not a .npy file"),
        ("bench {model} --input x={integers}", "TYPE_MISMATCH", "int64"),
        ("bench {model} --shape x=1x4x8x8", "SHAPE_MISMATCH", "[1,4,8,8]"),
        ("bench {model} --shape x=large", "INVALID_ARGUMENT", "1x3x640x640"),
        ("bench {model} --seconds nan", "INVALID_ARGUMENT", "--seconds"),
        ("bench {model} --threads=-1", "INVALID_ARGUMENT", "--threads"),
        ("bench {model} --precision high", "INVALID_ARGUMENT", "auto or exact"),
        ("bench {model} --device cuda:99", "DEVICE_UNAVAILABLE", "cuda"),
        ("inspect {model} --set colour=rgb", "INVALID_ARGUMENT", "colour"),
    ],
)
def test_misuse(clika, model, tmp_path, arguments, code, cause):
    paths = {"model": model, "out": tmp_path / "out"}
    for name, dtype in [("x", np.float32), ("integers", np.int64)]:
        paths[name] = tmp_path / f"{name}.npy"
        np.save(paths[name], np.ones((1, 3, 8, 8), dtype))
    with pytest.raises(clika.Refusal) as caught:
        clika(*(word.format(**paths) for word in arguments.split()))
    assert caught.value.code == code and cause in caught.value.message


def test_a_name_may_hold_an_equals_sign(clika):
    inputs = {"a": floats(5), "a=b": floats(3)}
    assert_same(clika.run(build([node("Sub", "a,a=b")], inputs), inputs), [floats(2)])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(), (0, 2), (5,), (2, 3, 4)])
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8", "i1", ">i2", "<i8", "u1", ">u4", "?"])
def test_npy_round_trip(clika, dtype, shape, order):
    array = np.asarray(noise(random.Random(0), shape, np.int32), dtype, order)
    native = array.astype(array.dtype.newbyteorder("="))
    model = build([node("Identity", "x")], {"x": native})
    assert_same(clika.run(model, {"x": array}), [native])


def test_npy_version_2(clika, model, tmp_path):
    with open(tmp_path / "x.npy", "wb") as file:
        np.lib.format.write_array(file, np.ones((2, 3, 5, 4), np.float32), version=(2, 0))
    assert "x [2,3,5,4]" in clika("inspect", model, "--input", tmp_path / "x.npy")


@pytest.mark.parametrize("dtype", ["c8", "U3", "M8[s]", "f4,i4"])
def test_npy_of_another_type(clika, model, dtype):
    with pytest.raises(clika.Refusal, match="UNSUPPORTED.*not a real number"):
        clika.run(model, {"x": np.zeros(2, dtype)})


def test_npy_truncated_or_too_large(clika, model, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((1, 3, 3, 3), np.float32))
    content = (tmp_path / "x.npy").read_bytes()
    huge = [
        content.replace(b"(1, 3, 3, 3), }" + b" " * 20, b"(%28d, 3), }" % 10**n) for n in (12, 19)
    ]
    for damaged in [*(content[:length] for length in range(8, len(content), 7)), *huge]:
        (tmp_path / "x.npy").write_bytes(damaged)
        with pytest.raises(clika.Refusal, match="x.npy: .*(truncated|overflows)"):
            clika("bench", model, "--input", tmp_path / "x.npy")
