"""Runs the command on Mesa's Adreno, Mali and AMD drivers, which compile for their chips but execute nothing.

It fails if a pipeline does not compile, or if a GEMM, a convolution or a softmax spills.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from narrow_networks import NARROW_NETWORKS
from networks import NETWORKS

BUILD = Path(__file__).parents[1] / "build"
SYSROOT = BUILD / "aarch64/sysroot"
MUST_NOT_SPILL = {"gemm", "conv", "blocks", "depthwise", "winograd_input", "winograd_output", "softmax"}
# The other kernel cases are those of other GPUs.
CONFORM_CASES = ["op/*", "*/own/*", "scalar/*", "split/*", "plainer/*"]

Statistics = dict[str, float]


@dataclass(frozen=True)
class Pipeline:
    kernel: str
    registers: int
    spills: int
    occupancy: int


@dataclass(frozen=True)
class Chip:
    program: list[str | Path]
    environment: dict[str, str]
    needs: Callable[[Statistics], tuple[float, float, float]]
    """Registers, spills and occupancy, from the driver's own figures."""


def emulated(kernel_driver: str, driver: str) -> list[str | Path]:
    shim = SYSROOT / f"usr/lib/aarch64-linux-gnu/lib{kernel_driver}_noop_drm_shim.so"
    manifest = SYSROOT / f"usr/share/vulkan/icd.d/{driver}_icd.json"
    settings = ["-E", f"LD_PRELOAD={shim}", "-E", f"VK_ICD_FILENAMES={manifest}"]
    return ["qemu-aarch64-static", "-L", SYSROOT, *settings, BUILD / "aarch64/build/anygpu"]


def adreno(model: int) -> Chip:
    return Chip(
        emulated("freedreno", "freedreno"),
        {"FD_GPU_ID": str(model)},
        lambda s: (4 * s["Registers used"], s["STP Count"], s["Max Waves Per Core"]),
    )


def mali(gpu_id: str) -> Chip:
    # The driver for the G52 says 1.0, but has all of 1.1 that anygpu asks for.
    environment = {"PAN_I_WANT_A_BROKEN_VULKAN_DRIVER": "1", "MESA_VK_VERSION_OVERRIDE": "1.1"}
    return Chip(
        emulated("panfrost", "panfrost"),
        environment | {"PAN_GPU_ID": gpu_id, "BIFROST_MESA_DEBUG": "shaderdb"},
        # A shader gets 32 registers or, with half the threads, 64.
        lambda s: (64 / s["threads"], s["spills"], s["threads"]),
    )


CHIPS = {
    "adreno-630": adreno(630),
    "adreno-660": adreno(660),
    "adreno-740": adreno(740),
    "mali-g52": mali("7212"),
    "mali-g610": mali("a867"),
    "rdna2": Chip(
        emulated("amdgpu", "radeon"),
        {"AMDGPU_GPU_ID": "navi21"},
        lambda s: (s["VGPRs"], s["Spilled VGPRs"], s["Subgroups per SIMD"]),
    ),
}


def pipelines_in(log: str, chip: Chip) -> Iterator[Pipeline]:
    """Mali's compiler prints its figures itself, just before anygpu names the pipeline."""
    printed: Statistics = {}
    for line in log.splitlines():
        if found := re.search(r"SHADER-DB.* (\d+) threads.* (\d+):\d+ spills", line):
            printed = {"threads": int(found[1]), "spills": int(found[2])}
        elif line.startswith("anygpu: pipeline: "):
            entry = json.loads(line.split(": ", 2)[2])
            yield Pipeline(entry["kernel"], *map(int, chip.needs(printed | entry["statistics"])))


def run(chip: Chip, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    environment = {"ANYGPU_PIPELINE_LOG": "1", "MESA_SHADER_CACHE_DISABLE": "true"}
    return subprocess.run(
        [*chip.program, *arguments, "--device", "vulkan", "--no-fallback", "--json"],
        env=os.environ | environment | chip.environment,
        capture_output=True,
        text=True,
        check=False,
    )


def for_models(chip: Chip, problems: list[str]) -> list[Pipeline]:
    pipelines: list[Pipeline] = []
    models = [(name, each.path(), each.inputs(), ["f32", "f16"]) for name, each in NETWORKS.items()]
    models += [(name, each.path(), each.source.inputs(), ["f32"]) for name, each in NARROW_NETWORKS.items()]
    for name, path, feed, precisions in models:
        shapes = [f"--shape={key}={'x'.join(map(str, x.shape))}" for key, x in feed.items()]
        for precision in precisions:
            result = run(
                chip,
                "bench",
                path,
                *shapes,
                "--runs=1",
                "--no-self-test",
                f"--precision={precision}",
            )
            pipelines += pipelines_in(result.stderr, chip)
            # Where no copy is executed, the check of indices that ends a run reads rubbish.
            finished = result.returncode == 0 or "is out of range" in result.stderr
            if not finished or "anygpu: warning" in result.stderr:
                problems.append(f"{name} in {precision}: {result.stderr[-300:]}")
    return pipelines


def for_conform(chip: Chip, problems: list[str]) -> list[Pipeline]:
    """Cases fail, since nothing runs. Only those that do not get as far as a wrong result count."""
    result = run(chip, "conform", "--timeout=600", *(f"--filter={pattern}" for pattern in CONFORM_CASES))
    if not result.stdout:
        problems.append(f"conform: {result.stderr[-500:]}")
        return []
    for case in json.loads(result.stdout)["cases"]:
        if re.search("compile|shader|Vulkan failed|crashed|timed out|exited|vulkan:0: ", case["detail"]):
            problems.append(f"{case['name']}: {case['detail']}")
    return list(pipelines_in(result.stderr, chip))


def table_of(name: str, source: str, pipelines: list[Pipeline]) -> Iterator[str]:
    by_kernel = defaultdict(list)
    for pipeline in pipelines:
        by_kernel[pipeline.kernel].append(pipeline)
    for kernel, group in sorted(by_kernel.items()):
        registers, spills = max(each.registers for each in group), max(each.spills for each in group)
        occupancy = min(each.occupancy for each in group)
        yield f"{name:12}{source:9}{kernel:17}{len(group):9}{registers:11}{spills:8}{occupancy:11}"


def survey(name: str, models_only: bool) -> list[str]:
    problems: list[str] = []
    pipelines = {"models": for_models(CHIPS[name], problems)}
    if not models_only:
        pipelines["conform"] = for_conform(CHIPS[name], problems)
    rows = [row for source, found in pipelines.items() for row in table_of(name, source, found)]
    distinct = {each for found in pipelines.values() for each in found}
    problems += [f"{each} spills" for each in distinct if each.spills and each.kernel in MUST_NOT_SPILL]
    print("\n".join(rows), flush=True)
    return [f"{name}: {problem}" for problem in (problems if rows else [*problems, "nothing was compiled"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chip", action="append", choices=CHIPS, help="may be repeated; default: all")
    parser.add_argument("--models-only", action="store_true", help="leave out the pipelines of conform")
    arguments = parser.parse_args()

    print("The most registers and spills, and the least occupancy, among each kernel's pipelines\n")
    print(f"{'chip':12}{'for':9}{'kernel':17}{'pipelines':>9}{'registers':>11}{'spills':>8}{'occupancy':>11}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        surveys = pool.map(lambda name: survey(name, arguments.models_only), arguments.chip or CHIPS)
        problems = [problem for found in surveys for problem in found]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
