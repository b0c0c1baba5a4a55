"""The ops of com.microsoft that ONNX Runtime's quantisers and optimiser write, each against ONNX Runtime."""

import numpy as np
import pytest

import anygpu
from lite import values
from support import Const, Net, assert_same, floats, ints, one_op, onnx_runtime, open_session

F32, U8, I8 = np.float32, np.uint8, np.int8


def parameters(scale, zero_point, dtype=U8):
    return Const(F32(scale)), Const(dtype(zero_point))


def stored(shape, scale, zero_point, dtype=U8):
    return values(shape, dtype, seed=abs(zero_point)), *parameters(scale, zero_point, dtype)


def columns(depth, count, dtype=I8):
    """Weights with a scale and a zero point for each column."""
    return (
        Const(values((depth, count), dtype)),
        Const(floats(count, low=0.002, high=0.01)),
        Const(values((count,), dtype, low=0, high=9)),
    )


def interleaved(a, b):
    return [a[0], b[0], a[1], b[1], a[2], b[2]]


IMAGE, RESULT = stored((2, 6, 7, 5), 0.031, 120), parameters(0.047, 131)
SIGNED_IMAGE, SIGNED_RESULT = stored((2, 6, 7, 5), 0.031, -9, I8), parameters(0.047, 4, I8)
WINDOW = {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1], "strides": [2, 1]}
ROWS, BIAS = floats(2, 5, 24), Const(floats(24, seed=1))
PROJECTION, HEADS = (ROWS, Const(floats(24, 72)), Const(floats(72))), {"num_heads": 3}
IDS = values((2, 5), np.int32, 0, 8)

CASES = {
    "QLinearAdd": ([*IMAGE, *stored((6, 1, 5), 0.023, 7), *RESULT], {}),
    "QLinearAdd/signed": ([*SIGNED_IMAGE, *stored((2, 6, 7, 5), 0.023, 7, I8), *SIGNED_RESULT], {}),
    "QLinearMul": ([*IMAGE, *stored((5,), 0.011, 140), *RESULT], {}),
    "QLinearSigmoid": ([*IMAGE, *parameters(1 / 256, 0)], {}),
    "QLinearLeakyRelu": ([*SIGNED_IMAGE, *SIGNED_RESULT], {"alpha": 0.3}),
    "QLinearSoftmax": ([*IMAGE, *parameters(1 / 256, 0)], {"axis": 1, "opset": 13}),
    "QLinearSoftmax/flattened": ([*IMAGE, *parameters(1 / 256, 0)], {"axis": 2, "opset": 11}),
    "QLinearAveragePool": ([*IMAGE, *RESULT], WINDOW),
    "QLinearAveragePool/padding": ([*IMAGE, *RESULT], WINDOW | {"count_include_pad": 1, "channels_last": 1}),
    "QLinearGlobalAveragePool": ([*IMAGE, *parameters(0.007, 131)], {}),
    "QLinearGlobalAveragePool/last": ([*SIGNED_IMAGE, *parameters(0.007, 3, I8)], {"channels_last": 1}),
    "QLinearConcat": ([*RESULT, *IMAGE, *stored((2, 3, 7, 5), 0.047, 131)], {"axis": 1}),
    "QLinearWhere": ([values((7, 1), bool), *IMAGE, *stored((5,), 0.02, 3), *RESULT], {}),
    "QGemm": (
        [*stored((5, 19), 0.03, 120), *columns(19, 7), Const(values((7,), np.int32)), *RESULT],
        {"alpha": 0.5},
    ),
    "QGemm/float": ([*stored((19, 5), 0.03, 120), *stored((7, 19), 0.01, 3)], {"transA": 1, "transB": 1}),
    "MatMulIntegerToFloat": ([*interleaved(stored((2, 5, 19), 0.03, 120), columns(19, 24)), BIAS], {}),
    "DynamicQuantizeMatMul": ([ROWS, *columns(24, 24, U8), BIAS], {}),
    "Gelu": ([ROWS], {}),
    "BiasGelu": ([ROWS, BIAS], {}),
    "FastGelu": ([ROWS, BIAS], {}),
    "FusedMatMul": ([floats(2, 24, 5), floats(7, 24)], {"alpha": 0.25, "transA": 1, "transB": 1}),
    "FusedMatMul/batch": ([floats(5, 2, 24), floats(2, 24, 3)], {"transBatchA": 1}),
    "SkipLayerNormalization": ([ROWS, floats(2, 5, 24, seed=1), Const(floats(24)), BIAS, BIAS], {}),
    "QuickGelu": ([ROWS], {"alpha": 1.3}),
    "FusedGemm": (
        [floats(5, 24), floats(24, 24), BIAS],
        {"activation": "LeakyRelu", "activation_alpha": 0.2},
    ),
    "FusedConv": (
        [floats(1, 3, 5, 6), Const(floats(24, 3, 2, 2)), BIAS, floats(1, 24, 4, 5)],
        {"activation": "Clip", "activation_params": [-0.5, 0.9]},
    ),
    "EmbedLayerNormalization": (
        [IDS, IDS % 2, *(Const(floats(rows, 24)) for rows in (9, 7, 2)), BIAS, BIAS],
        {"outputs": 2},
    ),
    "Attention": ([*PROJECTION], HEADS),
    "Attention/lengths": ([*PROJECTION, np.int32([5, 2])], HEADS),
    "Attention/padding": ([*PROJECTION, np.int32([5, 4, 2, 0])], HEADS),
    "Attention/mask": ([*PROJECTION, np.int32(IDS > 2), None, floats(1, 3, 5, 5)], HEADS | {"scale": 0.2}),
    "Attention/sizes": ([*PROJECTION], HEADS | {"qkv_hidden_sizes": [18, 18, 36], "unidirectional": 1}),
    "QAttention": (
        [
            values((2, 5, 24), U8),
            Const(values((24, 72), U8)),
            PROJECTION[2],
            F32(0.01),
            F32(0.004),
            None,
            U8(120),
            U8(130),
        ],
        HEADS,
    ),
}


def microsoft_op(kind, operands, **attributes):
    net = Net()
    net.op(kind, *operands, domain="com.microsoft", **attributes)
    return net.model(net.nodes[0].output[0]), net.feed


def exact_oracle(kind, operands, **attributes):
    """Without VNNI, ONNX Runtime's products of uint8 by int8 saturate, so it gets the weights as uint8."""

    def unsigned(operand):
        is_signed = isinstance(operand, Const) and operand.array.dtype == I8
        return Const((operand.array.astype(int) + 128).astype(U8)) if is_signed else operand

    if kind in ("QGemm", "MatMulIntegerToFloat", "DynamicQuantizeLSTM"):
        operands = list(map(unsigned, operands))
    return onnx_runtime(microsoft_op(kind, operands, **attributes)[0])


@pytest.mark.sweep(opencl=5, vulkan=2)
@pytest.mark.parametrize("name", CASES)
def test_one_op_matches_onnx_runtime(name, device):
    kind, (operands, attributes) = name.split("/")[0], CASES[name]
    model, feed = microsoft_op(kind, operands, **attributes)
    [found] = open_session(model, device).run(None, feed)
    [expected] = exact_oracle(kind, operands, **attributes).run(None, feed)
    if expected.dtype == F32:
        assert_same([found], [expected])
        return
    # ONNX Runtime merges the scales before it multiplies, so a value beside a tie may round the other way.
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    steps = np.abs(found.astype(int) - expected)
    assert steps.max() <= 1 and steps.mean() < 0.01
    assert len(np.unique(expected)) > 5


def test_a_quantized_mean_follows_its_definition(device):
    """ONNX Runtime defines this op, but has no kernel for it."""
    model, feed = microsoft_op(
        "QLinearReduceMean", [*IMAGE, *parameters(0.007, 131)], axes=[1, 3], keepdims=0
    )
    mean = ((IMAGE[0] - 120.0) * 0.031).mean((1, 3))
    assert_same(open_session(model, device).run(None, feed), [np.round(mean / 0.007 + 131).astype(U8)])


@pytest.mark.sweep(opencl=2)
@pytest.mark.parametrize(("scales_shape", "zero"), [((2,), 3), ((2, 24), 0)], ids=["tensor", "channels"])
def test_a_quantized_lstm_is_the_lstm_of_its_real_weights(scales_shape, zero, device):
    x, bias, attributes = (
        floats(4, 3, 10),
        Const(floats(2, 48)),
        {"hidden_size": 6, "direction": "bidirectional"},
    )
    codes = [values((2, depth, 24), I8) for depth in (10, 6)]
    scale, zero_point = floats(*scales_shape, low=0.002, high=0.005), np.full(scales_shape, zero, I8)
    operands = [x, *map(Const, codes), bias, None, None, None, None, *[Const(scale), Const(zero_point)] * 2]
    model, feed = microsoft_op("DynamicQuantizeLSTM", operands, **attributes)
    found = open_session(model, device).run(None, feed)

    net = Net()
    weights = [Const(((each - F32(zero)) * scale.reshape(2, 1, -1)).transpose(0, 2, 1)) for each in codes]
    assert_same(
        found, onnx_runtime(net.model(net.op("LSTM", x, *weights, bias, **attributes))).run(None, feed)
    )
    # ONNX Runtime also rounds the inputs and states to 8 bits.
    assert_same(found, exact_oracle("DynamicQuantizeLSTM", operands, **attributes).run(None, feed), atol=0.01)


def test_an_unknown_attribute_is_refused_as_in_the_default_domain():
    model, _ = microsoft_op("Gelu", [ints(1)], approximate="tanh")
    with pytest.raises(anygpu.UnsupportedError, match="approximate"):
        open_session(model)


@pytest.mark.parametrize(("activation", "parameter"), [("HardSigmoid", "beta"), ("Selu", "gamma")])
def test_fused_gemm_gives_a_lone_parameter_to_its_namesake(device, activation, parameter):
    operands = [floats(5, 3), floats(3, 4)]
    attributes = {"activation": activation, f"activation_{parameter}": 0.9}
    model, feed = one_op("FusedGemm", operands, domain="com.microsoft", **attributes)
    apart = Net()
    unfused = apart.model(apart.op(activation, apart.op("Gemm", *operands), **{parameter: 0.9}))
    assert_same(open_session(model, device).run(None, feed), onnx_runtime(unfused).run(None, apart.feed))


def test_fused_gemm_clips_between_alpha_and_beta(device):
    a, b = floats(5, 3), floats(3, 4)
    bounds = {"activation_alpha": -0.1, "activation_beta": 0.2}
    model, feed = one_op("FusedGemm", [a, b], domain="com.microsoft", activation="Clip", **bounds)
    assert_same(open_session(model, device).run(None, feed), [np.clip(a @ b, -0.1, 0.2)])
