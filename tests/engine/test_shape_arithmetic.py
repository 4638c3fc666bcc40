"""What exporters compute from shapes stays symbolic, so that one plan serves every size."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx_models import DEVICES, build, floats, ints, node

CONSTANTS = {
    "zero": ints(0),
    "one": ints(1),
    "two": ints(2),
    "three": ints(3),
    "back": ints(-1),
    "far": ints(2**63 - 1),
    "before": ints(-(2**63) + 1),
    "pairs": ints(-1, 2),
    "second": np.array(1),
    "start": np.float32(-2),
    "step": np.float32(3),
    "thirds": floats(1, 1 / 3, 1),
}
# They follow "shape", that of an input [batch, length, 4].
IDIOMS = {
    "an empty tail of the shape": [
        node("Slice", "shape,three,far", "tail"),
        node("Concat", "shape,tail", "all", axis=0),
        node("Expand", "x,all"),
    ],
    "PyTorch's pads": [
        node("Concat", "shape,one,zero,two", "given", axis=0),
        node("Reshape", "given,pairs", "rows"),
        node("Slice", "rows,back,before,zero,back", "reversed"),
        node("Transpose", "reversed", "columns"),
        node("Reshape", "columns,back", "pads"),
        node("Pad", "x,pads"),
    ],
    "an unpacked shape": [
        node("Split", "shape", "n,l,c", num_outputs=3),
        node("Concat", "n,l,c", "other", axis=0),
        node("Reshape", "x,other"),
    ],
    "TensorFlow's dense layer": [
        node("Slice", "shape,zero,two", "outer"),
        node("ReduceProd", "outer", "rows"),
        node("Concat", "rows,back", "flat", axis=0),
        node("Reshape", "x,flat"),
    ],
    "a negative start": [
        node("Slice", "shape,zero,one", "batch"),
        node("Neg", "batch", "from"),
        node("Slice", "x,from,far,one"),
    ],
    "a range of floats": [
        node("Gather", "shape,second", "length"),
        node("Cast", "length", "limit", to=TensorProto.FLOAT),
        node("Range", "start,limit,step"),
    ],
    "a third of the length": [node("Resize", "x,,thirds")],
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("idiom", IDIOMS)
def test_one_plan_serves_every_size(count_compiles, idiom, device):
    random = np.random.default_rng(0)
    series = [random.random((n, length, 4), np.float32) for n, length in [(2, 9), (3, 14), (5, 30)]]
    nodes = [node("Shape", "x", "shape"), *IDIOMS[idiom]]
    model = build(nodes, {"x": series[0]}, CONSTANTS, open_shapes=True)
    assert count_compiles(model, series, device) == [True, False, False]
