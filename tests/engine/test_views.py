"""Views and placements: random graphs against ONNX Runtime, with one request on many shapes."""

import os

import numpy as np
import onnx
import pytest
import reference
from network import Network
from random_views import RandomViews

SEEDS = range(int(os.environ.get("CLIKA_TEST_SEEDS", 200)))


def check(session, model, array):
    expected = reference.run_onnxruntime(model, {"input": array})
    for ours, theirs in zip(session.run(array), expected, strict=True):
        assert reference.relative_error(ours, theirs) <= reference.EXACT


@pytest.mark.parametrize("device", ["cpu", "reference", "cuda"])
@pytest.mark.parametrize("seed", SEEDS)
def test_random_views(open_model, device, seed):
    net = RandomViews(seed)
    model = net.generate()
    with open_model(model, device) as session:
        # One shape comes three times in a row, since a GPU replays from the second run on.
        for shape in net.input_shapes + net.input_shapes[:1] * 3:
            check(session, model, net.random.standard_normal(shape, np.float32))


@pytest.mark.parametrize("first", [1, 2])
def test_batches_share_a_plan_through_reshapes(open_model, tmp_path, first):
    net = Network((4, 3, 3))
    batch = net.node("Shape", "input", end=1)
    x = net.node("Transpose", net.conv("input", 6), perm=[0, 2, 3, 1])
    rows = [
        net.node("Reshape", x, net.ints(0, -1, 6)),
        net.node("Reshape", net.relu(x), net.ints(-1, 9, 6)),
        net.node(
            "Reshape", net.conv("input", 6), net.node("Concat", batch, net.ints(9, 6), axis=0)
        ),
    ]
    model = net.finish(net.node("Flatten", net.node("Concat", *rows, axis=1)))
    path = tmp_path / "shared.onnx"
    onnx.save(model, path)
    with open_model(path) as session:
        for batch in [first, 3, 1]:
            check(session, model, net.random.standard_normal((batch, *net.shape), np.float32))
            # A second plan would have to read the file again.
            path.write_bytes(b"")


def test_thousands_of_views_of_one_value(open_model):
    net = Network((4, 2, 2))
    views = [net.conv("input", 4)]
    for _ in range(5000):
        views.append(net.node("Transpose", views[-1], perm=[0, 1, 3, 2]))
    model = net.finish(net.concat(*views))
    with open_model(model) as session:
        check(session, model, net.random.standard_normal((2, *net.shape), np.float32))
