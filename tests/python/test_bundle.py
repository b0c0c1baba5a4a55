"""The report that a bundle writes on another machine."""

import shutil

import onnx
import pytest

from support import ROOT, command, floats, one_op


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "scripts/bundled", tmp_path / "a bundle")
    for part in ("bin", "models"):
        (folder / part).mkdir()
    (folder / "bin/anygpu").symlink_to(ROOT / "build/anygpu")
    onnx.save(one_op("Relu", [floats(3)])[0], folder / "models/relu.onnx")
    monkeypatch.chdir(tmp_path)
    return folder


def report(bundle, *devices):
    result = command(*devices, program=bundle / "report", ANYGPU_REPORT_CASES="op/Relu")
    sections = (bundle.parent / "anygpu-report.txt").read_text().split("\n== ")[1:]
    return result.returncode, dict(section.split("\n", 1) for section in sections)


def test_the_report_covers_each_device(bundle):
    status, sections = report(bundle)
    assert status == 0
    for device in ("opencl:0", "vulkan:0"):
        assert device in sections["Devices"]
        heads, counts = (line.split() for line in sections[f"Conformance of {device}"].splitlines())
        assert (heads[:2], counts[:2]) == (["pass", "fail"], ["1", "0"])
        assert "median" in sections[f"bench of relu.onnx on {device}"]
        assert "GFLOP/s" in sections[f"profile of relu.onnx on {device}"]


def test_the_report_goes_on_after_a_failure(bundle):
    (bundle / "models/damaged.onnx").write_text("no model")
    status, sections = report(bundle, "vulkan")
    assert status == 1
    assert "(exit status 1)" in sections["bench of damaged.onnx on vulkan"]
    assert "median" in sections["bench of relu.onnx on vulkan"]
