"""The .rten reader, against ONNX Runtime on the files that they were converted from."""

import contextlib
import random

import numpy as np
import pytest

import anygpu
from support import assert_same, floats, onnx_runtime

SILERO = "silero_vad_16k_op15"


@pytest.mark.parametrize("name", ["onnx/mnist.onnx", "rten/mnist_v1.rten", "rten/mnist_v2.rten"])
def test_mnist(name, device, test_data):
    theirs = onnx_runtime(test_data / "onnx/mnist.onnx")
    feed = {theirs.get_inputs()[0].name: floats(1, 1, 28, 28)}
    assert_same(
        anygpu.Session(test_data / name, device, fallback=False).run(None, feed), theirs.run(None, feed)
    )


@pytest.mark.parametrize("name", [f"onnx/{SILERO}.onnx", f"rten/{SILERO}.rten"])
def test_silero_vad_carries_its_state(name, device, test_data):
    sessions = (
        anygpu.Session(test_data / name, device, fallback=False),
        onnx_runtime(test_data / f"onnx/{SILERO}.onnx"),
    )
    rates = np.array(16000, np.int32 if name.endswith("rten") else np.int64), np.array(16000)
    states = [np.zeros((2, 2, 128), np.float32)] * 2
    for chunk in range(4):
        sound = (
            np.sin(np.arange(576, dtype=np.float32) * np.float32([[0.05], [0.11]])) / 2
            + floats(2, 576, seed=chunk) / 50
        )
        results = [
            each.run(None, {"input": sound, "state": state, "sr": rate})
            for each, state, rate in zip(sessions, states, rates, strict=True)
        ]
        assert_same(*results, atol=5e-5)
        states = [result[1] for result in results]


@pytest.mark.parametrize("version", [1, 2])
def test_a_damaged_file_is_an_error_and_no_crash(version, test_data):
    whole = (test_data / f"rten/mnist_v{version}.rten").read_bytes()
    for size in range(0, len(whole) - 64, 397):
        with pytest.raises(anygpu.ModelError):
            anygpu.Session(whole[:size], "host")
    chance = random.Random(1)
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[chance.randrange(3000) * chance.choice([1, -1])] = chance.randrange(256)
        with contextlib.suppress(anygpu.Error):
            anygpu.Session(bytes(damaged), "host")
