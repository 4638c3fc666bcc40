"""The sweep's parts that do the same work through the elements, the C API, the tool and Python."""

import hollow_models as hollow
import numpy as np
import sweep_pictures
import sweep_sound
from sweep_runs import END, FRAME_SIZES, SINK, Analysis, Call, Run, infer, sound, video
from timing import call

# What a program would read of each task's results.
READINGS = {
    "detect": "r.boxes, r.scores, r.labels, r.tracks",
    "segment": "r.boxes, r.mask(0)",
    "pose": "[r.keypoints(i) for i in range(len(r.boxes))]",
    "embed": "r.embedding",
    "raw": "r.tensors",
    "semantic": "r.map",
    "matte": "r.map",
}


def network(folder):
    """ms for a small network on 71×71, 224×224 and 708×708"""
    runs = {}
    for side in 71, 224, 708:
        model, source = hollow.small_network(folder, side), video("RGB", (side, side))
        element, size = infer(f"model={model} task=raw normalize=unit"), side * side
        np.save(folder / f"{side}.npy", hollow.noise(1, 3, side, side))
        files = [f"--input={folder}/{side}.npy", f"--output-dir={folder}"]
        for name, run in {
            "The element": Run(size, source, f"{element} ! {END}"),
            "The C API": Call(size, "api", [model, side]),
            "Python": Call(size, "python", [source, element, READINGS["raw"]]),
            "`clika bench`": Call(size, "bench", [model]),
            "`clika run`, from start to exit": Call(size, "tool", ["run", model, *files]),
            "`clika inspect`, likewise": Call(size, "tool", ["inspect", model]),
        }.items():
            runs.setdefault(name, []).append(run)
    yield from runs.items()


def interfaces(folder):
    """ms from a 1080p frame to its results, with sizes as in `tasks`"""
    for name, models in sweep_pictures.list_tasks(folder):
        reading = READINGS.get(name.split(",")[0], "r.to_dict()")
        yield f"{name}: the element", sweep_pictures.over_models(models)
        yield f"{name}: the C API", [Analysis(size, model) for size, model in models]
        runs = [Call(size, "python", [video(), infer(model), reading]) for size, model in models]
        yield f"{name}: Python", runs


def hearing(folder):
    """ms from a second of sound to its results, in buffers of 10, 100 and 1,000 ms"""
    for name, model in sweep_sound.list_tasks(folder).items():
        runs = {}
        for ms in 10, 100, 1000:
            source, buffers = sound(milliseconds=ms), 1000 / ms
            for interface, run in {
                "the element": Run(1, source, f"{infer(model)} ! fakesink", buffers),
                "the C API": Analysis(1, f"{model} {ms}", buffers),
                "Python": Call(1, "python", [source, infer(model), "r.to_dict()"], buffers),
            }.items():
                runs.setdefault(f"{name}: {interface}", []).append(run)
        yield from runs.items()


def starting(folder):
    """ms from starting `gst-launch-1.0` on a JPEG of 64×36, 1080p and 8K to its exit"""
    detector = f"clikadecode ! {infer(hollow.walkers(folder, 'detect', 5))}"
    for width, height in FRAME_SIZES:
        source = video("I420", (width, height)).replace("src", "src num-buffers=1")
        saving = f"{source} ! jpegenc ! filesink location={folder}/{width}.jpg"
        call("gst-launch-1.0", *saving.split())
    for name, elements in {
        "`jpegdec` alone": "jpegdec ! fakesink",
        "to JSON": f"{detector} ! {SINK}",
        "to a drawn JPEG": f"{detector} ! clikaoverlay ! jpegenc ! fakesink",
    }.items():
        files = {w * h: f"filesrc location={folder}/{w}.jpg" for w, h in FRAME_SIZES}
        yield name, [Call(size, "launch", [f"{files[size]} ! {elements}"]) for size in files]


PARTS = [network, interfaces, hearing, starting]
