"""Seeded random graphs of awkward shapes, broadcasts, views and shared outputs, against ONNX Runtime."""

import itertools
import math
import os
import random

import numpy as np
import pytest

from spies import acting_as, apart
from support import ALL_CASES, Const, Net, assert_same, floats, ints, onnx_runtime, open_session

SIZES = (1, 2, 3, 4, 5, 8, 17)
# PoCL spends most of a second on each new kernel. ANYGPU_RANDOM_GRAPHS multiplies these for a longer hunt.
GRAPHS = {"host": 400, "vulkan": 30 if ALL_CASES else 5, "opencl": 10 if ALL_CASES else 2}


class RandomGraph:
    """Each step takes a name and its shape, and returns new ones, or None if it does not apply."""

    def __init__(self, seed):
        self.random, self.net = random.Random(seed), Net()
        shape = self.sizes(self.random.choice([1, 2, 3, 4, 4, 4]))
        self.values = [(self.fresh(shape, constant=False), shape)]
        steps = [
            self.unary,
            self.binary,
            self.binary,
            self.transpose,
            self.reshape,
            self.slice,
            self.concat,
            self.reduce,
        ]
        steps += [self.softmax, self.matmul, self.conv, self.pool, self.gather, self.pad, self.where]
        steps += [self.conv_transpose]
        while len(self.values) < 11:
            result = self.random.choice(steps)(*self.random.choice(self.values[-3:]))
            if result and math.prod(result[1]) < 20000:
                self.values.append(result)
        outputs = {self.values[-1][0], *(name for name, _ in self.random.sample(self.values[1:], 2))}
        self.model = self.net.model(*sorted(outputs))

    def sizes(self, rank):
        return [self.random.choice(SIZES) for _ in range(rank)]

    def axis(self, shape):
        return self.random.randrange(len(shape))

    def fresh(self, shape, constant=None, scale=1.0):
        array = floats(*shape, low=-scale, high=scale, seed=self.random.randrange(1000))
        return self.net.operand(
            Const(array) if (self.random.random() < 0.5 if constant is None else constant) else array
        )

    def partner(self, shape):
        """An earlier value of this shape, or a new one that broadcasts to it."""
        if self.random.random() < 0.5:
            return self.random.choice([name for name, other in self.values if other == shape])
        return self.fresh(
            [self.random.choice([size, size, 1]) for size in shape[self.random.randrange(len(shape) + 1) :]]
        )

    def unary(self, x, shape):
        return self.net.op(
            self.random.choice(["Relu", "Tanh", "Neg", "Sigmoid", "Abs", "HardSwish"]), x
        ), shape

    def binary(self, x, shape):
        operands = self.random.sample([x, self.partner(shape)], 2)
        return self.net.op(self.random.choice(["Add", "Sub", "Mul", "Max"]), *operands), shape

    def where(self, x, shape):
        return self.net.op("Where", floats(shape[-1]) > 0, x, self.partner(shape)), shape

    def transpose(self, x, shape):
        order = self.random.sample(range(len(shape)), len(shape))
        return self.net.op("Transpose", x, perm=order), [shape[axis] for axis in order]

    def reshape(self, x, shape):
        left, target = math.prod(shape), []
        for _ in range(self.random.randrange(4)):
            target.append(self.random.choice([size for size in range(1, 18) if left % size == 0]))
            left //= target[-1]
        return self.net.op("Reshape", x, Const(ints(*target, -1))), [*target, left]

    def resized(self, shape, axis, size):
        return [*shape[:axis], size, *shape[axis + 1 :]]

    def slice(self, x, shape):
        axis, step = self.axis(shape), self.random.choice([1, 1, 2, -1, -3])
        start, end = self.random.randrange(shape[axis]), 99999 * step
        sliced = self.net.op("Slice", x, *(Const(ints(value)) for value in (start, end, axis, step)))
        return sliced, self.resized(shape, axis, len(range(shape[axis])[start:end:step]))

    def concat(self, x, shape):
        axis, size = self.axis(shape), self.random.choice(SIZES)
        twin = self.random.choice([name for name, other in self.values if other == shape])
        parts = self.random.sample([x, twin, self.fresh(self.resized(shape, axis, size))], 3)
        return self.net.op("Concat", *parts, axis=axis), self.resized(shape, axis, 2 * shape[axis] + size)

    def pad(self, x, shape):
        pads = [self.random.choice([0, 0, 1, 2]) for _ in shape * 2]
        padded = self.net.op("Pad", x, Const(ints(*pads)), mode=self.random.choice(["constant", "edge"]))
        return padded, [size + pads[axis] + pads[axis + len(shape)] for axis, size in enumerate(shape)]

    def gather(self, x, shape):
        axis, count = self.axis(shape), self.random.choice(SIZES)
        indices = ints(*(self.random.randrange(-shape[axis], shape[axis]) for _ in range(count)))
        picked = self.net.op("Gather", x, self.random.choice([indices, Const(indices)]), axis=axis)
        return picked, self.resized(shape, axis, count)

    def reduce(self, x, shape):
        axes = {self.axis(shape), self.axis(shape)}
        reduced = self.net.op(self.random.choice(["ReduceMean", "ReduceMax"]), x, Const(ints(*axes)))
        return reduced, [1 if axis in axes else size for axis, size in enumerate(shape)]

    def softmax(self, x, shape):
        return self.net.op("Softmax", x, axis=self.axis(shape)), shape

    def matmul(self, x, shape):
        columns, batch = self.random.choice(SIZES), self.random.choice([[], shape[:-2]])
        other = self.fresh([*batch, shape[-1], columns], scale=shape[-1] ** -0.5)
        return self.net.op("MatMul", x, other), [*shape[:-1], columns]

    def window(self, shape):
        size, stride = self.random.choice([1, 3]), self.random.choice([1, 1, 2])
        axes = len(shape) - 2
        attributes = {
            "kernel_shape": [size] * axes,
            "strides": [stride] * axes,
            "pads": [size // 2] * 2 * axes,
        }
        return attributes, [-(-length // stride) for length in shape[2:]]

    def conv(self, x, shape):
        if len(shape) < 3:
            return None
        attributes, spatial = self.window(shape)
        groups = self.random.choice([1, 1, shape[1]])
        outputs = groups * self.random.choice(SIZES if groups == 1 else [1, 1, 2])
        weights = self.fresh(
            [outputs, shape[1] // groups, *attributes["kernel_shape"]], scale=shape[1] ** -0.5
        )
        return self.net.op("Conv", x, weights, self.fresh([outputs]), group=groups, **attributes), [
            shape[0],
            outputs,
            *spatial,
        ]

    def conv_transpose(self, x, shape):
        if len(shape) < 3:
            return None
        attributes, _ = self.window(shape)
        outputs, stride = self.random.choice(SIZES), attributes["strides"][0]
        weights = self.fresh([shape[1], outputs, *attributes["kernel_shape"]], scale=shape[1] ** -0.5)
        spatial = [(length - 1) * stride + 1 for length in shape[2:]]
        return self.net.op("ConvTranspose", x, weights, **attributes), [shape[0], outputs, *spatial]

    def pool(self, x, shape):
        if len(shape) < 3:
            return None
        attributes, spatial = self.window(shape)
        return self.net.op(self.random.choice(["MaxPool", "AveragePool"]), x, **attributes), [
            *shape[:2],
            *spatial,
        ]


def run_graphs(device, precision, first_seed):
    for seed in range(
        first_seed, first_seed + GRAPHS[device] * int(os.environ.get("ANYGPU_RANDOM_GRAPHS", "1"))
    ):
        graph = RandomGraph(seed)
        try:
            expected = onnx_runtime(graph.model).run(None, graph.net.feed)
            # float16 has 11 bits, and several of its roundings may add up.
            largest = max(np.abs(array).max() for array in expected)
            tolerance = {"atol": 4e-3 * max(largest, 1)} if precision == "f16" else {}
            found = open_session(graph.model, device, precision=precision).run(None, graph.net.feed)
            assert_same(found, expected, **tolerance)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise


@pytest.mark.parametrize("passes", ["on", "off"])
def test_random_graphs_match_onnx_runtime_on_the_host(passes, monkeypatch):
    monkeypatch.setenv("ANYGPU_PASSES", passes)
    run_graphs("host", "f32", 0)


SETTINGS = [("f32", "", "off"), *itertools.product(["f32", "f16"], ["", "mali-g52", "adreno-660"], ["on"])]


@pytest.mark.sweep
@pytest.mark.parametrize("device", ["opencl", "vulkan"])
@pytest.mark.parametrize(("precision", "limits", "passes"), SETTINGS)
def test_random_graphs_match_onnx_runtime_with_garbage_in_new_memory(precision, limits, passes, device):
    first_seed = 1000 * SETTINGS.index((precision, limits, passes))
    environment = {"ANYGPU_LIMITS": limits, "ANYGPU_PASSES": passes, "SPY_QUIET": "1"}
    apart(run_graphs, device, precision, first_seed, **acting_as("garbage"), **environment)


@pytest.mark.parametrize(("passes", "reason"), [("on", "fused into 'first'"), ("off", "supported")])
def test_the_switch_turns_fusion_off(passes, reason, monkeypatch):
    monkeypatch.setenv("ANYGPU_PASSES", passes)
    net = Net()
    model = net.model(net.op("Neg", net.op("Abs", floats(3), name="first")))
    assert open_session(model).placement(net.feed)[1].reason == reason
