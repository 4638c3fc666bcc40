"""Each folder includes only headers of its own and of the layers below it."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# From the lowest. The folders of one line do not know each other.
LAYERS = [
    "kernels/common",
    "kernels/cpu kernels/cuda",
    "engine/include",
    "engine/core",
    "engine/graph engine/media engine/results",
    "engine/operators engine/tasks",
    "engine/onnx engine/passes engine/devices engine/track",
    "engine/plan",
    "engine/program",
    "engine/model",
    "engine/describe",
    "engine/analyze engine/sound",
    "engine/transcribe",
    "engine/api engine/cli",
    "elements/include",
    "elements/meta elements/common",
    "elements/interop",
    "elements/python elements/sample",
    "elements/decode elements/infer elements/overlay elements/render elements/sink elements/track",
    "elements/audio",
    "plugin",
]
HEIGHTS = {folder: height for height, line in enumerate(LAYERS) for folder in line.split()}
PUBLIC = {"clika/": "engine/include", "gst/clika/": "elements/include"}
# The libraries that a part of the tree must do without.
FOREIGN = {"kernels": r"glib|gio/|gst/|json-glib/", "engine": r"gst/"}


def folder_of(path):
    return next((folder for folder in HEIGHTS if path.startswith(f"{folder}/")), None)


def is_allowed(folder, header):
    part = folder.split("/")[0]
    public = next((inside for prefix, inside in PUBLIC.items() if header.startswith(prefix)), None)
    other = public or folder_of(header)
    if not other:
        return ".." not in header and not (part in FOREIGN and re.match(FOREIGN[part], header))
    # These are clients of the engine, like any other program.
    is_client = part in ("elements", "plugin") or folder == "engine/cli"
    if is_client and other != folder and not public and not other.startswith("elements/"):
        return False
    return other == folder or HEIGHTS[other] < HEIGHTS[folder]


def test_includes_point_downwards():
    sources = [
        str(path.relative_to(ROOT))
        for part in ["kernels", "engine", "elements", "plugin"]
        for path in (ROOT / part).rglob("*")
        if path.suffix in (".c", ".h", ".cu", ".cuh")
    ]
    assert [source for source in sources if not folder_of(source)] == ["elements/elements.h"]
    assert [
        f"{source} includes {header}"
        for source in filter(folder_of, sources)
        for header in re.findall(r'#\s*include [<"](.+)[>"]', (ROOT / source).read_text())
        if not is_allowed(folder_of(source), header)
    ] == []
