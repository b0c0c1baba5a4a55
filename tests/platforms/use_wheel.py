"""For the Python that has the wheel: prints what a model gives on a device, in one of several ways."""

import sys

import numpy as np

import anygpu


def directly(device, x):
    return anygpu.Session("model.onnx", device, fallback=False).run(None, {"x0": x})[0]


def through_onnx_runtime(device, x):
    import onnxruntime

    name = anygpu.onnxruntime_ep.get_ep_name()
    onnxruntime.register_execution_provider_library(name, anygpu.onnxruntime_ep.get_library_path())
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    ours = [found for found in onnxruntime.get_ep_devices() if found.ep_name == name]
    options.add_provider_for_devices(ours, {"device": device, "fallback": "0"})
    return onnxruntime.InferenceSession("model.onnx", options).run(None, {"x0": x})[0]


def through_litert(device, x):
    from ai_edge_litert.interpreter import Interpreter, load_delegate

    delegate = load_delegate(anygpu.litert_delegate.get_library_path(), {"device": device, "fallback": "0"})
    interpreter = Interpreter("model.tflite", experimental_delegates=[delegate])
    interpreter.allocate_tensors()
    assert interpreter._get_ops_details()[-1]["op_name"] == "DELEGATE"
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def refused(device, x):
    """The exception crosses from one copy of the C++ library to another."""
    try:
        anygpu.Session("missing.onnx", device)
    except anygpu.ModelError:
        return directly(device, x)


if __name__ == "__main__":
    print(globals()[sys.argv[1]](sys.argv[2], np.float32([1, -2, 3])).tolist())
