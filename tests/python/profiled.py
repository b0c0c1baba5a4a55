"""Models and helpers that the tests of profiling share."""

import json

from support import Const, Net, floats

HOSTILE = "<script>alert(1)</script><!-- \"double\" 'single' \\ {data} &amp; \x1b[31m \u2028 é"


def small_network(stem="stem"):
    """Conv, BatchNormalization and Relu in one launch after a layout copy, then a pool and a product."""
    net = Net()
    x = net.op("Conv", floats(1, 8, 12, 12), Const(floats(16, 8, 3, 3)), pads=[1] * 4, name=stem)
    x = net.op("BatchNormalization", x, *[Const(floats(16, low=0.5))] * 4, name="norm")
    x = net.op("GlobalAveragePool", net.op("Relu", x, name="relu"), name="pool")
    x = net.op("MatMul", net.op("Flatten", x), Const(floats(16, 10)), name="head")
    return net.model(x), net.feed


def wide_pool():
    """lavapipe cannot loop this long, so the pool falls back to the host."""
    net = Net()
    x = net.op("Softmax", floats(1, 2, 260, 260))
    return net.model(net.op("MaxPool", x, kernel_shape=[259, 259], name=HOSTILE)), net.feed


def kernel_events(trace_path):
    return [
        event for event in json.loads(trace_path.read_text())["traceEvents"] if event.get("cat") == "kernel"
    ]


def parts_of(data):
    return {part["name"]: part for part in data["parts"]}
