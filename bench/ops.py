"""Times single ops on the host beside their peers: ONNX Runtime, LiteRT and oneDNN."""

import argparse
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from onnxruntime.capi import onnxruntime_pybind11_state as peer_errors

import anygpu
from compare import THREADS
from dnn import seconds_on_onednn
from lite import invoked, packed
from onednn_oracle import NotRunByOneDnn
from onednn_uses import onednn_uses
from onnx_uses import costly_uses, onnx_uses
from tflite_uses import tflite_uses

HEADING = f"{'op':48}{'ms':>9}{'peer':>9}{'ratio':>7}"
# A name, the model, its feed, and what measures the peer.
Contest = tuple[str, bytes, dict[str, Any], Callable[[], float]]


def least_seconds(run: Callable[[], object]) -> float:
    run()
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.05:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def peer_session(model: bytes | os.PathLike[str]) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = THREADS, 4
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options)


def on_onnx_runtime(model: bytes, feed: dict[str, Any]) -> float:
    return least_seconds(partial(peer_session(model).run, None, feed))


def on_litert(model: bytes, feed: dict[str, Any]) -> float:
    interpreter = Interpreter(model_content=model, num_threads=THREADS)
    interpreter.allocate_tensors()
    return least_seconds(partial(invoked, interpreter, feed.values()))


def onnx_contests(uses: Iterable[tuple[str, Any, dict[str, Any]]]) -> Iterator[Contest]:
    for name, model, feed in uses:
        data = model.SerializeToString()
        yield name, data, feed, partial(on_onnx_runtime, data, feed)


def contests() -> Iterator[Contest]:
    yield from onnx_contests(onnx_uses())
    for name, graph in tflite_uses():
        data = packed(graph.model)
        yield name, data, graph.feed, partial(on_litert, data, graph.feed)
    for name, graph, feed in onednn_uses():
        yield f"onednn.{name}", json.dumps(graph).encode(), feed, partial(seconds_on_onednn, graph, feed)


def compare(contest: Contest) -> tuple[float, str]:
    name, model, feed, measure_peer = contest
    ours = least_seconds(partial(anygpu.Session(model, "host").run, None, feed))
    try:
        theirs = measure_peer()
    except (NotRunByOneDnn, peer_errors.NotImplemented):
        theirs = np.nan
    return ours / theirs, f"{name:48}{ours * 1e3:9.3f}{theirs * 1e3:9.3f}{ours / theirs:7.2f}"


def every_kind(pattern: str) -> None:
    print(HEADING)
    ratios, slow = [], []
    for contest in contests():
        if re.search(pattern, contest[0]):
            ratio, line = compare(contest)
            ratios.append(ratio)
            if ratio > 5:
                slow.append(contest[0])
            print(line, flush=True)
    median = np.nanmedian(ratios)
    print(f"{len(ratios)} uses, median ratio {median:.2f}; over 5: {', '.join(slow) or 'none'}")


def costly_kinds(pattern: str) -> None:
    print(f"{HEADING}{'first':>8}{'MB':>7}{'of I/O':>7}{'launches':>9}{'widest':>9}")
    for times in (1, 10):
        for contest in onnx_contests(costly_uses(times)):
            name, model, feed, _ = contest
            if not re.search(pattern, name):
                continue
            profile = anygpu.profile(model, feed, "host", runs=1).data
            peak = profile["devices"][0]["peak_bytes"]
            moved = sum(x.nbytes for x in [*feed.values(), *anygpu.Session(model, "host").run(None, feed)])
            _, line = compare((f"{name} x{times}", *contest[1:]))
            line += f"{profile['first_ms']:8.1f}{peak / 1e6:7.1f}{peak / moved:7.1f}"
            print(line + (launches_on_a_gpu(model, feed) if times == 1 else ""), flush=True)


def launches_on_a_gpu(model: bytes, feed: dict[str, Any]) -> str:
    """Their number, and the work-items of the widest, through Vulkan with the kernels of a desktop GPU."""
    with mock.patch.dict(os.environ, ANYGPU_LIMITS="desktop"):
        launches = anygpu.profile(model, feed, "vulkan", False, runs=1).data["launches"]
    widest = max(each["groups"] * each["group_size"] for each in launches)
    return f"{sum(each['calls'] for each in launches):9.0f}{widest:9}"


def detectors(pattern: str) -> None:
    """Every image is new, so the numbers of candidates change from run to run."""
    from detector_files import DETECTORS, detector_file, picture

    for name in filter(re.compile(pattern).search, DETECTORS):
        sessions = anygpu.Session(detector_file(name), "host"), peer_session(detector_file(name))
        times = np.empty((12, 2))
        for seed, side in np.ndindex(times.shape):
            feed, start = {"image": picture(seed)}, time.perf_counter()
            sessions[side].run(None, feed)
            times[seed, side] = time.perf_counter() - start
        ours, theirs = np.median(times[2:], 0) * 1e3
        print(f"{name:14}{ours:7.1f} ms, ONNX Runtime {theirs:7.1f} ms, ratio {ours / theirs:.2f}")


def main() -> None:
    parts = {"kinds": every_kind, "costly": costly_kinds, "detectors": detectors}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, nargs="?", default="kinds")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the uses whose names match")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.only)


if __name__ == "__main__":
    main()
