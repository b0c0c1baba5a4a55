"""Times distilgpt2's greedy decoding against ONNX Runtime. `scripts/test-slow models` exports it."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime

import anygpu
from networks import FOLDER

PROMPT, TOKENS, ROUNDS = [464, 7481, 286, 4881, 318], 60, 3


def decode(run: Callable[..., Any], to_array: Callable[[Any], Any]) -> tuple[list[int], list[float]]:
    """The tokens, and the milliseconds that each took."""
    new, past = PROMPT, [np.zeros((1, 12, 0, 64), np.float32)] * 12
    tokens, times = [], []
    for _ in range(TOKENS):
        start = time.perf_counter()
        logits, *past = run(
            None, {"input_ids": np.array([new]), **{f"past_{i}": x for i, x in enumerate(past)}}
        )
        new = [int(to_array(logits)[0, -1].argmax())]
        times.append((time.perf_counter() - start) * 1e3)
        tokens += new
    return tokens, times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="opencl")
    device, path = parser.parse_args().device, FOLDER / "distilgpt2.onnx"
    if not path.exists():
        sys.exit(f"expected {path}, found none; `scripts/test-slow models` makes it")

    theirs = onnxruntime.InferenceSession(path)
    print(f"{'anygpu ms':>10}{'ORT ms':>9}{'ratio':>7}{'slowest ms after the second':>30}")
    for _ in range(ROUNDS):
        # A new session each time, so that every length is planned anew.
        tokens, times = decode(
            anygpu.Session(path, device, fallback=False).run_on_device, anygpu.Tensor.numpy
        )
        expected, their_times = decode(theirs.run, np.asarray)
        if tokens != expected:
            sys.exit(f"expected the tokens {expected}, found {tokens}")
        ours, other = statistics.median(times), statistics.median(their_times)
        print(f"{ours:10.1f}{other:9.1f}{ours / other:7.2f}{max(times[2:]):30.1f}", flush=True)


if __name__ == "__main__":
    main()
