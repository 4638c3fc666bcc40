"""The CPU's scaled int16 on inputs and weights that strain it, against ONNX Runtime."""

import numpy as np
import pytest
from network import Network
from onnx import helper, numpy_helper
from reference import BOUNDS, EXACT, UNNATURAL, relative_error, run_onnxruntime

CHANNELS, SIDE = 96, 32
# Kernel, stride and groups. No kernel means a product with a matrix.
LAYERS = {
    "pointwise": (1, 1, 1),
    "winograd": (3, 1, 1),
    "strided": (3, 2, 1),
    "grouped": (5, 1, 2),
    "matrix": (None, 1, 1),
}
each_layer = pytest.mark.parametrize("layer", LAYERS)


def make_model(layer, input_gains=1, output_gains=1):
    kernel, stride, groups = LAYERS[layer]
    net = Network((CHANNELS, SIDE, SIDE))
    weights = net.random.normal(0, 0.1, (CHANNELS, CHANNELS // groups, kernel or 1, kernel or 1))
    gains = np.broadcast_to(input_gains, CHANNELS).reshape(groups, -1)
    weights *= np.repeat(gains, CHANNELS // groups, axis=0)[..., None, None]
    weights *= np.reshape(output_gains, (-1, 1, 1, 1))
    if kernel:
        attributes = {"strides": [stride] * 2, "pads": [kernel // 2] * 4, "group": groups}
        return net.finish(net.node("Conv", "input", net.constant(weights), **attributes))
    rows = net.node("Transpose", "input", perm=[0, 2, 3, 1])
    product = net.node("MatMul", rows, net.constant(weights[..., 0, 0].T))
    return net.finish(net.node("Transpose", product, perm=[0, 3, 1, 2]))


def noise():
    return np.random.default_rng(1).standard_normal((1, CHANNELS, SIDE, SIDE), np.float32)


def uneven_gains():
    return np.float32(10 ** np.random.default_rng(2).uniform(-3, 3, CHANNELS))


@pytest.fixture(params=["avx512", "avxvnni", "avx2"])
def run(request, clika):
    """Returns our output at the default precision, and the reference's."""
    if request.param not in clika("info").split():
        pytest.skip(f"this CPU lacks {request.param}")

    def run_both(model, picture):
        # The picture arises inside the graph, since an input with an outlier gets float32.
        model.graph.initializer.append(numpy_helper.from_array(np.float32(picture), "picture"))
        model.graph.node.insert(0, helper.make_node("Mul", ["ones", "picture"], ["input"]))
        model.graph.input[0].name = "ones"
        inputs = {"ones": np.ones(picture.shape, np.float32)}
        (ours,) = clika.run(model, inputs, env={"CLIKA_ISA": request.param})
        return ours, run_onnxruntime(model, inputs)[0]

    return run_both


@each_layer
def test_only_auto_takes_int16(clika, tmp_path, layer):
    if "avx2" not in clika("info").split():
        pytest.skip("this CPU lacks avx2")
    path, env = tmp_path / "model.onnx", {"CLIKA_ISA": "avx2"}
    path.write_bytes(make_model(layer).SerializeToString())
    assert "-int16" in clika("profile", path, "--seconds=0", env=env)
    assert "-int16" not in clika("profile", path, "--seconds=0", "--precision", "exact", env=env)


@each_layer
def test_uneven_inputs(run, layer):
    gains = uneven_gains()
    ours, expected = run(make_model(layer, input_gains=1 / gains), noise() * gains[:, None, None])
    assert relative_error(ours, expected) <= BOUNDS["cpu", "auto"]


@each_layer
def test_uneven_outputs(run, layer):
    gains = uneven_gains()[:, None, None]
    ours, expected = run(make_model(layer, output_gains=gains), noise())
    assert relative_error(ours / gains, expected / gains) <= BOUNDS["cpu", "auto"]


@each_layer
def test_channels_of_zeros(run, layer):
    alive = np.arange(CHANNELS) % 3 > 0
    ours, expected = run(make_model(layer, alive, alive), noise())
    assert relative_error(ours, expected) <= BOUNDS["cpu", "auto"]
    assert not ours[:, ~alive].any()


@pytest.mark.parametrize("value", [1e4, 1e30, np.inf, -np.inf, np.nan])
@each_layer
def test_one_outlier(run, layer, value):
    picture = noise()
    picture[0, 3, 2, 2] = value
    ours, expected = run(make_model(layer), picture)
    if np.isfinite(value):
        assert relative_error(ours, expected) <= UNNATURAL
    else:
        assert not np.isfinite(ours[~np.isfinite(expected)]).any()
    # Beyond the window, and beyond Winograd's tile.
    for away in (np.s_[..., 5:], np.s_[..., 5:, :]):
        assert relative_error(ours[away], expected[away]) <= BOUNDS["cpu", "auto"]


@pytest.mark.parametrize("kernel", [2, 3, 4])
def test_transposed(run, kernel):
    net, gains = Network((CHANNELS, SIDE, SIDE)), uneven_gains()[:, None, None]
    weights = net.random.normal(0, 0.1, (CHANNELS, 40, kernel, kernel)) / gains[..., None]
    model = net.finish(net.node("ConvTranspose", "input", net.constant(weights), strides=[2, 2]))
    assert relative_error(*run(model, noise() * gains)) <= BOUNDS["cpu", "auto"]


def test_a_selection_keeps_small_values(run):
    net, gains = Network((CHANNELS, SIDE, SIDE)), uneven_gains()[:, None, None]
    model = net.finish(net.node("Conv", "input", net.constant(np.eye(CHANNELS)[..., None, None])))
    ours, expected = run(model, noise() * gains)
    assert relative_error(ours / gains, expected / gains) <= EXACT


def test_a_spectrum_keeps_its_quiet_bands(run):
    net = Network((CHANNELS, SIDE, SIDE))
    phases = np.pi / CHANNELS * np.outer(np.arange(CHANNELS), np.arange(CHANNELS) + 0.5)
    bands = net.node("Conv", "input", net.constant(np.cos(phases)[..., None, None]))
    power = net.node("Add", net.node("Mul", bands, bands), net.constant(1e-7))
    tone = np.float32(np.cos(phases[7]))[:, None, None]
    ours, expected = run(net.finish(net.node("Log", power)), tone + 1e-4 * noise())
    assert relative_error(ours, expected) <= 1e-3


def test_only_a_run_with_an_outlier_gets_float32(open_model):
    model, spiked = make_model(next(iter(LAYERS))), noise()
    spiked[0, 3, 2, 2] = 1e6
    with open_model(model, precision="auto") as auto, open_model(model) as exact:
        (before,) = auto.run(noise())
        np.testing.assert_array_equal(auto.run(spiked), exact.run(spiked))
        np.testing.assert_array_equal(auto.run(noise())[0], before)
