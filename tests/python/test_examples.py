"""The programs in examples/."""

import sys

import numpy as np

from profiled import saved, succeeded
from support import ROOT, command, floats, one_op

EXAMPLES = ROOT / "build/examples"


def test_offload(tmp_path):
    model, feed = one_op("Neg", [floats(3)])
    np.save(tmp_path / "x.npy", feed["x0"])
    files = (saved(model, tmp_path), tmp_path / "x.npy", tmp_path / "y.npy")
    assert succeeded(*files, "vulkan", program=EXAMPLES / "offload").stdout.startswith("running on ")
    np.testing.assert_array_equal(np.load(files[2]), -feed["x0"])
    assert "missing.onnx" in command("missing.onnx", *files[1:], program=EXAMPLES / "offload").stderr


def test_build_graph():
    lines = succeeded(program=EXAMPLES / "build_graph", ANYGPU_LIMITS="mali-g52").stdout.splitlines()
    assert {
        "opencl:0: y = 7, 0",
        "vulkan:0: y = 7, 0",
        "host: y = 7, 0",
        "host: float64 products: yes",
    } <= set(lines)
    assert lines[0].endswith("the device has no float64")


def test_classify(network_path, test_data):
    files = (
        network_path("resnet18"),
        test_data / "images/parrot.jpg",
        test_data / "images/imagenet_labels.txt",
    )
    result = succeeded(
        ROOT / "examples/classify.py",
        *files,
        "--device=host",
        program=sys.executable,
        PYTHONPATH=str(ROOT / "build/python"),
    )
    assert result.stdout.splitlines()[0].endswith(" macaw")
