"""tidy.py BUILD: runs clang-tidy on every C file once, with the flags that first compile it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

build = Path(sys.argv[1]).resolve()
commands = json.loads((build / "compile_commands.json").read_text())
# The kernels are compiled for each instruction set, and generated files are not ours.
first = {entry["file"]: entry for entry in reversed(commands) if entry["file"].startswith("../")}
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "compile_commands.json").write_text(json.dumps(list(first.values())))
    jobs = len(os.sched_getaffinity(0))
    command = ["xargs", "-n1", f"-P{jobs}", "clang-tidy", "--quiet", "-p", folder]
    sys.exit(subprocess.run(command, input="\n".join(first), text=True, cwd=build).returncode)
