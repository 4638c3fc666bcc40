"""Whatever the pages and the sources point to exists."""

import re

import pytest
from pages import PAGES, ROOT, prose

SOURCE_FOLDERS = ["elements", "engine", "kernels", "pipelines", "plugin", "tests"]
SOURCE_SUFFIXES = {".c", ".h", ".cu", ".cuh", ".py", ".sh", ".build"}


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def links(page):
    """The files and anchors that it links to within the repository."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    broken = [
        (path, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchors(path).count(anchor) != 1)
    ]
    assert not broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_paths_exist(page):
    """A program in the build folder counts if its source does."""
    folders = "|".join(SOURCE_FOLDERS)
    paths = re.findall(rf"`((?:{folders})/[\w./-]*)[` ]", prose(page))
    assert not [p for p in paths if not (ROOT / p).exists() and not (ROOT / f"{p}.c").exists()]


def test_the_readme_lists_every_page():
    assert set((ROOT / "docs").glob("*.md")) <= {path for path, _ in links(ROOT / "README.md")}


def test_the_sources_name_pages_that_exist():
    missing = [
        (source, name)
        for folder in SOURCE_FOLDERS
        for source in (ROOT / folder).rglob("*")
        if source.suffix in SOURCE_SUFFIXES
        for name in re.findall(r"\bdocs/\w+\.md", source.read_text(encoding="utf-8"))
        if not (ROOT / name).exists()
    ]
    assert not missing
