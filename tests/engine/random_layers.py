"""More makers for random_nodes: recurrent layers, sampling, signals, selection and fused forms."""

import numpy as np
from onnx import TensorProto
from onnx_models import floats, ints, node
from random_nodes import MAKERS, Use, any_axis, any_tensor, maker, noise, sizes, window

__all__ = ["MAKERS"]


@maker
def recurrent(r):
    op, gates, n_functions = r.choice([("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3)])
    direction = r.choice(["forward", "reverse", "bidirectional"])
    d, hidden, depth = 1 + (direction == "bidirectional"), r.choice([3, 16, 37]), r.randint(1, 20)
    steps, batch = r.randint(1, 9), r.choice([1, 1, 3, 8, 50])
    attributes = {"hidden_size": hidden, "direction": direction}
    if op == "GRU":
        attributes["linear_before_reset"] = r.randint(0, 1)
    if op != "RNN" and r.random() < 0.3:
        functions = ["HardSigmoid", r.choice(["Tanh", "Softsign"]), "Tanh"]
        attributes["activations"] = functions[:n_functions] * d
        attributes |= {"activation_alpha": [0.25] * d, "activation_beta": [0.4] * d}
    shapes = {"w": [d, gates * hidden, depth], "r": [d, gates * hidden, hidden]}
    optional = {"b": [d, 2 * gates * hidden], "n": None, "h": [d, batch, hidden]}
    if op == "LSTM":
        optional |= {"c": optional["h"], "p": [d, 3 * hidden]}
    shapes |= {
        name: shape for name, shape in optional.items() if r.random() < 0.7 - name.count("p") / 2
    }
    constants = {name: noise(r, shape) / 5 for name, shape in shapes.items() if shape}
    if "n" in shapes:
        constants["n"] = np.array(sizes(r, batch, 1, steps), np.int32)
    inputs = ",".join(["x,w,r", *(name if name in shapes else "" for name in optional)])
    outputs = r.choice(["y", ",last", "y,last"] + ["y,last,cell"] * (op == "LSTM"))
    open_axes = [0] if shapes.keys() & set("nhc") else [0, 1]
    nodes = [node(op, inputs, outputs, **attributes)]
    return Use(nodes, [steps, batch, depth], open_axes, constants, 14, outputs.strip(","))


@maker
def cache_updates(r):
    """Boxes are written and read in turn, as PyTorch exports a stream's caches."""
    shape, nodes, constants = sizes(r, 3, 3, 6), [], {}
    for step in range(3):
        depth = r.randint(1, 3)
        ranges = [np.arange(*sorted(r.sample(range(size + 1), 2))) for size in shape[:depth]]
        indices = np.stack(np.meshgrid(*ranges, indexing="ij"), -1)
        constants |= {
            f"i{step}": indices[::-1] if r.random() < 0.2 else indices,
            f"from{step}": ints(*(axis[0] for axis in ranges)),
            f"to{step}": ints(*(axis[-1] + 1 for axis in ranges)),
        }
        cache = f"v{step}" if step else "x"
        nodes += [
            node("Slice", f"{cache},from{step},to{step}", f"old{step}"),
            node("Tanh", f"old{step}", f"new{step}"),
            node("ScatterND", f"{cache},i{step},new{step}", f"v{step + 1}"),
        ]
    return Use(nodes, shape, [], constants, outputs="v3,new2")


@maker
def gathered_windows(r):
    rank, start = r.randint(1, 3), r.randint(4, 5)
    rows, columns = (np.arange(r.randint(1, 3)) * r.randint(-1, 2) for _ in "ab")
    indices = r.choice([rows[:, None] + columns, rows, ints(0, 2, 1), ints(-6, -5)]) + start
    nodes = [node("Gather", "x,i", axis=any_axis(r, rank))]
    return Use(nodes, sizes(r, rank, 14, 16), list(range(rank)), {"i": indices})


@maker
def scatter_elements(r):
    rank = r.randint(1, 3)
    shape, reduction = sizes(r, rank, 1, 3), r.choice(["add", "mul", "max", "min"])
    constants = {"i": noise(r, shape, np.int64) % 6 - 3, "u": noise(r, shape)}
    nodes = [node("ScatterElements", "x,i,u", axis=any_axis(r, rank), reduction=reduction)]
    return Use(nodes, sizes(r, rank, 3, 5), list(range(rank)), constants)


@maker
def scatter_slices(r):
    """As PyTorch exports x[rows] = updates."""
    nodes = [
        node("Slice", "x,zero,two", "updates"),
        node("Shape", "updates", "shape"),
        node("Expand", "rows,shape", "indices"),
        node("Neg", "x", "data"),
        node("ScatterElements", "data,indices,updates"),
    ]
    constants = {
        "rows": ints(*r.sample([0, 1, -1], 2))[:, None, None],
        "zero": ints(0),
        "two": ints(2),
    }
    return Use(nodes, [3, *sizes(r, 2, 4, 12)], [0, 1, 2], constants)


@maker
def grid_sample(r):
    rank = r.choice([2, 2, 3])
    attributes = {
        "mode": r.choice(["linear", "linear", "nearest"] + ["cubic"] * (rank == 2)),
        "padding_mode": r.choice(["zeros", "border", "reflection"]),
        "align_corners": r.randint(0, 1),
    }
    constants = {"grid": noise(r, [2, *sizes(r, rank, 1, 7), rank])}
    shape = [2, r.choice([1, 3, 20]), *sizes(r, rank, 2, 6)]
    nodes = [node("GridSample", "x,grid", **attributes)]
    return Use(nodes, shape, list(range(1, 2 + rank)), constants, 20)


@maker
def regions(r):
    count, opset = r.randint(1, 5), r.choice([10, 16])
    corners = noise(r, [count, 2]) * 3 + 3
    boxes = np.hstack([corners, corners + np.abs(noise(r, [count, 2])) * 6])
    items, pooled = ints(*sizes(r, count, 0, 1)), sizes(r, 2, 1, 4)
    use = Use([], [2, r.choice([1, 3, 20]), 6, 7], [0, 1, 2, 3], opset=opset)
    if r.random() < 0.25:
        use.constants = {"boxes": np.hstack([items[:, None], boxes]).astype(np.float32)}
        use.nodes = [node("MaxRoiPool", "x,boxes", pooled_shape=pooled, spatial_scale=0.75)]
        return use
    attributes = {"output_height": pooled[0], "output_width": pooled[1], "spatial_scale": 0.75}
    attributes |= {"mode": r.choice(["avg", "avg", "max"]), "sampling_ratio": r.randint(0, 2)}
    use.constants = {"boxes": boxes, "items": items}
    use.nodes = [node("RoiAlign", "x,boxes,items", **attributes)]
    return use


@maker
def deformed_convolution(r):
    groups, offset_groups, kernel = r.randint(1, 2), r.randint(1, 2), sizes(r, 2, 1, 3)
    channels, stride, pad = 2 * r.randint(1, 10), r.randint(1, 2), r.randint(0, 1)
    taps = offset_groups * kernel[0] * kernel[1]
    window = {"strides": [stride] * 2, "pads": [pad] * 4}
    constants = {
        "w": noise(r, [2 * groups, channels // groups, *kernel]),
        "b": noise(r, 2 * groups),
        "to_offsets": noise(r, [2 * taps, channels, *kernel]) / 4,
        "to_mask": noise(r, [taps, channels, *kernel]) / 8,
    }
    inputs = "x,w,offsets" + r.choice(["", ",b", ",b,mask"])
    nodes = [
        node("Conv", "x,to_offsets", "offsets", **window),
        node("Conv", "x,to_mask", "mask", **window),
        node("DeformConv", inputs, group=groups, offset_group=offset_groups, **window),
    ]
    return Use(nodes, [2, channels, 5, 6], [0, 2, 3], constants, 19)


@maker
def einsum(r):
    size = dict(zip("abcde", sizes(r, 5, 1, 4), strict=True))
    terms = ["".join(r.sample("abcde", r.randint(1, 3))) for _ in range(r.randint(1, 3))]
    if r.random() < 0.2:
        terms[0] += terms[0][0]
    letters = sorted(set("".join(terms)))
    result = "".join(r.sample(letters, r.randint(0, len(letters))))
    batch = r.choice(["", "..."])
    equation = batch + ",".join(terms) + r.choice(["", f"->{batch}{result}"])
    constants = {f"c{i}": noise(r, [size[a] for a in term]) for i, term in enumerate(terms[1:])}
    shape = [2] * bool(batch) + [size[letter] for letter in terms[0]]
    nodes = [node("Einsum", ",".join(["x", *constants]), equation=equation)]
    return Use(nodes, shape, [0] * bool(batch), constants)


@maker
def fourier(r):
    parts, length = r.randint(1, 2), r.choice([4, 7, 12, 16, 30, 64])
    one_sided = int(parts == 1 and r.random() < 0.7)
    constants = {"n": np.int64(length), "hop": np.int64(r.randint(1, 9))}
    if r.random() < 0.5:
        constants["window"] = noise(r, length)
        nodes = [node("STFT", "x,hop,window,n", onesided=one_sided)]
        return Use(nodes, [1, length + r.randint(0, 90), 1], [1], constants, 17)
    inverse = int(not one_sided and r.random() < 0.5)
    inputs = r.choice(["x", "x,n"])
    nodes = [node("DFT", inputs, axis=r.randint(1, 2), onesided=one_sided, inverse=inverse)]
    return Use(nodes, [*sizes(r, 3, 1, 20), parts], [0, 1, 2], constants, 17)


@maker
def suppression(r):
    count, classes = r.choice([1, 20, 200]), r.randint(1, 3)
    constants = {
        "scores": np.round(noise(r, [2, classes, count]), 2),
        "most": ints(r.choice([0, 3, 2**63 - 1])),
        "overlap": floats(r.choice([0, 0.1, 0.5])),
        "least": floats(r.choice([-1, 0.5, 9])),
    }
    inputs = ",".join(["boxes", *list(constants)[: r.randint(2, 4)]])
    nodes = [
        node("Abs", "x", "boxes"),
        node("NonMaxSuppression", inputs, center_point_box=r.randint(0, 1)),
    ]
    return Use(nodes, [2, count, 4], [], constants)


@maker
def selection(r):
    rank = r.randint(1, 3)
    axis = r.choice([{}, {"axis": any_axis(r, rank)}])
    if r.random() < 0.5:
        constants = {"keep": noise(r, r.randint(1, 2)) > 0}
        return Use([node("Compress", "x,keep", **axis)], sizes(r, rank, 2), [0], constants)
    outputs = "y,firsts,inverse,counts"
    nodes = [node("Sign", "x", "s"), node("Unique", "s", outputs, sorted=r.randint(0, 1), **axis)]
    return any_tensor(r, nodes, rank, outputs=outputs)


@maker
def norms(r):
    attributes, shape, open_axes = window(r, r.randint(1, 5))
    op, attributes = r.choice(
        [
            ("LpPool", attributes | {"p": r.randint(1, 3)}),
            ("GlobalLpPool", {"p": r.randint(1, 3)}),
            ("LpNormalization", {"p": r.randint(1, 2), "axis": any_axis(r, 3)}),
            ("MeanVarianceNormalization", {"axes": [0, 2]}),
            ("Hardmax", {"axis": any_axis(r, 3)}),
            ("LRN", {"size": 3, "alpha": 0.3, "beta": r.choice([0.75, 0.5])}),
        ]
    )
    if op == "LRN":
        shape, open_axes = [2, r.choice([2, 9, 40]), 3, 5], [0, 2, 3]
    return Use([node(op, "x", **attributes)], shape, open_axes)


@maker
def arrangement(r):
    constants = {"k": np.int64(r.randint(-4, 4)), "lengths": ints(*sizes(r, 2, 1, 3))}
    constants |= {"size": ints(*sizes(r, 2, 1, 8)), "depth": ints(4), "values": floats(-1, 2)}
    nodes = r.choice(
        [
            [node("Trilu", "x,k", upper=r.randint(0, 1))],
            [node("ReverseSequence", "x,lengths", batch_axis=0, time_axis=1)],
            [node("CenterCropPad", "x,size", axes=[-1, 1])],
            [
                node("Cast", "x", "i", to=TensorProto.INT64),
                node("OneHot", "i,depth,values", axis=any_axis(r, 4)),
            ],
        ]
    )
    return Use(nodes, [2, *sizes(r, 2, 3, 6)], [1, 2], constants)


@maker
def fused(r):
    """As ONNX Runtime's optimiser writes them."""
    flags = {name: r.randint(0, 1) for name in ["transA", "transB"]}
    batches = dict.fromkeys(["transBatchA", "transBatchB"], r.randint(0, 1))
    activation, coefficients = r.choice(
        [
            ("Relu", []),
            ("Tanh", []),
            ("LeakyRelu", [0.2]),
            ("HardSigmoid", [0.3, 0.4]),
            ("Clip", [-1.0, 2.0]),
        ]
    )
    listed = {"activation_params": coefficients} if coefficients else {}
    op, inputs, shape, attributes = r.choice(
        [
            (
                "FusedConv",
                r.choice(["x,w,b", "x,w,b,x"]),
                [1, 4, 3, 5],
                {"activation": activation} | listed,
            ),
            (
                "FusedGemm",
                "x,m,b",
                [4, 4],
                {"activation": "LeakyRelu", "activation_alpha": 0.2} | flags,
            ),
            ("FusedMatMul", "x,x", [3, 3, 3, 3], {"alpha": 0.5} | flags | batches),
            ("QuickGelu", "x", [3, 4], {"alpha": r.choice([1.0, 1.702])}),
            ("Gelu", "x", [3, 4], {}),
            ("BiasGelu", "x,b", [3, 4], {}),
            ("FastGelu", r.choice(["x", "x,b"]), [3, 4], {}),
        ]
    )
    constants = {"w": noise(r, [4, 4, 1, 1]), "m": noise(r, [4, 4]), "b": noise(r, 4)}
    return Use([node(op, inputs, domain="com.microsoft", **attributes)], shape, [], constants)


@maker
def retired(r):
    op, inputs, attributes = r.choice(
        [
            ("ImageScaler", "x", {"scale": 0.5, "bias": [1.0, 2.0, 3.0]}),
            ("Crop", "x", {"border": sizes(r, 4, 0, 2)} | r.choice([{}, {"scale": [2, 3]}])),
            ("DynamicSlice", "x,from,to", {}),
            ("Affine", "x", {"alpha": 2.0, "beta": -1.0}),
            ("ScaledTanh", "x", {"alpha": 2.0, "beta": 0.5}),
            ("ParametricSoftplus", "x", {"alpha": 2.0, "beta": 0.5}),
            ("Scale", "x", {"scale": 3.0}),
            ("MeanVarianceNormalization", "x", {"across_channels": r.randint(0, 1)}),
        ]
    )
    constants = {"from": ints(0, 1), "to": ints(1, 3)}
    return Use([node(op, inputs, **attributes)], [1, 3, 6, 6], [0, 2, 3], constants, 8)


@maker
def volumes(r):
    op = r.choice(["Resize", "InstanceNormalization", "GroupNormalization"])
    constants = {"scale": noise(r, 6), "bias": noise(r, 6), "to": floats(1, 1, 2, 0.75, 1.5)}
    if op == "Resize":
        nodes = [node(op, "x,,to", mode=r.choice(["nearest", "linear"]))]
    else:
        nodes = [node(op, "x,scale,bias", **({"num_groups": 2} if "Group" in op else {}))]
    return Use(nodes, [r.randint(1, 2), 6, *sizes(r, 3, 2, 6)], [0, 2, 3, 4], constants, 21)


@maker
def filtered_resize(r):
    mode = r.choice(["linear", "cubic"])
    nodes = [
        node(
            "Resize",
            "x,,,to",
            mode=mode,
            antialias=1,
            exclude_outside=int(mode == "cubic"),
            axes=[2, 3],
        )
    ]
    shape = [r.randint(1, 2), r.choice([1, 3, 20]), *sizes(r, 2, 10, 30)]
    return Use(nodes, shape, [0, 2, 3], {"to": ints(*sizes(r, 2, 2, 9))})


@maker
def spelled_group_norm(r):
    groups = r.choice([1, 2, 3, 4])
    nodes = [
        node("Reshape", "x,grouped", "a"),
        node("InstanceNormalization", "a,scale,bias", "b"),
        node("Shape", "x", "shape"),
        node("Reshape", "b,shape"),
    ]
    constants = {
        "grouped": ints(0, groups, -1),
        "scale": noise(r, groups),
        "bias": noise(r, groups),
    }
    return Use(nodes, [r.randint(1, 2), 6, 4, r.randint(1, 5)], [0, 3], constants)


@maker
def tiny_maps(r):
    """Windows and borders that are wider than the map."""
    kernel, dilations = sizes(r, 2, 1, 5), sizes(r, 2, 1, 3)
    pads = [(k - 1) * d // 2 + r.randint(1, 3) for k, d in zip(kernel, dilations, strict=True)]
    mode = r.choice(["edge", "wrap"])
    nodes = [
        node("Conv", "x,w", pads=pads * 2, dilations=dilations, strides=sizes(r, 2, 1, 4)),
        node("Pad", "x,pads", "padded", mode=mode),
    ]
    constants = {
        "w": noise(r, [20, 9, *kernel]),
        "pads": ints(0, 0, *sizes(r, 2, 0, 1), 0, 0, *sizes(r, 2, 0, 7)),
    }
    return Use(nodes, [1, 9, 1, 1], [0, 2, 3], constants, 19, "y,padded")


@maker
def narrow_deconvolution(r):
    rank, outputs = r.randint(1, 2), r.randint(1, 8)
    strides = sizes(r, rank, 1, 4)
    kernel = [stride + r.randint(0, 6) for stride in strides]
    attributes = {
        "strides": strides,
        "pads": [r.randint(0, k - 1) for k in kernel * 2],
        "output_padding": [r.randint(0, stride - 1) for stride in strides],
    }
    nodes = [node("ConvTranspose", r.choice(["x,w", "x,w,b"]), "sums", **attributes)]
    nodes.append(node("Relu", "sums"))
    constants = {"w": noise(r, [9, outputs, *kernel]), "b": noise(r, outputs)}
    return Use(nodes, [r.randint(1, 2), 9, *sizes(r, rank, 10, 14)], [0, 2], constants)


@maker
def depthwise_volume(r):
    channels, side, depth = r.choice([3, 16, 21]), r.choice([3, 3, 2]), r.randint(1, 4)
    attributes = {
        "strides": [r.randint(1, 2), *[r.randint(1, 2)] * 2],
        "dilations": [r.choice([1, 1, 2]), 1, 1],
        "pads": sizes(r, 6, 0, 2),
    }
    nodes = [node("Conv", "x,w,b", group=channels, **attributes)]
    constants = {"w": noise(r, [channels, 1, depth, side, side]), "b": noise(r, channels)}
    return Use(nodes, [r.randint(1, 2), channels, 7, *sizes(r, 2, 3, 9)], [0, 2, 3, 4], constants)


@maker
def summed_branches(r):
    """Their windows may or may not lie inside one another."""
    groups, kernel, other = r.choice([1, 2, 6]), sizes(r, 2, 1, 5), sizes(r, 2, 1, 3)

    def branch(inputs, output, kernel):
        before = [r.choice([k // 2, k // 2, 0]) for k in kernel]
        after = [k - 1 - pad for k, pad in zip(kernel, before, strict=True)]
        return node("Conv", inputs, output, group=groups, pads=before + after)

    nodes = [
        branch("x,w", "a", kernel),
        branch("x,other,bias", "b", other),
        node("BatchNormalization", "x,gain,bias,bias,variance", "normalised"),
        node("Add", "a,b", "both"),
        node("Add", r.choice(["both,x", "normalised,both"]), "all"),
        node("BatchNormalization", "all,gain,bias,bias,variance"),
    ]
    constants = {"w": noise(r, [6, 6 // groups, *kernel]), "bias": noise(r, 6), "gain": noise(r, 6)}
    constants |= {"other": noise(r, [6, 6 // groups, *other]), "variance": floats(*[2] * 6)}
    return Use(nodes, [r.randint(1, 2), 6, *sizes(r, 2, 2, 9)], [0, 2, 3], constants)


@maker
def pooled_depthwise(r):
    channels = r.choice([16, 21, 80])
    nodes = [
        node("Conv", "x,w,b", "sums", group=channels, pads=sizes(r, 4, 0, 2)),
        node(r.choice(["Relu", "Identity", "HardSwish"]), "sums", "map"),
        node("MaxPool", "map", kernel_shape=[2, 2], strides=[2, 2], ceil_mode=r.choice([0, 0, 1])),
    ]
    constants = {"w": noise(r, [channels, 1, 3, 3]), "b": noise(r, channels)}
    return Use(nodes, [r.randint(1, 2), channels, *sizes(r, 2, 4, 20)], [0, 2, 3], constants, 14)
