"""Runs that go on while the caller does something else, and stopping them."""

import itertools
import signal
import threading

import numpy as np
import onnx.parser
import pytest

import anygpu
from support import floats, one_op, open_session

ENDLESS = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
repeat (int64 count, float[4] x) => (float[4] y) {
  y = Loop(count, , x) <body = step (int64 i, bool go, float[4] a) => (bool again, float[4] b) {
    again = Identity(go)
    b = Neg(a)
  }>
}""")
FOR_EVER = {"count": 2**62, "x": floats(4)}


@pytest.fixture
def endless(device):
    return open_session(ENDLESS, device, max_loop_iterations=2**62)


def test_async_runs_take_their_inputs_at_the_call(device):
    model, feed = one_op("Neg", [floats(1000)])
    session, futures = open_session(model, device), []
    for value in range(5):
        feed["x0"][:] = value
        futures.append(session.run_async(None, feed))
    assert [set(future.result()[0]) for future in futures] == [{-value} for value in range(5)]


def test_python_goes_on_during_a_run_and_can_cancel_it(endless):
    stop, started = threading.Event(), threading.Event()
    future = endless.run_async(None, FOR_EVER, should_stop=lambda: started.set() or stop.is_set())
    assert started.wait(60) and not future.done()
    stop.set()
    with pytest.raises(anygpu.CancelledError):
        future.result(60)
    np.testing.assert_array_equal(endless.run(None, FOR_EVER | {"count": 3})[0], -floats(4))


def test_ctrl_c_stops_a_run(endless):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        endless.run(None, FOR_EVER)
    np.testing.assert_array_equal(endless.run(None, FOR_EVER | {"count": 2})[0], floats(4))


def test_one_long_launch_on_the_host_can_be_cancelled():
    net_model, feed = one_op("MaxPool", [floats(1, 16, 1500, 1500)], kernel_shape=[700, 700])
    calls = itertools.count()
    with pytest.raises(anygpu.CancelledError):
        open_session(net_model).run(None, feed, should_stop=lambda: next(calls) > 1)
