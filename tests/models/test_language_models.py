"""Decoders with a state against PyTorch, llama.cpp and ONNX Runtime, with fallback off."""

import re
import subprocess
from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from export import Cached
from torch.export import Dim

import anygpu
from anygpu._vocabulary import Vocabulary
from gguf_files import Type
from language import assert_decodes, gguf_decoder, tokens_of
from language_models import LLAMA_TOOLS, smollm2_from_model_builder, smollm2_gguf
from test_gguf import CONFIGS

pytestmark = pytest.mark.parametrize("device", ["host", "opencl", "vulkan"])
TEXT = Path("/usr/share/common-licenses/GPL-3")


def logits_from(model, tokens):
    with torch.no_grad():
        return model.eval()(torch.tensor(tokens)).logits[0].numpy()


@cache
def real_tokens():
    vocabulary = Vocabulary(anygpu.Session(smollm2_gguf("Q4_0"), "host").metadata)
    return np.array([vocabulary.encode(TEXT.read_text())])


@cache
def dequantized_logits(path):
    model = transformers.AutoModelForCausalLM.from_pretrained(
        path.parent, gguf_file=path.name, dtype=torch.float32
    )
    return [logits_from(model, real_tokens()[:, start : start + 48]) for start in (0, 500)]


@pytest.mark.parametrize("kind", ["Q4_0", "Q8_0", "Q4_K_M"])
def test_smollm2_with_two_states_that_cut_their_prompts_differently(kind, device):
    session = anygpu.Session(smollm2_gguf(kind), device, fallback=False)
    states = [session.new_state(), session.new_state(capacity=48)]
    for counts in [(37, 1), (1, 3), (1, 37), (8, 1), (1, 1)]:
        for state, start, expected, count in zip(
            states, (0, 500), dequantized_logits(smollm2_gguf(kind)), counts, strict=True
        ):
            assert_decodes(session, real_tokens()[:, start:], expected, [count], atol=2e-2, state=state)


@cache
def their_perplexity(kind, context, chunks):
    flags = ["-m", smollm2_gguf(kind), "-f", TEXT, "-c", context, "--chunks", chunks, "--device", "none"]
    done = subprocess.run(
        [LLAMA_TOOLS / "llama-perplexity", *map(str, flags)], capture_output=True, check=True
    )
    return float(re.findall(rb"Final estimate: PPL = ([\d.]+)", done.stdout + done.stderr)[0])


@pytest.mark.parametrize("kind", ["Q4_0", "Q8_0"])
def test_perplexity_is_within_a_hundredth_of_llama_cpps(kind, device, context=512, chunks=2):
    """llama.cpp scores the second half of each chunk."""
    session, losses = anygpu.Session(smollm2_gguf(kind), device, fallback=False), []
    for chunk in real_tokens()[0, : context * chunks].reshape(chunks, 1, context):
        state = session.new_state()
        for end in range(context // 2 + 1, context):
            logits = np.float64(
                session.run(None, {"input_ids": chunk[:, state.length : end]}, state=state)[0][0, 0]
            )
            losses.append(np.logaddexp.reduce(logits) - logits[chunk[0, end]])
    ours, theirs = np.exp(np.mean(losses)), their_perplexity(kind, context, chunks)
    print(kind, device, ours, theirs)
    assert ours == pytest.approx(theirs, rel=0.01)


@pytest.mark.parametrize("name", sorted(CONFIGS.keys() - {"one_key_head"}))
def test_a_random_gguf_model(name, device, tmp_path):
    weights = gguf_decoder(tmp_path / "m.gguf", CONFIGS[name], [Type.Q8_0, Type.Q4_1])
    model = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(**deepcopy(CONFIGS[name]))
    )
    weights.setdefault("lm_head.weight", weights["model.embed_tokens.weight"])
    model.load_state_dict({key: torch.tensor(array) for key, array in weights.items()})
    session, tokens = anygpu.Session(tmp_path / "m.gguf", device, fallback=False), tokens_of(24)
    assert_decodes(session, tokens, logits_from(model, tokens), [19, 1, 1, 3])


class Masked(Cached):
    def forward(self, input_ids, attention_mask, position_ids, past):
        return super().forward(input_ids, past, attention_mask=attention_mask, position_ids=position_ids)


PASTS = [f"past_key_values.{layer}.{part}" for layer in range(2) for part in ("key", "value")]
NAMES = ["input_ids", "attention_mask", "position_ids"]
SHAPES = (*[{1: Dim.DYNAMIC}] * 3, [{2: Dim.DYNAMIC}] * 4)
AXES = {name: {1: name} for name in NAMES} | {name: {2: "past"} for name in PASTS}
EXPORTERS = {
    "dynamo": {"dynamic_shapes": SHAPES},
    "dynamo_23": {"dynamic_shapes": SHAPES, "opset_version": 23},
    "script": {"dynamo": False, "opset_version": 17, "dynamic_axes": AXES},
}


@pytest.fixture(
    scope="module", params=[(exporter, form) for exporter in EXPORTERS for form in ("sdpa", "eager")], ids=str
)
def exported(request, tmp_path_factory):
    (exporter, form), path = request.param, tmp_path_factory.mktemp("exported") / "m.onnx"
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        **CONFIGS["llama"], initializer_range=0.1, attn_implementation=form
    )
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    pasts = [torch.zeros(1, 2, 5, 16) for _ in PASTS]
    inputs = (torch.tensor(tokens_of(3)), torch.ones(1, 8, dtype=torch.long), torch.arange(5, 8)[None], pasts)
    outputs = ["logits", *(name.replace("past_key_values", "present") for name in PASTS)]
    with torch.no_grad():
        torch.onnx.export(
            Masked(model).eval(),
            inputs,
            path,
            input_names=NAMES + PASTS,
            output_names=outputs,
            verbose=False,
            **EXPORTERS[exporter],
        )
    return path, logits_from(model, tokens_of(270))


def test_what_pytorchs_exporters_write(exported, device):
    path, expected = exported
    assert_decodes(
        anygpu.Session(path, device, fallback=False), tokens_of(270), expected, [19, 1, 1, 234, 1, 1, 1, 3]
    )
    launches = anygpu.profile(path, {"input_ids": [[1]]}, device, runs=1, past_tokens=19).data["launches"]
    assert sum(launch["calls"] for launch in launches if launch["kernel"] == "attention") == 2


@pytest.mark.parametrize("provider", ["cpu", "webgpu"])
def test_what_the_model_builder_writes_is_as_near_to_the_float_model_as_in_onnx_runtime(provider, device):
    path, tokens = smollm2_from_model_builder(provider), real_tokens()[:, :48]
    peer, exact = onnxruntime.InferenceSession(path), dequantized_logits(smollm2_gguf("F32"))[0]
    empty = np.zeros((1, 3, 0, 64), np.float32 if provider == "cpu" else np.float16)
    pasts = {port.name: empty for port in peer.get_inputs() if port.name.startswith("past")}
    [[theirs]] = peer.run(["logits"], {"input_ids": tokens, "attention_mask": np.ones_like(tokens)} | pasts)
    session = anygpu.Session(path, device, fallback=False)
    state = session.new_state()
    ours = np.concatenate(
        [session.run(None, {"input_ids": part}, state=state)[0][0] for part in np.split(tokens, [46, 47], 1)]
    )
    to_exact, to_peer, peers = (
        np.linalg.norm(np.float32(a) - b) for a, b in [(ours, exact), (ours, theirs), (theirs, exact)]
    )
    print(provider, device, to_exact / peers, to_peer / peers)
    assert to_exact < 1.05 * peers and to_peer < 0.25 * peers
