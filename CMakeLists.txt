cmake_minimum_required(VERSION 3.25)
project(anygpu VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Runs neural networks on any GPU that has an OpenCL or Vulkan driver")

option(ANYGPU_OPENCL "Build the OpenCL back end" ON)
option(ANYGPU_VULKAN "Build the Vulkan back end" ON)
option(ANYGPU_CLI "Build the anygpu command" ON)
option(ANYGPU_PLUGINS "Build the LiteRT delegate, and the ONNX Runtime provider if its headers are found" ON)
option(ANYGPU_PYTHON "Build the Python module" OFF)
option(ANYGPU_BENCH "Build the comparison with CLBlast" OFF)
option(ANYGPU_FUZZ "Link the fuzz targets; needs clang and -fsanitize=fuzzer-no-link" OFF)
option(ANYGPU_UNITY "Compile each folder as one unit, with a precompiled header" ON)
option(BUILD_TESTING "Build the tests" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  find_program(CCACHE ccache)
  if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # With these, ccache takes the precompiled header, and checkouts in different folders share their objects.
    set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}"
        CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_ctime,include_file_mtime "${CCACHE}")
  endif()
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Aggregates here leave their trailing fields to the defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

include(GNUInstallDirs)
include(cmake/unity.cmake)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

file(GLOB embedded_files CONFIGURE_DEPENDS kernels/* shaders/* core/profile/page/*)
add_custom_command(
  OUTPUT embedded_kernels.cpp
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${PROJECT_BINARY_DIR}/embedded_kernels.cpp" -P
          "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS ${embedded_files} cmake/embed.cmake
  VERBATIM)

# The library's objects, with their internal headers. The C++ tests link them directly, to reach inside.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS core/*.cpp)
add_library(anygpu_objects OBJECT ${core_sources} embedded_kernels.cpp)
target_include_directories(anygpu_objects PUBLIC core core/include PRIVATE .)
target_include_directories(anygpu_objects SYSTEM PRIVATE "${FLATBUFFERS_INCLUDE_DIR}" "${PROTOZERO_INCLUDE_DIR}" "${XXHASH_INCLUDE_DIR}")
# Its locale object is the one part of FlatBuffers that is not in the headers, and no number here is text.
set_source_files_properties(core/formats/tflite_custom.cpp PROPERTIES COMPILE_DEFINITIONS FLATBUFFERS_LOCALE_INDEPENDENT=0)
target_link_libraries(anygpu_objects PUBLIC fmt::fmt hwy::hwy nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
set(backend_definitions ANYGPU_WITH_OPENCL=$<BOOL:${ANYGPU_OPENCL}> ANYGPU_WITH_VULKAN=$<BOOL:${ANYGPU_VULKAN}>)
target_compile_definitions(anygpu_objects PRIVATE ${backend_definitions} ANYGPU_VERSION="${PROJECT_VERSION}")
# Highway includes these files again for each instruction set.
set_source_files_properties(core/host/attention_tiles.cpp core/host/blocked.cpp core/host/chain.cpp core/host/products.cpp
                            core/host/simd.cpp core/host/simd_blocks.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)

# Both loaders are opened at run time, so only their headers are needed here.
if(ANYGPU_OPENCL)
  find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
  file(GLOB opencl_sources CONFIGURE_DEPENDS opencl/*.cpp interop/opencl.cpp)
  target_sources(anygpu_objects PRIVATE ${opencl_sources})
  target_include_directories(anygpu_objects SYSTEM PUBLIC "${OPENCL_INCLUDE_DIR}")
  target_compile_definitions(anygpu_objects PUBLIC CL_TARGET_OPENCL_VERSION=120)
endif()

if(ANYGPU_VULKAN)
  find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_raii.hpp REQUIRED)
  find_path(SPIRV_INCLUDE_DIR spirv/unified1/spirv.hpp REQUIRED)
  find_package(SPIRV-Tools-opt REQUIRED)
  find_package(glslang REQUIRED)
  file(GLOB vulkan_sources CONFIGURE_DEPENDS vulkan/*.cpp interop/vulkan.cpp)
  target_sources(anygpu_objects PRIVATE ${vulkan_sources})
  target_include_directories(anygpu_objects SYSTEM PRIVATE "${VULKAN_INCLUDE_DIR}" "${SPIRV_INCLUDE_DIR}")
  target_compile_definitions(anygpu_objects PRIVATE VK_NO_PROTOTYPES)
  target_link_libraries(anygpu_objects PUBLIC glslang::glslang glslang::SPIRV glslang::glslang-default-resource-limits)
endif()

compile_folders_as_units(anygpu_objects)
if(ANYGPU_UNITY)
  target_precompile_headers(anygpu_objects PRIVATE <algorithm> <chrono> <cmath> <filesystem> <functional> <future> <map> <set>
                            <span> <variant> <fmt/format.h>)
endif()

add_library(anygpu SHARED)
add_library(anygpu::anygpu ALIAS anygpu)
target_link_libraries(anygpu PRIVATE anygpu_objects)
target_link_options(anygpu PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(anygpu PUBLIC cxx_std_20)
target_include_directories(anygpu PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>"
                                         "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")

# Makes a target find the library relative to itself, so that the build folder and an installed copy can be moved.
# `installed_path` leads from the target's installed folder to the library's.
function(find_library_relatively target installed_path)
  set_target_properties(${target} PROPERTIES BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH "$ORIGIN/${installed_path}")
endfunction()

if(SKBUILD)
  # A wheel cannot hold links, so the library has one name there, without a version.
  install(TARGETS anygpu LIBRARY DESTINATION anygpu)
else()
  set_target_properties(anygpu PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  include(CMakePackageConfigHelpers)
  set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/anygpu")
  write_basic_package_version_file(anygpuConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
  install(TARGETS anygpu EXPORT anygpuTargets)
  install(DIRECTORY core/include/anygpu TYPE INCLUDE)
  install(EXPORT anygpuTargets NAMESPACE anygpu:: DESTINATION "${package_folder}")
  install(FILES cmake/anygpuConfig.cmake "${PROJECT_BINARY_DIR}/anygpuConfigVersion.cmake" DESTINATION "${package_folder}")

  # Relative to the file itself, so that the prefix can be moved.
  file(RELATIVE_PATH up_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
  configure_file(cmake/anygpu.pc.in anygpu.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/anygpu.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
  install(FILES LICENSE TYPE DOC)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The anygpu project")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The library, its headers and the anygpu command.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libvulkan1, ocl-icd-libopencl1")
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()

if(ANYGPU_CLI OR BUILD_TESTING)
  add_subdirectory(conform)
endif()
if(ANYGPU_CLI)
  # Only the command calls the conformance cases, so the library is smaller without it.
  target_link_libraries(anygpu PRIVATE anygpu_conform)
  add_subdirectory(cli)
endif()
if(ANYGPU_PLUGINS)
  add_subdirectory(plugins)
endif()
if(ANYGPU_PYTHON)
  add_subdirectory(python)
endif()
if(ANYGPU_BENCH)
  add_subdirectory(bench)
endif()
if(BUILD_TESTING)
  enable_language(C)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
