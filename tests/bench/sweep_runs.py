"""The ways in which the sweep runs a case, and the pieces that its pipelines are made of.

A part of the sweep yields rows, and a row has a run for each of three sizes.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

from timing import BUILD

SINK = "clikasink location=/dev/null"
# It takes a crop and padding as they come, as most sinks but fakesink do. A last sample would
# be copied whenever the pipeline is drained.
END = "fakevideosink sync=false enable-last-sample=false"
FRAME_SIZES = [(64, 36), (1920, 1080), (7680, 4320)]
OBJECTS = [5, 50, 500]


@dataclass
class Run:
    """The arguments of `feed`."""

    size: float  # of the work in one figure, to judge growth by
    source: str
    elements: str
    buffers: float = 1  # in one figure
    count: int = 3

    def make_command(self, seconds):
        return [BUILD / "tests/bench/feed", seconds, self.count, self.source, self.elements]


@dataclass
class Analysis:
    """The arguments of `analyze`."""

    size: float
    model: str
    buffers: float = 1

    def make_command(self, seconds):
        return [BUILD / "tests/bench/analyze", seconds, *self.model.split()]


@dataclass
class Call:
    """The arguments of callers.py."""

    size: float
    caller: str
    arguments: list
    buffers: float = 1

    def make_command(self, seconds):
        # PyGObject is the distribution's.
        python = "/usr/bin/python3" if self.caller == "python" else sys.executable
        program = Path(__file__).with_name("callers.py")
        return [python, program, self.caller, seconds, *self.arguments]


def video(form="NV12", size=(1920, 1080)):
    return f"videotestsrc ! video/x-raw,format={form},width={size[0]},height={size[1]}"


def sound(form="F32LE", rate=16000, channels=1, milliseconds=20):
    source = f"audiotestsrc wave=pink-noise samplesperbuffer={rate * milliseconds // 1000}"
    caps = f"audio/x-raw,format={form},rate={rate},channels={channels}"
    return f"{source} ! audioconvert ! {caps}"


def infer(model):
    return f"clikainfer threads=1 device=cpu {model}"


def over_frames(form, elements, encoder="", more=0):
    """Frames whose sides are `more` than the usual ones."""
    sizes = [(width + more, height + more) for width, height in FRAME_SIZES]
    return [Run(w * h, f"{video(form, (w, h))} {encoder}", elements) for w, h in sizes]
