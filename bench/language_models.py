"""SmolLM2-135M as llama.cpp's and ONNX Runtime's users have it, made once from its safetensors."""

import json
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

from gguf_files import add_vocabulary, gguf_tensors, write_gguf
from networks import FOLDER

# From conda-forge. `scripts/bench decode` and `scripts/test-slow models` install it.
LLAMA_TOOLS = FOLDER.parent / "llama.cpp" / "bin"


def snapshot() -> Path:
    return Path(
        snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "*.safetensors"])
    )


def smollm2_gguf(kind: str) -> Path:
    """`kind` is F32 or a name that llama-quantize takes."""
    path = FOLDER / f"smollm2-{kind}.gguf"
    if path.exists():
        return path
    FOLDER.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    if kind == "F32":
        config = json.loads((snapshot() / "config.json").read_bytes())
        stored = load_file(snapshot() / "model.safetensors")
        weights = {name: array.view(ml_dtypes.bfloat16).astype(np.float32) for name, array in stored.items()}
        write_gguf(
            unfinished,
            config,
            gguf_tensors(config, weights),
            lambda writer: add_vocabulary(writer, snapshot(), "smollm"),
        )
    else:
        subprocess.run(
            [LLAMA_TOOLS / "llama-quantize", smollm2_gguf("F32"), unfinished, kind],
            check=True,
            capture_output=True,
        )
    return unfinished.rename(path)


def smollm2_from_model_builder(provider: str = "cpu") -> Path:
    """With MatMulNBits and GroupQueryAttention. For "webgpu" it is in float16."""
    folder = FOLDER / f"smollm2-int4-{provider}"
    if not (folder / "genai_config.json").exists():
        flags = [
            "-i",
            str(snapshot()),
            "-o",
            str(folder),
            "-c",
            str(folder / "cache"),
            "-p",
            "int4",
            "-e",
            provider,
        ]
        subprocess.run(
            [sys.executable, "-m", "onnxruntime_genai.models.builder", *flags],
            check=True,
            capture_output=True,
        )
    return folder / "model.onnx"
