"""The eager API as a binding would use it: through the function table, and DLPack."""

import ctypes
import re
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_int, c_int64, c_uint, c_void_p
from pathlib import Path

import numpy as np

TABLE_HEADER = Path(__file__).resolve().parent.parent / "engine/include/clika/table.h"
FUNCTION_NAMES = re.findall(r"\bX \((\w+)\)", TABLE_HEADER.read_text())

ARITHMETIC = ["add", "subtract", "multiply", "divide", "power", "maximum", "minimum"]
ARITHMETIC += ["equal", "less", "less_equal", "greater", "greater_equal"]
FUNCTIONS = ["identity", "negate", "abs", "sqrt", "exp", "log", "relu", "leaky_relu", "sigmoid"]
FUNCTIONS += ["tanh", "gelu", "silu", "hard_swish", "softmax"]
AGGREGATES = ["sum", "mean", "prod", "max", "min", "norm", "argmax", "argmin"]

P = c_void_p
ARGUMENTS = {
    "context_new": [P, P],
    "tensor_unref": [P],
    "tensor_from_dlpack_versioned": [P, P],
    "tensor_to_dlpack_versioned": [P, P],
    "tensor_assign": [P, P, P],
    "error_free": [P],
    "tensor_copy": [P, P],
    "tensor_slice": [P, c_int, c_int64, c_int64, c_int64, P],
    "tensor_reshape": [P, c_uint, P, P],
    "combine": [P, P, c_int, P, P],
    "combine_take": [P, P, c_int, P, P],
    "combine_scalar": [P, P, c_int, c_double, P],
    "scalar_combine_take": [P, c_double, c_int, P, P],
    "apply": [P, c_int, P, P],
    "apply_take": [P, c_int, P, P],
    "matmul": [P, P, P, P],
    "convert": [P, P, c_int, P],
    "reduce": [P, c_int, P, c_uint, P, c_int, P],
}

new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, P, c_char_p, P)(
    ("PyCapsule_New", ctypes.pythonapi)
)
open_capsule = ctypes.PYFUNCTYPE(P, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
rename_capsule = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, c_char_p)(
    ("PyCapsule_SetName", ctypes.pythonapi)
)
FRESH, USED = b"dltensor_versioned", b"used_dltensor_versioned"


class Exported:
    def __init__(self, managed):
        self.managed = managed

    def __dlpack__(self, **_):
        return new_capsule(self.managed, FRESH, None)

    def __dlpack_device__(self):
        return 1, 0


class Api:
    def __init__(self, build_dir):
        get_api = ctypes.CDLL(Path(build_dir).resolve() / "engine/libclika.so").clika_get_api
        get_api.restype, get_api.argtypes = POINTER(P), [c_uint, c_uint, P]
        fingerprint = 5381
        for byte in "".join(name + " " for name in FUNCTION_NAMES).encode():
            fingerprint = (fingerprint * 33 + byte) % 2**32
        table = get_api(1, fingerprint, None)
        for name, types in ARGUMENTS.items():
            setattr(self, name, CFUNCTYPE(P, *types)(table[FUNCTION_NAMES.index(name)]))

    def wrap(self, array):
        capsule = array.__dlpack__(max_version=(1, 0))
        managed = open_capsule(capsule, FRESH)
        rename_capsule(capsule, USED)
        return self.tensor_from_dlpack_versioned(managed, None)

    def unwrap(self, tensor):
        """Takes the tensor."""
        assert tensor, "the call failed"
        managed = self.tensor_to_dlpack_versioned(tensor, None)
        self.tensor_unref(tensor)
        return np.from_dlpack(Exported(managed))

    def call(self, name, *arguments):
        """Arrays go in and come out. A function that takes its tensor gets a copy."""
        arrays = [i for i, argument in enumerate(arguments) if isinstance(argument, np.ndarray)]
        wrapped = {i: self.wrap(arguments[i]) for i in arrays}
        given = [wrapped.get(i, argument) for i, argument in enumerate(arguments)]
        if name.endswith("_take"):
            given[arrays[0]] = self.tensor_copy(given[arrays[0]], None)
        result = getattr(self, name)(*given, None)
        for tensor in wrapped.values():
            self.tensor_unref(tensor)
        return self.unwrap(result)
