"""Times Clika beside ONNX Runtime and OpenVINO on quantised files.

The speed-up is over the faster peer on the same file. OpenVINO runs the float layers that are left
in float32. The error is Clika's distance from ONNX Runtime, beside ONNX Runtime's distance from
itself with its optimisations off: in a quantised network, one rounding that differs spreads.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import compare
import networks
import numpy as np
import onnx
import quantising
import reference

# With the float model whose input they take.
CORPUS_FILES = {
    "yolov8n-int8": "yolov8n-dequant",
    "yolo11n-int8": "yolo11n-dequant",
    "yolo11n-pose-qdq": "yolo11n-dequant",
    "yunet-n-320-qop": "yunet-s-640",
}
MADE_FILES = [
    "resnet-50:qdq-s8",
    "resnet-50:qop-u8-channels",
    "mobilenet-v2:qdq-u8-channels",
    "mobilenet-v2:qop-u8",
    "efficientnet-b0:qdq-s8",
    "vit-s-16:dynamic-s8-channels",
    "vit-s-16:dynamic-u8",
]


def find_file(name, folder):
    """A file of the corpus, NETWORK:FORM, which is made unless `folder` has it, or a path."""
    if name in CORPUS_FILES:
        return Path(os.environ["CLIKA_CORPUS"], "models", f"{name}.onnx")
    network, _, form = name.partition(":")
    if network not in networks.MAKERS:
        return Path(name)
    path = folder / f"{network}-{form}.onnx"
    if not path.exists():
        model = compare.fix_batch(networks.MAKERS[network]())
        quantising.quantise(model, reference.make_inputs(network, model), form, path)
    return path


def measure(name, path, scratch, options):
    """Yields the threads, each runtime's milliseconds, and the two errors."""
    model = onnx.load(path)
    inputs = reference.make_inputs(CORPUS_FILES.get(name), model)
    ours = [path, "--device=cpu"]
    for index, (input_name, array) in enumerate(inputs.items()):
        np.save(scratch / f"input{index}.npy", array)
        ours.append(f"--input={input_name}={scratch}/input{index}.npy")
    expected = reference.run_onnxruntime(model, inputs, optimize=True)
    compare.call_tool("run", *ours, f"--output-dir={scratch}")
    outputs = [np.load(scratch / f"{index}.npy") for index in range(len(expected))]
    plain = reference.run_onnxruntime(model, inputs)
    errors = [reference.worst_error(result, expected) for result in (outputs, plain)]

    for threads in options.threads:

        def time_clika(seconds, threads=threads):
            arguments = [*ours, f"--threads={threads}", f"--seconds={seconds}", "--json"]
            return json.loads(compare.call_tool("bench", *arguments))["median_ms"]

        runtimes = {"onnxruntime": compare.open_onnxruntime(path, inputs, threads)}
        try:
            runtimes["openvino"] = compare.open_openvino(path, inputs, threads, "f32")
        except RuntimeError:
            runtimes["openvino"] = lambda seconds: np.inf
        runtimes["clika"] = time_clika
        rounds = []
        for _ in range(options.rounds):
            rounds.append([])
            for runtime in runtimes.values():
                time.sleep(compare.SETTLE_SECONDS)
                rounds[-1].append(runtime(options.seconds))
        yield threads, dict(zip(runtimes, np.median(rounds, axis=0), strict=True)), errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="names from the table, or ONNX files")
    parser.add_argument("--threads", type=int, action="append", help="default: 1 and all cores")
    parser.add_argument("--isa", choices=["avx2"], help="hold the runtimes to this instruction set")
    parser.add_argument("--folder", type=Path, help="where to keep the files that are made")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.1, help="of one round of one runtime")
    options = parser.parse_args()
    options.threads = options.threads or sorted({1, len(os.sched_getaffinity(0))})
    if options.isa:
        compare.hold_to_avx2()
    peers = ["openvino"] if options.isa else ["onnxruntime", "openvino"]
    names = options.models or [*(CORPUS_FILES if "CLIKA_CORPUS" in os.environ else []), *MADE_FILES]

    titles = ["Threads", "ONNX Runtime, ms", "OpenVINO, ms", "Clika, ms", "Speed-up", "Error"]
    compare.print_row("File", *titles, "ONNX Runtime's own")
    compare.print_row("---", *["--:"] * (len(titles) + 1))
    speedups = {threads: [] for threads in options.threads}
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        for name in names:
            path = find_file(name, options.folder or scratch)
            for threads, times, errors in measure(name, path, scratch, options):
                speedups[threads].append(min(times[peer] for peer in peers) / times["clika"])
                cells = [f"{ms:.2f}" if ms < np.inf else "fails" for ms in times.values()]
                cells += [f"{speedups[threads][-1]:.2f}×", *(f"{error:.0e}" for error in errors)]
                compare.print_row(name, threads, *cells)
    for threads, ratios in speedups.items():
        mean = f"{statistics.geometric_mean(ratios):.2f}×"
        compare.print_row("geometric mean", threads, "", "", "", mean, "", "")


if __name__ == "__main__":
    main()
