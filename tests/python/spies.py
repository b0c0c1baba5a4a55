"""Runs things on the drivers that the modules in tests/spies imitate."""

import sys
from typing import NamedTuple

from support import ROOT, command

SPIES = ROOT / "build/tests/spies"
LONGEST_SECONDS = 600  # After which a process is taken to hang.
VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
}


class StandIn(NamedTuple):
    api: str
    family: str


STAND_INS = {
    "arm": StandIn("opencl", "mali"),
    "qualcomm": StandIn("opencl", "adreno"),
    "nvidia": StandIn("vulkan", "desktop"),
    "amd": StandIn("vulkan", "desktop"),
    "amd-apu": StandIn("vulkan", "desktop"),
    "phone": StandIn("vulkan", "unknown"),
}


def acting_as(roles):
    """The environment of a process whose drivers play these roles, which commas separate."""
    return {
        "OPENCL_LAYERS": str(SPIES / "libopencl_spy.so"),
        "LD_LIBRARY_PATH": str(SPIES),
        "SPY_ACTS_AS": roles,
    }


def apart(function, *arguments, **environment):
    """Calls a function of a test module in a new process, since a loader reads its environment only once.

    Returns what the spies reported there: one list of events, and another after each call of `mark`.
    """
    module = function.__module__
    paths = [str(ROOT / folder) for folder in ("tests/python", "bench")]
    code = (
        f"import signal, sys; signal.alarm({LONGEST_SECONDS}); sys.path += {paths}; "
        f"import {module}; {module}.{function.__name__}(*{arguments!r})"
    )
    result = command("-c", code, program=sys.executable, **environment)
    lines = result.stderr.splitlines()
    complaints = result.stdout + "\n".join(line for line in lines if not line.startswith("spy: "))
    assert result.returncode == 0 and "Validation" not in complaints, complaints or lines[-1:]
    return [
        [line.removeprefix("spy: ") for line in part.splitlines() if line.startswith("spy: ")]
        for part in result.stderr.split("mark\n")
    ]


def mark():
    print("mark", file=sys.stderr, flush=True)
