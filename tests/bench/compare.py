"""Times Clika beside ONNX Runtime and OpenVINO, and checks that the outputs agree.

The speed-up is over the faster peer in float32. With `--precision auto` on a CPU that has bfloat16,
OpenVINO is also timed in that.

Every runtime gets the same file (widened first, if it is float16), input and number of threads.
They take turns in short rounds, and each figure is the median of its rounds' medians.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import more_networks
import networks
import numpy as np
import onnx
import onnxruntime
import openvino
import reference

BUILD = Path(os.environ.get("CLIKA_BUILD_DIR", "build"))
TOOL = BUILD / "engine/cli/clika"
# The peers' threads spin for a while after a run, which would slow whoever is next.
SETTLE_SECONDS = 0.06


def time_calls(call, seconds):
    call()
    times, end = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def open_onnxruntime(model, inputs, threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda seconds: time_calls(lambda: session.run(None, inputs), seconds)


def open_openvino(model, inputs, threads, precision):
    config = {
        "INFERENCE_PRECISION_HINT": precision,
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        # Pinning would also bind this thread, and with it the other runtimes.
        "ENABLE_CPU_PINNING": False,
    }
    request = openvino.Core().compile_model(model, "CPU", config).create_infer_request()
    request.infer(inputs)
    return lambda seconds: time_calls(lambda: request.infer(share_outputs=True), seconds)


def hold_to_avx2():
    """OpenVINO reads its variable once, so this comes before any use of it."""
    os.environ.update(CLIKA_ISA="avx2", ONEDNN_MAX_CPU_ISA="AVX2")
    print("Clika and OpenVINO are held to AVX2. ONNX Runtime cannot be: it uses all that the CPU")
    print("has, and is left out of the speed-up.")


def has_bfloat16():
    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def call_tool(*arguments):
    return subprocess.run([TOOL, *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout


def find_share_of_peak(arguments, milliseconds):
    """The model's operations, as if no layer saved any, over the float32 peak."""
    profile = call_tool("profile", *arguments, "--seconds=0.01").decode()
    peak = float(re.search(r"peak is ([\d.]+) GFLOP/s", profile)[1])
    _, profiled_ms, _, rate, *_ = profile.splitlines()[-1].split()
    return 0 if rate == "total" else float(rate) * float(profiled_ms) / milliseconds / peak


def compare(name, path, folder, options):
    """For each number of threads: every runtime's ms, our error, and our share of the peak."""
    model = reference.widen(onnx.load(path))
    wide_path = folder / "wide.onnx"
    onnx.save(model, wide_path)
    inputs = reference.make_inputs(name, model)
    ours = [path, "--device=cpu", f"--precision={options.precision}"]
    for index, (input_name, array) in enumerate(inputs.items()):
        np.save(folder / f"input{index}.npy", array)
        ours.append(f"--input={input_name}={folder}/input{index}.npy")
    expected = reference.run_onnxruntime(model, inputs)

    for threads in options.threads:
        arguments = [*ours, f"--threads={threads}"]
        call_tool("run", *arguments, f"--output-dir={folder}")
        outputs = [np.load(folder / f"{index}.npy") for index in range(len(expected))]

        def time_clika(seconds, arguments=arguments):
            report = call_tool("bench", *arguments, f"--seconds={seconds}", "--json")
            return json.loads(report)["median_ms"]

        runtimes = {
            "onnxruntime": open_onnxruntime(wide_path, inputs, threads),
            "openvino": open_openvino(wide_path, inputs, threads, "f32"),
            "clika": time_clika,
        }
        if options.bfloat16:
            runtimes["bfloat16"] = open_openvino(wide_path, inputs, threads, "bf16")
        rounds = []
        for _ in range(options.rounds):
            rounds.append([])
            for runtime in runtimes.values():
                time.sleep(SETTLE_SECONDS)
                rounds[-1].append(runtime(options.seconds))
        times = dict(zip(runtimes, np.median(rounds, axis=0), strict=True))
        error = reference.worst_error(outputs, expected)
        yield threads, times, error, find_share_of_peak(arguments, times["clika"])


def fix_batch(model):
    """The peers are at their best with a static shape."""
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    return model


def list_models(folder, wanted):
    models = {}
    if corpus := os.environ.get("CLIKA_CORPUS"):
        models = {name: Path(corpus, "models", f"{name}.onnx") for name in reference.CORPUS_MODELS}
    models |= {name: folder / f"{name}.onnx" for name in networks.MAKERS}
    makers = networks.MAKERS | more_networks.MAKERS
    for name in wanted or models:
        if name in makers:
            models[name] = folder / f"{name}.onnx"
            onnx.save(fix_batch(makers[name]()), models[name])
        yield (name, models[name]) if name in models else (Path(name).stem, Path(name))


def time_pipeline(corpus, precision):
    """Returns the frames, and the median seconds from starting gst-launch-1.0 to its exit."""
    pipeline = [
        *("filesrc", f"location={corpus}/media/people.mp4", "!", "clikadecode", "!", "clikainfer"),
        *(f"model={corpus}/models/yolov8n-dequant.onnx", "device=cpu", f"precision={precision}"),
        *("!", "clikasink"),
    ]

    def launch():
        command = ["gst-launch-1.0", "-q", f"--gst-plugin-path={BUILD}/plugin", *pipeline]
        return subprocess.check_output(command).count(b"\n")

    return launch(), time_calls(launch, 0) / 1e3


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_table(options):
    """Returns whether every error is within the bound."""
    peers = ["openvino"] if options.isa else ["onnxruntime", "openvino"]
    titles = ["Threads", "ONNX Runtime, ms", "OpenVINO, ms", "Clika, ms", "Speed-up", "Error"]
    titles.append("Of float32 peak")
    if options.bfloat16:
        titles += ["OpenVINO bfloat16, ms", "Speed-up over it"]
    print_row("Model", *titles)
    print_row("---", *["--:"] * len(titles))

    speedups, agree = {threads: [] for threads in options.threads}, True
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, path in list_models(folder, options.models):
            for threads, times, error, share in compare(name, path, folder, options):
                agree &= error <= reference.BOUNDS["cpu", options.precision]
                ratios = [min(times[peer] for peer in peers) / times["clika"]]
                cells = [f"{times[key]:.2f}" for key in ("onnxruntime", "openvino", "clika")]
                cells += [f"{ratios[0]:.2f}×", f"{error:.0e}", f"{share:.0%}"]
                if options.bfloat16:
                    ratios.append(times["bfloat16"] / times["clika"])
                    cells += [f"{times['bfloat16']:.2f}", f"{ratios[1]:.2f}×"]
                speedups[threads].append(ratios)
                print_row(name, threads, *cells)
    for threads, rows in speedups.items():
        means = [f"{statistics.geometric_mean(column):.2f}×" for column in zip(*rows, strict=True)]
        over_bfloat16 = ["", means[1]] if options.bfloat16 else []
        print_row("geometric mean", threads, "", "", "", means[0], "", "", *over_bfloat16)
    return agree


def main():
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="names from the table, or ONNX files")
    parser.add_argument("--more", action="store_true", help="take the networks of other kinds")
    parser.add_argument("--threads", type=int, action="append", help="default: 1 and all cores")
    parser.add_argument("--precision", default="auto", choices=["exact", "auto"])
    parser.add_argument("--isa", choices=["avx2"], help="hold the runtimes to this instruction set")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.1, help="of one round of one runtime")
    options = parser.parse_args()
    options.threads = options.threads or sorted({1, cores})
    if options.more:
        options.models += more_networks.MAKERS
    if options.isa:
        hold_to_avx2()
    options.bfloat16 = options.precision == "auto" and not options.isa and has_bfloat16()

    print(f"ONNX Runtime {onnxruntime.__version__}, OpenVINO {openvino.__version__.split('-')[0]}")
    print(call_tool("info").decode())
    agree = print_table(options)
    if not options.models and (corpus := os.environ.get("CLIKA_CORPUS")):
        frames, seconds = time_pipeline(corpus, options.precision)
        print(
            f"\nFrom H.264 to YOLOv8n's boxes: {frames} frames in {seconds:.2f} s, start included\n"
        )
    if not agree:
        sys.exit("Some outputs differ from ONNX Runtime's by more than the bound.")


if __name__ == "__main__":
    main()
