"""The sweep's parts for sound."""

import hollow_models as hollow
import sound_models
from sweep_runs import SINK, Run, infer, sound

FORMATS = ["F32LE", "S16LE", "S16BE", "S24LE", "S24_32LE", "S32LE", "U8", "F64LE"]


def list_tasks(folder):
    """The properties of a model for each task."""

    def hear(settings, *ports):
        return hollow.sound(folder, f"rate=16000 {settings}", *ports)

    return {
        "vad": hear("task=vad", [1, 512], 1),
        "sound, fbank": hear("task=sound features=fbank hop=50", [1, 100, 80], 527),
        "sound, log-mel": hear("task=sound features=log-mel hop=50", [1, 80, 100], 527),
        "embed, pcm": hear("task=embed", [1, 16000], 256),
        "enhance, stft": hear("task=enhance features=stft window=512 hop=256", [1, 257, 1, 2]),
        "enhance, pcm": hear("task=enhance hop=256", [1, 512]),
        "transcribe": f"model={sound_models.speller(folder)}",
    }


def samples(folder):
    """ms for a second of sound to reach a voice detector, in buffers of 2, 20 and 200 ms"""
    elements = f"clikaaudio ! {infer(list_tasks(folder)['vad'])} ! {SINK}"
    kinds = [(form, 16000, 1) for form in FORMATS]
    kinds += [("S16LE", 8000, 1), ("S16LE", 44100, 2), ("S16LE", 48000, 2), ("F32LE", 48000, 2)]
    kinds += [("S24LE", 48000, 6), ("S32LE", 192000, 2)]
    for kind in kinds:
        runs = [Run(1, sound(*kind, ms), elements, 1000 / ms) for ms in (2, 20, 200)]
        yield "{}, {} Hz, {} channels".format(*kind), runs


def listening(folder):
    """ms for 6 s, a minute and ten minutes of sound"""
    uses = {task: infer(model) for task, model in list_tasks(folder).items()}
    for task in "embed, pcm", "transcribe":
        uses[f"{task}, regions"] = f"{uses['vad']} ! {uses[task]} regions=speech"
    for use, elements in uses.items():
        end = "clikarender ! fakesink" if use.startswith("enhance") else SINK
        elements, source = f"clikaaudio ! {elements} ! {end}", sound(milliseconds=100)
        yield use, [Run(count, source, elements, count, count) for count in (60, 600, 6000)]


PARTS = [samples, listening]
