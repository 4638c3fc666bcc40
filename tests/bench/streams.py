"""Many streams and live streams, as an application sees them.

    streams.py scaling MODEL [--streams 1 16 160]    frames a second and memory
    streams.py live MODEL [--seconds 60]             the delay of a 30 fps source
    streams.py cameras MODEL                         RTSP cameras, of which one has faults
    streams.py idle MODEL                            CPU time with nothing to do

MODEL may be followed by more of clikainfer's properties, in the same argument.
"""

import argparse
import json
import shlex
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from statistics import median

from timing import BUILD, print_row, print_titles, read_mebibytes

WARM_UP_FRAMES = 3
FRAMES = "video/x-raw,format=NV12,width=640,height=360,framerate=30/1"


class Pipeline:
    """gst-launch-1.0, and the lines that it has written with the times at which they came."""

    def __init__(self, description):
        command = ["gst-launch-1.0", "-q", *shlex.split(description)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        self.lines = []
        threading.Thread(target=self.read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()

    def read(self):
        for line in self.process.stdout:
            if line.startswith(b"{"):
                self.lines.append((time.time(), line))

    def wait_for_streams(self, count):
        while len({json.loads(line).get("stream") for _, line in self.lines[:]}) < count:
            assert self.process.poll() is None, "the pipeline has ended"
            time.sleep(0.2)

    def watch(self, seconds):
        first = len(self.lines)
        time.sleep(seconds)
        assert self.process.poll() is None, "the pipeline has ended"
        return [json.loads(line) | {"seen": seen} for seen, line in self.lines[first:]]

    def cpu_seconds(self):
        tasks = Path(f"/proc/{self.process.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def branches(sources, model):
    return " ".join(
        f"{source} ! clikainfer model={model} ! clikasink stream={index}"
        for index, source in enumerate(sources)
    )


def scaling(options):
    print_titles("Streams", "Frames/s", "Least and most of a stream", "MiB", "First results, s")
    for count in options.streams:
        start = time.time()
        source = f"videotestsrc num-buffers=1 ! {FRAMES} ! imagefreeze"
        with Pipeline(branches([source] * count, options.model)) as pipeline:
            pipeline.wait_for_streams(count)
            ready = time.time() - start
            while len(pipeline.lines) < WARM_UP_FRAMES * count:
                pipeline.watch(0.1)
            pipeline.watch(1)
            lines = pipeline.watch(options.seconds or 3)
            rate = (len(lines) - 1) / (lines[-1]["seen"] - lines[0]["seen"])
            each = Counter(line["stream"] for line in lines).values()
            resident = read_mebibytes("VmRSS", pipeline.process.pid)
            spread = f"{min(each)}, {max(each)}"
            print_row(count, f"{rate:.1f}", spread, f"{resident:.0f}", f"{ready:.1f}")


def live(options):
    with Pipeline(branches([f"videotestsrc is-live=true ! {FRAMES}"], options.model)) as pipeline:
        pipeline.wait_for_streams(1)
        lines = pipeline.watch(options.seconds or 60)
    delays = [line["seen"] - datetime.fromisoformat(line["time"]).timestamp() for line in lines]
    analysed = [line["seen"] for line in lines if not line.get("skipped")]
    each = (analysed[-1] - analysed[0]) / (len(analysed) - 1)
    print(f"{len(lines)} frames, {len(analysed)} analysed, one in {each * 1000:.0f} ms")
    print(f"delay: median {median(delays) * 1000:.0f} ms, worst {max(delays) * 1000:.0f} ms")


@contextmanager
def camera(port=0):
    command = [BUILD / "tests/elements/rtsp-camera", str(port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process, int(process.stdout.readline())
        finally:
            process.kill()


def cameras(options):
    with ExitStack() as stack:
        servers = [stack.enter_context(camera()) for _ in range(4)]
        uris = [f"rtspt://127.0.0.1:{port}/camera" for _, port in servers]
        sources = [f"clikadecode uri={uri} timeout=1" for uri in uris]
        pipeline = stack.enter_context(Pipeline(branches(sources, options.model)))
        pipeline.wait_for_streams(len(servers))
        faulty, port = servers[0]
        steps = {
            "healthy": lambda: pipeline.watch(1),
            "damaged": lambda: faulty.send_signal(signal.SIGUSR1),
            "stalled": lambda: faulty.send_signal(signal.SIGSTOP),
            "killed": lambda: (faulty.kill(), faulty.wait()),
            "back": lambda: (stack.enter_context(camera(port)), pipeline.watch(5)),
        }
        seconds = options.seconds or 3
        print_titles("Camera 0", "Frames/s of cameras 0 to 3, which send 25")
        for name, step in steps.items():
            step()
            counts = Counter(line["stream"] for line in pipeline.watch(seconds))
            rates = [f"{counts[str(index)] / seconds:.1f}" for index in range(len(servers))]
            print_row(name, ", ".join(rates))


def idle(options):
    slow = FRAMES.replace("30/1", "1/1000")
    with Pipeline(
        branches([f"videotestsrc is-live=true ! {slow}"] * 16, options.model)
    ) as pipeline:
        pipeline.wait_for_streams(16)
        pipeline.watch(0.5)
        before, seconds = pipeline.cpu_seconds(), options.seconds or 5
        pipeline.watch(seconds)
        print(f"16 idle streams: {(pipeline.cpu_seconds() - before) * 1000:.2f} ms in {seconds} s")


def main():
    benchmarks = {each.__name__: each for each in [scaling, live, cameras, idle]}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("model")
    parser.add_argument("--streams", type=int, nargs="+", default=[1, 16, 160])
    parser.add_argument("--seconds", type=float)
    options = parser.parse_args()
    benchmarks[options.benchmark](options)


if __name__ == "__main__":
    main()
