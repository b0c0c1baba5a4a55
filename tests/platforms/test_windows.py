"""The Windows bundle, under Wine. `scripts/test-slow windows` builds it and runs these."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from networks import NETWORKS, relative_error

ROOT = Path(__file__).parents[2]
DEVICES = ["opencl", "vulkan", "host"]
# No one code page has all of these.
UNICODE = "mod\u00e8le \u043c\u043e\u0434\u0435\u043b\u044c \u6a21\u578b \U0001f99c"


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def wine(program, *arguments, cwd=None, status=0, **environment):
    words = [windows_path(word) if isinstance(word, Path) else str(word) for word in (program, *arguments)]
    result = subprocess.run(
        ["wine", *words], capture_output=True, text=True, cwd=cwd, env=os.environ | environment, check=False
    )
    assert result.returncode == status, result.stdout[-4000:] + result.stderr
    return result


@pytest.fixture(scope="module", autouse=True)
def services():
    """The first program starts Wine's services, which would hold its output open for as long as they last."""
    waiting = subprocess.Popen(
        ["wine", "cmd"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    subprocess.run(
        ["wine", "cmd", "/c", "exit"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
    )
    yield
    waiting.communicate(b"exit\n")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle") / UNICODE
    with zipfile.ZipFile(ROOT / "build/anygpu-windows.zip") as archive:
        archive.extractall(folder)
    return folder / "anygpu-windows"


@pytest.fixture
def anygpu(bundle):
    return lambda *arguments, **options: wine(bundle / "bin/anygpu.exe", *arguments, **options)


def save_scaling_model(path, outputs=("y",), **options):
    """Each output is x times 0, 1, 2, ... along the last axis."""
    x, *results = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, 2, 512]) for name in ("x", *outputs)
    )
    nodes = [helper.make_node("Mul", ["x", "w"], [name]) for name in outputs]
    weights = numpy_helper.from_array(np.arange(512, dtype=np.float32), "w")
    path.parent.mkdir(exist_ok=True)
    onnx.save(
        helper.make_model(helper.make_graph(nodes, "scaling", [x], results, [weights])), path, **options
    )
    return path


@pytest.mark.parametrize("device", DEVICES)
def test_conformance(anygpu, device):
    counts = json.loads(anygpu("conform", "--device", device, "--json", "--timeout", 600).stdout)["counts"]
    assert (counts["fail"], counts["pass"] > 1000) == (0, True)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["mobilenet_v2", "resnet50", "minilm"])
def test_the_benchmark_models_match_onnx_runtime(anygpu, bundle, name, device, tmp_path):
    feed = NETWORKS[name].inputs()
    for port, array in feed.items():
        np.save(tmp_path / f"{port}.npy", array)
    flags = [f"--input={port}={port}.npy" for port in feed]
    model = bundle / f"models/{name}.onnx"
    anygpu("run", model, "--device", device, "--no-fallback", "--output-dir", "out", *flags, cwd=tmp_path)
    [result] = (tmp_path / "out").iterdir()
    [expected] = onnxruntime.InferenceSession(NETWORKS[name].path()).run(None, feed)
    assert relative_error(np.load(result), expected) < 1e-5


def test_the_cpp_tests_pass_on_the_host():
    tests = ROOT / "build/mingw/anygpu_tests.exe"
    assert "PASSED" in wine(tests, "--gtest_brief=1", "--gtest_filter=-*/opencl:*/vulkan:Vulkan*").stdout


def test_the_host_has_the_same_vectors_as_on_linux(anygpu):
    flags = Path("/proc/cpuinfo").read_text().split()
    host = json.loads(anygpu("devices", "--json").stdout)[-1]
    assert host["name"].startswith("CPU with " + ("AVX3" if "avx512bw" in flags else "AVX2"))


def test_every_path_may_be_unicode(anygpu, tmp_path):
    folder = tmp_path / UNICODE
    model = save_scaling_model(
        folder / f"{UNICODE}.onnx", [UNICODE], save_as_external_data=True, location=f"{UNICODE}.bin"
    )
    Image.new("L", (512, 2), 255).save(folder / f"{UNICODE}.png")
    flags = ["--input", folder / f"{UNICODE}.png", "--device", "vulkan"]
    anygpu(
        "run", model, *flags, "--output-dir", folder / "out", ANYGPU_CACHE_DIR=windows_path(folder / "cache")
    )
    np.testing.assert_allclose(np.load(folder / f"out/{UNICODE}.npy")[0, 0, 1], np.arange(512), rtol=1e-6)
    assert list((folder / "cache/kernels").iterdir())
    anygpu("profile", model, "--device", "host", "--save", folder / f"{UNICODE}.json")
    assert json.loads((folder / f"{UNICODE}.json").read_bytes())["model"] == model.name
    assert f"{UNICODE}.missing" in anygpu("run", folder / f"{UNICODE}.missing", status=1).stderr


def test_outputs_get_file_names_that_windows_keeps_apart(anygpu, tmp_path):
    model = save_scaling_model(tmp_path / "model.onnx", ["scores:0", "a", "A", "NUL", "C:up"])
    np.save(tmp_path / "x.npy", np.ones((1, 1, 2, 512), np.float32))
    anygpu("run", model, "--device", "host", "--input", tmp_path / "x.npy", "--output-dir", tmp_path / "out")
    assert {path.stem for path in (tmp_path / "out").iterdir()} == {"scores_0", "a", "A_2", "_NUL", "C_up"}


def test_the_cache_is_in_the_local_application_data(anygpu, tmp_path):
    model = save_scaling_model(tmp_path / "model.onnx")
    log = anygpu("bench", model, "--device", "vulkan", "--precision", "f16", ANYGPU_CACHE_LOG="1").stderr
    [cache] = Path(os.environ["WINEPREFIX"]).glob("drive_c/users/*/AppData/Local/anygpu/kernels")
    assert (list(cache.iterdir()) != [], "cannot store" in log) == (True, False)
    assert (
        anygpu("bench", model, "--device", "vulkan", "--precision", "f16", ANYGPU_CACHE_LOG="1").stderr == ""
    )


@pytest.mark.parametrize("device", DEVICES)
def test_a_c_program_links_the_bundles_library(bundle, device, tmp_path):
    program = bundle / f"bin/run_model_{device}.exe"
    sources = [ROOT / "examples/run_model.c", f"-I{bundle}/include", f"-L{bundle}/lib", "-lanygpu"]
    subprocess.run(["x86_64-w64-mingw32-gcc-posix", *sources, "-o", program], check=True)
    assert "y: 0 1 2 3 4\n" in wine(program, save_scaling_model(tmp_path / "model.onnx"), device).stdout


def test_a_crash_or_a_hang_ends_only_the_child(anygpu, tmp_path):
    driver = tmp_path / "crashing.dll"
    source = Path(__file__).with_name("crashing_driver.c")
    subprocess.run(["x86_64-w64-mingw32-gcc-posix", "-shared", source, "-o", driver], check=True)
    crashed = anygpu("conform", "--device", "opencl", status=1, ANYGPU_OPENCL_LIBRARY=windows_path(driver))
    assert "crashed: exception 0xc0000005" in crashed.stderr
    late = anygpu("conform", "--device", "host", "--filter", "op/A?s", "--timeout", 1e-6, status=1)
    assert "op/Abs: timed out" in late.stdout


def test_the_bundles_script_writes_a_report(bundle, tmp_path):
    wine("cmd", "/c", "report.cmd", "--budget", 0, "--output", tmp_path / "report.txt", cwd=bundle)
    report = (tmp_path / "report.txt").read_text()
    assert "Windows" in report.splitlines()[1]
    assert all(f"== Conformance of {api}:0" in report for api in ("opencl", "vulkan"))
    assert report.endswith("Problems found: 0\n")
