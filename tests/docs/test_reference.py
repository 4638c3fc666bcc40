"""The tables of docs/elements.md come from the elements. Run this file to rewrite them.

A table follows a comment: `<!-- ELEMENT pads -->`, `<!-- ELEMENT properties -->`, or the latter
with some of them, as names and FIRST..LAST in the element's order.
"""

import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/elements.md"
TABLE = re.compile(r"<!-- (clika\w+) (pads|properties)(.*?) -->\n(?:\n?\|.*\n)*")
TYPES = {
    "gchararray": "string",
    "gboolean": "boolean",
    "gint": "integer",
    "guint": "integer",
    "guint64": "integer",
    "gdouble": "number",
    "GEnum": "enum",
    "GFlags": "flags",
    "GBoxed": "structure",
}
# A model's setting has its range and its default in words, since its -1 or NULL only means unset.
BLURB = re.compile(r"(.*?)(?:\. Default: (.*?))?(?: \((\S+ to \S+); -1 = unset\))?")


def list_elements(build_dir):
    """Rows of fields, by kind and element."""
    command = [build_dir / "tests/docs/list-elements", build_dir / "plugin/libgstclika.so"]
    rows = {"pad": defaultdict(list), "property": defaultdict(list)}
    for line in subprocess.check_output(command, encoding="utf-8").splitlines():
        kind, element, *fields = line.split("\t")
        rows[kind][element].append(fields)
    return rows


def table(*rows):
    head, *body = ("| " + " | ".join(row) + " |\n" for row in rows)
    return head + "|---" * len(rows[0]) + "|\n" + "".join(body)


def escape(text):
    return re.sub(r"[*<|]", r"\\\g<0>", text)


def pad_row(name, caps):
    kinds = dict.fromkeys(structure.split(",")[0].strip() for structure in caps.split(";"))
    return f"`{name}`", ", ".join(f"`{kind}`" for kind in kinds)


def property_row(name, kind, access, default, limits, blurb, *values):
    meaning, default_in_words, limits_in_words = BLURB.fullmatch(blurb).groups()
    if limits_in_words:
        limits, default = limits_in_words, ""
    lines = [escape(meaning)]
    lines += ["`{}`: {}".format(*escape(value).split(": ", 1)) for value in values]
    return (
        f"`{name}`" + (" \\*" if access == "playing" else ""),
        ", ".join(filter(None, [TYPES[kind], limits, "read only" if access == "read" else ""])),
        "<br>".join(lines),
        default_in_words or default,
    )


def choose(properties, words):
    names = [fields[0] for fields in properties]
    spans = [[names.index(name) for name in word.split("..")] for word in words]
    return [one for span in spans for one in properties[span[0] : span[-1] + 1]] or properties


def current_page(rows):
    """Returns its text, and the pads and properties that it lists."""
    listed = []

    def generate(match):
        element, kind, words = match.groups()
        if kind == "pads":
            chosen = rows["pad"][element]
            text = table(("Pad", "Caps"), *(pad_row(*pad) for pad in chosen))
        else:
            chosen = choose(rows["property"][element], words.split())
            head = ("Property", "Type", "Meaning", "Default")
            text = table(head, *(property_row(*fields) for fields in chosen))
        listed.extend((element, fields[0]) for fields in chosen)
        return f"<!-- {element} {kind}{words} -->\n\n{text}"

    return TABLE.sub(generate, PAGE.read_text(encoding="utf-8")), listed


def test_the_reference_is_current(build_dir):
    text, _ = current_page(list_elements(build_dir))
    assert PAGE.read_text(encoding="utf-8") == text, f"run python {__file__}"


def test_every_pad_and_property_is_listed_once(build_dir):
    rows = list_elements(build_dir)
    _, listed = current_page(rows)
    assert sorted(listed) == sorted(
        (element, fields[0])
        for by_element in rows.values()
        for element, own in by_element.items()
        for fields in own
    )


if __name__ == "__main__":
    build = Path(os.environ.get("CLIKA_BUILD_DIR", ROOT / "build"))
    subprocess.check_call(["ninja", "-C", build, "product", "tests/docs/list-elements"])
    PAGE.write_text(current_page(list_elements(build))[0], encoding="utf-8")
