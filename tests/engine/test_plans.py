"""The passes, layouts and plans: whole networks against ONNX Runtime, on every device."""

import functools
import os

import numpy as np
import onnx
import pytest
import reference
from library import ClikaError
from network import Network
from random_networks import RandomNetwork
from random_programs import RandomProgram

SEEDS = range(int(os.environ.get("CLIKA_TEST_SEEDS", 120)))
each_mode = pytest.mark.parametrize(
    ("device", "precision"),
    [("cpu", "exact"), ("cpu", "auto"), ("cuda", "exact"), ("cuda", "auto")],
)


def noise(net, batch=1, seed=0):
    return np.random.default_rng(seed).standard_normal((batch, *net.shape), np.float32)


def check(session, model, picture, bound=reference.EXACT):
    expected = reference.run_onnxruntime(model, {model.graph.input[0].name: picture})
    assert reference.worst_error(session.run(picture), expected) <= bound


@functools.lru_cache(maxsize=1)
def make_runs(seed):
    """A network, and inputs with their outputs. The modes of one seed follow each other."""
    net = RandomNetwork(seed)
    model = net.generate()
    # A GPU replays a recording from the second run of a shape on.
    pictures = [noise(net, batch, run) for run, batch in enumerate([2, 2, 2, 3, 1])]
    return model, [(x, reference.run_onnxruntime(model, {"input": x})) for x in pictures]


@each_mode
@pytest.mark.parametrize("seed", SEEDS)
def test_random_networks(open_model, device, precision, seed):
    model, runs = make_runs(seed)
    bound = reference.BOUNDS[device, precision]
    with open_model(model, device, precision) as session:
        for picture, expected in runs:
            assert reference.worst_error(session.run(picture), expected) <= bound


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_random_programs(open_model, device, seed):
    """The optimised plans against the reference kernels, and those against ONNX Runtime."""
    net = RandomProgram(seed)
    model = net.generate()
    with open_model(model, device) as session, open_model(model, "reference") as plain:
        check(plain, model, noise(net, 3))
        for run, batch in enumerate([3, 3, 3, 1, 2, 4]):
            x = noise(net, batch, run)
            assert reference.worst_error(session.run(x), plain.run(x)) <= reference.EXACT


@pytest.mark.parametrize("name", reference.CORPUS_MODELS)
@pytest.mark.parametrize("precision", ["exact", "auto"])
def test_real_models_stay_on_cuda(open_model, corpus, name, precision):
    path = corpus / "models" / f"{name}.onnx"
    with open_model(path, "cuda", precision) as session:
        model = reference.widen(onnx.load(path))
        inputs = reference.make_inputs(name, model)
        (picture,), expected = inputs.values(), reference.run_onnxruntime(model, inputs)
        for _ in range(2):
            session.run(picture[..., ::-1, :])
            error = reference.worst_error(session.run(picture), expected)
            assert error <= reference.BOUNDS["cuda", precision]
        print(f"{name} {precision}: {error:.1e}")
        assert {step.device for step in session.steps()} == {b"cuda:0"}


@pytest.mark.parametrize("gain", [1e5, 1e-7])
def test_cuda_neither_overflows_nor_loses_small_weights(open_model, gain):
    net = Network((16, 8, 8))
    if gain > 1:
        # The sigmoid would turn an infinity into a plausible number.
        hidden = net.conv(net.conv("input", 16, gain=gain**2), 16, gain=gain**-2)
        result = net.node("Sigmoid", hidden)
    else:
        weights = net.noise((16, 16, 1, 1), gain)
        result = net.node(
            "Div", net.node("Transpose", net.node("Conv", "input", weights)), net.constant(gain)
        )
    model = net.finish(result)
    with open_model(model, "cuda", "auto") as session:
        for run in range(3):
            check(session, model, noise(net, seed=run), 2e-3)


def test_cuda_keeps_a_spelled_out_normalisation_in_float32(open_model):
    net = Network((32, 8, 8))
    x = net.node("Add", net.conv("input", 32, gain=1e5), net.constant(1000))
    centred = net.node("Sub", x, net.node("ReduceMean", x, axes=[1]))
    variance = net.node("ReduceMean", net.node("Pow", centred, net.constant(2)), axes=[1])
    model = net.finish(net.conv(net.node("Div", centred, net.node("Sqrt", variance)), 16))
    with open_model(model, "cuda", "auto") as session:
        check(session, model, noise(net), reference.BOUNDS["cuda", "auto"])
        assert b"tensor cores" in [step.kernel for step in session.steps()]


def test_cuda_leaves_the_cpu_only_what_it_lacks(open_model):
    net = Network((8, 8, 3))
    picture = net.node("Transpose", "input", perm=[0, 3, 1, 2], channels=3)
    model = net.finish(net.conv(net.node("Sinh", net.conv(picture, 16, 3)), 8))
    with open_model(model, "cuda", "auto") as session:
        check(session, model, noise(net), reference.BOUNDS["cuda", "auto"])
        assert [step.op for step in session.steps() if step.device == b"cpu"] == [b"Sinh"]


def test_epilogues_concatenations_and_splits_cost_no_step(open_model):
    net = Network((3, 16, 16))

    def layer(x, channels, kernel):
        y = net.conv(x, channels, kernel)
        y = net.node("BatchNormalization", y, *(net.noise(channels, 0.1, 1) for _ in range(4)))
        return net.node("Mul", y, net.node("Sigmoid", y))

    a, b = net.split(layer("input", 32, 3), 16, 16)
    features = layer(net.concat(a, b, net.node("Add", b, layer(b, 16, 3))), 8, 1)
    heads = [net.node("Transpose", net.conv(features, 4, k), perm=[0, 2, 3, 1]) for k in (1, 3)]
    rows = [net.node("Reshape", head, net.ints(0, -1, 4)) for head in heads]
    model = net.finish(net.node("Sigmoid", net.node("Concat", *rows, axis=1)))
    with open_model(model) as session:
        check(session, model, noise(net, 2))
        assert {step.op for step in session.steps()} == {b"Conv"}


def add_windowed_layer(net, x):
    kernel, stride = net.pick(2, 3, 3, 5), net.pick(1, 1, 1, 2, 3)
    window = {"kernel_shape": [kernel] * 2, "strides": [stride, 1], "ceil_mode": net.pick(0, 1)}
    window["pads"] = [net.pick(0, kernel // 2) for _ in range(4)]
    channels = net.channels[x]
    return net.pick(
        lambda: net.relu(net.conv(x, net.pick(16, 24))),
        lambda: net.conv(x, channels, kernel, stride, channels, dilation=net.pick(1, 2)),
        lambda: net.conv(x, channels, 3, groups=channels, pad=0),
        lambda: net.node("Add", x, net.conv(net.conv(x, 40), channels)),
        lambda: net.node("MaxPool", x, **window),
        lambda: net.node("AveragePool", x, count_include_pad=net.pick(0, 1), **window),
    )()


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("seed", range(25))
def test_chains(open_model, seed, threads):
    """On maps that are larger than any core's cache."""
    net = RandomNetwork(seed)
    net.shape = (net.shape[0], 190 + seed, 250)
    x = net.conv(net.conv("input", 24), 24, 3, groups=24)
    for _ in range(net.random.integers(1, 6)):
        x = add_windowed_layer(net, x)
    model = net.finish(x)
    with open_model(model, threads=threads) as session:
        for batch in [1, 2]:
            check(session, model, noise(net, batch))
        assert any(step.chained for step in session.steps())


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("seed", range(6))
def test_chains_with_winograd(open_model, seed, threads):
    """On maps that are eight times any core's cache."""
    net = Network((3, 421 + seed, 450), seed)
    x = net.relu(net.conv("input", 32, 3))
    x = net.relu(net.conv(x, 32, 3, dilation=net.pick(1, 2), pad=net.pick(0, 1)))
    model = net.finish(net.conv(add_windowed_layer(net, x), 3, 3))
    with open_model(model, threads=threads) as session:
        check(session, model, noise(net, 1))
        assert any(step.chained and b"winograd" in step.kernel for step in session.steps())


def make_model_that_needs_a_plan_for_each_batch(net):
    """The scales of a Resize are compiled in."""
    batch = net.node("Cast", net.node("Shape", "input", end=1), to=onnx.TensorProto.FLOAT)
    scales = net.node("Concat", net.constant([1, 1, 1]), batch, axis=0)
    return net.finish(net.node("Resize", net.conv("input", 16, 3), "", scales))


def test_more_shapes_than_the_cache_holds(open_model):
    net = Network((3, 6, 6))
    model = make_model_that_needs_a_plan_for_each_batch(net)
    with open_model(model) as session:
        for batch in [*range(1, 24), *range(1, 24)]:
            check(session, model, noise(net, batch))


@pytest.mark.parametrize("how", ["removed", "replaced", "overwritten"])
def test_a_file_that_changes_while_in_use(open_model, tmp_path, how):
    net = Network((3, 6, 6))
    model = make_model_that_needs_a_plan_for_each_batch(net)
    other = make_model_that_needs_a_plan_for_each_batch(Network(net.shape, seed=1))
    path = tmp_path / "changing.onnx"
    onnx.save(model, path)
    with open_model(path) as session:
        check(session, model, noise(net))
        if how != "overwritten":
            path.unlink()
        if how != "removed":
            onnx.save(other, path)

        if how == "overwritten":
            with pytest.raises(ClikaError, match="has changed since it was loaded"):
                session.run(noise(net, 2))
        else:
            check(session, model, noise(net, 2))
        check(session, model, noise(net))


def test_a_spelled_out_feed_forward_block_takes_three_steps(open_model):
    net = Network((5, 32))
    node = net.node
    centered = node("Sub", "input", node("ReduceMean", "input", axes=[-1]))
    variance = node("ReduceMean", node("Pow", centered, net.constant(2)), axes=[-1])
    x = node("Div", centered, node("Sqrt", node("Add", variance, net.constant(1e-5))))
    x = node("Add", node("Mul", x, net.noise(32)), net.noise(32))
    x = net.relu(node("Add", net.noise(48), node("MatMul", x, net.noise((32, 48)))))
    x = node("Add", net.noise(32), node("MatMul", x, net.noise((48, 32))))
    model = net.finish(node("Add", "input", x))
    with open_model(model) as session:
        check(session, model, noise(net, 2))
        assert [step.op for step in session.steps()] == [b"LayerNormalization", *[b"MatMul"] * 2]


def test_what_follows_from_sizes_alone_is_kept_between_runs(open_model):
    """As a table of positions is, which later steps must not overwrite."""
    net = Network((8, 6, 6))
    sizes = net.node("Shape", "input")
    table = net.node("Sin", net.node("Resize", net.noise((1, 8, 3, 3)), "", "", sizes, channels=8))
    x = net.concat(net.conv(net.node("Add", net.conv("input", 8), table), 8), table)
    model = net.finish(net.node("Tanh", net.conv(net.conv(x, 32), 8)))
    with open_model(model) as session:
        for run, batch in enumerate([2, 2, 2, 3, 3, 2, 2]):
            check(session, model, noise(net, batch, run))
