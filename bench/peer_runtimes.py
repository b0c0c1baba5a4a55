"""How each GPU runtime loads a model and runs it in float32. A peer is imported only when it is used."""

import math
import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike

import anygpu
from networks import Array

Feed = dict[str, Array]
Run = Callable[[], Sequence[ArrayLike]]
Load = Callable[[Path, Feed], Run]


def ours(device: str) -> Load:
    def load(path: Path, feed: Feed) -> Run:
        session = anygpu.Session(path, device, fallback=False)
        return lambda: session.run(None, feed)

    return load


def with_ncnn(path: Path, feed: Feed) -> Run:
    import ncnn

    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "m.onnx").symlink_to(path)
        shapes = ",".join(f"{list(x.shape)}{'i64' if x.dtype == np.int64 else 'f32'}" for x in feed.values())
        converter = [str(distribution("pnnx").locate_file("pnnx/pnnx")), "m.onnx", "fp16=0"]
        subprocess.run(
            [*converter, f"inputshape={shapes.replace(' ', '')}"], cwd=folder, capture_output=True, check=True
        )
        if net.load_param(f"{folder}/m.ncnn.param") or net.load_model(f"{folder}/m.ncnn.bin"):
            raise RuntimeError("ncnn cannot load what its converter wrote")
    arrays = [x[0].astype(np.int32) if x.dtype == np.int64 else x[0] for x in feed.values()]

    def run() -> list[Array]:
        with net.create_extractor() as extractor:
            for position, array in enumerate(arrays):
                extractor.input(f"in{position}", ncnn.Mat(array))
            return [np.array(extractor.extract("out0")[1])]

    return run


def with_tinygrad(path: Path, feed: Feed) -> Run:
    from tinygrad import Tensor, TinyJit
    from tinygrad.nn.onnx import OnnxRunner

    runner = OnnxRunner(path)
    replay = TinyJit(lambda **inputs: next(iter(runner(inputs).values())).realize())
    return lambda: [replay(**{name: Tensor(x).realize() for name, x in feed.items()}).numpy()]


def with_opencv(path: Path, feed: Feed) -> Run:
    import cv2

    net = cv2.dnn.readNetFromONNX(str(path))
    net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)

    def run() -> list[Array]:
        for name, array in feed.items():
            net.setInput(array, name)
        return [np.asarray(net.forward())]

    return run


def with_onnxruntime_webgpu(path: Path, feed: Feed) -> Run:
    import onnxruntime_ep_webgpu as webgpu

    provider = webgpu.get_ep_name()
    onnxruntime.register_execution_provider_library("webgpu", webgpu.get_library_path())
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == provider]
    if not devices:
        raise RuntimeError("the WebGPU provider finds no adapter")
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(devices[:1], {})
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    session = onnxruntime.InferenceSession(path, options, enable_fallback=False)
    # It keeps the arithmetic on shapes for the CPU, so fallback cannot simply be forbidden.
    for part in session.get_provider_graph_assignment_info():
        for node in part.get_nodes():
            if part.ep_name != provider and re.search("Conv|Gemm|MatMul", node.op_type):
                raise RuntimeError(f"the WebGPU provider leaves a {node.op_type} to {part.ep_name}")
    return lambda: session.run(None, feed)


def with_litert(path: Path, feed: Feed) -> Run:
    from ai_edge_litert.compiled_model import CompiledModel
    from ai_edge_litert.options import GpuOptions, HardwareAccelerator, Options

    options = Options(HardwareAccelerator.GPU, gpu_options=GpuOptions(enforce_f32=True))
    model = CompiledModel.from_file(str(path), options=options)
    if not model.is_fully_accelerated():
        raise RuntimeError("LiteRT leaves some ops to the CPU")
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    details = [output.get_tensor_details() for output in outputs]

    def run() -> list[Array]:
        for buffer, array in zip(inputs, feed.values(), strict=True):
            buffer.write(array)
        model.run_by_index(0, inputs, outputs)
        return [
            buffer.read(math.prod(each["shape"]), np.dtype(each["dtype"]).type)
            for buffer, each in zip(outputs, details, strict=True)
        ]

    return run
