"""Single ops with awkward shapes and attributes, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto

from support import Const, assert_matches_onnx_runtime, floats, ints, one_op


def case(kind, *operands, **attributes):
    return pytest.param(kind, operands, attributes, id=kind)


BYTES = np.array([-128, -1, 0, 100, 127], np.int8)

CASES = [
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


@pytest.mark.parametrize(("kind", "operands", "attributes"), CASES)
def test_matches_onnx_runtime(kind, operands, attributes, device):
    assert_matches_onnx_runtime(*one_op(kind, operands, **attributes), device)
