"""What ONNX Runtime's quantisers and its float16 converter write."""

from functools import cache

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnxruntime.quantization import QuantFormat, QuantType

import anygpu
from narrow_networks import (
    NARROW_NETWORKS,
    dynamically_quantized,
    in_float16,
    in_low_bits,
    statically_quantized,
)
from networks import relative_error
from support import Const, Net, floats, ints, needing_hugging_face, onnx_runtime, open_session

F32 = np.float32


def finished(net, result):
    return onnx.shape_inference.infer_shapes(net.model(result)), net.feed


def convolutional():
    net = Net(17)

    def conv(x, outputs, inputs, window, **attributes):
        weights = floats(outputs, inputs, window, window) * F32(2 / window / np.sqrt(inputs))
        return net.op(
            "Conv", x, Const(weights), Const(floats(outputs) / 4), pads=[window // 2] * 4, **attributes
        )

    stem = net.op("Relu", conv(floats(1, 3, 16, 16), 16, 3, 3))
    x = net.op("MaxPool", stem, kernel_shape=[2, 2], strides=[2, 2])
    x = net.op("Add", x, conv(net.op("LeakyRelu", conv(x, 16, 1, 3, group=16)), 16, 16, 1))
    x = net.op("Mul", x, net.op("Sigmoid", net.op("GlobalAveragePool", x)))
    x = net.op("Concat", net.op("Resize", x, None, Const(F32([1, 1, 2, 2]))), stem, axis=1)
    x = net.op("AveragePool", conv(x, 8, 32, 3), kernel_shape=[4, 4], strides=[4, 4])
    return finished(
        net, net.op("Gemm", net.op("Flatten", x), Const(floats(40, 128) / 8), Const(floats(40)), transB=1)
    )


def sequential():
    net = Net(17)
    x = net.op("Gather", Const(floats(50, 64)), ints(4, 49, 0, 17, 4, 23).reshape(6, 1))
    x = net.op("Add", net.op("MatMul", x, Const(floats(64, 64) / 4)), Const(floats(64)))
    x = net.op("LSTM", x, Const(floats(1, 128, 64) / 4), Const(floats(1, 128, 32) / 4), hidden_size=32)
    return finished(net, net.op("MatMul", x, Const(floats(32, 40))))


def statically(form, activations, **options):
    return convolutional, lambda model, feed: statically_quantized(
        model, feed, quant_format=QuantFormat[form], activation_type=QuantType[activations], **options
    )


RECIPES = {
    "QDQ": statically("QDQ", "QInt8"),
    "QDQ/channels": statically("QDQ", "QUInt8", per_channel=True),
    "QDQ/16_bits": statically("QDQ", "QUInt16"),
    "QDQ/microsoft": statically("QDQ", "QUInt8", extra_options={"UseQDQContribOps": True}),
    "QOperator": statically("QOperator", "QUInt8", weight_type=QuantType.QUInt8),
    "QOperator/channels": statically("QOperator", "QInt8", per_channel=True),
    "dynamic": (sequential, lambda model, _: dynamically_quantized(model)),
    "dynamic/channels": (sequential, lambda model, _: dynamically_quantized(model, per_channel=True)),
    "dynamic/conv": (
        convolutional,
        lambda model, _: dynamically_quantized(model, weight_type=QuantType.QUInt8),
    ),
    "4_bits": (sequential, lambda model, _: in_low_bits(model, op_types_to_quantize=("MatMul", "Gather"))),
    "4_bits/QDQ": (
        sequential,
        lambda model, _: in_low_bits(model, is_symmetric=True, quant_format=QuantFormat.QDQ),
    ),
    "float16": (convolutional, lambda model, _: in_float16(model)),
    "float16/sequential": (sequential, lambda model, _: in_float16(model)),
}


@cache
def converted(name):
    """The narrow model, its inputs, and the float model's result."""
    build, convert = RECIPES[name]
    model, feed = build()
    exact = onnx_runtime(model).run(None, feed)[0]
    return convert(model, feed), feed, exact


def assert_as_exact_as(found, peer, exact):
    """One rounding that goes the other way changes all that follows, so the float model is the judge."""
    assert found.dtype == peer.dtype
    assert relative_error(found, exact) < max(1.25 * relative_error(peer, exact), 2e-3)


@pytest.mark.sweep(opencl=7, vulkan=3)
@pytest.mark.parametrize("name", RECIPES)
def test_the_result_is_as_near_to_the_float_model_as_onnx_runtime_s(name, device):
    model, feed, exact = converted(name)
    [found], [peer] = open_session(model, device).run(None, feed), onnx_runtime(model).run(None, feed)
    assert relative_error(peer, exact) < 0.2
    assert_as_exact_as(found, peer, exact)


@pytest.mark.parametrize("name", ["QDQ", "QDQ/channels", "QOperator"])
def test_no_float_tensor_is_stored_between_quantised_layers(name):
    """The stem's, the resize's and the concatenation's results have 4,096 elements or more."""
    model, feed, _ = converted(name)
    launches = anygpu.profile(model.SerializeToString(), feed, "host", runs=1).data["launches"]
    assert max(each["bytes"] for each in launches) < 4 * 4096


def test_a_residual_is_dequantised_where_it_is_added():
    model, feed, _ = converted("QDQ")
    launches = anygpu.profile(model.SerializeToString(), feed, "host", runs=1).data["launches"]
    assert [each["op"] for each in launches if "maxpool2_DequantizeLinear" in each["nodes"]] == ["Conv"]


@cache
def benchmark_model(name):
    """Its path, its inputs, a peer's result and the float model's."""
    network = NARROW_NETWORKS[name]
    with needing_hugging_face():
        path, source = network.path(), network.source.path()
    feed = network.source.inputs()
    # Between float16 ops, ONNX Runtime keeps float32 values where the file says to round them.
    peer = ReferenceEvaluator(str(path)) if name.endswith("float16") else onnx_runtime(path)
    return path, feed, peer.run(None, feed)[0], onnx_runtime(source).run(None, feed)[0]


@pytest.mark.slow
@pytest.mark.parametrize("limits", [None, "minimum"])
@pytest.mark.parametrize("api", ["host", "opencl", "vulkan"])
@pytest.mark.parametrize("name", NARROW_NETWORKS)
def test_the_benchmark_models_run_without_fallback(name, api, limits, monkeypatch):
    if limits:
        monkeypatch.setenv("ANYGPU_LIMITS", limits)
    path, feed, peer, exact = benchmark_model(name)
    assert_as_exact_as(anygpu.Session(path, api, fallback=False).run(None, feed)[0], peer, exact)
