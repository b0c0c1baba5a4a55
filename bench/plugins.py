"""Times models through the two plug-ins against anygpu used directly, and a one-op model from C."""

import argparse
import functools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate
from numpy.typing import NDArray

import anygpu
from compare import TOLERANCE, Run
from networks import NETWORKS, relative_error


@functools.cache
def provider_devices() -> list[Any]:
    name = anygpu.onnxruntime_ep.get_ep_name()
    onnxruntime.register_execution_provider_library(name, anygpu.onnxruntime_ep.get_library_path())
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == name]


def provider_options(options: Mapping[str, str]) -> Any:  # noqa: ANN401
    settings = onnxruntime.SessionOptions()
    settings.add_provider_for_devices(provider_devices(), dict(options))
    return settings


def onnx_runs(name: str, device: str) -> tuple[Run, Run]:
    path, inputs = NETWORKS[name].path(), NETWORKS[name].inputs()
    settings = provider_options({"device": device, "fallback": "0"})
    settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return (
        partial(anygpu.Session(path, device, fallback=False).run, None, inputs),
        partial(onnxruntime.InferenceSession(path, settings, enable_fallback=False).run, None, inputs),
    )


def tflite_runs(path: str, device: str) -> tuple[Run, Run]:
    delegate = load_delegate(anygpu.litert_delegate.get_library_path(), {"device": device, "fallback": "0"})
    interpreter = Interpreter(
        path,
        experimental_delegates=[delegate],
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    if interpreter._get_ops_details()[-1]["op_name"] != "DELEGATE":
        sys.exit(f"{path} on {device}: the delegate took none of its ops")
    inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
    random = np.random.default_rng(0)
    feed = {port["name"]: random.uniform(0, 100, port["shape"]).astype(port["dtype"]) for port in inputs}

    def delegated() -> list[NDArray[Any]]:
        for port in inputs:
            interpreter.set_tensor(port["index"], feed[port["name"]])
        interpreter.invoke()
        return [interpreter.get_tensor(port["index"]) for port in outputs]

    return partial(anygpu.Session(path, device, fallback=False).run, None, feed), delegated


def timed_in_turns(runs: tuple[Run, Run], seconds: float) -> tuple[float, ...]:
    """The medians of both times in ms, and of their ratio. Neighbouring runs share a slow spell."""

    def ms_of(run: Run) -> float:
        start = time.perf_counter()
        run()
        return (time.perf_counter() - start) * 1e3

    rows: list[tuple[float, float, float]] = []
    deadline = time.perf_counter() + seconds
    while len(rows) < 5 or time.perf_counter() < deadline:
        direct, through = map(ms_of, runs)
        rows.append((direct, through, through / direct))
    return tuple(map(statistics.median, zip(*rows, strict=True)))


def time_from_c() -> None:
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]> relu (float[16] x) => (float[16] y) { y = Relu(x) }'
    )
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, path := Path(folder, "relu.onnx"))
        subprocess.run([Path(__file__).parent.parent / "build/bench/bench_overhead", path], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tflite", nargs="*", help="TFLite files to time through the delegate")
    parser.add_argument("--device", action="append", help="may be repeated; default: all")
    parser.add_argument("--seconds", type=float, default=5, help="of timed runs for each model and device")
    arguments = parser.parse_args()

    time_from_c()
    print(f"{'device':10}{'plug-in':10}{'model':28}{'direct ms':>10}{'through ms':>12}{'ratio':>7}")
    models = [("provider", name, onnx_runs) for name in NETWORKS]
    for device in arguments.device or [each.id for each in anygpu.devices()]:
        for plugin, model, runs_of in models + [("delegate", path, tflite_runs) for path in arguments.tflite]:
            runs = runs_of(model, device)
            error = relative_error(*(run()[0].astype(np.float64) for run in runs))
            if not error <= TOLERANCE:
                sys.exit(f"{model} on {device}: the results differ by {error}")
            direct, through, ratio = timed_in_turns(runs, arguments.seconds)
            row = f"{device:10}{plugin:10}{Path(model).stem:28}"
            print(f"{row}{direct:10.2f}{through:12.2f}{ratio:7.2f}", flush=True)


if __name__ == "__main__":
    main()
