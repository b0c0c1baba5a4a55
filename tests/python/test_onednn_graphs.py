"""oneDNN's own sample graphs. Only the small ones run, unless ANYGPU_ALL_GRAPHS is set."""

import contextlib
import functools
import json
import math
import os
import re
from pathlib import Path

import numpy as np
import pytest

import anygpu
from dnn import assert_close, on_onednn
from onednn_oracle import TYPES, NotRunByOneDnn
from support import missing

FOLDER = Path(os.environ.get("ANYGPU_TEST_DATA", "")) / "onednn-graphs"
GRAPHS = {
    str(path.relative_to(FOLDER)): json.loads(path.read_bytes()) for path in sorted(FOLDER.rglob("*.json"))
}
NEED_POSITIVE = {
    "Log",
    "Sqrt",
    "Reciprocal",
    "Divide",
    "BatchNormInference",
    "BatchNormTrainingBackward",
    "LayerNormBackward",
}


def tensors_of(graph):
    return [tensor for op in graph["graph"] for tensor in op["inputs"] + op["outputs"]]


def has_dropout(graph):
    return any(op["kind"] == "Dropout" for op in graph["graph"])


def is_chosen(graph):
    largest = max(math.prod(max(size, 1) for size in tensor["shape"]) for tensor in tensors_of(graph))
    return not has_dropout(graph) and (largest <= 2**16 or "ANYGPU_ALL_GRAPHS" in os.environ)


def feed_for(graph, ports):
    """Multiples of 1/16, so that most sums are exact and few values land on the other side of a tie."""
    random = np.random.default_rng(1)
    types = {str(tensor["id"]): tensor["dtype"] for tensor in tensors_of(graph)}
    positive = {
        str(tensor["id"]) for op in graph["graph"] if op["kind"] in NEED_POSITIVE for tensor in op["inputs"]
    }
    positive |= {str(op["inputs"][1]["id"]) for op in graph["graph"] if op["kind"].startswith("Dynamic")}
    feed = {}
    for port in ports:
        name = types[port.name]
        steps = random.integers(4 if port.name in positive else -16, 17, port.shape, np.int8)
        values = (
            steps / np.float32(16)
            if "f" in name
            else steps > 0
            if name == "boolean"
            else steps % 8 - 3 * (name[0] == "s")
        )
        feed[port.name] = np.asarray(values).astype(TYPES[name][0])
    return feed


def tolerance_for(graph):
    types = {tensor["dtype"] for tensor in tensors_of(graph)}
    rounds = any(op["kind"].endswith("Quantize") for op in graph["graph"])
    return 1e-2 if "bf16" in types or rounds else 2e-3 if "f16" in types else 2e-5


def on_onednn_in_float32(graph, feed):
    """Op by op, with each result rounded to the type that the graph declares for it."""
    values = dict(feed)
    for op in graph["graph"]:
        if op["kind"] == "End":
            continue
        wide = json.loads(re.sub(r'"b?f16"', '"f32"', json.dumps(op)))
        if wide["kind"] == "TypeCast":
            wide["kind"] = "Reorder"  # oneDNN refuses a cast that changes nothing.
        inputs = {str(x["id"]): values[str(x["id"])].astype(TYPES[x["dtype"]][0]) for x in wide["inputs"]}
        results = on_onednn({"graph": [wide]}, inputs)
        values |= {str(y["id"]): results[str(y["id"])].astype(TYPES[y["dtype"]][0]) for y in op["outputs"]}
    return values


def reference_for(graph, feed):
    if [op["kind"] for op in graph["graph"]] == ["Reciprocal"]:  # oneDNN does not compile it alone.
        [x] = feed.values()
        return {str(graph["graph"][0]["outputs"][0]["id"]): 1 / x}
    with contextlib.suppress(NotRunByOneDnn):
        return on_onednn(graph, feed)
    # Many CPUs have no oneDNN kernels for the 16-bit floats.
    return on_onednn_in_float32(graph, feed)


@functools.lru_cache(maxsize=1)
def feed_and_expected(name):
    """In place of the outputs, the reason if oneDNN does not run the graph."""
    feed = feed_for(GRAPHS[name], anygpu.Session(FOLDER / name, "host").get_inputs())
    try:
        return feed, reference_for(GRAPHS[name], feed)
    except NotRunByOneDnn as reason:
        return feed, str(reason)


# In this order, the devices follow each other on one graph.
@pytest.mark.sweep(opencl=9, vulkan=9)
@pytest.mark.parametrize("device", ["host", "opencl", "vulkan"], indirect=True)
@pytest.mark.parametrize("name", [name for name, graph in GRAPHS.items() if is_chosen(graph)])
def test_a_sample_graph_runs_and_matches_onednn(name, device):
    graph, (feed, expected) = GRAPHS[name], feed_and_expected(name)
    session = anygpu.Session(FOLDER / name, device, fallback=False)
    found = session.run(None, feed)
    if isinstance(expected, str):
        missing(f"it ran, but oneDNN does not run it here: {expected}")
    for port, array in zip(session.get_outputs(), found, strict=True):
        assert_close(array, expected[port.name], tolerance_for(graph))


def test_only_those_with_dropout_are_refused(test_data):
    refused = {}
    for name in GRAPHS:
        try:
            anygpu.Session(FOLDER / name, "host")
        except anygpu.UnsupportedError as error:
            refused[name] = str(error)
    assert (len(GRAPHS), len(refused)) == (283, 5)
    assert all("Dropout" in reason for reason in refused.values())
