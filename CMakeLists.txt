cmake_minimum_required(VERSION 3.25)
project(anygpu VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Runs neural networks on any GPU that has an OpenCL or Vulkan driver")

option(ANYGPU_OPENCL "Build the OpenCL back end" ON)
option(ANYGPU_VULKAN "Build the Vulkan back end" ON)
option(ANYGPU_CLI "Build the anygpu command" ON)
include(CMakeDependentOption)
cmake_dependent_option(ANYGPU_PLUGINS "Build the LiteRT delegate, and the ONNX Runtime provider if its headers are found" ON
                       "NOT WIN32" OFF)
option(ANYGPU_PYTHON "Build the Python module" OFF)
option(ANYGPU_BENCH "Build the comparison with CLBlast" OFF)
option(ANYGPU_FUZZ "Link the fuzz targets; needs clang and -fsanitize=fuzzer-no-link" OFF)
option(ANYGPU_UNITY "Compile each folder as one unit, with a precompiled header" ON)
option(BUILD_TESTING "Build the tests" ${PROJECT_IS_TOP_LEVEL})
set(ANYGPU_FETCH none CACHE STRING "Which dependencies to build from pinned sources: none, missing or all")
set(ANYGPU_SOURCES "$ENV{ANYGPU_SOURCES}" CACHE PATH "A folder that holds those sources unpacked, so that none is downloaded")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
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
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(GNUInstallDirs)
if(SKBUILD)
  set(licence_folder "${SKBUILD_METADATA_DIR}/licenses")
else()
  set(licence_folder "${CMAKE_INSTALL_DOCDIR}")
endif()
include(cmake/dependencies.cmake)
include(cmake/unity.cmake)

if(MSVC)
  add_compile_options(/bigobj /utf-8 /Zc:preprocessor)
  set(unoptimised /Od)
else()
  # Aggregates here leave their trailing fields to the defaults on purpose.
  add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
  set(unoptimised -O0)
endif()
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ spills AVX vectors as if Windows aligned the stack to 32 bytes, which it does not.
  add_compile_options(-Wa,-mbig-obj,-muse-unaligned-vector-move)
endif()
if(WIN32)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")  # A program looks for its DLLs beside itself.
endif()

file(GLOB embedded_files CONFIGURE_DEPENDS kernels/* shaders/* core/profile/page/*)
add_custom_command(
  OUTPUT embedded_kernels.cpp
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${PROJECT_BINARY_DIR}/embedded_kernels.cpp" -P
          "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS ${embedded_files} cmake/embed.cmake
  VERBATIM)

# The library's objects, with their internal headers. The C++ tests link them directly, to reach inside.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS core/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/core/os/(posix|windows)/[^/]*$")
if(WIN32)
  file(GLOB os_sources CONFIGURE_DEPENDS core/os/windows/*.cpp)
  set(os_libraries shlwapi synchronization)
else()
  file(GLOB os_sources CONFIGURE_DEPENDS core/os/posix/*.cpp)
  set(os_libraries ${CMAKE_DL_LIBS})
endif()
add_library(anygpu_objects OBJECT ${core_sources} ${os_sources} embedded_kernels.cpp)
target_include_directories(anygpu_objects PUBLIC core core/include PRIVATE .)
target_include_directories(anygpu_objects SYSTEM PRIVATE "${FLATBUFFERS_INCLUDE_DIR}" "${PROTOZERO_INCLUDE_DIR}" "${XXHASH_INCLUDE_DIR}")
# Its locale object is the one part of FlatBuffers that is not in the headers, and no number here is text.
set_source_files_properties(core/formats/tflite_custom.cpp PROPERTIES COMPILE_DEFINITIONS FLATBUFFERS_LOCALE_INDEPENDENT=0)
target_link_libraries(anygpu_objects PUBLIC fmt::fmt hwy::hwy nlohmann_json::nlohmann_json Threads::Threads ${os_libraries})
set(backend_definitions ANYGPU_WITH_OPENCL=$<BOOL:${ANYGPU_OPENCL}> ANYGPU_WITH_VULKAN=$<BOOL:${ANYGPU_VULKAN}>)
target_compile_definitions(anygpu_objects PUBLIC ANYGPU_BUILDING PRIVATE ${backend_definitions} ANYGPU_VERSION="${PROJECT_VERSION}")
# Highway includes these files again for each instruction set.
set_source_files_properties(core/host/attention_tiles.cpp core/host/blocked.cpp core/host/chain.cpp core/host/products.cpp
                            core/host/simd.cpp core/host/simd_blocks.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)

if(ANYGPU_OPENCL)
  file(GLOB opencl_sources CONFIGURE_DEPENDS opencl/*.cpp interop/opencl.cpp)
  target_sources(anygpu_objects PRIVATE ${opencl_sources})
  target_include_directories(anygpu_objects SYSTEM PUBLIC "${OPENCL_INCLUDE_DIR}")
  target_compile_definitions(anygpu_objects PUBLIC CL_TARGET_OPENCL_VERSION=120)
endif()

if(ANYGPU_VULKAN)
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
if(NOT WIN32)
  # A driver or an app may bring another glslang or C++ library, whose names must not meet those in here.
  file(CONFIGURE OUTPUT anygpu.map CONTENT "{ global: *anygpu*; local: *; };\n")
  target_link_options(anygpu PRIVATE "LINKER:--version-script,${PROJECT_BINARY_DIR}/anygpu.map")
endif()
if(NOT SKBUILD)  # A wheel cannot hold links, so the library has one name there.
  set_target_properties(anygpu PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
target_compile_features(anygpu PUBLIC cxx_std_20)
target_include_directories(anygpu PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>"
                                         "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")

# Makes a target find the library relative to itself, so that the build folder and an installed copy can be moved.
# `installed_path` leads from the target's installed folder to the library's.
function(find_library_relatively target installed_path)
  set_target_properties(${target} PROPERTIES BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH "$ORIGIN/${installed_path}")
endfunction()

include(cmake/install.cmake)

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
  # Some tests and examples are built against the machine's own loaders and shader tools.
  if(LINUX AND NOT CMAKE_CROSSCOMPILING AND ANYGPU_FETCH STREQUAL none)
    set(has_linux_drivers ON)
  endif()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
