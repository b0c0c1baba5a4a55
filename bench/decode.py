"""Measures SmolLM2-135M's tokens a second against llama.cpp and ONNX Runtime, its memory and its reads."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from decode_memory import TOKEN_CACHE_BYTES
from footprint import COMMAND
from language_models import LLAMA_TOOLS, smollm2_from_model_builder, smollm2_gguf
from peers import DRIVERS

PROMPT, GENERATED = 128, 128
PROFILES = ["minimum", "mali-g52", "mali-g610", "adreno-660", "adreno-740", "desktop"]
ON_LAVAPIPE = {**DRIVERS["lavapipe26"].environment, "GGML_VK_VISIBLE_DEVICES": "0"}
CORES = len(os.sched_getaffinity(0))

Speeds = tuple[float, float]  # Tokens a second, of the prompt and generated.


def json_from(*arguments: object, **environment: str) -> Any:  # noqa: ANN401
    done = subprocess.run(
        list(map(str, arguments)), env=os.environ | environment, capture_output=True, check=True
    )
    return json.loads(done.stdout)


def ours(path: Path, device: str, **environment: str) -> Speeds:
    record = json_from(COMMAND, "bench", path, "--device", device, "--no-fallback", "--json", **environment)
    return record["prompt_tokens_per_s"], record["generated_tokens_per_s"]


def llama_cpp(program: Path, path: Path, **environment: str) -> Speeds:
    def speed(*flags: object) -> float:
        [record] = json_from(program, "-m", path, "-t", CORES, "-o", "json", *flags, **environment)
        return float(statistics.median(record["samples_ts"]))

    return speed("-p", PROMPT, "-n", 0, "-r", 3), speed("-p", 0, "-n", GENERATED, "-d", PROMPT, "-r", 1)


def onnx_runtime(path: Path) -> Speeds:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    session = onnxruntime.InferenceSession(path, options)
    names = [port.name for port in session.get_inputs() if port.name.startswith("past")]
    empty = [np.zeros((1, 3, 0, 64), np.float32)] * len(names)

    def timed(caches: list[Any], tokens: int, runs: int) -> tuple[float, list[Any]]:
        start = time.perf_counter()
        for _ in range(runs):
            mask = np.ones((1, caches[0].shape[2] + tokens), np.int64)
            feed = {"input_ids": np.ones((1, tokens), np.int64), "attention_mask": mask}
            _, *caches = session.run(None, feed | dict(zip(names, caches, strict=True)))
        return tokens * runs / (time.perf_counter() - start), caches

    _, caches = timed(empty, PROMPT, 1)
    return statistics.median(timed(empty, PROMPT, 1)[0] for _ in range(3)), timed(caches, 1, GENERATED)[0]


def compare(
    name: str, target: float, rounds: int, mine: Callable[[], Speeds], peer: Callable[[], Speeds]
) -> None:
    own, theirs = np.median([(mine(), peer()) for _ in range(rounds)], axis=0)
    parts = (
        f"{what} {a:7.1f} /{b:7.1f} = {a / b:4.2f}"
        for what, a, b in zip(("prompt", "generation"), own, theirs, strict=True)
    )
    print(f"{name:<26}{'    '.join(parts)}    target {target}", flush=True)


def measure_host(arguments: argparse.Namespace) -> None:
    if not arguments.llama_bench:
        print("host against llama.cpp: left out, since --llama-bench names no build for this CPU")
        return
    for kind in ("Q4_0", "Q8_0"):
        path = smollm2_gguf(kind)
        compare(
            f"host, {kind}",
            0.8,
            arguments.rounds,
            partial(ours, path, "host"),
            partial(llama_cpp, arguments.llama_bench, path),
        )


def measure_onnx(arguments: argparse.Namespace) -> None:
    path = smollm2_from_model_builder()
    for device, target in (("host", 1.0), ("opencl", 0.6)):
        compare(
            f"{device}, MatMulNBits",
            target,
            arguments.rounds,
            partial(ours, path, device),
            partial(onnx_runtime, path),
        )


def measure_vulkan(_: argparse.Namespace) -> None:
    for kind in ("Q4_0", "Q8_0"):
        path = smollm2_gguf(kind)
        peer = partial(llama_cpp, LLAMA_TOOLS / "llama-bench", path, **ON_LAVAPIPE)
        compare(f"vulkan on lavapipe, {kind}", 2, 1, partial(ours, path, "vulkan", **ON_LAVAPIPE), peer)


def measure_memory(_: argparse.Namespace) -> None:
    for path in (smollm2_gguf("Q4_0"), smollm2_gguf("Q8_0"), smollm2_from_model_builder()):
        subprocess.run([sys.executable, Path(__file__).with_name("decode_memory.py"), path], check=True)


def measure_reads(_: argparse.Namespace) -> None:
    for kind in ("Q4_0", "Q8_0", "Q4_K_M"):
        path = smollm2_gguf(kind)
        least = path.stat().st_size + (PROMPT + 1) * TOKEN_CACHE_BYTES
        for profile in PROFILES:
            flags = ["--device", "opencl", "--no-fallback", "--runs", 1, "--json"]
            launches = json_from(COMMAND, "profile", path, *flags, ANYGPU_LIMITS=profile)["launches"]
            read, count = (
                sum(each["calls"] * (each["bytes"] if in_bytes else 1) for each in launches)
                for in_bytes in (True, False)
            )
            print(
                f"{kind:<7}{profile:<11}{count:4.0f} launches, {read / least:.3f} of the file and cache",
                flush=True,
            )


PARTS = {
    "host": measure_host,
    "onnx": measure_onnx,
    "vulkan": measure_vulkan,
    "memory": measure_memory,
    "reads": measure_reads,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="may be repeated")
    parser.add_argument("--llama-bench", type=Path, help="llama.cpp's program, built for this CPU")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.only or PARTS:
        PARTS[name](arguments)


if __name__ == "__main__":
    main()
