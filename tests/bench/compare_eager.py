"""Eager operations beside NumPy, and matrix products beside its OpenBLAS, as speed-ups.

Both sides allocate a row-major result, and read the same arrays. Clika is called from C, so NumPy's
figures for 1,000 elements include some 0.3 µs of Python that Clika's do not.
"""

import argparse
import ctypes
import math
import os
import re
import time
import timeit
from ctypes import byref, c_double, c_int, c_void_p
from functools import partial

from timing import BUILD, print_row, print_titles

TYPES = ["float32", "float64", "int64", "int32", "int16", "uint8"]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--sizes", type=float, nargs="*", default=[1e3, 1e4, 1e5, 1e6, 1e7])
parser.add_argument("--types", nargs="*", default=TYPES)
parser.add_argument("--products", nargs="*", default=["float32", "float64"], help="their types")
parser.add_argument("--only", default="", help="a pattern for the rows")
parser.add_argument("--threads", type=int, default=1)
OPTIONS = parser.parse_args()
os.environ["OPENBLAS_NUM_THREADS"] = str(OPTIONS.threads)

import numpy as np  # noqa: E402
from eager import AGGREGATES, ARITHMETIC, FUNCTIONS, Api  # noqa: E402
from library import Options  # noqa: E402

COMBINE, COMBINE_SCALAR, APPLY, CONVERT, REDUCE, MATMUL = range(6)
TYPE_NUMBERS = {"float32": 1, "uint8": 2, "int32": 6, "float16": 10, "float64": 11}
ROUNDS = 5
LEAST_SECONDS = 1e-3
# Batch, rows, depth and columns, and the operands that are transposed.
PRODUCTS = [(1, n, n, n, "") for n in [4, 16, 32, 64, 128, 256, 512, 1024]]
PRODUCTS += [(1, n, n, n, turned) for n in [64, 512] for turned in ["a", "b", "ab"]]
PRODUCTS += [(1, 1, 100000, 1, ""), (1, 1024, 1, 1024, "")]
PRODUCTS += [(1, n, n, 1, turned) for n in [256, 1024] for turned in ["", "a"]]
PRODUCTS += [(1, n, 1024, 1024, turned) for n in [1, 4, 16] for turned in ["", "b"]]
PRODUCTS += [(1, 1024, 1024, 4, ""), (1, 1024, 1024, 16, ""), (1, 1024, 16, 1024, "")]
PRODUCTS += [(1, 100000, 3, 3, ""), (1, 3, 3, 100000, ""), (1, 3, 100000, 3, "a")]
PRODUCTS += [(1, 16, 20000, 16, ""), (1, 64, 10000, 64, "a"), (1, 64, 10000, 64, "b")]
PRODUCTS += [(1000, 4, 4, 4, ""), (100, 32, 32, 32, ""), (12, 197, 64, 197, "b")]


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def as_pixels(x):
    return x.ravel()[: x.size // 3 * 3].reshape(-1, 3)


def list_arithmetic(x, y):
    is_float = x.dtype.kind == "f"
    for label, name, a, b in [
        ("x + y", "add", x, y),
        ("x * y", "multiply", x, y),
        ("x / y", "divide", x, y),
        ("maximum", "maximum", x, y),
        ("x < y", "less", x, y),
        ("x + row", "add", x, y[0]),
        ("x + column", "add", x, y[:, :1].copy()),
        ("x + y.T", "add", x, y.T),
        ("x[:, ::2] + y[:, ::2]", "add", x[:, ::2], y[:, ::2]),
        ("x[1:, 1:] + y[1:, 1:]", "add", x[1:, 1:], y[1:, 1:]),
        ("x.T + y.T", "add", x.T, y.T),
        ("x[::-1, ::-1] + y", "add", x[::-1, ::-1], y),
        ("pixels * channels", "multiply", as_pixels(x), y[0, :3]),
        ("column * row", "multiply", x[:, :1].copy(), y[0]),
        ("x * 3", "multiply", x, 3),
        ("x / 3", "divide", x, 3),
        ("x ** 2", "power", x, 2),
        ("x == 3", "equal", x, 3),
    ]:
        function = getattr(np, name if is_float or name != "divide" else "floor_divide")
        theirs = (lambda: x**2) if name == "power" else partial(function, a, b, order="C")
        call = (COMBINE_SCALAR, a, None, b) if np.isscalar(b) else (COMBINE, a, b, 0)
        yield label, theirs, ARITHMETIC.index(name), *call


def list_functions(x):
    functions = {"negate": np.negative, "abs": np.abs, "relu": lambda x: np.maximum(x, 0)}
    if x.dtype.kind == "f":
        functions |= {name: getattr(np, name) for name in ["sqrt", "exp", "log", "tanh"]}
        functions |= {"sigmoid": lambda x: 1 / (1 + np.exp(-x)), "softmax": softmax}
    for name, function in functions.items() if x.dtype.kind != "u" else []:
        yield name, partial(function, x), FUNCTIONS.index(name), APPLY, x, None, 0
    for name, number in TYPE_NUMBERS.items():
        yield f"to {name}", partial(x.astype, name), number, CONVERT, x, None, 0


def list_reductions(x):
    views = [("x", x, [None, 0, 1]), ("x.T", x.T, [0, 1]), ("x[:, ::2]", x[:, ::2], [None, 0, 1])]
    views += [
        ("pixels", as_pixels(x), [0, 1]),
        ("pairs", x[: len(x) & -2].reshape(-1, 2, len(x)), [1]),
    ]
    for label, view, axes in views:
        for name in ["sum", "mean", "max", "argmax"] if view is x else ["sum", "max"]:
            options = {"dtype": x.dtype} if name == "sum" and x.dtype.kind != "f" else {}
            for axis in axes[1:] if name == "argmax" else axes:
                yield (
                    f"{label}.{name}({'' if axis is None else axis})",
                    partial(getattr(view, name), axis, **options),
                    *(AGGREGATES.index(name), REDUCE, view, None, -1 if axis is None else axis),
                )


def list_operations(count, dtype):
    side = round(math.sqrt(count))
    low, high = (0.5, 4) if dtype.startswith("float") else (1, 100)
    x, y = np.random.default_rng(0).uniform(low, high, (2, side, side)).astype(dtype)
    yield from list_arithmetic(x, y)
    yield from list_functions(x)
    yield from list_reductions(x)


def list_products(dtype):
    rng = np.random.default_rng(0)
    for batch, rows, depth, columns, turned in PRODUCTS:
        a, b = (
            rng.uniform(0, 2, (batch, *shape[::-1])).astype(dtype).swapaxes(1, 2)
            if name in turned
            else rng.uniform(0, 2, (batch, *shape)).astype(dtype)
            for name, shape in [("a", (rows, depth)), ("b", (depth, columns))]
        )
        a, b = (a, b) if batch > 1 else (a[0], b[0])
        label = f"{batch} of " * (batch > 1) + f"{rows}×{depth}×{columns}"
        yield (
            label + f", {turned} turned" * bool(turned),
            partial(np.matmul, a, b),
            0,
            MATMUL,
            a,
            b,
            0,
        )


class Bench:
    def __init__(self):
        self.api = Api(BUILD)
        self.context = self.api.context_new(byref(Options(b"cpu", 1, OPTIONS.threads)), None)
        self.repeat = ctypes.CDLL(BUILD / "tests/bench/librepeat.so").repeat
        self.repeat.restype = c_void_p
        self.repeat.argtypes = [c_void_p, c_int, c_int, c_void_p, c_void_p, c_double, c_int]

    def compare(self, theirs, how, form, a, b, number):
        tensors = [None if array is None else self.api.wrap(array) for array in [a, b]]

        def run(count):
            return self.repeat(self.context, form, how, *tensors, number, count)

        def time_ours(count):
            return timeit.timeit(lambda: self.api.tensor_unref(run(count)), number=1)

        if a.size < 2e5:
            ours = self.api.unwrap(run(1))
            np.testing.assert_allclose(ours, theirs().astype(ours.dtype), rtol=2e-3, atol=1e-5)
        count = math.ceil(LEAST_SECONDS / min(timeit.repeat(theirs, number=1, repeat=2)))
        time_ours(1)
        if OPTIONS.threads == 1:
            times = [(timeit.timeit(theirs, number=count), time_ours(count)) for _ in range(ROUNDS)]
        else:
            # OpenBLAS's workers spin after a product, on the cores that ours need.
            numpy = timeit.repeat(theirs, number=count, repeat=ROUNDS)
            time.sleep(0.12)
            times = list(zip(numpy, (time_ours(count) for _ in range(ROUNDS)), strict=True))
        for tensor in tensors:
            self.api.tensor_unref(tensor)
        numpy, clika = np.median(times, axis=0)
        return numpy / clika

    def print_table(self, heading, types, list_cases):
        rows = {}
        for dtype in types:
            for label, *case in list_cases(dtype):
                if re.search(OPTIONS.only, label):
                    rows.setdefault(label, {})[dtype] = self.compare(*case)
        if not rows:
            return
        print()
        print_titles(heading, *types)
        for label, row in rows.items():
            print_row(label, *(f"{row[t]:.2f}" if t in row else "" for t in types))
        columns = ([row[t] for row in rows.values() if t in row] or [1] for t in types)
        print_row("Geometric mean", *(f"{np.exp(np.log(c).mean()):.2f}" for c in columns))


def main():
    bench = Bench()
    for size in OPTIONS.sizes:
        heading = f"{size:,.0f} elements"
        bench.print_table(heading, OPTIONS.types, partial(list_operations, size))
    bench.print_table("Rows × depth × columns", OPTIONS.products, list_products)


if __name__ == "__main__":
    main()
