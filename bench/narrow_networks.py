"""The benchmark networks as ONNX Runtime's quantisers and its float16 converter write them."""

import logging
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import onnx.version_converter
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16

from networks import NETWORKS, Array, Classifier, Network, images, saved

logging.disable(logging.WARNING)  # The quantisers report on every node.


def statically_quantized(
    model: onnx.ModelProto, feed: dict[str, Array], **options: object
) -> onnx.ModelProto:
    """Calibrated on the one feed, after the preparation that ONNX Runtime recommends."""
    reader = SimpleNamespace(get_next=partial(next, iter([feed]), None))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(model, path)
        quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
        quantization.quantize_static(path, path, reader, **options)
        return onnx.load(path)


def dynamically_quantized(model: onnx.ModelProto, **options: object) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        quantization.quantize_dynamic(model, path, **options)
        return onnx.load(path)


def in_low_bits(model: onnx.ModelProto, **options: object) -> onnx.ModelProto:
    # The quantiser would raise the version to this one without converting the nodes.
    quantizer = MatMulNBitsQuantizer(
        onnx.version_converter.convert_version(model, 21), block_size=32, **options
    )
    quantizer.process()
    result: onnx.ModelProto = quantizer.model.model
    return result


def in_float16(model: onnx.ModelProto) -> onnx.ModelProto:
    result: onnx.ModelProto = convert_float_to_float16(model, keep_io_types=True)
    return result


def segmenter() -> onnx.ModelProto:
    """A U-Net of separable convolutions with seeded random weights, and pools, resizes and concatenations."""
    random = np.random.default_rng(0)
    net = Classifier({"twice": np.array([1, 1, 2, 2], np.float32)})

    def conv(x: str, outputs: int, inputs: int, window: int, **attributes: int | list[int]) -> str:
        name = f"weights{len(net.nodes)}"
        values = random.standard_normal((outputs, inputs, window, window)) * np.sqrt(2 / inputs) / window
        net.weights[name] = values.astype(np.float32)
        return net.op("Conv", x, name, pads=[window // 2] * 4, **attributes)

    def separable(x: str, outputs: int, inputs: int) -> str:
        return net.op("Relu", conv(conv(x, inputs, 1, 3, group=inputs), outputs, inputs, 1))

    x, channels, skips = net.op("Relu", conv("input", 32, 3, 3, strides=[2, 2])), 32, []
    for _ in range(3):
        skips.append((x, channels))
        x = separable(net.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), 2 * channels, channels)
        channels *= 2
        x = net.op("Add", x, separable(x, channels, channels))
    for skip, width in reversed(skips):
        larger = net.op("Resize", conv(x, width, channels, 1), "", "twice")
        net.nodes[-1].attribute.append(helper.make_attribute("mode", "linear"))
        x, channels = separable(net.op("Concat", larger, skip, axis=1), width, 2 * width), width
    masks = conv(x, 8, channels, 1)
    graph = helper.make_graph(
        net.nodes,
        "segmenter",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, 224, 224])],
        [helper.make_tensor_value_info(masks, TensorProto.FLOAT, [1, 8, 112, 112])],
        [numpy_helper.from_array(array, name) for name, array in net.weights.items()],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


@dataclass(frozen=True)
class NarrowNetwork:
    path: Callable[[], Path]
    source: Network


def derived(
    name: str, source: Network, convert: Callable[[onnx.ModelProto], onnx.ModelProto]
) -> tuple[str, NarrowNetwork]:
    return name, NarrowNetwork(lambda: saved(name, lambda: convert(onnx.load(source.path()))), source)


def eight_bit(form: str) -> Callable[[onnx.ModelProto], onnx.ModelProto]:
    """Unsigned activations and signed weights, with which ONNX Runtime is fastest on x86."""
    return lambda model: statically_quantized(
        model,
        images(),
        quant_format=quantization.QuantFormat[form],
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )


MINILM = NETWORKS["minilm"]
NARROW_NETWORKS = dict(
    [
        derived("resnet18_qdq", NETWORKS["resnet18"], eight_bit("QDQ")),
        derived("mobilenet_v2_qoperator", NETWORKS["mobilenet_v2"], eight_bit("QOperator")),
        derived("segmenter_qdq", Network(lambda: saved("segmenter", segmenter), images), eight_bit("QDQ")),
        (
            "minilm_dynamic",
            NarrowNetwork(
                lambda: Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")), MINILM
            ),
        ),
        derived(
            "minilm_4_bits",
            MINILM,
            lambda model: in_low_bits(model, op_types_to_quantize=("MatMul", "Gather")),
        ),
        derived("minilm_float16", MINILM, in_float16),
    ]
)
