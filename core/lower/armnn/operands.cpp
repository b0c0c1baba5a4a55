#include "lower/armnn/operands.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "lower/armnn/fixed_point.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/blocks.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/quantization.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

/// Scales or zero points, shaped to broadcast against `x`.
template <class T>
Value spread(const std::vector<T>& values, const Encoding& encoding, const Value& x) {
  if (values.size() <= 1) return x.builder->scalar(values.empty() ? 0 : values[0], data_type_of<T>());
  check_quantization(encoding, x.shape());
  return x.builder->constant(make_constant(
      joined({std::ssize(values)}, Shape(x.rank() - 1 - encoding.quantization.axis, 1)), values));
}

}  // namespace

Value to_centered(const Value& quantized, const Encoding& encoding) {
  const std::vector<std::int32_t>& points = encoding.quantization.zero_points;
  const bool are_zero = std::ranges::count(points, 0) == std::ssize(points);
  return are_zero ? cast(quantized, int32) : cast(quantized, int32) - spread(points, encoding, quantized);
}

Value product_operand(const Value& quantized, const Encoding& encoding) {
  if (size_of(quantized.type) > 1) return to_centered(quantized, encoding);
  const Value points = spread(encoding.quantization.zero_points, encoding, quantized);
  return centered({quantized, retyped(points, quantized.type)});
}

Value from_centered(const Value& centered, const Encoding& encoding) {
  return from_centered(centered, encoding, range_of(encoding.type));
}

Value from_centered(const Value& centered, const Encoding& encoding, std::pair<double, double> range) {
  if (!encoding.is_quantized())
    fail<ModelError>(
        "the result must be quantised, but it is {} with no scale; give it a scale and a zero point",
        name_of(encoding.type));
  return retyped(clamp(centered + spread(encoding.quantization.zero_points, encoding, centered), range.first,
                       range.second),
                 encoding.type);
}

Value real_input(const Call& in, Input input) {
  const Encoding encoding = in.encoding(input);
  if (encoding.quantization.scales.empty()) return in[input];
  const Value& codes = in[input];
  const auto& [scales, zero_points, axis] = encoding.quantization;
  if (!in.builder().is_constant(codes) || codes.rank() < 2)
    return dequantize(to_centered(in, input), spread(scales, encoding, codes));
  const auto line = [&](const auto& values) {
    return in.builder().constant(make_constant({std::ssize(values)}, values));
  };
  const Index along = scales.size() == 1 ? 0 : axis;
  const auto points = zero_points.empty() ? std::nullopt : std::optional(line(zero_points));
  return dequantize_blocks(codes, along, parameters_along(codes, along, line(scales), points));
}

Value from_real(const Value& real, const Encoding& encoding) {
  if (!encoding.is_quantized()) return real;
  // The zero point is added in integers, so this range need only keep that sum from overflowing.
  const QuantizeRule rule{
      .type = int32, .ties = QuantizeRule::away_from_zero, .range = std::pair(-0x1p20, 0x1p20)};
  return from_centered(
      quantize(real, spread(encoding.quantization.scales, encoding, real), std::nullopt, rule), encoding);
}

Value requantized(const Call& in, const Value& quantized, Input input, std::size_t output) {
  const Encoding from = in.encoding(input);
  const Encoding to = in.result(output);
  if (!from.is_quantized() && !to.is_quantized()) return quantized;
  const double ratio = double{from.scale()} / to.scale();
  if (from.type == to.type && mean_the_same(from.quantization, to.quantization)) return quantized;
  return from_centered(rescale(in, to_centered(quantized, from), std::vector{ratio}), to);
}

Value zero_of(const Call& in, Input input) {
  return like(in[input], in.encoding(input).is_quantized() ? in.encoding(input).zero_point() : 0);
}

std::string_view describe_activation(Index activation) {
  switch (activation) {
    case FusedActivation::tanh: return "the activation TANH";
    case FusedActivation::sign_bit: return "the activation SIGN_BIT";
    default: return "an activation that TFLite's schema does not define";
  }
}

Clamp clamp_of(const Call& in) {
  const Index activation = in.integer("activation", FusedActivation::none);
  if (activation < 0 || activation > FusedActivation::relu6) {
    fail<UnsupportedError>("this op cannot fuse {}; it supports RELU, RELU_N1_TO_1 and RELU6",
                           describe_activation(activation));
  }
  return static_cast<Clamp>(activation);
}

Value activated(const Call& in, const Value& y) {
  if (clamp_of(in) == Clamp::none) return y;
  const auto [low, high] = range_of(clamp_of(in), in.result());
  const Value wide = cast(y, compute_type(y.type));
  return retyped(clamp_of(in) == Clamp::relu ? at_least(wide, low) : clamp(wide, low, high), y.type);
}

bool are_quantized(const Call& in, std::size_t inputs) {
  const bool quantized = in.result().is_quantized();
  for (std::size_t input = 0; input < inputs; ++input) {
    if (in.encoding(input).is_quantized() == quantized) continue;
    fail<UnsupportedError>(
        "mixing quantised and plain tensors is not supported: the result is {}, but input {} is {} {}",
        quantized ? "quantised" : "plain", input, quantized ? "plain" : "quantised", name_of(in[input].type));
  }
  return quantized;
}

DynamicallyQuantized quantize_dynamically(const Value& x, const Shape& axes, bool asymmetric) {
  if (!asymmetric) {
    const Value peak = reduce(Fn::max, abs(x), axes);
    const Value range = where(peak > 0, peak, like(x, 127));
    const Value scale = range / 127;
    const QuantizeRule rule{
        .type = int8, .ties = QuantizeRule::away_from_zero, .range = std::pair(-127.0, 127.0)};
    return {{quantize_scaled(x * (like(x, 127) / range), std::nullopt, rule)}, scale};
  }
  const Value low = at_most(reduce(Fn::min, x, axes), 0);
  const Value range = at_least(reduce(Fn::max, x, axes), 0) - low;
  const Value scale = where(range > 0, range / 255, like(x, 1));
  const Value zero_point = round_ties_away(-128 - low / scale);
  const QuantizeRule rule{int8, QuantizeRule::away_from_zero, QuantizeRule::before_rounding};
  return {
      {quantize_scaled(x * (like(x, 1) / scale), zero_point, rule), retyped(cast(zero_point, int32), int8)},
      scale};
}

Value channels_last(const Call& in, const Value& image) {
  require_rank(image, 4, 4);
  return in.flag("channels_first") ? move_axis(image, 1, -1) : image;
}

Value in_own_layout(const Call& in, const Value& image) {
  return in.flag("channels_first") ? move_axis(image, -1, 1) : image;
}

}  // namespace anygpu::detail
