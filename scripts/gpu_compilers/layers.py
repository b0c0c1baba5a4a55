"""The layers whose compiled loops scripts/gpu-compilers counts, each as a small model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

IMAGE_SIDE = 56


@dataclass(frozen=True)
class Layer:
    """A convolution of a square image, with its bias and a Relu."""

    kernels: tuple[str, ...]
    """Those that may compute it."""
    inputs: int
    outputs: int
    window: int = 1
    stride: int = 1
    groups: int = 1
    is_quantized: bool = False


PRODUCT = Layer(("gemm", "blocks", "matrix_cores"), 256, 64)
BYTE_PRODUCT = Layer(PRODUCT.kernels, 256, 64, is_quantized=True)
CONVOLUTION = Layer(("conv", "blocks", "matrix_cores"), 128, 128, window=3, stride=2)
DEPTHWISE = Layer(("depthwise",), 144, 144, window=3, groups=144)


def save_model(layer: Layer, path: Path) -> None:
    """Pooling ops surround the layer, so that it reads and writes intermediates, as inside a network.

    They compile quickly, and to none of the kernels that are counted.
    """
    random = np.random.default_rng(0)
    shape = (layer.outputs, layer.inputs // layer.groups, layer.window, layer.window)
    if layer.is_quantized:
        constants = {
            "weights": random.integers(-127, 127, shape, np.int8),
            "scale": np.array(0.01, np.float32),
            "offset": np.array(3, np.int8),
            "zero": np.array(0, np.int8),
        }
        kind, operands = "QLinearConv", ["scale", "offset", "weights", "scale", "zero", "scale", "offset"]
    else:
        constants = {
            "weights": random.standard_normal(shape, np.float32),
            "bias": random.standard_normal(layer.outputs, np.float32),
        }
        kind, operands = "Conv", ["weights", "bias"]
    convolution = helper.make_node(
        kind,
        ["before", *operands],
        ["sums"],
        strides=[layer.stride] * 2,
        pads=[layer.window // 2] * 4,
        group=layer.groups,
    )
    nodes = [
        helper.make_node("MaxPool", ["x"], ["before"], kernel_shape=[2, 2]),
        convolution,
        helper.make_node("Identity" if layer.is_quantized else "Relu", ["sums"], ["after"]),
        helper.make_node("MaxPool", ["after"], ["y"], kernel_shape=[2, 2]),
    ]
    element = TensorProto.INT8 if layer.is_quantized else TensorProto.FLOAT
    graph = helper.make_graph(
        nodes,
        "layer",
        [helper.make_tensor_value_info("x", element, [1, layer.inputs, IMAGE_SIDE + 1, IMAGE_SIDE + 1])],
        [helper.make_tensor_value_info("y", element, None)],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
