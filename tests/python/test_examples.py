"""The programs in examples/."""

import re
import sys

import numpy as np
import pytest

import anygpu
import lite
from spies import VALIDATION, acting_as
from support import ROOT, Const, command, floats, missing, one_op, saved, succeeded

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


@pytest.mark.parametrize(
    ("module", "use"),
    [
        ("onnxruntime_ep", "assert session.get_providers()[0] == name; y = session.run(None, {'x0': x})"),
        ("litert_delegate", "interpreter.allocate_tensors(); y = lite.invoked(interpreter, [x])"),
    ],
)
def test_the_readme_shows_a_plug_in(module, use, tmp_path):
    try:
        getattr(anygpu, module).get_library_path()
    except anygpu.UnsupportedError as error:
        missing(str(error))
    saved(one_op("Neg", [floats(3)])[0], tmp_path)
    negation = lite.one_builtin("NEG", [lite.T(floats(3))], lite.plain(np.float32))
    (tmp_path / "model.tflite").write_bytes(lite.packed(negation.model))
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    [shown] = [block for block in blocks if module in block]
    before = f"import os, anygpu, lite, numpy, onnxruntime; os.chdir({str(tmp_path)!r})"
    script = f"{before}\n{shown}x = numpy.float32([1, 2, 3]); {use}; print(y[0])"
    paths = f"{ROOT / 'build/python'}:{ROOT / 'tests/python'}"
    assert succeeded("-c", script, program=sys.executable, PYTHONPATH=paths).stdout == "[-1. -2. -3.]\n"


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
