"""The benchmark networks as ONNX files, with BatchNormalization left for the runtime to fold."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

Array = NDArray[Any]
FOLDER = Path(__file__).parent.parent / "build" / "models"
NORM_PARAMETERS = ("weight", "bias", "running_mean", "running_var")


class Classifier:
    """Writes a convolutional network layer by layer, from weights named as PyTorch names them."""

    def __init__(self, weights: dict[str, Array]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []

    def op(self, kind: str, *inputs: str, **attributes: int | list[int]) -> str:
        name = f"{kind.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name))
        self.nodes[-1].attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        return name

    def conv_norm(self, x: str, conv: str, norm: str, stride: int = 1, groups: int = 1) -> str:
        pad = self.weights[f"{conv}.weight"].shape[-1] // 2
        x = self.op("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=[pad] * 4, group=groups)
        return self.op("BatchNormalization", x, *(f"{norm}.{part}" for part in NORM_PARAMETERS))

    def finish(self, x: str) -> onnx.ModelProto:
        pooled = self.op("Flatten", self.op("GlobalAveragePool", x))
        self.nodes.append(
            helper.make_node("Gemm", [pooled, "fc.weight", "fc.bias"], ["logits"], "fc", transB=1)
        )
        used = {name for node in self.nodes for name in node.input}
        graph = helper.make_graph(
            self.nodes,
            "classifier",
            [helper.make_tensor_value_info("input", TensorProto.FLOAT, ["batch", 3, 224, 224])],
            [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 1000])],
            [numpy_helper.from_array(array, name) for name, array in self.weights.items() if name in used],
        )
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def resnet(repository: str) -> onnx.ModelProto:
    """timm's ResNet of any depth: the weights' names say which blocks there are."""
    net = Classifier(load_file(hf_hub_download(repository, "model.safetensors")))
    x = net.op("Relu", net.conv_norm("input", "conv1", "bn1", stride=2))
    x = net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in sorted(name.removesuffix(".conv1.weight") for name in net.weights if ".conv1." in name):
        stride = 2 if block.endswith(".0") and block != "layer1.0" else 1
        depth = 3 if f"{block}.conv3.weight" in net.weights else 2
        y = x
        for i in range(1, depth + 1):
            y = net.conv_norm(y, f"{block}.conv{i}", f"{block}.bn{i}", stride if i == depth - 1 else 1)
            y = net.op("Relu", y) if i < depth else y
        if f"{block}.downsample.0.weight" in net.weights:
            x = net.conv_norm(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = net.op("Relu", net.op("Add", y, x))
    return net.finish(x)


def mobilenet_v2() -> onnx.ModelProto:
    """With seeded random weights, scaled so that the signal neither dies nor saturates."""
    random = np.random.default_rng(0)
    net = Classifier({"zero": np.array(0, np.float32), "six": np.array(6, np.float32)})

    def normal(*shape: int) -> Array:
        return np.asarray(random.standard_normal(shape) * np.sqrt(1.5 / np.prod(shape[1:])), np.float32)

    def layer(
        x: str, shape: tuple[int, int, int], stride: int = 1, groups: int = 1, clip: bool = True
    ) -> str:
        name, (outputs, inputs, window) = f"layer{len(net.nodes)}", shape
        net.weights[f"{name}.weight"] = normal(outputs, inputs, window, window)
        for part, centre in zip(NORM_PARAMETERS, (1, 0, 0, 1), strict=True):
            net.weights[f"{name}.norm.{part}"] = random.uniform(centre - 0.1, centre + 0.1, outputs).astype(
                "f4"
            )
        x = net.conv_norm(x, name, f"{name}.norm", stride, groups)
        return net.op("Clip", x, "zero", "six") if clip else x

    x, channels = layer("input", (32, 3, 3), stride=2), 32
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for outputs, blocks, first_stride in stages:
        for block in range(blocks):
            wide = channels if outputs == 16 else channels * 6
            y = x if wide == channels else layer(x, (wide, channels, 1))
            y = layer(y, (wide, 1, 3), first_stride if block == 0 else 1, groups=wide)
            y = layer(y, (outputs, wide, 1), clip=False)
            x, channels = (net.op("Add", x, y) if block > 0 else y), outputs
    net.weights |= {"fc.weight": normal(1000, 1280), "fc.bias": np.zeros(1000, np.float32)}
    return net.finish(layer(x, (1280, channels, 1)))


def saved(name: str, build: Callable[[], onnx.ModelProto]) -> Path:
    path = FOLDER / f"{name}.onnx"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(build().SerializeToString())
        partial.rename(path)
    return path


def images(batch: int = 1) -> dict[str, Array]:
    return {"input": np.random.default_rng(1).standard_normal((batch, 3, 224, 224), np.float32)}


def tokens(batch: int = 1, length: int = 128) -> dict[str, Array]:
    ids = np.random.default_rng(1).integers(1000, 30000, (batch, length))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


@dataclass(frozen=True)
class Network:
    path: Callable[[], Path]
    inputs: Callable[[], dict[str, Array]]


NETWORKS = {
    "mobilenet_v2": Network(lambda: saved("mobilenet_v2", mobilenet_v2), images),
    "resnet18": Network(lambda: saved("resnet18", lambda: resnet("timm/resnet18.a1_in1k")), images),
    "resnet50": Network(lambda: saved("resnet50", lambda: resnet("timm/resnet50.a1_in1k")), images),
    "minilm": Network(lambda: Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")), tokens),
}


def relative_error(found: Array, expected: Array) -> float:
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))
