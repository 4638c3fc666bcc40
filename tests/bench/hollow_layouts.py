"""Models that give the same table whatever the picture, in each layout of detectors and of text.

As in hollow_models.py, each function returns the properties of a clikainfer.
"""

import numpy as np
from hollow_models import SIDE, TOP, constant, describe_rows, noise

CLASSES = 80
CELLS = [(SIDE // stride) ** 2 for stride in (8, 16, 32)]
ROWS_PER_OBJECT = 10
QUERIES = 900
SSD_ROWS = 8732
CHARACTERS = 6625
FAR_LOGIT = 8


def place(count, repeats=ROWS_PER_OBJECT):
    """Centres, sizes and scores. The objects fill a grid and overlap, and rows repeat each."""
    random, columns = np.random.default_rng(0), int(np.ceil(np.sqrt(count * 16 / 9)))
    step, objects = SIDE / columns, np.repeat(np.arange(count), repeats)
    centres = np.column_stack([objects % columns + 0.5, objects // columns + 0.4]) * step + [0, TOP]
    sizes = random.uniform(1.16, 1.24, centres.shape) * step
    return centres, sizes, np.eye(1, CLASSES) * random.uniform(0.75, 1, (len(objects), 1))


def spread(n_rows, *columns):
    """A table in which these rows lie evenly among zeros."""
    rows = np.hstack(columns)
    table = np.zeros((1, n_rows, rows.shape[1]))
    table[0, np.arange(len(rows)) * n_rows // len(rows)] = rows
    return table


def detector(folder, settings, *tables):
    return constant(folder, f"top=10000 {settings}", *tables, side=SIDE)


def yolo(folder, task, count, axes=(0, 2, 1)):
    centres, sizes, scores = place(count)
    tails, more = describe_rows(task, centres - sizes / 2, sizes)
    table = spread(sum(CELLS), centres, sizes, scores, tails).transpose(axes)
    return detector(folder, f"family=yolov8 task={task}", table, *more)


def yolov5(folder, count):
    centres, sizes, scores = place(count)
    table = spread(3 * sum(CELLS), centres, sizes, scores[:, :1], scores)
    return detector(folder, "family=yolov5", table)


def yolox(folder, count):
    _, sizes, scores = place(count, 1)
    table = spread(sum(CELLS), 0 * sizes, 0 * sizes, scores[:, :1], scores)
    return detector(folder, "family=yolox", table)


def ssd(folder, count):
    centres, sizes, scores = place(count)
    logits = 2 * FAR_LOGIT * spread(SSD_ROWS, 0 * scores[:, :1], scores)
    logits[..., 0] = FAR_LOGIT
    corners = spread(SSD_ROWS, centres - sizes / 2, centres + sizes / 2) / SIDE
    return detector(folder, "layout=ssd scores=logits", logits, corners)


def queries(folder, count, layout):
    """Without a background, the last logit is one more class."""
    centres, sizes, scores = place(count, 1)
    logits = 2 * FAR_LOGIT * spread(QUERIES, scores, 0 * scores[:, :1]) - FAR_LOGIT
    logits[..., -1] += FAR_LOGIT * (layout == "detr")
    return detector(folder, f"layout={layout}", logits, spread(QUERIES, centres, sizes) / SIDE)


def faces(count, anchors):
    """For each stride: scores, four ones, and five landmarks. The finest has all the faces."""
    landmarks = [0, 0, 2, 0, 1, 1, 0, 2, 2, 2]
    scores = [np.zeros((1, anchors * cells, 1)) for cells in CELLS]
    scores[0][0, np.arange(count) * (anchors * CELLS[0] // count | 1) % (anchors * CELLS[0])] = 0.9
    return scores, [0 * each + np.ones(4) for each in scores], [0 * s + landmarks for s in scores]


def yunet(folder, count):
    scores, boxes, landmarks = faces(count, 1)
    return detector(folder, "layout=yunet labels=face", *scores, *scores, *boxes, *landmarks)


def scrfd(folder, count):
    return detector(folder, "layout=scrfd", *sum(faces(count, 2), []))


DETECTORS = {
    "yolov8, turned": lambda folder, count: yolo(folder, "detect", count, (0, 1, 2)),
    "yolov5": yolov5,
    "yolox": yolox,
    "ssd": ssd,
    "detr": lambda folder, count: queries(folder, count, "detr"),
    "rtdetr": lambda folder, count: queries(folder, count, "rtdetr"),
    "yunet": yunet,
    "scrfd": scrfd,
}


def text_lines(folder, count):
    cores, columns = np.zeros((SIDE, SIDE)), int(np.ceil(np.sqrt(count / 8)))
    width, height = SIDE // columns, SIDE // -(-count // columns)
    for line in range(count):
        top, left = line // columns * height, line % columns * width
        cores[top : top + height * 3 // 5, left : left + width * 4 // 5] = 0.9
    return constant(folder, "layout=db", [[cores]], side=SIDE)


def text_reader(folder, steps):
    (folder / "characters.txt").write_text("\n".join(chr(0x4E00 + n) for n in range(CHARACTERS)))
    settings = f"layout=ctc scores=probabilities threshold=0 labels={folder}/characters.txt"
    return constant(folder, settings, abs(noise(1, steps, CHARACTERS + 2)) / 5)
