// Times a 1024-cube float32 product with anygpu and with untuned CLBlast, on the first OpenCL device.
// Both matrices are run-time inputs that are already on the device, so anygpu's time includes its packing.
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <functional>
#include <random>
#include <thread>

#include "anygpu/anygpu.hpp"

namespace {

constexpr std::size_t size = 1024;
constexpr std::size_t bytes = size * size * sizeof(float);
using Matrix = std::vector<float>;

Matrix random_matrix(unsigned seed) {
  std::mt19937 random(seed);
  Matrix matrix(size * size);
  std::ranges::generate(matrix, [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
  return matrix;
}

void check_product(std::string_view who, const Matrix& a, const Matrix& b, const Matrix& product) {
  for (std::size_t at = 0; at < product.size(); at += 997) {
    double expected = 0;
    for (std::size_t k = 0; k < size; ++k)
      expected += double{a[at / size * size + k]} * b[k * size + at % size];
    if (std::abs(product[at] - expected) < 1e-3) continue;
    throw std::runtime_error(fmt::format("{}: expected {} at {}, found {}", who, expected, at, product[at]));
  }
}

double median_gflops(const std::function<void()>& multiply) {
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  std::array<double, 15> seconds{};
  for (double& elapsed : seconds) {
    const auto start = std::chrono::steady_clock::now();
    multiply();
    elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  return 2e-9 * size * size * size / seconds[seconds.size() / 2];
}

double anygpu_rate(const anygpu::Device& device, const Matrix& a, const Matrix& b) {
  using namespace anygpu;
  Graph graph;
  const auto input = [&](const char* name) { return graph.add_input(name, DataType::float32, {size, size}); };
  graph.add_output("c", graph.add(op::MatMul{}, {input("a"), input("b")}));
  Session session(graph, {.device = device.info().id, .fallback = false});
  const NamedTensors inputs{{"a", Tensor({size, size}, a).to(device)},
                            {"b", Tensor({size, size}, b).to(device)}};
  check_product("anygpu", a, b, session.run(inputs)[0].values<float>());
  return median_gflops([&] { session.run(inputs); });
}

cl_device_id opencl_device_named(const std::string& name) {
  std::array<cl_platform_id, 16> platforms{};
  clGetPlatformIDs(platforms.size(), platforms.data(), nullptr);
  for (cl_platform_id platform : platforms) {
    std::array<cl_device_id, 16> devices{};
    if (platform) clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), nullptr);
    for (cl_device_id device : devices) {
      std::array<char, 256> found{};
      if (device) clGetDeviceInfo(device, CL_DEVICE_NAME, found.size(), found.data(), nullptr);
      if (name == found.data()) return device;
    }
  }
  throw std::runtime_error("expected an OpenCL device named " + name + ", found none");
}

double clblast_rate(cl_device_id device, Matrix a, Matrix b) {
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  Matrix product(size * size);
  const auto upload = [&](Matrix& matrix) {
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, matrix.data(), nullptr);
  };
  const std::array buffers{upload(a), upload(b), upload(product)};
  const auto multiply = [&] {
    const clblast::StatusCode status = clblast::Gemm(
        clblast::Layout::kRowMajor, clblast::Transpose::kNo, clblast::Transpose::kNo, size, size, size, 1.0F,
        buffers[0], 0, size, buffers[1], 0, size, 0.0F, buffers[2], 0, size, &queue);
    if (status != clblast::StatusCode::kSuccess)
      throw std::runtime_error(fmt::format("CLBlast failed with {}", static_cast<int>(status)));
    clFinish(queue);
  };
  multiply();
  clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, bytes, product.data(), 0, nullptr, nullptr);
  check_product("CLBlast", a, b, product);
  const double rate = median_gflops(multiply);
  std::ranges::for_each(buffers, clReleaseMemObject);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return rate;
}

}  // namespace

int main() {
  try {
    const anygpu::Device device("opencl");
    const Matrix a = random_matrix(1);
    const Matrix b = random_matrix(2);
    const double ours = anygpu_rate(device, a, b);
    const double theirs = clblast_rate(opencl_device_named(device.info().name), a, b);
    fmt::print("{}\nanygpu   {:7.1f} GFLOP/s\nCLBlast  {:7.1f} GFLOP/s\nratio    {:7.1f}\n",
               device.info().name, ours, theirs, ours / theirs);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
