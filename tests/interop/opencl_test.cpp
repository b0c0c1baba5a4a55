#define CL_TARGET_OPENCL_VERSION 120
#include "anygpu/opencl.hpp"

#include "graphs.hpp"

namespace anygpu::test {
namespace {

class AppsOpenCl : public testing::Test {
 protected:
  ~AppsOpenCl() override {
    std::ranges::for_each(buffers, clReleaseMemObject);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
  }

  static cl_device_id first_device() {
    cl_platform_id platform = nullptr;
    cl_device_id found = nullptr;
    clGetPlatformIDs(1, &platform, nullptr);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &found, nullptr);
    return found;
  }

  cl_mem new_buffer(std::size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE) {
    return buffers.emplace_back(clCreateBuffer(context, flags, bytes, nullptr, nullptr));
  }

  template <class T>
  Tensor holding(const std::vector<T>& values, const Shape& shape, std::size_t spare = spare_bytes,
                 cl_mem_flags flags = CL_MEM_READ_WRITE) {
    const std::size_t bytes = std::span(values).size_bytes();
    cl_mem buffer = new_buffer(bytes + spare, flags);
    clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, bytes, values.data(), 0, nullptr, nullptr);
    return opencl::wrap(device, buffer, data_type_of<T>(), shape);
  }

  std::vector<float> read(cl_mem buffer) {
    std::vector<float> values(width);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, row_bytes, values.data(), 0, nullptr, nullptr);
    return values;
  }

  cl_device_id handle = first_device();
  cl_context context = clCreateContext(nullptr, 1, &handle, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, handle, 0, nullptr);
  std::vector<cl_mem> buffers;
  Device device = opencl::adopt(queue);
};

TEST_F(AppsOpenCl, RunsQueueUpBehindAnEventThatIsSetOnlyLater) {
  // With room to spare, with none, and with flags that keep kernels out.
  const std::vector<std::tuple<std::size_t, cl_mem_flags, cl_mem_flags>> kinds{
      {spare_bytes, CL_MEM_READ_WRITE, CL_MEM_READ_WRITE},
      {0, CL_MEM_READ_WRITE, CL_MEM_READ_WRITE},
      {spare_bytes, CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY}};
  constexpr int frames = 12;
  Session session(device, two_shifts(), {.fallback = false});
  std::vector<std::pair<Tensor, Tensor>> ports;
  for (int frame = 0; frame < frames; ++frame) {
    const auto [spare, in_flags, out_flags] = kinds[frame % kinds.size()];
    Tensor x = holding(counting_from(frame), {1, width}, spare, in_flags);
    ports.emplace_back(x, holding(counting_from(0), {1, width}, spare, out_flags));
  }
  cl_event gate = clCreateUserEvent(context, nullptr);
  std::vector<cl_event> ends;
  for (const auto& [x, y] : std::exchange(ports, {}))
    ends.push_back(opencl::enqueue(session, {{"x", x}}, {{"y", y}}, {gate}));
  cl_int status = CL_COMPLETE;
  clGetEventInfo(ends[0], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  EXPECT_GT(status, CL_COMPLETE);

  clSetUserEventStatus(gate, CL_COMPLETE);
  ASSERT_EQ(clWaitForEvents(1, &ends.back()), CL_SUCCESS);
  for (int frame = 0; frame < frames; ++frame)
    EXPECT_EQ(read(buffers[2 * frame + 1]), shifted_twice(counting_from(frame))) << frame;
  std::ranges::for_each(ends, clReleaseEvent);
  clReleaseEvent(gate);
}

TEST_F(AppsOpenCl, WrappedTensorsMixWithOthersInOrdinaryRuns) {
  Session session(device, two_shifts());
  const Tensor x = holding(counting_from(1), {1, width});
  const Tensor y = holding(counting_from(0), {1, width});
  EXPECT_EQ(session.run({{"x", x}})[0].values<float>(), shifted_twice(counting_from(1)));
  clReleaseEvent(opencl::enqueue(session, {{"x", Tensor({1, width}, counting_from(2))}}, {{"y", y}}));
  EXPECT_EQ(y.values<float>(), shifted_twice(counting_from(2)));
  Session(two_shifts(), {.device = "host"}).run_into({{"x", x}}, {{"y", y}});
  EXPECT_EQ(read(buffers[1]), shifted_twice(counting_from(1)));
}

TEST_F(AppsOpenCl, AnIndexOutOfRangeIsReportedByTheNextWait) {
  Session session(device, look_up());
  const Tensor y = holding(std::vector{0.F}, {1});
  for (const int index : {70, 5})
    clReleaseEvent(opencl::enqueue(session, {{"x", holding(std::vector{index}, {1})}}, {{"y", y}}));
  EXPECT_THAT([&] { session.wait(); }, throws<InputError>("'pick' (Gather): index 70 is out of range"));
  EXPECT_EQ(y.values<float>(), std::vector{105.F});
  EXPECT_EQ(session.run({{"x", Tensor({1}, std::vector{6})}})[0].values<float>(), std::vector{106.F});
}

TEST_F(AppsOpenCl, WhatDoesNotFitIsRefused) {
  const auto wrap = [&](const Device& on, cl_mem buffer) {
    opencl::wrap(on, buffer, DataType::float32, {width});
  };
  EXPECT_THAT([&] { wrap(device, new_buffer(100)); }, throws<InputError>("expected 256 bytes"));
  EXPECT_THAT([&] { wrap(device, nullptr); }, throws<InputError>("found null"));
  EXPECT_THAT([&] { wrap(Device("opencl"), new_buffer(row_bytes)); }, throws<InputError>("opencl::adopt"));
  cl_context other = clCreateContext(nullptr, 1, &handle, nullptr, nullptr, nullptr);
  buffers.push_back(clCreateBuffer(other, CL_MEM_READ_WRITE, row_bytes, nullptr, nullptr));
  EXPECT_THAT([&] { wrap(device, buffers.back()); }, throws<InputError>("another context"));
  clReleaseContext(other);

  cl_command_queue unordered =
      clCreateCommandQueue(context, handle, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr);
  EXPECT_THAT([&] { opencl::adopt(unordered); }, throws<InputError>("out of order"));
  clReleaseCommandQueue(unordered);

  Session session(device, two_shifts());
  const Tensor x = holding(counting_from(0), {1, width});
  const Tensor again = opencl::wrap(device, buffers.back(), DataType::float32, {1, width});
  EXPECT_THAT([&] { opencl::enqueue(session, {{"x", x}}, {}); }, throws<InputError>("'y' has none"));
  EXPECT_THAT([&] { opencl::enqueue(session, {{"x", x}}, {{"y", again}}); }, throws<InputError>("overlaps"));
}

}  // namespace
}  // namespace anygpu::test
