"""Real models against ONNX Runtime, with fallback off. `scripts/test-slow models` exports them first."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

import anygpu
from networks import FOLDER, relative_error

pytestmark = pytest.mark.parametrize("device", ["host", "opencl", "vulkan"])


def noise(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def assert_matches(path, feed, device):
    (found, *_), (expected, *_) = (
        session.run(None, feed)
        for session in (anygpu.Session(path, device, fallback=False), onnxruntime.InferenceSession(path))
    )
    assert found.shape == expected.shape
    print(Path(path).name, device, relative_error(found, expected))
    assert relative_error(found, expected) < 1e-4


def greedy_tokens(run, to_array):
    new, past, tokens = [464, 7481, 286, 4881, 318], [np.zeros((1, 12, 0, 64), np.float32)] * 12, []
    for _ in range(20):
        logits, *past = run(
            None, {"input_ids": np.array([new]), **{f"past_{i}": each for i, each in enumerate(past)}}
        )
        new = [int(to_array(logits)[0, -1].argmax())]
        tokens += new
    return tokens


def test_distilgpt2_decodes_the_same_tokens_with_its_cache_on_the_device(device):
    path = FOLDER / "distilgpt2.onnx"
    expected = greedy_tokens(onnxruntime.InferenceSession(path).run, np.asarray)
    assert len(set(expected)) > 5
    assert (
        greedy_tokens(anygpu.Session(path, device, fallback=False).run_on_device, anygpu.Tensor.numpy)
        == expected
    )


def test_whisper_tiny(device):
    feed = {
        "input_features": noise(1, 80, 3000),
        "decoder_input_ids": np.array([[50258, 50259, 50359, 50363]]),
    }
    assert_matches(FOLDER / "whisper.onnx", feed, device)


def test_vit_base(device):
    assert_matches(FOLDER / "vit.onnx", {"pixel_values": noise(1, 3, 224, 224)}, device)


def test_a_piper_voice_without_noise(device):
    path = hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    phonemes = np.array(
        [[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 3, 0, 35, 0, 120, 0, 62, 0, 24, 0, 17, 0, 2]]
    )
    feed = {"input": phonemes, "input_lengths": np.array([phonemes.size]), "scales": np.float32([0, 1, 0])}
    assert_matches(path, feed, device)
