"""pipelines/archive.py, on two Ray nodes that are processes on 127.0.0.1."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from detector import save_detector
from process import TIMEOUT, run

ROOT = Path(__file__).resolve().parents[2]
(DOCUMENTED,) = re.findall(r"'(clikadecode .*)'", (ROOT / "docs/install.md").read_text())
PIPELINE = DOCUMENTED.replace("yolov8n.onnx", "model.onnx")
FRAMES = {"a.mkv": 3, "b.mkv": 4, "c d/é !.mkv": 5, "c d/a.mkv": 6, "e.mkv": 7}

# Stands in for gst-launch-1.0. On the doomed node, the first file gets two lines out, and then
# stalls until the node is killed. On the other, the first file's pipeline crashes, and one that
# fails does not exit.
LAUNCHER = """#!/bin/sh
if [ "$NODE" = doomed ]; then
  {real} "$@" | sed -n 1,2p
  touch {folder}/stalled
  while echo >&2; do sleep 0.1; done
  exit 1
fi
mkdir {folder}/crashed 2>/dev/null && {real} "$@" | sed -n 1p && kill -KILL $$
{real} "$@" || exec sleep 1000
"""


@pytest.fixture
def cluster(monkeypatch, gst_env, tmp_path):
    launcher = tmp_path / "gst-launch-1.0"
    launcher.write_text(LAUNCHER.format(real=shutil.which(launcher.name), folder=tmp_path))
    launcher.chmod(0o755)
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as sessions:
        for name, value in gst_env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
        monkeypatch.setenv("RAY_TMPDIR", sessions)
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # Ray then binds to 127.0.0.1, and looks for no route to the outside.
        monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        # Even with the dashboard and statistics off, this server asks which cloud it is in.
        monkeypatch.setattr(Node, "start_api_server", lambda *_, **__: None)
        nodes = Cluster(shutdown_at_exit=False)
        yield nodes
        nodes.shutdown()


def test_a_node_is_killed_midway(cluster, gst_launch, monkeypatch, tmp_path):
    archive, results, models = (tmp_path / name for name in ("archive", "results", "models"))
    (archive / "c d").mkdir(parents=True)
    models.mkdir()
    save_detector(models)
    (models / ".gitignore").write_text("*.onnx\n")
    (archive / "bad.mkv").write_bytes(b"\x00not a video" * 99)
    (archive / ".DS_Store").touch()
    with monkeypatch.context() as real:
        real.setenv("PATH", os.environ["PATH"].split(":", 1)[1])
        for name, frames in FRAMES.items():
            source = f"videotestsrc num-buffers={frames} ! video/x-raw,width=64,height=64"
            gst_launch(f"{source} ! jpegenc ! matroskamux ! filesink location={tmp_path}/new")
            (tmp_path / "new").rename(archive / name)

    settings = {"num_cpus": 1, "object_store_memory": 80 << 20, "node_ip_address": "127.0.0.1"}
    # A dead node refuses at once. One that is only slow has as long to answer as ever.
    soon = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 200}
    cluster.add_node(include_dashboard=False, no_monitor=True, _system_config=soon, **settings)
    with monkeypatch.context() as marked:
        marked.setenv("NODE", "doomed")
        doomed = cluster.add_node(**settings)

    command = [sys.executable, ROOT / "pipelines/archive.py", "--address", cluster.address]
    command += ["--models", models, archive, results]
    with subprocess.Popen([*command, PIPELINE], stdout=subprocess.PIPE, text=True) as driver:
        try:
            deadline = time.monotonic() + TIMEOUT
            while not (tmp_path / "stalled").exists():
                assert driver.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            cluster.remove_node(doomed, allow_graceful=False)
            progress = driver.communicate(timeout=TIMEOUT)[0]
        finally:
            driver.kill()

    def frames_by_file():
        return {
            str(path.relative_to(results)): [
                (line["frame"], line["objects"][0]["label"])
                for line in map(json.loads, path.read_text().splitlines())
            ]
            for path in results.rglob("*")
            if path.is_file() and path.name != ".pipeline"
        }

    expected = {f"{name}.jsonl": [(i, "person") for i in range(n)] for name, n in FRAMES.items()}
    assert frames_by_file() == expected, progress
    assert (tmp_path / "crashed").exists()
    assert driver.returncode == 1 and "5 done, 1 failed\n" in progress
    assert "] bad.mkv: FAILED: Could not determine type of stream" in progress
    assert re.findall(r"\[(\d)/6]", progress) == list("123456")

    # A second run does what is missing or has changed, and no more.
    shutil.copy(archive / "b.mkv", archive / "bad.mkv")
    shutil.copy2(archive / "b.mkv", archive / "e.mkv")
    again = run([*command, PIPELINE], {})
    assert again.returncode == 0 and "2 done, 0 failed\n" in again.stdout, again.stderr
    changed = dict.fromkeys(["bad.mkv.jsonl", "e.mkv.jsonl"], expected["b.mkv.jsonl"])
    assert frames_by_file() == expected | changed

    other = run([*command, PIPELINE.replace("clikatrack ! ", "")], {})
    assert other.returncode == 1 and "another pipeline" in other.stderr
