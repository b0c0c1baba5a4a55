"""Ranks sentences by their similarity to a query, with all-MiniLM-L6-v2 on each device."""

import argparse
import time
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

import anygpu

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
QUERY = "How can I make my neural network run faster?"
SENTENCES = [
    "The macaw is a large and colourful parrot.",
    "Running the network on a GPU makes inference much faster.",
    "Knead the dough and leave it to rise overnight.",
    "Quantised weights speed up a deep learning model.",
    "The train to the coast leaves at nine.",
]

Tokenize = Callable[[str], list[int]]


def downloaded_model() -> tuple[str, Tokenize]:
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    # The file asks for padding, whose token is 0.
    return hf_hub_download(REPOSITORY, "onnx/model.onnx"), lambda text: [
        i for i in tokenizer.encode(text).ids if i
    ]


def generated_model() -> tuple[bytes, Tokenize]:
    """Gives each run of three letters a random vector, so it sees shared spelling but not meaning."""
    rows, width = 4096, 384
    random = np.random.default_rng(0)
    weights = {"table": (rows, width), "mixer": (width, width)}
    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["table", "input_ids"], ["embedded"]),
            helper.make_node("MatMul", ["embedded", "mixer"], ["mixed"]),
            helper.make_node("Tanh", ["mixed"], ["states"]),
        ],
        "trigrams",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "length"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(random.standard_normal(shape, np.float32) / 4, name)
            for name, shape in weights.items()
        ],
    )

    def trigrams(text: str) -> list[int]:
        return [zlib.crc32(text[i : i + 3].lower().encode()) % rows for i in range(len(text))]

    return helper.make_model(graph).SerializeToString(), trigrams


def embed(session: anygpu.Session, tokens: list[list[int]]) -> NDArray[Any]:
    """One unit vector for each sentence: the mean of its tokens' states."""
    length = max(map(len, tokens))
    ids = np.array([row + [0] * (length - len(row)) for row in tokens], np.int64)
    mask = np.array([[1] * len(row) + [0] * (length - len(row)) for row in tokens], np.int64)
    offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    states = session.run(None, {port.name: offered[port.name] for port in session.get_inputs()})[0]
    sums = (states * mask[:, :, None]).sum(axis=1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query", nargs="?", default=QUERY)
    query = parser.parse_args().query

    model: str | bytes
    try:
        model, tokenize = downloaded_model()
        print(f"Model: {REPOSITORY}")
    except Exception as error:  # The hub's client has no one class for its failures.
        print(
            f"Hugging Face cannot be reached ({type(error).__name__}), so this runs a small generated model."
        )
        model, tokenize = generated_model()
    print(f"Query: {query}")
    tokens = [tokenize(text) for text in [query, *SENTENCES]]

    for device in anygpu.devices():
        print(f"\n{device.id}: {device.name}", flush=True)
        session = anygpu.Session(model, device=device.id, fallback=False)
        seconds = []
        for _ in range(6):
            start = time.perf_counter()
            vectors = embed(session, tokens)
            seconds.append(time.perf_counter() - start)
        for score, sentence in sorted(zip(vectors[1:] @ vectors[0], SENTENCES, strict=True), reverse=True):
            print(f"  {score:6.3f}  {sentence}")
        print(f"  {np.median(seconds[1:]) * 1e3:.1f} ms a run, after {seconds[0]:.1f} s for the first")


if __name__ == "__main__":
    main()
