"""One-op models for the common builtins, by name. lite_rarer_cases.py adds the rest."""

from dataclasses import replace
from itertools import product

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy import float16, float32, int8, int16, int32, int64, uint8

from lite import Graph, T, coded, const, new_graph, one_builtin, plain, result, values

CASES = {}
ALL = (float32, uint8, int8, int16)
SIGNED = (float32, int8, int16)
IMAGE = (2, 7, 6, 8)


def add(name, *arguments, **fields):
    """`name` may be followed by a slash and a label."""
    graph = one_builtin(name.split("/")[0], *arguments, **fields)
    kind = next(iter(graph.feed.values())).dtype.name if graph.feed else "constant"
    CASES[f"{name}-{kind}-{len(CASES)}"] = graph


def every_code(dtype, reach, offset=3, low=None):
    if dtype == float32:
        return T(np.linspace(-reach if low is None else 0.01, reach, 301, dtype=float32))
    tensor = coded(
        np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1).astype(dtype), dtype, reach, offset
    )
    return tensor if low is None else replace(tensor, array=tensor.array[tensor.array >= tensor.zero + low])


def fraction(dtype, signed=False):
    """The encoding that a sigmoid or a softmax must have, or with `signed` a tanh."""
    if dtype in (float32, int16):
        return T(np.empty(0, dtype), 2**-15 if dtype == int16 else None)
    return T(np.empty(0, dtype), 2**-7 if signed else 2**-8, np.iinfo(dtype).min + 128 * signed)


def arithmetic():
    for dtype, (name, activation) in product(ALL, [("Add", 0), ("Sub", 1), ("Mul", 3), ("Mul", 2)]):
        b = coded((6, 1), dtype, 3.1, -7)
        add(
            name.upper(),
            [coded(IMAGE, dtype, 2, 5), b],
            result(dtype, 4.3, 9),
            name,
            fusedActivationFunction=activation,
        )
    for dtype, name in product((int32, int64), ["Add", "Sub", "Mul"]):
        add(
            name.upper(),
            [coded((5, 7), dtype), coded((7,), dtype)],
            plain(dtype),
            name,
            fusedActivationFunction=1,
        )
    for name in ["Add", "Sub"]:
        shorts = [T(values((9, 7), int16, seed=power), 2.0**-power) for power in (10, 13)]
        add(f"{name.upper()}/shifts", shorts, shorts[0], name, potScaleInt16=True)
    add("ADD/infinite", [T(np.array([np.inf, -np.inf], float32))] * 2, plain(float32), "Add")
    for dtype, name in product((float32, int32), ["DIV", "FLOOR_DIV", "FLOOR_MOD"]):
        add(
            name,
            [coded((9, 4), dtype), T(np.array([3, -3, 1, -7], dtype))],
            plain(dtype),
            "Div" if name == "DIV" else None,
        )
    for dtype in (float32, int8):
        add("SQUARED_DIFFERENCE", [coded(IMAGE, dtype, 2, 5), coded((8,), dtype, 3)], result(dtype, 19, -100))
    for dtype in (float32, uint8, int8):
        add(
            "PRELU",
            [coded(IMAGE, dtype, 2, 5), const(coded((1, 1, 8), dtype, 0.7, 3))],
            result(dtype, 1.7, -9),
        )
    for dtype, name in product((float32, int8), ["MAXIMUM", "MINIMUM"]):
        add(name, [coded(IMAGE, dtype), coded((8,), dtype)], result(dtype))
    for name, dtype in product(
        ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"], (int32, uint8)
    ):
        add(name, [coded((200, 1), dtype, 0.3, 4), coded((50,), dtype, 0.2)], plain(bool))
    add("POW", [T(values((5, 7), low=0.1)), T(values((7,)))], plain(float32))
    add("ADD_N", [T(values((5, 7), seed=seed)) for seed in range(3)], plain(float32))
    add("BITWISE_XOR", [coded((5, 7), int32), coded((7,), int32)], plain(int32))
    add("RIGHT_SHIFT", [coded((5, 4), int32), T(np.array([0, 3, -1, 40], int32))], plain(int32))
    for name in ["LOGICAL_AND", "LOGICAL_OR"]:
        add(name, [T(values((5, 7), bool)), T(values((7,), bool))], plain(bool))
    add("LOGICAL_NOT", [T(values((5, 7), bool))], plain(bool))


def activations():
    for dtype in ALL:
        for reach in (3.3, 8 * 32767 / 32768, 13):
            add("LOGISTIC", [every_code(dtype, reach)], fraction(dtype))
            add("TANH", [every_code(dtype, reach)], fraction(dtype, signed=True))
        for name in ["RELU", "RELU6"] + ["RELU_N1_TO_1", "RELU_0_TO_1"] * (dtype != int16):
            add(name, [every_code(dtype, 8)], result(dtype, 6.7, -20))
        for alpha in (0.2, -1.5):
            add("LEAKY_RELU", [every_code(dtype, 8)], result(dtype, 6.7, -20), "LeakyRelu", alpha=alpha)
        for approximate in (False, True):
            add("GELU", [every_code(dtype, 5)], result(dtype, 4, -90), "Gelu", approximate=approximate)
    for dtype, reach in product((float32, uint8, int8), (1, 2.9, 9, 70)):
        add("HARD_SWISH", [every_code(dtype, reach)], result(dtype, reach * 0.6, -70))
    for dtype in (float32, int8):
        add("ELU", [every_code(dtype, 5)], result(dtype, 3, -50))
    for dtype in SIGNED:
        add("ABS", [every_code(dtype, 5)], result(dtype, 3, -50))
        add("EXP", [every_code(dtype, 2)], result(dtype, 5, -100))
        for name in ["SQRT", "RSQRT", "LOG"]:
            add(name, [every_code(dtype, 5, -100, low=0)], result(dtype, 3, -50))
    for name in ["NEG", "SIN", "COS", "FLOOR", "CEIL", "ROUND", "SIGN", "SQUARE", "LOG_SOFTMAX"]:
        add(name, [every_code(float32, 5)], plain(float32))


def conversions():
    eighths = np.arange(-300, 300, dtype=float32) / 8
    halves = T(np.stack([eighths, np.nextafter(eighths, float32(0))]))
    for dtype in (uint8, int8, int16):
        add("QUANTIZE/ties", [halves], T(np.empty(0, dtype), 0.25, 0 if dtype == int16 else 3))
        add("QUANTIZE", [every_code(float32, 3)], result(dtype, 2, 7))
        add("DEQUANTIZE", [every_code(dtype, 3)], plain(float32))
    for source, target in [
        (uint8, int8),
        (int8, uint8),
        (int8, int8),
        (int8, int16),
        (int16, int8),
        (int16, int16),
    ]:
        add("QUANTIZE", [every_code(source, 3)], result(target, 2.3, 7))
    by_column = T(values((5, 3), int8), [0.1, 0.02, 0.3], [0, 1, -2], axis=1)
    add("DEQUANTIZE/axis", [by_column], plain(float32))
    add("QUANTIZE/axis", [T(values((5, 3)))], by_column)
    add("DEQUANTIZE", [T(values((5, 7), float16))], plain(float32))
    for source, target in [
        (float32, int32),
        (uint8, float32),
        (int64, int32),
        (bool, float32),
        (int32, bool),
    ]:
        add("CAST", [T(values((5, 7), source))], plain(target))


def weighted(dtype, x_shape, shape, axis, per_channel=True, hybrid=False):
    """An input, weights, a bias and a result."""
    x, count = coded(x_shape, dtype, 2, 11), shape[axis]
    y = result(dtype, 1.3 * np.sqrt(np.prod(shape) / count), -6)
    if dtype == float32 and not hybrid:
        return [x, const(T(values(shape))), const(T(values((count,))))], y
    scales = values((count,), low=0.003, high=0.01) if per_channel and dtype != uint8 else float32(0.007)
    weights = (
        T(values(shape, uint8), scales, 120)
        if dtype == uint8
        else T(values(shape, int8, low=-127), scales, 0, axis)
    )
    if hybrid:
        return [x, const(weights), const(T(values((count,))))], y
    bias = values((count,), int64 if dtype == int16 else int32, -9999, 9999)
    return [x, const(weights), const(T(bias, scales * float32(x.scale)))], y


def products():
    forms = [(dtype, True, False) for dtype in ALL] + [
        (int8, False, False),
        (float32, True, True),
        (float32, False, True),
    ]
    for dtype, *form in forms:
        for shape, options in [
            ((5, 3, 3, 8), {"padding": 0, "strideW": 2, "strideH": 1, "fusedActivationFunction": 3}),
            ((16, 1, 1, 8), {"padding": 0, "strideW": 1, "strideH": 1}),
            (
                (5, 2, 3, 8),
                {"padding": 1, "strideW": 1, "strideH": 2, "dilationWFactor": 2, "dilationHFactor": 3},
            ),
        ]:
            add("CONV_2D", *weighted(dtype, IMAGE, shape, 0, *form), "Conv2D", **options)
        for multiplier in [1, 2] if form != [False, True] else []:
            operands = weighted(dtype, IMAGE, (1, 3, 3, 8 * multiplier), 3, *form)
            add(
                "DEPTHWISE_CONV_2D",
                *operands,
                "DepthwiseConv2D",
                strideW=multiplier,
                strideH=2,
                padding=multiplier - 1,
                depthMultiplier=multiplier,
            )
        for keep in (False, True):
            operands = weighted(dtype, (3, 5, 40), (21, 40), 0, *form)
            add(
                "FULLY_CONNECTED",
                *operands,
                "FullyConnected",
                keepNumDims=keep,
                asymmetricQuantizeInputs=keep,
                fusedActivationFunction=int(keep),
            )
        for padding, size in [(0, (2, 14, 18, 5)), (1, (2, 16, 18, 5))] if form != [False, True] else []:
            (x, weights, bias), y = weighted(dtype, IMAGE, (5, 3, 3, 8), 0, *form)
            add(
                "TRANSPOSE_CONV",
                [const(size), weights, x, bias],
                y,
                "TransposeConv",
                padding=padding,
                strideW=3,
                strideH=2,
            )
    for dtype in (float32, int8):
        add("CONV_2D/groups", *weighted(dtype, IMAGE, (6, 3, 3, 4), 0), "Conv2D", strideW=1, strideH=1)
    for dtype in SIGNED:
        add(
            "BATCH_MATMUL",
            [coded((2, 1, 9, 5), dtype, 2, 4), coded((3, 7, 9), dtype, 1, 2)],
            result(dtype, 5),
            "BatchMatMul",
            adjX=True,
            adjY=True,
        )
    add(
        "BATCH_MATMUL/hybrid",
        [T(values((2, 5, 9))), const(coded((9, 7), int8))],
        plain(float32),
        "BatchMatMul",
    )

    # Sums that land on ties, where only a double's own rounding decides.
    for dtype, divisor in product((int8, int16), (2, 6, 10, 14, 22, 98)):
        x = T(np.arange(-128, 128).astype(dtype).reshape(-1, 1), 1.0)
        weights = const(T(np.arange(1, 50, 2, int8).reshape(-1, 1), 1.0))
        add(
            "FULLY_CONNECTED/ties",
            [x, weights, None],
            T(np.empty(0, dtype), float(divisor)),
            "FullyConnected",
        )


def images():
    for dtype, name, padding in product(ALL, ["MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D"], (0, 1)):
        if dtype == float32 or name != "L2_POOL_2D":
            window = {"filterWidth": 3, "filterHeight": 4, "strideW": 2, "strideH": 1, "padding": padding}
            add(
                name,
                [coded(IMAGE, dtype, 2, 5)],
                result(dtype, 2, 5),
                "Pool2D",
                fusedActivationFunction=2 * padding,
                **window,
            )
    for dtype, mode, size in product(
        ALL, [{}, {"alignCorners": True}, {"halfPixelCenters": True}], [(14, 4), (10, 19)]
    ):
        for name, options in [
            ("RESIZE_BILINEAR", "ResizeBilinear"),
            ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
        ]:
            add(name, [coded(IMAGE, dtype), const(size)], result(dtype), options, **mode)


def reductions():
    for dtype in ALL:
        for shape, beta, reach in [((30, 10), 1.0, 5), ((4, 1001), 1.0, 12), ((9, 33), 0.5, 60)]:
            add("SOFTMAX", [coded(shape, dtype, reach, 9)], fraction(dtype), "Softmax", beta=beta)
        for name, axes, keep in product(
            ["MEAN"] + ["SUM"] * (dtype in (float32, uint8)), [(1, 2), (-1, 3)], (False, True)
        ):
            output = result(dtype, 2, 5) if keep else result(dtype, 0.9 if name == "MEAN" else 19, -3)
            add(name, [coded(IMAGE, dtype, 2, 5), const(axes)], output, "Reducer", keepDims=keep)
    add(
        "SOFTMAX/long",
        [T(np.minimum(values((2, 5000), int8), 90) // 3 * (values((2, 5000), int8) > 120), 0.3)],
        fraction(int8),
        "Softmax",
        beta=1.0,
    )
    add("SOFTMAX/wide", [coded((9, 33), int8, 5)], T(np.empty(0, int16), 2**-16, -32768), "Softmax", beta=1.0)
    for dtype in (float32, uint8, int8):
        add("L2_NORMALIZATION", [coded(IMAGE, dtype, 2, 5)], fraction(dtype, signed=True), "L2Norm")
    add(
        "LOCAL_RESPONSE_NORMALIZATION",
        [T(values(IMAGE))],
        plain(float32),
        "LocalResponseNormalization",
        radius=2,
        bias=1.5,
        alpha=0.3,
        beta=0.6,
    )
    for name, dtype in [("MAX", int8), ("MIN", float32), ("PROD", float32), ("ANY", bool), ("ALL", bool)]:
        x = T(values((3, 2, 7), dtype), 0.1 if dtype == int8 else None)
        add(f"REDUCE_{name}", [x, const([1])], x, "Reducer")
    for name, (dtype, index) in product(["Max", "Min"], [(float32, int64), (uint8, int32)]):
        code = getattr(schema.TensorType, index.__name__.upper())
        add(
            f"ARG_{name.upper()}",
            [coded((4, 300, 3), dtype), const([1])],
            plain(index),
            f"Arg{name}",
            outputType=code,
        )
    add("TOPK_V2", [coded((4, 99), int8), const(7)], [result(int8), plain(int32)])
    add("CUMSUM", [T(values((4, 9))), const(1)], plain(float32), "Cumsum", exclusive=True, reverse=True)
    corners = values((60, 2), low=0)
    boxes = [
        T(np.concatenate([corners, corners + 0.7], 1)),
        T(values((60,))),
        const(9),
        const(0.3, float32),
        const(0.1, float32),
    ]
    add("NON_MAX_SUPPRESSION_V4", boxes, [plain(int32)] * 2)
    boxes[2] = const(50)
    add("NON_MAX_SUPPRESSION_V5", [*boxes, const(0, float32)], [plain(int32), plain(float32), plain(int32)])


def moves():
    for dtype in (float32, int8):
        x, y = coded(IMAGE, dtype, 2, 5), result(dtype, 2, 5)
        add("RESHAPE", [x, const([-1, 8])], y)
        add("TRANSPOSE", [x, const([0, 3, 1, 2])], y)
        add("CONCATENATION", [x, coded((2, 7, 6, 3), dtype, 2, 5)], y, "Concatenation", axis=-1)
        add("PAD", [x, const([[0, 0], [1, 2], [3, 0], [0, 1]])], y)
        add("PADV2", [x, const([[0, 0], [1, 2], [3, 0], [0, 1]]), const(coded((1,), dtype, 2, 5))], y)
        add("SPACE_TO_BATCH_ND", [x, const([2, 3]), const([[1, 0], [1, 2]])], y)
        add(
            "BATCH_TO_SPACE_ND",
            [coded((12, 3, 4, 2), dtype, 2, 5), const([2, 3]), const([[1, 0], [1, 2]])],
            y,
        )
    x, y = T(values(IMAGE)), plain(float32)
    add(
        "CONCATENATION/scales",
        [every_code(uint8, 3), every_code(uint8, 1.1, 9)],
        result(uint8, 2, -4),
        "Concatenation",
    )
    add("RESHAPE/options", [x], y, "Reshape", newShape=[14, -1])
    add("SQUEEZE", [T(values((1, 3, 1, 4)))], y, "Squeeze", squeezeDims=[-2])
    add("SQUEEZE/all", [T(values((1, 3, 1, 4)))], y, "Squeeze")
    add("EXPAND_DIMS", [x, const(-2)], y)
    add("PACK", [x, T(values(IMAGE, seed=1))], y, "Pack", valuesCount=2, axis=-1)
    add("UNPACK", [x], [y] * 6, "Unpack", num=6, axis=2)
    add("SPLIT", [const(-1), x], [y] * 4, "Split", numSplits=4)
    add("SPLIT_V", [x, const([2, -1, 1]), const(1)], [y] * 3, "SplitV", numSplits=3)
    add("SLICE", [x, const([1, 2, 0, 3]), const([1, -1, 4, 2])], y)
    for masks in [
        {},
        {"beginMask": 2, "endMask": 5},
        {"shrinkAxisMask": 1, "endMask": 2},
        {"ellipsisMask": 2},
        {"newAxisMask": 2},
        {"ellipsisMask": 1, "newAxisMask": 4, "beginMask": 2},
    ]:
        add(
            "STRIDED_SLICE",
            [x, const([-1, 5, 1]), const([9, -99, -1]), const([1, -2, 3])],
            y,
            "StridedSlice",
            **masks,
        )
    add(
        "STRIDED_SLICE/offset",
        [x, const([0, 2, 1, 0]), const([2, 3, 4, 8]), const([1, 1, 2, 1])],
        y,
        "StridedSlice",
        offset=True,
    )
    for mode in (0, 1):
        add("MIRROR_PAD", [x, const([[0, 0], [1, 3], [2, 0], [0, 0]])], y, "MirrorPad", mode=mode)
    add("SPACE_TO_BATCH_ND/line", [T(values((2, 7, 3))), const([3]), const([[2, 0]])], y)
    add("SPACE_TO_DEPTH", [T(values((2, 4, 6, 3)))], y, "SpaceToDepth", blockSize=2)
    add("DEPTH_TO_SPACE", [x], y, "DepthToSpace", blockSize=2)
    add("TILE", [T(values((2, 3))), const([3, 2])], y)
    add("REVERSE_V2", [x, const([1])], y)
    for axis, batch in [(1, 0), (1, 1), (2, 1)]:
        add("GATHER", [x, T(values((2, 3, 2), int32, 0, 5))], y, "Gather", axis=axis, batchDims=batch)
    add("GATHER_ND", [x, T(values((5, 2), int32, 0, 1))], y)
    picks = T(values((9,), int32, 0, 4))
    for table in (T(values((5, 4))), coded((5, 4), int8), T(values((5, 4), int8), values((5,), low=0.1))):
        add("EMBEDDING_LOOKUP", [picks, const(table)], y)
    add("SCATTER_ND", [T(values((9, 1), int32, 0, 3)), T(values((9, 4))), const([5, 4])], y)
    add(
        "ONE_HOT",
        [T(values((2, 9), int32, -1, 5)), const(5), const(3, float32), const(-1, float32)],
        y,
        "OneHot",
        axis=1,
    )
    add("SELECT", [T(values((2,), bool, seed=1)), x, T(values(IMAGE, seed=1))], y)
    add("SELECT_V2", [T(values((6, 1), bool)), x, T(values((8,)))], y)
    add("WHERE", [T(values((5, 7), bool))], plain(int64))
    add("SHAPE", [x], plain(int32), "Shape", outType=schema.TensorType.INT32)
    add("RANK", [x], plain(int32))
    add("ZEROS_LIKE", [x], y)
    add("FILL", [const([3, 4]), T(np.array(2.5, float32))], y)
    add("BROADCAST_TO", [T(values((3, 1))), const([2, 3, 4])], y)
    add("BROADCAST_ARGS", [T(np.array([3, 1], int32)), const([2, 1, 4])], plain(int32))
    add("RANGE", [T(np.array(3, int32)), const(20), const(4)], plain(int32))


def lstm_operands(form, x_shape, batch, cifg, peephole, projection, norm, cells=8):
    outputs = cells if (peephole and form == "integer") or not projection else 5
    seeds = iter(range(99))

    def weights(*shape, present=True, dtype=int8, unit=0.004):
        seed = next(seeds)
        if form == "float" or (form == "hybrid" and dtype != int8):
            return const(T(values(shape, seed=seed) / 4)) if present else None
        array = values(shape, dtype, *((-127, 127) if dtype == int8 else (-9999, 9999)), seed=seed)
        return const(T(array, unit * (1 + seed / 50))) if present else None

    gates = [not cifg, True, True, True]
    is_integer = form == "integer"
    x = coded(x_shape, int8 if is_integer else float32, 2, 7)
    state = T(np.zeros((batch, outputs), x.array.dtype), 0.008 if is_integer else None, -3, variable=True)
    cell = T(
        np.zeros((batch, cells), int16 if is_integer else float32),
        2**-11 if is_integer else None,
        variable=True,
    )
    return [
        x,
        *(weights(cells, x_shape[-1], present=gate) for gate in gates),
        *(weights(cells, outputs, present=gate) for gate in gates),
        *(
            weights(cells, present=gate and peephole, dtype=int16 if is_integer else int8, unit=3e-5)
            for gate in gates[:3]
        ),
        *(weights(cells, present=gate, dtype=int32) for gate in gates),
        weights(outputs, cells, present=projection),
        weights(outputs, present=projection, dtype=int32),
        state,
        cell,
        *(weights(cells, present=gate and norm, dtype=int16, unit=5e-5) for gate in gates),
    ], replace(state, variable=False)


def recurrences():
    features = [(0, 0, 0, 0), (1, 1, 0, 0), (0, 0, 1, 1), (1, 1, 1, 1)]
    for form, (time_major, flags) in product(["float", "hybrid", "integer"], enumerate(features)):
        inner = (
            [T(np.empty(0, int16), 3e-4)] * 4 + [T(np.empty(0, int8), 0.008, -3)] if form == "integer" else []
        )
        options = {"fusedActivationFunction": 4, "cellClip": 0.9, "projClip": 0.6, "intermediates": inner}
        operands = lstm_operands(form, (3, 2, 6), 2 if time_major % 2 else 3, *flags)
        add(
            f"UNIDIRECTIONAL_SEQUENCE_LSTM/{form}",
            *operands,
            "UnidirectionalSequenceLSTM",
            timeMajor=time_major % 2 == 1,
            **options,
        )
    add("LSTM", *lstm_operands("float", (3, 6), 3, 0, 1, 1, 0), "LSTM", fusedActivationFunction=1)

    basic = {"fusedActivationFunction": 4, "kernelType": 1}
    operands = [T(values(shape)) for shape in [(3, 5), (3, 4), (16, 9), (16,), (3, 4)]]
    add("LSTM/basic", operands, [plain(float32)] * 4, "LSTM", **basic)
    x, state = (T(values((30, size), uint8), 2**-7, 128) for size in (5, 4))
    cell = T(values((30, 4), int16), 2**-11)
    operands = [
        x,
        state,
        const(T(values((16, 9), uint8), 0.02, 120)),
        const(T(values((16,), int32), 0.02 / 128)),
        cell,
    ]
    add("LSTM/basic", operands, [state, cell, state, T(cell.array, 2**-12)], "LSTM", **basic)
    for name in list(CASES)[-2:]:
        del CASES[name].table.outputs[2:]
        CASES[name].table.operators[0].outputs = list(range(5, 9))


def control():
    x, y = T(values((3, 4))), plain(float32)
    for condition in (False, True):
        graph = new_graph()
        for name in ["NEG", "ABS"]:
            Graph(graph.model).op(name, [x], y)
        graph.op("IF", [T(np.array([condition])), x], y, "If", thenSubgraphIndex=1, elseSubgraphIndex=2)
        CASES[f"IF-{condition}"] = graph

    graph, count = new_graph(), T(np.array(1, int32))
    test, body = Graph(graph.model), Graph(graph.model)
    test.op("LESS", [count, const(4)], plain(bool))
    test.tensor(x)
    body.table.outputs = body.op("ADD", [count, const(1)], plain(int32), "Add") + body.op("SIN", [x], y)
    graph.op("WHILE", [count, x], [plain(int32), y], "While", condSubgraphIndex=1, bodySubgraphIndex=2)
    CASES["WHILE"] = graph


def sparse():
    def level(size, segments=None, indices=None):
        table = schema.DimensionMetadataT()
        table.denseSize, table.format = size, int(segments is not None)
        if segments:
            table.arraySegmentsType, table.arraySegments = (
                schema.SparseIndexVector.Int32Vector,
                schema.Int32VectorT(),
            )
            table.arrayIndicesType, table.arrayIndices = (
                schema.SparseIndexVector.Uint8Vector,
                schema.Uint8VectorT(),
            )
            table.arraySegments.values, table.arrayIndices.values = segments, indices
        return table

    sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.blockMap = [0, 1, 2], [1]
    sparsity.dimMetadata = [level(3), level(0, [0, 2, 2, 3], [0, 3, 1]), level(2)]
    graph = one_builtin("DENSIFY", [T(values((6,)), constant=True, sparsity=sparsity)], plain(float32))
    graph.table.tensors[0].shape = [3, 8]
    graph.op("ADD", [1, T(values((8,)))], plain(float32), "Add")
    CASES["DENSIFY"] = graph


for group in (
    arithmetic,
    activations,
    conversions,
    products,
    images,
    reductions,
    moves,
    recurrences,
    control,
    sparse,
):
    group()
