"""Times Clika on a GPU beside PyTorch in float16, channels-last, compiled and in a CUDA graph.

Both run the same ONNX graph, with seeded weights, from launch to completion, with the input and the
output on the device. Their errors are against ONNX Runtime in float32, and it fails if Clika's is
out of bounds. Name models, or get all.
"""

import argparse
import multiprocessing
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import networks
import numpy as np
import onnx
import reference
import timing
import torch
from torch_graph import translate

MAKERS = {"yolov8n": networks.yolov8n} | {
    name: networks.MAKERS[name] for name in ["resnet-50", "mobilenet-v2", "vit-s-16"]
}
ROUNDS, SECONDS = 3, 0.3


def run_clika(path, picture):
    folder = path.with_suffix(f".{len(picture)}")
    folder.mkdir(exist_ok=True)
    np.save(folder / "input.npy", picture)
    options = ["--device=cuda", f"--input=input={folder}/input.npy", f"--output-dir={folder}"]
    timing.call(timing.TOOL, "run", path, *options)
    return np.load(folder / "0.npy")


def time_clika(path, batch):
    return float(timing.call(timing.BUILD / "tests/bench/replay", path, "cuda", batch))


def time_pytorch(graph):
    def replay():
        graph.replay()
        torch.cuda.synchronize()

    return timing.time_calls(replay, SECONDS)


def prepare(model, picture, turn):
    """Returns the compiled function, its input, and the output that is expected."""
    torch.backends.cudnn.benchmark = True
    forward = translate(model, "cuda", torch.half)
    on_device = torch.tensor(picture).to("cuda", torch.half, memory_format=torch.channels_last)
    # cuDNN picks its kernels by timing, which it must do undisturbed.
    with turn:
        forward(on_device)
        torch.cuda.synchronize()
    compiled = torch.compile(forward, fullgraph=True, dynamic=False)
    for _ in range(3):
        compiled(on_device)
    torch.cuda.synchronize()
    return compiled, on_device, reference.run_onnxruntime(model, {"input": picture}, optimize=True)


@torch.no_grad()
def compare(path, batch, ready, turn):
    """The cases compile side by side, and then take turns on the GPU."""
    try:
        model = onnx.load(path)
        picture = reference.make_inputs(path.stem, model, batch)["input"]
        compiled, on_device, expected = prepare(model, picture, turn)
    finally:
        ready.wait()
    with turn:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            theirs = compiled(on_device)
        rivals = {"theirs": partial(time_pytorch, graph), "ours": partial(time_clika, path, batch)}
        times = timing.take_turns(rivals, ROUNDS)
        outputs = theirs.float().cpu().numpy(), run_clika(path, picture)
    errors = [reference.worst_error([output], expected) for output in outputs]
    return times["theirs"], times["ours"], *errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MAKERS), help=", ".join(MAKERS))
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    options = parser.parse_args()
    if unknown := set(options.models) - set(MAKERS):
        parser.error(f"there is no model {unknown.pop()}")
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU")

    cases = [(name, batch) for batch in options.batches for name in options.models]
    processes = multiprocessing.get_context("spawn")
    with timing.workspace() as folder, processes.Manager() as manager:
        for name in options.models:
            onnx.save(MAKERS[name](), folder / f"{name}.onnx")
        locks = manager.Barrier(len(cases)), manager.Lock()
        with ProcessPoolExecutor(len(cases), processes) as pool:
            jobs = [pool.submit(compare, folder / f"{x}.onnx", n, *locks) for x, n in cases]
            rows = [job.result() for job in jobs]

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    timing.print_titles(
        "Model", "Batch", "PyTorch, ms", "Clika, ms", "Speed-up", "PyTorch's error", "Clika's error"
    )
    for case, (theirs, ours, *errors) in zip(cases, rows, strict=True):
        times = f"{theirs:.3f}", f"{ours:.3f}", f"{theirs / ours:.2f}×"
        timing.print_row(*case, *times, *(f"{error:.1e}" for error in errors))
    ratios = [theirs / ours for theirs, ours, *_ in rows]
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}×, least {min(ratios):.2f}×")
    if not all(error <= reference.BOUNDS["cuda", "auto"] for *_, error in rows):
        sys.exit("Clika's error is out of bounds")


if __name__ == "__main__":
    main()
