"""Runs ONNX models in ONNX Runtime with anygpu as its provider. As a script, it counts ONNX's node tests."""

import ctypes
import sys
from collections import defaultdict

import numpy as np
import onnx
import onnxruntime

import anygpu
import node_suite
from plugins import provider_options
from support import missing


def require_provider():
    """A test calls this before it starts a child process, which could not skip it."""
    try:
        anygpu.onnxruntime_ep.get_library_path()
    except anygpu.UnsupportedError as error:
        missing(str(error))


def through_provider(model, device="host", alone=True, configure=None, **options):
    """With `alone`, ONNX Runtime must leave no node to its own CPU provider."""
    require_provider()
    settings = provider_options({"device": device, "fallback": "0", **options})
    settings.log_severity_level = 4
    settings.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(alone)))
    if configure:
        configure(settings)
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, settings, enable_fallback=False)


def is_foreign(array):
    """ONNX Runtime takes and gives the types that NumPy lacks only as its own values."""
    return isinstance(array, np.ndarray) and array.dtype.type.__module__ != "numpy"


def memory_of(value):
    return (ctypes.c_char * value.tensor_size_in_bytes()).from_address(value.data_ptr())


def as_value(array):
    tensor = onnx.numpy_helper.from_array(array)
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(list(array.shape), tensor.data_type)
    if array.size:
        memory_of(value)[:] = tensor.raw_data
    return value


def as_array(value):
    data = bytes(memory_of(value)) if all(value.shape()) else b""
    tensor = onnx.TensorProto(data_type=value.element_type(), dims=value.shape(), raw_data=data)
    return onnx.numpy_helper.to_array(tensor)


def run_case(name, device, alone=True):
    model = onnx.load(node_suite.FOLDER / name / "model.onnx")
    folder = node_suite.FOLDER / name / "test_data_set_0"
    inputs = node_suite.load_values(folder, "input", model.graph.input)
    expected = node_suite.load_values(folder, "output", model.graph.output)
    feed = dict(zip((port.name for port in model.graph.input), inputs, strict=True))
    session = through_provider(model, device, alone)
    if any(map(is_foreign, inputs + expected)):
        values = session.run_with_ort_values(None, {name: as_value(array) for name, array in feed.items()})
        found = list(map(as_array, values))
    else:
        found = session.run(None, feed)
    node_suite.assert_close(found, expected, name)


def returns_a_sequence(name):
    ports = onnx.load(node_suite.FOLDER / name / "model.onnx").graph.output
    return any("sequence_type" in str(port.type) for port in ports)


def onnx_runtime_loads(name):
    """Whether its refusal of a model is only for the lack of a kernel, which a provider may have."""
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4
    try:
        onnxruntime.InferenceSession(node_suite.FOLDER / name / "model.onnx", settings, enable_fallback=False)
    except Exception as error:
        return "NOT_IMPLEMENTED" in str(error)
    return True


def outcome_of(name, device):
    try:
        run_case(name, device, alone=not returns_a_sequence(name))
        return "passed with a sequence left to ONNX Runtime" if returns_a_sequence(name) else "passed"
    except Exception as error:
        if not onnx_runtime_loads(name):
            return "not loaded by ONNX Runtime"
        print(name, " ".join(str(error).split())[:300])
        return "failed"


def main():
    for device in sys.argv[1:]:
        outcomes, kept = defaultdict(list), None
        for folder in sorted(node_suite.FOLDER.iterdir()):
            try:
                kept = node_suite.run_case(folder.name, device)  # Keeps the device and its kernels alive.
            except (anygpu.Error, AssertionError):
                continue
            outcomes[outcome_of(folder.name, device)].append(folder.name)
        print(kept.session.device.id, {outcome: len(names) for outcome, names in outcomes.items()})
        print("not loaded:", *outcomes["not loaded by ONNX Runtime"])


if __name__ == "__main__":
    main()
