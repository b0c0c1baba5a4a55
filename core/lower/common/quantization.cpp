#include "lower/common/quantization.hpp"

#include "lower/common/arithmetic.hpp"

namespace anygpu::detail {

Value quantize(const Value& real, const Value& scale, const std::optional<Value>& zero_point,
               const QuantizeRule& rule) {
  const Value quotient = rounded(cast(real, rule.precision) / cast(scale, rule.precision));
  return quantize_scaled(cast(quotient, DataType::float32), zero_point, rule);
}

Value quantize_scaled(Value scaled, const std::optional<Value>& zero_point, const QuantizeRule& rule) {
  const auto shifted = [&](const Value& x) { return zero_point ? x + cast(*zero_point, x.type) : x; };
  if (rule.add_zero_point == QuantizeRule::before_rounding) scaled = shifted(scaled);
  if (is_minifloat(rule.type)) return scaled;

  Value whole = rule.ties == QuantizeRule::to_even ? round(scaled) : round_ties_away(scaled);
  if (rule.add_zero_point == QuantizeRule::after_rounding) whole = shifted(whole);
  const auto [low, high] = rule.range ? *rule.range : range_of(rule.type);
  // What has been clamped need not be wrapped.
  return retyped(cast(clamp(whole, low, high), compute_type(rule.type)), rule.type);
}

Value dequantize(const Value& quantized, const Value& scale, const std::optional<Value>& zero_point) {
  const Value centered = zero_point ? cast(quantized, zero_point->type) - *zero_point : quantized;
  return cast(centered, DataType::float32) * cast(scale, DataType::float32);
}

}  // namespace anygpu::detail
