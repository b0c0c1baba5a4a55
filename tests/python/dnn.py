"""Writes oneDNN graphs, and runs them on anygpu and on oneDNN."""

import functools
import json
import os
import pickle
import subprocess
import sys

import numpy as np

import anygpu
import onednn_oracle
from onednn_oracle import NAMES, PREFIX, NotRunByOneDnn
from support import missing


def attribute(value):
    element = value[0] if isinstance(value, list) and value else 0 if value == [] else value
    name = {bool: "bool", int: "s64", float: "f32", str: "string"}[type(element)]
    return {"type": name + "[]" * isinstance(value, list), "value": value}


def one_kind(kind, arrays, results, **attributes):
    """`results` are type names. Returns the graph and its feed."""
    op = {
        "id": 0,
        "name": "op",
        "kind": kind,
        "attrs": {name: attribute(value) for name, value in attributes.items()},
    }
    op["inputs"] = [{"id": i, "dtype": NAMES[x.dtype], "shape": list(x.shape)} for i, x in enumerate(arrays)]
    op["outputs"] = [{"id": 100 + i, "dtype": name} for i, name in enumerate(results)]
    return {"graph": [op]}, {str(i): x for i, x in enumerate(arrays)}


def on_anygpu(graph, feed, device="host"):
    session = anygpu.Session(json.dumps(graph).encode(), device, fallback=False)
    return dict(zip((port.name for port in session.get_outputs()), session.run(None, feed), strict=True))


def assert_close(found, expected, tolerance):
    """By relative L2 error, with equal infinities and NaNs."""
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    ours, theirs = found.astype(np.float32).ravel(), expected.astype(np.float32).ravel()
    finite = np.isfinite(theirs)
    np.testing.assert_array_equal(ours[~finite], theirs[~finite])
    error, size = (
        np.sqrt(np.sum(np.square(x, dtype=np.float64)))
        for x in (ours[finite] - theirs[finite], theirs[finite])
    )
    assert error <= tolerance * size, f"relative error {error / size:.3g}"


@functools.cache
def oracle():
    if not PREFIX.exists():
        missing("oneDNN is not installed; scripts/test does that if micromamba is there")
    environment = os.environ | {
        "LD_PRELOAD": str(PREFIX / "lib/libstdc++.so.6"),
        "OMP_WAIT_POLICY": "passive",
    }
    return subprocess.Popen(
        [sys.executable, onednn_oracle.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
    )


def on_onednn(graph, feed):
    """The graph's outputs by name."""
    ops = [op for op in graph["graph"] if op["kind"] != "End"]
    written, read = (
        {str(tensor["id"]) for op in ops for tensor in op[side]} for side in ("outputs", "inputs")
    )
    ended = {str(op["inputs"][0]["id"]) for op in graph["graph"] if op["kind"] == "End"}
    return ask_oracle(ops, feed, written - read | ended)


def seconds_on_onednn(graph, feed):
    return ask_oracle(graph["graph"], feed, set())


def ask_oracle(*request):
    process = oracle()
    pickle.dump(request, process.stdin)
    process.stdin.flush()
    answer = pickle.load(process.stdout)
    if isinstance(answer, str):
        raise NotRunByOneDnn(answer)
    return answer
