"""Times Clika beside ONNX Runtime and OpenVINO, and checks that the outputs agree.

The speed-up is over the faster peer in float32. On a CPU that has bfloat16, OpenVINO is also timed
in that. Every runtime gets the same file (widened first, if it is float16), input and number of
threads. They take turns in short rounds, and each figure is the median of its rounds' medians. A
cell has a figure for each number of threads.

In a quantised network, one rounding that differs spreads. So with `--quantised` the error has no
bound, and stands beside ONNX Runtime's distance from itself with its optimisations off.
"""

import argparse
import json
import os
import re
import sys
from functools import partial
from pathlib import Path

import more_networks
import networks
import numpy as np
import onnx
import onnxruntime
import openvino
import peers
import quantising
import reference
import timing
from timing import CORPUS, TOOL, call, join, join_times, time_calls

MAKERS = networks.MAKERS | more_networks.MAKERS
# With the float model whose input they take.
QUANTISED_IN_CORPUS = {
    "yolov8n-int8": "yolov8n-dequant",
    "yolo11n-int8": "yolo11n-dequant",
    "yolo11n-pose-qdq": "yolo11n-dequant",
    "yunet-n-320-qop": "yunet-s-640",
}
QUANTISED_HERE = [
    "resnet-50:qdq-s8",
    "resnet-50:qop-u8-channels",
    "mobilenet-v2:qdq-u8-channels",
    "mobilenet-v2:qop-u8",
    "efficientnet-b0:qdq-s8",
    "vit-s-16:dynamic-s8-channels",
    "vit-s-16:dynamic-u8",
]


def find_file(name, folder):
    """A file of the corpus, NETWORK or NETWORK:FORM, which is made if need be, or a path."""
    if CORPUS and name in reference.CORPUS_MODELS | QUANTISED_IN_CORPUS:
        return CORPUS / "models" / f"{name}.onnx"
    network, _, form = name.partition(":")
    if network not in MAKERS:
        return Path(name)
    path = folder / f"{name.replace(':', '-')}.onnx"
    if not path.exists():
        model = MAKERS[network]()
        # The peers are at their best with a static shape.
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
        if form:
            quantising.quantise(model, reference.make_inputs(network, model), form, path)
        else:
            onnx.save(model, path)
    return path


class Contest:
    """One model, its input, and the runtimes that are timed on it."""

    def __init__(self, name, folder, options):
        self.folder, self.options = folder, options
        path = self.peers_path = find_file(name, folder)
        self.model = onnx.load(path)
        if not options.quantised:
            self.model, self.peers_path = reference.widen(self.model), folder / "wide.onnx"
            onnx.save(self.model, self.peers_path)
        self.inputs = reference.make_inputs(QUANTISED_IN_CORPUS.get(name, name), self.model)
        self.expected = reference.run_onnxruntime(self.model, self.inputs, options.quantised)
        self.arguments = [path, "--device=cpu"]
        for index, (port, array) in enumerate(self.inputs.items()):
            np.save(folder / f"input{index}.npy", array)
            self.arguments.append(f"--input={port}={folder}/input{index}.npy")

    def call_tool(self, verb, precision, threads, *more):
        settings = f"--precision={precision}", f"--threads={threads}"
        return call(TOOL, verb, *self.arguments, *settings, *more)

    def find_error(self, precision, threads):
        self.call_tool("run", precision, threads, f"--output-dir={self.folder}")
        outputs = [np.load(self.folder / f"{index}.npy") for index in range(len(self.expected))]
        return reference.worst_error(outputs, self.expected)

    def find_peers_error(self):
        plain = reference.run_onnxruntime(self.model, self.inputs)
        return reference.worst_error(plain, self.expected)

    def find_share_of_peak(self, precision, threads, milliseconds):
        """The model's operations, as if no layer saved any, over the float32 peak."""
        profile = self.call_tool("profile", precision, threads, "--seconds=0.01")
        peak = float(re.search(r"peak is ([\d.]+) GFLOP/s", profile)[1])
        _, profiled_ms, _, rate, *_ = profile.splitlines()[-1].split()
        return 0 if rate == "total" else float(rate) * float(profiled_ms) / milliseconds / peak

    def time_clika(self, precision, threads):
        seconds = f"--seconds={self.options.seconds}"
        return json.loads(self.call_tool("bench", precision, threads, seconds, "--json"))[
            "median_ms"
        ]

    def open_peer(self, peer, threads):
        if peer == "ONNX Runtime":
            run = partial(peers.open_onnxruntime(self.peers_path, threads).run, None, self.inputs)
        else:
            precision = "bf16" if peer == "bfloat16" else "f32"
            try:
                request = peers.open_openvino(self.peers_path, threads, precision)
                request.infer(self.inputs)
            except RuntimeError:
                return lambda: np.inf
            run = partial(request.infer, share_outputs=True)
        return partial(time_calls, run, self.options.seconds)

    def time_all(self):
        """Milliseconds by peer or precision, as an array over the numbers of threads."""
        options, times = self.options, []
        for threads in options.threads:
            names = options.peers + ["bfloat16"] * options.bfloat16
            rivals = {peer: self.open_peer(peer, threads) for peer in names}
            rivals |= {each: partial(self.time_clika, each, threads) for each in options.precision}
            times.append(timing.take_turns(rivals, options.rounds))
        return {name: np.array([each[name] for each in times]) for name in times[0]}


def measure(contest, options):
    """Returns a row by its titles, in which speed-ups are still arrays, and whether all agree."""
    times, agree = contest.time_all(), True
    row = {f"{peer}, ms": join_times(times[peer], "{:.2f}") for peer in options.peers}
    best = np.min([times[peer] for peer in options.peers], axis=0)
    for precision in options.precision:
        is_first = precision == options.precision[0]
        prefix = "" if is_first else f"`{precision}`: "
        error = max(contest.find_error(precision, threads) for threads in options.threads)
        agree &= options.quantised or error <= reference.BOUNDS["cpu", precision]
        row[f"{prefix}Clika, ms"] = join(times[precision], "{:.2f}")
        row[f"{prefix}Speed-up"] = best / times[precision]
        if precision == "auto" and options.bfloat16:
            row["Over bfloat16"] = times["bfloat16"] / times[precision]
        if is_first and not options.quantised:
            share = contest.find_share_of_peak(precision, options.threads[0], times[precision][0])
            row["Of peak"] = f"{share:.0%}"
        row[f"{prefix}Error"] = f"{error:.0e}"
    if options.quantised:
        row["ONNX Runtime's own"] = f"{contest.find_peers_error():.0e}"
    return row, agree


def print_table(options):
    """Returns whether every error is within its bound."""
    agreements = []

    def measure_each(folder):
        for name in options.models:
            row, agree = measure(Contest(name, folder, options), options)
            agreements.append(agree)
            yield Path(name).stem, row

    with timing.workspace(options.folder) as folder:
        timing.print_comparison("Model", measure_each(folder))
    return all(agreements)


def list_models(options):
    if options.more:
        return list(more_networks.MAKERS)
    if options.quantised:
        return [*(QUANTISED_IN_CORPUS if CORPUS else []), *QUANTISED_HERE]
    return [*(reference.CORPUS_MODELS if CORPUS else []), *networks.MAKERS]


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="names from the table, or ONNX files")
    parser.add_argument("--more", action="store_true", help="take the networks of other kinds")
    parser.add_argument("--quantised", action="store_true", help="take quantised files")
    parser.add_argument("--threads", type=int, action="append", help="default: 1 and all cores")
    parser.add_argument("--precision", action="append", choices=["auto", "exact"])
    parser.add_argument("--isa", choices=["avx2"], help="hold Clika and OpenVINO to this set")
    parser.add_argument("--folder", type=Path, help="where to keep the files that are made")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.1, help="of one round of one runtime")
    options = parser.parse_args()

    is_plain = not (options.isa or options.quantised)
    options.models = options.models or list_models(options)
    options.threads = options.threads or timing.ONE_AND_ALL
    options.precision = options.precision or ["auto"] + ["exact"] * is_plain
    options.peers = ["OpenVINO"] if options.isa else ["ONNX Runtime", "OpenVINO"]
    options.bfloat16 = is_plain and "auto" in options.precision and peers.has_bfloat16()
    return options


def main():
    options = parse_options()
    if options.isa:
        # OpenVINO reads its variable once, at its first use. ONNX Runtime has none.
        os.environ.update(CLIKA_ISA="avx2", ONEDNN_MAX_CPU_ISA="AVX2")
    print(f"ONNX Runtime {onnxruntime.__version__}, OpenVINO {openvino.__version__.split('-')[0]}")
    print(call(TOOL, "info"))
    if not print_table(options):
        sys.exit("Some outputs differ from ONNX Runtime's by more than the bound.")


if __name__ == "__main__":
    main()
