#pragma once

#include <optional>
#include <utility>

#include "lower/common/builder.hpp"

// Conversions between real and quantised values, for every family of ops.
namespace anygpu::detail {

/// All specifications quantise as saturate(round(real / scale + zero_point)), but they differ in these
/// details, and each detail changes some results.
struct QuantizeRule {
  enum Ties : std::uint8_t { to_even, away_from_zero };
  enum ZeroPoint : std::uint8_t { before_rounding, after_rounding };

  DataType
      type;  ///< Of the result. For an 8-bit float, the result is left in float32 for the caller to round.
  Ties ties;
  ZeroPoint add_zero_point = after_rounding;
  std::optional<std::pair<double, double>> range;  ///< Where to saturate, if not at the limits of `type`.
  DataType precision = DataType::float32;          ///< The type in which to divide by the scale.
};

/// The scale and the zero point broadcast against `real`.
Value quantize(const Value& real, const Value& scale, const std::optional<Value>& zero_point,
               const QuantizeRule& rule);

/// What `quantize` does after dividing. It is for specifications that multiply by the scale's reciprocal
/// instead, which rounds differently.
Value quantize_scaled(Value scaled, const std::optional<Value>& zero_point, const QuantizeRule& rule);

/// (quantized - zero_point) * scale, as float32. The difference is taken in the zero point's type.
Value dequantize(const Value& quantized, const Value& scale, const std::optional<Value>& zero_point = {});

}  // namespace anygpu::detail
