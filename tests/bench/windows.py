"""Times one window of the corpus's streaming audio models, beside the peers called from C.

ONNX Runtime's Python package has its library but not its header, so `--include` names a folder
that holds onnxruntime_c_api.h, of that release or an older one.
"""

import argparse
import shlex
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import timing
from timing import BUILD, CORPUS, ROOT, call, join_times

PROGRAM = BUILD / "tests/bench/windows"
RUNTIMES = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO", "clika": "Clika"}

# A shape stands for noise.
GTCRN = [(1, 257, 1, 2), (2, 1, 16, 16, 33), (2, 3, 1, 1, 16), (2, 1, 33, 16)]
MODELS = {"silero-vad": [(1, 576), (2, 1, 128), 16000], "gtcrn": GTCRN, "gtcrn-simple": GTCRN}


def build_program(include):
    onnxruntime, openvino = (
        Path(find_spec(name).origin).parent for name in ["onnxruntime", "openvino"]
    )
    (peer,) = onnxruntime.glob("capi/libonnxruntime.so.*")
    # The package lacks the name by which its library calls itself.
    link = PROGRAM.with_name("libonnxruntime.so.1")
    link.unlink(missing_ok=True)
    link.symlink_to(peer)
    libraries = [link, *openvino.glob("libs/libopenvino_c.so.*"), BUILD / "engine/libclika.so"]
    glib = call("pkg-config", "--cflags", "--libs", "glib-2.0")
    folders = [ROOT, ROOT / "engine/include", include, openvino / "include"]
    flags = [f"-I{folder}" for folder in folders] + shlex.split(glib)
    flags += [f"-Wl,-rpath,{library.parent}" for library in libraries]
    call("cc", "-O2", "-o", PROGRAM, Path(__file__).with_suffix(".c"), *libraries, *flags)


def time_model(name, threads, seconds, folder):
    """Microseconds by runtime. OpenVINO is missing when it cannot load the model."""
    random, files = np.random.default_rng(0), []
    for index, given in enumerate(MODELS[name]):
        files.append(folder / f"{index}.npy")
        is_shape = isinstance(given, tuple)
        np.save(files[-1], 0.1 * random.standard_normal(given, np.float32) if is_shape else given)
    lines = call(PROGRAM, CORPUS / f"models/{name}.onnx", threads, seconds, *files)
    return {runtime: float(time) for runtime, time in map(str.split, lines.splitlines())}


def compare(name, folder, options):
    runs = [time_model(name, threads, options.seconds, folder) for threads in options.threads]
    times = np.array([[run.get(runtime, np.inf) for run in runs] for runtime in RUNTIMES])
    titles = (f"{title}, µs" for title in RUNTIMES.values())
    cells = {title: join_times(row, "{:.1f}") for title, row in zip(titles, times, strict=True)}
    return name, cells | {"Speed-up": times[:-1].min(0) / times[-1]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--include", type=Path, help="builds the program; needed the first time")
    parser.add_argument("--threads", type=int, nargs="*", default=timing.ONE_AND_ALL)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each runtime")
    options = parser.parse_args()
    if options.include:
        build_program(options.include)

    with timing.workspace() as folder:
        rows = (compare(name, folder, options) for name in options.models)
        timing.print_comparison("Model", rows)


if __name__ == "__main__":
    main()
