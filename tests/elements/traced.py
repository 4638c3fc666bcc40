"""Pipelines under the tracer, which tells where each model ran and what crossed the bus."""

import re

import numpy as np
from known_models import read_lines

WIDTH, HEIGHT, N_FRAMES = 320, 240, 6
# The bytes for one frame of all that is no payload: its description, and a sieve.
SMALL = 2000


def pattern(pixel_format="NV12", width=WIDTH, height=HEIGHT, count=N_FRAMES):
    return (
        f"videotestsrc num-buffers={count} horizontal-speed=7 "
        f"! video/x-raw,format={pixel_format},width={width},height={height}"
    )


class Outcome:
    """The JSON lines of a pipeline, and the totals of each clikainfer by name."""

    def __init__(self, result):
        assert result.returncode == 0 and "CRITICAL" not in result.stderr, result.stderr
        self.lines = read_lines(result)
        self.totals = {
            name: {"device": device}
            | {key: float(value) for key, value in re.findall(r"(\S+)=(\S+)", rest)}
            for name, device, rest in re.findall(r"clika: (\w+) on (\S+): (.*)", result.stderr)
        }
        self.last = self.totals[max(self.totals)] if self.totals else None
        self.made = re.findall(r'creating element "(\w+)"', result.stderr)

    def tensors(self):
        holders = [holder for line in self.lines for holder in [line, *line.get("objects", [])]]
        return [tensor["data"] for holder in holders for tensor in holder.get("tensors", [])]

    def per_frame(self, direction):
        return self.last[f"bytes-{direction}"] / self.last["frames"]


def assert_same_tensors(ours, expected, tolerance=1e-4):
    assert len(ours.lines) == len(expected.lines) and expected.tensors()
    np.testing.assert_allclose(ours.tensors(), expected.tensors(), atol=tolerance)
