"""H.264 streams with a model on every frame, on a GPU, beside the same streams only decoded.

VIDEO is scaled to 1080p, encoded, and repeated. The steady rate comes from the difference between
a run and one of twice its length, which leaves out loading and tuning.
"""

import argparse
import os
import re
import shlex
import subprocess
import time
from pathlib import Path

from timing import print_row, print_titles, take_turns, workspace

CLIP_FRAMES = 60
DECODING = "h264parse ! nvh264dec ! video/x-raw(memory:CUDAMemory) ! fakesink"


def launch(pipeline, **env):
    """Returns what it wrote on standard error."""
    command = ["gst-launch-1.0", "-q", *shlex.split(pipeline)]
    result = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stderr


def encode(video, path):
    launch(
        f"filesrc location={video} ! decodebin ! videoconvertscale "
        "! video/x-raw,format=I420,width=1920,height=1080,pixel-aspect-ratio=1/1 "
        f"! identity eos-after={CLIP_FRAMES + 1} ! x264enc bitrate=4000 speed-preset=veryfast "
        f"! video/x-h264,stream-format=byte-stream ! filesink location={path}"
    )
    return path.read_bytes()


def time_pipeline(pipeline):
    start = time.perf_counter()
    launch(pipeline)
    return time.perf_counter() - start


def add_up(totals, name):
    return sum(map(float, re.findall(rf" {name}=(\S+)", totals)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="and any more of clikainfer's properties")
    parser.add_argument("video", type=Path)
    parser.add_argument("--streams", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=25, help="of the clip, in the shorter run")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    inferring = f"clikadecode ! clikainfer model={options.model} device=cuda"
    branches = {"Decoding alone": DECODING, "Clika": f"{inferring} ! clikasink location=/dev/null"}

    with workspace() as folder:
        clip = encode(options.video, folder / "clip.h264")
        pipelines = {}
        for length in 1, 2:
            (folder / f"{length}.h264").write_bytes(clip * options.repeats * length)
            for name, branch in branches.items():
                stream = f"filesrc location={folder}/{length}.h264 ! {branch} "
                pipelines[name, length] = stream * options.streams
        totals = launch(pipelines["Clika", 1], GST_TRACERS="clika")
        seconds = take_turns(
            {key: lambda text=text: time_pipeline(text) for key, text in pipelines.items()},
            options.rounds,
        )

    frames = add_up(totals, "frames")
    rates = {
        name: (frames / (seconds[name, 2] - seconds[name, 1]), 2 * frames / seconds[name, 2])
        for name in branches
    }
    print_titles(f"{options.streams} streams", "Steady frames/s", "With the start")
    for name, pair in rates.items():
        print_row(name, *(f"{rate:.0f}" for rate in pair))
    print_row(
        "Share", *(f"{ours / alone:.0%}" for alone, ours in zip(*rates.values(), strict=True))
    )
    up, down = (add_up(totals, f"bytes-{way}loaded") / frames for way in ("up", "down"))
    batch = add_up(totals, "mean-batch") / options.streams
    print(f"\nFor each frame, {up:.0f} bytes go up and {down:.0f} down. Mean batch: {batch:.1f}")


if __name__ == "__main__":
    main()
