"""What reaches the drivers, as the modules in tests/spies see it. They also mimic other drivers."""

import json

import pytest

from profiled import HOSTILE, parts_of
from spies import VALIDATION, acting_as
from support import floats, one_op, saved, succeeded

pytestmark = pytest.mark.usefixtures("cache_for_spies")


@pytest.fixture
def spied(tmp_path):
    model = saved(one_op("Relu", [floats(64)], name=HOSTILE)[0], tmp_path)

    def run(verb, choice, *flags, role="", **environment):
        arguments = (verb, model, "--device", choice, "--no-fallback", "--runs", 3, *flags)
        result = succeeded(*arguments, **acting_as(role), **environment)
        return result.stdout, {line.removeprefix("spy: ") for line in result.stderr.split("\n")}

    return run


@pytest.mark.parametrize("choice", ["opencl", "vulkan"])
def test_only_a_profile_makes_queries_and_events(spied, choice):
    assert spied("bench", choice)[1] & {"launch", "timer", "timestamp"} == {"launch"}
    assert spied("profile", choice)[1] >= {"launch", "timer", "timestamp"}


@pytest.mark.parametrize("choice", ["opencl", "vulkan"])
def test_without_timestamps_the_host_times_each_launch_and_says_so(spied, choice):
    text, calls = spied("profile", choice, "--json", role="no-timestamps")
    data = json.loads(text)
    assert calls & {"launch", "timer", "timestamp"} == {"launch"}
    assert not data["devices"][0]["has_timestamps"]
    assert 0 < parts_of(data)["kernels"]["warm_ms"] < data["warm_ms"]
    assert "host clock, fenced (no timestamps)" in spied("profile", choice, role="no-timestamps")[0]


def test_vulkan_ticks_are_scaled_by_the_period_and_may_wrap(spied):
    [launch] = json.loads(spied("profile", "vulkan", "--json", role="narrow-clock")[0])["launches"]
    assert launch["median_ms"] == pytest.approx(1000 * 4e-6)


def test_vulkan_objects_and_launches_are_labelled_on_request(spied):
    assert "debug utils" not in spied("bench", "vulkan")[1]
    calls = spied("bench", "vulkan", ANYGPU_DEBUG_LABELS="1")[1]
    assert calls >= {f"label map: node '{HOSTILE}' (Relu)", "name anygpu map", "name anygpu commands"}
    assert "name anygpu buffer of 512 bytes" in calls


def test_pipeline_statistics_show_where_they_are_offered(spied, tmp_path):
    text, calls = spied("profile", "vulkan", "--save", tmp_path / "saved", role="statistics")
    assert "capture" in calls and "Spills: 3, VGPRs: 48\n" in text
    [launch] = json.loads((tmp_path / "saved").read_text())["launches"]
    assert launch["statistics"] == {"VGPRs": 48, "Spills": 3, "Busy": 0.5}
    assert "capture" not in spied("bench", "vulkan", role="statistics")[1]


def test_a_vulkan_profile_passes_the_validation_layers(spied):
    text, calls = spied(
        "profile",
        "vulkan",
        "--remeasure",
        **VALIDATION,
        VK_LOADER_DEBUG="layer",
    )
    assert any("Insert instance layer" in line and "validation" in line for line in calls)
    assert "Validation" not in text
