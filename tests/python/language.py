"""Small random decoders: a float64 formula for their logits, and their GGUF files."""

import gguf
import numpy as np

from gguf_files import Type, gguf_tensors, head_size, rope_of, write_gguf

# Where the float16 factors lie in a block. The gguf package reads these types but does not write them.
K_FACTORS = {Type.Q4_K: (0, 2), Type.Q5_K: (0, 2), Type.Q6_K: (208,)}
LAYER = "model.layers.{}.{}"


def config_of(architecture="llama", **changes):
    return {
        "model_type": architecture,
        "vocab_size": 90,
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 2048,
        "rms_norm_eps": 1e-5,
        "rope_theta": 5000.0,
        "tie_word_embeddings": False,
    } | changes


def shapes_of(config):
    width, hidden, size = config["hidden_size"], config["intermediate_size"], head_size(config)
    heads = {"q": config["num_attention_heads"], **dict.fromkeys("kv", config["num_key_value_heads"])}
    layer = {f"self_attn.{part}_proj.weight": (count * size, width) for part, count in heads.items()} | {
        "self_attn.o_proj.weight": (width, heads["q"] * size),
        "mlp.gate_proj.weight": (hidden, width),
        "mlp.up_proj.weight": (hidden, width),
        "mlp.down_proj.weight": (width, hidden),
        "input_layernorm.weight": (width,),
        "post_attention_layernorm.weight": (width,),
    }
    if config["model_type"] == "qwen2":
        layer |= {f"self_attn.{part}_proj.bias": (count * size,) for part, count in heads.items()}
    if config["model_type"] == "qwen3":
        layer |= {f"self_attn.{part}_norm.weight": (size,) for part in "qk"}
    shapes = {"model.embed_tokens.weight": (config["vocab_size"], width), "model.norm.weight": (width,)}
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = (config["vocab_size"], width)
    layers = range(config["num_hidden_layers"])
    return shapes | {LAYER.format(i, name): shape for i in layers for name, shape in layer.items()}


def random_weights(config):
    random = np.random.default_rng(0)
    return {
        name: np.float32(
            random.uniform(0.5, 1.5, shape) if len(shape) == 1 else random.normal(0, shape[1] ** -0.5, shape)
        )
        for name, shape in shapes_of(config).items()
    }


def tokens_of(count, seed=0):
    return np.random.default_rng(seed).integers(0, 90, (1, count))


def stored_rows(matrix, kind, random):
    if kind not in K_FACTORS:
        return gguf.quantize(matrix, kind)
    elements, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = random.integers(0, 256, (matrix.size // elements, size), np.uint8)
    for place in K_FACTORS[kind]:
        largest = {Type.Q4_K: 2e-4, Type.Q5_K: 1e-4, Type.Q6_K: 7e-5}[kind] if place != 2 else 1.5e-3
        factors = random.uniform(largest / 2, largest, (len(blocks), 1)).astype(np.float16)
        blocks[:, place : place + 2] = factors.view(np.uint8)
    return blocks.reshape(len(matrix), -1)


def gguf_decoder(path, config, kinds=(Type.F32,), add_keys=lambda writer: None, edit=lambda tensors: None):
    """The matrices take the `kinds` in turn. Returns the weights that the file stands for."""
    weights, random = random_weights(config), np.random.default_rng(1)
    matrices = [name for name, array in weights.items() if array.ndim == 2]
    kind_of = dict.fromkeys(weights, Type.F32) | {
        name: kinds[i % len(kinds)] for i, name in enumerate(matrices)
    }
    stored = {name: stored_rows(array, kind_of[name], random) for name, array in weights.items()}
    named = gguf_tensors(config, stored)
    tensors = {name: (rows, kind) for (name, rows), kind in zip(named.items(), kind_of.values(), strict=True)}
    edit(tensors)
    write_gguf(path, config, tensors, add_keys)
    return {name: gguf.dequantize(rows, kind_of[name]) for name, rows in stored.items()}


def frequencies_of(config):
    """With the factor of their cosines and sines."""
    rope, size = rope_of(config), head_size(config)
    plain = rope["rope_theta"] ** -(np.arange(0, size, 2) / size)
    if "rope_type" not in rope:
        return plain, 1
    slow = plain / rope["factor"]
    if rope["rope_type"] == "linear":
        return slow, 1
    turns = rope["original_max_position_embeddings"] * plain / (2 * np.pi)
    if rope["rope_type"] == "llama3":
        kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
        return kept * plain + (1 - kept) * slow, 1
    fast_pair, slow_pair = np.log(turns[0] / np.array([32, 1])) / np.log(rope["rope_theta"]) * size / 2
    kept = np.interp(np.arange(size // 2), [max(np.floor(fast_pair), 0), np.ceil(slow_pair)], [1, 0])
    return kept * plain + (1 - kept) * slow, 1 + 0.1 * np.log(rope["factor"])


def logits_of(config, weights, tokens):
    """A row for each token, from Hugging Face's names and conventions."""
    count, size = tokens.size, head_size(config)
    frequencies, magnitude = frequencies_of(config)
    turn = magnitude * np.exp(1j * np.arange(count)[:, None] * frequencies)

    def norm(name, x):
        return (
            x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]) * weights[f"{name}.weight"]
        )

    def linear(name, x):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def heads(name, x, turns=True):
        x = linear(f"{name}_proj", x).reshape(count, -1, size).swapaxes(0, 1)
        x = norm(f"{name}_norm", x) if f"{name}_norm.weight" in weights else x
        if turns:
            pairs = (x[..., : size // 2] + 1j * x[..., size // 2 :]) * turn
            x = np.concatenate([pairs.real, pairs.imag], -1)
        return x.repeat(config["num_attention_heads"] // len(x), 0)

    x = np.float64(weights["model.embed_tokens.weight"][tokens[0]])
    for layer in range(config["num_hidden_layers"]):
        at = LAYER.format(layer, "")
        y = norm(at + "input_layernorm", x)
        scores = heads(at + "self_attn.q", y) @ heads(at + "self_attn.k", y).swapaxes(1, 2) / np.sqrt(size)
        shares = np.tril(np.exp(scores))
        y = shares / shares.sum(-1, keepdims=True) @ heads(at + "self_attn.v", y, turns=False)
        x = x + linear(at + "self_attn.o_proj", y.swapaxes(0, 1).reshape(count, -1))
        y = norm(at + "post_attention_layernorm", x)
        gate = linear(at + "mlp.gate_proj", y)
        x = x + linear(at + "mlp.down_proj", gate / (1 + np.exp(-gate)) * linear(at + "mlp.up_proj", y))
    return linear("model.embed_tokens" if config["tie_word_embeddings"] else "lm_head", norm("model.norm", x))


def assert_decodes(session, tokens, expected, cuts, atol=1e-4, state=None):
    """Feeds runs of so many tokens. A GGUF model gives the logits of each run's last token alone."""
    state = state or session.new_state()
    for count in cuts:
        start = state.length
        [logits] = session.run(None, {"input_ids": tokens[:, start : start + count]}, state=state)
        assert state.length == start + count
        wanted = expected[start + count - logits.shape[1] : start + count]
        np.testing.assert_allclose(logits[0], wanted, rtol=0, atol=atol, err_msg=f"{count} after {start}")
    return state
