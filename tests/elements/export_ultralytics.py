"""Usage: export_ultralytics.py FOLDER [NAME...]

Exports each of Ultralytics' heads with random weights, for test_references.py.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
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


def get_picture(height=SIDE * 3 // 4):
    """The one that the weights are made to suit, and that needs no resizing."""
    return np.asarray(Image.open(ASSETS / "zidane.jpg").resize((SIDE, height)))


def choose_mean(name):
    """Few rows score well, and boxes have a positive size."""
    return 0 if "proto" in name else -2 if "cv3" in name else 2 if "cv2" in name else 0


def spread_out(convolution, _, output, mean):
    """Gives each channel of a head's last layer this mean, and a deviation of 0.3."""
    deviations, means = output.std((0, 2, 3)) / 0.3 + 1e-6, output.mean((0, 2, 3))
    convolution.weight /= deviations[:, None, None, None]
    convolution.bias.copy_((convolution.bias - means) / deviations + mean)


def bring_to_life(network):
    """As they start, the weights give nearly the same output for every picture and no object."""
    pictures = torch.full((2, 3, SIDE, SIDE), 114 / 255)
    pictures[:, :, SIDE // 8 : -SIDE // 8] = torch.tensor(get_picture()).permute(2, 0, 1) / 255
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum, module.eps = 1, 0.01
            module.weight.data.fill_(0.3)
            module.train()
    hooks = [
        module.register_forward_hook(partial(spread_out, mean=choose_mean(name)))
        for name, module in network.named_modules()
        if isinstance(module, torch.nn.Conv2d) and module.bias is not None
    ]
    with torch.no_grad():
        network(pictures)
    for hook in hooks:
        hook.remove()
    if hasattr(head := network.model[-1], "proto"):
        # The logits of real masks reach several units.
        head.proto.cv3.bn.weight.data *= 10
    network.eval()


def main():
    folder = Path(sys.argv[1]) / "ultralytics"
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or EXPORTS:
        architecture, options = EXPORTS[name]
        torch.manual_seed(0)
        model = (RTDETR if "rtdetr" in name else YOLO)(f"{architecture}.yaml")
        classes = 1 if "pose" in name else CLASSES
        model.model = type(model.model)(f"{architecture}.yaml", nc=classes, verbose=False)
        model.model.args, model.model.task = {"imgsz": SIDE, "data": None}, model.task
        bring_to_life(model.model.eval())
        model.model.pt_path = str(folder / f"{name}.pt")
        model.export(format="onnx", imgsz=SIDE, simplify=False, **options)


if __name__ == "__main__":
    main()
