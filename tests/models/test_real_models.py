"""Real models against ONNX Runtime, with fallback off. `scripts/test-slow models` exports them first."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

import anygpu
from decoders import DECODERS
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


@pytest.mark.parametrize("name", ["distilgpt2", "smollm2"])
def test_a_decoder_gives_the_same_tokens_with_its_cache_on_the_device(name, device):
    decoder = DECODERS[name]
    expected, _ = decoder.decode(onnxruntime.InferenceSession(decoder.path()).run, np.asarray, 20)
    assert len(set(expected)) > 5
    session = anygpu.Session(decoder.path(), device, fallback=False)
    assert decoder.decode(session.run_on_device, anygpu.Tensor.numpy, 20)[0] == expected


@pytest.mark.parametrize("limits", [None, "minimum"])
@pytest.mark.parametrize("name", ["smollm2_dynamic", "smollm2_4_bits", "smollm2_4_bits_qdq"])
def test_a_quantised_decoder_is_as_near_to_the_float_one_as_in_onnx_runtime(
    name, limits, device, monkeypatch
):
    if limits:
        monkeypatch.setenv("ANYGPU_LIMITS", limits)
    decoder = DECODERS[name]
    feed, path = decoder.feed(decoder.prompt), decoder.path()
    exact, peer = (
        onnxruntime.InferenceSession(each).run(None, feed)[0] for each in (FOLDER / "smollm2.onnx", path)
    )
    found = anygpu.Session(path, device, fallback=False).run(None, feed)[0]
    print(name, device, relative_error(found, exact), relative_error(peer, exact))
    assert relative_error(found, exact) < 1.25 * relative_error(peer, exact)


def log_spectrum(sound):
    frame = 600
    return np.log(np.abs(np.fft.rfft(sound.reshape(-1, frame) * np.hanning(frame))).mean(0))


def test_the_quantised_kokoro(device):
    """Its encoder amplifies one rounding to a tenth of the signal, so only the first layers agree closely."""
    model = onnx.load(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx"))
    for kind in ("DynamicQuantizeLSTM", "SkipLayerNormalization"):
        first = next(node for node in model.graph.node if node.op_type == kind)
        model.graph.output.append(onnx.helper.make_empty_tensor_value_info(first.output[0]))
    phonemes = np.array([[0, 50, 83, 54, 156, 57, 135, 16, 65, 156, 87, 158, 54, 46, 4, 0]])
    feed = {"input_ids": phonemes, "style": np.zeros((1, 256), np.float32), "speed": np.float32([1])}
    file = model.SerializeToString()
    sound, *layers = anygpu.Session(file, device, fallback=False).run(None, feed)
    their_sound, *their_layers = onnxruntime.InferenceSession(file).run(None, feed)
    assert max(map(relative_error, layers, their_layers)) < 0.01
    assert sound.size == pytest.approx(their_sound.size, rel=0.25)
    assert np.corrcoef(log_spectrum(sound), log_spectrum(their_sound))[0, 1] > 0.9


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
