"""Times other GPU runtimes on the same driver and model as anygpu, after checking each result.

Each runs in a process of its own, and first with its launches logged, to see that it uses the driver.
The number in brackets is its time as a multiple of anygpu's on that driver.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from compare import median_ms
from networks import NETWORKS
from peer_models import format_of, model_named
from peer_runtimes import (
    Load,
    ours,
    with_litert,
    with_ncnn,
    with_onnxruntime_webgpu,
    with_opencv,
    with_tinygrad,
)

BUILD = Path(__file__).parents[1] / "build"
SPIES = BUILD / "tests/spies"
LAVAPIPE_26 = BUILD / "lavapipe/share/vulkan/icd.d" / f"lvp_icd.{os.uname().machine}.json"
# Without these, the peers would pass over a driver that runs on the CPU.
ENVIRONMENT = {
    "DEV": "CL",
    "OPENCV_OPENCL_DEVICE": ":CPU:",
    "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES": "1",
    "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1",
}


@dataclass(frozen=True)
class Driver:
    environment: dict[str, str]
    logging: dict[str, str]
    """The settings with which each launch prints `launch_mark`."""
    launch_mark: str


DRIVERS = {
    "opencl": Driver({}, {"OPENCL_LAYERS": str(SPIES / "libopencl_spy.so")}, "spy: launch"),
    "vulkan": Driver({}, {"LD_LIBRARY_PATH": str(SPIES)}, "spy: launch"),
    # WebGPU finds no adapter in Debian's lavapipe. This one can log the commands that it executes.
    "lavapipe26": Driver(
        dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], str(LAVAPIPE_26)),
        {"LVP_CMD_DEBUG": "1"},
        "VK_CMD_DISPATCH",
    ),
}


@dataclass(frozen=True)
class Runtime:
    load: Load
    formats: tuple[str, ...] = ("onnx",)


# anygpu comes first on each driver, since the others are compared with it.
RUNTIMES = {
    "anygpu/opencl": Runtime(ours("opencl")),
    "tinygrad/opencl": Runtime(with_tinygrad),
    "opencv/opencl": Runtime(with_opencv),
    "anygpu/vulkan": Runtime(ours("vulkan")),
    "ncnn/vulkan": Runtime(with_ncnn),
    "anygpu/lavapipe26": Runtime(ours("vulkan"), ("onnx", "tflite")),
    "ort-webgpu/lavapipe26": Runtime(with_onnxruntime_webgpu),
    "litert/lavapipe26": Runtime(with_litert, ("tflite",)),
}


class NoTimingError(Exception):
    """Says why, in words for the table."""


def driver_of(runtime: str) -> str:
    return runtime.partition("/")[2]


def measure(runtime: str, name: str, seconds: float) -> None:
    model = model_named(name)
    run = RUNTIMES[runtime].load(model.path, model.feed)
    error = model.error_of(run())
    if seconds > 0:
        run()  # tinygrad records its second run.
    ms = median_ms(run, seconds) if seconds > 0 else 0
    print(json.dumps({"error": error, "is_right": error <= model.tolerance, "ms": ms}), flush=True)
    os._exit(0)  # ncnn crashes in its destructors.


def timing(runtime: str, model: str, seconds: float, patience: float) -> tuple[float, float]:
    """The milliseconds of a run, and its relative error."""
    driver = DRIVERS[driver_of(runtime)]
    if driver_of(runtime) == "lavapipe26" and not LAVAPIPE_26.exists():
        raise NoTimingError("needs conda-forge's lavapipe, which scripts/bench installs with micromamba")

    def child(seconds: float, environment: dict[str, str]) -> subprocess.CompletedProcess[str]:
        flags = ["--child", f"--runtime={runtime}", f"--model={model}", f"--seconds={seconds}"]
        return subprocess.run(
            [sys.executable, __file__, *flags],
            env=ENVIRONMENT | os.environ | driver.environment | environment,
            capture_output=True,
            text=True,
            timeout=patience,
            check=True,
        )

    try:
        if driver.launch_mark not in child(0, driver.logging).stderr:
            raise NoTimingError("launches nothing on the driver")
        result = json.loads(child(seconds, {}).stdout.splitlines()[-1])
    except subprocess.TimeoutExpired:
        raise NoTimingError(f"gave no result in {patience:g} s") from None
    except subprocess.CalledProcessError as failure:
        # LiteRT goes on logging after an exception.
        lines = re.findall(r"(?m)^\w+Error: .*", failure.stderr) or failure.stderr.strip().splitlines()
        last_words = "".join(lines[-1:])
        raise NoTimingError(f"failed with status {failure.returncode}: {last_words:.100}") from None
    if not result["is_right"]:
        raise NoTimingError("{ms:9.1f} ms, error {error:.0e}: wrong".format(**result))
    return result["ms"], result["error"]


def compare(model: str, runtimes: list[str], seconds: float, patience: float) -> None:
    our_ms: dict[str, float] = {}
    for runtime in runtimes:
        driver = driver_of(runtime)
        try:
            ms, error = timing(runtime, model, seconds, patience)
        except NoTimingError as reason:
            outcome = str(reason)
        else:
            outcome = f"{ms:9.1f} ms, error {error:.0e}"
            if runtime.startswith("anygpu/"):
                our_ms[driver] = ms
            elif driver in our_ms:
                outcome += f" ({ms / our_ms[driver]:.2f})"
        print(f"{Path(model).stem:25} {runtime:23}{outcome}", flush=True)


def model_argument(name: str) -> str:
    if name in NETWORKS or (name.endswith(".tflite") and Path(name).is_file()):
        return name
    raise argparse.ArgumentTypeError(
        f"expected one of {', '.join(NETWORKS)} or a TFLite file, found '{name}'"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model",
        action="append",
        type=model_argument,
        help=f"one of {', '.join(NETWORKS)}, or a TFLite file for LiteRT; may be repeated",
    )
    parser.add_argument("--driver", action="append", choices=DRIVERS, help="may be repeated; default: all")
    parser.add_argument("--runtime", action="append", choices=RUNTIMES, help="may be repeated; default: all")
    parser.add_argument("--seconds", type=float, default=3, help="of timed runs")
    parser.add_argument("--patience", type=float, default=300, help="seconds for one process")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        measure(arguments.runtime[0], arguments.model[0], arguments.seconds)
    if arguments.seconds <= 0:
        parser.error(f"expected a positive number of seconds, found {arguments.seconds:g}")
    chosen = [
        name
        for name in RUNTIMES
        if name in (arguments.runtime or RUNTIMES) and driver_of(name) in (arguments.driver or DRIVERS)
    ]
    for model in arguments.model or ["mobilenet_v2", "resnet50", "minilm"]:
        runtimes = [name for name in chosen if format_of(model) in RUNTIMES[name].formats]
        if not runtimes:
            print(f"{Path(model).stem:25} is in a format that none of the chosen runtimes is timed on")
        compare(model, runtimes, arguments.seconds, arguments.patience)


if __name__ == "__main__":
    main()
