"""Writes the three benchmark models into a folder, with their inputs fixed at the benchmark's sizes."""

import sys
from pathlib import Path

import onnx

from networks import NETWORKS


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("mobilenet_v2", "resnet50", "minilm"):
        model, feed = onnx.load(NETWORKS[name].path()), NETWORKS[name].inputs()
        for port in model.graph.input:
            for dimension, size in zip(port.type.tensor_type.shape.dim, feed[port.name].shape, strict=True):
                dimension.dim_value = size
        onnx.save(model, folder / f"{name}.onnx")


if __name__ == "__main__":
    main()
