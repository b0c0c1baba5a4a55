# Sourced after common.sh: builds for other machines, each in a folder under build/. The build_ functions take targets.
source scripts/debian.sh

toolchains=$PWD/build/toolchains

# Takes a folder under build/ and CMake options. What the build would fetch comes from Debian's source packages.
configure_from_sources() {
  apt_install ccache cmake ninja-build
  unpack_sources
  cmake -S . -B "build/$1" -G Ninja --log-level=WARNING -DCMAKE_COMPILE_WARNING_AS_ERROR=ON "${@:2}"
}

install_manylinux_tools() {
  command -v micromamba >/dev/null || { echo "Expected micromamba, which installs the compiler for glibc 2.28" >&2; return 1; }
  local platform
  platform=linux-$(uname -m | sed s/x86_//)
  conda_install "$toolchains/manylinux" "gxx_impl_$platform=14" "sysroot_$platform=2.28"
  # It would make every binary look for libraries in the compiler's own folder.
  sed -i 's/%{!static:-rpath [^}]*}//; s/-rpath \/[^ }]*//' "$toolchains"/manylinux/lib/gcc/*/*/specs
  install_onnxruntime_headers
}

# For this machine's architecture, and any Linux with glibc 2.28.
build_manylinux() {
  install_manylinux_tools
  configure_from_sources manylinux --toolchain cmake/toolchains/manylinux.cmake -DANYGPU_FETCH=all -DBUILD_TESTING=OFF
  cmake --build build/manylinux --target "$@"
}

build_mingw() {
  apt_install g++-mingw-w64-x86-64-posix
  configure_from_sources mingw --preset mingw -DBUILD_TESTING=ON
  cmake --build build/mingw --target "$@"
}

build_aarch64() {
  apt_install g++-aarch64-linux-gnu qemu-user-static
  configure_from_sources aarch64 --preset aarch64 -DBUILD_TESTING=ON
  cmake --build build/aarch64 --target "$@"
}

# Zig 0.13 carries clang 18 and its libc++, as NDK 27 does.
install_musl_compiler() {
  local root=$toolchains/musl tool target
  unpack_packages build/toolchains/musl arm64 bookworm musl
  [[ ! -e $root/ranlib ]] || return 0
  pip_install demo
  "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile --target "$root/zig" ziglang==0.13.0
  for tool in cc c++ ar ranlib; do
    [[ $tool == c* ]] && target='-target aarch64-linux-musl -dynamic -g0' || target=
    printf '#!/bin/sh\nexec "$(dirname "$0")/zig/ziglang/zig" %s "$@"\n' "$tool $target" >"$root/$tool"
    chmod +x "$root/$tool"
  done
}

# Android's preset, with another toolchain in the place of the NDK's.
build_musl() {
  apt_install qemu-user-static
  install_musl_compiler
  configure_from_sources musl --preset android --toolchain cmake/toolchains/musl.cmake --no-warn-unused-cli -DBUILD_TESTING=ON
  cmake --build build/musl --target "$@"
}
