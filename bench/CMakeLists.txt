find_package(CLBlast REQUIRED)
find_package(OpenCL REQUIRED)

add_executable(bench_gemm gemm.cpp)
target_link_libraries(bench_gemm PRIVATE anygpu clblast OpenCL::OpenCL fmt::fmt)

enable_language(C)
add_executable(bench_overhead overhead.c)
target_link_libraries(bench_overhead PRIVATE anygpu)
