"""What `meson install` leaves, and what the scripts say to install first."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from detector import save_detector
from process import run

ROOT = Path(__file__).resolve().parents[2]
ELEMENTS = [
    f"clika{name}" for name in ("audio", "decode", "infer", "overlay", "render", "sink", "track")
]


def output_of(*command, env=None):
    result = run(command, env or {})
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def destination(build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    # `ninja uninstall` must still remove what the user has installed from this build.
    log, kept = (build_dir / "meson-logs" / name for name in ("install-log.txt", "kept.txt"))
    if log.exists():
        log.rename(kept)
    try:
        output_of("meson", "install", "-C", build_dir, "--no-rebuild", "--destdir", folder)
    finally:
        log.unlink(missing_ok=True)
        if kept.exists():
            kept.rename(log)
    return folder


@pytest.fixture(scope="module")
def prefix(destination):
    (tool,) = destination.rglob("bin/clika")
    return tool.parents[1]


@pytest.fixture(scope="module")
def folder_of(destination):
    def find(name):
        (path,) = (path for path in destination.rglob(name) if not path.is_symlink())
        return str(path.parent)

    return find


@pytest.fixture(scope="module")
def installed_env(prefix, folder_of, gst_env, tmp_path_factory):
    """The plugin and the tool find the libraries by themselves, wherever the tree is."""
    registry = tmp_path_factory.mktemp("gstreamer") / "registry.bin"
    # With a copy, only the one plugin is scanned again.
    output_of("gst-inspect-1.0", "clika", env=gst_env)
    shutil.copy(gst_env["GST_REGISTRY"], registry)
    return {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "GST_PLUGIN_PATH": folder_of("libgstclika.so"),
        "GST_REGISTRY": str(registry),
    }


@pytest.fixture
def use(prefix, installed_env, tmp_path):
    def use_part(part, **env):
        command = [ROOT / "tests/install/use.sh", prefix, save_detector(tmp_path), part]
        assert output_of(*command, env=installed_env | env) == f"{part} works\n"

    return use_part


@pytest.mark.parametrize("part", ["job", "tool"])
def test_without_a_library_path(use, part):
    use(part)


def test_c_application(use, prefix, folder_of):
    libdir = folder_of("libclika.so.*")
    paths = {"CPATH": f"{prefix}/include", "LIBRARY_PATH": libdir, "LD_LIBRARY_PATH": libdir}
    use("c", PKG_CONFIG_PATH=folder_of("clika.pc"), **paths)


def test_python_example(use, destination, folder_of):
    if not any(destination.rglob("Clika.py")):
        pytest.skip("the build has no Python binding")
    use(
        "python",
        GI_TYPELIB_PATH=folder_of("Clika-1.0.typelib"),
        PYTHONPATH=str(Path(folder_of("Clika.py")).parents[1]),
        LD_LIBRARY_PATH=folder_of("libclika.so.*"),
    )


def test_the_headers_need_nothing_from_the_checkout(prefix, folder_of):
    env = {"PKG_CONFIG_PATH": folder_of("clika.pc"), "CPATH": f"{prefix}/include"}
    flags = output_of("pkg-config", "--cflags", "gstclika-1.0", env=env).split()
    headers = [f"-include{path}" for path in prefix.glob("include/**/*.h")]
    assert len(headers) > 2
    flags += ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", *headers]
    output_of("cc", *flags, "-xc", os.devnull, env=env)


def test_nothing_leads_back_to_the_build(destination, build_dir):
    for path in destination.rglob("*"):
        if path.is_symlink():
            target = path.readlink()
            moved = destination / target.relative_to("/") if target.is_absolute() else path
            assert moved.exists(), path
        elif path.is_file():
            assert os.fsencode(f"{build_dir}/") not in path.read_bytes(), path


def test_gstreamer_looks_where_the_plugin_is(destination, prefix):
    if prefix.relative_to(destination) not in (Path("usr"), Path("usr/local")):
        pytest.skip("the prefix is not the system's")
    folder = output_of("pkg-config", "--variable=pluginsdir", "gstreamer-1.0").strip()
    assert os.path.lexists(f"{destination}{folder}/libgstclika.so")


def test_the_cuda_module_is_found(destination, prefix):
    if not any(destination.rglob("libclika-cuda.so")):
        pytest.skip("the build has no CUDA module")
    assert "did not load" not in output_of(prefix / "bin/clika", "info")


def test_the_man_page_has_what_help_has(prefix, folder_of):
    page = Path(folder_of("clika.1"), "clika.1").read_text().replace("\\-", "-")
    text = output_of(prefix / "bin/clika", "--help")

    options = r"(--[a-z-]+)(?:(=) ?(\S+))?"
    documented = re.findall(rf"^\.TP\n\.B.*?{options}", page, re.MULTILINE)
    assert sorted(documented) == sorted(re.findall(rf"^  (?:-h, )?{options}", text, re.MULTILINE))
    commands = re.search(r"\.SH COMMANDS(.*?)\.SH", page, re.DOTALL)[1]
    listed = re.findall(r"^  ([a-z]+)", text.split("Commands:")[1], re.MULTILINE)
    assert re.findall(r"^\.TP\n\.BI? (\w+)", commands, re.MULTILINE) == listed != []


def test_every_element_is_listed(installed_env):
    listing = output_of("gst-inspect-1.0", "clika", env=installed_env)
    assert sorted(re.findall(r"^  (clika\w+): ", listing, re.MULTILINE)) == ELEMENTS


LOAD_EVERYTHING = """
import ctypes, os, sys
gst = ctypes.CDLL("libgstreamer-1.0.so.0")
gst.gst_element_factory_make.restype = ctypes.c_void_p
gst.gst_init(None, None)
for name in sys.argv[1:]:
    assert gst.gst_element_factory_make(name.encode(), None), name
print(len(os.listdir("/proc/self/task")), open("/proc/self/maps").read())
"""


def test_making_the_elements_starts_nothing(installed_env):
    output_of("gst-inspect-1.0", "clika", env=installed_env)
    state = output_of(sys.executable, "-c", LOAD_EVERYTHING, *ELEMENTS, env=installed_env)
    assert state.split()[0] == "1"
    assert f"{installed_env['GST_PLUGIN_PATH']}/libgstclika.so" in state
    assert not re.search("libclika-cuda|libmosquitto", state)


@pytest.mark.parametrize(
    "distribution, command, package",
    [
        ("fedora", "dnf install", "gstreamer1-devel"),
        ("arch", "pacman -S", "gst-plugins-base-libs"),
        ("suse", "zypper install", "gstreamer-utils"),
        ("alpine", "apk add", "glib-dev"),
        ("unknown", "what Debian calls:", "libglib2.0-dev"),
    ],
)
def test_other_distributions_are_told_what_to_install(distribution, command, package, tmp_path):
    for manager in ("rpm", "pacman", "apk"):
        (tmp_path / manager).write_text('#!/bin/sh\ncase "$*" in *meson) ;; *) exit 1 ;; esac\n')
        (tmp_path / manager).chmod(0o755)
    env = {"CLIKA_DISTRIBUTION": distribution, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    result = run([ROOT / "pipelines/setup.sh"], env)
    assert result.returncode == 0
    words = result.stderr.split(command)[1].split()
    assert package in words and len(set(words)) == len(words) and "-" not in words
    assert ("meson" in words) == (distribution == "unknown")
