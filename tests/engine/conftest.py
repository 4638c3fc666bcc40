"""Fixtures that the tests of the engine share."""

import subprocess

import numpy as np
import pytest
from onnx_models import assert_same
from reference import run_onnxruntime


@pytest.fixture(scope="session")
def instruction_sets(clika):
    return clika("info").split("instruction sets ")[1].splitlines()[0].split()


@pytest.fixture
def run_series(build_dir, tmp_path):
    """Runs one request on each array as "x". Returns run-series' line and the outputs for each."""

    def run(model, device, arrays):
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        paths = [tmp_path / f"{index}.npy" for index in range(len(arrays))]
        for path, array in zip(paths, arrays, strict=True):
            np.save(path, array)
        command = [build_dir / "tests/engine/run-series", tmp_path / "model.onnx", device, *paths]
        lines = subprocess.check_output(command, text=True, timeout=60).splitlines()
        slots = range(len(model.graph.output))
        return lines, [
            [np.load(f"{path}.{slot}") for slot in slots] if line in ("compiled", "reused") else []
            for path, line in zip(paths, lines, strict=True)
        ]

    return run


@pytest.fixture
def count_compiles(run_series):
    """Compares each run with ONNX Runtime, and says for each whether it compiled."""

    def run(model, arrays, device="cpu", atol=1e-5):
        lines, outputs = run_series(model, device, arrays)
        assert set(lines) <= {"compiled", "reused"}, lines
        for ours, array in zip(outputs, arrays, strict=True):
            assert_same(ours, run_onnxruntime(model, {"x": array}), atol=atol)
        return [line == "compiled" for line in lines]

    return run
