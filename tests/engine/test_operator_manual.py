"""docs/operators.md lists the operator table. Run this file, with a build folder, to rewrite it."""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import onnx

MANUAL = Path(__file__).parents[2] / "docs/operators.md"
TABLE = re.compile(r"(?<=\| Family \| Operators \|\n\|---\|---\|\n)(\|.*\n)*")
OUT_OF_SCOPE = r"String\w+|RegexFullMatch|TfIdfVectorizer|ImageDecoder"
REFUSED = {"DequantizePacked"}


def list_operators(build_dir):
    lines = subprocess.check_output([build_dir / "tests/engine/list-operators"], text=True)
    return [line.split("\t") for line in lines.splitlines()]


def current_manual(build_dir):
    rows = defaultdict(list)
    for heading, name in list_operators(build_dir):
        domain, _, name = name.rpartition(".")
        rows[heading + (f", in `{domain}`" if domain else "")].append(name)
    table = "".join(
        f"| {heading} | {' '.join(f'`{name}`' for name in sorted(names))} |\n"
        for heading, names in sorted(rows.items(), key=lambda row: ", in `" in row[0])
    )
    return TABLE.sub(table, MANUAL.read_text())


def test_the_manual_is_current(build_dir):
    assert MANUAL.read_text() == current_manual(build_dir), f"run {__file__} {build_dir}"


def test_every_standard_operator_in_scope_exists(build_dir):
    standard = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    missing = standard - {name for _, name in list_operators(build_dir)}
    assert {name for name in missing if not re.fullmatch(OUT_OF_SCOPE, name)} == REFUSED


if __name__ == "__main__":
    MANUAL.write_text(current_manual(Path(sys.argv[1])))
