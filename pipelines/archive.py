#!/usr/bin/env python3
"""Runs a pipeline on every file under a folder, spread over a Ray cluster.

    archive.py videos results --models models \\
        'clikadecode ! clikainfer model=yolov8n.onnx ! clikasink emit=results'

The nodes need Clika and no shared disk: files and models travel through Ray. Only this process
writes results, each file's whole or not at all, so a retry cannot double them and a second run
takes up what is left.
"""

import argparse
import logging
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import ray

CHUNK_BYTES = 64 << 20
# The exit status of timeout(1).
TIMED_OUT = 124
# Results bear this date, so a file that changes after it was read is newer than they are.
START = time.time()


class BadFile(Exception):
    """The pipeline refused the file, and would do so again."""


@ray.remote
def analyse(chunks: "list[ray.ObjectRef[bytes]]", pipeline: list[str], timeout: float) -> bytes:
    # These have no names, so not even a worker that is killed leaves them behind.
    with tempfile.TemporaryFile() as media, tempfile.TemporaryFile() as lines:
        for chunk in chunks:
            media.write(ray.get(chunk))
        media.flush()
        command = ["timeout", "--foreground", str(timeout), "gst-launch-1.0", "-q"]
        command += ["filesrc", "location=/dev/stdin", "!", *pipeline]
        english = os.environ | {"LC_ALL": "C.UTF-8"}
        with subprocess.Popen(
            command, stdin=media, stdout=lines, stderr=subprocess.PIPE, env=english
        ) as run:
            # gst-launch-1.0 may print an early error and then wait for ever.
            for message in run.stderr or []:
                if message.startswith((b"ERROR: from element", b"WARNING: erroneous pipeline")):
                    run.terminate()
                    raise BadFile(message.decode(errors="replace").strip().split(": ", 2)[-1])
        if run.returncode == TIMED_OUT:
            raise subprocess.TimeoutExpired("gst-launch-1.0", timeout)
        if run.returncode:
            raise subprocess.CalledProcessError(run.returncode, "gst-launch-1.0")
        lines.seek(0)
        return lines.read()


def submit(path: Path, options: argparse.Namespace) -> "ray.ObjectRef[bytes]":
    with path.open("rb") as media:
        chunks = [ray.put(chunk) for chunk in iter(lambda: media.read(CHUNK_BYTES), b"")]
    pipeline = []
    for word in shlex.split(options.pipeline):
        pipeline += [word, f"threads={options.cpus}"] if word == "clikainfer" else [word]
    # Ray itself retries the work of a node or a worker that has died.
    task: ray.ObjectRef[bytes] = analyse.options(
        num_cpus=options.cpus,
        num_gpus=options.gpus,
        max_retries=options.retries,
        retry_exceptions=[subprocess.SubprocessError, OSError],
    ).remote(chunks, pipeline, options.timeout)
    return task


def save(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    os.utime(partial, (START, START))
    partial.replace(path)


def find_work(archive: Path, results: Path) -> dict[Path, Path]:
    """Where the results go, for each file that has none newer than itself."""
    work = {}
    for path in sorted(archive.rglob("*")):
        name = path.relative_to(archive)
        is_hidden = any(part.startswith(".") for part in name.parts)
        if is_hidden or not path.is_file() or path.is_relative_to(results):
            continue
        result = results / f"{name}.jsonl"
        # A copy may keep its original's st_mtime, but never its st_ctime.
        if not result.exists() or result.stat().st_mtime < path.stat().st_ctime:
            work[path] = result
    return work


def spread(work: dict[Path, Path], options: argparse.Namespace) -> int:
    """Returns how many files failed."""
    waiting = deque(work)
    running: dict[ray.ObjectRef[bytes], Path] = {}
    done = failed = 0

    def report(path: Path, outcome: int | BaseException) -> None:
        nonlocal done, failed
        done += 1
        failed += not isinstance(outcome, int)
        text = f"{outcome} lines" if isinstance(outcome, int) else f"FAILED: {outcome}"
        print(f"[{done}/{len(work)}] {path.relative_to(options.archive)}: {text}", flush=True)

    while waiting or running:
        # One file for each worker and one on its way, so the archive need not fit in the cluster.
        cores = ray.cluster_resources().get("CPU", 0)  # type: ignore[no-untyped-call]
        while waiting and len(running) < 2 * max(cores // options.cpus, 1):
            path = waiting.popleft()
            try:
                running[submit(path, options)] = path
            except OSError as error:
                report(path, error)
        for task in ray.wait(list(running), timeout=5, fetch_local=False)[0]:
            path = running.pop(task)
            try:
                lines = ray.get(task)
            except ray.exceptions.RayError as error:
                report(path, getattr(error, "cause", error))
            else:
                save(work[path], lines)
                report(path, lines.count(b"\n"))
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("archive", type=lambda path: Path(path).resolve(), help="the folder of media")
    add("results", type=lambda path: Path(path).resolve(), help="gets NAME.jsonl for each NAME")
    add("pipeline", help="what follows the file, up to a clikasink on standard output")
    add("--models", type=Path, help="a folder to send to each node, for the pipeline to run in")
    add("--address", default="auto", help="of the cluster's head; by default, the one running here")
    add("--cpus", type=int, default=1, help="cores for each worker (1)")
    add("--gpus", type=float, default=0, help="GPUs for each worker, such as 0.25 (0)")
    add("--retries", type=int, default=3, help="for a file whose worker dies or times out (3)")
    add("--timeout", type=float, default=6 * 3600, help="seconds for one file (six hours)")
    options = parser.parse_args()
    for folder in (options.archive, options.models):
        if folder and not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    if options.cpus < 1 or options.archive.is_relative_to(options.results):
        parser.error("--cpus must be 1 or more, and the results need a folder of their own")

    record = options.results / ".pipeline"
    is_begun = record.exists() and any(options.results.rglob("*.jsonl"))
    if is_begun and record.read_text() != options.pipeline:
        sys.exit(f"{options.results} has the results of another pipeline: {record.read_text()}")
    work = find_work(options.archive, options.results)

    # Models are just what a .gitignore would keep Ray from sending.
    os.environ["RAY_RUNTIME_ENV_IGNORE_GITIGNORE"] = "1"
    sent = {"working_dir": str(options.models)} if options.models else None
    try:
        ray.init(options.address, runtime_env=sent, logging_level=logging.WARNING)
    except ConnectionError as error:
        sys.exit(f"There is no cluster to join; `ray start --head` starts one. {error}")
    save(record, options.pipeline.encode())
    failed = spread(work, options)
    print(f"{len(work) - failed} done, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
