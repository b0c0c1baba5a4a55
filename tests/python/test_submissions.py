"""How often a run calls on the driver for submissions, waits and memory."""

from collections import Counter

import numpy as np
import pytest

import anygpu
from spies import STAND_INS, VALIDATION, acting_as, apart, mark
from support import Const, Net, assert_same, floats, ints, one_op, open_session

pytestmark = pytest.mark.usefixtures("cache_for_spies")

MIB = 1 << 20


def forty_gathers(api):
    net = Net()
    x, order = net.input(floats(4, 8), "x", ["n", 8]), net.input(ints(*range(8)), "order")
    for _ in range(40):
        x = net.op("Gather", x, order, axis=1)
    session = open_session(net.model(x), api)

    def run(rows, order=(1, 2, 0, 3, 4, 5, 6, 7)):
        """The first three columns turn once each time, and 40 turns are as good as one."""
        x = floats(rows, 8)
        found = session.run(None, {"x": x, "order": ints(*order)})
        assert_same(found, [x[:, order]])

    return run


def run_warm(api):
    run = forty_gathers(api)
    run(4)
    with pytest.raises(anygpu.InputError, match="index 9 is out of range for an axis of size 8"):
        run(4, (0, 1, 2, 9, 4, 5, 6, 7))
    run(4)
    run(4)
    mark()
    run(4)
    mark()


@pytest.mark.parametrize("role", ["nvidia", "amd-apu", "phone"])
def test_a_warm_vulkan_run_is_one_submission_and_one_wait(role):
    cold, warm, _ = apart(run_warm, "vulkan", **acting_as(role), **VALIDATION)
    assert [event for event in warm if event != "copy"] == ["submit", "wait"]
    assert not {"hazard", "idle"} & set(cold)


def test_a_warm_opencl_run_waits_once():
    warm = Counter(apart(run_warm, "opencl", **acting_as("arm"))[1])
    assert (warm["launch"], warm["wait"], warm["queue"]) == (40, 1, 0)


def run_many_shapes():
    run = forty_gathers("vulkan")
    for rows in range(1, 501):
        run(rows)
    mark()


def test_many_shapes_share_a_few_allocations():
    events = Counter(event.split()[0] for event in apart(run_many_shapes, **acting_as("nvidia"))[0])
    assert 0 < events["allocate"] - events["free"] <= 64


def run_long_product():
    model, feed = one_op("MatMul", [floats(1024, 2048), Const(floats(2048, 1024))])
    session = open_session(model, "vulkan")
    session.run(None, feed)
    mark()
    session.run(None, feed)
    mark()


def test_the_pieces_of_long_work_follow_each_other_without_a_wait():
    """4.3 GFLOP, where an unknown GPU takes 2 at a time."""
    assert apart(run_long_product, **acting_as("phone"))[1] == ["submit"] * 3 + ["wait"]


def negate(api, mebibytes):
    x = floats(mebibytes * MIB // 4)
    model, feed = one_op("Neg", [x])
    assert_same(open_session(model, api).run(None, feed), [-x])


def types_allocated(role, mebibytes, **environment):
    [events] = apart(negate, "vulkan", mebibytes, **acting_as(role), **environment)
    return {int(event.split()[-1]) for event in events if event.startswith("allocate")}


def test_an_apu_computes_in_local_memory_until_it_is_full():
    """Of its types, 0 and 2 are local to the device, 1 is the host's, and 3 is the host's and cached."""
    assert types_allocated("amd-apu", 4) == {2, 3}
    assert types_allocated("amd-apu", 24, SPY_HEAP_MIB="16") >= {1}


def test_a_tensor_larger_than_the_staging_memory_arrives_whole():
    apart(negate, "vulkan", 70, **acting_as("amd"), **VALIDATION)


def fill_the_heap(api):
    model, _ = one_op("Relu", [floats(1)])
    session = open_session(model, api)
    with pytest.raises(anygpu.DeviceError, match=r"out of (device )?memory"):
        [session.upload(np.zeros(4 * MIB, np.uint8)) for _ in range(9)]
    negate(api, 4)


@pytest.mark.parametrize("role", ["arm", "phone"])
def test_a_full_heap_is_an_error_that_passes(role):
    apart(fill_the_heap, STAND_INS[role].api, **acting_as(role), SPY_HEAP_MIB="32")
