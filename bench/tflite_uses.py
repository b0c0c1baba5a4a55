"""A use of each TFLite builtin at a size that models have, in float32 and in int8 where models use that."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import float32, int8, int32, int64

from lite import T, coded, const, one_builtin, plain, result, values
from lite_cases import fraction, lstm_operands, weighted

Use = tuple[str, Any]
IMAGE, SMALL = (1, 112, 112, 64), (1, 56, 56, 64)
Y = plain(float32)


def use(name: str, *arguments: object, **fields: object) -> Use:
    graph = one_builtin(name, *arguments, **fields)
    return f"{name}/{next(iter(graph.feed.values())).dtype}", graph


def uses_in(dtype: type) -> Iterator[Use]:
    x, y, small, one = coded(IMAGE, dtype), result(dtype), coded(SMALL, dtype), {"strideW": 1, "strideH": 1}
    positive = coded(values(IMAGE, dtype, low=1), dtype)
    yield from (use(name.upper(), [x, x], y, name) for name in ("Add", "Sub", "Mul"))
    yield from (use(name, [x, x], y) for name in ("SQUARED_DIFFERENCE", "MAXIMUM", "MINIMUM"))
    yield from (
        use(name, [x, x], plain(bool))
        for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
    )
    yield from (
        use(name, [x], y)
        for name in ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH", "ELU", "ABS", "EXP")
    )
    yield from (use(name, [positive], y) for name in ("SQRT", "RSQRT", "LOG"))
    yield use("PRELU", [x, const(coded((1, 1, 64), dtype))], y)
    yield use("LEAKY_RELU", [x], y, "LeakyRelu", alpha=0.2)
    yield use("GELU", [x], y, "Gelu")
    yield use("LOGISTIC", [x], fraction(dtype))
    yield use("TANH", [x], fraction(dtype, signed=True))
    yield use("SOFTMAX", [coded((384, 1000), dtype)], fraction(dtype), "Softmax", beta=1.0)
    yield use("L2_NORMALIZATION", [x], fraction(dtype, signed=True), "L2Norm")
    yield use("QUANTIZE", [x], result(int8, 3))
    yield use("CONV_2D", *weighted(dtype, SMALL, (64, 3, 3, 64), 0), "Conv2D", **one)
    yield use(
        "DEPTHWISE_CONV_2D",
        *weighted(dtype, IMAGE, (1, 3, 3, 64), 3),
        "DepthwiseConv2D",
        depthMultiplier=1,
        **one,
    )
    yield use("FULLY_CONNECTED", *weighted(dtype, (384, 768), (768, 768), 0), "FullyConnected")
    (image, filters, bias), output = weighted(dtype, SMALL, (32, 4, 4, 64), 0)
    yield use(
        "TRANSPOSE_CONV",
        [const([1, 112, 112, 32]), filters, image, bias],
        output,
        "TransposeConv",
        strideW=2,
        strideH=2,
    )
    yield use(
        "BATCH_MATMUL",
        [coded((12, 384, 64), dtype), coded((12, 64, 384), dtype)],
        result(dtype, 30),
        "BatchMatMul",
    )
    for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
        yield use(name, [x], y, "Pool2D", filterWidth=3, filterHeight=3, strideW=2, strideH=2)
    yield use("RESIZE_BILINEAR", [small, const([112, 112])], y, "ResizeBilinear", halfPixelCenters=True)
    yield use("RESIZE_NEAREST_NEIGHBOR", [small, const([112, 112])], y, "ResizeNearestNeighbor")
    yield from (
        use(name, [x, const([1, 2])], y, "Reducer") for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")
    )
    yield from (
        use(f"ARG_{name.upper()}", [x, const([3])], plain(int32), f"Arg{name}", outputType=2)
        for name in ("Max", "Min")
    )
    yield use("TOPK_V2", [coded((1000, 1000), dtype), const(5)], [y, plain(int32)])
    yield use("TRANSPOSE", [x, const([0, 3, 1, 2])], y)
    yield use("CONCATENATION", [x, x], y, "Concatenation", axis=3)
    yield use("PAD", [x, const([[0, 0], [1, 1], [1, 1], [0, 0]])], y)
    yield use("SPACE_TO_BATCH_ND", [x, const([2, 2]), const([[0, 0], [0, 0]])], y)
    yield use("BATCH_TO_SPACE_ND", [coded((4, 56, 56, 64), dtype), const([2, 2]), const([[0, 0], [0, 0]])], y)
    yield use("GATHER", [const(coded((9000, 768), dtype)), T(values((384,), int32, 0, 8999))], y, "Gather")
    yield use(
        "DYNAMIC_UPDATE_SLICE",
        [coded((1, 2048, 8, 64), dtype), coded((1, 1, 8, 64), dtype), T(np.array([0, 99, 0, 0], int32))],
        y,
    )


def other_uses() -> Iterator[Use]:
    x, table, positive = T(values(IMAGE)), T(values((1000, 1000))), T(values(IMAGE, low=0.1))
    integers, mask, rows = (
        T(values(IMAGE, int32, 1, 30)),
        T(values(IMAGE, bool)),
        T(values((1000,), int32, 0, 999)),
    )
    yield from (
        use(name, [x], Y)
        for name in ("NEG", "SIN", "COS", "FLOOR", "CEIL", "ROUND", "SIGN", "SQUARE", "LOG_SOFTMAX")
    )
    yield from (
        use(name, [positive, positive], Y) for name in ("POW", "ATAN2", "FLOOR_DIV", "FLOOR_MOD", "ADD_N")
    )
    yield from (use(name, [integers, integers], plain(int32)) for name in ("BITWISE_XOR", "RIGHT_SHIFT"))
    yield from (use(name, [x], plain(int32)) for name in ("CAST", "BITCAST"))
    yield from (use(name, [mask, x, x], Y) for name in ("SELECT", "SELECT_V2"))
    yield from (
        use(name, [mask, const([3])], plain(bool), "Reducer") for name in ("REDUCE_ANY", "REDUCE_ALL")
    )
    yield use("DIV", [x, positive], Y, "Div")
    yield use("DEQUANTIZE", [coded(IMAGE, int8)], Y)
    yield use("FAKE_QUANT", [x], Y, "FakeQuant", min=-1.0, max=1.0, numBits=8)
    yield use("BUCKETIZE", [x], plain(int32), "Bucketize", boundaries=np.linspace(-2, 2, 30).tolist())
    yield use(
        "LOCAL_RESPONSE_NORMALIZATION",
        [x],
        Y,
        "LocalResponseNormalization",
        radius=2,
        bias=1.0,
        alpha=0.1,
        beta=0.75,
    )
    yield use("CUMSUM", [table, const(1)], Y, "Cumsum")
    yield use("WHERE", [T(values((1000, 1000), bool))], plain(int64))
    yield use("UNIQUE", [T(values((100_000,), int32, 0, 30000))], [plain(int32)] * 2, "Unique")
    yield use("PACK", [x, x], Y, "Pack", valuesCount=2)
    yield use("UNPACK", [T(values((4, 500, 500)))], [Y] * 4, "Unpack", num=4)
    yield use("SPLIT", [const(3), x], [Y] * 4, "Split", numSplits=4)
    yield use("SLICE", [x, const([0, 1, 1, 0]), const([1, 100, 100, 32])], Y)
    yield use("STRIDED_SLICE", [x, const([0] * 4), const(IMAGE), const([1, 2, 2, 1])], Y, "StridedSlice")
    yield use("MIRROR_PAD", [x, const([[0, 0], [1, 1], [1, 1], [0, 0]])], Y, "MirrorPad")
    yield use("SPACE_TO_DEPTH", [x], Y, "SpaceToDepth", blockSize=2)
    yield use("DEPTH_TO_SPACE", [x], Y, "DepthToSpace", blockSize=2)
    yield use("REVERSE_V2", [x, const([2])], Y)
    yield use("DILATE", [table, const([2, 1]), const(0, float32)], Y)
    yield use(
        "REDUCE_WINDOW",
        [table, const(0, float32), *(const([size] * 2, int64) for size in (3, 2, 1))],
        Y,
        "ReduceWindow",
        reduceFunction=1,
    )
    yield use("EMBEDDING_LOOKUP", [rows, const(table)], Y)
    yield use("ONE_HOT", [rows, const(1000), const(1, float32), const(0, float32)], Y, "OneHot", axis=1)
    yield use("SCATTER_ND", [T(rows.array[:, None]), table, const([1000, 1000])], Y)
    yield use(
        "SPARSE_TO_DENSE",
        [T(np.arange(0, 10**6, 50, dtype=int32)), const([10**6]), const(1, float32), const(0, float32)],
        Y,
        "SparseToDense",
    )
    yield use("UNSORTED_SEGMENT_SUM", [table, rows, const([1000])], Y)
    yield use("MATRIX_DIAG", [T(values((1000,)))], Y)
    volume, filters, one = (
        T(values((1, 8, 28, 28, 32))),
        const(T(values((3, 3, 3, 32, 32)))),
        dict.fromkeys(["strideD", "strideH", "strideW"], 1),
    )
    yield use("CONV_3D", [volume, filters], Y, "Conv3D", **one)
    yield use("CONV_3D_TRANSPOSE", [const(volume.array.shape), filters, volume], Y, "Conv3D", **one)
    name, graph = use("RFFT2D", [T(values((200, 1, 512))), const([1, 512])], plain(np.complex64))
    graph.op("COMPLEX_ABS", graph.table.outputs, Y)
    yield name, graph
    corners = values((2000, 2), low=0, high=9)
    boxes = [
        T(np.concatenate([corners, corners + 1], 1)),
        T(values((2000,), low=0)),
        const(100),
        const(0.5, float32),
        const(0.1, float32),
    ]
    yield use("NON_MAX_SUPPRESSION_V4", boxes, [plain(int32)] * 2)
    yield use("NON_MAX_SUPPRESSION_V5", [*boxes, const(0.25, float32)], [plain(int32), Y, plain(int32)])
    operands = lstm_operands("float", (16, 100, 128), 16, 0, 0, 0, 0, cells=128)
    yield use(
        "UNIDIRECTIONAL_SEQUENCE_LSTM", *operands, "UnidirectionalSequenceLSTM", fusedActivationFunction=4
    )
    square, bias = const(T(values((128, 128)) / 32)), const(T(values((128,))))
    state, memory = (T(np.zeros((16, size), float32), variable=True) for size in (128, 128 * 128))
    yield use(
        "UNIDIRECTIONAL_SEQUENCE_RNN",
        [T(values((16, 100, 128))), square, square, bias, state],
        Y,
        "SequenceRNN",
        fusedActivationFunction=4,
    )
    yield use("SVDF", [T(values((16, 128))), square, square, bias, memory], Y, "SVDF", rank=1)


def tflite_uses() -> Iterator[Use]:
    yield from uses_in(float32)
    yield from uses_in(int8)
    yield from other_uses()
