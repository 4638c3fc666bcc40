"""What other people's exporters write, against ONNX Runtime.

CLIKA_EXPORTS names a folder that make_exports.py has filled. Without it these are skipped.
"""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from reference import BOUNDS, relative_error, run_onnxruntime

FOLDER = os.environ.get("CLIKA_EXPORTS")
EXPORTS = sorted(path.parent for path in Path(FOLDER).rglob("0.npz")) if FOLDER else []
DETECTORS = ("rcnn", "ssd")


def check_tensors(ours, expected, optimised, bound):
    """Where the reference differs from itself by more than the bound, twice that is allowed."""
    for a, b, c in zip(ours, expected, optimised, strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        if b.dtype.kind == "f":
            assert relative_error(a, b) <= max(bound, 2 * relative_error(c, b))
        else:
            assert np.mean(a != b) <= 10 * bound


def check_detections(ours, expected, bound):
    """Boxes come first, and each output has a row for each. Near ties may change the order, and
    which few make it past a threshold."""
    assert len(expected[0]) > 0 and abs(len(ours[0]) - len(expected[0])) <= len(expected[0]) / 10
    nearest = np.abs(expected[0][:, None] - ours[0]).max(-1) + np.sum(
        [np.abs(b[:, None] - a) for a, b in zip(ours, expected, strict=True) if b.ndim == 1], 0
    )
    found = nearest.min(1) < 1
    assert found.mean() >= (1 if bound == BOUNDS["cpu", "exact"] else 0.75)
    for a, b in zip(ours, expected, strict=True):
        assert relative_error(a[nearest.argmin(1)[found]], b[found]) <= 10 * bound


@pytest.mark.parametrize("precision", ["exact", "auto"])
@pytest.mark.parametrize("folder", EXPORTS, ids=lambda folder: folder.name)
def test_export(clika, folder, precision):
    model, bound = onnx.load(folder / "model.onnx"), BOUNDS["cpu", precision]
    for run in sorted(folder.glob("*.npz")):
        arrays = np.load(run).values()
        inputs = {port.name: array for port, array in zip(model.graph.input, arrays, strict=True)}
        ours = clika.run(folder / "model.onnx", inputs, "--precision", precision)
        expected = run_onnxruntime(model, inputs)
        if any(word in folder.name for word in DETECTORS):
            check_detections(ours, expected, bound)
        else:
            check_tensors(ours, expected, run_onnxruntime(model, inputs, optimize=True), bound)
