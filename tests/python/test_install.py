"""What users get from cmake --install and from pip."""

import os
import shlex
import shutil
import subprocess
import sys

import onnx
import pytest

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


def build_consumer(folder, finding, *options):
    (folder / "main.cpp").write_text(CONSUMER)
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.25)\nproject(consumer CXX)\n{finding}\n"
        "add_executable(consumer main.cpp)\ntarget_link_libraries(consumer anygpu::anygpu)\n"
    )
    run("cmake", "-S", folder, "-B", folder / "out", "-G", "Ninja", *options)
    run("cmake", "--build", folder / "out")
    assert command(program=folder / "out/consumer").returncode == 7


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

    build_consumer(tmp_path, "find_package(anygpu 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")
    [folder] = prefix.glob("lib*/**/pkgconfig")
    flags = run(
        "pkg-config", "--cflags", "--libs", "anygpu", env=os.environ | {"PKG_CONFIG_PATH": str(folder)}
    )
    run("g++", "-std=c++20", "main.cpp", *shlex.split(flags), cwd=tmp_path)
    assert command(program=tmp_path / "a.out", LD_LIBRARY_PATH=str(folder.parent)).returncode == 7


@pytest.mark.slow
def test_the_checkout_works_as_a_subdirectory(tmp_path):
    build_consumer(tmp_path, f'add_subdirectory("{ROOT}" anygpu EXCLUDE_FROM_ALL)')


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-DANYGPU_FETCH=yes"], "choose none, missing or all"),
        (
            ["-DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON"],
            "highway is not installed. Install it, or pass -DANYGPU_FETCH",
        ),
        (["-DANYGPU_FETCH=all", "-DANYGPU_SOURCES=docs"], "has no folder named fmt"),
    ],
)
def test_a_dependency_that_cannot_be_had_is_named(options, message, tmp_path):
    result = command("-S", ROOT, "-B", tmp_path, "-G", "Ninja", *options, program="cmake")
    assert (result.returncode, message in " ".join(result.stderr.split())) == (1, True)


def test_cpack_makes_a_debian_package(tmp_path):
    run("cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", tmp_path)
    [package] = tmp_path.glob("anygpu_*.deb")
    assert "libfmt" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert "host" in run(tmp_path / "root/usr/bin/anygpu", "devices")
    assert (tmp_path / "root/usr/include/anygpu/anygpu.hpp").exists()


def wheel_as_users_build_it(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)


def wheel_from_cached_objects(folder):
    """A copy of the checkout has the paths and flags of build/, so ccache holds the library."""
    source = shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns("build", "dist", ".*"))
    (source / "build").mkdir()
    (source / "build/venv").symlink_to(ROOT / "build/venv")
    run(
        *(source / "build/venv/bin/python", "-m", "pip", "wheel", "--no-deps", "--no-build-isolation"),
        *(
            "--config-settings=build-dir=build",
            "--config-settings=cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON",
        ),
        *("--wheel-dir", folder, source),
        env={"CXX": "c++"} | dict(os.environ),
    )


@pytest.mark.parametrize(
    "build", [wheel_from_cached_objects, pytest.param(wheel_as_users_build_it, marks=pytest.mark.slow)]
)
def test_pip_installs_the_package(build, tmp_path):
    build(tmp_path)
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, *tmp_path.glob("*.whl"))
    environment = os.environ | {"PYTHONPATH": str(site)}
    assert "host" in run(site / "bin/anygpu", "devices", env=environment)
    # The kernels' text marks a copy of the library.
    holders = [
        path.name for path in site.rglob("*") if path.is_file() and b"KERNEL(conv)" in path.read_bytes()
    ]
    assert holders == ["libanygpu.so"]
    assert {"py.typed", "_native.pyi", "libanygpu_litert_delegate.so"} <= {
        path.name for path in (tmp_path / "site/anygpu").iterdir()
    }
    onnx.save(one_op("Neg", [floats(1)])[0], tmp_path / "model.onnx")
    script = (
        "import anygpu; session = anygpu.Session('model.onnx', 'vulkan', False);"
        "print(anygpu.__file__, session.run(None, {'x0': [2]})[0])"
    )
    printed = run(sys.executable, "-c", script, cwd=tmp_path, env=environment)
    assert printed == f"{tmp_path}/site/anygpu/__init__.py [-2.]\n"
