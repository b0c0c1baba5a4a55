"""Under each stand-in for a real driver. With ANYGPU_ALL_STAND_INS set, every case and model runs."""

import json
import os
from xml.etree import ElementTree

import numpy as np
import pytest
from onnx import TensorProto

import anygpu
from networks import NETWORKS, relative_error
from spies import STAND_INS, acting_as, apart
from support import (
    Const,
    Net,
    assert_matches_onnx_runtime,
    command,
    floats,
    one_op,
    onnx_runtime,
    saved,
    succeeded,
)

pytestmark = pytest.mark.usefixtures("cache_for_spies")

EVERYTHING = "ANYGPU_ALL_STAND_INS" in os.environ
under_each = pytest.mark.parametrize("role", STAND_INS)


def quietly(role):
    return acting_as(role) | {"SPY_QUIET": "1"}


@under_each
def test_the_family_is_recognised_and_gets_its_kernels(role, tmp_path):
    api, family = STAND_INS[role]
    devices = json.loads(succeeded("devices", "--json", **quietly(role)).stdout)
    assert [(each["id"], each["family"]) for each in devices if each["gpu"]] == [(f"{api}:0", family)]

    model = saved(one_op("MatMul", [floats(512, 64), Const(floats(64, 512))])[0], tmp_path)
    profile = json.loads(succeeded("profile", model, "--runs=1", "--json", **quietly(role)).stdout)
    [launch] = profile["launches"]
    kernel, settings = {
        "mali": ("gemm", "tile_rows=4 tile_vectors=1"),
        "unknown": ("gemm", "tile_rows=4 tile_vectors=1"),
        "adreno": ("gemm", "tile_rows=4 tile_vectors=2"),
        "desktop": ("blocks", ""),
    }[family]
    assert (launch["device"], launch["kernel"]) == (f"{api}:0", kernel)
    assert settings in launch["variant"]


@under_each
def test_conform_passes(role):
    api = STAND_INS[role].api
    functions = ["scalar/*/float32"] if api == "vulkan" else ["scalar/pow/float32", "scalar/tanh/float32"]
    cases = [] if EVERYTHING else ["exact/*", "op/Gather", "op/Softmax", *functions]
    result = command(
        "conform", "--device", api, "--json", *(f"--filter={each}" for each in cases), **quietly(role)
    )
    report = json.loads(result.stdout)
    assert {
        case["name"]: case["detail"]
        for case in report["cases"]
        if case["status"] != "pass" and not case["detail"].endswith("no float64")
    } == {}
    assert result.returncode == 0


def run_network(name, api):
    path, feed = NETWORKS[name].path(), NETWORKS[name].inputs()
    found = anygpu.Session(path, api, fallback=False).run(None, feed)[0]
    assert relative_error(found, onnx_runtime(path).run(None, feed)[0]) < 1e-4


@pytest.mark.parametrize(
    ("role", "name"),
    [(role, name) for role in STAND_INS for name in ("mobilenet_v2", "resnet50", "minilm")]
    if EVERYTHING
    else [("arm", "minilm"), ("nvidia", "mobilenet_v2")],
)
def test_the_benchmark_models_run_without_fallback(role, name, network_path):
    network_path(name)
    [events] = apart(run_network, name, STAND_INS[role].api, **acting_as(role))
    assert "launch" in events and not {"hazard", "idle"} & set(events)


def round_quotients(api):
    """Every quotient here is whole or lies halfway, so one wrong ULP changes what it rounds to."""
    divisors = np.arange(1, 129, dtype=np.float32)
    halves = np.arange(256, dtype=np.float32)[:, None] / 2
    net = Net()
    x, y = net.input(halves * divisors), net.input(divisors)
    outputs = [
        net.op("Floor", net.op("Div", x, y)),
        net.op("Cast", net.op("Transpose", net.op("Div", x, Const(divisors))), to=TensorProto.INT32),
        net.op("Equal", net.op("Div", x, y), halves),
        net.op("Round", net.op("Sqrt", halves * halves)),
        net.op("QuantizeLinear", x, Const(divisors), Const(np.zeros(128, np.uint8))),
        net.op("Floor", net.op("ReduceMean", np.repeat(divisors[:, None], 41, 1), Const(np.int64([1])))),
    ]
    assert_matches_onnx_runtime(net.model(*outputs), net.feed, api, rtol=0, atol=0)


@pytest.mark.parametrize("role", STAND_INS if EVERYTHING else ["qualcomm", "phone"])
def test_a_rounded_quotient_is_exact(role):
    apart(round_quotients, STAND_INS[role].api, **quietly(role))


def test_junit_keeps_a_name_that_is_not_ascii(tmp_path):
    devices = json.loads(succeeded("devices", "--json", **quietly("crowded")).stdout)
    [device] = (each["id"] for each in devices if "®" in each["name"])
    command(
        "conform", "--device", device, "--filter=op/Abs", "--junit", tmp_path / "r.xml", **quietly("crowded")
    )
    assert ElementTree.parse(tmp_path / "r.xml").getroot().get("name").endswith("Integrated Intel® GPU")


def test_auto_tries_each_gpu_in_turn(tmp_path):
    model = saved(one_op("Relu", [floats(4)])[0], tmp_path)

    def chosen(roles):
        result = succeeded(
            "bench", model, "--runs=1", "--json", ANYGPU_CACHE_DIR=os.devnull, **quietly(roles)
        )
        return json.loads(result.stdout)["device"], result.stderr

    devices = json.loads(succeeded("devices", "--json", **quietly("crowded")).stdout)
    ids = {each["name"]: each["id"] for each in devices if each["gpu"]}
    assert list(ids) == ["Integrated Intel® GPU", "Discrete NVIDIA GPU", "Discrete AMD GPU"]
    device, warning = chosen("crowded")
    assert device == ids["Discrete AMD GPU"] and "(Discrete NVIDIA GPU) failed" in warning

    assert chosen("arm,nvidia") == ("vulkan:0", "")
    assert chosen("arm,phone") == ("opencl:0", "")
    assert chosen("arm,nvidia,broken")[0] == "opencl:0"
    device, warning = chosen("arm,idle,phone")
    assert device == "vulkan:0" and "returns wrong numbers" in warning
    device, warning = chosen("nvidia,broken")
    assert device == "host" and "found no GPU that works" in warning


def test_a_portability_driver_is_found(tmp_path):
    model = saved(one_op("Relu", [floats(4)])[0], tmp_path)
    succeeded("check", model, "--device", "vulkan", "--no-fallback", **quietly("portability"))
