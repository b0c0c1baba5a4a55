"""The builds of the command that are measured, and what their callers share."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import NDArray

ROOT = Path(__file__).parents[2]
SYSROOT = ROOT / "build/mesa-arm64/sysroot"
EMULATED_COMMAND = ROOT / "build/aarch64/anygpu"
NATIVE_COMMAND = ROOT / "build/manylinux/anygpu"
NATIVE_SYSROOT = ROOT / "build/mesa-amd64/sysroot"
FLOAT16_MANIFEST = ROOT / "build/aarch64/claim_float16.json"
FLOAT16_MATH = "f16-math"

Job = TypeVar("Job")
Result = TypeVar("Result")


def shell(*lines: str) -> None:
    """With the functions of the other scripts. Standard output is kept for the tables."""
    script = "\n".join(["source scripts/common.sh", "source scripts/platforms.sh", *lines])
    if subprocess.run(["bash", "-c", script], cwd=ROOT, stdout=sys.stderr, check=False).returncode != 0:
        sys.exit("the build failed")


def build_emulated() -> None:
    shell(
        "build_aarch64 anygpu_cli claim_float16",
        "unpack_packages build/mesa-arm64 arm64 bookworm-backports mesa-drm-shim mesa-vulkan-drivers",
    )
    library = EMULATED_COMMAND.parent / "tests/libclaim_float16.so"
    driver = {"library_path": str(library), "api_version": "1.1.0"}
    FLOAT16_MANIFEST.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": driver}))


def build_native() -> None:
    shell(
        "build_manylinux anygpu_cli",
        "unpack_packages build/mesa-amd64 amd64 bookworm-backports mesa-drm-shim mesa-vulkan-drivers",
    )


def shape_flags(feed: dict[str, NDArray[Any]]) -> list[str]:
    return [f"--shape={name}={'x'.join(map(str, array.shape))}" for name, array in feed.items()]


def in_parallel(function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        yield from pool.map(function, jobs)
