"""The PyTorch models that make_exports.py exports: common ones, and ones that are awkward."""

import numpy as np
import torch
import torchvision
from make_exports import noise, picture
from torch import nn
from torch.nn import functional
from torchvision.models import detection


def settled(model, example, run=None):
    """Random weights need normalisations whose statistics suit them, or the signal dies out."""
    for layer in model.modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm):
            layer.momentum = 1
    with torch.no_grad():
        (run or model).train()(torch.from_numpy(example))
    return model


def detector(make, **options):
    model = make(weights=None, weights_backbone=None, num_classes=4, **options)
    return settled(model, 4 * picture(192, 192, 4) - 2, model.backbone)


def mask_rcnn():
    backbone = detection.backbone_utils.resnet_fpn_backbone(
        backbone_name="resnet18", weights=None, norm_layer=nn.BatchNorm2d
    )
    options = {"rpn_post_nms_top_n_test": 200, "box_detections_per_img": 8}
    model = detection.MaskRCNN(backbone, 4, min_size=192, max_size=320, **options)
    return settled(model, 4 * picture(192, 192, 4) - 2, backbone)


class Reader(nn.Module):
    """A CRNN, which reads a line of text."""

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            *(nn.Conv2d(3, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d((4, 2))),
        )
        self.layers = nn.LSTM(256, 256, 2, batch_first=True, bidirectional=True)
        self.classes = nn.Linear(512, 97)

    def forward(self, x):
        columns = self.features(x).flatten(1, 2).transpose(1, 2)
        scores = self.classes(self.layers(columns)[0]).log_softmax(-1)
        return scores, scores.argmax(-1)


class Warper(nn.Module):
    """Optical flow, a warp, and a deformable convolution, as in video restoration."""

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, 32, 3, padding=1), nn.GroupNorm(4, 32), nn.Mish()
        )
        self.motion = nn.Conv2d(32, 2 + 27, 3, padding=1)
        self.deform = torchvision.ops.DeformConv2d(32, 32, 3, padding=1)
        self.enlarge = nn.Sequential(nn.Conv2d(32, 12, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, x):
        features = self.features(x)
        flow, offsets, mask = self.motion(features).split([2, 18, 9], 1)
        grid = functional.affine_grid(torch.eye(2, 3)[None], features.shape, align_corners=False)
        warped = functional.grid_sample(
            features,
            grid + 0.1 * flow.permute(0, 2, 3, 1),
            padding_mode="border",
            align_corners=False,
        )
        detail = self.enlarge(functional.elu(self.deform(warped, offsets, mask.sigmoid())))
        return detail + functional.interpolate(x, scale_factor=2, mode="bicubic")


class Tagger(nn.Module):
    """From samples to classes, with the spectrogram in the graph."""

    def __init__(self):
        super().__init__()
        self.register_buffer("window", torch.hann_window(400))
        self.register_buffer("filters", torch.rand(201, 64) ** 8)
        self.layers = nn.Sequential(
            *(nn.Conv1d(64, 128, 5, padding=2), nn.GELU("tanh")),
            *(nn.Conv1d(128, 128, 3, dilation=2, groups=128), nn.Softplus()),
        )
        self.memory = nn.GRU(128, 64, batch_first=True)
        self.queries = nn.Parameter(torch.randn(10, 64))

    def forward(self, x):
        spectrum = torch.stft(x, 400, 160, window=self.window, return_complex=False)
        bands = torch.einsum("bft,fm->bmt", spectrum.square().sum(-1), self.filters)
        frames = self.memory(self.layers(bands.clamp(min=1e-6).log()).transpose(1, 2))[0]
        scores = torch.einsum("btc,kc->bkt", functional.normalize(frames, dim=-1), self.queries)
        return scores.logsumexp(-1), scores.topk(5, -1)[0]


def video():
    return settled(torchvision.models.video.r3d_18(), noise(2, 3, 4, 64, 64))


def convnext():
    return torchvision.models.convnext_tiny(layer_scale=0.5)


def clip(frames):
    return [np.ascontiguousarray(picture(64, 64, frames).transpose(1, 0, 2, 3)[None])]


SIZES = {"min_size": 192, "max_size": 320}
# How to make each, its exporters, the open axes of its input, and the inputs of its runs.
MODELS = {
    "crnn": (Reader, "script", [0, 3], [[picture(32, 256)], [picture(32, 100, 3)]]),
    "fixed-crnn": (Reader, "dynamo", [], [[picture(32, 256)]]),
    "warper": (Warper, "dynamo", [], [[picture(128, 160)]]),
    "tagger": (Tagger, "script", [1], [[noise(1, 48000)], [noise(1, 5000)]]),
    "fixed-tagger": (Tagger, "dynamo", [], [[noise(1, 8000)]]),
    "video": (video, "script dynamo", [], [clip(8)]),
    "convnext": (convnext, "script", [0], [[picture(224, 224)], [picture(224, 224, 2)]]),
    "swin": (torchvision.models.swin_t, "dynamo", [], [[picture(224, 224)]]),
    "mask-rcnn": (mask_rcnn, "script", [2, 3], [[picture(192, 256)], [picture(150, 140)]]),
    "faster-rcnn": (
        lambda: detector(detection.fasterrcnn_mobilenet_v3_large_320_fpn, **SIZES),
        "script",
        [2, 3],
        [[picture(192, 256)], [picture(150, 140)]],
    ),
    "ssdlite": (
        lambda: detector(detection.ssdlite320_mobilenet_v3_large, detections_per_img=50),
        "script",
        [],
        [[picture(320, 320)]],
    ),
}
