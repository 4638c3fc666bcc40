#!/usr/bin/python3
"""census.py MODEL VIDEO: how many different things of each kind appear, and the brightest."""

import sys
from collections import Counter

import gi

gi.require_versions({"Gst": "1.0", "Clika": "1.0"})
from gi.repository import Clika, Gst  # noqa: E402


def main(model: str, video: str) -> None:
    Gst.init(None)
    pipeline = Gst.parse_launch(
        "clikadecode name=input ! clikainfer name=model ! clikatrack "
        "! appsink name=sink sync=false max-buffers=4"
    )
    pipeline.get_by_name("input").set_property("uri", video)
    pipeline.get_by_name("model").set_property("model", model)
    sink, bus = pipeline.get_by_name("sink"), pipeline.get_bus()
    pipeline.set_state(Gst.State.PLAYING)

    labels: dict[int, str] = {}
    brightest = (0.0, "nothing")
    while not (error := bus.pop_filtered(Gst.MessageType.ERROR)) and not sink.get_property("eos"):
        if sample := sink.emit("try-pull-sample", Gst.SECOND // 10):
            results, pixels = Clika.Results.from_sample(sample), Clika.pixels(sample)
            boxes = results.boxes.astype(int)
            for label, track, (x, y, w, h) in zip(
                results.labels, results.tracks, boxes, strict=True
            ):
                labels[track] = label
                brightest = max(brightest, (pixels[y : y + h + 1, x : x + w + 1].mean(), label))
    pipeline.set_state(Gst.State.NULL)

    if error:
        sys.exit(error.parse_error()[0].message)
    labels.pop(0, None)  # Objects that were seen only once have no track.
    print(dict(Counter(labels.values())), "brightest:", brightest[1])


if __name__ == "__main__":
    main(*sys.argv[1:])
