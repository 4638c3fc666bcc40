"""compare_eager.py BUILD_DIR: eager operations on large tensors beside NumPy, on one thread.

Both sides allocate their result. NumPy's matrix product is its OpenBLAS's.
"""

import os
import sys
import time
from ctypes import byref, c_int

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np  # noqa: E402
from eager import AGGREGATES, ARITHMETIC, FUNCTIONS, Api  # noqa: E402
from library import Options  # noqa: E402

RUNS = 9


def list_cases(side):
    rng = np.random.default_rng(0)
    x, y = rng.random((2, side, side), np.float32) + 0.5
    row, pixels, wide = x[0], (x * 100).astype(np.uint8), x.astype(np.float64)
    add, multiply = ARITHMETIC.index("add"), ARITHMETIC.index("multiply")
    total, first = AGGREGATES.index("sum"), (c_int * 1)(0)
    yield "x + y", lambda: x + y, "combine", [x, add, y]
    yield "x + row", lambda: x + row, "combine", [x, add, row]
    yield "x + y.T", lambda: x + y.T, "combine", [x, add, y.T]
    yield "x * 2", lambda: x * 2, "combine_scalar", [x, multiply, 2]
    yield "-x", lambda: -x, "apply", [FUNCTIONS.index("negate"), x]
    yield "relu", lambda: np.maximum(x, 0), "apply", [FUNCTIONS.index("relu"), x]
    for name in ["exp", "log", "tanh"]:
        yield name, lambda f=name: getattr(np, f)(x), "apply", [FUNCTIONS.index(name), x]
    yield "sum", x.sum, "reduce", [total, x, 0, None, 0]
    yield "sum(0)", lambda: x.sum(0), "reduce", [total, x, 1, first, 0]
    yield "max", x.max, "reduce", [AGGREGATES.index("max"), x, 0, None, 0]
    yield "uint8 to float", lambda: pixels.astype(np.float32), "convert", [pixels, 1]
    yield "uint8 x + x", lambda: pixels + pixels, "combine", [pixels, add, pixels]
    yield "float64 x + x", lambda: wide + wide, "combine", [wide, add, wide]
    if side <= 1024:
        yield "x @ y", lambda: x @ y, "matmul", [x, y]
        yield "x @ y.T", lambda: x @ y.T, "matmul", [x, y.T]
        yield "x @ row", lambda: x @ row, "matmul", [x, row]


def measure(function):
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return 1e6 * np.median(times)


def compare(api, context, theirs, name, arguments):
    given = [api.wrap(a) if isinstance(a, np.ndarray) else a for a in arguments]
    function = getattr(api, name)
    np.testing.assert_allclose(api.call(name, context, *arguments), theirs(), rtol=1e-3, atol=1e-5)
    return measure(lambda: api.tensor_unref(function(context, *given, None))), measure(theirs)


def main(build_dir):
    api = Api(build_dir)
    context = api.context_new(byref(Options(b"cpu", 1, 1)), None)
    print("| Operation | Side | Clika, µs | NumPy, µs | Speed-up |\n|---|---|---|---|---|")
    for side in [512, 1024, 2048]:
        for label, *case in list_cases(side):
            ours, numpy = compare(api, context, *case)
            print(f"| {label} | {side} | {ours:.0f} | {numpy:.0f} | {numpy / ours:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
