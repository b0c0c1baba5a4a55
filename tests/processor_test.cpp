#include "os/processor.hpp"

#include <fmt/format.h>

#include "host/products.hpp"
#include "host/simd.hpp"
#include "os/files.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

std::vector<int> big_among(const std::vector<int>& capacities,
                           const std::vector<int>& usable = {0, 1, 2, 3}) {
  const std::filesystem::path folder = test::fresh_folder();
  for (std::size_t core = 0; core < capacities.size(); ++core)
    EXPECT_FALSE(os::replace_file(folder / fmt::format("cpu{}/cpu_capacity", core),
                                  fmt::format("{}\n", capacities[core])));
  return os::big_cores(usable, folder);
}

TEST(Processor, OnlyTheLittleCoresAreLeftOut) {
  using Cores = std::vector<int>;
  EXPECT_EQ(big_among({414, 414, 1024, 1024}), (Cores{2, 3}));
  EXPECT_EQ(big_among({1024, 160, 498, 160}), (Cores{0, 2}));
  EXPECT_EQ(big_among({1024, 1024, 1024, 1024}), Cores{});
  EXPECT_EQ(big_among({792, 792, 792, 1024}), Cores{});
  EXPECT_EQ(big_among({414, 414, 1024, 1024}, {0, 1}), Cores{});
  EXPECT_EQ(big_among({414, 414, 1024, 1024}, {1, 3}), Cores{3});
  EXPECT_EQ(big_among({414, 1024}), Cores{}) << "two capacities are missing";
}

#ifdef __aarch64__
TEST(Processor, ArmUsesNeonAndItsDotProductsIfItHasThem) {
  EXPECT_EQ(std::string(host::simd().name), "NEON");
  EXPECT_EQ(host::simd().lanes, 4);
  EXPECT_NE(host::products().half_tile, nullptr);
  // scripts/test-slow knows which CPU it emulates.
  const char* expected = std::getenv("ANYGPU_TEST_DOT_PRODUCTS");
  EXPECT_EQ(host::products().has_byte_dots, expected ? *expected == '1' : os::has_arm_dot_product());
}
#endif

}  // namespace
}  // namespace anygpu::detail
