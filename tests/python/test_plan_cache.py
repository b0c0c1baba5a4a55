"""What a session keeps from one shape to the next."""

import numpy as np
import pytest
from onnx import TensorProto

import anygpu
from lite import values
from spies import acting_as, apart
from support import Const, Net, assert_same, floats, ints, open_session

SIZE = 2048


def run_sixty_shapes(form):
    """The weight takes 4 to 16 MiB."""
    net, codes = Net(), values((SIZE, SIZE), np.int8)
    real = codes / np.float32(64)
    weights = {
        "dequantized": lambda: net.op("DequantizeLinear", Const(codes), Const(np.float32(1 / 64))),
        "cast": lambda: net.op("Cast", Const(real.astype(np.float16)), to=TensorProto.FLOAT),
        "computed": lambda: net.op("Neg", net.op("Transpose", Const(-real.T))),
    }[form]()
    session = open_session(
        net.model(net.op("MatMul", net.input(floats(1, SIZE), "x", ["n", SIZE]), weights)), "vulkan"
    )
    for rows in range(1, 61):
        x = floats(rows, SIZE)
        assert_same(session.run(None, {"x": x}), [x @ real], atol=1e-3)


@pytest.mark.usefixtures("cache_for_spies")
@pytest.mark.parametrize("form", ["dequantized", "cast", "computed"])
def test_all_shapes_share_one_copy_of_a_weight(form):
    apart(run_sixty_shapes, form, **acting_as("phone"), SPY_HEAP_MIB="56", SPY_QUIET="1")


def test_a_warm_run_plans_nothing_however_many_segments_there_are():
    net = Net()
    x = net.input(floats(4, 8))
    for _ in range(300):
        x = net.op("SequenceAt", net.op("SequenceConstruct", net.op("Softmax", x)), Const(ints(0)[0]))
    profile = anygpu.profile(net.model(x).SerializeToString(), net.feed, "host", runs=2)
    [planning] = (part for part in profile.data["parts"] if part["name"] == "plan")
    assert planning["first_count"] >= 300
    assert planning["warm_ms"] == 0
