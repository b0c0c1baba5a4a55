find_package(CLBlast REQUIRED)
find_package(OpenCL REQUIRED)

add_executable(bench_gemm gemm.cpp)
target_link_libraries(bench_gemm PRIVATE anygpu clblast OpenCL::OpenCL fmt::fmt)
