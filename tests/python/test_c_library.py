"""The shared libraries as a foreign language sees them. tests/c_api_test.cpp covers the functions."""

import ctypes
import mmap
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import anygpu
from spies import VALIDATION, acting_as, apart, mark
from support import ROOT, Const, assert_same, floats, missing, one_op

LIBRARY = ROOT / "build/libanygpu.so"


def exported_by(path):
    lines = subprocess.run(["nm", "-DC", "--defined-only", path], capture_output=True, text=True, check=True)
    return {(line[17], line[19:]) for line in lines.stdout.splitlines()}


def test_the_c_symbols_are_those_of_the_list_and_of_the_header():
    listed = set((ROOT / "tests/c_symbols.txt").read_text().split())
    declared = re.findall(
        r"ANYGPU_C_API [^(;]*\b(anygpu_\w+)\(", (ROOT / "core/include/anygpu/anygpu.h").read_text()
    )
    # Weak symbols are the standard library's templates, and those of C++ have a namespace.
    plain = {name for kind, name in exported_by(LIBRARY) if kind not in "WVu" and "anygpu::" not in name}
    assert plain == listed == set(declared)


def test_the_plug_ins_export_only_their_entry_points():
    names = {name for _, name in exported_by(anygpu.litert_delegate.get_library_path())}
    assert names == {"tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate"}
    provider = Path(anygpu.litert_delegate.get_library_path()).with_name("libanygpu_onnxruntime_ep.so")
    if not provider.exists():
        missing("the provider was not built")
    assert {name for _, name in exported_by(provider)} == {"CreateEpFactories", "ReleaseEpFactory"}


def test_the_numbers_of_the_types_are_the_librarys():
    header = (ROOT / "core/include/anygpu/anygpu.h").read_text()
    for name, member in anygpu._native.DataType.__members__.items():
        spelled = re.sub(r"(e4m3|e2m1)fn$|(e8m0)fnu$", lambda found: found[1] or found[2], name)
        assert re.search(rf"ANYGPU_{spelled.upper()} = {member.value}\b", header)


def run_in_pages(api, spare):
    """Calls the C API as Rust or Swift would, on whole pages with room to spare, or on the bare arrays."""
    c, size, pointer = ctypes.CDLL(str(LIBRARY)), ctypes.c_size_t, ctypes.c_void_p

    def call(name, *arguments):
        function = getattr(c, f"anygpu_{name}")
        function.restype = pointer
        assert function(*arguments) is None

    weights = floats(64, 64)
    data = one_op("MatMul", [floats(64, 64), Const(weights)])[0].SerializeToString()
    session, device = pointer(), ctypes.create_string_buffer(api.encode())
    call(
        "session_parse",
        data,
        size(len(data)),
        (size * 2)(16, ctypes.addressof(device)),
        ctypes.byref(session),
    )
    arrays, ports = [], []
    for name in (b"x0", b"matmul0"):
        array, tensor = np.frombuffer(mmap.mmap(-1, 5 * 4096), np.float32, 64 * 64).reshape(64, 64), pointer()
        room = size(5 * 4096 if spare else array.nbytes)
        call(
            "tensor_wrap",
            9,
            (ctypes.c_int64 * 2)(64, 64),
            size(2),
            pointer(array.ctypes.data),
            room,
            ctypes.byref(tensor),
        )
        arrays.append(array)
        ports += [(pointer * 2)(ctypes.cast(name, pointer), tensor), size(1)]
    for seed in range(3):
        if seed == 1:
            mark()
        arrays[0][...] = floats(64, 64, seed=seed)
        call("session_run", session, *ports, None)
        assert_same([arrays[1]], [arrays[0] @ weights])
    use = (ctypes.c_uint64 * 4)(32)
    call("session_get_memory", session, use)
    assert (use[2] < arrays[0].nbytes) == spare, "working memory"
    mark()
    c.anygpu_session_free(session)
    for port in ports[::2]:
        c.anygpu_tensor_free(pointer(port[1]))


@pytest.mark.usefixtures("cache_for_spies")
@pytest.mark.parametrize(("api", "role"), [("opencl", ""), ("opencl", "arm"), ("vulkan", "")])
def test_unified_memory_is_not_copied(api, role):
    _, warm, _ = apart(run_in_pages, api, True, **acting_as(role), **VALIDATION)
    assert warm.count("wait") == 2 and not {"copy", "map"} & set(warm)
    _, bare, _ = apart(run_in_pages, api, False, **acting_as(role))
    assert api == "vulkan" or {"copy", "map"} <= set(bare)  # On lavapipe the host itself copies.
