"""What the sweep measures. A part yields rows, and a row has a run for each of three sizes."""

import sys
from dataclasses import dataclass
from pathlib import Path

import hollow_models as hollow
import sound_models
from timing import BUILD, call

SINK = "clikasink location=/dev/null"
# It takes a crop and padding as they come, as most sinks but fakesink do.
END = "fakevideosink sync=false"
FRAME_SIZES = [(64, 36), (1920, 1080), (7680, 4320)]
OBJECTS = [5, 50, 500]
MAP_SIDES = [81, 256, 810]
FORMATS = ["NV12", "NV21", "I420", "YV12", "Y42B", "Y444", "YUY2", "UYVY", "P010_10LE", "GRAY8"]
FORMATS += ["RGB", "BGR", "BGRx", "RGBA", "xRGB"]
LINES = ";".join(f"{n}:{n / 21:.3f},0,{n / 21:.3f},1" for n in range(1, 21))
TRACKER = "clikatrack lines=a:0.5,0,0.5,1 zones=b:0,0,1,0,0,1"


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
class Call:
    """The arguments of callers.py."""

    size: float
    caller: str
    arguments: list
    buffers = 1

    def make_command(self, seconds):
        # PyGObject is the distribution's.
        python = "/usr/bin/python3" if self.caller == "python" else sys.executable
        program = Path(__file__).with_name("callers.py")
        return [python, program, self.caller, seconds, *self.arguments]


def video(form="NV12", size=(1920, 1080)):
    return f"videotestsrc ! video/x-raw,format={form},width={size[0]},height={size[1]}"


def infer(model):
    return f"clikainfer threads=1 device=cpu {model}"


def over_frames(source, elements):
    return [Run(w * h, source((w, h)), elements) for w, h in FRAME_SIZES]


def over_models(sizes, make, after=END, form="NV12", power=1):
    """With nothing `after` it, the model's decoding is timed."""
    rest = f"! {after}" if after else f"name=decoder ! {END}"
    return [Run(size**power, video(form), f"{infer(make(size))} {rest}") for size in sizes]


def formats(folder):
    """ms from a frame of 64×36, 1080p and 8K to a model's input of 640×640"""
    elements = f"clikadecode ! {infer(hollow.glance(folder))} ! {END}"
    for form in FORMATS:
        yield form, over_frames(lambda size, form=form: video(form, size), elements)
    for form in "NV12", "RGB":
        odd = over_frames(lambda size, form=form: video(form, [n + 1 for n in size]), elements)
        yield f"{form}, odd sides", odd
    boxed = f"clikadecode ! {infer(hollow.glance(folder, 'resize=letterbox'))} ! {END}"
    yield "NV12, letterboxed", over_frames(lambda size: video(size=size), boxed)


def scaler(_):
    """ms for `videoconvertscale` from the same frames to 8-bit RGB of 640×640"""
    elements = f"videoconvertscale add-borders=false ! {video('RGB', (640, 640)).split()[-1]}"
    for form in "NV12", "I420", "YUY2", "P010_10LE", "RGB", "BGRx":
        yield form, over_frames(lambda size, form=form: video(form, size), f"{elements} ! {END}")


def decoding(folder):
    """ms for frames of 64×36, 1080p and 8K that `clikadecode` has to work on"""
    elements = f"clikadecode ! {infer(hollow.glance(folder))} ! {END}"
    for form in "NV12", "RGB":
        for angle in 90, 180:
            turned = f"taginject tags=image-orientation=rotate-{angle} ! {elements}"
            runs = over_frames(lambda size, form=form: video(form, size), turned)
            yield f"{form}, turned by {angle}°", runs
    for form in "I420_10LE", "RGB16", "GRAY16_LE":
        yield form, over_frames(lambda size, form=form: video(form, size), elements)
    yield "JPEG", over_frames(lambda size: f"{video('I420', size)} ! jpegenc", elements)
    png = "pngenc compression-level=1"
    yield "PNG", over_frames(lambda size: f"{video('RGB', size)} ! {png}", elements)


def each_task(folder, after):
    def vector(task):
        return lambda size: hollow.constant(folder, f"task={task}", hollow.noise(1, size))

    for task in "detect", "segment", "pose", "oriented":
        runs = over_models(OBJECTS, lambda n, task=task: hollow.yolo(folder, task, n), after)
        yield f"{task}, 50 objects", runs
    yield "text, 50 lines", over_models(OBJECTS, lambda n: hollow.text_lines(folder, n), after)
    yield "classify, 1,000 classes", over_models([100, 1000, 10_000], vector("classify"), after)
    yield "embed, 512 values", over_models([51, 512, 5120], vector("embed"), after)
    yield "raw, 100,000 values", over_models([10**4, 10**5, 10**6], vector("raw"), after)
    kinds = {"semantic": hollow.classes, "matte": hollow.matte, "image": hollow.picture}
    for name, make in kinds.items():
        runs = over_models(MAP_SIDES, lambda n, make=make: make(folder, n), after, power=2)
        yield f"{name}, 256×256", runs


def tasks(folder):
    """ms to decode a 1080p frame's outputs: a tenth as many, as many, and ten times as many"""
    yield from each_task(folder, None)


def sink(folder):
    """ms for `clikasink` to write the same results"""
    yield from each_task(folder, f"{SINK} name=timed")
    crossing = f"{infer(hollow.walkers(folder, 'detect', 200))} ! clikatrack lines={LINES}"
    elements = f"{crossing} ! {SINK} emit=events snapshots={folder}/snapshots"
    yield "a snapshot of 1080p", over_frames(lambda size: video(size=size), elements)


def over_walkers(folder, task, after, form="NV12"):
    return over_models(OBJECTS, lambda n: hollow.walkers(folder, task, n), after, form)


def stages(folder):
    """ms for what follows a detector on 1080p: 5, 50 and 500 objects, or 2, 20 and 200 tiles"""
    second = infer(hollow.glance(folder, "regions=person", side=112))
    yield "the detector alone", over_walkers(folder, "detect", END)
    yield "regions of 112×112", over_walkers(folder, "detect", f"{second} ! {END}")
    yield "the same, tracked", over_walkers(folder, "detect", f"clikatrack ! {second} ! {END}")
    for task in "detect", "segment", "pose":
        yield f"tracking, {task}", over_walkers(folder, task, f"{TRACKER} name=timed ! {END}")
    lines = f"clikatrack name=timed lines={LINES} ! {END}"
    yield "tracking, 20 lines", over_walkers(folder, "detect", lines)
    detector, grids = hollow.yolo(folder, "detect", 50), {2: "2x1", 20: "5x4", 200: "20x10"}
    yield "tiles with 50 objects each", over_models(grids, lambda n: f"{detector} tiles={grids[n]}")


def overlay(folder):
    """ms for `clikaoverlay` on 1080p with 5, 50 and 500 objects of 80×200 pixels"""
    looks = {
        "boxes, labels and ids": ("detect", ""),
        "with skeletons": ("pose", ""),
        "with masks": ("segment", ""),
        "blurring them": ("detect", "show=none blur=person"),
        "blurring the background": ("segment", "show=none blur=background"),
    }
    for look, (task, settings) in looks.items():
        after = f"clikatrack ! clikaoverlay name=timed {settings} ! {END}"
        for form in "NV12", "I420", "RGB", "BGRx":
            yield f"{look}, {form}", over_walkers(folder, task, after, form)


def maps(folder):
    """ms to draw or render a map of 256×256 on frames of 64×36, 1080p and 8K"""
    matte, classes = hollow.matte(folder, 256), hollow.classes(folder, 256)
    uses = {
        "tinting a matte": (matte, "clikaoverlay"),
        "tinting classes": (classes, "clikaoverlay"),
        "blurring behind a matte": (matte, "clikaoverlay show=none blur=background"),
        "cutting out": (matte, "clikarender"),
        "cutting out classes": (classes, "clikarender"),
        "cutting out objects": (hollow.walkers(folder, "segment", 50), "clikarender"),
        "a mask": (matte, "clikarender mode=mask"),
        "a depth map": (hollow.picture(folder, 256, "depth"), "clikarender"),
        "a picture": (hollow.picture(folder, 256), "clikarender"),
    }
    for use, (model, element) in uses.items():
        elements = f"{infer(model)} ! {element} name=timed ! {END}"
        for form in ["NV12", "RGB"] if "overlay" in element or use == "cutting out" else ["NV12"]:
            runs = over_frames(lambda size, form=form: video(form, size), elements)
            yield f"{use}, {form}", runs


def sound(form="F32LE", rate=16000, channels=1, milliseconds=20):
    source = f"audiotestsrc wave=pink-noise samplesperbuffer={rate * milliseconds // 1000}"
    caps = f"audio/x-raw,format={form},rate={rate},channels={channels}"
    return f"{source} ! audioconvert ! {caps}"


def voice_detector(folder):
    return hollow.sound(folder, "task=vad rate=16000", [1, 512], 1)


def samples(folder):
    """ms for a second of sound to reach a voice detector, in buffers of 1, 20 and 2,000 ms"""
    elements = f"clikaaudio ! {infer(voice_detector(folder))} ! {SINK}"
    kinds = [(form, 16000, 1) for form in ["F32LE", "S16LE", "S16BE", "S24LE", "S32LE", "U8"]]
    kinds += [("F64LE", 16000, 1), ("S16LE", 8000, 1), ("S16LE", 44100, 2), ("S16LE", 48000, 2)]
    kinds += [("F32LE", 48000, 2), ("S24LE", 48000, 6), ("S32LE", 192000, 2)]
    for kind in kinds:
        runs = [Run(1, sound(*kind, ms), elements, 1000 / ms) for ms in (1, 20, 2000)]
        yield "{}, {} Hz, {} channels".format(*kind), runs


def listening(folder):
    """ms for 6 s, a minute and ten minutes of sound"""

    def hear(settings, *ports):
        return infer(hollow.sound(folder, f"rate=16000 {settings}", *ports))

    vad = infer(voice_detector(folder))
    ctc = infer(f"model={sound_models.speller(folder)}")
    uses = {
        "vad": vad,
        "sound, fbank": hear("task=sound features=fbank hop=50", [1, 100, 80], 527),
        "sound, log-mel": hear("task=sound features=log-mel hop=50", [1, 80, 100], 527),
        "embed, regions": f"{vad} ! {hear('task=embed regions=speech', [1, 16000], 256)}",
        "enhance, stft": hear("task=enhance features=stft window=512 hop=256", [1, 257, 1, 2]),
        "enhance, pcm": hear("task=enhance hop=256", [1, 512]),
        "transcribe": ctc,
        "transcribe, regions": f"{vad} ! {ctc} regions=speech",
    }
    for use, elements in uses.items():
        end = "clikarender ! fakesink" if use.startswith("enhance") else SINK
        elements, source = f"clikaaudio ! {elements} ! {end}", sound(milliseconds=100)
        yield use, [Run(count, source, elements, count, count) for count in (60, 600, 6000)]


def interfaces(folder):
    """ms for a small network on 32×32, 224×224 and 708×708; or to read 5, 50 and 500 objects"""
    runs = {"The element": [], "The C API": [], "The tool": [], "Python": []}
    for side in 32, 224, 708:
        model, source = hollow.small_network(folder, side), video("RGB", (side, side))
        element, size = infer(f"model={model} task=raw normalize=unit"), side * side
        still = source.replace("videotestsrc", "videotestsrc num-buffers=1") + " ! imagefreeze"
        runs["The element"].append(Run(size, source, f"{element} ! {END}"))
        runs["The C API"].append(Call(size, "api", [model, side]))
        runs["The tool"].append(Call(size, "tool", [model]))
        runs["Python"].append(Call(size, "python", [f"{still} ! {element}", "tensors", "new"]))
    yield from runs.items()
    reading = ["boxes scores labels tracks", "same"]
    yield (
        "Python reads boxes, scores, labels and ids",
        [
            Call(run.size, "python", [f"{run.source} ! {run.elements}", *reading])
            for run in over_walkers(folder, "detect", "clikatrack")
        ],
    )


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


def soak(folder):
    """µs for a frame, over 10,000, 100,000 and a million of them"""
    chains = {
        "`clikainfer` around an empty model": f"{infer(hollow.glance(folder, side=16))} ! fakesink",
        "A detector, tracker and sink": f"{infer(hollow.walkers(folder, 'detect', 3))} "
        f"! {TRACKER} ! {SINK}",
    }
    for name, elements in chains.items():
        yield name, [Run(1, video(), elements, 1000, count) for count in (10**4, 10**5, 10**6)]


PARTS = [formats, scaler, decoding, tasks, sink, stages, overlay, maps, samples, listening]
PARTS += [interfaces, starting, soak]
