"""Ranking, sampling, signal and indexing ops at sizes that take their parallel forms."""

import math

import numpy as np
import pytest

import anygpu
from support import (
    Const,
    assert_matches_onnx_runtime,
    assert_same,
    floats,
    ints,
    one_op,
    onnx_runtime,
    open_session,
)
from test_ops import case, whole

F32 = np.float32


def boxes(count):
    corners = floats(1, count, 2, low=0, high=60)
    return np.concatenate([corners, corners + floats(1, count, 2, low=3, high=9, seed=1)], 2)


def suppression(count, classes, most, least=-1):
    limits = map(Const, [ints(most), F32([0.3]), F32([least])])
    return case("NonMaxSuppression", boxes(count), floats(1, classes, count), *limits)


def long_recurrence(kind, gates, states, steps, **attributes):
    weights = [Const(floats(*shape) / 2) for shape in [(2, gates * 5, 4), (2, gates * 5, 5), (2, gates * 10)]]
    lengths = np.int32([steps, 70, 1])
    return case(
        kind,
        floats(steps, 3, 4),
        *weights,
        lengths,
        hidden_size=5,
        direction="bidirectional",
        outputs=1 + states,
        **attributes,
    )


IMAGE = floats(2, 6, 9, 11)
REGIONS = np.sort(floats(7, 2, 2, low=-3, high=25), 1).reshape(7, 4)
CASES = [
    suppression(3000, 1, 40),
    suppression(1500, 3, 2000, 0.2),
    suppression(9, 2, 5, 2),
    case("TopK", whole(2, 9000, low=0, high=500, dtype=F32), Const(ints(300)), outputs=2),
    case("TopK", whole(2, 40_007, low=0, high=9000, dtype=F32), Const(ints(50)), outputs=2),
    case("TopK", whole(300_001, low=0, high=9000), Const(ints(200)), largest=0, outputs=2),
    case("TopK", floats(700, 3), Const(ints(700)), axis=0, largest=0, outputs=2),
    case("TopK", whole(5, 77, low=-9, high=9), ints(1), outputs=2),
    case("NonZero", floats(30, 7, 50) > 0.3),
    case("NonZero", np.zeros((3, 4), F32)),
    case("Compress", floats(4, 900, 3), floats(800) > 0, axis=1),
    case("Compress", floats(4, 9), floats(30) > 0),
    case("Unique", whole(3000, low=0, high=900), outputs=4),
    case("Unique", whole(60, 9, low=0, high=99, dtype=F32), sorted=0, outputs=4),
    case("Unique", whole(2, 90, 2, low=0, high=2), axis=1, outputs=4),
    case("CumSum", whole(3, 5000, low=-9, high=9), Const(np.array(1)), exclusive=1, reverse=1),
    case("CumSum", whole(700, 5, low=-9, high=9, dtype=F32), Const(np.array(0))),
    case("CumProd", floats(2, 300, low=0.9, high=1.1), Const(np.array(-1)), opset=26),
    *(
        case(
            "ScatterND",
            whole(90, 7, low=1, high=9),
            whole(400, 1, low=-90, high=90),
            whole(400, 7, low=-1, high=3),
            reduction=how,
        )
        for how in ("none", "add", "mul", "max", "min")
    ),
    case(
        "ScatterElements",
        floats(3, 50),
        whole(3, 300, low=0, high=50),
        floats(3, 300),
        axis=1,
        reduction="add",
    ),
    case("TensorScatter", floats(2, 3, 9, 4), floats(2, 3, 4, 4), ints(7, 1), mode="circular", opset=24),
    case("ReverseSequence", floats(3, 8, 2), ints(8, 1, 4), batch_axis=0, time_axis=1),
    *(
        case(
            "Resize",
            floats(1, 2, 61, 47),
            None,
            None,
            Const(ints(1, 2, 13, 20)),
            mode=mode,
            antialias=1,
            exclude_outside=outside,
        )
        for mode, outside in [("linear", 0), ("linear", 1), ("cubic", 0), ("cubic", 1)]
    ),
    *(
        case(
            "RoiAlign",
            IMAGE,
            REGIONS,
            whole(7, low=0, high=2),
            output_height=3,
            output_width=2,
            spatial_scale=0.5,
            sampling_ratio=ratio,
            mode=mode,
        )
        for ratio, mode in [(0, "avg"), (2, "avg"), (1, "max")]
    ),
    case("MaxRoiPool", IMAGE, np.insert(REGIONS, 0, 1, 1), pooled_shape=[2, 3], spatial_scale=0.4),
    case(
        "DeformConv",
        IMAGE,
        floats(4, 3, 3, 2),
        floats(2, 36, 5, 9) * 3,
        floats(4),
        floats(2, 18, 5, 9),
        group=2,
        offset_group=3,
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 1, 0],
    ),
    *(
        case("GridSample", IMAGE, floats(2, 5, 4, 2) * 1.7, mode=mode, padding_mode=padding)
        for mode in ("linear", "nearest", "cubic")
        for padding in ("zeros", "border", "reflection")
    ),
    case("AffineGrid", floats(2, 3, 4), Const(ints(2, 1, 3, 4, 5)), align_corners=1),
    case(
        "Col2Im", floats(2, 18, 25), Const(ints(9, 6)), Const(ints(3, 2)), strides=[2, 1], pads=[1, 0, 1, 0]
    ),
    case(
        "MaxUnpool",
        floats(1, 1, 2, 2),
        ints(6, 8, 16, 24).reshape(1, 1, 2, 2),
        Const(ints(1, 1, 5, 5)),
        kernel_shape=[2, 2],
        strides=[2, 2],
    ),
    case("Det", floats(5, 6, 6)),
    case("Hardmax", whole(4, 9, 3, low=0, high=3, dtype=F32), axis=1),
    case("MelWeightMatrix", *map(Const, [np.array(20), np.array(400), np.array(16000), F32(20), F32(7600)])),
    long_recurrence("LSTM", 4, 2, 150),
    long_recurrence("GRU", 3, 1, 128, linear_before_reset=1),
    long_recurrence("RNN", 1, 1, 257),
]


@pytest.mark.sweep(opencl=7, vulkan=5)
@pytest.mark.parametrize(("kind", "operands", "attributes"), CASES)
def test_matches_onnx_runtime(kind, operands, attributes, device):
    assert_matches_onnx_runtime(*one_op(kind, operands, **attributes), device)


def run(kind, operands, device, **attributes):
    model, feed = one_op(kind, operands, **attributes)
    return open_session(model, device).run(None, feed)


@pytest.mark.parametrize("largest", [0, 1])
def test_nan_is_the_largest_key_of_a_long_row(largest, device):
    x = np.full(20_005, np.nan if not largest else 1, F32)
    x[[7, 300, 9000, 9001, 20_004]] = np.inf, -3, np.nan, np.inf, 2
    _, found = run("TopK", [x, Const(ints(6))], device, largest=largest, outputs=2)
    assert found.tolist() == ([9000, 7, 9001, 20_004, 0, 1] if largest else [300, 20_004, 7, 9001, 0, 1])


def assert_spectrum(found, expected):
    assert found.shape == (*expected.shape, 2)
    np.testing.assert_allclose(
        found[..., 0] + 1j * found[..., 1], expected, atol=2e-6 * np.abs(expected).max()
    )


@pytest.mark.sweep(opencl=5, vulkan=3)
@pytest.mark.parametrize("length", [1, 7, 64, 400, 1031, 4096, 30030])
def test_fourier_transforms_match_numpy(length, device):
    x = floats(2, length, 2)
    signal = x[..., 0].astype(float) + 1j * x[..., 1]
    assert_spectrum(*run("DFT", [x], device), np.fft.fft(signal))
    assert_spectrum(*run("DFT", [x], device, inverse=1), np.fft.ifft(signal))
    assert_spectrum(*run("DFT", [x[..., :1]], device, onesided=1), np.fft.rfft(signal.real))


@pytest.mark.parametrize("frame", [400, 4096])
def test_long_frames_match_numpy(frame, device):
    x, window = floats(2, 9000, 1), np.hanning(frame).astype(F32)
    frames = np.lib.stride_tricks.sliding_window_view(x[..., 0], frame, 1)[:, ::999]
    found = run("STFT", [x, Const(np.array(999)), Const(window)], device)
    assert_spectrum(*found, np.fft.rfft(frames.astype(float) * window))


def test_multinomial_and_bernoulli_have_their_distributions(device):
    chances = F32([[0.1, 0, 0.6, 0.3], [0.25] * 4])
    with np.errstate(divide="ignore"):
        (picks,) = run("Multinomial", [np.log(chances) + 90], device, sample_size=20000, seed=1.0)
    np.testing.assert_allclose([np.bincount(row) / 20000 for row in picks], chances, atol=0.015)
    assert 1 not in picks[0]
    (coins,) = run("Bernoulli", [np.tile(chances, (20000, 1, 1))], device, seed=1.0)
    np.testing.assert_allclose(coins.mean(0), chances, atol=0.015)


def silu(x):
    return x / (1 + np.exp(-x))


def causal_convolution(x, weights, bias, past):
    whole_input = np.concatenate([past, x], 2)
    windows = np.lib.stride_tricks.sliding_window_view(whole_input, weights.shape[2], 2)
    return [(windows * weights).sum(3) + bias[:, None], whole_input[..., x.shape[2] :]]


def group_norm(x, gains, shifts, skip=0):
    groups = (x + skip).reshape(len(x), -1, 2, x.shape[3] // 2)
    normal = (groups - groups.mean((1, 3), keepdims=True)) / np.sqrt(groups.var((1, 3), keepdims=True) + 1e-5)
    return [silu(normal.reshape(x.shape) * gains + shifts)]


def gelu(x):
    return x / 2 * (1 + np.vectorize(math.erf)(x / np.sqrt(2)))


def tanh_gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


ROWS, OTHERS, NEW = floats(3, 40) * 4, floats(3, 40, seed=1), {"opset": 29}
PIXELS, MICROSOFT = floats(2, 3, 5, 8), {"domain": "com.microsoft"}
NORM = MICROSOFT | {"groups": 2, "activation": 1}
# ONNX Runtime has no CPU kernel for these.
FORMULAS = {
    "Expm1": ([ROWS / 1000], NEW, lambda x: [np.expm1(x)]),
    "Log1p": ([ROWS / 1000], NEW, lambda x: [np.log1p(x)]),
    "SwiGLU": ([ROWS, OTHERS], NEW, lambda a, b: [silu(a) * b]),
    "GeGLU": ([ROWS, OTHERS], NEW | {"approximate": "tanh"}, lambda a, b: [tanh_gelu(a) * b]),
    "LogCumSumExp": ([ROWS * 50], NEW | {"axis": 1}, lambda x: [np.logaddexp.accumulate(x, 1)]),
    "CausalConvWithState": (
        [floats(2, 4, 6), floats(4, 1, 3), floats(4), floats(2, 4, 2)],
        NEW | {"outputs": 2},
        causal_convolution,
    ),
    "GroupNorm": ([PIXELS, floats(8), floats(8, seed=1)], NORM, group_norm),
    "SkipGroupNorm": ([PIXELS, floats(8), floats(8, seed=1), floats(2, 3, 5, 8, seed=1)], NORM, group_norm),
    "BiasAdd": ([ROWS, floats(40), OTHERS], MICROSOFT, lambda *terms: [sum(terms)]),
    "BiasSplitGelu": ([ROWS, floats(40)], MICROSOFT, lambda x, b: [(x + b)[:, :20] * gelu((x + b)[:, 20:])]),
    "GemmFastGelu": ([ROWS, floats(40, 5), floats(5)], MICROSOFT, lambda x, w, b: [tanh_gelu(x @ w + b)]),
    "NhwcConv": ([PIXELS, floats(4, 1, 1, 8)], MICROSOFT, lambda x, w: [x @ w[:, 0, 0].T]),
}


@pytest.mark.sweep(opencl=5, vulkan=5)
@pytest.mark.parametrize("kind", FORMULAS)
def test_matches_its_formula(kind, device):
    operands, attributes, formula = FORMULAS[kind]
    expected = [y.astype(F32) for y in formula(*(x.astype(float) for x in operands))]
    assert_same(run(kind, operands, device, **attributes), expected)


@pytest.mark.parametrize(
    ("kind", "operands", "attributes"),
    [
        case("ScatterND", floats(9, 2), ints(*range(200))[:, None], floats(200, 2)),
        case("RoiAlign", IMAGE, REGIONS, ints(0, 1, 2, 0, 0, 0, 0)),
        case("MaxUnpool", floats(1, 1, 2), ints(0, 9).reshape(1, 1, 2), kernel_shape=[2], strides=[2]),
    ],
)
def test_an_index_out_of_range_is_named(kind, operands, attributes, device):
    with pytest.raises(anygpu.InputError, match="out of range"):
        run(kind, operands, device, **attributes)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int16])
@pytest.mark.parametrize("kind", ["Resize", "GridSample"])
def test_cubic_interpolation_of_integers_saturates_at_an_edge(kind, dtype, device):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    image = np.array([[[[low, low, high, high]]]], dtype)
    grid = np.float32([[[[x / 8, 0] for x in range(-7, 8, 2)]]])
    others, attributes = {
        "Resize": ([None, None, Const(ints(1, 1, 1, 8))], {}),
        "GridSample": ([grid], {"padding_mode": "border"}),
    }[kind]
    model, feed = one_op(kind, [np.float32(image), *others], mode="cubic", **attributes)
    [real] = onnx_runtime(model).run(None, feed)
    assert real.min() < low - 1
    assert real.max() > high + 1
    model, feed = one_op(kind, [image, *others], mode="cubic", **attributes)
    whole = np.round(real) if kind == "Resize" else np.trunc(real)
    assert_same(open_session(model, device).run(None, feed), [np.clip(whole, low, high).astype(dtype)])
