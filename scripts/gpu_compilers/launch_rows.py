"""The rows that count the launches of whole models, run on lavapipe under ANYGPU_LIMITS."""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from networks import NETWORKS

from .commands import FLOAT16_MATH, NATIVE_COMMAND, shape_flags
from .figures import Figure

MOST_LAUNCHES = {"mobilenet_v2": 58, "resnet50": 80, "minilm": 52}
MOST_MEGABYTES = {"mobilenet_v2": 71, "resnet50": 260, "minilm": 82}
MODELS = list(MOST_LAUNCHES)
PHONES = ["mali-g52", "mali-g610", "adreno-660", "adreno-740"]
LIMITS = ["minimum", *PHONES, "desktop"]
ITEMS_TO_FILL_A_PHONE = 4096
GROUPS_TO_FILL_A_DESKTOP = 60

Launch = dict[str, Any]
Count = tuple[str, str, bool]
"""The figure, its target, and whether that is met."""


@cache
def launches_of(model: str, limits: str, precision: str) -> list[Launch]:
    network = NETWORKS[model]
    flags = ["--device=vulkan", "--no-fallback", "--no-self-test", "--runs=1", "--json"]
    result = subprocess.run(
        [
            NATIVE_COMMAND,
            "profile",
            network.path(),
            *shape_flags(network.inputs()),
            f"--precision={precision}",
            *flags,
        ],
        env=os.environ | {"ANYGPU_LIMITS": limits},
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        raise ValueError(result.stderr[-300:].strip() or f"exit status {result.returncode}")
    return list(json.loads(result.stdout)["launches"])


def total(field: str, launches: list[Launch]) -> float:
    return float(sum(launch[field] * launch["calls"] for launch in launches))


def launch_count(model: str, limits: str) -> Count:
    launches = round(sum(launch["calls"] for launch in launches_of(model, limits, "f32")))
    return str(launches), f"<= {MOST_LAUNCHES[model]}", launches <= MOST_LAUNCHES[model]


def megabytes(model: str, limits: str) -> Count:
    moved = round(total("bytes", launches_of(model, limits, "f32")) / 1e6)
    return str(moved), f"<= {MOST_MEGABYTES[model]}", moved <= MOST_MEGABYTES[model]


def float16_megabytes(model: str, limits: str) -> Count:
    moved = total("bytes", launches_of(model, limits, FLOAT16_MATH))
    ratio = moved / total("bytes", launches_of(model, limits, "f32"))
    return f"{ratio:.2f} times ({moved / 1e6:.0f})", "<= 0.55 times", round(ratio, 2) <= 0.55


def small_launches(model: str, limits: str) -> Count:
    def is_small(launch: Launch) -> bool:
        if limits == "desktop":
            return bool(launch["groups"] < GROUPS_TO_FILL_A_DESKTOP)
        return bool(launch["groups"] * launch["group_size"] < ITEMS_TO_FILL_A_PHONE)

    launches = launches_of(model, limits, "f32")
    small = [launch for launch in launches if is_small(launch)]
    share = total("flops", small) / total("flops", launches)
    return f"{share:.0%} (in {len(small)} launches)", "<= 15%", share <= 0.15


@dataclass(frozen=True)
class LaunchRow:
    meaning: str
    measure: Callable[[str, str], Count]
    limits: list[str]
    precision: str = "f32"


LAUNCH_ROWS = {
    "launches": LaunchRow("launches in a run", launch_count, LIMITS),
    "mb": LaunchRow("MB that the launches read and write", megabytes, PHONES),
    "mb-f16": LaunchRow("the same in float16, over that in float32", float16_megabytes, PHONES, FLOAT16_MATH),
    "small-launches": LaunchRow(
        f"FLOPs in launches of under {ITEMS_TO_FILL_A_PHONE} items on phones, "
        f"or {GROUPS_TO_FILL_A_DESKTOP} groups on desktop",
        small_launches,
        [*PHONES, "desktop"],
    ),
}


def listing_of(launches: list[Launch]) -> str:
    """The most FLOPs first."""
    return "".join(
        f"    {each['kernel']:16}{each['groups']:6} x {each['group_size']:<5}{each['flops'] / 1e6:8.1f} MFLOP"
        f"{each['bytes'] / 1e6:7.2f} MB  {each['shapes']:46} {each['variant']}\n"
        for each in sorted(launches, key=lambda launch: -launch["flops"])
    )


def launch_figure(name: str, limits: str, model: str) -> Figure:
    row = LAUNCH_ROWS[name]
    listing = listing_of(launches_of(model, limits, row.precision))
    return Figure(name, f"{limits} {model}", *row.measure(model, limits), listing)
