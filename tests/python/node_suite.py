"""ONNX's own node tests. Run as a script, it counts the passes over the whole suite."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

import anygpu
import anygpu.backend

FOLDER = Path(onnx.__file__).parent / "backend/test/data/node"
TYPES = set(range(1, 27)) - {TensorProto.STRING, TensorProto.COMPLEX64, TensorProto.COMPLEX128}

# These compare against the numbers that NumPy's own generator drew.
NUMPY_STREAM = {
    *(f"test_bernoulli{case}{form}" for case in ("", "_double", "_seed") for form in ("", "_expanded")),
    *("test_training_dropout", "test_training_dropout_mask"),
    *("test_training_dropout_default", "test_training_dropout_default_mask"),
}
# These expect int8 results to wrap, where the operator's text says that they saturate.
WRAPPING = {f"test_qlinearmatmul_{rank}D_int8_float{bits}" for rank in (2, 3) for bits in (16, 32)}
# This counts the indices in a smaller shape than its output's, unlike ONNX Runtime and PyTorch.
OTHER_INDICES = {"test_maxunpool_export_with_output_shape"}


def kinds_in(graph):
    inner = (attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g"))
    return {node.op_type for node in graph.node}.union(*map(kinds_in, inner))


def element_type(value):
    inner = getattr(value, value.WhichOneof("value"))
    return inner.elem_type if value.HasField("tensor_type") else element_type(inner.elem_type)


def cases_using_only(kinds):
    names = []
    for folder in sorted(FOLDER.iterdir()):
        graph = onnx.load(folder / "model.onnx").graph
        types = {element_type(port.type) for port in (*graph.input, *graph.output)}
        if (
            kinds_in(graph) <= {*kinds, "Constant"}
            and types <= TYPES
            and folder.name not in NUMPY_STREAM | WRAPPING | OTHER_INDICES
        ):
            names.append(folder.name)
    return names


def load_values(folder, role, ports):
    values = []
    for i, port in enumerate(ports):
        data = (folder / f"{role}_{i}.pb").read_bytes()
        if port.type.HasField("sequence_type"):
            values.append(numpy_helper.to_list(onnx.SequenceProto.FromString(data)))
        elif port.type.HasField("optional_type"):
            values.append(numpy_helper.to_optional(onnx.OptionalProto.FromString(data)))
        else:
            values.append(numpy_helper.to_array(TensorProto.FromString(data)))
    return values


def assert_close(found, expected, name):
    if expected is None:
        assert found is None
        return
    if isinstance(expected, list):
        assert isinstance(found, list)
        for pair in zip(found, expected, strict=True):
            assert_close(*pair, name)
        return
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "b" or "int" in expected.dtype.name:
        np.testing.assert_array_equal(found, expected)
        return
    # The suite's relative tolerance, with a floor that for STFT follows the spectrum's size.
    floor = 1e-5 * (np.abs(expected).max() / 10 if "stft" in name else 1)
    np.testing.assert_allclose(found.astype(np.float64), expected.astype(np.float64), rtol=1e-3, atol=floor)


def run_case(name, device):
    model = onnx.load(FOLDER / name / "model.onnx")
    prepared = anygpu.backend.prepare(model, device, fallback=False)
    folder = FOLDER / name / "test_data_set_0"
    found = prepared.run(load_values(folder, "input", model.graph.input))
    assert_close(list(found), load_values(folder, "output", model.graph.output), name)
    return prepared


def main():
    for device in sys.argv[1:]:
        counts, last = Counter(), None
        for folder in sorted(FOLDER.iterdir()):
            try:
                last = run_case(folder.name, device)  # Keeps the device and its kernels alive.
                counts["passed"] += 1
            except anygpu.UnsupportedError:
                counts["refused"] += 1
            except (anygpu.Error, AssertionError) as error:
                counts["failed"] += 1
                print(folder.name, " ".join(str(error).split())[:300])
        print(last.session.device.id, dict(counts), "of", counts.total())


if __name__ == "__main__":
    main()
