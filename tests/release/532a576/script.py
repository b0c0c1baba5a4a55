"""A script written against the Python API and the flags of release 532a576. It must keep passing unchanged.

Usage: script.py COMMAND MODEL.onnx, in an empty folder.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import anygpu
import anygpu.backend

COMMAND, MODEL = sys.argv[1:]
FEED = {"image": np.ones((1, 3, 16, 16), np.float32)}
SCORES = [[27 * 0.25 * 9 * 0.5 * 16 * 2] * 48]
OPTIONS = {
    "device": "host",
    "fallback": False,
    "precision": "f32",
    "cache_dir": "cache",
    "threads": 1,
    "low_priority": True,
    "self_test": False,
    "max_loop_iterations": 10,
    "single_rounding": True,
}
MODEL_FLAGS = (
    "--device host --no-fallback --precision f32 --low-priority --no-self-test --single-rounding "
    "--max-loop-iterations 10 --input image=white.png --shape image=1x3x16x16 "
    "--scale 1 --mean 253 --std 2,2,2"
)


def sessions():
    host = anygpu.devices()[-1]
    assert host == anygpu.DeviceInfo(id="host", name=host.name, driver=host.driver, is_gpu=False)
    session = anygpu.Session(path_or_bytes=MODEL, **OPTIONS)
    assert session.device == host
    [image], [scores] = session.get_inputs(), session.get_outputs()
    assert image == anygpu.Port("image", ["batch", 3, 16, 16], "tensor(float)", quantization=None)
    assert (scores.name, scores.shape, scores.type) == ("scores", ["batch", 48], "tensor(float)")
    assert anygpu.Quantization(scales=(1.0,), zero_points=(0,), axis=0).scales == (1.0,)

    assert session.run(output_names=["scores"], input_feed=FEED, should_stop=None)[0].tolist() == SCORES
    assert session.run_async(None, FEED, should_stop=None).result()[0].tolist() == SCORES
    [result] = session.run_on_device(None, {"image": session.upload(array=FEED["image"])}, should_stop=None)
    assert isinstance(result, anygpu.Tensor)
    assert (result.device, tuple(result.shape), result.dtype) == ("host", (1, 48), np.float32)
    assert result.numpy().tolist() == SCORES
    head = session.placement(input_feed=FEED)[-1]
    assert head == anygpu.Placement(node="head", op="MatMul", device="host", reason=head.reason)

    with pytest.raises(anygpu.InputError):
        session.run(None, {})
    with pytest.raises(anygpu.ModelError):
        anygpu.Session("no such file")
    with pytest.raises(anygpu.DeviceError):
        anygpu.Session(MODEL, "opencl:99", False)
    with pytest.warns(anygpu.FallbackWarning):
        anygpu.Session(Path(MODEL).read_bytes(), "opencl:99", True, "f16")
    assert all(issubclass(kind, anygpu.Error) for kind in (anygpu.UnsupportedError, anygpu.CancelledError))


def profiles():
    profile = anygpu.profile(path_or_bytes=MODEL, input_feed=FEED, runs=2, remeasure=False, **OPTIONS)
    profile.save(path="python.json")
    profile.save_trace(path="python.trace")
    profile.save_html(path="python.html")
    assert anygpu.Profile.load(path="python.json").data == profile.data
    change = profile.compare(after=profile)[0]
    assert change == anygpu.NodeChange(change.node, change.op, change.after_ms, change.before_ms, note="")


def onnx_backend():
    model = onnx.load(MODEL)
    assert anygpu.backend.supports_device("CPU") and anygpu.backend.is_compatible(model)
    assert anygpu.backend.prepare(model, "CPU", threads=1).run(FEED)["scores"].tolist() == SCORES
    assert anygpu.backend.run_model(model, [FEED["image"]], "host")[0].tolist() == SCORES
    negate = onnx.helper.make_node("Neg", ["x"], ["y"])
    assert anygpu.backend.run_node(negate, [np.int32([4])], "host")[0].tolist() == [-4]


def output_of(line):
    arguments = [MODEL if word == "MODEL" else word for word in line.split()]
    return subprocess.run([COMMAND, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout


def report_of(line):
    return json.loads(output_of(line + " --json"))


def commands():
    Image.new("RGB", (16, 16), "white").save("white.png")
    Path("labels.txt").write_text("".join(f"class {i}\n" for i in range(48)))
    Path("none.txt").write_text("# No failure is expected.\n")

    assert output_of("--version").strip() == anygpu.__version__
    assert report_of("devices")[-1]["id"] == "host"
    assert {"family": "onnx", "kind": "Conv", "status": "native", "reason": None}.items() <= next(
        row for row in report_of("ops --device host") if row["kind"] == "Conv"
    ).items()
    assert len(report_of(f"run MODEL {MODEL_FLAGS} --output-dir out --labels labels.txt")["top"]) == 5
    assert np.load("out/scores.npy").tolist() == SCORES
    assert report_of(f"bench MODEL {MODEL_FLAGS.replace('--std', '--deviation')} --runs 2")["runs"] == 2
    assert report_of(f"inspect MODEL {MODEL_FLAGS}")["nodes"][-1]["device"] == "host"
    assert report_of(f"check MODEL {MODEL_FLAGS.replace('host', 'vulkan')} --tolerance 1e-5")["agree"]
    assert not report_of(f"tune MODEL {MODEL_FLAGS} --budget 0")["complete"]
    files = "--save saved.json --trace trace.json --html page.html"
    assert "head" in output_of(f"profile MODEL {MODEL_FLAGS} --runs 2 --top 0 --remeasure {files}")
    assert all(Path(name).stat().st_size > 0 for name in files.split()[1::2])
    assert "head" in output_of("compare saved.json python.json --top 0")

    assert output_of("conform --device host --list --filter op/Add").split() == ["op/Add"]
    report = report_of(
        "conform --device host --no-fallback --filter op/Add --filter op/Sub --shard 1/2 --seed 3 "
        "--timeout 60 --expected-failures none.txt --junit junit.xml --dump dump --strict"
    )
    assert [(case["name"], case["status"]) for case in report["cases"]] == [("op/Add", "pass")]


sessions()
profiles()
onnx_backend()
commands()
