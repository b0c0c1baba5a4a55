# Shows, without anygpu, that the spy's roles do what they claim.
find_program(GLSLANG_VALIDATOR glslangValidator REQUIRED)
foreach(variant PLAIN PRESERVING DOUBLES LONGS WIDE SHARING)
  add_custom_command(
    OUTPUT ${variant}.spv
    COMMAND "${GLSLANG_VALIDATOR}" --quiet --target-env vulkan1.1 -D${variant} -o ${variant}.spv
            "${CMAKE_CURRENT_SOURCE_DIR}/probe.comp"
    DEPENDS probe.comp
    VERBATIM)
  list(APPEND probe_shaders ${variant}.spv)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(vulkan_probe ${sources} ${probe_shaders})
compile_folders_as_units(vulkan_probe)
add_dependencies(vulkan_probe vulkan_spy)
target_compile_definitions(vulkan_probe PRIVATE SPY_PATH="$<TARGET_FILE:vulkan_spy>"
                                                SHADER_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(vulkan_probe SYSTEM PRIVATE "${VULKAN_INCLUDE_DIR}")
target_link_libraries(vulkan_probe PRIVATE GTest::gtest_main ${CMAKE_DL_LIBS})
add_test(NAME stand-ins COMMAND vulkan_probe --gtest_brief=1)
set_tests_properties(stand-ins PROPERTIES TIMEOUT 600)
