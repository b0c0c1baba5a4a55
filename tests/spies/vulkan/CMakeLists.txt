# vulkan.hpp opens libvulkan.so before it tries the loader's versioned name.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(vulkan_spy MODULE ${sources})
compile_folders_as_units(vulkan_spy)
set_target_properties(vulkan_spy PROPERTIES OUTPUT_NAME vulkan)
target_include_directories(vulkan_spy SYSTEM PRIVATE "${VULKAN_INCLUDE_DIR}"
                           $<TARGET_PROPERTY:glslang::SPIRV,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(vulkan_spy PRIVATE ${CMAKE_DL_LIBS})

add_subdirectory(probe)
