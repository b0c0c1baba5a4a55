#include "lower/armnn/tables.hpp"

#include <algorithm>
#include <numeric>

#include "lower/armnn/fixed_point.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

/// LiteRT's samples of 65536 * sigmoid(i / 24) follow no formula.
/// Each digit here says how far one of them lies above the floor of the true value.
constexpr std::string_view sigmoid_excess =
    "01101010111111111111111111112211121211111112111111111111111111111011101011111111111110"
    "11110001100111110100011011101110110001001101010011000110101111101111001100100000010100"
    "010001101010011100000111001101101010101001011011001100110001100001110000011111000001";

/// Gives two tables with an entry for each int16 input. The first holds the sigmoid of its magnitude, with 16
/// + `bits` fraction bits. The second holds the input, rescaled so that neighbouring samples are 2^bits
/// apart.
std::pair<Value, Value> sampled_sigmoid(Builder& builder, float input_scale, int bits, int ceiling) {
  double multiplier = input_scale * 4096.0 * 3;
  int shift = 0;
  for (; multiplier <= 32767.0 / 2 && shift <= 30; ++shift) multiplier *= 2;
  const Value inputs = cast(all_values(builder, int16), int64);
  const Value x = cast(
      clamp((inputs * std::floor(multiplier) + std::floor(std::ldexp(0.5, shift))) >> shift, -0x1p30, 0x1p30),
      int32);

  std::vector<double> samples;
  for (const char excess : sigmoid_excess) {
    samples.push_back(std::floor(65536 / (1 + std::exp(-static_cast<double>(samples.size()) / 24))) +
                      (excess - '0'));
  }
  const Value table = numbers(builder, samples, int32);
  const Value index = at_most(abs(x) >> bits, 254);
  const Value below = gather(table, index, 0);
  const Value between =
      (below << bits) + (abs(x) & ((1 << bits) - 1)) * (gather(table, index + 1, 0) - below);
  return {where(abs(x) >> bits < 255, between, like(x, ceiling)), x};
}

/// The top half of a multiplier's mantissa.
Value short_mantissa(const Value& like_this, Multiplier multiplier) {
  return like(like_this, std::min(std::floor(multiplier.mantissa / 65536.0 + 0.5), 32767.0));
}

}  // namespace

Value all_values(Builder& builder, DataType type) {
  const auto [low, high] = range_of(type);
  std::vector<std::int32_t> values(static_cast<std::size_t>(high - low + 1));
  std::iota(values.begin(), values.end(), static_cast<std::int32_t>(low));
  return builder.constant(make_constant({std::ssize(values)}, values));
}

Value look_up(const Value& table, const Value& x, DataType type) {
  // In memory order, so that a channels-last image stays so.
  const Shape order = x.layout.memory_order();
  return permute(gather(table, permute(cast(x, int32) - range_of(type).first, order), 0),
                 inverse_order(order));
}

Value nearest_table(Builder& builder, const RealFunction& function, const Encoding& from,
                    const Encoding& to) {
  const float inverse_scale = 1 / to.scale();
  const float scale = from.scale();
  std::vector<double> entries = builder.elements<double>(to_centered(all_values(builder, from.type), from));
  for (double& entry : entries) {
    entry = std::clamp(std::round(function(scale * static_cast<float>(entry)) * inverse_scale), -0x1p20F,
                       0x1p20F);
  }
  return from_centered(numbers(builder, entries, int32), to);
}

template <class Real>
Value interpolated_table(Builder& builder, const std::function<Real(Real)>& function, Real input_scale,
                         int input_zero_point, Real output_scale) {
  constexpr int intervals = 512;
  const Real first = input_scale * static_cast<Real>(-32768 - input_zero_point);
  const Real last = input_scale * static_cast<Real>(32767 - input_zero_point);
  const Real step = (last - first) / intervals;
  const Real inverse_scale = 65536 / (output_scale * 32767 + output_scale * 32768);
  std::vector<double> samples;
  for (int i = 0; i < intervals; ++i) {
    const Real start = first + static_cast<Real>(i) * step;
    const Real sample = std::round(function(start) * inverse_scale);
    const Real midway =
        std::round((function(first + static_cast<Real>(i + 1) * step) * inverse_scale + sample) / 2);
    const Real error = midway - std::round(function(start + step / 2) * inverse_scale);
    samples.push_back(sample - (std::isfinite(error) ? std::round(error / 2) : 0));
  }
  samples.push_back(std::round(function(last) * inverse_scale));

  const Value table = clamp(numbers(builder, samples, int32), -32768, 32767);
  const Value x = all_values(builder, int16);
  const Value below = gather(table, (x >> 7) + 256, 0);
  const Value rise = gather(table, (x >> 7) + 257, 0) - below;
  return cast(below + ((rise * (x & 127) + 64) >> 7), int16);
}

template Value interpolated_table(Builder&, const std::function<float(float)>&, float, int, float);
template Value interpolated_table(Builder&, const std::function<double(double)>&, double, int, double);

Value sigmoid_table(Builder& builder, float input_scale) {
  const auto [upper, x] = sampled_sigmoid(builder, input_scale, 9, 0x7fff << 10);
  return cast(where(x < 0, (0x1p25 + 511) - upper, upper + 512) >> 10, int16);
}

Value tanh_table(Builder& builder, float input_scale) {
  const auto [upper, x] = sampled_sigmoid(builder, input_scale, 8, 0xffff << 8);
  return cast(where(x < 0, (0x1p23 + 127) - upper, upper - (0x1p23 - 128)) >> 8, int16);
}

Value hard_swish_table(Builder& builder, const Encoding& from, const Encoding& to) {
  constexpr FixedPoint narrow{16};
  const float fine_scale = from.scale() / 128;
  const Multiplier to_output = Multiplier::of(fine_scale / to.scale());
  const Multiplier to_gate = Multiplier::of(fine_scale / (3.0F / 32768));
  const Value fine = to_centered(all_values(builder, from.type), from) << 7;

  // x / 3 in Q0.15, saturated, and from it (x + 3) / 6.
  Value third = narrow.multiply(narrow.saturating_shift(fine, std::clamp(to_gate.exponent - 1, 0, 15)),
                                short_mantissa(fine, to_gate));
  third = to_gate.exponent > 0 ? narrow.saturating_shift(third, 1) : rounding_shift(third, -to_gate.exponent);
  const Value y = ((third + 32768) >> 1) * narrow.multiply(fine, short_mantissa(fine, to_output)) / 32768;
  return from_centered(
      to_output.exponent > 0 ? y << std::min(to_output.exponent, 15) : rounding_shift(y, -to_output.exponent),
      to);
}

}  // namespace anygpu::detail
