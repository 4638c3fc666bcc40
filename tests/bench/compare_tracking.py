"""Scores Clika's tracker and Ultralytics' ByteTrack on the same detections, and times them.

Needs the `ultralytics`, `lap` and `trackeval` packages. Each argument is a MOTChallenge sequence:
a folder with det/det.txt, gt/gt.txt and seqinfo.ini. Simulated scenes are always added.
"""

import configparser
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from timing import BUILD, call, join, print_row, print_titles
from trackeval.metrics import CLEAR, HOTA, Identity
from ultralytics.engine.results import Boxes
from ultralytics.trackers import BYTETracker
from ultralytics.utils import ROOT, YAML

MARGIN = 2000  # keeps boxes that reach past the picture inside the benchmark's frame


@dataclass
class Scene:
    name: str
    rate: float
    truth: list  # for each frame, rows of (x, y, width, height, id)
    detections: list  # for each frame, rows of (x, y, width, height, score)

    def thinned(self, step):
        name = f"{self.name}, {self.rate / step:.0f} fps"
        return Scene(name, self.rate / step, self.truth[::step], self.detections[::step])


def read_sequence(folder):
    info = configparser.ConfigParser()
    info.read(folder / "seqinfo.ini")
    truth, found = (np.loadtxt(folder / f"{n}/{n}.txt", delimiter=",") for n in ["gt", "det"])
    frames = range(1, int(truth[:, 0].max()) + 1)
    return Scene(
        folder.name,
        info.getfloat("Sequence", "frameRate"),
        [truth[(truth[:, 0] == n) & (truth[:, 6] > 0)][:, [2, 3, 4, 5, 1]] for n in frames],
        [found[found[:, 0] == n][:, 2:7] for n in frames],
    )


def shared_areas(a, b):
    ends = np.minimum((a[:, :2] + a[:, 2:4])[:, None], (b[:, :2] + b[:, 2:4])[None])
    return np.clip(ends - np.maximum(a[:, None, :2], b[None, :, :2]), 0, None).prod(2)


def overlaps(a, b):
    shared = shared_areas(a, b)
    return shared / (a[:, 2:4].prod(1)[:, None] + b[:, 2:4].prod(1)[None] - shared)


def simulate(name, count, size, speed, swerve, seed, n_frames=300):
    """Objects that wander through a 1080p frame. Nearer ones hide others from the detector."""
    random, rate, frame = np.random.default_rng(seed), 30, np.array([1920, 1080])
    places, ids = random.uniform(0, 1, (count, 2)) * frame, np.arange(count)
    speeds = random.normal(0, speed, (count, 2)) * [1, 0.4]
    shapes = size * random.uniform(0.8, 1.2, (count, 2))
    scene = Scene(name, rate, [], [])
    for _ in range(n_frames):
        speeds += random.normal(0, swerve / rate**0.5, speeds.shape) * [1, 0.4]
        places += speeds / rate
        ids += count * ((places < 0) | (places >= frame)).any(1)
        places %= frame
        sizes = shapes * (0.6 + 0.8 * places[:, 1:] / frame[1])
        boxes = np.hstack([places - sizes / 2, sizes])
        in_front = places[None, :, 1] > places[:, None, 1]
        visible = 1 - (shared_areas(boxes, boxes) * in_front).max(1) / sizes.prod(1)
        scores = np.clip(visible * 0.8 + random.normal(0, 0.1, count), 0, 1)
        scores[random.random(count) < 0.05] = 0
        error = (
            random.normal(0, 1, boxes.shape) * np.tile(sizes, 2) * (0.07 - 0.05 * visible[:, None])
        )
        n_false = random.poisson(count / 25)
        false = np.hstack(
            [
                random.uniform(0, 1, (n_false, 2)) * frame,
                size * random.uniform(0.5, 1.5, (n_false, 2)),
                random.uniform(0.1, 0.5, (n_false, 1)),
            ]
        )
        scene.truth.append(np.column_stack([boxes, ids]))
        scene.detections.append(
            np.vstack([np.column_stack([boxes + error, scores])[scores > 0.1], false])
        )
    return scene


def track_with_clika(scene):
    """Both trackers return rows of (x, y, width, height, id) for each frame, and their seconds."""
    rows = np.vstack(
        [np.insert(found, 0, n / scene.rate, axis=1) for n, found in enumerate(scene.detections)]
    )
    rows[:, 1:3] += MARGIN
    with tempfile.NamedTemporaryFile() as file:
        rows.astype(np.float32).tofile(file.name)
        *numbers, seconds = call(BUILD / "tests/bench/track", file.name).split()
    ends = np.cumsum([len(found) for found in scene.detections])
    frames = np.split(
        np.array(numbers, float).reshape(-1, 5) - [MARGIN, MARGIN, 0, 0, 0], ends[:-1]
    )
    return [frame[frame[:, 4] > 0] for frame in frames], float(seconds)


def track_with_ultralytics(scene):
    tracker = BYTETracker(SimpleNamespace(**YAML.load(ROOT / "cfg/trackers/bytetrack.yaml")))
    frames, seconds = [], 0.0
    for found in scene.detections:
        rows = np.column_stack([found, np.zeros(len(found))]).astype(np.float32)
        rows[:, 2:4] += rows[:, :2]
        boxes = Boxes(rows, (1080, 1920))
        start = time.perf_counter()
        tracks = tracker.update(boxes).reshape(-1, 8)[:, :5]
        seconds += time.perf_counter() - start
        tracks[:, 2:4] -= tracks[:, :2]
        frames.append(tracks)
    return frames, seconds


def score(truth, tracks):
    """HOTA, MOTA and IDF1, as percentages."""
    data = {"num_timesteps": len(truth)}
    data["similarity_scores"] = [overlaps(a, b) for a, b in zip(truth, tracks, strict=True)]
    for side, frames in ("gt", truth), ("tracker", tracks):
        ids = np.unique(np.vstack(frames)[:, 4])
        data[f"{side}_ids"] = [np.searchsorted(ids, frame[:, 4]) for frame in frames]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(ids), sum(map(len, frames))
    quiet = {"PRINT_CONFIG": False}
    return 100 * np.array(
        [
            HOTA().eval_sequence(data)["HOTA"].mean(),
            CLEAR(quiet).eval_sequence(data)["MOTA"],
            Identity(quiet).eval_sequence(data)["IDF1"],
        ]
    )


def list_scenes(folders):
    scenes = [read_sequence(Path(folder)) for folder in folders] + [
        simulate("15 walkers", 15, (70, 180), 90, 40, 1),
        simulate("crowd of 100", 100, (45, 115), 50, 30, 2),
        simulate("30 cars", 30, (130, 80), 350, 60, 3),
        simulate("20 players", 20, (50, 110), 120, 250, 4),
    ]
    return [scene.thinned(step) for scene in scenes for step in (1, 5)]


def main():
    print("Each cell gives Clika / ByteTrack.\n")
    print_titles("Scene", "HOTA", "MOTA", "IDF1", "µs a frame")
    for scene in list_scenes(sys.argv[1:]):
        figures = []
        for tracker in track_with_clika, track_with_ultralytics:
            tracks, seconds = tracker(scene)
            figures.append([*score(scene.truth, tracks), seconds / len(tracks) * 1e6])
        print_row(scene.name, *(join(pair, "{:.1f}") for pair in zip(*figures, strict=True)))


if __name__ == "__main__":
    main()
