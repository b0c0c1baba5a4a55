"""Signatures, input shapes, variables and the state of recurrent ops."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from numpy import float32, int32

import anygpu
from lite import (
    Graph,
    T,
    assert_streams_like_litert,
    const,
    invoked,
    litert,
    litert_interpreter,
    new_graph,
    one_builtin,
    packed,
    plain,
    values,
)
from lite_rarer_cases import CASES
from support import assert_same, command

RECURRENT = [
    name for name, graph in CASES.items() if any(tensor.isVariable for tensor in graph.table.tensors)
]
ROW, Y = T(values((1, 4))), plain(float32)


@pytest.mark.sweep(opencl=9, vulkan=7)
@pytest.mark.parametrize("name", RECURRENT)
def test_a_state_carries_a_recurrent_op_from_run_to_run(name, device):
    assert_streams_like_litert(packed(CASES[name].model), device, 3)


def handle_in(graph):
    (handle,) = graph.op("VAR_HANDLE", [], plain(int32), "VarHandle", sharedName="total", container="")
    graph.table.tensors[handle].type = 13  # RESOURCE
    return handle


def accumulate(graph):
    handle = handle_in(graph)
    (before,) = graph.op("READ_VARIABLE", [handle], Y)
    graph.table.tensors[before].shape = [1, 4]
    total = graph.op("ADD", [before, ROW], Y, "Add")
    graph.op("ASSIGN_VARIABLE", [handle, *total], [])
    graph.table.outputs = total


def running_total(start, in_branch=False):
    """Adds its input to a variable, which `start` gives its first value."""
    graph = new_graph()
    once = Graph(graph.model)
    once.op("ASSIGN_VARIABLE", [handle_in(once), start(once)], [])
    graph.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)
    if in_branch:
        accumulate(Graph(graph.model))
        Graph(graph.model).op("NEG", [ROW], Y)
        graph.op("IF", [T(np.array([True])), ROW], Y, "If", thenSubgraphIndex=2, elseSubgraphIndex=3)
    else:
        accumulate(graph)
    return packed(graph.model)


STARTS = {"constant": lambda _: const(ROW), "computed": lambda graph: graph.op("SIN", [const(ROW)], Y)[0]}


@pytest.mark.parametrize("in_branch", [False, True])
@pytest.mark.parametrize("start", STARTS)
def test_a_state_carries_resource_variables(start, in_branch, device):
    assert_streams_like_litert(running_total(STARTS[start], in_branch), device, 8)


def test_states_are_apart_and_a_run_without_one_starts_afresh():
    session = anygpu.Session(running_total(STARTS["constant"]), "host")
    feed = {session.get_inputs()[0].name: ROW.array}
    first, second = session.new_state(), session.new_state()
    for state, times in [(first, 2), (first, 3), (second, 2), (first, 4)]:
        assert_same(session.run(None, feed, state=state), [times * ROW.array])
    with pytest.warns(UserWarning, match="variables, which start afresh"):
        assert_same(session.run(None, feed), [2 * ROW.array])
    assert_same(session.run(None, feed), [2 * ROW.array])


@pytest.mark.parametrize("verb", ["check", "bench", "profile", "inspect"])
def test_the_command_takes_a_model_with_variables(verb, tmp_path):
    (tmp_path / "total.tflite").write_bytes(running_total(STARTS["constant"]))
    done = command(verb, tmp_path / "total.tflite", "--device", "vulkan")
    assert done.returncode == 0, done.stderr


def test_each_signature_matches_litert(device, test_data):
    path = test_data / "tflite-features/two_signatures.tflite"
    interpreter = Interpreter(str(path))
    assert len(interpreter.get_signature_list()) == 2
    for name in interpreter.get_signature_list():
        runner = interpreter.get_signature_runner(name)
        feed = {key: values(tuple(port["shape"])) for key, port in runner.get_input_details().items()}
        session, expected = anygpu.Session(path, device, fallback=False, signature=name), runner(**feed)
        assert_same(session.run(list(expected), feed), list(expected.values()))
        assert command("bench", path, "--signature", name, "--device", "host").returncode == 0
    with pytest.raises(anygpu.InputError, match=f"no signature named 'nope'; it has .*'{name}'"):
        anygpu.Session(path, device, signature="nope")


@pytest.mark.parametrize("name", ["dynamic_update_slice", "simple_composite", "traffic_detector"])
def test_converted_files_match_litert(name, device, test_data):
    data = (test_data / f"tflite-features/{name}.tflite").read_bytes()
    interpreter = litert_interpreter(data)
    feed = {
        port["name"]: values(tuple(port["shape"]), port["dtype"]) for port in interpreter.get_input_details()
    }
    assert_same(
        anygpu.Session(data, device, fallback=False).run(None, feed), invoked(interpreter, feed.values())
    )


def test_input_shapes_replace_those_of_the_file(tmp_path):
    def pooling(shape):
        window = {"filterWidth": 2, "filterHeight": 2, "strideW": 2, "strideH": 2}
        return one_builtin("MAX_POOL_2D", [T(values(shape))], Y, "Pool2D", **window)

    small, large = pooling((1, 4, 4, 3)), pooling((2, 6, 10, 3))
    data = packed(small.model)
    with pytest.raises(anygpu.InputError, match="t0"):
        anygpu.Session(data, "host").run(None, large.feed)
    session = anygpu.Session(data, "host", input_shapes={"t0": (2, 6, 10, 3)})
    assert_same(session.run(None, large.feed), litert(packed(large.model), large.feed.values()))
    with pytest.raises(anygpu.InputError, match="given for 'x', but the model's inputs are 't0'"):
        anygpu.Session(data, "host", input_shapes={"x": [1]})
    (tmp_path / "pool.tflite").write_bytes(data)
    assert (
        "[2, 6, 10, 3]" in command("inspect", tmp_path / "pool.tflite", "--input-shape", "t0=2x6x10x3").stdout
    )


def draws(name, operands, output, device):
    session = anygpu.Session(
        packed(one_builtin(name, operands, output, "Random", seed=3).model), device, False
    )
    return session.run(None, {})[0]


def test_random_builtins_have_their_distributions(device):
    uniform = draws("RANDOM_UNIFORM", [const([200, 100])], Y, device)
    normal = draws("RANDOM_STANDARD_NORMAL", [const([200, 100])], Y, device)
    assert uniform.shape == normal.shape == (200, 100)
    np.testing.assert_allclose([uniform.min(), uniform.mean(), uniform.max()], [0, 0.5, 1], atol=0.01)
    np.testing.assert_allclose([normal.mean(), normal.std()], [0, 1], atol=0.03)
    chances = np.float32([[0.1, 0.6, 0.3]])
    picks = draws("MULTINOMIAL", [const(np.log(chances), float32), const(20000)], plain(np.int64), device)
    np.testing.assert_allclose(np.bincount(picks[0]) / 20000, chances[0], atol=0.015)
