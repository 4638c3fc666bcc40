"""What the comparisons with ONNX Runtime leave out: old and odd forms, chance, and wrong data."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx_models import DEVICES, assert_same, build, floats, ints, node

X = np.arange(-12, 12, dtype=np.float32).reshape(1, 3, 2, 4)
C = floats(2, 3, 4)
COLUMN = C[:, None, None]
PLANES = np.abs(X[0]) + 1

OLD = [
    (6, node("Add", "x,c", broadcast=1, axis=1), X + COLUMN),
    (6, node("Div", "x,planes", broadcast=1), X / PLANES),
    (1, node("Greater", "x,c", broadcast=1, axis=1), X > COLUMN),
    (6, node("PRelu", "x,c"), np.where(X < 0, X * COLUMN, X)),
    (4, node("Reshape", "x", shape=[0, -1], consumed_inputs=[0]), X.reshape(1, -1)),
    (
        1,
        node("Pad", "x", paddings=[0, 0, 1, 0, 0, 0, 0, 2], value=5.0),
        np.pad(X, [(0, 0), (0, 0), (1, 0), (0, 2)], constant_values=5),
    ),
    (3, node("Concat", "x,x"), np.concatenate([X, X], 1)),
    (6, node("Upsample", "x", height_scale=2.0, width_scale=3.0), X.repeat(2, 2).repeat(3, 3)),
    (5, node("Cast", "x", to="INT32"), X.astype(np.int32)),
    (6, node("Dropout", "x", is_test=1), X),
    (1, node("GlobalLpPool", "x", p=1.0), np.abs(X).sum((2, 3), keepdims=True)),
    (
        7,
        node("BatchNormalization", "x,planes,planes,planes,planes", spatial=0, epsilon=0.0),
        (X - PLANES) * np.sqrt(PLANES) + PLANES,
    ),
    (
        8,
        node("ConstantFill", "x", value=2.0, extra_shape=[2]),
        np.full([*X.shape, 2], 2, np.float32),
    ),
    (8, node("ConstantFill", "size", input_as_shape=1, dtype=6), np.zeros([2, 5], np.int32)),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("opset", "old", "expected"), OLD, ids=[row[1].op_type for row in OLD])
def test_old_forms(clika, opset, old, expected, device):
    model = build([old], {"x": X}, {"c": C, "planes": PLANES, "size": ints(2, 5)}, opset=opset)
    assert_same(clika.run(model, {"x": X}, "--device", device), [expected])


@pytest.mark.parametrize(
    ("draw", "mean", "deviation"),
    [
        (node("RandomNormal", "", shape=[20000], mean=3.0, scale=2.0), 3, 2),
        (node("RandomNormalLike", "x"), 0, 1),
        (node("RandomUniform", "", shape=[20000], low=-1.0, high=5.0), 2, 3**0.5),
        (node("RandomUniformLike", "x", dtype=TensorProto.DOUBLE), 0.5, 12**-0.5),
        (node("Bernoulli", "x"), 0.2, 0.4),
        (node("Multinomial", "logits", sample_size=20000), 1.4, 0.44**0.5),
        (node("Dropout", "x,ratio,training"), 0.2, 0.2 * 3**0.5),
    ],
    ids=lambda value: getattr(value, "op_type", ""),
)
def test_random_numbers_have_their_distribution(clika, draw, mean, deviation):
    inputs = {"x": np.full(20000, 0.2, np.float32)}
    constants = {"logits": np.log(floats(0.1, 0.4, 0.5))[None], "ratio": np.float32(0.75)}
    (y,) = clika.run(build([draw], inputs, constants | {"training": np.True_}), inputs)
    # Seven standard errors.
    assert abs(y.mean() - mean) < 0.05 * deviation and abs(y.std() - deviation) < 0.05 * deviation


def test_a_seed_repeats_a_series_whose_runs_differ(open_model):
    nodes = [node("RandomUniform", "", "noise", shape=[50], seed=7.0), node("Add", "x,noise")]
    model, series = build(nodes, {"x": floats(0)}), []
    for _ in range(2):
        with open_model(model) as session:
            series.append([session.run(floats(0))[0] for _ in range(2)])
    assert np.array_equal(*series) and not np.array_equal(*series[0])


def test_the_phase_of_an_empty_bin_is_zero(clika):
    nodes = [
        node("DFT", "x", "bins", axis=1),
        node("Split", "bins", "real,imaginary", axis=2, num_outputs=2),
        node("Div", "imaginary,real", "tangent"),
        node("Atan", "tangent"),
    ]
    inputs = {"x": floats(1, 1, 1, 1, 3, 1, 0, 0).reshape(2, 4, 1)}
    expected = np.angle(np.fft.fft(inputs["x"], axis=1)).astype(np.float32)
    assert_same(clika.run(build(nodes, inputs), inputs), [expected])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("end", [2**31 - 1, 2**63 - 1])
def test_a_backward_slice_to_the_largest_integer_reverses(clika, end, device):
    constants = {"start": ints(-2), "end": ints(end), "back": ints(-1)}
    model = build([node("Slice", "x,start,end,back,back")], {"x": X}, constants)
    assert_same(clika.run(model, {"x": X}, "--device", device), [X[..., -2::-1]])


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_cubic_resize_saturates_bytes(clika, dtype):
    limits = np.iinfo(dtype)
    edge = np.repeat([limits.min, limits.max], 3).reshape(1, 1, 1, 6)
    narrow, wide = (
        clika.run(build([node("Resize", "x,,s", mode="cubic")], x, {"s": floats(1, 1, 1, 3)}), x)[0]
        for x in [{"x": edge.astype(dtype)}, {"x": edge.astype(np.float32)}]
    )
    assert wide.max() > limits.max + 1
    assert_same([narrow], [wide.round().clip(limits.min, limits.max).astype(dtype)])


@pytest.mark.parametrize("shape", [(1, 1), (3, 2, 4, 4), (0, 3, 3), (9, 9)])
def test_inverse_and_determinant(clika, shape):
    x = np.random.default_rng(0).normal(size=shape)
    x[..., 0, 0] *= shape[-1] == 1
    nodes = [node("Inverse", "x", domain="com.microsoft"), node("Det", "x", "z")]
    ours = clika.run(build(nodes, {"x": x}, outputs="y,z"), {"x": x})
    assert_same(ours, [np.linalg.inv(x), np.linalg.det(x)], 1e-10, 1e-12)


W = np.ones([1, 2, 2], np.float32)
WRONG = [
    (node("Gather", "x,i", axis=3), {}, ints(0, 4), "index 4"),
    (node("GatherElements", "x,i", axis=1), {}, ints(-4).reshape(1, 1, 1, 1), "index -4"),
    (node("GatherND", "x,i"), {}, ints(0, 3), "index 3"),
    (node("ScatterElements", "c,i,u"), {"c": C, "u": floats(1)}, ints(3), "index 3"),
    (node("ReverseSequence", "x,i"), {}, ints(1, 1, 2), "length 2"),
    (node("RNN", "s,w,w,,i"), {"s": W, "w": W}, np.int32([1, -1]), "length -1"),
    (node("RoiAlign", "x,b,i"), {"b": floats(0, 0, 1, 1)[None]}, ints(1), "index 1"),
    (node("RoiAlign", "x,b,i"), {"b": floats(0, 0, 1e9, 1)[None]}, ints(0), "1024 samples"),
    (
        node("MaxUnpool", "w,i", kernel_shape=[2]),
        {"w": W},
        ints(0, 1, 2, 6).reshape(W.shape),
        "index 6",
    ),
    (node("TensorScatter", "w,w,i"), {"w": W}, ints(1), "does not fit"),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("wrong", "constants", "indices", "cause"), WRONG, ids=[row[0].op_type for row in WRONG]
)
def test_data_out_of_range_fail_the_run(clika, wrong, constants, indices, cause, device):
    inputs = {"x": X, "i": indices}
    with pytest.raises(clika.Refusal, match=f"{wrong.op_type}.*{cause}"):
        clika.run(build([wrong], inputs, constants, opset=24), inputs, "--device", device)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_a_wild_grid_stays_inside_the_image(clika, mode, padding):
    wild = floats(np.nan, np.inf, -np.inf, 3e38, -1e10, 0)
    inputs = {"x": X, "grid": np.stack(np.meshgrid(wild, wild), -1)[None]}
    model = build([node("GridSample", "x,grid", mode=mode, padding_mode=padding)], inputs, opset=20)
    plain, tuned = (clika.run(model, inputs, "--device", device) for device in DEVICES)
    assert_same(tuned, plain)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("count", [0, 1])
def test_an_empty_tuple_of_indices_scatters_to_the_whole(clika, count, device):
    inputs = {"x": X, "new": -X[None][:count]}
    model = build([node("ScatterND", "x,i,new")], inputs, {"i": np.zeros([count, 0], np.int64)})
    assert_same(clika.run(model, inputs, "--device", device), [-X if count else X])
