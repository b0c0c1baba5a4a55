// No OpenCL launch may write to a buffer that it reads as an image.
#include "device/limits.hpp"
#include "runtime/program.hpp"
#include "runtime/registry.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

/// Runs nothing, and keeps the ranges of the last commands that it was given.
class RangeCatcher final : public Backend {
 public:
  explicit RangeCatcher(bool has_pointers) {
    capabilities_.has_pointers = has_pointers;
    capabilities_.max_textured_bytes = 4096;
  }

  const Capabilities& capabilities() const override { return capabilities_; }
  BufferPtr allocate(std::size_t bytes) override { return plain_host()->allocate(bytes); }
  RecordingPtr prepare(std::span<const Command> commands) override {
    for (const Command& command : commands) ranges.push_back(command.ranges);
    return plain_host()->prepare({});
  }

  std::vector<std::vector<BufferRange>> ranges;

 private:
  Capabilities capabilities_ = plain_host()->capabilities();
};

/// Counts the launches of a chain that read the buffer that they write. A large array lives beside them all.
std::ptrdiff_t launches_within_one_buffer(bool has_pointers, int texel_lanes) {
  Plan plan{.stages = {{.device = 0}}};
  const auto array = [&](Index count) {
    return plan.function.allocate(DataType::float32, Layout::row_major({count})).storage;
  };
  const StorageId large = array(4096);
  StorageId input = array(256);
  for (int i = 0; i < 5; ++i) {
    const StorageId output = array(256);
    plan.stages[0].steps.push_back(
        {Launch{.bindings = {{.is_written = true}, {.texel_lanes = texel_lanes}, {}}},
         {output, input, large}});
    input = output;
  }
  const auto device = std::make_shared<RangeCatcher>(has_pointers);
  std::array memories{DeviceMemory(device)};
  Program(plan, memories).run({}, {});
  return std::ranges::count_if(device->ranges, [&](const std::vector<BufferRange>& ranges) {
    EXPECT_TRUE(!has_pointers || texel_lanes == 0 || ranges[1].offset + padded_bytes(1024) <= 4096);
    return ranges[0].buffer == ranges[1].buffer;
  });
}

TEST(TexturedProgram, OnlyTexturesOfWholeBuffersSplitTheArena) {
  EXPECT_EQ(launches_within_one_buffer(true, 4), 0);
  EXPECT_EQ(launches_within_one_buffer(true, 0), 5);
  EXPECT_EQ(launches_within_one_buffer(false, 4), 5);
}

#if ANYGPU_WITH_OPENCL
class OpenClImages : public test::PerDevice {};
ANYGPU_ON_OPENCL(OpenClImages);

TEST_P(OpenClImages, ALaunchThatWritesUnderItsImageIsRefused) {
  const BackendPtr backend = open_backend(GetParam(), {}, {});
  Target target{limited(backend->capabilities(), "adreno-740")};
  Function function;
  const auto matrix = [&] { return function.add_constant(make_constant({8, 8}, std::vector<float>(64))); };
  const View product = function.allocate(DataType::float32, Layout::row_major({8, 8}));
  function.instructions = {{MatMul{}, {matrix(), matrix()}, Epilogue::of_result(DataType::float32), product}};
  function.outputs = {product.storage};
  const Plan plan = make_plan(std::move(function), {&target, 1}, {});
  const Work& work = plan.stages.at(0).steps.back().work;

  const std::array buffers{backend->allocate(1 << 16), backend->allocate(1 << 16)};
  const auto run_writing_to = [&](const BufferPtr& written) {
    Command command{&work};
    for (const Launch::Binding& binding : std::get<Launch>(work).bindings)
      command.ranges.push_back(binding.is_written ? BufferRange{written.get(), 1 << 15}
                                                  : BufferRange{buffers[0].get(), 0});
    backend->run(*backend->prepare({&command, 1}));
  };
  EXPECT_NO_THROW(run_writing_to(buffers[1]));
  EXPECT_THAT([&] { run_writing_to(buffers[0]); },
              test::throws<DeviceError>("an image of a buffer that it writes"));
}
#endif

}  // namespace
}  // namespace anygpu::detail
