"""Times anygpu on each device against ONNX Runtime's CPU provider, after checking each result."""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnxruntime

import anygpu
from networks import NETWORKS, Array, images, relative_error

TOLERANCE = 1e-4
HALF_TOLERANCE = 1e-2
ROUNDS = 5
PAUSE_SECONDS = 0.3
THREADS = len(os.sched_getaffinity(0))
Run = Callable[[], list[Array]]


def median_ms(run: Callable[[], object], seconds: float) -> float:
    time.sleep(PAUSE_SECONDS)  # The other runtime's idle threads spin for a while.
    run()
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def median_ms_in_turns(ours: Run, theirs: Run, seconds: float) -> list[float]:
    """Taking turns spreads a noisy machine's slow spells over both."""
    rounds = [(median_ms(ours, seconds / ROUNDS), median_ms(theirs, seconds / ROUNDS)) for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def on_onnx_runtime(path: Path, feed: dict[str, Array]) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = THREADS, 3
    return partial(onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"]).run, None, feed)


def compare(name: str, device: str, seconds: float, precision: str) -> dict[str, Any]:
    path, inputs = (
        (NETWORKS[name].path(), NETWORKS[name].inputs()) if name in NETWORKS else (Path(name), images())
    )
    tolerance = TOLERANCE if precision == "f32" else HALF_TOLERANCE
    theirs = on_onnx_runtime(path, inputs)
    ours = partial(anygpu.Session(path, device, fallback=False, precision=precision).run, None, inputs)
    error = relative_error(ours()[0], theirs()[0])
    if not error <= tolerance:
        sys.exit(f"{name} on {device}: expected a relative error of at most {tolerance}, found {error}")

    our_ms, their_ms = median_ms_in_turns(ours, theirs, seconds)
    return {
        "model": Path(name).stem,
        "device": device,
        "ms": our_ms,
        "ort_ms": their_ms,
        "ratio": our_ms / their_ms,
        "error": error,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model",
        action="append",
        help=f"one of {', '.join(NETWORKS)}, or an ONNX file whose 'input' is 1x3x224x224; may be repeated",
    )
    parser.add_argument("--device", action="append", help="may be repeated; default: all")
    parser.add_argument(
        "--seconds", type=float, default=3, help="of timed runs for each runtime, model and device"
    )
    parser.add_argument("--precision", choices=["f32", "f16", "f16-math"], default="f32")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()

    names = {device.id: device.name for device in anygpu.devices()}
    rows = (
        compare(m, d, arguments.seconds, arguments.precision)
        for d in arguments.device or names
        for m in arguments.model or NETWORKS
    )
    if arguments.json:
        print(
            json.dumps(
                {"devices": names, "onnxruntime": onnxruntime.__version__, "rows": list(rows)}, indent=2
            )
        )
        return
    for device, name in names.items():
        print(f"{device:10}{name}")
    print(f"\n{'device':10}{'model':24}{'anygpu ms':>10}{'ORT ms':>9}{'ratio':>7}{'error':>9}")
    for row in rows:
        print(
            "{device:10}{model:24}{ms:10.1f}{ort_ms:9.1f}{ratio:7.2f}{error:9.0e}".format(**row), flush=True
        )


if __name__ == "__main__":
    main()
