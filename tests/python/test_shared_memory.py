"""Large arrays are read where they lie and returned without a copy, which must never show."""

import mmap

import numpy as np
import pytest

from support import Net, assert_same, floats, ints, open_session

X = floats(300, 101)


def test_results_share_memory_with_nothing(device):
    net = Net()
    x = net.input(X.copy(), "x")
    y = net.op("Neg", x)
    model = net.model(y, net.op("Identity", y), net.op("Identity", x), net.op("Reshape", x, ints(-1)))
    session = open_session(model, device)
    kept = session.upload(X)
    runs = [session.run(None, net.feed | extra) for extra in ({}, {}, {"x": kept}, {"x": kept})]
    for outputs in runs:
        for array, expected in zip(outputs, [-X, -X, X, X.ravel()], strict=True):
            assert_same([array], [expected])
            array[...] = 0
    assert_same([net.feed["x"], kept.numpy()], [X, X])


def test_a_result_on_the_device_and_a_state_outlive_a_change_of_the_input():
    net = Net()
    before, x = net.input(X, "before"), net.input(X, "x")
    session = open_session(net.model(net.op("Identity", x, name="after"), net.op("Neg", before, name="y")))
    state, array = session.new_state(carry={"after": "before"}), X.copy()
    [same] = session.run_on_device(["after"], {"before": X, "x": array})
    session.run(None, {"x": array}, state=state)
    array[...] = 0
    assert_same([same.numpy(), *session.run(None, {"x": array}, state=state)], [X, -X])


@pytest.mark.parametrize("offset", [0, 1, 4])
def test_an_array_may_be_unaligned_or_end_with_its_mapping(offset):
    size = -(-(X.nbytes + offset) // mmap.PAGESIZE) * mmap.PAGESIZE
    array = np.frombuffer(mmap.mmap(-1, size), np.float32, X.size, size - X.nbytes - offset).reshape(X.shape)
    array[...] = X
    net = Net()
    session = open_session(net.model(net.op("Abs", array)))
    assert_same(session.run(None, net.feed), [np.abs(X)])
