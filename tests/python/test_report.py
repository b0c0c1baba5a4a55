"""`anygpu report`, and the bundle's script that calls it."""

import re
import shutil
import subprocess

import onnx
import pytest

from support import ROOT, command, floats, one_op


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sections_of(path):
    _, *sections = path.read_text().split("\n== ")
    return dict(section.split("\n", 1) for section in sections)


def rows_of(section):
    """Of the one table in a section."""
    heads, *rows = (cells for line in section.splitlines() if len(cells := re.split("  +", line)) > 3)
    return [dict(zip(heads, row, strict=False)) for row in rows]


def test_with_no_time_it_still_tries_each_device_once(tmp_path):
    result = command("report", "--budget", 0)
    assert (result.returncode, result.stdout) == (0, "Wrote anygpu-report.txt\n")
    sections = sections_of(tmp_path / "anygpu-report.txt")
    for device in ("opencl:0", "vulkan:0"):
        assert device in sections["Devices"]
        layers = sections[f"Layers on {device}"]
        assert re.match(r"Ceilings: [\d.]+ GFLOP/s, [\d.]+ GB/s", layers)
        assert "The time ran out" in layers
        [row] = rows_of(layers)
        assert float(row["error"]) < 1e-5
        assert float(row["GFLOP/s"]) * float(row["ms"]) == pytest.approx(
            2 * 512 * 1024 * 1024 / 1e6, rel=0.05
        )
        assert re.search(r"^1 of \d{4} cases were run", sections[f"Conformance of {device}"], re.MULTILINE)
    assert sections["End"] == "Problems found: 0\n"


def test_the_layers_reach_each_family_of_kernels(tmp_path):
    flags = ["--device", "vulkan", "--filter", "op/Ab?", "--filter", "exact/pow/*", "--budget", 1e5]
    result = command(
        "report", *flags, "--output", "mine.txt", ANYGPU_LIMITS="adreno-660", ANYGPU_PIPELINE_LOG="1"
    )
    assert result.returncode == 0
    sections = sections_of(tmp_path / "mine.txt")
    # A row names only its slowest launch, which may be a copy, so the log says what was reached.
    reached = set(re.findall(r'"kernel": ?"(\w+)"', result.stderr))
    families = "gemm matvec conv depthwise pool map softmax layer_norm reduce_rows blend gather scan merge"
    assert reached >= set(families.split())
    assert {row["kernel"] for row in rows_of(sections["Layers on vulkan:0"])} <= reached
    counts = {row["family"]: row["pass"] for row in rows_of(sections["Conformance of vulkan:0"])}
    assert counts == {"exact": "1", "op": "1"}


@pytest.mark.parametrize("is_relative", [False, True])
def test_no_folder_of_the_users_is_named(tmp_path, is_relative):
    home = tmp_path / "Ada Lovelace"
    home.mkdir()
    (home / "damaged.onnx").write_text("no model")
    flags = ["--device", "host,opencl", "--filter", "op/Abs", "--budget", 1e5]
    library = "/opt/ada/secret/libOpenCL.so"
    model = (home.relative_to(tmp_path) if is_relative else home) / "damaged.onnx"
    result = command("report", *flags, model, ANYGPU_OPENCL_LIBRARY=library)
    assert (result.returncode, "lists problems (2)" in result.stderr) == (1, True)
    report = (tmp_path / "anygpu-report.txt").read_text()
    assert "problem: damaged.onnx in f32: failed: <folder>/damaged.onnx" in report
    assert "problem: opencl: " in report
    assert "<folder>/libOpenCL.so" in report
    assert not re.search(f"Ada|Lovelace|/ada|secret|{tmp_path.name}", report)


def test_a_report_that_is_cut_off_keeps_the_layers_that_it_has_run():
    line = [ROOT / "build/anygpu", "report", "--device", "vulkan", "--output", "/dev/stdout"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        next(row for row in process.stdout if row.startswith("matmul"))
        process.kill()
        assert "top 40" not in process.stdout.read()


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--output", "no/such/folder.txt"], 1, "no/such/folder.txt: cannot write the file"),
        (["missing.onnx"], 2, "missing.onnx"),
        (["--device", "host", "--filter", "nothing"], 1, "--filter matches no case"),
    ],
)
def test_bad_flags_are_refused(flags, status, message):
    result = command("report", *flags)
    assert (result.returncode, message in result.stderr) == (status, True)


def test_the_bundles_script_adds_its_models(tmp_path):
    bundle = shutil.copytree(ROOT / "scripts/bundled", tmp_path / "a bundle")
    for part in ("bin", "models"):
        (bundle / part).mkdir()
    (bundle / "bin/anygpu").symlink_to(ROOT / "build/anygpu")
    onnx.save(one_op("Relu", [floats(3)])[0], bundle / "models/relu.onnx")
    assert (
        command("host", "nonsense", program=bundle / "report", ANYGPU_REPORT_CASES="op/Relu").returncode == 1
    )
    sections = sections_of(tmp_path / "anygpu-report.txt")
    assert "Launches, worst first" in sections["relu.onnx in f32 on host"]
    assert "1 of 1 cases" in sections["Conformance of host"]
    assert sections["nonsense"].startswith("problem: ")


def test_an_error_of_several_lines_is_reported_whole(tmp_path):
    (tmp_path / "two\nlines.onnx").write_text("no model")
    command("report", "--device", "host", "--filter", "op/Abs", "--budget", 1e5, "two\nlines.onnx")
    assert re.search(r"failed: .*two lines\.onnx: .*text", (tmp_path / "anygpu-report.txt").read_text())
