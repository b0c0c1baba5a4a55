# Cross-builds with Debian's g++-aarch64-linux-gnu. ANYGPU_SYSROOT is a folder of unpacked arm64 packages, such as
# scripts/aarch64.sh makes.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ANYGPU_SYSROOT)

set(CMAKE_FIND_ROOT_PATH "${ANYGPU_SYSROOT}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
# glslang names some of its libraries without a path, and the linker must find those that libanygpu needs.
set(arm64_libraries "${ANYGPU_SYSROOT}/usr/lib/aarch64-linux-gnu")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-L${arm64_libraries} -Wl,-rpath-link,${arm64_libraries}")
endforeach()
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64-static -L "${ANYGPU_SYSROOT}")
