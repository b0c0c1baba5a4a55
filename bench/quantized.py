"""Times quantised and float16 models against their format's own runtime, after checking each result."""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import anygpu
from compare import THREADS, Run, median_ms_in_turns, on_onnx_runtime
from narrow_networks import NARROW_NETWORKS
from networks import NETWORKS, Array, relative_error


class Contest(NamedTuple):
    ours: Run
    peer: str
    theirs: Run


def on_anygpu(path: Path, feed: dict[str, Array], device: str) -> Run:
    return partial(anygpu.Session(path, device, fallback=False).run, None, feed)


def on_litert(path: Path, kernels: OpResolverType) -> tuple[dict[str, Array], Run]:
    interpreter = Interpreter(str(path), num_threads=THREADS, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    [port], outputs = interpreter.get_input_details(), interpreter.get_output_details()
    pixels = np.random.default_rng(1).integers(0, 256, port["shape"]).astype(port["dtype"])

    def run() -> list[Array]:
        interpreter.set_tensor(port["index"], pixels)
        interpreter.invoke()
        return [interpreter.get_tensor(output["index"]) for output in outputs]

    return {port["name"]: pixels}, run


def tflite_contest(path: Path, device: str, against_float32: bool) -> Contest:
    feed, reference = on_litert(path, OpResolverType.BUILTIN_REF)
    ours = on_anygpu(path, feed, device)
    if not all(map(np.array_equal, ours(), reference())):
        sys.exit(f"{path.name} on {device}: expected the bytes of LiteRT's reference kernels, found others")
    if against_float32:
        network = NETWORKS["mobilenet_v2"]
        return Contest(ours, "float32", on_anygpu(network.path(), network.inputs(), device))
    return Contest(ours, "XNNPACK", on_litert(path, OpResolverType.AUTO)[1])


def onnx_contest(name: str, device: str) -> Contest:
    """One rounding that goes the other way changes all that follows. So we must only be as near to the float
    model as ONNX Runtime is."""
    path, source = NARROW_NETWORKS[name].path(), NARROW_NETWORKS[name].source
    feed = source.inputs()
    ours, theirs = on_anygpu(path, feed, device), on_onnx_runtime(path, feed)
    [exact] = on_onnx_runtime(source.path(), feed)()
    error, allowed = relative_error(ours()[0], exact), max(1.25 * relative_error(theirs()[0], exact), 5e-3)
    if not error <= allowed:
        sys.exit(
            f"{name} on {device}: expected an error of at most {allowed} from the float model, found {error}"
        )
    if name.endswith("float16"):
        return Contest(ours, "float32", on_anygpu(source.path(), feed, device))
    return Contest(ours, "ORT", theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="*", help=f"8-bit TFLite files, or any of {', '.join(NARROW_NETWORKS)}"
    )
    parser.add_argument("--device", action="append", help="may be repeated; default: all")
    parser.add_argument(
        "--seconds", type=float, default=2, help="of timed runs for each runtime, model and device"
    )
    parser.add_argument(
        "--float32", action="store_true", help="time TFLite files against anygpu's float32 MobileNetV2"
    )
    arguments = parser.parse_args()

    print(f"{'device':10}{'model':26}{'anygpu ms':>10}{'peer':>9}{'peer ms':>9}{'ratio':>7}")
    for device in arguments.device or [each.id for each in anygpu.devices()]:
        for name in arguments.models or NARROW_NETWORKS:
            is_onnx = name in NARROW_NETWORKS
            contest = (
                onnx_contest(name, device)
                if is_onnx
                else tflite_contest(Path(name), device, arguments.float32)
            )
            ours, theirs = median_ms_in_turns(contest.ours, contest.theirs, arguments.seconds)
            times = f"{ours:10.2f}{contest.peer:>9}{theirs:9.2f}{ours / theirs:7.2f}"
            print(f"{device:10}{Path(name).stem:26}{times}", flush=True)


if __name__ == "__main__":
    main()
