"""One plan serves many lengths of a cache. Whatever else a model does with that length must stay right."""

import numpy as np
import pytest
from onnx import TensorProto

from support import Const, Net, assert_same, floats, ints, onnx_runtime, open_session

WIDTH = 8


def number(value):
    return Const(np.int64(value))


def length_of(net, tensor):
    return net.op("Gather", net.op("Shape", tensor), number(1))


def as_floats(net, tensor):
    return net.op("Cast", tensor, to=TensorProto.FLOAT)


def positions(net, cache):
    return net.op("Range", number(0), length_of(net, cache), number(1))


def ages(net, cache):
    return net.op("Sub", length_of(net, cache), positions(net, cache))


def summed(net, tensor, kind="ReduceSum"):
    return net.op(kind, tensor, Const(ints(1)))


def part(net, tensor, *start_end_step):
    start, end, step = (Const(ints(each)) for each in start_end_step)
    return net.op("Slice", tensor, start, end, Const(ints(1)), step)


def attended(net, x, cache, scoring=lambda scores: scores, weighing=lambda weights: weights):
    scores = scoring(net.op("MatMul", x, net.op("Transpose", cache, perm=[0, 2, 1])))
    return net.op("MatMul", weighing(net.op("Softmax", scores)), cache)


def windowed(net, cache, scores):
    return net.op("Where", net.op("Less", ages(net, cache), number(4)), scores, Const(np.float32(-np.inf)))


def scaled_by(net, x, integer):
    return net.op("Mul", x, as_floats(net, integer))


USES = {
    "mean": lambda net, x, cache: summed(net, cache, "ReduceMean"),
    "largest": lambda net, x, cache: summed(net, net.op("Neg", net.op("Abs", cache)), "ReduceMax"),
    "sum_of_exponentials": lambda net, x, cache: summed(net, net.op("Exp", cache)),
    "last_two": lambda net, x, cache: part(net, cache, -2, 2**31 - 1, 1),
    "first_five": lambda net, x, cache: summed(net, part(net, cache, 0, 5, 1)),
    "every_other": lambda net, x, cache: attended(net, x, part(net, cache, 0, 2**31 - 1, 2)),
    "backwards": lambda net, x, cache: part(net, cache, -1, -1000, -1),
    "last_by_index": lambda net, x, cache: net.op("Gather", cache, number(-1), axis=1),
    "whole": lambda net, x, cache: net.op("Relu", cache),
    "the_past": lambda net, x, cache: "past",
    "flattened_past": lambda net, x, cache: net.op("Flatten", "past"),
    "flattened": lambda net, x, cache: net.op("Flatten", cache),
    "gram": lambda net, x, cache: net.op("MatMul", net.op("Transpose", cache, perm=[0, 2, 1]), cache),
    "length": lambda net, x, cache: scaled_by(net, x, length_of(net, cache)),
    "remainder": lambda net, x, cache: scaled_by(net, x, net.op("Mod", length_of(net, cache), number(2))),
    "clamped": lambda net, x, cache: scaled_by(net, x, net.op("Min", length_of(net, cache), number(6))),
    "square": lambda net, x, cache: scaled_by(net, x, net.op("Mul", *[length_of(net, cache)] * 2)),
    "is_seven": lambda net, x, cache: scaled_by(net, x, net.op("Equal", length_of(net, cache), number(7))),
    "elements": lambda net, x, cache: scaled_by(net, x, net.op("Size", cache)),
    "alibi": lambda net, x, cache: attended(
        net, x, cache, lambda scores: net.op("Sub", scores, as_floats(net, ages(net, cache)))
    ),
    "window": lambda net, x, cache: attended(net, x, cache, lambda scores: windowed(net, cache, scores)),
    "squared_weights": lambda net, x, cache: attended(net, x, cache, weighing=lambda w: net.op("Mul", w, w)),
    "with_a_sink": lambda net, x, cache: attended(
        net, x, net.op("Concat", cache, Const(floats(1, 1, WIDTH)), axis=1)
    ),
}


@pytest.mark.sweep(opencl=10, vulkan=7)
@pytest.mark.parametrize("use", USES)
def test_a_state_gives_what_feeding_the_cache_by_hand_does(use, device):
    net = Net()
    x = net.input(floats(1), "inputs_embeds", [1, "tokens", WIDTH])
    cache = net.op("Concat", net.input(floats(1), "past", [1, "past", WIDTH]), x, axis=1, name="present")
    model = net.model(USES[use](net, x, cache), cache)
    ours, theirs = open_session(model, device), onnx_runtime(model)
    state, past = ours.new_state(), floats(1, 0, WIDTH)
    results = []
    for step, count in enumerate([2, 1, 1, 1, 1, 1, 3, 1]):
        feed = {"inputs_embeds": floats(1, count, WIDTH, seed=step)}
        expected, past = theirs.run(None, feed | {"past": past})
        results.append((ours.run_on_device(None, feed, state=state)[0], expected))
    # A result must not change with the cache.
    state.truncate(0)
    ours.run(None, {"inputs_embeds": floats(1, 2, WIDTH, seed=99)}, state=state)
    for found, expected in results:
        assert_same([found.numpy()], [expected])
