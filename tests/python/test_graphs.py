"""Small graphs that exercise folding, fusion, segments, fallback and refusals."""

import numpy as np
import pytest
from onnx import TensorProto, helper

import anygpu
from support import (
    Const,
    Net,
    assert_matches_onnx_runtime,
    assert_same,
    floats,
    ints,
    one_op,
    onnx_runtime,
    open_session,
)


def batch_norm(net, x, channels):
    statistics = [floats(channels, seed=seed) for seed in range(3)] + [floats(channels, low=0.5)]
    return net.op("BatchNormalization", x, *map(Const, statistics))


@pytest.mark.parametrize("conv_is_shared", [False, True])
def test_batch_norm_after_a_convolution(conv_is_shared, device):
    net = Net()
    conv = net.op("Conv", floats(2, 4, 5, 5), Const(floats(6, 2, 3, 3)), Const(floats(6, seed=9)), group=2)
    outputs = [batch_norm(net, conv, 6)] + [conv] * conv_is_shared
    assert_matches_onnx_runtime(net.model(*outputs), net.feed, device)


@pytest.mark.parametrize(("axis", "degree"), [(-1, 2), (1, 2), (-1, 4)])
def test_only_a_true_layer_norm_is_taken_for_one(axis, degree, device):
    net = Net(opset=13)
    x = net.input(floats(2, 5, 12))
    centered = net.op("Sub", x, net.op("ReduceMean", x, axes=[axis]))
    moment = net.op("ReduceMean", net.op("Pow", centered, Const(np.float32(degree))), axes=[axis])
    y = net.op("Div", centered, net.op("Sqrt", net.op("Add", moment, Const(np.float32(1e-3)))))
    assert_matches_onnx_runtime(net.model(y, centered), net.feed, device)


def test_channel_shuffle_and_squeeze_and_excite(device):
    net = Net()
    x = net.op("Conv", floats(2, 4, 5, 3), Const(floats(6, 4, 3, 3)), pads=[1] * 4)
    gate = net.op("Sigmoid", net.op("Conv", net.op("GlobalAveragePool", x), Const(floats(6, 6, 1, 1))))
    split = net.op("Reshape", net.op("Mul", x, gate), Const(ints(2, 2, 3, 5, 3)))
    shuffled = net.op("Reshape", net.op("Transpose", split, perm=[0, 2, 1, 3, 4]), Const(ints(2, 6, 5, 3)))
    y = net.op("Conv", shuffled, Const(floats(6, 1, 3, 3)), group=6)
    assert_matches_onnx_runtime(net.model(y), net.feed, device)


def test_outputs_that_are_inputs_constants_or_each_other(device):
    net = Net()
    x = net.input(floats(2, 3))
    y = net.op("Neg", x)
    constant = net.op("Transpose", Const(floats(2, 4)))
    outputs = [net.op("Identity", x), y, net.op("Flatten", y, axis=0), constant, net.op("Shape", y)]
    assert_matches_onnx_runtime(net.model(*outputs), net.feed, device)


def test_a_shape_that_the_device_computes(device):
    net = Net()
    doubled = net.op("Add", *[net.input(floats(3, 4))] * 2)
    shape = net.op("Cast", net.op("Abs", net.input(floats(2), "sizes")), to=TensorProto.INT64)
    model = net.model(net.op("Softmax", net.op("Reshape", doubled, shape)), doubled)
    ours, theirs = open_session(model, device), onnx_runtime(model)
    for sizes in ([2, -6], [4, 3], [2, 6]):
        feed = net.feed | {"sizes": np.array(sizes, np.float32)}
        assert_same(ours.run(None, feed), theirs.run(None, feed))


@pytest.fixture
def too_long_for_lavapipe():
    """The pool's window has more taps than lavapipe will loop over."""
    net = Net()
    pooled = net.op(
        "MaxPool",
        net.op("Softmax", floats(1, 2, 260, 260), name="before"),
        kernel_shape=[259, 259],
        name="wide",
    )
    return net.model(net.op("Softmax", pooled, name="after")), net.feed


@pytest.mark.parametrize(("preference", "second"), [("vulkan", "host"), ("vulkan,opencl", "opencl:0")])
def test_an_unsupported_op_falls_back_with_one_warning(preference, second, too_long_for_lavapipe):
    model, feed = too_long_for_lavapipe
    session = open_session(model, preference, fallback=True)
    with pytest.warns(
        anygpu.FallbackWarning, match=f"'wide' .* falls back to {second}: .*loop iterations"
    ) as warnings:
        results = [session.run(None, feed) for _ in range(2)]
    assert len(warnings) == 1
    assert_same(results[1], onnx_runtime(model).run(None, feed))

    placed = {entry.node: entry for entry in session.placement(feed)}
    assert [placed[node].device for node in ("before", "wide", "after")] == ["vulkan:0", second, "vulkan:0"]
    assert "vulkan:0 cannot run it" in placed["wide"].reason


def test_without_fallback_an_unsupported_op_is_an_error(too_long_for_lavapipe):
    model, feed = too_long_for_lavapipe
    with pytest.raises(anygpu.UnsupportedError, match=r"node 'wide' \(MaxPool\): vulkan:0 cannot run it"):
        open_session(model, "vulkan,host").run(None, feed)


def test_an_absent_device_falls_to_the_next(too_long_for_lavapipe):
    model, _ = too_long_for_lavapipe
    with pytest.warns(anygpu.FallbackWarning, match="running on vulkan:0: .* no device opencl:99"):
        assert open_session(model, "opencl:99,vulkan", fallback=True).device.id == "vulkan:0"
    with pytest.raises(anygpu.DeviceError, match="no device opencl:99"):
        open_session(model, "opencl:99,vulkan")


@pytest.mark.parametrize("name", ["string", "complex64", "complex128"])
def test_an_unsupported_element_type_is_named(name):
    model, _ = one_op("Identity", [floats(1)])
    model.graph.input[0].type.tensor_type.elem_type = getattr(TensorProto, name.upper())
    with pytest.raises(anygpu.UnsupportedError, match=f"input '.*': the element type {name} is unsupported"):
        anygpu.Session(model.SerializeToString(), "host")


def test_an_unknown_op_is_refused_for_itself_and_not_for_its_attributes():
    words = helper.make_tensor("words", TensorProto.STRING, [1], [b"word"])
    model, _ = one_op("LabelEncoder", [floats(1)], domain="ai.onnx.ml", values_tensor=words)
    with pytest.raises(anygpu.UnsupportedError, match="LabelEncoder") as refusal:
        open_session(model)
    assert "string" not in str(refusal.value)


def test_an_op_of_another_domain_is_not_taken_for_a_layer():
    model, _ = one_op("Abs", [floats(1)], domain="armnn")
    with pytest.raises(anygpu.UnsupportedError, match=r"armnn\.Abs"):
        open_session(model)
