"""callers.py CALLER SECONDS ARGUMENT...

The sweep's ways into Clika other than `feed`, with the same output. Their time is the clock's.
"""

import json
import resource
import shlex
import sys

from timing import BUILD, TOOL, call, read_mebibytes, restart_peak, time_calls


def count_childrens_peak():
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024


def tool(seconds, model):
    report = call(TOOL, "bench", model, "--threads=1", f"--seconds={seconds}", "--json")
    return json.loads(report)["median_ms"], count_childrens_peak()


def launch(seconds, pipeline):
    words = shlex.split(pipeline)
    return time_calls(lambda: call("gst-launch-1.0", "-q", *words), seconds), count_childrens_peak()


def api(seconds, model, side):
    import numpy as np
    from library import Library, Session

    library, picture = Library(BUILD), np.ones((1, 3, int(side), int(side)), np.float32)
    before = restart_peak()
    with Session(library, model, precision="auto", threads=1) as session:
        session.compute(picture)
        milliseconds = time_calls(lambda: library.checked("request_run", session.request), seconds)
    return milliseconds, read_mebibytes("VmHWM") - before


def python(seconds, pipeline, attributes, frames):
    """Reads attributes of the results, of "new" frames or of the "same" one over and over."""
    import gi

    gi.require_versions({"Gst": "1.0", "Clika": "1.0"})
    from gi.repository import Clika, Gst

    Gst.init(None)
    before = restart_peak()
    player = Gst.parse_launch(f"{pipeline} ! appsink name=sink sync=false max-buffers=1")
    sink = player.get_by_name("sink")
    player.set_state(Gst.State.PLAYING)
    first, names, group = sink.emit("pull-sample"), attributes.split(), 6

    def read():
        for _ in range(group):
            sample = sink.emit("pull-sample") if frames == "new" else first
            results = Clika.Results.from_sample(sample)
            for name in names:
                getattr(results, name)

    milliseconds = time_calls(read, seconds) / group
    player.set_state(Gst.State.NULL)
    return milliseconds, read_mebibytes("VmHWM") - before


def main(caller, seconds, *arguments):
    callers = {each.__name__: each for each in [tool, launch, api, python]}
    milliseconds, peak = callers[caller](float(seconds), *arguments)
    print(json.dumps({"seconds": milliseconds / 1e3, "peak": peak, "gained": 0}))


if __name__ == "__main__":
    main(*sys.argv[1:])
