# These play an app, so they link the library as one would, with the loaders of their own APIs.
function(add_interop_suite api)
  add_executable(anygpu_${api}_app_tests ${api}_test.cpp)
  target_link_libraries(anygpu_${api}_app_tests PRIVATE anygpu GTest::gmock GTest::gtest_main ${ARGN})
  target_compile_definitions(anygpu_${api}_app_tests PRIVATE ${backend_definitions})
  add_test(NAME ${api}-app COMMAND anygpu_${api}_app_tests --gtest_brief=1)
  # A run that blocked would wait for ever, for a signal that comes after it.
  set_tests_properties(${api}-app PROPERTIES ENVIRONMENT "${test_environment};${validation}" TIMEOUT 300
                                             FAIL_REGULAR_EXPRESSION "${failure_signs}")
endfunction()

if(ANYGPU_OPENCL)
  find_package(OpenCL REQUIRED)
  add_interop_suite(opencl OpenCL::OpenCL)
endif()
if(ANYGPU_VULKAN)
  add_interop_suite(vulkan frames_app)
endif()
