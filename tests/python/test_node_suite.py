"""ONNX's node tests for every op kind that anygpu knows, on each device with fallback off."""

import json

import numpy as np
import pytest
from onnx import helper

import anygpu.backend
from node_suite import cases_using_only, run_case
from support import command

KINDS = {row["kind"] for row in json.loads(command("ops", "--device", "host", "--json").stdout)}
CASES = cases_using_only(KINDS)


@pytest.mark.sweep(opencl=23, vulkan=13)
@pytest.mark.parametrize("name", CASES)
def test_node(name, device):
    run_case(name, device)


def test_every_required_kind_and_case_is_covered(test_data):
    rows = [line.split("\t") for line in (test_data / "op-kinds.tsv").read_text().splitlines()]
    required = {kind for family, kind in rows if family == "onnx"}
    assert len(required) == 128
    assert required <= KINDS
    assert len(CASES) == 1610


def test_the_backend_runs_a_lone_node():
    assert anygpu.backend.supports_device("CPU")
    assert not anygpu.backend.supports_device("CUDA")
    outputs = anygpu.backend.run_node(helper.make_node("Neg", ["x"], ["y"]), [np.int32([4])], "vulkan")
    assert outputs["y"].tolist() == [-4]
