add_compile_options(-O0)  # Optimising Vulkan's C++ header takes far longer than the example runs.
find_program(GLSLANG_VALIDATOR glslangValidator REQUIRED)
foreach(shader to_grey count_edges)
  add_custom_command(OUTPUT ${shader}.inc DEPENDS ${shader}.comp VERBATIM
                     COMMAND "${GLSLANG_VALIDATOR}" --quiet -V -x -o ${shader}.inc "${CMAKE_CURRENT_SOURCE_DIR}/${shader}.comp")
endforeach()
add_custom_target(frame_shaders DEPENDS to_grey.inc count_edges.inc)

add_library(frames_app OBJECT app.cpp)
target_include_directories(frames_app PUBLIC . "${PROJECT_SOURCE_DIR}/core/include")
target_link_libraries(frames_app PUBLIC ${CMAKE_DL_LIBS})

add_executable(frames main.cpp)
add_dependencies(frames frame_shaders)
target_include_directories(frames SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(frames PRIVATE frames_app anygpu::anygpu)
