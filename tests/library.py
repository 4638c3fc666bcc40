"""libclika's public API through ctypes, for tests that run one model many times."""

import ctypes
from ctypes import POINTER, Structure, byref, c_char_p, c_double, c_int, c_int64, c_uint, c_void_p

import numpy as np

ELEMENT_TYPES = {np.dtype(np.float32): 1, np.dtype(np.int64): 7}


class Options(Structure):
    _fields_ = [("device", c_char_p), ("exact", c_int), ("threads", c_uint), ("set", c_char_p)]


class GError(Structure):
    _fields_ = [("domain", c_uint), ("code", c_int), ("message", c_char_p)]


class Step(Structure):
    _fields_ = [
        *((name, c_char_p) for name in ["node", "op", "kernel", "device", "shapes"]),
        ("operations", c_double),
        ("seconds", c_double),
        ("chained", c_int),
    ]


class Steps(Structure):
    _fields_ = [("data", POINTER(Step)), ("len", c_uint)]


STATISTICS = ["free", "total", "active", "requested", "reserved", "cached", "peak_active"]
STATISTICS += ["peak_reserved", "allocations", "frees", "refusals", "wrapped_bytes", "wrapped"]


class MemoryStats(Structure):
    _fields_ = [(name, ctypes.c_uint64) for name in STATISTICS]


class ClikaError(Exception):
    pass


class Library:
    def __init__(self, build_dir):
        self.c = ctypes.CDLL(str(build_dir / "engine/libclika.so"))

    def __call__(self, name, *arguments, returns=c_void_p):
        function = getattr(self.c, f"clika_{name}")
        function.restype = returns
        result = function(*arguments)
        return c_void_p(result) if returns is c_void_p else result

    def checked(self, name, *arguments, returns=c_void_p):
        error = POINTER(GError)()
        result = self(name, *arguments, byref(error), returns=returns)
        if error:
            raise ClikaError(error.contents.message.decode())
        return result

    def count_held(self):
        """The blocks and bytes of system memory that the library holds, and those that it wraps."""
        stats = MemoryStats()
        self.checked("device_get_memory_stats", self.checked("device_start", b"cpu"), byref(stats))
        return stats.allocations - stats.frees, stats.requested, stats.wrapped

    def has_device(self, name):
        try:
            self("context_unref", self.checked("context_new", byref(Options(name.encode()))))
        except ClikaError:
            return False
        return True


class Session:
    """A model and one request on it. Use it in a `with` statement."""

    def __init__(self, library, path, device="cpu", precision="exact", threads=0):
        self.library = library
        options = Options(device.encode(), precision == "exact", threads)
        context = library.checked("context_new", byref(options))
        self.model = library.checked("model_load", context, str(path).encode())
        self.request = library("request_new", self.model)
        library("context_unref", context)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.library("request_free", self.request)
        self.library("model_unref", self.model)

    def compute(self, *arrays):
        """Runs the request on contiguous arrays, one for each input."""
        library, self.inputs = self.library, arrays
        for slot, array in enumerate(arrays):
            shape, data = (c_int64 * array.ndim)(*array.shape), c_void_p(array.ctypes.data)
            kind = ELEMENT_TYPES[array.dtype]
            tensor = library.checked("tensor_wrap", kind, array.ndim, shape, data, None, None)
            library.checked("request_set_input", self.request, slot, tensor)
            library("tensor_unref", tensor)
        library.checked("request_run", self.request)

    def run(self, array):
        """For a model with one input and outputs of float32."""
        library = self.library
        self.compute(np.ascontiguousarray(array, np.float32))
        n_outputs = library("model_get_n_outputs", self.model, returns=c_uint)
        return [self.read(library("request_get_output", self.request, i)) for i in range(n_outputs)]

    def read(self, tensor):
        library = self.library
        rank = library("tensor_get_rank", tensor, returns=c_uint)
        shape = library("tensor_get_shape", tensor, returns=POINTER(c_int64))[:rank]
        size = library("tensor_get_size", tensor, returns=ctypes.c_size_t)
        data = ctypes.string_at(library("tensor_get_data", tensor), size)
        return np.frombuffer(data, np.float32).reshape(shape)

    def steps(self):
        """The plan of the last run, as a Step for each."""
        steps = self.library.checked("request_profile", self.request, 0, returns=POINTER(Steps))
        return steps.contents.data[: steps.contents.len]
