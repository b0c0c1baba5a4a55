"""Times greedy decoding against ONNX Runtime. `scripts/test-slow models` exports the models."""

import argparse
import statistics
import sys

import numpy as np
import onnxruntime

import anygpu
from decoders import DECODERS
from networks import FOLDER

TOKENS, ROUNDS = 60, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="distilgpt2", choices=DECODERS)
    parser.add_argument("--device", default="opencl")
    arguments = parser.parse_args()
    source = FOLDER / f"{arguments.model.split('_')[0]}.onnx"
    if not source.exists():
        sys.exit(f"expected {source}, found none; `scripts/test-slow models` makes it")
    decoder = DECODERS[arguments.model]
    path = decoder.path()

    theirs = onnxruntime.InferenceSession(path)
    print(f"{'anygpu ms':>10}{'ORT ms':>9}{'ratio':>7}{'slowest ms after the second':>30}")
    for _ in range(ROUNDS):
        # A new session each time, so that every length is planned anew.
        session = anygpu.Session(path, arguments.device, fallback=False)
        tokens, times = decoder.decode(session.run_on_device, anygpu.Tensor.numpy, TOKENS)
        expected, their_times = decoder.decode(theirs.run, np.asarray, TOKENS)
        # In a quantised model, one rounding that goes the other way can change a token.
        if tokens != expected and path == source:
            sys.exit(f"expected the tokens {expected}, found {tokens}")
        ours, other = statistics.median(times), statistics.median(their_times)
        print(f"{ours:10.1f}{other:9.1f}{ours / other:7.2f}{max(times[2:]):30.1f}", flush=True)


if __name__ == "__main__":
    main()
