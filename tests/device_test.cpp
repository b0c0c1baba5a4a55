#include "api/access.hpp"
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
    const Device fresh(GetParam(), {.cache_dir = folder, .self_test = false});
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

}  // namespace
}  // namespace anygpu::detail
