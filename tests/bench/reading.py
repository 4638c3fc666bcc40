"""reading.py MODEL VIDEO: the time that Python takes to read each frame's results, in µs.

It needs the system's Python, and the binding: meson devenv -C build -w . /usr/bin/python3 ...
"""

import statistics
import sys
import time

import gi
from timing import print_row, print_titles

gi.require_versions({"Gst": "1.0", "Clika": "1.0"})
from gi.repository import Clika, Gst  # noqa: E402

FRAMES = 100


def read_objects(sample):
    results = Clika.Results.from_sample(sample)
    return results.boxes, results.scores, results.labels, results.classes, results.tracks


READINGS = {
    "Boxes, scores, labels, classes and tracks": read_objects,
    "Tensors": lambda sample: Clika.Results.from_sample(sample).tensors,
    "Pixels": Clika.pixels,
    "`to_dict()`": lambda sample: Clika.Results.from_sample(sample).to_dict(),
}


def pull_samples(model, video):
    pipeline = Gst.parse_launch(
        "clikadecode name=input ! clikainfer name=model ! clikatrack ! appsink name=sink sync=false"
    )
    pipeline.get_by_name("input").set_property("uri", video)
    pipeline.get_by_name("model").set_property("model", model)
    pipeline.set_state(Gst.State.PLAYING)
    sink = pipeline.get_by_name("sink")
    samples = [sink.emit("try-pull-sample", 10 * Gst.SECOND) for _ in range(FRAMES)]
    pipeline.set_state(Gst.State.NULL)
    return [sample for sample in samples if sample]


def main(model, video):
    Gst.init(None)
    samples = pull_samples(model, video)
    objects = statistics.mean(len(read_objects(sample)[0]) for sample in samples)
    print_titles(f"{len(samples)} frames of {objects:.1f} objects", "µs")
    for name, read in READINGS.items():
        times = []
        for sample in samples:
            start = time.perf_counter()
            read(sample)
            times.append(time.perf_counter() - start)
        print_row(name, f"{1e6 * statistics.median(times):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
