"""The two promises: what was written against a release keeps working, and what it stored keeps opening.

The files under tests/release stand for users' own, so they never change.
"""

import json
import sys

import numpy as np
import onnx
import onnx.parser
import pytest
import xxhash

import anygpu
from support import ROOT, assert_same, floats, onnx_runtime, saved, succeeded

COMMAND = ROOT / "build/anygpu"


@pytest.fixture(params=sorted(path.parent.name for path in ROOT.glob("tests/release/*/script.py")))
def release(request):
    return ROOT / "tests/release" / request.param


def model_of(release, name, folder):
    return saved(onnx.parser.parse_model((release / f"{name}.onnxtxt").read_text()), folder, f"{name}.onnx")


def test_its_cpp_program_runs(release, tmp_path):
    program = ROOT / f"build/tests/release/program_{release.name}"
    succeeded(model_of(release, "model", tmp_path), tmp_path, program=program)


def test_its_python_script_runs(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    succeeded(
        *(release / "script.py", COMMAND, model_of(release, "model", tmp_path)),
        program=sys.executable,
        PYTHONPATH=str(ROOT / "build/python"),
        ANYGPU_CACHE_DIR=str(tmp_path / "cache"),
    )


def holds(found, stored):
    """Later releases may add keys."""
    if isinstance(stored, dict):
        return all(key in found and holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


def test_its_profile_opens_whole(release):
    path = release / "profile.json"
    assert anygpu.Profile.load(path).data == json.loads(path.read_bytes())
    assert json.loads(succeeded("compare", path, path, "--json").stdout)


def test_its_conformance_report_has_kept_its_form(release):
    stored = json.loads((release / "conformance.json").read_bytes())
    filters = (f"--filter={case['name']}" for case in stored["cases"])
    report = json.loads(succeeded("conform", "--device", "host", "--json", *filters).stdout)
    stored["name"] = report["name"]
    for old, new in zip(stored["cases"], report["cases"], strict=True):
        old["seconds"] = new["seconds"]
    assert holds(report, stored)


@pytest.mark.parametrize(
    ("name", "feed", "tuned_nodes"),
    [
        ("model", {"image": floats(8, 3, 16, 16)}, {"stem", "depthwise", "head"}),
        ("quantized", {"x": floats(64, 128, low=0, high=256).astype(np.uint8)}, {"integer"}),
    ],
)
def test_its_tuning_file_still_chooses_the_kernels(release, name, feed, tuned_nodes, tmp_path):
    model, cache = model_of(release, name, tmp_path), tmp_path / "cache"

    def variants():
        launches = anygpu.profile(model, feed, "vulkan", False, runs=1, cache_dir=cache).data["launches"]
        return {(each["nodes"][0], each["kernel"], each["variant"], each["group_size"]) for each in launches}

    untuned = variants()
    # Where the release would have written it for this machine's driver.
    device = anygpu.Session(model, "vulkan", False).device
    (cache / "tuning").mkdir()
    digest = xxhash.xxh3_128_hexdigest(f"{device.name}\n{device.driver}".encode())
    (cache / f"tuning/{digest}.json").write_bytes((release / "tuning.json").read_bytes())

    assert {node for node, *_ in variants() - untuned} == tuned_nodes
    found = anygpu.Session(model, "vulkan", False, cache_dir=cache).run(None, feed)
    assert_same(found, onnx_runtime(model).run(None, feed))
