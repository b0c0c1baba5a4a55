foreach(example offload build_graph)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE anygpu::anygpu)
endforeach()

add_executable(run_model run_model.c)
set_target_properties(run_model PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(run_model PRIVATE $<$<NOT:$<C_COMPILER_ID:MSVC>>:-Wpedantic>)
target_link_libraries(run_model PRIVATE anygpu::anygpu)

if(ANYGPU_VULKAN AND has_linux_drivers)
  add_subdirectory(frames)
endif()
