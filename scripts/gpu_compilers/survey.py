"""The registers and spills of the pipelines that the benchmark models and `conform` use on each chip."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from narrow_networks import NARROW_NETWORKS
from networks import NETWORKS

from .chips import CHIPS, Chip, Pipeline, pipelines_in, run, run_model
from .commands import FLOAT16_MATH, in_parallel, shape_flags

MUST_NOT_SPILL = {
    "gemm",
    "matvec",
    "conv",
    "blocks",
    "matrix_cores",
    "depthwise",
    "winograd_input",
    "winograd_output",
    "softmax",
    "attention",
}
PRECISIONS = ["f32", "f16", FLOAT16_MATH]
# This leaves out the kernels of other GPUs, and the tuner's candidates, which lose if they spill.
CONFORM_CASES = [
    "op/*",
    "*/own/*",
    "scalar/*",
    "split/*",
    "plainer/*",
    "pieces/*",
    "exact/*",
    "form/words/*",
    "matrices/*",
]


@dataclass(frozen=True)
class Model:
    path: Path
    flags: list[str]
    precision: str


def benchmark_models() -> list[Model]:
    """Writes the files that are missing, so it must come before the threads."""
    floats = [(each.path(), each.inputs(), PRECISIONS) for each in NETWORKS.values()]
    narrow = [(each.path(), each.source.inputs(), ["f32"]) for each in NARROW_NETWORKS.values()]
    return [
        Model(path, shape_flags(feed), precision)
        for path, feed, precisions in floats + narrow
        for precision in precisions
    ]


def for_models(chip: Chip, models: list[Model], problems: list[str]) -> list[Pipeline]:
    pipelines: list[Pipeline] = []
    for model in models:
        compiled, problem = run_model(chip, model.path, *model.flags, f"--precision={model.precision}")
        pipelines += compiled
        if problem:
            problems.append(f"{model.path} in {model.precision}: {problem}")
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


def survey_chip(name: str, models: list[Model], models_only: bool) -> list[str]:
    problems: list[str] = []
    pipelines = {"models": for_models(CHIPS[name], models, problems)}
    if not models_only:
        pipelines["conform"] = for_conform(CHIPS[name], problems)
    rows = [row for source, found in pipelines.items() for row in table_of(name, source, found)]
    distinct = {each for found in pipelines.values() for each in found}
    problems += [f"{each} spills" for each in distinct if each.spills and each.kernel in MUST_NOT_SPILL]
    print("\n".join(rows), flush=True)
    return [f"{name}: {problem}" for problem in (problems if rows else [*problems, "nothing was compiled"])]


def survey(chips: list[str], models_only: bool) -> list[str]:
    """Prints the table, and returns the problems."""
    print("The most registers and spills, and the least occupancy, among each kernel's pipelines\n")
    print(f"{'chip':12}{'for':9}{'kernel':17}{'pipelines':>9}{'registers':>11}{'spills':>8}{'occupancy':>11}")
    models = benchmark_models()
    surveys = in_parallel(lambda name: survey_chip(name, models, models_only), chips)
    return [problem for found in surveys for problem in found]
