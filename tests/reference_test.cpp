#include "conform/reference.hpp"

#include <cmath>
#include <limits>

#include "support.hpp"

namespace anygpu::detail::conform {
namespace {

constexpr std::int64_t most_signed = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t least_signed = std::numeric_limits<std::int64_t>::min();
constexpr std::uint64_t most_unsigned = std::numeric_limits<std::uint64_t>::max();

TEST(Reference, NumbersKeepAndOrderIntegersThatNoDoubleHolds) {
  const std::vector<std::int64_t> rising{least_signed,    least_signed + 1, -(1LL << 53) - 1, -1, 0,
                                         (1LL << 53) + 1, most_signed - 1,  most_signed};
  for (std::size_t i = 0; i < rising.size(); ++i) {
    EXPECT_EQ(Number(rising[i]).as<std::int64_t>(), rising[i]);
    EXPECT_TRUE(i == 0 || Number(rising[i - 1]) < Number(rising[i])) << rising[i];
  }
  EXPECT_EQ(Number(most_unsigned).as<std::uint64_t>(), most_unsigned);
  EXPECT_TRUE(Number(most_signed) < 0x1p63 && Number(most_unsigned) < 0x1p64);
  EXPECT_FALSE(Number(NAN) == Number(NAN));
  // Rounding to a double first would make this a tie, which goes down.
  EXPECT_EQ(Number((1LL << 60) + (1LL << 36) + 1).as<float>(), 0x1p60F + 0x1p37F);
}

TEST(Reference, IntegerFunctionsWrapAndConversionsSaturate) {
  using enum DataType;
  const auto of = [](Fn fn, Number a, Number b = 0, DataType argument = int64) {
    return reference_function(fn, int64, argument, {a, b}).as<std::int64_t>();
  };
  EXPECT_EQ(of(Fn::add, most_signed, 1), least_signed);
  EXPECT_EQ(of(Fn::mul, most_signed, 3), most_signed - 2);
  EXPECT_EQ(of(Fn::div, least_signed, -1), least_signed);
  EXPECT_EQ(of(Fn::div, -7, 2), -3);
  EXPECT_EQ(of(Fn::pow, -1, -3), -1);
  EXPECT_EQ(of(Fn::pow, 3, 39), 4'052'555'153'018'976'267);
  EXPECT_EQ(of(Fn::shift_right, -7, 1), -4);
  EXPECT_EQ(of(Fn::convert, 1e19, 0, float64), most_signed);
}

}  // namespace
}  // namespace anygpu::detail::conform
