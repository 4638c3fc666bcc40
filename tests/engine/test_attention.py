"""Attention as exporters spell it, and ONNX Runtime's transformer operators."""

import ast

import numpy as np
import pytest
from onnx_models import DEVICES, assert_same, build, ints, node
from reference import BOUNDS, relative_error, run_onnxruntime

BATCH, HEADS, QUERIES, KEYS, DEPTH = 2, 3, 70, 37, 16
WIDTH = HEADS * DEPTH
LOWEST = np.finfo(np.float32).min
random = np.random.default_rng(0)


def noise(*shape):
    return random.normal(size=shape).astype(np.float32)


def parse(lines):
    """Each line is "outputs = Operator inputs attribute=value...", with values as in Python."""
    for line in lines.replace(";", "\n").strip().splitlines():
        outputs, _, op, inputs, *attributes = line.split()
        pairs = (attribute.split("=") for attribute in attributes)
        yield node(op, inputs, outputs, **{name: ast.literal_eval(value) for name, value in pairs})


SEEN = random.random((BATCH, 1, QUERIES, KEYS)) < 0.8
SEEN[0, 0, 3] = False
CAUSAL = np.tri(QUERIES, KEYS, dtype=bool)
# Padding on the left, which with that leaves the first queries no key.
UNPADDED = np.arange(KEYS) >= np.reshape([2, 0], (BATCH, 1, 1, 1))
INPUTS = {
    "q": noise(BATCH, HEADS, QUERIES, DEPTH),
    "k": noise(BATCH, HEADS, KEYS, DEPTH),
    "v": noise(BATCH, HEADS, KEYS, DEPTH + 3),
    "seen": SEEN,
    "padding": np.where(SEEN[:, :, :1], 0, LOWEST).astype(np.float32),
    "unpadded": UNPADDED,
    "left": np.where(UNPADDED, 0, LOWEST).astype(np.float32),
}
CONSTANTS = {
    name: np.float32(value)
    for name, value in {"half": 0.5, "four": 4, "zero": 0, "none": -np.inf, "tiny": -1e9}.items()
} | {
    "lowest": LOWEST,
    "causal": CAUSAL,
    "steps": np.arange(KEYS, dtype=np.float32) % 2 * 128,
    "bias": noise(HEADS, QUERIES, KEYS),
    "window": noise(BATCH, 1, QUERIES, KEYS),
    "merged": ints(BATCH * HEADS, -1, DEPTH),
    "merged_values": ints(BATCH * HEADS, -1, DEPTH + 3),
    "merged_scores": ints(-1, QUERIES, KEYS),
    "scores": ints(BATCH, HEADS, QUERIES, KEYS),
    "windows": ints(1, BATCH, HEADS, QUERIES, KEYS),
    "factors": SEEN.astype(np.float32),
    "fills": np.float32(-1e9) * ~SEEN,
    "zeros": np.zeros(SEEN.shape, np.float32),
    "first": ints(0),
    "second": ints(1),
    "last": ints(-1),
}
FLIP = "perm=[0,1,3,2]"
PRODUCT = f"t = Transpose k {FLIP}; s = MatMul q,t"
FINISH = "p = Softmax m axis=-1; y = MatMul p,v"

SPELLINGS = {
    "scaled scores": f"{PRODUCT}; m = Div s,four; {FINISH}",
    "scaled operands": f"""t = Transpose k {FLIP}; a = Mul half,q; b = Mul t,half
        m = MatMul a,b; {FINISH}""",
    "padding": f"{PRODUCT}; r = Mul s,half; m = Add padding,r; {FINISH}",
    "two masks": f"{PRODUCT}; r = Add s,bias; m = Add r,padding; {FINISH}",
    "masked fill": f"{PRODUCT}; m = Where seen,s,tiny; {FINISH}",
    "two fills": f"{PRODUCT}; a = Where causal,s,tiny; m = Where unpadded,a,tiny; {FINISH}",
    "fill and padding": f"{PRODUCT}; a = Where causal,s,lowest; m = Add a,left; {FINISH}",
    "padding and fill": f"{PRODUCT}; a = Add s,left; m = Where causal,a,lowest; {FINISH}",
    "bias and fill": f"{PRODUCT}; a = Add s,bias; m = Where seen,a,tiny; {FINISH}",
    "regrouped fills": f"""{PRODUCT}; a = Where causal,s,tiny; b = Reshape a,windows
        c = Where unpadded,b,tiny; d = Reshape c,merged_scores; e = Where causal,d,tiny
        m = Reshape e,scores; {FINISH}""",
    "inverted fill": f"{PRODUCT}; hidden = Not seen; m = Where hidden,none,s; {FINISH}",
    "guard": f"""{PRODUCT}; e = Expand seen,scores; a = Where e,zero,none; m = Add s,a
        p = Softmax m axis=3; n = IsNaN p; g = Where n,zero,p; y = MatMul g,v""",
    "largest taken off": f"{PRODUCT}; top = ReduceMax s,last; m = Sub s,top; {FINISH}",
    "merged heads": """a = Reshape q,merged; b = Reshape k,merged; c = Reshape v,merged_values
        t = Transpose b perm=[0,2,1]; s = MatMul a,t; f = Reshape s,scores; g = Add f,padding
        m = Reshape g,merged_scores; p = Softmax m axis=2; y = MatMul p,c""",
    "windows": f"""{PRODUCT}; a = Add s,bias; b = Reshape a,windows; c = Add b,window
        m = Reshape c,scores; {FINISH}""",
    "one head of keys": f"""a = Slice k,first,second,second; b = Slice v,first,second,second
        t = Transpose a {FLIP}; m = MatMul q,t; p = Softmax m axis=-1; y = MatMul p,b""",
    "tf2onnx": f"""{PRODUCT}; a = Unsqueeze s,last; b = Squeeze a,last; flags = Cast seen to=1
        hidden = Not seen; others = Cast hidden to=1; c = Mul flags,b; d = Mul tiny,others
        m = Add c,d; {FINISH}""",
    "masked twice": f"""{PRODUCT}; a = Mul factors,s; m = Add a,fills; p = Softmax m axis=-1
        b = Mul factors,p; c = Add b,zeros; y = MatMul c,v""",
    "values first": f"""{PRODUCT}; p = Softmax s axis=-1; a = Transpose p {FLIP}
        b = Transpose v {FLIP}; y = MatMul b,a""",
    "keys first": f"""t = Transpose q {FLIP}; s = MatMul k,t; m = Transpose s {FLIP}; {FINISH}""",
    "einsum": """a = Transpose q perm=[0,2,1,3]; b = Transpose k perm=[0,2,1,3]
        c = Transpose v perm=[0,2,1,3]; d = Mul a,half; s = Einsum b,d equation="aecd,abcd->acbe"
        m = Add s,padding; p = Softmax m axis=-1; y = Einsum p,c equation="acbe,aecd->abcd" """,
}
LOOKALIKES = {
    "softmax over the queries": f"{PRODUCT}; p = Softmax s axis=2; y = MatMul p,v",
    "scaled mask": f"{PRODUCT}; r = Add s,bias; m = Mul r,half; {FINISH}",
    "mild fill": f"{PRODUCT}; m = Where seen,s,zero; {FINISH}",
    "fill above the padding": f"{PRODUCT}; a = Add s,left; m = Where causal,a,tiny; {FINISH}",
    "bias on a fill": f"{PRODUCT}; a = Where seen,s,tiny; m = Add a,steps; {FINISH}",
    "only weights masked": f"{PRODUCT}; p = Softmax s; m = Where seen,p,zero; y = MatMul m,v",
    "weights used again": f"""{PRODUCT}; p = Softmax s axis=-1; a = MatMul p,v
        b = ReduceMax p,last; y = Add a,b""",
}


def count_fused(clika, operator):
    steps = clika("inspect", clika.folder / "model.onnx", "--device=cpu")
    return sum(operator in line.split() for line in steps.splitlines())


@pytest.mark.parametrize("name", SPELLINGS | LOOKALIKES)
def test_spelled_out_attention(clika, name):
    model = build(list(parse((SPELLINGS | LOOKALIKES)[name])), INPUTS, CONSTANTS)
    expected = run_onnxruntime(model, INPUTS)
    assert_same(clika.run(model, INPUTS, "--precision=exact"), expected, atol=3e-5)
    assert count_fused(clika, "clika.Attention") == (name in SPELLINGS)

    (ours,) = clika.run(model, INPUTS, "--precision=auto")
    np.testing.assert_array_equal(np.isnan(ours), np.isnan(expected[0]))
    assert relative_error(*np.nan_to_num([ours, *expected])) < BOUNDS["cpu", "auto"]


ROWS = {"x": noise(2, 9, WIDTH) + 1}
LAYER = {
    "w": noise(WIDTH, WIDTH),
    "u": noise(WIDTH, WIDTH),
    "gain": noise(WIDTH),
    "shift": noise(WIDTH),
    "zero": np.float32(0),
    "one": np.float32(1),
    "two": np.float32(2),
    "epsilon": np.float32(1e-3),
    "last": ints(-1),
}
MEAN_SQUARE = "s = Pow x,two; m = ReduceMean s,last; e = Add m,epsilon; r = Sqrt e"
CENTRED = (
    "a = ReduceMean x,last; c = Sub x,a; s = Mul c,c; m = ReduceMean s,last; e = Add m,epsilon"
)
# With the operator that they become, and one that goes.
LAYERS = {
    "root mean square": (
        f"{MEAN_SQUARE}; i = Div one,r; n = Mul x,i; y = Mul gain,n",
        ("RMSNormalization", "Mul"),
    ),
    "without a gain": (f"{CENTRED}; r = Sqrt e; y = Div c,r", ("LayerNormalization", "Div")),
    "as Keras has it": (
        f"""{CENTRED}; r = Sqrt e; i = Reciprocal r; g = Mul i,gain; h = Mul x,g; j = Mul a,g
        k = Sub shift,j; y = Add h,k""",
        ("LayerNormalization", "Mul"),
    ),
    "as Keras 3 has it": (
        """a = GlobalAveragePool x; c = Sub x,a; s = Mul c,c; b = GlobalAveragePool c; d = Mul b,b
        m = GlobalAveragePool s; f = Sub m,d; v = Max f,zero; e = Add v,epsilon; r = Sqrt e
        i = Reciprocal r; g = Mul i,gain; h = Mul c,g; y = Add h,shift""",
        ("LayerNormalization", "GlobalAveragePool"),
    ),
    "layer scale": (
        "a = MatMul x,w; b = Add a,shift; c = Mul b,gain; y = Add c,x",
        ("MatMul", "Mul"),
    ),
    "tied weights": (
        """i = ArgMax x axis=2 keepdims=0; a = Gather w,i; b = Add x,a
        t = Transpose w; y = MatMul b,t""",
        ("Gemm", "MatMul"),
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_spelled_out_layers(clika, name):
    lines, (made, gone) = LAYERS[name]
    model = build(list(parse(lines)), ROWS, LAYER)
    ours = clika.run(model, ROWS, "--precision=exact")
    assert_same(ours, run_onnxruntime(model, ROWS), atol=1e-4)
    assert (count_fused(clika, made), count_fused(clika, gone)) == (1, 0)


def int32(*values):
    return np.array(values, np.int32)


PAST, NEW = 5, 7
ANGLES = noise(20, DEPTH // 2)
OPERANDS = {
    "x": noise(BATCH, NEW, WIDTH),
    "skip": noise(BATCH, NEW, WIDTH),
    "other": noise(BATCH, NEW, WIDTH),
    "packed": noise(BATCH, NEW, WIDTH + 2 * DEPTH),
    "narrow": noise(BATCH, NEW, DEPTH),
    "token": noise(BATCH, 1, WIDTH + 2 * DEPTH),
    "w": noise(WIDTH, 3 * WIDTH) / 7,
    "b": noise(3 * WIDTH),
    "gain": noise(WIDTH),
    "shift": noise(WIDTH),
    "table": noise(20, WIDTH),
    "ids": random.integers(0, 20, (BATCH, NEW), np.int32),
    "positions": random.integers(0, 20, (BATCH, NEW)),
    "offset": ints(3),
    "ends": int32(NEW, 4),
    "bounds": int32(NEW, 5, 2, 0),
    "flags": (np.arange(NEW) < [[NEW], [3]]).astype(np.int32),
    "all_flags": (random.random((BATCH, NEW, PAST + NEW)) < 0.9).astype(np.int32),
    "bias": noise(1, HEADS, NEW, NEW),
    "pasts": noise(2, BATCH, HEADS, PAST, DEPTH),
    "keys": noise(BATCH, HEADS, PAST, DEPTH),
    "values": noise(BATCH, HEADS, PAST, DEPTH),
    "cache": noise(BATCH, 1, PAST, DEPTH),
    "prompt_ends": int32(NEW - 1, NEW - 1),
    "prompt": int32(NEW),
    "lasts": int32(PAST, PAST),
    "grown": int32(PAST + 1),
    "cos": np.cos(ANGLES),
    "sin": np.sin(ANGLES),
}
GROUPS = "num_heads=3 kv_num_heads=1"
RUNTIME_NODES = [
    "y = Attention x,w,b num_heads=3",
    "y = Attention x,w,b,ends,,bias num_heads=3 scale=0.1",
    "y = Attention x,w,b,bounds num_heads=3",
    "y = Attention x,w,b,flags num_heads=3 qkv_hidden_sizes=[36,36,72]",
    "y,present = Attention x,w,b,all_flags,pasts num_heads=3 unidirectional=1",
    "y = MultiHeadAttention x,skip,other,b,flags,bias num_heads=3",
    "y = MultiHeadAttention x,keys,values num_heads=3",
    "y,pk,pv = MultiHeadAttention x,skip,other,b,,,keys,values num_heads=3 unidirectional=1",
    f"y,pk,pv = GroupQueryAttention x,narrow,narrow,,,prompt_ends,prompt {GROUPS} softcap=2.0",
    f"y,pk,pv = GroupQueryAttention packed,,,,,prompt_ends,prompt {GROUPS} local_window_size=3",
    f"y,k,v = GroupQueryAttention token,,,cache,cache,lasts,grown,cos,sin {GROUPS} do_rotary=1",
    "y = RotaryEmbedding x,positions,cos,sin",
    "y = RotaryEmbedding keys,offset,cos,sin interleaved=1",
    "y,,,sum = SkipLayerNormalization x,skip,gain,shift,gain",
    "y = SkipSimplifiedLayerNormalization x,skip,gain,shift epsilon=0.1",
    "y,lengths,sum = EmbedLayerNormalization ids,ids,table,table,table,gain,shift,flags",
    "y,lengths = EmbedLayerNormalization ids,,table,table,,gain,shift,,ids",
]


def build_runtime_node(line, **replaced):
    (operator,) = parse(line)
    operator.domain = "com.microsoft"
    inputs = {name: (OPERANDS | replaced)[name] for name in operator.input if name}
    model = build([operator], inputs, outputs=",".join(filter(None, operator.output)))
    return model, inputs


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("line", RUNTIME_NODES)
def test_onnxruntime_operators(clika, line, device):
    model, inputs = build_runtime_node(line)
    ours = clika.run(model, inputs, "--device", device, "--precision=exact")
    assert_same(ours, run_onnxruntime(model, inputs), atol=3e-5)


@pytest.mark.parametrize("line", RUNTIME_NODES)
def test_operands_of_any_shape_are_run_or_refused(clika, line):
    """A refusal is checked to be one line, with a code."""
    for name, array in build_runtime_node(line)[1].items():
        for odd in (array[..., 1:], array[:0], array[None], array.flat[0], array.astype(bool)):
            try:
                clika.run(*build_runtime_node(line, **{name: np.asarray(odd)}))
            except clika.Refusal as refusal:
                assert 'node "y"' in refusal.message
