"""Builds small ONNX models, and compares anygpu with ONNX Runtime on them."""

import os
import subprocess
import zlib
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import anygpu

ROOT = Path(__file__).parents[2]
# `scripts/test-slow sweeps` sets it. Otherwise the drivers run a sample of each long list of cases.
ALL_CASES = "ANYGPU_ALL_CASES" in os.environ


def missing(reason):
    """Skips a test whose oracle or data is absent. CI must have them all, so there it fails the test."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@contextmanager
def needing_hugging_face():
    try:
        yield
    except OSError as error:
        missing(f"Hugging Face cannot be reached: {error}")


def floats(*shape, low=-1.0, high=1.0, seed=0):
    random = np.random.default_rng([zlib.crc32(repr(shape).encode()), seed])
    return random.uniform(low, high, shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int64)


@dataclass
class Const:
    """An operand that is a weight instead of an input."""

    array: np.ndarray


class Net:
    """A model under construction. Operands are arrays (new inputs), Const, None, or earlier results."""

    def __init__(self, opset=21):
        self.opset, self.nodes, self.inputs, self.weights, self.feed = opset, [], [], [], {}

    def input(self, array, name=None, shape=None):
        name, array = name or f"x{len(self.feed)}", np.asarray(array)
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, element, shape or array.shape))
        self.feed[name] = array
        return name

    def operand(self, value):
        if isinstance(value, Const):
            self.weights.append(numpy_helper.from_array(np.asarray(value.array), f"w{len(self.weights)}"))
            return self.weights[-1].name
        return "" if value is None else value if isinstance(value, str) else self.input(value)

    def op(self, kind, *operands, outputs=1, name=None, **attributes):
        name = name or f"{kind.lower()}{len(self.nodes)}"
        results = [name] + [f"{name}_{i}" for i in range(1, outputs)]
        self.nodes.append(helper.make_node(kind, map(self.operand, operands), results, name, **attributes))
        return name if outputs == 1 else results

    def model(self, *outputs):
        ports = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, ports, self.weights)
        versions = {node.domain: 1 for node in self.nodes} | {"": self.opset}
        return helper.make_model(
            graph, ir_version=10, opset_imports=[helper.make_opsetid(*each) for each in versions.items()]
        )


def one_op(kind, operands, opset=21, **attributes):
    net = Net(opset)
    results = net.op(kind, *operands, **attributes)
    return net.model(*([results] if isinstance(results, str) else results)), net.feed


def onnx_runtime(model):
    """With its own rewrites off, so that it runs the graph as written."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        model if isinstance(model, Path) else model.SerializeToString(), options
    )


def open_session(model, device="host", fallback=False, **options):
    return anygpu.Session(model.SerializeToString(), device, fallback, **options)


def assert_same(found, expected, rtol=1e-4, atol=1e-5):
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        if isinstance(theirs, list):
            assert_same(ours, theirs, rtol, atol)
        elif np.asarray(theirs).dtype.kind in "iub":
            np.testing.assert_array_equal(ours, theirs, strict=True)
        else:
            np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=atol, strict=True)


def assert_matches_onnx_runtime(model, feed, device, **tolerances):
    assert_same(
        open_session(model, device).run(None, feed), onnx_runtime(model).run(None, feed), **tolerances
    )


def saved(model, folder, name="model.onnx"):
    path = folder / name
    path.write_bytes(model.SerializeToString())
    return path


def command(*arguments, program=ROOT / "build" / "anygpu", **environment):
    return subprocess.run(
        [program, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        check=False,
    )


def succeeded(*arguments, **environment):
    result = command(*arguments, **environment)
    assert result.returncode == 0, result.stderr
    return result
