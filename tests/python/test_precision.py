"""The precision f16, on float32 models."""

import numpy as np
import pytest

import anygpu
from networks import NETWORKS, relative_error
from spies import acting_as, apart
from support import Const, Net, assert_same, floats, ints, onnx_runtime, open_session
from test_known_faults import RECIPES


@pytest.mark.parametrize("name", ["sum_above_65504", "spelled_out_norm_with_an_outlier", "exact_powers"])
def test_sums_and_norms_stay_in_float32(name, device):
    net = Net()
    model = net.model(*RECIPES[name](net))
    assert_same(
        open_session(model, device, precision="f16").run(None, net.feed),
        onnx_runtime(model).run(None, net.feed),
    )


def test_positions_past_2048_stay_exact(device):
    net, x = Net(), (np.arange(2100, dtype=np.float32) % 17).reshape(1, 1, 1, -1)
    model = net.model(net.op("ConvTranspose", x, Const(np.float32([[[[1, 2, 3, 4]]]])), strides=[1, 2]))
    found = open_session(model, device, precision="f16").run(None, net.feed)
    assert_same(found, onnx_runtime(model).run(None, net.feed), rtol=0, atol=0)


def convolve_with_padding(api):
    net, x = Net(), np.ones((1, 2, 3, 3), np.float32)
    model = net.model(
        net.op("Conv", x, Const(np.ones((3, 2, 3, 3), np.float32)), pads=[1] * 4),
        net.op("ConvTranspose", x, Const(np.ones((2, 3, 3, 3), np.float32)), strides=[2, 2]),
        net.op(
            "Conv",
            np.ones((1, 70, 3, 3), np.float32),
            Const(np.ones((4, 70, 3, 3), np.float32)),
            pads=[1] * 4,
        ),
    )
    found = open_session(model, api, precision="f16").run(None, net.feed)
    assert_same(found, onnx_runtime(model).run(None, net.feed), rtol=0, atol=0)


@pytest.mark.parametrize("api", ["opencl", "vulkan"])
def test_padding_reads_no_unwritten_memory(api):
    apart(convolve_with_padding, api, **acting_as("garbage"))


def test_a_large_sum_may_be_an_input_of_a_matmul(device):
    net = Net()
    sums = net.op("ReduceSum", np.full((4, 12544, 8), 6, np.float32), Const(ints(1)), keepdims=0)
    model = net.model(net.op("MatMul", sums, Const(np.eye(8, dtype=np.float32) / 1024)))
    assert_same(
        open_session(model, device, precision="f16").run(None, net.feed), [np.full((4, 8), 73.5, np.float32)]
    )


@pytest.mark.parametrize("device", ["opencl", "vulkan"], indirect=True)
def test_matmul_inputs_are_rounded_to_f16_and_take_half_the_memory(device):
    net, x, first, second = Net(), floats(8, 256), floats(256, 512), floats(512, 256, seed=1)
    model = net.model(net.op("MatMul", net.op("Relu", net.op("MatMul", x, Const(first))), Const(second)))

    def half(array):
        return array.astype(np.float16).astype(np.float64)

    [found] = open_session(model, device, precision="f16").run(None, net.feed)
    assert relative_error(found, half(np.maximum(x @ half(first), 0)) @ half(second)) < 5e-5
    assert relative_error(found, np.maximum(x @ first, 0) @ second) > 1e-4
    peaks = [
        anygpu.profile(model.SerializeToString(), net.feed, device, False, precision, runs=1).data["devices"][
            0
        ]["peak_bytes"]
        for precision in ("f16", "f32")
    ]
    assert peaks[0] < 0.55 * peaks[1]


@pytest.mark.sweep(opencl=3, vulkan=4)
@pytest.mark.parametrize("device", ["opencl", "vulkan"], indirect=True)
@pytest.mark.parametrize("name", ["mobilenet_v2", "resnet50", "minilm"])
def test_the_benchmark_models_stay_close(name, device, network_path):
    path, feed = network_path(name), NETWORKS[name].inputs()
    if name == "minilm":
        feed["attention_mask"][0, 100:] = 0
    found = anygpu.Session(path, device, False, "f16").run(None, feed)[0]
    assert relative_error(found, onnx_runtime(path).run(None, feed)[0]) < 1e-2
