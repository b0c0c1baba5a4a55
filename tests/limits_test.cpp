// What stands between the selector and a driver that would let anything pass.
#include "device/limits.hpp"
#include "device/family.hpp"

#include "device/driver_faults.hpp"
#include "device/hazards.hpp"
#include "runtime/registry.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

Capabilities generous() {
  return {.info = {.id = "gpu",
                   .has_int64 = true,
                   .has_float64 = true,
                   .max_buffer_bytes = max_indexable_bytes,
                   .max_group_size = 512},
          .max_bindings = 10,
          .max_shared_bytes = 65536,
          .max_texels = 1 << 27,
          .max_groups_per_axis = 1 << 30};
}

TEST(Limits, AProfileLowersLimitsAndNeverRaisesThem) {
  const Capabilities least = limited(generous(), "minimum");
  EXPECT_EQ(std::tie(least.info.max_group_size, least.max_bindings, least.max_shared_bytes, least.max_texels,
                     least.max_groups_per_axis),
            std::tuple(128, 4, 16384, 65536, 65535));
  EXPECT_FALSE(least.info.has_int64 || least.info.has_float64);
  EXPECT_EQ(limited(generous(), "adreno-740").info.max_group_size, 512);
  EXPECT_EQ(limited(generous(), "adreno-740").processor, Processor::adreno);
  EXPECT_THAT([] { limited(generous(), "mali"); },
              test::throws<InputError>("adreno-740, desktop, found 'mali'"));
}

TEST(Limits, ALaunchBeyondAProfileIsAnError) {
  const Launch::Binding plain{.bytes = 256, .form = DataType::float32};
  const auto refused = [&](const Launch& launch, const char* reason) {
    const std::vector<BufferRange> ranges(launch.bindings.size());
    EXPECT_NO_THROW(check_limits(launch, ranges, generous()));
    EXPECT_THAT([&] { check_limits(launch, ranges, limited(generous(), "minimum")); },
                test::throws<DeviceError>(reason));
  };
  refused({.group_size = 129}, "at most 128 work-items");
  refused({.groups = {1, 65536}}, "at most 65535 groups");
  refused({.bindings = std::vector(5, plain)}, "at most 4 bindings");
  refused({.bindings = {{.bytes = (1 << 27) + 4, .form = DataType::float32}}}, "bytes in a binding");
  refused({.bindings = {{.bytes = 256, .form = DataType::float64}}}, "bytes in an element");
  refused({.bindings = {{.first_byte = 64, .bytes = 256, .form = DataType::float32}}}, "alignment");
  refused({.bindings = {{.bytes = 1 << 19, .form = DataType::float32, .texel_lanes = 1}}},
          "at most 65536 texels");
}

TEST(DriverFaults, OnlyEarlyAdrenoDriversLoseTheirTexels) {
  EXPECT_EQ(without_known_faults(generous(), {"vulkan", qualcomm_vendor, {1, 1, 86}}).max_texels, 0);
  EXPECT_GT(without_known_faults(generous(), {"vulkan", qualcomm_vendor, {1, 1, 87}}).max_texels, 0);
  EXPECT_GT(without_known_faults(generous(), {"opencl", qualcomm_vendor}).max_texels, 0);
}

TEST(DriverFaults, OclgrindCompilesOnOneThreadAndDividesByItself) {
  Capabilities device = generous();
  EXPECT_FALSE(without_known_faults(device, {"opencl", 0}).compiles_in_turn);
  device.info.driver = "Oclgrind Oclgrind 21.10 (OpenCL 1.2 (Oclgrind 21.10))";
  const Capabilities mended = without_known_faults(device, {"opencl", 0});
  EXPECT_TRUE(mended.compiles_in_turn && mended.divides_exactly);
}

TEST(Hazards, ABarrierComesOnlyBetweenOverlapsWithAWrite) {
  const BufferPtr arena = plain_host()->allocate(4096);
  Hazards hazards;
  const auto copy = [&](std::size_t from, std::size_t to) {
    const Launch launch{.bindings = {{.bytes = 256}, {.bytes = 256, .is_written = true}}};
    return hazards.needs_barrier(launch,
                                 std::array{BufferRange{arena.get(), from}, BufferRange{arena.get(), to}});
  };
  EXPECT_FALSE(copy(0, 256));
  EXPECT_FALSE(copy(0, 512));
  EXPECT_TRUE(copy(256, 768)) << "it reads what the first wrote";
  EXPECT_FALSE(copy(512, 0)) << "the barrier covered those";
  EXPECT_TRUE(copy(1024, 512)) << "it writes what the last reads";
  EXPECT_TRUE(copy(2048, 767)) << "both write one byte";
}

}  // namespace
}  // namespace anygpu::detail
