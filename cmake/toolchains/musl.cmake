# Stands in for Android's NDK: clang 18 and libc++ for aarch64, on a C library that is not glibc. scripts/platforms.sh
# installs it under build/.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
cmake_path(SET root NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../build/toolchains/musl")
set(CMAKE_C_COMPILER "${root}/cc")
set(CMAKE_CXX_COMPILER "${root}/c++")
set(CMAKE_AR "${root}/ar")
set(CMAKE_RANLIB "${root}/ranlib")
set(CMAKE_FIND_ROOT_PATH "${root}/sysroot")
include("${CMAKE_CURRENT_LIST_DIR}/only_root.cmake")
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64-static -L "${root}/sysroot")
