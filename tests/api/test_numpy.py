"""Eager operations and views against NumPy, on random shapes and strides."""

import ctypes
import math
import os
from ctypes import c_int

import numpy as np
import pytest
from eager import AGGREGATES, ARITHMETIC, FUNCTIONS, Api
from library import GError

SEEDS = range(int(os.environ.get("CLIKA_TEST_SEEDS", 40)))
TYPES = [np.float32, np.float64, np.float16, np.float32, np.int8, np.int16, np.int32, np.int64]
TYPES += [np.float32, np.uint8, np.uint16, np.uint32, np.uint64]
REFERENCES = {
    "identity": lambda x: x,
    "negate": np.negative,
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.where(x < 0, x * np.float32(0.01), x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "gelu": lambda x: x / 2 * (1 + np.vectorize(math.erf, otypes=[float])(x / math.sqrt(2))),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "hard_swish": lambda x: x * np.clip(x * np.float32(1 / 6) + 0.5, 0, 1),
    "softmax": lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True),
    "norm": lambda x, **options: np.sqrt((x * x).sum(**options)),
}


@pytest.fixture(scope="module")
def api(build_dir, library):
    """With the library, the memory statistics are checked after each test."""
    return Api(build_dir)


def draw_shape(rng, least_rank=0):
    if rng.random() < 0.1:
        return [3, 301, 257]
    return [int(n) for n in rng.choice([1, 2, 3, 7, 18], rng.integers(least_rank, 4))]


def draw(rng, shape, dtype=np.float32, low=-3):
    """Dense, or with its axes shuffled, reversed and spread out."""
    order = rng.permutation(len(shape))
    steps = rng.choice([1, 1, 2, -1], len(shape))
    if rng.random() < 0.3 or not shape:
        return np.asarray(rng.uniform(low, 4, shape)).astype(dtype)
    whole = rng.uniform(low, 4, [shape[i] * abs(steps[i]) for i in order]).astype(dtype)
    return whole.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]


def narrow(rng, shape):
    return [1 if rng.random() < 0.3 else n for n in shape[rng.integers(len(shape) + 1) :]]


def check(ours, expected, dtype=None, tolerance=2e-5):
    assert (ours.dtype, ours.shape) == (dtype or expected.dtype, np.shape(expected))
    tolerance = {np.float16: 2e-3, np.float64: 1e-13}.get(ours.dtype.type, tolerance)
    np.testing.assert_allclose(ours, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("seed", SEEDS)
def test_arithmetic(api, seed):
    rng = np.random.default_rng(seed)
    dtype = TYPES[seed % len(TYPES)]
    shape = draw_shape(rng)
    a, b = (draw(rng, s, dtype, low=1) for s in [shape, narrow(rng, shape)])
    for how, name in enumerate(ARITHMETIC):
        is_whole = name == "divide" and np.issubdtype(dtype, np.integer)
        reference = np.floor_divide if is_whole else getattr(np, name)
        check(api.call("combine", None, b, how, a), reference(b, a))
        check(api.call("combine_take", None, a, how, b), reference(a, b))
        check(api.call("combine_scalar", None, a, how, 3), reference(a, dtype(3)))
        check(api.call("scalar_combine_take", None, 3, how, a), reference(dtype(3), a))


@pytest.mark.parametrize("seed", SEEDS)
def test_functions(api, seed):
    rng = np.random.default_rng(seed)
    dtype = rng.choice([np.float32, np.float32, np.float64])
    shape = draw_shape(rng, 1)
    for function, name in enumerate(FUNCTIONS):
        x = draw(rng, shape, dtype, low=0.1 if name in ["sqrt", "log"] else -3)
        expected = (REFERENCES.get(name) or getattr(np, name))(x.astype(float))
        check(api.call(rng.choice(["apply", "apply_take"]), None, function, x), expected, dtype)
    check(api.call("convert", None, x, 6), x.astype(np.int32), np.int32)
    check(api.call("convert", None, x, 10), x.astype(np.float16), np.float16, 1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_reductions(api, seed):
    rng = np.random.default_rng(seed)
    x = 1 + draw(rng, draw_shape(rng, 1), low=-4) / 1000
    for how, name in enumerate(AGGREGATES):
        finds = name.startswith("arg")
        axes = [int(i) for i in rng.permutation(x.ndim)[: 1 if finds else rng.integers(x.ndim + 1)]]
        keeps = bool(rng.integers(2))
        expected = (REFERENCES.get(name) or getattr(np, name))(
            x.astype(float), axis=axes[0] if finds else tuple(axes) or None, keepdims=keeps
        )
        given = (c_int * len(axes))(*(axis - x.ndim * (axis % 2) for axis in axes))
        ours = api.call("reduce", None, how, x, len(axes), given, keeps)
        check(ours, expected, np.int64 if finds else np.float32, 2e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_products(api, seed):
    rng = np.random.default_rng(seed)
    dtype = rng.choice([np.float32, np.float32, np.float64, np.int32])
    rows, depth, columns = (int(n) for n in rng.choice([0, 1, 2, 5, 33, 200], 3))
    a = draw(rng, [2, rows, depth][rng.integers(3) :], dtype)
    b = draw(rng, [[depth], [depth, columns], [3, 1, depth, columns]][rng.integers(3)], dtype)
    check(api.call("matmul", None, a, b), a.astype(float) @ b, dtype, 2e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_views(api, seed):
    rng = np.random.default_rng(seed)
    x = draw(rng, draw_shape(rng, 1), np.int16)
    for _ in range(20):
        start, end = (int(n) for n in rng.integers(-20, 20, 2))
        step = int(rng.choice([1, 2, 5, -1, -3]))
        ours = api.call("tensor_slice", x, -1, start, end, step)
        check(ours, x[..., start:end:step], np.int16)
        assert ours.size == 0 or np.shares_memory(ours, x)
    for shape in [(-1,), (x.shape[-1], 1, -1), (x.shape[0], -1)]:
        given = (ctypes.c_int64 * len(shape))(*shape)
        check(api.call("tensor_reshape", x, len(shape), given), x.reshape(shape), np.int16)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8, np.uint16, np.int32, np.int64])
def test_exact_reductions(api, dtype, seed):
    """Small whole numbers, which tie often and add up exactly, in rows of any alignment."""
    rng = np.random.default_rng(seed)
    shape = rng.permutation([rng.choice([1, 2, 5, 37]), rng.choice([3, 16, 70, 601, 9001]), 2])
    x = draw(rng, list(shape[seed % 2 :]), dtype, low=0)
    x[...] = np.round(rng.uniform(0, 4, x.shape) ** 4 / 3)
    x = x if seed % 3 else x[..., 1:] if x.shape[-1] > 1 else x[::-1]
    if x.dtype.kind == "f" and seed % 5 == 0:
        x.flat[rng.integers(x.size)] = rng.choice([np.nan, np.nan, -np.inf])
    for name in ["sum", "max", "min", "argmax", "argmin"]:
        for axis in range(x.ndim):
            ours = api.call("reduce", None, AGGREGATES.index(name), x, 1, (c_int * 1)(axis), 0)
            ranked = np.where(np.isnan(x), np.inf, x) if name == "argmin" else x
            expected = getattr(ranked, name)(axis).astype(ours.dtype)
            np.testing.assert_array_equal(ours, expected, f"{name} along {axis}")


def test_places_that_float32_cannot_hold(api):
    x = np.zeros(2**24 + 9, np.float32)
    x[[5, -2]], x[-4] = -1, 1
    found = [api.call("reduce", None, how, x, 1, (c_int * 1)(0), 0) for how in [6, 7]]
    assert found == [2**24 + 5, 5]


@pytest.mark.parametrize("shape", [(256, 256), (601, 1047)])
def test_folding_down_columns(api, shape):
    x = np.random.default_rng(0).uniform(0.999, 1.001, shape).astype(np.float32)
    for how, name in enumerate(AGGREGATES[:6]):
        expected = (REFERENCES.get(name) or getattr(np, name))(x.astype(float), axis=0)
        check(api.call("reduce", None, how, x, 1, (c_int * 1)(0), 0), expected, np.float32)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32])
def test_dividing_by_one_number(api, dtype):
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    for divisor in [*range(1, 128), limits.max, *rng.integers(1, limits.max, 30)]:
        multiples = rng.integers(limits.min, limits.max, 200) // divisor * divisor
        x = np.clip([multiples - 1, multiples, multiples + 1], limits.min, limits.max)
        ours = api.call("combine_scalar", None, x.astype(dtype), 3, float(divisor))
        np.testing.assert_array_equal(ours, np.sign(x) * (abs(x) // divisor))


def test_rounding_to_float16(api):
    """Every tie between two float16, and the numbers on either side of it."""
    halves = np.arange(0x7C01, dtype=np.uint16).view(np.float16).astype(float)
    ties = np.append((halves[1:-1] + halves[:-2]) / 2, [65520, 1e30, np.inf, np.nan, 1e-30])
    for dtype in [np.float32, np.float64]:
        x = np.array([np.nextafter(ties.astype(dtype), dtype(to)) for to in [0, np.inf]] + [ties])
        x = np.array([x, -x], dtype)
        with np.errstate(over="ignore"):
            np.testing.assert_array_equal(api.call("convert", None, x, 10), x.astype(np.float16))


def test_read_only_arrays_stay_so(api):
    x = np.arange(4.0)
    assert api.call("tensor_slice", x, 0, 0, 2, 1).flags.writeable
    x.flags.writeable = False
    assert not api.call("tensor_slice", x, 0, 0, 2, 1).flags.writeable

    tensor, error = api.wrap(x), ctypes.POINTER(GError)()
    api.tensor_assign(tensor, tensor, ctypes.byref(error))
    assert error.contents.message == b"the destination is read-only"
    api.error_free(error)
    api.tensor_unref(tensor)
