"""A use of each oneDNN kind, and of its backward kinds, at a size that models have."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from dnn import on_anygpu, one_kind
from dnn_cases import FORWARD, POSITIVE, Use, X, backward_uses
from support import floats

IMAGE = (1, 112, 112, 64)


def forward_uses() -> Iterator[Use]:
    x, positive, small = floats(*IMAGE), floats(*IMAGE, low=0.3), floats(1, 56, 56, 64)
    channels = floats(64, low=0.5)
    first_uses = {use.kind: use for use in reversed(FORWARD)}
    for kind, use in sorted(first_uses.items()):
        if (
            use.inputs[0] is X
            or use.inputs[0] is POSITIVE
            or kind.startswith("Reduce")
            or kind in ("Round", "GreaterEqual")
        ):
            if len(use.inputs) == 1 and not kind.startswith("Static"):
                yield replace(use, inputs=[x if use.inputs[0] is X else positive])
            elif len(use.inputs) == 2 and kind != "RMSNorm":
                yield replace(use, inputs=[x, positive])
    window = {"strides": [2, 2], "pads_begin": [1, 1], "pads_end": [1, 1]}
    yield Use("Convolution", [x, floats(3, 3, 64, 64)], window | {"dilations": [1, 1]})
    yield Use("ConvTranspose", [small, floats(4, 4, 32, 64)], window | {"dilations": [1, 1]})
    yield Use("AvgPool", [x], window | {"kernel": [3, 3], "exclude_pad": True})
    yield Use("MaxPool", [x], window | {"kernel": [3, 3]})
    yield Use("Interpolate", [small], {"scales": [2.0, 2.0], "mode": "bilinear"})
    yield Use("MatMul", [floats(384, 768), floats(768, 768)])
    yield Use("Select", [x > 0, x, positive])
    yield Use("StaticTranspose", [x], {"order": [0, 3, 1, 2]})
    yield from (Use(kind, [x, channels]) for kind in ("BiasAdd", "PReLU", "RMSNorm"))
    yield Use("LayerNorm", [x, channels, channels], {}, 3)
    yield Use("GroupNorm", [x, channels, channels], {"groups": 8}, 3)
    yield Use("BatchNormInference", [x, *[channels] * 4], {"epsilon": 0.01})
    yield Use("BatchNormForwardTraining", [x, *[channels] * 4], {"epsilon": 0.01, "momentum": 0.8}, 5)


def onednn_uses() -> Iterator[tuple[str, Any, Any]]:
    def described(use: Use) -> tuple[str, Any, Any]:
        types = [
            "boolean" if use.kind == "GreaterEqual" else "s32" if use.kind == "GenIndex" else "f32"
        ] * use.outputs
        return (use.kind, *one_kind(use.kind, use.inputs, types, **use.attributes))

    for use in forward_uses():
        yield described(use)
        results = list(on_anygpu(*described(use)[1:]).values())
        yield from (
            described(backward) for backward, _ in backward_uses(use, results, floats(*results[0].shape))[-2:]
        )
