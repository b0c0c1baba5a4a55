"""The wheels in dist/, as users install them. `scripts/test-slow wheel` builds them and runs these."""

import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import onnx
import pytest

import lite
from support import ROOT, floats, one_op

TOOLCHAINS = ROOT / "build/toolchains"
NEGATED = "[-1.0, 2.0, -3.0]\n"
# Each Python, and the tags of the wheel that it takes.
TAGS = {"3.11": "cp311-cp311", "3.13": "cp312-abi3"}


def run(*arguments, cwd=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(arguments, capture_output=True, text=True, cwd=cwd, env=environment, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel_for(python):
    [wheel] = (ROOT / "dist").glob(f"anygpu-*-{TAGS[python]}-manylinux_2_28_*.whl")
    return wheel


def add_samples(folder):
    x = floats(3)
    onnx.save(one_op("Neg", [x])[0], folder / "model.onnx")
    (folder / "model.tflite").write_bytes(
        lite.packed(lite.one_builtin("NEG", [lite.T(x)], lite.plain(x.dtype)).model)
    )
    shutil.copy(Path(__file__).with_name("use_wheel.py"), folder)


@pytest.mark.parametrize("python", TAGS)
def test_what_the_wheel_holds(python):
    wheel = wheel_for(python)
    assert wheel.stat().st_size <= 15e6
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        # The kernels' text marks a copy of the library.
        assert [name for name in names if b"KERNEL(conv)" in archive.read(name)] == ["anygpu/libanygpu.so"]
    files = [
        "bin/anygpu",
        "libanygpu_litert_delegate.so",
        "libanygpu_onnxruntime_ep.so",
        "_native.pyi",
        "py.typed",
    ]
    assert {f"anygpu/{name}" for name in files} <= set(names)
    assert not [name for name in names if name.startswith("anygpu.libs/") and not name.endswith("/")]
    sources = (ROOT / "scripts/requirements/sources.txt").read_text().splitlines()
    linked = {line.split()[0] for line in sources if not line.startswith(("#", "googletest"))}
    licensed = {Path(name).parent.name for name in names if "/licenses/" in name}
    assert linked | {"nanobind", "robin_map", "onnxruntime"} <= licensed


@pytest.mark.parametrize("python", TAGS)
def test_it_runs_on_an_old_system_with_nothing_else(python, tmp_path):
    root = tmp_path / "root"
    run("cp", "--archive", ROOT / "build/debian-11", root)
    run("cp", "--archive", TOOLCHAINS / f"python-{python}", root / "python")
    download = [
        TOOLCHAINS / f"python-{python}/bin/python",
        "-m",
        "pip",
        "download",
        "--dest",
        root / "wheels",
    ]
    run(
        *download,
        "--only-binary=:all:",
        "--platform",
        f"manylinux_2_28_{os.uname().machine}",
        wheel_for(python),
    )
    add_samples(root)
    # The loader needs /proc to find a program's own folder.
    inside = ["unshare", "--mount", "--pid", "--fork", f"--mount-proc={root}/proc", "chroot", root]
    assert run(*inside, "getconf", "GNU_LIBC_VERSION") == "glibc 2.31\n"
    run(*inside, "/python/bin/python", "-m", "venv", "/empty")
    run(*inside, "/empty/bin/pip", "install", "--no-index", "--find-links", "/wheels", "anygpu")
    assert run(*inside, "/empty/bin/python", "use_wheel.py", "refused", "host") == NEGATED
    assert "median" in run(*inside, "/empty/bin/anygpu", "bench", "model.onnx")


@pytest.fixture(scope="module", params=TAGS)
def installed(request, tmp_path_factory):
    """A new environment on this machine, which has PoCL and lavapipe."""
    folder = tmp_path_factory.mktemp("installed")
    run(TOOLCHAINS / f"python-{request.param}/bin/python", "-m", "venv", folder)
    run(
        folder / "bin/pip",
        "install",
        "--no-compile",
        wheel_for(request.param),
        "onnxruntime",
        "ai-edge-litert",
    )
    add_samples(folder)
    return folder


@pytest.mark.parametrize("device", ["host", "opencl", "vulkan"])
@pytest.mark.parametrize("way", ["refused", "through_onnx_runtime", "through_litert"])
def test_it_runs_on_the_drivers(installed, way, device):
    assert run(installed / "bin/python", "use_wheel.py", way, device, cwd=installed) == NEGATED


def test_its_command_has_matrix_cores_and_writes_a_report(installed):
    run(installed / "bin/anygpu", "report", "--budget", "0", cwd=installed)
    report = (installed / "anygpu-report.txt").read_text()
    assert ("== Conformance of vulkan:0" in report, "needs glslang" in report) == (True, False)


def test_pip_still_builds_from_a_git_url(tmp_path):
    run("/usr/bin/python3", "-m", "venv", tmp_path)
    run(tmp_path / "bin/pip", "install", f"git+{ROOT.as_uri()}")
    add_samples(tmp_path)
    assert run(tmp_path / "bin/python", "use_wheel.py", "directly", "vulkan", cwd=tmp_path) == NEGATED
