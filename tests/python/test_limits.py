"""Under the limits of other GPUs. With ANYGPU_ALL_LIMITS set, every profile, model and case runs."""

import json
import os
import re

import numpy as np
import pytest
from onnx import TensorProto

import anygpu
from lite import values
from networks import NETWORKS, relative_error
from support import (
    Const,
    Net,
    assert_matches_onnx_runtime,
    assert_same,
    command,
    floats,
    ints,
    one_op,
    onnx_runtime,
    open_session,
)

EVERYTHING = "ANYGPU_ALL_LIMITS" in os.environ
OTHERS = ["mali-g52", "mali-g610", "adreno-740", "desktop"]
PROFILES = ["minimum", "adreno-660", *(OTHERS if EVERYTHING else [])]
on_each_api = pytest.mark.parametrize("api", ["opencl", "vulkan"])


@pytest.fixture(params=PROFILES)
def profile(request, monkeypatch):
    monkeypatch.setenv("ANYGPU_LIMITS", request.param)
    return request.param


@pytest.fixture
def minimum(monkeypatch):
    monkeypatch.setenv("ANYGPU_LIMITS", "minimum")


@pytest.mark.slow
@on_each_api
def test_conform_passes(profile, api):
    # PoCL takes minutes to compile the whole suite, and the C++ tests have run the other GPUs' kernels.
    cases = (
        ["op/*", "*/own/*", "scalar/*64*"] if api == "vulkan" else ["kernel/own/*/dense", "scalar/*int64*"]
    )
    result = command(
        "conform", "--device", api, "--json", *(f"--filter={each}" for each in cases if not EVERYTHING)
    )
    report = json.loads(result.stdout)
    assert report["name"].endswith(f" as {profile}")
    others = {case["name"]: case["detail"] for case in report["cases"] if case["status"] != "pass"}
    refused = {name for name, why in others.items() if not why.endswith(("no float64", "no 64-bit integers"))}
    # Four bindings leave no room for these merged launches, so a plan for such a device never has them.
    merged = {case["name"] for case in report["cases"] if re.search("_gated|rotate_normalized", case["name"])}
    assert refused == (merged if profile == "minimum" else set())
    assert [name for name in others if name.startswith("op/")] == []
    assert result.returncode == 0


@pytest.mark.slow
@on_each_api
@pytest.mark.parametrize("name", NETWORKS if EVERYTHING else ["mobilenet_v2", "minilm"])
def test_the_benchmark_models_run_without_fallback(profile, api, name, network_path):
    path, feed = network_path(name), NETWORKS[name].inputs()
    found = anygpu.Session(path, api, fallback=False).run(None, feed)[0]
    assert relative_error(found, onnx_runtime(path).run(None, feed)[0]) < 1e-4


@on_each_api
def test_int64_moves_gathers_compares_and_casts_without_the_type(minimum, api):
    net = Net()
    x = net.input(ints(0, -1, 2**31, -(2**31) - 1, 2**53 + 2**29 + 1, -(2**63), 2**63 - 1, 2**32))
    y = net.op("Gather", x, ints(7, 2, -1, 3, 3, 0, 1, 4))
    outputs = [
        net.op("Concat", y, net.op("Where", net.op("Less", x, y), x, y), axis=0),
        net.op("Equal", x, y),
        net.op("Cast", y, to=TensorProto.FLOAT),
        net.op("Cast", np.float32([-3e18, -1.5, 2**32, 5e9]), to=TensorProto.INT64),
        net.op("ScatterElements", x, ints(1, -2), Const(ints(2**40, -(2**40)))),
        net.op("ArgMax", floats(3, 5), axis=1),
        *net.op("TopK", floats(9), Const(ints(3)), outputs=2),
    ]
    assert_matches_onnx_runtime(net.model(*outputs), net.feed, api, rtol=0, atol=0)


@on_each_api
@pytest.mark.parametrize("length", [5, 70_000])
def test_int64_sums_carry_without_the_type(length, minimum, api):
    net = Net()
    terms = np.random.default_rng(0).integers(-(2**62), 2**62, (2, length))
    terms[1] = 2**32 - 1
    x = net.input(terms)
    sums = net.op("ReduceSum", x, Const(ints(1)), keepdims=0)
    running = net.op("CumSum", terms[:, :300], Const(np.int64(1)))
    found = open_session(net.model(sums, running), api).run(None, net.feed)
    assert_same(found, [terms.sum(1), terms[:, :300].cumsum(1)])


@on_each_api
def test_wider_arithmetic_falls_back_with_the_reason(minimum, api):
    model, feed = one_op("Div", [ints(2**40), ints(3)])
    with pytest.warns(anygpu.FallbackWarning, match="no 64-bit integers"):
        assert open_session(model, api, fallback=True).run(None, feed)[0] == 2**40 // 3


@pytest.mark.slow
@on_each_api
@pytest.mark.parametrize("name", ["resnet8_cifar10_int8", "mobilenet_v2_224_uint8"])
def test_quantised_models_stay_exact(name, profile, api, test_data):
    """The host's bytes are LiteRT's, as test_tflite.py shows."""
    path = test_data / f"tflite/{name}.tflite"
    host = anygpu.Session(path, "host")
    [port] = host.get_inputs()
    feed = {port.name: values((1, *port.shape[1:]), name.rpartition("_")[2])}
    np.testing.assert_array_equal(
        anygpu.Session(path, api, fallback=False).run(None, feed), host.run(None, feed)
    )


def test_an_unknown_profile_is_an_error():
    result = command("devices", ANYGPU_LIMITS="mali")
    assert (result.returncode, "ANYGPU_LIMITS: expected one of minimum" in result.stderr) == (1, True)
