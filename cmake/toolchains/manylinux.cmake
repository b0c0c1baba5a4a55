# For any Linux with glibc 2.28 or later, with the compiler that scripts/platforms.sh installs under build/.
cmake_host_system_information(RESULT architecture QUERY OS_PLATFORM)
cmake_path(SET programs NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../build/toolchains/manylinux/bin")
set(CMAKE_C_COMPILER "${programs}/${architecture}-conda-linux-gnu-gcc")
set(CMAKE_CXX_COMPILER "${programs}/${architecture}-conda-linux-gnu-g++")
# Such a system's C++ library is too old, so each binary holds its own. The unwinder in libgcc_s stays shared, because
# exceptions pass between them. The static libgcc comes first for its newer helpers.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-static-libstdc++ -pthread -Wl,--exclude-libs,ALL,--gc-sections")
endforeach()
set(CMAKE_CXX_STANDARD_LIBRARIES "-lgcc")
