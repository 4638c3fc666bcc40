"""Stands in for gst-launch-1.0, so that a pipeline runs as it is written with no devices and no
network. It notes the pipeline in pipelines.txt, and then runs it with the real one."""

import os
import re
import shlex
import sys
import time
from pathlib import Path

SCREEN = "videoconvert ! jpegenc ! multifilesink sync=true location=screen-%03d.jpg"
CAMERA = "filesrc location=cat.jpg ! jpegdec ! imagefreeze is-live=true num-buffers={}"
# Three seconds, in which the tone of the other stand-ins sounds for 0.4 s of every 1.5.
MICROPHONE = (
    "audiotestsrc is-live=true wave=ticks freq=500 volume=0.6 sine-periods-per-tick=200 "
    "tick-interval=1500000000 samplesperbuffer=4410 num-buffers=29 ! audio/x-raw,rate=44100"
)
ELEMENTS = {
    "autoaudiosrc": MICROPHONE,
    "autovideosink": SCREEN,
    "autoaudiosink": "wavenc ! filesink sync=true location=speaker.wav",
    "tensor_sink": "other/tensors ! filesink location=tensors.raw",
    "unixfdsink": "unixfdsink wait-for-connection=true",
}
ADDRESS = re.compile(r"(\w+)://([^/@]*@)?[^/]*(.*)")
# In place of the Ctrl-C that ends a network camera's pipeline.
LIMIT = ["!", "identity", "eos-after=20"]


def to_loopback(address):
    """Fails for a scheme that the tests have no server for."""
    scheme, login, path = address.groups("")
    port = os.environ[f"{scheme.upper()}_PORT"]
    return f"{scheme}://{login}127.0.0.1:{port}{'/camera' if scheme == 'rtsp' else path}"


def substitute(words):
    # Captions need a picture for as long as they may take on a busy machine.
    camera = CAMERA.format(150 if "textoverlay" in words else 10)
    elements = ELEMENTS | {"v4l2src": camera, "autovideosrc": camera}
    is_endless = False
    for word in words:
        if word == "!" and is_endless:
            yield from LIMIT
            is_endless = False
        is_endless |= "rtsp://" in word
        yield from elements[word].split() if word in elements else [ADDRESS.sub(to_loopback, word)]


def main(words):
    assert not any(word.startswith(("host=", "address=")) for word in words), "no server for it"
    with open("pipelines.txt", "a", encoding="utf-8") as notes:
        print(*words, file=notes)
    while "unixfdsrc" in words and not any(Path().glob("*.socket")):
        time.sleep(0.01)
    real = shlex.split(os.environ["REAL_LAUNCHER"])
    os.execv(real[0], [*real, *substitute(words)])


if __name__ == "__main__":
    main(sys.argv[1:])
