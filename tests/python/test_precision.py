"""The precisions f16 and f16-math."""

import json

import numpy as np
import onnx
import pytest

import anygpu
from networks import NETWORKS, relative_error
from spies import acting_as, apart
from support import Const, Net, assert_same, command, floats, ints, onnx_runtime, open_session
from test_known_faults import RECIPES


@pytest.fixture(params=["f16", "f16-math"])
def precision(request):
    return request.param


@pytest.mark.parametrize("name", ["sum_above_65504", "spelled_out_norm_with_an_outlier", "exact_powers"])
def test_sums_and_norms_stay_in_float32(name, device, precision):
    net = Net()
    model = net.model(*RECIPES[name](net))
    assert_same(
        open_session(model, device, precision=precision).run(None, net.feed),
        onnx_runtime(model).run(None, net.feed),
    )


def test_positions_past_2048_stay_exact(device, precision):
    net = Net()
    model = net.model(*RECIPES["transposed_convolution_past_2048"](net))
    found = open_session(model, device, precision=precision).run(None, net.feed)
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


def test_a_large_sum_may_be_an_input_of_a_matmul(device, precision):
    net = Net()
    sums = net.op("ReduceSum", np.full((4, 12544, 8), 6, np.float32), Const(ints(1)), keepdims=0)
    model = net.model(net.op("MatMul", sums, Const(np.eye(8, dtype=np.float32) / 1024)))
    assert_same(
        open_session(model, device, precision=precision).run(None, net.feed),
        [np.full((4, 8), 73.5, np.float32)],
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
@pytest.mark.parametrize(("precision", "tolerance"), [("f16", 1e-2), ("f16-math", 2e-2)])
def test_the_benchmark_models_stay_close(name, device, precision, tolerance, network_path):
    path, feed = network_path(name), NETWORKS[name].inputs()
    if name == "minilm":
        feed["attention_mask"][0, 100:] = 0
    found = anygpu.Session(path, device, False, precision).run(None, feed)[0]
    assert relative_error(found, onnx_runtime(path).run(None, feed)[0]) < tolerance


def product_in_f16_math(api, x, weights):
    net = Net()
    model = net.model(net.op("MatMul", x, Const(weights)))
    return open_session(model, api, precision="f16-math").run(None, net.feed)[0]


def multiply_in_float16(api):
    for dtype in (np.float32, np.float16):
        # Up to 8 rows would go to the matrix-vector kernel, which always multiplies in float32.
        # 2049 is no float16, so the second term is lost, and the third cancels the first.
        x = np.tile(dtype([2048, 1, -2048, 0]), (9, 1))
        assert_same([product_in_f16_math(api, x, np.ones((4, 8), dtype))], [np.zeros((9, 8), dtype)])
    sixes = np.full((8, 8192), 6, np.float32)
    sums = product_in_f16_math(api, np.tile(sixes, (2, 1)), sixes.T.copy())
    assert_same([sums], [np.full((16, 8), 36 * 8192, np.float32)])
    net = Net()
    model = net.model(net.op("Conv", sixes[None], Const(sixes[:, None]), group=8))
    found = open_session(model, api, precision="f16-math").run(None, net.feed)
    assert_same(found, [np.full((1, 8, 1), 36 * 8192, np.float32)])


@pytest.mark.parametrize("api", ["opencl", "vulkan"])
def test_products_are_in_float16_and_long_sums_are_not(api):
    apart(multiply_in_float16, api, ANYGPU_LIMITS="mali-g610")


def test_a_device_without_float16_arithmetic_only_stores_it():
    apart(multiply_in_float32, "vulkan", ANYGPU_LIMITS="minimum")


def multiply_in_float32(api):
    x = np.tile(np.float32([2048, 1, -2048, 0]), (9, 1))
    assert_same([product_in_f16_math(api, x, np.ones((4, 8), np.float32))], [np.ones((9, 8), np.float32)])


@pytest.mark.parametrize(("factor", "culprit"), [(1, None), (600, "second")])
def test_check_names_the_layer_that_overflows(factor, culprit, precision, tmp_path):
    # With the larger factor each product fits float16, and so does each run of them, but not their sum.
    weights = {"first": np.ones((8, 256)) / 8, "second": np.full((256, 8), factor), "third": np.eye(8) / 1024}
    values = ["x", *(f"after_{name}" for name in weights)]
    graph = onnx.helper.make_graph(
        [
            onnx.helper.make_node("MatMul", [x, name], [y], name)
            for x, name, y in zip(values, weights, values[1:], strict=False)
        ],
        "layers",
        [onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [4, 8])],
        [onnx.helper.make_tensor_value_info(values[-1], onnx.TensorProto.FLOAT, [4, 8])],
        [onnx.numpy_helper.from_array(np.float32(array), name) for name, array in weights.items()],
    )
    onnx.save(
        onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)]),
        tmp_path / "model.onnx",
    )
    np.save(tmp_path / "x.npy", np.ones((4, 8), np.float32))
    flags = ["--device", "vulkan", "--precision", precision, "--input", tmp_path / "x.npy", "--json"]
    result = command("check", tmp_path / "model.onnx", *flags)
    node = json.loads(result.stdout)["first_node"]
    assert (result.returncode, node and node["name"]) == (int(culprit is not None), culprit)
