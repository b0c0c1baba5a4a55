"""Single ops with awkward shapes and attributes, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto

from support import Const, Net, assert_matches_onnx_runtime, floats, ints, one_op, onnx_runtime, open_session


def case(kind, *operands, **attributes):
    return pytest.param(kind, operands, attributes, id=kind)


BYTES = np.array([-128, -1, 0, 100, 127], np.int8)


def whole(*shape, low, high, dtype=np.int64):
    return np.floor(floats(*shape, low=low, high=high)).astype(dtype)


def recurrent(kind, gates, states, **attributes):
    operands = [floats(5, 3, 4), floats(2, gates * 6, 4), floats(2, gates * 6, 6), floats(2, gates * 12)]
    operands += [np.array([5, 2, 1], np.int32), *(floats(2, 3, 6, seed=i) for i in range(states))]
    operands += [floats(2, 18)] * (kind == "LSTM")
    return case(kind, *operands, hidden_size=6, direction="bidirectional", outputs=1 + states, **attributes)


def resize(shape, scales=None, sizes=None, **attributes):
    scales = scales and Const(np.array(scales, np.float32))
    return case("Resize", floats(*shape), None, scales, sizes and Const(ints(*sizes)), **attributes)


SCALE, ZERO = np.float32(0.05), np.uint8(120)
BOXES = np.concatenate([floats(2, 150, 2, low=0, high=9), floats(2, 150, 2, low=1, high=4)], axis=2)

CASES = [
    case(
        "ConvTranspose",
        floats(2, 4, 3, 4),
        Const(floats(4, 3, 3, 2)),
        floats(6),
        group=2,
        strides=[2, 3],
        dilations=[2, 1],
        pads=[1, 0, 2, 1],
        output_padding=[1, 2],
    ),
    case("ConvTranspose", floats(1, 3, 7), floats(3, 1, 4), group=3, strides=[2], auto_pad="SAME_LOWER"),
    case("ConvTranspose", floats(1, 2, 2, 3, 2), floats(2, 3, 1, 2, 3), strides=[3, 1, 2]),
    case(
        "MaxPool",
        floats(2, 3, 5, 4, 6),
        kernel_shape=[2, 3, 2],
        pads=[1, 1, 0, 0, 1, 1],
        storage_order=1,
        outputs=2,
    ),
    case(
        "MaxPool", whole(2, 3, 9, low=-9, high=9, dtype=np.int8), kernel_shape=[3], dilations=[2], outputs=2
    ),
    case("LRN", floats(2, 7, 3, 3), size=5, alpha=0.5),
    case("GroupNormalization", floats(2, 6, 5), floats(6), floats(6, seed=1), num_groups=3),
    recurrent("LSTM", 4, 2),
    recurrent(
        "LSTM",
        4,
        2,
        clip=0.5,
        activations=["HardSigmoid", "Softsign", "Relu"] * 2,
        activation_alpha=[0.3, 0.4],
        activation_beta=[0.5, 0.6],
    ),
    recurrent("GRU", 3, 1),
    recurrent("GRU", 3, 1, linear_before_reset=1),
    recurrent("RNN", 1, 1),
    case("Einsum", floats(2, 3, 4), floats(4, 5), floats(5, 2), equation="abc,cd,da->db"),
    case("Einsum", floats(2, 1, 3, 3), floats(1, 4, 3, 5), equation="...ii,...ij"),
    case("Einsum", floats(3), floats(4), equation="j,i"),
    resize((1, 3, 5, 7), [1, 1, 2.4, 0.6], mode="linear"),
    resize((1, 2, 20, 9), sizes=[1, 2, 3, 14], mode="cubic", antialias=1, exclude_outside=1),
    resize(
        (1, 2, 4, 5), sizes=[1, 2, 1, 9], mode="cubic", coordinate_transformation_mode="pytorch_half_pixel"
    ),
    resize(
        (1, 2, 3, 6), sizes=[1, 2, 7, 4], coordinate_transformation_mode="asymmetric", nearest_mode="floor"
    ),
    case("Resize", floats(1, 1, 4, 7), Const(np.array([1, 1, 1.5, 0.6], np.float32)), opset=10),
    *(
        case(
            "GridSample",
            floats(2, 3, 4, 5),
            floats(2, 3, 6, 2, low=-2, high=2),
            mode=mode,
            padding_mode=padding,
            align_corners=corners,
        )
        for mode, padding, corners in [
            ("linear", "reflection", 0),
            ("cubic", "zeros", 1),
            ("cubic", "reflection", 0),
            ("nearest", "border", 1),
        ]
    ),
    case("STFT", floats(2, 50, 1), Const(np.int64(7)), floats(12), Const(np.int64(12))),
    case("CumSum", floats(3, 1301, 2, low=0), Const(np.int64(1)), exclusive=1, reverse=1, opset=14),
    case("NonZero", floats(7, 9, 31) > 0.6),
    case("NonZero", np.zeros((2, 3), np.float32)),
    case("TopK", whole(3, 1000, 2, low=0, high=50), Const(ints(70)), axis=1, outputs=2),
    case("TopK", floats(2, 37), Const(ints(1)), largest=0, outputs=2),
    case("ArgMin", whole(3, 9000, low=0, high=9, dtype=np.int32), axis=1, select_last_index=1),
    case(
        "NonMaxSuppression",
        BOXES,
        floats(2, 3, 150),
        ints(40),
        np.float32([0.2]),
        np.float32([-0.5]),
        center_point_box=1,
    ),
    case("NonMaxSuppression", BOXES, floats(2, 1, 150), ints(2**63 - 1), np.float32([0.4]), np.float32([9])),
    case(
        "ScatterElements",
        floats(4, 5, 3),
        whole(3, 9, 2, low=-5, high=5),
        floats(3, 9, 2, seed=1),
        axis=1,
        reduction="add",
    ),
    case("ScatterND", floats(3, 4, 5), whole(2, 9, 2, low=-3, high=3), floats(2, 9, 5), reduction="max"),
    case("GatherND", floats(2, 3, 4, 5), whole(2, 6, 2, low=-3, high=3), batch_dims=1),
    case("GatherElements", floats(4, 5, 3), whole(3, 9, 2, low=-5, high=5), axis=1),
    case(
        "QLinearMatMul",
        whole(2, 5, 70, low=-128, high=128, dtype=np.int8),
        SCALE,
        np.int8(3),
        whole(70, 4, low=-128, high=128, dtype=np.int8),
        SCALE,
        np.int8(-9),
        np.float32(0.7),
        np.int8(-8),
    ),
    case(
        "QLinearConv",
        whole(1, 4, 5, 5, low=0, high=256, dtype=np.uint8),
        SCALE,
        ZERO,
        whole(4, 1, 3, 3, low=0, high=256, dtype=np.uint8),
        floats(4, low=0.01, high=0.02),
        np.full(4, ZERO),
        SCALE * 4,
        ZERO,
        np.int32([900, -9, 0, 4]),
        group=4,
        pads=[1] * 4,
    ),
    case(
        "Attention",
        floats(2, 4, 3, 8),
        floats(2, 2, 3, 8),
        floats(2, 2, 3, 6),
        is_causal=1,
        softcap=0.5,
        opset=23,
    ),
    case("Mod", ints(-7, 7, 1 << 60), ints(3, -3, 1000003)),
    case("Mod", floats(9, low=-1e9, high=1e9), floats(9), fmod=1),
    case("Sigmoid", floats(9).astype(np.float64)),
    case("Softmax", floats(3, 9).astype(np.float64)),
    case("Cast", np.float32([65519, 65520, 2049, 6e-8, -0.1]), to=TensorProto.FLOAT16),
    case("Max", np.uint64([2**64 - 1, 3]), np.uint64([2**63, 4])),
    case(
        "Conv", floats(2, 6, 9), Const(floats(4, 3, 3)), Const(floats(4)), group=2, dilations=[2], pads=[3, 0]
    ),
    case("Conv", floats(1, 3, 7, 8), Const(floats(6, 1, 3, 2)), group=3, strides=[2, 1]),
    case("Conv", floats(1, 2, 4, 5, 6), floats(3, 2, 2, 3, 1), pads=[1, 0, 0, 0, 2, 1]),
    case("Conv", floats(2, 8, 5, 5), Const(floats(5, 8, 1, 1)), strides=[2, 2]),
    case("Conv", floats(1, 4, 2, 2), Const(floats(4, 4, 1, 1)), strides=[2, 2], pads=[1, 1, 0, 0]),
    case("Conv", floats(1, 4, 3, 3), Const(floats(4, 4, 1, 1)), pads=[1, 1, 1, 1]),
    case("Conv", floats(1, 5, 12, 12), Const(floats(5, 1, 9, 9)), group=5, pads=[4] * 4),
    case("MaxPool", floats(1, 3, 8, 7), kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1, pads=[1, 0, 1, 1]),
    case("AveragePool", floats(2, 3, 7, 7), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
    case("GlobalAveragePool", floats(2, 5, 3, 4, 2)),
    case("GlobalLpPool", floats(2, 5, 3, 4), p=3),
    case("MatMul", floats(5), floats(2, 5, 3)),
    case("MatMul", floats(2, 1, 3, 5), floats(4, 5, 6)),
    case("MatMul", floats(3, 5), Const(floats(5))),
    case("MatMul", floats(0, 5), Const(floats(5, 2))),
    case("Gemm", floats(5, 3), Const(floats(7, 5)), floats(3, 1), transA=1, transB=1, alpha=0.5, beta=-2.0),
    case("Softmax", floats(2, 3, 5), axis=1),
    case("Softmax", floats(2, 3, 5), axis=1, opset=11),
    case("LayerNormalization", floats(2, 3, 5), floats(3, 5), floats(3, 5), axis=1, outputs=3),
    case("InstanceNormalization", floats(2, 3, 4, 5), floats(3), floats(3)),
    case(
        "BatchNormalization",
        floats(2, 3, 5),
        floats(3),
        floats(3, seed=1),
        floats(3, seed=2),
        floats(3, low=0.1),
    ),
    case("ReduceSum", floats(2, 3, 4, 5), Const(ints(0, 2)), keepdims=0),
    case("ReduceMean", floats(2, 3, 4), axes=[-1], opset=13),
    case("ReduceMax", ints(1 << 40, -5, 7)),
    case("ReduceLogSumExp", floats(3, 4, low=90, high=100), Const(ints(1))),
    case("Gather", floats(3, 4, 5), ints(3, -1, 0, 0).reshape(2, 2), axis=1),
    case("Gather", floats(3, 4, 5), Const(np.int64(-2)), axis=2),
    case("Concat", floats(2, 3), floats(2, 0), Const(floats(2, 2)), axis=-1),
    case(
        "Slice", floats(5, 6), Const(ints(-1, 1)), Const(ints(-(2**63), 2**63 - 1)), None, Const(ints(-2, 3))
    ),
    case("Slice", floats(5, 6), ints(1), ints(4), ints(1)),
    case("Slice", floats(5, 6), starts=[1], ends=[-1], opset=9),
    case("Split", floats(7, 2), num_outputs=3, outputs=3),
    case("Reshape", floats(2, 3, 4), ints(0, -1)),
    case("Pad", floats(3, 4), Const(ints(1, -1, 2, 3)), Const(np.float32(7))),
    case("Pad", floats(3, 4), Const(ints(2, 1, 1, 3)), mode="reflect"),
    case("Tile", floats(2, 3), Const(ints(2, 3))),
    case("Add", BYTES, BYTES[::-1] // 2 + BYTES // 2),
    case("Cast", floats(9, low=0, high=255), to=TensorProto.UINT8),
    case("Cast", BYTES, to=TensorProto.BOOL),
    case("Div", ints(7, -7, 1 << 50), ints(2, 2, -3)),
    case("Pow", floats(7, low=-3, high=3), Const(np.float32(5))),
    case("Where", floats(3, 1) > 0, floats(4), Const(np.float32(-np.inf))),
    case("Clip", floats(9), None, Const(np.float32(0.25))),
    case("Clip", floats(9), min=-0.5, max=0.5, opset=10),
    case("PRelu", floats(2, 3, 4), Const(floats(3, 1))),
    *(
        case(kind, floats(37, low=-8, high=8))
        for kind in "Relu LeakyRelu Elu Sigmoid Tanh HardSigmoid HardSwish Softplus Mish Gelu Sign".split()  # noqa: SIM905
    ),
]


@pytest.mark.sweep(opencl=4, vulkan=4)
@pytest.mark.parametrize(("kind", "operands", "attributes"), CASES)
def test_matches_onnx_runtime(kind, operands, attributes, device):
    assert_matches_onnx_runtime(*one_op(kind, operands, **attributes), device)


def test_group_norm_of_no_channels_is_empty():
    model, feed = one_op("GroupNormalization", [floats(3, 0, 2), floats(0), floats(0)], num_groups=2)
    assert open_session(model).run(None, feed)[0].shape == (3, 0, 2)


@pytest.mark.parametrize(
    ("x", "weights", "attributes"),
    [
        ((1, 64, 150, 121), (48, 64, 3, 3), {"pads": [1, 1, 1, 1]}),
        ((9, 40, 27, 30), (72, 40, 3, 3), {"pads": [0, 2, 1, 0]}),
        ((1, 256, 7, 7), (260, 256, 3, 3), {"pads": [1, 1, 1, 1]}),
        ((2, 3, 19, 23), (8, 3, 7, 5), {"pads": [3, 2, 3, 1], "strides": [2, 3]}),
        ((2, 1, 41), (8, 1, 9), {"strides": [4]}),
    ],
    ids=["strips", "batches", "deep", "three_channels", "one_channel"],
)
def test_convolutions_that_take_a_faster_algorithm(x, weights, attributes, device):
    net = Net()
    y = net.op(
        "Conv", floats(*x), Const(floats(*weights) / np.float32(np.prod(weights[1:]) ** 0.5)), **attributes
    )
    (shape,) = (each.shape for each in onnx_runtime(net.model(y)).run(None, net.feed))
    assert_matches_onnx_runtime(net.model(net.op("Add", y, floats(*shape))), net.feed, device)
