"""Exports torchvision's detectors, with their post-processing, into build/models. Needs torchvision.

Their weights are random. Their batch norms are then fitted to an image and their heads made to disagree,
so that scores spread out and boxes overlap as a trained detector's do.
"""

import warnings
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torchvision.models import detection

from networks import FOLDER

DETECTORS = {
    "ssdlite": detection.ssdlite320_mobilenet_v3_large,
    "faster_rcnn": detection.fasterrcnn_mobilenet_v3_large_320_fpn,
}


def picture(seed: int = 0) -> NDArray[np.float32]:
    """Squares of several sizes, since pure noise looks the same everywhere."""
    random = np.random.default_rng(seed)
    layers = [
        np.kron(random.random((3, 320 // size, 320 // size)), np.ones((size, size))) for size in (4, 16, 64)
    ]
    return np.asarray(np.mean(layers, 0), np.float32)


def detector_file(name: str) -> Path:
    path = FOLDER / f"{name}.onnx"
    if path.exists():
        return path
    FOLDER.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    model = DETECTORS[name](weights=None, weights_backbone=None).eval()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train().momentum = None
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        if name == "faster_rcnn":
            model.roi_heads.box_predictor.cls_score.weight *= 20
        model([torch.from_numpy(picture(seed)) for seed in range(4)])
        image = torch.from_numpy(picture())
        torch.onnx.export(
            model.eval(), ([image],), path, input_names=["image"], opset_version=17, dynamo=False
        )
    return path
