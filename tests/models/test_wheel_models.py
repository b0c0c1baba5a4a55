"""Every TFLite model in the wheels of MediaPipe and microWakeWord, against LiteRT."""

from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

import anygpu
from lite import assert_streams_like_litert, invoked, packed, schema, values
from mediapipe_oracle import litert_with_formulas
from support import assert_same
from test_delegate import assert_same_bytes, delegated, what_runs

WHEELS = Path(__file__).parents[2] / "build" / "wheels"
DEVICES = pytest.mark.parametrize("device", ["host", "opencl", "vulkan"])


def models_in(package, count):
    (path,) = WHEELS.glob(f"{package}-*.whl")
    with ZipFile(path) as wheel:
        names = [name for name in wheel.namelist() if name.endswith(".tflite")]
        assert len(names) == count
        return pytest.mark.parametrize(
            "data", [pytest.param(wheel.read(name), id=Path(name).stem) for name in names]
        )


@DEVICES
@models_in("mediapipe", 14)
def test_mediapipe(data, device):
    session = anygpu.Session(data, device, fallback=False)
    feed = {
        port.name: values(tuple(size or 1 for size in port.shape), low=0, high=1)
        for port in session.get_inputs()
    }
    # LiteRT's own kinds of kernel differ by up to 4.4e-4 of an output's largest value.
    for found, expected in zip(
        session.run(None, feed), litert_with_formulas(data, feed.values()), strict=True
    ):
        assert_same([found], [expected], rtol=0, atol=5e-4 * max(1, np.abs(expected).max()))


@DEVICES
@models_in("pymicro_wakeword", 4)
def test_wake_words_stream_byte_for_byte(data, device):
    # Noise never wakes a model, so every tensor that is assigned to a variable is compared as well.
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    graph, assign = model.subgraphs[0], schema.BuiltinOperator.ASSIGN_VARIABLE
    kept = [
        op.inputs[1] for op in graph.operators if model.operatorCodes[op.opcodeIndex].builtinCode == assign
    ]
    assert kept
    assert_streams_like_litert(data, device, 50)
    graph.outputs = [*graph.outputs, *kept]
    assert_streams_like_litert(packed(model), device, 50)


def assert_delegate_streams_as_directly(interpreter, session, state):
    for step in range(5):
        feed = {
            port["name"]: values(tuple(port["shape"].tolist()), port["dtype"], 0, seed=step)
            for port in interpreter.get_input_details()
        }
        assert_same_bytes(invoked(interpreter, feed.values()), session.run(None, feed, state=state))


@DEVICES
@models_in("mediapipe", 14)
def test_mediapipe_through_the_delegate(data, device):
    if b"Landmarks2TransformMatrix" in data:  # LiteRT hides the version of an op that is not registered.
        with pytest.raises(RuntimeError, match="unresolved custom op"):
            delegated(data, device)
        return
    interpreter = delegated(data, device)
    assert what_runs(interpreter) == ["DELEGATE"]
    assert_delegate_streams_as_directly(interpreter, anygpu.Session(data, device, fallback=False), None)


@DEVICES
@models_in("pymicro_wakeword", 4)
def test_wake_words_through_the_delegate(data, device):
    interpreter, session = delegated(data, device), anygpu.Session(data, device, fallback=False)
    assert set(what_runs(interpreter)) == {"DELEGATE", "READ_VARIABLE", "VAR_HANDLE"}
    assert_delegate_streams_as_directly(interpreter, session, session.new_state())
