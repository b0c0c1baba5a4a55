"""Adds to CASES the builtins that few models use."""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy import complex64, float32, int8, int16, int32, int64, uint8, uint32

from lite import Graph, T, coded, const, new_graph, one_builtin, plain, result, values
from lite_cases import CASES, add, lstm_operands

X, Y = T(values((3, 5, 7))), plain(float32)


def elementwise():
    add(
        "ATAN2",
        [T(np.float32([0, 1, -1, 2, -0.5, 0])[:, None].repeat(5, 1)), T(np.float32([[0, 1, -1, 3, -2]] * 6))],
        Y,
    )
    for source, target in [(float32, int32), (float32, uint8), (int16, uint32), (uint8, int8)]:
        add("BITCAST", [T(values((5, 2), source))], plain(target))
    add("FAKE_QUANT", [X], Y, "FakeQuant", min=-1.3, max=0.9, numBits=5)
    add(
        "BUCKETIZE",
        [T(np.arange(-9, 9, dtype=float32) / 4)],
        plain(int32),
        "Bucketize",
        boundaries=[-2, -1, 0, 0.5, 1],
    )
    for name in ["ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"]:
        add(f"STABLEHLO_{name}", [X, T(values((3, 5, 7), seed=1))], Y)
    for name in ["AND", "SHIFT_LEFT"]:
        add(f"STABLEHLO_{name}", [coded((5, 7), int32), T(values((5, 7), int32, 0, 20))], plain(int32))


def updates():
    for dtype, start in product((float32, int8), [(0, 1, 2), (0, 9, -3)]):
        operands = [coded((3, 5, 7), dtype), coded((3, 2, 4), dtype), T(np.int32(start))]
        add("DYNAMIC_UPDATE_SLICE", operands, result(dtype))
    for given in (values((3,)), float32(4)):
        add(
            "SPARSE_TO_DENSE",
            [T(np.int32([[0, 1], [2, 0], [3, 4]])), const([4, 5]), T(given), const(-1, float32)],
            Y,
            "SparseToDense",
        )
    add("MATRIX_DIAG", [X], Y)
    add("MATRIX_SET_DIAG", [X, T(values((3, 5)))], Y)
    add("SEGMENT_SUM", [T(values((6, 3))), T(np.int32([0, 0, 1, 2, 2, 2]))], Y)
    for name in ["SUM", "PROD", "MAX", "MIN"]:
        add(f"UNSORTED_SEGMENT_{name}", [X, T(values((3, 5), int32, -1, 3)), const([5])], Y)
    add("REVERSE_SEQUENCE", [X, T(np.int32([5, 1, 3]))], Y, "ReverseSequence", seqDim=1, batchDim=0)
    add("UNIQUE", [T(values((40,), int32, 0, 20))], [plain(int32)] * 2, "Unique")


def volumes():
    x, weights = T(values((2, 4, 5, 6, 3))), const(T(values((2, 3, 2, 3, 3))))
    bias, strides = const(T(values((3,)))), {"strideD": 2, "strideH": 1, "strideW": 3}
    for padding, size in [(0, (2, 8, 5, 18, 3)), (1, (2, 8, 7, 17, 3))]:
        add(
            "CONV_3D",
            [x, weights, bias],
            Y,
            "Conv3D",
            padding=padding,
            dilationHFactor=2,
            fusedActivationFunction=1,
            **strides,
        )
        add("CONV_3D_TRANSPOSE", [const(size), weights, x, bias], Y, "Conv3D", padding=padding, **strides)


def spectra():
    for name, lengths in [("REAL", [4, 8]), ("IMAG", [8, 4]), ("COMPLEX_ABS", [1, 64])]:
        graph = one_builtin("RFFT2D", [X, const(lengths)], plain(complex64))
        graph.op(name, graph.op("RESHAPE", [*graph.table.outputs, const([3, -1])], plain(complex64)), Y)
        CASES[f"RFFT2D-{name}"] = graph


def with_combiner(combiner, *arguments, **fields):
    graph = one_builtin(*arguments, **fields)
    Graph(graph.model).op(combiner, [T(float32(0))] * 2, Y)
    CASES[f"{arguments[0]}-{combiner}"] = graph


def windows():
    fill = T(np.array(0.5, float32))
    add("DILATE", [X, const([1, 2, 3]), fill], Y)
    for function in (1, 4):
        sizes = [const(each, int64) for each in ([1, 2, 3], [1, 2, 1], [2, 1, 2])]
        add("REDUCE_WINDOW", [X, fill, *sizes], Y, "ReduceWindow", reduceFunction=function)
    add(
        "STABLEHLO_PAD",
        [X, fill],
        Y,
        "StablehloPad",
        edgePaddingLow=[0, 1, -1],
        edgePaddingHigh=[1, 0, 2],
        interiorPadding=[0, 1, 2],
    )
    picks = T(np.int64([[1], [4], [0], [1]]))
    add(
        "STABLEHLO_GATHER",
        [X, picks],
        Y,
        "StablehloGather",
        offsetDims=[0, 2],
        collapsedSliceDims=[1],
        startIndexMap=[1],
        indexVectorDim=1,
        sliceSizes=[3, 1, 6],
    )
    next(reversed(CASES.values())).table.tensors[-1].shape = [3, 4, 6]
    for combiner in ["STABLEHLO_ADD", "STABLEHLO_MAXIMUM"]:
        with_combiner(
            combiner,
            "STABLEHLO_REDUCE_WINDOW",
            [X, T(np.zeros(1, float32))],
            Y,
            "StablehloReduceWindow",
            windowDimensions=[1, 2, 3],
            windowStrides=[1, 2, 2],
            baseDilations=[1, 1, 2],
            windowDilations=[1, 2, 1],
            padding=[0, 0, 1, 1, 2, -1],
            bodySubgraphIndex=1,
        )
        with_combiner(
            combiner,
            "STABLEHLO_SCATTER",
            [X, picks, T(values((3, 4, 7)))],
            Y,
            "StablehloScatter",
            updateWindowDims=[0, 2],
            insertedWindowDims=[1],
            scatterDimsToOperandDims=[1],
            indexVectorDim=1,
            updateComputationSubgraphIndex=1,
        )


def zeros(*shape):
    return T(np.zeros(shape, float32), variable=True)


def rnn_operands(batch, seed, hybrid=False):
    def weights(*shape):
        return const(
            T(values(shape, int8, -127, seed=seed), 0.004) if hybrid else T(values(shape, seed=seed) / 4)
        )

    return [weights(5, 6), weights(5, 5), const(T(values((5,), seed=seed))), zeros(batch, 5)]


def recurrences():
    x = T(values((3, 2, 6)))
    for hybrid in (False, True):
        add("RNN", [T(values((3, 6))), *rnn_operands(3, 0, hybrid)], Y, "RNN", fusedActivationFunction=4)
    for time_major, batch in [(False, 3), (True, 2)]:
        options = {"timeMajor": time_major, "fusedActivationFunction": 4}
        add("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *rnn_operands(batch, 0)], Y, "SequenceRNN", **options)
        options["mergeOutputs"], outputs = time_major, [Y] * (2 - time_major)
        operands = [x, *rnn_operands(batch, 0), *rnn_operands(batch, 1), None, None, None]
        add("BIDIRECTIONAL_SEQUENCE_RNN", operands, outputs, "BidirectionalSequenceRNN", **options)
        ahead, back = (lstm_operands("float", (3, 2, 6), batch, cifg, 1, 1, 0)[0] for cifg in (0, 1))
        operands = [*ahead[:18], *back[1:18], *ahead[18:20], *back[18:20], *[None] * 9]
        add(
            "BIDIRECTIONAL_SEQUENCE_LSTM",
            operands,
            outputs,
            "BidirectionalSequenceLSTM",
            cellClip=0.9,
            **options,
        )
    long_operands = lstm_operands("float", (2, 150, 6), 2, 0, 0, 0, 0)
    add(
        "UNIDIRECTIONAL_SEQUENCE_LSTM/long",
        *long_operands,
        "UnidirectionalSequenceLSTM",
        fusedActivationFunction=4,
    )

    weights = [const(T(values(shape))) for shape in [(8, 6), (8, 5), (4,)]]
    add("SVDF", [T(values((2, 6))), *weights, zeros(2, 40)], Y, "SVDF", rank=2, fusedActivationFunction=1)
    weights = [const(coded((8, 6), int8)), const(coded((8, 5), int16)), const(T(values((4,), int32), 1e-8))]
    state = replace(coded(np.zeros((2, 40), int16), int16, 9), variable=True)
    add(
        "SVDF",
        [coded((2, 6), int8, 2, 5), *weights, state],
        result(int8, 20, -3),
        "SVDF",
        rank=2,
        fusedActivationFunction=1,
    )


def soft_suppression():
    corners = values((60, 2), low=0)
    boxes = [T(np.concatenate([corners, corners + 0.7], 1)), T(values((60,), low=0))]
    for most, overlap in [(3, 1), (50, 1), (50, 0.4)]:
        limits = [const(most), *(const(each, float32) for each in (overlap, 0.3, 0.25))]
        add("NON_MAX_SUPPRESSION_V5/soft", boxes + limits, [plain(int32), Y, plain(int32)])


def composite():
    graph = new_graph()
    body = Graph(graph.model)
    body.op("MUL", body.op("SIN", [X], Y) * 2, Y, "Mul")
    graph.op(
        "STABLEHLO_COMPOSITE",
        [X],
        Y,
        "StableHLOComposite",
        name="any.name",
        decompositionSubgraphIndex=1,
        compositeAttributes=[0],
    )
    CASES["STABLEHLO_COMPOSITE"] = graph


for group in (elementwise, updates, volumes, spectra, windows, recurrences, soft_suppression, composite):
    group()
