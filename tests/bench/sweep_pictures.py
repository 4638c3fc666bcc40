"""The sweep's parts for pictures."""

from functools import partial

import hollow_layouts
import hollow_models as hollow
from sweep_runs import END, OBJECTS, SINK, Run, infer, over_frames, video

MAP_SIDES = [80, 256, 808]
FORMATS = ["NV12", "NV21", "I420", "YV12", "Y42B", "Y444", "YUY2", "UYVY", "GRAY8"]
FORMATS += ["P010_10LE", "I420_10LE", "I422_10LE", "Y444_10LE"]
FORMATS += ["RGB", "BGR", "RGBx", "BGRx", "xRGB", "xBGR", "RGBA", "BGRA", "ARGB", "ABGR"]
# One for each way in which samples lie in memory.
DRAWN_FORMATS = ["NV12", "I420", "Y444", "YUY2", "P010_10LE", "GRAY8", "RGB", "BGRx"]
LINES = ";".join(f"{n}:{n / 21:.3f},0,{n / 21:.3f},1" for n in range(1, 21))
TRACKER = "clikatrack lines=a:0.5,0,0.5,1 zones=b:0,0,1,0,0,1"


def make_models(sizes, make, power=1):
    """The size of its work and the properties, for each model."""
    return [(size**power, make(size)) for size in sizes]


def over_models(models, after=END, form="NV12"):
    return [Run(size, video(form), f"{infer(model)} ! {after}") for size, model in models]


def time_decoder(models):
    return over_models([(size, f"{model} name=decoder") for size, model in models])


def over_walkers(folder, task, after, form="NV12"):
    return over_models(make_models(OBJECTS, partial(hollow.walkers, folder, task)), after, form)


def glance(folder, *settings, **ports):
    return f"clikadecode ! {infer(hollow.glance(folder, *settings, **ports))} ! {END}"


def formats(folder):
    """ms from a frame of 64×36, 1080p and 8K to a model's input of 640×640"""
    for form in FORMATS:
        yield form, over_frames(form, glance(folder))
    for form in "NV12", "RGB":
        yield f"{form}, odd sides", over_frames(form, glance(folder), more=1)
    for resize in "letterbox", "crop":
        yield f"NV12, {resize}", over_frames("NV12", glance(folder, f"resize={resize}"))
    yield "NV12, to NHWC", over_frames("NV12", glance(folder, channels_last=True))
    yield (
        "NV12, to bytes",
        over_frames("NV12", glance(folder, channels_last=True, takes_bytes=True)),
    )


def scaler(_):
    """ms for `videoconvertscale` from the same frames to 8-bit RGB of 640×640"""
    elements = f"videoconvertscale add-borders=false ! {video('RGB', (640, 640)).split()[-1]}"
    for form in "NV12", "I420", "YUY2", "P010_10LE", "RGB", "BGRx":
        yield form, over_frames(form, f"{elements} ! {END}")


def decoding(folder):
    """ms for frames of 64×36, 1080p and 8K that `clikadecode` has to work on"""
    elements = glance(folder)
    for form in "NV12", "RGB":
        for angle in 90, 180:
            turned = f"taginject tags=image-orientation=rotate-{angle} ! {elements}"
            yield f"{form}, turned by {angle}°", over_frames(form, turned)
    for form in "I420_12LE", "RGB16", "GRAY16_LE":
        yield form, over_frames(form, elements)
    yield "I420, interlaced", over_frames("I420,interlace-mode=interleaved", elements)
    tensors = "other/tensors,dimensions=3:640:640:1,types=uint8"
    yield "NV12, to `other/tensors`", over_frames("NV12", f"clikadecode ! {tensors} ! fakesink")
    yield "JPEG", over_frames("I420", elements, "! jpegenc")
    yield "PNG", over_frames("RGB", elements, "! pngenc compression-level=1")


def list_tasks(folder):
    def vectors(task, length):
        sizes = [length // 10, length, length * 10]
        return make_models(sizes, lambda n: hollow.constant(folder, task, hollow.noise(1, n)))

    for task in "detect", "segment", "pose", "oriented":
        yield (
            f"{task}, 50 objects",
            make_models(OBJECTS, partial(hollow_layouts.yolo, folder, task)),
        )
    yield "text, 50 lines", make_models(OBJECTS, partial(hollow_layouts.text_lines, folder))
    yield "classify, 1,000 classes", vectors("task=classify", 1000)
    yield "embed, 512 values", vectors("task=embed", 512)
    yield "raw, 100,000 values", vectors("task=raw", 100_000)
    kinds = {"semantic": hollow.classes, "matte": hollow.matte, "image": hollow.picture}
    for name, make in kinds.items():
        yield f"{name}, 256×256", make_models(MAP_SIDES, partial(make, folder), 2)


def tasks(folder):
    """ms to decode a 1080p frame's outputs: a tenth as many, as many, and ten times as many"""
    for name, models in list_tasks(folder):
        yield name, time_decoder(models)


def layouts(folder):
    """ms to decode the other layouts: 5, 50 and 500 objects, or maps from 80×80 to 808×808"""
    for name, make in hollow_layouts.DETECTORS.items():
        yield name, time_decoder(make_models(OBJECTS, partial(make, folder)))
    reader = partial(hollow_layouts.text_reader, folder)
    yield "ctc, 40 steps", time_decoder(make_models([4, 40, 400], reader))
    for form in "last", "coarse", "numbers":
        models = make_models(MAP_SIDES, partial(hollow.classes, folder, form=form), 2)
        yield f"semantic, {form}", time_decoder(models)


def sink(folder):
    """ms for `clikasink` to write the results of `tasks`"""
    for name, models in list_tasks(folder):
        yield name, over_models(models, f"{SINK} name=timed")
    crossing = f"{infer(hollow.walkers(folder, 'detect', 200))} ! clikatrack lines={LINES}"
    elements = f"{crossing} ! {SINK} emit=events snapshots={folder}/snapshots"
    yield "a snapshot of 1080p", over_frames("NV12", elements)


def stages(folder):
    """ms for what follows a detector on 1080p: 5, 50 and 500 objects, or tiles, or frames"""
    second = f"{infer(hollow.glance(folder, 'regions=person', side=112))} ! {END}"
    aligned = f"{infer(hollow.glance(folder, 'regions=face align=face', side=112))} ! {END}"
    faces = make_models(OBJECTS, partial(hollow_layouts.yunet, folder))
    yield "the detector alone", over_walkers(folder, "detect", END)
    yield "regions of 112×112", over_walkers(folder, "detect", second)
    yield "the same, tracked", over_walkers(folder, "detect", f"clikatrack ! {second}")
    yield "the same, aligned", over_models(faces, aligned)
    for task in "detect", "segment", "pose":
        yield f"tracking, {task}", over_walkers(folder, task, f"{TRACKER} name=timed ! {END}")
    lines = f"clikatrack name=timed lines={LINES} ! {END}"
    yield "tracking, 20 lines", over_walkers(folder, "detect", lines)
    clips = make_models([2, 16, 160], partial(hollow.clip, folder))
    yield "a clip of 16 frames of 224×224", over_models(clips)
    detector, grids = hollow_layouts.yolo(folder, "detect", 50), {2: "2x1", 20: "5x4", 200: "20x10"}
    tiled = make_models(grids, lambda count: f"{detector} tiles={grids[count]}")
    yield "20 tiles with 50 objects each", time_decoder(tiled)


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
        models = make_models(OBJECTS, partial(hollow.walkers, folder, task))
        after = f"clikatrack ! clikaoverlay name=timed {settings} ! {END}"
        for form in DRAWN_FORMATS:
            yield f"{look}, {form}", over_models(models, after, form)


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
        reads_frame = "overlay" in element or use == "cutting out"
        for form in ["NV12", "I420", "RGB"] if reads_frame else ["NV12"]:
            yield f"{use}, {form}", over_frames(form, elements)


def soak(folder):
    """µs for a frame, over 10,000, 100,000 and a million of them"""
    chains = {
        "`clikainfer` around an empty model": f"{infer(hollow.glance(folder, side=16))} ! {END}",
        "A detector, tracker and sink": f"{infer(hollow.walkers(folder, 'detect', 3))} "
        f"! {TRACKER} ! {SINK}",
    }
    for name, elements in chains.items():
        yield name, [Run(1, video(), elements, 1000, count) for count in (10**4, 10**5, 10**6)]


PARTS = [formats, scaler, decoding, tasks, layouts, sink, stages, overlay, maps, soak]
