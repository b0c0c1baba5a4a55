#pragma once

#include "base/data_type.hpp"
#include "base/shape.hpp"

namespace anygpu::detail {

/// How a tensor's stored values stand for real ones.
struct Encoding {
  DataType type = DataType::float32;
  Quantization quantization;

  /// A 32- or 64-bit bias may have a scale too, but takes part in arithmetic as it is stored.
  bool is_quantized() const { return !quantization.scales.empty() && size_of(type) <= 2; }
  /// Both throw UnsupportedError unless there is one for the whole tensor.
  float scale() const;
  int zero_point() const;
};

/// Throws ModelError for a scale or a zero point that cannot be.
void check_quantization(const Encoding& encoding);
/// The same, and for scales that do not match their axis.
void check_quantization(const Encoding& encoding, const Shape& shape);

bool mean_the_same(const Quantization& a, const Quantization& b);
std::string describe(const Quantization& quantization);

/// A real number as mantissa * 2^(exponent - 31).
struct Multiplier {
  std::int32_t mantissa = 0;
  int exponent = 0;

  /// The nearest one. Throws UnsupportedError from 2^30 on.
  static Multiplier of(double real);
};

/// What may be fused into a layer, with TFLite's numbers.
enum class Clamp : std::uint8_t { none, relu, relu1, relu6 };

/// The stored values that a clamp lets through: for `none`, all the finite ones.
std::pair<double, double> range_of(Clamp clamp, const Encoding& encoding);

/// The stored value nearest to a real one, with ties away from zero.
double quantize_scalar(float real, const Encoding& encoding);

}  // namespace anygpu::detail
