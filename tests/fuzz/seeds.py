"""Writes the tests' own inputs as the fuzzers' first ones, into a folder for each target."""

import io
import json
import os
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

import node_suite
from dnn import one_kind
from dnn_cases import FORWARD
from gguf_files import Type
from language import K_FACTORS, config_of, gguf_decoder
from lite import packed
from lite_rarer_cases import CASES
from profiled import small_network
from support import floats, saved, succeeded
from test_onnx_files import UNTIDINESS, layers
from test_tflite_custom import MEDIAPIPE, T, Y, custom_op, detector
from test_tflite_state import STARTS, running_total

LARGEST = 20_000
DATA = Path(os.environ.get("ANYGPU_TEST_DATA", "/nonexistent"))


def onnx_models():
    """ONNX's node tests, with their integer inputs as weights, so that mutations reach shapes and axes."""
    for folder in sorted(node_suite.FOLDER.iterdir()):
        model = onnx.load(folder / "model.onnx")
        for i, port in enumerate(model.graph.input):
            if port.type.tensor_type.elem_type in (onnx.TensorProto.INT32, onnx.TensorProto.INT64):
                array = numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/input_{i}.pb"))
                model.graph.initializer.append(numpy_helper.from_array(array, port.name))
        yield model.SerializeToString()
    yield small_network()[0].SerializeToString()
    for change in UNTIDINESS:
        model, _ = layers()
        change(model.graph)
        yield model.SerializeToString()


def tflite_models():
    yield from (packed(graph.model) for graph in CASES.values())
    for name, options, operands in MEDIAPIPE:
        yield custom_op(name, list(map(T, operands)), [Y], options, version=2)[0]
    for flag in (False, True):
        yield detector(use_regular_nms=flag)[0]
        yield from (running_total(start, flag) for start in STARTS.values())
    yield from (path.read_bytes() for path in sorted(DATA.glob("tflite-features/*.tflite")))


def onednn_graphs():
    for use in FORWARD:
        yield json.dumps(one_kind(use.kind, use.inputs, ["f32"] * use.outputs, **use.attributes)[0]).encode()
    for path in sorted(DATA.glob("onednn-graphs/op/**/*.json")):
        yield json.dumps(json.loads(path.read_bytes()), separators=(",", ":")).encode()


def arrays():
    x = floats(2, 3)
    for array in (x, x.T, x.astype(">f8"), x > 0, x.astype(np.int16), x.astype(np.float16), x[0, 0], x[:0]):
        for version in (1, 2, 3):
            file = io.BytesIO()
            np.lib.format.write_array(file, np.asarray(array), (version, 0))
            yield file.getvalue()
    yield numpy_helper.from_array(x).SerializeToString()


def stored_files():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path, cache = saved(small_network()[0], folder), folder / "cache"
        succeeded(
            "profile",
            path,
            "--device=host",
            "--runs=1",
            "--save",
            folder / "profile",
            ANYGPU_CACHE_DIR=str(cache),
        )
        yield (folder / "profile").read_bytes()
        yield from (entry.read_bytes() for entry in cache.glob("kernels/*"))
    yield json.dumps(
        {"format": 1, "checked": ["byte_dots"], "winners": {"matmul float32 2x3 constant 3x40": "tile_8x2"}}
    ).encode()


def rten_models():
    """The small node tests, as RTen's converter writes them."""
    from rten_convert import converter

    with tempfile.TemporaryDirectory() as folder:
        for position, data in enumerate(onnx_models()):
            source, target = Path(folder, "m.onnx"), Path(folder, "m.rten")
            source.write_bytes(data)
            sys.argv = ["rten-convert", str(source), str(target), *["--v1"] * (position % 2)]
            try:
                with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                    converter.main()
            except (Exception, SystemExit):
                continue  # RTen lacks many ops and types.
            yield target.read_bytes()


def gguf_models():
    """One layer of each architecture. A row of the K types has 256 weights, so only one matrix has them."""
    small = {"vocab_size": 3, "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 1}
    small |= {"hidden_size": 32, "intermediate_size": 32, "head_dim": 16, "tie_word_embeddings": True}
    yarn = {"rope_type": "yarn", "factor": 2.0, "original_max_position_embeddings": 64}
    narrow = small | {"hidden_size": 2, "intermediate_size": 256, "head_dim": 2}
    cases = [
        (config_of("llama", **small), [Type.Q4_0, Type.Q4_1, Type.Q8_0]),
        (config_of("qwen2", **small, rope_scaling=yarn), [Type.Q5_0, Type.Q5_1, Type.F16]),
        (config_of("qwen3", **small), [Type.BF16, Type.Q4_0]),
        *((config_of(**narrow), [*[Type.F32] * 7, kind]) for kind in K_FACTORS),
    ]
    with tempfile.TemporaryDirectory() as folder:
        for config, kinds in cases:
            gguf_decoder(Path(folder, "m"), config, kinds, lambda writer: writer.add_token_list([*"abc"]))
            yield Path(folder, "m").read_bytes()


SEEDS = {
    "gguf": gguf_models,
    "onnx": onnx_models,
    "tflite": tflite_models,
    "rten": rten_models,
    "json": onednn_graphs,
    "npy": arrays,
    "cache": stored_files,
}

if __name__ == "__main__":
    target, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for position, seed in enumerate(SEEDS[target]()):
        if len(seed) <= LARGEST:
            (folder / f"seed-{position}").write_bytes(seed)
