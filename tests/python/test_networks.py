"""Whole networks, on each device with fallback off."""

import json
import sys

import pytest

import anygpu
from networks import NETWORKS, images, relative_error, tokens
from support import ROOT, command, onnx_runtime


@pytest.mark.parametrize("name", NETWORKS)
def test_matches_onnx_runtime(name, device, network_path):
    path = network_path(name)
    feeds = [NETWORKS[name].inputs()]
    if name == "minilm":
        padded = tokens(3, 17)
        padded["attention_mask"][1, 5:] = 0
        feeds += [padded, tokens(1, 1), feeds[0]]
    elif name == "resnet18":
        feeds += [images(3), feeds[0]]
    ours, theirs = anygpu.Session(path, device, fallback=False), onnx_runtime(path)
    for feed in feeds:
        assert relative_error(ours.run(None, feed)[0], theirs.run(None, feed)[0]) < 1e-4


def test_the_random_mobilenet_depends_on_its_input(network_path):
    first, second = onnx_runtime(network_path("mobilenet_v2")).run(None, images(2))[0]
    assert relative_error(first, second) > 1e-2


def test_resnet18_names_the_macaw(device, network_path, test_data):
    result = command(
        *("run", network_path("resnet18"), "--device", device, "--no-fallback", "--json"),
        *("--input", test_data / "images/parrot.jpg", "--labels", test_data / "images/imagenet_labels.txt"),
        *("--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"),
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout)["top"][0]["label"] == "macaw"


def test_spelled_out_norms_and_batch_norms_are_folded(network_path):
    for name, op in [("minilm", "ReduceMean"), ("resnet18", "BatchNormalization")]:
        placements = anygpu.Session(network_path(name), "host").placement(NETWORKS[name].inputs())
        assert {(entry.device, entry.reason[:11]) for entry in placements if entry.op == op} == {
            ("host", "folded into")
        }


@pytest.mark.parametrize("online", [True, False])
def test_the_demo_ranks_sentences_on_every_device(online, network_path, tmp_path):
    if online:
        network_path("minilm")
    offline = {} if online else {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    result = command(
        ROOT / "examples/rank_sentences.py",
        program=sys.executable,
        PYTHONPATH=str(ROOT / "build/python"),
        **offline,
    )
    assert result.returncode == 0, result.stderr
    header, *rankings = result.stdout.split("\n\n")
    assert ("cannot be reached" in header) != online
    assert len(rankings) == len(anygpu.devices()) >= 3
    for ranking in rankings:
        best = [line.split()[1] for line in ranking.splitlines()[1:3]]
        # Only the real model knows that a sentence with none of the query's words is about the same thing.
        assert set(best) == {"Running", "Quantised"} if online else best[0] == "Running"
