"""Running the programs under test."""

import os
import re
import signal
import subprocess
from pathlib import Path

TIMEOUT = 120
# Goes before a command of GStreamer's.
GSTREAMER = (
    [Path(__file__).with_name("under-gstreamer.sh")] if "CLIKA_GSTREAMER" in os.environ else []
)


def run(command, env):
    words = [str(word) for word in command]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(words, env=os.environ | env, **pipes) as process:
        try:
            interrupted = False
            for _ in range(TIMEOUT // 5):
                try:
                    output = process.communicate(timeout=5)
                    return subprocess.CompletedProcess(words, process.returncode, *output)
                except subprocess.TimeoutExpired as waiting:
                    # gst-launch-1.0 can miss any element's early error. This only ends its main
                    # loop, so a pipeline that cannot stop still times out.
                    if not interrupted and b"ERROR: from element" in (waiting.stderr or b""):
                        process.send_signal(signal.SIGINT)
                        interrupted = True
            raise subprocess.TimeoutExpired(words, TIMEOUT)
        finally:
            process.kill()


class Refusal(Exception):
    """The tool failed in the one way it may: status 1, and one line that names a code."""

    def __init__(self, result):
        line = re.fullmatch(r"clika: ([A-Z_]+): (.+)\n", result.stderr)
        assert result.returncode == 1 and line, f"status {result.returncode}: {result.stderr}"
        self.code, self.message = line.groups()
        super().__init__(result.stderr)
