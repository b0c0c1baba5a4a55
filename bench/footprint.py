"""Measures the command's start-up on MobileNetV2, and its time and memory on ResNet-50 by batch."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from networks import NETWORKS, images

COMMAND = Path(__file__).parents[1] / "build/anygpu"


def measured(arguments: list[str | Path], caches: str) -> tuple[bytes, float, float]:
    """The output, seconds and peak resident megabytes of one process, with every cache in one folder."""
    moved = {
        name: caches
        for name in ("ANYGPU_CACHE_DIR", "XDG_CACHE_HOME", "POCL_CACHE_DIR", "MESA_SHADER_CACHE_DIR")
    }
    start = time.perf_counter()
    with subprocess.Popen(
        [COMMAND, *arguments, "--no-fallback"], stdout=subprocess.PIPE, env=os.environ | moved
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"expected {arguments[0]} to succeed, found the status {status}")
    return output, time.perf_counter() - start, usage.ru_maxrss / 1024


def model_path(name: str) -> Path:
    return NETWORKS[name].path()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="opencl")
    device = parser.parse_args().device

    # Writing a model takes much memory, and Linux counts this process's peak as that of the commands too.
    with ProcessPoolExecutor(1) as writer:
        mobilenet, resnet = writer.map(model_path, ["mobilenet_v2", "resnet50"])

    with tempfile.TemporaryDirectory() as caches:
        image = Path(caches) / "image.npy"
        np.save(image, images()["input"])
        for state in ("empty", "warm"):
            _, seconds, _ = measured(["run", mobilenet, "--input", image, "--device", device], caches)
            print(f"MobileNetV2, whole process, caches {state}: {seconds:.2f} s")

        for batch in (1, 4, 16):
            arguments: list[str | Path] = [
                "bench",
                resnet,
                "--shape",
                f"input={batch}x3x224x224",
                "--device",
                device,
            ]
            measured([*arguments, "--runs", "1"], caches)  # The compiler's memory is not the model's.
            output, _, megabytes = measured([*arguments, "--runs", "10", "--json"], caches)
            median = json.loads(output)["median_ms"]
            print(f"ResNet-50, batch {batch}: {median:.0f} ms, peak {megabytes:.0f} MiB")


if __name__ == "__main__":
    main()
