add_library(opencl_spy MODULE spy.cpp)
target_include_directories(opencl_spy SYSTEM PRIVATE "${OPENCL_INCLUDE_DIR}")
