"""Times every feature around models that do next to nothing, on small, usual and large inputs.

Each figure is from a fresh process: CPU time, and the peak of the memory that Clika adds. With the
tool and with `gst-launch-1.0`, it is the clock's time and all the memory; in Python, the clock's.

The last column flags a cost that grows faster than its input, a row that takes over three times
the median of its part, and memory that is still growing after the warm-up.
"""

import argparse
import json
import re
import statistics
from pathlib import Path

import sweep_interfaces
import sweep_pictures
import sweep_sound
from timing import call, join, print_row, print_titles, workspace

MOST_GROWTH = 1.5
MOST_OVER_MEDIAN = 3
MOST_GAINED_MEBIBYTES = 4
SIZES = ["small", "usual", "large"]


def measure(run, options):
    arguments = run.make_command(options.seconds)
    if options.verbose:
        print(" ".join(f"'{word}'" for word in arguments), flush=True)
    report = json.loads(call(*arguments))
    return report | {"ms": 1e3 * report["seconds"] * run.buffers, "size": run.size}


def find_flags(reports, median):
    if len(reports) < len(SIZES):
        return
    _, usual, large = reports
    growth = large["ms"] / usual["ms"] / (large["size"] / usual["size"])
    if growth > MOST_GROWTH:
        yield f"{growth:.1f}× linear"
    if usual["ms"] > MOST_OVER_MEDIAN * median:
        yield f"{usual['ms'] / median:.0f}× the median"
    if usual["gained"] > MOST_GAINED_MEBIBYTES:
        yield f"gains {usual['gained']:.0f} MiB"


def sweep(part, options):
    chosen = [SIZES.index(size) for size in options.size or SIZES]
    with workspace(options.folder and options.folder / part.__name__) as folder:
        rows = {
            name: [measure(runs[index], options) for index in chosen]
            for name, runs in part(folder)
            if re.search(options.rows, name)
        }
    median = statistics.median(reports[len(chosen) // 2]["ms"] for reports in rows.values())
    print(f"\n{part.__name__}: {part.__doc__}\n")
    print_titles("", *(SIZES[index] for index in chosen), "Peak, MiB", "")
    for name, reports in rows.items():
        peaks = join((report["peak"] for report in reports), "{:.0f}")
        times = (f"{report['ms']:.3g}" for report in reports)
        print_row(name, *times, peaks, ", ".join(find_flags(reports, median)))


def main():
    modules = sweep_pictures, sweep_sound, sweep_interfaces
    parts = {part.__name__: part for module in modules for part in module.PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--rows", default="", help="a regular expression for their names")
    parser.add_argument("--size", action="append", choices=SIZES, help="default: all")
    parser.add_argument("--seconds", type=float, default=0.2, help="of one figure, at least")
    parser.add_argument("--folder", type=Path, help="where to keep the models")
    parser.add_argument("--verbose", action="store_true", help="print each command")
    options = parser.parse_args()
    for name in options.parts:
        sweep(parts[name], options)


if __name__ == "__main__":
    main()
