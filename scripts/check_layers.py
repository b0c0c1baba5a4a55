"""Fails if a folder includes one that is not below it, or holds what some platform lacks."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. Folders on one line may not include each other, so no cycle can form. The headers on the
# first line count as one folder.
LAYERS = [
    ["core/include/anygpu/types", "core/include/anygpu/error.hpp", "core/include/anygpu/export.hpp"],
    ["core/os"],
    ["core/os/posix", "core/os/windows"],
    ["core/base"],
    ["core/ir", "core/graph"],
    ["core/device", "core/formats", "core/passes"],
    ["core/lower/common", "core/select"],
    ["core/lower/onnx"],
    ["core/lower/armnn"],
    ["core/lower/tflite", "core/lower/onednn"],
    ["core/lower"],
    ["core/memory", "core/host", "opencl", "vulkan"],
    ["core/runtime"],
    ["core/include/anygpu"],
    ["core/api"],
    ["core/profile", "core/tune", "core/check", "core/c", "core/offload", "conform", "interop"],
    ["cli", "python", "plugins/litert", "plugins/onnxruntime"],
]
HEIGHTS = {place: height for height, layer in enumerate(LAYERS) for place in layer}
LIBRARY_FOLDERS = ("core", "opencl", "vulkan", "interop", "conform", "cli", "python", "plugins")

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
# The standard's headers have no extension, and a library's lie in its folder; what is left is the system's.
SYSTEM_HEADER = re.compile(r"(sys/|linux/|(?!xxhash))\w+\.h")
ENVIRONMENT_CALL = re.compile(r"\b(getenv|setenv|unsetenv)\(")
# MSVC lacks the first two and Android's NDK the next three. On Windows the last is not UTF-8.
UNPORTABLE = re.compile(
    r"__int128|long double|std::(jthread|stop_token|atomic_ref)|\w*(path|folder|file|dir)\w*(\.|->)string\(\)"
)
DESTROYED_THREAD_LOCAL = re.compile(r"thread_local std::(?!pair|size_t|u?int)")


def place_of(root: Path, file: Path) -> str:
    """The file's own entry in LAYERS if it has one, else its folder."""
    relative = file.resolve().relative_to(root)
    return relative.as_posix() if relative.as_posix() in HEIGHTS else relative.parent.as_posix()


def faults_in(root: Path, file: Path) -> Iterator[str]:
    place, text = place_of(root, file), file.read_text(encoding="utf-8")
    if place not in HEIGHTS:
        yield f"{place} is in no layer; add it to LAYERS in scripts/check_layers.py"
        return
    is_os = place in ("core/os/posix", "core/os/windows")
    for name in INCLUDE.findall(text):
        candidates = (folder / name for folder in (file.parent, root / "core", root / "core/include", root))
        if header := next((path for path in candidates if path.is_file()), None):
            other = place_of(root, header)
            if other != place and HEIGHTS.get(other, len(LAYERS)) >= max(HEIGHTS[place], 1):
                yield f"includes {name}, but {other} is not below {place}"
        elif not is_os and SYSTEM_HEADER.fullmatch(name):
            yield f"includes <{name}>, but only the folders in core/os may call the operating system"
    if not is_os and (call := ENVIRONMENT_CALL.search(text)):
        yield f"calls {call[1]}; use core/os/environment.hpp"
    if DESTROYED_THREAD_LOCAL.search(text):
        yield "has a thread_local with a destructor; use core/os/per_thread.hpp"
    if found := UNPORTABLE.search(text):
        yield f"uses {found[0]}, which does not work on every platform"


def main() -> None:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent).resolve()
    files = sorted(file for folder in LIBRARY_FOLDERS for file in (root / folder).rglob("*.[ch]pp"))
    faults = [f"{file.relative_to(root)}: {fault}" for file in files for fault in faults_in(root, file)]
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(files)} files keep to their layers")


if __name__ == "__main__":
    main()
