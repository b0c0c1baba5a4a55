"""GGUF files, against a float64 formula on the weights that the gguf package reads from them."""

import gguf
import numpy as np
import pytest

import anygpu
from gguf_files import Type, add_settings, gguf_tensors
from language import assert_decodes, config_of, gguf_decoder, logits_of, random_weights, tokens_of

TOKENS = tokens_of(24)
WIDE = {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 1}
KINDS = ["F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K", "Q4_K+Q6_K+Q5_0+Q8_0"]
STRETCHED = {"factor": 4.0, "original_max_position_embeddings": 64}
CONFIGS = {
    "llama": config_of(),
    "qwen2": config_of("qwen2", tie_word_embeddings=True),
    "qwen3": config_of("qwen3", head_dim=32),
    "linear": config_of(rope_scaling={"rope_type": "linear", "factor": 2.0}),
    "yarn": config_of("qwen2", rope_scaling={"rope_type": "yarn", **STRETCHED}),
    "llama3": config_of(
        rope_scaling={"rope_type": "llama3", "low_freq_factor": 1, "high_freq_factor": 4, **STRETCHED}
    ),
    "one_key_head": config_of(num_key_value_heads=1, num_attention_heads=3, head_dim=10),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.gguf"


def assert_file_decodes(path, device, config, kinds=(Type.F32,)):
    expected = logits_of(config, gguf_decoder(path, config, kinds), TOKENS)
    assert_decodes(anygpu.Session(path, device, fallback=False), TOKENS, expected, [19, 1, 1, 3])


@pytest.mark.sweep(opencl=3, vulkan=3)
@pytest.mark.parametrize("name", CONFIGS)
def test_an_architecture(name, device, path):
    assert_file_decodes(path, device, CONFIGS[name])


@pytest.mark.sweep(opencl=10, vulkan=11)
@pytest.mark.parametrize("kinds", KINDS)
def test_a_type_of_weights(kinds, device, path):
    config = config_of(tie_word_embeddings=True, **WIDE)
    assert_file_decodes(path, device, config, [Type[name] for name in kinds.split("+")])


def test_without_a_state_each_run_starts_afresh(path):
    expected = logits_of(config_of(), gguf_decoder(path, config_of()), TOKENS)
    session = anygpu.Session(path.read_bytes(), "host")
    assert [port.name for port in session.get_inputs() + session.get_outputs()] == ["input_ids", "logits"]
    for count in (5, 1, 5):
        np.testing.assert_allclose(
            session.run(None, {"input_ids": TOKENS[:, :count]})[0][0, 0], expected[count - 1], atol=1e-4
        )


def test_the_keys_are_the_sessions_metadata(path):
    gguf_decoder(path, config_of(), add_keys=lambda writer: writer.add_array("mine.words", ["é", ""]))
    keys = anygpu.Session(path, "host").metadata
    assert (keys["mine.words"], keys["llama.block_count"], keys["llama.rope.freq_base"]) == (
        ["é", ""],
        2,
        5000,
    )


def test_a_model_in_several_files_opens_by_its_first(tmp_path):
    config = config_of()
    weights, writer = (
        random_weights(config),
        gguf.GGUFWriter(tmp_path / "m.gguf", "llama", split_max_tensors=8),
    )
    add_settings(writer, config)
    for name, array in gguf_tensors(config, weights).items():
        writer.add_tensor(name, array)
    for step in (
        writer.write_header_to_file,
        writer.write_kv_data_to_file,
        writer.write_tensors_to_file,
        writer.close,
    ):
        step()
    first, second, last = sorted(tmp_path.iterdir())
    assert_decodes(anygpu.Session(first, "host"), TOKENS, logits_of(config, weights, TOKENS), [4])
    with pytest.raises(anygpu.ModelError, match="open the file whose name ends in -00001-of-00003"):
        anygpu.Session(second, "host")
    last.unlink()
    with pytest.raises(anygpu.Error, match=last.name):
        anygpu.Session(first, "host")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("general.architecture", "gemma2", "architecture 'gemma2' is not supported"),
        ("general.type", "adapter", "'general.type' is 'adapter'"),
        ("llama.expert_count", 8, "'llama.expert_count' would change"),
        ("llama.attention.sliding_window", 16, "'llama.attention.sliding_window' would change"),
        ("llama.final_logit_softcapping", 30.0, "'llama.final_logit_softcapping' would change"),
        ("llama.rope.scaling.type", "longrope", "is 'longrope'"),
        ("llama.feed_forward_length", [96, 32], "differs from layer to layer"),
        ("llama.embedding_length", 32, r"'token_embd.weight'.*\[90, 32\].*\[90, 64\]"),
        ("llama.block_count", 2**29, "'blk.2.attn_norm.weight' is missing"),
        ("llama.attention.head_count_kv", 3, "cannot share 3"),
        ("llama.context_length", "long", "is not a number"),
    ],
)
def test_a_key_that_is_not_handled_is_refused_by_name(key, value, message, path):
    def add_keys(writer):
        writer.kv_data[0][key] = gguf.GGUFValue(value, gguf.GGUFValueType.get_type(value))

    gguf_decoder(path, config_of(), add_keys=add_keys)
    with pytest.raises(anygpu.Error, match=message):
        anygpu.Session(path, "host")


@pytest.mark.parametrize(
    ("name", "tensor", "message"),
    [
        ("blk.1.attn_q.weight", (np.zeros((64, 36), np.uint8), Type.IQ4_NL), "'blk.1.attn_q.weight'.*IQ4_NL"),
        ("blk.0.ffn_gate_inp.weight", np.zeros(4, np.float32), "'blk.0.ffn_gate_inp.weight' is no part"),
    ],
)
def test_a_tensor_that_is_not_handled_is_refused_by_name(name, tensor, message, path):
    gguf_decoder(path, config_of(), edit=lambda tensors: tensors.update({name: tensor}))
    with pytest.raises(anygpu.UnsupportedError, match=message):
        anygpu.Session(path, "host")


def test_a_download_that_was_cut_short_says_so(path):
    gguf_decoder(path, config_of(), [Type.Q4_0])
    data = path.read_bytes()
    for size in [*range(24, 2000, 97), len(data) // 2, len(data) - 40]:
        with pytest.raises(anygpu.ModelError, match=r"download it again|items in its last"):
            anygpu.Session(data[:size], "host")


@pytest.mark.parametrize("token", [-1, 90])
def test_a_token_outside_the_vocabulary_is_refused(token, device, path):
    expected = logits_of(config_of(), gguf_decoder(path, config_of()), TOKENS)
    session = anygpu.Session(path, device, fallback=False)
    state = assert_decodes(session, TOKENS, expected, [19])
    with pytest.raises(anygpu.InputError, match=str(token)):
        session.run(None, {"input_ids": [[token]]}, state=state)
    assert_decodes(session, TOKENS, expected, [1], state=state)
