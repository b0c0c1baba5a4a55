"""scripts/check_layers.py, on small trees that break its rules."""

import sys

import pytest

from support import ROOT, command


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("core/runtime/a.cpp", '#include "device/b.hpp"\n#include <vector>\n#include <fmt/format.h>', ""),
        ("core/os/posix/a.cpp", "#include <unistd.h>\nauto x = std::getenv(name);", ""),
        ("core/base/a.cpp", '#include "device/b.hpp"', "core/device is not below core/base"),
        ("core/base/a.hpp", '#include "../device/b.hpp"', "core/device is not below core/base"),
        ("core/passes/a.cpp", '#include "device/b.hpp"', "core/device is not below core/passes"),
        ("core/runtime/a.cpp", "#include <anygpu/session.hpp>", "is not below core/runtime"),
        ("core/new/a.cpp", "", "core/new is in no layer"),
        ("cli/a.cpp", "#include <unistd.h>", "only the folders in core/os may"),
        ("cli/a.cpp", "#include <sys/mman.h>", "only the folders in core/os may"),
        ("core/os/a.cpp", "#include <windows.h>", "only the folders in core/os may"),
        ("conform/a.cpp", "long double x;", "uses long double"),
        ("core/host/a.cpp", "std::jthread x;", "uses std::jthread"),
        ("cli/a.cpp", "auto name = path.string();", "uses path.string()"),
        ("cli/a.cpp", "auto name = out_dir->string();", "uses out_dir->string()"),
        ("core/host/a.cpp", "thread_local std::vector<int> x;", "use core/os/per_thread.hpp"),
        ("vulkan/a.cpp", "auto x = std::getenv(name);", "calls getenv"),
    ],
)
def test_each_rule(file, text, fault, tmp_path):
    for name, content in {"core/device/b.hpp": "", "core/include/anygpu/session.hpp": "", file: text}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    result = command(ROOT / "scripts/check_layers.py", tmp_path, program=sys.executable)
    assert (result.returncode != 0, fault in result.stderr) == (bool(fault), True)
