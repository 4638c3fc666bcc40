"""Usage: export_ultralytics.py FOLDER

Exports each of Ultralytics' heads with random weights, for test_references.py.
"""

import sys
from pathlib import Path

import cv2
import torch
from ultralytics import ASSETS, RTDETR, YOLO

SIDE = 256
CLASSES = 3
# The file's name, the architecture and the exporter's options.
EXPORTS = {
    "v5u": ("yolov5n", {}),
    "v8-pose": ("yolov8n-pose", {}),
    "v8-obb": ("yolov8n-obb", {}),
    "v8-cls": ("yolov8n-cls", {}),
    "v8-seg-open": ("yolov8n-seg", {"dynamic": True}),
    "v8-nms": ("yolov8n", {"nms": True}),
    "v8-seg-nms": ("yolov8n-seg", {"nms": True}),
    "v8-pose-nms": ("yolov8n-pose", {"nms": True}),
    "v8-obb-nms": ("yolov8n-obb", {"nms": True}),
    "v10": ("yolov10n", {"nms": False}),
    "v26": ("yolo26n", {"nms": False}),
    "v26-seg": ("yolo26n-seg", {"nms": False}),
    "v26-pose": ("yolo26n-pose", {"nms": False}),
    "v26-obb": ("yolo26n-obb", {"nms": False}),
    "v26-sem": ("yolo26n-sem", {}),
    "v26-depth": ("yolo26n-depth", {}),
    "rtdetr": ("yolov8n-rtdetr", {}),
}


def bring_to_life(network):
    """As they start, the weights give nearly the same output for every picture and no object."""
    picture = cv2.resize(cv2.imread(str(ASSETS / "bus.jpg")), (SIDE, SIDE))
    pictures = torch.from_numpy(picture).permute(2, 0, 1)[None] / 255
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            module.weight.data.fill_(0.3)
            module.train()
    for name, module in network.named_modules():
        if isinstance(module, torch.nn.Conv2d) and module.bias is not None:
            module.weight.data *= 8
            if "cv3" in name and "proto" not in name:
                module.bias.data.fill_(-3)
    with torch.no_grad():
        network(torch.cat([pictures, pictures.flip(3)]))
    network.eval()


def main():
    folder = Path(sys.argv[1]) / "ultralytics"
    folder.mkdir(parents=True, exist_ok=True)
    for name, (architecture, options) in EXPORTS.items():
        torch.manual_seed(0)
        model = (RTDETR if "rtdetr" in name else YOLO)(f"{architecture}.yaml")
        if "pose" not in name:
            model.model = type(model.model)(f"{architecture}.yaml", nc=CLASSES, verbose=False)
        model.model.args, model.model.task = {"imgsz": SIDE, "data": None}, model.task
        bring_to_life(model.model.eval())
        model.model.pt_path = str(folder / f"{name}.pt")
        model.export(format="onnx", imgsz=SIDE, simplify=False, **options)


if __name__ == "__main__":
    main()
