"""Uses of every oneDNN kind: (kind, float32 inputs, attributes)."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

from support import floats


@dataclass
class Use:
    kind: str
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: int = 1
    narrow: int = 9  # How many of the first inputs, and whether all outputs, follow the data's type.


X = floats(3, 5, 7, low=-4, high=4)
POSITIVE = floats(3, 5, 7, low=0.3, high=4)
BOUNDS, LINE = {"min": -1.0, "max": 2.5}, {"alpha": 0.3, "beta": 0.4}
ACTIVATIONS = [
    *(Use(kind, [X]) for kind in ["Abs", "ReLU", "Sigmoid", "Tanh", "HardSwish", "Mish", "GELU", "SoftPlus"]),
    Use("Sqrt", [POSITIVE]),
    Use("Clamp", [X], BOUNDS),
    Use("Elu", [X], {"alpha": 0.7}),
    Use("GELU", [X], {"mode": "gelu_tanh"}),
    Use("HardSigmoid", [X], LINE),
    Use("SoftPlus", [X], {"beta": -1.5}),
]
WITH_USE_DST = ["ReLU", "Sigmoid", "Tanh", "Sqrt", "Clamp", "Elu"]


def image(layout, channels, sizes):
    return floats(2, channels, *sizes) if layout == "NCX" else floats(2, *sizes, channels)


def windows():
    """For 1 to 3 axes, and each way of padding. The default layout is left unsaid."""
    for axes, padding, layout in [
        (1, "None", "NXC"),
        (2, "None", "NCX"),
        (3, "None", "NXC"),
        (2, "SAME_UPPER", "NXC"),
        (1, "SAME_LOWER", "NCX"),
        (2, "VALID", "NCX"),
    ]:
        window = {
            "strides": [2, 1, 2][:axes],
            "pads_begin": [1, 0, 1][:axes],
            "pads_end": [0, 1, 1][:axes],
            "auto_pad": padding,
        }
        yield (
            layout,
            [8, 7, 5][:axes],
            [3, 2, 3][:axes],
            window | ({"data_format": layout} if layout == "NCX" else {}),
        )


def convolutions():
    for number, (layout, sizes, kernel, window) in enumerate(windows()):
        groups, first = [1, 2, 1, 4, 1, 1][number], number % 3 == 0
        shared = window | {"dilations": [1 + number % 2] * len(sizes), "groups": groups}
        x, bias = image(layout, 4, sizes), [floats(8)] * (number % 2)
        weights = floats(8, 4 // groups, *kernel) if first else floats(*kernel, 4 // groups, 8)
        yield Use("Convolution", [x, weights, *bias], shared | ({"weights_format": "OIX"} if first else {}))
        weights = floats(4, 8 // groups, *kernel) if first else floats(*kernel, 8 // groups, 4)
        yield Use("ConvTranspose", [x, weights, *bias], shared | ({"weights_format": "IOX"} if first else {}))


def pools():
    for number, (layout, sizes, kernel, window) in enumerate(windows()):
        x, shared = image(layout, 3, sizes), window | {"kernel": kernel}
        yield Use("AvgPool", [x], shared | {"exclude_pad": number % 2 == 0})
        yield Use("MaxPool", [x], shared | {"dilations": [1 + (number == 1)] * len(sizes)})
        target = (
            {"sizes": [13, 3, 5][: len(sizes)]} if number % 2 else {"scales": [0.5, 1.5, 2.0][: len(sizes)]}
        )
        form = {"data_format": layout} | target
        yield Use("Interpolate", [x], form | {"mode": "nearest"})
        yield Use("Interpolate", [x], form | {"mode": ["linear", "bilinear", "trilinear"][len(sizes) - 1]})


def channel_uses():
    for layout in ("NXC", "NCX"):
        x, form = image(layout, 4, [5, 3]), {"data_format": layout}
        a, b, c, d = (floats(4, low=0.5, high=2, seed=seed) for seed in range(4))
        yield Use("BiasAdd", [x, a], form)
        yield Use("PReLU", [x, a], form)
        yield Use("BatchNormInference", [x, a, b, c, d], form | {"epsilon": 0.01}, narrow=1)
        yield Use(
            "BatchNormForwardTraining",
            [x, a, b, c, d],
            form | {"epsilon": 0.01, "momentum": 0.8},
            5,
            narrow=1,
        )
        yield Use("GroupNorm", [x, a, b], form | {"groups": 2}, 3, narrow=1)
    yield Use("BatchNormForwardTraining", [x, a, b, c, d], form | {"epsilon": 0.01}, 5, narrow=1)
    yield Use("PReLU", [x, floats(3)], form | {"per_channel_broadcast": False})
    yield Use("PReLU", [x, floats(1, 4, 1, 3)], form)


FORWARD = [
    *ACTIVATIONS,
    *(Use(kind, [X]) for kind in ["Exp", "Square", "SoftMax", "LogSoftmax", "Reorder"]),
    Use("Round", [np.round(X * 2) / 2]),
    Use("Log", [POSITIVE]),
    Use("LeakyReLU", [X], {"alpha": 0.2}),
    *(
        Use(kind, [X, POSITIVE[0, :, :1]])
        for kind in ["Add", "Subtract", "Multiply", "Divide", "Maximum", "Minimum", "SquaredDifference"]
    ),
    Use("Add", [X, POSITIVE], {"auto_broadcast": "none"}),
    Use("GreaterEqual", [np.round(X), np.round(POSITIVE[0])]),
    Use("Select", [X[0] > 0, X, POSITIVE[:1]]),
    Use("GenIndex", [X], {"axis": -2}),
    Use("MatMul", [X, floats(7, 9), floats(9)]),
    Use("MatMul", [floats(2, 1, 7, 5), floats(1, 3, 9, 7)], {"transpose_a": True, "transpose_b": True}),
    Use("MatMul", [floats(7), floats(7, 9)], {"transpose_a": True}),
    Use("LayerNorm", [X, floats(7), floats(7, seed=1)], {}, 3, narrow=1),
    Use("LayerNorm", [X], {"use_affine": False, "keep_stats": False, "epsilon": 0.1}),
    Use("RMSNorm", [X, floats(7)], narrow=1),
    *(
        Use(f"Reduce{name}", [POSITIVE - 1], attributes)
        for name, attributes in product(
            ["L1", "L2", "Max", "Mean", "Min", "Prod", "Sum"],
            [{"axes": [1]}, {"axes": [0, -2], "keep_dims": True}],
        )
        if name != "Prod" or "keep_dims" not in attributes
    ),
    Use("Concat", [X, floats(3, 2, 7)], {"axis": -2}),
    Use("StaticReshape", [X], {"shape": [0, -1], "special_zero": True}),
    Use("StaticTranspose", [X], {"order": [-1, 0, 1]}),
    Use(
        "AvgPool",
        [floats(1, 6, 2)],
        {
            "kernel": [3],
            "strides": [2],
            "pads_begin": [0],
            "pads_end": [0],
            "exclude_pad": True,
            "rounding_type": "ceil",
        },
    ),
    Use(
        "MaxPool",
        [floats(1, 6, 2)],
        {"kernel": [3], "strides": [2], "pads_begin": [0], "pads_end": [0], "rounding_type": "ceil"},
    ),
    Use(
        "ConvTranspose",
        [floats(1, 6, 2), floats(3, 4, 2)],
        {"strides": [2], "dilations": [1], "pads_begin": [1], "pads_end": [1], "output_padding": [1]},
    ),
    *convolutions(),
    *pools(),
    *channel_uses(),
]


def backward_uses(use, results, dy):
    """The backward uses of a forward one, each with the positions of the inputs whose gradients it gives."""
    kind, attributes, x, y = use.kind, use.attributes, use.inputs[0], results[0]
    name = f"{kind}Backward"
    if kind in WITH_USE_DST:
        return [
            (Use(name, [y, dy], attributes), [0]),
            (Use(name, [x, dy], attributes | {"use_dst": False}), [0]),
        ]
    if kind in [each.kind for each in ACTIVATIONS] + ["Interpolate"]:
        return [(Use(name, [x, dy], attributes), [0])]
    if kind in ("SoftMax", "LogSoftmax"):
        return [(Use(name, [dy, y], attributes), [0])]
    if kind.startswith("Conv") and "output_padding" not in attributes:
        weights, stated = use.inputs[1], {"dst_shape": list(x.shape)} if kind == "Convolution" else {}
        return [
            (Use(f"{name}Data", [dy, weights], attributes | stated), [0]),
            (Use(f"{name}Weights", [x, dy], attributes | {"weights_shape": list(weights.shape)}), [1]),
        ]
    if kind.endswith("Pool") and "rounding_type" not in attributes:
        return [
            (
                Use(name, [x, dy], attributes)
                if kind == "MaxPool"
                else Use(name, [dy], attributes | {"src_shape": list(x.shape)}),
                [0],
            )
        ]
    if kind == "BiasAdd":
        return [(Use(name, [dy], attributes), [1])]
    if kind == "PReLU" and "per_channel_broadcast" not in attributes:
        return [(Use(name, [*use.inputs, dy], attributes, 2), [0, 1])]
    if kind == "BatchNormForwardTraining" and "momentum" in attributes:
        shared = {key: value for key, value in attributes.items() if key != "momentum"}
        return [
            (
                Use("BatchNormTrainingBackward", [x, dy, *results[3:], use.inputs[3]], shared, 3, narrow=2),
                [0, 3, 4],
            )
        ]
    if kind == "LayerNorm" and use.outputs == 3:
        return [(Use(name, [x, dy, *results[1:], *use.inputs[1:]], attributes, 3, narrow=2), [0, 1, 2])]
    return []
