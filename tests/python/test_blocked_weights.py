"""Weights of 2 to 16 bits that the kernels decode as they load them."""

import ml_dtypes
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

import anygpu
import lite
from lite import T, const, one_builtin, plain, values
from support import Const, Net, assert_matches_onnx_runtime, assert_same, floats, ints, open_session

F32 = np.float32
CODE_TYPES = {
    name: getattr(ml_dtypes, name, None) or getattr(np, name)
    for name in ("int2", "uint2", "int4", "uint4", "int8", "uint8")
}


def codes(shape, type_name, seed=0):
    limits = ml_dtypes.iinfo(CODE_TYPES[type_name])
    return values(shape, np.int16, limits.min, limits.max, seed).astype(CODE_TYPES[type_name])


def dequantized(net, shape, type_name, axis=None, block_size=0, has_zero_points=True):
    """With one scale, one for each index of the axis, or one for each block along it."""
    if block_size:
        parameters = tuple(-(-size // block_size) if i == axis else size for i, size in enumerate(shape))
    else:
        parameters = () if axis is None else (shape[axis],)
    largest = 2.0 / ml_dtypes.iinfo(CODE_TYPES[type_name]).max
    return net.op(
        "DequantizeLinear",
        Const(codes(shape, type_name)),
        Const(floats(*parameters, low=largest / 4, high=largest)),
        Const(codes(parameters, type_name, seed=1)) if has_zero_points else None,
        axis=axis or 0,
        block_size=block_size,
    )


def multiplied(rows, shape, *form, **options):
    net = Net(25)
    return net, net.op("MatMul", floats(rows, shape[0]), dequantized(net, shape, *form, **options))


def transposed(rows, shape, *form):
    net = Net(25)
    return net, net.op("Gemm", floats(rows, shape[1]), dequantized(net, shape, *form), transB=1)


def convolved(shape, *form, group=1, kind="Conv"):
    net = Net(25)
    image = floats(1, shape[1] * group if kind == "Conv" else shape[0], 6, 5)
    return net, net.op(kind, image, dequantized(net, shape, *form), pads=[1] * 4, group=group)


def gathered(shape, *form, axis=0):
    net = Net(25)
    return net, net.op("Gather", dequantized(net, shape, *form), ints(3, 0, -1, 3), axis=axis)


DEQUANTIZED = {
    "product/one_scale": multiplied(5, (70, 9), "int8"),
    "product/columns": multiplied(1, (70, 33), "uint8", 1),
    "product/rows": multiplied(5, (70, 9), "int8", 0),
    "product/int4_blocks": multiplied(7, (96, 37), "int4", 0, 32, has_zero_points=False),
    "product/uint4_ragged_blocks": multiplied(1, (75, 19), "uint4", 0, 16),
    "product/odd_blocks": multiplied(3, (35, 6), "int4", 0, 5),
    "product/int2_blocks": multiplied(9, (80, 21), "int2", 0, 16),
    "product/uint2_blocks": multiplied(1, (64, 5), "uint2", 0, 32),
    "product/blocks_of_columns": multiplied(3, (20, 48), "uint4", 1, 16),
    "product/transposed": transposed(4, (11, 64), "uint4", 1, 32),
    "conv/filters": convolved((10, 24, 3, 3), "int8", 0),
    "conv/blocks": convolved((10, 40, 3, 3), "int4", 1, 16),
    "conv/groups": convolved((12, 16, 3, 3), "uint4", 0, group=2),
    "conv/depthwise": convolved((12, 1, 3, 3), "int8", 0, group=12),
    "conv/transposed": convolved((8, 5, 3, 3), "int4", 1, kind="ConvTranspose"),
    "gather/one_scale": gathered((9, 35), "uint8"),
    "gather/blocks": gathered((9, 50), "int4", 1, 16),
    "gather/int2_rows": gathered((9, 7), "int2", 0),
    "gather/columns": gathered((32, 6), "uint4", 0, 16, axis=1),
}


@pytest.mark.sweep(opencl=4, vulkan=2)
@pytest.mark.parametrize("name", DEQUANTIZED)
def test_dequantized_weights_match_onnx_s_reference(name, device):
    net, result = DEQUANTIZED[name]
    model = net.model(result)
    expected = ReferenceEvaluator(model).run(None, net.feed)
    assert_same(open_session(model, device).run(None, net.feed), expected, atol=1e-4)


def matmul_nbits(rows, k, n, bits, block_size, zero_points=None, dtype=F32, extra=(), **attributes):
    blocks, net = -(-k // block_size), Net()
    zero_points = {
        None: None,
        "packed": Const(values((n, -(-blocks * bits // 8)), np.uint8)),
        "float": Const(floats(n, blocks, low=5, high=9)),
    }[zero_points]
    result = net.op(
        "MatMulNBits",
        floats(*rows, k).astype(dtype),
        Const(values((n, blocks, block_size * bits // 8), np.uint8)),
        Const((floats(n, blocks, low=0.5) / 2**bits).astype(dtype)),
        zero_points,
        *extra,
        domain="com.microsoft",
        K=k,
        N=n,
        bits=bits,
        block_size=block_size,
        **attributes,
    )
    return net, result


def block_gather(table, bits, has_zero_points):
    net, blocks = (
        Net(),
        (table.shape[0], -(-table.shape[1] * (8 // bits if table.dtype == np.uint8 else 1) // 16)),
    )
    if table.dtype == np.uint8:
        zero_points = values((blocks[0], -(-blocks[1] * bits // 8)), np.uint8)
    else:
        zero_points = codes(blocks, table.dtype.name)
    operands = [Const(table), ints(3, 0, 8).reshape(1, 3), Const(floats(*blocks))]
    operands += [Const(zero_points)] * has_zero_points
    return net, net.op("GatherBlockQuantized", *operands, domain="com.microsoft", block_size=16, bits=bits)


LOW_BIT = {
    "MatMulNBits/vector": matmul_nbits((1,), 96, 37, 4, 32),
    "MatMulNBits/ragged": matmul_nbits((2, 7), 75, 9, 4, 16, "packed"),
    "MatMulNBits/float_zero_points": matmul_nbits((3,), 64, 9, 4, 32, "float"),
    "MatMulNBits/bias": matmul_nbits((3,), 128, 9, 4, 128, extra=[None, Const(floats(9))]),
    "MatMulNBits/2_bits": matmul_nbits((5,), 96, 12, 2, 32, "packed"),
    "MatMulNBits/8_bits": matmul_nbits((5,), 96, 12, 8, 32, "packed"),
    "GatherBlockQuantized/int4": block_gather(codes((9, 40), "int4"), 4, False),
    "GatherBlockQuantized/uint4": block_gather(codes((9, 48), "uint4"), 4, True),
    "GatherBlockQuantized/packed": block_gather(values((9, 24), np.uint8), 4, True),
    "GatherBlockQuantized/bytes": block_gather(values((9, 32), np.uint8), 8, False),
}


@pytest.mark.sweep(opencl=4, vulkan=2)
@pytest.mark.parametrize("name", LOW_BIT)
def test_low_bit_ops_match_onnx_runtime(name, device):
    net, result = LOW_BIT[name]
    assert_matches_onnx_runtime(net.model(result), net.feed, device)


def test_low_bit_weights_under_float16_activations(device):
    net, result = matmul_nbits((3,), 64, 9, 4, 32, dtype=np.float16)
    assert_matches_onnx_runtime(net.model(result), net.feed, device, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"extra": [Const(np.zeros(64, np.int32))]}, "g_idx"), ({"weight_prepacked": 1}, "prepacked")],
)
def test_other_arrangements_of_the_codes_are_refused(options, message):
    net, result = matmul_nbits((1,), 64, 8, 4, 32, **options)
    with pytest.raises(anygpu.UnsupportedError, match=message):
        open_session(net.model(result)).run(None, net.feed)


def cast_from_float16():
    net = Net()
    weights = net.op("Cast", Const(floats(1024, 1024).astype(np.float16)), to=TensorProto.FLOAT)
    return net, net.op("MatMul", floats(2, 1024), weights)


LARGE = {
    "int8": lambda: multiplied(2, (1024, 1024), "int8", 1),
    "int4": lambda: multiplied(2, (2048, 1024), "int4", 0, 32, has_zero_points=False),
    "MatMulNBits": lambda: matmul_nbits((2,), 2048, 1024, 4, 32, "packed"),
    "conv": lambda: convolved((512, 256, 3, 3), "int8", 0),
    "gather": lambda: gathered((4096, 512), "uint4", 1, 32),
    "float16": cast_from_float16,
}


@pytest.mark.sweep(opencl=3)
@pytest.mark.parametrize("name", LARGE)
def test_no_float_copy_reaches_the_device(name, device):
    net, result = LARGE[name]()
    file = net.model(result).SerializeToString()
    [used] = anygpu.profile(file, net.feed, device, fallback=False, runs=1).data["devices"]
    assert len(file) / 2 < used["peak_bytes"] < 1.15 * len(file) + 2**18


def nibbles(signed):
    low, high = (signed.ravel().astype(np.uint8) & 15).reshape(-1, 2).T
    return low | high << 4


def store_in_4_bits(graph, position):
    table = graph.table.tensors[graph.table.operators[0].inputs[position]]
    buffer = graph.model.buffers[table.buffer]
    table.type, buffer.data = schema.TensorType.INT4, nibbles(buffer.data.view(np.int8))
    return table


def four_bit_builtin(name, x, shape, y, options, axis=0, **fields):
    weights = const(T(values(shape, np.int8, -7, 7), floats(shape[axis], low=0.01, high=0.03), 0, axis))
    bias = [const(T(values((shape[axis],), np.int32), x.scale * weights.scale))] if x.scale else []
    graph = one_builtin(name, [x, weights, *bias], y, options, **fields)
    store_in_4_bits(graph, 1)
    return graph


STEPS = {"strideH": 1, "strideW": 1}
BYTES, OUT = lite.coded((1, 6, 5, 16), np.int8, 2, 5), lite.result(np.int8, 4, -3)
FOUR_BIT = {
    "CONV_2D": four_bit_builtin("CONV_2D", BYTES, (6, 3, 3, 16), OUT, "Conv2D", **STEPS),
    "DEPTHWISE_CONV_2D": four_bit_builtin(
        "DEPTHWISE_CONV_2D", BYTES, (1, 3, 3, 16), OUT, "DepthwiseConv2D", 3, depthMultiplier=1, **STEPS
    ),
    "FULLY_CONNECTED": four_bit_builtin("FULLY_CONNECTED", BYTES, (6, 80), OUT, "FullyConnected"),
}


@pytest.mark.sweep(opencl=3)
@pytest.mark.parametrize("name", FOUR_BIT)
def test_4_bit_tflite_weights_match_litert(name, device):
    lite.assert_matches_litert(FOUR_BIT[name], device)


def blockwise(name, operands, position, weights, scales, *options):
    graph = one_builtin(name, operands, plain(F32), *options)
    table = store_in_4_bits(graph, position)
    details = schema.BlockwiseQuantizationT()
    details.scales, details.zeroPoints = graph.tensor(const(T(scales))), -1
    details.blockSize = weights.shape[1] // scales.shape[1]
    table.quantization = schema.QuantizationParametersT()
    table.quantization.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    table.quantization.details = details
    return lite.packed(graph.model), graph.feed


def test_blockwise_tflite_weights(device):
    weights, scales = values((10, 96), np.int8, -8, 7), floats(10, 3, low=0.02, high=0.1).astype(np.float16)
    real, x, rows = weights * scales.astype(F32).repeat(32, 1), floats(4, 96), np.int32([7, 0, 9])

    data, feed = blockwise(
        "FULLY_CONNECTED", [T(x), const(T(weights)), None], 1, weights, scales, "FullyConnected"
    )
    found = anygpu.Session(data, device, fallback=False).run(None, feed)
    assert_same(found, [x @ real.T])
    # LiteRT also rounds the activations to 8 bits.
    assert_same(found, lite.litert(data, [x], reference=False), atol=0.03)

    data, feed = blockwise("EMBEDDING_LOOKUP", [T(rows), const(T(weights))], 1, weights, scales)
    assert_same(anygpu.Session(data, device, fallback=False).run(None, feed), [real[rows]])
