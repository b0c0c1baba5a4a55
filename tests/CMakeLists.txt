add_compile_options(${unoptimised})  # Optimising the tests takes far longer than running them.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(UNIX)
  file(GLOB posix_sources CONFIGURE_DEPENDS posix/*.cpp)
  list(APPEND sources ${posix_sources})
endif()
add_executable(anygpu_tests ${sources})
compile_folders_as_units(anygpu_tests)
if(MINGW)  # Without inlining, the unit has more names than an object file holds.
  target_compile_options(anygpu_tests PRIVATE -O1)
endif()
target_link_libraries(anygpu_tests PRIVATE anygpu_conform anygpu_objects GTest::gmock GTest::gtest_main)
target_compile_definitions(anygpu_tests PRIVATE ${backend_definitions})

add_subdirectory(release)

# One process for each device, so that its tests share their compiled kernels. On disk they share the Python tests' cache.
set(caches "$ENV{XDG_CACHE_HOME}")
if(NOT caches)
  set(caches "$ENV{HOME}/.cache")
endif()
set(test_environment "ANYGPU_CACHE_DIR=${caches}/anygpu-tests")
set(validation VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
               VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
set(failure_signs "Validation (Error|Warning|Performance);\\] 0 tests")
function(add_suite name filter)
  add_test(NAME ${name} COMMAND anygpu_tests --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment};${ARGN}" TIMEOUT 3600
                                          FAIL_REGULAR_EXPRESSION "${failure_signs}")
endfunction()

if(ANYGPU_OPENCL)
  add_suite(opencl "*/opencl")
endif()
if(ANYGPU_VULKAN)
  add_suite(vulkan "*/vulkan:Vulkan*" ${validation})
endif()
add_suite(core "-*/opencl:*/vulkan:Vulkan*")

if(ANYGPU_VULKAN AND UNIX)
  # For scripts/gpu-compilers.
  add_library(claim_float16 MODULE EXCLUDE_FROM_ALL spies/claim_float16.cpp)
  set_target_properties(claim_float16 PROPERTIES CXX_VISIBILITY_PRESET default)
  target_include_directories(claim_float16 SYSTEM PRIVATE "${VULKAN_INCLUDE_DIR}")
  target_link_libraries(claim_float16 PRIVATE ${CMAKE_DL_LIBS})
endif()

if(has_linux_drivers)
  add_subdirectory(fuzz)
  add_subdirectory(spies)
  add_subdirectory(interop)
endif()
