"""The programs in examples/."""

import sys

import numpy as np
import pytest

from profiled import saved, succeeded
from spies import VALIDATION, acting_as
from support import ROOT, Const, command, floats, one_op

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


def test_run_model_in_c(tmp_path):
    model, _ = one_op("Mul", [floats(3), Const(np.float32([2, 3, 4]))])
    lines = succeeded(saved(model, tmp_path), "vulkan", program=EXAMPLES / "run_model").stdout.splitlines()
    assert lines[-2:] == ["built 1 of 1 kernels", "mul0: 2 3 4"]
    assert "missing.onnx" in command("missing.onnx", program=EXAMPLES / "run_model").stderr


@pytest.mark.usefixtures("cache_for_spies")
def test_frames_stay_on_the_apps_gpu():
    result = succeeded(program=EXAMPLES / "frames/frames", **acting_as(""), **VALIDATION)
    # Each band has two edges of 64 pixels.
    assert result.stdout == "".join(f"{128 * bands} pixels on edges\n" for bands in (1, 2, 3))
    assert "Validation" not in result.stderr
    events = set(result.stderr.split("submitting frames\n")[1].split("submitted\n")[0].splitlines())
    assert {"spy: launch", "spy: submit"} <= events and not {"spy: copy", "spy: idle"} & events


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
