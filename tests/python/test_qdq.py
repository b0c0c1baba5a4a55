"""ONNX models in QDQ form, whose matmuls and convolutions run on integers."""

import numpy as np
import pytest

import anygpu
from lite import values
from support import Const, Net, assert_matches_onnx_runtime, assert_same, open_session

F32 = np.float32


def qdq(kind, x_shape, weight_shape, axis, bias=False, **attributes):
    """Its scales are powers of two, so that float arithmetic is exact too and ties are common."""
    net = Net()
    count = 1 if axis is None else weight_shape[axis]
    scales = (2.0 ** -(6 + np.arange(count) % 3)).astype(F32).reshape(() if axis is None else -1)
    x = net.op("DequantizeLinear", values(x_shape, np.uint8), Const(F32(0.25)), Const(np.uint8(121)))
    points = Const(np.full(scales.shape, 3, np.int8))
    operands = [
        x,
        net.op(
            "DequantizeLinear", Const(values(weight_shape, np.int8)), Const(scales), points, axis=axis or 0
        ),
    ]
    if bias:
        operands.append(
            net.op("DequantizeLinear", Const(values((count,), np.int32)), Const(scales / 4), axis=0)
        )
    y = net.op(kind, *operands, name="product", **attributes)
    return net.model(net.op("QuantizeLinear", y, Const(F32(0.5)), Const(np.uint8(101)))), net.feed


@pytest.mark.sweep(opencl=2, vulkan=2)
@pytest.mark.parametrize(
    ("arguments", "attributes"),
    [
        (("Conv", (2, 4, 7, 6), (5, 4, 3, 3), 0, True), {"pads": [1, 1, 1, 1], "strides": [2, 1]}),
        (("Conv", (2, 4, 7, 6), (4, 1, 3, 3), None), {"group": 4}),
        (("ConvTranspose", (2, 4, 7, 6), (4, 5, 3, 3), 1, True), {"strides": [2, 2]}),
        (("MatMul", (2, 5, 9), (9, 7), 1), {}),
        (("Gemm", (9, 5), (7, 9), 0, True), {"transA": 1, "transB": 1, "alpha": 0.5, "beta": 2.0}),
        (("MatMul", (5, 9), (9, 7), 0), {}),
    ],
)
def test_matmuls_and_convolutions_match_onnx_runtime(arguments, attributes, device):
    model, feed = qdq(*arguments, **attributes)
    assert_matches_onnx_runtime(model, feed, device)
    placement = open_session(model, device).placement(feed)
    scales_whole_sums = arguments[:4] != ("MatMul", (5, 9), (9, 7), 0)
    assert (placement[0].device is None) == scales_whole_sums


def product_of_bytes(kind, x, weights, opset=21, **attributes):
    net = Net(opset)
    operands = (net.op("DequantizeLinear", each, Const(F32(1))) for each in (x, weights))
    return net.model(net.op(kind, *operands, **attributes)), net.feed


@pytest.mark.parametrize("shape", [(4, 4, 4), (2, 4, 3), (4,)])
def test_gemm_transposes_the_last_two_axes_of_a_batch(device, shape):
    x, weights = values(shape, np.uint8), values((4, 5), np.int8)
    model, feed = product_of_bytes("Gemm", x, Const(weights), opset=29, transA=1)
    expected = F32(x.swapaxes(-1, -2) if x.ndim > 1 else x) @ F32(weights)
    assert_same(open_session(model, device).run(None, feed), [expected], rtol=0, atol=0)


@pytest.mark.parametrize(
    ("kind", "x_shape", "weight_shape", "attributes"),
    [
        ("Conv", (1, 2, 3), (), {}),
        ("ConvTranspose", (1, 2, 3), (2,), {}),
        ("MatMul", (), (2, 2), {}),
        ("MatMul", (2, 2), (), {}),
        ("Gemm", (), (2, 2), {"transA": 1}),
        ("Gemm", (2, 2, 2), (2, 2), {}),
        ("Gemm", (2, 2), (2, 2, 2), {"transB": 1}),
    ],
)
def test_operands_of_the_wrong_rank_are_refused(kind, x_shape, weight_shape, attributes):
    model, feed = product_of_bytes(
        kind, np.ones(x_shape, np.uint8), np.ones(weight_shape, np.int8), **attributes
    )
    with pytest.raises(anygpu.ModelError, match="axes"):
        open_session(model).run(None, feed)


def test_sums_beyond_the_digits_of_float32_stay_exact(device):
    x = np.concatenate([np.full((1, 2000), 255), np.ones((1, 3)), np.full((1, 2000), 255)], 1).astype(
        np.uint8
    )
    weights = np.concatenate([np.full(2003, 127), np.full(2000, -127)]).astype(np.int8)[:, None]
    model, feed = product_of_bytes("MatMul", x, Const(weights))
    assert_same(open_session(model, device).run(None, feed), [np.array([[381]], F32)], rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_quantising_at_ties_and_past_the_range(dtype, device):
    """As any cast to an integer does, it makes 0 of NaN."""
    x = np.concatenate([np.arange(-700, 700) / 4, [np.nan, np.inf, -np.inf, 3e9, -3e9, 2.0**23 + 1]])
    x = x.astype(F32)[:, None].repeat(19, 1)
    scales, zero_points = (2.0 ** (np.arange(19) % 3 - 1)).astype(F32), values((19,), dtype)
    net = Net()
    model = net.model(net.op("QuantizeLinear", x, Const(scales), Const(zero_points), axis=1))
    expected = np.clip(np.round(x / scales) + zero_points, np.iinfo(dtype).min, np.iinfo(dtype).max)
    assert_same(open_session(model, device).run(None, net.feed), [np.nan_to_num(expected).astype(dtype)])
