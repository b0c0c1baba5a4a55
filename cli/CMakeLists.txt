find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
find_library(STB_LIBRARY stb REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(anygpu_cli ${sources})
target_include_directories(anygpu_cli SYSTEM PRIVATE "${STB_INCLUDE_DIR}")
target_link_libraries(anygpu_cli PRIVATE anygpu fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json "${STB_LIBRARY}")

# The installed command finds the library relative to itself, so any prefix works and can be moved.
file(RELATIVE_PATH library_from_command "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(anygpu_cli PROPERTIES OUTPUT_NAME anygpu RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
                                            INSTALL_RPATH "$ORIGIN/${library_from_command}")
install(TARGETS anygpu_cli)
