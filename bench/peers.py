"""Times other GPU runtimes on the same driver and model as anygpu, after checking each result.

Each runs in a process of its own, and first behind the spies of tests/spies, to see that it uses the driver.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import anygpu
from compare import TOLERANCE, median_ms
from networks import NETWORKS, Array, relative_error

SPIES = Path(__file__).parents[1] / "build/tests/spies"
# Without these, the peers would pass over a driver that runs on the CPU.
ENVIRONMENT = {"DEV": "CL", "OPENCV_OPENCL_DEVICE": ":CPU:", "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES": "1"}

Feed = dict[str, Array]
Run = Callable[[], Any]


def ours(device: str) -> Callable[[Path, Feed], Run]:
    def load(path: Path, feed: Feed) -> Run:
        session = anygpu.Session(path, device, fallback=False)
        return lambda: session.run(None, feed)[0]

    return load


def with_ncnn(path: Path, feed: Feed) -> Run:
    import ncnn

    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "m.onnx").symlink_to(path)
        shapes = ",".join(f"{list(x.shape)}{'i64' if x.dtype == np.int64 else 'f32'}" for x in feed.values())
        converter = [str(distribution("pnnx").locate_file("pnnx/pnnx")), "m.onnx", "fp16=0"]
        subprocess.run(
            [*converter, f"inputshape={shapes.replace(' ', '')}"], cwd=folder, capture_output=True, check=True
        )
        if net.load_param(f"{folder}/m.ncnn.param") or net.load_model(f"{folder}/m.ncnn.bin"):
            raise RuntimeError("ncnn cannot load what its converter wrote")
    arrays = [x[0].astype(np.int32) if x.dtype == np.int64 else x[0] for x in feed.values()]

    def run() -> Array:
        with net.create_extractor() as extractor:
            for position, array in enumerate(arrays):
                extractor.input(f"in{position}", ncnn.Mat(array))
            return np.array(extractor.extract("out0")[1])

    return run


def with_tinygrad(path: Path, feed: Feed) -> Run:
    from tinygrad import Tensor, TinyJit
    from tinygrad.nn.onnx import OnnxRunner

    runner = OnnxRunner(path)
    replay = TinyJit(lambda **inputs: next(iter(runner(inputs).values())).realize())
    return lambda: replay(**{name: Tensor(x).realize() for name, x in feed.items()}).numpy()


def with_opencv(path: Path, feed: Feed) -> Run:
    import cv2

    net = cv2.dnn.readNetFromONNX(str(path))
    net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)

    def run() -> Array:
        for name, array in feed.items():
            net.setInput(array, name)
        return np.asarray(net.forward())

    return run


RUNTIMES = {
    "anygpu/opencl": ours("opencl"),
    "tinygrad/opencl": with_tinygrad,
    "opencv/opencl": with_opencv,
    "anygpu/vulkan": ours("vulkan"),
    "ncnn/vulkan": with_ncnn,
}


def measure(runtime: str, model: str, seconds: float) -> None:
    path, feed = NETWORKS[model].path(), NETWORKS[model].inputs()
    expected = onnxruntime.InferenceSession(path).run(None, feed)[0]
    run = RUNTIMES[runtime](path, feed)
    error = relative_error(np.reshape(run(), expected.shape), expected)
    if seconds > 0:
        run()  # tinygrad records its second run.
    print(json.dumps({"error": error, "ms": median_ms(run, seconds) if seconds > 0 else 0}), flush=True)
    os._exit(0)  # ncnn crashes in its destructors.


def outcome(runtime: str, model: str, seconds: float, patience: float) -> str:
    def child(seconds: float, environment: dict[str, str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [
                sys.executable,
                __file__,
                "--child",
                f"--runtime={runtime}",
                f"--model={model}",
                f"--seconds={seconds}",
            ],
            env=ENVIRONMENT | os.environ | environment,
            capture_output=True,
            text=True,
            timeout=patience,
            check=True,
        )

    try:
        spied = child(0, {"OPENCL_LAYERS": str(SPIES / "libopencl_spy.so"), "LD_LIBRARY_PATH": str(SPIES)})
        if "spy: launch" not in spied.stderr:
            return "launches nothing on the driver"
        result = json.loads(child(seconds, {}).stdout.splitlines()[-1])
    except subprocess.TimeoutExpired:
        return f"gave no result in {patience:g} s"
    except subprocess.CalledProcessError as failure:
        last_words = "".join(failure.stderr.strip().splitlines()[-1:])
        return f"failed with status {failure.returncode}: {last_words:.100}"
    return "{ms:9.1f} ms, error {error:.0e}".format(**result) + (
        "" if result["error"] <= TOLERANCE else ": wrong"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=NETWORKS, help="may be repeated")
    parser.add_argument("--runtime", action="append", choices=RUNTIMES, help="may be repeated; default: all")
    parser.add_argument("--seconds", type=float, default=3, help="of timed runs")
    parser.add_argument("--patience", type=float, default=300, help="seconds for one process")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        measure(arguments.runtime[0], arguments.model[0], arguments.seconds)
    for model in arguments.model or ["mobilenet_v2", "resnet50", "minilm"]:
        for runtime in arguments.runtime or RUNTIMES:
            print(
                f"{model:14}{runtime:17}{outcome(runtime, model, arguments.seconds, arguments.patience)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
