"""Measures how planning grows with the number of nodes, and memory over runs with changing shapes."""

import argparse
import json
import os
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

import anygpu
from narrow_networks import NARROW_NETWORKS

node = helper.make_node


def onnx_file(steps: list[NodeProto], outputs: list[str], weights: Sequence[TensorProto] = ()) -> bytes:
    first, *last = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 8]) for name in ["0", *outputs]
    )
    return bytes(helper.make_model(helper.make_graph(steps, "", [first], last, weights)).SerializeToString())


def matrices(count: int) -> list[TensorProto]:
    return [numpy_helper.from_array(np.full((8, 8), 1 / (i + 1), np.float32), f"w{i}") for i in range(count)]


def softmaxes(count: int) -> list[NodeProto]:
    return [node("Softmax", [f"{i}"], [f"{i + 1}"]) for i in range(count)]


def residual_blocks(nodes: int) -> bytes:
    steps = []
    for i in range(nodes // 4):
        steps += [
            node("MatMul", [f"{i}", f"w{i}"], [f"a{i}"]),
            node("Relu", [f"a{i}"], [f"b{i}"]),
            node("Softmax", [f"b{i}"], [f"c{i}"]),
            node("Add", [f"c{i}", f"{i}"], [f"{i + 1}"]),
        ]
    return onnx_file(steps, [f"{nodes // 4}"], matrices(nodes // 4))


def nested_skips(nodes: int) -> bytes:
    half = nodes // 2
    sums = [node("Add", [f"{half + i}", f"{half - i - 1}"], [f"{half + i + 1}"]) for i in range(half)]
    return onnx_file(softmaxes(half) + sums, [f"{2 * half}"])


def parallel_branches(nodes: int) -> bytes:
    products = [node("MatMul", ["0", f"w{i}"], [f"a{i}"]) for i in range(nodes)]
    return onnx_file([*products, node("Sum", [f"a{i}" for i in range(nodes)], ["y"])], ["y"], matrices(nodes))


def all_outputs(nodes: int) -> bytes:
    return onnx_file(softmaxes(nodes), [f"{i + 1}" for i in range(nodes)])


def sequence_round_trips(nodes: int) -> bytes:
    """Each ends a segment, as If and Loop do."""
    steps = []
    for i in range(nodes // 3):
        steps += [
            node("SequenceConstruct", [f"{i}"], [f"a{i}"]),
            node("SequenceAt", [f"a{i}", "first"], [f"b{i}"]),
            node("Softmax", [f"b{i}"], [f"{i + 1}"]),
        ]
    return onnx_file(steps, [f"{nodes // 3}"], [numpy_helper.from_array(np.array(0), "first")])


def onednn_chain(nodes: int) -> bytes:
    tensors = [{"id": i, "dtype": "f32", "shape": [4, 8]} for i in range(nodes + 1)]
    ops = [
        {"id": i, "kind": "SoftMax", "inputs": [tensors[i]], "outputs": [tensors[i + 1]]}
        for i in range(nodes)
    ]
    return json.dumps({"graph": ops}).encode()


GRAPHS = (residual_blocks, nested_skips, parallel_branches, all_outputs, sequence_round_trips, onednn_chain)


def rows(count: int) -> dict[str, np.typing.NDArray[np.float32]]:
    return {"0": np.ones((count, 8), np.float32)}


def seconds_to_first_result(model: bytes, device: str) -> float:
    start = time.perf_counter()
    anygpu.Session(model, device, fallback=False).run(None, rows(4))
    return time.perf_counter() - start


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

    network = NARROW_NETWORKS["minilm_dynamic"]
    session = anygpu.Session(network.path(), device, fallback=False)
    for run, length in enumerate(np.random.default_rng(1).permutation(500) + 1, 1):
        session.run(None, {port.name: np.ones((1, length), np.int64) for port in session.get_inputs()})
        if run in (100, 300, 500):
            print(f"8-bit MiniLM after {run} different lengths: {resident_mebibytes():.1f} MiB")

    print("seconds to load, plan and run 5,000 and 50,000 nodes:")
    for graph in GRAPHS:
        few, many = (seconds_to_first_result(graph(nodes), device) for nodes in (5_000, 50_000))
        print(f"{graph.__name__:22}{few:6.2f}{many:7.2f}   {many / few:.0f} times")


if __name__ == "__main__":
    main()
