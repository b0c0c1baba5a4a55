"""Mesa's Adreno, Mali and AMD drivers, which compile for their chips but execute nothing."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .assembly import ADRENO, RDNA, VALHALL, Dialect
from .commands import EMULATED_COMMAND, FLOAT16_MANIFEST, NATIVE_COMMAND, NATIVE_SYSROOT, SYSROOT

LOG_PREFIX = "anygpu: pipeline: "

Statistics = dict[str, float]


@dataclass(frozen=True)
class Pipeline:
    kernel: str
    registers: int
    spills: int
    occupancy: int
    settings: dict[str, str] = field(compare=False, repr=False)
    assembly: str = field(compare=False, repr=False)


@dataclass(frozen=True)
class Chip:
    program: list[str | Path]
    environment: dict[str, str]
    needs: Callable[[Statistics], tuple[float, float, float]]
    """Registers, spills and occupancy, from the driver's own figures."""
    dialect: Dialect | None
    """None if its assembly cannot be read."""


def emulated(kernel_driver: str, manifest: Path) -> list[str | Path]:
    """Debian builds the phones' drivers only for Arm."""
    shim = SYSROOT / f"usr/lib/aarch64-linux-gnu/lib{kernel_driver}_noop_drm_shim.so"
    settings = ["-E", f"LD_PRELOAD={shim}", "-E", f"VK_ICD_FILENAMES={manifest}"]
    return ["qemu-aarch64-static", "-L", SYSROOT, *settings, EMULATED_COMMAND]


def adreno(model: int) -> Chip:
    return Chip(
        emulated("freedreno", SYSROOT / "usr/share/vulkan/icd.d/freedreno_icd.json"),
        {"FD_GPU_ID": str(model)},
        lambda s: (4 * s["Registers used"], s["STP Count"], s["Max Waves Per Core"]),
        ADRENO,
    )


def mali(gpu_id: str, dialect: Dialect | None) -> Chip:
    # The driver for the G52 says 1.0, but has all of 1.1 that anygpu asks for.
    environment = {
        "PAN_I_WANT_A_BROKEN_VULKAN_DRIVER": "1",
        "MESA_VK_VERSION_OVERRIDE": "1.1",
        "WRAPPED_DRIVER": "libvulkan_panfrost.so",
    }
    return Chip(
        emulated("panfrost", FLOAT16_MANIFEST),
        environment | {"PAN_GPU_ID": gpu_id, "BIFROST_MESA_DEBUG": "shaderdb"},
        # A shader gets 32 registers or, with half the threads, 64.
        lambda s: (64 / s["threads"], s["spills"], s["threads"]),
        dialect,
    )


def radeon(family: str) -> Chip:
    libraries = NATIVE_SYSROOT / "usr/lib/x86_64-linux-gnu"
    return Chip(
        [NATIVE_COMMAND],
        {
            "AMDGPU_GPU_ID": family,
            "LD_LIBRARY_PATH": str(libraries),
            "LD_PRELOAD": str(libraries / "libamdgpu_noop_drm_shim.so"),
            "VK_ICD_FILENAMES": str(NATIVE_SYSROOT / "usr/share/vulkan/icd.d/radeon_icd.json"),
        },
        lambda s: (s["VGPRs"], s["Spilled VGPRs"], s["Subgroups per SIMD"]),
        RDNA,
    )


CHIPS = {
    "adreno-630": adreno(630),
    "adreno-660": adreno(660),
    "adreno-740": adreno(740),
    "mali-g52": mali("7212", None),
    "mali-g610": mali("a867", VALHALL),
    "rdna2": radeon("navi21"),
    "rdna3": radeon("navi31"),
}


def pipelines_in(log: str, chip: Chip) -> Iterator[Pipeline]:
    """Mali's compiler prints its figures itself, just before anygpu names the pipeline."""
    printed: Statistics = {}
    for line in log.splitlines():
        if found := re.search(r"SHADER-DB.* (\d+) threads.* (\d+):\d+ spills", line):
            printed = {"threads": int(found[1]), "spills": int(found[2])}
        elif line.startswith(LOG_PREFIX):
            entry = json.loads(line.removeprefix(LOG_PREFIX))
            registers, spills, occupancy = map(int, chip.needs(printed | entry["statistics"]))
            yield Pipeline(
                entry["kernel"], registers, spills, occupancy, entry["settings"], entry.get("assembly", "")
            )


def run(chip: Chip, *arguments: str | Path, with_assembly: bool = False) -> subprocess.CompletedProcess[str]:
    environment = {
        "ANYGPU_PIPELINE_LOG": "assembly" if with_assembly else "1",
        "MESA_SHADER_CACHE_DISABLE": "true",
    }
    return subprocess.run(
        [*chip.program, *arguments, "--device", "vulkan", "--no-fallback", "--json"],
        env=os.environ | environment | chip.environment,
        capture_output=True,
        text=True,
        check=False,
    )


def run_model(chip: Chip, path: Path, *flags: str, with_assembly: bool = False) -> tuple[list[Pipeline], str]:
    """Its pipelines, and what went wrong, if anything."""
    result = run(chip, "bench", path, *flags, "--runs=1", "--no-self-test", with_assembly=with_assembly)
    # Where no copy is executed, the check of indices that ends a run reads rubbish.
    finished = result.returncode == 0 or "is out of range" in result.stderr
    problem = ""
    if not finished or "anygpu: warning" in result.stderr:
        messages = [
            line for line in result.stderr.splitlines() if not line.startswith((LOG_PREFIX, "SHADER-DB"))
        ]
        problem = "\n".join(messages)[-300:] or f"exit status {result.returncode}"
    return list(pipelines_in(result.stderr, chip)), problem
