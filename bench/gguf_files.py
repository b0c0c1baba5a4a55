"""Writes a Hugging Face decoder of the llama, qwen2 or qwen3 architecture as a GGUF file."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Config = Mapping[str, Any]
Type = gguf.GGMLQuantizationType


def in_pairs(rows: Array, heads: int) -> Array:
    """Hugging Face turns the halves of a head against each other, and GGUF's llama turns neighbours."""
    return rows.reshape(heads, 2, -1, *rows.shape[1:]).swapaxes(1, 2).reshape(rows.shape)


def head_size(config: Config) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def rope_of(config: Config) -> dict[str, Any]:
    """transformers 5 has moved these settings."""
    older = {"rope_theta": config.get("rope_theta", 1e4)} | (config.get("rope_scaling") or {})
    return older | dict(config.get("rope_parameters") or {})


def llama3_factors(rope: Config, size: int) -> Array:
    """By how much each frequency is slowed: long waves fully, short ones not at all."""
    wavelengths = 2 * np.pi * rope["rope_theta"] ** (np.arange(0, size, 2) / size)
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    kept = np.clip((rope["original_max_position_embeddings"] / wavelengths - low) / (high - low), 0, 1)
    return np.asarray(1 / ((1 - kept) / rope["factor"] + kept), np.float32)


def add_settings(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size(config))
    writer.add_value_length(head_size(config))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    rope = rope_of(config)
    writer.add_rope_dimension_count(head_size(config))
    writer.add_rope_freq_base(rope["rope_theta"])
    if (scaling := rope.get("rope_type")) == "llama3":
        writer.add_tensor("rope_freqs.weight", llama3_factors(rope, head_size(config)))
    elif scaling in ("linear", "yarn"):
        writer.add_rope_scaling_type(gguf.RopeScalingType(scaling))
        writer.add_rope_scaling_factor(rope["factor"])
        if scaling == "yarn":
            writer.add_rope_scaling_orig_ctx_len(rope["original_max_position_embeddings"])


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, splitter: str) -> None:
    """From a byte-level BPE tokenizer. `splitter` is llama.cpp's name for how it cuts text into words."""
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    added = {token["id"]: token for token in tokenizer["added_tokens"]}
    texts = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    texts |= {number: token["content"] for number, token in added.items()}
    kinds = {
        number: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for number, token in added.items()
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list([texts[number] for number in range(len(texts))])
    writer.add_token_types([kinds.get(number, gguf.TokenType.NORMAL) for number in range(len(texts))])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def gguf_tensors(config: Config, weights: Mapping[str, Array]) -> dict[str, Array]:
    architecture = gguf.MODEL_ARCH[config["model_type"].upper()]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    tensors = {}
    for name, array in weights.items():
        if name == "lm_head.weight" and config["tie_word_embeddings"]:
            continue
        if architecture == gguf.MODEL_ARCH.LLAMA and (layer := name.split(".")[-2]) in heads:
            array = in_pairs(array, heads[layer])
        tensors[str(names.get_name(name, (".weight", ".bias")))] = array
    return tensors


def write_gguf(
    path: Path,
    config: Config,
    tensors: Mapping[str, Array | tuple[Array, Type]],
    add_keys: Callable[[gguf.GGUFWriter], object] = lambda writer: None,
) -> Path:
    """A tensor is an array, or the bytes of its rows with their type."""
    writer = gguf.GGUFWriter(path, config["model_type"])
    add_settings(writer, config)
    add_keys(writer)
    for name, tensor in tensors.items():
        array, raw_type = tensor if isinstance(tensor, tuple) else (tensor, None)
        writer.add_tensor(name, array, raw_dtype=raw_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
