"""Times a quantised TFLite MobileNetV2 against the float32 one, after checking its bytes against LiteRT's."""

import argparse
import statistics
import sys
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import anygpu
from compare import ROUNDS, median_ms
from networks import NETWORKS, images


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    path = parser.parse_args().model

    reference = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    reference.allocate_tensors()
    [port] = reference.get_input_details()
    pixels = np.random.default_rng(1).integers(0, 256, port["shape"]).astype(port["dtype"])
    reference.set_tensor(port["index"], pixels)
    reference.invoke()
    expected = reference.get_tensor(reference.get_output_details()[0]["index"])

    print(f"{'device':10}{'8-bit ms':>9}{'float32 ms':>12}{'ratio':>7}")
    for device in (each.id for each in anygpu.devices()):
        quantized = partial(anygpu.Session(path, device, fallback=False).run, None, {port["name"]: pixels})
        floats = partial(anygpu.Session(NETWORKS["mobilenet_v2"].path(), device, False).run, None, images())
        if not np.array_equal(quantized()[0], expected):
            sys.exit(f"{device}: expected LiteRT's bytes, found others")
        rounds = [(median_ms(quantized, 0.5), median_ms(floats, 0.5)) for _ in range(ROUNDS)]
        ours, other = (statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"{device:10}{ours:9.1f}{other:12.1f}{ours / other:7.2f}", flush=True)


if __name__ == "__main__":
    main()
