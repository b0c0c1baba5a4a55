find_package(CLI11 REQUIRED)
find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
find_library(STB_LIBRARY stb REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(anygpu_cli ${sources})
compile_folders_as_units(anygpu_cli)
target_include_directories(anygpu_cli SYSTEM PRIVATE "${STB_INCLUDE_DIR}")
# It holds its own copy of the library, so it runs from any prefix and can check the kernels from inside.
target_link_libraries(anygpu_cli PRIVATE anygpu_conform anygpu_objects CLI11::CLI11 nlohmann_json::nlohmann_json "${STB_LIBRARY}")

set_target_properties(anygpu_cli PROPERTIES OUTPUT_NAME anygpu RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
if(SKBUILD)
  install(TARGETS anygpu_cli DESTINATION "${SKBUILD_SCRIPTS_DIR}")
else()
  install(TARGETS anygpu_cli)
endif()
