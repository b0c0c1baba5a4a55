"""What users get from cmake --install and from pip."""

import os
import subprocess
import sys

import onnx

from support import ROOT, command, floats, one_op

CONSUMER = """
#include <anygpu/anygpu.hpp>
int main() {
  using namespace anygpu;
  const Tensor x({1}, std::vector{-7.0F});
  try {
    launch(Device("host"), op::MatMul{}, {x});
  } catch (const Error&) {
    return static_cast<int>(launch(Device("host"), op::Unary{}, {x}).values<float>()[0]);
  }
}
"""


def run(*arguments, **options):
    result = subprocess.run(arguments, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_an_installed_prefix_can_be_moved_and_built_against(tmp_path):
    run("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved prefix")
    onnx.save(one_op("Relu", [floats(3)])[0], tmp_path / "model.onnx")
    for device in ("opencl", "vulkan"):
        result = command(
            "bench",
            tmp_path / "model.onnx",
            "--device",
            device,
            "--no-fallback",
            program=prefix / "bin/anygpu",
        )
        assert (result.returncode, result.stderr) == (0, "")

    (tmp_path / "main.cpp").write_text(CONSUMER)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(consumer CXX)\nfind_package(anygpu 0.1 REQUIRED)\n"
        "add_executable(consumer main.cpp)\ntarget_link_libraries(consumer anygpu::anygpu)\n"
    )
    run("cmake", "-S", tmp_path, "-B", tmp_path / "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "out")
    assert command(program=tmp_path / "out/consumer").returncode == 7


def test_pip_installs_the_package(tmp_path):
    same_flags = "--config-settings=cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON"  # So that ccache hits.
    run(sys.executable, "-m", "pip", "install", "--no-deps", same_flags, "--target", tmp_path / "site", ROOT)
    onnx.save(one_op("Neg", [floats(1)])[0], tmp_path / "model.onnx")
    script = (
        "import anygpu; session = anygpu.Session('model.onnx', 'vulkan', False);"
        "print(anygpu.__file__, session.run(None, {'x0': [2]})[0])"
    )
    printed = run(
        sys.executable, "-c", script, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    )
    assert printed == f"{tmp_path}/site/anygpu/__init__.py [-2.]\n"
