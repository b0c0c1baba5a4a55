file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(opencl_spy MODULE ${sources})
compile_folders_as_units(opencl_spy)
target_include_directories(opencl_spy SYSTEM PRIVATE "${OPENCL_INCLUDE_DIR}")
