"""Times raw 1080p NV12 to YOLOv8n's boxes, beside `videoconvertscale ! appsink` with each peer.

Every pipeline gets the same frame over and over, and keeps its runtime's defaults: for OpenVINO,
bfloat16 where the CPU has it. Each runs in a process of its own, held to the cores being timed.
A figure is the median time from one frame's boxes to the next, over rounds that take turns.
"""

import argparse
import ctypes
import os
import statistics
import sys
import time
from ctypes import c_char_p, c_size_t, c_void_p
from functools import partial

import numpy as np
import peers
import timing
from PIL import Image
from timing import CORES, CORPUS, call

MODEL = CORPUS / "models/yolov8n-dequant.onnx"
SIDE, WARM_UP, GROUP = 640, 12, 6
SCALER = (
    f"videoconvertscale ! video/x-raw,format=RGB,width={SIDE},height={SIDE},pixel-aspect-ratio=1/1"
)


class MapInfo(ctypes.Structure):
    _fields_ = [
        ("memory", c_void_p),
        ("flags", ctypes.c_int),
        ("data", c_void_p),
        ("size", c_size_t),
        ("rest", c_void_p * 9),
    ]


def play(frame, elements):
    """Yields each buffer that comes out of the elements, as an array that is valid for a while."""
    gst = ctypes.CDLL("libgstapp-1.0.so.0")
    for name in "parse_launch", "bin_get_by_name", "app_sink_pull_sample", "sample_get_buffer":
        getattr(gst, f"gst_{name}").restype = c_void_p
    gst.gst_init(None, None)
    text = (
        f"filesrc location={frame} ! rawvideoparse format=nv12 width=1920 height=1080 "
        f"! imagefreeze ! {elements} ! appsink name=sink sync=false max-buffers=2"
    )
    pipeline = c_void_p(gst.gst_parse_launch(c_char_p(text.encode()), None))
    sink = c_void_p(gst.gst_bin_get_by_name(pipeline, b"sink"))
    gst.gst_element_set_state(pipeline, 4)
    while sample := c_void_p(gst.gst_app_sink_pull_sample(sink)):
        buffer, mapped = c_void_p(gst.gst_sample_get_buffer(sample)), MapInfo()
        gst.gst_buffer_map(buffer, ctypes.byref(mapped), 1)
        yield np.frombuffer((ctypes.c_uint8 * mapped.size).from_address(mapped.data), np.uint8)
        gst.gst_buffer_unmap(buffer, ctypes.byref(mapped))
        gst.gst_mini_object_unref(sample)


def suppress(table):
    """Returns the rows of the boxes that are left."""
    import cv2

    rows = np.flatnonzero(table[4:].max(0) > 0.25)
    boxes, scores = table[:4, rows].T.copy(), table[4:, rows]
    boxes[:, :2] -= boxes[:, 2:] / 2
    return cv2.dnn.NMSBoxesBatched(boxes, scores.max(0), scores.argmax(0), 0.25, 0.45)


def run_clika(frame):
    yield from play(frame, f"clikadecode ! clikainfer model={MODEL} device=cpu")


def run_onnxruntime(frame):
    # Left alone, it would size its pool for the machine and not for this process.
    session = peers.open_onnxruntime(MODEL, len(CORES))
    for pixels in play(frame, SCALER.replace("RGB", "RGBP")):
        planes = np.multiply(pixels.reshape(1, 3, SIDE, SIDE), 1 / 255, dtype=np.float32)
        yield suppress(session.run(None, {"images": planes})[0][0])


def run_openvino(frame):
    import openvino

    steps = openvino.preprocess.PrePostProcessor(openvino.Core().read_model(MODEL))
    steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    steps.input().model().set_layout(openvino.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(openvino.Type.f32).scale(255)
    request = openvino.compile_model(steps.build(), "CPU").create_infer_request()
    for pixels in play(frame, SCALER):
        picture = pixels.reshape(1, SIDE, SIDE, 3)
        yield suppress(request.infer(picture, share_inputs=True, share_outputs=True)[0][0])


RUNNERS = {"ONNX Runtime": run_onnxruntime, "OpenVINO": run_openvino, "Clika": run_clika}


def time_runner(name, frame, seconds):
    """Frames that run side by side come out in bursts, so they are timed in groups."""
    times = []
    for _ in RUNNERS[name](frame):
        times.append(time.perf_counter())
        if len(times) > WARM_UP + 2 * GROUP and times[-1] - times[WARM_UP] > seconds:
            break
    print(1e3 * statistics.median(np.diff(times[WARM_UP::GROUP])) / GROUP, flush=True)
    os._exit(0)


def save_frame(path, copies):
    """A photograph of a person, `copies` times in each direction, as NV12."""
    photo = np.array(Image.open(CORPUS / "media/astronaut.png").convert("RGB"))
    tiled = Image.fromarray(np.tile(photo, (copies, 2 * copies, 1))).resize((1920, 1080))
    planes = np.array(tiled.convert("YCbCr")) * (219 / 255) + 16
    path.write_bytes(
        b"".join(p.astype(np.uint8).tobytes() for p in (planes[..., 0], planes[::2, ::2, 1:] + 2))
    )


def start_runner(name, frame, seconds):
    return float(call(sys.executable, __file__, f"--seconds={seconds}", "--one", name, frame))


def compare(copies, frame, options):
    save_frame(frame, copies)
    rivals = {name: partial(start_runner, name, frame, options.seconds) for name in RUNNERS}
    turns = []
    for count in options.cores or timing.ONE_AND_ALL:
        os.sched_setaffinity(0, CORES[:count])
        turns.append(timing.take_turns(rivals, options.rounds))
    times = {name: np.array([turn[name] for turn in turns]) for name in RUNNERS}
    *theirs, ours = times.values()
    cells = {f"{name}, ms": timing.join(each, "{:.2f}") for name, each in times.items()}
    return f"{2 * copies**2} people", cells | {"Speed-up": np.min(theirs, axis=0) / ours}


def time_file():
    pipeline = (
        f"filesrc location={CORPUS}/media/people.mp4 ! clikadecode ! clikainfer model={MODEL}"
    )
    launch = partial(call, "gst-launch-1.0", "-q", *pipeline.split(), "!", "clikasink")
    frames, seconds = len(launch().splitlines()), timing.time_calls(launch, 0) / 1e3
    print(f"\nFrom H.264 to JSON: {frames} frames in {seconds:.2f} s, start included")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, action="append", help="default: 1 and all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.6, help="of one round of one pipeline")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        time_runner(*options.one, options.seconds)

    with timing.workspace() as folder:
        rows = (compare(copies, folder / "frame.nv12", options) for copies in (1, 5))
        timing.print_comparison("Scene", rows)
    time_file()


if __name__ == "__main__":
    main()
