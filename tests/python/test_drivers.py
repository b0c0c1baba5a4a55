"""Drivers that are unlike PoCL, as the modules in tests/spies mimic them."""

import json

import pytest

from spies import SPIES, acting_as
from support import Const, command, floats, one_op, saved, succeeded

pytestmark = pytest.mark.usefixtures("no_cache")


@pytest.fixture
def model(tmp_path):
    return saved(one_op("MatMul", [floats(40, 8), Const(floats(8, 40))])[0], tmp_path)


def test_a_driver_that_returns_wrong_numbers_is_not_trusted(model):
    bench = ("bench", model, "--device", "opencl", "--json")
    result = succeeded(*bench, **acting_as("idle"))
    assert json.loads(result.stdout)["device"] == "host"
    assert "opencl:0 is unsupported, because its driver returns wrong numbers" in result.stderr
    assert command(*bench, "--no-fallback", **acting_as("idle")).returncode == 1
    assert json.loads(succeeded(*bench, "--no-self-test", **acting_as("idle")).stdout)["device"] == "opencl:0"


def test_the_self_test_runs_once_for_a_driver(model, tmp_path):
    def launches():
        result = succeeded(
            "inspect", model, "--device", "opencl", ANYGPU_CACHE_DIR=str(tmp_path), **acting_as("")
        )
        return result.stderr.count("spy: launch")

    assert [launches(), launches()] == [1, 0]


@pytest.mark.parametrize(
    ("role", "reason"),
    [("small-groups", "blocks kernel in groups of at most 64"), ("no-blocks", "could not compile")],
)
def test_a_simpler_variant_replaces_one_that_the_driver_cannot_take(role, reason, tmp_path):
    model = saved(one_op("MatMul", [floats(512, 8), Const(floats(8, 512))])[0], tmp_path)
    result = succeeded(
        "check", model, "--device", "opencl", "--no-fallback", ANYGPU_LIMITS="desktop", **acting_as(role)
    )
    assert "trying simpler kernels" in result.stderr and reason in result.stderr
    assert "agree" in result.stdout


def test_low_priority_reaches_a_driver_that_has_the_hint(model):
    bench = ("bench", model, "--device", "opencl", "--no-fallback")
    assert "spy: priority 4" in succeeded(*bench, "--low-priority", **acting_as("priorities")).stderr
    assert "spy: low-priority context" in succeeded(*bench, "--low-priority", **acting_as("qualcomm")).stderr
    assert "spy: low-priority context" not in succeeded(*bench, **acting_as("qualcomm")).stderr
    assert "spy: priority" not in succeeded(*bench, **acting_as("priorities")).stderr


def test_an_untried_feature_stays_off_until_conform_has_checked_it(tmp_path, test_data):
    environment = acting_as("arm-dots") | {"ANYGPU_LIMITS": "mali-g610", "ANYGPU_CACHE_DIR": str(tmp_path)}

    def uses_dots():
        path = test_data / "tflite/resnet8_cifar10_int8.tflite"
        return (
            "byte_dots=1"
            in succeeded("profile", path, "--device", "opencl", "--runs=1", "--json", **environment).stdout
        )

    def conform(pattern):
        return succeeded("conform", "--device", "opencl", "--filter", pattern, **environment).stderr

    assert "is now on" not in conform("variant/byte_dots/gemm")
    assert not uses_dots()
    assert "byte_dots is now on" in conform("variant/byte_dots/*")
    assert uses_dots()


def test_a_phones_own_library_is_found_and_none_is_no_error(model):
    pixel = str(SPIES / "libpixel_library.so")
    succeeded("check", model, "--device", "opencl", "--no-fallback", ANYGPU_OPENCL_LIBRARY=pixel)
    result = succeeded("bench", model, "--device", "opencl", ANYGPU_OPENCL_LIBRARY="libm.so.6")
    assert (
        "running on host: no OpenCL loader is installed (libm.so.6 has no OpenCL functions)" in result.stderr
    )


def test_a_home_that_cannot_be_written_is_named_as_the_cause(model, monkeypatch):
    """Not even root can make a folder under /proc."""
    for name in ("ANYGPU_CACHE_DIR", "POCL_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    check = ("check", model, "--device", "opencl", "--no-fallback")
    result = command(*check, HOME="/proc/home")
    assert result.returncode == 1
    assert "cannot write its cache in /proc/home/.cache" in result.stderr
    assert "set POCL_CACHE_DIR" in result.stderr
    succeeded(*check, HOME="/proc/home", POCL_CACHE_DIR=str(model.parent))
