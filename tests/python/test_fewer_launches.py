"""The rewrites that save a GPU launches: their results against ONNX Runtime's, and what is launched."""

from collections import Counter

import numpy as np
import pytest
from onnx import TensorProto

import anygpu
from support import Const, Net, assert_same, floats, ints, onnx_runtime, open_session

HEADS, HEAD, WIDTH = 2, 8, 16


@pytest.fixture(params=["opencl", "vulkan"])
def gpu(request, monkeypatch):
    monkeypatch.setenv("ANYGPU_LIMITS", "mali-g610")
    return request.param


@pytest.fixture
def vulkan_gpu(monkeypatch):
    """For what the passes decide alike on both APIs. This one compiles sooner."""
    monkeypatch.setenv("ANYGPU_LIMITS", "mali-g610")
    return "vulkan"


def assert_right(model, feed, device, **tolerances):
    """Each profile is a new device, whose self-test would take longer than these tests."""
    found = open_session(model, device, self_test=False).run(None, feed)
    assert_same(found, onnx_runtime(model).run(None, feed), **tolerances)


def profile_of(model, feed, device):
    return anygpu.profile(model.SerializeToString(), feed, device, False, runs=1, self_test=False).data


def kernels_of(net, outputs, device, **tolerances):
    """Checks the results, and counts the launches of each kernel."""
    model = net.model(*outputs)
    assert_right(model, net.feed, device, **tolerances)
    return Counter(launch["kernel"] for launch in profile_of(model, net.feed, device)["launches"])


def linear(net, x, seed, columns=WIDTH, dtype=np.float32):
    weights, bias = (floats(*shape, seed=seed).astype(dtype) for shape in [(WIDTH, columns), (columns,)])
    return net.op("Add", net.op("MatMul", x, Const(weights)), Const(bias))


def encoder_layer(net, length):
    """Self-attention as PyTorch exports BERT's."""
    x = net.input(floats(2, length, WIDTH), "x", [2, "length", WIDTH])
    padding = np.where(floats(2, 1, 1, length) < -0.5, np.finfo(np.float32).min, 0).astype(np.float32)
    mask = net.input(padding, "mask", [2, 1, 1, "length"])
    q, k, v = (
        net.op(
            "Transpose", net.op("Reshape", linear(net, x, seed), Const(ints(2, -1, HEADS, HEAD))), perm=perm
        )
        for seed, perm in enumerate([[0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]])
    )
    scores = net.op("Add", net.op("Div", net.op("MatMul", q, k), Const(np.float32(HEAD**0.5))), mask)
    heads = net.op("MatMul", net.op("Softmax", scores), v)
    return net.op("Reshape", net.op("Transpose", heads, perm=[0, 2, 1, 3]), Const(ints(2, -1, WIDTH)))


def test_self_attention_is_one_product_and_one_attention(gpu):
    net = Net()
    assert kernels_of(net, [encoder_layer(net, 44)], gpu) == {"gemm": 1, "attention": 1}


def test_the_host_keeps_its_products_apart_and_attends_in_one_step():
    net = Net()
    kernels = kernels_of(net, [encoder_layer(net, 44)], "host")
    assert (kernels["matmul"], kernels["attention"]) == (3, 1)


def test_grouped_heads_give_zeros_for_a_masked_row(vulkan_gpu):
    net = Net(23)
    mask = floats(5, 12)
    mask[:, 9:] = mask[3] = -np.inf
    q, k, v = floats(1, 4, 5, HEAD), floats(1, 2, 12, HEAD), floats(1, 2, 12, HEAD, seed=1)
    model = net.model(net.op("Attention", q, k, v, mask))
    weights = np.exp(q @ k.repeat(2, 1).swapaxes(2, 3) / HEAD**0.5 + mask)
    expected = weights / np.maximum(weights.sum(-1, keepdims=True), 1e-30) @ v.repeat(2, 1)
    assert_same(
        open_session(model, vulkan_gpu, self_test=False).run(None, net.feed), [expected.astype(np.float32)]
    )
    [launch] = profile_of(model, net.feed, vulkan_gpu)["launches"]
    assert launch["kernel"] == "attention"


def plain_attention(net, head=HEAD, change=lambda scores: scores, axis=-1):
    scores = change(net.op("MatMul", floats(2, 12, head), floats(2, head, 12)))
    weights = net.op("Softmax", scores, axis=axis)
    return net.op("MatMul", weights, floats(2, 12, HEAD, seed=1)), weights


NOT_ONE_LAUNCH = {
    "weights_are_an_output": plain_attention,
    "softmax_over_queries": lambda net: plain_attention(net, axis=1)[:1],
    "long_head": lambda net: plain_attention(net, head=260)[:1],
}


@pytest.mark.parametrize("case", NOT_ONE_LAUNCH)
def test_what_attention_cannot_do_stays_apart(case, vulkan_gpu):
    net = Net()
    kernels = kernels_of(net, NOT_ONE_LAUNCH[case](net), vulkan_gpu)
    assert (kernels["softmax"], kernels["attention"]) == (1, 0)


SCORINGS = {
    "capped": lambda net, x: net.op("Tanh", x),
    "scaled_mask": lambda net, x: net.op("Mul", net.op("Add", x, floats(12)), Const(np.float32(2))),
}


@pytest.mark.parametrize("case", SCORINGS)
def test_attention_takes_on_the_arithmetic_on_its_scores(case, vulkan_gpu):
    net = Net()
    y, _ = plain_attention(net, change=lambda x: SCORINGS[case](net, x))
    # The Map turns the keys, which come transposed.
    assert kernels_of(net, [y], vulkan_gpu) == {"attention": 1, "map": 1}


def test_attention_is_found_after_a_long_history_of_scores(vulkan_gpu):
    net = Net()
    history = floats(2, 12, 12)
    for _ in range(200):
        history = net.op("Tanh", history)
    y, _ = plain_attention(
        net, change=lambda x: net.op("Add", net.op("Mul", x, Const(np.float32(0.5))), history)
    )
    assert kernels_of(net, [y], vulkan_gpu)["attention"] == 1


@pytest.mark.parametrize("masked", [False, True])
def test_four_bindings_leave_no_room_for_a_mask(masked, monkeypatch, capfd):
    """The log of pipelines is quicker than a profile, which would measure this device's ceilings too."""
    monkeypatch.setenv("ANYGPU_LIMITS", "minimum")
    monkeypatch.setenv("ANYGPU_PIPELINE_LOG", "1")
    net = Net()
    y, _ = plain_attention(net, change=lambda x: net.op("Add", x, floats(12)) if masked else x)
    assert_right(net.model(y), net.feed, "vulkan")
    assert ('"attention"' in capfd.readouterr().err) != masked


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float16, 1e-2)])
def test_siblings_of_other_widths_are_one_product(dtype, tolerance, vulkan_gpu):
    net = Net()
    x = net.input(floats(6, WIDTH).astype(dtype))
    wide, narrow = linear(net, x, 0, 24, dtype), linear(net, x, 1, 8, dtype)
    # These read across the ends of rows, and backwards.
    flat = net.op("Reshape", wide, Const(ints(18, 8)))
    backwards = net.op("Slice", narrow, *(Const(ints(each)) for each in [-1, -9, 1, -1]))
    y = net.op("MatMul", flat, net.op("Transpose", backwards))
    kernels = kernels_of(net, [y], vulkan_gpu, atol=tolerance, rtol=tolerance)
    assert (kernels["matvec"], kernels["gemm"]) == (1, 1)


def test_siblings_with_other_epilogues_or_shared_weights_stay_apart(vulkan_gpu):
    net = Net()
    x, other = net.input(floats(6, WIDTH)), net.input(floats(6, WIDTH, seed=1))
    shared = net.operand(Const(floats(WIDTH, WIDTH, seed=5)))
    products = [net.op("MatMul", x, weights) for weights in [shared, Const(floats(WIDTH, WIDTH, seed=6))]]
    products += [linear(net, x, 0), net.op("Relu", linear(net, x, 1)), net.op("MatMul", other, shared)]
    outputs = [net.op("Softmax", each) for each in products]
    assert kernels_of(net, outputs, vulkan_gpu)["matvec"] == 5


def test_a_crowd_of_siblings_is_merged_in_groups(vulkan_gpu):
    net = Net()
    x = net.input(floats(6, WIDTH))
    outputs = [net.op("Softmax", linear(net, x, seed)) for seed in range(130)]
    assert kernels_of(net, outputs, vulkan_gpu)["matvec"] == 3


def test_plans_for_other_shapes_share_the_joined_weights(vulkan_gpu):
    """A sequence op ends a segment, so each height has a plan of its own."""
    net, size = Net(), 1024
    weights = [net.operand(Const(floats(size, size, seed=seed) / 32)) for seed in range(2)]
    outputs = []
    for rows in (1, 4, 12):
        x = net.op("SequenceAt", net.op("SequenceConstruct", floats(rows, size)), Const(ints(0)[0]))
        outputs += [net.op("Softmax", net.op("MatMul", x, each)) for each in weights]
    model = net.model(*outputs)
    assert_right(model, net.feed, vulkan_gpu)
    data = profile_of(model, net.feed, vulkan_gpu)
    assert sum(launch["kernel"] in ("matvec", "gemm") for launch in data["launches"]) == 3
    assert data["devices"][0]["peak_bytes"] < 1.5 * len(weights) * size * size * 4


def convolved(net, image, channels=3):
    return net.op("Conv", image, Const(floats(8, channels, 3, 3)), pads=[1] * 4)


def normalized_image(net):
    pixels = net.op("Cast", (floats(1, 9, 11, 3) * 127 + 128).astype(np.uint8), to=TensorProto.FLOAT)
    x = net.op(
        "Div", net.op("Sub", pixels, Const(np.float32([120, 110, 100]))), Const(np.float32([60, 50, 70]))
    )
    return convolved(net, net.op("Transpose", x, perm=[0, 3, 1, 2]))


def quantized_image(net):
    grid = [Const(np.float32(1 / 64)), Const(np.uint8(100))]
    weights = Const((floats(8, 3, 3, 3) * 20 + 20).astype(np.uint8))
    codes = net.op("QuantizeLinear", floats(1, 3, 9, 11), *grid)
    # The sums themselves, which no rounding can set apart.
    return net.op("ConvInteger", codes, weights, grid[1], pads=[1] * 4)


IMAGES = {
    "planes": lambda net: convolved(net, floats(2, 3, 9, 11)),
    "grey": lambda net: convolved(net, floats(1, 1, 9, 11), channels=1),
    "normalized_pixels": normalized_image,
    "quantized": quantized_image,
}


@pytest.mark.parametrize(
    ("case", "gpu"),
    [("normalized_pixels", "opencl"), *((case, "vulkan") for case in IMAGES)],
    indirect=["gpu"],
)
def test_one_launch_lays_out_an_image(case, gpu):
    net = Net()
    kernels = kernels_of(net, [IMAGES[case](net)], gpu)
    # The result is channels-last, so a Map turns it for the caller.
    assert kernels == {"pad": 1, "conv": 1, "map": 1}


def test_densely_connected_layers_copy_what_came_before_once(vulkan_gpu):
    net = Net()
    layers = 6
    features = [net.op("Conv", floats(1, 8, 5, 7), Const(floats(8, 8, 1, 1)))]
    for layer in range(1, layers + 1):
        joined = net.op("Concat", *features, axis=1)
        features.append(net.op("Conv", joined, Const(floats(8, 8 * layer, 1, 1, seed=layer) / layer)))
    assert kernels_of(net, features[-1:], vulkan_gpu)["map"] <= layers + 1


def test_concatenations_that_only_start_alike_stay_apart():
    net = Net()
    a, b, c = (net.input(floats(2, 3, seed=seed), name) for seed, name in enumerate("abc"))
    joins = [((a, b), 0), ((a, b, c), 1), ((a, c, b), 1), ((a, c), 1), ((a, c), 1), ((a, c, c, a), 1)]
    model = net.model(*(net.op("Concat", *parts, axis=axis) for parts, axis in joins))
    assert_right(model, net.feed, "host")


@pytest.mark.parametrize("batch", [1, 2])
def test_shuffled_channels_stay_last(batch, vulkan_gpu):
    def maps(shuffles):
        net = Net()
        x = net.op("Conv", floats(batch, 8, 5, 7), Const(floats(8, 8, 1, 1)))
        for _ in range(shuffles):
            groups = net.op("Reshape", x, Const(ints(batch, 2, 4, 5, 7)))
            swapped = net.op("Transpose", groups, perm=[0, 2, 1, 3, 4])
            x = net.op("Reshape", swapped, Const(ints(batch, 8, 5, 7)))
            x = net.op("Conv", x, Const(floats(8, 1, 3, 3)), group=8, pads=[1] * 4)
        return kernels_of(net, [x], vulkan_gpu)["map"]

    assert maps(3) - maps(1) == 2
