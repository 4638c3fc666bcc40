"""callers.py CALLER SECONDS ARGUMENT...

The sweep's ways into Clika other than `feed` and `analyze`, with the same output.
"""

import json
import resource
import shlex
import sys

from timing import BUILD, TOOL, call, read_mebibytes, restart_peak, time_calls


def count_childrens_peak():
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024


def bench(seconds, model):
    report = call(TOOL, "bench", model, "--threads=1", f"--seconds={seconds}", "--json")
    return json.loads(report)["median_ms"], count_childrens_peak()


def tool(seconds, *words):
    return time_calls(lambda: call(TOOL, *words, "--threads=1"), seconds), count_childrens_peak()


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


def python(seconds, source, element, reading):
    """`reading` is an expression of the results `r`. A source of pictures makes only one."""
    import gi

    gi.require_versions({"Gst": "1.0", "Clika": "1.0"})
    from gi.repository import Clika, Gst

    Gst.init(None)
    is_sound, read = source.startswith("audio"), eval(f"lambda r: ({reading})")
    source = source if is_sound else source.replace(" ", " num-buffers=1 ", 1) + " ! imagefreeze"
    before, group = restart_peak(), 12
    player = Gst.parse_launch(f"{source} ! {element} ! appsink name=sink sync=false max-buffers=1")
    sink, find = player.get_by_name("sink"), Clika.Results
    player.set_state(Gst.State.PLAYING)

    def pull():
        for sample in (sink.emit("pull-sample") for _ in range(group)):
            for results in find.from_sound(sample) if is_sound else [find.from_sample(sample)]:
                read(results)

    milliseconds = time_calls(pull, seconds) / group
    player.set_state(Gst.State.NULL)
    return milliseconds, read_mebibytes("VmHWM") - before


def main(caller, seconds, *arguments):
    callers = {each.__name__: each for each in [bench, tool, launch, api, python]}
    milliseconds, peak = callers[caller](float(seconds), *arguments)
    print(json.dumps({"seconds": milliseconds / 1e3, "peak": peak, "gained": 0}))


if __name__ == "__main__":
    main(*sys.argv[1:])
