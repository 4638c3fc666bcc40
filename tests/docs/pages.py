"""The README and the manual, taken apart."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def blocks(page, language):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [text for own, text in found if own == language]


def commands(page):
    """Those of its shell blocks, each on one line. One that compiles something, or stays in the
    background, comes together with the next."""
    found = []
    for block in blocks(page, "sh"):
        text = re.sub(r" *\\\n *", " ", re.sub(r"(^| +)# .*", "", block, flags=re.MULTILINE))
        text = re.sub(r"^(cc .*)\n", r"\1; ", text.replace("&\n", "& "), flags=re.MULTILINE)
        found += filter(None, map(str.strip, text.splitlines()))
    return found
