"""The profile's data, the command's tables, and comparison. No test here asserts a speed."""

import copy
import json
import re
import statistics

import numpy as np
import onnx.parser
import pytest

import anygpu
from profiled import HOSTILE, kernel_events, parts_of, small_network, wide_pool
from support import Const, command, floats, ints, one_op, saved, succeeded


def profile_of(model, feed, device="host", **options):
    return anygpu.profile(model.SerializeToString(), feed, device, **{"runs": 3} | options)


def test_launches_name_their_nodes_and_count_their_work(device):
    launches = profile_of(*small_network(), device).data["launches"]
    by_nodes = {(tuple(launch["nodes"]), launch["is_helper"]): launch for launch in launches}
    conv = by_nodes.pop((("stem", "norm", "relu"), False))
    assert (conv["op"], conv["kernel"], conv["shapes"]) == ("Conv", "conv", "12x12x8, 3x3x8x16 -> 12x12x16")
    assert conv["flops"] == 12 * 12 * 16 * (2 * 9 * 8 + 2)  # With the bias and the Relu.
    assert conv["bytes"] == 4 * (12 * 12 * 8 + 9 * 8 * 16 + 16 + 12 * 12 * 16)
    assert ("tile_rows=" in conv["variant"]) == (conv["group_size"] > 0) == (device != "host")
    layout = by_nodes.pop((("stem",), True))
    assert (layout["flops"], layout["bytes"]) == (0, 2 * 4 * 12 * 12 * 8)
    assert set(by_nodes) == {(("pool",), False), (("head",), False)}


def test_groups_grow_with_the_work(device):
    def groups_for(rows):
        profile = profile_of(*one_op("MatMul", [floats(rows, 8), Const(floats(8, 64))]), device)
        return max(launch["groups"] for launch in profile.data["launches"])

    few, many = groups_for(6144), groups_for(4 * 6144)
    assert many == 4 * few
    assert (few > 0) == (device != "host")


@pytest.mark.parametrize(
    ("kind", "operands", "attributes", "flops", "elements"),
    [
        ("MatMul", [floats(3, 5, 7), Const(floats(7, 2))], {}, 2 * 3 * 5 * 7 * 2, 105 + 14 + 30),
        ("Add", [floats(6, 9), floats(9)], {}, 54, 54 + 9 + 54),
        ("Gather", [floats(1000, 8), np.int32([1, 2])], {}, 0, 16 + 2 + 16),
        ("ReduceMax", [floats(4, 10), Const(ints(1))], {}, 40, 40 + 4),
        ("Conv", [floats(1, 6, 1, 1), Const(floats(6, 1, 3, 3))], {"group": 6, "pads": [1] * 4}, 108, 66),
    ],
)
def test_work_is_that_of_the_direct_algorithm(kind, operands, attributes, flops, elements):
    [launch] = profile_of(*one_op(kind, operands, **attributes)).data["launches"]
    assert (launch["flops"], launch["bytes"]) == (flops, 4 * elements)


def test_a_product_in_several_launches_counts_its_flops_once():
    launches = profile_of(*one_op("MatMul", [floats(2, 40_000), Const(floats(40_000, 3))])).data["launches"]
    assert len(launches) > 1
    assert sum(launch["flops"] for launch in launches) == pytest.approx(2 * 2 * 40_000 * 3, abs=len(launches))


def test_the_summary_follows_from_the_events(device):
    data = profile_of(*small_network(), device, runs=7).data
    [found] = data["devices"]
    assert found["has_timestamps"] == (device != "host")
    for position, launch in enumerate(data["launches"]):
        times = [event["duration_ns"] / 1e6 for event in data["events"] if event["launch"] == position]
        low, median, high = statistics.quantiles(times, method="inclusive")
        assert len(times) == 7 and min(times) > 0
        assert (launch["median_ms"], launch["spread_ms"]) == pytest.approx((median, high - low))
        least_ns = max(
            launch["flops"] / found["ceilings"]["gflops"],
            launch["bytes"] / found["ceilings"]["gigabytes_per_second"],
        )
        assert launch["share"] == pytest.approx(least_ns / 1e6 / median)
    medians = [launch["median_ms"] for launch in data["launches"]]
    assert medians == sorted(medians, reverse=True)

    runs = [event["duration_ns"] / 1e6 for event in data["events"] if event["category"] == "run"]
    assert sum(part["first_ms"] for part in data["parts"]) == pytest.approx(runs[0])
    assert sum(part["warm_ms"] for part in data["parts"]) == pytest.approx(statistics.mean(runs[1:]))
    parts = parts_of(data)
    assert (
        parts["remainder"]["warm_ms"] >= 0
    )  # Negative if anything counted twice, or a clock's unit is wrong.
    assert all(parts[name]["warm_ms"] > 0 for name in ("upload", "kernels", "download"))
    assert all(
        parts[name]["first_ms"] > parts[name]["warm_ms"] == 0 for name in ("plan", "pack weights", "record")
    )


def test_peak_memory_is_that_of_the_buffers(device):
    data = profile_of(*one_op("Relu", [floats(250_000)]), device).data
    held = 1_000_000 if device == "host" else 2_000_000  # The host reads an input where it is.
    assert held <= data["devices"][0]["peak_bytes"] < held + 10_000
    assert max(sample["bytes"] for sample in data["memory"]) == data["devices"][0]["peak_bytes"]
    assert data["memory"][-1]["bytes"] == 0


def test_a_fallback_has_its_reason_and_its_own_time():
    data = profile_of(*wide_pool(), "vulkan").data
    assert [device["id"] for device in data["devices"]] == ["vulkan:0", "host"]
    [fallback] = data["fallbacks"]
    assert (fallback["node"], fallback["op"], fallback["device"]) == (HOSTILE, "MaxPool", "host")
    assert "loop iterations" in fallback["reason"] and fallback["reason"] in data["warnings"][0]
    on_host = sum(
        event["duration_ns"]
        for event in data["events"]
        if event["launch"] >= 0 and data["launches"][event["launch"]]["device"] == "host"
    )
    assert parts_of(data)["fallback"]["warm_ms"] == pytest.approx(on_host / 3e6) and on_host > 0


LOOP = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
repeat (int64 count, float[4] x) => (float[4] y) {
  y = Loop(count, , x) <body = step (int64 i, bool go, float[4] a) => (bool again, float[4] b) {
    again = Identity(go)
    [negate] b = Neg(a)
  }>
}""")


def test_a_loop_body_is_one_row_with_many_calls():
    launches = profile_of(LOOP, {"count": 5, "x": floats(4)}).data["launches"]
    assert sum(launch["calls"] for launch in launches) == 5
    assert [launch["nodes"] for launch in launches] == [["negate"]]


def test_a_timeline_that_is_cut_short_says_so_and_keeps_its_totals():
    data = profile_of(LOOP, {"count": 20_000, "x": floats(4)}).data
    assert "the timeline lacks its last" in data["warnings"][0]
    assert data["launches"][0]["calls"] == 20_000


def test_resnet18_does_its_known_work(device, network_path, tmp_path):
    feed = {"input": floats(1, 3, 224, 224)}
    anygpu.profile(network_path("resnet18"), feed, device, fallback=False, runs=1).save_trace(tmp_path / "t")
    events = kernel_events(tmp_path / "t")
    assert sum(event["args"]["flops"] for event in events) == pytest.approx(3.63e9, rel=0.005)
    named = {node for event in events for node in event["args"]["nodes"]}
    nodes = onnx.load(network_path("resnet18")).graph.node
    assert named == {node.name for node in nodes if node.op_type != "Flatten"}


@pytest.mark.parametrize("choice", ["opencl", "vulkan"])
def test_kernels_and_ceilings_come_from_the_cache_the_second_time(choice, tmp_path):
    model = saved(one_op("Relu", [floats(64)])[0], tmp_path)

    def run(*flags):
        arguments = ("profile", model, "--device", choice, "--runs", 1, "--json", *flags)
        data = json.loads(succeeded(*arguments, ANYGPU_CACHE_DIR=str(tmp_path / "cache")).stdout)
        counts = [parts_of(data)[name]["first_count"] for name in ("compile", "cache hit")]
        return counts, data["devices"][0]["ceilings"]

    counts, ceilings = run()
    assert counts == [1, 0] and min(ceilings.values()) > 0
    assert run() == ([0, 1], ceilings)
    assert run("--remeasure")[1] != ceilings


def test_the_command_prints_tables_and_writes_its_files(tmp_path):
    model = saved(small_network(HOSTILE)[0], tmp_path)
    files = ("--save", tmp_path / "saved", "--trace", tmp_path / "trace", "--html", tmp_path / "page")
    text = succeeded("profile", model, "--device", "host", "--runs", 2, *files).stdout
    assert "\x1b" not in text and HOSTILE.replace("\x1b", "\\x1b") + ", norm, relu\n" in text
    for line in (r"Conv +[\d.]+% +[\d.]+ +2 ", r"remainder ", r"wall time ", r"host .* host clock, fenced"):
        assert re.search(f"^{line}", text, re.MULTILINE), line
    events = kernel_events(tmp_path / "trace")
    assert len(events) == 2 * 4 and {event["ph"] for event in events} == {"X"}
    assert events[1]["args"]["nodes"] == [HOSTILE, "norm", "relu"]
    anygpu.Profile.load(tmp_path / "saved").save_html(tmp_path / "again")
    assert (tmp_path / "again").read_text() + "\n" == (tmp_path / "page").read_text()

    compared = succeeded("compare", tmp_path / "saved", tmp_path / "saved").stdout
    assert "\x1b" not in compared and HOSTILE.replace("\x1b", "\\x1b") in compared
    assert "the worst 1 of 4" in succeeded("profile", model, "--device", "host", "--top", 1).stdout


def test_a_name_that_is_not_utf8_is_repaired():
    model, feed = one_op("Relu", [floats(4)], name="abcd")
    data = anygpu.profile(model.SerializeToString().replace(b"abcd", b"ab\xffd"), feed, "host", runs=1).data
    assert data["launches"][0]["nodes"] == ["ab\ufffdd"]


def test_a_model_without_launches_has_a_profile(tmp_path):
    text = succeeded(
        "profile", saved(one_op("Identity", [floats(4)])[0], tmp_path), "--device", "host"
    ).stdout
    assert "wall time" in text and "Launches" not in text and "nan" not in text


def test_comparison_goes_node_by_node(tmp_path):
    before = profile_of(*small_network()).data
    for launch in before["launches"]:
        launch["median_ms"] = 1.0
    after = copy.deepcopy(before)
    launches = {launch["nodes"][-1]: launch for launch in after["launches"]}
    launches["head"] |= {"median_ms": 4.0, "kernel": "other"}
    launches["pool"]["nodes"] = ["stem", "pool"]
    launches["pool"] |= {"median_ms": 0.5, "kernel": "conv", "op": "Conv"}
    paths = [tmp_path / "before", tmp_path / "after"]
    for path, data in zip(paths, (before, after), strict=True):
        path.write_text(json.dumps(data))

    assert anygpu.Profile.load(paths[0]).compare(anygpu.Profile.load(paths[1])) == [
        anygpu.NodeChange("head", "MatMul", 1, 4, "matmul -> other"),
        anygpu.NodeChange("pool", "GlobalAveragePool", 1, 0, "fused into 'stem' after"),
        anygpu.NodeChange("stem", "Conv", 2, 2.5, ""),
    ]
    nodes = json.loads(succeeded("compare", *paths, "--json").stdout)["nodes"]
    assert [(node["change_ms"], node["ratio"]) for node in nodes] == [(3, 4), (-1, None), (0.5, 1.25)]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda data: data | {"version": 2},
            "version 2 are unsupported; this release of anygpu reads version 1",
        ),
        (lambda data: data | {"version": "1"}, "damaged: it has no version number"),
        (lambda data: {"traceEvents": []}, "this is a trace, not a saved profile"),
        (lambda data: [], "some other JSON, not a saved profile"),
        (lambda data: json.dumps(data)[:100], "not JSON"),
        (lambda data: data | {"runs": "many"}, "the profile is damaged: type must be number"),
        (lambda data: data | {"launches": []}, "but there are 0 launches"),
        (lambda data: data | {"devices": []}, "damaged: it lists no device"),
    ],
)
def test_a_file_that_is_no_profile_is_refused(damage, message, tmp_path):
    content, path = damage(profile_of(*small_network()).data), tmp_path / "saved.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(anygpu.InputError, match=f"saved.json: .*{message}"):
        anygpu.Profile.load(path)
    result = command("compare", path, path)
    assert result.returncode == 1 and f"{path}: " in result.stderr and message in result.stderr


def test_wrong_requests_are_named(tmp_path):
    model, feed = small_network()
    arguments = ("profile", saved(model, tmp_path), "--device", "host")
    assert command(*arguments, "--runs", 0).returncode == 2
    result = command(*arguments, "--html", tmp_path / "absent" / "page")
    assert result.returncode == 1 and "absent/page: cannot write the file" in result.stderr
    with pytest.raises(anygpu.InputError, match="from 1 to 10000 runs, not 0"):
        profile_of(model, feed, runs=0)
    with pytest.raises(anygpu.InputError, match="absent: No such file"):
        anygpu.Profile.load(tmp_path / "absent")
    with pytest.raises(anygpu.Error, match="cannot write the file"):
        profile_of(model, feed).save(tmp_path)
