"""Fixtures that the Python tests share.

CLIKA_BUILD_DIR names the build folder, by default `build` in the repository. CLIKA_CORPUS names a
folder of real models and media; the tests that need it are skipped when it is unset.
"""

import fcntl
import os
import shlex
import shutil
import sys
from pathlib import Path

# NumPy's own threads would spin, on cores that other tests need.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pytest
from library import Library, Session
from process import GSTREAMER, Refusal, run

ROOT = Path(__file__).resolve().parent.parent

# The tests that leave the device to "auto" hold it to the bounds of the CPU.
os.environ["CLIKA_DEVICE"] = "cpu"


def save_values(folder, values):
    """Writes them as the tool does its outputs, and returns their paths."""
    folder.mkdir()
    paths = []
    for index, value in enumerate(values):
        if isinstance(value, list):
            paths.append(folder / str(index))
            save_values(paths[-1], value)
        elif value is None:
            paths.append(None)
        else:
            paths.append(folder / f"{index}.npy")
            np.save(paths[-1], value)
    return paths


def load_values(folder, at_least=0):
    found = {
        int(path.stem): load_values(path) if path.is_dir() else np.load(path)
        for path in folder.iterdir()
    }
    return [found.get(index) for index in range(max(at_least, max(found, default=-1) + 1))]


class Tool:
    """The clika tool. Each method raises `Tool.Refusal` when it fails."""

    Refusal = Refusal

    def __init__(self, path, folder):
        self.path = path
        self.folder = folder

    def __call__(self, *arguments, env=None):
        """Returns the standard output."""
        result = run([self.path, *arguments], env or {})
        if result.returncode != 0:
            raise Refusal(result)
        assert result.stderr == ""
        return result.stdout

    def run(self, model, inputs, *options, env=None):
        """Runs a model, a path or an onnx.ModelProto, on arrays by name. Returns the outputs.

        A sequence is a list of arrays, and an empty optional is None.
        """
        n_outputs = 0
        if not isinstance(model, str | Path):
            (self.folder / "model.onnx").write_bytes(model.SerializeToString())
            model, n_outputs = self.folder / "model.onnx", len(model.graph.output)
        for folder in ("inputs", "outputs"):
            shutil.rmtree(self.folder / folder, ignore_errors=True)
        paths = save_values(self.folder / "inputs", inputs.values())
        for name, path in zip(inputs, paths, strict=True):
            options += ("--input", f"{name}={path}") if path else ()
        self("run", model, "--output-dir", self.folder / "outputs", *options, env=env)
        return load_values(self.folder / "outputs", n_outputs)


@pytest.fixture(scope="session")
def build_dir():
    path = Path(os.environ.get("CLIKA_BUILD_DIR", ROOT / "build")).resolve()
    assert path.is_dir(), f"{path} is missing: build there, or set CLIKA_BUILD_DIR"
    return path


@pytest.fixture(scope="session")
def corpus():
    """The folder that holds `models` and `media`."""
    if not os.environ.get("CLIKA_CORPUS"):
        pytest.skip("CLIKA_CORPUS is not set")
    return Path(os.environ["CLIKA_CORPUS"]).resolve()


@pytest.fixture(scope="session")
def speech_model(build_dir):
    """Gives the folder of a real model by name, fetched once. Skips the test if the hub fails."""

    def fetch(name):
        folder = build_dir / "models" / name
        with open(build_dir / "models.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in several processes
            if not folder.exists():
                result = run([sys.executable, ROOT / "pipelines/fetch_speech.py", name, folder], {})
                if "cannot download" in result.stderr:
                    pytest.skip(result.stderr)
                assert result.returncode == 0, result.stderr
        return folder

    return fetch


@pytest.fixture(scope="session")
def clika(build_dir, tmp_path_factory):
    return Tool(build_dir / "engine/cli/clika", tmp_path_factory.mktemp("tool"))


@pytest.fixture(scope="session")
def gst_env(build_dir, tmp_path_factory):
    """The variables with which GStreamer's tools find the plugin that was built."""
    return {
        "GST_PLUGIN_PATH": str(build_dir / "plugin"),
        "GST_REGISTRY": str(tmp_path_factory.mktemp("gstreamer") / "registry.bin"),
    }


@pytest.fixture(scope="session")
def gst_launch(gst_env):
    """Runs a pipeline, given as one string, and returns the CompletedProcess."""

    def launch(pipeline, env=None):
        return run(
            [*GSTREAMER, "gst-launch-1.0", "-q", *shlex.split(pipeline)], gst_env | (env or {})
        )

    return launch


@pytest.fixture(scope="session")
def gst_inspect(gst_env):
    return lambda name: run([*GSTREAMER, "gst-inspect-1.0", name], gst_env)


@pytest.fixture(scope="session")
def library(build_dir):
    return Library(build_dir)


@pytest.fixture(autouse=True)
def balanced_memory(request):
    """A test that calls the library in this process leaves its memory statistics as they were."""
    if "library" not in request.fixturenames:
        yield
        return
    library = request.getfixturevalue("library")
    before = library.count_held()
    yield
    assert library.count_held() == before


@pytest.fixture
def open_model(library, tmp_path):
    """Opens a Session on a path or an onnx.ModelProto. Skips the test if the device is missing."""

    def open_session(model, device="cpu", precision="exact", threads=0):
        if not library.has_device(device):
            pytest.skip(f"there is no {device} device")
        if not isinstance(model, Path):
            path = tmp_path / f"model{len(list(tmp_path.iterdir()))}.onnx"
            path.write_bytes(model.SerializeToString())
            model = path
        return Session(library, model, device, precision, threads)

    return open_session
