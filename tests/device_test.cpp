#include <algorithm>
#include <fstream>
#include <numeric>
#include <sstream>

#include "api/access.hpp"
#include "conform/cases.hpp"
#include "device/drivers.hpp"
#include "device/kernel_cache.hpp"
#include "host/thread_pool.hpp"
#include "memory/device_memory.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

namespace fs = std::filesystem;

std::map<fs::path, fs::file_time_type> entries_of(const fs::path& folder) {
  std::map<fs::path, fs::file_time_type> entries;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) entries[entry.path()] = entry.last_write_time();
  }
  return entries;
}

class Devices : public test::PerDevice {};
ANYGPU_ON_EACH_DEVICE(Devices);

TEST_P(Devices, CompiledKernelsAreSavedReusedAndRebuiltWhenDamaged) {
  const fs::path folder = test::fresh_folder();
  const auto negate_on_a_fresh_device = [&] {
    const Device fresh(GetParam(), {.cache_dir = folder});
    EXPECT_THAT(launch(fresh, op::Unary{op::Unary::neg}, {{{1}, std::vector{2.0F}}}).values<float>(),
                testing::ElementsAre(-2));
  };
  negate_on_a_fresh_device();
  const auto saved = entries_of(folder);
  EXPECT_EQ(saved.empty(), GetParam() == "host");

  negate_on_a_fresh_device();
  EXPECT_EQ(entries_of(folder), saved) << "a hit writes nothing";

  for (const auto& [path, time] : saved) fs::resize_file(path, 60);
  negate_on_a_fresh_device();
  for (const auto& [path, time] : saved) EXPECT_GT(fs::file_size(path), 60U);
}

TEST_P(Devices, ProgramsShareOneUploadOfAWeight) {
  const Storage weight{DataType::float32, 2, make_constant<float>({2}, {1, 2})};
  Storage packed = weight;
  packed.packing = {{Layout::row_major({2}).sliced(0, 1, 2, -1), Layout::row_major({2})}};
  DeviceMemory memory(Access::backend(device));
  const auto first = memory.upload(std::array{&weight});
  const auto second = memory.upload(std::array<const Storage*, 2>{&weight, &packed});
  EXPECT_EQ(second[0].buffer, first[0].buffer);

  std::array<float, 2> values{};
  second[1].buffer->read(second[1].offset, std::as_writable_bytes(std::span(values)));
  EXPECT_THAT(values, testing::ElementsAre(2, 1));
}

TEST(KernelCache, AFlippedBitOrAnotherKeyIsAMiss) {
  const KernelCache cache(test::fresh_folder());
  const std::vector<std::byte> payload(100, std::byte{'\n'});
  cache.store("key", payload);
  EXPECT_EQ(cache.load("key"), payload);
  EXPECT_EQ(cache.load("other"), std::nullopt);

  std::fstream(entries_of(cache.folder()).begin()->first).seekp(-1, std::ios::end).put('\v');
  EXPECT_EQ(cache.load("key"), std::nullopt);
}

TEST(ThreadPool, RunsEveryItemOnce) {
  ThreadPool pool(3);
  for (const Index count : {0, 1, 2, 7, 1000}) {
    std::vector<int> visits(count);
    pool.run(count, [&](Index item) { ++visits[item]; });
    EXPECT_EQ(visits, std::vector(count, 1));
  }
}

#if ANYGPU_WITH_VULKAN
TEST(Vulkan, StagedMemoryCarriesDataAndKernelsUseIt) {
  const BackendPtr staged = vulkan::open_device(0, {}, vulkan::MemoryPath::staged);
  std::vector<std::int32_t> values(5'000'000);  // Several times the staging buffer.
  std::iota(values.begin(), values.end(), 0);
  const Tensor there = Tensor({std::ssize(values)}, values).to(Access::device(staged));
  EXPECT_EQ(Access::buffer(there)->mapped(), nullptr);
  EXPECT_TRUE(there.values<std::int32_t>() == values);

  const std::vector<conform::Case> cases = conform::kernel_cases(staged->capabilities());
  const auto found = std::ranges::find(cases, "kernel/desktop/conv_grouped/scattered", &conform::Case::name);
  ASSERT_NE(found, cases.end());
  EXPECT_EQ(found->run(staged, {}).status, conform::Outcome::passed);
}

// The loader passes over a missing layer in silence, which would look like a clean run.
TEST(Vulkan, TheValidationLayerIsLoaded) {
  if (!std::getenv("VK_INSTANCE_LAYERS")) GTEST_SKIP() << "ctest turns the layer on";
  const Device device("vulkan");
  std::stringstream libraries;
  libraries << std::ifstream("/proc/self/maps").rdbuf();
  EXPECT_NE(libraries.str().find("libVkLayer_khronos_validation"), std::string::npos);
}
#endif

}  // namespace
}  // namespace anygpu::detail
