"""A warm OpenCL run hands the driver all its launches in one call, where that is known to work."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import anygpu
from spies import acting_as, apart, mark
from support import Net, assert_same, floats, ints, open_session

pytestmark = pytest.mark.usefixtures("no_cache")

LAUNCHES = 20
AS_A_GPU = {"ANYGPU_LIMITS": "adreno-740"}


def chain_of_gathers(holds_output=False):
    """Each launch reads all that the one before wrote, and each run has another input."""
    net = Net()
    x, order = net.input(floats(4, 64), "x", ["n", 64]), net.input(ints(*range(64)), "order")
    for _ in range(LAUNCHES):
        x = net.op("Gather", x, order, axis=1)
    session = open_session(net.model(x), "opencl", self_test=False)
    held = []

    def run(seed, rows=4):
        random = np.random.default_rng(seed)
        x, order = random.random((rows, 64), np.float32), random.permutation(64)
        outputs = session.run_on_device(None, {"x": x, "order": order})
        held[:] = outputs if holds_output else []
        found = [outputs[0].numpy()]
        for _ in range(LAUNCHES):
            x = x[:, order]
        assert_same(found, [x], rtol=0, atol=0)

    return run


def run_four_times():
    run = chain_of_gathers()
    for seed in range(4):
        run(seed)
        mark()


def calls_in_each_run(function, roles, **environment):
    return [Counter(events) for events in apart(function, **acting_as(roles), **environment)]


def test_a_command_buffer_takes_over_from_the_second_run():
    first, second, *warm, _ = calls_in_each_run(run_four_times, "", **AS_A_GPU)
    assert (first["launch"], first["replay"], second["launch"]) == (LAUNCHES, 0, 0)
    assert [(run["launch"], run["replay"], run["wait"]) for run in warm] == [(0, 1, 1)] * 2


def run_holding_each_output():
    run = chain_of_gathers(holds_output=True)
    for seed in range(6):
        run(seed)
        mark()


def test_outputs_that_alternate_are_replayed_too():
    runs = calls_in_each_run(run_holding_each_output, "", **AS_A_GPU)
    assert [run["launch"] for run in runs[:6]] == [LAUNCHES] * 2 + [0] * 4


def run_in_turn(*environments):
    """The device is opened anew for each."""
    for environment in environments:
        os.environ.update(environment)
        run_four_times()


def test_qualcomms_recordings_are_checked_once_and_no_longer_than_it_allows(tmp_path):
    cached = {"ANYGPU_CACHE_DIR": str(tmp_path)}
    runs = [Counter(events) for events in apart(run_in_turn, cached, cached, **acting_as("qualcomm"))]
    # The check is one recording of four launches, which read images of two buffers.
    assert [run["record"] for run in runs] == [0, 3, 0, 0, 0, 2, 0, 0, 0]
    assert runs[1]["image"] == 2
    assert [(run["launch"], run["replay"], run["wait"]) for run in runs[2:4]] == [(0, 2, 1)] * 2


def test_otherwise_launches_go_one_by_one():
    drivers = [
        {"SPY_ACTS_AS": ""},
        {"SPY_ACTS_AS": "qualcomm,unordered-replays"},
        {"SPY_ACTS_AS": "qualcomm,full-recordings"},
        {"SPY_ACTS_AS": "future-replays"} | AS_A_GPU,
        {"SPY_ACTS_AS": "pending-replays"} | AS_A_GPU,
    ]
    last_runs = [Counter(events) for events in apart(run_in_turn, *drivers, **acting_as(""))[3::4]]
    assert [(run["launch"], run["record"], run["replay"]) for run in last_runs] == [(LAUNCHES, 0, 0)] * 5


def run_past_a_failure():
    run = chain_of_gathers()
    run(0)
    with pytest.raises(anygpu.DeviceError, match="could not launch a recording"):
        run(1)
    for seed in range(3):
        run(seed)


def test_a_replay_that_fails_is_an_error_only_once():
    apart(run_past_a_failure, **acting_as("qualcomm,failing-replays"))


def outgrow_the_arena():
    run = chain_of_gathers()
    run(0)
    run(1)
    mark()
    run(2, rows=64)
    mark()
    run(3)


def test_a_replay_does_not_keep_a_buffer_that_was_replaced():
    assert calls_in_each_run(outgrow_the_arena, "qualcomm")[1]["release recording"] == 2


def run_side_by_side():
    def work(run):
        for seed in range(30):
            run(seed)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [chain_of_gathers() for _ in range(3)]))


def test_sessions_replay_on_whichever_stream_they_are_lent():
    [calls] = calls_in_each_run(run_side_by_side, "", **AS_A_GPU)
    assert calls["replay"] > 45
