"""Measures how planning grows with the number of nodes, and memory over runs with changing shapes."""

import argparse
import os
import time
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

import anygpu


def residual_blocks(nodes: int) -> bytes:
    """Products with weights of their own, each followed by a Relu, a Softmax and the sum with its input."""
    steps, weights = [], []
    for i in range(nodes // 4):
        weights.append(numpy_helper.from_array(np.full((8, 8), 1 / (i + 1), np.float32), f"w{i}"))
        steps += [
            helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"a{i}"]),
            helper.make_node("Relu", [f"a{i}"], [f"b{i}"]),
            helper.make_node("Softmax", [f"b{i}"], [f"c{i}"]),
            helper.make_node("Add", [f"c{i}", f"x{i}"], [f"x{i + 1}"]),
        ]
    first, last = (
        helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [None, 8]) for i in (0, nodes // 4)
    )
    model = helper.make_model(helper.make_graph(steps, "blocks", [first], [last], weights))
    return bytes(model.SerializeToString())


def rows(count: int) -> dict[str, np.typing.NDArray[np.float32]]:
    return {"x0": np.ones((count, 8), np.float32)}


def resident_mebibytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="host")
    device = parser.parse_args().device

    session = anygpu.Session(residual_blocks(8), device, fallback=False)
    for run, count in enumerate(np.random.default_rng(1).integers(1, 2000, 10_000), 1):
        session.run(None, rows(count))
        if run in (1000, 5000, 10_000):
            print(f"after {run} runs over changing shapes: {resident_mebibytes():.1f} MiB")

    for nodes in (5_000, 50_000):
        model, start = residual_blocks(nodes), time.perf_counter()
        anygpu.Session(model, device, fallback=False).run(None, rows(4))
        print(f"load, plan and first run of {nodes} nodes: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
