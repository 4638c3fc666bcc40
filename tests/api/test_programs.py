"""What the library exports, and the programs that are built on it."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from eager import FUNCTION_NAMES
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
HEADERS = ROOT / "engine/include/clika"
MANUAL = (ROOT / "docs/api.md").read_text()
EXAMPLES = re.findall(r"```c\n(.*?)```\n\n```text\n(.*?)```", MANUAL, re.DOTALL)
LOOP = """
<ir_version: 10, opset_import: ["": 18]>
loop (float[1, 64, 20, 20] x) => (float[n, m] y) {
  trips = Constant <value_int = 3> ()
  last, all = Loop (trips, , x) <body = trip (int64 i, bool on, float[1, 64, 20, 20] before)
      => (bool still, float[1, 64, 20, 20] after, float[1, 64, 20, 20] kept) {
    still = Identity (on)
    after = Tanh (before)
    kept = Relu (after)
  }>
  parts = SplitToSequence (all)
  joined = ConcatFromSequence <axis = 1> (parts)
  places = NonZero (joined)
  y = Cast <to = 1> (places)
}
"""
PAIR = """
<ir_version: 10, opset_import: ["": 18]>
pair (float[n] x) => (float[n] a, float[n] b) {
  a = Neg (x)
  b = Mul (x, x)
}
"""


def output_of(*command, cwd=None, env=None):
    result = subprocess.run(
        command, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def run_program(source, build_dir, folder, cwd):
    (folder / "main.c").write_text(source)
    package = "gstclika-1.0" if "<gst/" in source else "clika"
    env = {"PKG_CONFIG_PATH": str(build_dir / "meson-uninstalled")}
    flags = output_of("pkg-config", "--cflags", "--libs", package, env=env).split()
    output_of("cc", "main.c", *flags, "-Wall", "-Werror", cwd=folder)
    env = {
        "LD_LIBRARY_PATH": f"{build_dir}/engine:{build_dir}/elements",
        "G_DEBUG": "fatal-warnings",
    }
    return output_of(folder / "a.out", cwd=cwd, env=env)


def declared_in(headers):
    text = "".join(header.read_text() for header in headers)
    return set(re.findall(r"^CLIKA_API [^;(]*?\b(clika_\w+) \(", text, re.MULTILINE))


def make_model(nodes, shape, **constants):
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.float32(value), name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.example", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, node = tmp_path_factory.mktemp("models"), helper.make_node
    rng = np.random.default_rng(0)
    twice = make_model([node("Concat", ["x", "x"], ["y"], axis=0)], ["batch", 2])
    repeat = make_model(
        [
            node("Add", ["x", "one"], ["more"]),
            node("Repeat", ["more"], ["y"], domain="com.example", times=2),
        ],
        None,
        one=np.array(1),
    )
    layers = make_model(
        [
            node("Conv", ["x", "wide"], ["a"], pads=[1] * 4),
            node("Relu", ["a"], ["b"]),
            node("Conv", ["b", "apart"], ["c"], group=64, strides=[2, 2]),
            node("Conv", ["c", "point"], ["y"]),
        ],
        [1, 64, 20, 20],
        wide=rng.normal(0, 0.05, (64, 64, 3, 3)),
        apart=rng.normal(0, 0.3, (64, 1, 3, 3)),
        point=rng.normal(0, 0.2, (5, 64, 1, 1)),
    )
    square = make_model(
        [node("Relu", ["x"], ["a"]), node("MatMul", ["a", "a"], ["y"], "square")],
        ["rows", "columns"],
    )
    named = {"twice": twice, "repeat": repeat, "layers": layers, "square": square}
    named |= {"loop": onnx.parser.parse_model(LOOP), "pair": onnx.parser.parse_model(PAIR)}
    for name, model in named.items():
        onnx.save(model, folder / f"{name}.onnx")
    x = rng.uniform(-1, 1, (1, 64, 20, 20)).astype(np.float32)
    np.save(folder / "x.npy", x)
    np.save(
        folder / "y.npy",
        onnxruntime.InferenceSession(folder / "layers.onnx").run(None, {"x": x})[0],
    )
    onnx.save(layers, folder / "external.onnx", save_as_external_data=True, location="weights")
    return folder


def test_models(build_dir, models):
    output_of(build_dir / "tests/api/test-models", cwd=models)


def test_cuda(build_dir, library):
    if not library.has_device("cuda"):
        pytest.skip("there is no cuda device")
    output_of(build_dir / "tests/api/test-gpu")


@pytest.mark.parametrize(
    "path, headers",
    [("engine/libclika.so", HEADERS), ("elements/libgstclika-1.0.so", ROOT / "elements")],
)
def test_only_what_headers_declare_is_exported(build_dir, path, headers):
    exported = output_of("nm", "-D", "--defined-only", "-j", build_dir / path).split()
    assert set(exported) == declared_in(headers.rglob("*.h"))


def test_the_table_has_every_function():
    assert {f"clika_{name}" for name in [*FUNCTION_NAMES, "get_api"]} == declared_in(
        HEADERS.glob("*.h")
    )


def test_every_header_says_what_is_thread_safe():
    headers = [*HEADERS.glob("*.h"), *(ROOT / "elements/include").rglob("*.h")]
    assert [h.name for h in headers if "thread" not in h.read_text().lower()] == ["clika.h"]


def test_the_manual_lists_every_header():
    assert set(re.findall(r"`([\w-]+\.h)`", MANUAL)) == {h.name for h in HEADERS.glob("*.h")}


def test_every_function_takes_null(build_dir, tmp_path):
    """Calls each with zeros. One that has an error must set it, unless it needs no argument."""
    content = {"clika_context_new", "clika_queue_new", "clika_operators_check", "clika_tracker_new"}
    content |= {"clika_tensor_new_sequence", "clika_module_new_function"}
    content |= {"clika_module_new_sequential", "clika_listener_new_cutter"}
    text = "".join(header.read_text() for header in HEADERS.glob("*.h"))
    lines = ["#include <clika/table.h>", "int main (void) {", "GError *error;"]
    for name, parameters in re.findall(r"^CLIKA_API [^;(]*?(\w+) \(([^;]*)\);", text, re.MULTILINE):
        zeros = [
            "&error" if "GError **" in p else "0" for p in parameters.split(",") if p != "void"
        ]
        lines.append(f'error = NULL; g_printerr ("{name}\\n"); {name} ({", ".join(zeros)});')
        if "&error" in zeros and name not in content:
            lines.append("g_assert_true (error && error->domain == CLIKA_ERROR);")
    run_program("\n".join([*lines, "}"]), build_dir, tmp_path, tmp_path)


def test_every_example_has_its_output():
    assert len(EXAMPLES) == MANUAL.count("```c\n") > 0


@pytest.mark.parametrize("source, expected", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(build_dir, models, tmp_path, source, expected):
    assert run_program(source, build_dir, tmp_path, models) == expected


def test_application(build_dir, gst_env, gst_launch, tmp_path):
    box = np.array([[[0.25, 0.25, 0.75, 0.5, 0.9, 0]]])
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["mean"], keepdims=0),
        helper.make_node("Mul", ["mean", "zero"], ["nothing"]),
        helper.make_node("Add", ["nothing", "box"], ["y"]),
    ]
    onnx.save(make_model(nodes, [1, 3, 16, 16], zero=np.array(0), box=box), tmp_path / "m.onnx")
    (tmp_path / "m.onnx.modelinfo").write_text(
        "[clika]\nlayout=list\ncoordinates=fractions\nnormalize=unit\n"
    )
    gst_launch(
        "videotestsrc num-buffers=1 ! video/x-raw,width=64,height=64 ! jpegenc "
        f"! filesink location={tmp_path}/a.jpg"
    )
    program = build_dir / "tests/api/objects"
    found = output_of(program, "m.onnx", "a.jpg", cwd=tmp_path, env=gst_env)
    assert found == "0:00:00.000000000 0 0.90 at 16,16\n"
    failure = subprocess.run(
        [program, "none.onnx", "a.jpg"],
        cwd=tmp_path,
        env=os.environ | gst_env,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert failure.returncode == 1 and "none.onnx" in failure.stderr
