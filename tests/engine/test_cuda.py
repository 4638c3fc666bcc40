"""The GPU's kernels against ONNX Runtime, and that whole models stay on it."""

import ctypes
import os
import random

import numpy as np
import pytest
from network import Network
from onnx_models import assert_same, build, floats, ints
from reference import relative_error, run_onnxruntime, worst_error
from test_attention import CONSTANTS, RUNTIME_NODES, SPELLINGS, build_runtime_node, parse
from test_attention import INPUTS as ATTENTION_INPUTS

SEEDS = range(int(os.environ.get("CLIKA_TEST_SEEDS", 60)))
# A few roundings to float16. Whole models are allowed far more, behind which one wrong tap hides.
BOUNDS = {"exact": 1e-5, "auto": 2e-3}
MOST_CANDIDATES = 32  # that the tuner has for one layer
each_precision = pytest.mark.parametrize("precision", BOUNDS)


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.fixture
def list_steps(clika, library):
    """Plans a model for the GPU, and returns a line for each step."""
    if not library.has_device("cuda"):
        pytest.skip("there is no cuda device")

    def inspect(path, *options):
        lines = clika("inspect", path, "--device=cuda", *options).split("\nPlan\n")[1].splitlines()
        return [line for line in lines if " -> " in line or line.split()[0].isdigit()]

    return inspect


@pytest.fixture
def scale(list_steps):
    """The GPU's size in emulated ones. Some kernels run only where they have work to fill it."""
    count, multiprocessors = ctypes.c_int(), 16
    driver = ctypes.CDLL("libcuda.so.1")
    assert driver.cuDeviceGetAttribute(ctypes.byref(count), multiprocessors, 0) == 0
    return -(-count.value // 4)


@pytest.fixture
def check(clika, list_steps):
    """Runs a model wholly on the GPU, and returns its steps as text."""

    def compare(model, inputs, precision="exact"):
        option = f"--precision={precision}"
        ours = clika.run(model, inputs, "--device=cuda", option)
        expected = run_onnxruntime(model, inputs)
        if precision == "exact":
            assert_same(ours, expected, atol=3e-5)
        for a, b in zip(ours, expected, strict=True):
            assert precision == "exact" or relative_error(a, b) <= BOUNDS[precision]

        given = [f"--input={x}={clika.folder}/inputs/{i}.npy" for i, x in enumerate(inputs)]
        steps = list_steps(clika.folder / "model.onnx", option, *given)
        assert steps and not [step for step in steps if " cuda:0 " not in step]
        return "\n".join(steps)

    return compare


TIES = np.round(noise(3, 700) * 3)
OPERANDS = {
    "x": noise(2, 16, 5, 8),
    "odd": noise(3, 6, 7, 5),
    "long": noise(2, 2100),
    "wide": noise(37, 45),
    "ties": TIES,
    "flags": noise(5, 8) > 0,
    "numbers": (noise(4, 9) * 1000).astype(np.int64),
    "rows": ints(1, -2, 4, 0).reshape(2, 2),
    "places": np.int32(abs(noise(3, 6, 2, 4)) * 9) % 7,
    "pairs": ints(1, 4, -1, 0, 3, 3, 15, 2).reshape(2, 2, 2),
    "grid": noise(2, 6, 3, 2),
    "bytes": np.uint8(abs(noise(1, 4, 6, 6)) * 60),
}
PARAMETERS = {
    "gain8": noise(8),
    "gain16": noise(16),
    "bias16": -noise(16),
    "gain6": noise(6),
    "plane": noise(7, 5),
    "half": np.float32(0.5),
    "three": np.float32(3),
    "steps": floats(0.02, 0.03, 0.04, 0.05, 0.06, 0.07),
    "zeros": np.uint8([100, 110, 120, 130, 140, 150]),
    "signed": np.int8(-3),
    "zero": np.int64(0),
    "one": np.int64(1),
    "seven": np.int64(7),
    "k": ints(300),
    "few": ints(3),
    "ends": ints(0, 3),
    "middle": ints(1, 2),
    "last": ints(-1),
    "pads": ints(0, 1, 2, 0, 0, 2, 1, 3),
    "larger": floats(1, 1, 1.7, 2.5),
    "smaller": floats(1, 1, 0.5, 0.4),
}
GRAPHS = [
    "a = Mul x,gain8; b = Sin a; c = Add b,x; d = Pow c,three; y = Softplus d",
    "a = Greater x,half; b = Where a,x,gain8; y = Floor b",
    "a = Less x,half; b = Xor a,flags; y = Where b,x,half",
    "a = Mul odd,plane; b = Erf a; y = Div b,three",
    "a = Mul wide,three; b = Cast a to=6; c = Abs b; y = Cast c to=2",
    "a = Mod numbers,seven; b = Div numbers,seven; c = Max a,b; y = Equal c,a",
    "y = Gelu long",
    "a = Relu wide; y = Transpose a",
    "a = Neg numbers; y = Transpose a",
    "y = Pad odd,pads mode='reflect'",
    "y = Softmax x axis=1",
    "y = Softmax long",
    "y = LogSoftmax odd axis=2",
    "y = LayerNormalization x,gain8,gain8",
    "y = LayerNormalization odd,plane axis=2",
    "y = RMSNormalization x,gain8",
    "y = InstanceNormalization odd,gain6,gain6",
    "y = GroupNormalization x,gain16,bias16 num_groups=2",
    *(f"y = Reduce{kind} odd,ends" for kind in ["Min", "Prod", "L1", "LogSumExp"]),
    *(f"y = Reduce{kind} x,middle keepdims=0" for kind in ["Max", "Mean", "SumSquare"]),
    "y = ReduceL2 long",
    "a = Abs x; y = ReduceLogSum a,last",
    "y = ArgMax ties axis=1",
    "y = ArgMin ties axis=0 select_last_index=1 keepdims=0",
    "y,i = TopK ties,k",
    "y,i = TopK long,k largest=0",
    "y,i = TopK odd,few axis=1",
    "y = CumSum odd,one exclusive=1",
    "y = CumSum numbers,zero reverse=1",
    "y = Gather x,rows axis=2",
    "y = Gather numbers,rows axis=1",
    "y = GatherElements odd,places axis=2",
    "y = GatherND x,pairs batch_dims=1",
    "y = Resize x,,larger mode='cubic'",
    "y = Resize odd,,smaller mode='linear' antialias=1",
    "y = GridSample x,grid",
    "y = GridSample x,grid mode='nearest' padding_mode='border' align_corners=1",
    "a = QuantizeLinear odd,steps,zeros; y = DequantizeLinear a,steps,zeros",
    "a = MaxPool bytes kernel_shape=[2,2]; y = DequantizeLinear a,half",
]


def build_graph(lines, operands, constants, open_shapes=False):
    """Its outputs are the values with one letter from "i" on."""
    nodes = list(parse(lines))
    read = {name for node in nodes for name in node.input}
    inputs = {name: array for name, array in operands.items() if name in read}
    outputs = [x for node in nodes for x in node.output if x in ("y", "z", "i")]
    used = {name: array for name, array in constants.items() if name in read}
    return build(nodes, inputs, used, ",".join(outputs), 23, open_shapes), inputs


@pytest.mark.parametrize("lines", GRAPHS)
def test_operators(check, lines):
    check(*build_graph(lines, OPERANDS, PARAMETERS))


def test_sizes_and_ranges_are_made_there(check):
    lines = """s = Shape wide; n = Gather s,one; r = Range one,n,seven; c = Cast r to=1
        y = Cos c; z = Cast s to=1"""
    check(*build_graph(lines, OPERANDS, PARAMETERS, open_shapes=True))


def test_a_chain_is_one_launch(check):
    assert check(*build_graph(GRAPHS[0], OPERANDS, PARAMETERS)).count(" formula ") == 1


@pytest.mark.usefixtures("list_steps")
def test_an_index_out_of_range_is_an_error(clika):
    model, inputs = build_graph("y = Gather x,rows axis=0", OPERANDS, PARAMETERS)
    with pytest.raises(clika.Refusal, match="out of range"):
        clika.run(model, inputs, "--device=cuda")


@each_precision
@pytest.mark.parametrize("seed", SEEDS)
def test_products_of_two_operands(check, scale, seed, precision):
    r = random.Random(seed)
    rows, depth, columns = r.choice([1, 24, 70]), r.choice([16, 77, 200]), r.choice([8, 45, 72])
    left = r.choice(["a = Relu left", "a = Transpose left_down perm=[0,2,1]"])
    right = r.choice(["b = Relu right", "b = Transpose right_down"])
    operands = {
        "left": noise(2 * scale, rows, depth),
        "left_down": noise(2 * scale, depth, rows),
        "right": noise(depth, columns),
        "right_down": noise(columns, depth),
    }
    # What a step has written for a product is float16, and a model's input is not.
    if r.random() < 0.5:
        left, right = (
            f"{line.replace(' = ', 'a = ')}; {line[0]} = Tanh {line[0]}a" for line in (left, right)
        )
    model, inputs = build_graph(f"{left}; {right}; y = MatMul a,b", operands, {})
    steps = check(model, inputs, precision)
    assert ("tensor cores" if precision == "auto" else "float32 product") in steps


@each_precision
@pytest.mark.parametrize("name", ["two masks", "guard", "keys first"])
def test_spelled_out_attention(check, name, precision):
    steps = check(*build_graph(SPELLINGS[name], ATTENTION_INPUTS, CONSTANTS), precision)
    assert ("tensor attention" if precision == "auto" else "float32 attention") in steps


def test_a_mask_in_the_open_does_not_cost_half_precision(open_model):
    """The weights are an output, so the attention is not one step."""
    net = Network((16, 16))
    x = net.node("MatMul", "input", net.noise((16, 16), 0.2))
    scores = net.node("MatMul", x, net.node("Transpose", x, perm=[0, 2, 1]))
    mask = net.constant(np.triu(np.full((16, 16), np.finfo(np.float32).min), 1))
    weights = net.node("Softmax", net.node("Add", scores, mask))
    model = net.finish(net.node("MatMul", weights, x), net.node("Neg", weights))
    with open_model(model, "cuda", "auto") as session:
        tokens = noise(1, 16, 16)
        expected = run_onnxruntime(model, {"input": tokens})
        assert worst_error(session.run(tokens), expected) <= BOUNDS["auto"]
        assert [step.kernel for step in session.steps()].count(b"tensor cores") == 3


@each_precision
@pytest.mark.parametrize("seed", SEEDS)
def test_attention_with_a_cache(check, scale, seed, precision):
    r = random.Random(seed)
    batch, key_heads, group = r.choice([1, 2 * scale]), r.choice([1, 2]), r.choice([1, 2])
    tokens, past = r.choice([1, 17, 70]), r.choice([1, 30, 200])
    depth, value_depth = r.choice([(64, 64), (32, 64), (20, 12), (96, 128), (8, 72), (40, 150)])
    operands = {
        "q": noise(batch, key_heads * group, tokens, depth) * 2,
        "k": -noise(batch, key_heads, tokens, depth),
        "v": noise(batch, key_heads, tokens, value_depth) + 1,
        "keys": noise(batch, key_heads, past, depth)[..., ::-1],
        "values": noise(batch, key_heads, past, value_depth),
        "mask": noise(tokens, past + tokens) > -1,
    }
    options = r.choice(["", "is_causal=1", "softcap=3.0"])
    mask = "" if options else r.choice(["", "mask"])
    lines = f"""a = Tanh q; b = Relu keys; c = Tanh values
        y,all_keys,all_values = Attention a,k,v,{mask},b,c {options}"""
    assert " attention " in check(*build_graph(lines, operands, {}), precision)


@pytest.mark.parametrize("line", [x for x in RUNTIME_NODES if "Group" in x or "ends" in x])
@pytest.mark.usefixtures("list_steps")
def test_attention_with_lengths_and_windows(clika, line):
    model, inputs = build_runtime_node(line)
    ours = clika.run(model, inputs, "--device=cuda")
    assert worst_error(ours, run_onnxruntime(model, inputs)) <= BOUNDS["auto"]


def add_layer(r, net, x):
    channels, kernel = r.choice([8, 16, 32, 48, 80, 21, 136]), r.choice([1, 3, 3, 5])
    if r.random() < 0.15:
        weights = net.noise((net.channels[x], channels, 3, 2), 0.1)
        window = {"strides": [2, r.choice([1, 2])], "pads": [1, 0, 0, r.choice([0, 1])]}
        return net.node("ConvTranspose", x, weights, channels=channels, **window)
    groups = r.choice([1, 1, 2]) if (channels | net.channels[x]) % 2 == 0 else 1
    y = net.conv(x, channels, kernel, r.choice([1, 1, 2]), groups, dilation=r.choice([1, 1, 2]))
    return net.relu(y)


@pytest.fixture
def check_network(open_model):
    """Runs one on a picture and then on two. The tuner's choices vary with the layers' sizes."""

    def compare(net, output, precision="auto", batches=(1, 2)):
        model = net.finish(output)
        with open_model(model, "cuda", precision) as session:
            for run, batch in enumerate(batches):
                picture = noise(batch, *net.shape) + run
                expected = run_onnxruntime(model, {"input": picture})
                assert worst_error(session.run(picture), expected) <= BOUNDS[precision]

    return compare


@pytest.mark.parametrize("seed", SEEDS)
def test_tensor_core_tiles(check_network, seed):
    r = random.Random(seed)
    net = Network((r.choice([1, 3, 4, 16]), r.randint(5, 22), r.randint(5, 22)), seed)
    x = add_layer(r, net, add_layer(r, net, "input"))
    check_network(net, net.node("Add", net.conv(x, net.channels[x], 3), x))


def build_every_kind_of_layer(batch):
    """Each is wide enough for all its tiles to be tried, and ends in part of a tile. The widest
    is large enough for cuBLASLt."""
    net = Network((3, 11, 13))
    stem = net.relu(net.conv("input", 72, 3))
    x, _ = net.split(stem, 32, 40)
    wide = net.conv(x, 264)
    summed = net.relu(net.node("Add", net.conv(x, 136, 3), net.split(wide, 136, 128)[0]))
    outputs = [summed, net.conv(net.conv(wide, 216), 8), net.conv(x, 6, 3, groups=2)]
    for kernel, stride in [(3, 1), (3, 2), (5, 1), (5, 2), (7, 1)]:
        outputs.append(net.conv(net.relu6(net.conv(x, 32, kernel, stride, groups=32)), 8))
    return net.finish(*outputs), {"input": noise(batch, *net.shape)}


@pytest.mark.parametrize("candidate", range(MOST_CANDIDATES))
def test_each_of_the_tuners_candidates(clika, scale, candidate):
    model, inputs = build_every_kind_of_layer(scale)
    ours = clika.run(model, inputs, "--device=cuda", env={"CLIKA_CUDA_CANDIDATE": str(candidate)})
    assert worst_error(ours, run_onnxruntime(model, inputs)) <= BOUNDS["auto"]


@pytest.mark.parametrize(("channels", "kernel", "stride"), [(12, 3, 1), (8, 4, 3)])
def test_odd_depthwise_layers(check_network, channels, kernel, stride):
    net = Network((8, 13, 9))
    x = net.conv(net.conv("input", channels), channels, kernel, stride, channels, dilation=2)
    check_network(net, net.conv(x, 8))


@each_precision
@pytest.mark.parametrize(("channels", "groups"), [(3, 1), (24, 1), (16, 2)])
def test_layers_with_few_outputs(check_network, channels, groups, precision):
    net = Network((channels, 7, 10))
    check_network(net, net.conv("input", 6, 3, groups=groups), precision)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_wide_pointwise_layers(check_network, scale, seed):
    """These are large enough for cuBLASLt to be tried. The second run replays."""
    net = Network((8, 12, 12 + seed), seed)
    x = net.conv("input", 264)
    y = net.relu(net.node("Add", net.conv(x, 264), x))
    check_network(net, net.conv(y, 8) if seed % 2 else y, batches=(scale, scale))


def attend(name, x, source=None, cache=False):
    """The lines of a transformer's layer, as exporters spell it, with two heads of 16."""
    lines = f"""@n = LayerNormalization {x},gain,bias
        @q0 = MatMul @n,square; @k0 = MatMul {source or "@n"},other; @v0 = Add @k0,bias"""
    for part in "qkv":
        lines += f"; @{part}1 = Reshape @{part}0,heads; @{part} = Transpose @{part}1 perm=[0,2,1,3]"
    keys, values = ("z", "i") if cache else ("@k", "@v")
    if cache:
        lines += "; z = Concat past,@k axis=2; i = Concat past,@v axis=2"
    lines += f"""; @t = Transpose {keys} perm=[0,1,3,2]; @s = MatMul @q,@t; @r = Mul @s,half
        @p = Softmax @r; @a = MatMul @p,{values}; @b = Transpose @a perm=[0,2,1,3]
        @c = Reshape @b,tokens; @d = MatMul @c,other; @e = Mul @d,gain; @f = Add @e,{x}
        @g = MatMul @f,square; @h = Gelu @g; @j = MatMul @h,other; {name} = Add @j,@f"""
    return lines.replace("@", f"{name}.")


TOKENS = "rows = Reshape map,flat; x = Transpose rows perm=[0,2,1]"
MINIATURES = {
    "vit": f"""map = Conv picture,patches strides=[4,4]; {TOKENS}; all = Concat token,x axis=1
        {attend("out", "all")}; first = Gather out,zero axis=1; y = Gemm first,square,bias""",
    "dinov2": f"""plain = Conv picture,patches strides=[4,4]; sizes = Shape plain
        places = Resize table,,,sizes mode='cubic'; map = Add plain,places; {TOKENS}
        {attend("out", "x")}; y = LayerNormalization out,gain,bias""",
    "detr": f"""plain = Conv picture,patches strides=[4,4]; real = Cast mask to=1
        down = CumSum real,two; angle = Div down,periods; code = Sin angle; map = Add plain,code
        {TOKENS}; {attend("memory", "x")}; {attend("out", "queries", "memory")}
        y = MatMul out,square; box = MatMul out,corners; z = Sigmoid box""",
    "whisper encoder": f"""heard = Conv mel,taps strides=[2] pads=[1,1]; rows = Gelu heard
        x = Transpose rows perm=[0,2,1]; {attend("y", "x")}""",
    "whisper decoder": f"""x = Gather square,ids; {attend("said", "x", cache=True)}
        {attend("out", "said", "encoded")}; words = Transpose square; y = MatMul out,words""",
    "yolo": """a = Conv picture,patches strides=[4,4]; b = Sigmoid a; c = Mul a,b
        d = MaxPool c kernel_shape=[5,5] pads=[2,2,2,2]; e = Resize d,,double; f = Conv e,mix
        rows = Reshape f,flat; bins,scores = Split rows num_outputs=2 axis=1
        g = Reshape bins,sides; h = Transpose g perm=[0,2,1,3]; j = Softmax h axis=1
        k = Conv j,steps; m = Squeeze k,axis; box = Sub half,m; n = Sigmoid scores
        y = Concat box,n axis=1""",
}
MINIATURE_INPUTS = {
    "picture": noise(1, 3, 16, 20),
    "mask": noise(1, 1, 4, 5) > -1,
    "mel": noise(1, 8, 42),
    "ids": ints(3, 30).reshape(1, 2),
    "past": noise(1, 2, 5, 16),
    "encoded": noise(1, 21, 32),
}
MINIATURE_WEIGHTS = {
    "patches": noise(32, 3, 4, 4) / 7,
    "taps": noise(32, 8, 3) / 5,
    "mix": noise(32, 32, 1, 1) / 6,
    "square": noise(32, 32) / 6,
    "other": noise(32, 32).T / 8,
    "corners": noise(32, 4) / 6,
    "gain": 1 + noise(32) / 10,
    "bias": noise(32) / 10,
    "token": noise(1, 1, 32),
    "queries": noise(1, 6, 32),
    "table": noise(1, 32, 3, 3),
    "periods": 1 + abs(noise(32, 1, 1)),
    "steps": floats(0, 1, 2, 3).reshape(1, 4, 1, 1),
    "double": floats(1, 1, 2, 2),
    "half": np.float32(0.5),
    "zero": np.int64(0),
    "two": np.int64(2),
    "axis": ints(1),
    "flat": ints(1, 32, -1),
    "heads": ints(1, -1, 2, 16),
    "tokens": ints(1, -1, 32),
    "sides": ints(1, 4, 4, -1),
}


@each_precision
@pytest.mark.parametrize("name", MINIATURES)
def test_models_in_miniature(check, name, precision):
    steps = check(*build_graph(MINIATURES[name], MINIATURE_INPUTS, MINIATURE_WEIGHTS), precision)
    assert name == "yolo" or " attention " in steps


def test_real_models_are_planned_wholly_there(list_steps, corpus):
    listening = ("firered", "gtcrn", "silero")
    for path in sorted((corpus / "models").glob("*.onnx")):
        if not path.name.startswith(listening):
            assert not [step for step in list_steps(path) if " cuda:0 " not in step], path.name
