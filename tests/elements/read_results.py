"""For test_python.py, in the system's Python: reads a pipeline's results with stock PyGObject."""

import gc
import json
import sys

import gi

gi.require_versions({"Gst": "1.0", "Clika": "1.0"})
from gi.repository import Clika, Gst  # noqa: E402

Gst.init(None)
pipeline = Gst.parse_launch(f"{sys.argv[1]} ! appsink name=sink sync=false")
pipeline.set_state(Gst.State.PLAYING)
sample = pipeline.get_by_name("sink").emit("try-pull-sample", 60 * Gst.SECOND)
results = Clika.Results.from_sample(sample)
kept = {name: getattr(results, name) for name in ["boxes", "scores", "classes", "tracks"]}
kept |= results.tensors | {"keypoints": results.keypoints(0), "pixels": Clika.pixels(sample, 1)}
report = {"labels": results.labels, "line": results.to_dict(), "mask": results.mask(0)}
again = results.tensors["y"]
report["in place"] = again.ctypes.data == kept["y"].ctypes.data and not again.flags.writeable

# Later frames would overwrite whatever had been let go.
del sample, results, again
gc.collect()
while pipeline.get_by_name("sink").emit("try-pull-sample", 60 * Gst.SECOND):
    pass
pipeline.set_state(Gst.State.NULL)
print(json.dumps(report | {name: array.tolist() for name, array in kept.items()}))
