"""A model to compare runtimes on, with its inputs and what its format's own runtime gives on the CPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike

from compare import TOLERANCE
from networks import NETWORKS, Array, relative_error

# LiteRT's accelerator computes a quantised model in floats, without the roundings of its reference kernels.
QUANTIZED_TOLERANCE = 0.2


@dataclass(frozen=True)
class Model:
    path: Path
    feed: dict[str, Array]
    expected: list[Array]
    zero_points: list[int]
    tolerance: float

    def error_of(self, outputs: Sequence[ArrayLike]) -> float:
        """The largest relative error among the outputs."""
        errors = [
            relative_error(np.ravel(found).astype(float) - zero, expected.ravel().astype(float) - zero)
            for found, expected, zero in zip(outputs, self.expected, self.zero_points, strict=True)
        ]
        return float(np.max(errors))


def format_of(name: str) -> str:
    return "onnx" if name in NETWORKS else "tflite"


def onnx_model(name: str) -> Model:
    path, feed = NETWORKS[name].path(), NETWORKS[name].inputs()
    expected = onnxruntime.InferenceSession(path).run(None, feed)
    return Model(path, feed, expected, [0] * len(expected), TOLERANCE)


def tflite_model(path: Path) -> Model:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    is_quantized = any(tensor["dtype"] in (np.int8, np.uint8) for tensor in interpreter.get_tensor_details())
    interpreter.allocate_tensors()
    random = np.random.default_rng(1)
    feed = {}
    for port in interpreter.get_input_details():
        pixels = random.integers(0, 256, port["shape"])
        feed[port["name"]] = (pixels / 255 if port["dtype"] == np.float32 else pixels).astype(port["dtype"])
        interpreter.set_tensor(port["index"], feed[port["name"]])
    interpreter.invoke()
    outputs = interpreter.get_output_details()
    return Model(
        path,
        feed,
        [interpreter.get_tensor(port["index"]) for port in outputs],
        [port["quantization"][1] for port in outputs],
        QUANTIZED_TOLERANCE if is_quantized else TOLERANCE,
    )


def model_named(name: str) -> Model:
    return onnx_model(name) if format_of(name) == "onnx" else tflite_model(Path(name))
