"""anygpu tune, and what sessions make of its results."""

import json
from pathlib import Path

import numpy as np
import pytest

import anygpu
from spies import acting_as
from support import Const, Net, assert_same, command, floats, onnx_runtime, saved, succeeded


@pytest.fixture
def matmul(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYGPU_CACHE_DIR", str(tmp_path / "cache"))
    net = Net()
    model = net.model(net.op("Relu", net.op("MatMul", floats(40, 64), Const(floats(64, 48)))))
    return saved(model, tmp_path), net.feed


def tuned(path, device, budget, **environment):
    arguments = ("tune", path, "--device", device, "--no-self-test", "--budget", budget, "--json")
    return json.loads(succeeded(*arguments, **environment).stdout)


def set_winner(report, name):
    path = Path(report["file"])
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"winners": {"matmul float32 40x64 constant 64x48": name}})
    )


@pytest.mark.parametrize("choice", ["host", "vulkan"])
def test_every_candidate_is_tried_and_the_winner_is_stored(choice, matmul):
    report = tuned(matmul[0], choice, 1000)
    [result] = report["results"]
    assert (report["complete"], report["rejected"]) == (True, [])
    assert result["tried"] > (8 if choice == "vulkan" else 0)
    stored = json.loads(Path(report["file"]).read_text())
    assert stored["winners"].get(result["work"], "default") == result["winner"]


def test_a_spent_budget_tries_nothing_and_loses_nothing(matmul):
    report = tuned(matmul[0], "vulkan", 0)
    assert (report["complete"], report["results"]) == (False, [])
    set_winner(report, "tile_4x1")
    assert "tile_4x1" in Path(tuned(matmul[0], "vulkan", 0)["file"]).read_text()


def test_a_wrong_result_cannot_win(matmul):
    report = tuned(matmul[0], "opencl", 1000, **acting_as("idle"))
    assert {"default", "clblast"} <= {entry["candidate"] for entry in report["rejected"]}
    assert json.loads(Path(report["file"]).read_text())["winners"] == {}


@pytest.mark.parametrize(
    ("choice", "winner", "kernels"),
    [("vulkan", "blocks_128", {"blocks"}), ("opencl", "clblast", {"matmul", "map"})],
)
def test_a_session_uses_the_winner(choice, winner, kernels, matmul):
    path, feed = matmul
    set_winner(tuned(path, choice, 0), winner)
    session = anygpu.Session(path, choice, fallback=False)
    assert_same(session.run(None, feed), onnx_runtime(path).run(None, feed))
    assert {
        launch["kernel"] for launch in anygpu.profile(path, feed, choice, runs=1).data["launches"]
    } == kernels


@pytest.mark.parametrize(("text", "reason"), [("{", "damaged"), ('{"format": 2}', "format 1, found 2")])
def test_a_file_that_cannot_be_read_is_reported_and_left_alone(text, reason, matmul):
    path, feed = matmul
    file = Path(tuned(path, "host", 0)["file"])
    file.write_text(text)
    with pytest.warns(anygpu.FallbackWarning, match=f"running untuned.*{reason}"):
        assert np.all(anygpu.Session(path, "host").run(None, feed)[0] >= 0)
    result = command("tune", path, "--device", "host")
    assert (result.returncode, reason in result.stderr, file.read_text()) == (1, True, text)
