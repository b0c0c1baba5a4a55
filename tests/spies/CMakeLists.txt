# Modules that tests/python/test_profile_drivers.py puts between the command and a driver.
set(CMAKE_CXX_VISIBILITY_PRESET default)
if(ANYGPU_OPENCL)
  add_library(opencl_spy MODULE opencl_spy.cpp)
  target_include_directories(opencl_spy SYSTEM PRIVATE "${OPENCL_INCLUDE_DIR}")
endif()
if(ANYGPU_VULKAN)
  # vulkan.hpp opens libvulkan.so before it tries the loader's versioned name.
  add_library(vulkan_spy MODULE vulkan_spy.cpp)
  set_target_properties(vulkan_spy PROPERTIES OUTPUT_NAME vulkan)
  target_include_directories(vulkan_spy SYSTEM PRIVATE "${VULKAN_INCLUDE_DIR}")
  target_link_libraries(vulkan_spy PRIVATE ${CMAKE_DL_LIBS})
endif()
