"""What the benchmarks in Python share. It needs nothing but the standard library."""

import math
import os
import re
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CLIKA_BUILD_DIR", ROOT / "build")).resolve()
CORPUS = Path(os.environ["CLIKA_CORPUS"]) if os.environ.get("CLIKA_CORPUS") else None
TOOL = BUILD / "engine/cli/clika"
CORES = sorted(os.sched_getaffinity(0))
ONE_AND_ALL = sorted({1, len(CORES)})
# The peers' threads spin for a while after a run, which would slow whoever is next.
SETTLE_SECONDS = 0.06

for variable, place in {
    "GST_PLUGIN_PATH": "plugin",
    "LD_LIBRARY_PATH": "elements",
    "GI_TYPELIB_PATH": "elements/python",
    "PYTHONPATH": "elements/python",
}.items():
    os.environ[variable] = os.pathsep.join(filter(None, [str(BUILD / place), os.getenv(variable)]))


def call(*command):
    """Returns the standard output."""
    return subprocess.check_output([str(word) for word in command], text=True)


def time_calls(function, seconds, least=3):
    """The median in milliseconds, after one call that is not counted."""
    function()
    times, end = [], time.perf_counter() + seconds
    while len(times) < least or time.perf_counter() < end:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def take_turns(rivals, rounds):
    """Calls each function of a dictionary once in a round, and gives the medians by name."""
    figures = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, measure in rivals.items():
            time.sleep(SETTLE_SECONDS)
            figures[name].append(measure())
    return {name: statistics.median(values) for name, values in figures.items()}


def read_mebibytes(field, process="self"):
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


def restart_peak():
    """Returns what is resident, from which the peak starts afresh."""
    Path("/proc/self/clear_refs").write_text("5")
    return read_mebibytes("VmRSS")


@contextmanager
def workspace(kept=None):
    """A folder for the files that a benchmark makes: `kept`, or else a temporary one."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = kept or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        yield folder


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_titles(*titles):
    print_row(*titles)
    print(f"|---|{'--:|' * (len(titles) - 1)}")


def join(values, form):
    """One cell, with a figure for each number of threads."""
    return " / ".join(form.format(value) for value in values)


def print_comparison(heading, rows):
    """Prints rows of a name and cells by their titles, as they come, and then sums up the ratios.

    A cell is text, or a sequence of ratios.
    """

    def print_cells(name, cells):
        print_row(
            name, *(cell if isinstance(cell, str) else join(cell, "{:.2f}×") for cell in cells)
        )

    table = []
    for name, cells in rows:
        if not table:
            print_titles(heading, *cells)
        table.append(cells.values())
        print_cells(name, table[-1])
    for name, summarise in ("geometric mean", statistics.geometric_mean), ("least", min):
        print_cells(
            name,
            [
                "" if isinstance(column[0], str) else map(summarise, zip(*column, strict=True))
                for column in zip(*table, strict=True)
            ],
        )


def join_times(times, form):
    """A runtime that cannot load the model takes for ever."""
    return join(times, form) if max(times) < math.inf else "does not load"
