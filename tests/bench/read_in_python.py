"""read_in_python.py MODEL PICTURE: times reading a frame's results. It needs PyGObject."""

import sys
import timeit

import gi

gi.require_versions({"Gst": "1.0", "Clika": "1.0"})
from gi.repository import Clika, Gst  # noqa: E402

Gst.init(None)
pipeline = Gst.parse_launch(
    f"clikadecode uri={sys.argv[2]} ! clikainfer model={sys.argv[1]} threshold=0.001 top=50 "
    "! clikatrack ! appsink name=sink"
)
pipeline.set_state(Gst.State.PLAYING)
sample = pipeline.get_by_name("sink").emit("pull-sample")


def read():
    results = Clika.Results.from_sample(sample)
    return results.boxes, results.scores, results.labels, results.tracks


seconds = sorted(timeit.repeat(read, number=200, repeat=21))[10] / 200
print(f"Boxes, scores, labels and ids of {len(read()[0])} objects: {seconds * 1e6:.1f} µs")
pipeline.set_state(Gst.State.NULL)
