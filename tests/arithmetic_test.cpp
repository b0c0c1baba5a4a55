#include <cmath>

#include "support.hpp"

namespace anygpu {
namespace {

using enum DataType;
using Parameters = op::BinaryArithmetic;
using test::throws;
using Wide = std::int64_t;

class Arithmetic : public test::PerDevice {};
ANYGPU_ON_EACH_DEVICE(Arithmetic);

Wide scaled(Wide x, Wide multiplier, int shift, bool once) {
  if (once) return (x * multiplier + (Wide{1} << (30 - shift))) >> (31 - shift);
  const Wide product = ((x << std::max(shift, 0)) * multiplier + (1 << 30)) >> 31;
  return std::llround(std::ldexp(static_cast<double>(product), std::min(shift, 0)));
}

Wide by_formula(const Parameters& p, Wide first, Wide second) {
  const Wide a = first + p.input1_offset;
  const Wide b = second + p.input2_offset;
  const Wide u = scaled(a << p.left_shift, p.input1_multiplier, p.input1_shift, p.single_rounding);
  const Wide v = scaled(b << p.left_shift, p.input2_multiplier, p.input2_shift, p.single_rounding);
  const Wide raw = p.function == Parameters::mul ? a * b : p.function == Parameters::add ? u + v : u - v;
  return std::clamp<Wide>(
      scaled(raw, p.output_multiplier, p.output_shift, p.single_rounding) + p.output_offset,
      p.quantized_activation_min, p.quantized_activation_max);
}

/// Shapes that broadcast to [16, 16, 16, 16], in which every pair of quantised values meets.
struct Broadcast {
  Shape a, b;
  Parameters::Broadcast category;
};

template <class T>
void expect_all_pairs_to_match(const Device& device, const Broadcast& shapes, Parameters::Function function,
                               int round) {
  const auto values = [](const Shape& shape, int repeat) {
    std::vector<T> values(shape[0] * shape[1] * shape[2] * shape[3]);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(i / repeat);
    return values;
  };
  const bool same = shapes.a == shapes.b;
  const std::vector<T> a = values(shapes.a, same ? 256 : 1);
  const std::vector<T> b = values(shapes.b, 1);
  const auto quantization = [&](float scale, int offset) {
    return Quantization{{scale * std::pow(1.9F, static_cast<float>(round * offset % 3))},
                        {std::numeric_limits<T>::min() + 37 * offset + round}};
  };
  Parameters p =
      Parameters::derive(function, {data_type_of<T>(), shapes.a, quantization(0.02F, 3)},
                         {data_type_of<T>(), shapes.b, quantization(0.013F, 4)}, quantization(0.031F, 2),
                         round == 1 ? Parameters::relu6 : Parameters::none);
  p.single_rounding = round == 2;
  ASSERT_EQ(p.broadcast_category, shapes.category);

  std::vector<T> expected(65536);
  for (int i = 0; i < 65536; ++i) {
    const auto position = [&](const Shape& shape) {
      Wide at = 0;
      for (int axis = 0; axis < 4; ++axis) at = at * shape[axis] + (i >> (12 - 4 * axis) & 15) % shape[axis];
      return at;
    };
    expected[i] = static_cast<T>(by_formula(p, a[position(shapes.a)], b[position(shapes.b)]));
  }
  EXPECT_EQ(launch(device, p, {Tensor(shapes.a, a), Tensor(shapes.b, b)}).template values<T>(), expected);
}

TEST_P(Arithmetic, AllPairsOfBytesMatchTheFormulasInEveryBroadcastCategory) {
  for (const Broadcast& shapes : {Broadcast{{16, 16, 16, 16}, {16, 16, 16, 16}, Parameters::same_shapes},
                                  {{16, 16, 1, 1}, {1, 1, 16, 16}, Parameters::first_input_fast},
                                  {{1, 1, 16, 16}, {16, 16, 1, 1}, Parameters::second_input_fast},
                                  {{16, 1, 16, 1}, {1, 16, 1, 16}, Parameters::generic}}) {
    for (const auto function : {Parameters::add, Parameters::sub, Parameters::mul}) {
      for (int round = 0; round < 4; ++round) {
        expect_all_pairs_to_match<std::uint8_t>(device, shapes, function, round);
        expect_all_pairs_to_match<std::int8_t>(device, shapes, function, round);
      }
    }
  }
}

template <class T>
std::vector<T> of_plain(const Device& device, const Parameters& p, const std::vector<T>& a, T b) {
  return launch(device, p, {Tensor({std::ssize(a)}, a), Tensor({}, std::vector{b})}).template values<T>();
}

TEST_P(Arithmetic, PlainTypesKeepToTheirOwnRanges) {
  using testing::ElementsAre;
  Parameters p{.function = Parameters::div,
               .quantized_activation_min = -2,
               .quantized_activation_max = 3,
               .float_activation_min = -1,
               .float_activation_max = 20,
               .int64_activation_min = -5,
               .int64_activation_max = (Wide{1} << 60) + 1};
  EXPECT_THAT(of_plain<int>(device, p, {-9, 5, 99}, 2), ElementsAre(-2, 2, 3));
  EXPECT_THAT(of_plain<float>(device, p, {-9, 5, 99}, 2), ElementsAre(-1, 2.5, 20));
  p.function = Parameters::pow;
  EXPECT_THAT(of_plain<float>(device, p, {-2, 2, 3}, 3), ElementsAre(-1, 8, 20));
  p.function = Parameters::mul;
  EXPECT_THAT(of_plain<Wide>(device, p, {-9, 3, Wide{1} << 60}, 2), ElementsAre(-5, 6, (Wide{1} << 60) + 1));
  EXPECT_THAT(of_plain<float>(device, {}, {7}, 2), ElementsAre(0));
}

TEST(Derive, GivesThePublishedParameters) {
  const Parameters sum =
      Parameters::derive(Parameters::add, {uint8, {2, 3, 1, 5}, {{0.02F}, {128}}},
                         {uint8, {2, 1, 4, 5}, {{0.05F}, {120}}}, {{0.06F}, {110}}, Parameters::relu6);
  EXPECT_EQ(sum, (Parameters{Parameters::add,
                             -128,
                             -120,
                             110,
                             20,
                             1717986854,
                             -2,
                             1073741824,
                             0,
                             1789569773,
                             -19,
                             false,
                             110,
                             210,
                             0,
                             6,
                             0,
                             6,
                             Parameters::first_input_fast,
                             {2, 3, 1, 4, 5}}));
  const Parameters mul = Parameters::derive(Parameters::mul, {int8, {2, 8, 8, 16}, {{0.02F}, {-3}}},
                                            {int8, {2, 1, 1, 16}, {{0.05F}, {10}}}, {{0.03F}, {-5}});
  EXPECT_EQ(std::pair(mul.output_multiplier, mul.output_shift), std::pair(1145324629, -4));
  EXPECT_THAT(mul.broadcast_shape, testing::ElementsAre(1, 1, 2, 64, 16));
  const Parameters shorts =
      Parameters::derive(Parameters::add, {int16, {1}, {{0.001F}}}, {int16, {}, {{0.0004F}}}, {{0.0012F}});
  EXPECT_THAT(of_plain<std::int16_t>(Device("host"), shorts, {12345}, -20000), testing::ElementsAre(3621));
}

TEST(Derive, WhatDoesNotFitIsRefused) {
  const TensorType bytes{uint8, {4}, {{0.1F}}};
  EXPECT_THAT([&] { Parameters::derive(Parameters::add, bytes, bytes, {{0}}); },
              throws<ModelError>("scale above 0"));
  EXPECT_THAT([&] { Parameters::derive(Parameters::add, bytes, bytes); },
              throws<ModelError>("needs a scale for each operand"));
  const Device host("host");
  EXPECT_EQ(query_support(host, Parameters{Parameters::div}, {bytes, bytes}).status, Support::unsupported);
  EXPECT_THAT(
      query_support(host, Parameters{.broadcast_category = Parameters::first_input_fast}, {bytes, bytes})
          .reason,
      testing::HasSubstr("have the broadcast category same_shapes"));
}

}  // namespace
}  // namespace anygpu
