#include <cstring>

#include "app.hpp"
#include "graphs.hpp"

namespace anygpu::test {
namespace {

class AppsVulkan : public testing::Test {
 protected:
  struct Shared {
    Tensor tensor;
    void* mapped;

    std::vector<float> floats() const {
      return {static_cast<float*>(mapped), static_cast<float*>(mapped) + tensor.element_count()};
    }
  };

  template <class T>
  Shared holding(const std::vector<T>& values, const Shape& shape, std::size_t spare = spare_bytes) {
    using enum vk::MemoryPropertyFlagBits;
    const App::Buffer& buffer =
        app.new_buffer(std::span(values).size_bytes() + spare, eHostVisible | eHostCoherent);
    void* mapped = buffer.memory.mapMemory(0, buffer.size);
    std::memcpy(mapped, values.data(), std::span(values).size_bytes());
    return {vulkan::wrap(device, *buffer.buffer, buffer.size, data_type_of<T>(), shape), mapped};
  }

  bool reaches(vk::Semaphore semaphore, std::uint64_t value, std::uint64_t nanoseconds = UINT64_MAX) {
    return app.device().waitSemaphores({.semaphoreCount = 1, .pSemaphores = &semaphore, .pValues = &value},
                                       nanoseconds) == vk::Result::eSuccess;
  }

  App app;
  Device device = vulkan::adopt(app.handles());
  vk::Semaphore gate = app.new_semaphore(vk::SemaphoreType::eTimeline);
  vk::Semaphore done = app.new_semaphore(vk::SemaphoreType::eTimeline);
};

TEST_F(AppsVulkan, RunsQueueUpBehindASemaphoreThatIsSignalledOnlyLater) {
  constexpr std::uint64_t frames = 12;
  Session session(device, two_shifts(), {.fallback = false});
  std::vector<std::pair<Shared, Shared>> ports;
  for (std::uint64_t frame = 0; frame < frames; ++frame) {
    const std::size_t spare = frame % 3 == 0 ? 0 : spare_bytes;
    ports.emplace_back(holding(counting_from(0), {1, width}, spare),
                       holding(counting_from(0), {1, width}, spare));
  }
  // Each comes twice, so that its commands are submitted again while they are pending.
  for (std::uint64_t run = 0; run < 2 * frames; ++run) {
    const auto& [x, y] = ports[run / 2];
    vulkan::enqueue(session, {{"x", x.tensor}}, {{"y", y.tensor}},
                    {.wait = {{gate, 1}}, .signal = {{done, run + 1}}});
  }
  EXPECT_FALSE(reaches(done, 1, 0));

  for (std::uint64_t frame = 0; frame < frames; ++frame)
    std::memcpy(ports[frame].first.mapped, counting_from(frame).data(), row_bytes);
  app.device().signalSemaphore({.semaphore = gate, .value = 1});
  ASSERT_TRUE(reaches(done, 2 * frames));
  for (std::uint64_t frame = 0; frame < frames; ++frame)
    EXPECT_EQ(ports[frame].second.floats(), shifted_twice(counting_from(frame))) << frame;
}

TEST_F(AppsVulkan, WrappedTensorsMixWithOthersInOrdinaryRuns) {
  Session session(device, two_shifts());
  const Shared x = holding(counting_from(1), {1, width});
  const Shared y = holding(counting_from(0), {1, width});
  EXPECT_EQ(session.run({{"x", x.tensor}})[0].values<float>(), shifted_twice(counting_from(1)));
  vulkan::enqueue(session, {{"x", Tensor({1, width}, counting_from(2))}}, {{"y", y.tensor}});
  EXPECT_EQ(y.tensor.values<float>(), shifted_twice(counting_from(2)));
  Session(two_shifts(), {.device = "host"}).run_into({{"x", x.tensor}}, {{"y", y.tensor}});
  EXPECT_EQ(y.floats(), shifted_twice(counting_from(1)));
}

TEST_F(AppsVulkan, AnIndexOutOfRangeIsReportedByTheNextWait) {
  Session session(device, look_up());
  const Shared y = holding(std::vector{0.F}, {1});
  for (const int index : {70, 5})
    vulkan::enqueue(session, {{"x", holding(std::vector{index}, {1}).tensor}}, {{"y", y.tensor}});
  EXPECT_THAT([&] { session.wait(); }, throws<InputError>("'pick' (Gather): index 70 is out of range"));
  EXPECT_EQ(y.floats(), std::vector{105.F});
  EXPECT_NO_THROW(session.wait());
}

TEST_F(AppsVulkan, ARunThatIsRefusedStillSignals) {
  Session session(device, two_shifts());
  const Shared x = holding(counting_from(0), {1, width});
  const Shared y = holding(counting_from(0), {width, 1});
  const auto run = [&](const std::string& name, std::uint64_t value) {
    vulkan::enqueue(session, {{name, x.tensor}}, {{"y", y.tensor}}, {.signal = {{done, value}}});
  };
  EXPECT_THAT([&] { run("z", 1); }, throws<InputError>("no input named 'z'"));
  EXPECT_THAT([&] { run("x", 2); }, throws<InputError>("the run gives float32 [1, 64]"));
  EXPECT_TRUE(reaches(done, 2));
}

TEST_F(AppsVulkan, OnlyTheFeaturesThatTheAppTurnedOnAreUsed) {
  ASSERT_TRUE(Device("vulkan").info().has_int64);
  EXPECT_FALSE(device.info().has_int64 || device.info().has_float64);
  // The validation layers would object to a store of 8 bits.
  const Tensor bytes = launch(device, op::Cast{DataType::uint8}, {Tensor({3}, std::vector{1.F, 2.F, 3.F})});
  EXPECT_EQ(bytes.values<std::uint8_t>(), (std::vector<std::uint8_t>{1, 2, 3}));
}

TEST_F(AppsVulkan, WhatDoesNotFitIsRefused) {
  const App::Buffer& buffer = app.new_buffer(100, {});
  const auto wrap = [&](const Device& on) {
    vulkan::wrap(on, *buffer.buffer, buffer.size, DataType::float32, {width});
  };
  EXPECT_THAT([&] { wrap(device); }, throws<InputError>("expected 256 bytes"));
  EXPECT_THAT([&] { wrap(Device("host")); }, throws<InputError>("vulkan::adopt"));
  vulkan::Handles handles = app.handles();
  handles.queue_family = 99;
  EXPECT_THAT([&] { vulkan::adopt(handles); }, throws<InputError>("no queue family 99"));
  handles.create_info = nullptr;
  EXPECT_THAT([&] { vulkan::adopt(handles); }, throws<InputError>("one is null"));
}

}  // namespace
}  // namespace anygpu::test
