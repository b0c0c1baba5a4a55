"""Real models against ONNX Runtime, with fallback off. `scripts/test-slow models` exports them first."""

from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from decoders import DECODERS
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model

import anygpu
from detector_files import DETECTORS, detector_file, picture
from networks import FOLDER, NETWORKS, relative_error, tokens
from provider import through_provider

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
    expected = decoder.decode(onnxruntime.InferenceSession(decoder.path()).run, np.asarray, 20)
    assert len(set(expected)) > 5
    session = anygpu.Session(decoder.path(), device, fallback=False)
    assert decoder.decode(session.run_on_device, anygpu.Tensor.numpy, 20) == expected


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


def expose(model, names):
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))


def substitute(model, arrays):
    """The readers of these tensors get the arrays instead, as new inputs. Returns the feed for them."""
    for node in model.graph.node:
        node.input[:] = [f"{name}/given" if name in arrays else name for name in node.input]
    for name, array in arrays.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(f"{name}/given", element, array.shape))
    return {f"{name}/given": array for name, array in arrays.items()}


def test_the_quantised_kokoro(device):
    """It amplifies one rounding to a tenth of the signal. So it is compared piece by piece, and each piece
    starts from ONNX Runtime's values."""
    path = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx")
    phonemes = np.array([[0, 50, 83, 54, 156, 57, 135, 0]])
    feed = {"input_ids": phonemes, "style": np.zeros((1, 256), np.float32), "speed": np.float32([1])}
    model = onnx.load(path)
    nodes = model.graph.node
    states = {node.output[0] for node in nodes if node.op_type == "DynamicQuantizeLSTM"}
    spectra = {node.output[0] for node in nodes if node.op_type == "STFT"}  # Their phase is noise near zero.
    rounded = {
        node.input[0] for node in nodes if node.op_type in ("DynamicQuantizeLinear", "DynamicQuantizeMatMul")
    }
    cuts = sorted((states | spectra | rounded) - feed.keys())
    expose(model, cuts)
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)

    [sound] = anygpu.Session(path, device, fallback=False).run(None, feed)
    assert sound.size == pytest.approx(expected[0].size, rel=0.25) and np.isfinite(sound).all()

    feed |= substitute(model, dict(zip(cuts, expected[1:], strict=True)))
    found = anygpu.Session(model.SerializeToString(), device, fallback=False).run(None, feed)
    for name, ours, theirs in zip(["sound", *cuts], found, expected, strict=True):
        # ONNX Runtime rounds an LSTM's states to 8 bits.
        assert np.linalg.norm(ours - theirs) <= (0.02 if name in states else 1e-3) * np.linalg.norm(theirs), (
            name
        )


def test_whisper_tiny(device):
    feed = {
        "input_features": noise(1, 80, 3000),
        "decoder_input_ids": np.array([[50258, 50259, 50359, 50363]]),
    }
    assert_matches(FOLDER / "whisper.onnx", feed, device)


def test_vit_base(device):
    assert_matches(FOLDER / "vit.onnx", {"pixel_values": noise(1, 3, 224, 224)}, device)


@pytest.mark.parametrize("form", ["float32", "float16", "quantized"])
def test_what_the_transformer_optimiser_makes_of_minilm(form, device, tmp_path):
    path, feed = tmp_path / "model.onnx", tokens(2, 20)
    feed["attention_mask"][1, 12:] = 0
    optimized = optimize_model(str(NETWORKS["minilm"].path()), "bert", opt_level=0)
    if form == "float16":
        optimized.convert_float_to_float16(keep_io_types=True)
    optimized.save_model_to_file(str(path))
    if form == "quantized":
        quantize_dynamic(path, path, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
    kinds = {node.op_type.removeprefix("Q") for node in onnx.load(path).graph.node}
    assert {"Attention", "EmbedLayerNormalization", "SkipLayerNormalization"} <= kinds
    exact, peer = (
        onnxruntime.InferenceSession(each).run(None, feed)[0] for each in (NETWORKS["minilm"].path(), path)
    )
    [found] = anygpu.Session(path, device, fallback=False).run(None, feed)
    print(form, device, relative_error(found, exact), relative_error(peer, exact))
    assert relative_error(found, exact) < max(1e-4, 2 * relative_error(peer, exact))


@pytest.mark.parametrize("open_session", [partial(anygpu.Session, fallback=False), through_provider])
@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_with_its_post_processing(name, open_session, device):
    path = detector_file(name)
    session, peer = open_session(path, device), onnxruntime.InferenceSession(path)
    for seed in range(2):
        feed = {"image": picture(seed)}
        found, expected = (np.column_stack(each.run(None, feed)) for each in (session, peer))
        assert found.shape == expected.shape and len(found) == (300 if name == "ssdlite" else 100)
        # Detections whose scores differ only by rounding may change places, or drop off the list's end.
        distances = np.abs(found[:, None] - expected).max(2).min(1)
        assert np.mean(distances < 0.01) >= 0.98


def test_a_piper_voice_without_noise(device):
    path = hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    phonemes = np.array(
        [[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 3, 0, 35, 0, 120, 0, 62, 0, 24, 0, 17, 0, 2]]
    )
    feed = {"input": phonemes, "input_lengths": np.array([phonemes.size]), "scales": np.float32([0, 1, 0])}
    assert_matches(path, feed, device)
