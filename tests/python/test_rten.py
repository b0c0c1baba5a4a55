"""The .rten reader, against ONNX Runtime on the files that they were converted from."""

import contextlib
import random

import flatbuffers
import numpy as np
import pytest

import anygpu
from support import assert_same, floats, onnx_runtime

SILERO = "silero_vad_16k_op15"


@pytest.mark.parametrize("name", ["onnx/mnist.onnx", "rten/mnist_v1.rten", "rten/mnist_v2.rten"])
def test_mnist(name, device, test_data):
    theirs = onnx_runtime(test_data / "onnx/mnist.onnx")
    feed = {theirs.get_inputs()[0].name: floats(1, 1, 28, 28)}
    assert_same(
        anygpu.Session(test_data / name, device, fallback=False).run(None, feed), theirs.run(None, feed)
    )


@pytest.mark.parametrize("name", [f"onnx/{SILERO}.onnx", f"rten/{SILERO}.rten"])
def test_silero_vad_carries_its_state(name, device, test_data):
    sessions = (
        anygpu.Session(test_data / name, device, fallback=False),
        onnx_runtime(test_data / f"onnx/{SILERO}.onnx"),
    )
    rates = np.array(16000, np.int32 if name.endswith("rten") else np.int64), np.array(16000)
    states = [np.zeros((2, 2, 128), np.float32)] * 2
    for chunk in range(4):
        sound = (
            np.sin(np.arange(576, dtype=np.float32) * np.float32([[0.05], [0.11]])) / 2
            + floats(2, 576, seed=chunk) / 50
        )
        results = [
            each.run(None, {"input": sound, "state": state, "sr": rate})
            for each, state, rate in zip(sessions, states, rates, strict=True)
        ]
        assert_same(*results, atol=5e-5)
        states = [result[1] for result in results]


@pytest.mark.parametrize("version", [1, 2])
def test_a_damaged_file_is_an_error_and_no_crash(version, test_data):
    whole = (test_data / f"rten/mnist_v{version}.rten").read_bytes()
    for size in range(0, len(whole) - 64, 397):
        with pytest.raises(anygpu.ModelError):
            anygpu.Session(whole[:size], "host")
    chance = random.Random(1)
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[chance.randrange(3000) * chance.choice([1, -1])] = chance.randrange(256)
        with contextlib.suppress(anygpu.Error):
            anygpu.Session(bytes(damaged), "host")


# Codes from RTen's schema.
OPERATOR_NODE, VALUE_NODE = 1, 3
NEG, MULTINOMIAL, DFT, SHRINK = 74, 135, 137, 150
MULTINOMIAL_ATTRS, DFT_ATTRS, SHRINK_ATTRS = 55, 57, 64


def chain(*operators):
    """A model in which each operator, given as its code and its attributes' tag, reads the one before."""
    builder = flatbuffers.Builder()

    def table(*fields):
        """Each field, in the order of the slots, is the builder's name for its type and a value."""
        builder.StartObject(len(fields))
        for slot, (kind, value) in enumerate(fields):
            getattr(builder, f"Prepend{kind}Slot")(slot, value, 0)
        return "UOffsetTRelative", builder.EndObject()

    def ids(*values):
        return "UOffsetTRelative", builder.CreateNumpyVector(np.int32(values))

    def node(name, kind, data):
        return table(("UOffsetTRelative", builder.CreateString(name)), ("Uint8", kind), data)[1]

    nodes = [node(f"x{i}", VALUE_NODE, table()) for i in range(len(operators) + 1)]
    for i, (code, tag) in enumerate(operators):
        fields = table(("Uint8", code), ("Uint8", tag), table(), ids(i), ids(i + 1))
        nodes.append(node(f"op{i}", OPERATOR_NODE, fields))
    builder.StartVector(4, len(nodes), 4)
    for offset in reversed(nodes):
        builder.PrependUOffsetTRelative(offset)
    graph = table(("UOffsetTRelative", builder.EndVector()), ids(0), ids(len(operators)))
    builder.Finish(table(("Int32", 1), graph)[1])
    return bytes(builder.Output())


@pytest.mark.parametrize(
    ("operator", "name"),
    [((DFT, DFT_ATTRS), "DFT"), ((SHRINK, SHRINK_ATTRS), "Shrink"), ((250, 250), "newer RTen operator 250")],
)
def test_an_unknown_operator_is_refused_by_name(operator, name):
    with pytest.raises(anygpu.UnsupportedError, match=name):
        anygpu.Session(chain((NEG, 0), operator), "host")


def test_one_message_lists_every_unknown_operator():
    with pytest.raises(anygpu.UnsupportedError) as refusal:
        anygpu.Session(chain((MULTINOMIAL, MULTINOMIAL_ATTRS), (NEG, 0), (DFT, DFT_ATTRS)), "host")
    assert all(name in str(refusal.value) for name in ("Multinomial", "DFT"))
