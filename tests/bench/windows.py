"""Times one window of the corpus's streaming audio models, beside the peers called from C.

ONNX Runtime's Python package has its library but not its header, so `--include` names a folder
that holds onnxruntime_c_api.h, of that release or an older one.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("CLIKA_BUILD_DIR", "build")).resolve()
PROGRAM = BUILD / "tests/bench/windows"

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
    glib = subprocess.check_output(["pkg-config", "--cflags", "--libs", "glib-2.0"], text=True)
    folders = [ROOT, ROOT / "engine/include", include, openvino / "include"]
    subprocess.run(
        ["cc", "-O2", "-o", PROGRAM, Path(__file__).with_suffix(".c"), *libraries]
        + [f"-I{folder}" for folder in folders]
        + [f"-Wl,-rpath,{library.parent}" for library in libraries]
        + shlex.split(glib),
        check=True,
    )


def time_model(name, threads, seconds, folder):
    """Microseconds by runtime. OpenVINO is missing when it cannot load the model."""
    random, files = np.random.default_rng(0), []
    for index, given in enumerate(MODELS[name]):
        files.append(folder / f"{index}.npy")
        is_shape = isinstance(given, tuple)
        np.save(files[-1], 0.1 * random.standard_normal(given, np.float32) if is_shape else given)
    model = Path(os.environ["CLIKA_CORPUS"], f"models/{name}.onnx")
    lines = subprocess.check_output([PROGRAM, model, str(threads), str(seconds), *files], text=True)
    return {runtime: float(time) for runtime, time in map(str.split, lines.splitlines())}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--include", type=Path, help="builds the program; needed the first time")
    parser.add_argument("--threads", type=int, nargs="*", default=[1, os.cpu_count()])
    parser.add_argument("--seconds", type=float, default=0.5, help="for each runtime")
    options = parser.parse_args()
    if options.include:
        build_program(options.include)

    print(
        "| Model | Threads | Clika, µs | ONNX Runtime | OpenVINO | Speed-up |\n" + "|---" * 6 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in options.models:
            for threads in options.threads:
                times = time_model(name, threads, options.seconds, Path(folder))
                ours = times.pop("clika")
                print(
                    f"| {name} | {threads} | {ours} | {times['onnxruntime']} "
                    f"| {times.get('openvino', 'does not load')} "
                    f"| {min(times.values()) / ours:.2f}× |"
                )


if __name__ == "__main__":
    main()
