"""Decoders with a KV cache, which `scripts/test-slow models` exports, and greedy decoding with them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime.quantization import QuantFormat

from narrow_networks import dynamically_quantized, in_low_bits
from networks import FOLDER, Array, saved


@dataclass(frozen=True)
class Decoder:
    path: Callable[[], Path]
    layers: int
    heads: int
    prompt: list[int]

    def feed(self, tokens: list[int], past: list[Any] | None = None) -> dict[str, Array]:
        past = past or [np.zeros((1, self.heads, 0, 64), np.float32)] * (2 * self.layers)
        return {"input_ids": np.array([tokens]), **{f"past_{i}": each for i, each in enumerate(past)}}

    def decode(self, run: Callable[..., Any], to_array: Callable[[Any], Any], count: int) -> list[int]:
        feed = self.feed(self.prompt)
        tokens: list[int] = []
        for _ in range(count):
            logits, *past = run(None, feed)
            tokens.append(int(to_array(logits)[0, -1].argmax()))
            feed = self.feed(tokens[-1:], past)
        return tokens


def smollm2(path: Callable[[], Path]) -> Decoder:
    return Decoder(path, layers=30, heads=3, prompt=[504, 3575, 282, 4649, 314])


def quantized_smollm2(
    name: str, quantize: Callable[[onnx.ModelProto], onnx.ModelProto]
) -> tuple[str, Decoder]:
    return name, smollm2(lambda: saved(name, lambda: quantize(onnx.load(FOLDER / "smollm2.onnx"))))


DECODERS = dict(
    [
        (
            "distilgpt2",
            Decoder(
                lambda: FOLDER / "distilgpt2.onnx", layers=6, heads=12, prompt=[464, 7481, 286, 4881, 318]
            ),
        ),
        ("smollm2", smollm2(lambda: FOLDER / "smollm2.onnx")),
        quantized_smollm2("smollm2_dynamic", dynamically_quantized),
        quantized_smollm2("smollm2_4_bits", partial(in_low_bits, op_types_to_quantize=("MatMul", "Gather"))),
        quantized_smollm2("smollm2_4_bits_qdq", partial(in_low_bits, quant_format=QuantFormat.QDQ)),
    ]
)
