"""What a forked child can do with its parent's sessions. Each case forks a process of its own."""

import gc
import os
import signal
import sys
import threading

import pytest

import anygpu
from spies import apart
from support import Const, assert_same, floats, one_op, open_session
from test_long_runs import ENDLESS, FOR_EVER

X, WEIGHTS = floats(256, 512), floats(512, 512)
MODEL, FEED = one_op("MatMul", [X, Const(WEIGHTS)])


def assert_right(outputs):
    assert_same(outputs, [X @ WEIGHTS], atol=1e-4)


def in_child(function):
    """The child leaves as a program does, so its destructors run too."""
    if not (child := os.fork()):
        signal.alarm(60)
        function()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0, "the child failed, hung or crashed"


def use_the_host():
    session = open_session(MODEL, threads=3)

    def use():
        assert_right(session.run(None, FEED))
        assert_right(session.run_async(None, FEED).result())
        assert_right(open_session(MODEL, threads=3).run(None, FEED))

    use()
    in_child(lambda: (use(), in_child(use)))
    use()


def test_the_host_works_in_children_and_grandchildren():
    apart(use_the_host)


def use_a_gpu(api):
    held = [open_session(MODEL, api)]
    held += held[0].run_on_device(None, FEED)

    def use():
        for attempt in (
            lambda: held[0].run(None, FEED),
            lambda: held[1].numpy(),
            lambda: open_session(MODEL, api),
        ):
            with pytest.raises(anygpu.DeviceError, match=r"made by fork.*spawn"):
                attempt()
        held.clear()
        gc.collect()
        with pytest.warns(anygpu.FallbackWarning, match="fork"):
            assert_right(open_session(MODEL, api, fallback=True).run(None, FEED))

    in_child(use)
    in_child(lambda: None)
    assert_right(held[0].run(None, FEED))
    assert_right([held[1].numpy()])


@pytest.mark.parametrize("api", ["opencl", "vulkan"])
def test_a_gpu_of_the_parent_names_fork_and_can_be_dropped(api):
    apart(use_a_gpu, api)


def use_a_gpu_first_in_the_child(api):
    assert_right(open_session(MODEL).run(None, FEED))
    in_child(lambda: assert_right(open_session(MODEL, api).run(None, FEED)))


@pytest.mark.parametrize("api", ["opencl", "vulkan"])
def test_a_gpu_that_the_parent_never_used_works(api):
    apart(use_a_gpu_first_in_the_child, api)


def fork_during_a_run():
    session = open_session(ENDLESS, max_loop_iterations=2**62)
    running, forked = threading.Event(), threading.Event()
    run = session.run_async(None, FOR_EVER, should_stop=lambda: running.set() or forked.wait())

    def use():
        with pytest.raises(anygpu.Error, match="another thread was running this session"):
            session.run(None, FOR_EVER)
        assert_right(open_session(MODEL).run(None, FEED))

    running.wait()
    try:
        in_child(use)
    finally:
        forked.set()
    assert isinstance(run.exception(), anygpu.CancelledError)


def test_a_session_that_was_running_says_so():
    apart(fork_during_a_run)
