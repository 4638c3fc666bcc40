"""Branches, loops, sequences, functions and sizes that depend on data, against ONNX Runtime."""

import threading

import numpy as np
import onnx
import pytest
from library import ClikaError
from onnx import TensorProto, helper, numpy_helper
from onnx_models import DEVICES, assert_same, build, floats, ints, node
from reference import run_onnxruntime

each_device = pytest.mark.parametrize("device", DEVICES)
RANDOM = np.random.default_rng(0)
FLOAT, INT, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL


def noise(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def ports(names):
    """ "i:int,go:bool,x": the first two types are scalars, and the default is floats."""
    kinds = {"": (FLOAT, None), "int": (INT, []), "bool": (BOOL, []), "ints": (INT, None)}
    return [
        helper.make_tensor_sequence_value_info(name, FLOAT, None)
        if kind == "list"
        else helper.make_tensor_value_info(name, *kinds[kind])
        for name, _, kind in (port.partition(":") for port in names.split(",") if port)
    ]


def body(inputs, outputs, *nodes):
    return helper.make_graph(nodes, "body", ports(inputs), ports(outputs))


def branch(condition, then_op, else_op, operand="x", output="y"):
    then_branch, else_branch = (
        body("", f"{output}_{op}", node(op, operand, f"{output}_{op}")) for op in (then_op, else_op)
    )
    return node("If", condition, output, then_branch=then_branch, else_branch=else_branch)


def check(clika, model, inputs, device="cpu"):
    ours = clika.run(model, inputs, "--device", device, "--precision", "exact")
    assert_same(ours, run_onnxruntime(model, inputs))


def count_allocations(tmp_path, runs):
    """In those runs of the last series."""
    return sum(int((tmp_path / f"{run}.npy.allocations").read_text()) for run in runs)


def list_steps(clika, tmp_path, model):
    onnx.save(model, tmp_path / "listed.onnx")
    plan = clika("inspect", tmp_path / "listed.onnx").split("\nPlan\n")[1]
    return [line.split()[1] for line in plan.splitlines()[2:]]


@each_device
@pytest.mark.parametrize("rate", [8000, 16000])
def test_a_branch_on_a_small_input_is_inlined(clika, tmp_path, device, rate):
    inputs = {"x": noise(3), "rate": np.array(rate)}
    nodes = [node("Equal", "rate,wide", "c"), branch("c", "Neg", "Abs")]
    model = build(nodes, inputs, {"wide": np.array(16000)})
    check(clika, model, inputs, device)
    assert list_steps(clika, tmp_path, model) == ["Abs"]


def test_a_branch_on_a_shape_has_a_plan_for_each_answer(count_compiles):
    nodes = [node("Size", "x", "n"), node("Greater", "n,k", "c"), branch("c", "Neg", "Abs")]
    model = build(nodes, {"x": noise(1)}, {"k": np.array(4)}, open_shapes=True)
    compiles = count_compiles(model, [noise(n) for n in (2, 3, 7, 9, 4)])
    assert compiles == [True, False, True, False, False]


@each_device
def test_branches_on_data_do_not_multiply_plans(count_compiles, device):
    nodes, last = [], "x"
    for i in range(6):
        nodes += [node("Gather", f"x,i{i}", f"e{i}"), node("Greater", f"e{i},zero", f"c{i}")]
        nodes.append(branch(f"c{i}", "Sin", "Cos", last, last := f"y{i}"))
    constants = {f"i{i}": np.array(i) for i in range(6)} | {"zero": np.float32(0)}
    model = build(nodes, {"x": noise(6)}, constants, last)
    series = [np.ones(6, np.float32), -np.ones(6, np.float32), *(noise(6) for _ in range(20))]
    assert not any(count_compiles(model, series, device)[2:])


@each_device
def test_what_follows_a_size_from_data_is_only_bound_again(count_compiles, tmp_path, device):
    """Like the second half of a two-stage detector."""
    nodes = [
        node("ReduceMax", "x,pixels", "scores", keepdims=0),
        node("Greater", "scores,half", "passes"),
        node("NonZero", "passes", "found"),
        node("Squeeze", "found,zero", "picks"),
        node("Gather", "x,picks", "crops"),
        node("Transpose", "w", "filters", perm=[1, 0, 2, 3]),
        node("Conv", "crops,filters", "features"),
        node("Shape", "features", "count", end=1),
        node("Concat", "count,width", "shape", axis=0),
        node("Reshape", "features,shape", "rows"),
        node("Squeeze", "count", "n"),
        node("Range", "start,n,step", "numbers"),
        node("Cast", "n", "real", to=FLOAT),
        node("Mul", "rows,real", "scaled"),
        node("Slice", "x,zero,count", "head"),
    ]
    constants = {
        **{"pixels": ints(1, 2, 3), "half": np.float32(50), "zero": ints(0), "width": ints(32)},
        **{"w": noise(3, 8, 3, 3).round(), "start": np.array(0), "step": np.array(1)},
    }
    model = build(nodes, {"x": noise(40, 3, 4, 4)}, constants, "found,scaled,numbers,head")

    def with_hits(count):
        x = noise(40, 3, 4, 4).round()
        x[RANDOM.permutation(40)[:count], 0, 0, 0] = 60
        return x

    counts = [0, 1, 2, 40, *RANDOM.integers(0, 41, 25), 0, 1]
    assert not any(count_compiles(model, [with_hits(n) for n in counts], device)[4:])
    assert count_allocations(tmp_path, range(4, len(counts))) == 0


def test_many_sizes_from_data_do_not_multiply_plans(count_compiles):
    nodes = []
    for i in range(12):
        nodes += [node("Gather", f"x,i{i}", f"row{i}"), node("Relu", f"row{i}", f"plus{i}")]
    nodes += [node("NonZero", f"plus{i}", f"at{i}") for i in range(12)]
    nodes += [node("Gather", f"row{i},at{i}", f"kept{i}") for i in range(12)]
    nodes += [node("Sqrt", f"kept{i}", f"root{i}") for i in range(12)]
    nodes.append(node("Concat", ",".join(f"root{i}" for i in range(12)), axis=1))
    model = build(nodes, {"x": noise(12, 3)}, {f"i{i}": np.array(i) for i in range(12)})
    compiles = count_compiles(model, [noise(12, 3) for _ in range(80)])
    assert sum(compiles[40:]) <= 2


@each_device
def test_bounds_computed_from_data(count_compiles, device):
    nodes = [node("ArgMax", "x", "end"), node("Slice", "x,zero,end"), node("TopK", "x,end", "z,at")]
    model = build(nodes, {"x": noise(30)}, {"zero": ints(0)}, "y,z")
    series = [noise(30) + 9 * np.eye(30, dtype=np.float32)[n] for n in (1, 5, 20, 7, 29, 1)]
    assert not any(count_compiles(model, series, device)[2:])


def test_a_growing_size_that_a_kernel_reads_needs_no_new_plan(count_compiles):
    nodes = [node("Size", "x", "n"), node("Cast", "n", "f", to=FLOAT), node("Div", "x,f")]
    model = build(nodes, {"x": noise(1)}, open_shapes=True)
    assert sum(count_compiles(model, [noise(n) for n in range(2, 30)])) == 1


@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 0, 3), (3, 4, 5)])
@pytest.mark.parametrize("dtype", ["?", "f4", "i8", "u1", "f8"])
def test_nonzero(clika, shape, dtype):
    x = np.array(RANDOM.integers(0, 2, shape), dtype)
    expected = np.array(np.nonzero(x)) if shape else np.zeros((0, int(x)), np.int64)
    assert_same(clika.run(build([node("NonZero", "x")], {"x": x}), {"x": x}), [expected])


def growing_loop():
    """Appends to a cache, multiplies by a captured weight, and stops on data."""
    step = body(
        "i:int,go:bool,cache",
        "more:bool,longer,total",
        node("Cast", "i", "f", to=FLOAT),
        node("Add", "x,f", "moved"),
        node("MatMul", "moved,weights", "row"),
        node("Concat", "cache,row", "longer", axis=0),
        node("ReduceSum", "longer", "total", keepdims=0),
        node("Less", "f,limit", "more"),
    )
    nodes = [
        node("Transpose", "w", "weights"),
        node("ReduceMax", "x", "limit", keepdims=0),
        node("Loop", "trips,yes,empty", "y,totals", body=step, name="decoder"),
    ]
    constants = {"w": noise(4, 4) / 9, "trips": np.array(50), "yes": np.array(True)}
    return build(nodes, {"x": noise(1, 4)}, constants | {"empty": noise(0, 4)}, "y,totals")


@each_device
def test_a_loop_whose_value_grows(count_compiles, tmp_path, device):
    series = [np.full((1, 4), n, np.float32) for n in (4, 100, 0, 20)]
    assert count_compiles(growing_loop(), series, device) == [True, False, False, False]
    assert count_allocations(tmp_path, [2, 3]) == 0


def counting_loop(trips="n", go="go"):
    step = body(
        "i:int,c:bool,sum",
        "same:bool,next,part",
        node("Identity", "c", "same"),
        node("Add", "sum,x", "next"),
        node("Neg", "next", "part"),
    )
    step.output[2].CopyFrom(helper.make_tensor_value_info("part", FLOAT, [3]))
    return node("Loop", f"{trips},{go},x", "y,parts", body=step, name="counter")


@pytest.mark.parametrize(
    ("trips", "go"), [(0, True), (3, False), (-1, True), (1, True), (700, True)]
)
def test_trip_counts(clika, trips, go):
    inputs = {"x": floats(1, 2, 3), "n": np.array(trips), "go": np.array(go)}
    check(clika, build([counting_loop()], inputs, outputs="y,parts"), inputs)


def test_an_endless_loop_meets_the_limit(clika):
    step = body("i:int,c:bool,v", "c:bool,v")
    inputs = {"x": floats(1)}
    with pytest.raises(clika.Refusal, match='LIMIT_EXCEEDED.*"forever" .Loop.*10000000 loop trips'):
        clika.run(build([node("Loop", ",,x", body=step, name="forever")], inputs), inputs)


def test_a_running_loop_can_be_cancelled(library, open_model):
    """Left alone, it would take hours to meet the limit."""
    step = body("i:int,c:bool,v", "c:bool,w", node("MatMul", "v,v", "w"))
    x = np.eye(256, dtype=np.float32)
    done = threading.Event()
    with open_model(build([node("Loop", ",,x", body=step)], {"x": x})) as session:

        def cancel():
            while not done.wait(0.05):
                library("request_cancel", session.request)

        canceller = threading.Thread(target=cancel)
        canceller.start()
        try:
            with pytest.raises(ClikaError, match="cancelled"):
                session.run(x)
        finally:
            done.set()
            canceller.join()


@each_device
def test_nested_bodies_capture_from_every_level(clika, device):
    inner = body(
        "j:int,d:bool,v",
        "d2:bool,v2",
        node("Identity", "d", "d2"),
        node("Equal", "i,j", "diagonal"),
        branch("diagonal", "Neg", "Tanh", "x", "term"),
        node("Sum", "v,term,w", "v2"),
    )
    outer = body(
        "i:int,c:bool,u",
        "c2:bool,u2",
        node("Identity", "c", "c2"),
        node("Loop", "n,c,u", "u2", body=inner),
    )
    inputs = {"x": noise(2, 3), "n": np.array(3)}
    model = build([node("Loop", "n,yes,x", body=outer)], inputs, {"w": noise(3), "yes": True})
    check(clika, model, inputs, device)


@pytest.mark.parametrize("axes", [(0, 0), (1, 2), (-1, -1), (2, 1)])
@pytest.mark.parametrize("directions", [(0, 0), (0, 1), (1, 0)])
def test_scan(clika, axes, directions):
    step = body("s,part", "next,out", node("Add", "s,part", "next"), node("Mul", "next,k", "out"))
    scan = node(
        "Scan",
        "first,x",
        "last,y",
        body=step,
        num_scan_inputs=1,
        scan_input_axes=axes[:1],
        scan_output_axes=axes[1:],
        scan_input_directions=directions[:1],
        scan_output_directions=directions[1:],
    )
    x = noise(2, 3, 4)
    inputs = {"x": x, "first": x.sum(axes[0]), "k": noise(1)}
    check(clika, build([scan], inputs, outputs="last,y"), inputs)


def test_scan_of_opset_8_with_lengths(clika):
    step = body("s,part", "next,out", node("Add", "s,part", "next"), node("Neg", "next", "out"))
    scan = node("Scan", "n,first,x", "last,y", body=step, num_scan_inputs=1, directions=[1])
    inputs = {"n": ints(4, 2, 1), "first": noise(3, 2), "x": noise(3, 4, 2)}
    check(clika, build([scan], inputs, outputs="last,y", opset=8), inputs)


@each_device
def test_a_sequence_built_in_a_loop(clika, device):
    step = body(
        "i:int,c:bool,list:list",
        "c2:bool,longer:list",
        node("Identity", "c", "c2"),
        node("SequenceAt", "parts,i", "part"),
        node("Exp", "part", "item"),
        node("SequenceInsert", "list,item,front", "longer"),
    )
    nodes = [
        node("SplitToSequence", "x,two", "parts", axis=1),
        node("SequenceLength", "parts", "n"),
        node("SequenceEmpty", "", "none"),
        node("Loop", "n,yes,none", "all", body=step),
        node("Identity", "all", "same"),
        node("SequenceErase", "same", "fewer"),
        node("ConcatFromSequence", "fewer", axis=-1),
    ]
    inputs = {"x": noise(2, 7)}
    check(clika, build(nodes, inputs, {"two": 2, "yes": True, "front": 0}), inputs, device)


def test_sequences_and_optionals_as_inputs_and_outputs(clika):
    nodes = [node("SequenceInsert", "list,x"), node("OptionalHasElement", "maybe", "has")]
    model = build([*nodes, node("Identity", "maybe", "z")], {"x": floats(3)}, outputs="y,has,z")
    optional = helper.make_optional_type_proto(helper.make_tensor_type_proto(FLOAT, None))
    model.graph.input.extend([*ports("list:list"), helper.make_value_info("maybe", optional)])
    inputs = {"x": floats(3), "list": [floats(1, 2)], "maybe": None}
    longer, has, element = clika.run(model, inputs)
    assert_same(longer, [floats(1, 2), floats(3)])
    assert not has and element is None
    assert_same(clika.run(model, inputs | {"maybe": floats(7)})[1:], [np.array(True), floats(7)])


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("SequenceAt", "list,five", name="culprit")], "position 5 is out of range"),
        ([node("SequenceInsert", "list,five", name="culprit")], "tensors of one type"),
        ([node("SequenceLength", "x", name="culprit")], "is not a sequence"),
        ([node("Identity", "list", "culprit"), node("Neg", "culprit")], "is used as a tensor"),
        ([node("Optional", "", "o"), node("OptionalGetElement", "o", name="culprit")], "is empty"),
        ([node("If", "five", name="culprit")], "must be a graph with 0 inputs and 1 outputs"),
        ([node("Loop", "five,,x", name="culprit", body=body("i:int", "i:int"))], "with 3 inputs"),
        ([node("Loop", "five,,x", name="culprit", body=1)], "has the wrong type"),
        ([node("Scan", "x", name="culprit", body=body("a", "a"))], "num_scan_inputs"),
    ],
)
def test_a_wrong_node_is_named(clika, nodes, cause):
    inputs = {"x": floats(1)}
    model = build([node("SequenceConstruct", "x", "list"), *nodes], inputs, {"five": 5})
    with pytest.raises(clika.Refusal, match=f"culprit.*{cause}"):
        clika.run(model, inputs)


def test_a_cycle_through_a_body(clika):
    inputs = {"x": np.array(True)}
    with pytest.raises(clika.Refusal, match="INVALID_MODEL.*cycle"):
        clika.run(build([branch("x", "Neg", "Abs", "y")], inputs), inputs)


def with_functions(nodes, inputs, *functions):
    model = build(nodes, inputs)
    model.opset_import.append(helper.make_opsetid("local", 1))
    model.functions.extend(functions)
    return model


def function(name, inputs, *nodes, **options):
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs.split(","), ["y"], nodes, opsets, **options)


def referring(message, name, source, kind=onnx.AttributeProto.FLOAT):
    message.attribute.add(name=name, ref_attr_name=source, type=kind)
    return message


def test_functions_with_attributes_defaults_and_absent_inputs(clika):
    leaky = function(
        "Leaky",
        "x,low",
        referring(node("LeakyRelu", "x", "t"), "alpha", "slope"),
        node("Clip", "t,low"),
        attribute_protos=[helper.make_attribute("slope", 0.5)],
    )
    twice = function(
        "Twice",
        "x",
        referring(node("Leaky", "x", "t", domain="local"), "slope", "first"),
        node("Constant", "", "low", value=numpy_helper.from_array(np.float32(-0.2))),
        node("Leaky", "t,low", domain="local"),
        attributes=["first"],
    )
    x = noise(20)
    model = with_functions([node("Twice", "x", domain="local", first=0.75)], {"x": x}, leaky, twice)
    assert_same(clika.run(model, {"x": x}), [np.where(x > 0, x, x * 0.375).clip(-0.2)])


def test_functions_that_never_end_are_refused(clika):
    inputs = {"x": floats(1)}
    call = [node("F0", "x", domain="local")]
    with pytest.raises(clika.Refusal, match="LIMIT_EXCEEDED.*nest more than 64 deep"):
        clika.run(with_functions(call, inputs, function("F0", "x", *call)), inputs)

    doubling = [
        function(
            f"F{i}",
            "x",
            node(f"F{i + 1}", "x", "t", domain="local"),
            node(f"F{i + 1}", "t", domain="local"),
        )
        for i in range(40)
    ]
    model = with_functions(call, inputs, *doubling, function("F40", "x", node("Neg", "x")))
    with pytest.raises(clika.Refusal, match="LIMIT_EXCEEDED.*more than 1000000 nodes"):
        clika.run(model, inputs)


def test_sequences_that_share_their_start_stay_apart(clika):
    nodes = [node("SequenceConstruct", "x", "a"), node("SequenceInsert", "a,x", "b")]
    nodes += [node("SequenceInsert", f"b,{item}", f"with_{item}") for item in ("p", "q")]
    inputs = {"x": floats(1), "p": floats(2), "q": floats(3)}
    lists = clika.run(build(nodes, inputs, outputs="a,b,with_p,with_q"), inputs)
    assert [np.concatenate(items).tolist() for items in lists] == [
        [1],
        [1, 1],
        [1, 1, 2],
        [1, 1, 3],
    ]


def test_a_long_sequence(clika):
    """Copying the list for each item would take hours."""
    step = body(
        "i:int,c:bool,list:list", "c:bool,more:list", node("SequenceInsert", "list,x", "more")
    )
    nodes = [node("SequenceEmpty", "", "none"), node("Loop", "n,,none", "all", body=step)]
    inputs = {"x": floats(1), "n": np.array(1_000_000)}
    model = build([*nodes, node("ConcatFromSequence", "all", axis=0)], inputs)
    assert_same(clika.run(model, inputs), [np.ones(1_000_000, np.float32)])
    with pytest.raises(clika.Refusal, match="LIMIT_EXCEEDED"):
        clika.run(model, inputs | {"n": np.array(1_000_001)})
