"""detector.py FOLDER: writes FOLDER/model.onnx, which finds one person in any picture."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "elements"))
from known_models import constant_model  # noqa: E402


def save_detector(folder):
    model = constant_model(folder, {"boxes": np.array([[[32, 32, 96, 64, 0.75, 0]]])})
    Path(f"{model}.modelinfo").write_text("[clika]\nfamily=yolov10\nlabels=coco\n")
    return model


if __name__ == "__main__":
    save_detector(Path(sys.argv[1]))
