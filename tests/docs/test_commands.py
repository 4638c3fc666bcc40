"""Runs the commands of the README and the manual, and the scripts of pipelines/, as they are typed.

They get the files of stand_ins.py, and launcher.py replaces their devices and hosts. outcomes.py
knows what each model and element gives, so a new pipeline needs no test of its own.
"""

import json
import os
import re
import shlex
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import servers
import stand_ins
from pages import PAGES, ROOT, blocks, commands, prose
from process import GSTREAMER, run

pytest.register_assert_rewrite("outcomes")
import outcomes  # noqa: E402

SHELL_SCRIPTS = r"pipelines/(cameras|pictures|sound)\.sh"
PIPELINE = re.compile(rf"gst-launch-1.0 .*\bclika|{SHELL_SCRIPTS}")
TOOL = re.compile(r"(\S*/)?clika (\w+)")
NEWER_ELEMENTS = ["ioutracker", "yolov8tensordec", "unixfdsink"]

# With those that the manual shows, these are every example of every script.
SCRIPT_COMMANDS = [
    "pipelines/cameras.sh yolov8n.onnx door=rtsp://door.local/live street=street.mp4",
    "pipelines/pictures.sh small street.mp4 screen yolov8n.onnx",
    "pipelines/pictures.sh each street.mp4 - yolov8n.onnx make.onnx normalize=unit",
    "pipelines/pictures.sh list cat.jpg - clip-vision.onnx task=embed normalize=unit",
    "pipelines/pictures.sh portrait me.jpg me.png selfie.onnx",
    "pipelines/sound.sh speech",
    "pipelines/sound.sh transcribe talk.mp3",
    "pipelines/sound.sh subtitles talk.mp3 >talk.srt",
    "pipelines/sound.sh denoise noisy.wav >clean.wav",
    "pipelines/sound.sh captions",
]
TESTED_ELSEWHERE = {
    *("archive.py", "demo.sh", "package.sh", "setup.sh"),  # tests/install
    *("export_detr.py", "onnx_graph.py"),  # test_export_detr.py
    "fetch_speech.py",  # the fixture speech_model
    "census.py",  # tests/elements/test_python.py
    "objects.c",  # tests/api
}
# tests/install runs those of install.md, on an installation.
MANUAL = [page for page in PAGES if page.name != "install.md"]
SHOWN = list(dict.fromkeys(command for page in MANUAL for command in commands(page)))
PIPELINES = [command for command in SHOWN + SCRIPT_COMMANDS if PIPELINE.search(command)]
TOOL_COMMANDS = [command for command in SHOWN if TOOL.match(command)]


@pytest.fixture(scope="module")
def files(tmp_path_factory, build_dir, gst_launch):
    """The stand-ins, and a checkout whose build is finished and has the scripts' models."""
    folder = tmp_path_factory.mktemp("files")
    stand_ins.make_picture_models(folder)
    stand_ins.make_sound_models(folder)
    stand_ins.make_media(folder, gst_launch)
    (source,) = [c for page in PAGES for c in blocks(page, "c") if "register_decoder" in c]
    (folder / "mine.c").write_text(source)

    (folder / "pipelines").symlink_to(ROOT / "pipelines")
    (folder / "build").mkdir()
    (folder / "build/build.ninja").write_text("build product: phony\n")
    (folder / "build/demo").symlink_to(folder)
    for part in "engine", "plugin":
        (folder / "build" / part).symlink_to(build_dir / part)
    return folder


@pytest.fixture(scope="module")
def shell_env(tmp_path_factory, build_dir, gst_env, files):
    programs = tmp_path_factory.mktemp("programs")
    launcher = shlex.join([sys.executable, str(Path(__file__).with_name("launcher.py"))])
    bodies = {"gst-launch-1.0": f'exec {launcher} "$@"'}
    bodies |= dict.fromkeys(["sudo", "apt-get", "curl"], 'echo "a test ran $0" >&2; exit 1')
    for name, body in bodies.items():
        (programs / name).write_text(f"#!/bin/sh\n{body}\n")
        (programs / name).chmod(0o755)
    real = [*GSTREAMER, "gst-launch-1.0"] if GSTREAMER else [shutil.which("gst-launch-1.0")]
    return gst_env | {
        "PATH": f"{programs}:{build_dir}/engine/cli:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": f"{os.environ.get('LD_LIBRARY_PATH', programs)}:{build_dir}/engine",
        "REAL_LAUNCHER": shlex.join(map(str, real)),
        "CLIKA_BUILD_DIR": str(files / "build"),
        "PKG_CONFIG_PATH": str(build_dir / "meson-uninstalled"),
    }


@pytest.fixture
def shell(files, shell_env, library, tmp_path, monkeypatch):
    """Runs a command in the current folder, which has the stand-ins. Returns what it printed."""
    for path in files.iterdir():
        (tmp_path / path.name).symlink_to(path)
    monkeypatch.chdir(tmp_path)

    def run_command(command, env=None):
        if "cuda" in command and not library.has_device("cuda"):
            pytest.skip("there is no cuda device")
        script = f"{command}; wait $!"
        result = run(["bash", "-e", "-o", "pipefail", "-c", script], shell_env | (env or {}))
        assert result.returncode == 0, result.stdout + result.stderr
        assert not re.search("ERROR|CRITICAL", result.stderr), result.stderr
        return result.stdout

    return run_command


@pytest.mark.parametrize("command", PIPELINES, ids=PIPELINES)
def test_pipeline(command, shell, tmp_path, build_dir, gst_launch, gst_inspect):
    for element in NEWER_ELEMENTS:
        if element in command and gst_inspect(element).returncode != 0:
            pytest.skip(f"this GStreamer has no {element}")

    env, camera = {}, build_dir / "tests/elements/rtsp-camera"
    with ExitStack() as stack:
        if "rtsp://" in command:
            if not camera.exists():
                pytest.skip("the build has no RTSP camera")
            env |= stack.enter_context(servers.rtsp_camera(camera))
        if broker := re.search("mqtts?://", command):
            if not servers.MOSQUITTO:
                pytest.skip("mosquitto is not installed")
            broker = stack.enter_context(servers.mqtt_broker(tmp_path))
            env |= broker.env
        lines = [line for line in shell(command, env).splitlines() if line.startswith("{")]
        lines += broker.messages() if broker else []

    pipeline = (tmp_path / "pipelines.txt").read_text()
    assert re.search(r"\b(clika|file|fd|autovideo|tensor_)sink", pipeline), "nothing to look at"
    if "clikasink" in pipeline:
        outcomes.check_lines(pipeline, lines)
    outcomes.check_files(pipeline, tmp_path, gst_launch)


@pytest.mark.parametrize("command", TOOL_COMMANDS, ids=TOOL_COMMANDS)
def test_tool(command, shell):
    printed = shell(command)
    match TOOL.match(command)[2]:
        case "info":
            assert "cpu" in printed
        case "inspect":
            assert "task=" in printed
        case "run":
            (output,) = Path(re.search(r"--output-dir (\S+)", command)[1]).iterdir()
            assert np.load(output) == pytest.approx(stand_ins.yolo_head(), abs=0.01)
        case "bench":
            assert json.loads(printed)["median_ms"] > 0 if "--json" in command else "ms" in printed
        case "profile":
            assert "%" in printed and ("direct-int8" in printed) == ("int8" in command)
        case other:
            pytest.fail(f"say here what `clika {other}` must give")


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_no_pipeline_is_out_of_reach(page):
    """One in the prose, or without gst-launch-1.0, would not be run."""
    others = [command for command in commands(page) if command not in PIPELINES]
    texts = [*others, *blocks(page, ""), *blocks(page, "bash"), *blocks(page, "console")]
    if page.name != "performance.md":
        texts.append(prose(page))
    assert not re.findall(r".*(?:! +clika|\bclika[a-z]+ [^`\n]*!).*", "\n".join(texts))


@pytest.mark.parametrize("script", ["pictures.sh", "sound.sh"])
def test_every_example_of_a_script_is_run(script):
    usage = run([ROOT / "pipelines" / script], {}).stderr
    offered = re.findall(r"(?:^  |\.sh )([a-z]+) ", usage, re.MULTILINE)
    tried = re.findall(rf"{script} (\w+)", "\n".join(PIPELINES))
    assert offered and set(offered) == set(tried)


def test_no_script_is_left_out():
    scripts = {
        path.name for path in ROOT.glob("pipelines/*") if path.suffix in (".sh", ".py", ".c")
    }
    tried = set(re.findall(r"pipelines/(\S+)", "\n".join(PIPELINES)))
    assert scripts - tried <= TESTED_ELSEWHERE
