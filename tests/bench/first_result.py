"""The time and the memory that Clika and ONNX Runtime take from a model's path to its first result.

Each measurement is a fresh Python process that has loaded the runtime's library and the inputs. It
then times opening the model, with default options, and running it once. The memory is the peak of
the resident set in that span, less what was resident before it. So neither is charged for Python or
for loading its library, and both are for the code that they touch. The file is in the page cache.
Each figure is the median of the rounds.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
import peers
import timing
from timing import BUILD, CORPUS, call

RUNTIMES = ["onnxruntime", "clika"]
# The corpus's models with more than one input or no picture; an integer stands for itself.
OTHER_INPUTS = {
    "silero-vad": {"input": (1, 576), "state": (2, 1, 128), "sr": 16000},
    "firered-aed": {"feat": (1, 200, 80)},
}


def ready_onnxruntime(path, inputs, threads):
    import onnxruntime  # noqa: F401

    return lambda: peers.open_onnxruntime(path, threads).run(None, inputs)


def ready_clika(path, inputs, threads):
    from library import Library, Session

    library = Library(BUILD)
    return lambda: Session(library, path, "cpu", "auto", threads).compute(*inputs.values())


def measure(runtime, path, threads):
    inputs = dict(np.load(Path(path).with_suffix(".npz")))
    first_result = globals()[f"ready_{runtime}"](path, inputs, int(threads))
    resident, start = timing.restart_peak(), time.perf_counter()
    first_result()
    milliseconds = 1e3 * (time.perf_counter() - start)
    print(json.dumps([milliseconds, timing.read_mebibytes("VmHWM") - resident]))


def make_inputs(name, model):
    import reference

    constants = {tensor.name for tensor in model.graph.initializer}
    shapes = OTHER_INPUTS.get(name) or {
        port.name: [dim.dim_value for dim in port.type.tensor_type.shape.dim]
        for port in model.graph.input
        if port.name not in constants
    }
    if name not in OTHER_INPUTS and len(shapes) == 1:
        return reference.make_inputs(name, model)
    random = np.random.default_rng(0)
    return {
        port: np.array(shape) if isinstance(shape, int) else random.random(shape, np.float32)
        for port, shape in shapes.items()
    }


def write_model(name, path, folder):
    """Float16 is widened, since ONNX Runtime's CPU kernels are for float32."""
    import networks
    import onnx
    import reference

    model = reference.widen(onnx.load(path)) if path else networks.MAKERS[name]()
    np.savez(folder / f"{name}.npz", **make_inputs(name, model))
    onnx.save(model, folder / f"{name}.onnx")


def list_models():
    import networks

    files = sorted(CORPUS.glob("models/*.onnx")) if CORPUS else []
    return {path.stem: path for path in files} | dict.fromkeys(networks.MAKERS)


def compare(name, source, folder, options):
    path = folder / f"{name}.onnx"
    if not path.exists():
        write_model(name, source, folder)
    command = [sys.executable, __file__, "--measure"]
    rounds = [
        [json.loads(call(*command, runtime, path, options.threads)) for runtime in RUNTIMES]
        for _ in range(options.rounds)
    ]
    peer, ours = np.median(rounds, axis=0)
    return name, {
        "ONNX Runtime, ms / MiB": timing.join(peer, "{:.1f}"),
        "Clika, ms / MiB": timing.join(ours, "{:.1f}"),
        "Times less": peer / ours,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="names or files; by default, all that it knows")
    parser.add_argument("--threads", type=int, default=0, help="0 is each runtime's default")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="where to keep the models for the next time")
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(*options.measure)

    known = list_models()
    chosen = {Path(name).stem: known.get(name, Path(name)) for name in options.models} or known
    with timing.workspace(options.folder) as folder:
        rows = (compare(name, source, folder, options) for name, source in chosen.items())
        timing.print_comparison("Model", rows)


if __name__ == "__main__":
    main()
