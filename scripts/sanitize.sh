# Sourced after common.sh: builds with clang's sanitizers.

# Takes a folder under build/, flags for the compiler, and CMake options.
configure_sanitized() {
  apt_install clang-19 libclang-rt-19-dev libgmock-dev libgtest-dev llvm-19
  apt_install_lists debian
  cmake -S . -B "build/$1" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=Sanitized \
    -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -w -D_GLIBCXX_ASSERTIONS $2 -fno-sanitize-recover=all" -DANYGPU_CLI=OFF "${@:3}"
}

# The host path alone. Takes a folder under build/, a list for -fsanitize, and the targets.
build_sanitized() {
  local fuzz=OFF
  [[ $2 != *fuzzer* ]] || fuzz=ON
  configure_sanitized "$1" "-fsanitize=$2" -DANYGPU_OPENCL=OFF -DANYGPU_VULKAN=OFF -DANYGPU_FUZZ=$fuzz
  cmake --build "build/$1" --target "${@:3}"
}

build_with_address_checks() { build_sanitized address address,undefined,fuzzer-no-link "$@"; }
