"""A use of each ONNX op at a size that models have. The costly ones can be scaled up."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, TensorProto, parser

from support import Const, Net, floats, ints

Use = tuple[str, ModelProto, dict[str, Any]]
F32, U8 = np.float32, np.uint8
IMAGE, TOKENS = (1, 64, 112, 112), (1, 384, 768)


def use(name: str, *operands: object, opset: int = 21, **attributes: object) -> Use:
    """`name` is a kind, perhaps with a domain before it and a label after a slash."""
    net = Net(opset)
    domain, _, kind = name.split("/")[0].rpartition(".")
    net.op(kind, *operands, domain=domain, **attributes)
    return name, net.model(*net.nodes[0].output), net.feed


def whole(*shape: int, high: int, dtype: type = np.int64) -> NDArray[Any]:
    return np.asarray(floats(*shape, low=0, high=high - 0.01), dtype)


def number(value: float) -> Const:
    return Const(np.array(value) if isinstance(value, int) else F32(value))


def sizes(*values: int) -> Const:
    return Const(ints(*values))


def weights(*shape: int) -> Const:
    return Const(floats(*shape) / 16)


def body(text: str) -> GraphProto:
    return parser.parse_graph(text)


def costly_uses(times: int) -> Iterator[Use]:
    corners = floats(1, 6000 * times, 2, low=0, high=640)
    boxes = np.concatenate([corners, corners + floats(*corners.shape, low=10, high=70, seed=1)], 2)
    yield use("NonMaxSuppression", boxes, floats(1, 1, 6000 * times), sizes(100 * times), number(0.5))
    yield use("TopK", floats(1, 672_000 * times), sizes(300), outputs=2)
    yield use("NonZero", floats(1000 * times, 1000) > 0)
    yield use(
        "Resize/antialias",
        floats(1, 3, 1000 * times, 1000),
        None,
        None,
        sizes(1, 3, 224 * times, 224),
        mode="linear",
        antialias=1,
    )
    yield use("CumSum", floats(1_000_000 * times), number(0))
    yield use("CumSum/rows", floats(1000 * times, 1000), number(1))
    rows = np.random.default_rng(0).permutation(20_000 * times)[: 5000 * times, None]
    yield use("ScatterND", floats(20_000 * times, 64), rows, floats(len(rows), 64))
    yield use(
        "ScatterND/add",
        floats(100_000 * times),
        whole(100_000 * times, 1, high=100_000 * times),
        floats(100_000 * times),
        reduction="add",
    )
    for kind, gates in [("LSTM", 4), ("GRU", 3)]:
        yield use(
            kind,
            floats(5000 * times, 1, 64),
            weights(1, gates * 128, 64),
            weights(1, gates * 128, 128),
            hidden_size=128,
        )
    yield use("STFT", floats(1, 441_000 * times, 1), number(1024), Const(np.hanning(4096).astype(F32)))
    net = Net()
    net.input(floats(4000 * times, 256), "rows")
    step = """b (int64 i, bool c, float[1,256] h) => (bool d, float[1,256] k)
        { d = Identity(c) row = Gather(rows, i) k = Add(h, row) }"""
    yield (
        "Loop",
        net.model(
            net.op("Loop", number(100 * times), Const(np.array(True)), floats(1, 256), body=body(step))
        ),
        net.feed,
    )


def elementwise_uses() -> Iterator[Use]:
    x, y, positive = floats(*IMAGE), floats(*IMAGE, seed=1), floats(*IMAGE, low=1, high=4)
    integers, mask = whole(*IMAGE, high=30, dtype=np.int32), x > 0
    unary = """Abs Acos Asin Asinh Atan Atanh Bernoulli Ceil Celu Cos Cosh Dropout Elu Erf Exp Floor Gelu
        HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Mish Neg RandomNormalLike RandomUniformLike
        Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Tan Tanh ThresholdedRelu
        com.microsoft.Gelu com.microsoft.FastGelu com.microsoft.QuickGelu"""
    for kinds, operands in [
        (unary, [x]),
        ("Acosh Log Reciprocal Sqrt", [positive]),
        ("Add Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mul Pow Sub Sum", [positive, y]),
        ("BitwiseAnd BitwiseOr BitwiseXor Mod", [integers, integers + 1]),
        ("BitwiseNot", [integers]),
        ("And Or Xor", [mask, y > 0]),
        ("Not", [mask]),
        ("Where", [mask, x, y]),
        ("Clip", [x, number(-0.5), number(0.5)]),
        ("PRelu", [x, weights(64, 1, 1)]),
        ("CastLike", [integers, x]),
        ("com.microsoft.BiasGelu", [x, weights(112)]),
    ]:
        yield from (use(kind, *operands) for kind in kinds.split())
    yield use("Swish", x, opset=24)
    yield use("BitCast", x, to=TensorProto.INT32, opset=26)
    yield use("BitShift", integers.astype(np.uint32), integers.astype(np.uint32), direction="LEFT")
    yield from (
        use(f"Cast/{name}", x * 99, to=getattr(TensorProto, name)) for name in ("FLOAT16", "INT64", "BOOL")
    )
    yield from (use(kind, shape=IMAGE) for kind in ("RandomNormal", "RandomUniform"))
    yield use("Multinomial", floats(8, 32000))


def moving_uses() -> Iterator[Use]:
    x, table, picks = floats(*IMAGE), floats(1000, 1000), whole(1000, 300, high=1000)
    yield from (use(kind, x, blocksize=2) for kind in ("DepthToSpace", "SpaceToDepth"))
    yield from (use(kind, table) for kind in ("EyeLike", "Transpose", "Trilu", "Flatten"))
    yield use("Transpose/channels", x, perm=[0, 2, 3, 1])
    yield use("Reshape", x, sizes(64, -1))
    yield from (use(kind, x, sizes(0)) for kind in ("Squeeze", "Unsqueeze"))
    yield use("Concat", x, x, axis=1)
    yield use("Split", x, axis=1, num_outputs=2, outputs=2)
    yield use("Slice", x, sizes(1, 1), sizes(112, 112), sizes(2, 3), sizes(2, 2))
    yield from (
        use(f"Pad/{mode}", x, sizes(0, 0, 1, 2, 0, 0, 1, 2), mode=mode) for mode in ("constant", "reflect")
    )
    yield use("CenterCropPad", x, sizes(1, 64, 100, 120))
    yield from (use(kind, floats(1, 1000), sizes(1000, 1)) for kind in ("Expand", "Tile"))
    yield use("ConstantOfShape", sizes(*IMAGE))
    yield use("Range", np.array(0), number(1_000_000), number(1))
    yield use("Gather", Const(floats(30000, 768)), whole(384, high=30000))
    yield use("Gather/columns", table, picks[0], axis=1)
    yield use("GatherElements", table, picks, axis=1)
    yield use("GatherND", table, picks.reshape(-1, 2))
    yield use("ScatterElements", table, picks, floats(1000, 300), axis=1)
    yield use("Scatter", table, picks, floats(1000, 300), axis=1, opset=10)
    yield use("TensorScatter", floats(1, 8, 2048, 64), floats(1, 8, 16, 64), ints(99), opset=24)
    yield use("ReverseSequence", floats(200, 16, 256), whole(16, high=200) + 1)
    yield use("OneHot", picks[0], number(3000), Const(np.array([0, 1], F32)))
    yield use("Compress", table, floats(1000) > 0, axis=0)
    yield use("Unique", whole(100_000, high=30000), outputs=4)
    yield use("TopK/rows", table, sizes(5), outputs=2)
    yield use("Col2Im", floats(1, 576, 3136), sizes(56, 56), sizes(3, 3), pads=[1] * 4)
    yield use("SplitToSequence", x, number(8), axis=1)
    step = """b (float[1,256] h, float[1,256] x) => (float[1,256] k, float[1,256] y)
        { s = Add(h, x) k = Tanh(s) y = Neg(k) }"""
    yield use("Scan", floats(1, 256), floats(500, 1, 256), body=body(step), num_scan_inputs=1, outputs=2)


def reducing_uses() -> Iterator[Use]:
    x, tokens, channels = floats(*IMAGE, low=0.1), floats(*TOKENS), Const(floats(64, low=0.5))
    for name in ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]:
        yield use(f"Reduce{name}", x, sizes(3))
        yield use(f"Reduce{name}/channels", x, sizes(1))
    for kind in ["ArgMax", "ArgMin", "Hardmax", "LogSoftmax", "LpNormalization", "Softmax"]:
        yield use(kind, tokens, axis=2)
        yield use(f"{kind}/channels", x, axis=1)
    yield from (
        use(kind, x)
        for kind in ("GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool", "MeanVarianceNormalization")
    )
    yield use("CumProd", 1 + tokens / 99, number(2), opset=26)
    yield use("BatchNormalization", x, *[channels] * 4)
    yield use("InstanceNormalization", x, channels, channels)
    yield use("GroupNormalization", x, channels, channels, num_groups=8)
    yield use("LRN", x, size=5)
    yield from (
        use(kind, tokens, weights(768), opset=23) for kind in ("LayerNormalization", "RMSNormalization")
    )
    yield use("SimplifiedLayerNormalization", tokens, weights(768))
    for form in ("", "Simplified"):
        yield use(f"com.microsoft.Skip{form}LayerNormalization", tokens, tokens, weights(768))
    yield from (
        use(kind, floats(512, 1000), whole(512, high=1000))
        for kind in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
    )


def window_uses() -> Iterator[Use]:
    x, small, filters = floats(*IMAGE), floats(1, 64, 56, 56), weights(64, 64, 3, 3)
    halving: dict[str, Any] = {"kernel_shape": [2, 2], "strides": [2, 2]}
    yield from (
        use(kind, x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for kind in ("AveragePool", "LpPool", "MaxPool")
    )
    yield use("MaxPool/indices", x, outputs=2, **halving)
    yield use("MaxUnpool", small, np.arange(small.size).reshape(small.shape) * 4, **halving)
    yield use("Conv", small, filters, pads=[1] * 4)
    yield use("Conv/depthwise", x, weights(64, 1, 3, 3), group=64, pads=[1] * 4)
    yield use("com.microsoft.FusedConv", small, filters, activation="Relu")
    yield use("ConvTranspose", small, weights(64, 32, 4, 4), strides=[2, 2], pads=[1] * 4)
    yield use("DeformConv", small, filters, floats(1, 18, 56, 56), pads=[1] * 4)
    yield from (
        use(f"Resize/{mode}", small, None, Const(np.array([1, 1, 2, 2], F32)), mode=mode)
        for mode in ("nearest", "linear", "cubic")
    )
    yield use("Upsample", small, Const(np.array([1, 1, 2, 2], F32)), opset=9)
    yield use("GridSample", x, floats(1, 112, 112, 2))
    yield use("AffineGrid", floats(1, 2, 3), sizes(1, 3, 512, 512))
    regions = np.sort(floats(300, 2, 2, low=0, high=56), 1).reshape(-1, 4)
    yield use(
        "RoiAlign", small, regions, np.zeros(300, int), output_height=7, output_width=7, sampling_ratio=2
    )
    yield use("MaxRoiPool", small, np.insert(regions, 0, 0, 1), pooled_shape=[7, 7])
    yield from (use(f"DFT/{length}", floats(200, length, 2)) for length in (400, 1024))


def product_uses() -> Iterator[Use]:
    x, matrix, heads = floats(*TOKENS), weights(768, 768), floats(1, 12, 384, 64)
    yield from (use(kind, x[0], matrix) for kind in ("Gemm", "MatMul", "com.microsoft.FusedMatMul"))
    yield use("com.microsoft.FusedGemm", x[0], matrix, activation="Relu")
    yield use("Einsum", heads, heads, equation="bhid,bhjd->bhij")
    yield use("Det", floats(2000, 4, 4))
    yield use("RNN", floats(200, 8, 128), weights(1, 256, 128), weights(1, 256, 256), hidden_size=256)
    yield use("Attention", heads, heads, heads, opset=23)
    yield use("RotaryEmbedding", heads, floats(1, 384, 32), floats(1, 384, 32), opset=23)
    yield use("com.microsoft.RotaryEmbedding", heads, ints(0), weights(384, 32), weights(384, 32))
    yield use("com.microsoft.MultiHeadAttention", x, x, x, num_heads=12)
    yield use(
        "com.microsoft.GroupQueryAttention",
        x,
        x,
        x,
        None,
        None,
        np.array([383], np.int32),
        Const(np.int32(384)),
        num_heads=12,
        kv_num_heads=12,
        outputs=3,
    )
    yield use("com.microsoft.Attention", x, weights(768, 2304), weights(2304), num_heads=12)
    ids = whole(1, 384, high=1000, dtype=np.int32)
    yield use(
        "com.microsoft.EmbedLayerNormalization",
        ids,
        None,
        weights(1000, 768),
        weights(512, 768),
        None,
        weights(768),
        weights(768),
        outputs=2,
    )


def quantized_uses() -> Iterator[Use]:
    def codes(*shape: int) -> NDArray[Any]:
        return whole(*shape, high=256, dtype=U8)

    x, rows, matrix = codes(*IMAGE), codes(384, 768), Const(codes(768, 768))
    scale, zero = encoding = number(0.02), Const(U8(128))
    yield use("QuantizeLinear", floats(*IMAGE), *encoding)
    yield use("DequantizeLinear", x, *encoding)
    yield use("DynamicQuantizeLinear", floats(*IMAGE), outputs=3)
    yield use("MatMulInteger", rows, matrix, zero, zero)
    yield use("ConvInteger", codes(1, 64, 56, 56), Const(codes(64, 64, 3, 3)), zero, zero)
    yield use("QLinearMatMul", rows, *encoding, matrix, *encoding, number(9.0), zero)
    yield use(
        "QLinearConv",
        codes(1, 64, 56, 56),
        *encoding,
        Const(codes(64, 64, 3, 3)),
        *encoding,
        number(9.0),
        zero,
    )
    microsoft: list[tuple[str, list[Any], dict[str, Any]]] = [
        *((f"QLinear{name}", [x, *encoding, x, *encoding, *encoding], {}) for name in ("Add", "Mul")),
        *(
            (f"QLinear{name}", [x, *encoding, *encoding], {})
            for name in ("Sigmoid", "LeakyRelu", "GlobalAveragePool")
        ),
        ("QLinearAveragePool", [x, *encoding, *encoding], {"kernel_shape": [2, 2], "strides": [2, 2]}),
        ("QLinearSoftmax", [rows, *encoding, number(1 / 256), Const(U8(0))], {"opset": 13, "axis": 1}),
        ("QLinearConcat", [*encoding, x, *encoding, x, number(0.03), zero], {"axis": 1}),
        ("QLinearWhere", [x > 99, x, *encoding, x, *encoding, *encoding], {}),
        ("QGemm", [rows, *encoding, matrix, *encoding], {}),
        ("MatMulIntegerToFloat", [rows, matrix, scale, scale, zero, zero], {}),
        ("DynamicQuantizeMatMul", [floats(384, 768), matrix, scale, zero], {}),
        (
            "QAttention",
            [rows[None], Const(codes(768, 2304)), weights(2304), scale, number(1e-3), None, zero, zero],
            {"num_heads": 12},
        ),
        (
            "MatMulNBits",
            [floats(384, 768), Const(codes(768, 24, 16)), weights(768, 24)],
            {"K": 768, "N": 768, "block_size": 32},
        ),
        (
            "GatherBlockQuantized",
            [Const(codes(9000, 384)), whole(384, high=9000), weights(9000, 24)],
            {"block_size": 32},
        ),
    ]
    for kind, operands, attributes in microsoft:
        net = Net()
        yield (
            f"com.microsoft.{kind}",
            net.model(net.op(kind, *operands, domain="com.microsoft", **attributes)),
            net.feed,
        )


def onnx_uses() -> Iterator[Use]:
    for group in (elementwise_uses, moving_uses, reducing_uses, window_uses, product_uses, quantized_uses):
        yield from group()
    yield from costly_uses(1)
