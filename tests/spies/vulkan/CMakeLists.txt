# vulkan.hpp opens libvulkan.so before it tries the loader's versioned name.
add_library(vulkan_spy MODULE spy.cpp)
set_target_properties(vulkan_spy PROPERTIES OUTPUT_NAME vulkan)
target_include_directories(vulkan_spy SYSTEM PRIVATE "${VULKAN_INCLUDE_DIR}")
target_link_libraries(vulkan_spy PRIVATE ${CMAKE_DL_LIBS})
