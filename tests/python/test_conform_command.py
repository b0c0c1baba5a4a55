"""The commands conform, check and ops."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx

from support import ROOT, Const, Net, command, floats, succeeded


def conform(*arguments, device="host"):
    return command("conform", "--device", device, *arguments)


def test_conform_passes_and_reports(device, tmp_path):
    result = conform(
        "--filter",
        "op/Ge??",
        "--filter",
        "scalar/add/int32",
        "--strict",
        "--json",
        "--junit",
        tmp_path / "r.xml",
        "--dump",
        tmp_path / "dump",
        device=device,
    )
    assert (result.returncode, result.stderr) == (0, "")
    report = json.loads(result.stdout)
    assert [case["name"] for case in report["cases"]] == ["op/Gelu", "op/Gemm", "scalar/add/int32"]
    assert report["counts"] == {
        "pass": 3,
        "fail": 0,
        "unsupported": 0,
        "expected fail": 0,
        "unexpected pass": 0,
    }
    suite = ElementTree.parse(tmp_path / "r.xml").getroot()
    assert (suite.get("tests"), suite.get("failures"), len(suite)) == ("3", "0", 3)
    assert not list((tmp_path / "dump").iterdir())


def test_shards_share_out_the_list_and_nothing_to_run_is_a_failure():
    everything = conform("--list").stdout.split()
    shards = [conform("--list", "--shard", f"{i}/3").stdout.split() for i in (1, 2, 3)]
    assert sorted(name for shard in shards for name in shard) == sorted(everything)
    assert len(set(everything)) == len(everything) > 400
    assert conform("--filter", "no/such/case").returncode == 1
    assert conform("--shard", "4/3").returncode == 2
    assert "no device opencl:99" in conform(device="opencl:99").stderr


def test_time_outs_and_expected_failures(tmp_path):
    slow = ("--filter", "kernel/own/map_many_groups/*", "--timeout", "0.0001")
    result = conform(*slow, "--seed", "5", "--junit", tmp_path / "r.xml")
    assert (result.returncode, result.stdout.count("timed out")) == (1, 3)
    assert len(ElementTree.parse(tmp_path / "r.xml").findall("testcase/failure")) == 3
    repeat = result.stdout.splitlines()[1].split()
    assert repeat[:7] == ["repeat", "with:", "anygpu", "conform", "--device", "host", "--seed"]
    assert command(*repeat[3:]).returncode == 0

    (tmp_path / "known.txt").write_bytes(
        b"\xef\xbb\xbf# Slow here\r\n  kernel/own/map_many_groups/*  # all three\r\n"
    )
    assert conform(*slow, "--expected-failures", tmp_path / "known.txt").returncode == 0
    result = conform(*slow[:2], "--expected-failures", tmp_path / "known.txt")
    assert (result.returncode, result.stdout.count("unexpected pass:")) == (1, 3)


def test_a_crash_fails_one_case_and_leaves_its_dump(tmp_path):
    arguments = [
        "conform",
        "--device",
        "opencl",
        "--strict",
        "--json",
        "--filter",
        "op/Ge??",
        "--dump",
        tmp_path,
    ]
    with subprocess.Popen(
        [ROOT / "build/anygpu", *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as run:
        # The source is written just before the driver starts to compile it.
        while not any(path.stat().st_size for path in tmp_path.glob("op/Gelu/*.cl")):
            assert run.poll() is None
            time.sleep(0.002)
        os.kill(int(Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text()), signal.SIGKILL)
        cases = json.loads(run.communicate()[0])["cases"]
    assert run.returncode == 1
    assert [(case["status"], case["detail"]) for case in cases] == [("fail", "crashed: Killed"), ("pass", "")]
    assert "erf_f32(v" in (tmp_path / "op/Gelu/000_map.cl").read_text()
    assert np.load(tmp_path / "op/Gelu/input_0_0.npy").shape == (3, 5, 7)


def test_check_names_the_node_that_magnifies_rounding(tmp_path):
    net = Net()
    product = net.op("MatMul", net.op("Relu", floats(8, 300)), Const(floats(300, 8)), name="product")
    outputs = {
        "calm": net.op("Tanh", product),
        "wild": net.op("Neg", net.op("Sin", net.op("Mul", product, Const(np.float32(3e4))), name="sine")),
    }
    for name, output in outputs.items():
        onnx.save(net.model(output), tmp_path / f"{name}.onnx")

    calm = command("check", tmp_path / "calm.onnx", "--device", "vulkan")
    assert (calm.returncode, calm.stdout.splitlines()[-1]) == (0, "vulkan:0 and the host agree within 0.0001")
    wild = command("check", tmp_path / "wild.onnx", "--device", "vulkan", "--json")
    node = json.loads(wild.stdout)["first_node"]
    assert (wild.returncode, node["name"], node["op"]) == (1, "sine", "Sin")
    assert node["error"] > 1e-4
    assert "first differ at node 'sine' (Sin)" in wild.stderr


def test_ops_reports_no_fallback(device):
    rows = json.loads(command("ops", "--device", device, "--json").stdout)
    status = {row["kind"]: row["status"] for row in rows if row["family"] == "onnx"}
    assert set(status.values()) == {"native", "structural"}
    assert [status[kind] for kind in ("Conv", "NonZero", "Range", "Reshape", "Loop")] == ["native"] * 3 + [
        "structural"
    ] * 2


def test_the_manual_holds_the_generated_table():
    table = succeeded(ROOT / "scripts/op_table.py", program=sys.executable).stdout
    assert table and table in (ROOT / "docs/ops.md").read_text()


def test_check_takes_an_output_that_is_an_empty_optional(tmp_path):
    element = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [2])
    net = Net()
    model = net.model(net.op("Optional", type=element), net.op("Neg", floats(2)))
    model.graph.output[0].type.CopyFrom(onnx.helper.make_optional_type_proto(element))
    onnx.save(model, tmp_path / "model.onnx")
    result = command("check", tmp_path / "model.onnx", "--device", "opencl")
    assert result.returncode == 0, result.stderr
