file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(anygpu_cli ${sources})
compile_folders_as_units(anygpu_cli)
# The flag parser takes a minute to optimise, and runs for a millisecond.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS ${unoptimised})
# For the library's few unpublished entry points, and for helpers that are headers alone.
target_include_directories(anygpu_cli PRIVATE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/core")
target_link_libraries(anygpu_cli PRIVATE anygpu CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json anygpu_stb anygpu_exif)

set_target_properties(anygpu_cli PROPERTIES OUTPUT_NAME anygpu RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
if(SKBUILD)
  # It lies in the package, near the library. python/_anygpu_command.py starts it.
  find_library_relatively(anygpu_cli ..)
  install(TARGETS anygpu_cli DESTINATION anygpu/bin)
else()
  file(RELATIVE_PATH to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  find_library_relatively(anygpu_cli "${to_library}")
  install(TARGETS anygpu_cli)
endif()
