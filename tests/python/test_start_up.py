"""Preparing a session, shipping a kernel cache, and what a session holds."""

import os
import subprocess
import time

import numpy as np
import pytest

import anygpu
from language import config_of, gguf_decoder
from profiled import small_network
from spies import acting_as, apart, mark
from support import (
    ROOT,
    Const,
    Net,
    assert_same,
    command,
    floats,
    ints,
    one_op,
    onnx_runtime,
    open_session,
    saved,
    succeeded,
)

MIB = 1 << 20


def prepare_and_run(api):
    model, feed = small_network()
    session, progress = open_session(model, api, self_test=False), []
    session.prepare(on_progress=lambda *counts: progress.append(counts))
    total = progress[0][1]
    assert total > 2 and progress[0] == (0, total) and progress[-1] == (total, total)
    assert progress == sorted(progress)
    mark()
    assert_same(session.run(None, feed), onnx_runtime(model).run(None, feed))


@pytest.mark.parametrize(("api", "role"), [("opencl", "arm"), ("vulkan", "nvidia")])
def test_after_prepare_the_first_run_compiles_and_allocates_nothing(api, role, no_cache):
    _, first_run = apart(prepare_and_run, api, **acting_as(role))
    assert "wait" in first_run and not [
        event for event in first_run if event.startswith(("compile", "allocate"))
    ]


def cancel_prepare(api):
    model, feed = small_network()
    session, progress = open_session(model, api, self_test=False), []

    def stop(*counts):
        progress.append(counts)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        session.prepare(on_progress=stop)
    mark()
    with pytest.raises(anygpu.CancelledError):
        # The bindings ask should_stop only after 50 ms.
        session.prepare(on_progress=lambda *_: time.sleep(0.06), should_stop=lambda: True)
    mark()
    assert_same(session.run(None, feed), onnx_runtime(model).run(None, feed))


@pytest.mark.parametrize("api", ["opencl", "vulkan"])
def test_prepare_stops_before_its_launches_and_the_next_run_works(api, no_cache):
    interrupted, cancelled, run = apart(cancel_prepare, api, **acting_as(""))
    assert "launch" not in interrupted + cancelled and "launch" in run


def test_prepare_takes_shapes_and_plans_for_each(device):
    net = Net()
    session = open_session(net.model(net.op("Neg", net.input(floats(2, 3), "x", ["n", 3]))), device)
    for rows in (2, 5):
        session.prepare({"x": (rows, 3)})
    session.run(None, {"x": floats(5, 3)})
    assert session.memory().plans == 2
    for shapes, message in [
        (None, "'x' has sizes that the model leaves open"),
        ({"z": [1]}, "no input named 'z'"),
        ({"x": [2, 4]}, "expected the shape"),
        ({"x": [-1, 3]}, "no tensor can have"),
    ]:
        with pytest.raises(anygpu.InputError, match=message):
            session.prepare(shapes)


def test_prepare_forgives_what_only_its_zeros_cause_and_draws_no_random_numbers():
    model, feed = one_op("Reshape", [floats(2, 3), ints(3, 2)], allowzero=1)
    session = open_session(model)
    session.prepare()
    assert session.run(None, feed)[0].shape == (3, 2)

    model, feed = one_op("RandomUniformLike", [floats(5)], seed=1.0)
    prepared, fresh = open_session(model), open_session(model)
    prepared.prepare()
    assert_same(prepared.run(None, feed), fresh.run(None, feed))


def test_a_refused_prepare_draws_no_random_numbers():
    net = Net()
    noise = net.op("RandomUniformLike", net.input(floats(2, 4), "x", ["rows", "columns"]), seed=1.0)
    model = net.model(net.op("MatMul", noise, Const(floats(4, 4))))
    refused = open_session(model)
    with pytest.raises(anygpu.Error, match="MatMul"):
        refused.prepare({"x": (2, 3)})
    assert_same(refused.run(None, net.feed), open_session(model).run(None, net.feed))


def test_a_prepared_decoder_has_the_plans_for_its_prompt_and_its_tokens(device, tmp_path):
    gguf_decoder(tmp_path / "model.gguf", config_of())
    session = anygpu.Session(tmp_path / "model.gguf", device, fallback=False)
    session.prepare({"input_ids": (1, 5)})
    plans, state = session.memory().plans, session.new_state()
    for tokens in ([1, 2, 3, 4, 5], [6], [7]):
        session.run(None, {"input_ids": np.array([tokens])}, state=state)
    assert (session.memory().plans, state.length) == (plans, 7)


def test_a_session_reports_its_memory_and_releases_it(device):
    net, weights = Net(), floats(512, 512)
    x = net.op("Softmax", net.op("MatMul", floats(128, 512), Const(weights)))
    session = open_session(net.model(x), device)
    assert session.memory() == anygpu.MemoryUse(0, 0, 0)
    [kept] = session.run_on_device(None, net.feed)
    use = session.memory()
    assert MIB <= use.weight_bytes < 1.1 * MIB and MIB / 2 <= use.working_bytes < MIB and use.plans == 1
    session.release_plans()
    assert session.memory() == anygpu.MemoryUse(0, 0, 0)
    assert_same(session.run(None, net.feed), [kept.numpy()])
    assert session.memory().weight_bytes == use.weight_bytes


def contents_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize(("api", "role"), [("opencl", "arm"), ("vulkan", "nvidia")])
def test_a_shipped_cache_that_is_read_only_compiles_nothing(api, role, tmp_path):
    model, _ = small_network()
    arguments = ("bench", saved(model, tmp_path), "--device", api, "--no-fallback", "--runs", "1")

    def log_with(cache):
        return succeeded(
            *arguments, ANYGPU_CACHE_DIR=str(cache), ANYGPU_CACHE_LOG="1", **acting_as(role)
        ).stderr

    cold = log_with(tmp_path / "warmed")
    assert "missed" in cold and "spy: compile" in cold
    shipped = (tmp_path / "warmed").rename(tmp_path / "shipped")
    subprocess.run(["chmod", "-R", "a-w", shipped], check=True)
    before = contents_of(shipped)
    warm = log_with(shipped)
    assert "spy: launch" in warm and "spy: compile" not in warm and "anygpu: cache" not in warm
    assert contents_of(shipped) == before  # The permissions do not bind root.


def test_the_command_takes_threads(tmp_path):
    arguments = ["bench", saved(small_network()[0], tmp_path), "--device", "host", "--threads"]
    assert "--threads" in command(*arguments, "-1").stderr
    with subprocess.Popen([ROOT / "build/anygpu", *arguments, "13", "--runs", "1000000"]) as bench:
        while (threads := len(os.listdir(f"/proc/{bench.pid}/task"))) < 13 and bench.poll() is None:
            time.sleep(0.01)
        bench.kill()
    assert threads >= 13
